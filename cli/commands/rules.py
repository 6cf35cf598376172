"""`crosswire rules`."""

from pathlib import Path
from typing import TextIO

import click

from crosswire.agents.rulebook import Rulebook
from crosswire.cli.commands._broker import broker_options, run
from crosswire.cli.commands._files import encoding_option, file_arguments
from crosswire.cli.commands._options import json_option, load_option, rules_option
from crosswire.cli.history import Origins
from crosswire.cli.rules.cases import failures, read_cases
from crosswire.cli.rules.diff import Comparison, difference_json, report_lines, rules_for_reading
from crosswire.cli.rules.show import show_rules
from crosswire.cli.terminal.alerts import write_json_line
from crosswire.cli.terminal.summary import Summary
from crosswire.cli.terminal.text import say, warn
from crosswire.readers.layouts import FileOptions
from crosswire.readers.reader import Files
from crosswire.schemas.errors import FatalError
from crosswire.schemas.rules import RulesError
from crosswire.streams.settings import Settings

_files = click.argument(
    "paths", metavar="FILE…", nargs=-1, required=True, type=click.Path(path_type=Path)
)


@click.group("rules")
def command() -> None:
    """Draft, show, check, test and compare rules."""


@command.command()
@click.argument(
    "names",
    metavar="FILE…",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, dir_okay=False, allow_dash=True),
)
@click.option(
    "--output",
    "-o",
    type=click.File("x", "utf-8", lazy=True),
    default="-",
    help="A new file to write to.",
)
@click.option("--key", metavar="FIELD", help="The field that holds an event's key, if you know it.")
@encoding_option
def new(names: tuple[str, ...], output: TextIO, key: str | None, encoding: str | None) -> None:
    """Draft a rules file, with a test, from files of sample events."""
    from crosswire.cli.rules.draft import draft
    from crosswire.cli.rules.sample import Sample, sample_records

    text = draft(Sample(sample_records(names, encoding), key), Path(names[0]).name)
    try:
        output.write(text)
    except click.FileError as error:
        raise FatalError(f"cannot write {error.filename}: {error.message}") from None


@command.command()
@click.argument("setting", required=False)
@rules_option
def show(setting: str | None, rules: Path | None) -> None:
    """Print the rules in force, as a rules file.

    SETTING picks a part, such as finance or narrative.concepts.rally.
    """
    for line in show_rules(Rulebook.load(rules), setting).removesuffix("\n").split("\n"):
        say(line)


@command.command()
@_files
@load_option
def check(paths: tuple[Path, ...]) -> None:
    """Name each fault in rules files. The exit status is 1 if there is any."""
    status = 0
    for path in paths:
        try:
            rulebook = Rulebook.load(path)
            versions = {name: rulebook.version_of(name) for name in rulebook.streams}
            own = [
                f", {name} {each}" for name, each in versions.items() if each != rulebook.version
            ]
            say(f"{path}: ok, rules_version {rulebook.version}{''.join(own)}")
        except RulesError as error:
            status = 1
            for fault in error.faults:
                warn(fault)
    click.get_current_context().exit(status)


@command.command()
@_files
@rules_option
def test(paths: tuple[Path, ...], rules: Path | None) -> None:
    """Run TOML files of cases: events in, alerts expected. The exit status is 1 if any fails.

    A file's own `rules` come before --rules.
    """
    passed = failed = 0
    for path, (rulebook, cases) in [(path, read_cases(path, rules)) for path in paths]:
        for case in cases:
            faults = list(failures(case, rulebook))
            say(f"{'FAIL' if faults else 'ok  '}  {path}: {case.name}")
            for fault in faults:
                say(f"        {fault}")
            passed, failed = passed + (not faults), failed + bool(faults)
    say(f"{passed:,} passed, {failed:,} failed")
    click.get_current_context().exit(1 if failed else 0)


@command.command()
@click.argument("old")
@click.argument("new")
@file_arguments(required=False)
@click.option("--from-topics", is_flag=True, help="Take the history from Kafka. Writes nothing.")
@click.option(
    "--examples",
    type=click.IntRange(0),
    default=3,
    show_default=True,
    help="How many to show of each type and change.",
)
@json_option
@load_option
@broker_options()
def diff(
    old: str,
    new: str,
    files: Files,
    from_topics: bool,
    examples: int,
    as_json: bool,
    settings: Settings,
) -> None:
    """Replay a history under two rules files, and show the alerts gained, lost and changed.

    `default` names the shipped rules.
    """
    if from_topics == bool(files.names):
        raise click.UsageError("Give either files of events or --from-topics.")
    summary = Summary()
    before, after = (Rulebook.load(None if name == "default" else name) for name in (old, new))
    files.rulebook = both = rules_for_reading(before, after)
    files.old_rules = before
    origins, personal = _topics(settings, files.options, both) if from_topics else (files, set())
    comparison = Comparison(before, after, origins, as_given=files.as_given, personal=personal)
    if as_json:
        for difference in comparison.differences():
            write_json_line(difference_json(difference))
    else:
        for line in report_lines(comparison.differences(), examples):
            say(line)
    summary.show({"read": comparison.read, "refused": comparison.refused} | comparison.totals())
    click.get_current_context().exit(1 if comparison.refused else 0)


def _topics(
    settings: Settings, options: FileOptions, rulebook: Rulebook
) -> tuple[Origins, set[str]]:
    from crosswire.cli.rules.topic_history import read_topics

    if options != FileOptions(detector=options.detector, as_given=options.as_given):
        raise click.UsageError(
            "Of the options for files, topics take --stream and --as-given only."
        )
    named = options.stream_in(rulebook)
    return run(read_topics(settings, rulebook, [named] if named else rulebook.streams))
