"""Times as people and their programs spell them.

Nothing is filled in or passed over: a word that is not known, or a missing year, is refused.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from itertools import product
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

DATE_ORDERS = ("dmy", "mdy", "ymd")

_LONGEST = 100
_NAMED_ZONE = re.compile(r"(.+)\[([\w/+:-]+)\]", re.ASCII)  # as Java ends a ZonedDateTime
_CLOCK = re.compile(
    r"(?=\d)(?:(?<![\d:+])|(?<=/\d{4}:))"  # the second as in 02/Mar/2026:09:30:00
    r"(?:(\d\d?):(\d\d)(?::(\d\d)([.,]\d+)?)?|(\d\d?)(?:\.(\d\d))?(?=\s*[ap]\.?m\b))"
    r"(?:\s*([ap])\.?m\b\.?)?(?:\s*(?:gmt|utc?)?\s*([+-])(\d\d?):?(\d\d)?(?!\d)(?:\s*\(.*\))?)?"
)
_WORD = re.compile(r"\d+|[^\W\d]+|[^\s,./()|@·•–-]")
_ALL_NUMBERS = re.compile(r"(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
# fromisoformat would take the zone of 2026-03-02+05:00 for a clock, and T10.5 for half a second.
_ISO = re.compile(
    r"(\d{4}-?(?:\d\d-?\d\d|W\d\d-?\d))(?:\.0$)?"
    r"(?:([T _]\d\d(?::?\d\d(?::?\d\d(?:[.,]\d+)?)?)?)(?: ?([+-][\d:]+|Z))?)?( UTC| GMT)?",
    re.ASCII,
)
# A clock as file names and Db2 have it. In T09-05, though, ISO 8601 makes the 05 a zone.
_NO_COLONS = re.compile(
    r"([\d-]{10}|\d{8})(?:[ _-]|T(?=.{8}))(\d\d)([-.])(\d\d)(?:\3(\d\d(?:\.\d+)?))?(Z| UTC| GMT|)"
)
_MONTH, _DAY, _MINUTE = "(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])", r"([01]\d|2[0-3])([0-5]\d)"
_DIGITS = re.compile(rf"((?:19|20)\d\d){_MONTH}{_DAY}{_MINUTE}(?:([0-5]\d)(\d{{3}})?)?(?:\.0)?")
_DIGITS_IN_DOUBT = re.compile(rf"[12]\d{_MONTH}{_DAY}{_MINUTE}[0-5]\d|{_DAY}{_DAY}20\d\d{_MINUTE}")
_RFC_822_ASIDES = re.compile(  # a weekday in any language, and a comment after a zone's name
    r"^[^\d\s]+,\s*(?=\d\d?\s+[^\d\s]+\s+\d)|(\s(?:z|utc?|gmt|[ecmp][sd]t))\s*\([^()]*\)$"
)
_DOTTED = re.compile(r"\d\. ?\d\d?\.")
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, None)
}
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_FILLERS = {name[:length] for name in WEEKDAYS for length in (3, 4, 5, None)}
_FILLERS |= {"st", "nd", "rd", "th", "of", "at", "on", "t", "年", "月", "日", "년", "월", "일"}
_OTHER_FILLERS = {"de", "del", "à", "às", "um", "uhr", "alle", "om", "kl", "er", "г", "в"}
_FORMS: tuple[Any, ...] = tuple(product(("wide", "abbreviated"), ("format", "stand-alone")))
_LANGUAGES = "bg cs da de el es fi fr hr hu id it nb nl pl pt ro ru sk sv tr uk"

# Left out, since they name several zones: IST, AST, SST. CST is as RFC 822 has it.
_REGIONS = {"et": "New_York", "ct": "Chicago", "mt": "Denver", "pt": "Los_Angeles"}
_HOURS_AHEAD = {"z": 0, "ut": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1}
_HOURS_AHEAD |= {"cest": 2, "eet": 2, "eest": 3, "msk": 3, "hkt": 8, "sgt": 8, "jst": 9, "kst": 9}
_HOURS_AHEAD |= {"aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13, "edt": -4, "est": -5, "cdt": -5}
_HOURS_AHEAD |= {"cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8, "mez": 1, "mesz": 2}


class Written(NamedTuple):
    days: dict[str, str]
    """The day in each of DATE_ORDERS that it fits, or under "" if no order matters."""
    clock: str
    """Such as T09:30:00, or empty for a date alone."""
    zone: tzinfo | None
    usual_order: str | None = None
    """The order to assume if nothing settles it."""


def read_written(text: str, year_first: bool = False) -> Written:
    """Take a time apart, or raise ValueError."""
    if len(text) > _LONGEST:
        raise ValueError(text)
    if text.endswith("]") and (zoned := _NAMED_ZONE.fullmatch(text)):
        written = read_written(zoned[1], year_first)
        try:
            return written._replace(zone=written.zone or ZoneInfo(zoned[2]))
        except (KeyError, OSError):
            raise ValueError(text) from None
    if clock_parts := _NO_COLONS.fullmatch(text):
        text = "{0}T{1}:{3}:{4}{5}".format(*clock_parts.groups("00"))
    if text[:4].isdigit() and (iso := _ISO.fullmatch(digits_in_iso(text) or text.upper())):
        moment = datetime.fromisoformat("".join(filter(None, iso.groups()[:3])))
        clock = f"T{moment.time()}" if iso[2] else ""
        return Written({"": str(moment.date())}, clock, moment.tzinfo or (UTC if iso[4] else None))
    rest, clock, zone = text.lower(), "", None
    if found := _CLOCK.search(rest):
        clock, zone = _read_clock(found.groups())
        rest = f"{rest[: found.start()].removesuffix(':')} {rest[found.end() :]}"
    days, named_zone = _read_day(rest, year_first)
    # Where dates are written with points, the day comes first.
    usual = "dmy" if "" not in days and _DOTTED.search(rest) else None
    return Written(days, clock, zone or named_zone, usual)


def digits_in_iso(text: str) -> str | None:
    """Rewrite a time such as 202603020930, which as epoch milliseconds would fall in 1976."""
    if found := _DIGITS.fullmatch(text):
        return "{}-{}-{}T{}:{}:{}.{}".format(*found.groups("00"))
    if _DIGITS_IN_DOUBT.fullmatch(text):  # such as 260302093000 and 130320260930
        raise ValueError(text)
    return None


def is_clock_alone(text: str) -> bool:
    return len(text) < _LONGEST and not re.search(r"\d", _CLOCK.sub("", text.lower(), count=1))


@lru_cache(maxsize=4096)
def _read_clock(parts: tuple[str | None, ...]) -> tuple[str, tzinfo | None]:
    hours, minutes, seconds, fraction, bare_hours, dotted_minutes, half, sign, *offset = parts
    hour = int(hours or bare_hours or 0)
    if half:
        if hour > 12 or (hour == 0 and half == "p"):
            raise ValueError(hour)
        hour = hour % 12 + (12 if half == "p" else 0)
    clock = f"T{time(hour, int(minutes or dotted_minutes or 0), int(seconds or 0))}"
    if fraction:
        clock += f".{fraction[1:]}"
    if not sign:
        return clock, None
    ahead = timedelta(hours=int(offset[0] or 0), minutes=int(offset[1] or 0))
    return clock, timezone(ahead if sign == "+" else -ahead)


@lru_cache(maxsize=4096)
def _read_day(text: str, year_first: bool) -> tuple[dict[str, str], tzinfo | None]:
    """The day in each order that it fits, and the zone that is named beside it."""
    words = _WORD.findall(_RFC_822_ASIDES.sub(r"\1", text))
    zones = [word for word in words if word in _HOURS_AHEAD or word in _REGIONS]
    if zone := _named_zone(*zones) if len(zones) == 1 else None:
        words.remove(*zones)
    try:
        return _days_in([word for word in words if word not in _FILLERS], text, year_first), zone
    except ValueError:
        if sum(map(str.isdecimal, words)) < 2 or not any(map(str.isalpha, words)):
            raise
    days = set()
    for translated in _in_english(words):
        with suppress(ValueError):
            days.add(_days_in(translated, "", year_first)[""])
    (day,) = days  # listopad is October in Croatian, and November in Polish
    return {"": day}, zone


def _days_in(words: list[str], text: str, year_first: bool) -> dict[str, str]:
    first, second, third = words
    if len(first) == 4 and first.isdecimal():
        return {"": _day(first, second, third)}
    if first in _MONTHS:
        return {"": _day(third, first, second)}
    year_first = year_first and len(third) <= 2
    if second in _MONTHS:
        return {"": _day(*((first, second, third) if year_first else (third, second, first)))}
    if not (numbers := _ALL_NUMBERS.search(text)):
        raise ValueError(text)
    may_start_with_year = len(third) == 2 and (year_first or numbers[2] == "-")
    if readings := dict(_readings(first, second, third, may_start_with_year)):
        return readings
    raise ValueError(text)


def _in_english(words: list[str]) -> Iterator[list[str]]:
    """A date's words with its month in English and no weekday, in each language that has them."""
    for months, weekdays in _calendars():
        fillers = weekdays | _FILLERS | _OTHER_FILLERS
        for at, word in enumerate(words):
            if word in months:  # "mar" can be the weekday and the month of one date
                translated = [*words[:at], months[word], *words[at + 1 :]]
                yield [w for i, w in enumerate(translated) if i == at or w not in fillers]


