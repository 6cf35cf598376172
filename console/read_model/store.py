"""Each detector's recent alerts and open cases in Redis, and the queries that page through them."""

import heapq
from collections.abc import Collection
from contextlib import suppress
from itertools import repeat
from typing import Any, Literal, NamedTuple, cast, get_args
from urllib.parse import urlsplit

import msgspec
from redis import exceptions
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from crosswire.console.read_model.alert_index import AlertIndex, IndexStats, Range
from crosswire.console.read_model.entries import IndexEntry
from crosswire.console.read_model.query import AlertQuery
from crosswire.console.read_model.scan import scan
from crosswire.schemas.errors import FatalError
from crosswire.streams.client.erasures import digest

IndexName = Literal["alerts", "cases"]
INDEX_NAMES: tuple[IndexName, ...] = get_args(IndexName)
LARGEST_PAGE = 4_000_000
_FORMAT = 2  # raise it when the stored form changes, and the model is rebuilt
_ANSWER_SECONDS = 3


class IndexCheckpoint(msgspec.Struct):
    """How far a detector's indexes have been filled. It is written in the same transaction."""

    cluster: str
    format: int = _FORMAT
    positions: dict[str, dict[int, int]] = {}
    topic_ids: dict[str, bytes] = {}
    """A recreated topic has another id, and the positions mean nothing in it."""
    stats: dict[IndexName, IndexStats] = msgspec.field(
        default_factory=lambda: {name: IndexStats() for name in INDEX_NAMES}
    )
    is_built: bool = False
    """True once the indexes have reached the ends that the topics had when the build began."""
    has_every_case: bool = True
    """False if Kafka had deleted alerts before the build, or open cases exceeded the bound."""

    @classmethod
    def decode(cls, stored: bytes | None) -> "IndexCheckpoint | None":
        try:
            checkpoint = msgspec.json.decode(stored or b"", type=cls)
        except msgspec.DecodeError:
            return None
        return checkpoint if checkpoint.format == _FORMAT else None


class Found(NamedTuple):
    entry: IndexEntry
    detector: str
    encoded: bytes


class Page(NamedTuple):
    alerts: list[Found]
    next: bytes | None
    is_rebuilding: bool
    has_every_case: bool


class ReadModel:
    """The connection to Redis, and each detector's indexes of alerts and of open cases."""

    def __init__(self, url: str, prefix: str) -> None:
        try:
            pool = BlockingConnectionPool.from_url(
                url,
                timeout=_ANSWER_SECONDS,
                socket_timeout=_ANSWER_SECONDS,
                socket_connect_timeout=_ANSWER_SECONDS,
                retry=Retry(NoBackoff(), 1),  # a pooled connection may be to a Redis that has gone
            )
            self.address = urlsplit(url).netloc.rpartition("@")[2] or urlsplit(url).path
        except ValueError:
            raise FatalError("--redis: expected a URL such as redis://127.0.0.1:6379/0") from None
        self.redis = Redis.from_pool(pool)
        self.root = f"{prefix}:console"

    def index(self, detector: str, name: IndexName) -> AlertIndex:
        return AlertIndex(self.redis, f"{self.root}:{detector}:{name}")

    def trouble(self, error: exceptions.RedisError) -> str:
        """Describe a Redis error for a person, without the URL's password."""
        cause = str(error).rpartition("caused error: ")[2]  # what comes before quotes the command
        if type(error) in (exceptions.ConnectionError, exceptions.TimeoutError):
            cause = cause if "SSL" in cause else "it does not answer"
        return f"cannot use Redis at {self.address} ({cause})"

    async def info(self, section: str) -> dict[str, Any]:
        """A section of Redis's INFO, which is empty if an ACL forbids the command."""
        with suppress(exceptions.ResponseError):
            return dict(await self.redis.info(section))
        return {}

    def checkpoint_key(self, detector: str) -> str:
        return f"{self.root}:{detector}:bookmark"

    async def checkpoints(self, detectors: Collection[str]) -> dict[str, IndexCheckpoint]:
        """Return the stored checkpoints. A detector with none gets an empty, unbuilt one."""
        keys = [self.checkpoint_key(each) for each in detectors]
        stored = await self.redis.mget(keys) if keys else []
        return {
            detector: IndexCheckpoint.decode(cast(bytes | None, data)) or IndexCheckpoint("")
            for detector, data in zip(detectors, stored, strict=True)
        }

    async def count(self, name: IndexName, query: AlertQuery) -> int:
        """Count the alerts that match the query's facets."""
        total = 0
        for detector, checkpoint in (await self.checkpoints(query.detectors)).items():
            stats = checkpoint.stats[name]
            others = [each for each in stats.facets if not query.matches_facet(detector, each)]
            total += stats.count - await self.index(detector, name).count(others)
        return total

    async def find(self, alert_id: str, detectors: Collection[str]) -> list[Found]:
        """Return the alert with this id, or nothing."""
        for detector in detectors:
            for name in INDEX_NAMES:
                for entry, encoded in await self.index(detector, name).read([digest(alert_id)]):
                    return [Found(entry, detector, encoded)]
        return []

    async def page(
        self, name: IndexName, query: AlertQuery, before: bytes | None, limit: int
    ) -> Page:
        """Return the newest alerts that match the query and come before the cursor."""
        checkpoints = await self.checkpoints(query.detectors)
        newest = await self._newest(name, query, checkpoints, before, limit + 1)
        taken: list[tuple[IndexEntry, str]] = []
        size = 0
        for entry, detector in newest[:limit]:
            if (size := size + entry.size) > LARGEST_PAGE and taken:
                break
            taken.append((entry, detector))
        bodies: dict[IndexEntry, bytes] = {}
        for detector in checkpoints:
            ids = [entry.id for entry, owner in taken if owner == detector]
            bodies.update(await self.index(detector, name).read(ids))
        afterwards = await self.checkpoints(checkpoints)  # Redis may have been flushed meanwhile
        return Page(
            [Found(entry, detector, bodies[entry]) for entry, detector in taken if entry in bodies],
            taken[-1][0].pack() if len(taken) < len(newest) else None,
            not all(each.is_built for each in (*checkpoints.values(), *afterwards.values())),
            all(each.has_every_case for each in checkpoints.values()),
        )

    async def _newest(
        self,
        name: IndexName,
        query: AlertQuery,
        checkpoints: dict[str, IndexCheckpoint],
        before: bytes | None,
        count: int,
    ) -> list[tuple[IndexEntry, str]]:
        ranges: list[tuple[Range, str]] = []
        keys = [digest(key) for key in query.keys]
        for detector, checkpoint in checkpoints.items():
            index, held = self.index(detector, name), checkpoint.stats[name].facets
            facets = [facet for facet in held if query.matches_facet(detector, facet)]
            if len(facets) == len(held) and not keys:
                ranges.append((index.whole_range(before), detector))
            else:
                ranges += zip(index.ranges(keys, facets, before), repeat(detector))
        await scan(self.redis, [each for each, _ in ranges], query, count)
        newest: dict[tuple[bytes, str], tuple[IndexEntry, str]] = {}
        found = (zip(each.found, repeat(detector)) for each, detector in ranges)
        for entry, detector in heapq.merge(*found, reverse=True):
            newest.setdefault(
                (entry.key if query.by_key else entry.id, detector), (entry, detector)
            )
            if len(newest) == count:
                break
        return list(newest.values())
