"""What makes two wordings one rule. It is strict, since a duplicate is merged away."""

from collections.abc import Hashable

from crosswire.agents.constraints.language.clauses import Clause
from crosswire.agents.constraints.language.statements import USES, Reading, Words
from crosswire.agents.constraints.language.stems import QUOTES

_LIGHT = (*USES, "avoid")


def meaning(clauses: list[Clause], reading: Reading, words: Words) -> Hashable:
    """Its clauses in any order, with all else that it says."""
    said = frozenset([_gist(clause) for clause in clauses])
    rest: set[Hashable] = set()
    in_order = False
    for word in words:
        if word.code and not word.known:
            rest.add(word.text.strip(QUOTES).removesuffix("()"))  # `user_id` is not `userId`
        elif word.number or "ordering" in word.traits:
            in_order = True
    if in_order:
        rest.add(tuple([word.term for word in words if word.term and word.verb not in _LIGHT]))
    if reading.remarks or reading.label:
        rest |= _remarks(clauses, reading)
    return (said, frozenset(rest)) if rest else said


def _gist(clause: Clause) -> Hashable:
    statement = clause.statement
    terms = clause.terms
    if clause.core and clause.core[-1] is not clause.words[-1] and not clause.core[-1].name:
        # "The Jest framework" is Jest, but "security tools" are not "security code".
        terms = terms.union([word.term for word in clause.words if word.term])
    exception = statement.exception
    return (
        clause.positive,
        terms,
        frozenset(clause.contexts),
        exception if exception is None else frozenset([w.term for w in exception if w.term]),
        statement.hedged,
        statement.either,
        statement.only and bool(clause.contexts),
    )


def _remarks(clauses: list[Clause], reading: Reading) -> set[str]:
    # Why a tool is wanted makes no difference, but "optimize for speed" needs its last word.
    ignored = ["heading", "whole"]
    if all(clause.specific for clause in clauses):
        ignored += ["benefit", "improving"]
    terms = {
        word.term
        for word in reading.remarks + reading.label
        if word.traits.isdisjoint(ignored) and word.verb not in USES
    }
    return terms.difference([""], *[clause.reach for clause in clauses])
