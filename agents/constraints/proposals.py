"""Proposals and retractions: a rule comes into force, joins its twin, is replaced or leaves."""

from crosswire.agents import Context
from crosswire.agents.constraints.cases import events_of, follow_severity
from crosswire.agents.constraints.conflicts import check_room, raise_conflicts
from crosswire.agents.constraints.detail_types import DuplicateDetail
from crosswire.agents.constraints.details import quoted, rule_detail
from crosswire.agents.constraints.detection import higher_severity, search
from crosswire.agents.constraints.events import Proposal, Retraction
from crosswire.agents.constraints.outcomes import note_removal, withdraw
from crosswire.agents.constraints.project import Project
from crosswire.agents.constraints.state import SEEN, Rule, highest, newest
from crosswire.agents.constraints.versions import check_version, version_of
from crosswire.schemas.alerts import SEVERITIES

MOST_JOINED = 100
"""Further duplicates of a rule join these, as a tree, so that no event has to visit them all."""


def propose(project: Project, ctx: Context, event: Proposal, previous: Rule | None) -> None:
    rule = Rule(
        event.id,
        event.digest,
        project.arrivals,
        "pending" if event.severity == "critical" else "active",
        event.time,
        event.text,
        event.scope,
        event.severity,
        event.anti_pattern,
        event.confidence,
        event.frequency,
        newest(event.evidence, project.settings.evidence_kept) if event.evidence else (),
        highest(each.confidence for each in event.evidence) if event.evidence else None,
    )
    if previous:
        _replace(project, ctx, previous, rule)
    else:
        admit(project, ctx, rule)


def retract(project: Project, ctx: Context, event: Retraction, version: str) -> None:
    rule = project.rule_in_force("constraint", event.constraint)
    named = project.rule(event.constraint)
    check_version(version, version_of(named), "the rule")
    if rule.id != named.id:
        note_removal(ctx, named, event.reason, event.by)
        _retract_duplicate(project, ctx, named)
        return
    note_removal(ctx, rule, event.reason, event.by)
    withdraw(project, ctx, rule, "retracted", event.reason, event.by)


def admit(project: Project, ctx: Context, rule: Rule) -> None:
    """Compare a rule with those in force."""
    parsed = project.parse(rule)
    found = search(project, rule, parsed, ctx.why)
    if found.original and project.settings.merge_duplicates:
        _join(project, ctx, found.original, rule)
        project.count_arrival(rule)
        return
    if found.conflicting or not found.is_whole:
        check_room(project, found)
    project.put_in_force(rule, parsed)
    project.count_arrival(rule)
    if ctx.why and rule.status == "pending":
        ctx.why(f"{rule.id} is critical, so it is pending until it is reviewed")
    if found.conflicting:
        raise_conflicts(project, ctx, rule, found)


def _join(project: Project, ctx: Context, original: Rule, duplicate: Rule) -> None:
    becomes_critical = duplicate.severity == "critical" and original.severity != "critical"
    if becomes_critical:
        original.status = "pending"
    _add(project, original, duplicate)
    duplicate.status = "duplicate"
    _file_under(project, original, duplicate)

    if ctx.why:
        ctx.why(f"duplicate_constraint: {duplicate.id} merges into {original.id}")
    reason = (
        f"{quoted(duplicate.text)} repeats {quoted(original.text)}, and was merged into it, "
        f"which makes its frequency {original.frequency:,}."
    )
    detail: DuplicateDetail = {
        "existing": rule_detail(project, original),
        "new": rule_detail(project, duplicate),
    }
    detail["new"]["merged_into"] = original.id
    ctx.alert("duplicate_constraint", reason, "notice", "info", events_of(original), detail)
    if becomes_critical:
        follow_severity(project, ctx, original)


def _add(project: Project, holder: Rule, duplicate: Rule) -> None:
    holder.joined_frequency += duplicate.frequency
    _join_evidence(project, holder, duplicate)
    if (severity := higher_severity(holder, duplicate)) != holder.severity:
        holder.own_severity = holder.own_severity or holder.severity
        holder.severity = severity
    project.save(holder)


def _file_under(project: Project, holder: Rule, duplicate: Rule) -> None:
    """Below a holder that counts it already. The digits of its arrival pick the branches."""
    digits = duplicate.arrival
    while len(joined := project.duplicates.get(holder.id, ())) >= MOST_JOINED:
        digits, branch = divmod(digits, len(joined))
        holder = project.rule(sorted(joined)[branch])
        _add(project, holder, duplicate)
    duplicate.notes["merged_into"] = holder.id
    project.save(duplicate)
    project.duplicates.setdefault(holder.id, set()).add(duplicate.id)


