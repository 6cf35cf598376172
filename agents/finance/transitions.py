"""The table of conflicts. The first row that fits a change decides."""

from collections.abc import Callable, Iterator
from typing import get_args

import msgspec

from crosswire.agents.finance.amounts import Exact, as_exact
from crosswire.agents.finance.changes import Change, Total, percent, total
from crosswire.agents.finance.config import ConflictType, Transition
from crosswire.agents.finance.events import SOME, Level
from crosswire.agents.finance.fields import Field, Fields
from crosswire.schemas.rules import RulesError

Why = Callable[[str], None] | None

_LEVELS: dict[ConflictType, Level] = {
    "topology_conflict": "warning",
    "severity_conflict": "emergency",
    "value_update": "minor",
}


class Condition(msgspec.Struct, frozen=True):
    holds: Callable[[Change], bool]
    needs: str
    """What it asks for, in words."""


class Row(msgspec.Struct, frozen=True):
    name: str
    type: ConflictType
    level: Level
    priority_shift: list[str] | None
    conditions: list[Condition]
    advice: str = ""


def advice(shift: list[str] | None) -> str:
    """How an alert's reason ends."""
    return f"; turn to {', '.join(shift)}" if shift else ""


_ANYTHING_ELSE = Row("anything else", "value_update", "minor", None, [])
TYPO = Row("typo", "value_update", "minor", None, [], "; the earlier figure was a typo")


class Transitions:
    def __init__(self, rules: dict[str, Transition], fields: Fields) -> None:
        self._by_field: dict[str, list[Row]] = {}
        order = get_args(ConflictType)
        for name, rule in sorted(rules.items(), key=lambda each: order.index(each[1].type)):
            setting = f"finance.transitions.{name}"
            _check_range(rule, setting)
            for sent in [rule.field] if isinstance(rule.field, str) else rule.field:
                field_name, field = fields.find_for(f"{setting}.field", sent)
                conditions = [*_on_values(rule, field, setting), *_on_amounts(rule)]
                level = rule.level or _LEVELS[rule.type]
                shift = rule.priority_shift or None
                row = Row(name, rule.type, level, shift, conditions, advice(shift))
                self._by_field.setdefault(field_name, []).append(row)

    def decide(self, change: Change, why: Why) -> Row | None:
        """A skipped field is tried on the topology rows alone, so it may fit none."""
        for row in self._by_field.get(change.field, ()):
            if change.skipped and row.type != "topology_conflict":
                break
            for condition in row.conditions:
                if not condition.holds(change):
                    if why:
                        why(f"{row.name}: {_in_short(change)} is not {condition.needs}")
                    break
            else:
                if why:
                    needs = " and ".join(each.needs for each in row.conditions) or "a change"
                    why(f"{row.name}: {_in_short(change)} is {needs}, so a {row.type}")
                return row
        if why:
            outcome = "a first statement" if change.skipped else "a minor value_update"
            why(f"{change.field}: no row fits {_in_short(change)}, so it is {outcome}")
        return None if change.skipped else _ANYTHING_ELSE


def _on_values(rule: Transition, field: Field, setting: str) -> Iterator[Condition]:
    for name, listed, is_previous, wanted in (
        ("from", rule.from_, True, True),
        ("not_from", rule.not_from, True, False),
        ("to", rule.to, False, True),
        ("not_to", rule.not_to, False, False),
    ):
        if listed is not None:
            values = {total(field.read_for(f"{setting}.{name}", each)).value for each in listed}
            side = "from" if is_previous else "to"
            needs = f"a change {side} {'' if wanted else 'anything but '}"
            needs += " or ".join(map(str, listed))
            yield Condition(_among(values, is_previous, wanted), needs)


def _among(values: set[Exact | str], is_previous: bool, wanted: bool) -> Callable[[Change], bool]:
    any_but_none = SOME in values

    def holds(change: Change) -> bool:
        value = (change.previous if is_previous else change.current).value
        return (value in values or (any_but_none and value != 0)) == wanted

    return holds


def _on_amounts(rule: Transition) -> Iterator[Condition]:
    if rule.new_part:
        yield Condition(lambda change: bool(change.new_parts), "a new part beside earlier ones")
    for limit, sign, ends_included, needs in (
        (rule.down_more_than, -1, False, "down more than"),
        (rule.down_at_least, -1, True, "down at least"),
        (rule.up_more_than, 1, False, "up more than"),
        (rule.up_at_least, 1, True, "up at least"),
    ):
        if limit is not None:
            yield Condition(_moved(as_exact(limit), sign, ends_included), f"{needs} {limit:g}%")


def _moved(limit: Exact, sign: int, ends_included: bool) -> Callable[[Change], bool]:
    def holds(change: Change) -> bool:
        if (numbers := change.numbers) is None:
            return False
        previous, current = numbers
        size = previous if previous > 0 else -previous
        excess = sign * (current - previous) * 100 - limit * size
        return excess >= 0 if ends_included else excess > 0

    return holds


def _check_range(rule: Transition, setting: str) -> None:
    falls = rule.down_more_than is not None or rule.down_at_least is not None
    if falls and (rule.up_more_than is not None or rule.up_at_least is not None):
        raise RulesError(f"{setting}: expected a fall or a rise, got both")
    for name, listed in (("field", rule.field), ("from", rule.from_), ("to", rule.to)):
        if listed == []:
            raise RulesError(f"{setting}.{name}: expected at least one value, got none")


def _in_short(change: Change) -> str:
    previous = Total("skipped") if change.skipped else change.previous
    text = f"{change.field} {previous} → {change.current}"
    if numbers := change.numbers:
        return f"{text} ({percent(*numbers):+}%)"
    return f"{text} (two currencies)" if change.currencies_differ() else text
