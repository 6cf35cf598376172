"""What the Python peers share: the call of our logic, and keeping its rows in their stores."""

from collections.abc import Callable, Sequence
from zlib import crc32

import msgspec

from benchmarks.peers.plan import Plan
from benchmarks.small import logic_of
from crosswire.schemas.alerts import EncodedAlert
from crosswire.streams.headers import alert_headers
from crosswire.streams.records import Headers, Position
from crosswire.streams.rows import Rows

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

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(dict[str, bytes]).decode


class Judge:
    """Rows and `rows.derived` stay in memory between events, as they do in the worker."""

    def __init__(self, plan: Plan) -> None:
        logic = logic_of(plan.detector)
        self.decode, self.judge = logic.decode, logic.judge
        self.rows = Rows()
        self._topics = plan.topics.alerts

    def sendable(
        self, alerts: Sequence[EncodedAlert], partition: int, offset: int
    ) -> list[Sendable]:
        cause, topics = Position(partition, offset), self._topics
        return [
            (topics[alert["kind"]], alert["key"].encode(), encoded, alert_headers(alert, cause))
            for alert, encoded in alerts
        ]


class StoringJudge(Judge):
    """Writes rows through to an engine's store, which is read only when a key is first met.

    A key's rows make one value, or with many `shards` a few rows do, for keys too large to be
    encoded at every event.
    """

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._names = [b"%d" % number for number in range(plan.shards)]
        self._sharded: dict[str, list[dict[str, bytes]]] | None = {} if plan.shards > 1 else None

    def take(
        self,
        raw: bytes,
        read: Callable[[bytes], bytes | None],
        write: Callable[[bytes, bytes], None],
    ) -> Sequence[EncodedAlert]:
        """`read` and `write` take the name of a value within the state of the record's key."""
        rows, event = self.rows, self.decode(raw)
        key = event.key
        if key not in rows.by_key:
            self._load(key, read)
        alerts = self.judge(event, rows)
        if rows.journal:
            if self._sharded is None:
                write(b"0", _encode(rows.by_key.get(key, {})))
                rows.journal.clear()
            else:
                self._write_shards(self._sharded[key], write)
        return alerts

    def _load(self, key: str, read: Callable[[bytes], bytes | None]) -> None:
        if self._sharded is None:
            if (stored := read(b"0")) and (own := _decode(stored)):
                self.rows.by_key[key] = own
            return
        shards = [_decode(stored) if (stored := read(name)) else {} for name in self._names]
        self._sharded[key] = shards
        if own := {name: data for shard in shards for name, data in shard.items()}:
            self.rows.by_key[key] = own

    def _write_shards(
        self, shards: list[dict[str, bytes]], write: Callable[[bytes, bytes], None]
    ) -> None:
        for _, name, data in self.rows.take_changes():
            number = crc32(name.encode()) % len(shards)
            if data is None:
                del shards[number][name]
            else:
                shards[number][name] = data
            write(self._names[number], _encode(shards[number]))
