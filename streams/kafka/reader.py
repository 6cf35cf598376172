"""Reads committed records from given offsets, without joining a group or committing."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from typing import Any, NamedTuple

from aiokafka.protocol.fetch import FetchRequest

from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.connection import Address
from crosswire.streams.kafka.errors import OffsetOutOfRangeError, check
from crosswire.streams.kafka.fetch import FetchedBatches
from crosswire.streams.kafka.offsets import start_offsets
from crosswire.streams.kafka.records import Partition, Record, by_topic

LONGEST_WAIT = 5.0
_PARTITION_BYTES = 1 << 20
_FETCH_BYTES = 8 << 20


class Fetched(NamedTuple):
    """One partition's part of a fetch response, with its records decoded."""

    partition: Partition
    records: list[Record]
    position: int
    """The next offset to fetch, past any trailing transaction markers and aborted records."""
    end: int
    """The last stable offset, where the partition's committed records end."""
    written: int
    """The high watermark. It is past `end` by the records from the first open transaction on."""


class Received(NamedTuple):
    """One partition's part of a fetch response, with its records not yet decoded."""

    partition: Partition
    batches: FetchedBatches
    end: int
    """The last stable offset."""
    written: int
    """The high watermark."""


class Reader:
    """A `read_committed` consumer of assigned partitions.

    Give it a Cluster of its own, because a waiting fetch blocks its connection. If retention has
    deleted a position, it raises OffsetOutOfRangeError, or with `skip_lost` seeks to the start.
    With `committed=False` it is `read_uncommitted`, and also gives open and aborted transactions.
    """

    def __init__(
        self,
        cluster: Cluster,
        positions: Mapping[Partition, int],
        *,
        skip_lost: bool = False,
        committed: bool = True,
        partition_bytes: int = _PARTITION_BYTES,
    ) -> None:
        self.positions = dict(positions)
        self._cluster = cluster
        self._skip_lost = skip_lost
        self._committed = committed
        self._partition_bytes = partition_bytes
        self._in_flight: dict[Address, tuple[dict[Partition, int], asyncio.Task[Any]]] = {}

    async def fetch(self, wait: float) -> list[Fetched]:
        """Return records as soon as a leader has some, or after `wait` seconds.

        The list can be empty, since that is how a broker answers a fetch that exceeds a quota.
        """
        fetched = []
        for partition, batches, end, written in await self.receive(wait):
            records, self.positions[partition] = batches.unpack()
            fetched.append(Fetched(partition, records, self.positions[partition], end, written))
        return fetched

    async def receive(self, wait: float) -> list[Received]:
        """Like `fetch`, but do not unpack the batches, for a caller that streams through them."""
        while True:
            try:
                received = await self._cluster.retry(lambda: self._receive(wait))
            except OffsetOutOfRangeError:
                if not self._skip_lost or not await self._skip_to_starts():
                    raise
                continue
            for partition, batches, _, _ in received:
                if batches.position > self.positions[partition]:
                    del self.positions[partition]  # move it last, so that none is starved
                    self.positions[partition] = batches.position
            return received

    async def read_to(self, ends: Mapping[Partition, int]) -> AsyncIterator[Fetched]:
        """Yield every record before `ends`, waiting for open transactions to finish."""
        reached = {}
        try:
            while True:
                for partition, position in list(self.positions.items()):
                    if position >= ends[partition]:
                        reached[partition] = self.positions.pop(partition)
                if not self.positions:
                    return
                for each in await self.fetch(wait=0.1):
                    if each.position < min(each.end, ends[each.partition]):
                        await self.fetch_ahead()
                    while each.records and each.records[-1].offset >= ends[each.partition]:
                        self.positions[each.partition] = each.records.pop().offset
                    yield each._replace(position=self.positions[each.partition])
        finally:
            self.positions.update(reached)

    async def fetch_ahead(self) -> None:
        """Send the next fetch request now, so that its response arrives while the caller works."""
        await self._cluster.retry(lambda: self._send_fetches(wait=0))

    async def _send_fetches(self, wait: float) -> None:
        leaders = await self._cluster.by_leader(self.positions)
        for leader, led in leaders.items():
            if leader not in self._in_flight:
                requested = {partition: self.positions[partition] for partition in led}
                fetch = _request(requested, wait, self._partition_bytes, self._committed)
                request = asyncio.create_task(self._cluster.send(leader, fetch))
                request.add_done_callback(lambda done: done.cancelled() or done.exception())
                self._in_flight[leader] = requested, request

    async def _receive(self, wait: float) -> list[Received]:
        await self._send_fetches(wait)
        requests = [request for _, request in self._in_flight.values()]
        await asyncio.wait(requests, return_when=asyncio.FIRST_COMPLETED)
        leader = next(each for each, (_, request) in self._in_flight.items() if request.done())
        requested, request = self._in_flight.pop(leader)
        received = []
        for topic, parts in request.result().topics:
            for number, code, written, end, _, aborted, *_, data in parts:
                partition = Partition(topic, number)
                if requested[partition] == self.positions.get(partition):
                    check(code, partition)
                    batches = FetchedBatches(data or b"", requested[partition], aborted or ())
                    received.append(Received(partition, batches, end, written))
        return received

    async def _skip_to_starts(self) -> bool:
        starts = await start_offsets(self._cluster, self.positions)
        passed = {each: start for each, start in starts.items() if start > self.positions[each]}
        self.positions.update(passed)
        return bool(passed)


def _request(
    positions: Mapping[Partition, int], wait: float, size: int, committed: bool
) -> FetchRequest:
    wanted = {partition: (position, size) for partition, position in positions.items()}
    return FetchRequest(
        int(wait * 1000), 1, _FETCH_BYTES, int(committed), by_topic(positions, wanted)
    )
