"""Reading rules, and telling how two of them relate."""

import re
from collections.abc import Callable, Iterable
from typing import Literal

import msgspec

from crosswire.schemas.constraint_language import LanguageRules


class Clause(msgspec.Struct):
    action: str
    polarity: Literal["positive", "negative"]
    subject: str
    context: str


class Parsed(msgspec.Struct):
    clauses: tuple[Clause, ...]
    keys: frozenset[str]
    scope: str


class Relation(msgspec.Struct):
    kind: Literal["duplicate", "direct", "rival", "conditional", "potential"]
    subject_similarity: float
    context_overlap: float
    words: str


_RULE = re.compile(
    r"(?:always )?(don't |do not |never )?(\S*) ?(.*?)(?: for (.*?))?\.?$", re.I | re.S
)


class Language:
    def __init__(
        self,
        rules: LanguageRules,
        subject_similarity_threshold: float,
        context_overlap_threshold: float,
    ) -> None:
        self._job = {name: job for job, names in rules.rivals.items() for name in names}

    def parse(self, text: str, scope: str = "", anti_pattern: bool = False) -> Parsed:
        match = _RULE.match(text)
        assert match
        no, action, subject, context = match.groups("")
        negative = bool(no) or action.lower() == "avoid" or anti_pattern
        clause = Clause("use", "negative" if negative else "positive", subject, context)
        return Parsed(
            (clause,), frozenset([self._job.get(subject.lower(), subject.lower())]), scope
        )

    def compare(
        self, existing: Parsed, new: Parsed, why: Callable[[str], None] | None = None
    ) -> Relation | None:
        a, b = existing.clauses[0], new.clauses[0]
        if existing.keys != new.keys or (
            existing.scope and new.scope and existing.scope != new.scope
        ):
            return None
        same_context = a.context.lower() == b.context.lower()
        if a.context and b.context and not same_context:
            return None
        if a.subject.lower() == b.subject.lower():
            if a.polarity != b.polarity:
                return Relation("direct", 1.0, 1.0, f"{a.subject} is both required and forbidden")
            return Relation("duplicate", 1.0, 1.0, "the same rule") if same_context else None
        if "negative" in (a.polarity, b.polarity):
            return None
        words = f"{a.subject} and {b.subject} are rivals"
        return Relation("rival" if same_context else "conditional", 0.0, 1.0, words)

    def similarity(self, a: str, b: str) -> float:
        first, second = set(a.lower().split()), set(b.lower().split())
        return 2 * len(first & second) / (len(first) + len(second) or 1)


class ClauseIndex:
    def __init__(self) -> None:
        self._rules: dict[str, Parsed] = {}

    def add(self, rule_id: str, parsed: Parsed) -> None:
        self._rules[rule_id] = parsed

    def remove(self, rule_id: str) -> None:
        self._rules.pop(rule_id, None)

    def candidates(self, parsed: Parsed) -> Iterable[str]:
        return [name for name, rule in self._rules.items() if rule.keys == parsed.keys]
