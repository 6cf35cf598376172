"""A key's timers. They are one row of its state, so they are undone and restored with the rest."""

import msgspec

from crosswire.streams.state.keyed_state import State

MOST_TIMERS = 1_000


class Timer(msgspec.Struct, array_like=True, gc=False):
    due: float
    wait: float
    """How far ahead it was when it was set."""
    cause: str
    """The id of the event that set it."""


TIMERS = State(dict[str, Timer], "#timers")


def earliest(timers: dict[str, Timer]) -> tuple[str, Timer]:
    if len(timers) == 1:
        (only,) = timers.items()
        return only
    return min(timers.items(), key=lambda named: (named[1].due, named[0]))
