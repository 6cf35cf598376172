"""Skills: matching an offered one against the project's, and applying what a person decides."""

from collections.abc import Collection

import msgspec

from crosswire.agents import Context
from crosswire.agents.constraints.detail_types import Contradiction, SkillDetail, SkillNoticeDetail
from crosswire.agents.constraints.details import counted, oldest_briefs, quoted
from crosswire.agents.constraints.events import (
    LARGEST_SKILL,
    SkillContent,
    SkillDecision,
    SkillOffer,
)
from crosswire.agents.constraints.project import Project
from crosswire.agents.constraints.skills.changes import Update, diff, summary_of
from crosswire.agents.constraints.skills.contradictions import contradictions, objection
from crosswire.agents.constraints.skills.matching import best_match
from crosswire.agents.constraints.state import SKILL, SKILL_PROPOSAL, Skill, SkillProposal
from crosswire.agents.constraints.versions import check_version, proposal_version
from crosswire.schemas.events import fold
from crosswire.schemas.refusal import Refusal, quote
from crosswire.schemas.times import format_time

MOST_SKILLS = 1_000
"""Of a project's skills, and of its waiting proposals, since one event can read them all."""
_LATEST_UPDATES_SHOWN = 20


def offer(project: Project, ctx: Context, event: SkillOffer) -> None:
    content, thresholds = event.content, project.settings.skills
    _check_size(content)
    if project.critical:
        _block(project, ctx, content)
        return
    found = contradictions(project, content)
    if cause := objection(found):
        reason = f"The skill {quoted(content.name)} is blocked, since {cause}."
        blocked: SkillNoticeDetail = {
            "name": content.name,
            "conflicts": [],
            "contradictions": found,
            "warnings": oldest_briefs(project, project.not_critical),
        }
        ctx.alert("skill_blocked", reason, "notice", "warning", [found[0]["rule"]], blocked)
        return
    match, similarity = best_match(project, content, ctx.why)
    if match is None or similarity < thresholds.extension_threshold:
        _create(project, ctx, content, None, found)
        return

    is_update = similarity >= thresholds.update_threshold
    name = match.content.name
    proposal = SkillProposal(content, event.id, event.time, name, similarity, is_update)
    detail = proposal_detail(project, proposal)
    detail["contradictions"] = found
    matches = f"The skill {quoted(content.name)} matches {quoted(name)} at {similarity:.0%}"
    if is_update and not detail["summary"]:
        _notice(project, ctx, "skill_skipped", f"{matches} and adds nothing to it.", detail)
        return
    if is_update:
        _check_size([match.content, detail["added"]])
    _keep(project, proposal)
    if is_update:
        reason = f"{matches}, and would add {detail['summary']}: accept or drop the update."
        _notice(project, ctx, "skill_update_proposed", reason, detail)
    else:
        reason = f"{matches}, so it would be a separate skill: accept or drop the extension."
        _notice(project, ctx, "skill_extension_proposed", reason, detail)


def decide(project: Project, ctx: Context, event: SkillDecision, version: str) -> None:
    proposal = _pending(project, event.name)
    current = proposal_version(proposal, project.skill(proposal.match))
    check_version(version, current, "the skill proposal")
    found = contradictions(project, proposal.content) if event.accept else []
    if cause := objection(found):
        raise Refusal("accept", "a skill that agrees with the rules in force", f"one where {cause}")
    if ctx.why:
        fate = "accepted" if event.accept else "dropped"
        ctx.why(f"the proposal {quoted(proposal.content.name)} is {fate}")
    if event.accept and proposal.is_update:
        _update(project, ctx, proposal, event.by)
    elif event.accept:
        _create(project, ctx, proposal.content, proposal, found)
    _drop(project, proposal.content.name)


def proposal_detail(project: Project, proposal: SkillProposal) -> SkillNoticeDetail:
    """What accepting it would do to the skills as they now stand."""
    content, match = proposal.content, project.skill(proposal.match)
    if proposal.is_update:
        update = Update(project, match.content, content)
        added, change = update.added, diff(update.before, update.after)
    else:
        added, change = content.lists, diff(None, content)
    return {
        "name": content.name,
        "version": proposal_version(proposal, match),
        "match": {
            "name": proposal.match,
            "version": match.version,
            "similarity": proposal.similarity,
        },
        "summary": summary_of(added),
        "added": added,
        "diff": change,
        "warnings": [],
    }


def skill_detail(skill: Skill, history: int | None = None) -> SkillDetail:
    lists = skill.content.lists
    return {
        "name": skill.content.name,
        "description": skill.content.description,
        "version": skill.version,
        "created_at": format_time(skill.created_at),
        "updated_at": skill.history[-1]["updated_at"] if skill.history else None,
        "extends": skill.extends,
        "update_history": skill.history[-history:] if history else skill.history,
        "evidence": lists["evidence"],
        "constraints": lists["constraints"],
        "steps": lists["steps"],
        "best_practices": lists["best_practices"],
        "agents": lists["agents"],
    }


