"""What `repartition` and `reprocess` print."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

import click

from crosswire.agents.context import CASES
from crosswire.agents.rulebook import Rulebook
from crosswire.agents.runner import Runner
from crosswire.cli.terminal.text import counted, say, warn
from crosswire.schemas.streams import Stream
from crosswire.schemas.times import format_time
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.rewrite.repartition import repartition
from crosswire.streams.rewrite.reprocess import Plan, Reprocessing
from crosswire.streams.rewrite.stored import workers_rules
from crosswire.streams.settings import Settings
from crosswire.streams.state.keyed_state import StateStore

_KEYS_SHOWN = 3
_PROGRESS_SECONDS = 10
# These detectors keep their state for longer than Kafka keeps events. For each, the sections of a
# key's description whose loss is spelled out, with the name of one entry.
_ENTRIES = {
    "finance": {"facts": "fact"},
    "constraints": {
        "rules": "rule",
        "pending_rules": "pending critical rule",
        "conflicts": "open conflict",
        "decision_records": "decision record",
        "skills": "skill",
        "skill_proposals": "skill proposal",
    },
}


def find_detector(rulebook: Rulebook, name: str) -> tuple[Stream, Runner]:
    try:
        stream = rulebook.find_stream(name.strip().lower())
    except ValueError:
        raise click.BadParameter(
            f"expected one of {', '.join(rulebook.streams)}, got {name!r}. "
            "A detector of your own needs its --rules or --load",
            param_hint="DETECTOR",
        ) from None
    runner = rulebook.runner(stream.detector)
    return stream._replace(forwards=runner.forwarded_type is not None), runner


async def repartition_detector(
    settings: Settings,
    stream: Stream,
    runner: Runner,
    tasks: int,
    wait_seconds: float,
    max_pause: int | None,
) -> None:
    async with Cluster(settings) as cluster:
        done = await repartition(cluster, stream, runner, tasks, wait_seconds, max_pause, warn)
    if done.tasks_before == tasks:
        say(f"{stream.detector} has {counted(tasks, 'task')} already.")
    else:
        say(
            f"{stream.detector} now has {tasks} tasks, where it had {done.tasks_before}. They hold "
            f"{counted(done.keys, 'key')}, after a backlog of {counted(done.backlog, 'event')}."
        )


def reprocess_detector(
    loop: asyncio.Runner,
    settings: Settings,
    stream: Stream,
    runner: Runner,
    is_wanted: Callable[[bool], bool],
    max_pause: int | None,
) -> bool:
    """Return whether the state was replaced. `is_wanted` is told if the workers' rules differ."""
    with closing(loop.run(Cluster(settings).__aenter__())) as cluster:
        reprocessing = Reprocessing(cluster, stream, runner, runner.detector.was_erased, CASES)
        plan = loop.run(reprocessing.prepare(_progress(), partial(_count_entries, runner)))
        for line in _describe(plan, stream, runner.rules_version):
            say(line)
        if others := loop.run(workers_rules(cluster, stream)) - {runner.rules_version}:
            warn(
                f"The workers last ran other rules ({', '.join(sorted(others))}). Check --rules, "
                "or give the workers these rules too."
            )
        if not is_wanted(bool(others)):
            say("Nothing has changed.")
            return False
        events, cases = loop.run(reprocessing.swap(max_pause))
    say(
        f"The state of {stream.detector} is rebuilt from {counted(events, 'event')}. "
        f"Cases: {len(cases.resolved):,} resolved, {len(cases.opened):,} opened."
    )
    return True


def _count_entries(runner: Runner, state: StateStore) -> Counter[str]:
    nouns = _ENTRIES.get(runner.name, {})
    described = runner.describe(state) if nouns else {}
    return Counter({noun: len(described[section]) for section, noun in nouns.items()})


def _describe(plan: Plan, stream: Stream, rules_version: str) -> Iterator[str]:
    since = f", published since {format_time(int(plan.since))}" if plan.since else ""
    events = counted(plan.events, "event")
    yield f"Kafka holds {events} that {stream.detector} has processed{since}."
    if plan.is_partial:
        yield "Whatever was learned from older ones, which it has deleted, will be lost for good."
    else:
        yield "It has deleted none."
    if plan.lost_entries:
        entries = ", ".join(counted(count, noun) for noun, count in plan.lost_entries.items())
        yield f"That is at least {entries}."
    yield f"Under the rules {rules_version}, with {counted(plan.keys, 'key')} stored now:"
    lost = "keys that lose all their state"
    if plan.lost_keys and not stream.personal:
        lost += f", such as {', '.join(map(repr, plan.lost_keys[:_KEYS_SHOWN]))}"
    changed = "keys whose state changes" + (", or is partly lost" if plan.is_partial else "")
    erased = [(plan.erased_keys, "keys that were forgotten, and stay as they are")]
    figures = [
        (len(plan.lost_keys), lost),
        (plan.changed_keys, changed),
        (plan.new_keys, "keys that are new"),
        *(erased if stream.personal else []),
        (plan.refused, "records that are rejected, and left out"),
        (plan.resolved_cases, "open cases that are resolved"),
        (plan.opened_cases, "cases that are opened"),
    ]
    width = max(len(f"{count:,}") for count, _ in figures)
    for count, what in figures:
        yield f"  {count:>{width},}  {what}"
    yield "No other alert is sent for these events."


def _progress() -> Callable[[int], None]:
    due = time.monotonic() + _PROGRESS_SECONDS

    def show(events: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _PROGRESS_SECONDS
            warn(f"Processed {counted(events, 'event')} so far.")

    return show
