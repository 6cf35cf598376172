"""Tracks which keys have been erased, and so which of the records in Kafka must not be given out.

Every outlet reads the erasure notices straight from Kafka after it has fetched alerts and before it
passes them on. A backlog, a rebuild or a replay therefore never shows an erased person.
"""

import asyncio
import time
from contextlib import suppress
from hashlib import blake2b
from typing import Protocol

from crosswire.schemas.alerts import Alert
from crosswire.schemas.streams import Stream
from crosswire.streams.client.alerts import StoredAlert, alert_in
from crosswire.streams.kafka.admin import configurations
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.follower import Follower
from crosswire.streams.topics import PERSONAL_DAYS

DIGEST_BYTES = 12

_LONGEST_KEPT_MS = PERSONAL_DAYS * 86_400_000
_CLOCK_SKEW_MS = 3_600_000
_REFRESH_SECONDS = 60


def digest(text: str) -> bytes:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=DIGEST_BYTES).digest()


class Placed(Protocol):
    """As much of an alert as it takes to tell whether it came before an erasure."""

    @property
    def key(self) -> str | bytes:
        """The alert's key, or its `digest`."""

    @property
    def timestamp(self) -> int:
        """The Kafka record's, in milliseconds."""

    @property
    def input_offset(self) -> int:
        """The offset at which the worker processed the event that caused the alert."""


class Erasures:
    """The notice of each key's latest erasure, in one personal stream."""

    def __init__(self, cluster: Cluster, stream: Stream) -> None:
        self.topic = cluster.settings.topics(stream).alerts["notice"]
        self._cluster = cluster
        self._latest: dict[str | bytes, StoredAlert] = {}
        """Each notice is here twice, under its key and under that key's digest."""
        self._follower = Follower(self._cluster, [self.topic], on_reset=self._latest.clear)
        self._erasure_type = stream.erasure_type
        self._kept_ms = _LONGEST_KEPT_MS
        self._refresh_at = 0.0
        self._lock = asyncio.Lock()

    @property
    def horizon(self) -> int:
        """The time before which all records are hidden, as their erasures may have expired."""
        return int(time.time() * 1000) - self._kept_ms

    def hides(self, alert: Placed) -> bool:
        """Whether the alert came before its key's latest erasure, or before the horizon."""
        if alert.timestamp < self.horizon:
            return True
        erasure = self._latest.get(alert.key)
        if erasure is None:
            return False
        # Offsets are more exact than timestamps, but they start again if a topic is recreated.
        if abs(alert.timestamp - erasure.timestamp) > _CLOCK_SKEW_MS:
            return alert.timestamp < erasure.timestamp
        return alert.input_offset < erasure.input_offset

    def latest(self, key: str) -> StoredAlert | None:
        return self._latest.get(key)

    def is_erasure(self, alert: Alert) -> bool:
        return alert["type"] == self._erasure_type

    async def catch_up(self, *, committed: bool = True) -> None:
        """Read the notices that are new since the last call. `committed` is as for `Follower`."""
        async with self._lock:
            async for fetched in self._follower.catch_up(committed=committed):
                for record in fetched.records:
                    if (alert := alert_in(record)) and self.is_erasure(alert):
                        self._note(StoredAlert(alert, record, fetched.partition))
            if self._follower.partitions and time.monotonic() >= self._refresh_at:
                await self._refresh_retention()

    def _note(self, erasure: StoredAlert) -> None:
        """Keep the later notice. After partitions are added, they can be read in any order."""
        known = self.latest(erasure.key)
        if not known or known.partition == erasure.partition or known.timestamp < erasure.timestamp:
            self._latest[erasure.key] = self._latest[digest(erasure.key)] = erasure

    async def _refresh_retention(self) -> None:
        with suppress(KeyError):  # a subscriber need not be allowed to see the setting
            found = await configurations(self._cluster, [self.topic])
            retention = int(found[self.topic]["retention.ms"])
            self._kept_ms = retention if 0 <= retention < _LONGEST_KEPT_MS else _LONGEST_KEPT_MS
        long_ago = self.horizon - _CLOCK_SKEW_MS
        for key in [key for key, each in self._latest.items() if each.timestamp <= long_ago]:
            del self._latest[key]
        self._refresh_at = time.monotonic() + _REFRESH_SECONDS
