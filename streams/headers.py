"""The Kafka headers of alerts and of repartitioned records.

An alert's cause is the input record that raised it. A record that arrives on a partition which does
not own its key is repartitioned, and its `moved_*` headers say where it was first published.
"""

from functools import lru_cache

import msgspec

from crosswire.schemas.alerts import Alert
from crosswire.streams.kafka.records import Headers, Position, Record

CAUSE_TOPIC, CAUSE_PARTITION, CAUSE_OFFSET = "cause_topic", "cause_partition", "cause_offset"
_JUDGED_OFFSET, _REPARTITIONS = "judged_offset", "repartitions"
_OFFSET_BITS = 48
SEQUENCE = "crosswire_sequence"
_MOVED = "moved_"
_MOVED_KEY, _MOVED_TOPIC, _MOVED_TIME = "moved_key", "moved_from_topic", "moved_timestamp"
_MOVED_PARTITION, _MOVED_OFFSET = "moved_from_partition", "moved_from_offset"
_MOVED_UNORDERED = "moved_unordered"
_VERSION, _JSON = ("ce_specversion", b"1.0"), ("content-type", b"application/json")


class Origin(msgspec.Struct, frozen=True, gc=False):
    """Where a record was first published."""

    partition: int
    offset: int
    topic: str | None = None
    """A source topic. None is the detector's own input."""


class Unordered(msgspec.Struct, frozen=True, gc=False):
    """The headers of a repartitioned record that has yet to be put in order."""

    key: bytes
    origin: Origin
    timestamp: int
    event_time: float


def alert_headers(alert: Alert, place: Headers) -> Headers:
    """Return CloudEvents headers (binary mode), then `place`, which says what raised it."""
    type, source = _type_and_source(alert["detector"], alert["type"])
    id, time = ("ce_id", alert["id"].encode()), ("ce_time", alert["time"].encode())
    return [_VERSION, id, type, source, time, _JSON, *place]


def place_headers(partition: int, offset: int, topic: str | None = None) -> Headers:
    """Return the headers that say where an alert's cause was published."""
    place = [(CAUSE_PARTITION, b"%d" % partition), (CAUSE_OFFSET, b"%d" % offset)]
    return [*place, (CAUSE_TOPIC, topic.encode())] if topic else place


def cause_headers(cause: Record, partition: int, source_topic: str | None) -> Headers:
    """Say where a record was published and, if repartitioned, at which offset it was processed."""
    if cause.headers and not source_topic and (origin := moved_from(cause)):
        place = place_headers(origin.partition, origin.offset, origin.topic)
        return [*place, (_JUDGED_OFFSET, b"%d" % cause.offset)]
    return place_headers(partition, cause.offset, source_topic)


def timer_headers(position: int) -> Headers:
    """Return the headers of a timer's alert, which has no cause and follows the last record."""
    return [(_JUDGED_OFFSET, b"%d" % max(0, position - 1))]


def repartitions_header(count: int) -> tuple[str, bytes]:
    """Count the repartitions, since each can move a key to a partition with lower offsets."""
    return _REPARTITIONS, b"%d" % count


def cause_of(alert: Record) -> Position | None:
    """Return where in the detector's own input an alert's cause was published, if it was there."""
    headers = dict(alert.headers)
    try:
        position = Position(int(headers[CAUSE_PARTITION]), int(headers[CAUSE_OFFSET]))
    except (KeyError, TypeError, ValueError):
        return None
    return None if CAUSE_TOPIC in headers else position


def input_offset_of(alert: Record) -> int:
    """Return the offset at which the cause was processed. It orders a key's alerts over topics.

    Its high bits count the detector's repartitions, so that it never goes back.
    """
    headers = dict(alert.headers)
    offset = headers.get(_JUDGED_OFFSET) or headers.get(CAUSE_OFFSET) or b""
    count = headers.get(_REPARTITIONS) or b""
    earlier = int(count) << _OFFSET_BITS if count.isdigit() and len(count) < 5 else 0
    return earlier + (int(offset) if offset.isdigit() else 0)


def moved_headers(key: bytes, origin: Origin, record: Record) -> Headers:
    """Return a repartitioned record's headers, which keep those of `record` and its timestamp."""
    headers = [
        (_MOVED_KEY, key),
        (_MOVED_PARTITION, b"%d" % origin.partition),
        (_MOVED_OFFSET, b"%d" % origin.offset),
    ]
    if origin.topic:
        headers.append((_MOVED_TOPIC, origin.topic.encode()))
    headers.append((_MOVED_TIME, b"%d" % first_timestamp(record)))
    if record.headers:
        headers += [each for each in record.headers if not each[0].startswith(_MOVED)]
    return headers


def sequence_of(record: Record) -> int:
    """Return a number that follows the order of publishing, in nanoseconds since the epoch."""
    for name, value in record.headers:
        if name == SEQUENCE and value and value.isdigit() and len(value) < 20:
            return int(value)
    return first_timestamp(record) * 1_000_000


def unordered_header(event_time: float) -> tuple[str, bytes]:
    return _MOVED_UNORDERED, b"%r" % event_time


def as_unordered(record: Record) -> Unordered | None:
    """Read the headers of a record that is to be reordered. Such a record has no Kafka key."""
    if record.key or not record.headers:
        return None
    headers = dict(record.headers)
    try:
        origin = _origin(headers)
        timestamp, event_time = int(headers[_MOVED_TIME]), float(headers[_MOVED_UNORDERED])
        return Unordered(headers[_MOVED_KEY] or b"?", origin, timestamp, event_time)
    except (KeyError, TypeError, ValueError):
        return None


def in_order(headers: Headers) -> Headers:
    """Return a reordered record's headers, less the one that asked for reordering."""
    return [each for each in headers if each[0] != _MOVED_UNORDERED]


def moved_key(record: Record) -> bytes | None:
    """Return the key by which a record was repartitioned, or None if it was not."""
    return dict(record.headers).get(_MOVED_KEY) if record.headers else None


def moved_from(record: Record) -> Origin | None:
    """Return where a record was first published, or None if it was not repartitioned."""
    headers = dict(record.headers)
    try:
        return _origin(headers) if _MOVED_OFFSET in headers else None
    except (KeyError, TypeError, ValueError):
        return None


def first_timestamp(record: Record) -> int:
    """Return the timestamp that a record had before it was repartitioned, if it was."""
    stamp = dict(record.headers).get(_MOVED_TIME) if record.headers else None
    return int(stamp) if stamp and stamp.isdigit() and len(stamp) < 20 else record.timestamp


@lru_cache(maxsize=1_024)
def _type_and_source(detector: str, type: str) -> Headers:
    return [
        ("ce_type", f"crosswire.{detector}.{type}".encode()),
        ("ce_source", f"/crosswire/{detector}".encode()),
    ]


def _origin(headers: dict[str, bytes]) -> Origin:
    topic = (headers.get(_MOVED_TOPIC) or b"").decode(errors="replace") or None
    return Origin(int(headers[_MOVED_PARTITION]), int(headers[_MOVED_OFFSET]), topic)
