"""JSON records into their types, within stated limits, or a Refusal that says what is wrong."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache, partial
from itertools import accumulate
from typing import Any, Generic, TypeVar

import msgspec

from crosswire.schemas.names import DELETED, bare, usual_names
from crosswire.schemas.refusal import Refusal, quote

LARGEST_RECORD = 1_000_000
DEEPEST_NESTING = 200
MOST_FIELDS = 10_000

_TOO_SHORT_TO_PASS_A_LIMIT = 2 * DEEPEST_NESTING
_MOST_NAMES_PASSED_OVER = 256
_NOT_PUNCTUATION = bytes(set(range(256)).difference(b'"[]{},'))
_AS_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")  # +1 and -1, as signed bytes
_MISSING = re.compile(r"Object missing required field `(.+)`")
_STEP = re.compile(r"\.(\w+)|\[(\d+)\]|\[\.\.\.\]")
_TYPE_NAMES = {"str": "text", "int": "a whole number", "float": "a number", "array": "a list"}
_TYPE_NAMES |= {"bool": "true or false", "object": "an object"}
_OTHER_FORMATS = {
    b"\x1f\x8b": "gzip data (compress with the producer's compression.type instead)",
    b"Obj\x01": "an Avro container file",
    b"\xc3\x01": "Avro in its single-object encoding",
    b"\xac\xed": "a serialized Java object",
    b"Struct{": "a Kafka Connect struct written by StringConverter (use JsonConverter)",
}
_is_usable_name = re.compile(r'[^"\\\x00-\x1f]{1,100}').fullmatch  # in a msgspec Struct
_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode

R = TypeVar("R")


class RecordDecoder(Generic[R]):
    """Decodes one type of record. A field's `Meta(description=…)` is what a refusal expects.

    Unknown fields are ignored, but another spelling of an optional field, such as `Topic`, is
    refused, so that the record is read again with that field in its place. Unless it is `strict`,
    a decoder takes a number that is sent as text.
    """

    def __init__(
        self,
        shape: type[R],
        float_hook: Callable[[str], object] | None = None,
        *,
        strict: bool = True,
    ) -> None:
        self._shape: Any = shape
        self._decoder = partial(msgspec.json.Decoder, float_hook=float_hook, strict=strict)
        self._decode: Callable[[bytes], R] = self._decoder(shape).decode
        self._decode_any_names = self._decode
        self._is_users_class = not strict
        if isinstance(shape, msgspec.StructMeta):
            fields = msgspec.structs.fields(self._shape)
            self._own: set[str] = {field.encode_name for field in fields}
            optional = {field.encode_name for field in fields if not field.required}
            usual = [usual_names(name, "rationale" in optional) for name in optional]
            self._spellings: set[str] = set(map(bare, optional.union(*usual)))
            self._pass_over(set())

    def decode(self, raw: bytes) -> R:
        if len(raw) > _TOO_SHORT_TO_PASS_A_LIMIT:
            _check_limits(raw)
        try:
            try:
                return self._decode(raw)
            except msgspec.ValidationError as error:
                if not str(error).startswith("Object contains unknown field"):
                    raise
            self._check_names(_members(raw).keys() - self._own - self._passed_over)
            return self._decode_any_names(raw)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise _refusal(raw, self._shape, error) from None

    def _check_names(self, new: set[str]) -> None:
        """Look at an unknown name when it first comes, so that later records cost no more."""
        for name in new:
            if name == DELETED or bare(name) in self._spellings:
                raise Refusal(name, "a field's own name", "another spelling")
        usable = set(filter(_is_usable_name, new))
        if usable and len(self._passed_over) + len(usable) <= _MOST_NAMES_PASSED_OVER:
            self._pass_over(self._passed_over | usable)

    def _pass_over(self, names: set[str]) -> None:
        self._passed_over = names
        fields = [
            (f"_unknown_{number}", msgspec.Raw, msgspec.field(name=name, default=None))
            for number, name in enumerate(names)
        ]
        options: Any = {"bases": (self._shape,), "kw_only": True, "forbid_unknown_fields": True}
        decode = self._decoder(msgspec.defstruct(self._shape.__name__, fields, **options)).decode
        if names and self._is_users_class:  # whose instances must show no fields but their own
            decode = partial(_checked, decode, self._decode_any_names)
        self._decode = decode


def _checked(check: Callable[[bytes], object], decode: Callable[[bytes], R], raw: bytes) -> R:
    check(raw)
    return decode(raw)


def as_record(event: Mapping[str, object] | str | bytes) -> bytes:
    """An event as the JSON bytes that a topic would carry."""
    if isinstance(event, bytes):
        return event
    if isinstance(event, str):
        return event.encode(errors="surrogatepass")
    try:
        raw = _encode(event)
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise Refusal("record", "values that JSON can hold", f"another kind ({error})") from None
    if b"null" in raw:  # which is how NaN was just written, rightly, but the infinities too
        _check_limits(raw)
        for field, number in _infinities(event, ""):
            raise Refusal.of(field, "a finite number", number)
    return raw


def _as_dict(value: object) -> dict[Any, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(type(value).__name__)
    return dict(value)


_encode = msgspec.json.Encoder(decimal_format="number", enc_hook=_as_dict).encode


def _infinities(value: object, path: str) -> Iterator[tuple[str, float]]:
    if isinstance(value, float) and math.isinf(value):
        yield path.lstrip("."), value
    elif isinstance(value, Mapping):
        for name, member in value.items():
            yield from _infinities(member, f"{path}.{name}")
    elif isinstance(value, list | tuple):
        for index, member in enumerate(value):
            yield from _infinities(member, f"{path}[{index}]")


def _check_limits(raw: bytes) -> None:
    if len(raw) > LARGEST_RECORD:
        raise Refusal("record", f"at most {LARGEST_RECORD:,} bytes", f"{len(raw):,}")
    if len(raw) < MOST_FIELDS and raw.count(b"[") + raw.count(b"{") <= DEEPEST_NESTING:
        return
    structure = _punctuation_outside_strings(raw)
    if (fields := structure.count(b",") + 1) > MOST_FIELDS:
        raise Refusal("record", f"at most {MOST_FIELDS:,} fields and list items", f"{fields:,}")
    steps = memoryview(structure.translate(_AS_STEPS, b",")).cast("b")
    if max(accumulate(steps, initial=0)) > DEEPEST_NESTING:
        raise Refusal("record", f"at most {DEEPEST_NESTING} levels of nesting", "more")


def _punctuation_outside_strings(raw: bytes) -> bytes:
    """Return a record's brackets and commas. A regular expression takes ten times as long."""
    unescaped = raw.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in raw else raw
    punctuation = unescaped.translate(None, _NOT_PUNCTUATION).replace(b'""', b"")
    return b"".join(punctuation.split(b'"')[::2])


