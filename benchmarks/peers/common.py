"""What the Python peers share: the call of our logic, and keeping its rows in their stores."""

from collections.abc import Callable, Sequence

import msgspec

from benchmarks.detectors import processor_of
from benchmarks.peers.plan import Plan
from crosswire.schemas.alerts import EncodedAlert
from crosswire.streams.headers import alert_headers, place_headers
from crosswire.streams.kafka.records import Headers
from crosswire.streams.state.keyed_state import StateStore

LIBRDKAFKA_CONSUMER = {
    "fetch.queue.backoff.ms": 10,  # by default it rests for a second whenever its queue is full
    "check.crcs": False,
}
LIBRDKAFKA_PRODUCER = {
    "partitioner": "murmur2",
    "queue.buffering.max.messages": 2_000_000,
    "batch.num.messages": 100_000,
    "socket.nagle.disable": True,
}

Sendable = tuple[str, bytes, bytes, Headers]
"""An alert's topic, key, value and headers."""
Read = Callable[[bytes], bytes | None]
Write = Callable[[bytes, bytes], None]

_ALL_ROWS = b"rows"
_encode = msgspec.msgpack.Encoder().encode
_decode_rows = msgspec.msgpack.Decoder(dict[str, bytes]).decode
_decode_row = msgspec.msgpack.Decoder(tuple[str, bytes | None]).decode


class PeerProcessor:
    """State and cached values stay in memory between events, as they do in the worker."""

    def __init__(self, plan: Plan) -> None:
        logic = processor_of(plan.detector)
        self.decode, self.process = logic.decode, logic.process
        self.rows = StateStore()
        self.forwarded = getattr(logic, "forwarded", [])
        """A peer drops these, and so skips narrative's second stage, which ranks stories."""
        self._topics = plan.topics.alerts

    def sendable(
        self, alerts: Sequence[EncodedAlert], partition: int, offset: int
    ) -> list[Sendable]:
        place, topics = place_headers(partition, offset), self._topics
        return [
            (topics[alert["kind"]], alert["key"].encode(), encoded, alert_headers(alert, place))
            for alert, encoded in alerts
        ]


class StoringProcessor(PeerProcessor):
    """Writes rows through to an engine's store, which is read only when a key is first met.

    A key's rows make one value, which is fastest until there are thousands. With `value_per_row`
    each has a numbered slot instead, since these stores cannot list a key's values.
    """

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._values: dict[str, dict[str, bytes]] = {}
        self._slots: dict[str, dict[str, bytes]] | None = {} if plan.value_per_row else None

    def process_record(self, raw: bytes, read: Read, write: Write) -> Sequence[EncodedAlert]:
        """`read` and `write` take the name of a value within the state of the record's key."""
        rows, event = self.rows, self.decode(raw)
        key = event.key
        if (own := self._values.get(key)) is None:
            own = self._values[key] = {}
            if self._slots is not None:
                self._slots[key] = self._load_slots(key, read)
            elif stored := read(_ALL_ROWS):
                rows.by_key[key] = own = self._values[key] = _decode_rows(stored)
        alerts = self.process(event, rows)
        self.forwarded.clear()
        if rows.undo_log:
            if self._slots is None:
                for _, name, _, data in rows.undo_log:
                    if data is None:
                        own.pop(name, None)
                    else:
                        own[name] = data
                write(_ALL_ROWS, _encode(own))
            else:
                slots = self._slots[key]
                for _, name, _, data in rows.undo_log:
                    write(slots.setdefault(name, b"%d" % len(slots)), _encode((name, data)))
            rows.undo_log.clear()
        return alerts

    def _load_slots(self, key: str, read: Read) -> dict[str, bytes]:
        slots: dict[str, bytes] = {}
        while stored := read(slot := b"%d" % len(slots)):
            name, data = _decode_row(stored)
            self.rows.load(key, name, data)
            slots[name] = slot
        return slots
