"""Keeps Prometheus Alertmanager's firing alerts in step with the alert topics.

Alertmanager stores no alerts on disk, and expects its clients to repeat them. So the forwarder
holds what is firing, repeats it regularly, and rebuilds it from the topics when it starts.
"""

import time
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from sys import intern
from typing import Any, Self

import msgspec
from yarl import URL

from crosswire.schemas.alerts import Alert
from crosswire.schemas.times import DAY, HOUR, format_time
from crosswire.sinks.consumer import GroupConsumer
from crosswire.sinks.delivery import WebhookSender
from crosswire.sinks.endpoint import Endpoint
from crosswire.sinks.formats import headline_link
from crosswire.sinks.selection import Selected, Selection
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.follower import Follower
from crosswire.streams.kafka.records import Partition, Record

_PATH = "/api/v2/alerts"
_NOTED_SECONDS = HOUR
"""How long an alert fires if nothing will resolve it."""
_OPEN_SECONDS = DAY
"""How long an open case goes on firing if no forwarder repeats it."""
_RESOLVED_SECONDS = 300
"""How long the end of a case is repeated. It also outlasts a difference between the clocks."""


def alerts_url(given: URL) -> URL:
    """Take Alertmanager's own address, or the whole address of its API."""
    path = given.path.rstrip("/").removesuffix(_PATH)
    return given.with_path(path + _PATH).with_query(given.query)


class _Held(msgspec.Struct, gc=False):
    """As much of an alert as Alertmanager is told. Its detail and its record are far larger."""

    detector: str
    key: str
    case_id: str
    id: str
    type: str
    status: str
    severity: str
    time: str
    reason: str
    link: str | None
    timestamp: int
    input_offset: int
    """With the record's `timestamp`, it tells whether the alert came before an erasure."""
    since: float
    """When it was first sent."""

    @classmethod
    def of(cls, selected: Selected, since: float) -> Self:
        alert = selected.alert
        return cls(
            detector=intern(alert["detector"]),
            key=alert["key"],
            case_id=alert["case_id"],
            id=alert["case_id"] if alert["id"] == alert["case_id"] else alert["id"],  # one copy
            type=intern(alert["type"]),
            status=alert["status"],
            severity=alert["severity"],
            time=alert["time"],
            reason=alert["reason"],
            link=headline_link(alert),
            timestamp=selected.timestamp,
            input_offset=selected.input_offset,
            since=since,
        )

    def is_over(self, now: float) -> bool:
        lasts = _NOTED_SECONDS if self.status == "noted" else _RESOLVED_SECONDS
        return self.status != "open" and now >= self.since + lasts


class Alertmanager:
    """The format of Alertmanager's API, and the alerts that have been sent and still matter."""

    pause = 0.0
    most_alerts = 200

    def __init__(self, selection: Selection) -> None:
        self.held: defaultdict[tuple[str, str], dict[str, _Held]] = defaultdict(dict)
        """By detector and key, then by case."""
        self.resolved_ahead: set[str] = set()
        """Cases whose end is in the backlog. Firing one would page somebody for nothing."""
        self._selection = selection

    def pack(self, alerts: Sequence[Selected]) -> tuple[int, bytes]:
        now, cases = time.time(), {}
        for each in alerts:
            if self._selection.is_erasure(each.alert):
                for held in self._erased_by(each.alert):
                    cases[held.case_id] = _erased(held, now)
            elif not self.is_resolved_ahead(new := _Held.of(each, now)):
                cases[new.case_id] = _postable(new, now)
        return len(alerts), msgspec.json.encode(list(cases.values()))

    def pack_repeats(self, repeats: Sequence[_Held]) -> bytes:
        now = time.time()
        return msgspec.json.encode([_postable(each, now) for each in repeats])

    def headers(self, first_id: str, body: bytes) -> dict[str, str]:
        return {}

    def hold(self, selected: Selected, since: float) -> None:
        alert = selected.alert
        if self._selection.is_erasure(alert):
            for held in self._erased_by(alert):
                self.drop(held)
        elif (held := _Held.of(selected, since)).is_over(time.time()):
            self.drop(held)
        elif not self.is_resolved_ahead(held):
            self.held[held.detector, held.key][held.case_id] = held
        if alert["status"] == "resolved":
            self.resolved_ahead.discard(alert["case_id"])

    def drop(self, alert: _Held) -> None:
        key = alert.detector, alert.key
        self.held[key].pop(alert.case_id, None)
        if not self.held[key]:
            del self.held[key]

    def current(self, alert: _Held) -> _Held | None:
        """Return what is held for an alert's case by now."""
        return self.held.get((alert.detector, alert.key), {}).get(alert.case_id)

    def every_alert(self) -> list[_Held]:
        return [held for cases in self.held.values() for held in cases.values()]

    def is_resolved_ahead(self, alert: _Held) -> bool:
        return alert.status == "open" and alert.case_id in self.resolved_ahead

    def is_erased(self, alert: _Held) -> bool:
        return self._selection.is_erased(alert.detector, alert)

    def _erased_by(self, notice: Alert) -> list[_Held]:
        cases = self.held.get((notice["detector"], notice["key"]), {})
        return [each for each in cases.values() if self.is_erased(each)]


