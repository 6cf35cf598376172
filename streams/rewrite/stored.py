"""Reads what all of a detector's tasks have committed."""

import time
from collections import defaultdict
from dataclasses import dataclass, field

from crosswire.schemas.errors import FatalError
from crosswire.schemas.streams import Stream
from crosswire.streams.client.task_count import task_count
from crosswire.streams.client.worker_offsets import worker_offsets
from crosswire.streams.headers import moved_from
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.follower import Follower
from crosswire.streams.kafka.offsets import end_offsets
from crosswire.streams.kafka.reader import Reader
from crosswire.streams.kafka.records import Partition, partition_for
from crosswire.streams.rewrite.events import Boundary
from crosswire.streams.runtime.partitions import TaskPartitions
from crosswire.streams.runtime.processor import Processor
from crosswire.streams.runtime.recovery import begin_new_partitions, check_positions
from crosswire.streams.runtime.task_state import TaskState


@dataclass
class StoredState:
    """Each task's state as it would restore it."""

    tasks: list[TaskState] = field(default_factory=list)
    processed: Boundary = field(default_factory=Boundary)
    committed_at: float = 0
    """When a task last committed, or 0 if none ever has."""

    @property
    def firsts(self) -> dict[Partition, int]:
        """Where the detector began to read each partition of its events."""
        cursors = {source: each for task in self.tasks for source, each in task.cursors.items()}
        return {source: cursors[source].first for source in self.processed.positions}

    def owner(self, key: str) -> TaskState:
        return self.tasks[partition_for(key.encode(), len(self.tasks))]


async def count_tasks(cluster: Cluster, stream: Stream) -> int:
    """Return the detector's number of tasks, or raise if it lacks a topic."""
    topics = cluster.settings.topics(stream)
    names = [*topics.names, *filter(None, [stream.source_topic])]
    counts = await cluster.partition_counts(names)
    if missing := [name for name in names if name not in counts]:
        raise FatalError(
            f"these topics of the {stream.detector} detector are missing: {', '.join(missing)}. "
            "Check --broker and --prefix, or start a worker first"
        )
    return await task_count(cluster, topics.changelog, counts[topics.changelog])


async def workers_rules(cluster: Cluster, stream: Stream) -> set[str]:
    """Return the versions of the rules under which the detector's tasks last committed."""
    inputs = await cluster.partitions([cluster.settings.topics(stream).input])
    found = await worker_offsets(cluster, cluster.settings.prefix, inputs)
    return {note.rules_version for _, note in found.values()} - {""}


async def task_partitions(cluster: Cluster, stream: Stream, tasks: int) -> list[TaskPartitions]:
    topics = cluster.settings.topics(stream)
    counts = await cluster.partition_counts({*topics.names, stream.source_topic or topics.input})
    return [TaskPartitions(cluster.settings, stream, counts, n, tasks) for n in range(tasks)]


class Changelog:
    """Loads all tasks' rows. Each `catch_up` reads only what has been committed since the last."""

    def __init__(self, cluster: Cluster, stream: Stream, processor: Processor) -> None:
        self.tasks: list[TaskState] = []
        self.committed_at = 0.0
        self._cluster = cluster
        self._stream = stream
        self._processor = processor
        self._followers: list[Follower] = []

    async def catch_up(self) -> None:
        """Read up to the first open transaction."""
        cluster, stream = self._cluster, self._stream
        layout = await task_partitions(cluster, stream, await count_tasks(cluster, stream))
        if len(layout) != len(self.tasks):
            self.tasks = [TaskState(partitions, time.time) for partitions in layout]
            self._followers = [Follower(cluster, each.changelog, on_reset=_lost) for each in layout]
        for state, partitions, follower in zip(self.tasks, layout, self._followers, strict=True):
            state.partitions = partitions
            async for fetched in follower.catch_up(committed=True):
                state.load(fetched.records, self._processor)
                if fetched.records:
                    self.committed_at = max(self.committed_at, fetched.records[-1].timestamp / 1000)


def _lost() -> None:
    raise FatalError("the changelog was recreated while it was read. Nothing has changed")


async def read_stored(
    cluster: Cluster, stream: Stream, processor: Processor, changelog: Changelog | None = None
) -> StoredState:
    """Read the changelog, or the rest of it. Raise for whatever would stop a task."""
    changelog = changelog or Changelog(cluster, stream, processor)
    await changelog.catch_up()
    stored, tasks = StoredState(committed_at=changelog.committed_at), len(changelog.tasks)
    for state in changelog.tasks:
        partitions = state.partitions
        if (checkpoint := state.finish_loading()) and checkpoint.partitions != tasks:
            raise FatalError(
                f"the state in {partitions.changelog} was made for {checkpoint.partitions} tasks, "
                f"and the detector has {tasks}. If a repartition has just ended, run this again"
            )
        state.inbox.restore(processor.forwarded_type)
        await check_positions(cluster, state, skip_lost_events=False)
        existing = await cluster.partitions(partitions.groups)
        await begin_new_partitions(cluster, state, stream, existing)
        state.is_merging = await _was_merging(cluster, state)
        stored.tasks.append(state)
    positions = {
        source: cursor.position
        for state in stored.tasks
        for source, cursor in state.cursors.items()
        if source.topic in state.partitions.event_topics
    }
    stored.processed = Boundary(positions, await _in_transit(cluster, stored.tasks))
    return stored


async def _was_merging(cluster: Cluster, state: TaskState) -> bool:
    """Whether the task was merging. It must go on, or new records would overtake held ones."""
    topic = state.partitions.source_topic
    if not (topic and state.source_positions):
        return False
    found = await worker_offsets(cluster, state.partitions.groups[topic], state.source_positions)
    return any(note.merging for _, note in found.values())


async def _in_transit(cluster: Cluster, tasks: list[TaskState]) -> dict[Partition, set[int]]:
    """Find the records that were repartitioned, and whose copies are held or still to be read."""
    origins: defaultdict[Partition, set[int]] = defaultdict(set)
    for state in tasks:
        home, held = state.partitions.home, set(state.to_hold_again)
        position = state.cursors[home].position
        reader = Reader(cluster, {home: min(held, default=position)})
        async for fetched in reader.read_to(await end_offsets(cluster, [home])):
            for record in fetched.records:
                is_waiting = record.offset >= position or record.offset in held
                if is_waiting and record.headers and (origin := moved_from(record)):
                    source = Partition(origin.topic or home.topic, origin.partition)
                    origins[source].add(origin.offset)
    return dict(origins)
