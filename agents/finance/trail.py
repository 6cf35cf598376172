"""Which events a person has sent lately, so that those that a forget erased are known again.

A mark is an event's time and a digest of its id. It owes nothing to what the event said, since
facts have so few likely values that even a short digest would give them away to a guesser.
"""

from collections.abc import Iterable
from struct import Struct

from xxhash import xxh32_intdigest

from crosswire.schemas.events import Event

MOST_MARKS = 32
NO_ID = 0

Mark = tuple[float, int]

_MARK = Struct("<dI")
_LAST_MARK, _LAST_MARKS = -_MARK.size, slice(-MOST_MARKS * _MARK.size, None)


def mark_of(event: Event) -> bytes:
    id = NO_ID if event.id == event.digest else xxh32_intdigest(event.id.encode())
    return _MARK.pack(event.time, id)


def marks_in(trail: bytes) -> list[Mark]:
    return list(_MARK.iter_unpack(trail))


def trail_of(marks: Iterable[Mark]) -> bytes:
    """The newest by time, oldest first."""
    in_order = sorted(marks, key=lambda mark: mark[0])
    return b"".join(_MARK.pack(*mark) for mark in in_order[-MOST_MARKS:])


def with_event(trail: bytes, event: Event) -> bytes:
    mark = mark_of(event)
    if not trail or event.time > _MARK.unpack_from(trail, _LAST_MARK)[0]:
        return (trail + mark)[_LAST_MARKS]
    if mark in trail:
        return trail
    # First among its equals, so that one that has dropped off does not get back in.
    return trail_of(marks_in(mark + trail))
