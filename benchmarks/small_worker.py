"""The real Worker with the small detector, which `crosswire worker` does not know."""

import asyncio
import signal

import click

from benchmarks.detectors import processor_of, stream_of
from benchmarks.small import SMALL, SmallProcessor
from crosswire.agents.app import declare
from crosswire.cli.commands._broker import broker_options, run
from crosswire.cli.gc_tuning import tune_gc
from crosswire.cli.services.logs import start_logging
from crosswire.streams.runtime.context import WorkerMetrics
from crosswire.streams.runtime.worker import Worker
from crosswire.streams.settings import Settings


async def _work(settings: Settings, session_timeout: float, beside: str | None) -> None:
    start_logging()
    worker = Worker(settings, WorkerMetrics(), session_timeout, skip_lost_events=False)
    declare(worker, SMALL, SmallProcessor())
    if beside:
        declare(worker, stream_of(beside), processor_of(beside))
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, worker.stop)
    tune_gc()
    await worker.run()


@click.command()
@click.option("--session-timeout", type=float, required=True)
@click.option("--beside", metavar="DETECTOR")
@broker_options()
def main(settings: Settings, session_timeout: float, beside: str | None) -> None:
    run(_work(settings, session_timeout, beside))


if __name__ == "__main__":
    main()
