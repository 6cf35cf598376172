"""Linting some paths: each conflict that is new and not dismissed, with what to do about it."""

import math
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from crosswire.agents.constraints.config import ConstraintRules
from crosswire.agents.constraints.detail_types import ConflictType
from crosswire.agents.constraints.detection import conflict_type
from crosswire.agents.constraints.detector import ConstraintsDetector
from crosswire.agents.constraints.recommendation import recommend
from crosswire.agents.constraints.state import Recommendation, Rule
from crosswire.agents.engine import Engine
from crosswire.agents.rulebook import RulesSource
from crosswire.lint import dismissals, git
from crosswire.lint.conflicts import Order, conflicts, orders_in
from crosswire.lint.discovery import Discovery
from crosswire.lint.headings import Headings
from crosswire.lint.rule_files import Meaning, Place, WrittenRule, read_rules
from crosswire.lint.sources import as_text, on_disk, shown, sources
from crosswire.schemas.refusal import Refusal


@dataclass(slots=True)
class Side:
    sentence: str
    """The part of the rule that conflicts, with the sign of its heading."""
    scope: str
    places: list[Place]
    """Oldest first."""


@dataclass(slots=True)
class Finding:
    id: str
    existing: Side
    new: Side
    explanation: str
    type: ConflictType
    recommendation: Recommendation
    """It prefers `existing`, `new` or neither."""

    @property
    def is_error(self) -> bool:
        return self.type != "potential_conflict"


@dataclass(slots=True)
class Result:
    root: Path
    files: list[Path]
    rules: int = 0
    findings: list[Finding] = field(default_factory=list)
    dismissed: int = 0
    in_base: int = 0
    """How many conflicts the base commit had already."""
    unchecked: list[tuple[Place, Refusal]] = field(default_factory=list)


def lint(paths: Sequence[Path], rules: RulesSource = None, base: str | None = None) -> Result:
    detector = Engine(rules).runner("constraints").detector
    assert isinstance(detector, ConstraintsDetector)
    discovery, headings = Discovery(paths, detector.rules.lint), Headings(detector.rules.lint)
    commit = None if base is None else git.Commit(discovery.root, base)
    texts = sources(discovery.files(), on_disk, discovery)
    files = sorted({source.file for source in texts})
    with ThreadPoolExecutor() as pool:
        dates = dict(zip(files, pool.map(git.line_dates, map(Path.resolve, files)), strict=True))
    written = read_rules(texts, dates, headings)
    lists = _dismissal_files(discovery)
    now, before = _Version(written, list(on_disk(lists))), None
    if commit:
        old_texts = sources(discovery.files_at(commit), commit.read, discovery)
        before = _Version(read_rules(old_texts, {}, headings), list(commit.read(lists)))

    result, orders = Result(discovery.root, files), []
    for rule in written.values():
        rule.places.sort(key=_age)
    for rule in sorted(written.values(), key=lambda rule: _age(rule.places[0])):
        try:
            orders += (own := orders_in(rule, detector.language, headings))
            result.rules += len(rule.places) if own else 0
        except Refusal as refusal:
            result.unchecked += ((place, refusal) for place in rule.places)
    judge = detector.language.judge((order.sentence for order in orders), detector.rules.lint)
    found: dict[str, list[Finding]] = {}
    for existing, new, relation in conflicts(orders, judge):
        id = dismissals.pair_id(existing.rule.meaning.statement, new.rule.meaning.statement)
        if not (sides := now.sides(id, existing, new)):
            result.dismissed += 1
        elif before and before.sides(id, existing, new):
            result.in_base += 1
        else:
            verdict = _verdict(relation.kind, existing.rule, new.rule, detector.rules)
            found.setdefault(id, []).append(Finding(id, *sides, relation.words, *verdict))
    result.findings = [_merged(copies) for copies in found.values()]
    result.findings.sort(key=lambda each: (each.new.places[0][:2], each.existing.places[0][:2]))
    return result


def _merged(copies: list[Finding]) -> Finding:
    """Two rules are one conflict, into however many files and scopes they are copied."""
    first = max(copies, key=lambda each: (each.is_error, each.new.scope == each.existing.scope))
    others = [side for each in copies if each is not first for side in (each.existing, each.new)]
    for own in first.existing, first.new:
        more = [place for side in others if side.sentence == own.sentence for place in side.places]
        own.places = [*dict.fromkeys(own.places + more)]
    return first


class _Version:
    """The rules and the dismissals, as they are now or as they were at a commit."""

    def __init__(self, rules: dict[Meaning, WrittenRule], lists: list[tuple[Path, bytes]]) -> None:
        self._rules = rules
        self._dismissed = {
            id
            for file, content in lists
            for id in dismissals.in_file(shown(file), as_text(file, content))
        }

    def sides(self, id: str, *orders: Order) -> tuple[Side, Side] | None:
        """Where a conflicting pair is written, unless it is not or has been dismissed."""
        rules = [self._rules.get(order.rule.meaning) for order in orders]
        one, other = (
            Side(
                order.text, order.rule.meaning.scope, rule.places_not_dismissing(id) if rule else []
            )
            for order, rule in zip(orders, rules, strict=True)
        )
        return (one, other) if one.places and other.places and id not in self._dismissed else None


def _dismissal_files(discovery: Discovery) -> list[Path]:
    folders = [discovery.common_folder, *discovery.common_folder.parents]
    in_repository = (folder for folder in folders if folder.is_relative_to(discovery.root))
    return [folder / dismissals.DISMISSALS_FILE for folder in in_repository]


def _verdict(
    kind: str, existing: WrittenRule, new: WrittenRule, settings: ConstraintRules
) -> tuple[ConflictType, Recommendation]:
    """What the detector makes of two rules that have nothing but their dates to go by."""
    now = time.time()
    one, other = (
        Rule(
            side,
            digest="",
            arrival=0,
            status="active",
            time=min(_age(rule.places[0]), now),
            text=rule.meaning.statement,
            scope=rule.meaning.scope,
            severity="warning",
            anti_pattern=rule.meaning.anti_pattern,
            stated_confidence=None,
            own_frequency=1,
            own_evidence=(),
        )
        for side, rule in (("existing", existing), ("new", new))
    )
    type = conflict_type(kind, one, other, settings)
    return type, recommend(type, one, other, settings)


def _age(place: Place) -> float:
    return math.inf if place.date is None else place.date
