"""Keeps one detector's alerts and open cases in Redis up to date with its alert topics.

Every write is one Redis transaction that holds both the data and a checkpoint of the Kafka
positions. It succeeds only if the stored checkpoint is still the one that the write was based on.
So after a flush, a crash or another console's write, resuming from the stored checkpoint neither
repeats nor loses an alert.
"""

import asyncio
import copy
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing
from math import inf
from typing import Any

import msgspec
import structlog
from aiokafka.protocol.metadata import MetadataRequest
from redis.asyncio.client import Pipeline
from redis.exceptions import RedisError, WatchError

from crosswire.console.read_model.alert_index import IndexedAlert
from crosswire.console.read_model.capacity import Capacity
from crosswire.console.read_model.disk import DiskEraser
from crosswire.console.read_model.entries import IndexEntry, summaries_in
from crosswire.console.read_model.search import searchable
from crosswire.console.read_model.store import INDEX_NAMES, IndexCheckpoint, IndexName, ReadModel
from crosswire.schemas.errors import FatalError
from crosswire.schemas.streams import Stream
from crosswire.streams.client.erasures import Erasures, digest
from crosswire.streams.kafka.admin import topic_ids
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.errors import OffsetOutOfRangeError
from crosswire.streams.kafka.offsets import end_offsets, start_offsets
from crosswire.streams.kafka.reader import Fetched, Reader
from crosswire.streams.kafka.records import Partition
from crosswire.streams.settings import Settings

_RECORDS_PER_WRITE = 500  # preparing a write blocks the event loop, so it is kept small
_PAUSE_SECONDS = 0.05  # lets a slow flow of alerts gather into batches
_CHECK_SECONDS = 0.5
_LONGEST_BACKOFF = 300

log = structlog.get_logger()


