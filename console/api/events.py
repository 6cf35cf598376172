"""`POST /v1/events`: validates events, publishes them, and can wait for their alerts."""

import asyncio
import codecs
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
from aiohttp import web

from crosswire.agents.engine import Engine
from crosswire.console.api.access import rights_of
from crosswire.console.api.parameters import Parameters
from crosswire.console.api.responses import ApiError, json_response
from crosswire.console.api.tokens import Rights
from crosswire.readers.language_model import LanguageModel
from crosswire.schemas.dead_letters import DeadLetter
from crosswire.schemas.errors import FatalError
from crosswire.schemas.events import Event
from crosswire.schemas.members import with_json_numbers
from crosswire.schemas.refusal import Refusal
from crosswire.streams.client.earlier_alerts import Identity
from crosswire.streams.client.publisher import Publication, Publisher
from crosswire.streams.client.results import EventResult, ResultWaiter

LARGEST_BODY = 5_000_000
MOST_CAUSES = 1_000
WAIT_SECONDS, LONGEST_WAIT = 5, 60
_PUBLISH_SECONDS = 15
_EVENTS_PER_SLICE = 250

_decode_array = msgspec.json.Decoder(list[msgspec.Raw]).decode
_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_decode_values = msgspec.json.Decoder(msgspec.Raw).decode_lines


class EventsHandler:
    def __init__(
        self,
        engine: Engine,
        publisher: Publisher,
        waiter: ResultWaiter,
        language_model: LanguageModel | None,
    ) -> None:
        self.language_model = language_model
        self._engine = engine
        self._publisher = publisher
        self._waiter = waiter

    async def post(self, request: web.Request) -> web.Response:
        given = Parameters(request, "wait", "timeout", "stream")
        streams, rights = self._engine.rulebook.streams.values(), rights_of(request)
        names = dict.fromkeys(name for each in streams for name in (each.name, each.detector))
        waits, stream = given.flag("wait"), given.choice("stream", names)
        seconds = given.number("timeout", WAIT_SECONDS, 0, LONGEST_WAIT)
        records = split_records(await _body(request))
        events, ids, indexes = await self._decode(records, stream, rights)
        for each in {each[0] for each in events} if waits else ():
            rights.require("read", each.detector)  # an alert tells what came before
        if self.language_model:
            events = await self.language_model.annotate_all(events, hurried=True)
        publish = partial(self._publisher.publish, events)
        try:
            async with asyncio.timeout(_PUBLISH_SECONDS + (seconds if waits else 0)):
                if not waits:
                    await publish()
                    return json_response({"accepted": len(set(indexes))}, 202)
                results = await self._waiter.collect([e[0] for e in events], publish, seconds, ids)
        except (FatalError, TimeoutError) as error:
            cause = str(error) or "Kafka did not answer in time"
            raise ApiError(503, f"some or all of the events were not sent: {cause}") from None
        alerts = _alerts_to_give(events, results, rights)
        return _results_response(list(zip(indexes, results, strict=True)), alerts, seconds)

    async def _decode(
        self, records: Sequence[Any], stream: str | None, rights: Rights
    ) -> tuple[list[Publication], list[Identity], list[int]]:
        indexes: list[int] = []
        ids: list[Identity] = []
        events: list[Publication] = []
        causes: list[dict[str, object]] = []
        decode, streams = self._engine.decode_all, self._engine.rulebook.streams
        for index, raw in enumerate(map(bytes, records)):
            try:
                for detector, event in decode(raw, stream):
                    sent = raw
                    if rights.name:
                        sent, event = self._authorized(raw, detector, event, rights)
                    events.append((streams[detector], event.key, sent))
                    ids.append((event.key, event.id))
                    indexes.append(index)
            except Refusal as refusal:
                causes.append(_cause(index, str(refusal), refusal))
                if len(causes) == MOST_CAUSES:
                    break
                await asyncio.sleep(0)  # working out a cause is slow
            if index % _EVENTS_PER_SLICE == _EVENTS_PER_SLICE - 1:
                await asyncio.sleep(0)
        if causes:
            count = (
                f"at least {MOST_CAUSES:,}" if len(causes) == MOST_CAUSES else f"{len(causes):,}"
            )
            message = f"nothing was sent, as {count} of {len(records):,} events cannot be read"
            raise ApiError(422, message, accepted=0, refused=causes)
        return events, ids, indexes

    def _authorized(
        self, raw: bytes, detector: str, event: Event, rights: Rights
    ) -> tuple[bytes, Event]:
        """Check a named token's right. An event that has `by` is a decision, and gets the name."""
        if not hasattr(event, "by"):
            rights.require("publish", detector)
            return raw, event
        rights.require("decide", detector)
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            signed = msgspec.json.encode(_decode_fields(raw) | {"by": rights.name})
            event = self._engine.decode(signed, detector)[1]
            if getattr(event, "by", None) == rights.name:
                return signed, event
        raise Refusal("record", "a decision as a plain JSON object", "one in another form")


