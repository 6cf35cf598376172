"""`crosswire repartition`."""

from pathlib import Path

import click

from crosswire.agents.rulebook import Rulebook
from crosswire.cli.commands._broker import broker_options, interrupt_on_termination, run
from crosswire.cli.commands._options import max_pause_option, rules_option
from crosswire.streams.settings import Settings


@click.command("repartition")
@click.argument("detector")
@click.argument("tasks", metavar="N", type=click.IntRange(1, 1000))
@rules_option
@click.option(
    "--wait",
    metavar="SECONDS",
    type=click.FloatRange(0, 86_400),
    default=330,
    show_default=True,
    help="How long to wait for producers that have not found the new partitions yet.",
)
@max_pause_option
@broker_options()
def command(
    settings: Settings,
    detector: str,
    tasks: int,
    rules: Path | None,
    wait: float,
    max_pause: int | None,
) -> None:
    """Give a detector N tasks, so that more workers can share it.

    Workers and producers may keep running. Give it the workers' rules, since it processes the
    events that are waiting. It takes effect whole or not at all, so it is safe to kill.
    """
    rulebook = Rulebook.load(rules)
    from crosswire.cli.operators.rewriting import find_detector, repartition_detector

    interrupt_on_termination()
    run(repartition_detector(settings, *find_detector(rulebook, detector), tasks, wait, max_pause))
