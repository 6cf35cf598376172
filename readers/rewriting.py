"""Rewrites a file's entries into the JSON records that a topic would carry.

A row or an item first becomes a JSON object. Then the FieldMap that reads topics finds its fields,
and all that is added here is what only a file has: the command's options, and its conventions.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import compress
from typing import Any

from msgspec import Raw

from crosswire.readers.cells import Cells
from crosswire.readers.conventions import Dates, converted
from crosswire.readers.formats import Entries
from crosswire.readers.layouts import Layouts
from crosswire.readers.source import Line
from crosswire.readers.tables import Row
from crosswire.schemas.envelopes import may_be_envelope
from crosswire.schemas.field_map import FieldMap, with_facts
from crosswire.schemas.members import (
    NULL,
    Members,
    encode,
    items_in,
    members_of,
    object_in,
    text_of,
    value_of,
    with_defaults,
    with_value,
)
from crosswire.schemas.names import DELETED, is_time
from crosswire.schemas.refusal import NoEvent, Refusal

FileRecord = tuple[str, bytes]
"""A record's detector and its JSON."""
Records = Iterator[tuple[Line, FileRecord | Refusal]]
"""Each with the line on which it starts."""
_Routed = tuple[str, bytes | Row, Members]
"""An entry with its detector and, if it is JSON, its members."""
_Column = tuple[int, str, str, Callable[[str, str], object] | None]
"""Its place, its name, its field, and what reads its cells, unless they are plain text."""
_Columns = tuple[list[_Column], list[_Column] | None, list[str]]
"""The fields, the facts, and the names that are read only in case the time's own is not enough."""

_NO_MEMBERS: Members = {}
_LAYOUTS_KEPT = 64
_EVIDENCE = "evidence"  # a list whose items have times of their own
# Row numbers, as pandas, R, Spark and Excel name them, and the columns that Debezium adds.
_NO_FACT = re.compile(
    r"|unnamed: [\d.]+|index|level_\d|__\w+|\.\.\.\d+|_c0|column1|#|(?-i:X)", re.I
)


