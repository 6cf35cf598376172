"""A reply to the question that was asked: a yes, or a figure of its own."""

from itertools import pairwise, takewhile
from typing import NamedTuple

from crosswire.agents.finance.amounts import NotAnAmount, as_value
from crosswire.agents.finance.config import AmountWords
from crosswire.agents.finance.events import Value
from crosswire.agents.finance.sentences.figures import LEAST_SUM
from crosswire.agents.finance.sentences.lexicon import Term, marks_of, tags_of

_PLAIN = frozenset(
    {"stop", "pause", "filler", "correction", "be", "have", "all", "left", "in_total", "now"}
    | {"i", "my", "it", "the", "not", "amount", "hedge", "was", "recent", "and"}
)
_BREAKS = frozenset({"stop", "pause", "and"})
_BEARS_OUT = frozenset({"hardship", "spending", "misfortune", "wrongdoer", "asks_for_help"})
_TAKES_BACK = frozenset({"joke", "correction", "if"})


class Answer(NamedTuple):
    value: Value
    is_all: bool
    """The message says nothing else."""


def answer_in(terms: list[Term], asked: Value, rules: AmountWords | None) -> Answer | None:
    """`asked` is the value that a yes confirms, and `rules` are those of its field."""
    plain = [*takewhile(lambda term: term.tags & _PLAIN or "yes" in term.marks, terms)]
    if len(plain) < len(terms) or any(term.text == "?" for term in terms):
        return Answer(asked, is_all=False) if _opens_with_a_yes(terms, plain) else None
    figures = [term.quantity for term in terms if "amount" in term.tags and term.quantity]
    if not figures:
        agrees = "yes" in marks_of(terms) and tags_of(terms).isdisjoint(("not", "joke"))
        return Answer(asked, is_all=True) if agrees else None
    is_denied = any(a.text == "not" and "amount" in b.tags for a, b in pairwise(terms))
    if not rules or len(figures) > 1 or is_denied:
        return None
    [figure] = figures
    if figure.period or figure.number < max(rules.least_for_certain, LEAST_SUM):
        return None
    try:
        return Answer(as_value(figure.number, figure.currency), is_all=True)
    except NotAnAmount:
        return None


def _opens_with_a_yes(terms: list[Term], plain: list[Term]) -> bool:
    """It stands by itself before a cause, more news or a plea for help: "yes, I spent the rest"."""
    opening = [*takewhile(lambda term: term.tags.isdisjoint(_BREAKS), plain)]
    if len(opening) == len(plain) or plain[len(opening)].text == "?":
        return False
    if "yes" not in marks_of(opening) or tags_of(plain) & {"not", "amount"}:
        return False
    tags, marks = tags_of(terms[len(opening) :]), marks_of(terms)
    is_borne_out = "event" in tags or not marks.isdisjoint(_BEARS_OUT)
    return is_borne_out and "narrows" not in marks and tags.isdisjoint(_TAKES_BACK)
