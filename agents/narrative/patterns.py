"""Keyword conflicts: two concepts that pull against each other in one article."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

from crosswire.agents.narrative.grammar import Grammar, Phrases
from crosswire.agents.narrative.search import Finder, Span
from crosswire.schemas.alerts import Severity
from crosswire.schemas.narrative_rules import ConceptRules, NarrativeRules, NegationRules
from crosswire.schemas.rules import RulesError, unknown_name

Why = Callable[[str], None] | None


class Negation:
    """Words that deny what stands next to them: "rules out a rate hike", "a ban is unlikely"."""

    def __init__(self, rules: NegationRules, grammar: Grammar) -> None:
        self._grammar = grammar
        self._before, self._after, self._exclusions = (
            Finder(grammar.terms(getattr(rules, name), f"narrative.negation.{name}"), grammar)
            for name in ("before", "after", "exclusions")
        )

    def clues(self) -> set[Phrases]:
        """Nothing is denied in a text that has none of these."""
        return {term[0].phrases for term in (*self._before.terms, *self._after.terms)}

    def reach(self, clauses: bytes) -> dict[int, Span]:
        """Each place in the text that is denied, with the words that deny it."""
        before, after = self._before.spans(clauses), self._after.spans(clauses)
        if not before and not after:
            return {}
        excluded = _cover(self._exclusions.spans(clauses))
        denied: dict[int, Span] = {}
        for span in before:
            if not _overlap(span, excluded):
                denied |= dict.fromkeys(range(span[1], self._far_end(clauses, span[1])), span)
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

    def __init__(self, name: str, rules: ConceptRules, grammar: Grammar) -> None:
        setting = f"narrative.concepts.{name}"
        self.name = name
        self.finder = Finder(grammar.terms(rules.terms, f"{setting}.terms"), grammar)
        self._exclusions = Finder(grammar.terms(rules.exclusions, f"{setting}.exclusions"), grammar)

    def mention(self, clauses: bytes, denied: dict[int, Span], why: Why) -> str | None:
        """The first words that mention it and are neither cancelled nor negated."""
        spans = self.finder.spans(clauses)
        if not spans:
            if why:
                why(f"no term of {self.name} is in the text")
            return None
        excluded = _cover(self._exclusions.spans(clauses))
        for span in _outermost(spans):
            obstacle = _overlap(span, excluded) or _overlap(span, denied)
            if not obstacle:
                return _words(clauses, span)
            if why:
                how = "cancelled" if _overlap(span, excluded) else "negated"
                why(f"'{_words(clauses, span)}' is {how} by '{_words(clauses, obstacle)}'")
        return None


class Pattern(NamedTuple):
    """It holds when an article mentions a concept of each side."""

    type: str
    severity: Severity
    sides: tuple[list[Concept], list[Concept]]

    def match(self, clauses: bytes, denied: dict[int, Span], why: Why) -> dict[str, str] | None:
        """The two concepts that were mentioned, each with its words."""
        matched = {}
        obstacles: list[str] = []
        for side in self.sides:
            for concept in side:
                if words := concept.mention(clauses, denied, obstacles.append if why else None):
                    matched[concept.name] = words
                    break
            else:
                if why:
                    found = [f"'{words}' mentions {name}" for name, words in matched.items()]
                    why(f"{self.type}: {'; '.join(dict.fromkeys(found + obstacles))}")
                return None
        return matched

    def clues(self) -> Iterator[set[Phrases]]:
        """Four sets of phrases. The pattern cannot hold unless a text has one from each."""
        for side in self.sides:
            terms = [[part.phrases for part in term] for each in side for term in each.finder.terms]
            uses = Counter(chain.from_iterable(terms))
            # Any two parts of a term would do. These keep subjects apart from verbs.
            by_use = [sorted(parts, key=uses.__getitem__) for parts in terms]
            yield {parts[0] for parts in by_use}
            yield {parts[-1] for parts in by_use}


def prepare_patterns(rules: NarrativeRules, grammar: Grammar) -> list[Pattern]:
    concepts = {name: Concept(name, concept, grammar) for name, concept in rules.concepts.items()}

    def side(written: str | list[str], setting: str) -> list[Concept]:
        names = [written] if isinstance(written, str) else written
        if not names:
            raise RulesError(f"{setting}: expected a concept or a list of them, got []")
        if unknown := [name for name in names if name not in concepts]:
            raise RulesError(
                *(unknown_name(setting, name, concepts, "concept") for name in unknown)
            )
        return [concepts[name] for name in names]

    patterns = []
    for name, pattern in rules.patterns.items():
        setting = f"narrative.patterns.{name}"
        first = side(pattern.first, f"{setting}.first")
        second = side(pattern.second, f"{setting}.second")
        if not set(first).isdisjoint(second):
            raise RulesError(f"{setting}: expected other concepts in second than in first")
        patterns.append(Pattern(name, pattern.severity, (first, second)))
    return patterns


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
    return next(filter(None, map(covered.get, range(*span))), None) if covered else None


def _words(clauses: bytes, span: Span) -> str:
    return clauses[span[0] : span[1]].decode()
