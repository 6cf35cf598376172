"""Lists of alerts and of open cases, one alert, and its acknowledgement."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import msgspec
from aiohttp import web

from crosswire.console.api.access import rights_of
from crosswire.console.api.parameters import FILTERS, Parameters
from crosswire.console.api.responses import ApiError, json_response
from crosswire.console.read_model.detectors import Detectors
from crosswire.console.read_model.entries import ENTRY_BYTES, Summary, summarize
from crosswire.console.read_model.store import Found, IndexName, ReadModel
from crosswire.schemas.refusal import quote
from crosswire.streams.client.acknowledgements import LONGEST_NAME, LONGEST_NOTE, Subject

PAGE, LONGEST_PAGE = 100, 500


class _Acknowledging(msgspec.Struct, forbid_unknown_fields=True):
    by: Annotated[str, msgspec.Meta(max_length=LONGEST_NAME)] = ""
    note: Annotated[str, msgspec.Meta(max_length=LONGEST_NOTE)] = ""


@dataclass
class AlertsHandler:
    model: ReadModel
    detectors: Detectors

    async def alerts(self, request: web.Request) -> web.Response:
        return await self._list("alerts", request)

    async def cases(self, request: web.Request) -> web.Response:
        return await self._list("cases", request)

    async def alert(self, request: web.Request) -> web.Response:
        found, _ = await self._find(request)
        return await self._show(found)

    async def acknowledge(self, request: web.Request) -> web.Response:
        found, alert = await self._find(request)
        rights = rights_of(request)
        rights.require("decide", found.detector)
        try:
            given = msgspec.json.decode(await request.read() or b"{}", type=_Acknowledging)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise ApiError(400, f'expected {{"by": NAME, "note": TEXT}}: {error}') from None
        if not (by := rights.name or given.by.strip()):
            raise ApiError(400, "by: expected the name of whoever takes charge of the alert")
        subject = Subject(alert.id, alert.key, found.entry)
        await self.detectors[found.detector].acknowledgements.add([subject], by, given.note.strip())
        return await self._show(found)

    async def take_back(self, request: web.Request) -> web.Response:
        found, alert = await self._find(request)
        rights_of(request).require("decide", found.detector)
        await self.detectors[found.detector].acknowledgements.remove([alert.id])
        return await self._show(found)

    async def _list(self, name: IndexName, request: web.Request) -> web.Response:
        given = Parameters(request, *FILTERS, "unacknowledged", "limit", "before")
        limit = int(given.number("limit", PAGE, 1, LONGEST_PAGE))
        query = self.detectors.with_normal_keys(given.query(self.detectors))
        if given.flag("unacknowledged"):
            query = replace(query, without_ids=self.detectors.acknowledged(query.detectors))
        page = await self.model.page(name, query, given.cursor("before"), limit)
        listed = await self.detectors.without_erased(page.alerts)
        listing = {
            name: [msgspec.Raw(each.encoded) for each in listed],
            **await self._standing(listed),
            "start": _just_after(listed[0]).hex() if listed else None,
            "next": page.next and page.next.hex(),
            "rebuilding": page.is_rebuilding,
        }
        return json_response(
            listing | {"complete": page.has_every_case} if name == "cases" else listing
        )

    async def _find(self, request: web.Request) -> tuple[Found, Summary]:
        """Return the alert, or raise 404 both if it is absent and if the caller may not read it."""
        alert_id, query = request.match_info["id"], Parameters(request).query(self.detectors)
        for found in await self.detectors.without_erased(
            await self.model.find(alert_id, query.detectors)
        ):
            if query.matches(found.detector, alert := summarize(found.encoded)):
                return found, alert
        if not all(
            each.is_built for each in (await self.model.checkpoints(query.detectors)).values()
        ):
            raise ApiError(503, "the console is still loading alerts from Kafka; try again soon")
        raise ApiError(404, f"no recent alert has the id {quote(alert_id)}")

    async def _show(self, found: Found) -> web.Response:
        standing = await self._standing([found])
        return json_response(
            {
                "alert": msgspec.Raw(found.encoded),
                "acknowledgement": next(iter(standing["acknowledgements"].values()), None),
                "resolved": bool(standing["resolved"]),
            }
        )

    async def _standing(self, listed: Sequence[Found]) -> dict[str, Any]:
        """What has become of these alerts, which are themselves served as they were raised."""
        alerts = [(each, summarize(each.encoded)) for each in listed]
        acknowledgements = {
            alert.id: acknowledgement
            for found, alert in alerts
            if (acknowledgement := self.detectors[found.detector].acknowledgements.get(alert.id))
        }
        opened = [(found, alert) for found, alert in alerts if alert.status == "open"]
        closed = await self._closed(found for found, _ in opened)
        resolved = [alert.id for found, alert in opened if found.entry.id in closed]
        return {"acknowledgements": acknowledgements, "resolved": resolved}

    async def _closed(self, opened: Iterable[Found]) -> set[bytes]:
        ids: dict[str, list[bytes]] = {}
        for found in opened:
            ids.setdefault(found.detector, []).append(found.entry.id)
        closed = set()
        for detector, each in ids.items():
            closed |= await self.model.index(detector, "cases").lacking(each)
        return closed


def _just_after(found: Found) -> bytes:
    """The cursor of a page that starts with this alert."""
    return (int.from_bytes(found.entry.pack()) + 1).to_bytes(ENTRY_BYTES)
