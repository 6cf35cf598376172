"""Signed clauses: what each statement says of each of its subjects, as sets of terms."""

from itertools import pairwise
from typing import Literal

import msgspec

from crosswire.agents.constraints.language.statements import (
    ACTS,
    Reading,
    Statement,
    Subject,
    Words,
)
from crosswire.agents.constraints.language.words import NO_TERMS, Terms, Word, spell

MOST_CLAUSES = 24
"""Clauses and contexts past this many only tell rules apart, which bounds a comparison's cost."""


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


def make_clauses(reading: Reading) -> tuple[list[Clause], list[Clause]]:
    """The clauses that a rule states, and those that follow from them.

    What orders nothing is added to the reading's remarks.
    """
    stated: list[Clause] = []
    implied: list[Clause] = []
    for statement in reading.statements:
        subjects = statement.subjects
        if len(stated) >= MOST_CLAUSES or (
            stated and not statement.ordered and not _goes_on(statement, stated[-1])
        ):
            for words in (*(subject.words for subject in subjects), *statement.contexts):
                reading.remarks += words
            continue
        places = _places(statement, reading) if statement.contexts else []
        if len(subjects) > 1:
            subjects = _share(subjects, reading)
            if means := [each.words for each in subjects if each.standing == "means"]:
                tasks = [subject for subject in subjects if subject.standing == "stated"]
                implied += _clauses([task for task in tasks if _matters(task)], statement, means)
                subjects = [subject for subject in subjects if subject.standing != "stated"]
                places = _task_places(tasks, places)
        if not places and reading.label:
            places = _label_places(reading.label, subjects)
        stated += _clauses(subjects, statement, places)
        if statement.placed and places and places[0][0].code and subjects[0].positive:
            # To put something in `.eslintrc` is to use `.eslintrc`.
            implied += _clauses([Subject(places[0], None, True, "example")], statement, [])
        if statement.confined and places:
            implied += _bans(subjects, [word for words in places for word in words])
        elif statement.exception and not statement.hedged:
            implied += _bans(subjects, [])
    return stated, implied


def _goes_on(statement: Statement, before: Clause) -> bool:
    """Whether a statement with no verb is an order too: "Use A for B; C for D"."""
    listed = any(word.distinct for subject in statement.subjects for word in subject.words[-1:])
    return before.positive and (listed or bool(statement.contexts))


def _places(statement: Statement, reading: Reading) -> list[Words]:
    """The contexts that say where or when, not those that give a reason ("for readability")."""
    places = []
    reason = False
    for words in statement.contexts:
        meant = False
        reason = reason and not places  # "for speed and a small bundle"
        for word in words:
            if word.role and meant:
                break
            if word.term:
                meant = meant or "packaging" not in word.traits
                reason = reason or "benefit" in word.traits
        if reason or len(places) >= MOST_CLAUSES:
            reading.remarks += words
        elif meant or (
            statement.placed and _is_everyday_ban(statement.subjects[0]) and _implied(words)
        ):
            places.append(words)
    return places


def _is_everyday_ban(subject: Subject) -> bool:
    """ "No secrets in code" is about a place, where "no `var` in code" is about everywhere."""
    return not subject.positive and (
        _acts(subject) or not any(word.distinct or word.code for word in subject.words)
    )


def _label_places(label: Words, subjects: list[Subject]) -> list[Words]:
    """A label is the context in "Methods: use camelCase", but not where it repeats the subject."""
    said = {word.term for subject in subjects for word in subject.words}
    terms = {word.term for word in label if "packaging" not in word.traits} - {""}
    return [label] if terms and terms.isdisjoint(said) else []


def _share(subjects: list[Subject], reading: Reading) -> list[Subject]:
    """Settle what the subjects of one statement take from each other."""
    for extra in subjects[MOST_CLAUSES:]:
        reading.remarks += extra.words
    subjects = subjects[:MOST_CLAUSES]
    for subject, after in pairwise(subjects):
        if not subject.words and after.standing == "stated":
            subject.words = after.words  # "never read or write X"
        elif not (subject.positive or after.positive) and subject.standing == after.standing:
            after.words = _shared_modifiers(subject.words, after.words) + after.words
    return subjects


