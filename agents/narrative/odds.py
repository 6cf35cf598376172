"""Whether the two halves of a keyword pattern pull against each other, or only stand together."""

from collections.abc import Callable, Sequence

from crosswire.agents.narrative import second_opinion, text
from crosswire.agents.narrative.concepts import Concept, Why
from crosswire.agents.narrative.config import ConcessionRules, OddsRules
from crosswire.agents.narrative.passages import Passage
from crosswire.agents.narrative.search import Finder, Scan, Scanner, Span

_FAR, _NEAR, _NEXT = 9, 3, 1
"""How many words may stand between a connective and its news."""
_FARTHEST = 15
"""How many words may stand between a move and its news, unless a word such as "but" does."""
_MOST_MENTIONS, _LONGEST_WORD = 8, 30
"""These keep the test linear in the length of a text."""


class Connectives:
    """The words by which a writer ties a move to the news, such as "despite" and "ahead of"."""

    def __init__(self, rules: ConcessionRules, scanner: Scanner) -> None:
        def finder(name: str) -> Finder:
            return scanner.finder(getattr(rules, name), f"narrative.concession.{name}")

        self._before, self._after = finder("before"), finder("after")
        plain = (term[0].phrases for term in self._before.terms if len(term) == 1)
        self._openings = tuple(f"{phrase} ".encode() for phrases in plain for phrase in phrases)
        self._outweighs = finder("outweighs")
        self._opposing = self._before.clues | self._after.clues | self._outweighs.clues
        self._awaiting, self._awaited = finder("awaiting"), finder("awaited")
        self._supposing, self._unmoved = finder("supposing"), finder("unmoved")
        self._restraining = finder("restraining")
        self._moves, self._links = finder("moves"), finder("links")
        self._drives, self._turns = finder("drives"), finder("turns")
        stops = scanner.grammar.phrases(rules.stops, "narrative.concession.stops")
        self._stops = {text.CLAUSE_END, *(stop.encode() for stop in stops)}

    def may_oppose(self, scan: Scan) -> bool:
        """Without this, no news is conceded or outweighed."""
        return bool(scan.possible & self._opposing)

    def begin(self, folded: bytes) -> bool:
        """Whether a concession comes first, so that it may bear on the sentence before."""
        return folded.lstrip().startswith(self._openings)

    def felt(self, scan: Scan, news: list[Span]) -> list[Span]:
        """Leaves out what is awaited, is part of a forecast, or left the market unmoved."""
        awaiting, awaited = self._awaiting.spans(scan), self._awaited.spans(scan)
        voiding = self._supposing.spans(scan) + self._unmoved.spans(scan)
        if not (awaiting or awaited or voiding):
            return news
        return [
            span
            for span in news
            if not self._leading(awaiting, scan, span, _NEAR)
            and not self._trailing(awaited, scan, span)
            and not _within(range(_clause(scan, span).start, span[0]), voiding)
        ]

    def conceding(self, scan: Scan, news: list[Span]) -> Span | None:
        """As in "despite the jobs data" and "the coup fails to dent"."""
        before, after = self._before.spans(scan), self._after.spans(scan)
        for span in news:
            if word := self._leading(before, scan, span, _FAR) or self._trailing(after, scan, span):
                return word
        return None

    def outweighing(self, scan: Scan, news: Span) -> Span | None:
        """As in "earnings offset the jobs data"."""
        return self._leading(self._outweighs.spans(scan), scan, news, _FAR)

    def are_tied(self, scan: Scan, moves: list[Span], news: Span, must_turn: bool) -> bool:
        """Whether the moves happened in the face of this news."""
        move = moves[-1]
        gap = scan.clauses.count(b" ", min(move[1], news[1]), max(move[0], news[0]))
        if must_turn or gap > _FARTHEST:
            return bool(_within(range(news[1], move[0]), self._turns.spans(scan)))
        is_held_back = self._checks(scan, news, moves[0]) or self._restrains(scan, news, moves[0])
        return not (is_held_back or self._are_apart(scan, move, news))

    def _are_apart(self, scan: Scan, move: Span, news: Span) -> bool:
        """Whether they are two items of a round-up, as in "Stocks rise; exports slump"."""
        clauses = scan.clauses
        if text.CLAUSE_END not in clauses[min(move[1], news[1]) : max(move[0], news[0])]:
            return False
        clause = _clause(scan, news)
        return bool(_within(clause, self._moves.spans(scan))) or (
            text.ITEM_END in clauses[move[1] : news[0]]
            and not _within(clause, self._links.spans(scan))
        )

    def _checks(self, scan: Scan, news: Span, move: Span) -> bool:
        """Whether the news holds the move back, as in "War saps the stock rally"."""
        between = scan.clauses[news[1] : move[0]]
        if not between.strip() or text.CLAUSE_END in between:
            return False
        return not _within(range(news[1], move[1]), self._drives.spans(scan))

    def _restrains(self, scan: Scan, news: Span, move: Span) -> bool:
        """As in "Shares rise, but the war weighs", and not in "Shares rise as the war drags on"."""
        between, words = range(move[1], news[0]), self._restraining.spans(scan)
        is_an_aside = text.CLAUSE_END in scan.clauses[move[1] : news[0]]
        return bool(
            (is_an_aside or _within(between, self._turns.spans(scan)))
            and (self._trailing(words, scan, news) or self._leading(words, scan, news, _NEAR))
        )

    def _leading(self, words: list[Span], scan: Scan, news: Span, most: int) -> Span | None:
        for span in words:
            if span[0] <= news[0] and self._are_close(scan, span[1], news[0], most):
                return span
        return None

    def _trailing(self, words: list[Span], scan: Scan, news: Span) -> Span | None:
        for span in words:
            if span[1] >= news[1] and self._are_close(scan, news[1], span[0], _NEXT):
                return span
        return None

    def _are_close(self, scan: Scan, start: int, end: int, most: int) -> bool:
        if end - start > most * _LONGEST_WORD:
            return False
        words = scan.clauses[start:end].split()
        return len(words) <= most and self._stops.isdisjoint(words)


