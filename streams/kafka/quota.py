"""Keeps a process within the broker's quotas, which all of its connections share."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakKeyDictionary

_WINDOW_SECONDS = 10  # over which a broker measures a rate, by default
_WARNING_SECONDS = 60

log = logging.getLogger("crosswire")


class Quota:
    """Slows a process's writes while a broker throttles them.

    A broker takes a write that exceeds the quota, and then ignores that connection for a while. The
    delay grows with what all connections have written. So if every task went on writing, each would
    soon be delayed past its transaction's timeout, and would write it all again.
    """

    def __init__(self) -> None:
        self._writable_at = self._warned_at = -math.inf
        self._turn = asyncio.Lock()

    @property
    def is_exceeded(self) -> bool:
        """Whether a broker has lately delayed a write."""
        return time.monotonic() < self._writable_at + _WINDOW_SECONDS

    def note_delay(self, broker: str, seconds: float, *, is_write: bool) -> None:
        now = time.monotonic()
        if is_write:
            self._writable_at = max(self._writable_at, now + seconds)
        if now > self._warned_at + _WARNING_SECONDS:
            self._warned_at = now
            log.warning(
                f"Kafka at {broker} throttles {'writes' if is_write else 'requests'} because of a "
                "quota, so this process runs at the quota's pace. To go faster, raise the quota"
            )

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """While the quota is exceeded, let one transaction run at a time, after any delay."""
        if self.is_exceeded:
            async with self._turn:
                await asyncio.sleep(self._writable_at - time.monotonic())
                if self.is_exceeded:  # or else, with Kafka away, each would time out in turn
                    yield
                    return
        yield


_by_loop: WeakKeyDictionary[asyncio.AbstractEventLoop, Quota] = WeakKeyDictionary()


def current_quota() -> Quota:
    """Return the Quota that everything on the running event loop shares."""
    loop = asyncio.get_running_loop()
    if loop not in _by_loop:
        _by_loop[loop] = Quota()
    return _by_loop[loop]
