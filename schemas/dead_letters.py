"""A refused record, as it is written to a detector's dead letters."""

import msgspec

KEPT_BYTES = 512 * 1024
KEPT_CHARACTERS = 2_000


class DeadLetter(msgspec.Struct, kw_only=True):
    """A record that was refused, with where it lay and why."""

    detector: str
    topic: str
    partition: int
    offset: int
    time: str
    """When it was refused, by the worker's clock."""
    reason: str
    field: str
    expected: str
    got: str
    length: int
    """Of the whole record's value, in bytes."""
    original: bytes
    """The value's first 512 KB, in base64."""
    preview: str
    """The value's start as text, for a person to read."""
    headers: dict[str, str] = {}
    """What a redrive sends with the value, for an event that takes its time from Kafka."""

    @property
    def is_truncated(self) -> bool:
        return self.length > len(self.original)
