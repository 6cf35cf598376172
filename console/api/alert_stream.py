"""`GET /v1/alerts/stream`: server-sent events, straight from Kafka.

An event's id holds the position reached on every partition. So a client resumes exactly, on any
console, whatever has happened to Redis in between.
"""

import asyncio
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import closing, suppress
from itertools import product
from typing import NamedTuple
from zlib import crc32

from aiohttp import web

from crosswire.agents.registry import STREAMS
from crosswire.console.api.access import AccessControl, rights_of
from crosswire.console.api.parameters import FILTERS, Parameters
from crosswire.console.api.responses import ApiError
from crosswire.console.read_model.detectors import Detectors
from crosswire.console.read_model.entries import IndexEntry, summaries_in
from crosswire.console.read_model.query import AlertQuery
from crosswire.schemas.alerts import KINDS, Kind
from crosswire.schemas.errors import FatalError
from crosswire.streams.kafka.admin import topic_ids
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.follower import Follower
from crosswire.streams.kafka.offsets import end_offsets
from crosswire.streams.kafka.reader import Fetched
from crosswire.streams.kafka.records import Partition
from crosswire.streams.settings import Settings

MOST_STREAMS = 100
_CHECK_SECONDS, _CHECKS_PER_HEARTBEAT = 0.5, 20
_TOPIC_IN_ID = re.compile(r"(\d{1,10})(-[0-9a-f]{4})?:([0-9a-f]{0,15}(?:\.[0-9a-f]{0,15})*)", re.A)
_BUILT_IN_NUMBERS = {pair: number for number, pair in enumerate(product(STREAMS, KINDS))}
_EVERY_DETECTOR = 999


class _Source(NamedTuple):
    """One alert topic."""

    detector: str
    kind: Kind

    @property
    def number(self) -> int:
        """It depends on no other detector, so every console reads an id alike."""
        own = _EVERY_DETECTOR + 1 + crc32(f"{self.detector}.{self.kind}".encode())
        return _BUILT_IN_NUMBERS.get(self, own)


class StreamCursor:
    """A client's positions, written as an event id such as `0-9c3e:1f..a,2:`.

    Each part is a topic's number, a little of its Kafka id, which changes if it is recreated, and
    its partitions' offsets in hexadecimal, with 0 left empty.
    The part `999:` says that the client follows every detector, and so any that comes later.
    """

    def __init__(self, sources: Mapping[str, _Source], of_every_detector: bool) -> None:
        self._sources = sources
        self._ids: dict[str, str] = {}
        self._numbers = {topic: source.number for topic, source in sources.items()}
        self._offsets: dict[str, list[str]] = {topic: [] for topic in sources}
        self._parts = {topic: f"{number}:" for topic, number in self._numbers.items()}
        if of_every_detector:
            self._parts[""] = f"{_EVERY_DETECTOR}:"

    def __bytes__(self) -> bytes:
        return ",".join(self._parts.values()).encode()

    def identify(self, topic_ids: Mapping[str, bytes]) -> None:
        """Note the topics' ids, and start again in any topic whose id is another."""
        for topic, id in topic_ids.items():
            if self._ids.setdefault(topic, mark := f"-{id[:2].hex()}") != mark:
                self._ids[topic], self._offsets[topic] = mark, []

    def move(self, partition: Partition, position: int) -> None:
        topic, number = partition
        offsets = self._offsets[topic]
        offsets += [""] * (number + 1 - len(offsets))
        offsets[number] = f"{position:x}" if position else ""
        self._parts[topic] = f"{self._numbers[topic]}{self._ids.get(topic, '')}:{'.'.join(offsets)}"

    def resume(self, last_id: str, ends: Mapping[Partition, int]) -> dict[Partition, int]:
        """Return the positions in an id.

        A topic that it does not name starts at its end, unless its detector is new to the client.
        """
        unknown_id = ApiError(400, "Last-Event-ID: expected the id of an event from these topics")
        given, ids = {}, {self._numbers[topic]: id for topic, id in self._ids.items()}
        for part in last_id.split(",") if last_id else ():
            if not (found := _TOPIC_IN_ID.fullmatch(part)):
                raise unknown_id
            number, id, offsets_text = int(found[1]), found[2], found[3]
            is_recreated = id not in (None, ids.get(number))
            given[number] = {} if is_recreated else dict(enumerate(offsets_text.split(".")))
        if _EVERY_DETECTOR in given:
            given |= {
                source.number: {}
                for source in self._sources.values()
                if all(_Source(source.detector, kind).number not in given for kind in KINDS)
            }
        positions = dict(ends)
        for partition, end in ends.items():
            if (offsets := given.get(self._numbers[partition.topic])) is not None:
                positions[partition] = int(offsets.get(partition.number) or "0", 16)
            if positions[partition] > end:
                raise unknown_id
            self.move(partition, positions[partition])
        return positions


