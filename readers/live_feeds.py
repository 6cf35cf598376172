"""Fetches feeds over HTTP, once or again and again. Nothing that a feed names is fetched."""

import asyncio
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from typing import NamedTuple, Self

import aiohttp
from msgspec import Raw
from xxhash import xxh3_128_hexdigest

from crosswire.readers.feeds import FEED_TITLE, Item
from crosswire.readers.formats import entries_of
from crosswire.readers.layouts import Layouts
from crosswire.readers.rewriting import FileRecord, Rewriter
from crosswire.readers.source import Line, Source, Unreadable
from crosswire.schemas.events import LONGEST_NAME
from crosswire.schemas.members import EMPTY, NULL, object_in
from crosswire.schemas.refusal import Refusal
from crosswire.schemas.times import DAY, HOUR, format_time

LARGEST_FEED = 10_000_000
FETCH_SECONDS = 30.0
REMEMBERED_ITEMS = 10_000

_MOST_REDIRECTS = 5
_GATHER_SECONDS = 5.0
_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
_SECRETS = re.compile(r"(?<=//)[^/]*@|(?:(?<=key=)|(?<=token=)|(?<=secret=)|(?<=auth=))[^&]*", re.I)


class Feed:
    """One URL, with what it has given so far."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.name = _SECRETS.sub("…", url)
        self.failures = 0
        self.conditions: dict[str, str] = {}
        self.seen: dict[str, None] = {}
        """Digests of its items, the least recently seen first."""
        self.retry_after = 0.0

    def seconds_to_wait(self, every: float) -> float:
        """Each failure in a row doubles the wait, up to an hour."""
        backed_off = min(every * 2.0 ** min(self.failures, 20), max(every, HOUR))
        return max(backed_off, self.retry_after)


class Poll(NamedTuple):
    """What one request brought."""

    feed: Feed
    fault: str | None = None
    records: Sequence[tuple[Line, FileRecord | Refusal]] = ()
    """Those that the feed has not given before."""
    digests: Sequence[str] = ()
    conditions: dict[str, str] | None = None

    def commit(self) -> None:
        """Call this once Kafka has the records. Until then, the next poll brings them again."""
        seen = self.feed.seen
        for digest in self.digests:
            seen.pop(digest, None)
            seen[digest] = None
        for digest in list(seen)[: -max(REMEMBERED_ITEMS, len(self.digests))]:
            del seen[digest]
        if self.conditions is not None:
            self.feed.conditions = self.conditions


class Poller:
    """Each feed has a schedule of its own, so that a slow or dead one holds up no other."""

    def __init__(self, urls: Sequence[str], layouts: Layouts, every: float | None) -> None:
        self._feeds = [Feed(url) for url in dict.fromkeys(urls)]
        self._layouts = layouts
        self._every = every
        self._pending: dict[Feed, asyncio.Task[Poll]] = {}
        self._polled: set[Feed] = set()

    async def __aenter__(self) -> Self:
        self._session = aiohttp.ClientSession(
            headers={"User-Agent": f"crosswire/{version('crosswire')}"},
            timeout=aiohttp.ClientTimeout(FETCH_SECONDS),
            connector=aiohttp.TCPConnector(limit=0),
            trust_env=True,
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._pending.values():
            task.cancel()
        await asyncio.gather(*self._pending.values(), return_exceptions=True)
        await self._session.close()

    async def next_polls(self) -> list[Poll]:
        """Wait for the next answers. Those that come close together are given together, so that
        their items can be sent in time order.
        """
        for feed in self._feeds:
            if feed not in self._pending:
                self._pending[feed] = asyncio.create_task(self._poll_when_due(feed))
        await asyncio.wait(self._pending.values(), return_when=asyncio.FIRST_COMPLETED)
        patience = self._every and min(self._every / 2, _GATHER_SECONDS)
        await asyncio.wait(self._pending.values(), timeout=patience)
        done = [feed for feed, task in self._pending.items() if task.done()]
        return [self._pending.pop(feed).result() for feed in done]

    async def _poll_when_due(self, feed: Feed) -> Poll:
        if self._every and feed in self._polled:
            await asyncio.sleep(feed.seconds_to_wait(self._every))
        self._polled.add(feed)
        try:
            poll = await self._poll(feed)
        except TimeoutError:
            poll = Poll(feed, f"no whole answer within {FETCH_SECONDS:g} seconds")
        except aiohttp.TooManyRedirects:
            poll = Poll(feed, f"more than {_MOST_REDIRECTS} redirects")
        except (aiohttp.ClientError, ValueError) as error:
            poll = Poll(feed, _SECRETS.sub("…", f"{type(error).__name__}: {error}"))
        feed.failures = feed.failures + 1 if poll.fault else 0
        return poll

    async def _poll(self, feed: Feed) -> Poll:
        feed.retry_after = 0
        request = self._session.get(
            feed.url, headers=feed.conditions, max_redirects=_MOST_REDIRECTS + 1
        )
        async with request as response:
            if response.status == 304:
                return Poll(feed)
            if response.status != 200:
                feed.retry_after = _seconds_in(response.headers.get("Retry-After", ""))
                return Poll(feed, f"HTTP {response.status} {response.reason or ''}".strip())
            body = bytearray()
            async for chunk in response.content.iter_any():
                body += chunk
                if len(body) > LARGEST_FEED:
                    return Poll(feed, f"more than {LARGEST_FEED:,} bytes")
        source = Source(feed.name, iter([bytes(body)]), response.charset)
        records = await asyncio.to_thread(self._records, source)
        if records and isinstance(fault := records[0][1], Unreadable):
            return Poll(feed, str(fault))
        digests = [_digest(record) for _, record in records]
        new = [each for each, d in zip(records, digests, strict=True) if d not in feed.seen]
        given = response.headers
        conditions = {ask: given[name] for name, ask in _CONDITIONS.items() if name in given}
        return Poll(feed, None, new, digests, conditions)

    def _records(self, source: Source) -> list[tuple[Line, FileRecord | Refusal]]:
        layouts = self._layouts
        entries = (
            (line, self._with_defaults(entry) if isinstance(entry, dict) else entry)
            for line, entry in entries_of(source, layouts.lack, layouts.is_event)
        )
        return list(Rewriter(layouts).records(entries))

    def _with_defaults(self, item: Item) -> Item:
        id = item["guid"] or item.get("link") or item["title"]
        if len(id) > LONGEST_NAME:
            id = xxh3_128_hexdigest(id.encode(errors="replace"))
        defaults = {"id": id, "source": item[FEED_TITLE], "time": format_time(int(time.time()))}
        unset = defaults.keys() - self._layouts.options.fill.keys()
        return item | {name: item.get(name) or defaults[name] for name in unset}


def _digest(record: FileRecord | Refusal) -> str:
    """An item is known by its id, so that a new title, which may have a new topic, is not news."""
    if isinstance(record, Refusal):
        return str(record)
    id = object_in(Raw(record[1])).get("id", NULL)
    return xxh3_128_hexdigest(record[1] if id in EMPTY else bytes(id))


def _seconds_in(retry_after: str) -> float:
    with suppress(ValueError, OverflowError):
        if retry_after.isdecimal():
            return min(float(retry_after), DAY)
        return min(parsedate_to_datetime(retry_after).timestamp() - time.time(), DAY)
    return 0
