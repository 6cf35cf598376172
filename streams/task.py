"""A task: one detector's share of one partition, from being taken to being released."""

import asyncio
import math
import time
from contextlib import closing

from crosswire.streams.cluster import Cluster
from crosswire.streams.failures import BrokerTrouble, Fenced
from crosswire.streams.job import Job, Shop
from crosswire.streams.ledger import Ledger
from crosswire.streams.offsets import GroupOffset, WorkerNote
from crosswire.streams.reader import LONGEST_WAIT, Fetched, Reader
from crosswire.streams.table import Batch
from crosswire.streams.taking import check_position, find_layout, restore
from crosswire.streams.topics import check_configuration
from crosswire.streams.transaction import TransactionalProducer

_COMMIT_INTERVAL = 0.1
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 2.0
_FENCED_PAUSE = 1.0  # two heartbeats, to learn whether the partition is still ours


class Task:
    """Reads and commits side by side: the next batches are judged while the last are written.

    After any failure its memory is void, and it is taken again from the changelog.
    """

    def __init__(self, job: Job, number: int, shop: Shop) -> None:
        self.job = job
        self.number = number
        self.committed = self.end = 0
        self.progress_at = time.monotonic()
        """When it last committed, restored some rows or found nothing to do."""
        self.running = asyncio.Event()
        self._shop = shop
        self._id = f"{shop.settings.prefix}-{job.stream.detector}-{number}"
        self._last_writer = -1, -1
        self._is_assigned = False
        self._life: asyncio.Task[None] | None = None
        self._reading: asyncio.Task[None] | None = None
        self._commit_due = asyncio.Event()
        self._was_cut = asyncio.Event()
        self._last_cut = 0.0

    @property
    def lag(self) -> int:
        return max(0, self.end - self.committed)

    def start(self) -> asyncio.Task[None]:
        """The result fails only with what trying again cannot mend."""
        self.progress_at = time.monotonic()
        self._is_assigned = True
        self._life = asyncio.create_task(self._live())
        return self._life

    async def release(self) -> None:
        """Commit what has been judged, and stop. The memory stays, for another `start`."""
        self._is_assigned = False
        if self._life:
            (self._reading or self._life).cancel()
            await asyncio.wait([self._life])

    def commit_soon(self) -> None:
        self._commit_due.set()

    def drop_memory(self) -> None:
        self.job.table.store.ledgers.pop(self.number, None)

    async def _live(self) -> None:
        pause, has_failed = _FIRST_PAUSE, False
        while self._is_assigned:
            began = time.monotonic()
            try:
                return await self._take_and_run(check_topics=has_failed)
            except (BrokerTrouble, TimeoutError) as failure:
                self.drop_memory()
                cause = str(failure) or "a commit passed its deadline"
                self._shop.warn("dropping uncommitted work", task=self._id, cause=cause)
                if time.monotonic() - began > 10 * _LONGEST_PAUSE:
                    pause = _FIRST_PAUSE
                if self._is_assigned:
                    await asyncio.sleep(pause + _FENCED_PAUSE * isinstance(failure, Fenced))
                pause, has_failed = min(2 * pause, _LONGEST_PAUSE), True
        return None

    async def _take_and_run(self, *, check_topics: bool) -> None:
        settings = self._shop.settings
        with (
            closing(Cluster(settings, patience=math.inf)) as reading,
            closing(Cluster(settings, resend=False)) as writing,
        ):
            reading.on_wait = self._shop.warn_of_wait
            if check_topics:
                await check_configuration(reading, settings.topics(self.job.stream))
            producer = TransactionalProducer(writing, self._id, group=settings.prefix)
            ledger = await self._take(reading, producer)
            await self._run(
                ledger, Reader(reading, {ledger.layout.source: ledger.position}), producer
            )

    async def _take(self, cluster: Cluster, producer: TransactionalProducer) -> Ledger:
        layout = await find_layout(cluster, self.job, self.number)
        await producer.start()  # 1. Fence the last owner, and abort what it left open.
        ledger = self.job.table.store.ledgers.pop(self.number, None)
        # 2. Restore, unless the epoch shows that nobody has held the task since we released it.
        if ledger is None or self._last_writer != (producer.producer_id, producer.epoch - 1):
            ledger = await restore(cluster, self.job, layout, self._shop, self._note_progress)
        self._last_writer = producer.producer_id, producer.epoch
        # 3. Go on from the position that was stored with the rows.
        await check_position(cluster, ledger, self._shop.skip_lost_events)
        self.job.table.store.ledgers[self.number] = ledger
        self.committed = ledger.position
        return ledger

    async def _run(self, ledger: Ledger, reader: Reader, producer: TransactionalProducer) -> None:
        reading = self._reading = asyncio.create_task(self._read(ledger, reader))
        reading.add_done_callback(lambda _: self.commit_soon())
        self.commit_soon()  # so the group has an offset, and this worker's name, even when idle
        self.running.set()
        try:
            is_last = False
            while not is_last:
                await self._commit_due.wait()
                self._commit_due.clear()
                if (is_last := reading.done()) and not reading.cancelled():
                    reading.result()
                await self._commit(ledger, producer)
        finally:
            self.running.clear()
            self._reading = None
            reading.cancel()

    async def _commit(self, ledger: Ledger, producer: TransactionalProducer) -> None:
        self._last_cut, logic = time.monotonic(), self.job.logic
        output, position = ledger.cut(logic), ledger.position
        self._was_cut.set()
        note = WorkerNote(self._shop.name, logic.rules_version)
        await producer.commit(
            output.records, ledger.layout.source, GroupOffset(position, note.encode())
        )
        self.committed = position
        self._note_progress()
        self._shop.activity.committed(
            ledger.layout.detector, output, self.progress_at - self._last_cut
        )

    async def _read(self, ledger: Ledger, reader: Reader) -> None:
        while True:
            asked_at = time.time()
            for fetched in await reader.fetch(self._wait(ledger, asked_at)):
                self.end, before = fetched.end, ledger.position
                is_drained = fetched.position >= fetched.end
                if not is_drained:
                    await reader.fetch_ahead()
                await self._judge(ledger, fetched)
                if is_drained and ledger.position > before:
                    self.commit_soon()
                if is_drained and (idle_seconds := self.job.logic.idle_seconds):
                    await self._expire(ledger, idle_seconds, asked_at)
                if not self.lag:
                    self._note_progress()

    async def _judge(self, ledger: Ledger, fetched: Fetched) -> None:
        taken = 0
        while taken < len(fetched.records):
            async with self._shop.turn():
                batch = Batch(ledger, fetched.records, taken)
                try:
                    await self._shop.deliver(fetched.partition, batch)
                    taken = await batch.done
                finally:
                    batch.done.cancel()
                if taken == len(fetched.records):
                    ledger.position = fetched.position
            await self._keep_up(ledger)
        ledger.position = fetched.position

    async def _expire(self, ledger: Ledger, idle_seconds: float, now: float) -> None:
        if now >= ledger.arrivals.next_scan(idle_seconds):
            async with self._shop.turn():
                if ledger.expire(self.job.logic, idle_seconds, now):
                    self.commit_soon()
            await self._keep_up(ledger)

    async def _keep_up(self, ledger: Ledger) -> None:
        """Commit at intervals under a backlog, and wait for the broker rather than buffer more."""
        if ledger.is_full:
            self._was_cut.clear()
            self.commit_soon()
            await self._was_cut.wait()
        elif ledger.position < self.end and time.monotonic() - self._last_cut >= _COMMIT_INTERVAL:
            self.commit_soon()

    def _wait(self, ledger: Ledger, now: float) -> float:
        """How long a fetch may wait before some key is due to expire."""
        if idle_seconds := self.job.logic.idle_seconds:
            return max(0, min(LONGEST_WAIT, ledger.arrivals.next_scan(idle_seconds) - now + 0.01))
        return LONGEST_WAIT

    def _note_progress(self) -> None:
        self.progress_at = time.monotonic()
