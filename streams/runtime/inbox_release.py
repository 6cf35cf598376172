"""Decides when a task may apply the forwarded events that it holds."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.offsets import end_offsets
from crosswire.streams.kafka.records import Partition
from crosswire.streams.runtime.barrier import Backoff, read_to_end, wait_for_commits
from crosswire.streams.runtime.context import DetectorBinding, WorkerContext
from crosswire.streams.runtime.inbox import EndOffsets
from crosswire.streams.runtime.task_state import TaskState

STALL_SECONDS = 30.0
"""A partition that makes no progress for this long no longer holds the others' events up."""
_PAUSE = 0.05


class _CannotWaitError(Exception):
    """Too much is held, or some partition has stalled."""


async def release_forwarded(
    binding: DetectorBinding,
    state: TaskState,
    context: WorkerContext,
    commit: Callable[[], Awaitable[None]],
) -> None:
    """Run until cancelled."""
    inbox = state.inbox
    while True:
        await asyncio.sleep(_PAUSE)
        if not inbox:
            continue
        if not inbox.is_releasing:
            try:
                inbox.release(await _complete_ends(context.lookups, state))
            except _CannotWaitError:
                inbox.release(inbox.oldest_ends(0.5 if inbox.is_full else 1))
        while inbox.is_releasing:
            async with context.scheduler.time_slice() as seconds:
                state.apply_forwarded(binding.processor, time.monotonic() + seconds)
            if state.is_full or not inbox.is_releasing:
                await commit()


async def _complete_ends(cluster: Cluster, state: TaskState) -> EndOffsets:
    """Return the input's present ends, once the inbox has all that earlier records forwarded."""
    # What is held is due in any case, since its partitions may have been recreated.
    due = state.inbox.oldest_ends(1)
    partitions = await cluster.partitions(state.partitions.event_topics)
    ends = await _wait_for_ends(cluster, state, partitions)
    for _ in range(2):  # a record can be repartitioned, and then copied again in its turn
        await _wait_for_ends(cluster, state, partitions)
    home, inbox = state.partitions.home, state.partitions.inbox
    assert inbox
    await read_to_end(cluster, state, inbox, _LimitedBackoff(state))
    for (topic, number), offset in ends.items():
        offsets = due.setdefault("" if topic == home.topic else topic, {})
        offsets[number] = max(offset, offsets.get(number, 0))
    return due


async def _wait_for_ends(
    cluster: Cluster, state: TaskState, partitions: list[Partition]
) -> dict[Partition, int]:
    ends = await end_offsets(cluster, partitions, committed=True)
    await wait_for_commits(cluster, state, ends, _LimitedBackoff(state))
    return ends


class _LimitedBackoff(Backoff):
    """Pauses more briefly, and raises _CannotWaitError if the inbox fills or progress stops."""

    def __init__(self, state: TaskState) -> None:
        super().__init__()
        self._state = state
        self._progress: object = None
        self._changed_at = self._began

    async def pause(self, progress: object) -> None:
        now = time.monotonic()
        if progress != self._progress:
            self._progress, self._changed_at = progress, now
        if self._state.inbox.is_full or now - self._changed_at > STALL_SECONDS:
            raise _CannotWaitError
        await asyncio.sleep(min(max((now - self._began) / 10, 0.01), _PAUSE))
