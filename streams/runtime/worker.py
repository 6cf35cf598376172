"""The worker: it waits for Kafka, joins the group, and runs a task for each partition it gets."""

import asyncio
import math
import time
from contextlib import closing, suppress
from functools import partial

import structlog

from crosswire.schemas.errors import FatalError
from crosswire.schemas.streams import Stream
from crosswire.streams.client.task_count import task_count
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.quota import current_quota
from crosswire.streams.kafka.records import Partition
from crosswire.streams.runtime.context import (
    Agent,
    DetectorBinding,
    WorkerContext,
    WorkerMetrics,
    worker_name,
)
from crosswire.streams.runtime.faust_app import App
from crosswire.streams.runtime.faust_table import Batch
from crosswire.streams.runtime.processor import Processor
from crosswire.streams.runtime.repartitions import RepartitionWatcher
from crosswire.streams.runtime.scheduler import Clock
from crosswire.streams.runtime.task import Task
from crosswire.streams.settings import Settings
from crosswire.streams.state.progress import MemberNote
from crosswire.streams.topics import ensure_topics

STALL_SECONDS = 20
_LEAVING_SECONDS = 5
_TOPICS_RETRY_SECONDS = 15
_TASK_COUNT_SECONDS = 2

log = structlog.get_logger()


class Worker:
    """One member of the consumer group. Add detectors with `agents.app.declare`, then `run`.

    A fault in a detector's topics stops that detector's tasks alone, and the worker ends only when
    every detector has one. `clock` is the wall clock, by which timers fire.
    """

    def __init__(
        self,
        settings: Settings,
        metrics: WorkerMetrics,
        session_timeout: float,
        skip_lost_events: bool,
        clock: Clock = time.time,
    ) -> None:
        self.bindings: dict[str, DetectorBinding] = {}
        """The detectors that this worker runs, by name."""
        self.tasks: dict[Partition, Task] = {}
        """By their home partitions."""
        lookups = Cluster(settings, retry_timeout=math.inf)
        self.context = WorkerContext(
            settings, self._deliver, lookups, metrics, skip_lost_events, clock
        )
        lookups.on_wait = self.context.warn_of_wait
        self._session_timeout = session_timeout
        self._app: App | None = None
        self._joined: dict[str, DetectorBinding] = {}
        """The detectors with which the worker joined the group, by input topic."""
        self._detectors_changed = asyncio.Event()
        self._closing: set[asyncio.Task[None]] = set()
        self._is_assigned = False
        self._ready_logger: asyncio.Task[None] | None = None
        self._ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    @property
    def is_ready(self) -> bool:
        """Whether the worker has its assignment, and has restored every task that can run."""
        return self._is_assigned and all(t.is_running or t.fault for t in self.tasks.values())

    def stalled(self) -> list[Partition]:
        """Return the partitions whose tasks have made no progress for STALL_SECONDS."""
        # Under a quota a task can wait long for its turn to commit.
        long_ago = time.monotonic() - STALL_SECONDS * (15 if current_quota().is_exceeded else 1)
        return [home for home, task in self.tasks.items() if task.progress_at < long_ago]

    def faults(self) -> dict[str, FatalError]:
        """Return what has stopped each detector that is stopped, in whole or in part."""
        stopped = [(each.stream, each.fault) for each in self.bindings.values()]
        stopped += [(task.binding.stream, task.fault) for task in self.tasks.values()]
        return {stream.detector: fault for stream, fault in stopped if fault}

    def set_detector(self, stream: Stream, processor: Processor, agent: Agent) -> None:
        """Add a detector, or give one new rules. That takes effect between two batches."""
        stream = stream._replace(forwards=processor.forwarded_type is not None)
        binding = self.bindings.get(stream.detector)
        if binding is None or binding.stream != stream:
            self.bindings[stream.detector] = DetectorBinding(stream, processor, agent)
            self._detectors_changed.set()
            return
        binding.processor = processor
        for state in binding.store.tasks.values():
            state.change_rules(processor)
        for task in self.tasks.values():
            if task.binding is binding:
                task.commit_soon()  # which tells `status` the new version

    def remove_detector(self, detector: str) -> None:
        """Stop a detector. Its state and positions stay in Kafka."""
        del self.bindings[detector]
        self._detectors_changed.set()

    def stop(self) -> None:
        if not self._ended.done():
            self._ended.set_result(None)

    async def run(self) -> None:
        """Run until `stop` is called, or raise the error that leaves nothing to run."""
        loops = [asyncio.create_task(each()) for each in (self._keep_membership, self._keep_counts)]
        for loop in loops:
            loop.add_done_callback(self._watch)
        with closing(self.context.lookups):
            try:
                await self._ended
            finally:
                self.stop()
                for loop in loops:
                    loop.cancel()
                await self._leave()

    async def _keep_membership(self) -> None:
        """Join the group, and join it anew when other detectors can run, or cannot."""
        settings = self.context.settings
        while True:
            self._detectors_changed.clear()
            for binding in [each for each in self.bindings.values() if not each.task_count]:
                await self._find_topics(binding)
            wanted = {
                settings.topics(each.stream).input: each
                for each in self.bindings.values()
                if each.task_count
            }
            faults = {name: str(each.fault) for name, each in self.bindings.items() if each.fault}
            if faults:
                self._note_fault()
            has_news = wanted != self._joined or (self._app and self._app.note.faults != faults)
            if has_news and not self._ended.done():
                await self._leave()
                await self._join(wanted, MemberNote(faults))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._detectors_changed.wait(), _TOPICS_RETRY_SECONDS)

    async def _keep_counts(self) -> None:
        """Share out the tasks that a repartition adds. The others stay where they are."""
        watcher = RepartitionWatcher(self.context.lookups)
        while True:
            await asyncio.sleep(_TASK_COUNT_SECONDS)
            for binding in list(self._joined.values()):
                if (count := await watcher.task_count(binding)) > binding.task_count:
                    log.info("repartitioned", detector=binding.stream.detector, tasks=count)
                    binding.task_count = count
            if self._app:
                await self._app.announce({t: each.task_count for t, each in self._joined.items()})

    async def _find_topics(self, binding: DetectorBinding) -> None:
        cluster = self.context.lookups
        changelog = cluster.settings.topics(binding.stream).changelog
        try:
            counts = await ensure_topics(cluster, [binding.stream])
            binding.task_count = await task_count(cluster, changelog, counts[changelog])
            binding.fault = None
        except FatalError as fault:
            binding.fault = fault

    async def _join(self, bindings: dict[str, DetectorBinding], note: MemberNote) -> None:
        for home, task in list(self.tasks.items()):
            if bindings.get(home.topic) is not task.binding:
                await self.tasks.pop(home).close()
        self._joined = bindings
        if bindings:
            app = self._app = App(self.context.settings, worker_name(), self._session_timeout)
            app.note, app.on_assign, app.on_fatal = note, self._assign, self._fail
            app.on_revoke = partial(self._suspend, keep_restoring=True)
            for binding in bindings.values():
                app.declare(binding)
            app.claim(self.tasks)
            await app.start()

    async def _leave(self) -> None:
        if app := self._app:
            app.on_assign = lambda _: None
            await self._suspend()
            if app.started:
                with suppress(TimeoutError):
                    await asyncio.wait_for(app.stop(), _LEAVING_SECONDS)
            self._app = None

    async def _deliver(self, home: Partition, batch: Batch) -> None:
        assert self._app
        await self._app.deliver(home, batch)

    def _assign(self, partitions: set[Partition]) -> None:
        if self._ended.done():
            return
        homes = {each for each in partitions if each.number < self._joined[each.topic].task_count}
        for home in self.tasks.keys() - homes:
            closing_task = asyncio.create_task(self.tasks.pop(home).close())
            self._closing.add(closing_task)
            closing_task.add_done_callback(self._closing.discard)
        for home in sorted(homes):
            if home not in self.tasks:
                binding = self._joined[home.topic]
                self.tasks[home] = Task(binding, home.number, self.context, self._note_fault)
            self.tasks[home].start().add_done_callback(self._watch)
        self._is_assigned = True
        self._ready_logger = asyncio.create_task(self._log_when_ready())

    async def _suspend(self, *, keep_restoring: bool = False) -> None:
        self._is_assigned = False
        if self._ready_logger:
            self._ready_logger.cancel()
        await asyncio.gather(
            *(task.suspend(keep_restoring=keep_restoring) for task in self.tasks.values())
        )

    async def _log_when_ready(self) -> None:
        started = time.monotonic()
        for task in self.tasks.values():
            await task.settled.wait()
        if self._ended.done():
            return
        keys = sum(len(binding.store) for binding in self.bindings.values())
        seconds = round(time.monotonic() - started, 2)
        log.info("ready", tasks=len(self.tasks), keys=keys, restore_seconds=seconds)
        if not self.tasks:
            log.warning("this worker is a spare, as there are more workers than partitions")

    def _note_fault(self) -> None:
        faults = self.faults()
        if faults and faults.keys() >= self.bindings.keys():
            self._fail(FatalError("\n".join(dict.fromkeys(map(str, faults.values())))))
            return
        for detector, fault in faults.items():
            message = f"the {detector} detector has stopped, and will try again"
            self.context.warn(message, cause=str(fault))

    def _watch(self, work: asyncio.Task[None]) -> None:
        if not work.cancelled() and (error := work.exception()):
            self._fail(error)

    def _fail(self, error: BaseException) -> None:
        if not self._ended.done():
            self._ended.set_exception(error)
