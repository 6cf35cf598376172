"""Tells a task when no event that Kafka had at some moment is still on its way to it."""

import asyncio
from collections.abc import Callable, Collection, Mapping

from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.offsets import end_offsets, group_offsets
from crosswire.streams.kafka.records import Partition
from crosswire.streams.runtime.task_state import TaskState
from crosswire.streams.state.progress import WorkerNote

_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 1.0


async def wait_for_earlier_events(cluster: Cluster, state: TaskState) -> dict[Partition, int]:
    """Return once the task has processed every event of its keys that was written before the call.

    Such an event can be in a backlog, in an open transaction, or on another task's partition and
    yet to be repartitioned. The result is the end offset that each partition had at the call.
    """
    home, groups = state.partitions.home, state.partitions.groups
    ends = await end_offsets(cluster, await cluster.partitions(groups))
    for topic, group in groups.items():
        await _wait_for_commits(cluster, group, {p: e for p, e in ends.items() if p.topic == topic})
    end = await _wait_for_home(cluster, state)
    if state.reorder_buffer.newest >= 0:  # what is held is appended once more before its turn
        await _wait_for_commits(cluster, groups[home.topic], {home: end})
        await _wait_for_home(cluster, state)
    return ends


async def wait_for_held_records(cluster: Cluster, state: TaskState) -> None:
    """Return once a new record cannot overtake any that has been read from the source topic.

    That is so when every home has let go of what it held, and this task has processed its share.
    """
    home, groups = state.partitions.home, state.partitions.groups
    if topic := state.partitions.source_topic:
        await _wait_for_commits(cluster, groups[topic], state.source_positions)
    homes = [home._replace(number=number) for number in range(state.partitions.task_count)]
    await _wait_for_commits(cluster, groups[home.topic], await end_offsets(cluster, homes))
    await _wait_for_home(cluster, state)


async def processed_offsets(
    cluster: Cluster, group: str, partitions: Collection[Partition]
) -> dict[Partition, int]:
    """How far the workers have committed. An offset that was set by hand proves nothing."""
    committed = await group_offsets(cluster, group, partitions) if partitions else {}
    found = {each: WorkerNote.decode(note).position(at) for each, (at, note) in committed.items()}
    return {each: found.get(each, 0) for each in partitions}


async def _wait_for_commits(cluster: Cluster, group: str, ends: Mapping[Partition, int]) -> None:
    ahead, pause = {each: end for each, end in ends.items() if end}, _backoff()
    while ahead:
        processed = await processed_offsets(cluster, group, ahead)
        ahead = {each: end for each, end in ahead.items() if processed[each] < end}
        await asyncio.sleep(pause() if ahead else 0)


async def _wait_for_home(cluster: Cluster, state: TaskState) -> int:
    """Read up to the home's end. What a commit moves here is written before its offsets show."""
    home = state.partitions.home
    end, pause = (await end_offsets(cluster, [home]))[home], _backoff()
    while state.cursors[home].position < end:  # noqa: ASYNC110
        await asyncio.sleep(pause())
    return end


def _backoff() -> Callable[[], float]:
    """Pause for a quarter of the time waited so far."""
    loop = asyncio.get_running_loop()
    began = loop.time()
    return lambda: min(max((loop.time() - began) / 4, _FIRST_PAUSE), _LONGEST_PAUSE)
