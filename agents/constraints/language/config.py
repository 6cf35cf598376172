"""The `[constraints.language]` section of the rules file.

Wherever a list names things, an item can give several spellings of one: "dayjs | day.js".
"""

from typing import Annotated, Literal

from msgspec import Meta, field

from crosswire.schemas.rules import RulesTable

Role = Literal[
    "stop", "colon", "open", "close", "comma", "and", "or", "but",
    "must", "be", "never", "not", "instead_of", "over", "in_favor_of",
    "for", "in", "as", "with", "using", "to", "when", "narrowing", "turning", "unless", "only",
    "because", "such_as", "always", "everywhere", "maybe", "sparingly",
]  # fmt: skip
"""What a word does to the shape of a sentence."""

Verb = Literal[
    "use", "make", "consider", "allow", "avoid", "minimize", "replace", "keep", "plain", "also_noun"
]
"""What a verb says of its object."""

Trait = Literal[
    "filler", "packaging", "category", "vague", "benefit", "improving", "whole", "heading",
    "excess", "ordinary", "epithet", "suffix", "placing", "ordering", "ceiling", "floor",
    "praise", "idle", "measuring", "mark", "handing", "invoking", "supplying", "inspecting",
    "stressing", "softening", "undoing", "pointing", "overall", "determiner", "addressing",
    "reporting", "obliging", "verdict", "settling", "by_hand", "editing", "form", "permission",
    "holding", "adding", "keeping", "flouting", "reading", "fault", "choosing", "tier",
    "uninflected",
]  # fmt: skip
"""How much a word tells about what a rule means."""


class Job(RulesTable, frozen=True):
    """Something that a project does in one way, and the ways."""

    options: list[str]
    about: list[str] = field(default_factory=list)
    """Words that only restate the job, besides those of its name."""
    also: list[str] = field(default_factory=list)
    """Things with other uses too, which are options only in a rule that names the job."""
    coexist: bool = False
    """Whether projects often use several options, each in its own place."""


class Stance(RulesTable, frozen=True):
    """A question that rules answer in many wordings, and the words that give each answer away."""

    topic: list[str]
    """A rule is on the question if it has one of these words."""
    answers: list[str]
    """Here " | " separates the signs of one answer, which need not mean the same elsewhere.
    "not wait" is a ban on waiting."""


class Limit(RulesTable, frozen=True):
    """A quantity that rules put a number on."""

    units: list[str]
    of: list[str] = field(default_factory=list)
    """A number with one of the units is this quantity if the rule has one of these words."""
    names: list[str] = field(default_factory=list)
    """With one of these, the number needs no unit."""


class PointRules(RulesTable, frozen=True):
    """The part of `[constraints.lint]` that says how much evidence a finding needs."""

    error_points: int
    warning_points: int
    own_word_points: Annotated[int, Meta(ge=0)]


class LanguageRules(RulesTable, frozen=True):
    grammar: dict[Role, list[str]]
    verbs: dict[Verb, list[str]]
    words: dict[Trait, list[str]]
    aliases: dict[str, list[str]]
    acts: dict[str, list[str]]
    antonyms: dict[str, list[str]]
    capitalized: dict[str, str]
    practices: dict[str, list[str]]
    kinds: dict[str, list[str]]
    companions: dict[str, list[str]]
    rivals: dict[str, Job]
    variants: dict[str, Job]
    stances: dict[str, Stance]
    limits: dict[str, Limit]
    seconds: dict[str, int]
