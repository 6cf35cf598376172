"""Finds the alerts that an event raised when it was first sent, for a retry that is a duplicate."""

import time
from collections import defaultdict
from collections.abc import Collection, Mapping

from crosswire.schemas.streams import Stream
from crosswire.streams.client.alerts import alert_in
from crosswire.streams.headers import cause_of
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.offsets import end_offsets, offsets_since
from crosswire.streams.kafka.reader import Reader
from crosswire.streams.kafka.records import Partition, Position, Record, partition_for

_HOUR_MS, _DAY_MS = 3_600_000, 86_400_000
_OFFSETS_BACK = 20_000
_COMMIT_MS = 60_000

Identity = tuple[str, str]
"""An event's key and id."""


async def earlier_alerts(
    cluster: Cluster, stream: Stream, events: Collection[Identity]
) -> tuple[dict[Identity, list[Record]], list[Record]]:
    """Return the alerts of each event that has raised some, and all of their keys' alerts since.

    It searches the last hour, and up to a day back where a topic is quiet enough to read quickly.
    """
    counts = await cluster.partition_counts(cluster.settings.topics(stream).alerts.values())
    keys, now = {key.encode() for key, _ in events}, int(time.time() * 1000)
    partitions = {Partition(t, partition_for(key, n)) for t, n in counts.items() for key in keys}
    ends = await end_offsets(cluster, partitions, committed=True)
    hour, day = [
        await offsets_since(cluster, partitions, now - span) for span in (_HOUR_MS, _DAY_MS)
    ]
    starts = {p: max(day[p], min(hour[p], ends[p] - _OFFSETS_BACK)) for p in partitions}
    records = await _read(cluster, starts, ends, keys)
    causes: dict[Identity, tuple[Position, int]] = {}
    for record in records:
        alert, cause = alert_in(record), cause_of(record)
        if alert and cause and (identity := (alert["key"], alert["cause"])) in events:
            causes.setdefault(identity, (cause, record.timestamp))
    if not causes:
        return {}, []
    # A busier topic was searched less far back, and may have an event's other alerts or an erasure.
    oldest = min(timestamp for _, timestamp in causes.values()) - _COMMIT_MS
    records += await _read(cluster, await offsets_since(cluster, partitions, oldest), starts, keys)
    by_cause = defaultdict(list)
    for record in records:
        by_cause[cause_of(record)].append(record)
    return {identity: by_cause[cause] for identity, (cause, _) in causes.items()}, records


async def _read(
    cluster: Cluster,
    starts: Mapping[Partition, int],
    ends: Mapping[Partition, int],
    keys: set[bytes],
) -> list[Record]:
    fetches = Reader(cluster, starts, skip_lost=True).read_to(ends)
    return [record async for fetched in fetches for record in fetched.records if record.key in keys]
