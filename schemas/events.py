"""What every event has, as it is sent (a record) and once it is decoded."""

import re
from collections.abc import Mapping
from typing import Annotated, Generic, TypeVar

import msgspec
from msgspec import Meta

from crosswire.schemas.refusal import Refusal
from crosswire.schemas.times import SPELLINGS

LONGEST_NAME = 1_000
_NAME = f"a non-empty string of at most {LONGEST_NAME:,} characters, or a number"
_SEPARATORS = re.compile(r"[\s_-]+")

Name = Annotated[
    Annotated[str, Meta(min_length=1, max_length=LONGEST_NAME)] | int | float,
    Meta(description=_NAME),
]
"""A key or an id as it is sent. Read it with `name_of`."""

Time = Annotated[str | float, Meta(description=SPELLINGS)]

T = TypeVar("T")


class _Digested(msgspec.Struct, kw_only=True, array_like=True, tag_field="#", gc=False):
    digest: str = ""


class Event(_Digested):
    """A decoded event: every value in its one normal form, so equal events have equal digests.

    A detector's `decode` leaves `id` empty if none was sent. The runner then fills in `digest`,
    and `id` with the same.
    """

    key: str
    time: float
    id: str


def name_of(value: str | float | None) -> str:
    """A `Name` as text: a number is taken as its digits, and an absent one is empty."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    return str(int(value) if value == int(value) else value)


def fold(word: str) -> str:
    """An enumerated value in normal form: case is ignored, and space, `-` and `_` are alike."""
    folded = word.strip().casefold()
    return folded if folded.isalnum() else _SEPARATORS.sub("_", folded)


class Choices(Generic[T]):
    """The values that an enumerated field may take, each with its meaning."""

    def __init__(self, field: str, meanings: Mapping[str, T]) -> None:
        self._field = field
        self._expected = f"one of {', '.join(meanings)}"
        self._meanings = {fold(word): meaning for word, meaning in meanings.items()} | {**meanings}

    def read(self, word: str | None) -> T:
        if word is None:
            raise Refusal.missing(self._field, self._expected)
        try:
            return self._meanings[word if word in self._meanings else fold(word)]
        except KeyError:
            raise Refusal.of(self._field, self._expected, word) from None
