"""Reads how far the workers have come, from the offsets that they commit."""

from collections.abc import Collection
from typing import NamedTuple

from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.offsets import group_offsets
from crosswire.streams.kafka.records import Partition
from crosswire.streams.state.progress import WorkerNote


class WorkerOffset(NamedTuple):
    offset: int
    note: WorkerNote

    @property
    def position(self) -> int:
        """The next offset to process. One that was set by hand proves nothing, and counts as 0."""
        return self.offset + self.note.holding if self.note.worker else 0


async def worker_offsets(
    cluster: Cluster, group: str, partitions: Collection[Partition]
) -> dict[Partition, WorkerOffset]:
    """Return the group's offsets, with their metadata decoded."""
    found = await group_offsets(cluster, group, partitions) if partitions else {}
    return {each: WorkerOffset(at, WorkerNote.decode(text)) for each, (at, text) in found.items()}
