"""`crosswire publish`."""

from pathlib import Path

import click

from crosswire.cli.commands._broker import broker_options, event_loop
from crosswire.cli.commands._files import file_arguments
from crosswire.cli.commands._language_model import ModelSettings, language_model_options
from crosswire.cli.commands._options import parsed_by, rules_option
from crosswire.cli.terminal.summary import Summary
from crosswire.readers.reader import Files
from crosswire.schemas.durations import seconds_in
from crosswire.streams.settings import Settings


def _interval(text: str) -> float:
    if (seconds := seconds_in(text)) <= 0:
        raise ValueError(f"expected more than no time, got {text!r}")
    return seconds


@click.command("publish")
@file_arguments(urls=True)
@click.option(
    "--every",
    metavar="DURATION",
    type=parsed_by(_interval),
    help="Keep polling the URLs this often, such as 5m, and send the items that are new.",
)
@rules_option
@language_model_options
@broker_options(creates_topics=True)
def command(
    files: Files,
    urls: list[str],
    every: float | None,
    rules: Path | None,
    language_model: ModelSettings | None,
    settings: Settings,
) -> None:
    """Send events from files or live feeds to their topics.

    It reads what `replay` reads, and a URL is an RSS, Atom or JSON feed. A bad line or a dead feed
    is reported, the rest goes through, and the exit status is 1. Missing topics are created. Give
    it the workers' --rules, since they decide what is a bad line.
    """
    from crosswire.cli.publishing import Publishing

    if every and not urls:
        raise click.UsageError("--every polls feeds, so give at least one URL.")
    summary = Summary()
    with event_loop() as loop, Publishing(loop, settings, files, language_model) as publishing:
        publishing.send_files()
        if urls:
            publishing.send_feeds(urls, every)
    publishing.report(summary)
    click.get_current_context().exit(1 if publishing.has_faults and not every else 0)
