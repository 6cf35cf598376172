"""Brings the cases that subscribers know as open into line with a state that was rebuilt."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import msgspec
from xxhash import xxh3_128_hexdigest

from crosswire.schemas.alerts import Alert, EncodedAlert
from crosswire.schemas.times import format_time
from crosswire.streams.state.keyed_state import KeyedState, State, StateStore

_REASON = "The events were processed again, and under the present rules this case is not open."


class Cases:
    """Follows alerts, and keeps those of the cases that are open."""

    def __init__(self) -> None:
        self.open: defaultdict[str, dict[str, bytes]] = defaultdict(dict)
        """The alerts' JSON, by key and then by id."""
        self.resolved: set[str] = set()

    def add(self, alerts: Iterable[EncodedAlert]) -> None:
        for alert, encoded in alerts:
            if alert["status"] == "open" and alert["id"] not in self.resolved:
                self.open[alert["key"]][alert["id"]] = encoded
            elif alert["status"] == "resolved":
                self.resolved.add(alert["case_id"])
                self.open.get(alert["key"], {}).pop(alert["case_id"], None)


@dataclass
class Reconciliation:
    """What it takes for subscribers and the rebuilt state to agree on the open cases."""

    resolved: list[Alert] = field(default_factory=list)
    opened: list[Alert] = field(default_factory=list)
    renamed: list[tuple[str, str, str]] = field(default_factory=list)
    """A key, the id that a case has in its rebuilt state, and the id that it is to have."""

    def rename_in(self, rows: StateStore) -> None:
        """Replace the ids wherever rows hold them. Ids are of one length, so rows stay valid."""
        for key, old, new in self.renamed:
            rows.by_key[key] = {
                name.replace(old, new): data.replace(old.encode(), new.encode())
                for name, data in rows.by_key[key].items()
            }


@dataclass
class Reconciler:
    """Compares one key at a time. `single` is the row in which `ctx.open` keeps a type's case."""

    detector: str
    rules_version: str
    single: State[Any]
    published: Cases
    rebuilt: Cases
    reconciliation: Reconciliation = field(default_factory=Reconciliation)

    def reconcile(
        self, key: str, stored: KeyedState, rows: KeyedState, was: Iterable[bytes]
    ) -> None:
        """Compare a key's old state, `stored`, with its new `rows`. `was` is the old, encoded."""
        published, rebuilt = self.published.open.get(key, {}), self.rebuilt.open.get(key, {})
        ended = {id: _decode(each) for id, each in published.items() if id not in rebuilt}
        for _, case in stored.items(self.single):  # retention may have deleted its alert
            if case.id not in published and case.id not in rebuilt:
                ended[case.id] = self._stand_in_alert(key, case)
        by_identity = {_identity(each, rows, self.single): id for id, each in ended.items()}
        for id in [id for id in rebuilt if id not in published]:
            alert = _decode(rebuilt[id])
            if same := by_identity.pop(_identity(alert, rows, self.single), None):
                del ended[same]
                self.reconciliation.renamed.append((key, id, same))
            elif id in self.published.resolved or not any(id.encode() in data for data in was):
                self._open(alert)
        self.reconciliation.resolved += map(self._resolution, ended.values())

    def _open(self, alert: Alert) -> None:
        id = alert["id"]
        while id in self.published.resolved:  # so it is a new case to subscribers
            id = _derived_id(id, "open")
        if id != alert["id"]:
            self.reconciliation.renamed.append((alert["key"], alert["id"], id))
            alert = _decode(msgspec.json.encode(alert).replace(alert["id"].encode(), id.encode()))
        self.reconciliation.opened.append(alert)

    def _resolution(self, opened: Alert) -> Alert:
        return {
            **opened,
            "id": _derived_id(opened["id"], "resolved"),
            "status": "resolved",
            "time": format_time(time.time()),
            "reason": _REASON,
            "rules_version": self.rules_version,
            "detail": {**opened["detail"], "because": "reprocessed"},
        }

    def _stand_in_alert(self, key: str, case: Any) -> Alert:
        return {
            "id": case.id,
            "case_id": case.id,
            "kind": case.kind,
            "detector": self.detector,
            "type": case.type,
            "status": "open",
            "severity": case.severity,
            "key": key,
            "time": "",
            "reason": "",
            "cause": "",
            "events": [],
            "rules_version": "",
            "detail": {},
        }


def _identity(alert: Alert, rows: KeyedState, single: State[Any]) -> tuple[str, ...]:
    """Return what makes two cases the same: their cause, unless a key has one of the type."""
    cause = () if rows.has(single, alert["type"]) else (alert["cause"], *alert["events"])
    return alert["kind"], alert["type"], alert["severity"], *cause


def _derived_id(case_id: str, status: str) -> str:
    return xxh3_128_hexdigest(f"{case_id} reprocessed {status}".encode())


_decode = msgspec.json.Decoder(Alert).decode
