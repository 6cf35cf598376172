"""The five ways in which a person resolves a conflict."""

from msgspec.structs import replace

from crosswire.agents import Context
from crosswire.agents.constraints import outcomes
from crosswire.agents.constraints.cases import Decision, close_conflict, events_of
from crosswire.agents.constraints.details import quoted
from crosswire.agents.constraints.detection import higher_severity
from crosswire.agents.constraints.events import LONGEST_LABEL, LONGEST_RULE, Resolution
from crosswire.agents.constraints.language.scopes import fit, read_scope
from crosswire.agents.constraints.project import Project
from crosswire.agents.constraints.proposals import admit
from crosswire.agents.constraints.state import (
    CONFLICT,
    RULE,
    SETTLEMENT,
    Conflict,
    Rule,
    Settlement,
    highest,
    newest,
    pair,
)
from crosswire.agents.constraints.versions import check_version, version_of
from crosswire.schemas.alerts import MOST_EVENTS_CITED
from crosswire.schemas.refusal import Refusal, quote

_CHOICES = {"supersede", "keep-old"}


def resolve(project: Project, ctx: Context, event: Resolution, version: str) -> None:
    conflict, event = _open_conflict(project, event)
    sides = project.rule(conflict.existing), project.rule(conflict.new)
    check_version(version, version_of(*sides), "the conflict")
    recommended = conflict.recommendation
    if {event.action, recommended.action} == _CHOICES and not event.reason:
        expected = (
            f"a reason for {event.action}, which overrides the recommended {recommended.action}"
        )
        raise Refusal.missing("reason", expected)
    if ctx.why:
        ctx.why(f"{event.action} resolves {conflict.type}; {recommended.action} was recommended")

    match event.action:
        case "supersede":
            outcomes.supersede(project, ctx, conflict, event.reason, event.by)
        case "keep-old":
            outcomes.keep_old(project, ctx, conflict, event.reason, event.by)
        case "dismiss":
            outcomes.dismiss(project, ctx, conflict, event.reason, event.by)
        case "scope":
            _scope(project, ctx, conflict, event)
        case "merge":
            _merge(project, ctx, conflict, event)


def _open_conflict(project: Project, event: Resolution) -> tuple[Conflict, Resolution]:
    """The conflict that the event names, and the event with its sides in the conflict's order."""
    existing = project.rule_in_force("existing", event.existing)
    new = project.rule_in_force("new", event.new)
    named = f"{quote(event.existing)} and {quote(event.new)}"
    conflict = project.rows.get(CONFLICT, pair(existing.id, new.id))
    if conflict is None:
        settled = project.settled_by(existing, new)
        cause = f"whose conflict was resolved by {settled}" if settled else "which have none"
        raise Refusal("new", "two rules that have an open conflict", f"{named}, {cause}")
    if conflict.new == new.id:
        return conflict, event
    if event.action in _CHOICES:  # with the sides swapped, it is not clear which rule is to go
        expected = f"{quote(conflict.existing)} as existing and {quote(conflict.new)} as new"
        raise Refusal("existing", expected, "the two the other way round")
    return conflict, replace(event, existing_scope=event.new_scope, new_scope=event.existing_scope)


def _scope(project: Project, ctx: Context, conflict: Conflict, event: Resolution) -> None:
    old, new = project.rule(conflict.existing), project.rule(conflict.new)
    if not event.existing_scope and not event.new_scope:
        raise Refusal.missing("new_scope", "existing_scope, new_scope or both, to scope the rules")
    old.scope, new.scope = event.existing_scope or old.scope, event.new_scope or new.scope
    if fit(read_scope(old.scope), read_scope(new.scope)) == "same":
        raise Refusal.of("new_scope", "a scope other than the existing rule's", new.scope)

    reason = f"{quoted(old.text)} applies {_where(old)}, and {quoted(new.text)} {_where(new)}."
    for rule in old, new:
        rule.notes["scope_note"] = event.reason or reason
        project.put_in_force(rule, project.parse(rule))
    arrivals = min(old.arrival, new.arrival), max(old.arrival, new.arrival)
    project.rows.put(SETTLEMENT, Settlement("scope", arrivals), pair(old.id, new.id))
    close_conflict(project, ctx, conflict, Decision("scope", reason, event.reason, event.by))

    for rule in old, new:
        reason = f"{quoted(rule.text)} now applies {_where(rule)}, which ends its conflict."
        for other in project.conflicts_of(rule.id):
            sides = project.in_force[other.existing], project.in_force[other.new]
            if project.language.compare(*sides) is None:
                decided = Decision("rescoped", reason, reason, event.by)
                close_conflict(project, ctx, other, decided)


