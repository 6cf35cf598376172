"""Signed clauses: what each statement says of each of its subjects, as sets of terms."""

from typing import Literal

import msgspec

from crosswire.agents.constraints.language.statements import Reading, Statement, Subject, Words
from crosswire.agents.constraints.language.words import NO_TERMS, Terms, Word, spell

MOST_CLAUSES = 24
"""Clauses and contexts past this many only tell rules apart, which bounds a comparison's cost."""

_ACTS = ("plain", "also_noun")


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


def make_clauses(reading: Reading) -> list[Clause]:
    """The clauses of a reading. What orders nothing is added to its remarks."""
    clauses: list[Clause] = []
    for statement in reading.statements:
        subjects = statement.subjects
        if len(clauses) >= MOST_CLAUSES or (
            clauses and not statement.ordered and not _goes_on(statement, clauses[-1])
        ):
            for words in (*(subject.words for subject in subjects), *statement.contexts):
                reading.remarks += words
            continue
        places = _places(statement, reading) if statement.contexts else []
        if len(subjects) > 1:
            subjects, places = _share(statement, places, reading)
        if not places and reading.label:
            places = _label_places(reading.label, subjects)
        contexts = tuple([_implied(words) for words in places]) if places else ()
        for subject in subjects:
            if clause := _clause(subject, statement, places, contexts):
                clauses.append(clause)
    return clauses


def _goes_on(statement: Statement, before: Clause) -> bool:
    """Whether a statement with no verb is an order too: "Use A for B; C for D"."""
    return before.positive and bool(statement.contexts)


def _places(statement: Statement, reading: Reading) -> list[Words]:
    """The contexts that say where or when, not those that give a reason ("for readability")."""
    places = []
    for words in statement.contexts:
        meant = reason = False
        for word in words:
            if word.role and meant:
                break
            if word.term:
                meant = meant or "packaging" not in word.traits
                reason = reason or "benefit" in word.traits
        if reason or len(places) >= MOST_CLAUSES:
            reading.remarks += words
        elif meant:
            places.append(words)
    return places


def _label_places(label: Words, subjects: list[Subject]) -> list[Words]:
    """A label is the context in "Methods: use camelCase", but not where it repeats the subject."""
    said = {word.term for subject in subjects for word in subject.words}
    terms = {word.term for word in label if "packaging" not in word.traits} - {""}
    return [label] if terms and terms.isdisjoint(said) else []


def _share(
    statement: Statement, places: list[Words], reading: Reading
) -> tuple[list[Subject], list[Words]]:
    """Settle what the subjects of one statement take from each other."""
    subjects = statement.subjects
    for extra in subjects[MOST_CLAUSES:]:
        reading.remarks += extra.words
    subjects = subjects[:MOST_CLAUSES]
    if any(subject.standing == "means" and subject.words for subject in subjects):
        # "Write tests with pytest" is "use pytest for tests".
        tasks = [subject for subject in subjects if subject.standing == "stated"]
        subjects = [subject for subject in subjects if subject.standing != "stated"]
        done = [
            [task.verb, *task.words] if _acts(task) and task.verb else task.words for task in tasks
        ]
        for subject in subjects:
            subject.verb = None
        return subjects, [words for words in done if _implied(words)] + places
    for subject, after in zip(subjects[-2::-1], subjects[::-1], strict=False):
        subject.words = subject.words or after.words
    # "Avoid needless comments and logs" does not ban logs.
    excess = [word for word in subjects[0].words if "excess" in word.traits]
    for subject in subjects[1:] if excess and not subjects[0].positive else ():
        subject.words = subject.words if subject.positive else [*excess, *subject.words]
    return subjects, places


def _acts(subject: Subject) -> bool:
    return subject.verb is not None and subject.verb.verb in (*_ACTS, None)


def _implied(words: Words) -> Terms:
    return NO_TERMS.union(*[word.implies for word in words if "packaging" not in word.traits])


def _clause(
    subject: Subject, statement: Statement, places: list[Words], contexts: tuple[Terms, ...]
) -> Clause | None:
    words = subject.words
    core = [word for word in words if word.term]
    while len(core) > 1 and (
        "packaging" in core[-1].traits or (core[-2].code and "category" in core[-1].traits)
    ):
        core.pop()
    verb = subject.verb if _acts(subject) else None
    if verb:
        heads = verb.implies
        meant = [verb, *core]
    elif core:
        heads = _heads(core)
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


def _heads(core: Words) -> Terms:
    last = core[-1]
    if len(core) == 1:
        return last.implies
    heads = core[-2].implies if last.key.endswith("ly") else last.implies
    for word in core:
        # "Use Sass mixins" is an order to use Sass.
        if word.distinct:
            heads |= word.implies
    return heads
