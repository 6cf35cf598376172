"""Which alerts a subscriber wants."""

from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

from crosswire.agents.registry import STREAMS
from crosswire.schemas.alerts import KINDS, SEVERITIES, Alert, Severity
from crosswire.schemas.events import fold
from crosswire.schemas.streams import Stream
from crosswire.streams.settings import Settings

AUDIENCES = ("players", "server")


@dataclass(frozen=True)
class AlertFilter:
    """Selects alerts. Where nothing is named, everything matches, and an exclusion always wins."""

    detectors: Collection[str] = ()
    kinds: Collection[str] = ()
    types: Collection[str] = ()
    keys: Collection[str] = ()
    min_severity: Severity = "info"
    _: KW_ONLY
    audiences: Collection[str] = ()
    excluded_detectors: Collection[str] = ()
    excluded_kinds: Collection[str] = ()
    excluded_types: Collection[str] = ()
    excluded_keys: Collection[str] = ()

    def topics(self, settings: Settings, streams: Mapping[str, Stream] = STREAMS) -> list[str]:
        """Return only the topics that can hold a wanted alert, so that a narrow ACL is enough.

        A detector that the filter names need not be among `streams`.
        """
        return [
            settings.topics(streams.get(name) or Stream(name, name, "")).alerts[kind]
            for name in self.detectors or streams
            for kind in KINDS
            if self.wants_detector(name) and _passes(kind, self.kinds, self.excluded_kinds)
        ]

    def wants(self, alert: Alert) -> bool:
        audience = "server" if alert["detail"].get("audience") == "server" else "players"
        return (
            self.wants_detector(alert["detector"])
            and _passes(alert["kind"], self.kinds, self.excluded_kinds)
            and self._wants_type(alert["type"])
            and self.wants_key(alert)
            and SEVERITIES.index(alert["severity"]) >= SEVERITIES.index(self.min_severity)
            and _passes(audience, self.audiences, ())
        )

    def wants_detector(self, name: str) -> bool:
        return _passes(name, self.detectors, self.excluded_detectors)

    def wants_key(self, alert: Alert) -> bool:
        if (stream := STREAMS.get(alert["detector"])) and stream.ignores_case:
            return _passes(alert["key"].casefold(), *self._folded_keys)
        return _passes(alert["key"], self.keys, self.excluded_keys)

    def _wants_type(self, type: str) -> bool:
        return not (self.types or self.excluded_types) or _passes(fold(type), *self._folded_types)

    @cached_property
    def _folded_keys(self) -> tuple[set[str], set[str]]:
        return set(map(str.casefold, self.keys)), set(map(str.casefold, self.excluded_keys))

    @cached_property
    def _folded_types(self) -> tuple[set[str], set[str]]:
        return set(map(fold, self.types)), set(map(fold, self.excluded_types))


def _passes(value: str, included: Collection[str], excluded: Collection[str]) -> bool:
    return (not included or value in included) and value not in excluded
