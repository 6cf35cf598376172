"""`crosswire replay`."""

from pathlib import Path

import click

from crosswire.agents.engine import Engine
from crosswire.agents.registry import STREAMS
from crosswire.cli.commands._files import file_arguments
from crosswire.cli.commands._options import json_option, rules_option
from crosswire.cli.history import History
from crosswire.cli.terminal.alerts import AlertWriter
from crosswire.cli.terminal.scores import Scores
from crosswire.cli.terminal.summary import Summary
from crosswire.cli.terminal.text import warn
from crosswire.readers.reader import Files
from crosswire.schemas.alerts import SEVERITIES, Severity
from crosswire.schemas.refusal import Refusal, quote
from crosswire.schemas.times import format_time, read_any_time


@click.command("replay")
@file_arguments()
@rules_option
@json_option
@click.option("--scores", is_flag=True, help="Print each key's figures by day, not the alerts.")
@click.option("--until", metavar="TIME", help="Stop at this time, and fire the timers due by then.")
@click.option(
    "--min-severity",
    type=click.Choice(SEVERITIES, case_sensitive=False),
    default="info",
    help="Leave out the alerts below this.",
)
def command(
    files: Files,
    rules: Path | None,
    as_json: bool,
    scores: bool,
    until: str | None,
    min_severity: Severity,
) -> None:
    """Run files of events through the detectors, with no broker.

    A FILE is JSON Lines, JSON, CSV, TSV, Excel or a feed, gzipped or not; - is standard input.
    A bad line is reported, the others go through, and the exit status is 1.
    """
    summary = Summary()
    end = None if until is None else _time(until, files)
    history = History(Engine(files.rulebook), files, as_given=files.as_given)
    if scores:
        figures = Scores()
        for detector in files.rulebook.streams:
            history.engine.runner(detector).context.scores = figures.record
        count = shown = sum(len(alerts) for _, alerts in history.alerts(end))
        figures.write(as_json)
    else:
        writer, count = AlertWriter(as_json), 0
        wanted = SEVERITIES[SEVERITIES.index(min_severity) :]
        files.on_idle = writer.flush
        for _, alerts in history.alerts(end):
            count += len(alerts)
            writer.write(each for each in alerts if each[0]["severity"] in wanted)
        shown = writer.count
    if history.read == history.refused > 0 and files.rulebook.streams.keys() == STREAMS.keys():
        warn(
            "No record fits a built-in detector. For other events, draft a detector of your own "
            "with `crosswire rules new FILE --output draft.toml`, and pass `--rules draft.toml`."
        )
    for detector, fields in history.unseen_fields.items():
        for field in fields:
            warn(f"The rules of {detector} name the field {quote(field)}, which no event has.")
    for detector, reached in history.times.items():
        has_timers = history.engine.runner(detector).has_timers
        if (
            reached.stray
            and end is None
            and has_timers
            and history.engine.rows[detector].key_count > 1
        ):
            time, *_, name, line = reached.stray
            warn(
                f"{name}:{line}: {format_time(time)} is far ahead of the other keys, so their "
                f"timers stopped at {format_time(reached.time)}. If it is right, pass --until."
            )
    left_out = {"less severe": count - shown} if count > shown else {}
    summary.show(history.counts() | {"alerts": shown} | left_out)
    click.get_current_context().exit(1 if history.refused else 0)


def _time(text: str, files: Files) -> float:
    try:
        return read_any_time(text, files.options.zone or files.rulebook.zone)
    except Refusal as refusal:
        message = f"expected {refusal.expected}, got {refusal.got}"
        raise click.BadParameter(message, param_hint="--until") from None
