"""A sink's consumer: aiokafka's group consumer, plus the rules for where a partition starts.

aiokafka's consumer fails on the empty transaction markers that compaction can leave, so this suits
only topics that are not compacted, such as the alert topics.
"""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple, Self

import structlog
from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition, errors
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment
from aiokafka.protocol.commit import OffsetCommitRequest

from crosswire.schemas.errors import FatalError
from crosswire.sinks.groups import encode_note, inherited_offsets, noted_at, valid_offsets
from crosswire.sinks.selection import Selection
from crosswire.streams.kafka.admin import TOPIC_ID_SECONDS, topic_ids
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.errors import AuthError
from crosswire.streams.kafka.offsets import end_offsets, group_offsets, offsets_since, start_offsets
from crosswire.streams.kafka.records import Partition, Record, by_topic

HANDOVER_SECONDS = 5
"""How long a member may take to finish its work before it gives up its partitions."""

_POLL_SECONDS = 0.1
_LEAVE_SECONDS = 2
_NOTE_MS = 60_000
_SESSION_SLACK_SECONDS = 1.5
_NEVER_MS = 2**31 - 1
_OFFSETS_KEPT_MS = 10 * 365 * 86_400_000

log = structlog.get_logger()


class GroupConfig(NamedTuple):
    name: str
    session_timeout: float
    from_start: bool
    fingerprint: str
    """Identifies the sink. Members with different fingerprints cannot share a group."""
    base_name: str | None = None
    """For a default group, the start of its name, which those of other webhooks share."""


class RebalanceError(Exception):
    """The assignment is no longer valid. Wait for the next one."""


