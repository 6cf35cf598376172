"""Works out when each key's next timer is due, and fires it."""

from collections.abc import Callable, Sequence
from math import inf
from typing import Any

import msgspec

from crosswire.agents import repeats
from crosswire.agents.callbacks import guarded
from crosswire.agents.context import CASES, Context
from crosswire.agents.detector import Detector, Outcome
from crosswire.agents.records import RecordEvent
from crosswire.agents.timers import TIMERS, earliest
from crosswire.schemas.alerts import EncodedAlert
from crosswire.schemas.durations import in_words
from crosswire.schemas.events import Event
from crosswire.schemas.times import HOUR, format_time
from crosswire.streams.state.keyed_state import StateStore

LONGEST_GRACE = 60.0
CLOCK_TOLERANCE = 60.0
"""How far an event's time may be ahead of its arrival before its clock counts as wrong."""
_TIME_PRECISION = 1.0
"""An event's time is often cut to whole seconds, and its record's timestamp is not."""


class NextTimer(msgspec.Struct, gc=False):
    """What is kept in memory on a key's next timer, so that most events decode none."""

    latest: float
    """The time of the key's latest event."""
    due: float = inf
    """Nothing fires before this. Events push the idle expiry later without updating it."""
    wait: float | None = None
    """How far ahead the timer was set, or None if what comes next is the idle expiry."""


