"""Decodes a task's records a group at a time, and each of them once."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from crosswire.schemas.errors import UnavailableError
from crosswire.schemas.events import Event
from crosswire.schemas.refusal import NoEvent, Refusal
from crosswire.streams.headers import as_unordered, first_timestamp, moved_from
from crosswire.streams.kafka.records import Headers, Record
from crosswire.streams.runtime.processor import Processor


class Refused(NamedTuple):
    """Stands in for the event of a record that was refused. No state has its key."""

    refusal: Refusal
    key: str = ""


Decoded = list[Event | Refused]
_IGNORED = Refused(NoEvent("record", "an event that the detector has a use for", "another"))


@dataclass(slots=True)
class _AsPublished:
    """A repartitioned record with its first timestamp, which may be its event's time."""

    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Headers


class GroupDecoder:
    """Turns records into events. A record that is rejected or ignored becomes a `Refused`."""

    def __init__(self, on_refusal: Callable[[Refusal, Record], None]) -> None:
        self._on_refusal = on_refusal
        self._kept: tuple[Processor, Record, Decoded] | None = None

    def decode(self, records: list[Record], values: list[bytes], processor: Processor) -> Decoded:
        """Return the results for the first few records, or raise UnavailableError for the first."""
        kept, self._kept = self._kept, None
        if kept and kept[0] is processor and kept[1] is records[0]:
            return kept[2][: len(records)]
        events: Decoded = []
        try:
            with suppress(Refusal):
                events.extend(map(processor.decode, values))  # it keeps those before an exception
            for record in records[len(events) :]:
                events.append(self._decode_whole(record, processor))
        except UnavailableError:
            if not events:
                raise
        if prepare := processor.prepare:
            prepare([each for each in events if not isinstance(each, Refused)])
        if ignores := processor.ignores:
            return [
                each if isinstance(each, Refused) or not ignores(each) else _IGNORED
                for each in events
            ]
        return events

    def keep(self, events: Decoded, first: Record, processor: Processor) -> None:
        """Keep the events that a time slice did not get to, for the next call of `decode`."""
        self._kept = processor, first, events

    def _decode_whole(self, record: Record, processor: Processor) -> Event | Refused:
        if record.headers and (stamp := first_timestamp(record)) != record.timestamp:
            record = _AsPublished(record.offset, stamp, record.key, record.value, record.headers)
        try:
            return processor.decode_record(record)
        except Refusal as refusal:
            self._on_refusal(refusal, record)
            return Refused(type(refusal)(*refusal.args))  # its traceback holds the whole fetch


def events_among(groups: Iterable[list[Record]]) -> Iterator[list[Record]]:
    """Drop the records of a source topic that are not events.

    A tombstone there deletes a row of a compacted topic. And if the topic is another detector's
    input, it holds the records that were repartitioned within it twice.
    """
    for group in groups:
        yield [
            record
            for record in group
            if record.value is not None and not (record.headers and _is_copy(record))
        ]


def _is_copy(record: Record) -> bool:
    origin = moved_from(record)
    return origin is not None and (origin.topic is None or as_unordered(record) is not None)
