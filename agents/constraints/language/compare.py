"""The one relation that two rules have: the gravest that any of their clauses have."""

from msgspec.structs import replace

from crosswire.agents.constraints.language.assignments import Assignment
from crosswire.agents.constraints.language.clauses import Clause
from crosswire.agents.constraints.language.jobs import Choice, Jobs
from crosswire.agents.constraints.language.opposites import contradiction, touches
from crosswire.agents.constraints.language.parsed import Parsed
from crosswire.agents.constraints.language.relations import (
    Finding,
    Relation,
    Thresholds,
    Why,
    nested,
)
from crosswire.agents.constraints.language.rivalry import rival_amounts, rival_options, rival_values
from crosswire.agents.constraints.language.scopes import Fit, fit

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
    findings = _opposites(existing, new, thresholds) + _rivals(existing, new, jobs, thresholds)
    if why:
        for line in dict.fromkeys(map(_explain, findings)) or ["they have no subject in common"]:
            why(line)
    return gravest(findings, scopes)


def gravest(findings: list[Finding], scopes: Fit) -> Relation | None:
    worst = None
    for found in findings:
        if isinstance(found, Relation) and (
            not worst or _GRAVITY[found.kind] > _GRAVITY[worst.kind]
        ):
            worst = found
    if worst and scopes == "nested" and worst.kind != "potential":
        return replace(worst, kind="conditional", words=f"{worst.words}, in a narrower scope")
    return worst


def _opposites(existing: Parsed, new: Parsed, thresholds: Thresholds) -> list[Finding]:
    findings = []
    for banning, wishing in (existing, new), (new, existing):
        for ban in banning.bans:
            for wish in wishing.wishes:
                if touches(ban, wish) and (
                    ban.source.standing == "implied" or not agree(banning, ban, wishing, wish)
                ):
                    findings.append(contradiction(ban, wish, thresholds))
    return findings


def rival_choices(existing: Parsed, new: Parsed, jobs: Jobs) -> list[tuple[Choice, Choice]]:
    return [
        (first, second)
        for first in existing.choices
        for second in new.choices
        if first.job is second.job
        and jobs.are_rivals(first.option, second.option)
        and not (_offers(existing, first, second) or _offers(new, second, first))
    ]


def _rivals(existing: Parsed, new: Parsed, jobs: Jobs, thresholds: Thresholds) -> list[Finding]:
    findings = [rival_options(*pair, thresholds) for pair in rival_choices(existing, new, jobs)]
    if not findings:  # otherwise the tables have spoken
        findings += [rival_values(*pair, jobs) for pair in rival_assignments(existing, new)]
    for before in existing.amounts:
        findings += [
            rival_amounts(before, each) for each in new.amounts if each.quantity == before.quantity
        ]
    return findings


def rival_assignments(existing: Parsed, new: Parsed) -> list[tuple[Assignment, Assignment]]:
    if existing.label and new.label and existing.label != new.label:
        return []
    return [
        (first, second)
        for first in existing.assignments
        for second in new.assignments
        if first.sort == second.sort
        and first.has_job_of(second)
        and not (_names(existing, second) or _names(new, first))
    ]


def _names(rule: Parsed, other: Assignment) -> bool:
    """Whether a rule asks for the other's value too."""
    return any(other.value[-1].term in wish.reach - other.job for wish in rule.wishes)


def _offers(rule: Parsed, own: Choice, other: Choice) -> bool:
    """Whether a rule has the other's option beside its own, as "use A or B" has B."""
    return any(
        choice.option.term == other.option.term
        and (
            choice.clause.statement is own.clause.statement
            or not (choice.places and other.places)
            or nested(choice.places, own.places if own.job.per_kind else other.places)
        )
        for choice in rule.choices
    )


def agree(existing: Parsed, old: Clause, new: Parsed, clause: Clause) -> bool:
    """Whether either rule has both clauses, and so does not think that they clash."""
    return _says(existing, clause) or _says(new, old)


def _says(rule: Parsed, clause: Clause) -> bool:
    for own in rule.clauses:
        if (
            own.positive == clause.positive
            and _same_subject(own, clause)
            and {*own.statement.turns, *clause.statement.turns} != {"before", "after"}
            and (
                nested(own.contexts, clause.contexts)
                or not own.contexts
                or (own.positive and not clause.contexts)
            )
        ):
            return True
    return False


def _same_subject(first: Clause, second: Clause) -> bool:
    if first.terms == second.terms or not first.positive:
        return first.terms == second.terms
    return any(word.known and word.name and word.term in second.terms for word in first.core)


def _explain(found: Finding) -> str:
    if isinstance(found, str):
        return found
    figures = f"similarity {found.subject_similarity:.2f}, overlap {found.context_overlap:.2f}"
    return f"{found.kind}: {found.words} ({figures})"
