"""Prints the alerts that are in Kafka."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import closing

from crosswire.cli.services.aio import until_one_ends
from crosswire.cli.terminal.alerts import AlertWriter
from crosswire.cli.terminal.summary import Summary
from crosswire.cli.terminal.text import warn
from crosswire.schemas.errors import FatalError
from crosswire.sinks.alert_filter import AlertFilter
from crosswire.sinks.selection import Selected, Selection, in_order
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.follower import Follower, read_all
from crosswire.streams.kafka.offsets import end_offsets
from crosswire.streams.kafka.records import Partition
from crosswire.streams.settings import Settings

_MOST_SORTED = 10_000
"""Stored alerts are put in order up to this many, since that takes holding them in memory."""


async def print_stored_alerts(
    settings: Settings, wanted: AlertFilter, max_age: float, as_json: bool
) -> None:
    summary, writer = Summary(), AlertWriter(as_json)
    async with Cluster(settings) as cluster:
        selection = Selection(cluster, wanted, max_age=max_age)
        if unknown := await selection.unknown_detectors():
            raise FatalError(unknown)
        topics = await selection.topics()
        await _partitions(cluster, topics)
        held = defaultdict[Partition, list[Selected]](list)
        async for fetched in read_all(cluster, topics):
            held[fetched.partition] += selection.choose(fetched.partition, fetched.records)
            if sum(map(len, held.values())) > _MOST_SORTED:
                await _print(held.values(), selection, writer)
                held.clear()
        await _print(held.values(), selection, writer)
    summary.show({"alerts": writer.count})


async def follow_alerts(
    settings: Settings, wanted: AlertFilter, max_age: float, as_json: bool, from_start: bool
) -> None:
    writer = AlertWriter(as_json)

    async def follow() -> None:
        with closing(fetching):  # which ends any fetch that waits
            async for fetches in follower.follow():
                chosen = (selection.choose(each.partition, each.records) for each in fetches)
                await _print(chosen, selection, writer)

    async def wait_for_other_topics() -> None:
        async for found, _ in selection.watch_topics():
            if found != follower.source:
                follower.source = found
                return

    fetching = Cluster(settings, retry_timeout=math.inf)
    fetching.on_wait = lambda trouble: warn(f"waiting: {trouble}")
    async with Cluster(settings, retry_timeout=math.inf) as cluster:
        selection = Selection(cluster, wanted, max_age=max_age)
        if unknown := await selection.unknown_detectors():
            warn(f"{unknown}; waiting for its topics")
        topics = await selection.topics()
        partitions = await _partitions(cluster, topics)
        positions = {} if from_start else await end_offsets(cluster, partitions, committed=True)
        selection.start_at(positions, others_too=True)
        follower = Follower(fetching, topics, positions)
        warn(f"following the alerts of {settings.prefix!r} at {settings.broker}")
        while True:
            await until_one_ends(follow(), wait_for_other_topics())


async def _partitions(cluster: Cluster, topics: Collection[str]) -> list[Partition]:
    if not (partitions := await cluster.partitions(topics)):
        acls = ", or no ACL lets this user see them" if cluster.settings.security else ""
        warn(f"there are no alert topics under the prefix {cluster.settings.prefix!r} yet{acls}")
    return partitions


async def _print(
    partitions: Iterable[Iterable[Selected]], selection: Selection, writer: AlertWriter
) -> None:
    released = await selection.release(list(in_order(partitions)))
    writer.write((each.alert, each.record.value or b"") for each in released)
    writer.flush()
