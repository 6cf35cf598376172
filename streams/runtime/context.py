"""The objects that a worker's tasks share."""

import os
import socket
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterable, Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from functools import cache
from math import inf
from typing import Any

import structlog

from crosswire.schemas.errors import FatalError
from crosswire.schemas.streams import Stream
from crosswire.streams.kafka.admin import TOPIC_ID_SECONDS, TopicDescription, describe_topics
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.records import Partition
from crosswire.streams.runtime.collector import RecordCollector
from crosswire.streams.runtime.faust_table import Batch, TaskStore
from crosswire.streams.runtime.processor import Processor
from crosswire.streams.runtime.scheduler import Clock, Scheduler
from crosswire.streams.settings import Settings

_QUIET_SECONDS = 10
_UNKNOWN = TopicDescription(None, 0)

log = structlog.get_logger()


@cache
def worker_name() -> str:
    """Name this process. The random part tells a restarted container from its earlier run."""
    return f"{socket.gethostname()}-{os.getpid()}-{os.urandom(2).hex()}"


Agent = Callable[["DetectorBinding", AsyncIterable[Batch]], Coroutine[Any, Any, None]]
"""The body of a detector's Faust agent."""


@dataclass(eq=False)
class DetectorBinding:
    """A detector in one worker. A rules reload replaces the processor."""

    stream: Stream
    processor: Processor
    agent: Agent
    store: TaskStore = field(default_factory=TaskStore)
    task_count: int = 0
    """It is 0 until the detector's topics have been found or created."""
    fault: FatalError | None = None
    """Why the topics could not be found or created."""


class WorkerMetrics:
    """Counts committed and restored records. PrometheusMetrics adds timings."""

    def __init__(self) -> None:
        self.totals: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def committed(self, detector: str, output: RecordCollector, seconds: float) -> None:
        self.totals[detector].update(output.counts)

    def restored(self, detector: str, rows: int, seconds: float) -> None:
        self.totals[detector]["restored"] += rows


@dataclass
class WorkerContext:
    """The settings and services that every task of one worker uses."""

    settings: Settings
    deliver: Callable[[Partition, Batch], Awaitable[None]]
    """Passes a batch to the detector's Faust agent."""
    lookups: Cluster
    """For requests that the broker answers at once. It retries for ever."""
    metrics: WorkerMetrics
    skip_lost_events: bool
    clock: Clock
    name: str = field(default_factory=worker_name)
    scheduler: Scheduler = field(default_factory=Scheduler)
    _back_at: float = -inf
    _is_waiting: bool = False
    _topics: dict[str, tuple[float, TopicDescription]] = field(default_factory=dict)
    _last_logged: dict[str, float] = field(default_factory=dict)

    async def describe(self, topic: str) -> TopicDescription:
        """Describe a topic. The answer is cached for too short a time to recreate the topic."""
        found_at, found = self._topics.get(topic, (-inf, _UNKNOWN))
        if (now := time.monotonic()) - found_at > TOPIC_ID_SECONDS:
            found = (await describe_topics(self.lookups, [topic])).get(topic, _UNKNOWN)
            self._topics[topic] = now, found
        return found

    def warn(self, message: str, **details: object) -> None:
        """Log a warning at most every ten seconds, since a failure hits all tasks at once."""
        now = time.monotonic()
        if now - self._last_logged.get(message, -_QUIET_SECONDS) >= _QUIET_SECONDS:
            self._last_logged[message] = now
            log.warning(message, **details)

    def warn_of_wait(self, error: Exception) -> None:
        self._is_waiting = True
        self.warn("waiting for Kafka", cause=str(error))

    def had_outage(self, seconds: float) -> bool:
        """Return whether Kafka came back less than `seconds` ago, or is still away."""
        return self._is_waiting or time.monotonic() - self._back_at < seconds

    def note_answer(self) -> None:
        if self._is_waiting:
            self._is_waiting, self._back_at = False, time.monotonic()
