"""The real Worker with the small detector, which `crosswire worker` does not know."""

import asyncio
import signal

import click

from benchmarks.small import SMALL, SmallLogic
from crosswire.agents.app import declare
from crosswire.console.collector import calm_the_collector
from crosswire.console.commands._broker import broker_options, run
from crosswire.console.logs import start_logging
from crosswire.streams.job import Activity
from crosswire.streams.settings import Settings
from crosswire.streams.worker import Worker


async def _work(settings: Settings, session_timeout: float) -> None:
    start_logging()
    worker = Worker(settings, Activity(), session_timeout, skip_lost_events=False)
    declare(worker, SMALL, SmallLogic())
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, worker.stop)
    calm_the_collector()
    await worker.run()


@click.command()
@click.option("--session-timeout", type=float, required=True)
@broker_options()
def main(settings: Settings, session_timeout: float) -> None:
    run(_work(settings, session_timeout))


if __name__ == "__main__":
    main()
