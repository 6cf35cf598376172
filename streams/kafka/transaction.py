"""The commit protocol: a task's state, output and offset are written in one transaction."""

import asyncio
from collections.abc import AsyncIterator, Collection, Iterable, Iterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiokafka.protocol.transaction import (
    AddOffsetsToTxnRequest,
    AddPartitionsToTxnRequest,
    EndTxnRequest,
    TxnOffsetCommitRequest,
)

from crosswire.schemas.errors import FatalError
from crosswire.streams.kafka.cluster import GROUP, TRANSACTION, Cluster
from crosswire.streams.kafka.errors import (
    AuthError,
    FencedError,
    OffsetOutOfRangeError,
    RejectedError,
)
from crosswire.streams.kafka.offsets import GroupOffset
from crosswire.streams.kafka.producer import TRANSACTION_SECONDS, BatchBuilder, Producer
from crosswire.streams.kafka.protocol import DescribeProducersRequest
from crosswire.streams.kafka.quota import current_quota
from crosswire.streams.kafka.records import Partition, by_topic

_THROTTLED_TRANSACTION_SECONDS = 60  # the Java client's default, so every cluster allows it

Offsets = Mapping[str, Mapping[Partition, GroupOffset]]
"""The offsets to commit, by consumer group."""


class TransactionalProducer(Producer):
    """A producer that writes in transactions. Discard it after any failure.

    Give it a Cluster with `resend=False`, because a commit request that is sent twice could commit
    half of the next transaction.
    """

    def __init__(self, cluster: Cluster, transactional_id: str) -> None:
        super().__init__(cluster, transactional_id)
        self._id = transactional_id
        self.written_to: dict[Partition, int] = {}
        """The offset after the last record that it has written to each partition."""

    async def commit(self, batches: Mapping[Partition, BatchBuilder], offsets: Offsets) -> None:
        """Run one transaction.

        A crash before step 4 reaches the coordinator leaves the transaction open. The task's next
        owner aborts it by fencing, no `read_committed` consumer has seen any of it, and its events
        are processed again. Once step 4 has arrived, the coordinator finishes the commit by itself.
        Only the changelog shows which of the two happened, so any failure here leads to a restore.
        """
        async with self.deadline():
            await self.add_partitions(batches)  # 1. Open the transaction on these partitions.
            await self.send_batches(batches)  # 2. Write state and output, and await every batch.
            await self.send_offsets(offsets)  # 3. Add the groups' offsets, which show lag.
            await self.end()  # 4. Commit.

    @asynccontextmanager
    async def deadline(self) -> AsyncIterator[None]:
        """Limit one transaction's time. Under a quota, wait for its turn and allow it longer."""
        quota = current_quota()
        async with quota.turn():
            seconds = _THROTTLED_TRANSACTION_SECONDS if quota.is_exceeded else TRANSACTION_SECONDS
            if seconds != self.transaction_seconds:
                await self._change_timeout(seconds)
            async with asyncio.timeout(seconds):
                yield

    async def check_markers(self, partitions: Collection[Partition]) -> None:
        """Raise if a transaction of this id is still open after `start`, which ends them all.

        Kafka has then lost its marker. The next commit would commit its records too, although its
        events are processed again. Nothing is checked where Kafka does not show its producers.
        """
        with suppress(AuthError, RejectedError):
            found = await self.cluster.request_leaders(partitions, _describe_producers)
            for partition, (_, producers, _) in found.items():
                for producer_id, *_, start, _ in producers:
                    if producer_id == self.producer_id and start >= 0:
                        raise FatalError(
                            f"{partition} has a transaction at offset {start} that Kafka counts "
                            "as ended, so going on could lose alerts or raise them twice. Kafka "
                            "4.3 and 4.4.0 can lose a transaction's markers (KAFKA-20734). "
                            'See "A lost transaction marker" in docs/kafka.md'
                        )

    async def add_partitions(self, partitions: Iterable[Partition]) -> None:
        request = AddPartitionsToTxnRequest(
            self._id, self.producer_id, self.epoch, by_topic(partitions)
        )
        await self.cluster.request_coordinator(TRANSACTION, self._id, request, _partition_codes)

    async def send_batches(
        self, builders: Mapping[Partition, BatchBuilder]
    ) -> dict[Partition, list[range]]:
        """Send, and raise if a partition has shrunk, since a changelog would then lack rows."""
        written = await super().send_batches(builders)
        for partition, ranges in written.items():
            if ranges[0].start < self.written_to.get(partition, 0):
                raise OffsetOutOfRangeError(f"{partition} was recreated or truncated")
            self.written_to[partition] = ranges[-1].stop
        return written

    async def send_offsets(self, offsets: Offsets) -> None:
        for group, own in offsets.items():
            request = AddOffsetsToTxnRequest(self._id, self.producer_id, self.epoch, group)
            await self.cluster.request_coordinator(TRANSACTION, self._id, request, _code)
            request = TxnOffsetCommitRequest(
                self._id, group, self.producer_id, self.epoch, by_topic(own, own)
            )
            await self.cluster.request_coordinator(GROUP, group, request, _partition_codes)

    async def end(self) -> None:
        request = EndTxnRequest(self._id, self.producer_id, self.epoch, True)
        await self.cluster.request_coordinator(TRANSACTION, self._id, request, _code)

    async def _change_timeout(self, seconds: int) -> None:
        """Restart the producer with a new timeout, and raise if another had the id meanwhile."""
        expected = self.producer_id, self.epoch + 1
        self.transaction_seconds = seconds
        await self.start()
        if (self.producer_id, self.epoch) != expected:
            raise FencedError(f"{self._id}: another producer has had this transactional id")


def _describe_producers(partitions: list[Partition]) -> DescribeProducersRequest:
    return DescribeProducersRequest([(*topic, {}) for topic in by_topic(partitions)], {})


def _code(response: Any) -> list[int]:
    return [response.error_code]


def _partition_codes(response: Any) -> Iterator[int]:
    # Sorted, because "not attempted" (55) only says that another partition failed.
    yield from sorted(code for _, parts in response.errors for _, code in parts)
