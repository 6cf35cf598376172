"""Recovers a task: restores its state from the changelog, and checks its stored positions."""

import asyncio
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import chain

import structlog

from crosswire.schemas.errors import FatalError
from crosswire.schemas.streams import Stream
from crosswire.streams.client.worker_offsets import worker_offsets
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.errors import OffsetOutOfRangeError, TransientError
from crosswire.streams.kafka.offsets import end_offsets, start_offsets
from crosswire.streams.kafka.producer import TRANSACTION_SECONDS, Producer
from crosswire.streams.kafka.reader import Reader
from crosswire.streams.kafka.records import Partition
from crosswire.streams.runtime.context import DetectorBinding, WorkerContext
from crosswire.streams.runtime.partitions import REWRITE, TaskPartitions, transactional_id
from crosswire.streams.runtime.processor import Processor
from crosswire.streams.runtime.task_state import TaskState
from crosswire.streams.state.changelog import (
    SKIPPED_LOST_EVENTS,
    Cursor,
    decode_rows,
)
from crosswire.streams.state.keyed_state import StateStore

REWRITE_SILENCE_SECONDS = 10
_HANGING_SECONDS = 3 * TRANSACTION_SECONDS
_RECREATED = "so it was recreated or truncated, and may hold events that were already processed"

log = structlog.get_logger()


async def find_partitions(
    cluster: Cluster, binding: DetectorBinding, number: int
) -> TaskPartitions:
    """Look up a task's partitions, and raise if a topic is missing or too small."""
    stream, tasks = binding.stream, binding.task_count
    topics, source = cluster.settings.topics(stream), stream.source_topic
    counts = await cluster.partition_counts({*topics.names, source or topics.input})
    if missing := [name for name in topics.names if name not in counts]:
        raise FatalError(
            f"these topics have been deleted: {', '.join(missing)}. Create them, or start the "
            "worker again, which creates them"
        )
    if source and source not in counts:
        raise FatalError(
            f"the topic {source}, which the {stream.detector} detector reads, does not exist. "
            "Create it, or correct the detector's `topic`"
        )
    for name in filter(None, (topics.input, topics.changelog, topics.forwarded)):
        if counts[name] < tasks:
            raise FatalError(
                f"{name} has {counts[name]} partitions, but the detector's state was made for "
                f"{tasks}. Add partitions to it until it has {tasks}"
            )
    return TaskPartitions(cluster.settings, stream, counts, number, tasks)


async def restore(
    cluster: Cluster,
    binding: DetectorBinding,
    partitions: TaskPartitions,
    context: WorkerContext,
    on_progress: Callable[[], None],
) -> TaskState:
    """Read the changelog to its end, which is final once its one writer has been fenced."""
    end = await _final_end(cluster, binding.stream, partitions.changelog, context, on_progress)
    started, state, records = time.monotonic(), TaskState(partitions, context.clock), 0
    starts = await start_offsets(cluster, [partitions.changelog])
    async for fetched in Reader(cluster, starts).read_to({partitions.changelog: end}):
        async with context.scheduler.time_slice():
            state.load(fetched.records, binding.processor)
        records += len(fetched.records)
        if fetched.records:
            on_progress()
    if not (checkpoint := state.finish_loading()):
        await _check_is_new(cluster, partitions)
    elif checkpoint.partitions > partitions.task_count and partitions.repartitions:
        raise TransientError(f"{partitions.detector} has {checkpoint.partitions} tasks now")
    elif checkpoint.partitions != partitions.task_count:
        raise FatalError(
            f"the state in {partitions.changelog} was made for {checkpoint.partitions} tasks, and "
            f"the detector has {partitions.task_count}, so keys would get the wrong state. Start "
            "the worker again, or publish the events again under a new --prefix"
        )
    state.inbox.restore(binding.processor.forwarded_type)
    if binding.processor.merges_keys:
        await _normalize_keys(cluster, state, binding.processor, on_progress)
    context.metrics.restored(partitions.detector, records, time.monotonic() - started)
    return state


async def _normalize_keys(
    cluster: Cluster, state: TaskState, processor: Processor, on_progress: Callable[[], None]
) -> None:
    """Adopt the rows that were stored under another spelling of a key, such as FED for fed.

    The two can belong to different tasks. So each task reads the whole changelog once, before its
    first event. The old rows are ignored from then on, and never deleted, as some task may not have
    read them yet.
    """
    normal_key, partitions = processor.normal_key, state.partitions
    for key in [key for key in state.keyed.by_key if normal_key(key) != key]:
        del state.keyed.by_key[key]
    if state.has_normal_keys:
        return
    others, changelog = StateStore(), await cluster.partitions([partitions.changelog.topic])
    starts = await start_offsets(cluster, changelog)
    ends = await end_offsets(cluster, changelog, committed=True)
    async for fetched in Reader(cluster, starts).read_to(ends):
        for key, name, data, _ in decode_rows(fetched.records, processor, fetched.partition):
            if (normal := normal_key(key)) != key and partitions.owns(normal.encode()):
                others.load(key, name, data)
        on_progress()
    state.adopt(others, processor)


async def _final_end(
    cluster: Cluster,
    stream: Stream,
    changelog: Partition,
    context: WorkerContext,
    on_progress: Callable[[], None],
) -> int:
    """Return the end after any `repartition` or `reprocess`. Abort one whose heartbeats stop."""
    last_end, moved_at = -1, 0.0
    while True:
        end = (await end_offsets(cluster, [changelog]))[changelog]
        if (await end_offsets(cluster, [changelog], committed=True))[changelog] >= end:
            return end
        if end != last_end:
            if last_end >= 0:
                context.warn(f"{stream.detector} waits for a repartition or reprocess to end")
            last_end, moved_at = end, time.monotonic()
            on_progress()
        elif time.monotonic() - moved_at > REWRITE_SILENCE_SECONDS:
            context.warn(f"undoing any repartition or reprocess of {stream.detector} that has died")
            await Producer(cluster, transactional_id(cluster.settings, stream, REWRITE)).start()
            return await stable_end(cluster, changelog)
        await asyncio.sleep(0.1)