class AlertStreamHandler:
    def __init__(self, settings: Settings, detectors: Detectors, access: AccessControl) -> None:
        self._settings = settings
        self._detectors = detectors
        self._access = access
        self._open = 0
        self._is_closing = False

    async def close(self, _: web.Application) -> None:
        self._is_closing = True

    async def stream(self, request: web.Request) -> web.StreamResponse:
        given = Parameters(request, *FILTERS, "from_start")
        query = self._detectors.with_normal_keys(given.query(self._detectors))
        if not query.detectors:
            raise ApiError(403, f"the token {rights_of(request).name} may read no detector")
        if self._open >= MOST_STREAMS:
            raise ApiError(429, f"a console serves at most {MOST_STREAMS} streams at once")
        self._open += 1
        try:
            with closing(Cluster(self._settings)) as cluster:
                return await self._serve(request, cluster, query, given)
        finally:
            self._open -= 1

    async def _serve(
        self, request: web.Request, cluster: Cluster, query: AlertQuery, given: Parameters
    ) -> web.StreamResponse:
        topics = {
            topic: _Source(detector, kind)
            for detector in query.detectors
            for kind, topic in self._settings.topics(
                self._detectors[detector].stream
            ).alerts.items()
            if kind in (query.kinds or KINDS)
        }
        cursor = StreamCursor(topics, of_every_detector=not given.texts("detector"))
        cursor.identify(await topic_ids(cluster, topics))
        from_start = given.flag("from_start")

        def is_current() -> bool:
            """A stream ends with its session, and starts afresh when there is more to follow."""
            is_allowed = self._access.identify(request) == rights_of(request)
            return is_allowed and given.detectors(self._detectors, "read") == query.detectors

        ends = await end_offsets(cluster, await cluster.partitions(topics), committed=True)
        last_id = request.headers.get("Last-Event-ID") or ""
        if from_start and not last_id:
            last_id = bytes(cursor).decode()  # which is still at offset 0 everywhere
        positions = cursor.resume(last_id, ends)
        headers = {"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
        response = web.StreamResponse(headers=headers)
        await response.prepare(request)

        async def send() -> None:
            # When Kafka or the client goes, the stream ends, and the client resumes it.
            with suppress(FatalError, ConnectionError):
                await response.write(b"retry: 1000\nid: %s\n\n" % cursor)
                follower = Follower(cluster, topics, positions)
                async for fetches in follower.follow():
                    cursor.identify(follower.topic_ids)
                    for fetched in fetches:
                        detector = topics[fetched.partition.topic].detector
                        if events := await self._events(detector, fetched, query, cursor):
                            await response.write(b"".join(events))
                            await asyncio.sleep(0)

        await self._keep_alive(request, response, asyncio.create_task(send()), is_current)
        return response

    async def _keep_alive(
        self,
        request: web.Request,
        response: web.StreamResponse,
        sending: asyncio.Task[None],
        is_current: Callable[[], bool],
    ) -> None:
        """Wait until either side is done, and send heartbeats so that proxies stay connected."""
        checks = 0
        try:
            while request.transport and not self._is_closing and is_current():
                if (await asyncio.wait([sending], timeout=_CHECK_SECONDS))[0]:
                    return sending.result()
                if (checks := checks + 1) % _CHECKS_PER_HEARTBEAT == 0:
                    with suppress(ConnectionError):
                        await response.write(b":\n\n")
        finally:
            sending.cancel()

    async def _events(
        self, detector: str, fetched: Fetched, query: AlertQuery, cursor: StreamCursor
    ) -> Collection[bytes]:
        alerts = [
            pair for pair in summaries_in(fetched.records) if query.matches(detector, pair[0])
        ]
        if alerts and (erasures := self._detectors[detector].erasures):
            await erasures.catch_up()
            alerts = [pair for pair in alerts if not erasures.hides(IndexEntry.of(*pair))]
        events = []
        for _, record in alerts:
            cursor.move(fetched.partition, record.offset + 1)
            line = (record.value or b"").translate(None, b"\r\n")
            events.append(b"id: %s\ndata: %s\n\n" % (cursor, line))
        cursor.move(fetched.partition, fetched.position)
        return events
