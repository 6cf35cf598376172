"""How two rules relate, and what each kind of comparison shares."""

from collections.abc import Callable
from typing import Literal

import msgspec

from crosswire.agents.constraints.language.words import Terms, dice

Kind = Literal["duplicate", "direct", "rival", "conditional", "potential"]
Why = Callable[[str], None] | None


class Relation(msgspec.Struct, frozen=True, gc=False):
    kind: Kind
    subject_similarity: float
    context_overlap: float
    words: str
    """What matched, as a phrase for an alert's reason."""


Finding = Relation | str
"""A relation between parts of two rules, or why a near miss is none."""


class Thresholds(msgspec.Struct, frozen=True):
    subject_similarity: float
    context_overlap: float


def overlap(first: tuple[Terms, ...], second: tuple[Terms, ...]) -> float:
    """That of the nearest two contexts. Two rules with none overlap fully."""
    if not (first and second):
        return 0.0 if first or second else 1.0
    return max([_overlap(one, other) for one in first for other in second])


def _overlap(first: Terms, second: Terms) -> float:
    """A term on each side that the other lacks counts for more than a term that is left out."""
    if first <= second or second <= first:
        return dice(first, second)
    return len(first & second) / len(first | second)


def nested(first: tuple[Terms, ...], second: tuple[Terms, ...]) -> bool:
    """Whether a context of one is a special case of a context of the other."""
    return any(one <= other or other <= one for one in first for other in second)
