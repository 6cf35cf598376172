"""`crosswire explain`."""

import sys
from pathlib import Path

import click
import msgspec

from crosswire.agents.engine import Engine
from crosswire.cli.commands._files import file_arguments
from crosswire.cli.commands._options import json_option, rules_option
from crosswire.cli.history import History
from crosswire.cli.rules.explain import Explainer, as_lines
from crosswire.cli.terminal.alerts import write_json_line
from crosswire.cli.terminal.text import say, warn
from crosswire.readers.reader import Files
from crosswire.schemas.refusal import quote
from crosswire.schemas.rules import unknown_name


@click.command("explain")
@click.argument("key")
@file_arguments()
@click.option(
    "--only",
    metavar="TEXT",
    help="Show only the events that contain this, such as an id, a day or a word.",
)
@rules_option
@json_option
def command(key: str, files: Files, only: str | None, rules: Path | None, as_json: bool) -> None:
    """Say why each rule did or did not fire on a key's events.

    KEY is a topic, a project, a user, a match, or a key of your own detector.
    """
    history = History(Engine(files.rulebook), files, as_given=files.as_given)
    explainer = Explainer(history, key, only)
    files.on_idle = sys.stdout.flush
    shown = False
    for explanation in explainer:
        shown = True
        if as_json:
            write_json_line(msgspec.json.encode(explanation))
        else:
            for line in as_lines(explanation):
                say(line)
    if not explainer.has_key:
        warn(unknown_name("crosswire", key, sorted(explainer.keys)[:10_000], "key"))
    elif not shown:
        warn(f"crosswire: no event of {quote(key)} contains {quote(only)}")
    click.get_current_context().exit(0 if shown and not history.refused else 1)