class GroupConsumer(ConsumerRebalanceListener):  # type: ignore[misc]
    """Reads committed records as a member of a consumer group, and commits only when told to.

    For each assignment call `wait_for_assignment`, then `seek_to_committed`, and then `fetch` and
    `commit`. A rebalance awaits `on_revoke`, which must end that work. Keep `discover_partitions`
    running throughout.

    Each offset's metadata holds the last time at which the group had an offset for every partition.
    A partition that has no offset at the next start is read from that time on. A topic created in
    the meantime therefore loses nothing, and a wider filter does not bring a flood of old records.
    The metadata also holds the topic's id, so that no offset counts for a topic that was recreated.
    """

    def __init__(
        self,
        cluster: Cluster,
        config: GroupConfig,
        selection: Selection,
        on_revoke: Callable[[], Awaitable[None]],
    ) -> None:
        self.positions: dict[Partition, int] = {}
        """The next offset to fetch from each assigned partition."""
        self.partitions: set[Partition] = set()
        """Every partition of the topics, whichever member has it."""
        self._cluster = cluster
        self._config = config
        self._selection = selection
        self._topics: Collection[str] = ()
        self._on_revoke = on_revoke
        self._is_assigned = False
        self._committed: dict[Partition, int] = {}
        self._failed_commits: dict[Partition, int] = {}
        self._initial_offsets: dict[Partition, int] = {}
        self._complete_at_ms = self._noted_ms = 0
        self._topic_ids: dict[str, bytes] = {}
        """Those of the topics that existed at the last assignment."""
        self._topic_ids_seen_at = 0.0
        self._consumer = _aiokafka_consumer(cluster, config)

    @asynccontextmanager
    async def joined(self) -> AsyncIterator[Self]:
        """Be in the group for the block. Leaving spares the others a session timeout."""
        try:
            await self._choose_initial_offsets()
            self._subscribe()
            await self._consumer.start()
            yield self
        except errors.KafkaError as error:
            raise _explained(error, self._config) from None
        finally:
            with suppress(TimeoutError, errors.KafkaError):
                async with asyncio.timeout(_LEAVE_SECONDS):
                    await self._consumer.stop()

    async def on_partitions_revoked(self, _revoked: object) -> None:
        self._is_assigned = False
        await self._on_revoke()

    async def on_partitions_assigned(self, _assigned: object) -> None:
        self._is_assigned = True

    async def wait_for_assignment(self) -> None:
        """Join the group. If another sink has it, wait one session in case that one was killed."""
        deadline = None
        while not self._is_assigned:
            try:
                # A failure to join is raised only by a poll. The seek that follows undoes the poll.
                await self._consumer.getmany(timeout_ms=10)
            except (errors.NoOffsetForPartitionError, errors.OffsetOutOfRangeError):
                continue
            except errors.InconsistentGroupProtocolError:
                if deadline is None:
                    log.info("waiting for the group's member to leave", group=self._config.name)
                    deadline = time.monotonic() + self._config.session_timeout
                if time.monotonic() > deadline + _SESSION_SLACK_SECONDS:
                    raise
                await asyncio.sleep(_POLL_SECONDS)

    async def seek_to_committed(self) -> None:
        """Move to the group's offsets. A partition that has none gets one committed at once."""
        assigned = [Partition(*each) for each in self._consumer.assignment()]
        await self._refresh_topic_ids({each.topic for each in assigned})
        offsets = self._initial_offsets | await self._group_offsets(assigned)
        offsets |= await start_offsets(self._cluster, [p for p in assigned if p not in offsets])
        self.positions = {p: max(offsets[p], self._failed_commits.get(p, 0)) for p in assigned}
        self._committed, self._failed_commits = {}, {}
        await self.commit(self.positions)
        for partition, offset in self.positions.items():
            self._seek(partition, offset)

    async def fetch(self, *, wait: bool) -> dict[Partition, list[Record]]:
        """Return the records that have arrived. With `wait`, allow a moment for some to arrive."""
        try:
            fetched = await self._consumer.getmany(timeout_ms=_POLL_SECONDS * 1000 if wait else 0)
        except errors.OffsetOutOfRangeError as error:
            if await self._deleted_topics(at_once=True):
                raise RebalanceError from None
            for partition, offset in error.args[0].items():
                await self._seek_into_range(Partition(*partition), offset)
            return {}
        if await self._deleted_topics(at_once=bool(fetched)):
            raise RebalanceError
        for partition in self.positions:
            self.positions[partition] = await self._consumer.position(self._assigned(partition))
        return {Partition(*partition): records for partition, records in fetched.items()}

    async def commit(self, offsets: Mapping[Partition, int]) -> None:
        """Record that everything before these offsets has been dealt with."""
        changed = {p: offset for p, offset in offsets.items() if offset != self._committed.get(p)}
        if self._complete_at_ms > self._noted_ms + _NOTE_MS:
            changed = self._committed | changed
        deleted = await self._deleted_topics(at_once=False) if changed else ()
        if changed := {p: offset for p, offset in changed.items() if p.topic not in deleted}:
            await self._commit(changed)
        if deleted:
            raise RebalanceError

    async def wait_for_group(self, ends: Mapping[Partition, int]) -> None:
        """Return once the group, with all its members, has committed these offsets."""
        while True:
            offsets = await self._group_offsets(self.partitions.intersection(ends))
            if all(offsets.get(p, 0) >= end for p, end in ends.items() if p in self.partitions):
                return
            await asyncio.sleep(_POLL_SECONDS)

    async def discover_partitions(self) -> None:
        """Notice new topics and partitions, which aiokafka alone would take minutes to do."""
        with_offset: set[Partition] = set()
        async for topics, began in self._selection.watch_topics():
            self._topics = topics
            found = set(await self._cluster.partitions(topics))
            # aiokafka drops a topic that it finds gone, though that may be between two listings.
            is_dropped = not {each.topic for each in found} <= self._consumer.subscription()
            if is_dropped or found != self.partitions or not found <= with_offset:
                self.partitions = found
                with_offset = set(await self._group_offsets(found))
                self._subscribe()  # which refreshes aiokafka's metadata
            if found <= with_offset:
                self._complete_at_ms = int(began * 1000)

    async def _commit(self, offsets: dict[Partition, int]) -> None:
        self._noted_ms = self._complete_at_ms
        noted = {
            TopicPartition(*p): (at, encode_note(self._noted_ms, self._topic_ids.get(p.topic)))
            for p, at in offsets.items()
        }
        try:
            await self._consumer.commit(noted)
        except (errors.CommitFailedError, errors.IllegalStateError):
            self._failed_commits = offsets  # so that nothing repeats if the partitions come back
            self._is_assigned = False
            raise RebalanceError from None
        self._committed |= offsets

    async def _refresh_topic_ids(self, assigned: set[str]) -> None:
        """Look up the topics' ids, and forget what is held in memory for any that was deleted."""
        known = self._topic_ids
        while True:  # an assigned topic that is missing comes back, or there is a rebalance
            ids = await topic_ids(self._cluster, assigned.union(self._topics))
            if assigned & known.keys() <= ids.keys():
                break
            await asyncio.sleep(_POLL_SECONDS)
        deleted = {topic for topic, id in known.items() if ids.get(topic) != id}
        for own in (self._initial_offsets, self._failed_commits):
            for each in [each for each in own if each.topic in deleted]:
                del own[each]
        self._topic_ids = ids

    async def _deleted_topics(self, *, at_once: bool) -> Collection[str]:
        """Return the topics that are gone or recreated, in which our offsets would skip alerts."""
        now, known = time.monotonic(), self._topic_ids
        if not at_once and now < self._topic_ids_seen_at + TOPIC_ID_SECONDS:
            return ()
        found = await topic_ids(self._cluster, known)
        self._topic_ids_seen_at = now
        if deleted := [topic for topic in known if found.get(topic) != known[topic]]:
            log.warning("alert topics were deleted", topics=",".join(deleted))
        return deleted

    def _subscribe(self) -> None:
        """Subscribe by pattern, since naming a missing topic can make the broker create it."""
        names = "|".join(map(re.escape, self._topics))
        self._consumer.subscribe(pattern=f"({names})$", listener=self)

    async def _choose_initial_offsets(self) -> None:
        """Decide where today's partitions start if they have no offset. Later ones start at 0."""
        cluster, config, began_ms = self._cluster, self._config, int(time.time() * 1000)
        self._topics = await self._selection.topics()
        self._topic_ids = await topic_ids(cluster, self._topics)
        self.partitions = set(await cluster.partitions(self._topics))
        known = await group_offsets(cluster, config.name, self.partitions)
        if config.base_name and not known:
            known = await inherited_offsets(
                cluster, config.base_name, self.partitions, from_start=config.from_start
            )
        new, noted_ms = self.partitions.difference(known), noted_at(known)
        self._complete_at_ms = noted_ms if noted_ms and new else began_ms
        if config.from_start:
            starts = await start_offsets(cluster, new)
        elif noted_ms:
            starts = await offsets_since(cluster, new, noted_ms)
        else:
            starts = await end_offsets(cluster, new, committed=True)
        self._initial_offsets = starts | valid_offsets(known, self._topic_ids)

    async def _group_offsets(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        known = await group_offsets(self._cluster, self._config.name, partitions)
        for partition in known:
            self._initial_offsets.pop(partition, None)  # it would be wrong for a recreated topic
        return valid_offsets(known, self._topic_ids)

    async def _seek_into_range(self, partition: Partition, offset: int) -> None:
        """Seek to the start if retention has passed the offset, or the log was truncated."""
        start = (await start_offsets(self._cluster, [partition]))[partition]
        end = (await end_offsets(self._cluster, [partition]))[partition]
        if (lost := start - offset) > 0:
            log.error(
                "retention deleted alerts that were not sent", of=str(partition), at_most=lost
            )
        if not start <= offset <= end:
            self._seek(partition, start)

    def _seek(self, partition: Partition, offset: int) -> None:
        self._consumer.seek(self._assigned(partition), offset)
        self.positions[partition] = offset

    def _assigned(self, partition: Partition) -> TopicPartition:
        """Raise if it is no longer assigned. aiokafka can drop it before it calls `on_revoke`."""
        if partition not in self._consumer.assignment():
            self._is_assigned = False
            raise RebalanceError
        return TopicPartition(*partition)


class _KeepKeysTogether(RoundRobinPartitionAssignor):  # type: ignore[misc]
    """Assigns the same partition of a detector's three alert topics to one member.

    That member has all of a key's alerts, so no other can send one after the notice of the key's
    erasure.
    """

    @classmethod
    def assign(cls, cluster: Any, members: Mapping[str, Any]) -> dict[str, Any]:
        names = sorted(members)
        assigned: dict[str, list[Partition]] = {name: [] for name in names}
        turns: dict[tuple[str, int], int] = {}
        for topic in sorted({topic for each in members.values() for topic in each.subscription}):
            for number in sorted(cluster.partitions_for_topic(topic) or ()):
                turn = turns.setdefault((topic.rpartition(".")[0], number), len(turns))
                # A member that has not seen a new topic yet rejoins as soon as it does.
                if topic in members[name := names[turn % len(names)]].subscription:
                    assigned[name].append(Partition(topic, number))
        return {
            name: ConsumerProtocolMemberAssignment(cls.version, by_topic(partitions), b"")
            for name, partitions in assigned.items()
        }


def _aiokafka_consumer(cluster: Cluster, config: GroupConfig) -> AIOKafkaConsumer:
    # Kafka would drop the offsets of a group that is stopped for 7 days. The group would then look
    # new, and skip its backlog. A commit can ask for longer, but aiokafka has no option for that.
    OffsetCommitRequest.DEFAULT_RETENTION_TIME = _OFFSETS_KEPT_MS

    class Assignor(_KeepKeysTogether):
        # Kafka admits only members whose assignors have the same name. Without this, two different
        # sinks in one group would each silently get half of the records.
        name = f"by-key-{config.fingerprint}"

    security = cluster.settings.security
    return AIOKafkaConsumer(
        bootstrap_servers=cluster.settings.broker,
        client_id="crosswire",
        group_id=config.name,
        isolation_level="read_committed",
        enable_auto_commit=False,
        auto_offset_reset="none",
        partition_assignment_strategy=[Assignor],
        session_timeout_ms=int(config.session_timeout * 1000),
        rebalance_timeout_ms=int((config.session_timeout + HANDOVER_SECONDS) * 1000),
        heartbeat_interval_ms=500,
        max_poll_interval_ms=_NEVER_MS,  # a sink may retry one record for as long as it takes
        **(security.options() if security else {}),
    )


def _explained(error: Exception, config: GroupConfig) -> FatalError:
    match error:
        case errors.InconsistentGroupProtocolError():
            return FatalError(
                f"another consumer is running in the group {config.name}, and it does not send "
                "the same alerts to the same place. Stop it, or give this one a --group of its own"
            )
        case errors.InvalidSessionTimeoutError():
            return FatalError(
                f"Kafka does not allow a session timeout of {config.session_timeout:g} s. "
                "Give a --session-timeout that its group.min.session.timeout.ms allows"
            )
        case errors.GroupAuthorizationFailedError() | errors.TopicAuthorizationFailedError():
            return AuthError(f"Kafka denies access to the group {config.name} or a topic", error)
    return FatalError(f"cannot consume in the group {config.name}: {error}")