def split_records(body: bytes) -> Sequence[bytes | msgspec.Raw]:
    """Split a body as a JSON array, else as a sequence of JSON values, else by line."""
    body = with_json_numbers(body.removeprefix(codecs.BOM_UTF8).strip())
    is_array = body.startswith(b"[")
    try:
        return _decode_array(body) if is_array else _decode_values(body) or [body]
    except (msgspec.DecodeError, RecursionError):
        lines = [line for line in body.split(b"\n") if line.strip()]
        is_one_value = is_array or not any(line.startswith(b"{") for line in lines[1:])
        return [body] if is_one_value and not lines[0].rstrip().endswith(b"}") else lines


async def _body(request: web.Request) -> bytes:
    too_large = ApiError(413, f"a body may have at most {LARGEST_BODY:,} bytes; send it in parts")
    if (request.content_length or 0) > LARGEST_BODY:
        raise too_large
    try:
        return await request.read()
    except web.HTTPRequestEntityTooLarge:
        raise too_large from None
    except (web.RequestPayloadError, ConnectionError):
        raise ApiError(400, "the body is cut short, or is not in its Content-Encoding") from None


def _alerts_to_give(
    events: Sequence[Publication], results: Sequence[EventResult], rights: Rights
) -> list[msgspec.Raw]:
    """Leave out what the caller may not see, and what a later event of the request has erased."""
    given: list[msgspec.Raw] = []
    erased: set[tuple[str, str]] = set()
    for (stream, key, _), result in zip(reversed(events), reversed(results), strict=True):
        if result.alerts and (stream.detector, key) not in erased:
            may_see_all = rights.allows("server", stream.detector)
            for alert, encoded in reversed(result.alerts):
                if may_see_all or alert["detail"].get("audience") != "server":
                    given.append(msgspec.Raw(encoded))
                if alert["type"] == stream.erasure_type:
                    erased.add((stream.detector, key))
    return given[::-1]


def _results_response(
    results: list[tuple[int, EventResult]], alerts: list[msgspec.Raw], seconds: float
) -> web.Response:
    """Answer a wait. Only a 200 has `alerts`, so no failure can be taken for "no conflict"."""
    unprocessed = sorted({index for index, each in results if not each.is_processed})
    refused = [
        _cause(index, each.refusal.reason, each.refusal) for index, each in results if each.refusal
    ]
    if not unprocessed and not refused:
        return json_response({"alerts": alerts})
    fields = {"unjudged": unprocessed, "refused": refused, "other_alerts": alerts}
    accepted = len(dict(results))  # an event has a result from each detector that reads its topic
    of_all = f"of {accepted:,} events"
    status, message = 409, f"the detector refused {len(refused):,} {of_all}"
    if unprocessed:
        status = 504
        message = (
            f"{len(unprocessed):,} {of_all} were accepted but not yet processed after "
            f"{seconds:g} s. Their alerts will follow in /v1/alerts. "
            + _why_unprocessed(each for _, each in results)
        )
    raise ApiError(status, message, accepted=accepted, **{k: v for k, v in fields.items() if v})


def _why_unprocessed(results: Iterable[EventResult]) -> str:
    for partition, offset in filter(None, (each.blocked_at for each in results)):
        return (
            f"Another producer has a transaction open on {partition}, from offset {offset}. Kafka "
            "shows workers no later record there until it commits, aborts or times out"
        )
    return "/v1/status shows whether a worker is running"


def _cause(index: int, reason: str, refusal: Refusal | DeadLetter) -> dict[str, object]:
    return {
        "index": index,
        "reason": reason,
        "field": refusal.field,
        "expected": refusal.expected,
        "got": refusal.got,
    }
