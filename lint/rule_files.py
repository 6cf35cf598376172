"""Parses rule files into rules, each with the places where it is written."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from crosswire.lint import dismissals
from crosswire.lint.headings import Areas, Headings, Section
from crosswire.lint.json_rules import is_json, json_passages
from crosswire.lint.passages import passages
from crosswire.lint.sources import Source, shown


class Place(NamedTuple):
    file: Path
    line: int
    last_line: int
    text: str
    """The rule as it is written, without markup."""
    date: float | None
    dismissed: frozenset[str]
    titles: tuple[str, ...]


class Meaning(NamedTuple):
    """All that decides what a rule conflicts with."""

    statement: str
    """Its text, with the sign of its heading."""
    anti_pattern: bool
    scope: str
    areas: frozenset[tuple[str, frozenset[str]]]


@dataclass(slots=True)
class WrittenRule:
    """Copies of a rule, as when CLAUDE.md repeats AGENTS.md, are one rule with several places."""

    meaning: Meaning
    areas: Areas
    places: list[Place] = field(default_factory=list)

    def places_not_dismissing(self, pair: str) -> list[Place]:
        """Return the places that do not dismiss the pair. A dismissal by id covers all of them."""
        if any(pair in place.dismissed for place in self.places):
            return []
        return [place for place in self.places if dismissals.EVERY_PAIR not in place.dismissed]


def read_rules(
    sources: Iterable[Source], dates: Mapping[Path, Mapping[int, float]], headings: Headings
) -> dict[Meaning, WrittenRule]:
    rules: dict[Meaning, WrittenRule] = {}
    for file, scope, text in sources:
        written = dates.get(file, {})
        read = json_passages if is_json(text) else passages
        for passage in read(text, Section(headings.areas(file.stem)), headings):
            areas = passage.section.areas
            statement, anti_pattern = headings.statement(passage.text, passage.section)
            if not statement:
                continue
            meaning = Meaning(statement, anti_pattern, scope, frozenset(areas.items()))
            lines = range(passage.line, passage.last_line + 1)
            date = (
                max(map(written.__getitem__, lines)) if all(n in written for n in lines) else None
            )
            dismissed = (
                dismissals.in_comments(shown(file), passage.comments)
                if passage.comments
                else frozenset()
            )
            place = Place(
                file,
                passage.line,
                passage.last_line,
                passage.text,
                date,
                dismissed,
                passage.section.titles,
            )
            rules.setdefault(meaning, WrittenRule(meaning, areas)).places.append(place)
    return rules
