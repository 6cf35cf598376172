"""From the bytes of a fetch to its committed records."""

from collections.abc import Iterable
from typing import Any

from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords

from crosswire.streams.failures import NotYet
from crosswire.streams.records import Record

_MOST_INFLATED = 8 << 20
_OFFSET_END, _LENGTH_END = 8, 12  # a batch starts with its first offset and its length


def unpack(
    data: bytes, position: int, aborted: Iterable[tuple[int, int]]
) -> tuple[list[Record], int]:
    """The committed records from `position` on, and the position after them."""
    upcoming = sorted(((first, producer) for producer, first in aborted), reverse=True)
    aborting: set[int] = set()
    records: list[Record] = []
    batches, start, inflated = MemoryRecords(data), position, 0
    while batches.has_next() and inflated < _MOST_INFLATED:
        batch = batches.next_batch()
        if not batch.validate_crc():
            raise NotYet(f"the batch at offset {position} arrived damaged")
        position = batch.next_offset
        while upcoming and upcoming[-1][0] < position:
            aborting.add(upcoming.pop()[1])
        if batch.is_control_batch:  # any marker ends its producer's transaction
            aborting.discard(batch.producer_id)
        elif not (batch.is_transactional and batch.producer_id in aborting):
            try:
                own = list(batch)
            except UnicodeDecodeError:
                own = list(_LenientBatch(_batch_at(data, batch.base_offset)))
            if batch.compression_type:
                inflated += sum([len(record.value or b"") for record in own])
            records += own
    if records and records[0].offset < start:  # the broker sends whole batches
        records = [record for record in records if record.offset >= start]
    return records, position


class _LenientBatch(_DefaultRecordBatchPy):  # type: ignore[misc]
    """Kafka takes a header whose name is not UTF-8, and aiokafka raises at every read of it."""

    def _maybe_uncompress(self) -> None:
        super()._maybe_uncompress()
        self._buffer: bytearray = _LenientBytes(self._buffer)


class _LenientBytes(bytearray):
    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return _LenientBytes(part) if isinstance(index, slice) else part

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


def _batch_at(data: bytes, offset: int) -> memoryview:
    rest = memoryview(data)
    while True:
        end = _LENGTH_END + int.from_bytes(rest[_OFFSET_END:_LENGTH_END])
        if int.from_bytes(rest[:_OFFSET_END]) == offset:
            return rest[:end]
        rest = rest[end:]
