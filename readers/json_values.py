"""Cuts JSON Lines, arrays and pretty-printed objects into records, without decoding them."""

import re
from collections.abc import Callable, Iterable, Iterator

from msgspec import Raw

from crosswire.readers.source import LARGEST_DOCUMENT, Line, Source, Unreadable, too_large
from crosswire.schemas.decoding import LARGEST_RECORD
from crosswire.schemas.members import Members, items_in, object_in, with_json_numbers
from crosswire.schemas.refusal import Refusal

_STRING = rb'"(?:[^"\\\n]++|\\.)*+["\n]'  # a line's end closes it, so a lost quote costs little
_TO_BRACKETS = re.compile(rb'(?:[^]["{}]++|%s)*+([{[]+|[]}])?' % _STRING, re.DOTALL)
_OTHER_VALUE = re.compile(rb"(?://|#)[^\n]*+|%s|[^][{,\n]++" % _STRING, re.DOTALL)
_BETWEEN_VALUES = re.compile(rb"[\s,]*+")
has_list_of_objects = re.compile(rb'"\s*+:\s*+\[\s*+[]{]').search
_AROUND_A_LINE = " \t\r\n\f\xa0\ufeff".encode()  # files joined with `cat` keep their marks
_BRACKET = ord("[")
_OBJECTS = re.compile(rb"\[\s*+[]{]")
_USUAL_LISTS = {"articles", "items", "feed", "data", "results", "news", "entries", "records"}
_USUAL_LISTS |= {"events", "docs", "rows", "value", "stories"}
_FAILURE = re.compile(  # how a response says that its request failed
    rb"""
    "error[^"]*+" \s*+:\s*+ (?! null | false | "?0 | "" | \[\s*\] | \{\s*\} )
    | "(success|ok)" \s*+:\s*+ false
    | "(status|status_?code|code|response|result)" \s*+:\s*+ "? (error | fail | [45]\d\d\b)
    """,
    re.IGNORECASE | re.VERBOSE,
)

Values = Iterable[tuple[Line, bytes | Refusal]]


def with_lists_opened(values: Values, is_event: Callable[[Members], bool]) -> Values:
    """Replace each API response, which is no event itself, with the items of its list."""
    for line, value in values:
        if type(value) is not bytes or (
            line != 1 and not (_BRACKET in value and has_list_of_objects(value))
        ):
            yield line, value
            continue
        members = object_in(Raw(document := with_json_numbers(value)))
        # A feed has a title and a time, as an article has, but so does the first of its items.
        first = items_in(members["items"])[:1] if {"title", "items"} <= members.keys() else []
        is_response = members and (
            not is_event(members) or any(map(is_event, map(object_in, first)))
        )
        items = _list_in(members) if is_response else None
        if is_response and not items and _FAILURE.search(document):
            said = b" ".join(document[:1000].split()).decode(errors="replace")
            yield line, Refusal("response", "events", f"an error: {said:.300}")
        elif items is None:
            yield line, value
        start = 0
        for number, item in enumerate(map(bytes, items or ()), 1):
            skipped = document.count(b"\n", start, start := document.find(item, start))
            if skipped and isinstance(line, int):
                yield (line := line + skipped), item
            else:
                yield f"{line}: item {number}", item


def _list_in(members: Members, depth: int = 2) -> list[Raw] | None:
    """The list of objects that has a usual name or is the only one, here or a level down."""
    lists = {name: items_in(value) for name, value in members.items() if _OBJECTS.match(value)}
    usual = [name for name in lists if name.lower() in _USUAL_LISTS]
    if len(names := usual or [name for name in lists if lists[name] and name != "errors"]) == 1:
        return lists[names[0]]
    below = (_list_in(object_in(value), depth - 1) for value in members.values() if depth > 1)
    return None if names else next((items for items in below if items is not None), None)


def json_lines(source: Source) -> Iterator[tuple[Line, bytes | Refusal]]:
    for number, line in enumerate(source.lines(), 1):
        if not isinstance(line, bytes) or (line := line.strip(_AROUND_A_LINE)):
            yield number, line


class JsonDocuments:
    """The items of top-level arrays, and top-level objects.

    Only brackets are followed, so an item that is malformed or too large does not cost the rest.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self._data = b""
        self._start = 0
        self._line = 1

    def __iter__(self) -> Iterator[tuple[Line, bytes | Refusal]]:
        in_array, number, last_line = False, 0, 0
        try:
            while first := self._next_value():
                is_mid_line, last_line = self._line == last_line, self._line
                if first == (b"]" if in_array else b"["):
                    in_array, number = not in_array, 0
                    self._take(self._start + 1)
                    continue
                number += 1
                line = f"{self._line}: item {number}" if in_array and is_mid_line else self._line
                if first in b"[{":
                    for value in self._bracketed(LARGEST_RECORD if in_array else LARGEST_DOCUMENT):
                        yield line, value
                else:
                    found = _OTHER_VALUE.match(self._data, self._start)
                    yield line, self._take(found.end() if found else self._start + 1)
            if in_array:
                yield self._line, Refusal("file", "the ] that ends its array", "the file's end")
        except Unreadable as fault:
            yield self._line, fault

    def _next_value(self) -> bytes:
        """Move to a value, and give its first byte."""
        while True:
            if between := _BETWEEN_VALUES.match(self._data, self._start):
                self._take(between.end())
            if self._start < len(self._data) or not self._read_more():
                return self._data[self._start : self._start + 1]

    def _bracketed(self, largest: int) -> Iterator[bytes | Refusal]:
        line, depth, scanned, refused = self._line, 0, 0, False
        while True:
            found = _TO_BRACKETS.match(self._data, self._start + scanned)
            assert found, "this pattern also matches nothing"
            scanned = found.end() - self._start
            if brackets := found[1]:
                depth += -1 if brackets in b"]}" else len(brackets)
                if depth == 0:
                    break
                continue
            if len(self._data) - self._start > largest:
                if not refused:
                    yield too_large(largest)
                refused, scanned = True, 0
                self._forget(found.end())
            if not self._read_more():
                got = f"a bracket on line {line:,} that is never closed"
                raise Unreadable("file", "whole JSON values", got)
        value = self._take(found.end())
        if not refused:
            yield value

    def _forget(self, scanned_to: int) -> None:
        """Drop what is held, but for the signs of being inside a string and after a backslash."""
        unfinished = self._data[scanned_to:]
        backslashes = len(unfinished) - len(unfinished.rstrip(b"\\"))
        self._take(len(self._data))
        self._data, self._start = unfinished[:1] + b"\\" * (backslashes % 2), 0

    def _take(self, end: int) -> bytes:
        taken = self._data[self._start : end]
        self._line += taken.count(b"\n")
        self._start = end
        return taken

    def _read_more(self) -> bool:
        block = self._source.block()
        self._data, self._start = self._data[self._start :] + block, 0
        return bool(block)