class Rewriter:
    """It learns a file's conventions, so use one for each file."""

    def __init__(self, layouts: Layouts) -> None:
        self._layouts = layouts
        self._options = options = layouts.options
        self._dates = Dates(options.zone, options.date_order)
        self._cells = Cells(options.decimal)
        self._cells.conventions.append(self._dates.order)
        self._detectors = lru_cache(_LAYOUTS_KEPT)(layouts.detectors)
        self._columns = lru_cache(_LAYOUTS_KEPT)(self._find_columns)
        self._time_field_if_clean = lru_cache(_LAYOUTS_KEPT)(self._check_clean)
        self._filled = cache(self._read_fill)

    def records(self, entries: Entries) -> Records:
        return converted(self._routed(entries), self._record, self._cells.conventions)

    def _routed(self, entries: Entries) -> Iterator[tuple[Line, _Routed | Refusal]]:
        """Each entry, once for each detector that takes it."""
        for line, entry in entries:
            try:
                if isinstance(entry, bytes):
                    given = members_of(entry)
                    for detector in self._layouts.detectors_of(given):
                        yield line, (detector, entry, given)
                elif isinstance(entry, Refusal):
                    yield line, entry
                elif isinstance(entry, dict):
                    item = Row(tuple(entry), list(entry.values()))
                    yield line, (self._layouts.detector or "narrative", item, _NO_MEMBERS)
                else:
                    for detector in self._detectors_of_row(entry):
                        yield line, (detector, entry, _NO_MEMBERS)
            except NoEvent:
                continue
            except Refusal as refusal:
                yield line, refusal

    def _detectors_of_row(self, row: Row) -> Sequence[str]:
        if len(detectors := self._detectors(row.header)) == 1:
            return detectors
        filled = tuple(compress(row.header, map(str.strip, row.cells)))
        return self._layouts.router.checked(self._detectors(filled), filled)

    def _record(self, routed: _Routed) -> FileRecord:
        detector, entry, given = routed
        if not isinstance(entry, bytes):
            return self._row(detector, entry)
        members = given if self._is_clean(detector, given) else self._event(detector, given)
        return detector, entry if members is given else encode(members)

    def _row(self, detector: str, row: Row) -> FileRecord:
        self._cells.usual_decimal = "point" if row.delimiter == "," else None
        fields, facts, spare = self._columns(detector, row.header)
        try:
            found = None if facts is None else _read_cells(row.cells, facts)
            members = _read_cells(row.cells, fields)
            if not self._is_clean(detector, members):
                members = self._event(detector, object_in(Raw(encode(members))), found)
            elif found is not None:
                members = with_facts(members, found)
            for name in spare:
                members.pop(name, None)
            return detector, encode(members)
        except UnicodeEncodeError as error:
            shown = error.object.encode(errors="surrogateescape").decode(errors="backslashreplace")
            expected = "text in the file's encoding (save the file as UTF-8)"
            raise Refusal.of("row", expected, shown) from None

    def _is_clean(self, detector: str, members: dict[str, Any]) -> object:
        time_field = self._time_field_if_clean(detector, *members)
        return time_field and self._dates.is_plain(encode(members[time_field]))

    def _event(self, detector: str, members: Members, facts: Members | None = None) -> Members:
        """Return `members` itself if it needs no change."""
        fields = self._layouts.fields(detector)
        self._layouts.note(members)
        members, _ = fields.read(members)
        if self._options.fill:
            filled, filled_facts = self._filled(fields)
            members = with_defaults(members, filled)
            facts = filled_facts | (facts or {}) if filled_facts else facts
        if facts is not None:
            members = with_facts(members, facts)
        if _EVIDENCE in members and _EVIDENCE in fields.kinds:
            members = self._with_evidence_times(members)
        return self._with_time(members, fields.stream.time_field)

    def _check_clean(self, detector: str, *names: str) -> str | None:
        """Return the time's name, if nothing else under these names can need a change."""
        fields = self._layouts.fields(detector)
        layout, time_field = fields.layout(*names), fields.stream.time_field
        changes = layout.moves or layout.dropped or self._options.fill or _EVIDENCE in names
        is_clean = not (changes or self._options.columns or may_be_envelope(names))
        return time_field if is_clean and time_field in names else None

    def _with_time(self, members: Members, field: str, shown: str = "") -> Members:
        if self._dates.is_plain(time := value_of(members, field)):
            return members
        settled = self._dates.settled(text := text_of(time), shown or field)
        return members if settled == text else with_value(members, field, settled)

    def _with_evidence_times(self, members: Members) -> Members:
        items, rewritten = items_in(members[_EVIDENCE]), list[object]()
        for at, item in enumerate(items):
            given = object_in(item)
            settled = self._with_time(given, "timestamp", f"{_EVIDENCE}[{at}].timestamp")
            rewritten.append(item if settled is given else settled)
        return members if rewritten == items else with_value(members, _EVIDENCE, rewritten)

    def _read_fill(self, fields: FieldMap) -> tuple[Members, Members]:
        """Return the fields and facts of --set, whose numbers always have a decimal point."""
        cells, own, facts = Cells("point"), Members(), Members()
        for name, text in self._options.fill.items():
            kind = fields.kinds.get(field := fields.field_named(name))
            if kind or fields.takes_facts:
                read = None if (kind, text) == ("any", "NA") else cells.reader(kind or "value")
                (own if kind else facts)[field] = Raw(encode(read(field, text) if read else text))
        return own, facts

    def _find_columns(self, detector: str, header: tuple[str, ...]) -> _Columns:
        fields, read = self._layouts.fields(detector), self._cells.reader
        self._layouts.note(dict.fromkeys(header, NULL))
        used = {path[0]: (field, path) for field, path in fields.layout(*header).sources.items()}
        columns, facts, spare = list[_Column](), list[_Column](), []
        for at, name in enumerate(header):
            if name in used:
                field, path = used[name]
                kind = "nested" if path[1:] else fields.kinds.get(field, "value")
                # Renaming a column here saves time, but a map would then apply twice.
                name = name if fields.mapped or path[1:] else field
                columns.append((at, name, field, read(kind)))
            elif is_time(name) or name == DELETED:
                columns.append((at, name, name, None))
                if name not in fields.kinds:
                    spare.append(name)
            elif not _NO_FACT.fullmatch(name):
                facts.append((at, name, name, read("value")))
        return columns, facts if fields.takes_facts else None, spare


def _read_cells(row: Sequence[str], columns: Sequence[_Column]) -> dict[str, Any]:
    values = {}
    for at, name, field, read in columns:
        if (cell := row[at].strip()) and (value := read(field, cell) if read else cell) is not None:
            values[name] = value
    return values
