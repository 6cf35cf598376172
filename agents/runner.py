"""Runs one detector on one event or timer at a time. The worker and the Engine share this code."""

import logging
from collections.abc import Callable, Sequence
from math import inf
from typing import Any, get_args

import msgspec

from crosswire.agents import repeats
from crosswire.agents.context import CASES, Context
from crosswire.agents.decoder import EventDecoder, failure
from crosswire.agents.detector import Detector, Outcome
from crosswire.agents.records import RecordEvent
from crosswire.agents.timers import TIMERS, NextTimer, earliest, grace
from crosswire.schemas.alerts import EncodedAlert
from crosswire.schemas.durations import in_words
from crosswire.schemas.errors import FatalError, where_raised
from crosswire.schemas.events import Event
from crosswire.schemas.refusal import Refusal
from crosswire.schemas.streams import Stream
from crosswire.schemas.times import format_time
from crosswire.streams.state.keyed_state import KeyedState, StateStore

_LONGEST_RUN = 512
_ONLY_PROCESS_FORWARDS = "only `process` may forward an event"

log = logging.getLogger("crosswire")


class Runner:
    """An event takes effect whole or not at all, and only a Refusal is ever raised for it.

    Timers fire in event time: before a later event of their key, or when the caller says so. The
    idle expiry is the timer that a key has when it has no other.
    """

    def __init__(self, stream: Stream, detector: Detector[Any], rules_version: str) -> None:
        self.name = stream.detector
        self.detector = detector
        self.rules_version = rules_version
        self.idle_seconds = detector.idle_seconds
        self.row_format = detector.row_format
        self.has_timers = (
            bool(self.idle_seconds) or type(detector).on_timer is not Detector.on_timer
        )
        self.context = Context(self.name, rules_version)
        self.restarts_clock = True
        """False if the last event left its key's time where it was, with a timer pending.

        The wait by the wall clock must then go on, or a device that is stuck on one reading would
        never be found silent.
        """
        self.merges_keys = type(detector).merge is not Detector.merge
        self.forwarded_type = detector.forwarded_type
        takes_runs = type(detector).on_forward_all is not Detector.on_forward_all
        self.forwarded_at_once = _LONGEST_RUN if takes_runs else 1
        self.forwarded = self.context.forwarded
        """What the last event handed to other keys. The caller delivers it and clears the list."""
        self.outcomes: dict[str, int] = dict.fromkeys(get_args(Outcome), 0)
        decoder = EventDecoder(stream, detector)
        self.decode, self.decode_record = decoder.decode, decoder.decode_record
        self._apply: Callable[[Any, Context], Outcome | None] = (
            self._apply_record if detector.record_class else detector.process
        )
        self._store: StateStore | None = None

    def process(
        self, event: Event, store: StateStore, forwarded: Sequence[Event] = ()
    ) -> Sequence[EncodedAlert]:
        """Fire the key's timers that are due by the event's time, and then apply the event."""
        ctx, time, mark = self.context, event.time, len(store.undo_log)
        if store is not self._store:
            self._store, ctx.state = store, KeyedState(store)
        key = store.key = event.key
        waiting = len(ctx.forwarded) if forwarded else 0
        try:
            if self.has_timers:
                while (store.timers.get(key) or self._find_next(store)).due <= time:
                    self._fire_next(store, time, has_event=True)
                ctx.new_timers = None
            ctx.event = event
            ctx.time = time
            if forwarded:
                outcome = "applied"
                if len(forwarded) > 1:
                    self.detector.on_forward_all(forwarded, ctx)
                else:
                    self.detector.on_forward(event, ctx)
                if len(ctx.forwarded) > waiting:
                    raise RuntimeError(_ONLY_PROCESS_FORWARDS)
            else:
                outcome = self._apply(event, ctx) or "applied"
                self.outcomes[outcome] += 1
        except Exception as error:
            store.undo(mark)
            ctx.alerts.clear()
            del ctx.forwarded[waiting:]
            if isinstance(error, Refusal):
                raise
            store.drop_cached(key)
            raise failure(self.name, error) from error
        if self.has_timers:
            upcoming = store.timers.get(key)
            is_latest = upcoming is None or (time > upcoming.latest and outcome != "duplicate")
            self.restarts_clock = is_latest or upcoming is None or upcoming.wait is None
            if ctx.new_timers and (upcoming or store.has(TIMERS)):
                _, timer = earliest(ctx.new_timers)
                latest = time if is_latest or not upcoming else upcoming.latest
                store.timers[key] = NextTimer(latest, timer.due, timer.wait)
            elif upcoming:
                if ctx.new_timers is not None or (upcoming.due == inf and self.idle_seconds):
                    upcoming = self._find_next(store)
                if is_latest and time > upcoming.latest:
                    upcoming.latest = time
        if not ctx.alerts:
            return ()
        alerts, ctx.alerts = ctx.alerts, []
        return alerts

    def process_forwarded(
        self, events: Sequence[Event], store: StateStore
    ) -> Sequence[EncodedAlert]:
        """Apply up to `forwarded_at_once` events of one key, all or none."""
        return self.process(events[0], store, events)

    def normal_key(self, key: str) -> str:
        return self.detector.normal_key(key)

    def adopt(self, key: str, rows: dict[str, bytes], store: StateStore) -> Sequence[EncodedAlert]:
        """Take the rows that were stored under `key` into its normal key. This never raises."""
        self._select(normal := self.normal_key(key), store)
        if not store.has_key(normal):
            for name, data in rows.items():
                store.write(name, data)
            return ()
        ctx, other = self.context, StateStore()
        other.by_key[key] = rows
        other.set_current_key(key)
        time, id = self.detector.last_event(KeyedState(other)) or (0.0, "")
        ctx.event = Event(normal, time, id, digest=f"merged {key}")
        self._guarded(store, lambda: self.detector.merge(KeyedState(other), ctx))
        store.drop_cached(normal)
        alerts, ctx.alerts = ctx.alerts, []
        return alerts

    def next_due(self, key: str, store: StateStore) -> float:
        """Return an event time before which none of the key's timers is due."""
        return self._next(key, store).due

    def seconds_until_timer(self, key: str, store: StateStore) -> float:
        """Return how long after the key's last event arrived a worker fires its next timer."""
        store.key = key
        if key not in store.timers and not store.has(TIMERS):
            return (self.idle_seconds or inf) if store.has_key(key) else inf  # with no decoding
        upcoming = self._next(key, store)
        if upcoming.wait is not None:
            return upcoming.due - upcoming.latest + grace(upcoming.wait)
        return self.idle_seconds if self.idle_seconds and upcoming.due < inf else inf

    def fire_timer(self, key: str, store: StateStore, now: float = inf) -> Sequence[EncodedAlert]:
        """Fire the key's next timer, if it is due by the event time `now`. This never raises."""
        self._select(key, store)
        if store.has_key(key):
            self._fire_next(store, now, has_event=False)
        alerts, self.context.alerts = self.context.alerts, []
        return alerts

    def expire(self, key: str, store: StateStore) -> Sequence[EncodedAlert]:
        """Let the key's time run on to the end of its idle period."""
        self._select(key, store)
        alerts: list[EncodedAlert] = []
        if self.idle_seconds and (last := self.detector.last_event(self.context.state)):
            end = last[0] + self.idle_seconds
            while self.next_due(key, store) <= end:
                alerts += self.fire_timer(key, store, end)
        else:
            store.clear()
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
                f"{row_format}: {_origin(error)}. Nothing stored has changed; mend its `migrate`"
            ) from error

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
        store.set_current_key(key)

    def _next(self, key: str, store: StateStore) -> NextTimer:
        if (upcoming := store.timers.get(key)) is None:
            self._select(key, store)
            upcoming = self._find_next(store)
        return upcoming

    def _find_next(self, store: StateStore) -> NextTimer:
        """Work out the current key's next timer from its rows, and keep that in memory."""
        if not store.has_key(store.key):
            return NextTimer(inf)
        last = self.detector.last_event(self.context.state)
        latest = last[0] if last else None
        if timers := store.get(TIMERS):
            timer = earliest(timers)[1]
            latest = timer.due - timer.wait if latest is None else latest
            upcoming = NextTimer(latest, timer.due, timer.wait)
        elif latest is not None and self.idle_seconds:
            upcoming = NextTimer(latest, latest + self.idle_seconds)
        else:
            upcoming = NextTimer(-inf if latest is None else latest)
        store.timers[store.key] = upcoming
        return upcoming

    def _fire_next(self, store: StateStore, now: float, *, has_event: bool) -> None:
        upcoming = self._find_next(store)
        if upcoming.due > now or upcoming.due == inf:
            return
        if upcoming.wait is None:
            self._expire(store, upcoming, has_event)
            return
        ctx = self.context
        name, timer = earliest(store.get(TIMERS) or {})
        ctx.cancel_timer(name)
        ctx.event = Event(store.key, timer.due, timer.cause, digest=f"timer {name}")
        self._guarded(store, lambda: self.detector.on_timer(name, ctx))
        self._find_next(store)

    def _expire(self, store: StateStore, upcoming: NextTimer, has_event: bool) -> None:
        ctx, state = self.context, self.context.state
        _, last_id = self.detector.last_event(state) or (0, "")
        ctx.event = Event(store.key, upcoming.due, last_id, digest="expired")
        if self._guarded(store, lambda: self.detector.expire(ctx)):
            if self._find_next(store).wait is None and store.key in store.timers:
                store.timers[store.key].due = inf  # until its next event
            return
        for type in state.members(CASES):
            reason = f"No event has come for {in_words(self.idle_seconds or 0)}."
            ctx.resolve(type, reason, "expired")
        # History that is sent again crosses such gaps in an instant, so its ids must outlive them.
        ids = repeats.saved(state) if has_event else {}
        store.clear()
        for member, chunk in ids.items():
            store.put(repeats.RECENT, chunk, member)
        if ids:
            store.timers[store.key] = NextTimer(upcoming.latest)

    def _without_forwarding(self, call: Callable[[], bool | None]) -> bool | None:
        count = len(self.forwarded)
        try:
            result = call()
            if len(self.forwarded) > count:
                raise RuntimeError(_ONLY_PROCESS_FORWARDS)
            return result
        finally:
            del self.forwarded[count:]

    def _guarded(self, store: StateStore, call: Callable[[], bool | None]) -> bool | None:
        """A timer that fails is undone and dropped, since it would otherwise block its key."""
        ctx, mark, raised = self.context, len(store.undo_log), len(self.context.alerts)
        ctx.time = ctx.event.time
        try:
            return self._without_forwarding(call)
        except Exception as error:
            store.undo(mark)
            store.drop_cached(store.key)
            del ctx.alerts[raised:]
            log.error("a timer of the %s detector failed: %s", self.name, _origin(error))
            return None


def _origin(error: Exception) -> str:
    """An error's type and line only, since its message may quote an event."""
    return f"{type(error).__name__} at {where_raised(error)}"
