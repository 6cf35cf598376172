"""Publishes events, waits until a worker has committed them, and returns the alerts they caused.

An event must never be reported as having no alerts too early, so each poll keeps this order:

1. Fetch the group's offsets, which show which events are committed.
2. Fetch the uncommitted end offsets of the detector's topics. A commit's markers arrive one by
   one, so its offset can show before its alerts do, but all its records precede every marker.
3. Read the input up to its ends, because a worker with other rules may have repartitioned an event,
   which must then be committed there too.
4. Read the committed records up to the ends of those partitions that the event's task writes.

No step waits for a transaction elsewhere. One that is open on the event's own partition does delay
it, since no `read_committed` consumer can read past that.
"""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Self

import msgspec

from crosswire.schemas.alerts import KINDS, EncodedAlert
from crosswire.schemas.dead_letters import DeadLetter
from crosswire.schemas.streams import Stream
from crosswire.streams.client.alerts import alerts_in
from crosswire.streams.client.earlier_alerts import Identity, earlier_alerts
from crosswire.streams.client.publisher import Publication, Publisher
from crosswire.streams.client.worker_offsets import worker_offsets
from crosswire.streams.headers import cause_of, input_offset_of, moved_from
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.errors import TransientError
from crosswire.streams.kafka.offsets import end_offsets, start_offsets
from crosswire.streams.kafka.reader import Fetched, Reader
from crosswire.streams.kafka.records import Partition, Position, Record
from crosswire.streams.settings import Settings
from crosswire.streams.state.progress import WorkerNote

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.003, 0.02
_DIAGNOSIS_SECONDS = 0.5
_FRESH_SECONDS = 0.1  # after a longer pause, seeking to the ends costs less than reading to them


@dataclass
class EventResult:
    """What became of one event. Until it `is_processed`, no alerts does not mean no conflict."""

    is_processed: bool = False
    alerts: list[EncodedAlert] = field(default_factory=list)
    """The conflicts come first, then the escalations, then the notices."""
    refusal: DeadLetter | None = None
    blocked_at: tuple[Partition, int] | None = None
    """If it waits behind an open transaction: the partition, and the transaction's first offset."""


class ResultWaiter:
    """Waits for events' results, on connections of its own. Overlapping calls share polls."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._watchers: dict[Stream, _TopicWatcher] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        while self._watchers:
            self._watchers.popitem()[1].close()

    async def publish(
        self, publisher: Publisher, events: Sequence[Publication], seconds: float
    ) -> list[EventResult]:
        """Return each event's result within `seconds`. This raises only if publishing fails."""
        streams = [stream for stream, _, _ in events]
        return await self.collect(streams, lambda: publisher.publish(events), seconds)

    async def collect(
        self,
        streams: Sequence[Stream],
        publish: Callable[[], Awaitable[Iterable[Position]]],
        seconds: float,
        identities: Sequence[Identity] | None = None,
    ) -> list[EventResult]:
        """Call `publish`, which sends one event for each of `streams`, and wait for the results.

        Publishing happens in here because the search for alerts must start before any can exist.
        With `identities`, an event that was sent before gets the alerts that it raised then.
        """
        with ExitStack() as cleanup:
            waits: dict[Stream, _Wait] = {}
            for stream in dict.fromkeys(streams):
                if stream not in self._watchers:
                    self._watchers[stream] = _TopicWatcher(self._settings, stream)
                waits[stream] = await self._watchers[stream].join()
                cleanup.callback(self._watchers[stream].waits.discard, waits[stream])
            positions = await publish()
            events = [
                waits[stream].expect(at, identities[index] if identities else None)
                for index, (stream, at) in enumerate(zip(streams, positions, strict=True))
            ]
            for stream in waits:
                self._watchers[stream].start_polling()
            with suppress(TimeoutError, TransientError):
                async with asyncio.timeout(seconds):
                    for stream, wait in waits.items():
                        await wait.ended.wait()
                        await wait.answer_retries(self._watchers[stream].cluster)
            if unfinished := [each for each, wait in waits.items() if wait.pending]:
                with suppress(TimeoutError, TransientError):
                    async with asyncio.timeout(_DIAGNOSIS_SECONDS):
                        for stream in unfinished:
                            await waits[stream].find_blocked(self._watchers[stream].cluster)
        return [waits[stream].result(event) for stream, event in zip(streams, events, strict=True)]


@dataclass
class _Effects:
    """What one fetch showed, keyed by the position of the event that caused it."""

    alerts: dict[Position, list[Record]] = field(default_factory=lambda: defaultdict(list))
    refusals: dict[Position, DeadLetter] = field(default_factory=dict)
    copies: dict[Position, list[Position]] = field(default_factory=lambda: defaultdict(list))
    notices: list[Record] = field(default_factory=list)


