"""Records into events, with every value in its normal form."""

from collections.abc import Callable, Iterable
from math import inf

from crosswire.agents.hunts.config import HuntsRules, Unit
from crosswire.agents.hunts.events import (
    NAME,
    AuthoritativeObservation,
    Evidence,
    HuntEnded,
    HuntsRecord,
    HuntStarted,
    MatchEnded,
    MatchStarted,
    Observation,
)
from crosswire.agents.hunts.scales import Scale
from crosswire.schemas.decoding import RecordDecoder
from crosswire.schemas.events import Choices, Event, name_of
from crosswire.schemas.refusal import Refusal, quote
from crosswire.schemas.times import TimeReader

_RECORDS = RecordDecoder(HuntsRecord)
_PERCENT = {"percent": Unit(["%"], per_unit=100)}
_METRES_A_SECOND = {"m/s": Unit(["m/s"])}
_YES, _NO = ("true", "yes", "y", "t", "1"), ("false", "no", "n", "f", "0")
_TRUTHS = {"": None} | dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)


class Reader:
    """An optional field that is an empty string, as a table's cell can be, is absent."""

    def __init__(self, rules: HuntsRules, times: TimeReader) -> None:
        self._times = times
        self._decider = rules.witnesses.decider
        self._kinds: Choices[Callable[[HuntsRecord, str, float, str], Event]] = Choices(
            "kind",
            {
                "match_started": self._match_started,
                "hunt_started": self._hunt_started,
                "observation": self._observation,
                "hunt_ended": self._hunt_ended,
                "evidence": self._evidence,
                "match_ended": self._match_ended,
            },
        )
        self._entities = _words("entity", rules.entities)
        self._speeds = Scale("speed", 0, inf, rules.speeds, _METRES_A_SECOND)
        self._aggressions = Scale("aggression", 0, 1, rules.aggressions, _PERCENT)
        self._visibilities = _words("visibility", rules.visibilities)
        self._types = _words("type", [*rules.instruments, *rules.gauges])
        self._readings = {
            type: _words("reading", (each for listed in kit.readings.values() for each in listed))
            for type, kit in rules.instruments.items()
        }
        self._scales = {
            type: Scale("reading", gauge.least, gauge.most, {}, gauge.units)
            for type, gauge in rules.gauges.items()
        }

    def read(self, raw: bytes) -> Event:
        record = _RECORDS.decode(raw)
        key = record.match if type(record.match) is str else name_of(record.match)
        id = "" if record.id is None else name_of(record.id)
        return self._kinds.read(record.kind)(record, key, self._times.read(record.time), id)

    def _match_started(self, record: HuntsRecord, key: str, time: float, id: str) -> Event:
        entity = self._entities.read(record.entity) if record.entity else None
        return MatchStarted(key, time, id, entity)

    def _hunt_started(self, record: HuntsRecord, key: str, time: float, id: str) -> Event:
        return HuntStarted(key, time, id, _required("hunt", record.hunt))

    def _observation(self, record: HuntsRecord, key: str, time: float, id: str) -> Event:
        witness = _required("witness", record.witness)
        sent = record.authoritative
        is_authoritative = None if sent is None else _truth("authoritative", sent)
        if is_authoritative is None and witness == self._decider:
            raise Refusal.missing(
                "authoritative",
                f"true or false for the witness {quote(witness)}, since a name gives no authority "
                "(true if your game measured this itself, false if a player reported it)",
            )
        return (AuthoritativeObservation if is_authoritative else Observation)(
            key,
            time,
            id,
            _required("hunt", record.hunt),
            witness,
            self._speeds.read(record.speed),
            self._aggressions.read(record.aggression),
            None if record.targeting is None else _truth("targeting", record.targeting),
            self._visibilities.read(record.visibility) if record.visibility else None,
        )

    def _hunt_ended(self, record: HuntsRecord, key: str, time: float, id: str) -> Event:
        return HuntEnded(key, time, id, _required("hunt", record.hunt))

    def _evidence(self, record: HuntsRecord, key: str, time: float, id: str) -> Event:
        type, sent = self._types.read(record.type), record.reading
        reading: str | float
        if type in self._scales:
            reading = self._scales[type].read(sent)
        else:
            reading = self._readings[type].read(None if sent is None else name_of(sent))
        return Evidence(key, time, id, type, reading, name_of(record.player) or None)

    def _match_ended(self, record: HuntsRecord, key: str, time: float, id: str) -> Event:
        return MatchEnded(key, time, id)


def _words(field: str, words: Iterable[str]) -> Choices[str]:
    return Choices(field, {word: word for word in words})


def _required(field: str, value: str | float | None) -> str:
    if value is None or value == "":
        raise Refusal.missing(field, NAME)
    return (value.strip() or value) if isinstance(value, str) else name_of(value)


def _truth(field: str, value: bool | int | str) -> bool | None:
    if isinstance(value, bool):
        return value
    try:
        return _TRUTHS[str(value).strip().lower()]
    except KeyError:
        raise Refusal.of(field, "true or false", value) from None