class AlertmanagerSender(WebhookSender[Alertmanager]):
    """Sends new alerts as any sender does, and between them repeats those that are held."""

    def __init__(
        self, endpoint: Endpoint, selection: Selection, cluster: Cluster, interval: float
    ) -> None:
        super().__init__(endpoint, Alertmanager(selection), selection)
        self._cluster = cluster
        self._interval = interval
        self._repeats: deque[_Held] = deque()
        self._repeat_at = 0.0

    async def _begin(self, consumer: GroupConsumer) -> None:
        """Rebuild what is firing from the alerts before the group's offsets, which were sent."""
        self.format = format = Alertmanager(self.selection)
        self._repeats.clear()
        too_old = self.selection.too_old
        for partition, position in consumer.positions.items():
            async for fetched in Follower(self._cluster, partition).catch_up(committed=True):
                for each in self._choose(partition, fetched.records):
                    if each.record.offset >= position:
                        if each.alert["status"] == "resolved":
                            format.resolved_ahead.add(each.alert["case_id"])
                    elif not self.selection.is_erasure(each.alert):
                        format.hold(each, since=each.record.timestamp / 1000)
        self.selection.too_old, self._repeat_at = too_old, 0

    def _choose(self, partition: Partition, records: list[Record]) -> Iterator[Selected]:
        return self.selection.choose(partition, records, cases_age=False)

    def _accepted(self, sent: Sequence[Selected]) -> None:
        super()._accepted(sent)
        for each in sent:
            self.format.hold(each, since=time.time())

    def _has_repeats(self) -> bool:
        if not self._repeats and time.monotonic() >= self._repeat_at:
            self._repeats += self.format.every_alert()
        return bool(self._repeats)

    async def _repeat(self) -> None:
        if not self._has_repeats():
            return
        count = min(len(self._repeats), self.format.most_alerts)
        alerts = [self._repeats.popleft() for _ in range(count)]
        await self.selection.catch_up(alert.detector for alert in alerts)
        due = [held for alert in alerts if (held := self._to_repeat(alert))]
        if due and not await self._post(due[0].id, self.format.pack_repeats(due)):
            self._repeats.extendleft(reversed(alerts))
        self._repeat_at = time.monotonic() + self._interval

    def _to_repeat(self, alert: _Held) -> _Held | None:
        held = self.format.current(alert)
        if held is None or self.format.is_resolved_ahead(held):
            return None
        is_erased = self.format.is_erased(held)
        if is_erased and self.selection.unannounced_erasure(held.detector, held.key):
            return None  # it is kept for the notice, which ends it
        if is_erased or held.is_over(time.time()):
            self.format.drop(alert)
            return None
        return held


def _postable(held: _Held, now: float) -> dict[str, Any]:
    ends = {
        "open": now + _OPEN_SECONDS,
        "noted": held.since + _NOTED_SECONDS,
        "resolved": held.since - 1,
    }[held.status]
    annotations = {"summary": held.reason, "time": held.time, "alert_id": held.id}
    if held.link:
        annotations["link"] = held.link
    return _timed(held, min(now, ends), ends) | {"annotations": annotations}


def _erased(held: _Held, now: float) -> dict[str, Any]:
    """End an alert, and overwrite its summary. Alertmanager identifies it by its labels."""
    ended = now - _RESOLVED_SECONDS  # this is sent once, so it must be past on any clock
    return _timed(held, ended, ended) | {"annotations": {"summary": "Erased on request."}}


def _timed(held: _Held, starts_by: float, ends: float) -> dict[str, Any]:
    """Return an alert's labels, start and end.

    It starts when it was raised. Its event's time can be so long ago that Alertmanager would
    notify at once, without waiting to group it with others.
    """
    return {
        # Alertmanager merges alerts with the same labels, and a key can have many cases of a type.
        "labels": {
            "alertname": held.type,
            "detector": held.detector,
            "key": held.key,
            "severity": held.severity,
            "case_id": held.case_id,
        },
        "startsAt": format_time(min(held.timestamp / 1000, starts_by)),
        "endsAt": format_time(ends),
    }
