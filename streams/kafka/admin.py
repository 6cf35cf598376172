"""Admin requests: creating and configuring topics, and describing consumer groups."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

from aiokafka import errors
from aiokafka.coordinator.protocol import ConsumerProtocol
from aiokafka.protocol.admin import (
    CreatePartitionsRequest,
    CreateTopicsRequest,
    DescribeConfigsRequest,
    DescribeGroupsRequest,
)
from aiokafka.protocol.metadata import MetadataRequest

from crosswire.schemas.errors import FatalError
from crosswire.streams.kafka.cluster import GROUP, Cluster
from crosswire.streams.kafka.connection import ANSWER_SECONDS
from crosswire.streams.kafka.errors import AuthError, RetriableError, UnsupportedError, check
from crosswire.streams.kafka.protocol import IncrementalAlterConfigsRequest, TopicIdsRequest
from crosswire.streams.kafka.records import Partition

_TOPIC_RESOURCE = 2
_SET = 0
TOPIC_ID_SECONDS = 0.05
"""How long a reader trusts a topic's id: too short a time to recreate a topic and refill it."""
_NO_ID = bytes(16)
_REPLICATION = 3

NewTopics = Mapping[str, tuple[int, Mapping[str, object]]]
"""By name: a partition count and a configuration."""


class _ReplicationError(FatalError):
    """The cluster refuses a replication factor."""


async def create_topics(cluster: Cluster, wanted: NewTopics) -> dict[str, int]:
    """Create topics, and return their partition counts."""
    if not cluster.settings.create_topics:
        raise FatalError(
            f"these topics are missing: {', '.join(wanted)}. "
            "Create them, or allow it with --create-topics"
        )

    async def create() -> dict[str, int]:
        # Asked each time, since a topic that ZooKeeper is still deleting "exists" and never shows.
        await _create_replicated(cluster, wanted)
        counts = await cluster.partition_counts(wanted)
        if len(counts) < len(wanted):
            raise RetriableError("the new topics do not show yet")
        return counts

    return await cluster.retry(create)


async def add_partitions(cluster: Cluster, topic: str, count: int) -> None:
    """Give a topic so many partitions, unless it has as many or more."""
    request = CreatePartitionsRequest([(topic, (count, None))], int(ANSWER_SECONDS * 1000), False)

    async def add() -> None:
        if (await cluster.partition_counts([topic])).get(topic, 0) >= count:
            return
        for _, code, message in (await cluster.send_to_controller(request)).topic_errors:
            if code == errors.TopicAuthorizationFailedError.errno:
                raise FatalError(
                    f"Kafka does not let this user add partitions to {topic}. Grant Alter on it, "
                    f"or give it {count} partitions yourself"
                )
            if code and code != errors.InvalidPartitionsError.errno:  # as if it has them already
                check(code, f"{topic} ({message})")
        raise RetriableError(f"the new partitions of {topic} do not show yet")

    await cluster.retry(add)


async def configurations(cluster: Cluster, names: Collection[str]) -> dict[str, dict[str, str]]:
    """Return the settings that each topic shows: none, if the user may not see them."""
    request = DescribeConfigsRequest([(_TOPIC_RESOURCE, name, None) for name in names])

    async def describe() -> dict[str, dict[str, str]]:
        found: dict[str, dict[str, str]] = {name: {} for name in names}
        with suppress(UnsupportedError):
            for code, _, _, name, entries in (await cluster.request_any(request)).resources:
                with suppress(AuthError):
                    check(code, name)
                    found[name] = {key: value for key, value, *_ in entries if value is not None}
        return found

    return await cluster.retry(describe)


async def configure(cluster: Cluster, topic: str, settings: Mapping[str, object]) -> None:
    """Change some of a topic's settings, and leave the others as they are."""
    changes = [(name, _SET, str(value)) for name, value in settings.items()]
    request = IncrementalAlterConfigsRequest([(_TOPIC_RESOURCE, topic, changes)], False)

    async def alter() -> None:
        for code, *_ in (await cluster.request_any(request)).resources:
            check(code, topic)

    await cluster.retry(alter)


class TopicDescription(NamedTuple):
    id: bytes | None
    partitions: int


