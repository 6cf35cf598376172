"""Adapters between tasks and Faust: a detector's table, and the batches that its agent gets."""

import asyncio
import time
from collections.abc import Iterator, MutableMapping
from typing import Any

import faust

from crosswire.streams.kafka.fetch import RecordQueue
from crosswire.streams.kafka.records import Partition
from crosswire.streams.runtime.processor import Processor
from crosswire.streams.runtime.task_state import TaskState

KeyRows = dict[str, bytes]

_READ_ONLY = "a detector's table is read-only: its state changes only when it processes an event"


class TaskStore(MutableMapping[str, KeyRows]):
    """A read-only view of each key's rows, across the tasks that this worker runs.

    Writes raise, because they would bypass the undo log and size checks that each event gets.
    """

    def __init__(self) -> None:
        self.tasks: dict[int, TaskState] = {}
        """The state of each task, by partition number."""

    def __getitem__(self, key: str) -> KeyRows:
        for state in self.tasks.values():
            if state.partitions.owns(key.encode()):
                return state.keyed.by_key[key]
        raise KeyError(key)

    def __setitem__(self, key: str, value: KeyRows) -> None:
        raise TypeError(_READ_ONLY)

    def __delitem__(self, key: str) -> None:
        raise TypeError(_READ_ONLY)

    def __iter__(self) -> Iterator[str]:
        return (key for state in self.tasks.values() for key in state.keyed.by_key)

    def __len__(self) -> int:
        return sum(len(state.keyed.by_key) for state in self.tasks.values())


class TaskTable(faust.Table[str, KeyRows]):
    """Presents the tasks' state as a Faust table. The tasks write and restore the changelog."""

    store: TaskStore

    def _new_store(self) -> Any:
        return self.store

    def on_key_set(self, key: str, value: KeyRows) -> None:
        """Send nothing to the changelog. The store rejects the write."""

    def on_key_del(self, key: str) -> None:
        """Send nothing to the changelog. The store rejects the write."""


class Batch:
    """What a Faust agent receives: a task's queued records, to process for one time slice."""

    def __init__(
        self, state: TaskState, source: Partition, queue: RecordQueue, seconds: float
    ) -> None:
        self.done: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        """The task awaits this. It is set when the time slice ends."""
        self._state = state
        self._source = source
        self._queue = queue
        self._seconds = seconds

    def run(self, processor: Processor) -> None:
        """Process records for one time slice, which is short so that other tasks can commit."""
        if self.done.cancelled():  # the task was suspended while it waited for the agent
            return
        state, queue, until = self._state, self._queue, time.monotonic() + self._seconds
        try:
            while queue and not state.is_full:
                state.process_batch(self._source, queue, processor, until)
                if time.monotonic() >= until:
                    break
        except Exception as error:
            self.done.set_exception(error)
        else:
            self.done.set_result(None)
