"""A skill's constraints against the rules that its project has in force."""

from crosswire.agents.constraints.detail_types import Contradiction
from crosswire.agents.constraints.details import MOST_CONFLICTS_LISTED, quoted
from crosswire.agents.constraints.detection import Budget, crowded
from crosswire.agents.constraints.events import SkillContent
from crosswire.agents.constraints.project import Project


def contradictions(project: Project, skill: SkillContent) -> list[Contradiction]:
    """Those that block the skill come first. An exception to a rule does not block it."""
    rules = ((text, project.language.parse(text)) for text in skill.lists["constraints"])
    budget = Budget()
    pairs = (
        (text, own, id)
        for text, own in rules
        for id in budget.candidates(project, own, project.index.read(own))
    )
    found: list[Contradiction] = []
    for text, parsed, rule_id in pairs:
        relation = project.language.compare(project.in_force[rule_id], parsed)
        if relation and relation.kind != "duplicate":
            found.append(
                {
                    "constraint": text,
                    "rule": rule_id,
                    "rule_text": project.rule(rule_id).text,
                    "explanation": relation.words,
                    "blocks": relation.kind in ("direct", "rival"),
                }
            )
    found.sort(key=lambda each: not each["blocks"])
    if budget.is_spent and not objection(found):
        raise crowded("constraints")
    return found[:MOST_CONFLICTS_LISTED]


def objection(found: list[Contradiction]) -> str:
    """What blocks the skill, if anything does."""
    if not (found and found[0]["blocks"]):
        return ""
    constraint, rule = quoted(found[0]["constraint"]), quoted(found[0]["rule_text"])
    return f"its constraint {constraint} conflicts with the rule {rule}"
