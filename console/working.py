"""The worker as a process: its signals, its port and its closing summary."""

import asyncio
import signal
from collections import Counter
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path

import structlog

from crosswire.agents.app import declare
from crosswire.agents.catalog import STREAMS
from crosswire.agents.rulebook import Rulebook
from crosswire.console.collector import calm_the_collector
from crosswire.console.logs import start_logging
from crosswire.console.probes import serving_probes
from crosswire.console.reloading import reload_rules
from crosswire.console.terminal.summary import Summary
from crosswire.streams.job import Activity
from crosswire.streams.metrics import TimedActivity
from crosswire.streams.settings import Settings
from crosswire.streams.worker import Worker

_SUMMED_UP = ("read", "refused", "duplicate", "late", "unparsed", "alerts")

log = structlog.get_logger()


async def work(
    settings: Settings,
    detectors: list[str],
    rules: Path | None,
    address: tuple[str, int] | None,
    session_timeout: float,
    skip_lost_events: bool,
) -> None:
    start_logging()
    summary, rulebook = Summary(), Rulebook.load(rules)
    timed = TimedActivity() if address else None
    worker = Worker(settings, timed or Activity(), session_timeout, skip_lost_events)
    for detector in detectors:
        declare(worker, STREAMS[detector], rulebook.runner(detector))
    loop = asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGINT, worker.stop)
    loop.add_signal_handler(signal.SIGTERM, worker.stop)
    loop.add_signal_handler(signal.SIGHUP, reload_rules, rules, partial(_adopt, worker))
    calm_the_collector()
    log.info(
        "starting",
        broker=settings.broker,
        prefix=settings.prefix,
        detectors=",".join(detectors),
        rules_version=rulebook.version,
    )
    async with AsyncExitStack() as stack:
        if timed and address:
            timed.watch(worker)
            await stack.enter_async_context(serving_probes(worker, timed.registry, *address))
        await worker.run()
    totals = sum(worker.shop.activity.totals.values(), Counter[str]())
    summary.show({name: totals[name] for name in _SUMMED_UP})


def _adopt(worker: Worker, rulebook: Rulebook) -> None:
    worker.change_logic({detector: rulebook.runner(detector) for detector in worker.jobs})
