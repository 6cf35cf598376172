"""The HTTP port of a worker or a forwarder, for its metrics, health and readiness."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import NamedTuple

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from crosswire.cli.services.http import listening

METRICS, HEALTH, READINESS = "/metrics", "/healthz", "/readyz"


class Answer(NamedTuple):
    is_ok: bool
    text: str


Probe = Callable[[str], Awaitable[Answer]]
"""Answers a request for one of the three paths."""


@asynccontextmanager
async def serving_probes(probe: Probe, host: str, port: int) -> AsyncIterator[None]:
    async def answer(request: web.Request) -> web.Response:
        is_ok, text = await probe(request.path)
        if request.path == METRICS and is_ok:
            headers = {"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
            return web.Response(body=text.encode(), headers=headers)
        return web.Response(status=200 if is_ok else 503, text=text)

    app = web.Application()
    app.add_routes([web.get(path, answer) for path in (METRICS, HEALTH, READINESS)])
    async with listening(app, host, port):
        yield
