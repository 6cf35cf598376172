"""Raising a rule's conflicts: the cap, comparing again, and resolving automatically."""

from crosswire.agents import Context
from crosswire.agents.constraints import outcomes
from crosswire.agents.constraints.cases import open_conflict
from crosswire.agents.constraints.detection import Finding, Search, crowded, findings, search
from crosswire.agents.constraints.project import Project
from crosswire.agents.constraints.recommendation import recommend
from crosswire.agents.constraints.state import Recommendation, Rule
from crosswire.schemas.refusal import Refusal, quote

MOST_OPEN = 1_000
"""Of one rule's conflicts, since the event that removes the rule has to resolve them all."""
_AUTOMATIC = {"supersede": outcomes.supersede, "keep-old": outcomes.keep_old}


def raise_conflicts(project: Project, ctx: Context, rule: Rule, search: Search) -> None:
    """Open a rule's worst conflicts, and note whether it has more."""
    settings, why = project.settings, ctx.why
    found = findings(project, rule, search.conflicting, why)
    cap = settings.max_conflicts_per_batch
    more = len(found) > cap
    if more != rule.more:
        rule.more = more
        project.save(rule)
    if why and more:
        waiting = f"{len(found) - cap} of {len(found)}" if search.is_whole else "further"
        why(f"{waiting} conflicts wait, since at most {cap} are raised")

    if settings.auto_resolve:
        _raise_and_resolve(project, ctx, rule, found, more)
        return
    for finding in found[:cap]:
        open_conflict(project, ctx, finding, _recommend(project, ctx, finding), more)


def check_room(project: Project, search: Search) -> None:
    """Refuse a proposal that would make this event's work, or a later one's, unbounded."""
    if not search.is_whole and len(search.conflicting) <= project.settings.max_conflicts_per_batch:
        raise crowded("text")
    for other, _ in search.conflicting:
        if len(project.opponents.get(other.id, ())) >= MOST_OPEN:
            got = f"one against {quote(other.id)}, which has that many; resolve them or retract it"
            raise Refusal("text", f"at most {MOST_OPEN:,} open conflicts for a rule", got)


def compare_again(project: Project, ctx: Context) -> None:
    """Raise what the cap held back from the oldest rules that have no open conflict left.

    It stops once a batch is raised, and the project's next event goes on from there.
    """
    cap, raised = project.settings.max_conflicts_per_batch, len(ctx.alerts)
    for _ in range(cap):
        if not project.held_back or len(ctx.alerts) - raised >= cap:
            return
        raise_held_back(project, ctx, project.rule(project.held_back[0][1]))


def raise_held_back(project: Project, ctx: Context, rule: Rule) -> None:
    if ctx.why:
        ctx.why(f"{rule.id} is compared again, since its last conflict is resolved")
    raise_conflicts(project, ctx, rule, search(project, rule, project.parsed(rule), ctx.why))


def _raise_and_resolve(
    project: Project, ctx: Context, rule: Rule, found: list[Finding], more: bool
) -> None:
    cap = project.settings.max_conflicts_per_batch
    advised = [(finding, _recommend(project, ctx, finding)) for finding in found]
    opened = [open_conflict(project, ctx, *each, more) for each in advised[:cap]]
    automatic = [place for place, each in enumerate(advised) if _is_automatic(*each)]
    if ctx.why:
        for finding, advice in advised[:cap]:
            if not _is_automatic(finding, advice):
                cause = "a rule is critical" if advice.action in _AUTOMATIC else "it needs a person"
                ctx.why(f"auto_resolve: {advice.action} is not applied, since {cause}")

    # A rule that is about to be rejected must not supersede others on its way out.
    if lost := [place for place in automatic if advised[place][1].preferred != rule.id]:
        automatic = lost[:1]
        if lost[0] >= cap or any(map(_has_critical_rule, found[cap:])):
            if ctx.why:
                ctx.why(f"auto_resolve: {rule.id} stays until its waiting conflicts are shown")
            return
    for conflict in (opened[place] for place in automatic if place < cap):
        advice = conflict.recommendation
        note = f"Applied automatically, since {advice.reason}."
        _AUTOMATIC[advice.action](project, ctx, conflict, note, "auto_resolve")


def _has_critical_rule(finding: Finding) -> bool:
    return "critical" in (finding.existing.severity, finding.new.severity)


def _is_automatic(finding: Finding, advice: Recommendation) -> bool:
    return advice.action in _AUTOMATIC and finding.severity != "critical"


def _recommend(project: Project, ctx: Context, finding: Finding) -> Recommendation:
    type, _, existing, new, relation = finding
    advice = recommend(type, existing, new, project.settings)
    if ctx.why:
        ctx.why(f"{type} of {new.id} with {existing.id}: {relation.words}")
        ctx.why(f"{advice.action} is recommended, since {advice.reason}")
    return advice