def _join_evidence(project: Project, original: Rule, duplicate: Rule) -> None:
    if duplicate.best is not None:
        original.joined_best = highest((original.joined_best, duplicate.best))
    if duplicate.evidence:
        known = {each.id for each in original.evidence if each.id}
        brought = (each for each in duplicate.evidence if each.id not in known)
        kept = newest([*original.evidence, *brought], project.settings.evidence_kept)
        own = set(original.own_evidence)
        original.own_evidence = tuple(each for each in kept if each in own)
        original.joined_evidence = tuple(each for each in kept if each not in own)


def _replace(project: Project, ctx: Context, previous: Rule, rule: Rule) -> None:
    """The same id has come with other content."""
    if ctx.why:
        ctx.why(f"{rule.id} replaces its earlier version, {quoted(previous.text)}")
    project.rows.put(SEEN, True, previous.digest)
    orphans = _hand_down_duplicates(project, previous, rule)
    if previous.in_force:
        withdraw(project, ctx, previous, "replaced")
    elif previous.status == "duplicate":
        _unfile(project, previous)
        _take_back(project, ctx, previous, previous.frequency)
    admit(project, ctx, rule)
    for orphan in orphans:
        admit(project, ctx, orphan)


def _hand_down_duplicates(project: Project, previous: Rule, rule: Rule) -> list[Rule]:
    """A rule's duplicates stay with it if it still says the same. Returns those to admit anew."""
    if rule.id not in project.duplicates:
        return []
    relation = project.language.compare(project.parsed(previous), project.parse(rule))
    if relation and relation.kind == "duplicate":
        rule.joined_frequency = previous.joined_frequency
        rule.joined_best = previous.joined_best
        known = {each.id for each in rule.own_evidence if each.id}
        joined = (each for each in previous.joined_evidence if each.id not in known)
        rule.joined_evidence = newest(joined, project.settings.evidence_kept - len(rule.evidence))
        return []

    holder = project.rule_named("id", previous.id)
    orphans = [project.rule(name) for name in project.duplicates.pop(rule.id)]
    orphans.sort(key=lambda orphan: orphan.arrival)
    for orphan in orphans:
        del orphan.notes["merged_into"]
        if holder.in_force:
            orphan.status = "pending" if orphan.severity == "critical" else "active"
        else:  # they left force with the rule that they had joined
            orphan.status = holder.status
            project.save(orphan)
    return orphans if holder.in_force else []


def _retract_duplicate(project: Project, ctx: Context, duplicate: Rule) -> None:
    """The rule that it joined stays in force, and takes over any that had joined it."""
    original = duplicate.notes["merged_into"]
    if ctx.why:
        ctx.why(f"{duplicate.id} is a duplicate, so {original} only loses what it brought")
    _unfile(project, duplicate)
    for heir in sorted(project.duplicates.pop(duplicate.id, ())):
        _file_under(project, project.rule(original), project.rule(heir))
    _take_back(project, ctx, duplicate, duplicate.own_frequency)
    duplicate.status = "retracted"
    del duplicate.notes["merged_into"]
    duplicate.joined_frequency, duplicate.joined_evidence, duplicate.joined_best = 0, (), None
    project.save(duplicate)


def _unfile(project: Project, duplicate: Rule) -> None:
    original = duplicate.notes["merged_into"]
    project.save(duplicate)  # before the index changes, so that an undo drops the index
    project.duplicates[original].remove(duplicate.id)
    if not project.duplicates[original]:
        del project.duplicates[original]


def _take_back(project: Project, ctx: Context, duplicate: Rule, frequency: int) -> None:
    """Remove what a duplicate brought from the rule that it joined, and from any that did join."""
    holder = duplicate
    while holder.status == "duplicate":
        holder = project.rule(holder.notes["merged_into"])
        holder.joined_frequency -= frequency
        severity = holder.severity
        if duplicate.evidence or duplicate.best is not None or holder.own_severity:
            _join_afresh(project, holder)
        project.save(holder)
        if severity == "critical" != holder.severity:
            follow_severity(project, ctx, holder)


def _join_afresh(project: Project, holder: Rule) -> None:
    """Its evidence and severity from the duplicates that remain, since several can bring one."""
    remaining = [project.rule(name) for name in project.duplicates.get(holder.id, ())]
    holder.joined_evidence, holder.joined_best = (), None
    for duplicate in sorted(remaining, key=lambda rule: rule.arrival):
        _join_evidence(project, holder, duplicate)
    approved = holder.severity == "critical" and holder.status == "active"
    if holder.own_severity and not approved:
        claimed = [holder.own_severity, *(duplicate.severity for duplicate in remaining)]
        highest_claim = max(claimed, key=SEVERITIES.index)
        holder.severity = min(holder.severity, highest_claim, key=SEVERITIES.index)
        if holder.status == "pending" and holder.severity != "critical":
            holder.status = "active"
