"""A command's options for files, and which detector and fields a table's header gives."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import tzinfo

import msgspec

from crosswire.agents.registry import STREAMS
from crosswire.agents.routing import Router
from crosswire.agents.rulebook import Rulebook
from crosswire.schemas.envelopes import envelope_of
from crosswire.schemas.errors import FatalError
from crosswire.schemas.field_map import FieldMap, path_to
from crosswire.schemas.members import Members
from crosswire.schemas.names import bare
from crosswire.schemas.refusal import quote
from crosswire.schemas.rules import unknown_name


class FileOptions(msgspec.Struct, frozen=True, kw_only=True):
    detector: str | None = None
    """The stream or detector that every event belongs to, from --stream."""
    columns: Mapping[str, str] = {}
    """For a field, the column or the dotted path that holds it."""
    fill: Mapping[str, str] = {}
    """For a field, its value where an event has none."""
    zone: tzinfo | None = None
    date_order: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    as_given: bool = False

    def stream_in(self, rulebook: Rulebook) -> str | None:
        """The detector that --stream names."""
        if not (name := (self.detector or "").lower()):
            return None
        try:
            known = name if name in rulebook.streams else name.replace("_", "-")
            return rulebook.find_stream(known).detector
        except ValueError as error:
            raise FatalError(f"--stream: {error}") from None


class Layouts:
    """Maps names to fields for all of a command's files, and notes the options that fit none."""

    def __init__(self, options: FileOptions, rulebook: Rulebook, old: Rulebook | None) -> None:
        self.options = options
        self.router = Router(rulebook, options.columns, options.fill, old)
        self.detector = options.stream_in(rulebook)
        self._named = [self.detector] if self.detector else []
        own = [name for name in rulebook.declarations if name not in STREAMS]
        self._otherwise = own if self.router.is_clear(own) else []
        """The detectors of the user's only topic take what fits no other, as they would on it."""
        self._names: set[str] = set()
        self._used: set[FieldMap] = set()

    def detectors(self, header: Sequence[str]) -> Sequence[str]:
        return self._named or self.router.detectors(header, is_table=True) or self._otherwise

    def detectors_of(self, members: Members) -> Sequence[str]:
        return self._named or self.router.detectors_of(members, self._otherwise)

    def is_event(self, members: Members) -> bool:
        """Whether an object is an event, and not an API's response with a list of them."""
        names = list(members)
        found = self._named or self.router.detectors(names)
        return bool(envelope_of(members)) or any(not self._lack(each, names) for each in found)

    def fields(self, detector: str) -> FieldMap:
        fields = self.router.maps[detector]
        self._used.add(fields)
        return fields

    def note(self, members: Members) -> None:
        """Keep the names that --map could have meant."""
        if self.options.columns and len(self._names) < 1000:
            self._names.update(members)
            if envelope := envelope_of(members):
                self.note(envelope.event)

    def check_options(self) -> None:
        """Raise FatalError for a --map or --set that did nothing, as it must be mistyped."""
        if self._used and (faults := list(self._unused_options())):
            raise FatalError("\n".join(faults))

    def _unused_options(self) -> Iterator[str]:
        known = sorted({field for fields in self._used for field in fields.kinds})
        for flag, pairs in (("--map", self.options.columns), ("--set", self.options.fill)):
            for name in pairs:
                if not any(f.takes_facts or f.field_named(name) in f.kinds for f in self._used):
                    yield unknown_name(flag, name, known, "field")
        for field, column in self.options.columns.items():
            if path_to(column, list(self._names)) is None:
                yield unknown_name(f"--map {field}", column, sorted(self._names), "column")

    def lack(self, names: Sequence[str]) -> str | None:
        """Return what these names lack to be a table's header, if anything."""
        if not (detectors := self.detectors(names)):
            wanted = ", ".join(self.router.telling_fields())
            return f"a column for one of {wanted} (name it as in --map title=COLUMN)"
        lacks = [self._lack(detector, names) for detector in detectors]
        if all(lacks):
            return lacks[0]
        counts = Counter(map(bare, names))
        for fields in map(self.router.maps.__getitem__, detectors):
            used = [path[0] for path in fields.layout(*names).sources.values()]
            for name in names if fields.takes_facts else used:
                if name and counts[bare(name)] > 1:
                    return f"the column {quote(name)} only once"
        return None

    def _lack(self, detector: str, names: Sequence[str]) -> str | None:
        fields = self.router.maps[detector]
        stream = fields.stream
        for field in (stream.time_field, stream.hint_field or stream.key_field):
            if self.router.has(detector, field, names):
                continue
            if field in fields.mapped:
                return f"the column {quote(fields.mapped[field])} that is mapped to {field}"
            return f"a column for {field} (name it with --map {field}=COLUMN)"
        return None