async def stable_end(cluster: Cluster, changelog: Partition) -> int:
    """Return the changelog's end offset, once no transaction is open before it.

    Fencing aborts the previous owner's transaction, so one that stays open is hanging.
    """
    end = (await end_offsets(cluster, [changelog]))[changelog]
    deadline = time.monotonic() + _HANGING_SECONDS
    while (stable := (await end_offsets(cluster, [changelog], committed=True))[changelog]) < end:
        if time.monotonic() > deadline:
            raise FatalError(
                f"{changelog} has a transaction at offset {stable} that Kafka does not end, so the "
                "state cannot be restored. Kafka 4.3 and 4.4.0 can lose a transaction's markers "
                "when a partition has no leader. See `kafka-transactions.sh find-hanging`"
            )
        await asyncio.sleep(0.1)
    return end


async def _check_is_new(cluster: Cluster, partitions: TaskPartitions) -> None:
    """Raise if the changelog is empty although a worker has committed offsets for this task."""
    for topic, group in partitions.groups.items():
        read = partitions.read_here(await cluster.partitions([topic]))
        for source, (offset, note) in (await worker_offsets(cluster, group, read)).items():
            if offset and note.worker:
                raise FatalError(
                    f"{source} was processed up to offset {offset}, but {partitions.changelog} is "
                    "empty, so its alerts would be raised a second time. If that is meant, delete "
                    f"the consumer group {group} as well"
                )


async def begin_new_partitions(
    cluster: Cluster, state: TaskState, stream: Stream, partitions: Collection[Partition]
) -> list[Partition]:
    """Give a position to those of the task's partitions that have none, and return them.

    `start = "latest"` holds only for the partitions that a source topic has when it is first read.
    """
    state.partitions.multi_partition_topics |= {each.topic for each in partitions if each.number}
    new = [each for each in state.partitions.read_here(partitions) if each not in state.cursors]
    positions = await start_offsets(cluster, new)
    if (topic := state.partitions.source_topic) and topic not in state.other_cursors:
        if stream.start == "latest":
            skipped = [each for each in new if each.topic == topic]
            positions |= await end_offsets(cluster, skipped, committed=True)
        state.other_cursors[topic] = {}
    for source, position in positions.items():
        state.begin_reading(source, Cursor(position, first=position))
    return new


async def check_positions(cluster: Cluster, state: TaskState, skip_lost_events: bool) -> None:
    """Raise if a partition has lost its position. With `skip_lost_events`, seek to its start."""
    existing = set(await cluster.partitions(state.partitions.groups))
    read = [each for each in state.cursors if each in existing]
    starts, ends = await start_offsets(cluster, read), await end_offsets(cluster, read)
    for source, cursor in list(state.cursors.items()):
        position, start, end = cursor.position, starts.get(source, 0), ends.get(source, 0)
        held = state.to_hold_again if source == state.partitions.home else []
        if (first := min([position, *held[:1]])) < start:
            cause = (
                f"retention deleted at most {start - first:,} events from {source} before "
                f"they were processed (it starts at offset {start}; the position is {first})"
            )
        elif position > end:
            cause = f"{source} ends at offset {end}, before the position {position}, {_RECREATED}"
        elif source in existing and await was_recreated(cluster, source, cursor):
            cause = f"{source} has another record in place of the last one processed, {_RECREATED}"
        else:
            cause = ""
        if cause and not skip_lost_events:
            raise FatalError(
                f"{cause}. To go on from what it holds now, run the worker once with "
                "--skip-lost-events"
            )
        if cause:
            log.warning("skipping lost events", cause=cause)
            state.other_cursors[SKIPPED_LOST_EVENTS] = {}
            if first < start <= position:  # only records that were held are lost
                held[:] = [offset for offset in held if offset >= start]
            else:
                cursor.position, cursor.last_record = start, None
                cursor.first = min(cursor.first, start)
                held.clear()
        if source not in existing:
            del state.cursors[source]


async def hold_again(cluster: Cluster, state: TaskState) -> None:
    """Fetch the records that the task's last owner held for reordering."""
    if offsets := state.to_hold_again:
        home, wanted = state.partitions.home, set(offsets)
        fetches = Reader(cluster, {home: offsets[0]}).read_to({home: offsets[-1] + 1})
        state.hold([r async for fetched in fetches for r in fetched.records if r.offset in wanted])
        state.to_hold_again = []


async def was_recreated(cluster: Cluster, source: Partition, cursor: Cursor) -> bool:
    """Return whether the offset of the last processed record now holds a different record.

    That means that the topic was recreated. If retention or compaction has deleted the offset,
    return False. Topic ids would not do, as a mirrored topic has a new id and the same records.
    """
    if (last_record := cursor.last_record) is None:
        return False
    reader = Reader(cluster, {source: last_record.offset}, partition_bytes=1)  # fetches one batch
    with suppress(OffsetOutOfRangeError):
        while True:
            for _, batches, end, written in await reader.receive(wait=0.1):
                if end <= last_record.offset < written:
                    continue  # an open transaction hides it for now
                first = next(chain.from_iterable(batches.groups()), None)
                if first is not None and first.offset == last_record.offset:
                    return first.timestamp != last_record.timestamp
                return batches.starts_uncommitted
    return False
