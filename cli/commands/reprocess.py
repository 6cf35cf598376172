"""`crosswire reprocess`."""

import sys
from pathlib import Path

import click

from crosswire.agents.rulebook import Rulebook
from crosswire.cli.commands._broker import broker_options, event_loop, interrupt_on_termination
from crosswire.cli.commands._options import max_pause_option, rules_option
from crosswire.schemas.errors import FatalError
from crosswire.streams.settings import Settings


@click.command("reprocess")
@click.argument("detector")
@rules_option
@click.option("--yes", is_flag=True, help="Replace the state without asking.")
@click.option("--dry-run", is_flag=True, help="Only say what would change.")
@max_pause_option
@broker_options()
def command(
    settings: Settings,
    detector: str,
    rules: Path | None,
    yes: bool,
    dry_run: bool,
    max_pause: int | None,
) -> None:
    """Rebuild a detector's state from the events in Kafka.

    It says what would be lost, and asks. Old events raise no alerts again, but cases are opened and
    resolved to match the new state. Workers may keep running, and it is safe to kill.
    """
    rulebook = Rulebook.load(rules)
    from crosswire.cli.operators.rewriting import find_detector, reprocess_detector

    stream, runner = find_detector(rulebook, detector)
    if not (yes or dry_run or (sys.stdin and sys.stdin.isatty())):
        raise FatalError(
            "reprocess asks before it replaces the state, and there is no terminal to ask on. "
            "Give --dry-run to see what would be lost, or --yes to go ahead"
        )

    def is_wanted(has_other_rules: bool) -> bool:
        if has_other_rules and yes and not (rules or dry_run):
            raise FatalError(
                "nothing has changed, since --rules may have been left out by mistake. If you mean "
                "the default rules, start a worker with them first, or leave out --yes"
            )
        question = f"Replace the state of {stream.detector}?"
        return not dry_run and (yes or click.confirm(question, err=True))

    interrupt_on_termination()
    with event_loop() as loop:
        is_done = reprocess_detector(loop, settings, stream, runner, is_wanted, max_pause)
        if not (is_done or dry_run):
            click.get_current_context().exit(1)
