"""Notices when `crosswire repartition` has given a detector more tasks."""

import time
from contextlib import suppress
from math import inf

from crosswire.schemas.errors import FatalError
from crosswire.streams.client.task_count import task_count
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.offsets import end_offsets
from crosswire.streams.kafka.producer import Producer
from crosswire.streams.kafka.records import Partition
from crosswire.streams.runtime.context import DetectorBinding
from crosswire.streams.state.changelog import HEARTBEAT

_APPEND_SECONDS = 3_600


class RepartitionWatcher:
    """Watches the changelog partitions that a repartition, finished or not, has added."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._appended_at: dict[str, float] = {}

    async def task_count(self, binding: DetectorBinding) -> int:
        """Return how many tasks the detector has now, which can be more than the binding says."""
        cluster, known = self._cluster, binding.task_count
        topic = cluster.settings.topics(binding.stream).changelog
        with suppress(FatalError):  # the tasks report what is wrong with a topic
            partitions = await cluster.partitions([topic])
            if len(partitions) > known:
                if (count := await task_count(cluster, topic, len(partitions))) > known:
                    return count
                await self._keep_compacting(topic, partitions[known:])
        return known

    async def _keep_compacting(self, topic: str, unused: list[Partition]) -> None:
        """Append now and then to the partitions that have the rows of an aborted repartition.

        Kafka compacts only a log that grows, so a person's rows would otherwise stay for good.
        """
        if time.monotonic() - self._appended_at.get(topic, -inf) > _APPEND_SECONDS:
            ends = await end_offsets(self._cluster, unused)
            if written := {each: [HEARTBEAT] for each, end in ends.items() if end}:
                producer = Producer(self._cluster)
                await producer.start()
                await producer.send(written)
                self._appended_at[topic] = time.monotonic()
