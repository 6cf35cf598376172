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
from crosswire.agents.constraints.language.words import Terms, Vocabulary
from crosswire.schemas.constraint_language import LanguageRules


class Parsed(msgspec.Struct, frozen=True, gc=False):
    clauses: tuple[Clause, ...]
    claims: list[Clause]
    """Its clauses, and those that follow from them."""
    choices: list[Choice]
    amounts: tuple[Amount, ...]
    tools: list[Clause]
    """Its clauses like "use Zorp for billing", which have one context."""
    homes: list[tuple[Terms, Clause]]
    """Its clauses like "keep tests in `spec/`", each with what it places."""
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
            if not self.jobs.options.isdisjoint(clause.reach):
                choices += self.jobs.choices(clause)
        tools, homes = [], []
        for clause in clauses:
            if len(clause.contexts) == 1 and _names_a_tool(clause):
                tools.append(clause)
            if clause.statement.placed and _gives_a_home(clause):
                homes.append((frozenset([word.term for word in clause.core]), clause))
        return Parsed(
            tuple(clauses),
            claims,
            choices[:MOST_CLAUSES],
            () if flipped else self._limits.amounts(words, clauses),
            tools,
            homes,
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
    first, *rest = clause.core
    if first.name:
        return len(rest) <= 1
    # In lower case, a lone word is a name unless it is plural or looks like English.
    inflected = first.text.endswith(("s", "ing")) and not first.text.endswith("js")
    return not rest and (first.distinct or not (inflected or first.traits))


def _gives_a_home(clause: Clause) -> bool:
    verb, core = clause.source.verb, clause.core
    if not (verb and "placing" in verb.traits and clause.positive and clause.contexts and core):
        return False
    return not clause.hedged and (len(core) > 1 or "vague" not in core[0].traits)
