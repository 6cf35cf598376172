"""`python -m benchmarks`."""

import math
import shlex
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from benchmarks import WORK
from benchmarks.chart import svg
from benchmarks.engines import ENGINES, FAUST, OURS, TWO_PROCESSES, peer_command
from benchmarks.machine import describe_machine
from benchmarks.report import markdown
from benchmarks.results import Results
from benchmarks.scenarios import SCENARIOS
from benchmarks.schedule import run_rounds
from benchmarks.stage import local_kafka
from benchmarks.timing import warm_the_broker
from benchmarks.trials import Bench, Trial
from crosswire.cli.commands._options import NameList
from crosswire.cli.gc_tuning import tune_gc
from crosswire.schemas.errors import FatalError
from crosswire.servers.child import until_stopped

_AS_TYPED = str.maketrans({"³": "^3", "⁴": "^4", "⁶": "^6", "×": "x"})
_BRIEF = (
    " rule,",
    "rule with ids",
    "ten rules",
    *(f"10³ keys: {engine}" for engine in ENGINES if engine != FAUST),
    "finance, 10⁶ keys: crosswire",
    "finance, 10⁴ keys",
    "chat messages",
    "constraints, 100 rules",
    "finance, every event alerts",
    "alone, 10⁴ keys",
    *(f"alone, 10⁶ keys: {engine}" for engine in ENGINES if engine != FAUST),
    "latency, 1,000",
    "latency beside",
    "interfaces, worker",
    "replay, ",
    "Engine.feed, many",
    "lint:",
    "start-up",
    "hand-over",
    "restore",
)


@click.command(context_settings={"show_default": True, "help_option_names": ["-h", "--help"]})
@click.option("--scenarios", type=NameList(SCENARIOS), default=",".join(SCENARIOS))
@click.option("--engines", type=NameList(ENGINES), default=",".join(ENGINES))
@click.option(
    "--case", "cases", multiple=True, help="Part of a line of --list, as 'hunts, 10^3'. Repeatable."
)
@click.option("--brief", is_flag=True, help="Run the trials that docs/performance.md reports.")
@click.option("--repeats", type=click.IntRange(1), default=3)
@click.option("--seed", default=1)
@click.option("--scale", type=click.FloatRange(0.01), default=1.0, help="Of events and keys.")
@click.option(
    "--minutes",
    type=click.FloatRange(0),
    default=24,
    help="The longest trials are repeated only if that fits in this time. 0 repeats all.",
)
@click.option("--profile", is_flag=True, help="Sample the timed events with py-spy, into .work.")
@click.option("--list", "only_list", is_flag=True, help="Name the trials, and run none.")
@click.option(
    "--report",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Print the tables and draw the chart from an earlier run's JSON.",
)
def main(
    scenarios: list[str],
    engines: list[str],
    cases: tuple[str, ...],
    brief: bool,
    only_list: bool,
    report: Path | None,
    **options: Any,
) -> None:
    """Measure crosswire and its peers on a local Kafka, and print the figures as Markdown.

    The exit status is 1 if a trial failed, as one does whose alerts differ. A missed target is
    only shown.
    """
    trials = choose(scenarios, engines, cases + _BRIEF * brief)
    if not trials:
        raise click.UsageError("no trial fits these options; --list names them all")
    if only_list:
        click.echo("\n".join(trial.name for trial in trials))
        return
    WORK.mkdir(exist_ok=True)
    file = report or WORK / f"results-{time.strftime('%Y%m%d-%H%M%S')}.json"
    try:
        results = Results.load(file) if report else _measure(trials, file, **options)
    except FatalError as error:
        raise click.ClickException(str(error)) from None
    click.echo(markdown(results))
    (chart := file.with_suffix(".svg")).write_text(svg(results), "utf-8")
    click.echo(f"The figures are in {file}, and the chart is {chart}", err=True)
    sys.exit(1 if results.failures else 0)


def choose(scenarios: list[str], engines: list[str], cases: tuple[str, ...]) -> list[Trial]:
    wanted = [case.translate(_AS_TYPED).casefold() for case in cases or [""]]
    return [
        trial
        for scenario in scenarios
        for trial in SCENARIOS[scenario].trials()
        if trial.engine in engines
        and any(part in trial.name.translate(_AS_TYPED).casefold() for part in wanted)
    ]


def _measure(
    trials: list[Trial],
    file: Path,
    *,
    repeats: int,
    seed: int,
    scale: float,
    minutes: float,
    profile: bool,
) -> Results:
    """Ctrl-C ends it early, with the figures so far."""
    for peer in sorted({trial.engine for trial in trials} - {OURS, TWO_PROCESSES}):
        peer_command(peer)
    deadline = time.monotonic() + (minutes * 60 or math.inf)
    command = shlex.join(["python", "-m", "benchmarks", *sys.argv[1:]])
    results = Results(command, describe_machine(), scale)
    tune_gc()  # as in every engine, for the logic's own cost
    with (
        until_stopped(),
        TemporaryDirectory(prefix="crosswire-bench-") as scratch,
        local_kafka(Path(scratch, "kafka")) as kafka,
    ):
        bench = Bench(kafka, Path(scratch), seed, scale)
        warm_the_broker(bench)
        bench.profiles = WORK if profile else None
        run_rounds(bench, trials, results, file, repeats=repeats, deadline=deadline)
    return results


if __name__ == "__main__":
    main()
