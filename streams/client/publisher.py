"""Sends events to their detectors' input topics."""

import asyncio
import itertools
import time
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple

from crosswire.schemas.streams import Stream
from crosswire.streams.headers import SEQUENCE
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.producer import Producer
from crosswire.streams.kafka.records import Outgoing, Partition, Position, partition_for
from crosswire.streams.topics import ensure_inputs

_REFRESH_SECONDS = 1

Publication = tuple[Stream, str, bytes]
"""An event's stream, its key and its JSON."""


class _Call(NamedTuple):
    events: Sequence[Publication]
    streams: set[Stream]
    result: asyncio.Future[Iterator[Position]]


class Publisher:
    """Writes each event to the partition that owns its key, and creates any missing topic.

    Calls may overlap, and are sent in the order in which they were made. Those that arrive during
    a send are batched into the next one, so that a slow broker builds no queue.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._producer: Producer | None = None
        self._partitions: dict[Stream, list[Partition]] = {}
        self._refresh_at = 0.0
        self._writable: set[Stream] = set()
        """The streams that have been written to since the last failure."""
        self._waiting: deque[_Call] = deque()
        self._sender: asyncio.Task[None] | None = None

    async def publish(self, events: Sequence[Publication]) -> Iterator[Position]:
        """Return the events' positions once Kafka has them all.

        If this raises, some of the events may have been written. The positions are worked out
        lazily, so a caller that ignores them pays nothing for them.
        """
        streams = {stream for stream, _, _ in events}
        call = _Call(events, streams, asyncio.get_running_loop().create_future())
        self._waiting.append(call)
        self._sender = self._sender or asyncio.create_task(self._send_waiting())
        return await call.result

    async def _send_waiting(self) -> None:
        try:
            while batch := self._next_batch():
                try:
                    await self._send(batch)
                except Exception as error:
                    self._writable.clear()
                    for call in batch:
                        if not call.result.done():
                            call.result.set_exception(error)
        finally:
            self._sender = None

    def _next_batch(self) -> list[_Call]:
        """Take the next calls. One to a new stream goes alone, so that an ACL fails no other."""
        batch: list[_Call] = []
        while self._waiting:
            call = self._waiting[0]
            if call.result.cancelled():
                self._waiting.popleft()
            elif call.streams <= self._writable:
                batch.append(self._waiting.popleft())
            else:
                return batch or [self._waiting.popleft()]
        return batch

    async def _send(self, batch: list[_Call]) -> None:
        streams = {stream for call in batch for stream in call.streams}
        if time.monotonic() >= self._refresh_at:  # a repartition adds partitions
            self._partitions, self._refresh_at = {}, time.monotonic() + _REFRESH_SECONDS
        if new := streams - self._partitions.keys():
            counts = await ensure_inputs(self._cluster, new)
            for stream in new:
                topics = self._cluster.settings.topics(stream)
                # The input can have more partitions than there are tasks to own them.
                count = min(counts[n] for n in (topics.input, topics.changelog) if n in counts)
                self._partitions[stream] = [Partition(topics.input, n) for n in range(count)]
        outbox: defaultdict[Partition, list[Outgoing]] = defaultdict(list)
        records_ahead, sequence, partitions = [], itertools.count(time.time_ns()), self._partitions
        for call in batch:
            records_ahead.append({each: len(records) for each, records in outbox.items()})
            for stream, key, value in call.events:
                key_bytes = key.encode()
                headers = [(SEQUENCE, b"%d" % next(sequence))] if stream.forwards else []
                outbox[_partition_of(partitions[stream], key_bytes)].append(
                    (key_bytes, value, headers)
                )
        # A producer that fails has lost track of its sequence numbers, so it is not kept.
        producer, self._producer = self._producer, None
        if producer is None:
            producer = Producer(self._cluster)
            await producer.start()
        offsets = await producer.send(outbox)
        self._producer = producer
        self._writable |= streams
        for call, ahead in zip(batch, records_ahead, strict=True):
            if not call.result.done():
                call.result.set_result(_positions(call.events, partitions, offsets, ahead))


def _positions(
    events: Sequence[Publication],
    partitions: Mapping[Stream, Sequence[Partition]],
    offsets: Mapping[Partition, list[range]],
    ahead: Mapping[Partition, int],
) -> Iterator[Position]:
    """Yield each event's position. `ahead` counts the records of the batch's earlier calls."""
    own = {p: islice(chain(*runs), ahead.get(p, 0), None) for p, runs in offsets.items()}
    for stream, key, _ in events:
        partition = _partition_of(partitions[stream], key.encode())
        yield Position(partition.number, next(own[partition]))


def _partition_of(partitions: Sequence[Partition], key: bytes) -> Partition:
    return partitions[partition_for(key, len(partitions))]
