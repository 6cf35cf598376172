"""Two rules ask for different things where only one can be had."""

import re
from itertools import product

from crosswire.agents.constraints.language.assignments import Assignment
from crosswire.agents.constraints.language.jobs import Choice, Jobs
from crosswire.agents.constraints.language.limits import Amount
from crosswire.agents.constraints.language.relations import (
    Finding,
    Kind,
    Relation,
    Thresholds,
    nested,
    overlap,
)
from crosswire.agents.constraints.language.words import NO_TERMS, Terms, Word, dice, spell

_PLACEHOLDER = re.compile(r"<[^<>]*>|\{[^{}]*\}|\[[^\[\]]*\]")
_ARGUMENTS = re.compile(r"(?<=\w)\(.*")


def rival_options(first: Choice, second: Choice, thresholds: Thresholds) -> Finding:
    """The relation of two choices of rival options for one job, or why they have none."""
    words = f"{first.option.text} and {second.option.text} are rivals for {first.job.name}"
    if _makes_room(first, second) or _makes_room(second, first):
        return f"{words}, but one rule makes room for the other"
    shared = overlap(first.places, second.places)
    kind: Kind | None
    if bool(first.places) != bool(second.places):
        broad, narrow = (second, first) if first.places else (first, second)
        kind = _exception_to(broad, narrow)
        shared = overlap(broad.clause.contexts, narrow.clause.contexts)
        is_set_apart = narrow.clause.statement.labelled or "/" in narrow.clause.context
        if kind == "conditional" and shared > thresholds.context_overlap:
            kind = kind if broad.clause.universal or is_set_apart else "rival"
    elif shared > thresholds.context_overlap:
        kind = "rival"
    elif nested(first.places, second.places):
        kind = "conditional"
    elif first.job.per_kind:
        kind = None
    else:
        kind = "potential" if shared >= 0.5 else None
    if kind is None or (first.job.coexist and first.job.per_kind and not first.places):
        return f"{words}, but in different places (overlap {shared:.2f})"
    if _is_only_suggested(first, second) or _is_only_suggested(second, first):
        kind = "potential"
    return Relation(kind, dice(first.clause.terms, second.clause.terms), shared, words)


def _exception_to(broad: Choice, narrow: Choice) -> Kind | None:
    if broad.clause.universal and not (broad.job.coexist and broad.job.per_kind):
        return "conditional"
    return None if broad.job.per_kind or broad.job.coexist or narrow.doubtful else "conditional"


def _makes_room(choice: Choice, other: Choice) -> bool:
    commands = [word.text for word in choice.clause.core if word.tools]
    if any(other.option.key in re.split("[` @]", command) for command in commands):
        return True  # `pip install uv`
    exception = choice.clause.statement.exception or ()
    return any(word.term in place for place in other.places for word in exception)


def _is_only_suggested(choice: Choice, other: Choice) -> bool:
    example = choice.clause.source.standing == "example" and bool(choice.job.options)
    return example or (choice.clause.hedged and other.clause.hedged)


def rival_amounts(first: Amount, second: Amount) -> Finding:
    """The relation of two amounts of one quantity, or why they have none."""
    quantity = first.quantity if isinstance(first.quantity, str) else "the same thing"
    words = f"{first.text} and {second.text} are different numbers for {quantity}"
    lower, higher = (first, second) if first.low <= second.low else (second, first)
    # Two targets for a listed limit are rivals even if one is a floor; "Node 18 or later" is not.
    allowed = higher.bound == "ceiling" or not (higher.bound or isinstance(first.quantity, str))
    agreed = not {lower.high, *lower.others}.isdisjoint([higher.low, *higher.others])
    if agreed or lower.high >= higher.low or (lower.bound == "floor" and allowed):
        return f"{first.text} and {second.text} can both hold for {quantity}"
    strict, loose = (higher, lower) if lower.bound == "floor" else (lower, higher)
    if loose.bound and loose.about < strict.about:
        return f"{strict.text} is a stricter case of {loose.text} for {quantity}"
    shared = dice(first.places, second.places)
    if first.places and second.places and not shared:
        return f"{words}, but in different places"
    return Relation("rival" if shared else "conditional", 1.0, shared, words)


def rival_values(first: Assignment, second: Assignment, jobs: Jobs) -> Finding:
    """The relation of two values for one job, or why they have none."""
    one, other = first.value[0], second.value[0]
    pair = f"{spell(first.value)} and {spell(second.value)}"
    job = min(first.name, second.name, key=len)
    ones, others = (NO_TERMS.union(*map(_names, each.value)) for each in (first, second))
    if any(
        a == b or (min(len(a), len(b)) > 1 and (a in b or b in a)) for a, b in product(ones, others)
    ):
        return f"{pair} may be one thing"
    if first.sort == "value":
        shared = overlap(first.clause.contexts, second.clause.contexts)
        if first.clause.contexts and second.clause.contexts and shared < 1:
            return f"{pair} are for different cases"
        words = f"{pair} are different values of one setting"
        return Relation("rival" if shared else "potential", 1.0, shared, words)
    if any(folder.startswith((*first.job,)) for folder in one.implies & other.implies):
        return f"{pair} are parts of one place"  # `tests/unit/` and `tests/system/`
    if first.sort in ("path", "place"):
        return Relation("rival", 1.0, 1.0, f"{pair} are both named as the place for {job}")
    listed = [word for word in (one, other) if word.known]
    if not jobs.are_rivals(one, other) or (listed and not jobs.can_share_a_job(listed)):
        return f"{pair} can go together"
    kind: Kind = "rival" if len(listed) == 2 else "potential"
    return Relation(kind, 0.0, 1.0, f"{pair} are both named for {job}")


def _names(word: Word) -> Terms:
    if word.code or not word.implies:
        return frozenset([_PLACEHOLDER.sub("*", _ARGUMENTS.sub("", word.term)).strip("./")])
    return word.implies
