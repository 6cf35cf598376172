"""What is read of an alert to index it, and the fixed-width entry under which it is indexed."""

import struct
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from crosswire.schemas.alerts import Kind, Severity, Status
from crosswire.streams.client.erasures import DIGEST_BYTES, digest
from crosswire.streams.headers import input_offset_of
from crosswire.streams.kafka.records import Record

_FACET_BYTES = 4
_LAYOUT = struct.Struct(f">QQQ{DIGEST_BYTES}s{DIGEST_BYTES}s{_FACET_BYTES}sI")
ENTRY_BYTES = _LAYOUT.size


class Facet(NamedTuple):
    """All that a filter tests of an alert, apart from its key, its time and its words."""

    kind: Kind
    type: str
    severity: Severity
    status: Status
    is_for_server: bool


class _Detail(msgspec.Struct):
    audience: Any = None


class Summary(msgspec.Struct):
    """An alert without its bulk."""

    id: str
    case_id: str
    kind: Kind
    type: str
    status: Status
    severity: Severity
    key: str
    time: datetime
    reason: str
    detail: _Detail

    @property
    def facet(self) -> Facet:
        is_for_server = self.detail.audience == "server"
        return Facet(self.kind, self.type, self.severity, self.status, is_for_server)


class IndexEntry(NamedTuple):
    """Entries sort by when their alerts were raised.

    An entry depends only on its record, so order and paging cursors survive a rebuild.
    """

    timestamp: int
    input_offset: int
    """The offset at which the worker processed the event that caused the alert."""
    offset: int
    id: bytes
    key: bytes
    facet: bytes
    size: int

    @classmethod
    def of(cls, alert: Summary, record: Record) -> "IndexEntry":
        return cls(
            max(record.timestamp, 0),
            input_offset_of(record),
            record.offset,
            digest(alert.id),
            digest(alert.key),
            facet_code(alert.facet),
            len(record.value or b""),
        )

    @classmethod
    def unpack(cls, packed: bytes) -> "IndexEntry":
        """Decode a member of a sorted set, which ends with the packed entry."""
        return cls._make(_LAYOUT.unpack(packed[-ENTRY_BYTES:]))

    def pack(self) -> bytes:
        return _LAYOUT.pack(*self)


summarize = msgspec.json.Decoder(Summary).decode


def summaries_in(records: Iterable[Record]) -> Iterator[tuple[Summary, Record]]:
    """Yield each alert's summary with its record, and skip any record that is not an alert."""
    for record in records:
        try:
            yield summarize(record.value or b""), record
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            continue


@lru_cache(maxsize=4096)
def facet_code(facet: Facet) -> bytes:
    return digest(repr(facet))[:_FACET_BYTES]
