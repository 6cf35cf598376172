"""Rule tests written as data: events in, alerts expected."""

import tomllib
from collections.abc import Iterator, Mapping
from math import inf
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from crosswire.agents.engine import Engine
from crosswire.agents.rulebook import Rulebook
from crosswire.schemas.alerts import Alert, Kind, Severity, Status
from crosswire.schemas.decoding import as_record
from crosswire.schemas.refusal import Refusal, quote
from crosswire.schemas.rules import RulesError, RulesTable, convert
from crosswire.schemas.text import alert_line


class Expected(RulesTable, frozen=True):
    """An expected alert, with only the fields that matter. `reason` matches as a substring."""

    type: str
    kind: Kind | None = None
    status: Status | None = None
    severity: Severity | None = None
    key: str | None = None
    cause: str | None = None
    time: Any = None
    reason: str = ""
    detail: dict[str, Any] = msgspec.field(default_factory=dict)


class Case(RulesTable, frozen=True):
    """One test. It must raise exactly its alerts, in any order, apart from types in `ignore`."""

    name: str
    events: Annotated[list[Any], Meta(min_length=1)]
    alerts: list[Expected]
    stream: str | None = None
    until: Any = None
    """Timers fire up to this time, after the last event."""
    ignore: list[str] = msgspec.field(default_factory=list)


class _CasesFile(RulesTable, frozen=True):
    test: Annotated[list[Case], Meta(min_length=1)]
    rules: Any = None
    ignore: list[str] = msgspec.field(default_factory=list)


def read_cases(path: Path, rules: Path | None) -> tuple[Rulebook, list[Case]]:
    """Return a file's cases and its rules. `rules` applies if the file gives none."""
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if "detectors" in tables:  # a rules file that holds its own tests
            tables = {"rules": path.name, "test": tables.get("test", [])}
        file = convert(tables, _CasesFile, "")
    except OSError as error:
        raise RulesError(f"{path}: {error.strerror}") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise RulesError(f"{path}: expected TOML in UTF-8: {error}") from None
    except RulesError as error:
        raise RulesError(*(f"{path}: {fault.lstrip('.')}" for fault in error.faults)) from None
    cases = [msgspec.structs.replace(each, ignore=each.ignore + file.ignore) for each in file.test]
    return _rulebook(path, file.rules, rules), cases


def _rulebook(path: Path, stated: object, otherwise: Path | None) -> Rulebook:
    if stated is None:
        return Rulebook.load(otherwise)
    if isinstance(stated, str):
        return Rulebook.load(None if stated == "default" else path.parent / stated)
    if not isinstance(stated, dict):
        raise RulesError(f"{path}: rules: expected a file's name or a table, got {quote(stated)}")
    try:
        return Rulebook(stated)
    except RulesError as error:
        raise RulesError(*(f"{path}: rules.{fault}" for fault in error.faults)) from None


def failures(case: Case, rulebook: Rulebook) -> Iterator[str]:
    """Run the case's events in order from an empty state, and describe each failure."""
    engine = Engine(rulebook)
    raised: list[Alert] = []
    latest: dict[str, float] = {}
    for number, event in enumerate(case.events, 1):
        try:
            raw = event if isinstance(event, str) else msgspec.json.encode(event)
            for detector, decoded in engine.decode_all(as_record(raw), case.stream):
                raised += [alert for alert, _ in engine.process(detector, decoded)]
                latest[detector] = max(decoded.time, latest.get(detector, -inf))
        except ValueError as refusal:
            yield f"event {number} was refused: {refusal}"
    try:
        for detector, time in latest.items():
            raised += [alert for alert, _ in engine.fire_timers(detector, time)]
        if case.until is not None:
            raised += engine.advance(msgspec.to_builtins(case.until))
    except Refusal as refusal:
        yield f"until: expected {refusal.expected}, got {refusal.got}"
    taken_by: dict[int, Expected] = {}
    missing = [each for each in case.alerts if not _claim(each, raised, taken_by, set())]
    left = [alert for index, alert in enumerate(raised) if index not in taken_by]
    for expected in missing:
        if near := next((alert for alert in left if alert["type"] == expected.type), None):
            left.remove(near)
            yield f"{expected.type}: {'; '.join(_mismatches(expected, near))}"
        else:
            yield f"missing: {expected.type}"
    for alert in left:
        if alert["type"] not in case.ignore:
            yield f"not expected: {alert_line(alert)}"


def _claim(
    expected: Expected, raised: list[Alert], taken_by: dict[int, Expected], tried: set[int]
) -> bool:
    """Match an expectation to an alert, moving a vaguer expectation to another alert if needed."""
    fitting = [index for index, alert in enumerate(raised) if not any(_mismatches(expected, alert))]
    for index in sorted(fitting, key=taken_by.__contains__):
        if index not in tried:
            tried.add(index)
            if index not in taken_by or _claim(taken_by[index], raised, taken_by, tried):
                taken_by[index] = expected
                return True
    return False


def _mismatches(expected: Expected, alert: Alert) -> Iterator[str]:
    stated = msgspec.to_builtins(expected)
    if stated.pop("reason") not in alert["reason"]:
        yield f"expected a reason with {quote(expected.reason)}, got {quote(alert['reason'])}"
    yield from _differences({n: v for n, v in stated.items() if v is not None}, alert, "")


def _differences(stated: Mapping[str, Any], found: Mapping[str, Any], path: str) -> Iterator[str]:
    for name, value in stated.items():
        if isinstance(value, dict) and isinstance(found.get(name), dict):
            yield from _differences(value, found[name], f"{path}{name}.")
        elif name not in found or found[name] != value:
            got = quote(found[name]) if name in found else "no such field"
            yield f"expected {path}{name} {quote(value)}, got {got}"