def _where(rule: Rule) -> str:
    return f"to {quoted(rule.scope)}" if rule.scope else "elsewhere"


def _merge(project: Project, ctx: Context, conflict: Conflict, event: Resolution) -> None:
    old, new = project.rule(conflict.existing), project.rule(conflict.new)
    merged = _merged_rule(project, conflict, old, new, event)
    for rule in old, new:
        rule.status = "merged"
        rule.notes["merged_into"] = merged.id
        project.take_out_of_force(rule)
    reason = f"The rule {merged.id}, {quoted(merged.text)}, replaces {old.id} and {new.id}."
    decided = Decision("merge", reason, event.reason, event.by, merged=merged)
    close_conflict(project, ctx, conflict, decided)
    outcomes.close_conflicts_of(project, ctx, old, event.by)
    outcomes.close_conflicts_of(project, ctx, new, event.by)
    admit(project, ctx, merged)


def _merged_rule(
    project: Project, conflict: Conflict, old: Rule, new: Rule, event: Resolution
) -> Rule:
    broad, narrow = sorted(
        (old, new), key=lambda rule: (len(rule.scope), len(_context(project, rule).split()))
    )
    text = event.text or _compose(project, conflict, broad, narrow)
    if len(text) > LONGEST_RULE:
        expected = f"the merged rule, since the two make one of over {LONGEST_RULE:,} characters"
        raise Refusal.missing("text", expected)
    rule_id = f"{old.id}+{new.id}"
    if len(rule_id) > LONGEST_LABEL or project.rows.has(RULE, rule_id):
        rule_id = event.digest
    default = project.settings.default_confidence
    return Rule(
        rule_id,
        event.digest,
        project.arrivals,
        "pending" if "pending" in (old.status, new.status) else "active",
        event.time,
        text,
        broad.scope if narrow.scope else "",
        higher_severity(old, new),
        False,
        max(old.confidence(default), new.confidence(default)),
        old.frequency + new.frequency,
        newest(old.evidence + new.evidence, project.settings.evidence_kept),
        highest((old.best, new.best)),
        notes={"merged_from": events_of(old, new)[-MOST_EVENTS_CITED:]},
    )


def _context(project: Project, rule: Rule) -> str:
    return next(filter(None, (clause.context for clause in project.parsed(rule).clauses)), "")


def _compose(project: Project, conflict: Conflict, broad: Rule, narrow: Rule) -> str:
    rule, exception = _sentence(project, broad), _sentence(project, narrow)
    if fit(read_scope(narrow.scope), read_scope(broad.scope)) != "same":
        return f"{rule}, except in {narrow.scope}. {exception} in {narrow.scope}."
    context, wider = _context(project, narrow), _context(project, broad)
    # "For dates" is no exception to a rule on a date library.
    is_narrower = not (wider or any(each.restates for each in project.parsed(narrow).clauses))
    is_exception = conflict.type == "conditional_conflict" or is_narrower
    if is_exception and context.casefold() != wider.casefold():
        return f"{rule}, except for {context}. {exception}."
    expected = "the merged rule, since neither of the two is an exception to the other"
    raise Refusal.missing("text", expected)


def _sentence(project: Project, rule: Rule) -> str:
    """A rule's words with its sign in them, since a merged rule is not an anti-pattern."""
    text = rule.text.rstrip(".;! ")
    return f"Avoid {text}" if project.parsed(rule).only_names else text
