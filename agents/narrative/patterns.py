"""Keyword conflicts: two concepts that one article mentions together."""

from functools import partial
from typing import NamedTuple

from crosswire.agents.narrative.concepts import Concept, Why
from crosswire.agents.narrative.config import NarrativeRules
from crosswire.agents.narrative.odds import Connectives, Odds
from crosswire.agents.narrative.search import Scan, Scanner, Screen, Span
from crosswire.schemas.alerts import Severity
from crosswire.schemas.rules import RulesError, unknown_name


class Pattern(NamedTuple):
    """It holds when an article mentions a concept of each side."""

    type: str
    severity: Severity
    sides: tuple[list[Concept], list[Concept]]
    odds: Odds | None
    """With none, the two sides are always at odds."""
    is_fallback: bool = False
    """Its sides are those of `at_odds.also`, so it counts only if they are at odds."""

    def match(
        self, scan: Scan, clues: int, denied: dict[int, Span], why: Why
    ) -> dict[str, str] | None:
        """The two concepts that were mentioned, each with its words."""
        if self.is_fallback and self.odds and not self.odds.may_hold(scan):
            return None
        matched = {}
        obstacles: list[str] = []
        note = obstacles.append if why else None
        for side in self.sides:
            for concept in side:
                if (clues & concept.clues or why) and (
                    words := concept.mention(scan, denied, note)
                ):
                    matched[concept.name] = words
                    break
            else:
                if why:
                    found = [f"'{words}' mentions {name}" for name, words in matched.items()]
                    why(f"{self.type}: {'; '.join(dict.fromkeys(found + obstacles))}")
                return None
        return matched

    def clues(self) -> tuple[int, int]:
        """For each side, the screen's bits. The pattern needs one from each."""
        first, second = (sum({concept.clues for concept in side}) for side in self.sides)
        return first, second


def prepare_patterns(rules: NarrativeRules, scanner: Scanner, screen: Screen) -> list[Pattern]:
    # Only the patterns' sides are screened for, since every term there slows every article.
    sides = [side for each in rules.patterns.values() for side in (each.first, each.second)]
    sides += [list(each.at_odds.also or ()) for each in rules.patterns.values() if each.at_odds]
    screened = {name for side in sides for name in ([side] if isinstance(side, str) else side)}
    concepts = {
        name: Concept(name, each, scanner, screen if name in screened else Screen())
        for name, each in rules.concepts.items()
    }
    connectives = Connectives(rules.concession, scanner)

    def side(written: str | list[str], setting: str) -> list[Concept]:
        names = [written] if isinstance(written, str) else written
        if not names:
            raise RulesError(f"{setting}: expected a concept or a list of them, got []")
        if unknown := [name for name in names if name not in concepts]:
            raise RulesError(
                *(unknown_name(setting, name, concepts, "concept") for name in unknown)
            )
        return [concepts[name] for name in names]

    def concept(table: str, name: str, part: str) -> Concept:
        return side(name, f"{table}.{part}")[0]

    patterns = []
    for name, pattern in rules.patterns.items():
        setting = f"narrative.patterns.{name}"
        first = side(pattern.first, f"{setting}.first")
        second = side(pattern.second, f"{setting}.second")
        if not set(first).isdisjoint(second):
            raise RulesError(f"{setting}: expected other concepts in second than in first")
        named, table = partial(concept, f"{setting}.at_odds"), pattern.at_odds
        also = [named(each, "also") for each in table.also or ()] if table else []
        news, move = also[:1], also[1:]
        if also and news == move:
            raise RulesError(f"{setting}.at_odds.also: expected two different concepts")
        odds = Odds(table, first + news, named, connectives) if table else None
        patterns.append(Pattern(name, pattern.severity, (first, second), odds))
        if also:
            patterns.append(Pattern(name, pattern.severity, (news, move), odds, is_fallback=True))
    return patterns
