"""Reads a command's files, whatever their formats."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec

from crosswire.agents.rulebook import Rulebook, RulesSource
from crosswire.readers.formats import entries_of
from crosswire.readers.layouts import FileOptions, Layouts
from crosswire.readers.rewriting import Records, Rewriter
from crosswire.readers.source import STANDARD_INPUT, Source, blocks_of, size_of
from crosswire.readers.tables import Row
from crosswire.schemas.envelopes import check_has_event, envelope_of
from crosswire.schemas.members import NULL, Members, encode, members_of, object_in
from crosswire.schemas.names import is_time
from crosswire.schemas.refusal import NoEvent, Refusal

_DECIMAL_COMMA = re.compile(r"^(-?\d+),(\d+)$")
_has_time = re.compile(rb"\d\d[-/.]\d\d?[-/.]\d\d|\d:\d\d|\b1\d{9}").search


class Files:
    """Yields each file's name and records. Bad content never raises; it comes as a Refusal."""

    def __init__(
        self,
        names: Sequence[str],
        options: FileOptions | None = None,
        rules: RulesSource | Rulebook = None,
        warn: Callable[[str], object] = lambda _: None,
    ) -> None:
        self.names = names
        self.rulebook = Rulebook.load(rules)
        """It says which streams there are, and what their records hold."""
        self.old_rules: Rulebook | None = None
        """Other rules that will read the same records, whose fields must be kept too."""
        self.options = options = options or FileOptions()
        self.as_given = options.as_given or STANDARD_INPUT in names
        self.on_idle: Callable[[], object] | None = None
        """Called before each wait for a pipe, so that the caller can flush its output."""
        self._warn = warn
        self._sizes = [size_of(name) for name in names]
        self._finished = 0
        self._source: Source | None = None

    def __iter__(self) -> Iterator[tuple[str, Records]]:
        layouts = self.layouts()
        for name, size in zip(self.names, self._sizes, strict=True):
            blocks = blocks_of(name, self.on_idle if size is None else None)
            source = self._source = Source(name, blocks, self.options.encoding)
            source.warn = self._warn
            entries = entries_of(source, layouts.lack, layouts.is_event)
            yield name, Rewriter(layouts).records(entries)
            self._finished += source.taken
        layouts.check_options()

    def layouts(self) -> Layouts:
        return Layouts(self.options, self.rulebook, self.old_rules)

    def fraction_read(self) -> float | None:
        if None in self._sizes or self._source is None:
            return None
        return (self._finished + self._source.taken) / (sum(filter(None, self._sizes)) or 1)


def plain_records(
    name: str, warn: Callable[[str], object], encoding: str | None = None
) -> Iterator[dict[str, Any] | Refusal]:
    """A file's records before they have a detector: out of their envelopes, and rows as text."""

    def lack(names: Sequence[str]) -> str | None:
        return None if sum(map(bool, names)) > 1 else "two columns"

    def is_event(members: Members) -> bool:
        """An order is one, though it has a list of objects, if it has a time and they have none."""
        timed = [value for value in map(bytes, members.values()) if _has_time(value)]
        has_own_time = timed and not any(value[0] in b"[{" for value in timed)
        return bool(envelope_of(members) or any(map(is_time, members)) or has_own_time)

    source = Source(name, blocks_of(name, None), encoding)
    source.warn = warn
    for _, entry in entries_of(source, lack, is_event):
        if isinstance(entry, Row):
            cells = [cell.strip() for cell in entry.cells]
            if entry.delimiter == ";":
                cells = [_DECIMAL_COMMA.sub(r"\1.\2", cell) for cell in cells]
            yield dict(zip(entry.header, cells, strict=False))
        elif not isinstance(entry, bytes):
            yield entry
        else:
            try:
                members = members_of(entry)
                while envelope := envelope_of(members):
                    check_has_event(members)
                    if envelope.member == "after":  # a row's own times are not the change's
                        members = _row_and_times(members)
                    else:
                        members = envelope.defaults | envelope.event
                yield msgspec.json.decode(encode(members))
            except NoEvent:
                continue
            except ValueError as error:
                yield error if isinstance(error, Refusal) else Refusal("record", "JSON", str(error))


def _row_and_times(change: Members) -> Members:
    """Debezium's row, when the database changed it, and when the connector read that."""
    changed = object_in(change.get("source")).get("ts_ms", NULL)
    source = msgspec.Raw(encode({"ts_ms": changed}))
    return {"source": source} | {name: change.get(name, NULL) for name in ("ts_ms", "after")}
