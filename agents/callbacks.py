"""Calls the methods of a detector for which there is no record to refuse, such as `on_timer`."""

import logging
from collections.abc import Callable

from crosswire.agents.context import Context
from crosswire.schemas.errors import where_raised
from crosswire.streams.state.keyed_state import StateStore

Callback = Callable[[], bool | None]

log = logging.getLogger("crosswire")


def without_forwarding(call: Callback, ctx: Context) -> bool | None:
    count = len(ctx.forwarded)
    try:
        result = call()
        if len(ctx.forwarded) > count:
            raise RuntimeError("only `process` may forward an event")
        return result
    finally:
        del ctx.forwarded[count:]


def guarded(call: Callback, detector: str, ctx: Context, store: StateStore) -> bool | None:
    """A call that fails is undone and dropped, since it would otherwise block its key."""
    mark, raised = len(store.undo_log), len(ctx.alerts)
    ctx.time = ctx.event.time
    try:
        return without_forwarding(call, ctx)
    except Exception as error:
        store.undo(mark)
        store.drop_cached(store.key)
        del ctx.alerts[raised:]
        log.error("a timer of the %s detector failed: %s", detector, origin(error))
        return None


def origin(error: Exception) -> str:
    """An error's type and line only, since its message may quote an event."""
    return f"{type(error).__name__} at {where_raised(error)}"