class TimerService:
    """Timers fire in event time: before a later event of their key, or when the caller says so.

    The idle expiry is the timer that a key has when it has no other. The methods that take no key
    work on the store's current one, and `select` makes a key current.
    """

    def __init__(
        self,
        name: str,
        detector: Detector[Any],
        context: Context,
        select: Callable[[str, StateStore], None],
    ) -> None:
        self._name = name
        self._detector = detector
        self._idle_seconds = detector.idle_seconds
        self._context = context
        self._select = select

    def before_event(self, event: Event, store: StateStore) -> None:
        """Fire the timers that are due by the event's time, which is first put right if need be."""
        time, upcoming = event.time, store.timers.get(store.key) or self._find_next(store)
        if upcoming.due <= time or 2 * (time - upcoming.latest) > (upcoming.wait or inf):
            self._correct_wrong_clock(event, store)
            while (store.timers.get(store.key) or self._find_next(store)).due <= event.time:
                self._fire_next(store, event.time, has_event=True)
        self._context.new_timers = None

    def after_event(self, time: float, outcome: Outcome, store: StateStore) -> bool:
        """Note what an event did to its key's timers. Return whether it counts as an arrival.

        It does not if it left the key's time where it was, with a timer pending. The wait by the
        wall clock must then go on, or a device that is stuck on one reading would never be silent.
        """
        upcoming, timers = store.timers.get(store.key), self._context.new_timers
        if upcoming is None:  # the key is new, or the event has cleared it
            if timers and store.has(TIMERS):
                _, timer = earliest(timers)
                store.timers[store.key] = NextTimer(time, timer.due, timer.wait)
            return True
        is_latest = time > upcoming.latest and outcome != "duplicate"
        is_arrival = is_latest or upcoming.wait is None
        if time < upcoming.latest and (timers or (outcome == "applied" and not is_arrival)):
            # The key's time may have been taken back, and a timer's wait counts from it.
            return self._find_next(store).latest == time or is_arrival
        if timers:
            _, timer = earliest(timers)
            upcoming.due, upcoming.wait = timer.due, timer.wait
        elif timers is not None or (upcoming.due == inf and self._idle_seconds):
            upcoming = self._find_next(store)
        if is_latest and time > upcoming.latest:
            upcoming.latest = time
        return is_arrival

    def next_due(self, key: str, store: StateStore) -> float:
        """Return an event time before which none of the key's timers is due."""
        if (upcoming := store.timers.get(key)) is None:
            self._select(key, store)
            upcoming = self._find_next(store)
        due: float = upcoming.due
        return due

    def seconds_until_timer(self, key: str, store: StateStore) -> float:
        """Return how long after the key's last event arrived a worker fires its next timer."""
        self._select(key, store)
        if key not in store.timers and not store.has(TIMERS):
            return (self._idle_seconds or inf) if store.has_key(key) else inf  # with no decoding
        upcoming: NextTimer = store.timers.get(key) or self._find_next(store)
        if upcoming.wait is None:
            return self._idle_seconds if self._idle_seconds and upcoming.due < inf else inf
        grace = min(upcoming.wait / 10, LONGEST_GRACE)  # for an event that is still on its way
        return upcoming.due - upcoming.latest + grace

    def fire_timer(self, key: str, store: StateStore, now: float = inf) -> Sequence[EncodedAlert]:
        """Fire the key's next timer, if it is due by the event time `now`. This never raises."""
        self._select(key, store)
        self._fire_next(store, now, has_event=False)
        alerts, self._context.alerts = self._context.alerts, []
        return alerts

    def expire(self, key: str, store: StateStore) -> Sequence[EncodedAlert]:
        """Let the key's time run on to the end of its idle period."""
        self._select(key, store)
        alerts: list[EncodedAlert] = []
        if self._idle_seconds and (last := self._detector.last_event(self._context.state)):
            end = last[0] + self._idle_seconds
            while self.next_due(key, store) <= end:
                alerts += self.fire_timer(key, store, end)
        else:
            store.clear()
        return alerts

    def _correct_wrong_clock(self, event: Event, store: StateStore) -> None:
        """Date an event as of its arrival, if its lead would end or halve a wait that is running.

        A key whose time is ahead already has a clock that is always so, and its waits are true.
        """
        ctx, times = self._context, self._detector.times
        arrival = times.at_most_now(ctx.at_most_sent(event.time))
        if (lead := event.time - arrival) <= CLOCK_TOLERANCE:
            return
        upcoming = self._find_next(store)
        if lead > HOUR and self._has_old_stamp(event.time, arrival, upcoming.latest):
            return
        is_cut_short = upcoming.wait and (upcoming.due <= event.time or 2 * lead > upcoming.wait)
        if is_cut_short and upcoming.latest <= arrival + CLOCK_TOLERANCE:
            event.time = float(max(arrival, upcoming.latest))  # its type goes into alerts' ids
            if isinstance(event, RecordEvent):
                event.record.time = event.time
            if ctx.why:
                ctx.why(f"it is dated ahead of the clock, so counts as {format_time(event.time)}")

    def _has_old_stamp(self, time: float, stamp: float, latest: float) -> bool:
        """Whether a record seems to have inherited its timestamp, as in a stream processor.

        Then the clock bears the event's time out, or the stamp is not past the key's latest event.
        """
        now = self._detector.times.at_most_now(inf)
        return abs(now - time) <= CLOCK_TOLERANCE or stamp < latest + _TIME_PRECISION

    def _find_next(self, store: StateStore) -> NextTimer:
        """Work out the key's next timer from its rows, and keep that in memory."""
        if not store.has_key(store.key):
            return NextTimer(inf)
        last = self._detector.last_event(self._context.state)
        if timers := store.get(TIMERS):
            _, timer = earliest(timers)
            upcoming = NextTimer(last[0] if last else timer.due - timer.wait, timer.due, timer.wait)
        elif last:
            upcoming = NextTimer(last[0], last[0] + (self._idle_seconds or inf))
        else:
            upcoming = NextTimer(-inf)
        store.timers[store.key] = upcoming
        return upcoming

    def _fire_next(self, store: StateStore, now: float, *, has_event: bool) -> None:
        upcoming, ctx = self._find_next(store), self._context
        if upcoming.due > now or upcoming.due == inf:
            return
        if upcoming.wait is None:
            self._expire(store, upcoming, has_event)
            return
        name, timer = earliest(store.get(TIMERS) or {})
        ctx.cancel_timer(name)
        ctx.event = Event(store.key, timer.due, timer.cause, digest=f"timer {name}")
        guarded(lambda: self._detector.on_timer(name, ctx), self._name, ctx, store)
        self._find_next(store)

    def _expire(self, store: StateStore, upcoming: NextTimer, has_event: bool) -> None:
        ctx, state = self._context, self._context.state
        _, last_id = self._detector.last_event(state) or (0, "")
        ctx.event = Event(store.key, upcoming.due, last_id, digest="expired")
        if guarded(lambda: self._detector.expire(ctx), self._name, ctx, store):
            if (following := self._find_next(store)).wait is None:
                following.due = inf  # until its next event
            return
        for type in state.members(CASES):
            reason = f"No event has come for {in_words(self._idle_seconds or 0)}."
            ctx.resolve(type, reason, "expired")
        # History that is sent again crosses such gaps in an instant, so its ids must outlive them.
        ids = repeats.saved(state) if has_event else {}
        store.clear()
        for member, chunk in ids.items():
            store.put(repeats.RECENT, chunk, member)
        if ids:
            store.timers[store.key] = NextTimer(upcoming.latest)
