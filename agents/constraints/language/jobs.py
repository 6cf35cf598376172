"""Rival choices: which option a clause picks for a job, and whether two picks clash."""

from collections import defaultdict

import msgspec

from crosswire.agents.constraints.language.clauses import Clause
from crosswire.agents.constraints.language.statements import ACTS
from crosswire.agents.constraints.language.words import NO_TERMS, Terms, Vocabulary, Word
from crosswire.schemas.constraint_language import Job, LanguageRules
from crosswire.schemas.rules import RulesError


class KnownJob(msgspec.Struct, frozen=True, gc=False):
    name: str
    about: Terms
    topic: Terms
    coexist: bool
    per_kind: bool
    """It is a table of variants, so each kind of thing has a choice of its own."""


class Choice(msgspec.Struct, frozen=True, gc=False):
    job: KnownJob
    option: Word
    places: tuple[Terms, ...]
    """Where the option is chosen, leaving out words that restate the job. Empty is everywhere."""
    clause: Clause
    doubtful: bool = False
    """The option may be meant in its everyday sense: "use tabs for navigation"."""
    partial: bool = False
    """The subject is some feature of the option."""

    def may_clash(self, other: "Choice") -> bool:
        """A quick test that any two choices for one job pass if they conflict."""
        if self.option.term == other.option.term:
            return False
        if self.places and other.places:
            return not self.anywhere.isdisjoint(other.anywhere)
        if self.job.per_kind or self.job.coexist:
            broad = other if self.places else self
            return broad.clause.universal or not (self.places or other.places)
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
        self.options = frozenset(self._jobs)
        self._companions = {
            frozenset([vocabulary.term(name), vocabulary.term(other)])
            for name, others in rules.companions.items()
            for other in others
        }

    def _add(self, name: str, job: Job, vocabulary: Vocabulary, *, per_kind: bool) -> None:
        about = vocabulary.terms([*name.split("_"), *job.about])
        known = KnownJob(
            name.replace("_", " "), about, vocabulary.terms(job.topic), job.coexist, per_kind
        )
        options = vocabulary.terms(job.options)
        if len(options) < 2:
            setting = f"constraints.language.{'variants' if per_kind else 'rivals'}.{name}.options"
            hint = 'to add to the shipped ones, start the list with "..."'
            raise RulesError(f"{setting}: expected two or more, got {len(options)}; {hint}")
        for option in options:
            self._jobs[option].append(known)

    def choices(self, clause: Clause) -> list[Choice]:
        """The options that a clause picks. This also works out `clause.restates`."""
        found = []
        said = [clause.verb, *clause.core] if clause.verb else clause.core
        for at, word in enumerate(said):
            if "excess" in word.traits:
                break  # "use minimal JavaScript" does not choose it
            if word.term in self.options:
                jobs = self._jobs[word.term]
                for job in [job for job in jobs if not job.about.isdisjoint(clause.reach)] or jobs:
                    if at and clause.verb and clause.verb.term not in job.about:
                        continue  # "validate JSON" chooses nothing
                    if job.per_kind:
                        found += _variant(job, word, clause)
                    elif _is_picked(job, at, said):
                        found.append(_pick(job, word, clause))
                        clause.restates = bool(clause.contexts) and not found[-1].places
                    elif word.name and not (word.traits or job.coexist):
                        found.append(_part(job, word, clause))
        if clause.context_words and (clause.statement.placed or clause.statement.narrowed):
            for word in clause.context_words[0]:
                if word.term in self.options and word.distinct:
                    jobs = self._jobs[word.term]
                    found += [
                        each for job in jobs if job.per_kind for each in _variant(job, word, clause)
                    ]
        return found if clause.positive and clause.source.standing != "mentioned" else []

    def are_rivals(self, first: Word, second: Word) -> bool:
        """Whether two tools for one job exclude each other."""
        if first.term in second.implies or second.term in first.implies:
            return False
        return frozenset([first.term, second.term]) not in self._companions


def _is_picked(job: KnownJob, at: int, said: list[Word]) -> bool:
    """Whether a subject is the option itself, as "Jest mocks" and "generic types" are not."""
    if not all(word.term in job.about or word.number or word.adverb for word in said[at + 1 :]):
        return False
    return "ordinary" not in said[at].traits or all(
        word.number or word.verb in ACTS or (word.name and word.term in job.about)
        for word in said[:at]
    )


def _pick(job: KnownJob, option: Word, clause: Clause) -> Choice:
    places = _without(clause.contexts, job.about)
    if len(places) < len(clause.contexts):
        places = ()  # one of its contexts is the whole job
    everyday = not (option.distinct or clause.statement.placed) and bool(places)
    doubtful = everyday and job.about.isdisjoint(clause.reach - option.implies)
    return Choice(job, option, places, clause, doubtful)


def _part(job: KnownJob, option: Word, clause: Clause) -> Choice:
    """ "Use Jest mocks" picks Jest, for mocks."""
    rest = clause.terms - option.implies
    return Choice(
        job, option, _without(clause.contexts, job.about) or (rest,), clause, partial=True
    )


def _variant(job: KnownJob, option: Word, clause: Clause) -> list[Choice]:
    if job.topic:
        return (
            []
            if job.topic.isdisjoint(clause.reach - option.implies)
            else [Choice(job, option, (), clause)]
        )
    ignored = job.about | option.implies
    said = NO_TERMS.union(*[word.implies for word in clause.core if not word.code]) - ignored
    if clause.verb:
        said |= clause.verb.implies - ignored
    places = tuple([said | place for place in _without(clause.contexts, ignored)])
    return [Choice(job, option, places or ((said,) if said else ()), clause)]


def _without(contexts: tuple[Terms, ...], ignored: Terms) -> tuple[Terms, ...]:
    return tuple([rest for context in contexts if (rest := context - ignored)])
