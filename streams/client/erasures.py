"""Tracks which keys have been erased, and so which of the records in Kafka must not be given out.

Every outlet reads the erasure notices straight from Kafka after it has fetched alerts and before it
passes them on. A backlog, a rebuild or a replay therefore never shows an erased person.
"""

import asyncio
import time
from contextlib import suppress
from hashlib import blake2b
from typing import NamedTuple, Protocol

from crosswire.schemas.alerts import Alert, Heading
from crosswire.schemas.streams import Stream
from crosswire.streams.client.alerts import alert_in
from crosswire.streams.headers import cause_of, judged_offset
from crosswire.streams.kafka.admin import configurations
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.follower import Follower
from crosswire.streams.kafka.records import Partition, Position, Record
from crosswire.streams.settings import Settings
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
    def key(self) -> bytes:
        """The `digest` of the alert's key."""

    @property
    def timestamp(self) -> int:
        """The Kafka record's, in milliseconds."""

    @property
    def input_offset(self) -> int:
        """The offset at which the worker processed the event that caused the alert."""


class Place(NamedTuple):
    """The `Placed` of an alert that has just been read from Kafka."""

    key: bytes
    timestamp: int
    input_offset: int

    @classmethod
    def of(cls, alert: Heading, record: Record) -> "Place":
        return cls(digest(alert["key"]), record.timestamp, judged_offset(record))


class Erasure(NamedTuple):
    """An erasure notice, and where it is in Kafka."""

    alert: Alert
    record: Record
    partition: Partition

    @property
    def timestamp(self) -> int:
        return self.record.timestamp

    @property
    def input_offset(self) -> int:
        return judged_offset(self.record)

    @property
    def cause(self) -> Position | None:
        """Where the request to erase was published."""
        return cause_of(self.record)

    @property
    def time(self) -> str:
        """The request's own time."""
        return self.alert["time"]


class Erasures:
    """The latest erasure of each key in one personal stream.

    Unless it is given a `cluster` it makes its own, which the caller closes.
    """

    def __init__(self, settings: Settings, stream: Stream, cluster: Cluster | None = None) -> None:
        self.cluster = cluster or Cluster(settings)
        self.topic = settings.topics(stream).alerts["notice"]
        self._latest: dict[bytes, Erasure] = {}
        self._keys: set[str] = set()
        """The keys of `_latest` as text, which spares everybody else's alerts a digest."""
        self._follower = Follower(self.cluster, [self.topic], on_reset=self._reset)
        self._erasure_type = stream.erasure_type
        self._kept_ms = _LONGEST_KEPT_MS
        self._refresh_at = 0.0
        self._lock = asyncio.Lock()

    @property
    def horizon(self) -> int:
        """Records before this time are hidden, as Kafka may have deleted a later erasure."""
        return int(time.time() * 1000) - self._kept_ms

    def hides(self, alert: Placed) -> bool:
        if alert.timestamp < self.horizon:
            return True
        erasure = self._latest.get(alert.key)
        if erasure is None:
            return False
        # Offsets are more exact than timestamps, but they start again if a topic is recreated.
        if abs(alert.timestamp - erasure.timestamp) > _CLOCK_SKEW_MS:
            return alert.timestamp < erasure.timestamp
        return alert.input_offset < erasure.input_offset

    def hides_record(self, alert: Heading, record: Record) -> bool:
        if alert["key"] in self._keys:
            return self.hides(Place.of(alert, record))
        return record.timestamp < self.horizon

    def latest(self, key: str) -> Erasure | None:
        return self._latest.get(digest(key)) if key in self._keys else None

    def is_erasure(self, alert: Heading) -> bool:
        return alert["type"] == self._erasure_type

    async def catch_up(self, *, committed: bool = True) -> None:
        """Read the notices that are new since the last call. `committed` is as for `Follower`."""
        async with self._lock:
            async for fetched in self._follower.catch_up(committed=committed):
                for record in fetched.records:
                    if (alert := alert_in(record)) and self.is_erasure(alert):
                        self._note(Erasure(alert, record, fetched.partition))
            if self._follower.partitions and time.monotonic() >= self._refresh_at:
                await self._refresh_retention()

    def _note(self, erasure: Erasure) -> None:
        """Once partitions have been added, a key's notices can be read in any order."""
        known = self.latest(key := erasure.alert["key"])
        if not known or known.partition == erasure.partition or known.timestamp < erasure.timestamp:
            self._latest[digest(key)] = erasure
            self._keys.add(key)

    def _reset(self) -> None:
        self._latest.clear()
        self._keys.clear()

    async def _refresh_retention(self) -> None:
        with suppress(KeyError):  # a subscriber need not be allowed to see the setting
            found = await configurations(self.cluster, [self.topic])
            retention = int(found[self.topic]["retention.ms"])
            self._kept_ms = retention if 0 <= retention < _LONGEST_KEPT_MS else _LONGEST_KEPT_MS
        long_ago = self.horizon - _CLOCK_SKEW_MS
        self._latest = {k: each for k, each in self._latest.items() if each.timestamp > long_ago}
        self._keys = {each.alert["key"] for each in self._latest.values()}
        self._refresh_at = time.monotonic() + _REFRESH_SECONDS
