"""Finds how many tasks a detector has, which decides the task that owns each key."""

from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.offsets import end_offsets, start_offsets
from crosswire.streams.kafka.reader import Reader
from crosswire.streams.kafka.records import Partition
from crosswire.streams.state.changelog import task_count_in

_final: set[tuple[str, str, int]] = set()


async def task_count(cluster: Cluster, changelog: str, partitions: int) -> int:
    """Return the count in the changelog's last checkpoint or, if it has none, `partitions`.

    A changelog has more partitions than tasks while a repartition is under way, or after one was
    aborted. Once the two are equal, the count cannot change until partitions are added.
    """
    identity = cluster.settings.broker, changelog, partitions
    if partitions == 1 or identity in _final:
        return partitions
    first = Partition(changelog, 0)
    start = (await start_offsets(cluster, [first]))[first]
    end = (await end_offsets(cluster, [first], committed=True))[first]
    count, span = None, 4
    while end > start and not count:
        reader = Reader(cluster, {first: max(start, end - span)}, skip_lost=True)
        async for fetched in reader.read_to({first: end}):
            count = task_count_in(fetched.records) or count
        end, span = end - span, span * 16
    if count == partitions:
        _final.add(identity)
    return count or partitions
