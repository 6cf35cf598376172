"""The headers that alerts and moved records carry."""

from crosswire.schemas.alerts import Alert
from crosswire.streams.records import Headers, Position, Record

CAUSE_PARTITION, CAUSE_OFFSET = "cause_partition", "cause_offset"
JUDGED_OFFSET = "judged_offset"
_MOVED_KEY = "moved_key"
_MOVED_PARTITION, _MOVED_OFFSET = "moved_from_partition", "moved_from_offset"


def alert_headers(alert: Alert, cause: Position | None) -> Headers:
    """CloudEvents in binary mode, and where the cause was published. An expiry has no place."""
    headers = [
        ("ce_specversion", b"1.0"),
        ("ce_id", alert["id"].encode()),
        ("ce_type", f"crosswire.{alert['detector']}.{alert['type']}".encode()),
        ("ce_source", f"/crosswire/{alert['detector']}".encode()),
        ("ce_time", alert["time"].encode()),
        ("content-type", b"application/json"),
    ]
    if cause:
        headers += (CAUSE_PARTITION, b"%d" % cause[0]), (CAUSE_OFFSET, b"%d" % cause[1])
    return headers


def cause_of(alert: Record) -> Position | None:
    """Where the event that raised an alert was published."""
    return _position(alert, CAUSE_PARTITION, CAUSE_OFFSET)


def judged_offset(alert: Record) -> int:
    """Its cause's offset on the key's own partition, which orders a key's alerts across topics."""
    headers = dict(alert.headers)
    offset = headers.get(JUDGED_OFFSET) or headers.get(CAUSE_OFFSET) or b""
    return int(offset) if offset.isdigit() else 0


def moved_headers(key: bytes, origin: Position) -> Headers:
    return [
        (_MOVED_KEY, key),
        (_MOVED_PARTITION, b"%d" % origin.partition),
        (_MOVED_OFFSET, b"%d" % origin.offset),
    ]


def moved_key(record: Record) -> bytes | None:
    """The key for which a record was moved, if it was."""
    return dict(record.headers).get(_MOVED_KEY) if record.headers else None


def origin_of(record: Record, partition: int) -> Position:
    """Where an input record was first published."""
    first = _position(record, _MOVED_PARTITION, _MOVED_OFFSET) if record.headers else None
    return first or Position(partition, record.offset)


def _position(record: Record, partition_header: str, offset_header: str) -> Position | None:
    headers = dict(record.headers)
    try:
        return Position(int(headers[partition_header]), int(headers[offset_header]))
    except (KeyError, TypeError, ValueError):
        return None
