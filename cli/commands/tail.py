"""`crosswire tail`."""

import click

from crosswire.cli.commands._broker import broker_options, run
from crosswire.cli.commands._filters import filter_options
from crosswire.cli.commands._options import json_option
from crosswire.sinks.alert_filter import AlertFilter
from crosswire.streams.settings import Settings


@click.command("tail")
@json_option
@click.option("--from-start", is_flag=True, help="Begin with the oldest alerts that Kafka has.")
@click.option("--exit-at-end", is_flag=True, help="Print the alerts that Kafka has now, and exit.")
@filter_options(min_severity="info", audience="players,server")
@broker_options()
def command(
    settings: Settings,
    wanted: AlertFilter,
    max_age: float,
    as_json: bool,
    from_start: bool,
    exit_at_end: bool,
) -> None:
    """Print alerts as they are committed. Filters can be repeated."""
    from crosswire.cli.tail import follow_alerts, print_stored_alerts

    if exit_at_end:
        run(print_stored_alerts(settings, wanted, max_age, as_json))
    else:
        run(follow_alerts(settings, wanted, max_age, as_json, from_start))
