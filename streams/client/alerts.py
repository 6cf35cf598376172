"""Decodes the records of the alert topics."""

from collections.abc import Iterable, Iterator

import msgspec

from crosswire.schemas.alerts import Alert, EncodedAlert
from crosswire.streams.headers import input_offset_of
from crosswire.streams.kafka.records import Partition, Record

_decode_alert = msgspec.json.Decoder(Alert).decode


class StoredAlert(msgspec.Struct):
    """An alert, and where it is in Kafka."""

    alert: Alert
    record: Record
    partition: Partition

    @property
    def key(self) -> str:
        return self.alert["key"]

    @property
    def timestamp(self) -> int:
        return self.record.timestamp

    @property
    def input_offset(self) -> int:
        return input_offset_of(self.record)


def alerts_in(records: Iterable[Record]) -> Iterator[EncodedAlert]:
    """Yield each alert with its JSON, and skip any record that is not an alert."""
    for record in records:
        if alert := alert_in(record):
            yield alert, record.value or b""


def alert_in(record: Record) -> Alert | None:
    try:
        return _decode_alert(record.value or b"")
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
