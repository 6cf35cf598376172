"""Reads whole topics without a consumer group, including partitions that appear later."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Collection, Mapping
from contextlib import closing

from crosswire.streams.kafka.admin import TOPIC_ID_SECONDS, topic_ids
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.errors import OffsetOutOfRangeError
from crosswire.streams.kafka.offsets import end_offsets, start_offsets
from crosswire.streams.kafka.reader import LONGEST_WAIT, Fetched, Reader
from crosswire.streams.kafka.records import Partition

MISSING_TOPIC_SECONDS = 0.5
"""How often `follow` looks for new partitions while one of its topics does not exist."""
DISCOVERY_SECONDS = 30.0
"""How often it looks once they all exist."""


class Follower:
    """Reads the committed records of some topics, or of one partition, and keeps its positions.

    The topics need not exist yet. A partition with no position is read from its start, and records
    that retention has deleted are skipped. If a topic is deleted and recreated, the follower calls
    `on_reset` and reads it from its start. Make one call at a time.
    """

    def __init__(
        self,
        cluster: Cluster,
        source: Collection[str] | Partition,
        positions: Mapping[Partition, int] | None = None,
        *,
        on_reset: Callable[[], None] = lambda: None,
    ) -> None:
        self.partitions: list[Partition] = []
        """The partitions that existed at the last call."""
        self.source = source
        """It may be changed between two calls."""
        self.topic_ids: dict[str, bytes] = {}
        self._cluster = cluster
        self._positions = dict(positions or {})
        self._on_reset = on_reset

    async def catch_up(self, *, committed: bool = False) -> AsyncIterator[Fetched]:
        """Yield the records up to the present ends, and wait for any open transaction among them.

        With `committed`, stop before the first open transaction instead.
        """
        await self._discover(self._cluster)
        ends = await end_offsets(self._cluster, self.partitions, committed=committed)
        self._reset(self._shrunk_topics(ends))
        reader = Reader(self._cluster, await self._positions_in(ends), skip_lost=True)
        async for fetched in reader.read_to(ends):
            yield fetched
            self._positions[fetched.partition] = fetched.position

    async def follow(self) -> AsyncIterator[list[Fetched]]:
        """Yield records as they are committed, for ever. The cluster must not be shared."""
        cluster, reader = self._cluster, Reader(self._cluster, {}, skip_lost=True)
        # A fetch that waits blocks its connection, so questions between fetches need another.
        with closing(Cluster(cluster.settings, retry_timeout=cluster.retry_timeout)) as lookups:
            lookups.on_wait = cluster.on_wait
            while True:
                await self._discover(lookups)
                reader.positions = await self._positions_in(self.partitions)
                interval = MISSING_TOPIC_SECONDS if self._lacks_a_topic() else DISCOVERY_SECONDS
                if not self.partitions:
                    await asyncio.sleep(interval)
                async for fetches in self._follow_for(interval, reader, lookups):
                    yield fetches

    async def _follow_for(
        self, seconds: float, reader: Reader, lookups: Cluster
    ) -> AsyncIterator[list[Fetched]]:
        """Yield fetches for so long, or until a topic turns out to have been recreated."""
        began = checked_at = time.monotonic()
        failures = self._cluster.metadata_resets
        while reader.positions and time.monotonic() < began + seconds:
            try:
                fetches = await reader.fetch(min(seconds, LONGEST_WAIT))
            except OffsetOutOfRangeError:
                if await self._reset_recreated(lookups):
                    return
                raise
            has_failed, now = self._cluster.metadata_resets > failures, time.monotonic()
            if has_failed or now > checked_at + TOPIC_ID_SECONDS:
                checked_at, failures = now, self._cluster.metadata_resets
                if await self._reset_recreated(lookups):
                    return
            yield fetches
            self._positions.update(reader.positions)

    async def _discover(self, cluster: Cluster) -> None:
        if isinstance(self.source, Partition):
            self.partitions = [self.source]
        else:
            self.partitions = await cluster.partitions(self.source)
        await self._reset_recreated(cluster)

    async def _reset_recreated(self, cluster: Cluster) -> bool:
        found = await topic_ids(cluster, {each.topic for each in self.partitions})
        recreated = {topic for topic, id in found.items() if self.topic_ids.get(topic, id) != id}
        self.topic_ids |= found
        self._reset(recreated)
        return bool(recreated)

    def _reset(self, topics: Collection[str]) -> None:
        if topics:
            self._positions = {p: at for p, at in self._positions.items() if p.topic not in topics}
            self._on_reset()

    def _lacks_a_topic(self) -> bool:
        found = {each.topic for each in self.partitions}
        return not isinstance(self.source, Partition) and not found.issuperset(self.source)

    def _shrunk_topics(self, ends: Mapping[Partition, int]) -> set[str]:
        """Return the topics that end before our position, and so are new whatever their ids."""
        shrunk = {each.topic for each, at in self._positions.items() if ends.get(each, 0) < at}
        return shrunk & {each.topic for each in ends}

    async def _positions_in(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        if new := [each for each in partitions if each not in self._positions]:
            self._positions |= await start_offsets(self._cluster, new)
        return {each: self._positions[each] for each in partitions}


def read_all(cluster: Cluster, topics: Collection[str]) -> AsyncIterator[Fetched]:
    """Yield every committed record that the topics hold now."""
    return Follower(cluster, topics).catch_up()