def _matters(task: Subject) -> bool:
    """Whether what is done with a tool is worth a clause too: "mock the API with MSW"."""
    return task.positive and (_acts(task) or any(word.distinct for word in task.words))


def _task_places(tasks: list[Subject], places: list[Words]) -> list[Words]:
    """In "write tests with pytest", pytest is used for tests."""
    also = [word for words in places for word in words]
    done = [[task.verb, *task.words] if task.verb and _acts(task) else task.words for task in tasks]
    return [
        words + also
        for words in done
        if any(word.term and "packaging" not in word.traits for word in words)
    ] or places


def _bans(subjects: list[Subject], allowed: Words) -> list[Clause]:
    """The partial bans in "use X only for Y" and "use X except for Y"."""
    bans = [Subject(each.words, each.verb, False, "implied") for each in subjects if each.positive]
    return _clauses(bans, Statement(exception=allowed), [])


def _clauses(subjects: list[Subject], statement: Statement, places: list[Words]) -> list[Clause]:
    contexts = tuple(map(_implied, places))
    return [clause for each in subjects if (clause := _clause(each, statement, places, contexts))]


def _shared_modifiers(before: Words, words: Words) -> Words:
    """ "Avoid needless comments and logs" does not ban logs, nor "no inline CSS or scripts" scripts."""
    if len(words) == 1 and not words[0].distinct and not words[0].code:
        return [word for word in before[:-1] if not word.name]
    return [word for word in before[:-1] if "excess" in word.traits]


def _acts(subject: Subject) -> bool:
    return subject.verb is not None and subject.verb.verb in (*ACTS, None)


def _implied(words: Words) -> Terms:
    if len(words) == 1:
        return words[0].implies
    terms = [word.implies for word in words if "packaging" not in word.traits]
    return NO_TERMS.union(*terms) or NO_TERMS.union(*[word.implies for word in words])


def _clause(
    subject: Subject, statement: Statement, places: list[Words], contexts: tuple[Terms, ...]
) -> Clause | None:
    words = subject.words
    core = [word for word in words if word.term]
    if len(core) > 1:
        _trim(core, subject)
    verb = subject.verb
    if verb and (not _acts(subject) or (verb.verb == "keep" and core and core[-1].distinct)):
        verb = None
    if verb:
        heads = verb.implies
        meant = [verb, *core]
    elif core:
        heads = _heads(core)
        if not statement.ordered:  # its verb is further in: "bots commit to main"
            heads = heads.union(*[word.implies for word in core if word.verb in ACTS])
        meant = core
    elif words and words[-1].key == "any":
        heads = frozenset(["any"])
        meant = core = [Word(words[-1].text, "any", "any", heads, known=True)]
    else:
        return None
    terms = frozenset([word.term for word in meant])
    reach = terms.union(*[word.implies for word in meant], *contexts)
    positive = subject.positive
    return Clause(
        positive, verb, words, core, terms, places, contexts, heads, reach, subject, statement
    )


def _trim(core: Words, subject: Subject) -> None:
    """Drop the words around a subject that do not change what it is."""
    while len(core) > 1:
        named = core[-2].code or (
            core[-2].known and not core[-2].name and "vague" not in core[-2].traits
        )
        if "packaging" in core[-1].traits or (named and "category" in core[-1].traits):
            core.pop()
        elif (
            subject.standing == "passed_over"
            and "epithet" in core[0].traits
            and (core[1].known or core[1].code)
        ):
            del core[0]
        else:
            return


def _heads(core: Words) -> Terms:
    last = core[-1]
    if len(core) == 1:
        return last.implies
    heads = core[-2].implies if last.key.endswith("ly") else last.implies
    for word in core:
        # "Use Sass mixins" is an order to use Sass.
        if word.distinct and word.name:
            heads |= word.implies
    return heads
