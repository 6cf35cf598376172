"""Asks the broker where each detector stands in the topics that it reads."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

from crosswire.schemas.streams import Stream
from crosswire.streams.kafka.admin import Group, Member, describe_group
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.errors import AuthError
from crosswire.streams.kafka.offsets import end_offsets, group_offsets, start_offsets
from crosswire.streams.kafka.records import Partition
from crosswire.streams.settings import Topics
from crosswire.streams.state.progress import MemberNote, WorkerNote, source_group


class Inputs(NamedTuple):
    """What the broker says of one detector at one moment."""

    stream: Stream
    topics: Topics
    source_topic: str | None
    group: Group
    committed: Mapping[Partition, int]
    notes: Mapping[Partition, WorkerNote]
    retained: Mapping[Partition, range]
    """The offsets that Kafka holds, in every detector's input and dead-letter partitions."""

    @property
    def partitions(self) -> list[Partition]:
        """The partitions of its input, of its source topic, and of the events that it forwards."""
        topics = (self.topics.input, self.source_topic, self.topics.forwarded)
        return [each for topic in topics for each in self.of(topic)]

    @property
    def workers(self) -> list[Member]:
        group, topic = self.group, self.topics.input
        return [each for each in group.members if group.is_rebalancing or topic in each.topics]

    @property
    def setup_fault(self) -> str | None:
        """Why a worker can neither find nor create the detector's topics."""
        return _setup_faults(self.group).get(self.stream.detector)

    def of(self, topic: str | None) -> list[Partition]:
        return sorted(each for each in self.retained if each.topic == topic)

    def unprocessed(self, source: Partition) -> range:
        retained, committed = self.retained[source], self.committed.get(source, -1)
        if retained.start <= committed <= retained.stop:
            return range(committed, retained.stop)
        return retained

    def current_notes(self) -> dict[Partition, WorkerNote]:
        """The notes that tasks' present owners wrote, which they do once they have restored."""
        return {
            home: note
            for member in self.group.members
            for home in member.partitions
            if (note := self.notes.get(home)) and note.worker == member.name
        }

    def home_of(self, source: Partition) -> Partition:
        """Return the home partition of the task that reads `source`."""
        tasks = max((note.tasks for note in self.notes.values()), default=0)
        return Partition(self.topics.input, source.number % tasks if tasks else source.number)


async def with_stopped(cluster: Cluster, found: Mapping[str, Stream]) -> dict[str, Stream]:
    """Add the detectors that have no topics to be found by, because creating them failed."""
    streams = dict(found)
    with suppress(AuthError):
        for name in _setup_faults(await describe_group(cluster, cluster.settings.prefix)):
            streams.setdefault(name, Stream(name, name, key_field=""))
    return streams


async def read_inputs(cluster: Cluster, streams: Collection[Stream]) -> list[Inputs]:
    prefix = cluster.settings.prefix
    # Only its topics show whether a detector that was found by them forwards events.
    topics = [cluster.settings.topics(each._replace(forwards=True)) for each in streams]
    own = {name for each in topics for name in (each.input, each.forwarded) if name}
    partitions = await cluster.partitions({*own, *(each.dead_letters for each in topics)})
    group = await describe_group(cluster, prefix)
    # Positions before ends, and the ends of uncommitted records too. So a lag of 0 is never
    # seen between the commit that repartitions a record and the one that processes it.
    offsets = await group_offsets(cluster, prefix, [p for p in partitions if p.topic in own])
    retained: dict[Partition, range] = {}
    found = []
    for stream, names in zip(streams, topics, strict=True):
        committed = {
            each: at for each, at in offsets.items() if each.topic in (names.input, names.forwarded)
        }
        noted = (WorkerNote.decode(note).source_topic for _, note in committed.values())
        source = next(filter(None, noted), stream.source_topic)
        if source := (None if source == names.input else source):
            with suppress(AuthError):  # the warnings tell of a source topic with no partitions
                if foreign := await cluster.partitions([source]):
                    name = source_group(prefix, stream.detector)
                    committed |= await group_offsets(cluster, name, foreign)
                    partitions += foreign
        positions = {each: offset for each, (offset, _) in committed.items()}
        notes = {each: WorkerNote.decode(note) for each, (_, note) in committed.items()}
        found.append(Inputs(stream, names, source, group, positions, notes, retained))
    starts = await start_offsets(cluster, set(partitions))
    ends = await end_offsets(cluster, set(partitions))
    retained.update((each, range(starts[each], ends[each])) for each in ends)
    return found


def _setup_faults(group: Group) -> dict[str, str]:
    notes = (MemberNote.decode(member.user_data) for member in group.members)
    return {detector: fault for note in notes for detector, fault in note.faults.items()}
