"""From publishing an event to reading its committed alert, at a steady rate."""

import math
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import psutil
from confluent_kafka import OFFSET_END, Consumer, Producer, TopicPartition

from benchmarks.detectors import stream_of
from benchmarks.engines import (
    ENGINES,
    OURS,
    QUIX,
    STREAMS,
    settle,
    start_engine,
    start_worker,
    suspended,
)
from benchmarks.inputs import PARTITIONS, Placed, Workload, place
from benchmarks.results import Results
from benchmarks.stage import Stage
from benchmarks.targets import Table, Target, number, ratio, spread
from benchmarks.trials import Bench, Figures, Trial
from crosswire.schemas.errors import FatalError
from crosswire.servers.child import Child
from crosswire.streams.headers import CAUSE_OFFSET, CAUSE_PARTITION
from crosswire.streams.kafka.records import Partition

_SECONDS, _LEAST_SECONDS = 10, 3
_SHARE_LEFT_OUT = 0.2  # the commit path has had little use in the warm-up
_WARM_UP = 50_000
_ENGINES_BY_RATE = {1_000: (OURS, STREAMS, QUIX), 200: (OURS,)}
_PERCENTILES = ("p50", "p99")
_BESIDE_BACKLOG = "latency beside another detector's backlog"
_BACKLOG = Workload("finance", 2_000_000, 10_000, 0)


def _case(rate: int) -> str:
    return f"latency, {rate:,} events a second"


def trials() -> Iterator[Trial]:
    for rate, engines in _ENGINES_BY_RATE.items():
        for engine in engines:
            yield Trial(_case(rate), engine, partial(_measure, engine, rate))
    yield Trial(_BESIDE_BACKLOG, OURS, partial(_measure, OURS, 1_000, backlog=_BACKLOG))


def targets(results: Results) -> Iterator[Target]:
    for peer in (STREAMS, QUIX):
        for figure in _PERCENTILES:
            ours, theirs = (results.median(_case(1_000), each, figure) for each in (OURS, peer))
            what = f"Event to alert at 1,000 a second: {figure} against {ENGINES[peer].title}"
            basis = f"{number(ours)} against {number(theirs)} ms"
            limit = 0.23 if (peer, figure) == (STREAMS, "p99") else 0.5
            yield Target(what, "at most", limit, "×", ratio(ours, theirs), basis)
    ours = results.median(_BESIDE_BACKLOG, OURS, "p99")
    theirs = results.median(_case(1_000), STREAMS, "p99")
    what = "The same p99 while another detector has a backlog, against Kafka Streams with none"
    basis = f"{number(ours)} against {number(theirs)} ms"
    yield Target(what, "at most", 0.23, "×", ratio(ours, theirs), basis)


def tables(results: Results) -> Iterator[Table]:
    runs = [
        (_case(rate), engine, f"{rate:,}")
        for rate, engines in _ENGINES_BY_RATE.items()
        for engine in engines
    ]
    rows = []
    for case, engine, rate in [*runs, (_BESIDE_BACKLOG, OURS, "1,000, beside a backlog")]:
        samples = [results.sample(case, engine, figure) for figure in _PERCENTILES]
        if cells := [f"{number(each.median)} ({spread(each)})" for each in samples if each]:
            rows.append([rate, ENGINES[engine].title, *cells])
    yield Table("Event to committed alert", ["Events/s", "Engine", "p50, ms", "p99, ms"], rows)


