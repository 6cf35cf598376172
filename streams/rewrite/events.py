"""Reads a stretch of a detector's input in the order of publishing, over all its partitions."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator, Iterator, Mapping, Set
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import count
from math import inf
from types import SimpleNamespace
from typing import NamedTuple, cast

from crosswire.schemas.events import Event
from crosswire.streams.headers import Origin, Unordered, moved_from
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.offsets import start_offsets
from crosswire.streams.kafka.reader import Reader
from crosswire.streams.kafka.records import Partition, Record
from crosswire.streams.runtime.decoding import GroupDecoder, Refused, events_among
from crosswire.streams.runtime.partitions import TaskPartitions
from crosswire.streams.runtime.processor import Processor
from crosswire.streams.runtime.reorder_buffer import SLACK_MS, ReorderBuffer

_RECORDS_AT_ONCE = 200
_FETCHED_BYTES = 8 << 20
_LEAST_PARTITION_BYTES = 64 << 10


@dataclass(frozen=True)
class Boundary:
    """Divides the input into earlier and later records, by where each was first published."""

    positions: Mapping[Partition, int] = field(default_factory=dict)
    skipped: Mapping[Partition, Set[int]] = field(default_factory=dict)
    """Lower offsets that count as later too, since their copies are still in transit."""


class Input(NamedTuple):
    source: Partition
    record: Record
    event: Event | Refused


async def events_between(
    cluster: Cluster,
    partitions: TaskPartitions,
    processor: Processor,
    first: Boundary,
    last: Boundary,
) -> AsyncIterator[list[Input]]:
    """Yield the events in small groups, from the original records and not repartitioned copies.

    Partitions are merged by their records' timestamps. Records that lack their key are put in order
    as a task would do it.
    """
    size = max(_FETCHED_BYTES // len(last.positions), _LEAST_PARTITION_BYTES)
    fetches = {}
    for source, start in (await start_offsets(cluster, last.positions)).items():
        wanted = min([first.positions.get(source, 0), *first.skipped.get(source, ())])
        reader = Reader(cluster, {source: max(start, wanted)}, partition_bytes=size)
        fetches[source] = _records(
            reader, source, source.topic != partitions.home.topic, first, last
        )
    decoder, order = GroupDecoder(lambda *_: None), _Reorder(partitions.multi_partition_topics)
    async for sources, records in _merged(fetches):
        events: list[Event | Refused] = []
        while rest := records[len(events) :]:
            events += decoder.decode(rest, [each.value or b"" for each in rest], processor)
        yield list(order.sort(map(Input, sources, records, events)))
        await asyncio.sleep(0)
    yield list(order.release(inf))


async def _records(
    reader: Reader, source: Partition, is_source: bool, first: Boundary, last: Boundary
) -> AsyncIterator[deque[Record]]:
    position = first.positions.get(source, 0)
    earlier, later = first.skipped.get(source, ()), last.skipped.get(source, ())
    async for fetched in reader.read_to(last.positions):
        if is_source:
            records = next(events_among([fetched.records]))
        else:
            records = [each for each in fetched.records if not (each.headers and moved_from(each))]
        if wanted := [
            each
            for each in records
            if (each.offset >= position or each.offset in earlier) and each.offset not in later
        ]:
            yield deque(wanted)


async def _merged(
    fetches: Mapping[Partition, AsyncIterator[deque[Record]]],
) -> AsyncIterator[tuple[list[Partition], list[Record]]]:
    heads: list[tuple[int, Partition, deque[Record]]] = []
    for source, fetch in fetches.items():
        if queue := await anext(fetch, deque[Record]()):
            heappush(heads, (queue[0].timestamp, source, queue))
    sources: list[Partition] = []
    records: list[Record] = []
    while heads:
        _, source, queue = heappop(heads)
        until = heads[0][0] if heads else inf
        while queue and queue[0].timestamp <= until:
            sources.append(source)
            records.append(queue.popleft())
            if len(records) == _RECORDS_AT_ONCE:
                yield sources, records
                sources, records = [], []
        if queue := queue or await anext(fetches[source], queue):
            heappush(heads, (queue[0].timestamp, source, queue))
    yield sources, records


class _Reorder:
    """Holds back the records that lack their key, and those that follow one of the same key."""

    def __init__(self, multi_partition_topics: Set[str]) -> None:
        self._multi_partition_topics = multi_partition_topics
        self._buffer = ReorderBuffer()
        self._held: dict[int, Input] = {}
        self._keys: Counter[str] = Counter()
        self._numbers = count()

    def sort(self, inputs: Iterator[Input]) -> Iterator[Input]:
        for each in inputs:
            source, record, event = each
            if self._held:
                yield from self.release(record.timestamp - SLACK_MS - 1)
            is_keyed = record.key == event.key.encode() and event.key not in self._keys
            if (
                is_keyed
                or isinstance(event, Refused)
                or source.topic not in self._multi_partition_topics
            ):
                yield each
                continue
            number, stamp = next(self._numbers), record.timestamp
            self._held[number] = each
            self._keys[event.key] += 1
            ticket = SimpleNamespace(offset=number, timestamp=stamp, value=b"", headers=[])
            origin = Origin(source.number, record.offset, source.topic)
            mark = Unordered(event.key.encode(), origin, stamp, event.time)
            self._buffer.hold(cast(Record, ticket), mark)

    def release(self, watermark: float) -> Iterator[Input]:
        for held in self._buffer.release(watermark):
            each = self._held.pop(held.offset)
            self._keys[each.event.key] -= 1
            if not self._keys[each.event.key]:
                del self._keys[each.event.key]
            yield each
