"""Asks a language model for the facts in chat messages, before they are published.

Its facts travel in the event's `extracted` field, so that detection stays pure and replayable. The
grammar reads every message as well, so an event whose answer fails is simply published as it came.
"""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from math import inf
from typing import Any, Self, TypeVar

import aiohttp
import msgspec

from crosswire.agents.engine import Engine
from crosswire.agents.finance.events import MOST_EXTRACTED, ExtractedFact, Statement
from crosswire.schemas.refusal import Refusal

log = logging.getLogger("crosswire")

Published = TypeVar("Published", bound=tuple[Any, ...])

_AT_ONCE = 4
_REST_SECONDS = 30
_LARGEST_ANSWER = 100_000
_MOST_TOKENS = 400
_PROMPT = """\
List the facts that the writer states about their own money and life as it is now. Leave out other \
people, the past, plans, questions, jokes, games, payments and prices. Most messages have none.
Answer with JSON: {{"facts": [{{"quote": ..., "field": ..., "value": ..., "changed": ...}}]}}
quote: the exact words of the message that state the fact.
field and value:
{fields}
changed: true only if the writer says that it has just changed."""
_EXAMPLES = {
    "The plant shut on Friday so that's me done. Got about 3k to live on.": [
        ExtractedFact(
            "employment", "unemployed", "The plant shut on Friday so that's me done", True
        ),
        ExtractedFact("savings", "3k", "Got about 3k to live on"),
    ],
    "My sister earns 90k. Would a 20k loan be a bad idea?": [],
}


class _Facts(msgspec.Struct):
    facts: list[ExtractedFact]


class _Message(msgspec.Struct):
    content: str


class _Choice(msgspec.Struct):
    message: _Message


class _Completion(msgspec.Struct):
    choices: list[_Choice]


class LanguageModel:
    """A client of an OpenAI-compatible server. Use it with `async with`."""

    def __init__(
        self, engine: Engine, url: str, name: str = "", key: str = "", seconds: float = 10
    ) -> None:
        self.counts = {"answered": 0, "failed": 0, "facts": 0, "facts_dropped": 0}
        """Messages that the model answered or left to the grammar, and what came of its facts."""
        self._engine = engine
        self._url = f"{url.rstrip('/').removesuffix('/chat/completions')}/chat/completions"
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._seconds = seconds
        self._fields = _describe_fields(engine)
        self._request = _request(name, self._fields)
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._resting_until = -inf

    async def __aenter__(self) -> Self:
        timeout = aiohttp.ClientTimeout(self._seconds)
        self._session = aiohttp.ClientSession(headers=self._headers, timeout=timeout)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def annotate_all(
        self, events: Sequence[Published], *, hurried: bool = False
    ) -> list[Published]:
        """Annotate the finance records among (stream, key, raw, ...) tuples, and keep their order.

        On any fault, a record is unchanged. If `hurried`, all of them together get only as long as
        one answer may take.
        """
        annotated: list[Any] = list(events)
        waiting = [
            (place, text)
            for place, (stream, _, raw, *_) in enumerate(events)
            if stream.detector == "finance" and (text := self._text_of(raw))
        ][::-1]

        async def work() -> None:
            while waiting:
                place, text = waiting.pop()
                stream, key, raw, *rest = events[place]
                annotated[place] = (stream, key, await self._annotate(raw, text), *rest)

        with suppress(TimeoutError):
            async with asyncio.timeout(self._seconds if hurried else None):
                await asyncio.gather(*(work() for _ in range(min(_AT_ONCE, len(waiting)))))
        self.counts["failed"] += len(waiting)
        return annotated

    def _text_of(self, raw: bytes) -> str:
        with suppress(Refusal):
            event = self._engine.decode(raw, "finance")[1]
            if type(event) is Statement:  # one that has `extracted` already is a subclass
                return event.text.strip()
        return ""

    async def _annotate(self, raw: bytes, text: str) -> bytes:
        facts = None
        try:
            async with self._turns:
                facts = await self._ask(text)
        finally:
            self.counts["failed" if facts is None else "answered"] += 1
        facts = facts or []
        kept = [fact for fact in facts[:MOST_EXTRACTED] if self._passes(raw, fact)]
        self.counts["facts"] += len(kept)
        self.counts["facts_dropped"] += len(facts) - len(kept)
        return _with_facts(raw, kept) if kept else raw

    async def _ask(self, text: str) -> list[ExtractedFact] | None:
        if time.monotonic() < self._resting_until:
            return None
        messages = [*self._request["messages"], {"role": "user", "content": text}]
        try:
            async with self._session.post(
                self._url, json=self._request | {"messages": messages}, allow_redirects=False
            ) as response:
                response.raise_for_status()
                body = b""
                while len(body) < _LARGEST_ANSWER and (more := await response.content.readany()):
                    body += more
            content = msgspec.json.decode(body, type=_Completion).choices[0].message.content
            return msgspec.json.decode(content, type=_Facts).facts
        except (msgspec.DecodeError, IndexError, RecursionError):
            return None
        except (aiohttp.ClientError, TimeoutError) as error:
            self._rest(error)
            return None

    def _rest(self, error: Exception) -> None:
        """Stop asking for a while, so that a server that is down does not hold up every event."""
        if time.monotonic() >= self._resting_until:
            status = getattr(error, "status", None)  # an error's text may quote the message
            log.warning(
                "the language model failed (%s); the grammar alone reads text for %d s",
                f"HTTP {status}" if status else type(error).__name__,
                _REST_SECONDS,
            )
        self._resting_until = time.monotonic() + _REST_SECONDS

    def _passes(self, raw: bytes, fact: ExtractedFact) -> bool:
        """The detector's own checks, so that no fact of the model's gets its event refused."""
        try:
            event = self._engine.decode(_with_facts(raw, [fact]), "finance")[1]
        except Refusal:
            return False
        return type(event) is not Statement and fact.field in self._fields