class Indexer:
    """Reads one detector's alert topics and writes them to its two indexes.

    It does not use `Follower`, which keeps positions in memory and skips deleted records. Here the
    positions live in Redis, and a gap must cause a rebuild.
    """

    def __init__(
        self,
        settings: Settings,
        stream: Stream,
        model: ReadModel,
        capacity: Capacity,
        erasures: Erasures | None,
        disk: DiskEraser,
    ) -> None:
        self.trouble: str | None = None
        self.behind = 0
        """How many offsets of the alert topics are not yet indexed."""
        self._cluster = Cluster(settings)
        self._detector = stream.detector
        self._topics = list(settings.topics(stream).alerts.values())
        self._model = model
        self._indexes = {name: model.index(stream.detector, name) for name in INDEX_NAMES}
        self._key = model.checkpoint_key(stream.detector)
        self._capacity = capacity
        self._disk = disk
        self._erasure_type = stream.erasure_type
        self._evicted_keys: int | None = None
        self._backoff = 0.0
        self._evicted_at = -inf
        self._erasures = erasures
        self._checkpoint = IndexCheckpoint("")
        self._stored: Any = None

    async def run(self) -> None:
        """Index alerts for ever, and retry through any outage of Redis or Kafka."""
        with closing(self._cluster):
            while True:
                try:
                    await self._follow(await self._resume())
                except (WatchError, OffsetOutOfRangeError):
                    await asyncio.sleep(_PAUSE_SECONDS)
                except (RedisError, FatalError) as error:
                    trouble = str(error)
                    if isinstance(error, RedisError):
                        trouble = self._model.trouble(error)
                    self._report(trouble)
                    await asyncio.sleep(_CHECK_SECONDS)

    def _report(self, trouble: str) -> None:
        if not self.trouble:
            log.warning("not indexing alerts", detector=self._detector, cause=trouble)
        self.trouble = trouble

    async def _back_off_if_evicted(self) -> None:
        """Wait longer after each eviction, since a rebuild into a full Redis causes the next."""
        before = self._evicted_keys
        self._evicted_keys = (await self._model.info("stats")).get("evicted_keys", 0)
        if before in (None, self._evicted_keys):
            return
        is_repeated = time.monotonic() - self._evicted_at < 2 * _LONGEST_BACKOFF
        self._backoff = min(2 * self._backoff, _LONGEST_BACKOFF) if is_repeated else 1
        self._evicted_at = time.monotonic()
        self._report(
            f"Redis at {self._model.address} is out of memory and evicts the index of alerts. "
            "Give it more memory, or give the console a Redis of its own"
        )
        await asyncio.sleep(self._backoff)

    async def _resume(self) -> dict[Partition, int]:
        """Load the stored checkpoint, or start a rebuild if it is invalid. Return end offsets."""
        self._stored = await self._model.redis.get(self._key)
        checkpoint = IndexCheckpoint.decode(self._stored)
        cluster_id = (await self._cluster.request_any(MetadataRequest([], False))).cluster_id or ""
        ids = await topic_ids(self._cluster, self._topics)
        partitions = await self._cluster.partitions(self._topics)
        starts = await start_offsets(self._cluster, partitions)
        ends = await end_offsets(self._cluster, partitions, committed=True)
        is_valid = (
            checkpoint is not None
            and checkpoint.cluster == cluster_id
            and checkpoint.topic_ids.items() <= ids.items()
            and all(starts.get(p, 1) <= at <= ends.get(p, 0) for p, at in _positions(checkpoint))
            and await self._is_intact(checkpoint)
        )
        if not is_valid or self._evicted_keys is None:
            await self._back_off_if_evicted()
        await self._capacity.refresh()
        self._checkpoint = checkpoint if checkpoint and is_valid else IndexCheckpoint(cluster_id)
        async with self._transaction() as (pipeline, checkpoint):
            checkpoint.topic_ids = ids
            if not is_valid:
                pipeline.unlink(*(key for index in self._indexes.values() for key in index.keys))
            for (topic, number), start in starts.items():
                if number not in checkpoint.positions.setdefault(topic, {}):
                    checkpoint.positions[topic][number] = start
                    if start and not self._erasures:  # what is personal is meant to expire
                        checkpoint.has_every_case = False
        if self._erasures and not is_valid:
            self._disk.note_erasure()  # a file may hold what a rebuild leaves out
        return ends

    async def _follow(self, goal: dict[Partition, int]) -> None:
        """Index new alerts until the partitions change, or something else changes Redis."""
        reader, ends = Reader(self._cluster, dict(_positions(self._checkpoint))), dict(goal)
        check_at = time.monotonic() + _CHECK_SECONDS
        while True:
            self.behind = sum(max(0, ends[each] - at) for each, at in reader.positions.items())
            if not self._checkpoint.is_built and all(
                at >= goal[each] for each, at in reader.positions.items()
            ):
                async with self._transaction() as (_, checkpoint):
                    checkpoint.is_built = True
            if not self.behind:
                await asyncio.sleep(_PAUSE_SECONDS)
            fetches = await reader.fetch(_CHECK_SECONDS) if goal else []
            ends.update((each.partition, each.end) for each in fetches)
            moved = [each for each in fetches if each.position != self._position(each.partition)]
            for batch in _batches(moved):
                await self._index_batch(batch)
                await self._trim()
            if time.monotonic() >= check_at:
                if await self._has_changed(goal):
                    return
                await self._capacity.refresh()
                await self._trim()
                if self.trouble:
                    log.info("indexing alerts again", detector=self._detector)
                self.trouble, check_at = None, time.monotonic() + _CHECK_SECONDS

    def _position(self, partition: Partition) -> int:
        return self._checkpoint.positions[partition.topic][partition.number]

    async def _has_changed(self, partitions: dict[Partition, int]) -> bool:
        if self._erasures:
            await self._erasures.catch_up()  # which keeps its horizon true
        return (
            await self._model.redis.get(self._key) != self._stored
            or not await self._is_intact(self._checkpoint)
            or set(await self._cluster.partitions(self._topics)) != partitions.keys()
            or await topic_ids(self._cluster, self._topics) != self._checkpoint.topic_ids
        )

    async def _is_intact(self, checkpoint: IndexCheckpoint) -> bool:
        stats = checkpoint.stats
        return all([await index.is_intact(stats[name]) for name, index in self._indexes.items()])

    async def _index_batch(self, batch: list[Fetched]) -> None:
        if self._erasures:
            await self._erasures.catch_up()
        changes, erased = self._changes(batch)
        async with self._transaction() as (pipeline, checkpoint):
            for name, index in self._indexes.items():
                removed = [entry for entry, _ in await index.read(changes[name])]
                if self._erasures and erased:
                    removed += filter(self._erasures.hides, await index.of_keys(erased))
                index.remove(pipeline, checkpoint.stats[name], removed)
                index.add(pipeline, checkpoint.stats[name], [*filter(None, changes[name].values())])
            for fetched in batch:
                topic, number = fetched.partition
                checkpoint.positions[topic][number] = fetched.position
        if erased:
            self._disk.note_erasure()

    def _changes(
        self, batch: list[Fetched]
    ) -> tuple[dict[IndexName, dict[bytes, IndexedAlert | None]], set[bytes]]:
        """Return each index's changes by id (None removes it), and the keys that were erased."""
        alerts: dict[bytes, IndexedAlert | None] = {}
        cases: dict[bytes, IndexedAlert | None] = {}
        erased = set()
        for alert, record in summaries_in(each for part in batch for each in part.records):
            entry = IndexEntry.of(alert, record)
            if alert.type == self._erasure_type:
                erased.add(entry.key)
            if self._erasures and self._erasures.hides(entry):
                continue
            alerts[entry.id] = IndexedAlert(
                entry, alert.facet, record.value or b"", searchable(alert)
            )
            if alert.status == "open":
                cases[entry.id] = alerts[entry.id]
            elif alert.status == "resolved":
                cases[digest(alert.case_id)] = None
        return {"alerts": alerts, "cases": cases}, erased

    async def _trim(self) -> None:
        horizon = self._erasures.horizon if self._erasures else 0
        for name, index in self._indexes.items():
            bounds = await self._capacity.bounds(self._detector, name, self._checkpoint.stats[name])
            while surplus := await index.surplus(self._checkpoint.stats[name], *bounds, horizon):
                async with self._transaction() as (pipeline, checkpoint):
                    index.remove(pipeline, checkpoint.stats[name], surplus)
                    checkpoint.has_every_case &= name != "cases"

    @asynccontextmanager
    async def _transaction(self) -> AsyncIterator[tuple[Pipeline, IndexCheckpoint]]:
        """Yield a transaction and the next checkpoint. Raise WatchError if ours is stale."""
        async with self._model.redis.pipeline() as pipeline:
            await pipeline.watch(self._key)
            if await pipeline.get(self._key) != self._stored:
                raise WatchError
            pipeline.multi()  # type: ignore[no-untyped-call]
            checkpoint = copy.deepcopy(self._checkpoint)
            yield pipeline, checkpoint
            if len(pipeline) or checkpoint != self._checkpoint:
                pipeline.set(self._key, encoded := msgspec.json.encode(checkpoint))
                await pipeline.execute()
                self._checkpoint, self._stored = checkpoint, encoded


def _positions(checkpoint: IndexCheckpoint) -> Iterator[tuple[Partition, int]]:
    for topic, positions in checkpoint.positions.items():
        for number, position in positions.items():
            yield Partition(topic, number), position


def _batches(fetches: list[Fetched]) -> Iterator[list[Fetched]]:
    batch: list[Fetched] = []
    room = _RECORDS_PER_WRITE
    for fetched in fetches:
        records = fetched.records
        while len(records) > room:
            taken, records = records[:room], records[room:]
            yield [*batch, fetched._replace(records=taken, position=records[0].offset)]
            batch, room = [], _RECORDS_PER_WRITE
        batch.append(fetched._replace(records=records))
        room -= len(records)
    if batch:
        yield batch
