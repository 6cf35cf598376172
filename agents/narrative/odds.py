"""Whether the two halves of a keyword pattern pull against each other, or only stand together."""

from collections.abc import Callable, Sequence

from crosswire.agents.narrative import text
from crosswire.agents.narrative.concepts import Concept
from crosswire.agents.narrative.config import ConcessionRules, OddsRules
from crosswire.agents.narrative.search import Scan, Scanner, Span

_WORDS_AFTER, _WORDS_BEFORE = 6, 1
"""How far a concession reaches."""


class Concession:
    """Words by which a writer says that something happened against the news: "despite"."""

    def __init__(self, rules: ConcessionRules, scanner: Scanner) -> None:
        self._before, self._after, self._awaited = (
            scanner.finder(getattr(rules, name), f"narrative.concession.{name}")
            for name in ("before", "after", "awaited")
        )
        stops = scanner.grammar.phrases(rules.stops, "narrative.concession.stops")
        self._stops = {text.CLAUSE_END, *(stop.encode() for stop in stops)}

    def governing(self, scan: Scan, news: Callable[[], list[Span]]) -> Span | None:
        """The concession that applies to one of the news's mentions, if any does."""
        before, after = self._before.spans(scan), self._after.spans(scan)
        for start, end in news() if before or after else ():
            if any(0 <= at - end <= 1 for at, _ in self._awaited.spans(scan)):
                continue
            for span in before:
                if start == span[0] or self._reaches(scan.clauses, span[1], start, _WORDS_AFTER):
                    return span
            for span in after:
                if self._reaches(scan.clauses, end, span[0], _WORDS_BEFORE):
                    return span
        return None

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

        def news() -> list[Span]:
            return [span for each in self._news for span in each.mentions(scan, denied)]

        if span := self._concession.governing(scan, news):
            return f"it says '{scan.words(span)}'"

        good, bad = (
            each.mentions(scan, denied) if each else [] for each in (self._good, self._bad)
        )
        if bool(good) == bool(bad) or (self._unless and self._unless.mentions(scan, denied)):
            return None
        against, along = (self._fall, self._rise) if good else (self._rise, self._fall)
        moves = against.mentions(scan, denied) if against else []
        if not moves or (along and along.mentions(scan, denied)):
            return None
        move, said = moves[-1], (good or bad)[0]
        if scan.clauses.find(text.ITEM_END, move[1], said[0]) >= 0:
            return None  # "Profit jumps; shares fall" is one item, but the other way round is two.
        return f"'{scan.words(moves[0])}' goes against '{scan.words(said)}'"