@dataclass
class _Event:
    places: list[Position]
    """Its position as published, and those of its repartitioned copies, even aborted ones."""
    identity: Identity | None
    alerts: list[Record] = field(default_factory=list)
    refusal: DeadLetter | None = None
    outputs: Mapping[Partition, int] | None = None
    """Once it is committed, the offsets before which all of its output lies."""
    may_be_duplicate: bool = False
    blocked_at: tuple[Partition, int] | None = None

    @property
    def needs_search(self) -> bool:
        return self.may_be_duplicate and not (self.alerts or self.refusal)


class _Wait:
    """The events that one call is waiting for on one stream."""

    def __init__(self, stream: Stream) -> None:
        self.ended = asyncio.Event()
        self.began = time.monotonic()
        self.pending: dict[Position, _Event] = {}
        """By where they were published."""
        self._stream = stream
        self._events: dict[Position, _Event] = {}
        self._erased: dict[bytes | None, int] = {}
        """The offset at which each key was last erased, at some other caller's request."""
        self._unmatched: list[_Effects] = []

    def expect(self, position: Position, identity: Identity | None) -> _Event:
        event = self.pending[position] = self._events[position] = _Event([position], identity)
        return event

    def add(self, effects: _Effects) -> None:
        """Match a fetch to the events, or keep it until their positions are known."""
        self._unmatched.append(effects)
        if self._events:
            self._match()

    def passed(self, offsets: Mapping[int, int]) -> list[_Event]:
        """Return the pending events that a worker has committed, in each of their places."""
        if self._events:
            self._match()
        return [
            event
            for event in self.pending.values()
            if all(offsets.get(partition, 0) > offset for partition, offset in event.places)
        ]

    def complete(self, read: Mapping[Partition, int]) -> None:
        """Finish the committed events whose output has all been read."""
        for origin, event in list(self.pending.items()):
            if event.outputs and all(read[each] >= end for each, end in event.outputs.items()):
                del self.pending[origin]
        if self._events and not self.pending:
            self.ended.set()

    async def answer_retries(self, cluster: Cluster) -> None:
        """Give each event that was dropped as a duplicate the alerts of its first copy."""
        retries = {e.identity: e for e in self._events.values() if e.identity and e.needs_search}
        if retries:
            earlier, since = await earlier_alerts(cluster, self._stream, retries)
            self._note_erasures(since)
            for identity, first in earlier.items():
                if cause_of(first[0]) not in self._events:  # or this call has them already
                    retries[identity].alerts = first
        for event in self._events.values():
            event.may_be_duplicate = False

    async def find_blocked(self, cluster: Cluster) -> None:
        """Mark the pending events that were published behind a transaction which is still open."""
        topic = cluster.settings.topics(self._stream).input
        homes = {origin: Partition(topic, origin.partition) for origin in self.pending}
        stable = await end_offsets(cluster, set(homes.values()), committed=True)
        for origin, home in homes.items():
            if stable[home] < origin.offset:
                self._events[origin].blocked_at = home, stable[home]

    def result(self, event: _Event) -> EventResult:
        if event.places[0] in self.pending or event.needs_search:
            return EventResult(blocked_at=event.blocked_at)
        shown = (
            each for each in event.alerts if input_offset_of(each) >= self._erased.get(each.key, 0)
        )
        alerts = sorted(alerts_in(shown), key=lambda alert: KINDS.index(alert[0]["kind"]))
        return EventResult(True, alerts, event.refusal)

    def _match(self) -> None:
        for effects in self._unmatched:
            for origin in self.pending.keys() & effects.alerts.keys():
                self.pending[origin].alerts += effects.alerts[origin]
            for origin in self.pending.keys() & effects.refusals.keys():
                self.pending[origin].refusal = effects.refusals[origin]
            for origin in self.pending.keys() & effects.copies.keys():
                self.pending[origin].places += effects.copies[origin]
            self._note_erasures(effects.notices)
        self._unmatched.clear()

    def _note_erasures(self, records: Iterable[Record]) -> None:
        for record in records if self._stream.erasure_type else ():
            types = [alert["type"] for alert, _ in alerts_in([record])]
            if types == [self._stream.erasure_type] and cause_of(record) not in self._events:
                self._erased[record.key] = max(
                    input_offset_of(record), self._erased.get(record.key, 0)
                )


