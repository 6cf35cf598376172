"""Which rules in force a rule repeats or conflicts with."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, get_args

from crosswire.agents.constraints.config import ConstraintRules
from crosswire.agents.constraints.detail_types import ConflictType
from crosswire.agents.constraints.details import counted, quoted
from crosswire.agents.constraints.language import Parsed, Relation
from crosswire.agents.constraints.project import Project
from crosswire.agents.constraints.state import Rule
from crosswire.schemas.alerts import SEVERITIES, Severity
from crosswire.schemas.refusal import Refusal
from crosswire.schemas.times import DAY

Why = Callable[[str], None] | None
Related = list[tuple[Rule, Relation]]

MOST_COMPARED = 5_000
"""One search does at most the work of comparing this many pairs of short rules."""
_CLAUSES_PER_RULE = 10
"""Comparing two rules costs about as much as looking at this many pairs of clauses."""
_FOUND_PER_RAISED = 5
_TYPE_ORDER = {type: place for place, type in enumerate(get_args(ConflictType))}
_UNDATED_TYPES: dict[str, ConflictType] = {
    "direct": "direct_contradiction",
    "conditional": "conditional_conflict",
    "potential": "potential_conflict",
}


class Finding(NamedTuple):
    """A conflict that is yet to be raised."""

    type: ConflictType
    severity: Severity
    existing: Rule
    new: Rule
    relation: Relation


class Search(NamedTuple):
    original: Rule | None
    """The first rule that says the same."""
    conflicting: Related
    """In no order. Pairs that are open or settled already are left out."""
    is_whole: bool


_NOTHING = Search(None, [], True)


class Budget:
    """What a search has left to spend, in pairs of clauses."""

    def __init__(self) -> None:
        self._left = MOST_COMPARED * (_CLAUSES_PER_RULE + 1)

    @property
    def is_spent(self) -> bool:
        return self._left < 0

    def candidates(
        self, project: Project, parsed: Parsed, entries: Iterable[str | None]
    ) -> Iterator[str]:
        """The ids among the index's entries, for as long as it lasts."""
        globs = len(parsed.scope.globs) if parsed.scope else 0
        for rule_id in entries:
            self._left -= globs or 1
            if rule_id:
                pairs = len(parsed.clauses) * len(project.in_force[rule_id].clauses)
                self._left -= _CLAUSES_PER_RULE + pairs - 1
            if self._left < 0:
                return
            if rule_id:
                yield rule_id


def crowded(field: str) -> Refusal:
    expected = f"a subject that at most {MOST_COMPARED:,} short rules in its scope are on"
    return Refusal(field, expected, "one with more; give the rules narrower scopes")


def search(project: Project, rule: Rule, parsed: Parsed, why: Why) -> Search:
    """Compare a rule with those in force, until it has many more conflicts than it can raise."""
    entries = project.index.read(parsed)
    if not (entries or why):
        return _NOTHING
    budget = Budget()
    candidates: Iterable[str] = budget.candidates(project, parsed, entries)
    if why:
        candidates = [id for id in candidates if id != rule.id]
        _explain_search(project, rule, parsed, len(candidates), why)
    enough = _FOUND_PER_RAISED * project.settings.max_conflicts_per_batch
    opponents = project.opponents.get(rule.id, ())
    original: Rule | None = None
    conflicting: Related = []
    merges = project.settings.merge_duplicates and rule.id not in project.in_force
    for other_id in candidates:
        if len(conflicting) == enough:
            return Search(original, conflicting, False)
        if original and merges and project.in_force[other_id].meaning != parsed.meaning:
            break
        if other_id == rule.id or other_id in opponents:
            continue
        if why:
            why(f"against {other_id}, {quoted(project.rule(other_id).text)}:")
        relation = project.language.compare(project.in_force[other_id], parsed, why)
        if relation is None:
            continue
        other = project.rule(other_id)
        if relation.kind == "duplicate":
            original = original if original and original.arrival < other.arrival else other
        elif not (action := project.settled_by(rule, other)):
            conflicting.append((other, relation))
        elif why:
            why(f"no conflict with {other.id}: the pair was settled by {action}")
    return Search(original, conflicting, not budget.is_spent)


def findings(project: Project, rule: Rule, related: Related, why: Why) -> list[Finding]:
    """The rule's conflicts, worst first."""
    found = []
    for other, relation in related:
        existing, new = (other, rule) if other.arrival < rule.arrival else (rule, other)
        type = conflict_type(relation.kind, existing, new, project.settings, why)
        severity = "info" if type == "potential_conflict" else higher_severity(existing, new)
        rank = -SEVERITIES.index(severity), _TYPE_ORDER[type], other.date, other.arrival, other.id
        found.append((rank, Finding(type, severity, existing, new, relation)))
    found.sort()
    return [finding for _, finding in found]


def higher_severity(one: Rule, other: Rule) -> Severity:
    return max(one.severity, other.severity, key=SEVERITIES.index)


def conflict_type(
    kind: str, existing: Rule, new: Rule, settings: ConstraintRules, why: Why = None
) -> ConflictType:
    if kind in _UNDATED_TYPES:
        return _UNDATED_TYPES[kind]
    gap = settings.temporal_gap_days
    days_later = (new.date - existing.date) / DAY
    type: ConflictType = "scope_conflict"
    if abs(days_later) >= gap:
        type = "temporal_evolution" if days_later > 0 else "temporal_regression"
    if why:
        apart = f"{abs(days_later):g} days {'before' if days_later < 0 else 'after'}"
        bound = "under" if type == "scope_conflict" else "at least"
        why(f"{type}: {new.id} is dated {apart} {existing.id}, which is {bound} {gap:g}")
    return type


def _explain_search(
    project: Project, rule: Rule, parsed: Parsed, candidates: int, why: Callable[[str], None]
) -> None:
    for clause in parsed.clauses:
        context = f", in the context {quoted(clause.context)}" if clause.context else ""
        reading = f"{clause.action}, {clause.polarity}, {quoted(clause.subject)}{context}"
        why(f"{rule.id} reads as: {reading}")
    if not parsed.clauses:
        why(f"{rule.id} has no clause that requires or forbids anything")
    others = len(project.in_force) - (rule.id in project.in_force)
    why(f"{candidates:,} of {counted(others, 'other rule')} in force may be about the same thing")
