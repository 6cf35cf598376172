"""Conditions on an event's fields, as `where` states them. They are built once, at load."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, datetime, time, tzinfo
from functools import cached_property, reduce
from itertools import repeat
from math import isfinite
from typing import Any

from crosswire.agents.declared.hours import Hours
from crosswire.agents.declared.paths import OneOfEach
from crosswire.agents.declared.values import (
    Fields,
    Value,
    as_comparable,
    as_kept,
    as_number,
    as_time,
    as_words,
    normalize,
    normalize_keeping_text,
)
from crosswire.schemas.refusal import quote
from crosswire.schemas.rules import Faults, RulesError, unknown_name

Test = Callable[[Any, Fields], bool]
"""It takes a field's value, which is None if the field is missing, and all the event's fields."""

_COMPARISONS = {
    "above": operator.gt,
    "below": operator.lt,
    "at_least": operator.ge,
    "at_most": operator.le,
}
_AFFIXES = {"starts_with": str.startswith, "ends_with": str.endswith}
_PARTICIPLES = {
    "starts_with": "starting with",
    "ends_with": "ending with",
    "contains": "containing",
}
OPERATORS = ("not", *_COMPARISONS, "contains", *_AFFIXES, "during", "exists", "field")


class Where:
    """A table of conditions that must all hold, or a list of such tables of which one must."""

    def __init__(self, tables: object, setting: str, zone: tzinfo) -> None:
        given: list[Any] = tables if isinstance(tables, list) else [tables]
        if not given or not all(isinstance(table, Mapping) for table in given):
            expected = 'a table such as { country = "FR" }, or a list of them'
            raise RulesError(f"{setting}: expected {expected}, got {quote(tables)}")
        self._tables: list[Mapping[str, Any]] = given
        named = (
            name
            for table in given
            for field, condition in table.items()
            for name in (field, *other_fields(condition))
        )
        self.fields = list(dict.fromkeys(named))
        self.text_fields = [
            field for table in given for field, each in table.items() if looks_at_text(each)
        ]
        self.asks_what_exists = any(
            isinstance(each, Mapping) and "exists" in each for t in given for each in t.values()
        )
        self.choices: list[list[tuple[str, Test]]] = []
        faults = Faults()
        for table in given:
            self.choices.append([])
            # Equalities go first, so that an event of another sort is not refused for its values.
            for field in sorted(table, key=lambda name: isinstance(table[name], Mapping)):
                with faults.collect():
                    test = build_test(table[field], field, f"{setting}.{field}", zone)
                    self.choices[-1].append((field, test))
        faults.raise_any()
        self.fits = _fitting(self.choices)

    def obstacle(self, fields: Fields) -> str:
        """Say why an event does not fit."""
        failed: list[str] = []
        for table, tests in zip(self._tables, self.choices, strict=True):
            field = next(each for each, test in tests if not test(fields.get(each), fields))
            failed += [field, *other_fields(table[field])]
        return as_words(
            [f"{field} is {as_words(fields.get(field))}" for field in dict.fromkeys(failed)]
        )

    def __str__(self) -> str:
        return self._in_words

    @cached_property
    def _in_words(self) -> str:
        return " or ".join(
            as_words(
                [f"{field} {_in_words(each, 'equal to ')}" for field, each in table.items()]
                or ["any field"]
            )
            for table in self._tables
        )


def fits_any(conditions: Iterable[Where]) -> Callable[[Fields], bool]:
    return _fitting([tests for where in conditions for tests in where.choices])


def _fitting(choices: list[list[tuple[str, Test]]]) -> Callable[[Fields], bool]:
    if [*map(len, choices)] == [1]:  # as most are
        ((only_field, only_test),) = choices[0]
        return lambda fields: only_test(fields.get(only_field), fields)

    def fits(fields: Fields) -> bool:
        for tests in choices:
            for field, test in tests:
                if not test(fields.get(field), fields):
                    break
            else:
                return True
        return False

    return fits


def build_test(condition: object, field: str, setting: str, zone: tzinfo) -> Test:
    """A value means equal, a list means any of its items, and a table means all its operators."""
    if isinstance(condition, Mapping):
        if not condition:
            raise RulesError(f"{setting}: expected one of {', '.join(OPERATORS)}, got nothing")
        tests = [_operator(name, each, field, setting, zone) for name, each in condition.items()]
        return reduce(_both, tests)
    items = condition if isinstance(condition, list) else [condition]
    if any(isinstance(item, Mapping) for item in items):
        items = sorted(items, key=lambda item: isinstance(item, Mapping))  # a value cannot refuse
        tests = [build_test(item, field, setting, zone) for item in items]
        return lambda value, fields: any(test(value, fields) for test in tests)
    wanted = frozenset([*literals(items, setting), *map(normalize_keeping_text, items)])

    def equals(value: Any, fields: Fields) -> bool:
        if isinstance(value, list):
            return any(map(equals, map(normalize, value), repeat(fields)))
        return type(value) is not dict and value in wanted

    return equals


def _both(first: Test, second: Test) -> Test:
    return lambda value, fields: first(value, fields) and second(value, fields)


def other_fields(condition: object) -> Iterator[str]:
    """The fields that a condition compares with, each written as `{ field = "NAME" }`."""
    if isinstance(condition, Mapping):
        if isinstance(other := condition.get("field"), str):
            yield other
        condition = list(condition.values())
    if isinstance(condition, list):
        for each in condition:
            yield from other_fields(each)


def looks_at_text(condition: object) -> bool:
    if isinstance(condition, list):
        return any(map(looks_at_text, condition))
    return isinstance(condition, Mapping) and (
        bool(condition.keys() & {"contains", *_AFFIXES}) or looks_at_text(condition.get("not"))
    )


def literals(items: list[Any], setting: str) -> list[Any]:
    """Return a setting's values in normal form."""
    values = [normalize(item) for item in items]
    if not values or any(
        each is None or isinstance(each, list | dict | date | time) for each in values
    ):
        expected = "text that is not blank, a number, true or false"
        raise RulesError(f"{setting}: expected {expected}, got {quote(items)}")
    return values