class Odds:
    """One pattern's test. rules/odds.toml describes it."""

    def __init__(
        self,
        rules: OddsRules,
        first: Sequence[Concept],
        loose_moves: Sequence[Concept],
        concept: Callable[[str, str], Concept],
        connectives: Connectives,
    ) -> None:
        self._good, self._bad, self._rise, self._fall, self._unless = (
            concept(name, part) if (name := getattr(rules, part)) else None
            for part in ("good_news", "bad_news", "rise", "fall", "unless")
        )
        self.halves = [each for each in (self._good, self._bad, self._rise, self._fall) if each]
        self._first = first
        self._least_probability = rules.least_probability
        self._loose_moves = loose_moves
        self.connectives = connectives

    def may_hold(self, passage: Passage) -> bool:
        """A quick look at which words are there. Without this, nothing is at odds."""
        scan, _ = passage
        return (
            self.connectives.may_oppose(scan)
            or _may_meet(self._bad, self._rise, scan)
            or _may_meet(self._good, self._fall, scan)
        )

    def explains(self, title: Passage, moves: set[Concept]) -> bool:
        """Whether the title gives a reason for the moves in its summary."""
        agreeing = self._bad if self._fall in moves else self._good
        return any(_mentions(each, *title) for each in (self._unless, agreeing))

    def moves(self, passage: Passage) -> set[Concept]:
        """Which of `rise` and `fall` it mentions."""
        return {each for each in (self._rise, self._fall) if each and each.mentions(*passage)}

    def contrast(self, passage: Passage, must_be_said: bool = False) -> str | None:
        """The words that are at odds, as a reason gives them, or None.

        With `must_be_said`, only a word such as "despite" or "but" will do.
        """
        scan, denied = passage
        connectives = self.connectives
        good = self._news(self._good, scan, denied)
        bad = self._news(self._bad, scan, denied)

        # 1. The writer says that the move came in spite of the news.
        outweighing = None
        if connectives.may_oppose(scan) and self._has_move(passage):
            named = [span for each in self._first for span in self._news(each, scan, denied)]
            if word := connectives.conceding(scan, [*named, *good, *bad]):
                return f"it says '{scan.words(word)}'"
            outweighing = connectives.outweighing(scan, min(named)) if named else None
        if not (good or bad or outweighing) or (good and bad):
            return None

        # 2. Otherwise no risky asset may have moved with the news, or both ways.
        news = good or bad
        rises, falls = _mentions(self._rise, scan, denied), _mentions(self._fall, scan, denied)
        if news:
            rises, falls = _up_to(_clause(scan, news[0]), rises, falls)
        if (rises and (falls or good)) or (falls and bad):
            return None
        moves = rises or falls
        if not outweighing and (not moves or _mentions(self._unless, scan, denied)):
            return None

        # 3. One moved against the news, or the writer says that something else outweighed it.
        for span in news:
            if moves and connectives.are_tied(scan, moves, span, must_be_said):
                return f"'{scan.words(moves[0])}' goes against '{scan.words(span)}'"
        return f"it says '{scan.words(outweighing)}'" if outweighing else None

    def is_borne_out(self, contrast: str, title: bytes, why: Why) -> bool:
        if not (least := self._least_probability):
            return True
        probability = second_opinion.probability(contrast, title)
        if why:
            why(f"at_odds: {contrast}; the classifier gives {probability:.2f}, and needs {least}")
        return probability >= least

    def _has_move(self, passage: Passage) -> bool:
        """Not every rise will do, as in "Oil jumps despite Iran's offer"."""
        loose = self._loose_moves
        return (
            not loose or any(each.mentions(*passage) for each in loose) or bool(self.moves(passage))
        )

    def _news(self, concept: Concept | None, scan: Scan, denied: dict[int, Span]) -> list[Span]:
        spans = _mentions(concept, scan, denied)
        return spans and self.connectives.felt(scan, spans)


def _may_meet(news: Concept | None, move: Concept | None, scan: Scan) -> bool:
    return bool(news and move and scan.possible & news.flags and scan.possible & move.flags)


def _mentions(concept: Concept | None, scan: Scan, denied: dict[int, Span]) -> list[Span]:
    return concept.mentions(scan, denied)[:_MOST_MENTIONS] if concept else []


def _clause(scan: Scan, words: Span) -> range:
    """The places in the clause that has these words."""
    clauses = scan.clauses + text.CLAUSE_END
    opening = clauses.rfind(text.CLAUSE_END, 0, words[0])
    return range(opening, clauses.find(text.CLAUSE_END, words[1]))


def _within(clause: range, spans: list[Span]) -> list[Span]:
    return [span for span in spans if span[0] in clause]


def _up_to(clause: range, rises: list[Span], falls: list[Span]) -> tuple[list[Span], list[Span]]:
    """Where this clause or an earlier one has a move, those of later clauses are other news."""
    rose, fell = (_within(range(clause.stop), moves) for moves in (rises, falls))
    return (rose, fell) if rose or fell else (rises, falls)
