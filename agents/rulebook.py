"""The rules in force: the shipped defaults under a user's changes."""

import time
import tomllib
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, tzinfo
from functools import cache, reduce
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import msgspec
from xxhash import xxh3_64_hexdigest

from crosswire.agents.registry import (
    STREAMS,
    DetectorClass,
    built_in,
    plugins,
    stream_of,
    topic_fault,
)
from crosswire.agents.runner import Runner
from crosswire.schemas.field_map import FieldMap
from crosswire.schemas.refusal import quote
from crosswire.schemas.rules import Faults, RulesError, RulesTable, convert, overlay, unknown_name
from crosswire.schemas.streams import Stream
from crosswire.schemas.times import TimeReader

RulesSource = Mapping[str, Any] | str | PathLike[str] | None
"""A rules file's path, the tables of one, or None for the defaults."""

RESERVED_NAMES = {"timezone", "detectors", "test", "alert", "dead-letter", "asyncapi"}


class _Source(RulesTable, frozen=True):
    """`[detectors.NAME]` for a detector that is code: somebody else's topic, and its names."""

    topic: str | None = None
    start: Literal["earliest", "latest"] | None = None
    fields: dict[str, str] | None = None


class Rulebook:
    """Which detectors there are, and the rules of each. It is checked when it is made.

    A built-in detector whose rules are unchanged is read only when it is needed.
    """

    def __init__(
        self, changes: Mapping[str, Any] | None = None, detectors: Iterable[DetectorClass] = ()
    ) -> None:
        changes = dict(changes or {})
        self.timezone: str = changes.pop("timezone", "UTC")
        self.declarations: Mapping[str, Any] = changes.pop("detectors", {})
        changes.pop("test", None)  # a rules file may hold its own tests, for `rules test`
        self.zone: tzinfo = UTC
        self.streams = dict(STREAMS)
        """Every detector's input, by the detector's name."""
        self.version = ""
        """A digest of the built-in detectors' rules. Each other detector has one of its own."""
        self._classes: dict[str, DetectorClass] = {}
        self._changed: dict[str, Any] = {}
        faults = Faults()
        with faults.collect():
            self.zone = find_zone(self.timezone)
        for detector in dict.fromkeys([*plugins(), *detectors]):
            with faults.collect():
                self._add(stream_of(detector), detector, detector.__name__)
                changes.setdefault(detector.name, {})
        if not isinstance(self.declarations, Mapping):
            raise RulesError(f"detectors: expected a table, got {quote(self.declarations)}")
        for name, table in self.declarations.items():
            with faults.collect():
                self._declare(name, table)
        for name, change in changes.items():
            with faults.collect():
                self._change(name, change)
        faults.raise_any()
        self.version = self._digest([self._changed.get(n) or default_texts(n) for n in STREAMS])

    @classmethod
    def load(
        cls, source: "RulesSource | Self", detectors: Iterable[DetectorClass] = ()
    ) -> "Rulebook":
        if isinstance(source, Rulebook):
            if any(each not in source._classes.values() for each in detectors):
                raise ValueError("give `detectors` to the Rulebook, when it is made")
            return source
        if source is None or isinstance(source, Mapping):
            return cls(source, detectors)
        try:
            return cls(tomllib.loads(Path(source).read_text(encoding="utf-8-sig")), detectors)
        except OSError as error:
            raise RulesError(f"{source}: {error.strerror}") from None
        except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
            raise RulesError(f"{source}: expected TOML in UTF-8: {error}") from None
        except RulesError as error:
            raise RulesError(*(f"{source}: {fault}" for fault in error.faults)) from None

    def find_stream(self, name: str) -> Stream:
        """Return a stream by its own name or its detector's, or raise ValueError."""
        for stream in self.streams.values():
            if name in (stream.name, stream.detector):
                return stream
        known = ", ".join(stream.name for stream in self.streams.values())
        raise ValueError(f"unknown stream {name!r}: expected one of {known}")

    def detector_class(self, detector: str) -> DetectorClass:
        return self._classes.get(detector) or built_in(self.streams[detector].detector)

    def section(self, detector: str) -> dict[str, Any]:
        """One detector's rules as TOML tables."""
        section: dict[str, Any] = self._changed.get(detector) or default_section(detector)
        return section

    def version_of(self, detector: str) -> str:
        """The `rules_version` of a detector's alerts."""
        rules = self.version if detector in STREAMS else self.section(detector)
        if declaration := self.declarations.get(detector):
            return self._digest((rules, msgspec.json.encode(declaration, order="sorted")))
        return self.version if detector in STREAMS else self._digest(rules)

    def runner(self, detector: str, clock: Callable[[], float] = time.time) -> Runner:
        """A new instance of a detector under these rules."""
        cls = self.detector_class(detector)
        rules = cls.rules_type and convert(self.section(detector), cls.rules_type, detector)
        instance = cls(rules, TimeReader(self.zone, clock))
        return Runner(self.streams[detector], instance, self.version_of(detector))

    def _declare(self, name: str, table: object) -> None:
        if name in self.streams and not (isinstance(table, Mapping) and "rules" in table):
            self._give_source(self.streams[name], convert(table, _Source, f"detectors.{name}"))
            return
        from crosswire.agents.declared.detector import declare

        self._add(*declare(name, table, self.zone), f"detectors.{name}")

    def _give_source(self, stream: Stream, source: _Source) -> None:
        name = stream.detector
        if fault := topic_fault(source.topic):
            raise RulesError(f"detectors.{name}.topic: {fault}")
        self.streams[name] = stream._replace(
            source_topic=source.topic or stream.source_topic,
            start=source.start or stream.start,
            fields=tuple((source.fields or {}).items()),
        )
        fields = FieldMap(self.streams[name], lambda: self.detector_class(name).record_type)
        if faults := [f"detectors.{name}.{fault}" for fault in fields.faults()]:
            raise RulesError(*faults)

    def _add(self, stream: Stream, detector: DetectorClass, where: str) -> None:
        taken = {name for each in self.streams.values() for name in (each.name, each.detector)}
        if stream.name in taken | RESERVED_NAMES:
            raise RulesError(f"{where}: expected a name of its own, and {stream.name} is taken")
        self.streams[stream.name], self._classes[stream.name] = stream, detector

    def _change(self, name: str, change: object) -> None:
        if name not in self.streams:
            raise RulesError(unknown_name(name, name, [*self.streams, "timezone", "detectors"]))
        if not isinstance(change, Mapping):
            raise RulesError(f"{name}: expected a table, got {quote(change)}")
        if name in self._classes and change and not self._classes[name].rules_type:
            raise RulesError(f"{name}: expected no settings, since it has no `rules_type`")
        section = overlay(default_section(name), change)
        if section != default_section(name) or name in self._classes:
            self._changed[name] = section
            self.runner(name)  # a detector checks its rules as it prepares them

    def _digest(self, rules: object) -> str:
        return xxh3_64_hexdigest(repr((self.timezone, rules)).encode())[:12]


def find_zone(name: object) -> tzinfo:
    """A time zone by its IANA name."""
    if name == "UTC":
        return UTC
    from zoneinfo import ZoneInfo, available_timezones

    try:
        return ZoneInfo(str(name))
    except (KeyError, ValueError, OSError):
        fault = unknown_name("timezone", str(name), available_timezones(), "time zone")
        raise RulesError(fault) from None


@cache
def default_texts(detector: str) -> list[str]:
    """A detector's shipped rules files, comments and all."""
    files = sorted((Path(__file__).parent / detector / "rules").glob("*.toml"))
    return [file.read_text(encoding="utf-8") for file in files]


@cache
def default_section(detector: str) -> Any:
    if detector not in STREAMS:
        return {}
    return reduce(overlay, map(tomllib.loads, default_texts(detector)))[detector]
