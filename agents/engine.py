"""The detectors with no broker: events in, alerts out."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from heapq import merge
from typing import Any

from crosswire.agents.registry import DetectorClass
from crosswire.agents.routing import Router
from crosswire.agents.rulebook import Rulebook, RulesSource
from crosswire.agents.runner import Runner
from crosswire.schemas.alerts import Alert, EncodedAlert
from crosswire.schemas.decoding import as_record
from crosswire.schemas.events import Event
from crosswire.schemas.members import members_of
from crosswire.schemas.refusal import NoEvent, Refusal
from crosswire.schemas.times import read_any_time
from crosswire.streams.state.deadlines import DeadlineQueue
from crosswire.streams.state.keyed_state import StateStore


class Engine:
    """Gives the alerts that a worker would, ids included, and keeps its state in memory.

    `rules` is a rules file's path, a dict of the same tables, or None for the defaults.
    `detectors` are your own subclasses of Detector, which run beside the others.
    """

    def __init__(
        self,
        rules: RulesSource | Rulebook = None,
        *,
        detectors: Iterable[DetectorClass] = (),
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.rows: defaultdict[str, StateStore] = defaultdict(StateStore)
        self.runners: dict[str, Runner] = {}
        """The detectors that have been needed so far."""
        self._detectors = list(detectors)
        self._clock = clock
        self._started: set[str] = set()
        self._timers: dict[str, DeadlineQueue] = {}
        """Built at a detector's first `advance`, so that a program with none pays nothing."""
        self.change_rules(rules)

    def feed(
        self, event: Mapping[str, Any] | str | bytes, stream: str | None = None
    ) -> list[Alert]:
        """The alerts that one event raises. A bad event raises Refusal and changes nothing."""
        events = self.decode_all(as_record(event), stream)
        return [alert for name, each in events for alert, _ in self.process(name, each)]

    def advance(self, time: str | float | datetime) -> list[Alert]:
        """Fire every timer that is due by `time`, as if no event had come until then."""
        when = time.isoformat() if isinstance(time, datetime) else time
        now = read_any_time(when, self.rulebook.zone)
        fired = [self._fired(name, now) for name, rows in self.rows.items() if rows.key_count]
        return [alert for _, (alert, _) in merge(*fired, key=lambda timed: timed[0])]

    def state(self, detector: str, key: str) -> dict[str, Any] | None:
        """What a detector holds on a key, if anything."""
        runner, rows = self.runner(detector), self.rows[detector]
        if not rows.has_key(key := runner.normal_key(key)):
            return None
        rows.key = key
        return runner.describe(rows)

    def expire(self, detector: str, key: str) -> list[Alert]:
        """Do to a key what a worker does once it has been idle for its period."""
        runner = self.runner(detector)
        alerts = runner.expire(runner.normal_key(key), self.rows[detector])
        self.rows[detector].undo_log.clear()
        return [alert for alert, _ in alerts]

    def change_rules(self, rules: RulesSource | Rulebook) -> None:
        """Go on under other rules with the same state. Bad rules raise, and the old ones stay."""
        self.rulebook = Rulebook.load(rules, self._detectors)
        self._route = Router(self.rulebook).detectors_of
        self.runners.clear()
        self._timers.clear()
        for rows in self.rows.values():
            rows.drop_cached()

    def decode_all(self, raw: bytes, stream: str | None = None) -> list[tuple[str, Event]]:
        """The first half of `feed`: a record's event for each detector that does not ignore it."""
        decoded = []
        try:
            for each in self._route(members_of(raw)) if stream is None else (stream,):
                try:
                    decoded.append(self.decode(raw, each))
                except NoEvent:
                    continue
        except NoEvent:  # such as a Debezium delete, which no detector gets
            return []
        return decoded

    def decode(self, raw: bytes, stream: str) -> tuple[str, Event]:
        """One stream's detector, and its event for a record. It changes no state."""
        if stream not in self.runners:
            stream = self.rulebook.find_stream(stream).detector
        return stream, self.runner(stream).decode(raw)

    def process(self, detector: str, event: Event) -> Sequence[EncodedAlert]:
        """The second half of `feed`."""
        rows, runner = self.rows[detector], self.runner(detector)
        if detector not in self._started:
            return [*self._start(detector), *self.process(detector, event)]
        if runner.ignores and runner.ignores(event):
            runner.outcomes["ignored"] += 1
            return ()
        alerts = runner.process(event, rows)
        if runner.forwarded:
            alerts = [*alerts, *self._deliver(runner, rows)]
        rows.undo_log.clear()
        if timers := self._timers.get(detector):
            timers.add(event.key, runner.next_due(event.key, rows))
        return alerts

    def fire_timers(self, detector: str, now: float) -> Sequence[EncodedAlert]:
        """Fire one detector's timers that are due by the event time `now`, earliest first."""
        timers = self._timers.get(detector)
        if timers.earliest > now if timers else not self.runner(detector).has_timers:
            return ()
        return [alert for _, alert in self._fired(detector, now)]

    def runner(self, detector: str) -> Runner:
        try:
            return self.runners[detector]
        except KeyError:
            runner = self.runners[detector] = self.rulebook.runner(detector, self._clock)
            return runner

    def _start(self, detector: str) -> Iterator[EncodedAlert]:
        """Rows that were loaded from an earlier release may have keys that are no longer normal."""
        self._started.add(detector)
        rows, runner = self.rows[detector], self.runner(detector)
        if runner.merges_keys:
            for key in sorted(key for key in rows.by_key if runner.normal_key(key) != key):
                yield from runner.adopt(key, rows.by_key.pop(key), rows)
            rows.undo_log.clear()

    def _deliver(self, runner: Runner, rows: StateStore) -> list[EncodedAlert]:
        """Apply what an event has forwarded. If any of it fails, the event is undone too."""
        alerts: list[EncodedAlert] = []
        try:
            for each in runner.forwarded:
                alerts += runner.process_forwarded([each], rows)
                if timers := self._timers.get(runner.name):
                    timers.add(each.key, runner.next_due(each.key, rows))
        except Refusal:
            rows.undo(0)
            raise
        finally:
            runner.forwarded.clear()
        return alerts

    def _fired(self, detector: str, now: float) -> Iterator[tuple[float, EncodedAlert]]:
        if detector not in self.rulebook.streams or not self.runner(detector).has_timers:
            return
        rows, runner = self.rows[detector], self.runner(detector)
        if (timers := self._timers.get(detector)) is None:
            timers = self._timers[detector] = DeadlineQueue()
            for known in rows.by_key:
                timers.add(known, runner.next_due(known, rows))
        while (due := timers.earliest) <= now:
            if (key := timers.pop()) is not None:
                alerts = runner.fire_timer(key, rows, due)
                rows.undo_log.clear()
                timers.add(key, runner.next_due(key, rows))
                yield from ((due, alert) for alert in alerts)
