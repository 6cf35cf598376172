"""Reads records to learn what offsets cannot tell: their age, and how many there are.

Transaction markers and aborted records take up offsets too, so one dead letter spans at least two.
"""

import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.errors import AuthError, OffsetOutOfRangeError
from crosswire.streams.kafka.reader import Reader
from crosswire.streams.kafka.records import Partition

_SAMPLE_BYTES = 64 << 10
_MOST_FETCHES = 50
_COUNTING_SECONDS = 0.25


class RangeSample(NamedTuple):
    """What the first fetch from a range of offsets showed."""

    records: int
    """The committed records that were fetched, plus one for each offset that was not."""
    first_at: float | None = None
    last_at: float | None = None
    """The timestamps of the first and the last record seen, in epoch seconds."""
    is_blocked: bool = False
    """Whether an open transaction hides all of the records."""


async def sample_range(cluster: Cluster, partition: Partition, offsets: range) -> RangeSample:
    """Fetch the first records among `offsets`. Without read permission, count the offsets."""
    reader = Reader(cluster, {partition: offsets.start}, partition_bytes=_SAMPLE_BYTES)
    position = offsets.start
    with suppress(AuthError, OffsetOutOfRangeError):
        for _ in range(_MOST_FETCHES):
            if position >= offsets.stop:
                break
            if not (fetched := next(iter(await reader.fetch(wait=0)), None)):
                continue
            position = min(fetched.position, offsets.stop)
            if stamps := [each.timestamp for each in fetched.records if each.offset < position]:
                unseen = offsets.stop - position
                return RangeSample(len(stamps) + unseen, stamps[0] / 1000, stamps[-1] / 1000)
            if position >= fetched.end:  # an open transaction hides the rest
                return RangeSample(offsets.stop - position, is_blocked=position < offsets.stop)
    return RangeSample(offsets.stop - position)


async def last_written(cluster: Cluster, partition: Partition, offsets: range) -> float | None:
    """Return the last committed record's timestamp, searching backwards past any markers."""
    for back in (1, 2, 16, 256, 4096):
        if at := (await sample_range(cluster, partition, offsets[-back:])).last_at:
            return at
        if back >= len(offsets):
            break
    return None


class RecordCounter:
    """Counts the committed records in partitions, reading each record once."""

    def __init__(self, cluster: Cluster) -> None:
        self._reader = Reader(cluster, {})
        self._starts: dict[Partition, int] = {}
        self._positions: dict[Partition, int] = {}
        self._counts: Counter[Partition] = Counter()

    async def count(self, held: Mapping[Partition, range]) -> dict[Partition, int]:
        """Count for a fraction of a second at most. Each offset not yet read counts as a record."""
        for partition, offsets in held.items():
            moved = self._starts.get(partition) != offsets.start
            if moved or self._positions[partition] > offsets.stop:
                self._starts[partition] = self._positions[partition] = offsets.start
                self._counts[partition] = 0
        with suppress(AuthError, OffsetOutOfRangeError):
            await self._count_new(held)
        return {
            partition: self._counts[partition] + max(0, offsets.stop - self._positions[partition])
            for partition, offsets in held.items()
        }

    async def _count_new(self, held: Mapping[Partition, range]) -> None:
        reader, deadline = self._reader, time.monotonic() + _COUNTING_SECONDS
        reader.positions = {
            each: self._positions[each] for each in held if self._positions[each] < held[each].stop
        }
        while reader.positions and time.monotonic() < deadline:
            for fetched in await reader.fetch(wait=0):
                self._counts[fetched.partition] += len(fetched.records)
                self._positions[fetched.partition] = fetched.position
                if fetched.position >= min(fetched.end, held[fetched.partition].stop):
                    del reader.positions[fetched.partition]
