"""The header and rows of CSV and TSV."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from msgspec import Struct

from crosswire.readers.source import Unreadable, too_large
from crosswire.schemas.decoding import LARGEST_RECORD, MOST_FIELDS
from crosswire.schemas.refusal import Refusal, quote

MOST_LINES_ABOVE_HEADER = 50

_DELIMITERS = ",;\t|"
_DATE = re.compile(r"\d[-/.:]\d\d?[-/.:]\d|\d \w+ \d{4}|\d, \d{4}")

csv.field_size_limit(max(csv.field_size_limit(), LARGEST_RECORD))


Lack = Callable[[Sequence[str]], str | None]
"""Says what some names lack to be a header, if anything."""


class Row(Struct, gc=False):
    header: tuple[str, ...]
    cells: Sequence[str]
    delimiter: str = ","


class NoHeader(Unreadable):
    """No line near the top names the columns that an event needs."""


class Table:
    def __init__(self, lines: Iterator[bytes | Refusal]) -> None:
        self._lines = lines
        self._line = 0
        self._delimiter = ","
        self._header: tuple[str, ...] = ()
        self._width = 0
        self._row_lines: list[str] = []

    def rows(self, lack: Lack) -> Iterator[tuple[int, Row | Refusal]]:
        """The rows below the header, which is the first line whose names `lack` nothing."""
        try:
            self._find_header(lack)
        except Refusal as refusal:
            yield self._line, refusal
        if not self._header:
            return
        row_lines, faults = self._row_lines, list[tuple[int, Refusal]]()
        reader = self._reader(self._feed(faults))
        while True:
            row_lines.clear()
            try:
                cells = next(reader, None)
            except csv.Error:
                yield from self._line_by_line()
                reader = self._reader(self._feed(faults))
                continue
            while faults:
                yield faults.pop(0)
            if cells is None:
                return
            if row := self._checked(cells):
                yield self._line - len(row_lines) + 1, row

    def _find_header(self, lack: Lack) -> None:
        best, best_line = list[str](), 0
        for line in islice(self._lines, MOST_LINES_ABOVE_HEADER):
            self._line += 1
            if isinstance(line, Refusal):
                raise Unreadable(*line.args)
            splits = {
                each: _names(line.decode(errors="surrogateescape"), each) for each in _DELIMITERS
            }
            for delimiter, names in sorted(splits.items(), key=lambda split: -len(split[1])):
                if len(names) > MOST_FIELDS:
                    raise Unreadable("header", f"at most {MOST_FIELDS:,} columns", "more")
                if names and not lack(names) and not _is_dateline(names):
                    self._delimiter, self._header = delimiter, tuple(names)
                    return
                if len(names) > len(best):
                    best, best_line = names, self._line
        if best:
            self._line, wanted = best_line, lack(best) or "column names"
            raise NoHeader("header", f"JSON, a feed, or a table with {wanted}", quote(best))
        rest = next((x for x in self._lines if isinstance(x, Refusal) or x.strip()), None)
        if isinstance(rest, Unreadable):
            raise rest
        if rest:
            raise NoHeader("header", "a header near the top", "empty lines")

    def _feed(self, faults: list[tuple[int, Refusal]]) -> Iterator[str]:
        """Lines for the csv module, which asks for another while a quote is open."""
        row_lines, size = self._row_lines, 0
        for given in self._lines:
            self._line += 1
            if not isinstance(given, bytes):
                faults.append((self._line, given))
                given = b"\n"
            line = given.decode("utf-8", "surrogateescape")
            size = size + len(line) if row_lines else len(line)
            row_lines.append(line)
            if size > LARGEST_RECORD:
                raise csv.Error
            yield line

    def _line_by_line(self) -> Iterator[tuple[int, Row | Refusal]]:
        """Take back the lines that a stray quote swallowed."""
        for number, line in enumerate(self._row_lines, self._line - len(self._row_lines) + 1):
            try:
                checked = self._checked(next(self._reader(iter([line]))))
            except csv.Error:
                if self._delimiter == "\t":  # where quotes are often just text
                    checked = self._checked(line.split("\t"))
                elif len(line) > LARGEST_RECORD:
                    checked = too_large()
                else:
                    expected = "quotes that close at their cell's end, with any inside it doubled"
                    checked = Refusal.of("row", expected, line.strip())
            if checked:
                yield number, checked

    def _reader(self, lines: Iterator[str]) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True, strict=True)

    def _checked(self, cells: list[str]) -> Row | Refusal | None:
        """Return None for an empty row. Refuse a wrong cell count, as values may have shifted."""
        header, width = self._header, len(self._header)
        if len(cells) == width == self._width and cells[0].strip() not in ("", header[0]):
            return Row(header, cells, self._delimiter)  # the usual row, at the least cost
        if not "".join(cells).strip() or tuple(map(str.strip, cells[:width])) == header:
            return None
        # Some programs end each row with a separator, so the first row sets the width.
        if len(cells) >= width and not "".join(cells[width:]).strip():
            self._width = self._width or len(cells)
            if len(cells) in (width, self._width):
                return Row(header, cells, self._delimiter)
        got = f"{len(cells):,}: {quote(self._delimiter.join(cells).strip())}"
        return Refusal("row", f"{width:,} cells, as the header has", got)


def _names(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []
    names = [cell.strip() for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def _is_dateline(cells: list[str]) -> bool:
    """Whether the row is a preamble line of an export, such as "Date,2026-03-02"."""
    return len(cells) <= 3 and bool(_DATE.search(", ".join(cells)[:1000]))
