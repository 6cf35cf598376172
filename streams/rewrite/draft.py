"""The state that is to replace the stored one, and how it is written."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from itertools import groupby, islice
from operator import attrgetter
from typing import Protocol, TypeVar

from crosswire.schemas.alerts import EncodedAlert
from crosswire.schemas.events import Event
from crosswire.schemas.refusal import Refusal
from crosswire.streams.headers import sequence_of
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.offsets import end_offsets
from crosswire.streams.kafka.producer import BatchBuilder
from crosswire.streams.kafka.reader import Reader
from crosswire.streams.kafka.records import Partition, partition_for
from crosswire.streams.rewrite.events import Input
from crosswire.streams.rewrite.stored import StoredState
from crosswire.streams.rewrite.transaction import Rewrite
from crosswire.streams.runtime.decoding import Refused
from crosswire.streams.runtime.processor import Processor, apply_or_drop
from crosswire.streams.runtime.task_state import TaskState
from crosswire.streams.state.changelog import encode_rows
from crosswire.streams.state.keyed_state import ROW_OVERHEAD, Changes, StateStore

SENT_AT_ONCE = 4 << 20
_MOST_FORWARDED = 200_000
_AT_ONCE = 200
_LONGEST_TURN = 0.1

T = TypeVar("T")


class Output(Protocol):
    def add_alerts(self, alerts: Sequence[EncodedAlert], cause: Input | None) -> None: ...

    def add_refusal(self, refusal: Refusal, cause: Input) -> None: ...


class Draft:
    """The rows of all keys, in one store, with a detector to process events on them."""

    def __init__(self, processor: Processor, output: Output) -> None:
        self.rows = StateStore()
        self.arrivals: dict[str, float] = {}
        """When each key last received an event, if the detector has timers."""
        self.events = 0
        self._processor = processor
        self._output = output
        self._forwarded: list[tuple[float, int, Event]] = []

    def copy(self, task: TaskState, key: str) -> None:
        """Copy a key's stored state unchanged."""
        self.rows.by_key[key] = task.keyed.by_key[key]
        self.rows.drop_cached(key)
        if key in task.arrivals.times:
            self.arrivals[key] = task.arrivals.times[key]

    async def process(self, inputs: Iterable[Input], arrival: Callable[[Input], float]) -> None:
        processor, rows = self._processor, self.rows
        pause_at = time.monotonic() + _LONGEST_TURN
        for each in inputs:
            if time.monotonic() > pause_at:  # a slow plugin must not hold up the heartbeats
                await asyncio.sleep(_LONGEST_TURN / 20)
                pause_at = time.monotonic() + _LONGEST_TURN
            self.events += 1
            event = each.event
            if isinstance(event, Refused):
                self._output.add_refusal(event.refusal, each)
                continue
            try:
                alerts = processor.process(event, rows, each.record)
            except Refusal as refusal:
                self._output.add_refusal(refusal, each)
                continue
            if alerts:
                self._output.add_alerts(alerts, each)
            if processor.has_timers and (
                processor.restarts_clock or event.key not in self.arrivals
            ):
                self.arrivals[event.key] = arrival(each)
            while processor.forwarded:
                self.forward(onward := processor.forwarded.pop(0), sequence_of(each.record))
                if processor.has_timers:
                    self.arrivals[onward.key] = arrival(each)
        rows.undo_log.clear()
        if len(self._forwarded) > _MOST_FORWARDED:
            await self.apply_forwarded(_MOST_FORWARDED // 2)

    def forward(self, event: Event, sequence: int = 0) -> None:
        self._forwarded.append((event.time, sequence, event))

    async def apply_forwarded(self, most: int | None = None) -> None:
        """Apply forwarded events, the earliest first."""
        self._forwarded.sort(key=lambda each: each[:2])
        due = [event for _, _, event in self._forwarded[:most]]
        for start in range(0, len(due), _AT_ONCE):
            for _, run in groupby(due[start : start + _AT_ONCE], attrgetter("key")):
                while events := list(islice(run, self._processor.forwarded_at_once)):
                    self._output.add_alerts(apply_or_drop(self._processor, events, self.rows), None)
            self.rows.undo_log.clear()
            await asyncio.sleep(0)
        del self._forwarded[:most]

    async def write(self, rewrite: Rewrite, stored: StoredState, tasks: int) -> None:
        """Send the rows that differ from the stored ones, partitioned for `tasks` tasks."""
        changelog = _ChangelogWriter(rewrite, stored, self._processor.row_format, self.arrivals)
        by_key, unmoved = self.rows.by_key, set[str]()
        for number, task in enumerate(stored.tasks):
            async for key, old in cooperatively(task.keyed.by_key.items()):
                new = by_key.get(key, {}) if partition_for(key.encode(), tasks) == number else {}
                changes: Changes = {(key, name): None for name in old if name not in new}
                changes |= {(key, n): data for n, data in new.items() if old.get(n) != data}
                if new:
                    unmoved.add(key)
                    if self.arrivals.get(key) != task.arrivals.times.get(key):
                        name = next(iter(new))
                        changes[key, name] = new[name]  # its record carries the time
                changelog.add(number, changes)
                await changelog.send(SENT_AT_ONCE)
        async for key in cooperatively(key for key in by_key if key not in unmoved):
            changes = {(key, name): data for name, data in by_key[key].items()}
            changelog.add(partition_for(key.encode(), tasks), changes)
            await changelog.send(SENT_AT_ONCE)
        await changelog.send(0)


class _ChangelogWriter:
    def __init__(
        self, rewrite: Rewrite, stored: StoredState, row_format: int, arrivals: dict[str, float]
    ) -> None:
        self._rewrite = rewrite
        self._topic = stored.tasks[0].partitions.changelog.topic
        self._row_format = row_format
        self._arrivals = arrivals
        self._changes: defaultdict[int, Changes] = defaultdict(dict)
        self._size = 0

    def add(self, task: int, changes: Changes) -> None:
        if changes:
            self._changes[task] |= changes
            self._size += sum([ROW_OVERHEAD + len(data or b"") for data in changes.values()])

    async def send(self, least_bytes: int) -> None:
        if self._size > least_bytes:
            batches = {Partition(self._topic, task): BatchBuilder() for task in self._changes}
            for (_, task), batch in batches.items():
                batch.add_all(
                    encode_rows(self._changes.pop(task), self._row_format, self._arrivals)
                )
            self._size = 0
            await self._rewrite.send(batches)


async def take_forwarded(
    cluster: Cluster, stored: StoredState, processor: Processor
) -> list[Event]:
    """Take every forwarded event that has yet to be applied, and move the cursors past them.

    The rows that held them stay in `stored`, and since no draft has them, they are deleted.
    """
    events: list[Event] = []
    for task in stored.tasks:
        if source := task.partitions.inbox:
            cursor, ends = task.cursors[source], await end_offsets(cluster, [source])
            fetches = Reader(cluster, {source: cursor.position}).read_to(ends)
            unread = [each.value or b"" async for fetched in fetches for each in fetched.records]
            events += task.inbox.waiting(unread, processor.forwarded_type)
            cursor.position = ends[source]
    return events


async def cooperatively(items: Iterable[T]) -> AsyncIterator[T]:
    """Yield the items, and let the event loop run now and then, so that heartbeats go out."""
    for count, item in enumerate(items):
        if count % _AT_ONCE == 0:
            await asyncio.sleep(0)
        yield item
