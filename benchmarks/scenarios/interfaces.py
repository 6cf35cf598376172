"""The other ways in and out, each on one event and on a million, against the worker."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from benchmarks.engines import OURS
from benchmarks.inputs import PARTITIONS, Workload
from benchmarks.results import Results
from benchmarks.stage import CROSSWIRE, Stage
from benchmarks.targets import Table, Target, number, own_figure, ratio, spread
from benchmarks.timing import time_backlog
from benchmarks.trials import Bench, Figures, Trial
from crosswire.agents import Engine
from crosswire.cli.commands._broker import run
from crosswire.schemas.errors import FatalError
from crosswire.servers.redis import LocalRedis
from crosswire.streams.headers import alert_headers, place_headers
from crosswire.streams.kafka.records import Partition

# The cheapest detector hides the least of what an interface adds.
_EVENTS = Workload("finance", 1_000_000, 10_000, warm_up=1_000)
_WORKER = "interfaces, worker"
_HTTP = "POST /v1/events"
_POSTED_AT_ONCE = 5_000
_LINTED_RULES = 1_000
_FEED = """
import sys
from crosswire.agents import Engine
feed = Engine().feed
with open(sys.argv[1], "rb") as lines:
    for line in lines:
        for _ in feed(line):
            print()
"""

Interface = Callable[[Stage, Sequence[bytes], int | None], float]
"""Takes events, and the count of alerts that they raise if that is known. Gives seconds."""


def _timed(
    stage: Stage, command: Sequence[str | Path], lines: int | None, status: int = 0
) -> float:
    """From start to exit. The command must print `lines` lines, and end with at most `status`."""
    with (file := stage.folder / "output").open("wb") as output:
        started = time.monotonic()
        done = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, env=stage.environment)
        seconds = time.monotonic() - started
    if not 0 <= done.returncode <= status:
        raise FatalError(f"it ended with status {done.returncode}: {done.stderr[-2000:].decode()}")
    if lines is not None and (printed := file.read_bytes().count(b"\n")) != lines:
        raise FatalError(f"expected {lines:,} lines of output, got {printed:,}")
    return seconds


def _file(stage: Stage, events: Sequence[bytes]) -> Path:
    (file := stage.folder / "events.jsonl").write_bytes(b"\n".join(events) + b"\n")
    return file


def _replay(stage: Stage, events: Sequence[bytes], alerts: int | None) -> float:
    return _timed(stage, [*CROSSWIRE, "replay", "--json", _file(stage, events)], alerts)


def _feed(stage: Stage, events: Sequence[bytes], alerts: int | None) -> float:
    return _timed(stage, [sys.executable, "-P", "-c", _FEED, _file(stage, events)], alerts)


def _publish(stage: Stage, events: Sequence[bytes], _: int | None) -> float:
    return _timed(stage, [*CROSSWIRE, "publish", _file(stage, events)], lines=None)


def _tail(stage: Stage, events: Sequence[bytes], _: int | None) -> float:
    """It reads as many alerts as there are events, where these events would give it a twentieth."""
    engine, samples = Engine(), []
    for _key, raw in Workload("finance", 2_000, 10, 0, every_event_alerts=True).records(seed=0):
        for alert, encoded in engine.process(*engine.decode(raw, "finance")):
            samples.append(
                (alert["key"].encode(), encoded, alert_headers(alert, place_headers(0, 0)))
            )
    records, topic = list(islice(cycle(samples), len(events))), stage.topics.alerts["conflict"]
    stage.send({Partition(topic, n): records[n::PARTITIONS] for n in range(PARTITIONS)})
    command = [*CROSSWIRE, "tail", "--json", "--from-start", "--exit-at-end"]
    return _timed(stage, command, len(records))


def _post(stage: Stage, events: Sequence[bytes], _: int | None) -> float:
    """The requests' own time, on a console that is up. They go one after another."""
    from benchmarks.console import Bench as RunningConsole
    from tests.support.deployment import Deployment

    batches = range(0, len(events), _POSTED_AT_ONCE)
    bodies = [b"\n".join(events[start : start + _POSTED_AT_ONCE]) for start in batches]

    async def post(deployment: Deployment) -> float:
        async with RunningConsole(deployment, keep=1_000) as console:
            return sum([(await console.call("/v1/events", body))[0] for body in bodies])

    broker, prefix = stage.settings.broker, stage.settings.prefix
    with (
        LocalRedis() as redis,
        Deployment(
            broker, stage.folder, prefix=prefix, partitions=PARTITIONS, redis=redis.url
        ) as deployment,
    ):
        return run(post(deployment))


_INTERFACES: dict[str, Interface] = {
    "replay": _replay,
    "publish": _publish,
    "tail": _tail,
    _HTTP: _post,
    "Engine.feed": _feed,
}


def _on_one(interface: Interface, bench: Bench) -> Figures:
    events = [raw for _, raw in islice(_EVENTS.records(bench.seed), 1)]
    with bench.stage(_EVENTS.detector) as stage:
        return {"seconds": interface(stage, events, None)}


def _on_all(interface: Interface, bench: Bench) -> Figures:
    source = bench.input(_EVENTS)
    events = [raw for part in source.load() for _, _, raw in part]
    with bench.stage(_EVENTS.detector) as stage:
        return {"whole_us": interface(stage, events, source.expected.alerts) / len(events) * 1e6}


def _lint(bench: Bench) -> Figures:
    records = Workload("constraints", 2 * _LINTED_RULES, 1, 0).records(bench.seed)
    texts = (json.loads(raw).get("text", "") for _, raw in records)
    items = islice((f"- {' '.join(text.split())}\n" for text in texts if text), _LINTED_RULES)
    with bench.stage("constraints") as stage:
        (file := stage.folder / "AGENTS.md").write_text("# Rules\n\n" + "".join(items), "utf-8")
        return {"seconds": _timed(stage, [*CROSSWIRE, "lint", file], lines=None, status=1)}


def trials() -> Iterator[Trial]:
    yield Trial(_WORKER, OURS, partial(time_backlog, OURS, _EVENTS))
    for name, interface in _INTERFACES.items():
        yield Trial(f"{name}, one event", OURS, partial(_on_one, interface))
        yield Trial(f"{name}, many events", OURS, partial(_on_all, interface))
    yield Trial("lint", OURS, _lint)


def targets(results: Results) -> Iterator[Target]:
    worker = results.median(_WORKER, OURS, "whole_us")
    for name in _INTERFACES:
        own = results.median(f"{name}, many events", OURS, "whole_us")
        what, basis = (
            f"`{name}`: cost against the worker's",
            f"{number(own)} against {number(worker)} µs",
        )
        yield Target(what, "at most", 2 if name == _HTTP else 1, "×", ratio(own, worker), basis)
    one_line = "replay, one event", "seconds"
    yield own_figure(results, "`replay` of one line", one_line, "at most", 0.25, " s")
    yield own_figure(results, "`lint` on 1,000 rules", ("lint", "seconds"), "at most", 1, " s")


def tables(results: Results) -> Iterator[Table]:
    rows = []
    for name in _INTERFACES:
        one = results.sample(f"{name}, one event", OURS, "seconds")
        many = results.sample(f"{name}, many events", OURS, "whole_us")
        if one or many:
            cells = (
                f"{number(s.median)} ({spread(s)})" if s else number(None) for s in (one, many)
            )
            rows.append([f"`{name}`", *cells])
    count = number(_EVENTS.events * results.scale)
    yield Table("Interfaces", ["Interface", "One event, s", f"{count} events, µs each"], rows)
