"""What is kept on a person."""

from struct import iter_unpack
from typing import Any

import msgspec

from crosswire.agents import State
from crosswire.agents.finance.events import Value
from crosswire.agents.finance.trail import ANY_CONTENT, MARK, NO_ID, Trail


class Fact(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    value: Value | None
    """None if the field was skipped."""
    time: int | float
    """A whole one takes half the room as an int."""
    event: str = ""
    """The id of the event that last stated it, or empty if that is `Person.first_event`."""
    scope: str = ""
    """For an amount from a sentence: whether it is joint, after tax, or maybe only a part."""
    has_changed: bool = False
    """Whether it replaced an earlier value, other than a mistyped one."""


class Forgotten(msgspec.Struct, array_like=True, gc=False):
    id: str
    time: float
    """The latest time of any request. Older events are ignored."""
    digests: str
    """Of the requests that have been met."""


class Question(msgspec.Struct, array_like=True, gc=False):
    """A change that waits for the person to say yes in their next message."""

    field: str
    value: Value
    quote: str
    event: str


class Person(msgspec.Struct, array_like=True, gc=False):
    facts: dict[str, Fact]
    """In the order in which they were last stated."""
    trail: Trail
    forgotten: Forgotten | None = None
    question: Question | None = None
    first_event: str = ""
    """Most facts come in a person's first event, so its id is stored once for them all."""

    def known(self) -> dict[str, Value]:
        """The values, most recently stated first."""
        facts = sorted(self.facts.items(), key=lambda each: each[1].time)[::-1]
        return {field: fact.value for field, fact in facts if fact.value is not None}

    def event_of(self, fact: Fact) -> str:
        """The id of the event that stated a fact."""
        return fact.event or self.first_event


PERSON = State(Person, "person")


def from_format_1(row: list[Any]) -> list[Any]:
    """Its marks had no content, so they match by id alone, and one with no id matches nothing."""
    facts, _, trail, forgotten = row
    marks = [
        (*mark, ANY_CONTENT) for mark in iter_unpack("<dI", forgotten[3] if forgotten else b"")
    ]
    marks += [(time, id, ANY_CONTENT + (id == NO_ID)) for time, id in iter_unpack("<dI", trail)]
    latest = max((time for time, _, _ in marks), default=Trail().latest)
    return [
        {field: fact[:3] for field, fact in facts.items()},
        Trail(b"".join(MARK.pack(*mark) for mark in marks), latest, complete_from=latest),
        forgotten and forgotten[:3],
    ]
