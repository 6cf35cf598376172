"""What is kept on a person. None of it grows with the number of their events."""

import msgspec

from crosswire.schemas.user_states import Value
from crosswire.streams.rows import RowKind

MOST_DIGESTS = 128


class Fact(msgspec.Struct, array_like=True, gc=False):
    value: Value | None
    """None if the field was skipped."""
    time: float
    event: str
    """The id of the event that last stated it."""
    digests: str
    """Of the events with an id that stated it at `time`. Any older event is late."""


class Forgotten(msgspec.Struct, array_like=True, gc=False):
    id: str
    time: float
    digests: str
    """Of the requests at `time`."""
    erased_through: float | None
    """The time of the newest erased fact, if the request was no newer."""

    def covers(self, time: float) -> bool:
        if self.erased_through is None:
            return time < self.time
        return time <= self.erased_through


class Person(msgspec.Struct, array_like=True, gc=False):
    facts: dict[str, Fact]
    """In the order in which they were last stated."""
    messages: str = ""
    """Digests of the latest texts with an id, which could read otherwise a second time."""
    forgotten: Forgotten | None = None


PERSON = RowKind("person", Person)


def with_digest(digests: str, digest: str, most: int = MOST_DIGESTS) -> str:
    return (digests + digest)[-most * len(digest) :]
