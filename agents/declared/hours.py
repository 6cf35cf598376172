"""Times of the week, written as opening hours are: "Mon-Fri 09:00-17:30"."""

import re
from datetime import datetime

from crosswire.schemas.dates import WEEKDAYS
from crosswire.schemas.refusal import quote
from crosswire.schemas.rules import RulesError

_DAYS = {name[:length]: day for day, name in enumerate(WEEKDAYS) for length in range(2, 10)}
_DAY, _WEEK = 24 * 60, 7 * 24 * 60
_CLOCK = r"((?:[01]?\d|2[0-3]):[0-5]\d|24:00)"
_HOURS = re.compile(rf"{_CLOCK}-{_CLOCK}", re.ASCII)
_DASH = re.compile(r"\s*[-–]\s*")
_EXPECTED = 'days, hours or both, such as "Mon-Fri 09:00-17:30", "Sat, Sun" or "22:00-06:00"'


class Hours:
    def __init__(self, written: object, setting: str) -> None:
        """A span that passes midnight belongs to the day on which it starts."""
        self._minutes: set[int] = set()
        for each in written if isinstance(written, list) and written else [written]:
            try:
                days, spans = _parse(each)
            except (KeyError, ValueError):
                raise RulesError(f"{setting}: expected {_EXPECTED}, got {quote(each)}") from None
            self._minutes.update(
                (day * _DAY + minute) % _WEEK for day in days for span in spans for minute in span
            )

    def __contains__(self, moment: datetime) -> bool:
        return moment.weekday() * _DAY + moment.hour * 60 + moment.minute in self._minutes


def _parse(written: object) -> tuple[list[int], list[range]]:
    parts = isinstance(written, str) and _DASH.sub("-", written.lower()).replace(",", " ").split()
    if not parts:
        raise ValueError(written)
    days: list[int] = []
    spans: list[range] = []
    for part in parts:
        if hours := _HOURS.fullmatch(part):
            start, end = (int(each[:-3]) * 60 + int(each[-2:]) for each in hours.groups())
            if start in (end, _DAY):
                raise ValueError(part)
            spans.append(range(start, end if start < end else end + _DAY))
        elif spans:  # "Mon 09:00-17:00, Sat 10:00-12:00" is two items of a list
            raise ValueError(part)
        else:
            first, last = part.split("-") if "-" in part else (part, part)
            days += range(_DAYS[first], _DAYS[first] + (_DAYS[last] - _DAYS[first]) % 7 + 1)
    return days or [*range(7)], spans or [range(_DAY)]
