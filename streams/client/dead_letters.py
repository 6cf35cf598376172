"""Finds a detector's dead letters, says what may be done with each, and hides what is personal."""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, Self

import msgspec

from crosswire.schemas.dead_letters import DeadLetter
from crosswire.schemas.field_map import FieldMap
from crosswire.schemas.refusal import Refusal
from crosswire.schemas.streams import Stream
from crosswire.schemas.times import read_any_time
from crosswire.streams.client.alerts import StoredAlert
from crosswire.streams.client.dead_letter_filter import State, StoredDeadLetter
from crosswire.streams.client.erasures import Erasures
from crosswire.streams.client.receipts import Receipts
from crosswire.streams.headers import cause_of
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.errors import AuthError, OffsetOutOfRangeError
from crosswire.streams.kafka.follower import read_all
from crosswire.streams.kafka.offsets import end_offsets
from crosswire.streams.kafka.reader import Reader
from crosswire.streams.kafka.records import Partition

_CLOCK_SLACK_SECONDS = 60
_decode_dead_letter = msgspec.json.Decoder(DeadLetter).decode


async def find_dead_letters(
    cluster: Cluster, stream: Stream, receipts: Receipts | None = None
) -> AsyncIterator[StoredDeadLetter]:
    """Yield the dead letters that Kafka has now, in order per partition. Skip other records."""
    receipts = receipts or await Receipts.read(cluster, stream)
    fields = FieldMap(stream)
    forgotten = await _Forgotten.read(cluster, fields) if stream.personal else None
    async for found in _read(cluster, fields):
        is_forgotten = forgotten is not None and forgotten.has(found)
        found.state = "forgotten" if is_forgotten else _state(found.dead_letter, receipts)
        yield found


def describe(found: StoredDeadLetter, *, show_record: bool) -> dict[str, Any]:
    """Return a dead letter as a JSON object. A forgotten person's record is always withheld."""
    letter = found.dead_letter
    withheld = found.state == "forgotten" or not show_record
    shown: dict[str, Any] = msgspec.to_builtins(letter)
    shown |= {"state": found.state, "key": found.key, "withheld": withheld}
    if withheld:
        field = shown_field(found, show_record=False)
        shown |= dict.fromkeys(("key", "got", "original", "preview"))
        shown["headers"] = {}  # an event's id can name its person
        shown |= {"field": field, "reason": str(Refusal(field, letter.expected, "").withheld())}
    return shown


def shown_field(found: StoredDeadLetter, *, show_record: bool) -> str:
    """Return as much of the rejected field's path as may be shown.

    The deeper parts can be a person's own words, such as the name of a debt. Once the person is
    forgotten, even the name of a fact says too much.
    """
    parts = 1 if found.state == "forgotten" else None if show_record else 2
    return ".".join(found.dead_letter.field.split(".")[:parts])


class _Forgotten:
    """Tells which dead letters an erasure covers: those before it, and any that may repeat one."""

    def __init__(self, erasures: Erasures, fields: FieldMap) -> None:
        self._erasures = erasures
        self._fields = fields
        self._erased_times: set[tuple[str | None, float | None]] = set()
        """The key and the time of each record that came before its erasure."""

    @classmethod
    async def read(cls, cluster: Cluster, fields: FieldMap) -> Self:
        erasures = Erasures(cluster, fields.stream)
        await erasures.catch_up(committed=False)
        forgotten = cls(erasures, fields)
        # A copy can be on another partition than its original, so the originals are found first.
        async for found in _read(cluster, fields):
            if any(_came_before(found, each) for each in forgotten._erasures_of(found)):
                forgotten._erased_times.add((found.key, forgotten._time_of(found)))
        return forgotten

    def has(self, found: StoredDeadLetter) -> bool:
        return found.refused_at * 1000 < self._erasures.horizon or any(
            _came_before(found, each) or not self._is_after_return(found, each)
            for each in self._erasures_of(found)
        )

    def _is_after_return(self, found: StoredDeadLetter, erasure: StoredAlert) -> bool:
        """Whether the record's own time shows that it is from a person who has come back."""
        time, asked_at = self._time_of(found), _seconds(erasure.alert["time"])
        if time is None or asked_at is None:
            return False
        return time > asked_at and (found.key, time) not in self._erased_times

    def _time_of(self, found: StoredDeadLetter) -> float | None:
        return _seconds(self._fields.scalar_of(found.value or b"", found.stream.time_field))

    def _erasures_of(self, found: StoredDeadLetter) -> list[StoredAlert]:
        return [each for key in found.possible_keys() if (each := self._erasures.latest(key))]


def _came_before(found: StoredDeadLetter, erasure: StoredAlert) -> bool:
    """Compare by offset within a partition. Across partitions, a close call counts as before."""
    request = cause_of(erasure.record)
    if request and request.partition == found.dead_letter.partition:
        return found.dead_letter.offset < request.offset
    return found.refused_at <= erasure.timestamp / 1000 + _CLOCK_SLACK_SECONDS


def _seconds(time: str | float | None) -> float | None:
    try:
        return None if time is None else read_any_time(time)
    except Refusal:
        return None


def _state(letter: DeadLetter, receipts: Receipts) -> State:
    if receipts.has(letter):
        return "redriven"
    return "refused_again" if receipts.is_redriven_copy(letter) else "waiting"


async def _read(cluster: Cluster, fields: FieldMap) -> AsyncIterator[StoredDeadLetter]:
    stream = fields.stream
    async for fetched in read_all(cluster, [cluster.settings.topics(stream).dead_letters]):
        for record in fetched.records:
            try:
                letter = _decode_dead_letter(record.value or b"")
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                continue
            value = await _reread(cluster, letter) if letter.is_truncated else letter.original
            yield StoredDeadLetter(fields, letter, record.timestamp / 1000, value)


async def _reread(cluster: Cluster, letter: DeadLetter) -> bytes | None:
    """Return the whole of a record that its dead letter truncated, if its topic still has it."""
    partition = Partition(letter.topic, letter.partition)
    with suppress(OffsetOutOfRangeError, AuthError):
        if partition not in await cluster.partitions([letter.topic]):
            return None
        end = min(letter.offset + 1, (await end_offsets(cluster, [partition]))[partition])
        async for fetched in Reader(cluster, {partition: letter.offset}).read_to({partition: end}):
            for record in fetched.records:
                value = record.value or b""
                if len(value) == letter.length and value.startswith(letter.original):
                    return value
    return None