@cache
def _calendars() -> list[tuple[dict[str, str], set[str]]]:
    """Each language's months, with their English names, and its weekdays."""
    from babel.dates import get_day_names, get_month_names

    calendars = []
    for language in _LANGUAGES.split():
        months, weekdays = {"mrz": "march"}, set[str]()  # as Java and Windows write März
        for width, context in _FORMS:
            for number, name in get_month_names(width, context, language).items():
                word, english = _WORD.findall(name.lower())[-1], _MONTH_NAMES.split()[number - 1]
                months[word] = english
                # Programs cut names to three letters, which makes juin and juillet one word.
                months[word[:3]] = english if months.get(word[:3], english) == english else "?"
            for name in get_day_names(width, context, language).values():
                weekdays |= {w[:size] for w in _WORD.findall(name.lower()) for size in (3, None)}
        calendars.append((months, weekdays))
    return calendars


def _readings(a: str, b: str, c: str, may_start_with_year: bool) -> Iterator[tuple[str, str]]:
    for order, parts in zip(DATE_ORDERS, ((c, b, a), (c, a, b), (a, b, c)), strict=True):
        if order != "ymd" or may_start_with_year:
            with suppress(ValueError):
                yield order, _day(*parts)


def _day(year: str, month: str, day: str) -> str:
    if len(year) not in (2, 4) or year[:-2] == "00":
        raise ValueError(year)
    century = 0 if len(year) == 4 else 1900 if int(year) > 68 else 2000  # as POSIX has it
    return date(century + int(year), _MONTHS.get(month) or int(month), int(day)).isoformat()


def _named_zone(word: str) -> tzinfo:
    if word in _REGIONS:
        return ZoneInfo(f"America/{_REGIONS[word]}")
    return timezone(timedelta(hours=_HOURS_AHEAD[word])) if _HOURS_AHEAD[word] else UTC
