"""Puts records back in order when their producer spread one key over several partitions.

Kafka keeps order only within a partition. So a record whose Kafka key is not its event's key is
sent to its home marked as unordered, and is held there. Once no earlier record can still come, the
task appends it to its home once more, and processes that copy. The home partition thus always
shows the order in which events were processed.
"""

import zlib
from bisect import bisect_left, insort
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, MutableSequence
from functools import partial
from math import inf
from typing import Any

import msgspec

from crosswire.streams.headers import Unordered, in_order
from crosswire.streams.kafka.records import Headers, Record

SLACK_MS = 1_000
"""Records whose timestamps are this close are ordered by their events' times, since the batches
that a producer sends at once reach their partitions in any order."""
MOST_RECORDS, MOST_BYTES = 100_000, 32 << 20

_Origin = tuple[int, str | None]

_pack = msgspec.msgpack.Encoder().encode
_unpack: Callable[[bytes], Any] = msgspec.msgpack.Decoder(list[tuple[str, bytes | None]]).decode


class Held(msgspec.Struct, order=True, gc=False):
    event_time: float
    timestamp: int
    offset: int
    origin: _Origin
    key: bytes
    value: bytes
    packed_headers: bytes
    """Packed, since as objects they would take four times the memory of all the rest."""

    @property
    def headers(self) -> Headers:
        return _unpack(self.packed_headers)  # type: ignore[no-any-return]


class _Merge:
    """A queue of records for each partition. Their heads are kept sorted, as there can be many."""

    __slots__ = ("_heads", "_new_queue", "queues", "timestamps")

    def __init__(self, new_queue: Callable[[list[Held]], MutableSequence[Held]]) -> None:
        self.queues: dict[_Origin, MutableSequence[Held]] = {}
        self.timestamps: list[int] = []
        """Those of the heads, in order."""
        self._heads: list[Held] = []
        self._new_queue = new_queue

    def add(self, held: Held) -> None:
        if queue := self.queues.get(held.origin):
            queue.append(held)
        else:
            self.queues[held.origin] = self._new_queue([held])
            insort(self._heads, held)
            insort(self.timestamps, held.timestamp)

    def earliest(self) -> Held:
        """The head with the earliest event, of those whose timestamps are close to the oldest."""
        latest = self.timestamps[0] + SLACK_MS
        for head in self._heads:
            if head.timestamp <= latest:
                break
        return head

    def remove(self, head: Held) -> None:
        heads, timestamps, queue = self._heads, self.timestamps, self.queues[head.origin]
        del heads[0 if heads[0] is head else bisect_left(heads, head)]
        del timestamps[bisect_left(timestamps, head.timestamp)]
        del queue[0]
        if queue:
            insort(heads, queue[0])
            insort(timestamps, queue[0].timestamp)
        else:
            del self.queues[head.origin]


class ReorderBuffer:
    """Merges what came from each partition, and keeps the order within a partition."""

    def __init__(self) -> None:
        self.newest = -1
        """The latest timestamp of any record that has been held, or -1."""
        self._all = _Merge(deque)
        self._by_key: defaultdict[bytes, _Merge] = defaultdict(partial(_Merge, list))
        """Lists, since most are short and a deque takes 600 bytes."""
        self._count = self._bytes = 0
        self._first, self._is_held = 0, bytearray()
        """One byte for each offset from `_first` on."""

    def __bool__(self) -> bool:
        return bool(self._count)

    @property
    def first_offset(self) -> int | None:
        return self._first + self._is_held.index(1) if self._count else None

    def hold(self, record: Record, mark: Unordered) -> None:
        """Take the next unordered record of the home partition."""
        if not self._count:
            self._first, self._is_held = record.offset, bytearray()
        self._is_held += bytes(record.offset - self._first - len(self._is_held)) + b"\1"
        timestamp = min(mark.timestamp, record.timestamp)  # a producer's clock can be far ahead
        origin = mark.origin.partition, mark.origin.topic
        value, headers = record.value or b"", _pack(in_order(record.headers))
        held = Held(mark.event_time, timestamp, record.offset, origin, mark.key, value, headers)
        self._all.add(held)
        self._by_key[mark.key].add(held)
        if timestamp > self.newest:
            self.newest = timestamp
        self._count += 1
        self._bytes += len(value) + len(headers)

    def release(self, watermark: float = -inf) -> Iterator[Held]:
        """Yield records in order, while one is no later than `watermark` or too many are held."""
        queues, timestamps = self._all.queues, self._all.timestamps
        while queues and (
            timestamps[0] <= watermark or self._count > MOST_RECORDS or self._bytes > MOST_BYTES
        ):
            held = self._all.earliest()
            # Keys can have clocks of their own, so the event times of different keys prove nothing.
            # If this key has an earlier record on another partition, that partition goes first.
            for _ in queues:
                if (first := self._by_key[held.key].earliest()) is held:
                    break
                held = queues[first.origin][0]
            self._remove(held)
            yield held

    def snapshot(self) -> tuple[int, bytes] | None:
        """Say which offsets are held, for the checkpoint. Their records can be fetched again."""
        if (first := self.first_offset) is None:
            return None
        del self._is_held[: first - self._first]
        self._first = first
        return first, zlib.compress(self._is_held, 1)

    def _remove(self, head: Held) -> None:
        self._all.remove(head)
        (own := self._by_key[head.key]).remove(head)
        if not own.queues:
            del self._by_key[head.key]
        self._is_held[head.offset - self._first] = 0
        self._count -= 1
        self._bytes -= len(head.value) + len(head.packed_headers)


def room_for(record: Record) -> int:
    """Return how many of MOST_RECORDS a record counts as, so that large ones fit MOST_BYTES."""
    return 1 + len(record.value or b"") * MOST_RECORDS // MOST_BYTES


def held_offsets(snapshot: tuple[int, bytes] | None) -> list[int]:
    first, flags = snapshot or (0, zlib.compress(b""))
    return [offset for offset, flag in enumerate(zlib.decompress(flags), first) if flag]
