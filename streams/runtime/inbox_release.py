"""Decides when a task may apply the forwarded events that it holds."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.offsets import end_offsets
from crosswire.streams.kafka.records import Partition
from crosswire.streams.runtime.barrier import processed_offsets
from crosswire.streams.runtime.context import DetectorBinding, WorkerContext
from crosswire.streams.runtime.inbox import Cut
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
                inbox.release(await _complete_cut(context.lookups, state))
            except _CannotWaitError:
                inbox.release(inbox.oldest_cut(0.5 if inbox.is_full else 1))
        while inbox.is_releasing:
            async with context.scheduler.time_slice() as seconds:
                state.apply_forwarded(binding.processor, time.monotonic() + seconds)
            if state.is_full or not inbox.is_releasing:
                await commit()


async def _complete_cut(cluster: Cluster, state: TaskState) -> Cut:
    """Return the input's present ends, once all that stems from the records before them is held."""
    cut = state.inbox.oldest_cut(1)  # in case the partitions that these came from were recreated
    partitions = await cluster.partitions(state.partitions.event_topics)
    ends = await _wait_for_ends(cluster, state, partitions)
    for _ in range(2):  # a record can be repartitioned, and then copied again in its turn
        await _wait_for_ends(cluster, state, partitions)
    # A commit's records are written before its offsets, so all that was sent here is before this.
    home, inbox = state.partitions.home, state.partitions.inbox
    assert inbox
    end, patience = (await end_offsets(cluster, [inbox]))[inbox], _Patience(state)
    while (position := state.cursors[inbox].position) < end:
        await patience.wait(position)
    for (topic, number), offset in ends.items():
        offsets = cut.setdefault("" if topic == home.topic else topic, {})
        offsets[number] = max(offset, offsets.get(number, 0))
    return cut


async def _wait_for_ends(
    cluster: Cluster, state: TaskState, partitions: list[Partition]
) -> dict[Partition, int]:
    ends, patience = await end_offsets(cluster, partitions, committed=True), _Patience(state)
    for topic, group in state.partitions.groups.items():
        wanted = {each: end for each, end in ends.items() if each.topic == topic and end}
        while wanted:
            processed = await processed_offsets(cluster, group, wanted)
            if wanted := {each: end for each, end in wanted.items() if processed[each] < end}:
                await patience.wait([processed[each] for each in wanted])
    return ends


class _Patience:
    def __init__(self, state: TaskState) -> None:
        self._state = state
        self._progress: object = None
        self._began = self._changed_at = time.monotonic()

    async def wait(self, progress: object) -> None:
        """Pause, or raise _CannotWaitError. `progress` changes for as long as waiting helps."""
        now = time.monotonic()
        if progress != self._progress:
            self._progress, self._changed_at = progress, now
        if self._state.inbox.is_full or now - self._changed_at > STALL_SECONDS:
            raise _CannotWaitError
        await asyncio.sleep(min(max((now - self._began) / 10, 0.01), _PAUSE))
