"""What an offered skill adds to one that the project has."""

from itertools import islice

from crosswire.agents.constraints.details import counted
from crosswire.agents.constraints.events import SKILL_LISTS, SkillContent
from crosswire.agents.constraints.language import Parsed
from crosswire.agents.constraints.language.words import dice
from crosswire.agents.constraints.project import Project

_MOST_ALIKE = 10
"""An offered constraint is compared with at most this many that have most of its words."""
_NOUNS = {
    "evidence": ("evidence", "evidence"),
    "constraints": ("constraint", "constraints"),
    "steps": ("step", "steps"),
    "best_practices": ("best practice", "best practices"),
    "agents": ("agent", "agents"),
}


class Update:
    """A skill before and after it takes in what is new in an offer."""

    def __init__(self, project: Project, before: SkillContent, offer: SkillContent) -> None:
        self.before = before
        self.added = {
            name: _new_items(before.lists[name], offer.lists[name]) for name in SKILL_LISTS
        }
        self.added["constraints"] = _not_reworded(
            project, before.lists["constraints"], self.added["constraints"]
        )
        lists = {name: before.lists[name] + self.added[name] for name in SKILL_LISTS}
        lists["steps"] = _weave(before.lists["steps"], offer.lists["steps"])
        self.after = SkillContent(before.name, before.description or offer.description, lists)

    @property
    def summary(self) -> str:
        """Such as "+2 evidence, +1 step". It is empty if nothing is new."""
        return summary_of(self.added)


def summary_of(lists: dict[str, list[str]]) -> str:
    names = (name for name in SKILL_LISTS if lists[name])
    return ", ".join(f"+{counted(len(lists[name]), *_NOUNS[name])}" for name in names)


def diff(before: SkillContent | None, after: SkillContent) -> str:
    """A unified diff, from nothing if the skill is a new one."""
    from difflib import unified_diff  # slow to import, and seldom needed

    old_lines, old_name = (_lines(before), before.name) if before else ([], "(none)")
    lines = unified_diff(
        old_lines, _lines(after), old_name, f"{after.name} (proposed)", lineterm=""
    )
    return "\n".join(lines)


def _lines(skill: SkillContent) -> list[str]:
    lines = [f"description: {skill.description}"] if skill.description else []
    for name in SKILL_LISTS:
        if skill.lists[name]:
            lines += [f"{name}:", *(f"  {item}" for item in skill.lists[name])]
    return lines


def _essence(item: str) -> str:
    return item.casefold().rstrip(".")


def _new_items(known: list[str], offered: list[str]) -> list[str]:
    seen = set(map(_essence, known))
    new = []
    for item in offered:
        if (essence := _essence(item)) not in seen:
            seen.add(essence)
            new.append(item)
    return new


def _not_reworded(project: Project, known: list[str], offered: list[str]) -> list[str]:
    if not offered:
        return []
    language, threshold = project.language, project.settings.skills.reworded_threshold
    old_rules = [(language.parse(text), language.terms(text)) for text in known]
    meanings = {old.meaning for old, _ in old_rules}
    new = []
    for text in offered:
        parsed, terms = language.parse(text), language.terms(text)
        alike = (old for old, others in old_rules if terms and dice(terms, others) >= threshold)
        # A rule and its opposite share nearly all their words, so the words are not enough.
        if parsed.meaning not in meanings and not any(
            _signs(old) == _signs(parsed) and not language.compare(old, parsed)
            for old in islice(alike, _MOST_ALIKE)
        ):
            new.append(text)
    return new


def _signs(rule: Parsed) -> set[bool]:
    return {clause.positive for clause in rule.clauses}


def _weave(steps: list[str], offered: list[str]) -> list[str]:
    """Each new step follows the known one that it followed, or else leads the one that it led."""
    places = {_essence(step): place for place, step in reversed(list(enumerate(steps)))}
    known = (places[essence] for essence in map(_essence, offered) if essence in places)
    slot = next(known, len(steps))
    new = set(_new_items(steps, offered))
    slots: list[list[str]] = [[] for _ in range(len(steps) + 1)]
    for step in offered:
        if step in new:
            new.remove(step)
            slots[slot].append(step)
        elif _essence(step) in places:
            slot = places[_essence(step)] + 1
    woven = slots[0]
    for step, following in zip(steps, slots[1:], strict=True):
        woven += [step, *following]
    return woven
