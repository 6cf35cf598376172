"""`crosswire stories`."""

from datetime import date
from pathlib import Path

import click

from crosswire.agents import Engine, KeyedState
from crosswire.agents.narrative import NarrativeDetector
from crosswire.agents.narrative.state import STORIES_KEY
from crosswire.agents.narrative.stories.lists import LONGEST, USUAL_LENGTH
from crosswire.agents.registry import STREAMS
from crosswire.cli.commands._broker import broker_options, run
from crosswire.cli.commands._files import file_arguments
from crosswire.cli.commands._options import json_option, rules_option
from crosswire.cli.history import History
from crosswire.cli.terminal.stories import write_stories
from crosswire.cli.terminal.text import warn
from crosswire.readers.reader import Files
from crosswire.streams.settings import Settings
from crosswire.streams.state.keyed_state import StateStore

_ALL = "all"


def _day(_context: click.Context, _option: click.Parameter, day: str | None) -> date | str | None:
    if day is None or day.lower() == _ALL:
        return day and _ALL
    try:
        return date.fromisoformat(day)
    except ValueError:
        raise click.BadParameter(
            f"expected a day such as 2026-03-05, or all, got {day!r}"
        ) from None


@click.command("stories")
@file_arguments(required=False)
@click.option(
    "--day", callback=_day, metavar="DAY", help="2026-03-05, or all. By default the latest."
)
@click.option(
    "--limit",
    type=click.IntRange(1, LONGEST),
    default=USUAL_LENGTH,
    show_default=True,
    help="The most stories for a day.",
)
@rules_option
@json_option
@broker_options()
def command(
    settings: Settings,
    files: Files,
    rules: Path | None,
    day: date | str | None,
    limit: int,
    as_json: bool,
) -> None:
    """Rank a day's news stories, from files of articles or, with no FILE, from Kafka.

    A story is a name or phrase whose headlines run far above its own recent days, in any topics.
    """
    engine, refused = Engine(files.rulebook), 0
    detector = engine.runner("narrative").detector
    assert isinstance(detector, NarrativeDetector)
    if files.names:
        rows, refused = _from_files(engine, detector, files)
    else:
        rows = run(_from_kafka(engine, settings)) or StateStore()
    rows.key = STORIES_KEY
    lists = detector.stories(KeyedState(rows))
    if not lists.days:
        warn(
            "There are no headlines." if files.names else "No worker has processed a headline yet."
        )
    elif isinstance(day, date) and day not in lists.days:
        first, last = lists.days[0], lists.days[-1]
        warn(f"There are no headlines of {day}. They run from {first} to {last}.")
    else:
        for each in lists.days if day == _ALL else [day or lists.latest()]:
            assert isinstance(each, date)
            write_stories(each, lists.ranked(each, limit), as_json)
    click.get_current_context().exit(1 if refused else 0)


def _from_files(
    engine: Engine, detector: NarrativeDetector, files: Files
) -> tuple[StateStore, int]:
    """The rows that hold every day's headlines, and the number of lines refused."""
    detector.keep_every_day()
    history = History(engine, files, as_given=files.as_given)
    for _ in history.alerts():
        pass
    return engine.rows["narrative"], history.refused


async def _from_kafka(engine: Engine, settings: Settings) -> StateStore | None:
    from contextlib import closing

    from crosswire.streams.client.state_reader import KeyReader
    from crosswire.streams.kafka.cluster import Cluster

    with closing(Cluster(settings)) as cluster:
        reader = KeyReader(cluster, STREAMS["narrative"], engine.runner("narrative"), STORIES_KEY)
        return await reader.read(wait=1)
