"""Works out when a task may release the unordered records that it holds.

A watermark is a Kafka timestamp up to which every partition of the detector has been read. Tasks
learn it from the notes that all of them commit with their offsets.
"""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Mapping, Set
from math import inf

from crosswire.streams.client.worker_offsets import worker_offsets
from crosswire.streams.kafka.offsets import end_offsets
from crosswire.streams.kafka.records import Partition
from crosswire.streams.runtime.context import WorkerContext
from crosswire.streams.runtime.reorder_buffer import MOST_RECORDS, SLACK_MS
from crosswire.streams.runtime.task_state import TaskState

POLL_SECONDS = 0.1
PATIENCE_SECONDS = 30
"""A partition that holds the others back and does not move for so long is no longer waited for."""
_MOST_AHEAD = 20_000
_NOT_AWAITED = 1 << 63
"""Stands for the position of a partition that itself waits for the held records to be released."""

_Progress = Mapping[Partition, tuple[int, int]]
"""Each partition's position, and the timestamp of the record before it."""


class Watermarks:
    """Releases one task's held records, and pauses its partitions that run far ahead of others."""

    def __init__(self, state: TaskState, context: WorkerContext) -> None:
        self._ahead: set[Partition] = set()
        self._state = state
        self._context = context
        self._has_work = asyncio.Event()
        self._slowest = -inf
        """The least timestamp among the partitions that are still awaited."""
        self._sent: defaultdict[Partition, deque[tuple[int, int]]] = defaultdict(deque)
        """For each batch that is ahead of `_slowest`: its last timestamp and its `room_for`."""
        self._stuck: tuple[Partition, int, float] | None = None
        self._given_up: dict[Partition, int] = {}

    @property
    def paused(self) -> Set[Partition]:
        """The partitions that the task must not read for now."""
        state = self._state
        return state.source_positions.keys() | self._ahead if state.is_draining else self._ahead

    def note_batch(self, source: Partition, unordered: int) -> None:
        """Call this after each batch, with the room that its unordered records take."""
        if unordered and (last := self._state.cursors[source].last_record):
            self._sent[source].append((last.timestamp, unordered))
            self._update_pauses()
        if unordered or self._state.reorder_buffer:
            self._has_work.set()

    async def run(self, commit: Callable[[], Awaitable[None]]) -> None:
        state, cluster = self._state, self._context.lookups
        home, buffer = state.partitions.home, state.reorder_buffer
        awaited: tuple[Mapping[Partition, int], int] | None = None
        upcoming: deque[tuple[int, float]] = deque()
        while True:
            if not buffer and not any(self._sent.values()):
                awaited = None
                upcoming.clear()
                self._has_work.clear()
                await self._has_work.wait()
            newest = buffer.newest
            await asyncio.sleep(POLL_SECONDS)  # so whatever was sent before `newest` has arrived
            partitions = await cluster.partitions(state.partitions.event_topics)
            progress, watermark = await self._progress(partitions), -inf
            # Only what a partition had at some moment is awaited. Under steady input it always has
            # more, and if its producer's clock is slow, it would hold the others back for ever.
            if awaited and not self._behind(progress, awaited[0]):
                watermark, awaited = awaited[1], None
            awaited = awaited or (await end_offsets(cluster, partitions, committed=True), newest)
            behind = self._behind(progress, awaited[0])
            self._watch_slowest(behind)
            self._slowest = min((timestamp for _, timestamp in behind.values()), default=inf)
            self._update_pauses()
            watermark = max(watermark, min(newest, self._slowest - SLACK_MS - 1))
            # What the other tasks had sent here by then lies before this offset.
            upcoming.append(((await end_offsets(cluster, [home]))[home], watermark))
            while upcoming and upcoming[0][0] <= state.cursors[home].position:
                await self._release(upcoming.popleft()[1], commit)

    async def _release(self, watermark: float, commit: Callable[[], Awaitable[None]]) -> None:
        is_done = not self._state.reorder_buffer
        while not is_done:
            async with self._context.scheduler.time_slice() as seconds:
                is_done = self._state.release(watermark, time.monotonic() + seconds)
            if self._state.has_output:
                await commit()

    async def _progress(self, partitions: list[Partition]) -> _Progress:
        progress = {}
        for topic, group in self._state.partitions.groups.items():
            own = [each for each in partitions if each.topic == topic]
            for each, at in (await worker_offsets(self._context.lookups, group, own)).items():
                if (note := at.note).worker:
                    position = note.read or at.position
                    progress[each] = _NOT_AWAITED if note.draining else position, note.timestamp
        return progress

    def _behind(self, progress: _Progress, ends: Mapping[Partition, int]) -> _Progress:
        reached = {each: progress.get(each, (0, 0)) for each in ends}
        return {
            each: at
            for each, at in reached.items()
            if at[0] < ends[each] and self._given_up.get(each) != at[0]
        }

    def _watch_slowest(self, behind: _Progress) -> None:
        slowest = min(behind, key=lambda each: behind[each][1], default=None)
        if slowest is None:
            self._stuck = None
        elif not self._stuck or self._stuck[:2] != (slowest, behind[slowest][0]):
            self._stuck = slowest, behind[slowest][0], time.monotonic()
        elif time.monotonic() - self._stuck[2] > PATIENCE_SECONDS:
            self._given_up[slowest] = behind[slowest][0]

    def _update_pauses(self) -> None:
        """Pause the partitions whose lead would overflow the reorder buffers."""
        self._ahead.clear()
        most = min(_MOST_AHEAD, MOST_RECORDS // (2 * len(self._state.cursors)))
        for source, sent in self._sent.items():
            last = self._state.cursors[source].last_record  # timestamps can also go back
            while sent and last and min(sent[0][0], last.timestamp) <= self._slowest + SLACK_MS:
                sent.popleft()
            if sum(count for _, count in sent) > most:
                self._ahead.add(source)
