"""A key's timers. They are one row of its state, so they are undone and restored with the rest."""

from math import inf

import msgspec

from crosswire.streams.state.keyed_state import State

MOST_TIMERS = 1_000
LONGEST_GRACE = 60.0


class Timer(msgspec.Struct, array_like=True, gc=False):
    due: float
    wait: float
    """How far ahead it was when it was set."""
    cause: str
    """The id of the event that set it."""


TIMERS = State(dict[str, Timer], "#timers")


def grace(wait: float) -> float:
    """How long a worker waits past a due time, for an event that is still on its way."""
    return min(wait / 10, LONGEST_GRACE)


def earliest(timers: dict[str, Timer]) -> tuple[str, Timer]:
    if len(timers) == 1:
        (only,) = timers.items()
        return only
    return min(timers.items(), key=lambda named: (named[1].due, named[0]))


class NextTimer(msgspec.Struct, gc=False):
    """What is kept in memory on a key's next timer, so that most events decode none."""

    latest: float
    """The time of the key's latest event."""
    due: float = inf
    """Nothing fires before this. Events push the idle expiry later without updating it."""
    wait: float | None = None
    """None if what comes next is the idle expiry."""
