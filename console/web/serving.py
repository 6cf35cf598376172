"""The console as a process."""

import asyncio
import signal

import structlog
from aiohttp import web

from crosswire.agents.rulebook import Rulebook
from crosswire.console.logs import start_logging
from crosswire.schemas.errors import CannotRun
from crosswire.streams.settings import Settings

log = structlog.get_logger()


async def serve(
    settings: Settings, rulebook: Rulebook, host: str, port: int, redis_url: str
) -> None:
    start_logging()
    stopping = asyncio.Event()
    for each in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(each, stopping.set)

    async def health(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    app = web.Application()
    app.add_routes([web.get("/healthz", health)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise CannotRun(f"cannot listen on {host}:{port}: {error.strerror}") from None
        log.info("ready", address=f"http://{host}:{port}/")
        await stopping.wait()
    finally:
        await runner.cleanup()
