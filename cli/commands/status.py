"""`crosswire status`."""

from collections.abc import Mapping

import click

from crosswire.cli.commands._broker import broker_options, run
from crosswire.cli.commands._options import NameList, json_option
from crosswire.schemas.streams import Stream
from crosswire.streams.settings import Settings


@click.command("status")
@json_option
@click.option("--watch", is_flag=True, help="Show it again every second.")
@click.option("--check", is_flag=True, help="Exit 1 if alerts may be late, wrong or missing.")
@click.option("--detector", metavar="NAMES", multiple=True, help="Only these.")
@broker_options()
def command(
    settings: Settings, as_json: bool, watch: bool, check: bool, detector: tuple[str, ...]
) -> None:
    """Show each stream's lag, throughput, dead letters and health.

    It measures for a second, and for a few more if it sees a sign of trouble.
    """
    from crosswire.cli.operators.status import show_status, watch_status

    if watch and check:
        raise click.UsageError("--check ends with one verdict, so it cannot go with --watch")

    def choose(found: Mapping[str, Stream]) -> list[Stream]:
        names = NameList(found).convert(",".join(detector), None, None) if detector else found
        return [found[name] for name in names]

    if watch:
        run(watch_status(settings, choose, as_json))
    elif not run(show_status(settings, choose, as_json)).is_well and check:
        click.get_current_context().exit(1)
