"""Sends alerts to a webhook in order, and commits each only after a 2xx."""

import asyncio
import hashlib
import random
import time
from collections import Counter, deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import astuple
from itertools import starmap
from typing import Generic, TypeVar

import structlog

from crosswire.schemas.errors import FatalError
from crosswire.sinks.consumer import GroupConsumer
from crosswire.sinks.endpoint import GONE, Endpoint, Failure
from crosswire.sinks.formats import Format
from crosswire.sinks.selection import Selected, Selection, in_order
from crosswire.streams.kafka.records import Partition, Record

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60.0
_MOST_REFUSALS = 4

F = TypeVar("F", bound=Format)

log = structlog.get_logger()


class WebhookSender(Generic[F]):
    """Sends one request at a time, and retries it until it is accepted or refused for good."""

    def __init__(self, endpoint: Endpoint, format: F, selection: Selection) -> None:
        self.endpoint = endpoint
        self.format = format
        self.selection = selection
        self.counts: Counter[str] = Counter()
        self.failure: Failure | None = None
        """Why the latest request failed, if it did."""
        self.in_flight = asyncio.Lock()
        """Held from a request until its commit, so stopping at any other time repeats nothing."""
        self._not_before = 0.0
        self._pause = _FIRST_PAUSE
        self._refusals = 0

    def fingerprint(self) -> str:
        """A short digest of which alerts go where. It is too short to give the URL away."""
        filters = [
            sorted(each) if isinstance(each, Collection) else each
            for each in (*astuple(self.selection.wanted), self.selection.max_age)
        ]
        parts = (str(self.endpoint.url), type(self.format).__name__, filters)
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:8]

    async def deliver(self, consumer: GroupConsumer, ends: Mapping[Partition, int] | None) -> None:
        """Send the assigned partitions' alerts up to the offsets `ends`, or for ever."""
        self.selection.start_at(consumer.positions, others_too=False)
        await self._begin(consumer)
        queue: deque[Selected] = deque()
        while True:
            has_all = ends is not None and all(
                position >= ends.get(partition, 0)
                for partition, position in consumer.positions.items()
            )
            is_idle = not queue and not self._has_repeats()
            if not queue:
                await consumer.commit(consumer.positions)
            if is_idle and has_all:
                return
            await asyncio.sleep(max(0, self._not_before - time.monotonic()))
            if len(queue) < self.format.most_alerts and not has_all:
                fetched = await consumer.fetch(wait=is_idle)
                queue += in_order(starmap(self._choose, fetched.items()))
            if queue:
                await self._send_first(queue, consumer)
            if not (queue and self.failure):
                await self._repeat()

    async def _begin(self, consumer: GroupConsumer) -> None:
        """Prepare for a new assignment of partitions."""

    def _has_repeats(self) -> bool:
        """Whether it is time to send again what the receiver has already accepted."""
        return False

    async def _repeat(self) -> None:
        """Send one request of such repeats, if any is due."""

    def _accepted(self, sent: Sequence[Selected]) -> None:
        self.counts["alerts"] += len(sent)

    def _choose(self, partition: Partition, records: list[Record]) -> Iterator[Selected]:
        return self.selection.choose(partition, records)

    async def _send_first(self, queue: deque[Selected], consumer: GroupConsumer) -> None:
        """Try once to send the first alerts, less any that have been erased since the last try."""
        head = [queue.popleft() for _ in range(min(len(queue), self.format.most_alerts))]
        if not (released := await self.selection.release(head)):
            return
        queue.extendleft(reversed(released))
        count, body = self.format.pack(released)
        async with self.in_flight:
            if await self._post(released[0].alert["id"], body):
                self._accepted(sent := [queue.popleft() for _ in range(count)])
                await consumer.commit(
                    {each.partition: each.record.offset + 1 for each in sent if not each.is_early}
                )

    async def _post(self, first_id: str, body: bytes) -> bool:
        """Return whether the request was accepted, and set the time of the next one."""
        self.failure = failure = await self.endpoint.post(body, self.format.headers(first_id, body))
        if failure is None:
            self.counts["requests"] += 1
            wait, self._pause, self._refusals = self.format.pause, _FIRST_PAUSE, 0
        else:
            self.counts["retries"] += 1
            self._refusals += failure.is_refusal
            if self._refusals == _MOST_REFUSALS or failure.status == GONE:
                raise _refused(first_id, failure)
            wait = max(failure.retry_after, self.format.pause, self._pause * random.uniform(0.8, 1))
            self._pause = min(2 * self._pause, _LONGEST_PAUSE)
            log.warning("not delivered", cause=failure.cause, next_try_seconds=round(wait, 1))
        self._not_before = time.monotonic() + wait  # which holds across a rebalance
        return failure is None


def _refused(alert_id: str, failure: Failure) -> FatalError:
    return FatalError(
        f"the webhook refuses the alert {alert_id}: {failure.cause}.\n"
        "Nothing is lost: the next run starts with that alert. Fix the URL, the secret or the "
        f"receiver, or leave it out with --skip {alert_id}"
    )
