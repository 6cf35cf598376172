"""Runs the console: the checks at startup, the background tasks and the signal handlers."""

import asyncio
import logging
import signal
from contextlib import AsyncExitStack
from pathlib import Path
from typing import NamedTuple

import structlog
from aiohttp.http import HttpProcessingError
from redis.exceptions import RedisError

from crosswire.agents.engine import Engine
from crosswire.cli.commands._language_model import ModelSettings
from crosswire.cli.gc_tuning import tune_gc
from crosswire.cli.services.aio import until_one_ends
from crosswire.cli.services.http import listening
from crosswire.cli.services.logs import start_logging
from crosswire.cli.services.reloading import reload_rules
from crosswire.console.api.access import AccessControl
from crosswire.console.api.events import EventsHandler
from crosswire.console.api.tokens import read_tokens, unknown_detectors
from crosswire.console.app import make_app
from crosswire.console.read_model.detectors import Detectors
from crosswire.console.read_model.state_cache import StateCache
from crosswire.console.read_model.status_sampler import StatusSampler
from crosswire.console.read_model.store import ReadModel
from crosswire.schemas.cleartext import is_loopback
from crosswire.schemas.errors import FatalError
from crosswire.streams.client.publisher import Publisher
from crosswire.streams.client.results import ResultWaiter
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.settings import Settings

log = structlog.get_logger()


class Options(NamedTuple):
    host: str
    port: int
    redis_url: str
    keep: int
    rules: Path | None
    tokens: Path | None
    session_hours: float
    language_model: ModelSettings | None


async def serve(settings: Settings, options: Options) -> None:
    access, engine = _access_control(options), Engine(options.rules)
    start_logging()
    # aiohttp's account of a malformed request quotes its headers, the token among them.
    logging.getLogger("aiohttp.server").addFilter(
        lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
    )
    async with AsyncExitStack() as stack:
        model = ReadModel(options.redis_url, settings.prefix)
        stack.push_async_callback(model.redis.aclose)
        publisher = Publisher(await stack.enter_async_context(Cluster(settings)))
        await _check_redis(model)
        detectors = Detectors(settings, engine, model, options.keep)
        stack.callback(detectors.close)
        await detectors.start()
        waiter = await stack.enter_async_context(ResultWaiter(settings))
        states, sampler = StateCache(settings, engine), StatusSampler(settings, model, detectors)
        language_model = None
        if options.language_model:
            language_model = await stack.enter_async_context(options.language_model.client(engine))
        events = EventsHandler(engine, publisher, waiter, language_model)
        app = make_app(settings, access, events, model, detectors, states, sampler)
        await stack.enter_async_context(listening(app, options.host, options.port))

        def reload() -> None:
            reload_rules(options.rules, engine.change_rules)
            detectors.adopt(engine.rulebook.streams)
            _reload_tokens(access, options.tokens)
            _warn_of_unknown_detectors(access, detectors)

        stopping, loop = asyncio.Event(), asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGINT, stopping.set)
        loop.add_signal_handler(signal.SIGTERM, stopping.set)
        loop.add_signal_handler(signal.SIGHUP, reload)
        for detector in engine.rulebook.streams:
            engine.runner(detector)  # now, and not within the first request
        tune_gc(threshold=20_000)  # requests wait for a collection, so each must be short
        _warn_of_unknown_detectors(access, detectors)
        host = f"[{options.host}]" if ":" in options.host else options.host
        log.info("ready", address=f"http://{host}:{options.port}/")
        await until_one_ends(  # a task that fails must not leave stale data being served
            stopping.wait(), detectors.run(), states.run(), sampler.sample(), sampler.store()
        )


def _access_control(options: Options) -> AccessControl:
    tokens = read_tokens(options.tokens)
    if not tokens and not is_loopback(options.host):
        raise FatalError(
            f"--host {options.host} can be reached from other machines, so it needs "
            "CROSSWIRE_TOKEN, CROSSWIRE_TOKEN_FILE or --tokens. `openssl rand -hex 24` makes one"
        )
    return AccessControl(tokens, options.session_hours * 3_600)


def _reload_tokens(access: AccessControl, path: Path | None) -> None:
    if not access.tokens:
        return
    try:
        if not (tokens := read_tokens(path)):
            raise FatalError("none is left, which would open the console to everyone")
    except FatalError as error:
        log.error("tokens refused; the old ones stay", fault=str(error))
    else:
        access.tokens = tokens
        log.info("tokens reloaded", count=len(tokens))


def _warn_of_unknown_detectors(access: AccessControl, detectors: Detectors) -> None:
    if unknown := unknown_detectors(access.tokens, detectors):
        log.warning("tokens name detectors that do not exist yet", names=", ".join(unknown))


async def _check_redis(model: ReadModel) -> None:
    try:
        await model.redis.get(model.root)
    except RedisError as error:
        cure = "Start one with `redis-server`, or name another with --redis or CROSSWIRE_REDIS"
        raise FatalError(f"{model.trouble(error)}. {cure}") from None