class _TopicWatcher:
    """Reads one detector's topics, for as long as anyone waits on them."""

    def __init__(self, settings: Settings, stream: Stream) -> None:
        self.waits: set[_Wait] = set()
        self.cluster = Cluster(settings)
        self._stream = stream
        self._topics = settings.topics(stream)
        self._names = [self._topics.input, self._topics.dead_letters, *self._topics.alerts.values()]
        self._positions: dict[Partition, int] = {}
        self._fresh_until = 0.0
        self._joining = asyncio.Lock()
        self._polling: asyncio.Task[None] | None = None

    def close(self) -> None:
        if self._polling:
            self._polling.cancel()
        self.cluster.close()

    async def join(self) -> _Wait:
        """Return a new wait, which will see everything that is written from now on."""
        async with self._joining:
            if not (self.waits or self._polling) and time.monotonic() > self._fresh_until:
                self._positions = await self._ends()
            wait = _Wait(self._stream)
            self.waits.add(wait)
            return wait

    def start_polling(self) -> None:
        self._polling = self._polling or asyncio.create_task(self._poll())

    async def _poll(self) -> None:
        """Poll while any call waits. The pauses grow, since each poll loads a slow broker more."""
        try:
            while began := [wait.began for wait in self.waits if wait.pending]:
                age = time.monotonic() - min(began)
                await asyncio.sleep(min(max(age / 3, _SHORTEST_PAUSE), _LONGEST_PAUSE))
                with suppress(TransientError):
                    await self._poll_once()
        finally:
            self._polling = None

    async def _poll_once(self) -> None:
        cluster, pending = self.cluster, [e for wait in self.waits for e in wait.pending.values()]
        places = {Partition(self._topics.input, at.partition) for e in pending for at in e.places}
        found = await worker_offsets(cluster, cluster.settings.prefix, places)
        notes = {each.number: at.note for each, at in found.items()}
        offsets = {each.number: at.position for each, at in found.items()}
        if not any(wait.passed(offsets) for wait in self.waits):
            return
        ends = await self._catch_up()
        outputs = {number: self._outputs(number, note, ends) for number, note in notes.items()}
        for wait in self.waits:
            for event in wait.passed(offsets):
                if event.outputs is None:
                    event.outputs = {k: v for at in event.places for k, v in outputs[at[0]].items()}
                    partition, offset = event.places[-1]
                    may_be_duplicate = offset < (notes[partition].duplicates_before or 0)
                    event.may_be_duplicate = may_be_duplicate and bool(event.identity)
            wait.complete(self._positions)

    def _outputs(
        self, number: int, note: WorkerNote, ends: Mapping[Partition, int]
    ) -> dict[Partition, int]:
        """Return the ends of the alert and dead-letter partitions that a task may have written.

        In a topic with as many partitions as there are tasks, that is the one of its own number.
        """
        counts = Counter(each.topic for each in ends)
        return {
            each: end
            for each, end in ends.items()
            if each.topic != self._topics.input
            and (counts[each.topic] != note.tasks or each.number == number % note.tasks)
        }

    async def _ends(self) -> dict[Partition, int]:
        return await end_offsets(self.cluster, await self.cluster.partitions(self._names))

    async def _catch_up(self) -> dict[Partition, int]:
        """Read what can be read without waiting for a transaction, and return the ends."""
        cluster, positions, ends = self.cluster, self._positions, await self._ends()
        if new := [each for each, end in ends.items() if positions.get(each, end + 1) > end]:
            positions.update(await start_offsets(cluster, new))  # created, or recreated
        for is_input in (True, False):
            unread = {
                each: positions[each]
                for each, end in ends.items()
                if positions[each] < end and is_input == (each.topic == self._topics.input)
            }
            reader = Reader(cluster, unread, skip_lost=True, committed=not is_input)
            while reader.positions:
                for fetched in await reader.fetch(wait=0):
                    partition = fetched.partition
                    positions[partition] = fetched.position
                    readable = fetched.written if is_input else fetched.end
                    if fetched.position >= min(readable, ends[partition]):
                        del reader.positions[partition]
                    if fetched.records:
                        effects = self._effects_in(fetched)
                        for wait in self.waits:
                            wait.add(effects)
        self._fresh_until = time.monotonic() + _FRESH_SECONDS
        return ends

    def _effects_in(self, fetched: Fetched) -> _Effects:
        effects, (topic, number) = _Effects(), fetched.partition
        if topic == self._topics.alerts["notice"]:
            effects.notices = fetched.records
        for record in fetched.records:
            if topic == self._topics.input:
                if record.headers and (origin := moved_from(record)) and not origin.topic:
                    first = Position(origin.partition, origin.offset)
                    effects.copies[first].append(Position(number, record.offset))
            elif topic == self._topics.dead_letters:
                with suppress(msgspec.DecodeError, UnicodeDecodeError):
                    letter = msgspec.json.decode(record.value or b"", type=DeadLetter)
                    if letter.topic == self._topics.input:
                        effects.refusals[Position(letter.partition, letter.offset)] = letter
            elif cause := cause_of(record):
                effects.alerts[cause].append(record)
        return effects
