"""The one relation that two rules have: the gravest that any of their clauses have."""

from collections.abc import Iterator

from msgspec.structs import replace

from crosswire.agents.constraints.language.clauses import Clause
from crosswire.agents.constraints.language.jobs import Choice, Jobs
from crosswire.agents.constraints.language.opposites import contradiction, touches
from crosswire.agents.constraints.language.parsed import Parsed
from crosswire.agents.constraints.language.relations import (
    Relation,
    Thresholds,
    Why,
    nested,
    overlap,
)
from crosswire.agents.constraints.language.rivalry import (
    rival_amounts,
    rival_options,
    unlisted_tools,
)
from crosswire.agents.constraints.language.scopes import fit

_GRAVITY = {"direct": 3, "rival": 2, "conditional": 1, "potential": 0}


def compare(
    existing: Parsed, new: Parsed, jobs: Jobs, thresholds: Thresholds, why: Why
) -> Relation | None:
    scopes = fit(existing.scope, new.scope)
    if scopes == "disjoint":
        if why:
            why("their scopes have nothing in common")
        return None
    if existing.meaning == new.meaning:
        if why:
            why(f"they say the same, in {'one scope' if scopes == 'same' else 'different scopes'}")
        return Relation("duplicate", 1.0, 1.0, "they say the same") if scopes == "same" else None
    gravest = None
    for found in _findings(existing, new, jobs, thresholds):
        if why:
            why(found if isinstance(found, str) else _explain(found))
        if isinstance(found, Relation) and (
            gravest is None or _GRAVITY[found.kind] > _GRAVITY[gravest.kind]
        ):
            gravest = found
    if gravest and scopes == "nested" and gravest.kind != "potential":
        return replace(gravest, kind="conditional", words=f"{gravest.words}, in a narrower scope")
    return gravest


def _findings(
    existing: Parsed, new: Parsed, jobs: Jobs, thresholds: Thresholds
) -> Iterator[Relation | str]:
    """Each relation between parts of the two rules, and for each near miss, the cause."""
    for old in existing.claims:
        for clause in new.claims:
            if old.positive != clause.positive:
                ban, wish = (clause, old) if old.positive else (old, clause)
                implied = ban.source.standing == "implied"
                if touches(ban, wish) and (
                    implied or not (_says(existing, clause) or _says(new, old))
                ):
                    yield contradiction(ban, wish, thresholds)
    for first in existing.choices:
        for second in new.choices:
            if (
                first.job is second.job
                and jobs.are_rivals(first.option, second.option)
                and not (_offers(existing, first, second) or _offers(new, second, first))
            ):
                yield rival_options(first, second, thresholds)
    for before in existing.amounts:
        for amount in new.amounts:
            if before.quantity == amount.quantity:
                yield rival_amounts(before, amount)
    for old_job, old in existing.tools:
        for job, clause in new.tools:
            if (
                old_job == job
                and (
                    old.positive != clause.positive or jobs.are_rivals(old.core[0], clause.core[0])
                )
                and not (_says(existing, clause) or _says(new, old))
            ):
                yield from filter(None, [unlisted_tools(old, clause)])


def _offers(rule: Parsed, own: Choice, other: Choice) -> bool:
    """Whether a rule has the other's option beside its own, as "use A or B" has B."""
    return any(
        choice.option.term == other.option.term
        and (
            choice.clause.statement is own.clause.statement
            or not (choice.places and other.places)
            or nested(choice.places, other.places)
        )
        for choice in rule.choices
    )


def _says(rule: Parsed, clause: Clause) -> bool:
    """Whether a rule has the clause too, as "use A or B" has "use B"."""
    return any(
        own.positive == clause.positive
        and (own.terms == clause.terms or (own.positive and _same_name(own, clause)))
        and (
            not own.contexts or not clause.contexts or overlap(own.contexts, clause.contexts) > 0.6
        )
        for own in rule.clauses
    )


def _same_name(first: Clause, second: Clause) -> bool:
    return any(word.known and word.name and word.term in second.terms for word in first.core)


def _explain(found: Relation) -> str:
    figures = f"similarity {found.subject_similarity:.2f}, overlap {found.context_overlap:.2f}"
    return f"{found.kind}: {found.words} ({figures})"
