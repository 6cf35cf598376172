"""Signed clauses: what each statement says of each of its subjects, as sets of terms."""

from typing import Literal

import msgspec

from crosswire.agents.constraints.language.statements import (
    ACTS,
    Statement,
    Subject,
    Words,
)
from crosswire.agents.constraints.language.stems import QUOTES
from crosswire.agents.constraints.language.words import Terms, Word, spell


class Clause(msgspec.Struct, gc=False):
    positive: bool
    verb: Word | None
    """Its verb, if that says more than "use" or "avoid"."""
    words: Words
    """Its subject as written."""
    core: Words
    """The words of its subject that mean something."""
    terms: Terms
    """Its verb and subject."""
    context_words: list[Words]
    contexts: tuple[Terms, ...]
    heads: Terms
    """What it is an order to use, or not to: the subject's main noun, or else the verb."""
    reach: Terms
    """All that it mentions or implies."""
    source: Subject
    statement: Statement
    restates: bool = False
    """Its context only says what its subject is always for: "`var` to declare variables"."""

    @property
    def action(self) -> str:
        return self.verb.text.lower() if self.verb else "use"

    @property
    def polarity(self) -> Literal["positive", "negative"]:
        return "positive" if self.positive else "negative"

    @property
    def subject(self) -> str:
        return spell(self.words)

    @property
    def context(self) -> str:
        return ", ".join(map(spell, self.context_words))

    @property
    def topic(self) -> str:
        """Its verb and subject, for a sentence about it."""
        return f"{self.action} {self.subject}".strip() if self.verb else self.subject

    @property
    def hedged(self) -> bool:
        return self.statement.hedged or self.source.standing == "example"

    @property
    def universal(self) -> bool:
        """It says "always" or "all", or "only" with no place to confine it to."""
        statement = self.statement
        return statement.universal or (statement.only and not self.contexts)

    @property
    def specific(self) -> bool:
        """Its subject has a name or a listed practice in it, and is not just common words."""
        return any(word.known or word.name for word in self.core)


def make_clause(
    subject: Subject, statement: Statement, places: list[Words], contexts: tuple[Terms, ...]
) -> Clause | None:
    """None if the subject has nothing in it."""
    words = subject.words
    core = [word for word in words if word.term]
    if len(core) > 1:
        _trim(core, subject)
    verb = subject.act
    if verb and verb.verb == "keep" and core and core[-1].distinct:
        verb = None
    if verb:
        meant, heads = [verb, *core], verb.implies
    elif core:
        meant, heads = core, _heads(core, statement)
    else:
        return None
    reach = terms = frozenset([word.term for word in meant])
    for word in meant:
        if word.known:
            reach |= word.implies
    if contexts:
        reach = reach.union(*contexts)
    return Clause(
        subject.positive,
        verb,
        words,
        core,
        terms,
        places,
        contexts,
        heads,
        reach,
        subject,
        statement,
    )


def _trim(core: Words, subject: Subject) -> None:
    """Drop the words around a subject that do not change what it is."""
    if core[-1].code and not core[-1].key[-1:].isalnum() and core[0].known:
        core.pop()  # "bracket notation `[]`"
    while len(core) > 1:
        last = core[-1].traits
        if "packaging" in last or ("category" in last and _needs_no_category(core[-2])):
            core.pop()
        elif (
            subject.standing == "passed_over"
            and "epithet" in core[0].traits
            and (core[1].known or core[1].code)
        ):
            del core[0]
        else:
            return


def _needs_no_category(word: Word) -> bool:
    """True of "`eval` function" and "enum type", and not of "React component"."""
    if word.known and word.text[0] not in QUOTES:
        return not word.name and "vague" not in word.traits
    return word.code


def _heads(core: Words, statement: Statement) -> Terms:
    if len(core) == 1:
        return core[0].implies
    heads = core[-2 if core[-1].adverb else -1].implies
    for word in core:
        # "Use Sass mixins" is an order to use Sass, and "bots commit to main" is one to commit.
        if word.code or (word.known and word.name) or (not statement.ordered and word.verb in ACTS):
            heads |= word.implies
    return heads