async def topic_ids(cluster: Cluster, names: Collection[str]) -> dict[str, bytes]:
    """Return the id of each topic that exists and has one. A recreated topic has a new id."""
    return {name: id for name, (id, _) in (await describe_topics(cluster, names)).items() if id}


async def describe_topics(cluster: Cluster, names: Collection[str]) -> dict[str, TopicDescription]:
    """Return each topic's id and partition count, or nothing if the broker has no ids."""
    request = TopicIdsRequest([(_NO_ID, name, {}) for name in names], False, False, False, {})
    try:
        response = await cluster.request_any(request)
    except UnsupportedError:
        return {}
    return {
        name: TopicDescription(None if id == _NO_ID else id, len(partitions))
        for _, name, id, _, partitions, *_ in response.topics
    }


async def _create_replicated(cluster: Cluster, wanted: NewTopics) -> None:
    """Create topics with three replicas even if a broker is down, or with as many as fit."""
    if cluster.settings.replication:
        return await _create(cluster, wanted, cluster.settings.replication)
    try:
        return await _create(cluster, wanted, _REPLICATION)
    except _ReplicationError as refusal:
        if len(cluster.nodes) >= _REPLICATION:
            raise
        # KRaft counts the brokers that are down, and ZooKeeper does not.
        if await _most_replicas(cluster) >= _REPLICATION:
            raise RetriableError(f"a broker is down, so {refusal}") from None
    if len(cluster.nodes) == 2:
        with suppress(_ReplicationError):  # Redpanda takes only odd factors
            return await _create(cluster, wanted, 2)
    return await _create(cluster, wanted, 1)


async def _most_replicas(cluster: Cluster) -> int:
    """Return the highest replication factor among Kafka's own topics, if the user may see them."""
    request = MetadataRequest(["__consumer_offsets", "__transaction_state"], False)
    topics = (await cluster.request_any(request)).topics
    return max((len(part[3]) for *_, parts in topics for part in parts), default=0)


async def _create(cluster: Cluster, wanted: NewTopics, replication: int) -> None:
    durability = {"min.insync.replicas": 2} if replication >= _REPLICATION else {}
    topics: list[tuple[object, ...]] = [
        (name, count, replication, [], [(k, str(v)) for k, v in {**own, **durability}.items()])
        for name, (count, own) in wanted.items()
    ]
    response = await cluster.send_to_controller(
        CreateTopicsRequest(topics, int(ANSWER_SECONDS * 1000), False)
    )
    for name, code, message in response.topic_errors:
        if not code or code == errors.TopicAlreadyExistsError.errno:
            continue
        refusal = f"cannot create {name}: {message or errors.for_code(code).__name__}"
        if code == errors.InvalidReplicationFactorError.errno:
            raise _ReplicationError(f"{refusal} (--replication sets the replication factor)")
        try:
            check(code, name)
        except AuthError:
            raise
        except FatalError:
            raise FatalError(f"{refusal}. To create it yourself, see docs/kafka.md") from None


class Member(NamedTuple):
    name: str
    """The client id. For a worker, this is also the name in its offsets' metadata."""
    host: str
    topics: frozenset[str]
    partitions: frozenset[Partition]
    user_data: bytes
    """What it told the group's leader when it joined."""


class Group(NamedTuple):
    members: list[Member]
    is_rebalancing: bool
    """During a rebalance, Kafka does not report the members' topics and partitions."""


async def describe_group(cluster: Cluster, group: str) -> Group:
    """List a group's members. One that was killed is listed until its session times out."""
    response = await cluster.request_coordinator(
        GROUP, group, DescribeGroupsRequest([group]), lambda response: [response.groups[0][0]]
    )
    _, _, state, _, _, members, *_ = response.groups[0]
    return Group(sorted(_member(*each[1:]) for each in members), state.endswith("Rebalance"))


def _member(name: str, host: str, wanted: bytes, given: bytes) -> Member:
    joined = ConsumerProtocol.METADATA.decode(wanted) if wanted else None
    topics, data = (joined.subscription, joined.user_data or b"") if joined else ((), b"")
    held = ConsumerProtocol.ASSIGNMENT.decode(given).partitions() if given else ()
    partitions = frozenset(Partition(*each) for each in held)
    return Member(name, host.lstrip("/"), frozenset(topics), partitions, data)
