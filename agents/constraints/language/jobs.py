"""Rival choices: which option a clause picks for a job, and whether two picks clash."""

from collections import defaultdict
from collections.abc import Iterator

import msgspec

from crosswire.agents.constraints.language.clauses import Clause
from crosswire.agents.constraints.language.words import NO_TERMS, Terms, Vocabulary, Word
from crosswire.schemas.constraint_language import Job, LanguageRules
from crosswire.schemas.rules import RulesError, unknown_name


class KnownJob(msgspec.Struct, frozen=True, gc=False):
    name: str
    about: Terms
    coexist: bool
    per_kind: bool
    """It is a table of variants, so each kind of thing has a choice of its own."""


class Choice(msgspec.Struct, frozen=True, gc=False):
    job: KnownJob
    option: Word
    places: tuple[Terms, ...]
    """Where the option is chosen, leaving out words that restate the job. Empty is everywhere."""
    clause: Clause

    def may_clash(self, other: "Choice") -> bool:
        """A quick test that any two choices for one job pass if they conflict."""
        if self.option.term == other.option.term:
            return False
        if self.places and other.places:
            return not self.anywhere.isdisjoint(other.anywhere)
        return True

    @property
    def anywhere(self) -> Terms:
        places = self.places
        return places[0] if len(places) == 1 else NO_TERMS.union(*places)


class Jobs:
    def __init__(self, rules: LanguageRules, vocabulary: Vocabulary) -> None:
        self._jobs: dict[str, list[KnownJob]] = defaultdict(list)
        for name, job in rules.rivals.items():
            self._add(name, job, vocabulary, per_kind=False)
        for name, job in rules.variants.items():
            self._add(name, job, vocabulary, per_kind=True)
        self._options = frozenset(self._jobs)
        self._companions: set[tuple[str, str]] = set()
        for name, others in rules.companions.items():
            for other in (name, *others):
                if vocabulary.term(other) not in self._options:
                    raise RulesError(_not_an_option(rules, name, other))
                pair = vocabulary.term(name), vocabulary.term(other)
                self._companions.update([pair, (pair[1], pair[0])])

    def _add(self, name: str, job: Job, vocabulary: Vocabulary, *, per_kind: bool) -> None:
        about = vocabulary.terms([*name.split("_"), *job.about])
        known = KnownJob(name.replace("_", " "), about, job.coexist, per_kind)
        for option in vocabulary.terms(job.options):
            self._jobs[option].append(known)

    def choices(self, clause: Clause) -> Iterator[Choice]:
        if not clause.positive or self._options.isdisjoint(clause.reach):
            return
        for at, word in enumerate(clause.core):
            if word.term in self._options:
                jobs = self._jobs[word.term]
                for job in [job for job in jobs if not job.about.isdisjoint(clause.reach)] or jobs:
                    if job.per_kind:
                        yield _variant(job, word, clause)
                    elif _is_picked(job, at, clause):
                        yield Choice(job, word, _without(clause.contexts, job.about), clause)
        others = [word for words in clause.context_words for word in words]
        for word in [clause.verb, *others] if clause.verb else ():
            if word.term in self._options:
                jobs = self._jobs[word.term]
                yield from (_variant(job, word, clause) for job in jobs if job.per_kind)

    def are_rivals(self, first: Word, second: Word) -> bool:
        """Whether two options of a job exclude each other."""
        if first.term in second.implies or second.term in first.implies:
            return False
        return (first.term, second.term) not in self._companions


def _is_picked(job: KnownJob, at: int, clause: Clause) -> bool:
    """Whether the clause is about the option itself, as "use Jest mocks" is not."""
    option, core = clause.core[at], clause.core
    if clause.verb and clause.verb.term not in job.about:
        return False
    if any(word.term not in job.about and not word.number for word in core[at + 1 :]):
        return False
    if "ordinary" not in option.traits:
        return True
    # "Use tabs for navigation" and "use generic types" choose nothing.
    if any(not (word.term in job.about or word.number or word.known) for word in core[:at]):
        return False
    return option.name or not clause.contexts or not job.about.isdisjoint(clause.reach)


def _variant(job: KnownJob, option: Word, clause: Clause) -> Choice:
    ignored = job.about | option.implies
    said = NO_TERMS.union(*[word.implies for word in clause.core if not word.code]) - ignored
    if clause.verb:
        said |= clause.verb.implies - ignored
    places = tuple([said | place for place in _without(clause.contexts, ignored)])
    return Choice(job, option, places or ((said,) if said else ()), clause)


def _without(contexts: tuple[Terms, ...], ignored: Terms) -> tuple[Terms, ...]:
    return tuple([rest for context in contexts if (rest := context - ignored)])


def _not_an_option(rules: LanguageRules, name: str, other: str) -> str:
    jobs = (*rules.rivals.values(), *rules.variants.values())
    options = [option.partition(" | ")[0] for job in jobs for option in job.options]
    return unknown_name(f"constraints.language.companions.{name}", other, options, "option")
