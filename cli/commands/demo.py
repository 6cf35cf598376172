"""`crosswire demo`."""

import click

from crosswire.cli.commands._broker import run
from crosswire.cli.terminal.text import say
from crosswire.streams.settings import Settings


@click.command("demo")
@click.option("--once", is_flag=True, help="Exit when the examples' alerts have been shown.")
@click.option("--port", type=click.IntRange(1, 65535), help="The console's; by default a free one.")
def command(once: bool, port: int | None) -> None:
    """Run the examples through a local Kafka, worker and console."""
    from crosswire.cli.demo.publishing import keep_events_flowing, publish_examples
    from crosswire.cli.demo.services import DemoServices
    from crosswire.servers.child import until_stopped

    with until_stopped(), DemoServices() as services:
        settings = Settings(services.broker)
        run(publish_examples(settings))
        if not once:
            say()
            say(f"The console is at {services.start_console(port)}")
            say(f"Other commands reach this Kafka with CROSSWIRE_BROKER={services.broker}")
            click.echo("Events keep flowing until Ctrl-C.")
            run(keep_events_flowing(settings))
