"""Runs one detector on one event or timer at a time. The worker and the Engine share this code."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, get_args

import msgspec

from crosswire.agents import repeats
from crosswire.agents.callbacks import guarded, origin, without_forwarding
from crosswire.agents.context import CASES, Context
from crosswire.agents.decoder import EventDecoder, failure
from crosswire.agents.detector import Detector, Outcome
from crosswire.agents.records import RecordEvent
from crosswire.agents.timer_service import TimerService
from crosswire.agents.timers import TIMERS
from crosswire.schemas.alerts import EncodedAlert
from crosswire.schemas.errors import FatalError
from crosswire.schemas.events import Event
from crosswire.schemas.refusal import Refusal
from crosswire.schemas.streams import Stream
from crosswire.schemas.times import format_time
from crosswire.streams.kafka.records import Record
from crosswire.streams.state.keyed_state import KeyedState, StateStore

_LONGEST_RUN = 512

Apply = Callable[[Any, Context], Outcome | None]


class Runner:
    """An event takes effect whole or not at all, and only a Refusal is ever raised for it."""

    def __init__(self, stream: Stream, detector: Detector[Any], rules_version: str) -> None:
        self.name = stream.detector
        self.detector = detector
        self.rules_version = rules_version
        self.row_format = detector.row_format
        self.context = Context(self.name, rules_version)
        timers = TimerService(self.name, detector, self.context, self._select)
        self.next_due, self.seconds_until_timer = timers.next_due, timers.seconds_until_timer
        self.fire_timer, self.expire = timers.fire_timer, timers.expire
        self.sets_timers = _defines(detector, "on_timer")
        self.has_timers = self.sets_timers or bool(detector.idle_seconds)
        self._timers = timers if self.has_timers else None
        self.restarts_clock = True
        """Whether the last event counts as an arrival, from which timers wait by the clock."""
        self.normal_key = detector.normal_key
        self.merges_keys = _defines(detector, "merge")
        self.forwarded_type = detector.forwarded_type
        self.forwarded_at_once = _LONGEST_RUN if _defines(detector, "on_forward_all") else 1
        self.forwarded = self.context.forwarded
        """What the last event handed to other keys. The caller delivers it and clears the list."""
        self.outcomes: dict[str, int] = dict.fromkeys(get_args(Outcome), 0)
        decoder = EventDecoder(stream, detector)
        self.decode, self.decode_record = decoder.decode, decoder.decode_record
        self.ignores: Callable[[Event], bool] | None = (
            self._ignores if _defines(detector, "ignores") else None
        )
        """The caller drops an event for which this holds, in place of processing it."""
        self.prepare: Callable[[Sequence[Event]], None] | None = (
            self._prepare if _defines(detector, "prepare") else None
        )
        self._apply: Apply = self._apply_record if detector.record_class else detector.process
        self._store: StateStore | None = None

    def process(
        self,
        event: Event,
        store: StateStore,
        record: Record | None = None,
        apply: Apply | None = None,
    ) -> Sequence[EncodedAlert]:
        """Fire the key's timers that are due by the event's time, and then apply the event."""
        ctx, timers, mark = self.context, self._timers, len(store.undo_log)
        if store is not self._store:  # `_select`, without the cost of a call
            self._store, ctx.state = store, KeyedState(store)
        store.key, ctx.record = event.key, record
        try:
            if timers:
                timers.before_event(event, store)
            ctx.event = event
            ctx.time = event.time
            outcome = (apply or self._apply)(event, ctx) or "applied"
        except Exception as error:
            store.undo(mark)
            ctx.alerts.clear()
            if not apply:
                ctx.forwarded.clear()
            if isinstance(error, Refusal):
                raise
            store.drop_cached(event.key)
            raise failure(self.name, error) from error
        if not apply:
            self.outcomes[outcome] += 1
        if timers:
            self.restarts_clock = timers.after_event(event.time, outcome, store)
        if not ctx.alerts:
            return ()
        alerts, ctx.alerts = ctx.alerts, []
        return alerts

    def process_forwarded(
        self, events: Sequence[Event], store: StateStore
    ) -> Sequence[EncodedAlert]:
        """Apply up to `forwarded_at_once` events of one key, all or none."""

        def apply(_: Event, ctx: Context) -> None:
            without_forwarding(lambda: self.detector.on_forward_all(events, ctx), ctx)

        return self.process(events[0], store, None, apply)

    def adopt(self, key: str, rows: dict[str, bytes], store: StateStore) -> Sequence[EncodedAlert]:
        """Take the rows that were stored under `key` into its normal key. This never raises."""
        self._select(normal := self.normal_key(key), store)
        if not store.has_key(normal):
            for name, data in rows.items():
                store.write(name, data)
            return ()
        ctx, other = self.context, StateStore()
        other.by_key[key] = rows
        other.key = key
        time, id = self.detector.last_event(KeyedState(other)) or (0.0, "")
        ctx.event = Event(normal, time, id, digest=f"merged {key}")
        guarded(lambda: self.detector.merge(KeyedState(other), ctx), self.name, ctx, store)
        store.drop_cached(normal)
        alerts, ctx.alerts = ctx.alerts, []
        return alerts

    def describe(self, store: StateStore) -> dict[str, Any]:
        """Show the state of the store's current key, with its timers and open cases."""
        state = KeyedState(store)
        shown = self.detector.describe(state)
        if cases := {type: state.get(CASES, type) for type in state.members(CASES)}:
            shown["open_cases"] = {type: case and case.id for type, case in cases.items()}
        if timers := state.get(TIMERS):
            shown["timers"] = {name: format_time(timer.due) for name, timer in timers.items()}
        return shown

    def migrate(self, name: str, data: bytes, row_format: int) -> bytes | None:
        if name.startswith("#"):  # crosswire's own rows do not follow a detector's format
            return data
        state = name.partition("/")[0]
        try:
            value = self.detector.migrate(state, msgspec.msgpack.decode(data), row_format)
            return None if value is None else msgspec.msgpack.encode(value)
        except Exception as error:
            raise FatalError(
                f"the {self.name} detector cannot migrate its state {state!r} from format "
                f"{row_format}: {origin(error)}. Nothing stored has changed; mend its `migrate`"
            ) from error

    def _prepare(self, events: Sequence[Event]) -> None:
        with suppress(Exception):  # `process` meets the same fault, and refuses only its event
            self.detector.prepare(events)

    def _ignores(self, event: Any) -> bool:
        try:
            given = event.record if self.detector.record_class else event
            return self.detector.ignores(given, self.context.why)
        except Exception:  # in doubt it is processed, which can refuse it
            return False

    def _apply_record(self, event: RecordEvent, ctx: Context) -> Outcome | None:
        latest = repeats.remember(event, ctx.state)
        if latest is None:
            if ctx.why:
                ctx.why("an event with this id has been processed already")
            return "duplicate"
        ctx.time = latest
        outcome = self.detector.process(event.record, ctx)
        return outcome or ("late" if event.time < latest else "applied")

    def _select(self, key: str, store: StateStore) -> None:
        if store is not self._store:
            self._store, self.context.state = store, KeyedState(store)
        store.key = key


def _defines(detector: Detector[Any], method: str) -> bool:
    return getattr(type(detector), method) is not getattr(Detector, method)
