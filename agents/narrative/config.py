"""The `narrative` section of a rules file. The shipped TOML explains each setting."""

from typing import Annotated, Literal

from msgspec import Meta, field

from crosswire.schemas.alerts import Severity
from crosswire.schemas.events import LONGEST_NAME
from crosswire.schemas.rules import RulesTable

Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
Points = Annotated[float, Meta(ge=0, le=1_000)]
Level = Annotated[float, Meta(ge=0, le=100)]
DayCount = Annotated[int, Meta(ge=1, le=3_660)]
WordCount = Annotated[int, Meta(ge=0, le=20)]
GapPoints = Annotated[int, Meta(ge=0, le=1_000)]
StoryScore = Annotated[float, Meta(gt=0, le=100_000)]
TopicName = Annotated[str, Meta(min_length=1, max_length=LONGEST_NAME)]


class DayRules(RulesTable, frozen=True):
    recent: DayCount
    baseline: DayCount
    least_baseline: DayCount
    kept: DayCount
    derived_middle: Level
    derived_scale: Points
    weekend: list[Weekday] = field(default_factory=list)


class TrendRules(RulesTable, frozen=True):
    persistent_matches: DayCount
    spike_rise: Points
    drop_fall: Points
    low_under: Level
    derived_high_from: Level
    derived_low_under: Level
    warning_from: Points
    critical_from: Points


class ScoreRules(RulesTable, frozen=True):
    per_intensity: Points
    per_actor_tier: Points
    flow_word: Points
    policy_word: Points
    escalated_base: Points
    escalated_bonus: Points
    axes_factors: Annotated[list[Points], Meta(min_length=1)]
    conflict_factor: Points
    strong_gap_bonus: Points


class GapTest(RulesTable, frozen=True):
    by: Points
    points: GapPoints


class GapRules(RulesTable, frozen=True):
    from_average: GapTest
    above_previous: GapTest
    persistent_swing: GapTest
    score_above_previous: GapTest
    moderate_from: Annotated[int, Meta(ge=1)]
    strong_from: Annotated[int, Meta(ge=1)]


class VideoRules(RulesTable, frozen=True):
    final_from: Points
    actor_tier_from: Points
    conflict_final_from: Points
    intensity_from: Points


class StoryRules(RulesTable, frozen=True):
    enabled: bool
    least_headlines: Annotated[int, Meta(ge=2)]
    common_word_factor: Annotated[float, Meta(ge=0, le=1)]
    info_from: StoryScore
    alone_from: StoryScore
    warning_from: StoryScore
    critical_from: StoryScore
    small_day: Annotated[int, Meta(ge=1)]
    again_from: Annotated[float, Meta(ge=1)]
    turn_from: Annotated[int, Meta(ge=2)]
    quiet_days: Annotated[int, Meta(ge=0, le=3_660)]
    kept_headlines: Annotated[int, Meta(ge=0)]
    ignored: list[str] = field(default_factory=list)
    ignored_verbs: list[str] = field(default_factory=list)
    common: list[str] = field(default_factory=list)
    everyday: list[str] = field(default_factory=list)
    broad: list[str] = field(default_factory=list)
    parts_of_names: list[str] = field(default_factory=list)
    beside_names: list[str] = field(default_factory=list)
    routine: list[str] = field(default_factory=list)
    counted_as: dict[str, str] = field(default_factory=dict)


class ActorRules(RulesTable, frozen=True):
    tier: Annotated[float, Meta(ge=0, le=1)]
    names: list[str]


class SignalRules(RulesTable, frozen=True):
    flow: list[str] = field(default_factory=list)
    policy: list[str] = field(default_factory=list)
    axes: dict[str, list[str]] = field(default_factory=dict)
    actors: dict[str, ActorRules] = field(default_factory=dict)


class TopicRules(RulesTable, frozen=True):
    otherwise: TopicName
    try_first: list[str] = field(default_factory=list)
    keywords: dict[TopicName, list[str]] = field(default_factory=dict)
    unless: dict[str, list[str]] = field(default_factory=dict)


class ConceptRules(RulesTable, frozen=True):
    terms: list[str]
    exclusions: list[str] = field(default_factory=list)
    unless: dict[str, list[str]] = field(default_factory=dict)


class OddsRules(RulesTable, frozen=True):
    good_news: str | None = None
    bad_news: str | None = None
    rise: str | None = None
    fall: str | None = None
    unless: str | None = None
    also: dict[str, str] | None = None
    least_probability: Annotated[float, Meta(ge=0, le=1)] = 0


class PatternRules(RulesTable, frozen=True):
    first: str | list[str]
    second: str | list[str]
    severity: Severity = "warning"
    at_odds: OddsRules | None = None


class ConcessionRules(RulesTable, frozen=True):
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    outweighs: list[str] = field(default_factory=list)
    awaiting: list[str] = field(default_factory=list)
    awaited: list[str] = field(default_factory=list)
    supposing: list[str] = field(default_factory=list)
    unmoved: list[str] = field(default_factory=list)
    restraining: list[str] = field(default_factory=list)
    moves: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    drives: list[str] = field(default_factory=list)
    turns: list[str] = field(default_factory=list)
    stops: list[str] = field(default_factory=list)


class NegationRules(RulesTable, frozen=True):
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    exclusions: list[str] = field(default_factory=list)


class GrammarRules(RulesTable, frozen=True):
    words_between: WordCount
    stops: list[str] = field(default_factory=list)
    fillers: list[str] = field(default_factory=list)
    nouns: list[str] = field(default_factory=list)
    forms: dict[str, list[str]] = field(default_factory=dict)


class NarrativeRules(RulesTable, frozen=True):
    idle_days: Annotated[float, Meta(gt=0, le=36_600)]
    days: DayRules
    trends: TrendRules
    scores: ScoreRules
    gap: GapRules
    video: VideoRules
    stories: StoryRules
    topics: TopicRules
    grammar: GrammarRules
    signals: SignalRules = field(default_factory=SignalRules)
    negation: NegationRules = field(default_factory=NegationRules)
    concession: ConcessionRules = field(default_factory=ConcessionRules)
    lists: dict[str, list[str]] = field(default_factory=dict)
    concepts: dict[str, ConceptRules] = field(default_factory=dict)
    patterns: dict[str, PatternRules] = field(default_factory=dict)