def _with_facts(raw: bytes, facts: list[ExtractedFact]) -> bytes:
    return b'%b,"extracted":%b}' % (raw.rstrip().removesuffix(b"}"), msgspec.json.encode(facts))


def _describe_fields(engine: Engine) -> dict[str, str]:
    described = {}
    for name, rules in engine.runner("finance").detector.rules.fields.items():
        if rules.kind == "word":
            described[name] = f"one of {', '.join(rules.values)}"
        elif rules.per:
            described[name] = f'the amount as written, such as "2k a {rules.per}", or "none"'
        elif rules.kind == "amount":
            described[name] = 'the balance as written, or "some" or "none"'
        else:
            described[name] = "a number"
    return described


def _request(model: str, fields: dict[str, str]) -> dict[str, Any]:
    listed = "\n".join(f"- {name}: {value}" for name, value in fields.items())
    messages = [{"role": "system", "content": _PROMPT.format(fields=listed)}]
    for text, facts in _EXAMPLES.items():
        shown = [
            {"quote": each.quote, "field": each.field, "value": each.value, "changed": each.changed}
            for each in facts
        ]
        answer = msgspec.json.encode({"facts": shown}).decode()
        messages += [{"role": "user", "content": text}, {"role": "assistant", "content": answer}]
    fact = _object(
        quote={"type": "string"},
        field={"type": "string", "enum": [*fields]},
        value={"type": "string"},
        changed={"type": "boolean"},
    )
    schema = {
        "name": "facts",
        "strict": True,
        "schema": _object(facts={"type": "array", "items": fact}),
    }
    return {
        "model": model,
        "messages": messages,
        "temperature": 0,
        "max_tokens": _MOST_TOKENS,
        "response_format": {"type": "json_schema", "json_schema": schema},
    }


def _object(**properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }
