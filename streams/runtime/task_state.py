"""A task's in-memory state, and the loops that process its records and timers, with no I/O."""

import time
from collections.abc import Container, Iterable, Sequence
from itertools import takewhile
from operator import attrgetter

import msgspec
import structlog

from crosswire.schemas.alerts import EncodedAlert
from crosswire.schemas.errors import where_raised
from crosswire.schemas.events import LONGEST_NAME, Event
from crosswire.schemas.refusal import Refusal
from crosswire.streams.headers import as_unordered, moved_key, timer_headers
from crosswire.streams.kafka.fetch import RecordQueue
from crosswire.streams.kafka.records import Partition, Record
from crosswire.streams.runtime.collector import Raised, RecordCollector
from crosswire.streams.runtime.decoding import GroupDecoder, Refused
from crosswire.streams.runtime.inbox import Inbox
from crosswire.streams.runtime.partitions import TaskPartitions
from crosswire.streams.runtime.processor import Processor, apply_or_drop
from crosswire.streams.runtime.reorder_buffer import ReorderBuffer, held_offsets, room_for
from crosswire.streams.runtime.scheduler import Clock
from crosswire.streams.state.arrivals import Arrivals
from crosswire.streams.state.changelog import (
    HELD_OFFSETS,
    NORMAL_KEYS,
    OTHER_CURSORS,
    REPARTITIONS,
    Checkpoint,
    Cursor,
    LastRecord,
    OtherCursors,
    arrival_of,
    decode_rows,
    encode_rows,
)
from crosswire.streams.state.keyed_state import Changes, StateStore

MOST_UNSENT_BYTES = 8 << 20
_KEYS_AT_ONCE = 200
_RECORDS_TO_TRUST = 1_000
_kafka_key = attrgetter("key")

log = structlog.get_logger()


class TaskState:
    """One task's keyed state, input positions and unsent output.

    No method awaits, so the three always agree with each other when any other code runs.
    """

    def __init__(self, partitions: TaskPartitions, clock: Clock) -> None:
        self.partitions = partitions
        self.keyed = StateStore()
        self.arrivals = Arrivals(self.keyed)
        self.inbox = Inbox(self.keyed)
        self.has_normal_keys = False
        """Whether it has adopted the rows that were stored under its keys' other spellings."""
        self.cursors: dict[Partition, Cursor] = {}
        """How far the task has come in each partition that it reads."""
        self.other_cursors: OtherCursors = {}
        """The cursors of all partitions but the home, including topics that it no longer reads."""
        self.duplicates_before = 0
        """No event of the home partition from this offset on has been dropped as a duplicate."""
        self.reorder_buffer = ReorderBuffer()
        self.to_hold_again: list[int] = []
        """After a restore, the offsets of the records that the last owner held."""
        self.unordered_sent = 0
        """The total of `room_for` over the records that it has sent to reorder buffers."""
        self.is_merging = self.is_draining = False
        """See `source_merge`."""
        self.most_unsent = MOST_UNSENT_BYTES
        self._clock = clock
        self._output = RecordCollector(partitions, clock)
        self._decoder = GroupDecoder(self._log_if_bug)
        self._in_batch = False
        self._has_stored_held = False
        self._keys_to_check = _RECORDS_TO_TRUST
        """How many more Kafka keys must be right in a row before only new keys are checked."""

    @property
    def is_full(self) -> bool:
        """Whether so much is waiting to be sent that processing must pause for a commit."""
        return self._output.size + self.keyed.changed_bytes > self.most_unsent

    @property
    def has_output(self) -> bool:
        return bool(self._output.batches)

    @property
    def source_positions(self) -> dict[Partition, int]:
        topic = self.partitions.source_topic
        return {each: at.position for each, at in self.cursors.items() if each.topic == topic}

    def load(self, records: Iterable[Record], processor: Processor) -> None:
        """Apply changelog records during a restore."""
        load, changelog = self.keyed.load, self.partitions.changelog
        last_written: dict[str, Record] = {}
        for key, name, data, record in decode_rows(records, processor, changelog):
            load(key, name, data)
            if data is not None:
                last_written[key] = record
        if processor.has_timers:
            times = map(arrival_of, last_written.values())
            self.arrivals.times.update(zip(last_written, times, strict=True))

    def finish_loading(self) -> Checkpoint | None:
        """End a restore, and return the checkpoint that the changelog held, if any."""
        by_key = self.keyed.by_key
        self.other_cursors = OTHER_CURSORS.read(by_key) or {}
        self.has_normal_keys = bool(NORMAL_KEYS.read(by_key))
        self.partitions.repartitions = REPARTITIONS.read(by_key) or 0
        self.to_hold_again = held_offsets(HELD_OFFSETS.read(by_key))
        self._has_stored_held = bool(self.to_hold_again)
        checkpoint = Checkpoint.take_from(by_key)
        self.arrivals.reschedule()
        if checkpoint:
            self.cursors[self.partitions.home] = Cursor(checkpoint.position, checkpoint.last_record)
            self.duplicates_before = checkpoint.position
            for topic in self.partitions.groups:
                for number, cursor in self.other_cursors.get(self._stored_name(topic), {}).items():
                    self.cursors[Partition(topic, number)] = cursor
        return checkpoint

    def begin_reading(self, source: Partition, cursor: Cursor) -> None:
        self.cursors[source] = cursor
        if source != self.partitions.home:
            self.other_cursors.setdefault(self._stored_name(source.topic), {})[source.number] = (
                cursor
            )

    def change_rules(self, processor: Processor) -> None:
        """Drop what was worked out under the old rules."""
        self.keyed.drop_cached()
        if processor.has_timers:  # if it had none, no arrivals were kept
            unknown = set(self.keyed.all_keys()).difference(self.arrivals.times)
            self.arrivals.times.update(dict.fromkeys(unknown, self._clock()))
        else:
            self.arrivals.times.clear()
        self.arrivals.reschedule()

    def process_batch(
        self, source: Partition, queue: RecordQueue, processor: Processor, until: float
    ) -> None:
        """Process the next few records of a partition, and move its position past them.

        At least one is processed, and no more once `time.monotonic()` passes `until`. Decoding,
        processing and serializing each run over the whole batch. That is a tenth faster than going
        record by record, because each step's code stays in the CPU cache.
        """
        records, values = queue.peek()
        if source == self.partitions.inbox:
            self._hold_forwarded(source, records[0], processor)
            queue.drop(1)
            return self._move_past(source, records[0])
        if not all(map(_kafka_key, records)):
            self._keys_to_check = _RECORDS_TO_TRUST
            if source == self.partitions.home:
                if count := self.hold(records):
                    queue.drop(count)
                    return self._move_past(source, records[count - 1])
                records = list(takewhile(lambda each: not as_unordered(each), records))
                del values[len(records) :]
        events = self._decoder.decode(records, values, processor)
        self._in_batch, count, monotonic = True, len(events), time.monotonic
        rows, process, output = self.keyed, processor.process, self._output
        is_added = self._is_added(source)
        is_trusted = self._keys_to_check <= 0 and not (is_added or self.is_merging)
        known: Container[str] = rows.most_keys() if is_trusted else ()
        active = self.arrivals.active if processor.has_timers else None
        touched = self.arrivals.touched
        raised: list[Raised] = []
        forwarded, handed_on = processor.forwarded, list[tuple[Event, Record]]()
        for event, record in zip(events, records, strict=False):
            try:
                if event.key in known or self._belongs_here(source, event, record, is_added):
                    if alerts := process(event, rows, record):  # type: ignore[arg-type]
                        raised.append((alerts, record))
                    if active is not None:
                        (active if processor.restarts_clock else touched).add(event.key)
                    while forwarded:
                        handed_on.append((forwarded.pop(0), record))
            except Refusal as refusal:
                output.add_dead_letter(source, record, refusal)
                self._log_if_bug(refusal, record)
            if monotonic() >= until:
                count = records.index(record) + 1
                break
        queue.drop(count)
        if count < len(events):
            self._decoder.keep(events[count:], records[count], processor)
        output.add_raised(source, raised)
        if handed_on and self.partitions.task_count > 1:
            output.add_forwarded(source, handed_on)
        else:  # One task has all events in their order already.
            for event, cause in handed_on:
                if alerts := self._apply_forwarded([event], processor):
                    output.add_raised(source, [(alerts, cause)])
        if processor.outcomes.get("duplicate") and source == self.partitions.home:
            self.duplicates_before = record.offset + 1
        output.count(count, processor.outcomes)
        rows.commit_writes()
        self._in_batch = False
        return self._move_past(source, record)

    def hold(self, records: Iterable[Record]) -> int:
        """Hold the unordered records at the start of `records`, and return their number."""
        count = 0
        for record in records:
            if not (mark := as_unordered(record)):
                break
            self.reorder_buffer.hold(record, mark)
            count += 1
        for held in self.reorder_buffer.release():
            self._output.add_released(held)
        return count

    def release(self, watermark: float, until: float) -> bool:
        """Send on the held records up to a timestamp. Return False if time or room ran out."""
        for held in self.reorder_buffer.release(watermark):
            self._output.add_released(held)
            if self.is_full or time.monotonic() >= until:
                return False
        return True

    def apply_forwarded(self, processor: Processor, until: float) -> None:
        """Apply the forwarded events that are due, as many as there is time and room for."""
        self._in_batch = True
        place = timer_headers(self.cursors[self.partitions.home].position)
        while events := self.inbox.take_due(processor.forwarded_at_once):
            if alerts := self._apply_forwarded(events, processor):
                self._output.add_alerts(alerts, place)
            if time.monotonic() >= until:
                break
        self.inbox.save()
        self.keyed.commit_writes()
        self._in_batch = False

    def adopt(self, others: StateStore, processor: Processor) -> None:
        """Take in the rows that were stored under other spellings of this task's keys."""
        for key, rows in sorted(others.by_key.items()):
            self._output.add_alerts(processor.adopt(key, rows, self.keyed), timer_headers(0))
            self.arrivals.active.add(processor.normal_key(key))
        self.keyed.commit_writes()
        self.has_normal_keys = True

    def schedule_timers(self, processor: Processor, until: float) -> None:
        """Work out the deadlines of keys that have had events, as many as there is time for."""
        while self.arrivals.unscheduled and time.monotonic() < until:
            self.arrivals.schedule(processor.seconds_until_timer, _KEYS_AT_ONCE)

    def fire_timers(self, processor: Processor, now: float, until: float) -> bool:
        """Fire the timers that are due by `now`, as many as there is time and room for.

        Every event that Kafka had at `now` must have been processed. Return whether any fired.
        """
        self._in_batch, has_fired = True, False
        place = timer_headers(self.cursors[self.partitions.home].position)
        for key in self.arrivals.due(processor.seconds_until_timer, now):
            if key is not None:
                self._output.add_alerts(processor.fire_timer(key, self.keyed), place)
                self.keyed.commit_writes()
                has_fired = True
            if self.is_full or time.monotonic() >= until:
                break
        self._in_batch = False
        return has_fired

    def prepare_commit(self, processor: Processor) -> RecordCollector:
        """Take a snapshot for one transaction: the output, each changed row and the checkpoint."""
        if self._in_batch:
            raise RuntimeError("a batch was left half done")
        changes, partitions = self.keyed.drain_dirty(), self.partitions
        arrivals = self.arrivals.stamp(changes, self._clock()) if processor.has_timers else None
        if (held := self.reorder_buffer.snapshot()) or self._has_stored_held:
            changes |= HELD_OFFSETS.as_changes(held)
            self._has_stored_held = bool(held)
        changes |= self.checkpoint_rows()
        output, self._output = self._output, RecordCollector(partitions, self._clock)
        changelog = output.batches[partitions.changelog]
        changelog.add_all(encode_rows(changes, processor.row_format, arrivals))
        return output

    def checkpoint_rows(self) -> Changes:
        """Return the rows that end every commit. Those that hold the position come last."""
        rows = NORMAL_KEYS.as_changes(True) if self.has_normal_keys else {}
        if self.other_cursors:
            rows |= OTHER_CURSORS.as_changes(self.other_cursors)
        home, tasks = self.cursors[self.partitions.home], self.partitions.task_count
        return rows | Checkpoint(home.position, tasks, home.last_record).as_changes()

    def _hold_forwarded(self, source: Partition, record: Record, processor: Processor) -> None:
        try:
            self.inbox.hold(record.offset, record.value or b"", processor.forwarded_type)
        except (msgspec.DecodeError, UnicodeDecodeError):
            refusal = Refusal("record", "events that a worker has forwarded", "something else")
            self._output.add_dead_letter(source, record, refusal)
        self.keyed.commit_writes()

    def _apply_forwarded(self, events: list[Event], processor: Processor) -> Sequence[EncodedAlert]:
        if processor.has_timers:
            self.arrivals.active.add(events[0].key)
        return apply_or_drop(processor, events, self.keyed, self._log_dropped)

    def _log_dropped(self, refusal: Refusal) -> None:
        error = type(refusal.__cause__ or refusal).__name__
        log.error("a forwarded event failed", task=str(self.partitions.home), error=error)

    def _move_past(self, source: Partition, record: Record) -> None:
        cursor = self.cursors[source]
        cursor.position = record.offset + 1
        cursor.last_record = LastRecord(record.offset, record.timestamp)

    def _stored_name(self, topic: str) -> str:
        return "" if topic == self.partitions.topics.input else topic

    def _is_added(self, source: Partition) -> bool:
        """Whether it is a partition that was added to the input.

        Its records all go through their homes, behind their keys' records from before it was added.
        """
        return source.topic == self.partitions.topics.input and source != self.partitions.home

    def _belongs_here(
        self, source: Partition, event: Event | Refused, record: Record, is_added: bool
    ) -> bool:
        """Return True if the event is to be processed now, or else send its record on."""
        if isinstance(event, Refused):
            self._output.add_dead_letter(source, record, event.refusal)
            return False
        key, partitions = event.key.encode(), self.partitions
        is_keyed = record.key == key
        given = None if is_keyed or source != partitions.home else moved_key(record)
        is_merged = self.is_merging and source.topic == partitions.source_topic
        if is_merged or (
            not (is_keyed or given) and source.topic in partitions.multi_partition_topics
        ):
            self._keys_to_check = _RECORDS_TO_TRUST
            self._output.add_repartitioned(source, record, key, unordered_at=event.time)
            self.unordered_sent += room_for(record)
            return False
        self._keys_to_check -= 1
        if not is_added and partitions.owns(key):
            return True
        # A worker with other rules may have repartitioned it here under another key. Keep that key,
        # or the two workers would send the record back and forth.
        if given and partitions.owns(given):
            event.key = given.decode(errors="replace")[:LONGEST_NAME]
            return True
        self._output.add_repartitioned(source, record, key)
        return False

    def _log_if_bug(self, refusal: Refusal, record: Record) -> None:
        """Log a detector's bug by its type and line only, as its message may quote the event."""
        if (error := refusal.__cause__) and not isinstance(error, Refusal):
            log.error(
                "the detector failed",
                task=str(self.partitions.home),
                error=type(error).__name__,
                at=where_raised(error),
                offset=record.offset,
            )
