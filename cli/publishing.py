"""Sends the events of files and feeds to Kafka, and says what it did."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from datetime import datetime, time
from math import inf
from typing import TYPE_CHECKING, Self

from crosswire.agents.engine import Engine
from crosswire.cli.backfill import as_backfill, has_gone_live, is_stale
from crosswire.cli.commands._broker import interrupt_on_termination
from crosswire.cli.history import History, Origins
from crosswire.cli.terminal.summary import Summary
from crosswire.cli.terminal.text import counted, warn
from crosswire.readers.reader import Files
from crosswire.schemas.durations import in_words
from crosswire.schemas.errors import FatalError
from crosswire.streams.client.publisher import Publication, Publisher
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.settings import Settings

if TYPE_CHECKING:
    from crosswire.cli.commands._language_model import ModelSettings
    from crosswire.readers.live_feeds import Poll

_BATCH_BYTES = 2_000_000
_BACKFILLED = ": live articles have come, so the stale ones fill in history and raise no alarm"
_AS_NEWS = ": they can raise alerts as news does. To load history quietly, --set backfill=true"


class Publishing:
    """One run of `publish`. It gathers events into large requests."""

    def __init__(
        self, loop: asyncio.Runner, settings: Settings, files: Files, model: "ModelSettings | None"
    ) -> None:
        self._loop = loop
        self._files = files
        self._engine = Engine(files.rulebook)
        self._cluster = Cluster(settings)
        self._model = model.client(self._engine) if model else None
        self._opened = AsyncExitStack()
        self._counts = Counter({"read": 0, "refused": 0, "ignored": 0, "published": 0})
        self._batch: list[Publication] = []
        self._batch_bytes = 0
        self._zone = zone = files.rulebook.zone
        self._today = datetime.combine(datetime.now(zone), time(), zone).timestamp()
        self._old_articles, self._oldest, self._newest = 0, inf, -inf
        self._is_live: bool | None = None
        """Whether live articles have come. It is looked up for the first stale one."""

    def __enter__(self) -> Self:
        self._publisher = Publisher(self._loop.run(self._opened.enter_async_context(self._cluster)))
        if self._model:
            self._loop.run(self._opened.enter_async_context(self._model))
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.run(self._opened.aclose())

    @property
    def has_faults(self) -> bool:
        return bool(self._counts["refused"] or self._counts["failed requests"])

    def send_files(self) -> None:
        self._files.on_idle = self._flush
        try:
            self._send(self._files)
        except FatalError as error:
            if not (sent := self._counts["published"]):
                raise
            raise FatalError(f"{error}\nKafka has the first {counted(sent, 'event')}") from None

    def send_feeds(self, urls: Sequence[str], every: float | None) -> None:
        """Poll the feeds once or, with `every`, until the process is told to stop."""
        from crosswire.readers.live_feeds import Poller

        layouts = self._files.layouts()
        poller = self._loop.run(self._opened.enter_async_context(Poller(urls, layouts, every)))
        if not every:
            self._send_polls(self._loop.run(poller.next_polls()), every)
            layouts.check_options()
            return
        interrupt_on_termination()
        with suppress(KeyboardInterrupt):
            while True:
                try:
                    self._send_polls(self._loop.run(poller.next_polls()), every)
                except FatalError as error:
                    warn(f"{error}\nThe items will be sent after the next poll")

    def report(self, summary: Summary) -> None:
        if self._old_articles:
            ends = (self._oldest, self._newest)
            days = dict.fromkeys(str(datetime.fromtimestamp(at, self._zone).date()) for at in ends)
            warn(
                f"{counted(self._old_articles, 'article')} dated before today ({' to '.join(days)})"
                + (_BACKFILLED if self._is_live and is_stale(self._oldest) else _AS_NEWS)
            )
        by_model = self._model.counts if self._model else {}
        summary.show(
            dict(self._counts) | {f"model {k.replace('_', ' ')}": n for k, n in by_model.items()}
        )

    def _send_polls(self, polls: Sequence["Poll"], every: float | None) -> None:
        for feed, fault, *_ in polls:
            if fault:
                self._counts["failed requests"] += 1
                again = (
                    f"; trying again in {in_words(feed.seconds_to_wait(every))}" if every else ""
                )
                warn(f"{feed.name}: {fault}{again}")
        self._send([(poll.feed.name, poll.records) for poll in polls], is_poll=True)
        for poll in polls:
            poll.commit()
            if every and poll.records:
                warn(f"{poll.feed.name}: {counted(len(poll.records), 'new item')}")

    def _send(self, origins: Origins, *, is_poll: bool = False) -> None:
        history = History(self._engine, origins, as_given=self._files.as_given)
        events = list(history) if is_poll else history
        # Even a first poll is live if it has fresh items, and a feed's old ones are then no news.
        if is_poll and any(name == "narrative" and not is_stale(at) for at, name, *_ in events):
            self._is_live = True
        streams, today = self._engine.rulebook.streams, self._today
        for at, detector, event, raw, _, _ in events:
            is_backfill = detector == "narrative" and self._is_backfill(at)
            sent = as_backfill(raw) if is_backfill else raw
            self._batch.append((streams[detector], event.key, sent))
            self._batch_bytes += len(raw)
            if self._batch_bytes >= _BATCH_BYTES:
                self._flush()
            if detector == "narrative" and at < today:
                self._old_articles += 1
                self._oldest, self._newest = min(self._oldest, at), max(self._newest, at)
        self._flush()
        self._counts.update(read=history.read, refused=history.refused, ignored=history.ignored)
        for name in self._engine.runners:
            topic = streams[name].source_topic
            if topic and not self._loop.run(self._cluster.partition_counts([topic])):
                warn(f"{name} also reads {topic}, and no worker runs it until that topic exists")

    def _is_backfill(self, article_time: float) -> bool:
        if not is_stale(article_time):
            return False
        if self._is_live is None:
            self._is_live = self._loop.run(has_gone_live(self._cluster, self._engine))
        return self._is_live

    def _flush(self) -> None:
        events, self._batch, self._batch_bytes = self._batch, [], 0
        if events and self._model:
            events = self._loop.run(self._model.annotate_all(events))
        if events:
            self._loop.run(self._publisher.publish(events))
            self._counts["published"] += len(events)
