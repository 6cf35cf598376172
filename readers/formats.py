"""Tells a file's format from its content, with its name as a hint, and cuts it into entries."""

import re
from collections.abc import Callable, Iterable

from crosswire.readers import json_values
from crosswire.readers.source import Line, Source, Unreadable
from crosswire.readers.tables import Lack, Row, Table
from crosswire.schemas.members import Members
from crosswire.schemas.refusal import Refusal

Entry = bytes | Row | dict[str, str]
"""A JSON value, a table's row or a feed's item."""
Entries = Iterable[tuple[Line, Entry | Refusal]]
"""Each with the line on which it starts."""

_ZIP, _OLD_WORKBOOK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_XML = re.compile(rb"(\xff\xfe|\xfe\xff)?\s*+<[?!a-zA-Z]")
_JSON = re.compile(rb"\s*+[{[](?!\0)")
_JSON_FEED = re.compile(rb'(?s)\s*+\{.*?"version"\s*+:\s*+"https?:[\\/]+jsonfeed\.org')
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


def entries_of(source: Source, lack: Lack, is_event: Callable[[Members], bool]) -> Entries:
    """Bad content never raises. `is_event` tells an event from an API's response."""
    try:
        yield from _entries(source, lack, is_event)
    except Unreadable as fault:
        yield 1, fault


def _entries(source: Source, lack: Lack, is_event: Callable[[Members], bool]) -> Entries:
    head = source.head()
    if head.startswith(_OLD_WORKBOOK):
        raise Unreadable("file", "a workbook saved as .xlsx or CSV, with no password", "another")
    if head.startswith(_ZIP):
        from crosswire.readers.spreadsheets import workbook_rows

        return workbook_rows(source.whole(), lack)
    if _XML.match(head.replace(b"\0", b"")) and not _has_json_lines(head.split(b"<![CDATA[")[0]):
        from crosswire.readers.feeds import xml_items

        return xml_items(source.whole(), source.encoding)
    if not _JSON.match(head) and (b"\0" in head or not _has_json_lines(head)):
        source.decode_text()  # JSON too, if Windows has made it UTF-16
        head = source.head()
    if _JSON_FEED.match(head):
        from crosswire.readers.feeds import json_items

        return json_items(source.whole())
    is_object, is_long = head.lstrip().startswith(b"{"), _LONG_LINE.match(head)
    if _DOCUMENT.match(head) or (is_object and is_long and json_values.has_list_of_objects(head)):
        return json_values.with_lists_opened(json_values.JsonDocuments(source), is_event)
    # What is left is a table, or JSON Lines whose first line may be bad.
    is_no_table = (is_long or _has_json_lines(head)) and not _TABLE_NAME.search(source.name)
    if is_object or is_no_table or _JSON_NAME.search(source.name):
        return json_values.with_lists_opened(json_values.json_lines(source), is_event)
    return Table(source.lines()).rows(lack)
