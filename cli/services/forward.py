"""The `crosswire forward` process. It rebalances and stops between requests, to repeat no alert."""

import asyncio
import signal
import time
from collections.abc import Iterator, Mapping
from contextlib import nullcontext, suppress
from typing import Any

import structlog
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from crosswire.cli.services.aio import cancel_all, until_one_ends
from crosswire.cli.services.probes import HEALTH, METRICS, Answer, serving_probes
from crosswire.cli.terminal.summary import Summary
from crosswire.schemas.errors import FatalError
from crosswire.sinks.consumer import HANDOVER_SECONDS, GroupConfig, GroupConsumer, RebalanceError
from crosswire.sinks.delivery import WebhookSender
from crosswire.sinks.groups import default_group
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.offsets import end_offsets
from crosswire.streams.kafka.records import Partition

_SILENT_SECONDS = 40  # longer than the longest pause between two looks at the topics
_COUNTERS = {
    "alerts": "Alerts that the receiver has accepted.",
    "requests": "Requests that the receiver has accepted.",
    "retries": "Requests that have failed.",
}

log = structlog.get_logger()


class Forwarder(Collector):
    """Runs one delivery task for each assignment of partitions, until a signal or the end."""

    def __init__(
        self, cluster: Cluster, sender: WebhookSender[Any], group: GroupConfig, *, exit_at_end: bool
    ) -> None:
        self._cluster = cluster
        self._sender = sender
        self._group = group
        self._exit_at_end = exit_at_end
        self._delivery: asyncio.Task[None] | None = None

    async def run(self, host: str, port: int | None) -> None:
        summary, cluster, sender = Summary(), self._cluster, self._sender
        probes = serving_probes(self._probe, host, port) if port else nullcontext()
        async with sender.endpoint, cluster, probes:
            cluster.on_wait = lambda error: log.warning("waiting for Kafka", cause=str(error))
            await until_one_ends(self._forward(cluster), self._wait_for_signal())
        counts = {name: sender.counts[name] for name in _COUNTERS}
        too_old = sender.selection.too_old
        summary.show(counts | ({"too old": too_old} if too_old else {}))

    def collect(self) -> Iterator[Metric]:
        counts = self._sender.counts
        for name, meaning in _COUNTERS.items():
            yield CounterMetricFamily(f"crosswire_forward_{name}", meaning, counts[name])
        yield GaugeMetricFamily("crosswire_forward_ready", "As /readyz.", not self._trouble())

    async def _probe(self, path: str) -> Answer:
        if path == METRICS:
            return Answer(True, generate_latest(self).decode())
        if path == HEALTH:  # a restart would cure neither Kafka nor the receiver
            return Answer(True, "ok\n")
        trouble = self._trouble()
        return Answer(not trouble, f"{trouble or 'ready'}\n")

    def _trouble(self) -> str | None:
        if self._sender.failure:
            return f"not delivered: {self._sender.failure.cause}"
        if time.time() - self._sender.selection.listed_at > _SILENT_SECONDS:
            return "waiting for Kafka"
        return None

    async def _wait_for_signal(self) -> None:
        signalled = asyncio.Event()
        for each in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(each, signalled.set)
        await signalled.wait()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._sender.in_flight.acquire(), HANDOVER_SECONDS)

    async def _forward(self, cluster: Cluster) -> None:
        selection = self._sender.selection
        if unknown := await selection.unknown_detectors():
            if self._exit_at_end:
                raise FatalError(unknown)
            log.warning(f"{unknown}; waiting for its topics")
        if base_name := self._group.base_name:
            name = await default_group(cluster, base_name, self._sender.endpoint.url)
            self._group = self._group._replace(name=name)
        consumer = GroupConsumer(cluster, self._group, selection, self._hand_over)
        async with consumer.joined():
            if not consumer.partitions:
                log.warning(
                    "there are no alert topics yet",
                    prefix=cluster.settings.prefix,
                    detectors_left_out=",".join(sorted(selection.wanted.excluded_detectors)),
                )
            ends = await end_offsets(cluster, consumer.partitions) if self._exit_at_end else None
            await until_one_ends(self._serve(consumer, ends), consumer.discover_partitions())

    async def _serve(self, consumer: GroupConsumer, ends: Mapping[Partition, int] | None) -> None:
        topics = {each.topic for each in ends or ()}
        while True:
            await consumer.wait_for_assignment()
            self._delivery = delivery = asyncio.create_task(self._deliver(consumer, ends))
            try:
                await asyncio.wait([delivery])
            finally:
                await cancel_all([delivery])
            with suppress(asyncio.CancelledError, RebalanceError):
                return delivery.result()
            log.info("rebalancing", group=self._group.name)
            if ends:  # a recreated topic may never reach its old end
                now = await end_offsets(self._cluster, await self._cluster.partitions(topics))
                ends = {each: min(end, now.get(each, 0)) for each, end in ends.items()}

    async def _deliver(self, consumer: GroupConsumer, ends: Mapping[Partition, int] | None) -> None:
        await consumer.seek_to_committed()
        log.info(
            "forwarding",
            group=self._group.name,
            detectors=",".join(sorted({each.topic.split(".")[-2] for each in consumer.partitions})),
            partitions=len(consumer.positions),
        )
        await self._sender.deliver(consumer, ends)
        await consumer.wait_for_group(ends or {})

    async def _hand_over(self) -> None:
        """Let a request in flight finish and commit, then end the delivery before a rebalance."""
        if self._delivery and not self._delivery.done():
            with suppress(TimeoutError):
                async with asyncio.timeout(HANDOVER_SECONDS), self._sender.in_flight:
                    pass
            await cancel_all([self._delivery])
