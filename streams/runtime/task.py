"""A task runs one detector on its share of the keys: it fetches, processes and commits."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Collection
from contextlib import closing, suppress
from functools import partial

import structlog

from crosswire.schemas.errors import FatalError, UnavailableError
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.errors import FencedError, OffsetOutOfRangeError, TransientError
from crosswire.streams.kafka.fetch import FetchedBatches, RecordQueue
from crosswire.streams.kafka.offsets import end_offsets
from crosswire.streams.kafka.quota import current_quota
from crosswire.streams.kafka.reader import LONGEST_WAIT, Reader
from crosswire.streams.kafka.records import Partition
from crosswire.streams.kafka.transaction import TransactionalProducer
from crosswire.streams.runtime.context import DetectorBinding, WorkerContext
from crosswire.streams.runtime.decoding import events_among
from crosswire.streams.runtime.faust_table import Batch
from crosswire.streams.runtime.inbox_release import release_forwarded
from crosswire.streams.runtime.partitions import TaskPartitions, transactional_id
from crosswire.streams.runtime.recovery import (
    begin_new_partitions,
    check_positions,
    find_partitions,
    hold_again,
    restore,
    was_recreated,
)
from crosswire.streams.runtime.reporting import Reporter
from crosswire.streams.runtime.scheduler import COMMIT_INTERVAL
from crosswire.streams.runtime.source_merge import SourceMerge
from crosswire.streams.runtime.task_state import MOST_UNSENT_BYTES, TaskState
from crosswire.streams.runtime.timers import run_timers
from crosswire.streams.runtime.watermarks import POLL_SECONDS, Watermarks
from crosswire.streams.topics import check_configuration

DISCOVERY_SECONDS = 3.0
IDLE_COMMIT_SECONDS = 60.0
"""Kafka compacts only a log that is appended to, and drops the offsets of a group that is quiet."""
FIRST_FAULT_PAUSE, LONGEST_FAULT_PAUSE = 5.0, 60.0
_LONGEST_UNCOMMITTED = 1.0
_THROTTLED_BYTES = 256 << 10
_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.1, 2.0
_FENCED_BACKOFF = 1.0  # two heartbeats, to learn whether the partition is still ours

log = structlog.get_logger()


class Task:
    """Runs one detector on one partition.

    `_run` commits, while other loops fetch and process, fire timers and watch the topics. So the
    next records are processed while the last transaction is written. After any failure the task
    discards its in-memory state, and initializes again from the changelog.
    """

    def __init__(
        self,
        binding: DetectorBinding,
        number: int,
        context: WorkerContext,
        on_fault: Callable[[], None],
    ) -> None:
        self.binding = binding
        self.number = number
        self.progress_at = time.monotonic()
        """When the task last committed work, restored some state or found that it had no lag."""
        self.fault: FatalError | None = None
        """What stops the task until a person puts it right. It tries again now and then."""
        self.is_running = False
        self.settled = asyncio.Event()
        """Set once the task runs, or has a fault."""
        self._context = context
        self._on_fault = on_fault
        self._id = transactional_id(context.settings, binding.stream, number)
        self._reporter = Reporter(context.name)
        self._committed: dict[Partition, int] = {}
        self._ends: dict[Partition, int] = {}
        self._topic_ids: dict[str, bytes | None] = {}
        self._last_producer = -1, -1
        self._written_to: dict[Partition, int] = {}
        self._restores_without_progress = 0
        self._state: TaskState | None = None
        self._is_assigned = self._is_restoring = self._must_finish = False
        self._main: asyncio.Task[None] | None = None
        self._loops: list[asyncio.Task[None]] = []
        self._commit_due = asyncio.Event()
        self._snapshot_taken = asyncio.Event()
        self._commit_began = self._all_reported_at = 0.0
        self._busy_seconds = 0.0
        """Seconds spent processing since the last commit began."""

    @property
    def lags(self) -> dict[Partition, int]:
        return {each: max(0, self._ends.get(each, 0) - at) for each, at in self._committed.items()}

    def start(self) -> asyncio.Task[None]:
        """Run in the background. The result fails only with a bug."""
        self.progress_at = time.monotonic()
        self._is_assigned = True
        if not self._main or self._main.done():
            self._main = asyncio.create_task(self._run_with_retries())
        return self._main

    async def suspend(self, *, keep_restoring: bool = False) -> None:
        """Commit what has been processed, and stop. The state is kept for another `start`.

        A restore writes nothing, so it can go on through a rebalance in case the task stays here.
        """
        self._is_assigned = False
        while self._main and not self._main.done():  # a time-out can swallow a cancellation
            if keep_restoring and self._is_restoring:
                break
            for work in self._loops or ([] if self._must_finish else [self._main]):
                work.cancel()
            await asyncio.wait([self._main], timeout=0.2)
        self.settled.clear()

    async def close(self) -> None:
        await self.suspend()
        self._keep(None)

    def commit_soon(self) -> None:
        self._commit_due.set()

    def _report_all(self) -> None:
        self._all_reported_at = -math.inf
        self.commit_soon()

    def _keep(self, state: TaskState | None) -> None:
        shown = self.binding.store.tasks
        if state:
            shown[self.number] = state
        elif self._state and shown.get(self.number) is self._state:
            del shown[self.number]
        self._state = state

    async def _uninterrupted(self, step: Awaitable[None]) -> None:
        """Finish a step even if the task is suspended, since half of it would spoil the state."""
        self._must_finish = self._state is not None
        try:
            await step
        finally:
            self._must_finish = False

    async def _run_with_retries(self) -> None:
        pause = 0.0
        while self._is_assigned:
            began = time.monotonic()
            try:
                return await self._initialize_and_run()
            except (TransientError, TimeoutError) as failure:
                self._keep(None)
                cause = str(failure) or "a commit passed its deadline"
                self._context.warn("dropping uncommitted work", task=self._id, cause=cause)
                least, most = _FIRST_BACKOFF, _LONGEST_BACKOFF
                extra = _FENCED_BACKOFF if isinstance(failure, FencedError) else 0
            except FatalError as fault:
                self._keep(None)
                await self._stop_for(fault)
                least, most, extra = FIRST_FAULT_PAUSE, LONGEST_FAULT_PAUSE, 0
            pause = (
                least if time.monotonic() - began > 10 * most else min(max(2 * pause, least), most)
            )
            if self._is_assigned:
                await asyncio.sleep(pause + extra)
        return None

    async def _stop_for(self, fault: FatalError) -> None:
        """Tell `status` why, if Kafka lets us, and then the worker."""
        settings, binding = self._context.settings, self.binding
        home = Partition(settings.topics(binding.stream).input, self.number)
        with (
            closing(Cluster(settings, resend=False)) as cluster,
            suppress(FatalError, TimeoutError),
        ):
            producer = TransactionalProducer(cluster, self._id)
            async with asyncio.timeout(3):
                await self._reporter.report_fault(producer, home, binding, str(fault))
        self.fault = fault
        self.settled.set()
        self._on_fault()

    async def _initialize_and_run(self) -> None:
        settings = self._context.settings
        with (
            closing(Cluster(settings, retry_timeout=math.inf)) as reading,
            closing(Cluster(settings, resend=False)) as writing,
        ):
            reading.on_wait = self._context.warn_of_wait
            partitions = await find_partitions(reading, self.binding, self.number)
            await check_configuration(reading, partitions.topics)
            producer = TransactionalProducer(writing, self._id)
            state = await self._initialize(reading, partitions, producer)
            if self._is_assigned:
                await self._run(state, reading, producer)

    async def _initialize(
        self, cluster: Cluster, partitions: TaskPartitions, producer: TransactionalProducer
    ) -> TaskState:
        # 1. Fence the previous owner and abort its open transaction.
        await self._uninterrupted(producer.start())
        # 2. Restore, unless the epoch shows that no other worker has run the task since we did.
        if self._last_producer != (producer.producer_id, producer.epoch - 1):
            self._keep(None)
        self._last_producer = producer.producer_id, producer.epoch
        await producer.check_markers(partitions.written)
        binding, context, state = self.binding, self._context, self._state
        if state is None:
            try:
                self._is_restoring = True
                state = await restore(cluster, binding, partitions, context, self._note_restoring)
            finally:
                self._is_restoring = False
            self._restores_without_progress += 1
            self._written_to.clear()
            self._keep(state)
        producer.written_to = self._written_to
        # 3. Resume from the positions that were stored with the state.
        self._topic_ids = {topic: (await context.describe(topic)).id for topic in partitions.groups}
        await check_positions(cluster, state, context.skip_lost_events)
        await hold_again(cluster, state)
        existing = await cluster.partitions(partitions.groups)
        await begin_new_partitions(cluster, state, binding.stream, existing)
        await self._reporter.look_for_reset(cluster, state)
        self._committed = {each: cursor.position for each, cursor in state.cursors.items()}
        self._ends = await end_offsets(cluster, state.cursors, committed=True)
        self._all_reported_at = -math.inf
        return state

    async def _run(
        self, state: TaskState, cluster: Cluster, producer: TransactionalProducer
    ) -> None:
        merge = SourceMerge(state)
        await merge.look_at_backlog(cluster)
        # The first commit stores where a new detector starts, and tells `status` who runs the task.
        await self._uninterrupted(self._commit(state, producer))
        if not self._is_assigned:
            return
        watermarks, flush = Watermarks(state, self._context), partial(self._flush, state)
        work = [
            self._read(state, cluster, watermarks, merge),
            self._watch_topics(state, merge),
            merge.run(self._context.lookups, self._report_all),
            watermarks.run(flush),
            run_timers(self.binding, state, self._context, self._is_behind, flush),
        ]
        if self.binding.processor.forwarded_type:
            work.append(release_forwarded(self.binding, state, self._context, flush))
        loops = self._loops = [asyncio.create_task(each) for each in work]
        for loop in loops:
            loop.add_done_callback(lambda _: self.commit_soon())
        self.is_running = True
        self.settled.set()
        try:
            ended: list[asyncio.Task[None]] = []
            while not ended:
                await self._commit_due.wait()
                self._commit_due.clear()
                for loop in (ended := [each for each in loops if each.done()]):
                    if not loop.cancelled():
                        loop.result()
                await self._commit(state, producer)
        finally:
            self.is_running = False
            await _cancel(loops)
            self._loops = []

    async def _commit(self, state: TaskState, producer: TransactionalProducer) -> None:
        began = self._commit_began = time.monotonic()
        processor, self._busy_seconds = self.binding.processor, 0.0
        output = state.prepare_commit(processor)
        positions = {each: cursor.position for each, cursor in state.cursors.items()}
        self._snapshot_taken.set()
        changed = {each: at for each, at in positions.items() if at != self._committed.get(each)}
        is_progress = bool(changed) or not any(self.lags.values())
        fault = None if is_progress or not self.fault else str(self.fault)
        if began - self._all_reported_at >= IDLE_COMMIT_SECONDS:
            changed, self._all_reported_at = positions, began
        home = state.partitions.home
        offsets = self._reporter.offsets(
            state, {*changed, home}, output.counts, processor.rules_version, fault
        )
        with self._context.scheduler.committing(self.commit_soon):
            await producer.commit(output.batches, offsets)
        self._committed, self._last_producer = positions, (producer.producer_id, producer.epoch)
        if is_progress:
            self._note_progress()
        self._context.metrics.committed(state.partitions.detector, output, time.monotonic() - began)

    async def _read(
        self, state: TaskState, cluster: Cluster, watermarks: Watermarks, merge: SourceMerge
    ) -> None:
        reader, metadata_resets = Reader(cluster, {}), cluster.metadata_resets
        while True:
            for topic, known in self._topic_ids.items():
                topic_id, count = await self._context.describe(topic)
                if topic_id not in (known, None):
                    raise OffsetOutOfRangeError(f"{topic} was deleted and recreated")
                merge.note_count(topic, count)
            _follow(reader, state, watermarks.paused)
            if not reader.positions:
                await asyncio.sleep(POLL_SECONDS)
                continue
            received = await reader.receive(POLL_SECONDS if watermarks.paused else LONGEST_WAIT)
            self._context.note_answer()
            if cluster.metadata_resets > metadata_resets:
                metadata_resets = cluster.metadata_resets
                for source, cursor in list(state.cursors.items()):
                    if await was_recreated(cluster, source, cursor):
                        raise OffsetOutOfRangeError(f"{source} was deleted and recreated")
            self._ends.update((each.partition, each.end) for each in received)
            if not (caught_up := all(each.batches.position >= each.end for each in received)):
                await reader.fetch_ahead()
            has_moved = False
            for source, batches, _, _ in received:
                has_moved |= batches.position > state.cursors[source].position
                await self._process(state, source, batches, watermarks)
                reader.positions[source] = state.cursors[source].position
            if (caught_up or watermarks.paused) and state.has_output:
                self.commit_soon()
            elif caught_up and has_moved:
                self._context.scheduler.when_quiet(self.commit_soon)
            if not any(self.lags.values()):
                self._note_progress()

    async def _process(
        self, state: TaskState, source: Partition, batches: FetchedBatches, watermarks: Watermarks
    ) -> None:
        """Pass the fetched records to the Faust agent, one time slice at a time, until a pause."""
        is_source = source.topic == state.partitions.source_topic
        queue = RecordQueue(events_among(batches.groups()) if is_source else batches.groups())
        is_live = batches.position >= self._ends[source] and source != state.partitions.inbox
        while queue:
            if source in watermarks.paused:
                return
            sent = state.unordered_sent
            is_throttled = current_quota().is_exceeded  # commits then take turns, so must be short
            state.most_unsent = _THROTTLED_BYTES if is_throttled else MOST_UNSENT_BYTES
            try:
                async with self._context.scheduler.time_slice(is_live=is_live) as seconds:
                    batch, began = Batch(state, source, queue, seconds), time.monotonic()
                    try:
                        await self._context.deliver(state.partitions.home, batch)
                        await batch.done
                    finally:
                        batch.done.cancel()
                    self._busy_seconds += time.monotonic() - began
            except UnavailableError as error:
                self._context.warn("waiting to read a record", task=self._id, cause=str(error))
                if state.cursors[source].position > self._committed.get(source, 0):
                    self.commit_soon()
                await asyncio.sleep(1)
                continue
            finally:
                watermarks.note_batch(source, state.unordered_sent - sent)
            if is_live and not queue:
                self._context.scheduler.note_live()
            is_live = False  # what one slice does not finish is a backlog
            if state.is_full:
                await self._flush(state)
            elif state.cursors[source].position < self._ends[source] and (
                self._busy_seconds >= COMMIT_INTERVAL
                or time.monotonic() - self._commit_began >= _LONGEST_UNCOMMITTED
            ):
                self.commit_soon()
        state.cursors[source].position = batches.position

    async def _flush(self, state: TaskState) -> None:
        """Ask for a commit, and wait for its snapshot if the buffer is full."""
        self.commit_soon()
        if state.is_full:
            self._snapshot_taken.clear()
            await self._snapshot_taken.wait()

    async def _watch_topics(self, state: TaskState, merge: SourceMerge) -> None:
        """Start on partitions that are added, notice a deleted topic, and commit when idle."""
        cluster, topics, lacked_one = self._context.lookups, state.partitions.groups, False
        while True:
            await asyncio.sleep(DISCOVERY_SECONDS)
            existing = await cluster.partitions(topics)
            lacks_one = not state.cursors.keys() <= set(existing)
            if lacks_one and lacked_one:  # a broker that has just started may not know it yet
                raise OffsetOutOfRangeError(f"one of {', '.join(topics)} was deleted")
            lacked_one = lacks_one
            for topic, count in Counter(each.topic for each in existing).items():
                merge.note_count(topic, count)
            for new in await begin_new_partitions(cluster, state, self.binding.stream, existing):
                log.info("reading a partition that was added", partition=str(new))
                self.commit_soon()
            if time.monotonic() - self._commit_began >= IDLE_COMMIT_SECONDS:
                self.commit_soon()

    def _is_behind(self) -> bool:
        """Whether the task has more to fetch, beyond what it has yet to commit."""
        cursors = self._state.cursors if self._state else {}
        return any(cursor.position < self._ends.get(each, 0) for each, cursor in cursors.items())

    def _note_restoring(self) -> None:
        if self._restores_without_progress < 2:  # to restore over and over is no progress
            self.progress_at = time.monotonic()

    def _note_progress(self) -> None:
        if self.fault:
            log.info("running again", task=self._id)
        self.progress_at, self.fault, self._restores_without_progress = time.monotonic(), None, 0


def _follow(reader: Reader, state: TaskState, paused: Collection[Partition]) -> None:
    """Make the reader fetch each of the task's partitions that is not paused."""
    for source, cursor in state.cursors.items():
        if source in paused:
            reader.positions.pop(source, None)
        else:
            reader.positions.setdefault(source, cursor.position)


async def _cancel(loops: Collection[asyncio.Task[None]]) -> None:
    while running := [each for each in loops if not each.done()]:
        for loop in running:
            loop.cancel()
        await asyncio.wait(running, timeout=1)
    for loop in loops:
        if not loop.cancelled():
            loop.exception()  # only the first failure is of interest