def _block(project: Project, ctx: Context, content: SkillContent) -> None:
    conflicts = oldest_briefs(project, project.critical)
    count = counted(len(project.critical), "critical conflict")
    if ctx.why:
        ctx.why(f"skill_blocked: the project has {count} open")
    pairs = ", ".join(f"{each['existing']} against {each['new']}" for each in conflicts[:3])
    rest = ", …" if len(project.critical) > 3 else ""
    reason = f"The skill {quoted(content.name)} is blocked by {count}: {pairs}{rest}."
    detail: SkillNoticeDetail = {
        "name": content.name,
        "conflicts": conflicts,
        "warnings": oldest_briefs(project, project.not_critical),
    }
    events = [name for each in conflicts for name in (each["existing"], each["new"])]
    ctx.alert("skill_blocked", reason, "notice", "warning", events, detail)


def _create(
    project: Project,
    ctx: Context,
    content: SkillContent,
    proposal: SkillProposal | None,
    found: list[Contradiction],
) -> None:
    _check_room(project.skills, content.name, "skills", "update one of those instead")
    skill = Skill(content, ctx.event.time, proposal.match if proposal else None, [])
    project.rows.put(SKILL, skill, fold(content.name))
    project.skills[fold(content.name)] = None
    _drop(project, content.name)
    extension = f", as an extension of {quoted(proposal.match)}" if proposal else ""
    reason = f"The skill {quoted(content.name)} is created at version 1.0{extension}."
    detail: SkillNoticeDetail = {
        "name": content.name,
        "version": skill.version,
        "skill": skill_detail(skill),
        "contradictions": found,
        "warnings": [],
    }
    _notice(project, ctx, "skill_created", reason, detail, proposal)


def _update(project: Project, ctx: Context, proposal: SkillProposal, by: str) -> None:
    skill = project.skill(proposal.match)
    name = skill.content.name
    detail = proposal_detail(project, proposal)
    if not detail["summary"]:
        reason = f"The skill {quoted(name)} has since gained all that this update would add."
        _notice(project, ctx, "skill_skipped", reason, detail, proposal)
        return
    skill.content = Update(project, skill.content, proposal.content).after
    _check_size(skill.content)
    skill.history.append(
        {
            "version": f"1.{len(skill.history) + 1}",
            "updated_at": format_time(ctx.event.time),
            "updated_by": by or None,
            "summary": detail["summary"],
        }
    )
    project.rows.put(SKILL, skill, fold(name))
    project.skills[fold(name)] = None
    detail["name"], detail["version"] = name, skill.version
    detail["skill"] = skill_detail(skill, _LATEST_UPDATES_SHOWN)
    reason = f"The skill {quoted(name)} is now at version {skill.version}: {detail['summary']}."
    _notice(project, ctx, "skill_updated", reason, detail, proposal)


def _pending(project: Project, name: str) -> SkillProposal:
    """The proposal of that name, or else the one update that is proposed for that skill."""
    if proposal := project.rows.get(SKILL_PROPOSAL, fold(name)):
        return proposal
    updates = [
        each
        for member in sorted(project.skill_proposals)
        if (each := project.rows.get(SKILL_PROPOSAL, member))
        and each.is_update
        and fold(each.match) == fold(name)
    ]
    if len(updates) == 1:
        return updates[0]
    if updates:
        names = quote([each.content.name for each in updates])
        raise Refusal.of("name", f"one of this skill's pending proposals, {names}", name)
    raise Refusal.of("name", "the name of a pending skill proposal", name)


def _check_room(names: Collection[str], name: str, noun: str, cure: str) -> None:
    if len(names) >= MOST_SKILLS and fold(name) not in names:
        expected = f"at most {MOST_SKILLS:,} {noun} in a project"
        raise Refusal("name", expected, f"one more, {quote(name)}; {cure}")


def _keep(project: Project, proposal: SkillProposal) -> None:
    _check_room(project.skill_proposals, proposal.content.name, "waiting skills", "decide on some")
    project.rows.put(SKILL_PROPOSAL, proposal, fold(proposal.content.name))
    project.skill_proposals.add(fold(proposal.content.name))


def _drop(project: Project, name: str) -> None:
    if fold(name) in project.skill_proposals:
        project.rows.delete(SKILL_PROPOSAL, fold(name))
        project.skill_proposals.remove(fold(name))


def _check_size(content: object) -> None:
    if (size := len(msgspec.json.encode(content))) > LARGEST_SKILL:
        expected = f"a skill of at most {LARGEST_SKILL:,} bytes, with its updates"
        raise Refusal("record", expected, f"one of {size:,}")


def _notice(
    project: Project,
    ctx: Context,
    type: str,
    reason: str,
    detail: SkillNoticeDetail,
    decided: SkillProposal | None = None,
) -> None:
    detail["warnings"] = oldest_briefs(project, project.not_critical)
    ctx.alert(type, reason, "notice", "info", [decided.event_id] if decided else [], detail)
