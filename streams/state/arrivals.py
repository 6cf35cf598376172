"""Tracks when each key last received an event, and from that when its next timer is due."""

from collections.abc import Callable, Iterator
from math import inf

from crosswire.streams.state.deadlines import DeadlineQueue
from crosswire.streams.state.keyed_state import Changes, StateStore

TimerWait = Callable[[str, StateStore], float]
"""Returns how long after a key's last event its next timer fires, or infinity."""


class Arrivals:
    """The time of each key's last event, by the wall clock. The caller passes the time in.

    That time survives a restart as the timestamp of the key's last changelog record, so it usually
    costs no extra write. An event only marks its key, and deadlines are worked out later.
    """

    def __init__(self, rows: StateStore) -> None:
        self.active: set[str] = set()
        """The keys that have received an event since the last commit."""
        self.touched: set[str] = set()
        """The keys that a timer, a duplicate or a late event has changed. Their times stay."""
        self.times: dict[str, float] = {}
        self.unscheduled: set[str] = set()
        """The keys whose deadlines may be earlier than the queue has them."""
        self._rows = rows
        self._deadlines = DeadlineQueue()

    @property
    def next_deadline(self) -> float:
        """No scheduled key is due before this."""
        return self._deadlines.earliest

    def stamp(self, changes: Changes, now: float) -> dict[str, float]:
        """Set the time of every active key to `now`, as part of a commit.

        Return the times of the keys that are only touched, which their records must carry.
        If a key has no row among `changes`, one is added, so that its time is still stored.
        """
        self.active.update([key for key in self.touched if key not in self.times])
        touched = self.active | self.touched
        written = {key for (key, _), data in changes.items() if data is not None}
        for key in touched - written:
            if row := next(self._rows.rows(key), None):
                changes[key, row[0]] = row[1]
            else:
                self.times.pop(key, None)
                self.active.discard(key)
        self.times.update(dict.fromkeys(self.active, now))
        self.unscheduled |= touched
        kept = {key: self.times[key] for key in self.touched - self.active if key in self.times}
        self.active.clear()
        self.touched.clear()
        return kept

    def reschedule(self) -> None:
        """Drop every deadline, after a restore or a change of rules."""
        for key in self.times.keys() - self._rows.all_keys():
            del self.times[key]
        self._deadlines, self.unscheduled = DeadlineQueue(), set(self.times)

    def schedule(self, wait: TimerWait, most: int) -> None:
        """Queue the deadlines of at most so many unscheduled keys."""
        for _ in range(min(most, len(self.unscheduled))):
            key = self.unscheduled.pop()
            self._deadlines.add(key, self._deadline(key, wait))

    def due(self, wait: TimerWait, now: float) -> Iterator[str | None]:
        """Yield each key whose timer is due by `now`, for the caller to fire.

        None stands for an entry that an event has made stale, so that the caller can pause.
        """
        while self._deadlines.earliest <= now:
            key = self._deadlines.pop()
            if key is None or key in self.active:
                yield None
            elif (deadline := self._deadline(key, wait)) > now:
                self._deadlines.add(key, deadline)
                yield None
            else:
                self.touched.add(key)
                self._deadlines.add(key, deadline)  # to look at its next timer
                yield key

    def _deadline(self, key: str, wait: TimerWait) -> float:
        if key not in self.times or not self._rows.has_key(key):
            return inf
        return self.times[key] + wait(key, self._rows)
