"""Times an engine on a backlog. It is the same for every engine, and sees only the broker."""

import shutil
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.engines import OURS, STREAMS, cpu_seconds, megabytes, settle, start_engine
from benchmarks.inputs import Workload
from benchmarks.stage import Stage
from benchmarks.trials import Bench, Figures
from crosswire.console.servers.child import Child
from crosswire.schemas.errors import CannotRun


def time_backlog(
    name: str, workload: Workload, bench: Bench, *, value_per_row: bool = False
) -> Figures:
    """The engine commits a warm-up, and is suspended while the timed events are written.

    The clock runs from its waking until the group's offsets show its last commit.
    """
    events = bench.input(workload)
    warm_up, timed = events.load()
    with bench.stage(workload.detector) as stage:
        stage.publish(warm_up)
        engine = start_engine(name, stage, events, value_per_row=value_per_row)
        stage.drain(engine)
        settle(engine)
        with _profiled(bench, stage, engine, name, workload):
            engine.send_signal(signal.SIGSTOP)
            stage.publish(timed)
            written, cpu, started = stage.changelog_bytes(), cpu_seconds(engine), time.monotonic()
            engine.send_signal(signal.SIGCONT)
            stage.drain(engine)
            seconds = time.monotonic() - started
        figures = {
            "rate": events.timed / seconds,
            "whole_us": seconds / events.timed * 1e6,
            "logic_us": events.logic_seconds / events.timed * 1e6,
            "cpu_us": (cpu_seconds(engine) - cpu) / events.timed * 1e6,
            "megabytes": megabytes(engine),
            "changelog_bytes": (stage.changelog_bytes() - written) / events.timed,
            "events": events.timed,
            "keys": events.keys,
            "alert_share": events.expected.alerts / (events.warm_up + events.timed),
        }
        stage.check_alerts(events.expected, engine.name)
    return figures


def warm_the_broker(bench: Bench) -> None:
    """Its JVM would otherwise compile at the cost of the first trials."""
    time_backlog(OURS, Workload("small", 1_000_000, 10_000, 50_000), bench)


@contextmanager
def _profiled(
    bench: Bench, stage: Stage, engine: Child, name: str, workload: Workload
) -> Iterator[None]:
    if bench.profiles is None or name == STREAMS:
        yield
        return
    if not (spy := shutil.which("py-spy", path=Path(sys.executable).parent)):
        raise CannotRun("--profile needs py-spy: .venv/bin/pip install py-spy")
    alerting = "-alerting" * workload.every_event_alerts
    file = bench.profiles / f"{name}-{workload.detector}-{workload.keys}{alerting}.txt"
    options = ["--format=raw", "--nonblocking", "--rate=250", f"--output={file}"]
    sampler = stage.spawn("py-spy", [spy, "record", f"--pid={engine.pid}", *options])
    sampler.wait_ready(lambda: "Sampling" in sampler.logged())
    yield
    sampler.send_signal(signal.SIGINT)
    sampler.wait()
