"""One Kafka transaction over every partition of a changelog, which is also the lock on them.

A task does not restore past an open transaction, so from its first record on no task can start.
Those that had started are fenced. Until the commit nothing has changed for any reader, so a crash
needs no repair: the next rewrite aborts the transaction, and so does a task that sees no more
heartbeats in it. Failing both, Kafka aborts it at its timeout, which cannot be extended later.
"""

import asyncio
from collections.abc import AsyncIterator, Collection, Iterable, Mapping
from contextlib import asynccontextmanager, closing, suppress

from crosswire.schemas.errors import FatalError
from crosswire.schemas.streams import Stream
from crosswire.streams.client.task_count import task_count
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.errors import FencedError, RejectedError, TransientError
from crosswire.streams.kafka.producer import BatchBuilder, Producer
from crosswire.streams.kafka.records import Partition
from crosswire.streams.kafka.transaction import Offsets, TransactionalProducer
from crosswire.streams.runtime.partitions import REWRITE, transactional_id
from crosswire.streams.state.changelog import HEARTBEAT

_LONGEST_SECONDS = 900  # the default of the broker's transaction.max.timeout.ms
_ALLOWED_SECONDS = 60  # what workers need of it
_SHORTEST_SECONDS = 20
_SAFETY_FACTOR = 4
_HEARTBEAT_SECONDS = 1
_ATTEMPTS = 20


class Rewrite:
    """The open transaction. Make one call at a time, and await often, so that heartbeats go out.

    They go on from its first record until the request to commit, whatever else it is waiting for.
    """

    def __init__(self, producer: TransactionalProducer, changelog: list[Partition]) -> None:
        self._producer = producer
        self._changelog = changelog
        self._added: set[Partition] = set()
        self._beating = asyncio.Lock()
        self._beats = 0
        self._busy: Collection[Partition] = ()
        """The partitions that a send is under way to, which get no heartbeat meanwhile."""
        self._heartbeats: asyncio.Task[None] | None = None

    async def lock(self, cluster: Cluster, stream: Stream) -> bool:
        """Open the transaction and fence the tasks. Return False if one wrote in between."""
        topic = self._changelog[0].topic
        tasks = await task_count(cluster, topic, len(self._changelog))
        ids = [transactional_id(cluster.settings, stream, number) for number in range(tasks)]

        async def fence() -> None:
            await asyncio.gather(*(Producer(cluster, each).start() for each in ids))

        await fence()  # which makes a task pause for a second, so that the check below passes
        await self._add(self._changelog)
        first = await self._beat()
        self._heartbeats = asyncio.create_task(self._keep_beating())
        await fence()
        last = await self._beat()
        return all(last[each][0].stop - first[each][0].start == self._beats for each in first)

    async def send(self, batches: Mapping[Partition, BatchBuilder]) -> dict[Partition, list[range]]:
        await self._add(batches)
        async with self._beating:
            self._check()
            self._busy = set(batches)
        written = await self._producer.send_batches(batches)
        self._busy = ()
        return written

    async def commit(self, offsets: Offsets) -> None:
        await self._producer.send_offsets(offsets)
        await self.finish_beating()
        await self._producer.end()
        # Kafka writes the commit's markers after it answers. Starting anew waits for them.
        await self._producer.start()

    async def finish_beating(self) -> None:
        """Stop the heartbeats, once none is in flight."""
        async with self._beating:
            self._check()
            self.stop()

    def stop(self) -> None:
        heartbeats, self._heartbeats = self._heartbeats, None
        if heartbeats and not heartbeats.cancel() and not heartbeats.cancelled():
            heartbeats.exception()  # it is of no more interest

    def _check(self) -> None:
        if self._heartbeats and self._heartbeats.done():
            self._heartbeats.result()

    async def _add(self, partitions: Iterable[Partition]) -> None:
        if new := set(partitions) - self._added:
            await self._producer.add_partitions(new)
            self._added |= new

    async def _beat(self) -> dict[Partition, list[range]]:
        async with self._beating:
            self._check()
            self._beats += 1
            idle = (each for each in self._changelog if each not in self._busy)
            return await self._producer.send({each: [HEARTBEAT] for each in idle})

    async def _keep_beating(self) -> None:
        while True:
            await asyncio.sleep(_HEARTBEAT_SECONDS)
            await self._beat()


def pause_limit(expected_seconds: float) -> int:
    """Return a timeout that the work fits into, but that frees readers soon after a kill."""
    return min(_SHORTEST_SECONDS + round(_SAFETY_FACTOR * expected_seconds), _LONGEST_SECONDS)


@asynccontextmanager
async def rewriting(cluster: Cluster, stream: Stream, seconds: int) -> AsyncIterator[Rewrite]:
    """Pause a detector's tasks for the block, which ends with `commit` or with an exception."""
    settings = cluster.settings
    name = transactional_id(settings, stream, REWRITE)
    changelog = await cluster.partitions([settings.topics(stream).changelog])
    with closing(Cluster(settings, resend=False)) as writing:
        producer = TransactionalProducer(writing, name)
        producer.transaction_seconds = seconds
        try:
            rewrite = await _lock(cluster, stream, producer, changelog)
            try:
                yield rewrite
            finally:
                rewrite.stop()
        except FencedError:
            raise FatalError(
                "the transaction was aborted, so nothing has changed. Another repartition or "
                "reprocess has started, or this one stood still, or it took more than the "
                f"{producer.transaction_seconds} s that it was allowed. To allow more, raise "
                "--max-pause, up to the broker's transaction.max.timeout.ms"
            ) from None
        except BaseException as error:
            with suppress(FatalError, TimeoutError):  # abort, so that nobody waits
                async with asyncio.timeout(3):
                    await Producer(cluster, name).start()
            if isinstance(error, TransientError):
                raise FatalError(f"{error}. It is safe to run this again") from None
            raise


async def _lock(
    cluster: Cluster, stream: Stream, producer: TransactionalProducer, changelog: list[Partition]
) -> Rewrite:
    for _ in range(_ATTEMPTS):
        try:
            await producer.start()  # which aborts the last attempt, or a rewrite that was killed
        except RejectedError:  # the broker's limit is lower
            if producer.transaction_seconds <= _ALLOWED_SECONDS:
                raise
            producer.transaction_seconds = max(producer.transaction_seconds // 2, _ALLOWED_SECONDS)
            continue
        rewrite = Rewrite(producer, changelog)
        try:
            if await rewrite.lock(cluster, stream):
                return rewrite
            await rewrite.finish_beating()
        except BaseException:
            rewrite.stop()
            raise
    raise FatalError("the workers do not pause for long enough. Stop them, and run this again")
