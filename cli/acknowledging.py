"""Finds alerts in Kafka by their ids or their key, and acknowledges them."""

from collections.abc import Collection
from typing import NamedTuple

from crosswire.agents.registry import STREAMS
from crosswire.cli.terminal.text import counted, say, warn
from crosswire.schemas.alerts import Alert
from crosswire.schemas.errors import FatalError
from crosswire.schemas.events import fold
from crosswire.schemas.refusal import quote
from crosswire.schemas.streams import Stream
from crosswire.schemas.text import alert_line
from crosswire.streams.client.acknowledgements import Acknowledgement, Acknowledgements, Subject
from crosswire.streams.client.alerts import StoredAlert, alert_in
from crosswire.streams.client.discovery import find_streams
from crosswire.streams.client.erasures import Erasures
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.follower import read_all
from crosswire.streams.settings import Settings

_Found = dict[str, StoredAlert]


class Selection(NamedTuple):
    detector: str | None
    ids: Collection[str]
    key: str | None

    def wants(self, alert: Alert) -> bool:
        needs_attention = alert["status"] == "open" or (
            alert["status"] == "noted" and alert["severity"] == "critical"
        )
        return alert["id"] in self.ids or (alert["key"] == self.key and needs_attention)


async def acknowledge(
    settings: Settings, selection: Selection, by: str, note: str, *, undo: bool
) -> None:
    """Change nothing unless every id is found."""
    async with Cluster(settings) as cluster:
        streams = await _streams(cluster, selection.detector)
        found = {stream: await _find(cluster, stream, selection) for stream in streams}
        if missing := set(selection.ids).difference(*found.values()):
            raise FatalError(f"nothing was changed: no alert has the id {quote(min(missing))}")
        if not any(found.values()):
            warn(f"the key {quote(selection.key)} has no open case and no critical alert")
        count = 0
        for stream in filter(found.get, streams):
            acknowledgements = Acknowledgements(cluster, stream)
            await acknowledgements.catch_up()
            subjects = [
                Subject(id, alert.key, alert)
                for id, alert in found[stream].items()
                if _changes(id, acknowledgements.get(id), selection, undo=undo)
            ]
            if undo:
                await acknowledgements.remove([each.id for each in subjects])
            else:
                await acknowledgements.add(subjects, by, note)
            for each in subjects:
                say(alert_line(found[stream][each.id].alert))
            count += len(subjects)
    warn(f"{counted(count, 'alert')} {'no longer acknowledged' if undo else 'acknowledged'}")


def _changes(id: str, earlier: Acknowledgement | None, selection: Selection, *, undo: bool) -> bool:
    """Whether to write anything for an alert. Says so if somebody already has charge of it."""
    if undo:
        return earlier is not None
    if earlier is None:
        return True
    is_named = id in selection.ids
    outcome = "this replaces that" if is_named else "give its id to take it over"
    warn(f"{id} was acknowledged by {quote(earlier.by)} at {earlier.time}; {outcome}")
    return is_named


async def _streams(cluster: Cluster, detector: str | None) -> list[Stream]:
    streams = await find_streams(cluster, STREAMS)
    chosen = [
        each for name, each in streams.items() if not detector or fold(name) == fold(detector)
    ]
    if not chosen:
        raise FatalError(f"--detector: expected one of {', '.join(streams)}, got {quote(detector)}")
    return chosen


async def _find(cluster: Cluster, stream: Stream, selection: Selection) -> _Found:
    found: _Found = {}
    if selection.key and stream.ignores_case:
        selection = selection._replace(key=selection.key.casefold())
    async for fetched in read_all(cluster, cluster.settings.topics(stream).alerts.values()):
        for record in fetched.records:
            if selection.key and record.key != selection.key.encode(errors="replace"):
                continue
            if not (alert := alert_in(record)):
                continue
            if selection.wants(alert):
                found[alert["id"]] = StoredAlert(alert, record, fetched.partition)
            elif selection.key and alert["status"] == "resolved":
                found.pop(alert["case_id"], None)
    if found and stream.personal:
        erasures = Erasures(cluster, stream)
        await erasures.catch_up()
        return {id: each for id, each in found.items() if not erasures.hides(each)}
    return found
