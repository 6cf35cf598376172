"""Whether the two halves of a keyword pattern pull against each other, or only stand together."""

from collections.abc import Callable, Sequence

from crosswire.agents.narrative import text
from crosswire.agents.narrative.concepts import Concept
from crosswire.agents.narrative.config import ConcessionRules, OddsRules
from crosswire.agents.narrative.search import Scan, Scanner, Span

_WORDS_AFTER, _WORDS_BEFORE = 6, 1
"""How far a concession reaches."""


class Concession:
    """How a writer ties a move to the news, above all by a word such as "despite"."""

    def __init__(self, rules: ConcessionRules, scanner: Scanner) -> None:
        self._before, self._after, self._awaiting, self._awaited, self._moves = (
            scanner.finder(getattr(rules, name), f"narrative.concession.{name}")
            for name in ("before", "after", "awaiting", "awaited", "moves")
        )
        stops = scanner.grammar.phrases(rules.stops, "narrative.concession.stops")
        self._stops = {text.CLAUSE_END, *(stop.encode() for stop in stops)}

    def governing(self, scan: Scan, news: Callable[[], list[Span]]) -> Span | None:
        """The concession that applies to one of the news's mentions, if any does."""
        before, after = self._before.spans(scan), self._after.spans(scan)
        for start, end in news() if before or after else ():
            for span in before:
                if start == span[0] or self._reaches(scan.clauses, span[1], start, _WORDS_AFTER):
                    return span
            for span in after:
                if self._reaches(scan.clauses, end, span[0], _WORDS_BEFORE):
                    return span
        return None

    def come(self, scan: Scan, news: list[Span]) -> list[Span]:
        """Those mentions that are not of news which is still awaited."""
        starts = {end + 1 for _, end in self._awaiting.spans(scan)}
        ends = {start - 1 for start, _ in self._awaited.spans(scan)}
        return [span for span in news if span[0] not in starts and span[1] not in ends]

    def is_apart(self, scan: Scan, move: Span, news: Span) -> bool:
        """Whether they are two items of a round-up, as in "Stocks rise; exports slump"."""
        clauses = scan.clauses
        clause = clauses.rfind(text.CLAUSE_END, 0, news[0])
        if text.CLAUSE_END not in clauses[min(move[1], news[1]) : max(move[0], news[0])]:
            return False
        return text.ITEM_END in clauses[move[1] : news[0]] or any(
            clause < start and end < news[0] for start, end in self._moves.spans(scan)
        )

    def _reaches(self, clauses: bytes, start: int, end: int, most_words: int) -> bool:
        if not 0 <= end - start <= 20 * most_words:
            return False
        between = clauses[start:end].split()
        return len(between) <= most_words and self._stops.isdisjoint(between)


class Odds:
    """One pattern's test. rules/odds.toml describes it."""

    def __init__(
        self,
        rules: OddsRules,
        first: Sequence[Concept],
        concept: Callable[[str, str], Concept],
        concession: Concession,
    ) -> None:
        self._good, self._bad, self._rise, self._fall, self._unless = (
            concept(name, part) if (name := getattr(rules, part)) else None
            for part in ("good_news", "bad_news", "rise", "fall", "unless")
        )
        self._news = [*dict.fromkeys(filter(None, (*first, self._good, self._bad)))]
        self._concession = concession

    def contrast(self, scan: Scan, denied: dict[int, Span]) -> str | None:
        """The words that are at odds, as a reason gives them, or None."""

        concession = self._concession

        def news(*concepts: Concept | None) -> list[Span]:
            spans = [span for each in concepts if each for span in each.mentions(scan, denied)]
            return spans and concession.come(scan, spans)

        if span := concession.governing(scan, lambda: news(*self._news)):
            return f"it says '{scan.words(span)}'"
        good, bad = news(self._good), news(self._bad)
        if bool(good) == bool(bad) or (self._unless and self._unless.mentions(scan, denied)):
            return None
        against, along = (self._fall, self._rise) if good else (self._rise, self._fall)
        moves = against.mentions(scan, denied) if against else []
        if not moves or (along and along.mentions(scan, denied)):
            return None
        if concession.is_apart(scan, moves[-1], said := (good or bad)[0]):
            return None
        return f"'{scan.words(moves[0])}' goes against '{scan.words(said)}'"
