"""The `finance` section of a rules file. The shipped TOML explains each setting."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, field

from crosswire.agents.finance.events import Level
from crosswire.schemas.rules import RulesTable

ConflictType = Literal["topology_conflict", "severity_conflict", "value_update"]
Percent = Annotated[float, Meta(ge=0, le=1e9)]
Fall = Annotated[float, Meta(ge=0, le=100)]
Probability = Annotated[float, Meta(ge=0, le=1)]
Whole = Annotated[int, Meta(ge=1, le=10**12)]
Words = list[str]
Ratio = Annotated[str, Meta(pattern=r"^\d{1,6}(/[1-9]\d{0,5})?$")]
WordClass = Literal[
    "a", "after_being", "age", "all", "and", "any", "any_child", "any_more", "aside", "at", "be",
    "besides", "beyond", "born", "bound", "but", "by", "condition", "correction", "diagnosed",
    "down", "figure", "filler", "from", "future", "got", "had", "has", "have", "hedge", "i",
    "idiom", "if", "in_total", "intent", "it", "joke", "last", "lasting", "left", "lifelong",
    "link", "mine", "modifier", "more", "my", "needs_balance", "needs_rate", "needs_subject",
    "newborn", "not", "now", "of", "of_a_couple", "on", "or", "outgoing", "owed", "parent_of",
    "partly", "partner", "past", "pause", "person", "question", "quote", "recent", "reported",
    "role", "saved", "sets_a_time", "side", "span", "stands_alone", "stop", "the", "there", "they",
    "to", "to_me", "treatment", "unit", "up", "used_to", "was", "with", "years_old",
]  # fmt: skip
Mark = Literal[
    "additional", "also", "balance", "changed", "did", "doubtful", "exception", "gerund", "habit",
    "hardship", "impersonal", "infinitive", "instalment", "interest", "joint", "laughter",
    "loose_money", "make_believe", "mended", "mind", "misfortune", "money_matter", "month", "net",
    "not_money", "notice", "of_work", "one_of_several", "one_payment", "participle", "passive",
    "reassuring", "sequel", "spending", "tackles", "trifle", "unforeseen", "wrongdoer", "yes",
    "brief", "deliberate", "only_of_work", "bodily", "numbered", "of_a_kind", "winnings",
    "weekly_hours", "narrows", "recurs", "in_effect", "brand", "irregular_past", "asks_for_help",
    "typo",
]  # fmt: skip


class Period(RulesTable, frozen=True):
    words: Words
    in_a_year: Whole | None = None


class AmountRules(RulesTable, frozen=True):
    fillers: Words
    numbers: dict[str, Annotated[int, Meta(ge=0, le=99)]]
    scales: dict[str, Whole]
    currencies: dict[str, Words]
    periods: dict[str, Period]
    shorthands: dict[str, str]


class FieldRules(RulesTable, frozen=True):
    kind: Literal["amount", "count", "word", "any"] = "any"
    aliases: Words = field(default_factory=list)
    per: str | None = None
    names_for_some: Words = field(default_factory=list)
    not_in_names: Words = field(default_factory=list)
    values: dict[str, Words] = field(default_factory=dict)


class Answers(RulesTable, frozen=True):
    none: Words
    some: Words
    not_asked: Words


class Transition(RulesTable, frozen=True, rename={"from_": "from"}):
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


class Presumption(RulesTable, frozen=True):
    value: str
    given: Words
    even_if_none: bool = False


class EmergencyRules(RulesTable, frozen=True):
    first: str


class UnconfirmedRules(RulesTable, frozen=True):
    differs_by: Percent
    trusts_model: bool


class DeclineRules(RulesTable, frozen=True):
    fields: Words
    down_more_than: Fall
    days: Annotated[float, Meta(gt=0, le=3_660)]


class AmountWords(RulesTable, frozen=True):
    nouns: Words = field(default_factory=list)
    parts: dict[str, Words] = field(default_factory=dict)
    bought_with: dict[str, Words] = field(default_factory=dict)
    verbs: Words = field(default_factory=list)
    weak_verbs: Words = field(default_factory=list)
    hints: Words = field(default_factory=list)
    holdings: Words = field(default_factory=list)
    rises: Words = field(default_factory=list)
    falls: Words = field(default_factory=list)
    adds: Words = field(default_factory=list)
    takes: Words = field(default_factory=list)
    ends: Words = field(default_factory=list)
    gone: Words = field(default_factory=list)
    implied_by: Words = field(default_factory=list)
    least: Annotated[int, Meta(ge=0)] = 0
    least_for_certain: Annotated[int, Meta(ge=0)] = 0
    least_balance: dict[str, Annotated[int, Meta(ge=0)]] = field(default_factory=dict)
    mention_is_some: bool = False
    is_paid: bool = False
    needs_owner: bool = False


class StatusWords(RulesTable, frozen=True):
    states: Words = field(default_factory=list)
    events: Words = field(default_factory=list)
    things: Words = field(default_factory=list)
    lasts: bool = False
    is_a_setback: bool = False
    takes_no_object: bool = False
    vague: bool = False
    leads_to: str | None = None
    denied: str | None = None
    ended: str | None = None
    denial_replaces: Words = field(default_factory=list)
    yields_to: Words = field(default_factory=list)


class AgeWords(RulesTable, frozen=True):
    field: str
    least: int
    most: int


class ChildWords(RulesTable, frozen=True):
    field: str
    most: int
    nouns: dict[str, Annotated[int, Meta(ge=1)]]
    ordinals: dict[str, Annotated[int, Meta(ge=1)]]


class ClueWords(RulesTable, frozen=True):
    field: str | Words
    value: str = "none"
    sum: Literal["adds", "takes", "is", "reaches", "was", "scales", "cuts"] | None = None
    says: Words = msgspec.field(default_factory=list)
    grants: Words = msgspec.field(default_factory=list)
    suggests: Words = msgspec.field(default_factory=list)
    about: Words = msgspec.field(default_factory=list)
    first: Words = msgspec.field(default_factory=list)
    then: Words = msgspec.field(default_factory=list)
    unless: Words = msgspec.field(default_factory=list)
    of_anyone: bool = False

    @property
    def fields(self) -> Words:
        return [self.field] if isinstance(self.field, str) else self.field


class ClassifierRules(RulesTable, frozen=True):
    states_from: Probability
    asks_from: Probability
    doubts_under: Probability


class SentenceRules(RulesTable, frozen=True):
    ignored: Words
    often_misspelt: Words
    spellings: dict[str, str]
    words: dict[WordClass, Words]
    marks: dict[Mark, Words]
    shares: dict[str, Ratio]
    factors: dict[str, Ratio]
    age: AgeWords
    children: ChildWords
    amounts: dict[str, AmountWords]
    lists: dict[str, Words]
    clues: dict[str, ClueWords]
    statuses: dict[str, dict[str, StatusWords]]
    classifier: ClassifierRules | None = None


class FinanceRules(RulesTable, frozen=True):
    answers: Answers
    amounts: AmountRules
    fields: dict[str, FieldRules]
    transitions: dict[str, Transition]
    unconfirmed_change: UnconfirmedRules
    presumed: dict[str, Presumption] = field(default_factory=dict)
    financial_emergency: EmergencyRules | None = None
    gradual_decline: DeclineRules | None = None
    sentences: SentenceRules | None = None
