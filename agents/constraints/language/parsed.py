"""A rule as it is compared."""

from collections.abc import Hashable

import msgspec

from crosswire.agents.constraints.language.claims import MOST_CLAUSES, make_claims
from crosswire.agents.constraints.language.clauses import Clause
from crosswire.agents.constraints.language.grammar import read_statements
from crosswire.agents.constraints.language.jobs import Choice, Jobs
from crosswire.agents.constraints.language.limits import Amount, Limits
from crosswire.agents.constraints.language.meaning import meaning
from crosswire.agents.constraints.language.scopes import Scope, read_scope
from crosswire.agents.constraints.language.statements import Reading
from crosswire.agents.constraints.language.words import Vocabulary
from crosswire.schemas.constraint_language import LanguageRules


class Parsed(msgspec.Struct, frozen=True, gc=False):
    clauses: tuple[Clause, ...]
    claims: list[Clause]
    """Its clauses, and those that follow from them."""
    choices: list[Choice]
    amounts: tuple[Amount, ...]
    tools: list[Clause]
    """Its clauses like "use Zorp for billing", which have one context."""
    meaning: Hashable
    """Equal for two wordings of one rule."""
    scope: Scope | None


class Parser:
    def __init__(self, rules: LanguageRules) -> None:
        self.vocabulary = Vocabulary(rules)
        self.jobs = Jobs(rules, self.vocabulary)
        self._limits = Limits(rules, self.vocabulary)

    def parse(self, text: str, scope: str, anti_pattern: bool) -> Parsed:
        words = self.vocabulary.read(text)
        reading = read_statements(words)
        flipped = anti_pattern and _forbid(reading)
        clauses, implied = make_claims(reading)
        claims = clauses + implied
        choices: list[Choice] = []
        for clause in claims:
            if (
                not self.jobs.options.isdisjoint(clause.reach)
                and clause.source.standing != "mentioned"
            ):
                choices += self.jobs.choices(clause)
        return Parsed(
            tuple(clauses),
            claims,
            choices[:MOST_CLAUSES],
            () if flipped else self._limits.amounts(words, clauses),
            [clause for clause in clauses if len(clause.contexts) == 1 and _names_a_tool(clause)],
            meaning(clauses, reading, words) if clauses else (*text.lower().split(), anti_pattern),
            read_scope(scope) if scope else None,
        )


def _forbid(reading: Reading) -> bool:
    """An anti-pattern names what to avoid, unless it already forbids or insists on something."""
    statements = reading.statements
    signs = {subject.positive for statement in statements for subject in statement.subjects}
    if signs != {True} or statements[0].insistent:
        return False
    for subject in statements[0].subjects:
        subject.positive = False
    return True


def _names_a_tool(clause: Clause) -> bool:
    if clause.verb or clause.statement.narrowed or clause.source.standing == "example":
        return False
    core = clause.core
    if len(core) == 1 and not core[0].code:
        return (
            core[0].name
            or core[0].distinct
            or not (core[0].text.endswith(("s", "ing")) or core[0].traits)
        )
    return len(core) <= 2 and core[0].name