def _measure(name: str, rate: int, bench: Bench, backlog: Workload | None = None) -> Figures:
    seconds = max(_SECONDS, math.ceil(_LEAST_SECONDS / bench.scale))  # before it is scaled
    events = bench.input(Workload("small", _WARM_UP + rate * seconds, 1_000, _WARM_UP))
    warm_up, timed = events.load()
    with bench.stage(events.detector) as stage:
        stage.publish(warm_up)
        if backlog:
            engine = start_worker(stage, f"--beside={backlog.detector}")
        else:
            engine = start_engine(name, stage, events, low_latency=True)
        stage.drain(engine)
        settle(engine)
        observer = _Observer(stage, warm_up)
        try:
            if backlog:
                _pile_up(backlog.scaled(bench.scale), bench.seed, stage, engine)
            observer.publish_steadily(timed, rate)
            if backlog and bench.scale >= 1 and psutil.Process(engine.pid).cpu_percent(0.1) < 30:
                raise FatalError("the backlog did not last until the end of the trial")
            stage.expect(timed)
            awaited = events.expected.alerts - observer.earlier_alerts
            engine.wait_ready(lambda: observer.listen(0.5) >= awaited, timeout=30)
        finally:
            observer.close()
        stage.drain(engine)
        stage.check_alerts(events.expected, engine.name)
    kept = observer.delays[int(len(observer.delays) * _SHARE_LEFT_OUT) :]
    cuts = statistics.quantiles(kept, n=100, method="inclusive")
    return {"p50": cuts[49] * 1000, "p99": cuts[98] * 1000, "alerts": len(kept)}


def _pile_up(backlog: Workload, seed: int, stage: Stage, engine: Child) -> None:
    """Give the worker's other detector more events than it can process during the trial."""
    topic = stage.settings.topics(stream_of(backlog.detector)).input
    outbox = defaultdict(list)
    for partition, key, raw in place(backlog.records(seed)):
        outbox[Partition(topic, partition)].append((key, raw, list[tuple[str, bytes]]()))
    with suspended(engine):
        stage.send(outbox)


def _whole_ms(seconds: float) -> float:
    return max(0, math.ceil(seconds * 1000)) / 1000


class _Observer:
    """A producer and a `read_committed` subscriber on one clock, both librdkafka's."""

    def __init__(self, stage: Stage, earlier: Sequence[Placed]) -> None:
        self.delays: list[float] = []
        self.earlier_alerts = len(stage.alerts())
        self._topic = stage.topics.input
        self._offsets = Counter(partition for partition, _, _ in earlier)
        self._sent: dict[tuple[int, int], float] = {}
        client = {"bootstrap.servers": stage.settings.broker, "socket.nagle.disable": True}
        # With a request for each event, a busy broker would keep them queueing.
        self._producer = Producer(client | {"linger.ms": 0, "max.in.flight": 1})
        self._producer.list_topics(self._topic, timeout=30)
        self._consumer = Consumer(
            client
            | {"group.id": "observer", "enable.auto.commit": False, "enable.partition.eof": True}
        )
        alerts = stage.topics.alerts["conflict"]
        self._consumer.assign([TopicPartition(alerts, n, OFFSET_END) for n in range(PARTITIONS)])
        for _ in range(PARTITIONS):
            self._consumer.poll(30)  # each partition's end, so it is now listening to all

    def publish_steadily(self, events: Sequence[Placed], rate: int) -> None:
        started = time.monotonic()
        for serial, (partition, key, raw) in enumerate(events):
            self.listen(started + serial / rate - time.monotonic())
            self._sent[partition, self._offsets[partition]] = time.monotonic()
            self._offsets[partition] += 1
            self._producer.produce(self._topic, raw, key, partition)
            self._producer.poll(0)

    def listen(self, seconds: float) -> int:
        """Returns the count of alerts so far."""
        ends = time.monotonic() + seconds
        # It waits in whole milliseconds, and would spin on less.
        while (message := self._consumer.poll(_whole_ms(ends - time.monotonic()))) is not None:
            if not message.error():
                headers = dict(message.headers())
                cause = int(headers[CAUSE_PARTITION]), int(headers[CAUSE_OFFSET])
                self.delays.append(time.monotonic() - self._sent[cause])
        return len(self.delays)

    def close(self) -> None:
        self._producer.flush(30)
        self._consumer.close()
