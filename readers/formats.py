"""Tells a file's format from its content, with its name as a hint, and cuts it into entries."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from crosswire.readers.json_values import (
    LIST_OF_EVENTS,
    JsonDocuments,
    json_lines,
    with_lists_opened,
)
from crosswire.readers.source import LARGEST_DOCUMENT, Source, Unreadable
from crosswire.readers.tables import Row, Table
from crosswire.schemas.members import Members
from crosswire.schemas.refusal import Refusal

Entry = bytes | Row | dict[str, str]
"""A JSON value, a table's row or a feed's item."""
Entries = Iterable[tuple[int, Entry | Refusal]]
"""Each with the line on which it starts."""

_ZIP, _OLD_WORKBOOK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_XML = re.compile(rb"(\xff\xfe|\xfe\xff)?\s*+<[?!a-zA-Z]")
_JSON = re.compile(rb"\s*+[{[](?!\0)")
_JSON_FEED = re.compile(rb'\s*+\{[^[]*?"version"\s*+:\s*+"https?:[\\/]+jsonfeed\.org')
_DOCUMENT = re.compile(
    rb"""
    \s*+ ((//|\#|```) [^\n]*+ \s*+)*+                        # past any comments and code fence:
    ( \[ \s*+ (\{ | \]? \s*+ \Z)                            # an array of objects,
    | \{ ([^\r\n]* [,{[])? [ \t]*+ [\r\n] \s*+ ["}]         # an object over several lines,
    | \{ [^\r\n]* (\[ | \},) [ \t]*+ [\r\n] \s*+ \{ )          # or one with an item on each line
    """,
    re.VERBOSE,
)
_has_json_lines = re.compile(rb'[\r\n]\{"').search
_LONG_LINE = re.compile(rb"[^\r\n]{60000}")
_JSON_NAME = re.compile(r"\.(json|jsonl|ndjson)(\.gz)?\Z", re.IGNORECASE)
_TABLE_NAME = re.compile(r"\.(csv|tsv)(\.gz)?\Z", re.IGNORECASE)


def entries_of(
    source: Source,
    lack: Callable[[Sequence[str]], str | None],
    is_event: Callable[[Members], bool],
) -> Iterator[tuple[int, Entry | Refusal]]:
    """`lack` says what some names lack to be a header, and `is_event` that an object is no
    API's response. Bad content never raises; it comes as a Refusal.
    """
    try:
        head = source.head()
        if head.startswith(_OLD_WORKBOOK):
            raise Unreadable(
                "file", "a workbook saved as .xlsx or CSV, with no password", "another"
            )
        if head.startswith(_ZIP):
            from crosswire.readers.spreadsheets import workbook_rows

            yield from workbook_rows(source.whole(), lack)
        elif _XML.match(head.replace(b"\0", b"")) and not _has_json_lines(
            head.partition(b"<![CDATA[")[0]
        ):
            from crosswire.readers.feeds import xml_items

            yield from xml_items(source.whole(), source.encoding)
        else:
            if not _JSON.match(head) and (b"\0" in head or not _has_json_lines(head)):
                source.decode_text()  # JSON too, if Windows has made it UTF-16
                head = source.head()
            if _JSON_FEED.match(head):
                from crosswire.readers.feeds import json_items

                yield from json_items(source.whole())
            elif (values := _json_values(source, head)) is not None:
                yield from with_lists_opened(values, is_event)
            else:
                yield from Table(source.lines()).rows(lack)
    except Unreadable as fault:
        yield 1, fault


def _json_values(source: Source, head: bytes) -> Iterable[tuple[int, bytes | Refusal]] | None:
    is_object, is_long = head.lstrip().startswith(b"{"), _LONG_LINE.match(head)
    is_document = _DOCUMENT.match(head)
    if is_object and (is_document or is_long) and LIST_OF_EVENTS.search(head):
        return JsonDocuments(source, LARGEST_DOCUMENT)
    if is_document:
        return JsonDocuments(source)
    # What is left is a table, or JSON Lines whose first line may be bad.
    is_no_table = (is_long or _has_json_lines(head)) and not _TABLE_NAME.search(source.name)
    return (
        json_lines(source) if is_object or is_no_table or _JSON_NAME.search(source.name) else None
    )
