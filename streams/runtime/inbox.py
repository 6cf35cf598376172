"""Events that a detector hands from one key to another, on their way between two tasks.

The sender writes them to the topic `forwarded`, many to a record, in its own transaction. In
a backlog one partition can be months of event time ahead of another, so the owner does not apply
them as they come. It holds them as rows until it has all that were forwarded by the records before
some offset in each partition, and then applies those in the order in which `replay` would.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import groupby
from operator import attrgetter
from typing import Any, Generic, TypeVar

import msgspec

from crosswire.schemas.events import Event
from crosswire.streams.state.keyed_state import StateStore

LARGEST_BATCH = 400_000
MOST_HELD_BYTES = 32 << 20
HELD_KEY, _RELEASE_ROW = "\0forwarded", "#release"

E = TypeVar("E", bound=Event)
EndOffsets = dict[str, dict[int, int]]
"""An offset for each partition, by topic. The detector's own input has the empty name."""


class Forwarded(msgspec.Struct, Generic[E], array_like=True, gc=False):
    """An event, with the position of the record that forwarded it."""

    sequence: int
    """The order of publishing, as far as it is known. It orders events of equal times."""
    topic: str
    partition: int
    offset: int
    event: E


class _Release(msgspec.Struct, array_like=True):
    """Stored while a release is under way, so that a restored task goes on with it."""

    ends: EndOffsets
    last_batch: int
    applied: int = 0


_key_of = attrgetter("key")
_encode = msgspec.json.Encoder().encode


def _in_replay_order(each: Forwarded[Any]) -> tuple[float, int, str, int, int]:
    return each.event.time, each.sequence, each.topic, each.partition, each.offset


def encode_batches(events: list[Forwarded[Any]]) -> Iterator[bytes]:
    if len(data := _encode(events)) <= LARGEST_BATCH or len(events) == 1:
        yield data
    else:
        yield from encode_batches(events[: len(events) // 2])
        yield from encode_batches(events[len(events) // 2 :])


@cache
def _decoder(event_type: Any) -> "msgspec.json.Decoder[list[Forwarded[Any]]]":
    return msgspec.json.Decoder(list[Forwarded[event_type]])


class Inbox:
    """The forwarded events that a task holds. Its rows are committed with the rest of the state."""

    def __init__(self, rows: StateStore) -> None:
        self._rows = rows
        self._batches: dict[int, list[Forwarded[Any]]] = {}
        """By the offset of the record that brought them."""
        self._sizes: dict[str, int] = {}
        """Of the rows, by name."""
        self._release: _Release | None = None
        self._due: list[Event] = []
        self._later: dict[int, list[Forwarded[Any]]] = {}
        """The events of each batch that are not due in this release."""

    def __bool__(self) -> bool:
        return bool(self._batches)

    @property
    def is_full(self) -> bool:
        return sum(self._sizes.values()) > MOST_HELD_BYTES

    @property
    def is_releasing(self) -> bool:
        return self._release is not None

    def restore(self, event_type: Any) -> None:
        stored = dict(self._rows.rows(HELD_KEY))
        self._sizes = {name: len(data) for name, data in stored.items()}
        release = stored.pop(_RELEASE_ROW, None)
        for name, data in stored.items():
            self._batches[int(name[1:])] = _decoder(event_type).decode(data)
        if release:
            self._begin(msgspec.json.decode(release, type=_Release))

    def hold(self, offset: int, data: bytes, event_type: Any) -> None:
        """Raise msgspec.DecodeError for a record that no worker of this detector wrote."""
        if len(data) > 2 * LARGEST_BATCH:
            raise msgspec.DecodeError("too large")
        if batch := _decoder(event_type).decode(data):
            self._batches[offset] = batch
            self._write(f"#{offset}", data)

    def waiting(self, unread: Iterable[bytes], event_type: Any) -> list[Event]:
        """Return the events that are yet to be applied, with those in records not yet held."""
        batches = [*(self._batches | self._later).values()]
        for data in unread:
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                batches.append(_decoder(event_type).decode(data))
        rest = sorted((each for batch in batches for each in batch), key=_in_replay_order)
        due = self._due[self._release.applied :] if self._release else []
        return [*due, *(each.event for each in rest)]

    def oldest_ends(self, share: float) -> EndOffsets:
        """Return offsets that cover about this share of the batches, the earliest ones first."""
        batches = sorted(self._batches.values(), key=lambda batch: batch[-1].event.time)
        ends: EndOffsets = {}
        for batch in batches[: max(1, int(share * len(batches)))]:
            for each in batch:
                offsets = ends.setdefault(each.topic, {})
                offsets[each.partition] = max(offsets.get(each.partition, 0), each.offset + 1)
        return ends

    def release(self, ends: EndOffsets) -> None:
        """Make the events due that were forwarded by the records before these offsets."""
        self._begin(_Release(ends, max(self._batches)))

    def take_due(self, most: int) -> list[Event]:
        """The next events, all of one key, which now count as applied. `save` must follow."""
        assert self._release
        start = self._release.applied
        _, run = next(groupby(self._due[start : start + most], _key_of), ("", ()))
        events = list(run)
        self._release.applied += len(events)
        return events

    def save(self) -> None:
        release = self._release
        assert release
        if release.applied < len(self._due):
            self._write(_RELEASE_ROW, _encode(release))
            return
        for offset, rest in self._later.items():
            if not rest:
                del self._batches[offset]
                self._write(f"#{offset}", None)
            elif len(rest) < len(self._batches[offset]):
                self._batches[offset] = rest
                self._write(f"#{offset}", _encode(rest))
        self._write(_RELEASE_ROW, None)
        self._release, self._due, self._later = None, [], {}

    def _begin(self, release: _Release) -> None:
        due, ends = [], defaultdict(dict, release.ends)
        self._later = {n: [] for n in sorted(self._batches) if n <= release.last_batch}
        for offset, later in self._later.items():
            for each in self._batches[offset]:
                if each.offset < ends[each.topic].get(each.partition, 0):
                    due.append(each)
                else:
                    later.append(each)
        due.sort(key=_in_replay_order)
        self._release, self._due = release, [each.event for each in due]

    def _write(self, name: str, data: bytes | None) -> None:
        if self._sizes.pop(name, None) or data:
            self._rows.key = HELD_KEY
            self._rows.write(name, data)
        if data:
            self._sizes[name] = len(data)
