"""Sends dead letters to their detector's input again, each record once.

The input is always the detector's own topic under the prefix. A record that came from somebody
else's topic goes there too, since that topic is only ever read.
"""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field
from itertools import chain
from typing import Self

from crosswire.schemas.errors import FatalError
from crosswire.schemas.streams import Stream
from crosswire.streams.client.dead_letter_filter import DeadLetterFilter, StoredDeadLetter
from crosswire.streams.client.dead_letters import find_dead_letters
from crosswire.streams.client.receipts import Receipts, receipts_topic
from crosswire.streams.kafka.admin import configurations, create_topics
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.errors import FencedError, TransientError
from crosswire.streams.kafka.offsets import end_offsets, group_offsets
from crosswire.streams.kafka.records import Outgoing, Partition, Position
from crosswire.streams.kafka.transaction import TransactionalProducer

_MOST_RECORDS, _MOST_BYTES = 1_000, 4 << 20
_USUAL_MESSAGE_BYTES = 1 << 20
_BATCH_OVERHEAD = 400  # with room for the headers
_CATCH_UP_SECONDS = 3

_NOT_DUE = {
    "redriven": "redriven before",
    "refused_again": "refused again after a redrive; --again sends them once more",
    "forgotten": "of a forgotten person, or past the days for which personal data is kept",
    "nameless": "personal, and naming nobody, so there is no telling whether they are forgotten",
}
_FAILED = {
    "gone": "cut short, and no longer in the input",
    "large": "larger than the input's max.message.bytes",
    "early": "personal, while workers have yet to process events that may ask to forget; try later",
}
REASONS_TO_LEAVE = _NOT_DUE | _FAILED


@dataclass
class Outcome:
    sent: int = 0
    left: Counter[str] = field(default_factory=Counter)
    """How many selected dead letters were not sent, by their key in `REASONS_TO_LEAVE`."""

    @property
    def is_complete(self) -> bool:
        """Whether every record that was due has been sent."""
        return not any(self.left[reason] for reason in _FAILED)


async def redrive(
    cluster: Cluster, streams: Iterable[Stream], wanted: DeadLetterFilter, *, again: bool = False
) -> Outcome:
    """Send the selected dead letters. With `again`, also those that were refused once more."""
    outcome = Outcome()
    try:
        for stream in streams:
            await _Redrive(cluster, stream, wanted, again, outcome).run()
    except (TransientError, TimeoutError) as error:
        cause = "another redrive has taken over" if isinstance(error, FencedError) else error
        raise FatalError(
            f"stopped with {outcome.sent:,} redriven: {str(cause) or 'timed out'}. "
            "It is safe to run this again"
        ) from None
    return outcome


class Redriver:
    """Resends records. Starting one fences any other, so that it reads every receipt."""

    def __init__(
        self,
        producer: TransactionalProducer,
        inputs: Sequence[Partition],
        receipts: Receipts,
        receipts_partition: Partition,
    ) -> None:
        self.receipts = receipts
        self._producer = producer
        self._inputs = inputs
        self._receipts_partition = receipts_partition

    @classmethod
    @asynccontextmanager
    async def start(cls, cluster: Cluster, stream: Stream) -> AsyncIterator[Self]:
        settings = cluster.settings
        topic, input_topic = receipts_topic(settings, stream), settings.topics(stream).input
        if not (inputs := await cluster.partitions([input_topic])):
            raise FatalError(f"{input_topic} is missing. Start a worker, which creates it")
        if not await cluster.partition_counts([topic]):
            await create_topics(cluster, {topic: (1, {"cleanup.policy": "compact"})})
        with closing(Cluster(settings, resend=False)) as writing:
            name = f"{settings.prefix}-{stream.detector}-redrive"
            producer = TransactionalProducer(writing, name)
            await producer.start()
            yield cls(producer, inputs, await Receipts.read(cluster, stream), Partition(topic, 0))

    async def send(self, batch: Sequence[StoredDeadLetter]) -> None:
        """Send the records and their receipts in one transaction, in order per partition."""
        targets = [self._inputs[each.dead_letter.partition % len(self._inputs)] for each in batch]
        outbox: defaultdict[Partition, list[Outgoing]] = defaultdict(list)
        for found, target in zip(batch, targets, strict=True):
            headers = [(name, text.encode()) for name, text in found.dead_letter.headers.items()]
            outbox[target].append((_record_key(found), found.value, headers))
        async with self._producer.deadline():
            await self._producer.add_partitions([*outbox, self._receipts_partition])
            offsets = {p: chain(*runs) for p, runs in (await self._producer.send(outbox)).items()}
            receipts = [
                self.receipts.receipt(found.dead_letter, Position(p.number, next(offsets[p])))
                for found, p in zip(batch, targets, strict=True)
            ]
            await self._producer.send({self._receipts_partition: receipts})
            await self._producer.end()


