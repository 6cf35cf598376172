"""`crosswire dead-letters`."""

import functools
import re
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from typing import Any

import click

from crosswire.cli.commands._broker import broker_options, run
from crosswire.cli.commands._options import NameList, json_option, parsed_by
from crosswire.schemas.moments import time_or_age
from crosswire.streams.client.dead_letter_filter import STATES, DeadLetterFilter
from crosswire.streams.kafka.records import Position
from crosswire.streams.settings import Settings


def _position(text: str) -> Position:
    if not (parts := re.fullmatch(r"(\d{1,9}):(\d{1,19})", text.strip())):
        raise ValueError(f"expected PARTITION:OFFSET, as `list` prints it, got {text!r}")
    return Position(int(parts[1]), int(parts[2]))


def _filter_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options to a command, which gets them as `detectors` and `wanted`."""

    @click.option("--detector", type=NameList(), multiple=True, help="Only these.")
    @click.option("--key", multiple=True, help="Only this topic, project, user or match.")
    @click.option("--field", multiple=True, help="Only those refused for this field.")
    @click.option("--reason", default="", help="Only those whose reason has this text.")
    @click.option(
        "--at",
        type=parsed_by(_position),
        multiple=True,
        metavar="PARTITION:OFFSET",
        help="Only this record.",
    )
    @click.option(
        "--since", type=parsed_by(time_or_age), metavar="TIME", help="A time, or an age such as 2h."
    )
    @click.option("--until", type=parsed_by(time_or_age), metavar="TIME", help="As for --since.")
    @functools.wraps(command)
    def with_filter(**given: Any) -> None:
        names = list(dict.fromkeys(chain(*given.pop("detector"))))
        chosen = (given.pop(option) for option in ("key", "field", "at", "reason"))
        span = {end: at for end in ("since", "until") if (at := given.pop(end)) is not None}
        wanted = DeadLetterFilter(*chosen, **span)
        if wanted.positions and len(names) != 1:
            raise click.UsageError("--at is a position in one input, so name one --detector")
        command(detectors=names, wanted=wanted, **given)

    return with_filter


@click.group("dead-letters")
def command() -> None:
    """List the records that workers refused, or send them again."""


@command.command("list")
@json_option
@click.option("--state", type=NameList(STATES), multiple=True, help="Only these.")
@click.option("--show-personal", is_flag=True, help="Print finance records and their causes too.")
@_filter_options
@broker_options()
def list_command(
    settings: Settings,
    detectors: list[str],
    wanted: DeadLetterFilter,
    state: tuple[list[str], ...],
    as_json: bool,
    show_personal: bool,
) -> None:
    """Print each refused record with its position, its cause and whether it has been redriven."""
    from crosswire.cli.operators.dead_letters import list_dead_letters

    wanted = replace(wanted, states=set(chain(*state)))
    run(
        list_dead_letters(settings, detectors, wanted, as_json=as_json, show_personal=show_personal)
    )


@command.command("redrive")
@click.option("--again", is_flag=True, help="Also those that were redriven and refused again.")
@_filter_options
@broker_options(creates_topics=True)
def redrive_command(
    settings: Settings, detectors: list[str], wanted: DeadLetterFilter, again: bool
) -> None:
    """Send refused records back to their input, as after a change of rules.

    No record is sent twice, even if this is killed or run twice at once. The exit status is 1 if
    some could not be sent.
    """
    from crosswire.cli.operators.dead_letters import redrive_dead_letters

    if not run(redrive_dead_letters(settings, detectors, wanted, again=again)):
        click.get_current_context().exit(1)
