"""Finding a concept in an article, unless its words are negated or mean something else."""

from collections.abc import Callable

from crosswire.agents.narrative.config import ConceptRules, NegationRules
from crosswire.agents.narrative.grammar import Phrases
from crosswire.agents.narrative.search import Finder, Scan, Scanner, Screen, Span

Why = Callable[[str], None] | None


class Negation:
    """Words that deny what stands next to them: "rules out a rate hike", "a ban is unlikely"."""

    def __init__(self, rules: NegationRules, scanner: Scanner) -> None:
        self._grammar = scanner.grammar
        self._before, self._after, self._exclusions = (
            scanner.finder(getattr(rules, name), f"narrative.negation.{name}")
            for name in ("before", "after", "exclusions")
        )

    def clues(self) -> set[Phrases]:
        """Nothing is denied in a text that has none of these."""
        return {term[0].phrases for term in (*self._before.terms, *self._after.terms)}

    def reach(self, scan: Scan) -> dict[int, Span]:
        """Each place in the text that is denied, with the words that deny it."""
        before, after = self._before.spans(scan), self._after.spans(scan)
        if not before and not after:
            return {}
        excluded = _cover(self._exclusions.spans(scan))
        denied: dict[int, Span] = {}
        for span in before:
            if not _overlap(span, excluded):
                denied |= dict.fromkeys(range(span[1], self._far_end(scan.clauses, span[1])), span)
        for span in after:
            if not _overlap(span, excluded):
                denied |= dict.fromkeys(range(span[0] - 2, span[0]), span)
        return denied

    def _far_end(self, clauses: bytes, start: int) -> int:
        """The end of the last word that could follow on from `start`."""
        end = start
        while (space := clauses.find(b" ", end + 1)) > 0:
            if not self._grammar.can_bridge(clauses[start:end]):
                break
            end = space
        return end


class Concept:
    """Something that an article can mention, in any of its terms."""

    def __init__(self, name: str, rules: ConceptRules, scanner: Scanner, screen: Screen) -> None:
        setting, grammar = f"narrative.concepts.{name}", scanner.grammar
        self.name = name
        self._terms = scanner.finder(rules.terms, f"{setting}.terms")
        self.clues = screen.add(self._terms.terms)
        self.flags = self._terms.clues
        """A scan that has none of these does not mention it."""
        self._exclusions = scanner.finder(rules.exclusions, f"{setting}.exclusions")
        self._unless: dict[bytes, Finder] = {}
        for words, context in rules.unless.items():
            finder = scanner.finder(context, f"{setting}.unless.{words}")
            for phrase in grammar.phrases([words], f"{setting}.unless"):
                self._unless |= dict.fromkeys(map(bytes.strip, grammar.spellings(phrase)), finder)

    def mention(self, scan: Scan, denied: dict[int, Span], why: Why = None) -> str | None:
        """The first words that mention it and are neither cancelled nor negated."""
        spans = self.mentions(scan, denied, why)
        return scan.words(spans[0]) if spans else None

    def mentions(self, scan: Scan, denied: dict[int, Span], why: Why = None) -> list[Span]:
        spans = self._terms.spans(scan)
        if not spans:
            if why:
                why(f"no term of {self.name} is in the text")
            return spans
        exclusions = self._exclusions.spans(scan)
        if not exclusions and not denied and not self._unless:
            return _outermost(spans)
        excluded = _cover(exclusions)
        contexts: dict[Finder, list[Span]] = {}
        standing = []
        for span in _outermost(spans):
            if excluded and (obstacle := _overlap(span, excluded)):
                how = "cancelled by"
            elif denied and (obstacle := _overlap(span, denied)):
                how = "negated by"
            elif self._unless and (obstacle := self._other_sense(scan, span, contexts)):
                how = "in another sense beside"
            else:
                standing.append(span)
                continue
            if why and not standing:
                why(f"'{scan.words(span)}' is {how} '{scan.words(obstacle)}'")
        return standing

    def _other_sense(
        self, scan: Scan, span: Span, contexts: dict[Finder, list[Span]]
    ) -> Span | None:
        """What `unless` finds against these words. `contexts` saves searching a text twice."""
        if not (finder := self._unless.get(scan.clauses[span[0] : span[1]])):
            return None
        if finder not in contexts:
            contexts[finder] = finder.spans(scan)
        return min(contexts[finder], default=None)


def _outermost(spans: list[Span]) -> list[Span]:
    """From left to right, without those that lie inside another."""
    if len(spans) == 1:
        return spans
    kept: list[Span] = []
    for start, end in sorted(spans):
        if kept and kept[-1][0] == start:
            kept[-1] = start, end
        elif not kept or end > kept[-1][1]:
            kept.append((start, end))
    return kept


def _cover(spans: list[Span]) -> dict[int, Span]:
    covered: dict[int, Span] = {}
    for span in spans:
        covered |= dict.fromkeys(range(*span), span)
    return covered


def _overlap(span: Span, covered: dict[int, Span]) -> Span | None:
    return next(filter(None, map(covered.get, range(*span))), None)
