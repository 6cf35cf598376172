"""Finds a field by its dotted path, and builds the struct that decodes only such fields.

A dot goes into an object or a list, or is part of a name, as in a table's columns and in
`labels.app.kubernetes.io/name`. The whole name is tried first, and then the shortest that is there.
"""

from collections.abc import Callable, Iterator, Mapping, Set
from functools import cache
from operator import attrgetter
from typing import Any

import msgspec

from crosswire.agents import Refusal

Getter = Callable[[Any], Any]

_NOT_AN_OBJECT = list[Any] | str | float | bool | None


class OneOfEach(list[Any]):
    """What each object of a list has under one name, as opposed to a field that is a list."""


def struct_for(name: str, types: Mapping[str, Any], required: Set[str]) -> type[Any]:
    """Return the type of a record that has these paths. `getter` reads its instances."""

    @cache
    def struct_at(prefix: str) -> type[Any]:
        own = {p.removeprefix(prefix): kind for p, kind in types.items() if p.startswith(prefix)}
        on_the_way = [first for path in own for first, _ in _splits(path) if first not in own]
        objects = {first: struct_at(f"{prefix}{first}.") | _NOT_AN_OBJECT for first in on_the_way}
        fields = [
            (_attribute(path), kind, msgspec.field(name=path))
            if not prefix and path in required and "." not in path
            else (_attribute(path), kind, msgspec.field(name=path, default=None))
            for path, kind in (own | objects).items()
        ]
        return msgspec.defstruct(f"{name}.{prefix}"[:-1], fields, kw_only=True, gc=False)

    return struct_at("")


@cache
def getter(path: str, kind: Any = Any) -> Getter:
    """Return what gives a path's value in a struct or in plain JSON, or None.

    It refuses a value that is not of `kind`, as the decoder has done for a struct's.
    """

    @cache
    def walker(tail: str) -> Getter:
        ways = [(first, walker(rest)) for first, rest in _splits(tail)]
        in_dict = dict.get, tail, ways
        in_struct = getattr, _attribute(tail), [(_attribute(first), on) for first, on in ways]
        first, _, rest = tail.partition(".")
        index = int(first) if first.isdecimal() else None

        def walk(within: Any) -> Any:
            if (sort := type(within)) is list:
                return in_list(within)
            read, whole, onward = in_dict if sort is dict else in_struct
            if (value := read(within, whole, None)) is not None:
                return checked(value) if sort is dict else value
            for name, go_on in onward:
                inner = read(within, name, None)
                if inner is not None and (value := go_on(inner)) is not None:
                    break
            return value

        def in_list(items: list[Any]) -> Any:
            """A number picks an item, and a name gives the list of what the items have there."""
            if index is None:
                return checked(_joined([each for each in map(walk, items) if each is not None]))
            item = items[index] if index < len(items) else None
            return walker(rest)(item) if rest else checked(item)

        return walk

    def checked(value: Any) -> Any:
        try:
            return value if kind is Any else msgspec.convert(value, kind)
        except msgspec.ValidationError:
            raise Refusal.of(path, "one short text or number", value) from None

    return walker(path)


def record_getter(path: str, kind: Any) -> Getter:
    """The same for a type from `struct_for` alone, which is quicker if the path has no dot."""
    return getter(path, kind) if "." in path else attrgetter(_attribute(path))


def _joined(values: list[Any]) -> list[Any] | None:
    items = [item for value in values for item in (value if isinstance(value, list) else [value])]
    return (items if list in map(type, values) else OneOfEach(items)) or None


def _splits(path: str) -> Iterator[tuple[str, str]]:
    return ((path[:at], path[at + 1 :]) for at, letter in enumerate(path) if letter == ".")


def _attribute(name: str) -> str:
    """A field's name can be any text, and an attribute's cannot."""
    return f"field_{name.encode().hex()}"
