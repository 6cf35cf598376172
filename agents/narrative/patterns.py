"""Keyword conflicts: two concepts that one article mentions together."""

from functools import partial
from typing import NamedTuple

from crosswire.agents.narrative import text
from crosswire.agents.narrative.concepts import Concept, Why
from crosswire.agents.narrative.config import NarrativeRules
from crosswire.agents.narrative.odds import Connectives, Odds
from crosswire.agents.narrative.passages import Passages
from crosswire.agents.narrative.search import Scanner, Screen
from crosswire.schemas.alerts import Severity
from crosswire.schemas.rules import RulesError, unknown_name

Matched = dict[str, str]
"""The words that mention each of two concepts."""


class Pattern(NamedTuple):
    """It holds when an article mentions a concept of each side."""

    type: str
    severity: Severity
    sides: tuple[list[Concept], list[Concept]]
    clues: tuple[int, int]
    """For each side, the screen's bits. The pattern needs one from each."""
    odds: Odds | None
    """With none, the two sides are always at odds."""
    is_fallback: bool = False
    """Its sides are those of `at_odds.also`, so it counts only if they are at odds."""

    def find(self, article: Passages, why: Why) -> tuple[Matched, str | None] | None:
        """If it holds, the words of its concepts, and those that show them to be at odds."""
        matched = None if self.is_fallback else self._match(article, article.whole, why)
        odds, title = self.odds, article.title
        if odds and (self.is_fallback or (matched and odds.may_hold(article.scan(article.whole)))):
            if self._may_hold(article, title, odds):
                words = matched if matched and not article.summary else self._match(article, title)
                contrast = odds.contrast(article.scan(title)) if words else None
                if words and contrast and odds.is_borne_out(contrast, title, why):
                    return words, contrast
            if article.summary and (found := self._in_summary(article, odds)):
                return found
        return (matched, None) if matched else None

    def _in_summary(self, article: Passages, odds: Odds) -> tuple[Matched, str] | None:
        """A summary mentions much in passing, so one sentence must have the move and the news."""
        parts = article.sentences()
        if odds.connectives.begin(parts[0]):
            parts.append(text.CLAUSE_END.join((article.title, parts[0])))
        for place, part in enumerate(parts):
            if not (self._may_hold(article, part, odds) and (words := self._match(article, part))):
                continue
            sentence, title = article.scan(part), article.scan(article.title)
            moves, in_title = odds.moves(sentence), odds.moves(title)
            if (
                not moves
                or (in_title and moves.isdisjoint(in_title))
                or odds.explains(title, moves)
            ):
                continue
            halves = (*self.sides[0], *self.sides[1], *odds.halves)
            is_subject = not (place or self.is_fallback) and any(
                concept.mentions(*title) for concept in halves
            )
            if contrast := odds.contrast(sentence, must_be_said=not is_subject):
                return words, contrast
        return None

    def _may_hold(self, article: Passages, part: bytes, odds: Odds) -> bool:
        clues, (first, second) = article.clues(part), self.clues
        return bool(clues & first and clues & second) and odds.may_hold(article.scan(part))

    def _match(self, article: Passages, part: bytes, why: Why = None) -> Matched | None:
        """The two concepts that a part of the article mentions, each with its words."""
        clues, (scan, denied) = article.clues(part), article.scan(part)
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


def prepare_patterns(rules: NarrativeRules, scanner: Scanner, screen: Screen) -> list[Pattern]:
    # Only the patterns' sides are screened for, since every term there slows every article.
    sides = [side for each in rules.patterns.values() for side in (each.first, each.second)]
    tables = [each.at_odds.also or {} for each in rules.patterns.values() if each.at_odds]
    sides += [[*also, *also.values()] for also in tables]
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
        pairs = (table and table.also) or {}
        also = {named(news, "also"): named(move, "also") for news, move in pairs.items()}
        if any(news is move for news, move in also.items()):
            raise RulesError(f"{setting}.at_odds.also: expected two different concepts")
        odds = Odds(table, [*first, *also], [*also.values()], named, connectives) if table else None
        sides_in_turn = [(first, second), *(([news], [move]) for news, move in also.items())]
        patterns += [
            Pattern(name, pattern.severity, pair, _clues(*pair), odds, is_fallback=place > 0)
            for place, pair in enumerate(sides_in_turn)
        ]
    return patterns


def _clues(*sides: list[Concept]) -> tuple[int, int]:
    first, second = (sum({concept.clues for concept in side}) for side in sides)
    return first, second
