"""The detectors that the console knows, and the work that keeps each one's data current."""

import asyncio
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace

from crosswire.agents.engine import Engine
from crosswire.console.read_model.capacity import Capacity
from crosswire.console.read_model.disk import DiskEraser
from crosswire.console.read_model.indexer import Indexer
from crosswire.console.read_model.query import AlertQuery
from crosswire.console.read_model.store import Found, ReadModel
from crosswire.schemas.errors import FatalError
from crosswire.schemas.streams import Stream
from crosswire.streams.client.acknowledgements import Acknowledgements
from crosswire.streams.client.discovery import find_streams
from crosswire.streams.client.erasures import Erasures
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.errors import TransientError
from crosswire.streams.monitoring.inputs import with_stopped
from crosswire.streams.settings import Settings

_DISCOVERY_SECONDS = 5
_FOLLOW_SECONDS = 1
_RETRY_SECONDS = 2  # requests wait on these connections, and must soon be told of an outage


@dataclass
class Followed:
    """One detector, and what the console follows of it."""

    stream: Stream
    erasures: Erasures | None
    acknowledgements: Acknowledgements
    indexer: Indexer
    warning: str | None = None

    async def read_acknowledgements(self) -> None:
        try:
            await self.acknowledgements.catch_up()
            await self.acknowledgements.remove_erased()
            self.warning = None
        except TransientError:
            pass  # the status reports an outage
        except FatalError as error:
            self.warning = f"cannot use the acknowledgements of {self.stream.detector}: {error}"

    async def follow_acknowledgements(self) -> None:
        while True:
            await self.read_acknowledgements()
            await asyncio.sleep(_FOLLOW_SECONDS)


class Detectors(Mapping[str, Followed]):
    """The detectors of the rules in force, and any others that have topics in Kafka, by name."""

    def __init__(self, settings: Settings, engine: Engine, model: ReadModel, keep: int) -> None:
        self._settings = settings
        self._engine = engine
        self._model = model
        self._followed: dict[str, Followed] = {}
        self._capacity = Capacity(model, keep, self)
        self._disk = DiskEraser(model)
        self._clusters = ExitStack()
        self._cluster = self._new_cluster()
        self._unstarted: asyncio.Queue[Followed] = asyncio.Queue()

    def __getitem__(self, name: str) -> Followed:
        return self._followed[name]

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._followed))

    def __len__(self) -> int:
        return len(self._followed)

    @property
    def warnings(self) -> list[str]:
        sources: list[Capacity | DiskEraser | Followed] = [self._capacity, self._disk]
        return [each.warning for each in (*sources, *self.values()) if each.warning]

    def is_loaded(self, name: str) -> bool:
        """Whether the console has the code or rules that read a detector's events and state."""
        return name in self._engine.rulebook.streams

    def with_normal_keys(self, query: AlertQuery) -> AlertQuery:
        """A query on one detector finds a key in any spelling that the detector joins."""
        if len(query.detectors) != 1 or not self.is_loaded(name := next(iter(query.detectors))):
            return query
        normal_key = self._engine.runner(name).detector.normal_key
        return replace(query, keys={*query.keys, *map(normal_key, query.keys)})

    def acknowledged(self, names: Iterable[str]) -> list[str]:
        return [id for name in names for id in self[name].acknowledgements.alert_ids]

    async def without_erased(self, alerts: Sequence[Found]) -> list[Found]:
        """Drop erased alerts. This asks Kafka, since Redis can lag behind a committed erasure."""
        erasures = {each.detector: self[each.detector].erasures for each in alerts}
        for each in filter(None, erasures.values()):
            await each.catch_up()
        return [
            each
            for each in alerts
            if not ((erased := erasures[each.detector]) and erased.hides(each.entry))
        ]

    async def start(self) -> None:
        await self._discover()
        await asyncio.gather(*(each.read_acknowledgements() for each in self.values()))

    def adopt(self, streams: Mapping[str, Stream]) -> None:
        for name, stream in streams.items():
            if name in self._followed:
                self._followed[name].stream = stream
            else:
                self._followed[name] = self._follow(stream)
                self._unstarted.put_nowait(self._followed[name])

    async def _discover(self) -> None:
        found: Mapping[str, Stream] = {}
        with suppress(FatalError):
            found = await find_streams(self._cluster, self._engine.rulebook.streams)
            found = await with_stopped(self._cluster, found)
        self.adopt({**found, **self._engine.rulebook.streams})

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._disk.run())
            tasks.create_task(self._keep_discovering())
            while True:
                followed = await self._unstarted.get()
                tasks.create_task(followed.indexer.run())
                tasks.create_task(followed.follow_acknowledgements())

    def close(self) -> None:
        self._clusters.close()

    async def _keep_discovering(self) -> None:
        while True:
            await asyncio.sleep(_DISCOVERY_SECONDS)
            await self._discover()

    def _new_cluster(self) -> Cluster:
        cluster = Cluster(self._settings, retry_timeout=_RETRY_SECONDS)
        return self._clusters.enter_context(closing(cluster))

    def _follow(self, stream: Stream) -> Followed:
        erasures = Erasures(self._new_cluster(), stream) if stream.personal else None
        return Followed(
            stream,
            erasures,
            Acknowledgements(self._cluster, stream, erasures),
            Indexer(self._settings, stream, self._model, self._capacity, erasures, self._disk),
        )
