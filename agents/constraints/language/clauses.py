"""Signed clauses: what each statement says of each of its subjects, as sets of terms."""

from typing import Literal

import msgspec

from crosswire.agents.constraints.language.statements import (
    ACTS,
    BY_WAY_OF,
    Statement,
    Subject,
    Words,
)
from crosswire.agents.constraints.language.stems import QUOTES
from crosswire.agents.constraints.language.words import TERM, Terms, Word, spell

_LONGEST_MEANS = 3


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
    keys: tuple[str, ...]
    """A ban and a wish can clash only if these meet. They are sorted."""
    source: Subject
    statement: Statement
    specific: bool
    """Its subject has a name or a listed practice in it, and is not just common words."""
    trimmed: bool
    """Its core leaves out words that mean something."""
    opposable: bool
    """It asks for something that has an opposite."""
    known_reach: Terms | None = None
    contrary_of: "Clause | None" = None
    """The wish from which this ban follows by an antonym."""
    essence: Terms | None = None
    """Its terms less the light ones, once `plain` has needed them."""
    restates: bool = False
    """Its context only says what its subject is always for: "Luxon for dates"."""
    context_is_idle: bool = False
    """Its context only names the one job that its subject has: "pytest for testing"."""
    goes_without_saying: bool = False
    """It passes over the only rival of what is wanted: "single quotes, not double quotes"."""

    @property
    def reach(self) -> Terms:
        """All that it mentions or implies. Most clauses are never asked for it."""
        if self.known_reach is None:
            if self.contrary_of:
                return self.contrary_of.reach
            parts = [*self.contexts]
            for words in [self.verb, *self.core] if self.verb else self.core, *self.context_words:
                for word in words:
                    if word.known or word.name:
                        parts.append(word.implies)
            self.known_reach = self.terms.union(*parts)
        return self.known_reach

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
    def absolute(self) -> bool:
        """It says "always" or "all" of its own subject, and nothing softens that."""
        return self.statement.absolute and self.source.standing in ("stated", "means", "contrary")

    @property
    def universal(self) -> bool:
        """It says "always" or "all", or "only" with no place to confine it to."""
        statement = self.statement
        return statement.universal or (statement.only and not self.contexts)


def make_clause(
    subject: Subject, statement: Statement, places: list[Words], contexts: tuple[Terms, ...]
) -> Clause | None:
    """None if the subject has nothing in it."""
    words = subject.words
    core = [*filter(TERM, words)]
    count = len(core)
    if count > 1 and (core[-1].traits or core[-1].code or core[0].traits):
        core = _trimmed(core, subject)
    verb, positive = subject.verb, subject.positive
    if verb and verb.verb:
        only_keeps = verb.verb == "keep" and core and core[-1].distinct
        verb = None if only_keeps or verb.verb not in ACTS else verb
    said, named, opposable = [], [], []
    for word in core:
        said.append(word.term)
        if word.known or word.name:
            named.append(word.implies)
        if word.opposites:
            opposable.append(word.term)
    if verb:
        said.append(verb.term)
        heads = verb.implies
        if "handing" in verb.traits and core and core[-1].known:
            heads |= core[-1].implies
    elif len(core) > 1:
        heads = core[-2 if core[-1].adverb else -1].implies
        if named or not statement.ordered:
            heads = _with_names(heads, core, statement)
    elif core:
        heads = core[0].implies
    else:
        return None
    terms = heads if len(said) == len(heads) == 1 and said[0] in heads else frozenset(said)
    keys = heads if positive else terms
    if verb:
        if verb.opposites:
            opposable.append(verb.term)
        if verb.sense != verb.term:
            keys |= {verb.sense}
    if positive and (named or verb or statement.marker in BY_WAY_OF):
        # A wish is also filed under its object, the names in it, and its means.
        more = [core[-1].implies, *named] if core else []
        if statement.marker in BY_WAY_OF and len(statement.contexts) > statement.opening:
            means = statement.contexts[statement.opening][:_LONGEST_MEANS]
            more += [word.implies for word in means]
        keys = keys.union(*more)
    if is_opposable := positive and bool(opposable):
        keys = keys.union(opposable)
    in_order = (*keys,) if len(keys) == 1 else (*sorted(keys),)
    return Clause(
        positive, verb, words, core, terms, places, contexts, heads, in_order, subject, statement,
        bool(named), len(core) < count, is_opposable,
    )  # fmt: skip


def _trimmed(core: Words, subject: Subject) -> Words:
    """Less the words around a subject that do not change what it is."""
    if core[-1].code and not core[-1].key[-1:].isalnum() and core[0].known:
        core = core[:-1]  # "bracket notation `[]`"
    while len(core) > 1:
        last = core[-1].traits
        is_category = "category" in last and _needs_no_category(core[-2])
        if is_category or "packaging" in last or "verdict" in last:
            core = core[:-1]
        elif "epithet" in core[0].traits and _is_slighted(core[1], subject):
            core = core[1:]
        else:
            break
    return core


def _is_slighted(noun: Word, subject: Subject) -> bool:
    """True in "X over raw promises" and in "no legacy UIKit"."""
    is_rejected = subject.standing == "passed_over" or (noun.name and not subject.positive)
    return is_rejected and (noun.known or noun.code)


def _needs_no_category(word: Word) -> bool:
    """True of "`eval` function" and "enum type", and not of "React component"."""
    if word.known and word.text[0] not in QUOTES:
        return not word.name and "vague" not in word.traits
    return word.code or (word.text.isupper() and not word.known)


def _with_names(heads: Terms, core: Words, statement: Statement) -> Terms:
    for word in core:
        # "Use Sass mixins" is an order to use Sass, and "bots commit to main" is one to commit.
        if word.code or (word.known and word.name) or (not statement.ordered and word.verb in ACTS):
            heads |= word.implies
    return heads
