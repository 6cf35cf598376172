"""What is known of a detector without loading it."""

from typing import Literal, NamedTuple


class Stream(NamedTuple):
    """One detector's input."""

    detector: str
    name: str
    """The input topic, after the prefix."""
    key_field: str
    """The field that holds an event's key. Dots go into objects."""
    hint_field: str | None = None
    """A field that places an event here when it has no stream's key field."""
    personal: bool = False
    """Its events are about people: keep them briefly, and pass them on only when asked."""
    erasure_type: str | None = None
    """The type of the notice that says a key was erased, whose earlier alerts must then go."""
    time_field: str = "time"
    source_topic: str | None = None
    """Somebody else's topic that the detector reads too, and never writes to."""
    start: Literal["earliest", "latest"] = "earliest"
    """Where a new detector begins to read `source_topic`."""
    fields: tuple[tuple[str, str], ...] = ()
    """For a field, the dotted path that holds it in somebody else's records."""
    forwards: bool = False
    """Its events of different keys meet, so the publisher numbers them to keep their order."""
    ignores_case: bool = False
    """Keys that differ only in case are one key."""
    has_key: bool = True
    """If not, all its events are one series, and `key_field` is only a field that they have."""
