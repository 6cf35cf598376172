"""The `finance` section of a rules file. The shipped TOML explains each setting."""

from typing import Annotated, Literal

from msgspec import Meta, field

from crosswire.schemas.rules import Settings
from crosswire.schemas.user_states import Level

ConflictType = Literal["topology_conflict", "severity_conflict", "value_update"]
Percent = Annotated[float, Meta(ge=0, le=1e9)]
Fall = Annotated[float, Meta(ge=0, le=100)]
Whole = Annotated[int, Meta(ge=1, le=10**12)]
Words = list[str]


class Period(Settings):
    words: Words
    in_a_year: Whole | None = None


class AmountRules(Settings):
    fillers: Words
    numbers: dict[str, Annotated[int, Meta(ge=0, le=99)]]
    scales: dict[str, Whole]
    currencies: dict[str, Words]
    periods: dict[str, Period]
    shorthands: dict[str, str]


class FieldRules(Settings):
    kind: Literal["amount", "count", "word", "any"] = "any"
    aliases: Words = field(default_factory=list)
    per: str | None = None
    names_for_some: Words = field(default_factory=list)
    values: dict[str, Words] = field(default_factory=dict)


class Answers(Settings):
    none: Words
    some: Words
    not_asked: Words


class Transition(Settings, rename={"from_": "from"}):
    field: str | Words
    type: ConflictType = "topology_conflict"
    from_: list[str | int] | None = None
    not_from: list[str | int] | None = None
    to: list[str | int] | None = None
    not_to: list[str | int] | None = None
    new_part: bool = False
    down_more_than: Fall | None = None
    down_at_least: Fall | None = None
    up_more_than: Percent | None = None
    up_at_least: Percent | None = None
    level: Level | None = None
    priority_shift: Words | None = None


class EmergencyRules(Settings):
    first: str


class DeclineRules(Settings):
    fields: Words
    down_more_than: Fall
    days: Annotated[float, Meta(gt=0, le=3_660)]


class FinanceRules(Settings):
    answers: Answers
    amounts: AmountRules
    fields: dict[str, FieldRules]
    transitions: dict[str, Transition]
    financial_emergency: EmergencyRules | None = None
    gradual_decline: DeclineRules | None = None
