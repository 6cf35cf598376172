"""A JSON object whose values are still JSON, so that what is not rewritten keeps every digit."""

import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from contextlib import suppress

import msgspec
from msgspec import Raw

from crosswire.schemas.decoding import LARGEST_RECORD, RecordDecoder
from crosswire.schemas.events import name_of
from crosswire.schemas.refusal import Refusal

Members = dict[str, Raw]

NULL = Raw(b"null")
EMPTY = (NULL, Raw(b'""'))

encode = msgspec.json.Encoder(decimal_format="number").encode

# Confluent's wire format starts with a 0 and a schema's id, or with a 1 and its GUID.
_FRAME_SIZES = {b"\0": 5, b"\1": 17}
_STRING_OR_NON_FINITE = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|NaN|Infinity', re.DOTALL)
_AS_JSON = {b"NaN": b"null", b"Infinity": b"1e999"}
_object = msgspec.json.Decoder(Members).decode
_list = msgspec.json.Decoder(list[Raw]).decode
_scalar = msgspec.json.Decoder(str | int | float).decode
_record = RecordDecoder(Members).decode


def members_of(raw: bytes) -> Members:
    """Read a JSON object, even with a byte-order mark, a schema id or NaN, or encoded twice.

    Raises Refusal, or UnavailableError if it needs a Schema Registry that is unreachable.
    """
    if (size := _FRAME_SIZES.get(raw[:1])) and size < len(raw) <= LARGEST_RECORD:
        return _framed(raw[1:size], raw[size:])
    try:
        return _record(raw)
    except Refusal:
        if len(raw) > LARGEST_RECORD:
            raise
    text = raw.removeprefix(BOM_UTF8)
    if text.startswith(b'"{'):
        with suppress(ValueError):
            text = msgspec.json.decode(text, type=str).encode()
    return _record(with_json_numbers(text))


def _framed(schema_id: bytes, data: bytes) -> Members:
    if data.startswith(b"{"):
        with suppress(Refusal):  # Avro can start with the same byte
            return _record(with_json_numbers(data))
    from crosswire.schemas.schema_registry import as_json

    return _record(as_json(schema_id, data))


def with_json_numbers(text: bytes) -> bytes:
    """Rewrite what Python writes and JSON lacks: NaN as null, and Infinity as too large."""
    if b"NaN" in text or b"Infinity" in text:
        return _STRING_OR_NON_FINITE.sub(lambda found: _AS_JSON.get(found[0], found[0]), text)
    return text


def object_in(value: Raw | None) -> Members:
    """The members of a value, or none if it is not an object."""
    try:
        return _object(value) if value and bytes(value).startswith(b"{") else {}
    except (ValueError, RecursionError):
        return {}


def items_in(value: Raw) -> list[Raw]:
    """The items of a value, or none if it is not a list."""
    try:
        return _list(value)
    except (ValueError, RecursionError):
        return []


def text_of(value: Raw) -> str:
    """A string's text or a number's digits. Anything else is empty."""
    try:
        return name_of(_scalar(value))
    except ValueError:
        return ""


def value_at(members: Members, path: Sequence[str]) -> Raw:
    value = members.get(path[0], NULL)
    for name in path[1:]:
        value = object_in(value).get(name, NULL)
    return value


def value_of(members: Members, field: str) -> Raw:
    """A field's value where the detector looks for it: under its very name, else along its dots."""
    return members.get(field) or (value_at(members, field.split(".")) if "." in field else NULL)


def with_value(members: Members, field: str, value: object) -> Members:
    first, dot, rest = field.partition(".")
    if dot and field not in members and (inner := object_in(members.get(first))):
        field, value = first, with_value(inner, rest, value)
    return members | {field: Raw(encode(value))}


def with_defaults(members: Members, defaults: Members) -> Members:
    filled = members.copy()
    for name, value in defaults.items():
        if name not in members or members[name] in EMPTY:
            filled[name] = value
    return filled
