"""When each key was last reached, and which have been idle for too long."""

from crosswire.streams.rows import RowChange, Rows

_SCANS_PER_PERIOD = 1_000


class Arrivals:
    """A key's arrival is stored as the timestamp of its rows' records, so it costs no write."""

    def __init__(self) -> None:
        self.reached: set[str] = set()
        """Keys that events have reached since the last cut."""
        self.times: dict[str, float] = {}
        self._oldest = 0.0
        self._scanned = 0.0
        self._candidates: list[str] = []

    def stamp(self, rows: Rows, changes: list[RowChange], now: float) -> None:
        """Record the arrivals. A key whose rows did not change has one added to `changes`."""
        written = {key for key, _, data in changes if data is not None}
        self.times.update(dict.fromkeys(written, now))
        for key in self.reached - written:
            if own := rows.by_key.get(key):
                changes.append((key, *next(iter(own.items()))))
                self.times[key] = now
            else:
                self.times.pop(key, None)
        self.reached.clear()

    def next_scan(self, idle_seconds: float) -> float:
        """No key is found idle before this time. Scans are spaced, as each sees every key."""
        if self._candidates:
            return 0.0
        return max(self._oldest + idle_seconds, self._scanned + idle_seconds / _SCANS_PER_PERIOD)

    def take_idle(self, idle_seconds: float, now: float, most: int) -> list[str]:
        """Forget and return up to `most` keys that nothing has reached for the period."""
        cutoff, times = now - idle_seconds, self.times
        if not self._candidates and now >= self.next_scan(idle_seconds):
            self._candidates = [key for key, time in times.items() if time <= cutoff]
            self._oldest = min((time for time in times.values() if time > cutoff), default=now)
            self._scanned = now
        candidates = self._candidates[-most:]
        del self._candidates[-most:]
        idle = [key for key in candidates if times.get(key, now) <= cutoff]
        return [key for key in idle if key not in self.reached and times.pop(key)]
