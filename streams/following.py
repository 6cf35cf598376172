"""Follows topics that may not exist yet, as a subscriber does."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection, Iterable, Iterator

import msgspec

from crosswire.schemas.alerts import Alert, EncodedAlert
from crosswire.streams.cluster import Cluster
from crosswire.streams.offsets import end_offsets, start_offsets
from crosswire.streams.reader import LONGEST_WAIT, Fetched, Reader
from crosswire.streams.records import Partition, Record

_LOOK_AGAIN_SECONDS = 0.5
_decode_alert = msgspec.json.Decoder(Alert).decode


async def read_all(cluster: Cluster, topics: Collection[str]) -> AsyncIterator[Fetched]:
    """What the topics hold now."""
    partitions = await cluster.partitions(topics)
    ends = await end_offsets(cluster, partitions)
    reader = Reader(cluster, await start_offsets(cluster, partitions), skip_lost=True)
    async for fetched in reader.read_to(ends):
        yield fetched


async def follow(
    cluster: Cluster, topics: Collection[str], positions: dict[Partition, int]
) -> AsyncIterator[list[Fetched]]:
    """For ever. A partition that has no position, as of a new topic, is read from its start."""
    reader, missing, looked = Reader(cluster, {}, skip_lost=True), set(topics), 0.0
    while True:
        if missing and time.monotonic() - looked >= _LOOK_AGAIN_SECONDS:
            found = await cluster.partitions(missing)
            starts = await start_offsets(cluster, [each for each in found if each not in positions])
            reader.positions.update({each: (positions | starts)[each] for each in found})
            missing -= {each.topic for each in found}
            looked = time.monotonic()
        if reader.positions:
            yield await reader.fetch(_LOOK_AGAIN_SECONDS if missing else LONGEST_WAIT)
        else:
            await asyncio.sleep(_LOOK_AGAIN_SECONDS)


def alerts_in(records: Iterable[Record]) -> Iterator[EncodedAlert]:
    """Only workers should write to an alert topic. Whatever else lies there is passed over."""
    for record in records:
        encoded = record.value or b""
        try:
            yield _decode_alert(encoded), encoded
        except (msgspec.DecodeError, UnicodeDecodeError):
            continue