class _Redrive:
    """The redrive of one detector's dead letters."""

    def __init__(
        self,
        cluster: Cluster,
        stream: Stream,
        wanted: DeadLetterFilter,
        again: bool,
        outcome: Outcome,
    ) -> None:
        self._cluster = cluster
        self._stream = stream
        self._topics = cluster.settings.topics(stream)
        self._wanted = wanted
        self._due = {"waiting", "refused_again"} if again else {"waiting"}
        self._outcome = outcome

    async def run(self) -> None:
        cluster = self._cluster
        ends = await end_offsets(cluster, await cluster.partitions([self._topics.dead_letters]))
        if not any(ends.values()):
            return
        async with Redriver.start(cluster, self._stream) as redriver:
            batch, size = [], 0
            async for found in self._to_send(redriver.receipts):
                batch.append(found)
                size += found.dead_letter.length
                if len(batch) == _MOST_RECORDS or size >= _MOST_BYTES:
                    await self._send(redriver, batch)
                    size = 0
            await self._send(redriver, batch)

    async def _send(self, redriver: Redriver, batch: list[StoredDeadLetter]) -> None:
        if batch:
            await redriver.send(batch)
            self._outcome.sent += len(batch)
            batch.clear()

    async def _to_send(self, receipts: Receipts) -> AsyncIterator[StoredDeadLetter]:
        cluster, stream, topic = self._cluster, self._stream, self._topics.input
        configuration = (await configurations(cluster, [topic]))[topic]
        largest = int(configuration.get("max.message.bytes", _USUAL_MESSAGE_BYTES))
        is_early = stream.personal and not await self._input_is_processed()
        async for found in find_dead_letters(cluster, stream, receipts):
            if not self._wanted.wants(found):
                continue
            if reason := self._reason_to_leave(found, largest, is_early):
                self._outcome.left[reason] += 1
            else:
                receipts.add(found.dead_letter)
                yield found

    def _reason_to_leave(self, found: StoredDeadLetter, largest: int, is_early: bool) -> str | None:
        if found.state not in self._due:
            return found.state
        if found.value is None:
            return "gone"
        if self._stream.personal and found.key is None:
            return "nameless"
        if len(found.value) + len(_record_key(found) or b"") + _BATCH_OVERHEAD > largest:
            return "large"
        return "early" if is_early else None

    async def _input_is_processed(self) -> bool:
        """Wait briefly for the workers to catch up with the input. Return whether they did."""
        cluster, deadline = self._cluster, time.monotonic() + _CATCH_UP_SECONDS
        ends = await end_offsets(cluster, await cluster.partitions([self._topics.input]))
        while time.monotonic() < deadline:
            committed = await group_offsets(cluster, cluster.settings.prefix, ends)
            if all(
                end <= (committed[p].offset if p in committed else 0) for p, end in ends.items()
            ):
                return True
            await asyncio.sleep(0.05)
        return False


def _record_key(found: StoredDeadLetter) -> bytes | None:
    return found.key.encode() if found.key else None