def _refusal(raw: bytes, shape: object, error: Exception) -> Refusal:
    problem, field = _split(error)
    if missing := _MISSING.match(problem):
        field = f"{field}.{missing[1]}".removeprefix("record.")
        return Refusal.missing(field, _description(shape, field) or "a value")
    if not raw.strip():
        return Refusal("record", "a JSON object", "an empty record")
    for start, kind in _OTHER_FORMATS.items():
        if raw.startswith(start):
            return Refusal("record", "a JSON object", f"what seems to be {kind}")
    try:
        document = msgspec.json.decode(raw)
    except UnicodeDecodeError:
        return Refusal("record", "UTF-8 text", quote(raw.decode(errors="backslashreplace")))
    except msgspec.ValidationError:
        return Refusal(field, "a finite number", "one out of range")
    except msgspec.DecodeError as malformed:
        text = quote(raw.decode(errors="backslashreplace"))
        return Refusal("record", "a JSON object", f"{text} ({malformed})")
    if not isinstance(document, dict):
        return Refusal.of("record", "a JSON object", document)
    expected = _description(shape, field) or in_plain_words(problem)
    try:
        return Refusal.of(field, expected, _value_at(document, field))
    except (LookupError, TypeError, AttributeError):  # the document kept only the later value
        return Refusal(field, expected, "another value, in a field that is given twice")


def _split(error: Exception) -> tuple[str, str]:
    """msgspec's message as the problem and the field that has it."""
    problem, _, path = str(error).partition(" - at `$")
    return problem, path.strip(".`") or "record"


def in_plain_words(problem: str) -> str:
    """What a msgspec message expects, without Python's names for types."""
    expected = problem.removeprefix("Expected ").partition(", got")[0].replace(" | ", " or ")
    return re.sub(r"\w+", lambda word: _TYPE_NAMES.get(word[0], word[0]), expected).replace("`", "")


def _value_at(value: Any, field: str) -> object:
    for name, index in _STEP.findall(f".{field}"):
        if not name and not index:  # msgspec does not say which entry of a mapping
            break
        value = value.get(name, value) if name else value[int(index)]
    return value


_schema_of = cache(msgspec.json.schema)


@lru_cache(maxsize=256)  # a broken producer sends the same fault again and again
def _description(shape: object, field: str) -> str | None:
    """The description nearest to `field` in the record's JSON Schema."""
    root = _schema_of(shape)

    def alternatives(schema: dict[str, Any]) -> list[dict[str, Any]]:
        if "$ref" in schema:
            return [schema, root["$defs"][schema["$ref"].rpartition("/")[2]]]
        return [schema, *(each for one in schema.get("anyOf", ()) for each in alternatives(one))]

    schemas = [root]
    for name, index in _STEP.findall(f".{field}"):
        inner = (
            schema.get("properties", {}).get(name)
            if name
            else schema.get("items" if index else "additionalProperties")
            for outer in schemas
            for schema in alternatives(outer)
        )
        schemas = [schema for schema in inner if isinstance(schema, dict)]
    described = (each.get("description") for one in schemas for each in alternatives(one))
    return next(filter(None, described), None)
