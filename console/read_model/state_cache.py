"""Answers questions about a key's state from in-memory copies of changelog partitions.

Copying every changelog would cost as much as the workers' own writes. So a partition is read whole
on the first request for one of its keys, and is then followed for as long as requests keep coming.
"""

import asyncio
import time
from typing import Any

from crosswire.agents.detector import Detector
from crosswire.agents.engine import Engine
from crosswire.schemas.errors import FatalError
from crosswire.streams.client.state_reader import StateReader, changelog_partition
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.records import Partition
from crosswire.streams.settings import Settings
from crosswire.streams.state.changelog import RowFormat
from crosswire.streams.state.keyed_state import KeyedState, StateStore

IDLE_SECONDS = 300
MOST_PARTITIONS = 32
MOST_KEYS = 500_000
_OPEN_COMMIT_SECONDS = 0.5
_FOLLOW_SECONDS = 1
_RETRY_SECONDS = 2
_IN_USE_SECONDS = 10


class _Replica:
    """One cached partition. It has its own connections, because its fetches wait at the broker."""

    def __init__(self, settings: Settings, partition: Partition, row_format: RowFormat) -> None:
        self.cluster = Cluster(settings)
        self.reader = StateReader(self.cluster, partition, row_format)
        self.lock = asyncio.Lock()
        self.used_at = 0.0

    async def catch_up(self, wait: float) -> None:
        async with self.lock:
            await self.reader.catch_up(wait)


class StateCache:
    """Caches the changelog partitions that were asked for lately, within fixed bounds."""

    def __init__(self, settings: Settings, engine: Engine) -> None:
        self._cluster = Cluster(settings, retry_timeout=_RETRY_SECONDS)
        self._engine = engine
        self._replicas: dict[Partition, _Replica] = {}
        """The least recently used comes first."""

    def detector(self, name: str) -> Detector[Any]:
        return self._engine.runner(name).detector

    async def rows(self, detector: str, key: str) -> StateStore | None:
        """A copy of the key's state, including every commit that had ended before this call."""
        stream, runner = self._engine.rulebook.streams[detector], self._engine.runner(detector)
        key = runner.detector.normal_key(key)
        partition = await changelog_partition(self._cluster, stream, key)
        if partition is None:
            return None
        return (await self._read(partition, runner, _OPEN_COMMIT_SECONDS)).get(key)

    async def describe(self, detector: str, key: str) -> dict[str, Any] | None:
        state = await self.rows(detector, key)
        return None if state is None else self._engine.runner(detector).describe(state)

    async def awaiting(self, detector: str) -> dict[str, str]:
        """Say what each key waits for a person to decide, if its detector can tell."""
        stream, runner = self._engine.rulebook.streams[detector], self._engine.runner(detector)
        if type(runner.detector).awaits is Detector.awaits:
            return {}
        awaiting = {}
        changelog = self._cluster.settings.topics(stream).changelog
        for partition in await self._cluster.partitions([changelog]):
            reader = await self._read(partition, runner, wait=0)
            for key in reader.keys:
                state = reader.get(key)
                if state and (what := runner.detector.awaits(KeyedState(state))):
                    awaiting[key] = what
        return awaiting

    async def _read(self, partition: Partition, row_format: RowFormat, wait: float) -> StateReader:
        replica = self._replicas.pop(partition, None)
        replica = replica or _Replica(self._cluster.settings, partition, row_format)
        self._replicas[partition], replica.used_at = replica, time.monotonic()
        await replica.catch_up(wait)
        return replica.reader

    async def run(self) -> None:
        """Keep the copies current, so that requests read little and erased keys leave memory."""
        try:
            while True:
                await asyncio.sleep(_FOLLOW_SECONDS)
                self._evict()
                for partition, replica in list(self._replicas.items()):
                    try:
                        await replica.catch_up(wait=0)
                    except FatalError:
                        self._replicas.pop(partition).cluster.close()
        finally:
            self._cluster.close()
            for replica in self._replicas.values():
                replica.cluster.close()

    def _evict(self) -> None:
        replicas = self._replicas
        for partition, replica in list(replicas.items()):
            keys = sum(each.reader.key_count for each in replicas.values())
            is_full = len(replicas) > MOST_PARTITIONS or (keys > MOST_KEYS and len(replicas) > 1)
            idle = time.monotonic() - replica.used_at
            if idle > (_IN_USE_SECONDS if is_full else IDLE_SECONDS) and not replica.lock.locked():
                replicas.pop(partition).cluster.close()
