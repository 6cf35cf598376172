"""Lets a task wait until it has processed every event that Kafka had at some moment."""

import asyncio
import time
from collections.abc import Mapping

from crosswire.streams.client.worker_offsets import worker_offsets
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.offsets import end_offsets
from crosswire.streams.kafka.records import Partition
from crosswire.streams.runtime.task_state import TaskState

_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 1.0


class Backoff:
    """Paces one wait: each pause is a quarter of the time waited so far."""

    def __init__(self) -> None:
        self._began = time.monotonic()

    async def pause(self, progress: object) -> None:
        """`progress` changes whenever the wait has come nearer to its end."""
        waited = time.monotonic() - self._began
        await asyncio.sleep(min(max(waited / 4, _FIRST_PAUSE), _LONGEST_PAUSE))


async def wait_for_earlier_events(cluster: Cluster, state: TaskState) -> None:
    """Return once the task has processed every event of its keys that was written before the call.

    Such an event can be in a backlog, in an open transaction, or on another task's partition and
    yet to be repartitioned.
    """
    home = state.partitions.home
    ends = await end_offsets(cluster, await cluster.partitions(state.partitions.groups))
    await wait_for_commits(cluster, state, ends, Backoff())
    end = await read_to_end(cluster, state, home, Backoff())
    if state.reorder_buffer.newest >= 0:  # what is held is appended once more before its turn
        await wait_for_commits(cluster, state, {home: end}, Backoff())
        await read_to_end(cluster, state, home, Backoff())


async def wait_for_held_records(cluster: Cluster, state: TaskState) -> None:
    """Return once a new record cannot overtake any that has been read from the source topic.

    That is so when every task has emptied its reorder buffer of them, and this one has processed
    its share.
    """
    home = state.partitions.home
    await wait_for_commits(cluster, state, state.source_positions, Backoff())
    homes = [home._replace(number=number) for number in range(state.partitions.task_count)]
    await wait_for_commits(cluster, state, await end_offsets(cluster, homes), Backoff())
    await read_to_end(cluster, state, home, Backoff())


async def wait_for_commits(
    cluster: Cluster, state: TaskState, ends: Mapping[Partition, int], backoff: Backoff
) -> None:
    """Return once the detector's tasks, on whichever worker, have committed up to `ends`."""
    for topic, group in state.partitions.groups.items():
        behind = {each: 0 for each, end in ends.items() if each.topic == topic and end}
        while behind:
            found = await worker_offsets(cluster, group, behind)
            positions = {each: found[each].position if each in found else 0 for each in behind}
            if behind := {each: at for each, at in positions.items() if at < ends[each]}:
                await backoff.pause(behind)


async def read_to_end(
    cluster: Cluster, state: TaskState, source: Partition, backoff: Backoff
) -> int:
    """Wait until the task has read one of its partitions up to the present end, and return that.

    A commit's records are written before its offsets show. So after `wait_for_commits`, the task
    then has all that those commits sent to it.
    """
    end = (await end_offsets(cluster, [source]))[source]
    while (position := state.cursors[source].position) < end:
        await backoff.pause(position)
    return end
