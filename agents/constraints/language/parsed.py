"""A rule as it is compared."""

from collections.abc import Hashable, Iterable
from operator import attrgetter

import msgspec
from msgspec.structs import replace

from crosswire.agents.constraints.language.assignments import Assignment, assignment, topic
from crosswire.agents.constraints.language.claims import MOST_CLAUSES, make_claims
from crosswire.agents.constraints.language.clauses import Clause
from crosswire.agents.constraints.language.config import LanguageRules
from crosswire.agents.constraints.language.grammar import read_statements
from crosswire.agents.constraints.language.jobs import Choice, Jobs
from crosswire.agents.constraints.language.limits import Amount, Limits
from crosswire.agents.constraints.language.meaning import meaning
from crosswire.agents.constraints.language.scopes import Scope, read_scope
from crosswire.agents.constraints.language.stances import Stances
from crosswire.agents.constraints.language.statements import Reading, Words
from crosswire.agents.constraints.language.words import NO_TERMS, Terms, Vocabulary

_MOST_REMEMBERED = 20_000
_is_number, _tools = attrgetter("number"), attrgetter("tools")
_DETERMINERS = ("a", "an", "the", "all", "every", "each", "any", "your", "our")

Text = tuple[str, bool]
"""A rule's text, and whether it is an anti-pattern."""


class Parsed(msgspec.Struct, gc=False):
    clauses: tuple[Clause, ...]
    wishes: tuple[Clause, ...]
    bans: tuple[Clause, ...]
    """Its clauses and those that follow from them, by their sign."""
    only_names: bool
    """It is an anti-pattern whose text names what to avoid, and has no sign of its own."""
    scope: Scope | None = None
    choices: tuple[Choice, ...] = ()
    amounts: tuple[Amount, ...] = ()
    meaning: int = 0
    """A hash that is equal for two wordings of one rule. It holds only within this process."""
    assignments: tuple[Assignment, ...] = ()
    label: Terms = NO_TERMS
    """What the label before its assignments says: "backend", in "Backend: use Zorp for ids"."""


class Parser:
    def __init__(self, rules: LanguageRules) -> None:
        self.vocabulary = Vocabulary(rules)
        self.jobs = Jobs(rules, self.vocabulary)
        self._stances = Stances(rules, self.vocabulary)
        self._limits = Limits(rules, self.vocabulary)
        self._known: dict[Text, Parsed] = {}
        """Rule files are copied between projects and packages, so texts come again."""

    def parse(self, text: str, scope: str, anti_pattern: bool) -> Parsed:
        if (rule := self._known.get(key := (text, anti_pattern))) is None:
            self.prepare([key])
            rule = self._known[key]
        return replace(rule, scope=read_scope(scope)) if scope else rule

    def prepare(self, texts: Iterable[Text]) -> None:
        """Parse texts one step at a time, which keeps each step's code in the processor's cache."""
        if len(self._known) >= _MOST_REMEMBERED:
            self._known.clear()
        new = [each for each in dict.fromkeys(texts) if each not in self._known]
        words = [self.vocabulary.read(text) for text, _ in new]
        readings = [*map(read_statements, words)]
        rules = [*map(_with_clauses, new, words, readings)]
        exact = [*map(self._note_choices, rules, words)]
        meanings = map(self._meaning, rules, new, words, readings, exact)
        for rule, gist in zip(rules, meanings, strict=True):
            rule.meaning = hash(gist)
        self._known.update(zip(new, rules, strict=True))

    def _note_choices(self, rule: Parsed, words: Words) -> Words:
        """Note its options and numbers, and return the words whose spelling or place counts."""
        terms, exact = set(), []
        for word in words:
            terms.add(word.term)
            if word.exact:
                exact.append(word)
        has_options = not self.jobs.options.isdisjoint(terms) or any(map(_tools, exact))
        choices = self.jobs.choices(rule.wishes, rule.bans) if has_options else []
        choices += self._stances.choices(terms, rule.clauses)
        if choices:
            rule.choices = (*choices[:MOST_CLAUSES],)
        if exact and any(map(_is_number, exact)) and not rule.only_names:
            rule.amounts = self._limits.amounts(words, rule.clauses)
        return exact

    def _meaning(
        self, rule: Parsed, text: Text, words: Words, reading: Reading, exact: Words
    ) -> Hashable:
        if not rule.clauses:
            return *text[0].lower().split(), text[1]
        limit = rule.amounts and self._limits.gist(rule.amounts, words, rule.clauses)
        return limit or meaning(rule.clauses, reading, words, exact)


def _with_clauses(text: Text, words: Words, reading: Reading) -> Parsed:
    only_names = text[1] and _ban_what_is_named(reading, words)
    stated, implied = make_claims(reading)
    clauses = (*stated,)
    wishes: list[Clause] = []
    bans: list[Clause] = []
    for clause in stated + implied if implied else stated:
        (wishes if clause.positive else bans).append(clause)
    rule = Parsed(clauses, (*wishes,) if bans or implied else clauses, (*bans,), only_names)
    for clause in clauses:
        may_assign = clause.contexts or (clause.specific and clause.core[0].code)
        if may_assign and clause.positive and (found := assignment(clause)):
            rule.assignments += (found,)
            rule.label = topic(reading.label) if reading.label else NO_TERMS
    return rule


def _ban_what_is_named(reading: Reading, words: Words) -> bool:
    """Read an anti-pattern that takes no side as a ban. Returns whether it is one such."""
    if only_names := _only_names(reading, words):
        for subject in reading.statements[0].subjects:
            subject.positive = False
    return only_names


def _only_names(reading: Reading, words: Words) -> bool:
    """Whether a text is a gerund or a noun phrase ("Using eval"), which takes no side."""
    statements = reading.statements
    signs = {subject.positive for statement in statements for subject in statement.subjects}
    if signs != {True} or statements[0].insistent or statements[0].imperative:
        return False
    # An unlisted verb shows by the word after it: "Obfuscate the bundle".
    opening = words[0]
    has_object = len(words) > 1 and words[1].key in _DETERMINERS and not opening.role
    return not has_object or opening.text.lower().endswith("ing")
