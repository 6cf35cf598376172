"""Finds the detectors that are code: the four that are built in, and plugins."""

import re
import sys
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from inspect import isabstract
from pathlib import Path
from types import ModuleType
from typing import Any

from xxhash import xxh32_hexdigest

from crosswire.agents.detector import Detector
from crosswire.schemas.errors import FatalError
from crosswire.schemas.refusal import quote
from crosswire.schemas.rules import RulesError
from crosswire.schemas.streams import Stream

DetectorClass = type[Detector[Any]]

ENTRY_POINTS = "crosswire.detectors"
NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,62}")

STREAMS = {
    stream.detector: stream
    for stream in (
        Stream(
            "narrative",
            "articles",
            key_field="topic",
            hint_field="title",
            forwards=True,
            ignores_case=True,
        ),
        Stream("constraints", "constraints", key_field="project"),
        Stream(
            "finance", "user-states", key_field="user", personal=True, erasure_type="user_forgotten"
        ),
        Stream("hunts", "hunts", key_field="match"),
    )
}
"""The built-in detectors. `Rulebook.streams` adds a user's own."""

_TOPIC = re.compile(r"[\w.-]{1,249}", re.ASCII)
_loaded: dict[str, list[DetectorClass]] = {}


def built_in(name: str) -> DetectorClass:
    """Imported on first use, so that a command pays only for the detectors that it runs."""
    found: DetectorClass = import_module(f"crosswire.agents.{name}").DETECTOR
    return found


def plugins() -> list[DetectorClass]:
    """The detectors of installed packages, and those that `load` has imported."""
    loaded = (each for classes in _loaded.values() for each in classes)
    return list(dict.fromkeys([*_installed(), *loaded]))


def load(*sources: str) -> None:
    """Set the process's plugins. Each source is `FILE.py` or `module`, with `:Class` or without."""
    known = dict(_loaded)
    _loaded.clear()
    for source in sources:
        _loaded[source] = known.get(source) or _import(source)


def stream_of(detector: DetectorClass) -> Stream:
    """Describe a user's detector, or raise RulesError with all that it lacks."""
    if faults := list(_faults(detector)):
        raise RulesError(*(f"{detector.__name__}.{fault}" for fault in faults))
    name = detector.name
    return Stream(name, name, detector.key, source_topic=detector.topic, start=detector.start)


def name_fault(name: object) -> str | None:
    if isinstance(name, str) and NAME.fullmatch(name):
        return None
    return f"expected a name of lower-case letters, digits, _ and -, got {quote(name)}"


def topic_fault(topic: str | None) -> str | None:
    if topic is None or _TOPIC.fullmatch(topic):
        return None
    return f"expected a Kafka topic's name, got {quote(topic)}"


def _faults(detector: DetectorClass) -> Iterator[str]:
    if fault := name_fault(getattr(detector, "name", None)):
        yield f"name: {fault}"
    if fault := topic_fault(detector.topic):
        yield f"topic: {fault}"
    key, record = getattr(detector, "key", None), detector.record_class
    if not isinstance(key, str) or (record and key not in record.__struct_fields__):
        yield f"key: expected the name of one of its events' fields, got {quote(key)}"
    elif not hasattr(detector, "record_type"):
        yield "record_type: expected a Record, as in `class Jump(Detector[Reading])`, got none"
    if isabstract(detector):
        yield "process: expected a method, got none"
    if not 0 < detector.row_format < 256:
        yield f"row_format: expected a number from 1 to 255, got {detector.row_format}"


@cache
def _installed() -> list[DetectorClass]:
    from importlib.metadata import entry_points

    points = sorted(entry_points(group=ENTRY_POINTS), key=lambda point: point.name)
    return [each for point in points for each in _import(point.value)]


def _import(source: str) -> list[DetectorClass]:
    where, _, name = source.partition(":")
    try:
        module = _import_file(Path(where)) if where.endswith(".py") else import_module(where)
        members = [getattr(module, name)] if name else vars(module).values()
    except Exception as error:
        raise FatalError(f"cannot load {source}: {type(error).__name__}: {error}") from error
    found = [
        each
        for each in members
        if isinstance(each, type)
        and issubclass(each, Detector)
        and (name or hasattr(each, "name") or each.__module__ == module.__name__)
        and (name or not each.__subclasses__() or hasattr(each, "name"))
    ]
    if not found:
        raise FatalError(f"cannot load {source}: expected a subclass of Detector, and found none")
    return found


def _import_file(path: Path) -> ModuleType:
    name = f"{path.stem}_{xxh32_hexdigest(bytes(path.resolve()))}"  # so that it hides no module
    if name not in sys.modules:
        spec = spec_from_file_location(name, path)
        assert spec and spec.loader
        module = sys.modules[name] = module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
