"""`crosswire acknowledge`."""

import getpass

import click

from crosswire.cli.commands._broker import broker_options, run
from crosswire.streams.settings import Settings


@click.command("acknowledge")
@click.argument("ids", metavar="[ALERT_ID]...", nargs=-1)
@click.option("--detector", help="Look only among this detector's alerts.")
@click.option("--key", help="Take all of this key's open cases and critical alerts.")
@click.option("--by", default=getpass.getuser, help="Who takes charge. By default, your login.")
@click.option("--note", default="", help="What is being done about it.")
@click.option("--undo", is_flag=True, help="Take the acknowledgement back.")
@broker_options(creates_topics=True)
def command(
    settings: Settings,
    ids: tuple[str, ...],
    detector: str | None,
    key: str | None,
    by: str,
    note: str,
    undo: bool,
) -> None:
    """Take charge of an alert.

    It then no longer asks for attention. Name alerts by their ids, or give --detector and --key.
    This needs Kafka, and no console.
    """
    from crosswire.cli.acknowledging import Selection, acknowledge
    from crosswire.streams.client.acknowledgements import LONGEST_NAME, LONGEST_NOTE

    if bool(ids) == bool(key) or (key and not detector):
        raise click.UsageError("expected either alerts' ids, or --detector and --key")
    if not 0 < len(by.strip()) <= LONGEST_NAME:
        raise click.BadParameter(f"expected 1 to {LONGEST_NAME} characters", param_hint="--by")
    if len(note) > LONGEST_NOTE:
        raise click.BadParameter(
            f"expected {LONGEST_NOTE:,} characters at most", param_hint="--note"
        )
    selection = Selection(detector, {each.strip().lower() for each in ids}, key)
    run(acknowledge(settings, selection, by.strip(), note.strip(), undo=undo))
