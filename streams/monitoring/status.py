"""The figures that `crosswire status` shows, and the lag as a Prometheus metric.

The field names are those of `crosswire status --json`.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from crosswire.streams.kafka.records import Partition
from crosswire.streams.monitoring.health import Verdict
from crosswire.streams.state.progress import source_group

if TYPE_CHECKING:
    from prometheus_client.core import GaugeMetricFamily


class StreamStatus(msgspec.Struct, kw_only=True):
    """One detector's input. A figure that is not known is None."""

    stream: str
    detector: str
    topic: str
    verdict: Verdict
    note: str
    """The reason for the verdict, or what to do about it. It may be empty."""
    lag: int
    lag_seconds: float | None
    """How long the oldest unprocessed event has waited."""
    events_per_second: float | None
    """The rate of arrival. Both rates are None until there are two samples."""
    judged_per_second: float | None
    catch_up_seconds: float | None
    """None unless the lag is 0 or shrinking."""
    last_event_seconds: float | None
    dead_letters: int
    workers: int
    partition_lags: list[int]
    source_topic: str | None = None
    """Somebody else's topic that the detector reads too."""
    source_lags: list[int] = []


class WorkerStatus(msgspec.Struct, kw_only=True):
    name: str
    host: str
    partitions: int
    rules_version: str | None
    """The rules version of its first detector, or None until the worker has committed."""
    rules_versions: dict[str, str] = {}
    """By detector."""


class Lag(NamedTuple):
    partition: Partition
    offsets: int
    source_of: str | None = None
    """The detector, if the partition is of its source topic."""


class Status(msgspec.Struct, kw_only=True):
    """A deployment at one moment. A stream with no topic and no worker is left out."""

    time: str
    prefix: str
    verdict: Verdict
    """The worst verdict among the streams."""
    is_settled: bool
    """False while a sign of trouble has yet to be confirmed or to pass."""
    lag: int
    streams: list[StreamStatus]
    workers: list[WorkerStatus]
    warnings: list[str]
    is_well: bool
    """The verdict is `ok`, and every warning is only advice on speed."""

    def lags(self) -> list[Lag]:
        """Return the lag on each partition that a detector reads."""
        return [
            Lag(Partition(topic, number), lag, detector)
            for each in self.streams
            for topic, lags, detector in (
                (each.topic, each.partition_lags, None),
                (each.source_topic or "", each.source_lags, each.detector),
            )
            for number, lag in enumerate(lags)
        ]


def lag_metric(prefix: str, lags: Iterable[Lag]) -> "GaugeMetricFamily":
    """Return the lag with kafka_exporter's labels, so that its dashboards carry over."""
    from prometheus_client.core import GaugeMetricFamily  # `crosswire status` need not load it

    metric = GaugeMetricFamily(
        "crosswire_consumergroup_lag",
        "Offsets between the committed position and the end of the input.",
        labels=["consumergroup", "topic", "partition"],
    )
    for (topic, number), lag, detector in lags:
        group = source_group(prefix, detector) if detector else prefix
        metric.add_metric([group, topic, str(number)], lag)
    return metric
