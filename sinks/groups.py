"""The consumer group of a forwarder that names none, and where a new one starts.

Each webhook has its own group, since two that shared one would each miss what the other was sent.
But a URL that is new may also be an old webhook's new address, which must not miss its backlog. So
a new group starts where the forwarders before it stand.
"""

import hashlib
import re
from collections.abc import Collection, Mapping

import structlog
from aiokafka.protocol.admin import ListGroupsRequest
from yarl import URL

from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.errors import AuthError, check
from crosswire.streams.kafka.offsets import GroupOffset, group_offsets
from crosswire.streams.kafka.records import Partition

_LATELY_MS = 86_400_000
_NOTE_WITH_ID = re.compile(r"\d+ ([0-9a-f]{32})")

log = structlog.get_logger()


async def default_group(cluster: Cluster, base_name: str, url: URL) -> str:
    """Return `base_name` with a digest of the URL, or without one if the ACLs require that."""
    digest = hashlib.sha256(str(url.with_user(None)).encode()).hexdigest()
    try:
        await group_offsets(cluster, name := f"{base_name}-{digest[:8]}", ())
    except AuthError:
        return base_name
    return name


async def inherited_offsets(
    cluster: Cluster, base_name: str, partitions: Collection[Partition], *, from_start: bool
) -> dict[Partition, GroupOffset]:
    """Return the earliest offsets among the default groups that were the last to be in use.

    With `from_start`, offsets are inherited only from a lone group named `base_name`, which is
    where release 0.1 stored them.
    """
    pattern = re.compile(re.escape(base_name) + "(-[0-9a-f]{8})?")
    names = sorted(filter(pattern.fullmatch, await _list_groups(cluster)))
    groups = {
        name: own for name in names if (own := await group_offsets(cluster, name, partitions))
    }
    if not groups or (from_start and list(groups) != [base_name]):
        return {}
    latest = max(noted_at(each) or 0 for each in groups.values())
    recent = [name for name, own in groups.items() if (noted_at(own) or 0) >= latest - _LATELY_MS]
    log.info("a new webhook starts where earlier forwarders stand", groups=",".join(recent))
    offsets = [each for name in recent for each in groups[name].items()]
    return dict(sorted(offsets, reverse=True))  # which keeps each partition's least


def encode_note(time_ms: int, topic_id: bytes | None) -> str:
    """Return an offset's metadata. Its topic's id is left out if the broker has no ids."""
    return f"{time_ms} {topic_id.hex()}" if topic_id else str(time_ms)


def noted_at(offsets: Mapping[Partition, GroupOffset]) -> int | None:
    """Return the latest time in these offsets' metadata, in epoch milliseconds."""
    times = (note.partition(" ")[0] for _, note in offsets.values())
    return max((int(time) for time in times if time.isdecimal()), default=None)


def valid_offsets(
    offsets: Mapping[Partition, GroupOffset], topic_ids: Mapping[str, bytes]
) -> dict[Partition, int]:
    """Return the offsets, with 0 for each that was committed for an earlier topic of that name.

    Kafka drops a deleted topic's offsets, but not at once, and a late commit can restore one.
    """
    valid = {}
    for partition, (offset, note) in offsets.items():
        noted, id = _NOTE_WITH_ID.fullmatch(note), topic_ids.get(partition.topic)
        valid[partition] = 0 if noted and id and noted[1] != id.hex() else offset
    return valid


async def _list_groups(cluster: Cluster) -> set[str]:
    """Return the groups that this user may describe. Each broker knows those it coordinates."""

    async def ask_each_broker() -> set[str]:
        names = set()
        await cluster.partition_counts(())  # to learn which brokers are up
        for address in list(cluster.nodes.values()):
            response = await cluster.send(address, ListGroupsRequest())
            check(response.error_code, "the list of consumer groups")
            names |= {name for name, *_ in response.groups}
        return names

    return await cluster.retry(ask_each_broker)
