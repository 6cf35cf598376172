"""Spreads a detector's state over more tasks.

A key's unprocessed events lie in its old partition, and its next ones will come to its new one. So
that they keep their order, the backlog is processed here, and every task starts at the input's end.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence, Set
from typing import NamedTuple

from msgspec.structs import replace

from crosswire.schemas.alerts import EncodedAlert
from crosswire.schemas.errors import FatalError
from crosswire.schemas.refusal import Refusal
from crosswire.schemas.streams import Stream
from crosswire.streams.headers import moved_from, place_headers, timer_headers
from crosswire.streams.kafka.admin import add_partitions
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.follower import Follower
from crosswire.streams.kafka.offsets import end_offsets, group_offsets, start_offsets
from crosswire.streams.kafka.partitioners import PARTITIONERS
from crosswire.streams.kafka.records import Partition
from crosswire.streams.rewrite.checkpoints import commit
from crosswire.streams.rewrite.draft import SENT_AT_ONCE, Draft, cooperatively, take_forwarded
from crosswire.streams.rewrite.events import Boundary, Input, events_between
from crosswire.streams.rewrite.stored import (
    Changelog,
    StoredState,
    count_tasks,
    read_stored,
    task_partitions,
    workers_rules,
)
from crosswire.streams.rewrite.transaction import Rewrite, pause_limit, rewriting
from crosswire.streams.runtime.collector import RecordCollector
from crosswire.streams.runtime.inbox import HELD_KEY
from crosswire.streams.runtime.partitions import TaskPartitions
from crosswire.streams.runtime.processor import Processor
from crosswire.streams.runtime.task_state import TaskState

LARGEST_BACKLOG = 5_000_000
_SAMPLE_SECONDS = 1.5
_SLOWEST_EVENTS_PER_SECOND = 5_000
_KEYS_PER_SECOND = 100_000


class Repartitioned(NamedTuple):
    tasks_before: int
    keys: int = 0
    backlog: int = 0
    """The events that were waiting, and have been processed."""


async def repartition(
    cluster: Cluster,
    stream: Stream,
    processor: Processor,
    tasks: int,
    wait_seconds: float,
    max_pause: int | None,
    report: Callable[[str], None],
) -> Repartitioned:
    """Give the detector so many tasks. It is safe to kill this, and to run it again."""
    topics, before = cluster.settings.topics(stream), await count_tasks(cluster, stream)
    if tasks == before:
        return Repartitioned(before)
    if tasks < before:
        raise FatalError(f"{stream.detector} has {before} tasks, and cannot have fewer")
    if not await workers_rules(cluster, stream):  # with no checkpoint, partitions count as tasks
        changelog, moving_seconds = await _read_ahead(cluster, stream, processor)
        async with rewriting(cluster, stream, max_pause or pause_limit(moving_seconds)) as rewrite:
            stored = await read_stored(cluster, stream, processor, changelog)
            await commit(rewrite, stored.tasks, processor)
    await _check(cluster, stream, processor, before)
    # 1. Add the partitions. The old tasks read them, and keep each key's order as producers switch.
    inputs_before = (await cluster.partition_counts([topics.input]))[topics.input]
    for topic in filter(None, (topics.input, topics.forwarded, topics.changelog)):
        await add_partitions(cluster, topic, tasks)
    await _wait_for_producers(
        cluster, topics.input, {before, inputs_before}, tasks, wait_seconds, report
    )
    # 2. Read the tasks' state, pause them, and read what they have changed meanwhile.
    changelog, moving_seconds = await _read_ahead(cluster, stream, processor)
    backlog_seconds = await _backlog(cluster, stream, before) / _SLOWEST_EVENTS_PER_SECOND
    seconds = max_pause or pause_limit(moving_seconds + backlog_seconds)
    report(f"Pausing {stream.detector} for at most {seconds} s, and moving its state.")
    async with rewriting(cluster, stream, seconds) as rewrite:
        stored = await read_stored(cluster, stream, processor, changelog)
        if len(stored.tasks) > tasks:
            raise FatalError(f"another repartition has given it {len(stored.tasks)} tasks")
        # 3. Process the backlog.
        ends = await end_offsets(cluster, stored.processed.positions)
        draft = await _process_backlog(cluster, rewrite, stored, processor, ends)
        # 4. Write each key's rows to its new partition, and delete them from the old.
        await draft.write(rewrite, stored, tasks)
        # 5. Commit, with checkpoints that have the new count. Workers find that by themselves.
        layout = await task_partitions(cluster, stream, tasks)
        await commit(rewrite, _new_tasks(layout, stored, ends), processor)
    return Repartitioned(before, len(draft.rows.by_key), draft.events)


async def _check(cluster: Cluster, stream: Stream, processor: Processor, before: int) -> None:
    name = stream.detector
    if processor.rules_version not in (theirs := await workers_rules(cluster, stream)):
        raise FatalError(
            f"the workers ran {name} under the rules {', '.join(sorted(theirs))}, and this command "
            f"has {processor.rules_version}. It processes the events that are waiting, so give it "
            "the same --rules as the workers, or start a worker with these. After an upgrade of "
            "crosswire, start a worker first"
        )
    if (backlog := await _backlog(cluster, stream, before)) > LARGEST_BACKLOG:
        raise FatalError(
            f"{name} has a lag of {backlog:,}, and a repartition can process {LARGEST_BACKLOG:,} "
            "events. Let the workers catch up first"
        )


async def _read_ahead(
    cluster: Cluster, stream: Stream, processor: Processor
) -> tuple[Changelog, float]:
    """Load the state while the workers go on. Also return how long moving it should take."""
    began, changelog = time.monotonic(), Changelog(cluster, stream, processor)
    await changelog.catch_up()
    keys = sum(task.keyed.key_count for task in changelog.tasks)
    return changelog, 2 * (time.monotonic() - began) + keys / _KEYS_PER_SECOND


async def _backlog(cluster: Cluster, stream: Stream, tasks: int) -> int:
    backlog, partitions = 0, (await task_partitions(cluster, stream, tasks))[0]
    for topic in partitions.event_topics:
        sources = await cluster.partitions([topic])
        found = await group_offsets(cluster, partitions.groups[topic], sources)
        starts, ends = await start_offsets(cluster, sources), await end_offsets(cluster, sources)
        backlog += sum(ends[p] - (found[p].offset if p in found else starts[p]) for p in sources)
    return backlog


async def _wait_for_producers(
    cluster: Cluster,
    topic: str,
    old_counts: Set[int],
    tasks: int,
    seconds: float,
    report: Callable[[str], None],
) -> None:
    """Wait until no new record is placed as if the topic had its old number of partitions.

    If a producer switched later, a key's first record on its new home could overtake the last one,
    which would have to be repartitioned.
    """
    partitions, deadline = await cluster.partitions([topic]), time.monotonic() + seconds
    new_counts, has_said = {tasks, len(partitions)}, False
    while time.monotonic() < deadline:
        ends = await end_offsets(cluster, partitions, committed=True)
        await asyncio.sleep(_SAMPLE_SECONDS)
        is_old = Counter[bool]()
        async for fetched in Follower(cluster, [topic], ends).catch_up(committed=True):
            number = fetched.partition.number
            for record in fetched.records:
                key = record.key
                if key and not (moved_from(record) or _is_placed(key, number, new_counts)):
                    is_old[_is_placed(key, number, old_counts)] += 1
        if is_old[True] <= is_old[False]:  # a partitioner that we do not know matches by chance
            return
        if not has_said:
            has_said = True
            report(
                f"Waiting up to {seconds:g} s for producers to find the new partitions of {topic}. "
                "The workers go on meanwhile."
            )


def _is_placed(key: bytes, partition: int, counts: Set[int]) -> bool:
    return any(place(key, count) == partition for place in PARTITIONERS for count in counts)


async def _process_backlog(
    cluster: Cluster,
    rewrite: Rewrite,
    stored: StoredState,
    processor: Processor,
    ends: Mapping[Partition, int],
) -> Draft:
    partitions, processed, now = stored.tasks[0].partitions, stored.processed, time.time()
    output = _Output(partitions, max(ends.values()))
    draft = Draft(processor, output)
    for task in stored.tasks:
        async for key in cooperatively(task.keyed.by_key):
            if key != HELD_KEY:
                draft.copy(task, key)
    for event in await take_forwarded(cluster, stored, processor):
        draft.forward(event)
    unseen = {(source, at) for source, offsets in processed.skipped.items() for at in offsets}
    async for inputs in events_between(cluster, partitions, processor, processed, Boundary(ends)):
        await draft.process(inputs, lambda _: now)
        await output.send(rewrite, SENT_AT_ONCE)
        if unseen:
            unseen.difference_update((each.source, each.record.offset) for each in inputs)
    if unseen:
        raise FatalError(
            f"{len(unseen):,} records are on their way between tasks, and are gone from where they "
            "were published. Nothing has changed. Let a worker process them, and run this again"
        )
    await draft.apply_forwarded()
    await output.send(rewrite, 0)
    return draft


class _Output:
    """Collects the backlog's output. Its alerts count as later than every input offset."""

    def __init__(self, partitions: TaskPartitions, position: int) -> None:
        self._partitions = partitions
        self._position = position
        self._collector = RecordCollector(partitions, time.time)

    def add_alerts(self, alerts: Sequence[EncodedAlert], cause: Input | None) -> None:
        self._position += 1
        place = timer_headers(self._position)
        if cause:
            topic, number = cause.source
            foreign = None if topic == self._partitions.home.topic else topic
            place = [*place_headers(number, cause.record.offset, foreign), *place]
        self._collector.add_alerts(alerts, place)

    def add_refusal(self, refusal: Refusal, cause: Input) -> None:
        self._collector.add_dead_letter(cause.source, cause.record, refusal)

    async def send(self, rewrite: Rewrite, least_bytes: int) -> None:
        if (full := self._collector).size > least_bytes:
            self._collector = RecordCollector(self._partitions, time.time)
            await rewrite.send(full.batches)


def _new_tasks(
    layout: Sequence[TaskPartitions], stored: StoredState, ends: Mapping[Partition, int]
) -> list[TaskState]:
    """Hand each partition's cursor to the task that reads it now."""
    tasks = [TaskState(partitions, time.time) for partitions in layout]
    for task in tasks:
        task.partitions.repartitions = stored.tasks[0].partitions.repartitions + 1
        task.has_normal_keys = all(old.has_normal_keys for old in stored.tasks)
        task.other_cursors = {topic: {} for old in stored.tasks for topic in old.other_cursors}
    for old in stored.tasks:
        for source, cursor in old.cursors.items():
            moved_on = replace(cursor, position=ends.get(source, cursor.position))
            tasks[source.number % len(tasks)].begin_reading(source, moved_on)
        for topic, cursors in old.other_cursors.items():
            if topic and topic not in old.partitions.groups:  # a source topic of earlier rules
                for number, cursor in cursors.items():
                    tasks[number % len(tasks)].other_cursors[topic][number] = cursor
    return tasks
