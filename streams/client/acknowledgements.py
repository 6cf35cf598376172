"""Who has taken charge of which alert, kept in the topic `PREFIX.DETECTOR.acknowledgements`.

No detector reads this topic, so an acknowledgement changes no alert, and `replay` still agrees with
the workers. A record's key is the alert's id, and a tombstone takes the acknowledgement back.
"""

import asyncio
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

import msgspec

from crosswire.schemas.streams import Stream
from crosswire.schemas.times import DAY, format_time
from crosswire.streams.client.erasures import Erasures, Placed
from crosswire.streams.kafka.admin import create_topics
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.follower import Follower
from crosswire.streams.kafka.producer import Producer
from crosswire.streams.kafka.records import Outgoing, Partition, Record
from crosswire.streams.topics import PERSONAL_DAYS

LONGEST_NAME, LONGEST_NOTE = 200, 2_000


class Acknowledgement(msgspec.Struct, frozen=True):
    by: str
    note: str
    time: str


class _Stored(Acknowledgement, frozen=True):
    """Has its alert's key and position too, so that it is erased exactly when the alert is."""

    key: str
    timestamp: int = msgspec.field(name="alert_timestamp")
    input_offset: int


class Subject(NamedTuple):
    """An alert to acknowledge."""

    id: str
    key: str
    place: Placed


class Acknowledgements:
    """One detector's acknowledgements, as of the last `catch_up`."""

    def __init__(self, cluster: Cluster, stream: Stream, erasures: Erasures | None = None) -> None:
        self._cluster = cluster
        self._topic = f"{cluster.settings.prefix}.{stream.detector}.acknowledgements"
        self._days = cluster.settings.retention_days
        if stream.personal:
            self._days = min(self._days, PERSONAL_DAYS)
        self._erasures = erasures
        self._by_alert: dict[str, _Stored] = {}
        self._follower = Follower(cluster, [self._topic], on_reset=self._by_alert.clear)
        self._lock = asyncio.Lock()

    @property
    def alert_ids(self) -> Collection[str]:
        return self._by_alert.keys()

    def get(self, alert_id: str) -> Acknowledgement | None:
        stored = self._by_alert.get(alert_id)
        if stored is None or self._is_erased(stored):
            return None
        return Acknowledgement(stored.by, stored.note, stored.time)

    async def catch_up(self) -> None:
        async with self._lock:
            async for fetched in self._follower.catch_up():
                for record in fetched.records:
                    self._apply(record)

    async def add(self, alerts: Collection[Subject], by: str, note: str) -> None:
        now = format_time(int(time.time()))
        await self._write(
            {
                id: _Stored(by, note, now, key, place.timestamp, place.input_offset)
                for id, key, place in alerts
            }
        )

    async def remove(self, alert_ids: Collection[str]) -> None:
        await self._write(dict.fromkeys(alert_ids))

    async def remove_erased(self) -> None:
        """Write tombstones for the alerts of forgotten people, whom a note may describe."""
        if self._erasures:
            await self.remove([id for id, each in self._by_alert.items() if self._is_erased(each)])

    def _is_erased(self, stored: _Stored) -> bool:
        return self._erasures is not None and self._erasures.hides(stored)

    def _apply(self, record: Record) -> None:
        alert_id = (record.key or b"").decode(errors="replace")
        if record.value is None:
            self._by_alert.pop(alert_id, None)
            return
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            self._by_alert[alert_id] = msgspec.json.decode(record.value, type=_Stored)

    async def _write(self, changes: Mapping[str, _Stored | None]) -> None:
        if not changes:
            return
        if not await self._cluster.partition_counts([self._topic]):
            await create_topics(self._cluster, {self._topic: (1, self._configuration())})
        producer = Producer(self._cluster)
        await producer.start()
        records: list[Outgoing] = [
            (id.encode(), msgspec.json.encode(stored) if stored else None, [])
            for id, stored in changes.items()
        ]
        await producer.send({Partition(self._topic, 0): records})
        await self.catch_up()

    def _configuration(self) -> dict[str, object]:
        """The retention is the alerts', so an acknowledgement outlasts its own alert."""
        return {
            "cleanup.policy": "compact,delete",
            "retention.ms": int(self._days * DAY * 1000),
            "segment.ms": int(DAY * 1000),
            "max.compaction.lag.ms": int(DAY * 1000),
        }
