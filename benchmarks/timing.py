"""Times an engine on a backlog. It is the same for every engine, and sees only the broker."""

import time
from contextlib import nullcontext
from pathlib import Path

from benchmarks.engines import (
    OURS,
    RELEASE,
    STREAMS,
    cpu_seconds,
    idle_percent,
    megabytes,
    settle,
    start_engine,
    suspended,
)
from benchmarks.inputs import Workload
from benchmarks.profiling import logic_share, sampled
from benchmarks.release import under_release
from benchmarks.trials import Bench, Figures


def time_backlog(
    name: str,
    workload: Workload,
    bench: Bench,
    *,
    value_per_row: bool = False,
    then_idle: bool = False,
) -> Figures:
    """The engine commits a warm-up, and is suspended while the timed events are written.

    The clock runs from its waking until the group's offsets show its last commit.
    """
    events = bench.input(workload)
    if name == RELEASE:
        events = under_release(events)
    warm_up, timed = events.load()
    profile = _profile_file(bench, name, workload)
    with bench.stage(workload.detector) as stage:
        stage.publish(warm_up)
        engine = start_engine(name, stage, events, value_per_row=value_per_row)
        stage.drain(engine)
        settle(engine)
        with suspended(engine):
            stage.publish(timed)
            written, cpu, started = stage.changelog_bytes(), cpu_seconds(engine), time.monotonic()
        with sampled(stage, engine, profile) if profile else nullcontext():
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
        if profile:
            figures["logic_share"] = logic_share(profile.read_text().splitlines())
        if then_idle:
            figures["idle_percent"] = idle_percent(engine)
        stage.check_alerts(events.expected, engine.name, in_full=name == RELEASE)
    return figures


def warm_the_broker(bench: Bench) -> None:
    """Its JVM would otherwise compile at the cost of the first trials."""
    time_backlog(OURS, Workload("small", 1_000_000, 10_000, 50_000), bench)


def _profile_file(bench: Bench, name: str, workload: Workload) -> Path | None:
    if bench.profiles is None or name == STREAMS:
        return None
    alerting = "-alerting" * workload.every_event_alerts
    source = "-".join(filter(None, [workload.detector, workload.source]))
    return bench.profiles / f"{name}-{source}-{workload.keys}{alerting}.txt"
