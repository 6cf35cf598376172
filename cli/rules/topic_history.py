"""The events that the input topics still hold. Reading them writes nothing to Kafka."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from crosswire.agents.routing import Router
from crosswire.agents.rulebook import Rulebook
from crosswire.cli.history import Origins
from crosswire.cli.terminal.text import counted, warn
from crosswire.readers.rewriting import FileRecord
from crosswire.schemas.envelopes import with_schema_id
from crosswire.schemas.errors import FatalError
from crosswire.schemas.field_map import FieldMap
from crosswire.schemas.refusal import NoEvent, Refusal
from crosswire.streams.client.erasures import Erasures
from crosswire.streams.headers import moved_key
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.offsets import end_offsets, start_offsets
from crosswire.streams.kafka.reader import Reader
from crosswire.streams.kafka.records import Partition, Record
from crosswire.streams.settings import Settings


async def read_topics(
    settings: Settings, rulebook: Rulebook, detectors: Collection[str]
) -> tuple[Origins, set[str]]:
    """Return each partition's records by offset, and the names of those that hold personal data.

    The workers' repartitioned copies are left out, and so are the records of forgotten people.
    """
    maps, readers = Router(rulebook).maps, defaultdict[str, list[FieldMap]](list)
    for fields in map(maps.__getitem__, detectors):
        stream = fields.stream
        for topic in filter(None, {settings.topics(stream).input, stream.source_topic}):
            readers[topic].append(fields)
    held = defaultdict[Partition, list[tuple[int, FileRecord | Refusal]]](list)
    personal = defaultdict[FieldMap, list[tuple[Partition, Record]]](list)
    async with Cluster(settings) as cluster:
        if not (partitions := await cluster.partitions(readers)):
            raise FatalError(f"{settings.broker} has none of the topics {', '.join(readers)}")
        ends = await end_offsets(cluster, partitions)
        reader = Reader(cluster, await start_offsets(cluster, partitions), skip_lost=True)
        async for fetched in reader.read_to(ends):
            records = [r for r in fetched.records if r.value is not None and moved_key(r) is None]
            for fields in readers[fetched.partition.topic]:
                if fields.stream.personal:
                    personal[fields] += ((fetched.partition, record) for record in records)
                else:
                    held[fetched.partition] += _records(records, fields)
        for fields, found in personal.items():
            for partition, record in await _not_erased(cluster, fields, found):
                held[partition] += _records([record], fields)
    names = {str(each) for each in held if any(f.stream.personal for f in readers[each.topic])}
    return [(str(partition), held[partition]) for partition in sorted(held)], names


async def _not_erased(
    cluster: Cluster, fields: FieldMap, records: list[tuple[Partition, Record]]
) -> list[tuple[Partition, Record]]:
    """Leave out a forgotten person's later records too, since they may repeat erased ones."""
    erasures = Erasures(cluster, fields.stream)
    await erasures.catch_up(committed=False)

    def is_erased(record: Record) -> bool:
        key = fields.key_of(with_schema_id(record.value, record.headers))
        return record.timestamp < erasures.horizon or bool(key and erasures.latest(key))

    kept = [each for each in records if not is_erased(each[1])]
    if count := len(records) - len(kept):
        what = counted(count, f"{fields.stream.detector} record")
        warn(f"left out {what}: of a forgotten person, or too old to tell")
    return kept


def _records(
    records: Iterable[Record], fields: FieldMap
) -> Iterator[tuple[int, FileRecord | Refusal]]:
    for record in records:
        try:
            raw, _ = fields.read_record(record.value, record.headers, record.timestamp)
            yield record.offset, (fields.stream.detector, raw)
        except NoEvent:
            continue
        except Refusal as refusal:
            yield record.offset, refusal
