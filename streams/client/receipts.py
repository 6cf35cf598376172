"""Remembers which dead letters have been redriven, so that each record is sent once.

A receipt for each record goes to the compacted topic `PREFIX.DETECTOR.redriven`, in the transaction
that resends it. A consumer group's offset could not do this job: filters send some dead letters and
leave others, and Kafka drops an offset long before it drops the dead letters. A receipt holds
positions and a digest, and nothing of the event.
"""

from typing import Self

import msgspec
from xxhash import xxh3_64_hexdigest

from crosswire.schemas.dead_letters import DeadLetter
from crosswire.schemas.streams import Stream
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.follower import read_all
from crosswire.streams.kafka.records import Outgoing, Position
from crosswire.streams.settings import Settings

_decode_position = msgspec.json.Decoder(Position).decode


class Receipts:
    """Which records have been redriven, and where in the input their copies were written."""

    def __init__(self, input_topic: str) -> None:
        self._input_topic = input_topic
        self._ids: set[bytes] = set()
        self._copies: set[Position] = set()

    @classmethod
    async def read(cls, cluster: Cluster, stream: Stream) -> Self:
        receipts = cls(cluster.settings.topics(stream).input)
        async for fetched in read_all(cluster, [receipts_topic(cluster.settings, stream)]):
            for record in fetched.records:
                if record.key and record.value:
                    receipts._ids.add(record.key)
                    receipts._copies.add(_decode_position(record.value))
        return receipts

    def add(self, letter: DeadLetter) -> None:
        self._ids.add(self._record_id(letter))

    def has(self, letter: DeadLetter) -> bool:
        return self._record_id(letter) in self._ids

    def is_redriven_copy(self, letter: DeadLetter) -> bool:
        is_copy = (letter.partition, letter.offset) in self._copies
        return is_copy and letter.topic == self._input_topic

    def receipt(self, letter: DeadLetter, copy: Position) -> Outgoing:
        return self._record_id(letter), msgspec.json.encode(copy), []

    def _record_id(self, letter: DeadLetter) -> bytes:
        """Identify the rejected record, which can have two dead letters.

        The digest tells apart records at the same offset of a recreated topic.
        """
        source = "" if letter.topic == self._input_topic else f"{letter.topic}:"
        digest = xxh3_64_hexdigest(letter.original)
        return f"{source}{letter.partition}:{letter.offset}:{digest}".encode()


def receipts_topic(settings: Settings, stream: Stream) -> str:
    return f"{settings.prefix}.{stream.detector}.redriven"
