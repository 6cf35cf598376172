"""The options that choose among alerts."""

import functools
import math
from collections.abc import Callable
from itertools import chain
from typing import Any, TypeVar

import click

from crosswire.cli.commands._options import NameList, parsed_by
from crosswire.schemas.alerts import KINDS, SEVERITIES, Severity
from crosswire.schemas.durations import seconds_in
from crosswire.sinks.alert_filter import AUDIENCES, AlertFilter

T = TypeVar("T")


def filter_options(
    min_severity: Severity, audience: str
) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """Adds the options, with these defaults, to a command. It gets `wanted` and `max_age`."""

    def decorate(command: Callable[..., T]) -> Callable[..., T]:
        @click.option("--detector", type=NameList(), multiple=True, help="Only these.")
        @click.option("--kind", type=NameList(KINDS), multiple=True, help="Only these.")
        @click.option("--type", type=NameList(), multiple=True, help="Only these types of alert.")
        @click.option("--key", multiple=True, help="Only this topic, project, user or match.")
        @click.option("--exclude-detector", type=NameList(), multiple=True, help="Not these.")
        @click.option("--exclude-kind", type=NameList(KINDS), multiple=True, help="Not these.")
        @click.option("--exclude-type", type=NameList(), multiple=True, help="Not these.")
        @click.option("--exclude-key", multiple=True, help="Not this one.")
        @click.option(
            "--audience",
            type=NameList(AUDIENCES),
            multiple=True,
            default=[audience],
            show_default=True,
            help="The server's alerts give a hunt's entity away. All others are the players'.",
        )
        @click.option(
            "--min-severity",
            type=click.Choice(SEVERITIES, case_sensitive=False),
            default=min_severity,
            show_default=True,
        )
        @click.option(
            "--max-age",
            type=parsed_by(seconds_in),
            metavar="DURATION",
            help="Leave out alerts about events older than this, such as 2h.",
        )
        @functools.wraps(command)
        def with_filter(max_age: float | None, **given: Any) -> T:
            def names(option: str) -> set[str]:
                return set(chain(*given.pop(option)))

            wanted = AlertFilter(
                detectors=names("detector"),
                kinds=names("kind"),
                types=names("type"),
                keys=set(given.pop("key")),
                min_severity=given.pop("min_severity"),
                audiences=names("audience"),
                excluded_detectors=names("exclude_detector"),
                excluded_kinds=names("exclude_kind"),
                excluded_types=names("exclude_type"),
                excluded_keys=set(given.pop("exclude_key")),
            )
            return command(wanted=wanted, max_age=math.inf if max_age is None else max_age, **given)

        return with_filter

    return decorate
