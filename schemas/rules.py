"""Rules files: laying a user's changes over the defaults, and naming each fault."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar, get_args, get_origin

import msgspec

from crosswire.schemas.decoding import in_plain_words
from crosswire.schemas.errors import FatalError
from crosswire.schemas.refusal import quote

KEEP_DEFAULTS = "..."
"""In a user's list, this item stands for the default list's items."""

S = TypeVar("S")


class RulesTable(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of a rules file. Its default values are in the shipped TOML, not in code."""


class RulesError(FatalError, ValueError):
    """Rules that cannot be used. Each fault starts with its setting."""

    def __init__(self, *faults: str) -> None:
        super().__init__("\n".join(faults))
        self.faults = faults


class Faults:
    """Gathers the faults of several checks, so that a person sees them all at once."""

    def __init__(self) -> None:
        self._faults: list[str] = []

    @contextmanager
    def collect(self) -> Iterator[None]:
        try:
            yield
        except RulesError as error:
            self._faults += error.faults

    def raise_any(self) -> None:
        if self._faults:
            raise RulesError(*self._faults)


def overlay(defaults: Any, changes: Any) -> Any:
    """Tables merge, `false` removes a default table or list, and any other value replaces."""
    if isinstance(changes, list):
        kept = defaults if isinstance(defaults, list) else []
        return [each for item in changes for each in (kept if item == KEEP_DEFAULTS else [item])]
    if not isinstance(changes, Mapping):
        return changes
    merged = dict(defaults) if isinstance(defaults, Mapping) else {}
    for name, change in changes.items():
        if change is False and isinstance(merged.get(name), dict | list):
            del merged[name]
        else:
            merged[name] = overlay(merged.get(name), change)
    return merged


def convert(table: object, shape: type[S], setting: str) -> S:
    """`table` as `shape`, or a RulesError with every fault in it."""
    try:
        return msgspec.convert(table, shape)
    except msgspec.ValidationError:
        raise RulesError(*_faults(table, shape, setting)) from None


def unknown_name(setting: str, name: str, known: Iterable[str], what: str = "setting") -> str:
    """The fault for a name that is not among `known`, with the nearest one."""
    from difflib import get_close_matches

    by_folded = {each.casefold(): each for each in sorted(known)}
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0)
    hint = f"; the nearest is {quote(by_folded[nearest[0]])}" if nearest else ""
    return f"{setting}: unknown {what} {quote(name)}{hint}"


def _faults(value: object, shape: Any, setting: str) -> Iterator[str]:
    try:
        msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        yield from list(_faults_within(value, shape, setting)) or [_fault(error, value, setting)]


def _fault(error: Exception, value: object, setting: str) -> str:
    problem = str(error)
    if problem.startswith("Expected"):
        expected = in_plain_words(problem).removesuffix(" or null")  # TOML has no null
        return f"{setting}: expected {expected}, got {quote(value)}"
    return f"{setting}: {problem}"


def _faults_within(value: object, shape: Any, setting: str) -> Iterator[str]:
    if get_origin(shape) is Annotated:
        shape = get_args(shape)[0]
    if get_args(shape)[1:] == (type(None),):  # an optional table
        shape = get_args(shape)[0]
    if isinstance(value, dict) and get_origin(shape) is dict:
        for name, member in value.items():
            yield from _faults(name, get_args(shape)[0], f"{setting}.{name}")
            yield from _faults(member, get_args(shape)[1], f"{setting}.{name}")
    elif isinstance(value, list) and get_origin(shape) is list:
        for index, member in enumerate(value):
            yield from _faults(member, get_args(shape)[0], f"{setting}[{index}]")
    elif isinstance(value, dict) and isinstance(shape, type) and issubclass(shape, msgspec.Struct):
        fields = {field.encode_name: field for field in msgspec.structs.fields(shape)}
        for name, member in value.items():
            if name in fields:
                yield from _faults(member, fields[name].type, f"{setting}.{name}")
            else:
                yield unknown_name(f"{setting}.{name}", name, fields)
        for name, field in fields.items():
            if field.required and name not in value:
                yield f"{setting}.{name}: expected a value, got nothing"
    elif isinstance(value, str) and (choices := get_args(shape)) and isinstance(choices[0], str):
        yield unknown_name(setting, value, choices, "value")
