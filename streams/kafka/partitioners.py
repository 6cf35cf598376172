"""The ways in which the usual Kafka producers choose a partition for a key."""

import zlib

from crosswire.streams.kafka.records import partition_for


def _crc32(key: bytes, partitions: int) -> int:
    """The default of librdkafka."""
    return zlib.crc32(key) % partitions


def _fnv1a(key: bytes, partitions: int) -> int:
    """The default of Sarama, which takes the hash as a signed number."""
    hashed = 0x811C9DC5
    for byte in key:
        hashed = (hashed ^ byte) * 0x01000193 & 0xFFFFFFFF
    return min(hashed, (1 << 32) - hashed) % partitions


PARTITIONERS = (partition_for, _crc32, _fnv1a)
