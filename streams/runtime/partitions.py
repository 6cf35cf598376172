"""Which partitions a task reads and writes."""

from collections.abc import Iterable, Mapping

from crosswire.schemas.streams import Stream
from crosswire.streams.kafka.records import Partition, partition_for
from crosswire.streams.settings import Settings
from crosswire.streams.state.progress import source_group

REWRITE = "rewrite"
"""Stands for a task's number in the transactional id of `repartition` and `reprocess`."""


def transactional_id(settings: Settings, stream: Stream, task: int | str) -> str:
    return f"{settings.prefix}-{stream.detector}-{task}"


class TaskPartitions:
    """The partitions of one task.

    Task n of N owns the keys that hash to n, and its *home* is partition n of the input. It also
    reads every partition p with p % N == n, of the source topic and of an input that has grown past
    N. What it finds there for other tasks' keys is repartitioned to their homes.
    """

    def __init__(
        self, settings: Settings, stream: Stream, counts: Mapping[str, int], number: int, tasks: int
    ) -> None:
        self.detector = stream.detector
        self.topics = topics = settings.topics(stream)
        self.number, self.task_count = number, tasks
        self.repartitions = 0
        """How often the detector's number of tasks has changed. A restore finds that out."""
        self.home = Partition(topics.input, number)
        self.changelog = Partition(topics.changelog, number)
        self.dead_letters = Partition(topics.dead_letters, number % counts[topics.dead_letters])
        self.source_topic = None if stream.source_topic == topics.input else stream.source_topic
        self.groups = {topics.input: settings.prefix}
        """The topics that the detector reads, each with the group that shows its lag there."""
        if self.source_topic:
            self.groups[self.source_topic] = source_group(settings.prefix, stream.detector)
        self.event_topics = list(self.groups)
        self.inbox = None
        """Where the events arrive that are forwarded to this task's keys."""
        if topics.forwarded:
            self.inbox = Partition(topics.forwarded, number)
            self.groups[topics.forwarded] = settings.prefix
        self.multi_partition_topics = {topic for topic in self.groups if counts.get(topic, 0) > 1}
        """The topics read that have several partitions, and so can reorder a key's records."""
        self._by_topic = {
            topic: [Partition(topic, n) for n in range(tasks if topic in self.groups else count)]
            for topic, count in counts.items()
        }

    @property
    def written(self) -> list[Partition]:
        """Every partition that the task may write."""
        topics = self.topics
        shared = filter(None, (topics.input, topics.forwarded, *topics.alerts.values()))
        return [self.changelog, self.dead_letters, *(p for t in shared for p in self._by_topic[t])]

    def owns(self, key: bytes) -> bool:
        return partition_for(key, self.task_count) == self.number

    def home_of(self, key: bytes) -> Partition:
        return self.for_key(self.topics.input, key)

    def for_key(self, topic: str, key: bytes) -> Partition:
        partitions = self._by_topic[topic]
        return partitions[partition_for(key, len(partitions))]

    def read_here(self, partitions: Iterable[Partition]) -> list[Partition]:
        """Pick this task's share of the detector's input partitions."""
        return [each for each in partitions if each.number % self.task_count == self.number]
