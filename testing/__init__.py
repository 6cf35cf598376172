"""Checks a detector with no broker: events in, alerts out."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from itertools import zip_longest
from typing import Any

from crosswire.agents import Alert, Detector, Engine, Rulebook
from crosswire.agents.rulebook import RulesSource

__all__ = ["check", "run"]

Events = Iterable[Mapping[str, Any] | str | bytes]
Until = str | float | datetime | None


def run(
    detector: type[Detector[Any]] | str,
    events: Events,
    *,
    rules: RulesSource = None,
    until: Until = None,
) -> list[Alert]:
    """Return the alerts that the events raise, in the order given. A bad event raises Refusal.

    `detector` is a class, or the name of a detector that is built in or that `rules` declares.
    Timers fire before a later event of their key and, at the end, up to the time `until`.
    """
    return _run(*_rulebook(detector, rules), events, until)


def check(
    detector: type[Detector[Any]] | str,
    events: Events,
    *,
    rules: RulesSource = None,
    until: Until = None,
) -> list[Alert]:
    """Like `run`, and raise AssertionError if a crash or a producer's retry could change an alert.

    The events are run again with a restore before each, and again with each sent twice. That
    last run is left out for a declared detector with no `id`, for which every record counts.
    """
    rulebook, name = _rulebook(detector, rules)
    events = list(events)
    alerts = _run(rulebook, name, events, until)
    restored = _run(rulebook, name, events, until, restoring=True)
    _compare(alerts, restored, "after a restore. Keep all that matters in ctx.state")
    if getattr(rulebook.detector_class(name), "has_ids", True):
        doubled = _run(rulebook, name, [event for event in events for _ in range(2)], until)
        _compare(alerts, doubled, "when each event is sent twice")
    return alerts


def _rulebook(detector: type[Detector[Any]] | str, rules: RulesSource) -> tuple[Rulebook, str]:
    if isinstance(detector, str):
        rulebook = Rulebook.load(rules)
        return rulebook, rulebook.find_stream(detector).detector
    return Rulebook.load(rules, [detector]), detector.name


def _run(
    rulebook: Rulebook, name: str, events: Events, until: Until, *, restoring: bool = False
) -> list[Alert]:
    engine, alerts = Engine(rulebook), []
    for event in events:
        alerts += engine.feed(event, name)
        if restoring:
            engine = _restored(engine, name)
    return alerts if until is None else alerts + engine.advance(until)


def _restored(engine: Engine, name: str) -> Engine:
    """A new Engine, and so a new instance of the detector, with only what a changelog holds."""
    fresh = Engine(engine.rulebook)
    fresh.rows[name] = engine.rows[name]
    fresh.rows[name].drop_cached()
    return fresh


def _compare(expected: list[Alert], got: list[Alert], when: str) -> None:
    for number, (one, other) in enumerate(zip_longest(expected, got), 1):
        if one != other:
            raise AssertionError(f"alert {number} differs {when}:\n  was {one}\n  now {other}")
