"""Decides what a subscriber is given: from which topics, which alerts, and nothing that is erased.

An alert passes two steps. `choose` applies the filters when it is fetched. `release` applies the
erasures just before it goes out, which can be hours later if a webhook is down.
"""

import asyncio
import heapq
import math
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime

from crosswire.agents.registry import STREAMS
from crosswire.schemas.alerts import Alert
from crosswire.sinks.alert_filter import AlertFilter
from crosswire.streams.client.alerts import StoredAlert, alert_in
from crosswire.streams.client.discovery import find_streams, list_topics, streams_among
from crosswire.streams.client.erasures import Erasures, Placed
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.records import Partition, Record

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.5, 30
_PAUSE_PER_TOPIC = 0.001  # since listing the topics of a large cluster is costly


class Selected(StoredAlert):
    is_early: bool = False
    """True for an erasure notice that goes out ahead of its turn, and so moves no offset."""


def in_order(partitions: Iterable[Iterable[Selected]]) -> Iterator[Selected]:
    """Interleave partitions by when their alerts were raised, and keep the order of each."""
    return heapq.merge(*partitions, key=lambda each: each.record.timestamp)


class Selection:
    """Applies one subscriber's filters and the erasures.

    With `with_erasures`, the notice of an erasure passes every filter on kind, type, severity and
    age, because a subscriber that has stored a person's alerts must hear of it.
    """

    def __init__(
        self,
        cluster: Cluster,
        wanted: AlertFilter,
        *,
        with_erasures: bool = False,
        max_age: float = math.inf,
        skipped_ids: Collection[str] = (),
    ) -> None:
        self.wanted = wanted
        self.max_age = max_age
        self.too_old = 0
        """How many alerts `max_age` has left out."""
        self.listed_at = 0.0
        """When a round of `watch_topics` last ended, which shows that Kafka answers."""
        self._cluster = cluster
        self._topics_listed = 0
        self._with_erasures = with_erasures
        self._skipped_ids = skipped_ids
        self._erasures = {
            name: Erasures(cluster, stream)
            for name, stream in STREAMS.items()
            if stream.personal and wanted.wants_detector(name)
        }
        self._cases_left_out: set[str] = set()
        self._starts: Mapping[Partition, float] = defaultdict(int)
        self._announced: dict[tuple[str, str], Record] = {}
        """By detector and key, the latest erasure notice that has been released."""

    async def topics(self) -> list[str]:
        """Return the named detectors' topics, or else those that exist and the ACLs show."""
        settings = self._cluster.settings
        notices = [each.topic for each in self._erasures.values() if self._with_erasures]
        if self.wanted.detectors:
            return sorted({*self.wanted.topics(settings), *notices})
        visible = await list_topics(self._cluster)
        self._topics_listed = len(visible)
        streams = streams_among(visible, settings.prefix, STREAMS)
        return sorted(visible & {*self.wanted.topics(settings, streams), *notices})

    async def watch_topics(self) -> AsyncIterator[tuple[list[str], float]]:
        """Yield the topics again and again, each time with the moment before they were listed."""
        while True:
            began = time.time()
            yield await self.topics(), began
            self.listed_at = time.time()  # by when the caller has asked Kafka about them
            pause = self._topics_listed * _PAUSE_PER_TOPIC
            await asyncio.sleep(min(max(pause, _SHORTEST_PAUSE), _LONGEST_PAUSE))

    async def unknown_detectors(self) -> str | None:
        """Return a message if the filter names a detector that has no topics, as a typo would."""
        named = {*self.wanted.detectors, *self.wanted.excluded_detectors}.difference(STREAMS)
        streams = await find_streams(self._cluster, STREAMS) if named else STREAMS
        if unknown := ", ".join(map(repr, sorted(named.difference(streams)))):
            return f"expected a detector out of {', '.join(streams)}, got {unknown}"
        return None

    def start_at(self, positions: Mapping[Partition, int], *, others_too: bool) -> None:
        """Say where reading starts, and whether other partitions are read, from their start."""
        self._starts = defaultdict(lambda: 0 if others_too else math.inf, positions)
        self._announced.clear()

    def choose(
        self, partition: Partition, records: Iterable[Record], *, cases_age: bool = True
    ) -> Iterator[Selected]:
        """Yield the alerts that pass the filters.

        With `cases_age=False`, an open case keeps the age that it had when it was raised.
        """
        for record in records:
            if (alert := alert_in(record)) is None or alert["id"] in self._skipped_ids:
                continue
            if self._with_erasures and self.is_erasure(alert):
                is_wanted = self.wanted.wants_key(alert)
            else:
                is_wanted = self.wanted.wants(alert) and self._is_recent(alert, record, cases_age)
            if is_wanted:
                yield Selected(alert, record, partition)

    async def release(self, chosen: Sequence[Selected]) -> Sequence[Selected]:
        """Return those that may go out now. It can be called again with what it returned.

        A person who comes back after an erasure has new alerts, and the notice goes ahead of them.
        Otherwise a subscriber would erase those as well.
        """
        if not await self.catch_up(each.alert["detector"] for each in chosen):
            return chosen
        released = []
        for each in chosen:
            alert = each.alert
            if self.is_erasure(alert):
                # A notice that is released twice is the same record, and a copy of it is not.
                key = alert["detector"], alert["key"]
                if not self._is_announced(*key, each.record):
                    self._announced[key] = each.record
                if self._announced[key] is each.record:
                    released.append(each)
            elif not self.is_erased(alert["detector"], each):
                if erasure := self.unannounced_erasure(alert["detector"], alert["key"]):
                    released.append(
                        Selected(erasure.alert, erasure.record, erasure.partition, True)
                    )
                    self._announced[alert["detector"], alert["key"]] = erasure.record
                released.append(each)
        return released

    async def catch_up(self, detectors: Iterable[str]) -> bool:
        """Read these detectors' new erasures. Return whether any of them has personal data."""
        personal = self._erasures.keys() & detectors
        for name in personal:
            await self._erasures[name].catch_up()
        return bool(personal)

    def is_erasure(self, alert: Alert) -> bool:
        erasures = self._erasures.get(alert["detector"])
        return erasures is not None and erasures.is_erasure(alert)

    def is_erased(self, detector: str, alert: Placed) -> bool:
        return detector in self._erasures and self._erasures[detector].hides(alert)

    def unannounced_erasure(self, detector: str, key: str) -> StoredAlert | None:
        """Return the latest erasure of a key, if its notice has yet to be released."""
        erasures = self._erasures.get(detector)
        erasure = erasures.latest(key) if erasures else None
        if (
            erasure is None
            or erasure.record.offset < self._starts[erasure.partition]
            or self._is_announced(detector, key, erasure.record)
            or not any(self.choose(erasure.partition, [erasure.record]))
        ):
            return None
        return erasure

    def _is_announced(self, detector: str, key: str, notice: Record) -> bool:
        """Whether this notice of the key, or a later one, has been released."""
        announced = self._announced.get((detector, key))
        if announced is None:
            return False
        # Offsets alone would not do, since they start again if the topic is recreated.
        return notice.offset <= announced.offset and notice.timestamp <= announced.timestamp

    def _is_recent(self, alert: Alert, record: Record, cases_age: bool) -> bool:
        """Apply `max_age`. A case's end passes however old it is, unless its start did not."""
        if self.max_age == math.inf:
            return True
        if alert["status"] == "resolved":
            is_recent = alert["case_id"] not in self._cases_left_out
            self._cases_left_out.discard(alert["case_id"])
        else:
            is_open, is_recent = alert["status"] == "open", True
            now = record.timestamp / 1000 if is_open and not cases_age else time.time()
            with suppress(ValueError):
                is_recent = now - datetime.fromisoformat(alert["time"]).timestamp() <= self.max_age
            if is_open and not is_recent:
                self._cases_left_out.add(alert["case_id"])
        self.too_old += not is_recent
        return is_recent
