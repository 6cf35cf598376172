"""The `[hunts]` section of the rules. The shipped TOML says what each setting means."""

from math import inf
from typing import Annotated

from msgspec import Meta

from crosswire.schemas.rules import RulesTable

_Count = Annotated[int, Meta(ge=1)]
_Share = Annotated[float, Meta(ge=0, le=1)]
_Speed = Annotated[float, Meta(ge=0)]
_Text = Annotated[str, Meta(min_length=1, max_length=1_000)]


class Condition(RulesTable, frozen=True, kw_only=True):
    """What an observation must show. A bound that is left out does not apply."""

    speed_from: _Speed = 0
    speed_under: _Speed = inf
    aggression_from: _Share = 0
    aggression_under: Annotated[float, Meta(ge=0)] = inf
    targeting: bool | None = None


class BehaviorRow(Condition, frozen=True):
    order: float
    category: str


class Category(RulesTable, frozen=True):
    contradicted_by: list[str]
    conclusion: _Text


class Instrument(RulesTable, frozen=True):
    """Equipment whose reading implies a category of behavior."""

    name: _Text
    trust: _Text
    readings: dict[str, list[_Text]]


class Unit(RulesTable, frozen=True):
    spellings: list[str]
    zero: float = 0
    per_unit: Annotated[float, Meta(gt=0)] = 1


class Gauge(RulesTable, frozen=True):
    """Equipment whose number can show an effect that only some entities cause."""

    name: _Text
    trust: _Text
    effect: str
    label: _Text
    conclusion: _Text
    units: dict[str, Unit] = {}  # noqa: RUF012 (msgspec copies it)
    effect_from: float = -inf
    effect_under: float = inf
    least: float = -inf
    most: float = inf


class Witnesses(RulesTable, frozen=True):
    enough: _Count
    decider: str
    decider_counts_as: _Count


class Texts(RulesTable, frozen=True):
    against_behavior: _Text
    against_entity: _Text
    no_conflict: _Text


class HuntsRules(RulesTable, frozen=True):
    idle_days: Annotated[float, Meta(gt=0, le=36_500)]
    most_events: _Count
    reorder_minutes: Annotated[float, Meta(ge=0)]
    targeting_from: _Share
    visibilities: list[_Text]
    otherwise: str
    speeds: dict[str, _Speed]
    aggressions: dict[str, _Share]
    behavior: dict[str, BehaviorRow]
    traits: dict[str, Condition]
    witnesses: Witnesses
    categories: dict[str, Category]
    instruments: dict[str, Instrument]
    gauges: dict[str, Gauge]
    entities: dict[str, dict[str, bool]]
    texts: Texts
