"""What each of a detector's fields takes, as the types of its records tell."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal, get_args

from msgspec import inspect

Kind = Literal["name", "text", "value", "any", "nested"]
"""A name is a key or an id, and a value is a number or a truth."""


def record_types(annotation: Any) -> tuple[Any, ...]:
    """The type of each kind of record that a detector's `record_type` allows."""
    return get_args(annotation) or (annotation,)


@lru_cache(maxsize=64)
def fields_of(annotation: Any) -> list[tuple[inspect.Field, ...]]:
    """The fields of each kind of record."""
    types = map(inspect.type_info, record_types(annotation))
    return [each.fields for each in types if isinstance(each, inspect.StructType)]


def kind_of(annotation: inspect.Type) -> Kind:
    types = list(_alternatives(annotation))
    if any(isinstance(each, inspect.StrType) and each.max_length for each in types):
        return "name" if any(isinstance(each, inspect.IntType) for each in types) else "text"
    if any(isinstance(each, inspect.AnyType | inspect.RawType) for each in types):
        return "any"
    containers = inspect.CollectionType | inspect.DictType | inspect.StructType
    if any(isinstance(each, containers) for each in types):
        return "nested"
    plain = inspect.StrType | inspect.LiteralType | inspect.NoneType
    return "text" if all(isinstance(each, plain) for each in types) else "value"


def _alternatives(annotation: inspect.Type) -> Iterator[inspect.Type]:
    if isinstance(annotation, inspect.Metadata):
        yield from _alternatives(annotation.type)
    elif isinstance(annotation, inspect.UnionType):
        for each in annotation.types:
            yield from _alternatives(each)
    else:
        yield annotation
