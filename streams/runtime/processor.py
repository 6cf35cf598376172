"""The interface through which the runtime calls a detector. It needs no Faust or aiokafka."""

from collections.abc import Callable, Sequence
from typing import Protocol

from crosswire.schemas.alerts import EncodedAlert
from crosswire.schemas.events import Event
from crosswire.schemas.refusal import Refusal
from crosswire.streams.kafka.records import Record
from crosswire.streams.state.changelog import RowFormat
from crosswire.streams.state.keyed_state import StateStore


class Processor(RowFormat, Protocol):
    """Decodes records and turns events into alerts. `agents/runner.py` implements it.

    A task may decode several records ahead, and then processes them in offset order. The methods
    raise only Refusal, and an event that is rejected must leave the state as it was. Decoding may
    also raise UnavailableError, which makes the task wait.
    """

    rules_version: str
    has_timers: bool
    restarts_clock: bool
    """Whether the last event counts as its key's arrival, from which timers wait by the clock."""
    merges_keys: bool
    """Whether rows that were stored under a key which is not normal must go through `adopt`."""
    forwarded_type: type[Event] | None
    forwarded_at_once: int
    forwarded: list[Event]
    """What the last event handed to other keys. The runtime takes these, and empties the list."""
    ignores: Callable[[Event], bool] | None
    """Picks out the events that are to be dropped, wherever their keys belong. It never raises."""
    prepare: Callable[[Sequence[Event]], None] | None
    """Gets the events that are about to be processed. It changes no result and never raises."""
    outcomes: dict[str, int]
    """The number of events processed, by outcome. The runtime reads and resets these counts."""

    def decode(self, raw: bytes, /) -> Event: ...

    def decode_record(self, record: Record, /) -> Event:
        """Decode a record whose value alone was refused."""

    def process(self, event: Event, state: StateStore, record: Record, /) -> Sequence[EncodedAlert]:
        """Return an event's alerts. The record's timestamp tells whether it is dated ahead."""

    def process_forwarded(
        self, events: Sequence[Event], state: StateStore, /
    ) -> Sequence[EncodedAlert]:
        """Apply up to `forwarded_at_once` events of one key, all or none."""

    def normal_key(self, key: str, /) -> str: ...

    def adopt(
        self, key: str, rows: dict[str, bytes], state: StateStore, /
    ) -> Sequence[EncodedAlert]:
        """Take rows into the normal form of their key. This never raises."""

    def seconds_until_timer(self, key: str, state: StateStore, /) -> float:
        """Return how long after the key's last event arrived its next timer fires, or infinity."""

    def fire_timer(self, key: str, state: StateStore, /) -> Sequence[EncodedAlert]:
        """Fire the key's next timer. This never raises."""


def apply_or_drop(
    processor: Processor,
    forwarded: Sequence[Event],
    state: StateStore,
    on_drop: Callable[[Refusal], None] = lambda _: None,
) -> Sequence[EncodedAlert]:
    """Apply forwarded events. One that fails is dropped, as its sender has taken effect."""
    try:
        return processor.process_forwarded(forwarded, state)
    except Refusal as refusal:
        if len(forwarded) > 1:
            return [a for e in forwarded for a in apply_or_drop(processor, [e], state, on_drop)]
        on_drop(refusal)
        return ()
