"""The rows of an .xlsx workbook. Each sheet is read as the CSV file that it would be saved as."""

import csv
import io
import warnings
from collections.abc import Iterator
from datetime import datetime, time
from types import SimpleNamespace
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook

from crosswire.readers.source import LARGEST_DOCUMENT, Unreadable
from crosswire.readers.tables import Lack, NoHeader, Row, Table
from crosswire.schemas.decoding import MOST_FIELDS
from crosswire.schemas.refusal import Refusal

LARGEST_UNPACKED = 20 * LARGEST_DOCUMENT

_line = csv.writer(SimpleNamespace(write=str)).writerow


def workbook_rows(document: bytes, lack: Lack) -> Iterator[tuple[int, Row | Refusal]]:
    """Read each sheet that has a header. The others are notes, unless none has one."""
    faults, has_table = [], False
    for lines in _sheets(document):
        for line, row in Table(lines).rows(lack):
            if isinstance(row, NoHeader):
                faults.append((line, row))
            else:
                has_table = True
                yield line, row
    if not has_table:
        yield from faults[:1]


def _sheets(document: bytes) -> list[Iterator[bytes | Refusal]]:
    """The visible sheets. A formula gives the value that was saved with it."""
    warnings.filterwarnings("ignore", module="openpyxl")  # of styles, which are not read
    try:
        size = sum(each.file_size for each in ZipFile(io.BytesIO(document)).infolist())
        if size > LARGEST_UNPACKED:
            raise ValueError(f"it unpacks to more than {LARGEST_UNPACKED:,} bytes")
        workbook = load_workbook(io.BytesIO(document), read_only=True, data_only=True)
        return [_lines(sheet) for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    except Exception as error:  # a damaged archive fails in many ways
        raise _unreadable(error) from None


def _lines(sheet: Any) -> Iterator[bytes | Refusal]:
    sheet.reset_dimensions()  # which some programs write wrongly
    width = 0
    try:
        for row in sheet.iter_rows(values_only=True):
            cells = [_text(value) for value in row[: MOST_FIELDS + 1]]
            while cells and not cells[-1]:
                cells.pop()
            width = max(width, len(cells))
            yield _line(cells + [""] * (width - len(cells))).encode()
    except Exception as error:
        yield _unreadable(error)


def _text(value: object) -> str:
    if isinstance(value, datetime):
        return (value.date() if value.time() == time() else value).isoformat()
    if isinstance(value, float):
        return f"{value:.15g}"  # the digits that a spreadsheet shows
    return "" if value is None else str(value)


def _unreadable(error: Exception) -> Unreadable:
    return Unreadable("file", "an .xlsx workbook", f"another zip file, or a damaged one ({error})")
