"""Infers a file's date order and decimal mark, to read values such as 03/04/2026 and 1.234."""

import pickle
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import TypeVar

from crosswire.readers.source import Line
from crosswire.schemas.dates import read_written
from crosswire.schemas.refusal import NoEvent, Refusal, quote

_DAY, _CLOCK = r"\d{4}-\d\d-\d\d", r"[T ]\d\d:\d\d[\d:.]*+"
_RFC_822 = r"\w+, \d+ \w+ \d{4} [\d:]+ (GMT|[+-]\d{4})"
_ZONED = rf'"{_DAY}{_CLOCK}(Z|[+-][\d:]++)"|"{_RFC_822}"|\d{{10}}(\d{{3}})?'

Row = TypeVar("Row")
Result = TypeVar("Result")


class Convention:
    """A locale convention, such as the order of day and month. A file uses one style of each."""

    def __init__(self, flag: str, style: str | None) -> None:
        self.style = style
        self.looking_ahead = False
        self.can_wait = True
        self._flag = flag
        self._settled_by = f"{flag} {style} says"

    def choose(
        self, field: str, text: str, readings: Mapping[str, str], usual: str | None = None
    ) -> str:
        """Pick among `readings`, which give the meaning of `text` in each style that it fits.

        `usual` is the style to assume if nothing in the file settles it.
        """
        if self.style is None and len(readings) == 1:
            self.settle(next(iter(readings)), text)
        if self.style is not None:
            if self.style in readings:
                return readings[self.style]
            expected = f"a value in {self.style} style, as {self._settled_by}"
            raise Refusal(field, expected, f"{quote(text)} (see {self._flag})")
        if self.looking_ahead or len(set(readings.values())) == 1:
            return next(iter(readings.values()))
        if self.can_wait:
            raise _Unsettled(self)
        if usual and usual in readings:
            return readings[usual]
        flags = " or ".join(f"{self._flag} {style}" for style in readings)
        got = f"{quote(text)}, which is ambiguous ({' or '.join(readings.values())}): pass {flags}"
        raise Refusal(field, "a value that can be read one way only", got)

    def settle(self, style: str, text: str) -> None:
        self.style = style
        self._settled_by = f"this file's {quote(text)} is"


class Dates:
    """Settles what a file's times leave open: the order of day and month, and a `zone`."""

    def __init__(self, zone: tzinfo | None, order: str | None) -> None:
        self.order = Convention("--date-order", order)
        self._zone = zone
        plain = _ZONED if zone else f'{_ZONED}|"{_DAY}({_CLOCK})?"'
        self.is_plain = re.compile(plain.encode()).fullmatch
        """Whether a time, still in JSON, is of a usual form that leaves nothing open."""

    def settled(self, text: str, field: str = "time") -> str:
        """Return ISO 8601, or `text` itself for the detector to read or refuse as on a topic."""
        try:
            days, clock, zone, usual = read_written(text.strip(), self.order.style == "ymd")
        except (ValueError, OverflowError):
            return text
        day = days.get("") or self.order.choose(field, text, days, usual)
        is_usual_day = set(days.values()) == {day} or day == days.get(usual or "")
        if is_usual_day and self.order.style != "ymd" and (zone or not self._zone):
            return text
        time, zone = day + clock, zone or self._zone
        return datetime.fromisoformat(time).replace(tzinfo=zone).isoformat() if zone else time


class _Unsettled(Exception):
    """A value depends on this Convention, which a later row may settle."""


def converted(
    rows: Iterable[tuple[Line, Row | Refusal]],
    convert: Callable[[Row], Result],
    conventions: Sequence[Convention],
) -> Iterator[tuple[Line, Result | Refusal]]:
    """Convert the rows in order. An ambiguous row waits until a later one settles the style."""
    rest = iter(rows)
    for line, row in rest:
        try:
            yield line, row if isinstance(row, Refusal) else convert(row)
        except NoEvent:
            continue
        except Refusal as refusal:
            yield line, refusal
        except _Unsettled as unsettled:
            ahead = _look_ahead(chain([(line, row)], rest), convert, unsettled.args[0], conventions)
            yield from converted(chain(ahead, rest), convert, conventions)


def _look_ahead(
    rows: Iterator[tuple[Line, Row | Refusal]],
    convert: Callable[[Row], object],
    wanted: Convention,
    conventions: Sequence[Convention],
) -> Iterator[tuple[Line, Row | Refusal]]:
    """Read on until `wanted` is settled, then give the same rows. They wait on disk if many."""
    with SpooledTemporaryFile(max_size=1 << 20) as held:
        for convention in conventions:
            convention.looking_ahead = True
        for line, row in rows:
            pickle.dump((line, row), held)
            if not isinstance(row, Refusal):
                with suppress(Refusal):
                    convert(row)
            if wanted.style is not None:
                break
        wanted.can_wait = False
        for convention in conventions:
            convention.looking_ahead = False
        end = held.tell()
        held.seek(0)
        while held.tell() < end:
            yield pickle.load(held)
