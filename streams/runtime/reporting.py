"""Works out the offsets and notes by which `status` and `wait=true` follow a task."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable

import structlog

from crosswire.streams.client.worker_offsets import worker_offsets
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.offsets import GroupOffset
from crosswire.streams.kafka.records import Partition
from crosswire.streams.kafka.transaction import Offsets, TransactionalProducer
from crosswire.streams.runtime.context import DetectorBinding
from crosswire.streams.runtime.task_state import TaskState
from crosswire.streams.state.progress import RecentCounts, WorkerNote

_RECENT_RECORDS = 5_000
_RECENT_SECONDS = 3_600

log = structlog.get_logger()


class Reporter:
    def __init__(self, worker: str) -> None:
        self._worker = worker
        self._recent, self._counted_at = RecentCounts(), 0.0
        self._reset_at: float | None = None

    async def look_for_reset(self, cluster: Cluster, state: TaskState) -> None:
        """Say so if somebody has moved the group's offsets, since that has no effect."""
        for topic, group in state.partitions.groups.items():
            read = [each for each in state.cursors if each.topic == topic]
            for source, (offset, note) in (await worker_offsets(cluster, group, read)).items():
                position = state.cursors[source].position
                self._reset_at = self._reset_at or note.reset_at
                if not note.worker and offset != position:
                    self._reset_at = time.time()
                    log.warning(
                        "ignoring a reset of the group's offset, since the state belongs to the "
                        "position that is stored with it",
                        partition=str(source),
                        reset_to=offset,
                        position=position,
                    )

    def offsets(
        self,
        state: TaskState,
        sources: Iterable[Partition],
        counts: Counter[str],
        rules_version: str,
        fault: str | None,
    ) -> Offsets:
        """Return what to commit for these partitions. The home partition's note has the details."""
        self._count(counts)
        partitions = state.partitions
        if self._reset_at and time.time() - self._reset_at > _RECENT_SECONDS:
            self._reset_at = None
        brief = WorkerNote(self._worker, rules_version, partitions.task_count)
        full = WorkerNote(
            self._worker,
            rules_version,
            partitions.task_count,
            partitions.source_topic,
            fault,
            self._reset_at,
            state.duplicates_before,
            self._recent,
            bool(state.inbox),
        )
        offsets: defaultdict[str, dict[Partition, GroupOffset]] = defaultdict(dict)
        for source in sources:
            cursor, note = state.cursors[source], full if source == partitions.home else brief
            position = cursor.position
            note.timestamp = cursor.last_record.timestamp if cursor.last_record else 0
            is_source = source.topic == partitions.source_topic
            note.merging = is_source and state.is_merging
            note.draining = is_source and state.is_draining
            if note is full and (held := state.reorder_buffer.first_offset) is not None:
                position, note.read = held, cursor.position
            offset = GroupOffset(position - note.holding, note.encode())
            offsets[partitions.groups[source.topic]][source] = offset
        return offsets

    async def report_fault(
        self, producer: TransactionalProducer, home: Partition, binding: DetectorBinding, fault: str
    ) -> None:
        """Put the fault in the home partition's note, and leave its offset as a worker left it."""
        group = producer.cluster.settings.prefix
        await producer.start()
        last = (await worker_offsets(producer.cluster, group, [home])).get(home)
        note = WorkerNote(
            self._worker,
            binding.processor.rules_version,
            binding.task_count,
            binding.stream.source_topic,
            fault,
        )
        offset = last.offset if last and last.note.worker else 0
        await producer.send_offsets({group: {home: GroupOffset(offset, note.encode())}})
        await producer.end()

    def _count(self, counts: Counter[str]) -> None:
        """Update the recent counts. Older records weigh less, and nothing after an idle hour."""
        recent, now = self._recent, time.monotonic()
        new = RecentCounts(counts["read"], counts["late"], counts["misplaced"], counts["keyless"])
        total = new.read + new.moved
        if total:
            self._counted_at = now
        share = min(1, max(0, _RECENT_RECORDS - total) / max(1, recent.read + recent.moved))
        if now - self._counted_at > _RECENT_SECONDS:
            share = 0
        self._recent = RecentCounts(
            new.read + int(share * recent.read),
            new.late + int(share * recent.late),
            new.moved + int(share * recent.moved),
            new.keyless + int(share * recent.keyless),
        )
