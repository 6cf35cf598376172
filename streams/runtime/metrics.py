"""A worker's figures for Prometheus. No label ever holds a key or any other part of an event."""

import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from prometheus_client.utils import INF, floatToGoString

from crosswire.streams.monitoring.status import Lag, lag_metric
from crosswire.streams.runtime.collector import RecordCollector
from crosswire.streams.runtime.context import WorkerMetrics
from crosswire.streams.runtime.worker import Worker

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, INF)
_COUNTERS: Mapping[str, tuple[str, str]] = {
    "read": ("events", "Input records processed, not counting those repartitioned."),
    "alerts": ("alerts", "Alerts committed."),
    "refused": ("refused", "Records sent to the dead letters."),
    "late": ("late", "Events older than the state that they met."),
    "duplicate": ("duplicate", "Events that had been seen before."),
    "unparsed": ("unparsed", "Events whose text gave no fact."),
    "ignored": ("ignored", "Records that hold no event, or none that the detector has a use for."),
    "moved": ("moved", "Records repartitioned to their key's partition."),
    "restored": ("restored_rows", "Changelog records read in restores."),
}


class PrometheusMetrics(WorkerMetrics):
    def __init__(self) -> None:
        super().__init__()
        self.registry = CollectorRegistry()
        self._commit = self._histogram("commit", "The duration of one commit.")
        self._restore = self._histogram("restore", "The time to restore one task.")
        self._to_alert = self._histogram(
            "event_to_alert", "From a record's Kafka timestamp to the commit of its alerts."
        )

    def watch(self, worker: Worker) -> None:
        self.registry.register(_WorkerCollector(worker))
        ProcessCollector(registry=self.registry)

    def committed(self, detector: str, output: RecordCollector, seconds: float) -> None:
        super().committed(detector, output, seconds)
        self._commit.observe(detector, [seconds])
        now = time.time()
        self._to_alert.observe(detector, [now - each / 1000 for each in output.causes_published])

    def restored(self, detector: str, rows: int, seconds: float) -> None:
        super().restored(detector, rows, seconds)
        self._restore.observe(detector, [seconds])

    def _histogram(self, name: str, meaning: str) -> "_Histogram":
        histogram = _Histogram(f"crosswire_{name}_seconds", meaning)
        self.registry.register(histogram)
        return histogram


class _Histogram(Collector):
    """A histogram that takes many values at once. The library's adds a tenth to an alert's cost."""

    def __init__(self, name: str, meaning: str) -> None:
        self._name, self._meaning = name, meaning
        self._counts: defaultdict[str, list[int]] = defaultdict(lambda: [0] * len(_SECONDS))
        self._sums: defaultdict[str, float] = defaultdict(float)

    def observe(self, detector: str, seconds: list[float]) -> None:
        seconds, counts = sorted(seconds), self._counts[detector]
        for bucket, most in enumerate(_SECONDS):
            counts[bucket] += bisect_right(seconds, most)
        self._sums[detector] += sum(seconds[bisect_right(seconds, 0) :])  # a clock may be ahead

    def collect(self) -> Iterator[Metric]:
        family = HistogramMetricFamily(self._name, self._meaning, labels=["detector"])
        for detector, counts in self._counts.items():
            buckets = list(zip(map(floatToGoString, _SECONDS), counts, strict=True))
            family.add_metric([detector], buckets, self._sums[detector])
        yield family


class _WorkerCollector(Collector):
    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def collect(self) -> Iterator[Metric]:
        worker, context = self._worker, self._worker.context
        for counted_as, (name, meaning) in _COUNTERS.items():
            counter = CounterMetricFamily(f"crosswire_{name}", meaning, labels=["detector"])
            for detector in worker.bindings:
                counter.add_metric([detector], context.metrics.totals[detector][counted_as])
            yield counter
        lags = [
            Lag(
                source,
                lag,
                stream.detector if source.topic == stream.source_topic != home.topic else None,
            )
            for home, task in worker.tasks.items()
            if task.is_running and (stream := task.binding.stream)
            for source, lag in task.lags.items()
        ]
        yield lag_metric(context.settings.prefix, lags)
        stopped = GaugeMetricFamily(
            "crosswire_stopped", "1 if a fault has stopped the detector.", labels=["detector"]
        )
        keys = GaugeMetricFamily("crosswire_keys", "Keys with state here.", labels=["detector"])
        rules = GaugeMetricFamily(
            "crosswire_rules_info", "The rules in force.", labels=["detector", "rules_version"]
        )
        for detector, binding in worker.bindings.items():
            keys.add_metric([detector], len(binding.store))
            stopped.add_metric([detector], detector in worker.faults())
            rules.add_metric([detector, binding.processor.rules_version], 1)
        yield from (keys, rules, stopped)
        yield GaugeMetricFamily("crosswire_ready", "1 if assigned and restored.", worker.is_ready)
        stalled = len(worker.stalled())
        yield GaugeMetricFamily("crosswire_stalled_tasks", "Tasks making no progress.", stalled)
