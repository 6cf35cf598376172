"""Keeps each key's order through the backlog of a source topic that has gained partitions.

Such a key has its older records on one partition and its newer ones on another. So a task *merges*:
it sends every record of the topic to the reorder buffer of its home, as if it had no Kafka key.
Once the backlog is gone, the task *drains*: it stops reading the topic until nothing that it could
overtake is still held. Then it reads as usual again.
"""

import asyncio
import time
from collections.abc import Callable
from itertools import chain, islice

import structlog

from crosswire.streams.client.worker_offsets import worker_offsets
from crosswire.streams.headers import moved_from, moved_key
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.offsets import end_offsets, start_offsets
from crosswire.streams.kafka.partitioners import PARTITIONERS
from crosswire.streams.kafka.reader import Reader
from crosswire.streams.kafka.records import Partition, Record
from crosswire.streams.runtime.barrier import wait_for_earlier_events, wait_for_held_records
from crosswire.streams.runtime.task_state import TaskState
from crosswire.streams.runtime.watermarks import PATIENCE_SECONDS

_SWITCH_SECONDS = 330
"""Kafka's producers take up to 5 minutes to notice new partitions."""
_UP_TO_DATE_SECONDS = 3
_SAMPLE_BYTES, _SAMPLE_RECORDS = 64 << 10, 200

log = structlog.get_logger()


class SourceMerge:
    """Decides when one task merges. Nothing is stored, since a new owner can find it out again."""

    def __init__(self, state: TaskState) -> None:
        self._state = state
        self._count = 0
        self._noticed_at = 0.0
        self._is_noticed = asyncio.Event()

    async def look_at_backlog(self, cluster: Cluster) -> None:
        """Call this before the task's first commit, which replaces its last owner's notes."""
        state = self._state
        state.is_merging = state.is_draining = False
        if not (topic := state.partitions.source_topic):
            return
        sources = await cluster.partitions([topic])
        self._count = len(sources)
        if self._count < 2 or not state.partitions.read_here(sources):
            return
        found = await worker_offsets(cluster, state.partitions.groups[topic], sources)
        positions = {each: at.position for each, at in found.items()}
        if any(note.merging for _, note in found.values()) or not _fits_a_partitioner(
            await self._sample(cluster, dict.fromkeys(sources, 0) | positions), self._count
        ):
            self._notice()

    def note_count(self, topic: str, count: int) -> None:
        """Call this with a topic's number of partitions, before more of it is read."""
        if topic == self._state.partitions.source_topic and count > self._count:
            self._count = count
            self._notice()

    async def run(self, cluster: Cluster, report: Callable[[], None]) -> None:
        """Run until cancelled. `report` asks for a commit with a note on every partition."""
        while True:
            await self._is_noticed.wait()
            if self._state.is_merging:
                await self._finish(cluster, report)
            elif time.monotonic() - self._noticed_at > _SWITCH_SECONDS:
                self._is_noticed.clear()
            else:  # a producer may yet switch, and must not do that within a backlog
                try:
                    await asyncio.wait_for(
                        wait_for_earlier_events(cluster, self._state), _UP_TO_DATE_SECONDS
                    )
                    await asyncio.sleep(_UP_TO_DATE_SECONDS / 3)
                except TimeoutError:
                    self._begin()

    def _notice(self) -> None:
        self._noticed_at = time.monotonic()
        self._is_noticed.set()
        self._begin()

    def _begin(self) -> None:
        self._state.is_merging = True
        log.info(
            "merging the source topic by timestamp, as a key may be on several partitions",
            task=str(self._state.partitions.home),
        )

    async def _finish(self, cluster: Cluster, report: Callable[[], None]) -> None:
        """Wait out the present backlog, and then stop merging if that is safe."""
        report()
        state, count, began = self._state, self._count, time.monotonic()
        await wait_for_earlier_events(cluster, state)
        is_up_to_date = time.monotonic() - began < _UP_TO_DATE_SECONDS
        have_all_switched = began - self._noticed_at > _SWITCH_SECONDS
        if not (is_up_to_date or have_all_switched):
            return
        if await self._drain(cluster, report) and count == self._count:
            state.is_merging = False
            report()
            log.info("the source topic is merged", task=str(state.partitions.home))

    async def _drain(self, cluster: Cluster, report: Callable[[], None]) -> bool:
        """Return False if another task is stuck. This one then goes on merging."""
        state, drained = self._state, None
        state.is_draining = True
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                while drained != state.source_positions:  # a time slice may have been under way
                    drained = state.source_positions
                    report()
                    await wait_for_held_records(cluster, state)
        except TimeoutError:
            return False
        finally:
            state.is_draining = False
        return True

    async def _sample(
        self, cluster: Cluster, positions: dict[Partition, int]
    ) -> set[tuple[bytes, int]]:
        """Return the keys of the oldest unprocessed records, each with its source partition."""
        state, home = self._state, self._state.partitions.home
        positions = positions | {home: state.cursors[home].position}
        if (held := state.reorder_buffer.first_offset) is not None:
            positions[home] = held
        placed = set()
        for source, records in (await _first_records(cluster, positions)).items():
            for record in records:
                if source != home:
                    placed.add((record.key, source.number))
                elif (origin := moved_from(record)) and origin.topic:
                    placed.add((moved_key(record), origin.partition))
        return {(key, number) for key, number in placed if key}


def _fits_a_partitioner(placed: set[tuple[bytes, int]], count: int) -> bool:
    """Records from before an expansion are not where their keys hash to now."""
    return any(all(place(key, count) == at for key, at in placed) for place in PARTITIONERS)


async def _first_records(
    cluster: Cluster, positions: dict[Partition, int]
) -> dict[Partition, list[Record]]:
    """Read a few records from each position on, without waiting for any that are yet to come."""
    starts = await start_offsets(cluster, positions)
    ends = await end_offsets(cluster, positions, committed=True)
    reader = Reader(cluster, {}, skip_lost=True, partition_bytes=_SAMPLE_BYTES)
    for each, position in positions.items():
        if (first := max(position, starts[each])) < ends[each]:
            reader.positions[each] = first
    found: dict[Partition, list[Record]] = {each: [] for each in reader.positions}
    while reader.positions:
        for source, batches, end, _ in await reader.receive(wait=0):
            records = found[source]
            records += islice(chain.from_iterable(batches.groups()), _SAMPLE_RECORDS)
            if len(records) >= _SAMPLE_RECORDS or batches.position >= min(end, ends[source]):
                del reader.positions[source]
    return found
