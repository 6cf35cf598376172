"""A rule as it is compared."""

from collections.abc import Hashable

import msgspec

from crosswire.agents.constraints.language.clauses import Clause, make_clauses
from crosswire.agents.constraints.language.jobs import Choice, Jobs
from crosswire.agents.constraints.language.limits import Amount, Limits
from crosswire.agents.constraints.language.scopes import Scope, read_scope
from crosswire.agents.constraints.language.statements import Reading, read_statements
from crosswire.agents.constraints.language.words import Terms, Vocabulary, Word
from crosswire.schemas.constraint_language import LanguageRules


class Parsed(msgspec.Struct, frozen=True, gc=False):
    clauses: tuple[Clause, ...]
    claims: list[Clause]
    """Its clauses, and those that follow from them."""
    choices: tuple[Choice, ...]
    amounts: tuple[Amount, ...]
    tools: tuple[tuple[Terms, Clause], ...]
    """Each clause like "use Zorp for billing", with what it is for."""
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
        if anti_pattern:
            _forbid(reading)
        clauses, implied = make_clauses(reading)
        claims = clauses + implied
        choices: list[Choice] = []
        tools = []
        for clause in claims:
            choices += self.jobs.choices(clause)
        for clause in clauses:
            if len(clause.contexts) == 1 and _names_a_tool(clause):
                tools.append((clause.contexts[0], clause))
        numbered = in_order = False
        for word in words:
            numbered = numbered or word.number
            in_order = in_order or "ordering" in word.traits
        amounts = self._limits.amounts(words, clauses) if numbered and not anti_pattern else ()
        if clauses:
            meaning = _meaning(clauses, reading, words if in_order or numbered else [])
        else:
            meaning = (" ".join(text.lower().split()), anti_pattern)
        where = read_scope(scope) if scope else None
        return Parsed(tuple(clauses), claims, tuple(choices), amounts, tuple(tools), meaning, where)


def _forbid(reading: Reading) -> None:
    """An anti-pattern names what to avoid, unless it already forbids or insists on something."""
    subjects = [subject for statement in reading.statements for subject in statement.subjects]
    if all(subject.positive for subject in subjects):
        for statement in reading.statements[:1]:
            for subject in () if statement.insistent else statement.subjects:
                subject.positive = False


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
    return len(core) <= 2 and all(word.name for word in core[:1])


def _meaning(clauses: list[Clause], reading: Reading, sequence: list[Word]) -> Hashable:
    said = frozenset([_gist(clause) for clause in clauses])
    if not (reading.remarks or reading.label or sequence):
        return said
    remarks = frozenset(
        word.term
        for word in reading.remarks + reading.label
        if word.traits.isdisjoint(("benefit", "packaging")) and word.verb != "use"
    ).difference([""], *[clause.reach for clause in clauses])
    ordered = tuple([word.term or word.key for word in sequence if _is_placed(word)])
    return (said, remarks, ordered) if remarks or ordered else said


def _is_placed(word: Word) -> bool:
    return "ordering" in word.traits or bool(word.term and word.verb not in ("use", "avoid"))


def _gist(clause: Clause) -> Hashable:
    statement = clause.statement
    exception = statement.exception
    return (
        clause.positive,
        clause.terms,
        frozenset(clause.contexts),
        exception if exception is None else frozenset([word.term for word in exception]) - {""},
        statement.hedged,
        statement.only and bool(clause.contexts),
    )
