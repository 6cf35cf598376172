"""Event times: the spellings that are taken, as epoch seconds, and the one that is written."""

import re
import time
from collections.abc import Callable
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from typing import Any

import msgspec

from crosswire.schemas.dates import digits_in_iso, read_written
from crosswire.schemas.refusal import Refusal, quote

HOUR = 3_600.0
DAY = 86_400.0
SPELLINGS = "a time in ISO 8601, RFC 822, or epoch seconds or milliseconds"

_LEAST_EPOCH = 1e8  # below this a number is more likely a date, such as 20260302
_LEAST_MILLISECONDS = 1e11
# The least and the most that each unit is taken for. Between them lie .NET's ticks, and others.
_UNITS = ((_LEAST_EPOCH, 1e11, 1), (1e11, 1e14, 1e3), (1e15, 1e16, 1e6), (1e18, 1e19, 1e9))
_EPOCH = re.compile(r"(\d{9,99}(?:\.\d+)?)|/date\((\d+)([+-]\d{4})?\)/", re.ASCII | re.IGNORECASE)
_SERIAL_NUMBER = re.compile(r"[345]\d{4}([.,]\d+)?")
_SERIAL_HINT = " (if it is a spreadsheet's serial number, format its column as dates)"
_YEAR_1900 = -2_208_988_800.0  # before this a time is a placeholder, such as 0001-01-01
_TO_THE_SECOND = re.compile(r".{10}[T ]..:..:..(?:\.[0-9]{1,9})?")
_SECONDS_AND_NANOS = (("seconds", "nanos"), ("epochSecond", "nano"), ("_seconds", "_nanoseconds"))
_from_iso = datetime.fromisoformat


class TimeReader:
    """Reads times in a time zone, and refuses those ahead of the clock.

    A time from the future would make its key's next events look late.
    """

    def __init__(self, zone: tzinfo = UTC, clock: Callable[[], float] = time.time) -> None:
        self.zone = zone
        self._clock = clock
        self._now = clock()

    def read(self, value: str | float, field: str = "time") -> float:
        """Epoch seconds for `value`, or a Refusal that names `field`."""
        leeway = HOUR
        try:
            if isinstance(value, str):
                try:
                    moment = _from_iso(value)
                except ValueError:
                    moment = None
                # fromisoformat takes the 15 of "2026-03-02 09-15" for a zone.
                if moment and moment.tzinfo and (value[-3] != "-" or ":" in value):
                    seconds = moment.timestamp()
                elif moment and _TO_THE_SECOND.fullmatch(value):
                    seconds = datetime.combine(moment, moment.time(), self.zone).timestamp()
                else:
                    seconds, leeway = _from_text(value.strip(), self.zone)
            elif _LEAST_EPOCH <= value < _LEAST_MILLISECONDS:
                seconds = float(value)
            elif 1e12 <= value < 1e13:
                seconds = value / 1000
            else:
                seconds, leeway = _from_text(f"{value:f}".removesuffix(".000000"), self.zone)
        except (ValueError, OverflowError):
            hint = _SERIAL_HINT if _SERIAL_NUMBER.fullmatch(str(value)) else ""
            raise Refusal(field, SPELLINGS, quote(value) + hint) from None
        if not _YEAR_1900 <= seconds <= self._now:
            self._check_range(seconds, leeway, field, value)
        return seconds

    def at_most_now(self, seconds: float) -> float:
        """`seconds`, or the clock's reading if that is earlier."""
        if seconds > self._now:
            self._now = self._clock()
        return min(seconds, self._now)

    def _check_range(self, seconds: float, leeway: float, field: str, value: object) -> None:
        if seconds < _YEAR_1900:
            raise Refusal.of(field, "a time from the year 1900 on", value)
        self._now = self._clock()
        if seconds > self._now + leeway:
            ahead = "an hour" if leeway == HOUR else "a day"
            raise Refusal.of(field, f"a time at most {ahead} ahead of the clock", value)


def read_any_time(value: str | float, zone: tzinfo = UTC, field: str = "time") -> float:
    """Read a time that may lie in the future, such as the end of a range, or raise Refusal."""
    return TimeReader(zone, clock=lambda: float("inf")).read(value, field)


@lru_cache(maxsize=256)  # one alert can show a time more than once
def format_time(seconds: float) -> str:
    """ISO 8601 in UTC, as alerts carry it."""
    text: str = msgspec.to_builtins(datetime.fromtimestamp(seconds, UTC))
    return text


def flattened_time(parts: Any) -> Any:
    """A time that came as a list or an object, as text or a number. Raise ValueError or TypeError.

    Jackson writes [2026, 3, 2, 9, 30], Protobuf {"seconds": …, "nanos": …}, MongoDB {"$date": …}
    and Avro {"long": …}.
    """
    if isinstance(parts, list):
        if len(parts) > 7 or any(type(part) is not int for part in parts):
            raise ValueError(parts)
        moment = datetime(*parts[:6], *(nanos // 1000 for nanos in parts[6:]))  # noqa: DTZ001
        return (moment if parts[3:] else moment.date()).isoformat()
    if not isinstance(parts, dict):
        return parts
    for seconds, nanos in _SECONDS_AND_NANOS:
        if seconds in parts:
            return int(parts[seconds]) + int(parts.get(nanos, 0)) / 1e9
    (only,) = parts.values()
    return flattened_time(only)


@lru_cache(maxsize=4096)
def _from_text(text: str, zone: tzinfo) -> tuple[float, float]:
    """Epoch seconds, and how far ahead of the clock they may be."""
    if (epoch := _EPOCH.fullmatch(text)) and not digits_in_iso(text):
        return _from_epoch(float(epoch[1] or epoch[2])), HOUR
    written = read_written(text)
    usual = written.days.get(written.usual_order or "")
    (day,) = {usual} if usual else set(written.days.values())  # 03/04/2026 is two days
    moment = datetime.fromisoformat(day + written.clock).replace(tzinfo=written.zone or zone)
    return moment.timestamp(), HOUR if written.clock else DAY


def _from_epoch(number: float) -> float:
    for least, most, in_a_second in _UNITS:
        if least <= number < most:
            return round(number / 1e9, 6) if in_a_second == 1e9 else number / in_a_second
    raise ValueError(number)
