"""Finds a detector's fields among the names that a producer used, for files and topics alike."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw, inspect

from crosswire.schemas.dates import is_clock_alone
from crosswire.schemas.envelopes import (
    CLOUD_EVENT_ATTRIBUTES,
    Envelope,
    Headers,
    check_has_event,
    check_is_not_deleted,
    envelope_of,
    header_defaults,
    with_schema_id,
)
from crosswire.schemas.kinds import Kind, fields_of, kind_of
from crosswire.schemas.members import (
    EMPTY,
    NULL,
    Members,
    encode,
    members_of,
    object_in,
    text_of,
    value_at,
    value_of,
    with_defaults,
    with_value,
)
from crosswire.schemas.names import DELETED, bare, is_time, usual_names
from crosswire.schemas.rules import unknown_name
from crosswire.schemas.streams import Stream
from crosswire.schemas.times import flattened_time

Path = tuple[str, ...]

FACTS = "facts"
"""In a stream with this field, any other name that is mapped or heads a column is a fact."""

_LAYOUTS_KEPT = 256
_MOST_ENVELOPES = 3
_FIRST_BYTES = {"text": b'"', "name": b'"-0123456789', "value": b'"-0123456789tf'}
_LABELS = ("name", "title", "main", "rendered")


class Layout(NamedTuple):
    """Where one set of names has the fields."""

    sources: dict[str, Path]
    """For each field that is there, the way to it."""
    moves: list[tuple[str, Path]]
    """Those of `sources` that are not where the detector looks."""
    dropped: list[str]
    """The names that have no place once the fields have moved."""
    date: str | None
    """The name of a date beside the time, which may then be only a time of day."""


class FieldMap:
    """Finds each field under the name mapped to it, else its own name, else a usual one.

    `record_type` is called only when needed, since it may have to import a detector.
    """

    def __init__(
        self,
        stream: Stream,
        record_type: Callable[[], Any] = lambda: None,
        mapped: Mapping[str, str] | None = None,
    ) -> None:
        self.stream = stream
        self._record_type = record_type
        self._is_article = stream.hint_field == "title"
        self.mapped = dict(stream.fields)
        self.mapped |= {self.field_named(field): path for field, path in (mapped or {}).items()}
        self.layout = lru_cache(_LAYOUTS_KEPT)(self._lay_out)

    @cached_property
    def kinds(self) -> Mapping[str, Kind]:
        """The detector's fields, from the types of its records."""
        kinds = {field.encode_name: kind_of(field.type) for field in self._fields}
        if self.stream.has_key:
            kinds[self.stream.key_field] = "name"
        return kinds | {self.stream.time_field: "text"}

    @cached_property
    def takes_facts(self) -> bool:
        return self.kinds.get(FACTS) == "nested"

    def field_named(self, name: str) -> str:
        """The field that a user means by `name`."""
        if name == "time":
            return self.stream.time_field
        return next((field for field in self.kinds if bare(field) == bare(name)), name)

    def faults(self) -> Iterator[str]:
        """Name each mapped field that the detector does not have."""
        for field in self.mapped:
            if field not in self.kinds and not self.takes_facts:
                yield unknown_name("fields", field, self.kinds, "field")

    def find(self, field: str, names: Sequence[str]) -> Path | None:
        if field in self.mapped and (path := path_to(self.mapped[field], names)):
            return path
        taken = {bare(name) for name in self.mapped.values()}
        for name in (field, *usual_names(field, self._is_article)):
            if bare(name) not in taken and (path := path_to(name, names)):
                return path
        return None

    def fits(self, has: Callable[[str], bool]) -> bool:
        """Whether some kind of record has all that it requires. Any can be given a `time`."""
        time_field = self.stream.time_field
        return (time_field == "time" or has(time_field)) and any(
            all(has(f.encode_name) for f in fields if f.required and f.encode_name != "time")
            for fields in fields_of(self._record_type())
        )

    def read(self, members: Members) -> tuple[Members, str]:
        """Return the event with its fields in place, and the envelope that it was in, if any.

        `members` is left as it is, and is itself returned if nothing needs to change.
        """
        members, wrapper, defaults = self._opened(members)
        layout, time_field = self.layout(*members), self.stream.time_field
        if DELETED in layout.dropped:
            check_is_not_deleted(members)
        if (path := layout.sources.get("time")) and value_at(members, path) in EMPTY:
            timed = {n: v for n, v in members.items() if v not in EMPTY or not is_time(n)}
            if "time" in self.layout(*timed).sources:  # another of its names has a value
                members, layout = timed, self.layout(*timed)
        date = text_of(members[layout.date]) if layout.date else ""
        if layout.moves or layout.dropped:
            members = self._moved(members, layout)
        if defaults:
            members = with_defaults(members, defaults)
        if bytes(time := value_of(members, time_field))[0] in b"[{":
            with suppress(ValueError, TypeError, ArithmeticError):
                members = with_value(members, time_field, flattened_time(msgspec.json.decode(time)))
        elif date and (clock := text_of(time)) and is_clock_alone(clock):
            members = with_value(members, time_field, f"{date} {clock}")
        return members, wrapper

    def read_record(
        self, value: bytes | None, headers: Headers, timestamp: int
    ) -> tuple[bytes, str]:
        """Return a Kafka record's value, with a time if it had none, and its envelope's name."""
        members = members_of(value := with_schema_id(value, headers))
        if self.stream.time_field != "time" or members.get("time", NULL) not in EMPTY:
            return value, ""
        members, wrapper = self.read(members)
        if members.get("time", NULL) in EMPTY:
            members = with_defaults(members, header_defaults(headers, timestamp))
        return encode(members), wrapper

    def tidied(self, members: Members) -> Members:
        """Drop the empty strings that stand for unset values, and unwrap objects such as a
        `source` of {"id": null, "name": "Wire"}.
        """
        tidy = dict(members)
        for field, kind in self.kinds.items():
            if kind not in ("nested", "any") and field in members:
                tidy[field] = _unwrapped(members[field])
                if kind != "text" and tidy[field] in EMPTY and field not in self._required:
                    del tidy[field]
        return tidy

    def key_of(self, raw: bytes) -> str | None:
        """The key of a record that may have been refused, if it can be told."""
        return (self.scalar_of(raw, self.stream.key_field) or "").strip() or None

    def scalar_of(self, raw: bytes, field: str) -> str | None:
        """A field's text or digits in a record that may have been refused."""
        with suppress(ValueError):
            members, _ = self.read(members_of(raw))
            return text_of(_unwrapped(value_of(members, field))) or None
        return None

    @cached_property
    def _fields(self) -> list[inspect.Field]:
        return [field for fields in fields_of(self._record_type()) for field in fields]

    @cached_property
    def _required(self) -> set[str]:
        return {field.encode_name for field in self._fields if field.required}

    @cached_property
    def _roots(self) -> set[str]:
        return {path.partition(".")[0] for path in (*self.kinds, *self.mapped.values())}

    @cached_property
    def _from_envelope(self) -> list[str]:
        wanted = {field for field, kind in self.kinds.items() if kind == "any"}
        wanted |= {self.stream.time_field} - {"time"}  # which an envelope only fills in
        wanted |= {path.partition(".")[0] for path in wanted}
        return sorted(wanted | (CLOUD_EVENT_ATTRIBUTES - {"id"}) & {self.stream.key_field})

    def _opened(self, members: Members) -> tuple[Members, str, Members]:
        """Return what is inside any envelopes, the last one's name, and their time and id."""
        wrapper, defaults = "", Members()
        for _ in range(_MOST_ENVELOPES):
            if not (envelope := envelope_of(members)) or self._is_event_itself(members, envelope):
                break
            if envelope.member == "after" and "before" in self._roots:  # so deletes are wanted
                break
            check_has_event(members)
            if envelope.member in self._roots:  # the user's paths lead into it
                break
            # A declared rule may ask for a CloudEvent's `type`, or for Debezium's `op`.
            outer = {name: members[name] for name in self._from_envelope if name in members}
            wrapper, members = envelope.name, outer | envelope.event
            defaults |= envelope.defaults
        return members, wrapper, defaults

    def _is_event_itself(self, members: Members, envelope: Envelope) -> bool:
        """Whether it only looks like an envelope, as an audit record with `op` and `after` does."""
        field = self.stream.hint_field or self.stream.key_field
        if field in CLOUD_EVENT_ATTRIBUTES and "specversion" in members:
            return False
        return bool(text_of(value_of(members, field))) and (
            "time" in members or value_of(envelope.event, field) == NULL
        )

    def _lay_out(self, *names: str) -> Layout:
        fields = [*self.kinds, *self.mapped] if self.takes_facts else self.kinds
        sources = {field: path for field in fields if (path := self.find(field, names))}
        moves = [
            (field, path)
            for field, path in sources.items()
            if ".".join(path) != field or field not in self.kinds
        ]
        # What is left of a field's other names would be refused, or read in its place next time.
        spent = {path[0] for _, path in moves}.union(
            self.kinds,
            *(usual_names(field, "rationale" in self.kinds) for field in ("rationale", "url")),
            (path.partition(".")[0] for _, path in self.stream.fields),
        )
        spent = set(map(bare, spent))
        moved = {path[0] for field, path in moves if field in self.mapped}
        kept = self.kinds.keys() - (moved - sources.keys())
        dropped = [n for n in names if (bare(n) in spent or n == DELETED) and n not in kept]
        used = {path[0] for path in sources.values()}
        date = next((name for name in names if bare(name) == "date" and name not in used), None)
        return Layout(sources, moves, dropped, date)

    def _moved(self, members: Members, layout: Layout) -> Members:
        moved, facts = dict(members), {}
        for name in layout.dropped:
            del moved[name]
        for field, path in layout.moves:
            value = value_at(members, path)
            if field not in self.kinds:
                facts[field] = value
            elif value != NULL and (field in self.mapped or self._could_be(field, value)):
                moved[field] = value
        return with_facts(moved, facts) if facts else moved

    def _could_be(self, field: str, value: Raw) -> bool:
        """Whether the value fits, so that a similar name may be taken for the field."""
        if field in self._required or field == self.stream.time_field:
            return True
        starts = _FIRST_BYTES.get(self.kinds[field])
        return starts is None or bytes(value)[0] in starts or bytes(_unwrapped(value))[0] in starts


def path_to(wanted: str, names: Sequence[str]) -> Path | None:
    """Find a name whatever its case and separators. Failing that, its dots go into an object."""
    by_bare_name = _by_bare_name(*names)
    for first, *rest in ([wanted], wanted.split(".")):
        if first in names:
            return first, *rest
        if bare(first) in by_bare_name:
            return by_bare_name[bare(first)], *rest
    return None


def with_facts(members: Members, facts: Mapping[str, object]) -> Members:
    """Add facts to those that a record has."""
    own = members.get(FACTS, NULL)
    if own != NULL and not encode(own).startswith(b"{"):
        return members  # for the detector to refuse
    return with_value(members, FACTS, {**facts, **object_in(own)})


@lru_cache(maxsize=4)
def _by_bare_name(*names: str) -> dict[str, str]:
    return {bare(name): name for name in reversed(names)}


def _unwrapped(value: Raw) -> Raw:
    """An object's name or title, or its only member, as in Avro's {"string": "oil"}."""
    inner = object_in(value)
    labels = [label for label in _LABELS if label in inner] or [*inner]
    return inner[labels[0]] if inner and (len(inner) == 1 or labels[0] in _LABELS) else value
