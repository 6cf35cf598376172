"""Prints a deployment's status, once or every second."""

import asyncio
import math
import sys
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import count

import click
import msgspec

from crosswire.agents.registry import STREAMS
from crosswire.cli.terminal.alerts import write_json_line
from crosswire.cli.terminal.text import say, warn
from crosswire.schemas.streams import Stream
from crosswire.streams.client.discovery import find_streams
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.monitoring.inputs import with_stopped
from crosswire.streams.monitoring.lag import LagMonitor
from crosswire.streams.monitoring.status import Status, StreamStatus, WorkerStatus
from crosswire.streams.settings import Settings

_INTERVAL = 1.0
_LONGEST_SAMPLING_SECONDS = 10.0
_STREAM_COLUMNS = (
    *("STREAM", "LAG", "WAITED", "IN/S", "JUDGED/S", "CATCH-UP"),
    *("LAST EVENT", "DEAD LETTERS", "WORKERS", "VERDICT"),
)
_WORKER_COLUMNS = ("WORKER", "HOST", "PARTITIONS", "RULES")
_SAMPLES_PER_DISCOVERY = 10

Choice = Callable[[Mapping[str, Stream]], Collection[Stream]]
"""Picks the streams to show, out of those that were found."""


async def show_status(settings: Settings, choose: Choice, as_json: bool) -> Status:
    async with Cluster(settings) as cluster:
        monitor = LagMonitor(cluster, choose(await _find(cluster)))
        deadline = time.monotonic() + _LONGEST_SAMPLING_SECONDS
        status = await monitor.sample()
        while status.streams:
            await asyncio.sleep(_INTERVAL)
            status = await monitor.sample()
            if status.is_settled or time.monotonic() > deadline:
                break
    _print(status, as_json)
    return status


async def watch_status(settings: Settings, choose: Choice, as_json: bool) -> None:
    async with Cluster(settings, retry_timeout=math.inf) as cluster:
        cluster.on_wait = lambda error: warn(f"waiting: {error}")
        monitor = LagMonitor(cluster, ())
        for number in count():
            if number % _SAMPLES_PER_DISCOVERY == 0:
                monitor.streams = choose(await _find(cluster))
            status = await monitor.sample()
            if not as_json:
                click.clear()
            _print(status, as_json)
            await asyncio.sleep(_INTERVAL)


def status_lines(status: Status) -> Iterator[str]:
    yield f"{status.prefix} at {status.time[:19]}Z: {status.verdict}, lag {status.lag:,}"
    if status.streams:
        yield ""
        yield from _table([_STREAM_COLUMNS, *map(_stream_row, status.streams)])
    if status.workers:
        yield ""
        yield from _table([_WORKER_COLUMNS, *map(_worker_row, status.workers)])
    if status.warnings:
        yield ""
        yield from (f"warning: {warning}" for warning in status.warnings)


async def _find(cluster: Cluster) -> dict[str, Stream]:
    return await with_stopped(cluster, await find_streams(cluster, STREAMS))


def _print(status: Status, as_json: bool) -> None:
    if as_json:
        write_json_line(msgspec.json.encode(status))
    else:
        for line in status_lines(status):
            say(line)
    sys.stdout.flush()


def _stream_row(stream: StreamStatus) -> Sequence[str]:
    return (
        f"{stream.stream} ({stream.source_topic})" if stream.source_topic else stream.stream,
        f"{stream.lag:,}",
        _span(stream.lag_seconds),
        _rate(stream.events_per_second),
        _rate(stream.judged_per_second),
        _span(stream.catch_up_seconds),
        _span(stream.last_event_seconds),
        f"{stream.dead_letters:,}",
        str(stream.workers),
        f"{stream.verdict}: {stream.note}" if stream.note else stream.verdict,
    )


def _worker_row(worker: WorkerStatus) -> Sequence[str]:
    versions = ",".join(dict.fromkeys(worker.rules_versions.values()))
    return worker.name, worker.host, str(worker.partitions), versions or "-"


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """The first and last columns are words, and those between are set to the right."""
    first_width, *widths, _ = (max(map(len, column)) for column in zip(*rows, strict=True))
    for first, *figures, last in rows:
        yield "  ".join([first.ljust(first_width), *map(str.rjust, figures, widths), last])


def _rate(per_second: float | None) -> str:
    if per_second is None:
        return "-"
    return f"{per_second:.1f}" if 0 < per_second < 10 else f"{per_second:,.0f}"


def _span(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    for unit, length in (("d", 86_400), ("h", 3_600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{_rate(seconds)} s"