def _operator(name: str, operand: Any, field: str, setting: str, zone: tzinfo) -> Test:
    if name not in OPERATORS:
        fault = unknown_name(f"{setting}.{name}", name, OPERATORS, "operator")
        raise RulesError(f'{fault}. A field inside an object goes in quotes: "{field}.{name}"')
    setting = f"{setting}.{name}"
    if name == "not":
        test, others = build_test(operand, field, setting, zone), set(other_fields(operand))
        if not others:
            return lambda value, fields: value is not None and not test(value, fields)
        return lambda value, fields: (
            value is not None and others <= fields.keys() and not test(value, fields)
        )
    if name == "field":
        other = _field_name(operand, setting)
        return lambda value, fields: not _items(value).isdisjoint(_items(fields.get(other)))
    if name == "exists":
        if not isinstance(operand, bool):
            raise RulesError(f"{setting}: expected true or false, got {quote(operand)}")
        return lambda value, _: (value is not None) == operand
    if compare := _COMPARISONS.get(name):
        return _or_an_item(_comparison(compare, operand, field, setting, zone))
    if name == "during":
        hours = Hours(operand, setting)
        return lambda value, _: (
            value is not None and datetime.fromtimestamp(as_time(value, field, zone), zone) in hours
        )
    given = operand if isinstance(operand, list) else [operand]
    items = literals(given, setting)
    texts = tuple(each if isinstance(each, str) else as_words(each) for each in given)
    if has_affix := _AFFIXES.get(name):
        return _or_an_item(lambda value, _: has_affix(str(value), texts))

    def contains(value: Any, fields: Fields) -> bool:
        if isinstance(value, OneOfEach):
            return any(map(contains, value, repeat(fields)))
        if isinstance(value, list):
            return any(normalize(member) in items for member in value)
        return value is not None and any(text in str(value) for text in texts)

    return contains


def _comparison(
    compare: Callable[[float, float], bool], operand: Any, field: str, setting: str, zone: tzinfo
) -> Test:
    if isinstance(operand, Mapping) and operand.keys() == {"field"}:
        other = _field_name(operand["field"], f"{setting}.field")
        return lambda value, fields: (
            other in fields and compare(*as_comparable(value, field, fields[other], other, zone))
        )
    limit = normalize(operand)
    if type(limit) not in (int, float) or not isfinite(limit):
        expected = 'a number or { field = "NAME" }'
        raise RulesError(f"{setting}: expected {expected}, got {quote(operand)}")
    return lambda value, _: compare(as_number(value, field), limit)


def _field_name(given: object, setting: str) -> str:
    if not (isinstance(given, str) and given):
        raise RulesError(f"{setting}: expected the name of a field, got {quote(given)}")
    return given


def _items(value: Any) -> set[Value]:
    """What a field equals: its value or, if that is a list, each of its items."""
    if isinstance(value, list):
        return set().union(*map(_items, value))
    return set() if (value := normalize(value)) is None else {as_kept(value)}


def _or_an_item(test: Test) -> Test:
    def holds(value: Any, fields: Fields) -> bool:
        if isinstance(value, list):
            return any(map(holds, map(normalize_keeping_text, value), repeat(fields)))
        return value is not None and test(value, fields)

    return holds


def _in_words(condition: Any, equal_to: str = "") -> str:
    if isinstance(condition, list):
        return " or ".join(_in_words(each, equal_to) for each in condition)
    if not isinstance(condition, Mapping):
        return as_words(condition)
    words = []
    for name, operand in condition.items():
        if name == "exists":
            words.append("given" if operand else "missing")
        elif name == "field":
            words.append(f"{equal_to}its {operand}")
        else:
            words.append(f"{_PARTICIPLES.get(name) or name.replace('_', ' ')} {_in_words(operand)}")
    return " and ".join(words)
