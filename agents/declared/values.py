"""The values of an event's fields, in the one form in which rules compare them.

A number in text is a number, and `true` is the same as "true". A CSV file, in which everything is
text, therefore gives the alerts that its JSON gives.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from decimal import Decimal
from functools import lru_cache
from math import isfinite
from typing import Any

import msgspec
from xxhash import xxh3_64_hexdigest

from crosswire.schemas.dates import read_written
from crosswire.schemas.refusal import Refusal
from crosswire.schemas.times import SPELLINGS, flattened_time, read_any_time

Value = str | int | float
Fields = dict[str, Any]
"""An event's fields by their dotted paths. One that is missing, null or blank is left out."""

LONGEST_KEPT = 200
FIELD_NAME = re.compile(r'[^"\\\x00-\x1f]+')

_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d{1,3})?", re.ASCII)  # not 007 or +44
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+|,\d{3})", re.ASCII)  # 1,500 is ambiguous
_DIGITS = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)", re.ASCII)
_LARGEST_INT = 2**63
_AVRO_TYPES = {"string", "int", "long", "float", "double", "boolean"}
_BOOLEANS = {"true": True, "false": False}
_to_json = msgspec.json.Encoder(order="sorted").encode


def normalize(value: Any) -> Any:
    """Return a JSON value in normal form, or None if it says nothing."""
    kind = type(value)
    if kind is str:
        return _from_text(value) if len(value) <= LONGEST_KEPT else value.strip() or None
    if kind is int:
        return value if -_LARGEST_INT < value < _LARGEST_INT else str(value)
    if kind is float:
        return int(value) if value.is_integer() and abs(value) < _LARGEST_INT else value
    if kind is bool:
        return "true" if value else "false"  # since Python takes True for 1
    if kind is dict and len(value) == 1 and value.keys() <= _AVRO_TYPES:  # a union, in JSON
        return normalize(*value.values())
    return value


def normalize_keeping_text(value: Any) -> Any:
    """For a field whose characters a condition looks at, so that "1.10" does not become 1.1."""
    normal = normalize(value)
    is_respelled = type(value) is str and type(normal) in (int, float) and str(normal) != value
    return value.strip() if is_respelled else normal


@lru_cache(maxsize=4_096)
def _from_text(text: str) -> Value | None:
    text = text.strip()
    if "," in text and _GROUPED.fullmatch(text):
        text = text.replace(",", "")
    if number := _NUMBER.fullmatch(text):
        parsed = float(text) if number[2] or number[3] else int(text)
        if isfinite(parsed):
            normal: Value = normalize(parsed)
            return normal
    return text.lower() if text.lower() in _BOOLEANS else text or None


def as_number(value: Any, field: str) -> float:
    """Return a field's value as a number, or refuse the event."""
    if type(value) is int or type(value) is float:
        return value
    if isinstance(value, str) and _DIGITS.fullmatch(value) and isfinite(number := float(value)):
        return number
    raise Refusal.of(field, "a number", as_json(value))


def as_time(value: Any, field: str, zone: tzinfo) -> float:
    """Return a field's value as epoch seconds, or refuse the event."""
    if isinstance(value, list | dict):
        with suppress(ValueError, TypeError, OverflowError):
            value = flattened_time(value)
    if not isinstance(value, str | int | float):
        raise Refusal.of(field, SPELLINGS, value)
    return read_any_time(value, zone, field)


def as_comparable(
    one: Any, field: str, other: Any, other_field: str, zone: tzinfo
) -> tuple[float, float]:
    """Return two fields' values as numbers or, if either is a written time, both as times."""
    one, other = _flattened(one), _flattened(other)
    if not (_is_written_time(one) or _is_written_time(other)):
        return as_number(one, field), as_number(other, other_field)
    # `--timezone` gives an event's own time an offset, and leaves its other times as they were.
    zone = next((each for each in map(_zone_of, (one, other)) if each not in (None, UTC)), zone)
    return as_time(one, field, zone), as_time(other, other_field, zone)


def _flattened(value: Any) -> Any:
    if type(value) is dict:
        with suppress(ValueError, TypeError, OverflowError):
            return flattened_time(value)
    return value


def _is_written_time(value: Any) -> bool:
    if isinstance(value, str) and not _DIGITS.fullmatch(value):
        with suppress(ValueError, OverflowError):
            return bool(_zone_of(value) or read_written(value))
    return False


def _zone_of(value: Any) -> tzinfo | None:
    try:
        return datetime.fromisoformat(value).tzinfo
    except (ValueError, TypeError):
        return None


def as_kept(value: Any) -> Value:
    """Return a value that is small enough to store, and still equals only what it equalled."""
    if type(value) is not str:
        if type(value) is int or type(value) is float:
            return value
        value = _to_json(value).decode()
    text: str = value
    if len(text) <= LONGEST_KEPT:
        return text
    return f"{text[:LONGEST_KEPT]}… ({xxh3_64_hexdigest(text.encode())})"


def as_json(value: Any) -> Any:
    """Return a value as an alert's `detail` has it."""
    return _BOOLEANS.get(value, value) if type(value) is str else value


def as_words(value: Any) -> str:
    """Return a value as an alert's reason has it."""
    if isinstance(value, float):
        text = f"{value:.15g}"
        return f"{Decimal(text):f}" if 1e-12 < abs(value) < 1e-4 else text  # such as a coin's price
    if isinstance(value, list):
        *others, last = [as_words(each) for each in value] or ["nothing"]
        return f"{', '.join(others)} and {last}" if others else last
    if isinstance(value, dict):
        return as_words([f"{as_words(each)} from {name}" for name, each in value.items()])
    return "nothing" if value is None else str(as_kept(normalize_keeping_text(value)))
