"""Facts about a person's finances: as they are sent, once decoded, and in alerts."""

from decimal import Decimal
from typing import Annotated, Any, Final, Literal, NotRequired, TypedDict

import msgspec
from msgspec import Meta

from crosswire.schemas.events import Event, Name, Time

LONGEST_TEXT = 10_000
LONGEST_FACT_NAME = 100
LONGEST_VALUE = 500
MOST_FACTS = 200
MOST_PARTS = 50
MOST_EXTRACTED = 20

Level = Literal["emergency", "warning", "minor"]
Number = int | Decimal

SOME: Final = "some"
"""The value that says the person has some, amount unknown. Having none is 0."""
UNNAMED: Final = "unnamed"
"""The part of an amount that is left beside those that sentences have named."""


class ExtractedFact(msgspec.Struct, gc=False):
    """A fact that a language model read from `text`."""

    field: str
    value: Annotated[str, Meta(max_length=LONGEST_VALUE)]
    quote: Annotated[str, Meta(max_length=LONGEST_VALUE)]
    changed: bool = False
    """The person says that it has just changed."""


class UserStateRecord(msgspec.Struct, gc=False):
    """What a person said, as facts or as text, or their request to be forgotten."""

    user: Name
    time: Time
    id: Name | None = None
    facts: Annotated[
        dict[str, Any] | None, Meta(description='an object of facts, such as {"income": "80k"}')
    ] = None
    text: Annotated[
        Annotated[str, Meta(max_length=LONGEST_TEXT)] | None,
        Meta(description=f"what the person typed, at most {LONGEST_TEXT:,} characters"),
    ] = None
    forget: Annotated[bool | str | None, Meta(description="true or false")] = None
    extracted: Annotated[
        Annotated[list[ExtractedFact], Meta(max_length=MOST_EXTRACTED)] | None,
        Meta(description="a list of the facts that a language model read from `text`"),
    ] = None


class Amount(msgspec.Struct, array_like=True, tag="a", frozen=True, gc=False):
    """A number that has a fraction or a currency. Any other is a plain int."""

    number: Number
    currency: str = ""


Part = int | str | Amount


class Parts(msgspec.Struct, array_like=True, tag="p", frozen=True, gc=False):
    """An amount in named parts, each a number or SOME."""

    by_name: dict[str, Part]


Value = int | str | Amount | Parts
"""A fact's value in normal form. Text is a word, or SOME."""


class Statement(Event):
    """A fact that is None was not asked."""

    facts: dict[str, Value | None]
    text: str


class Claim(msgspec.Struct, gc=False):
    """A fact that was read from text."""

    value: Value
    quote: str
    doubt: str = ""
    """Why it may be about something other than the known value."""
    completes: bool = False
    """It is the total of which only parts were known, and so is no change."""
    scope: str = ""
    bound: str = ""
    """Where the words give only a limit to the value: "at most" or "at least" it."""
    is_news: bool = False
    """It is a setback that is told as having happened, unlike "I am unemployed"."""
    is_classified: bool = False
    """Only the classifier has read it, so it is too unsure to be a field's first value."""
    mends_a_typo: bool = False
    """It stands for a first value that was mistyped, so nothing has happened to the person."""


class StatementWithClaims(Statement, tag="Statement", dict=True, gc=True):
    """Its `claims` are no field, and so not in its digest: a model may answer a retry otherwise."""


class Forget(Event):
    pass


Shown = float | str | bool | None
"""A value in an alert: a number, a word, true for some, or null if it was skipped."""


class ConflictDetail(TypedDict):
    field: str
    previous: Shown
    current: Shown
    change_pct: float | None
    level: Level
    priority_shift: list[str] | None
    is_correction: bool
    conflicts_detected: bool
    previous_currency: NotRequired[str]
    currency: NotRequired[str]
    new_parts: NotRequired[list[str]]
    question: NotRequired[str]
    quote: NotRequired[str]
    bound: NotRequired[str]


class EmergencyDetail(TypedDict):
    fields: list[str]
    priority_shift: list[str]
    quote: NotRequired[str]


class DeclineDetail(TypedDict):
    field: str
    peak: float
    current: float
    change_pct: float
    quote: NotRequired[str]


class ForgottenDetail(TypedDict):
    pass
