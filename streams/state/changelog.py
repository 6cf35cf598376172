"""The changelog format: how a task's state and checkpoint are stored in Kafka.

Each row of state is one record. Its key is `["KEY","ROW"]` in JSON, and its value is one byte for
the format version followed by MessagePack. Its timestamp is when the key last received an event,
unless a timer wrote it, in which case a header has that time. The checkpoint is stored as rows
under the empty key, which no event can have. They are the last records of each commit.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import repeat
from typing import Generic, NamedTuple, Protocol, TypeVar

import msgspec

from crosswire.schemas.errors import FatalError
from crosswire.streams.kafka.records import Headers, Outgoing, Partition, Record
from crosswire.streams.state.keyed_state import Changes, RowsByKey

_POSITION_KEY, _POSITION_ROW, _LAST_RECORD_ROW = "", "position", "landmark"
_ARRIVED = "arrived"

_encode_name = msgspec.json.Encoder().encode
_decode_name = msgspec.json.Decoder(tuple[str, str]).decode

T = TypeVar("T")


class RowFormat(Protocol):
    """The version of a detector's rows, and the way up to it from earlier versions."""

    row_format: int

    def migrate(self, name: str, data: bytes, row_format: int, /) -> bytes | None:
        """Return a row of an earlier format in the present one, or None to drop it."""


class LastRecord(NamedTuple):
    """The offset and timestamp of the last input record that was processed.

    If another record is found at that offset, the topic was deleted and recreated, and the stored
    position is no longer valid.
    """

    offset: int
    timestamp: int


class Cursor(msgspec.Struct, array_like=True):
    """How far a task has come in one partition."""

    position: int
    """The next offset to process."""
    last_record: LastRecord | None = None
    first: int = 0
    """Where the detector began to read. It is not stored for a task's home."""


OtherCursors = dict[str, dict[int, Cursor]]
"""A task's partitions beside its home, by topic. The detector's own input has the empty name."""
SKIPPED_LOST_EVENTS = "#lost"
"""A name in OtherCursors that no topic can have. It shows that --skip-lost-events has acted."""


class Checkpoint(NamedTuple):
    """The next input offset to process, stored in the same transaction as the state.

    Release 0.1.0 writes only the position row. The last record's row therefore repeats the position
    that it belongs to, and is ignored if the two differ.
    """

    position: int
    partitions: int
    """The number of tasks, which decides the keys that this one owns."""
    last_record: LastRecord | None = None

    def as_changes(self) -> Changes:
        return {
            (_POSITION_KEY, _LAST_RECORD_ROW): msgspec.msgpack.encode(
                (self.position, self.last_record)
            ),
            (_POSITION_KEY, _POSITION_ROW): msgspec.msgpack.encode(self[:2]),
        }

    @staticmethod
    def take_from(by_key: RowsByKey) -> "Checkpoint | None":
        """Remove the checkpoint from restored rows and return it, if there is one."""
        if not (own := by_key.pop(_POSITION_KEY, None)):
            return None
        checkpoint = Checkpoint(*_decode_position(own[_POSITION_ROW]))
        if _LAST_RECORD_ROW in own:
            written_at, last_record = _decode_last_record(own[_LAST_RECORD_ROW])
            if written_at == checkpoint.position:
                return checkpoint._replace(last_record=last_record)
        return checkpoint


_decode_position = msgspec.msgpack.Decoder(tuple[int, int]).decode
_decode_last_record = msgspec.msgpack.Decoder(tuple[int, LastRecord | None]).decode


class CheckpointRow(Generic[T]):
    """A further row of the checkpoint, which only some tasks have."""

    def __init__(self, name: str, value_type: type[T]) -> None:
        self._name = name
        self._decode = msgspec.msgpack.Decoder(value_type).decode

    def as_changes(self, value: T | None) -> Changes:
        """None deletes the row."""
        data = None if value is None else msgspec.msgpack.encode(value)
        return {(_POSITION_KEY, self._name): data}

    def read(self, by_key: RowsByKey) -> T | None:
        data = by_key.get(_POSITION_KEY, {}).get(self._name)
        return self._decode(data) if data else None


OTHER_CURSORS = CheckpointRow("sources", OtherCursors)
HELD_OFFSETS = CheckpointRow("held", tuple[int, bytes])
"""Which records of the home partition are held for reordering."""
NORMAL_KEYS = CheckpointRow("normal keys", bool)
"""Stored by a task that has taken in the rows of its keys' other spellings."""
REPARTITIONS = CheckpointRow("repartitions", int)
"""How often the detector's number of tasks has changed."""

HEARTBEAT: Outgoing = _encode_name(("\0rewrite", "heartbeat")), None, []
"""It deletes a row that is never there, and shows that an open transaction's writer is alive."""


def task_count_in(records: Iterable[Record]) -> int | None:
    """Return the number of tasks, in the last checkpoint among these records, if any."""
    wanted = _encode_name((_POSITION_KEY, _POSITION_ROW))
    found = reversed([each.value for each in records if each.key == wanted])
    return next((_decode_position(value[1:])[1] for value in found if value), None)


def encode_rows(
    changes: Changes, row_format: int, arrivals: Mapping[str, float] | None = None
) -> Iterator[Outgoing]:
    """Return changelog records. Those of the keys in `arrivals` get that time as a header."""
    version, no_headers = bytes([row_format]), list[tuple[str, bytes]]()
    values = [None if data is None else version + data for data in changes.values()]
    headers: Iterable[Headers] = repeat(no_headers)
    if arrivals:
        headers = [
            [(_ARRIVED, b"%d" % round(arrivals[key] * 1000))] if key in arrivals else no_headers
            for key, _ in changes
        ]
    return zip(map(_encode_name, changes), values, headers, strict=False)


def arrival_of(record: Record) -> float:
    """Return when the key of a changelog record had last received an event, in epoch seconds."""
    if record.headers and (arrived := dict(record.headers).get(_ARRIVED)):
        return int(arrived) / 1000
    return record.timestamp / 1000


def decode_rows(
    records: Iterable[Record], present: RowFormat, changelog: Partition
) -> Iterator[tuple[str, str, bytes | None, Record]]:
    """Yield each record's key, row name, data (None if deleted), and the record itself."""
    row_format = present.row_format
    for record in records:
        value = record.value
        try:
            key, name = _decode_name(record.key or b"")
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise FatalError(
                f"{changelog} holds a record at offset {record.offset} that is not a row of "
                "crosswire's. Only workers may write to that topic; use another --prefix"
            ) from None
        if not value or value[0] == row_format:
            yield key, name, value[1:] if value else None, record
        elif value[0] < row_format:
            data = present.migrate(name, value[1:], value[0]) if key else value[1:]
            yield key, name, data, record
        else:
            raise FatalError(
                f"{changelog} holds a row of format {value[0]} at offset {record.offset}, and this "
                f"release reads format {row_format}. Upgrade crosswire, or the detector, to the "
                "newer release that wrote it"
            )
