"""Fires a task's timers by the wall clock, when no event comes to fire them."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from crosswire.streams.runtime.barrier import wait_for_earlier_events
from crosswire.streams.runtime.context import DetectorBinding, WorkerContext
from crosswire.streams.runtime.task_state import TaskState

TICK = 0.25
AFTER_OUTAGE_SECONDS = 15.0
"""How long producers are given to reconnect and send what they held while Kafka was away."""
_TICKS_PER_SCHEDULING = 40  # behind its input a task fires nothing, so deadlines can wait


async def run_timers(
    binding: DetectorBinding,
    state: TaskState,
    context: WorkerContext,
    is_behind: Callable[[], bool],
    commit: Callable[[], Awaitable[None]],
) -> None:
    """Run until cancelled. A tick with nothing due costs the same however many timers are set."""
    arrivals, time_slice, ticks = state.arrivals, context.scheduler.time_slice, 0
    while True:
        await asyncio.sleep(TICK)
        ticks += 1
        if is_behind() and ticks % _TICKS_PER_SCHEDULING:
            continue
        waiting = len(arrivals.unscheduled)
        while waiting > 0 and arrivals.unscheduled:  # those that come meanwhile must not hold it up
            async with time_slice() as seconds:
                before = len(arrivals.unscheduled)
                state.schedule_timers(binding.processor, time.monotonic() + seconds)
                waiting -= before - len(arrivals.unscheduled)
        if arrivals.next_deadline > (now := context.clock()):
            continue
        await wait_for_earlier_events(context.lookups, state)
        while arrivals.next_deadline <= now and not context.had_outage(AFTER_OUTAGE_SECONDS):
            async with time_slice() as seconds:
                until = time.monotonic() + seconds
                has_fired = state.fire_timers(binding.processor, now, until)
            if has_fired:
                await commit()
