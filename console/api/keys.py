"""The detectors, the keys of each that need attention, and a key's state."""

from dataclasses import dataclass, replace
from typing import Any

from aiohttp import web

from crosswire.agents.registry import STREAMS
from crosswire.console.api.access import rights_of
from crosswire.console.api.parameters import Parameters
from crosswire.console.api.responses import ApiError, json_response
from crosswire.console.api.tokens import RIGHTS
from crosswire.console.read_model.detectors import Detectors
from crosswire.console.read_model.entries import summarize
from crosswire.console.read_model.query import AlertQuery
from crosswire.console.read_model.search import searchable_key
from crosswire.console.read_model.state_cache import StateCache
from crosswire.console.read_model.store import IndexName, ReadModel
from crosswire.schemas.events import fold
from crosswire.schemas.refusal import quote
from crosswire.schemas.streams import Stream

KEYS, MOST_KEYS = 50, 500


@dataclass
class KeysHandler:
    model: ReadModel
    detectors: Detectors
    states: StateCache

    async def list_detectors(self, request: web.Request) -> web.Response:
        Parameters(request)
        rights = rights_of(request)
        listed = [
            {
                "name": name,
                "stream": followed.stream.name,
                "key_field": followed.stream.key_field or None,
                "built_in": name in STREAMS,
                "loaded": self.detectors.is_loaded(name),
                "rights": granted,
            }
            for name, followed in self.detectors.items()
            if (granted := [right for right in RIGHTS if rights.allows(right, name)])
        ]
        return json_response({"detectors": listed})

    async def keys(self, request: web.Request) -> web.Response:
        """List keys from the most urgent down, each with the alert that puts it there."""
        stream, given = self._stream(request), Parameters(request, "search", "limit")
        limit = int(given.number("limit", KEYS, 1, MOST_KEYS))
        every = replace(given.query(self.detectors), detectors=[stream.detector], by_key=True)
        waiting = replace(every, without_ids=self.detectors.acknowledged(every.detectors))
        critical = replace(waiting, min_severity="critical")
        awaiting = await self._awaiting(stream.detector, every)
        keys: dict[str, dict[str, Any]] = {}
        is_rebuilding = False

        async def add(name: IndexName, query: AlertQuery, needs_attention: bool) -> None:
            nonlocal is_rebuilding
            if len(keys) > limit:
                return
            page = await self.model.page(name, query, None, limit + 1)
            is_rebuilding |= page.is_rebuilding
            for found in await self.detectors.without_erased(page.alerts):
                alert = summarize(found.encoded)
                if alert.key not in keys and alert.type != stream.erasure_type:
                    shown = ("id", "type", "status", "severity", "time", "reason")
                    brief = {field: getattr(alert, field) for field in shown}
                    keys[alert.key] = {"needs_attention": needs_attention, "alert": brief}

        await add("cases", critical, True)
        await add("alerts", replace(critical, statuses=["noted"]), True)
        await add("cases", replace(waiting, min_severity="warning"), True)
        for key in awaiting:
            keys.setdefault(key, {"needs_attention": True, "alert": None})
        await add("alerts", every, False)
        listed = [{"key": key, **each, "awaits": awaiting.get(key)} for key, each in keys.items()]
        return json_response(
            {"keys": listed[:limit], "more": len(listed) > limit, "rebuilding": is_rebuilding}
        )

    async def state(self, request: web.Request) -> web.Response:
        """The key is in the path or, since a path cannot hold every text, in the query."""
        key = Parameters(request, "key").text("key") or request.match_info.get("key", "")
        stream = self._stream(request)
        if not key:
            raise ApiError(400, f"expected a key, as in /v1/state/{stream.detector}/KEY")
        if not self.detectors.is_loaded(stream.detector):
            raise ApiError(
                501,
                f"the console cannot read the state of {stream.detector}. "
                "Start it with the workers' --rules and --load",
            )
        state = await self.states.describe(stream.detector, key)
        if state is None:
            raise ApiError(404, f"nothing is held on the {stream.key_field} {quote(key)}")
        may_see_all = rights_of(request).allows("server", stream.detector)
        return json_response(state if may_see_all else _for_players(state))

    def _stream(self, request: web.Request) -> Stream:
        name = request.match_info["detector"]
        streams = [each.stream for each in self.detectors.values()]
        streams.sort(key=lambda stream: stream.detector != name)  # `a-b` and `a_b` can both exist
        for stream in streams:
            if fold(name) in (fold(stream.detector), fold(stream.name)):
                rights_of(request).require("read", stream.detector)
                return stream
        raise ApiError(404, f"expected one of {', '.join(self.detectors)}, got {quote(name)}")

    async def _awaiting(self, detector: str, query: AlertQuery) -> dict[str, str]:
        awaiting = (
            await self.states.awaiting(detector) if self.detectors.is_loaded(detector) else {}
        )
        return {
            key: awaiting[key]
            for key in sorted(awaiting)
            if all(word in searchable_key(key) for word in query.words)
        }


def _for_players(value: Any) -> Any:
    """Leave out every part of a state whose `audience` is `server`."""
    if isinstance(value, list):
        return [_for_players(each) for each in value if not _is_for_server(each)]
    if isinstance(value, dict):
        return {
            name: _for_players(each) for name, each in value.items() if not _is_for_server(each)
        }
    return value


def _is_for_server(value: object) -> bool:
    return isinstance(value, dict) and value.get("audience") == "server"
