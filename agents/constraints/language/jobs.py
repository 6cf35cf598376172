"""Rival choices: which option a clause picks for a job, and whether two picks clash."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, repeat

import msgspec

from crosswire.agents.constraints.language.clauses import Clause
from crosswire.agents.constraints.language.config import Job, LanguageRules
from crosswire.agents.constraints.language.statements import ACTS
from crosswire.agents.constraints.language.stems import stem
from crosswire.agents.constraints.language.words import NO_TERMS, Terms, Vocabulary, Word
from crosswire.schemas.rules import RulesError


class KnownJob(msgspec.Struct, frozen=True, gc=False):
    name: str
    title: Terms = NO_TERMS
    """The words of its name."""
    about: Terms = NO_TERMS
    idle: Terms = NO_TERMS
    """The words that do not narrow a choice: those about the job, and praise."""
    options: Terms = NO_TERMS
    also: Terms = NO_TERMS
    coexist: bool = False
    per_kind: bool = False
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
    is_plain: bool = False
    """It answers a question, whose topic is in the same clause."""

    def may_clash(self, other: "Choice") -> bool:
        """A quick test that any two choices pass if they conflict."""
        if self.job is not other.job or self.option.term == other.option.term:
            return False
        if not (self.job.per_kind or self.job.coexist):
            return True
        if self.places and other.places:
            return not self.anywhere.isdisjoint(other.anywhere)
        broad = other if self.places else self
        return broad.clause.universal or not (self.places or other.places)

    @property
    def anywhere(self) -> Terms:
        places = self.places
        return places[0] if len(places) == 1 else NO_TERMS.union(*places)


class Jobs:
    def __init__(self, rules: LanguageRules, vocabulary: Vocabulary) -> None:
        self._jobs: dict[str, list[KnownJob]] = defaultdict(list)
        self._idle = vocabulary.terms(
            [*rules.words["praise"], *rules.words["idle"], *rules.words["improving"], "code"]
        )
        for name, job in rules.rivals.items():
            self._add(name, job, vocabulary, per_kind=False)
        for name, job in rules.variants.items():
            self._add(name, job, vocabulary, per_kind=True)
        self.options = frozenset(self._jobs)
        jobs, language = chain(*self._jobs.values()), vocabulary.term("language")
        self.languages = NO_TERMS.union(*[job.options for job in jobs if language in job.about])
        self._companions = {
            frozenset([vocabulary.term(name), vocabulary.term(other)])
            for name, others in rules.companions.items()
            for other in others
        }

    def _add(self, name: str, job: Job, vocabulary: Vocabulary, *, per_kind: bool) -> None:
        title = vocabulary.terms(name.split("_"))
        about, also = title | vocabulary.terms(job.about), vocabulary.terms(job.also)
        options = vocabulary.terms(job.options) | also
        idle = about | self._idle
        known = KnownJob(
            name.replace("_", " "), title, about, idle, options, also, job.coexist, per_kind
        )
        if len(options) < 2:
            setting = f"constraints.language.{'variants' if per_kind else 'rivals'}.{name}.options"
            hint = 'to add to the shipped ones, start the list with "..."'
            raise RulesError(f"{setting}: expected two or more, got {len(options)}; {hint}")
        for option in options:
            self._jobs[option].append(known)

    def choices(self, wishes: Sequence[Clause], bans: Sequence[Clause]) -> list[Choice]:
        """The options that a rule picks. This also notes on its clauses how they stand to jobs."""
        found: list[Choice] = []
        for wish in wishes:
            may_pick = wish.specific or (wish.verb and wish.verb.known)
            picked = self._in_subject(wish) if may_pick else []
            if picked and wish.source.standing != "mentioned":
                found += picked
        for ban in bans:
            if not self.options.isdisjoint(ban.terms):
                ban.goes_without_saying = any(_leaves_only(choice, ban) for choice in found)
        return found

    def _in_subject(self, clause: Clause) -> list[Choice]:
        found = []
        said = [clause.verb, *clause.core] if clause.verb else clause.core
        for at, written in enumerate(said):
            if "excess" in written.traits:
                break  # "use minimal JavaScript" does not choose it
            if not (written.tools or written.term in self.options):
                continue
            for word, job in self._jobs_of(written, clause):
                is_run = clause.verb and clause.verb.key == "run"
                if at and clause.verb and not is_run and clause.verb.term not in job.idle:
                    continue  # "validate JSON" chooses nothing
                if word.term in job.also and not _names(job, clause):
                    continue
                if job.per_kind:
                    found.append(_variant(job, word, clause))
                elif _is_picked(job, at, said):
                    found.append(_pick(job, word, clause))
                    if clause.contexts and not found[-1].places:
                        clause.restates = True
                        is_sole = word.distinct and len(self._jobs[word.term]) == 1
                        clause.context_is_idle = is_sole and _only_names(job, clause)
                elif word.name and not (word.traits or job.coexist):
                    found.append(_part(job, word, clause))
        return found

    def _jobs_of(self, written: Word, clause: Clause) -> list[tuple[Word, KnownJob]]:
        """`ruff check` picks a linter and no formatter, and `java -jar` picks no language."""
        found: list[tuple[Word, KnownJob]] = []
        for word in written.tools or (written,):
            jobs = self._jobs.get(word.term, [])
            if len(jobs) > 1:
                told = clause.reach.union(map(stem, written.text.strip("`").split()[1:]))
                jobs = [job for job in jobs if not job.about.isdisjoint(told)] or jobs
            if word is written or word.term not in self.languages:
                found += zip(repeat(word), jobs)
        return found

    def can_share_a_job(self, listed: list[Word]) -> bool:
        """Whether two listed things are options for one job, or one is a tool for any."""
        first, last = listed[0], listed[-1]
        jobs = [job for job in self._jobs.get(first.term, ()) if last.term in job.options]
        return any(first is not last or not (job.per_kind or job.coexist) for job in jobs)

    def are_rivals(self, first: Word, second: Word) -> bool:
        """Whether two tools for one job exclude each other."""
        if first.term in second.implies or second.term in first.implies:
            return False
        return frozenset([first.term, second.term]) not in self._companions


def _names(job: KnownJob, clause: Clause) -> bool:
    """Whether a rule names a job, or weighs two of its options against each other."""
    for context in clause.contexts:
        if job.title <= context:
            return True
    for subject in clause.statement.subjects:
        if subject.standing == "passed_over" and subject.words:
            return subject.words[-1].term in job.also
    return False


def _leaves_only(choice: Choice, ban: Clause) -> bool:
    """Where a job has two options, choosing one is passing over the other."""
    job = choice.job
    paired = len(job.options) == 2 and not job.coexist and ban.statement is choice.clause.statement
    return paired and ban.terms == job.options - {choice.option.term}


def _only_names(job: KnownJob, clause: Clause) -> bool:
    statement = clause.statement
    plain = not (statement.placed or statement.turns or job.coexist)
    return plain and all(context <= job.title for context in clause.contexts)


def _is_picked(job: KnownJob, at: int, said: list[Word]) -> bool:
    """Whether a subject is the option itself, as "Jest mocks" and "generic types" are not."""
    for word in said[at + 1 :]:
        if not (word.term in job.idle or word.number or word.adverb):
            return False
    return (
        not at
        or "ordinary" not in said[at].traits
        or all(
            word.number or word.verb in ACTS or (word.name and word.term in job.about)
            for word in said[:at]
        )
    )


def _pick(job: KnownJob, option: Word, clause: Clause) -> Choice:
    places = _without(clause.contexts, job.idle)
    if len(places) < len(clause.contexts):
        places = ()  # one of its contexts is the whole job
    everyday = not (option.distinct or clause.statement.placed) and bool(places)
    doubtful = everyday and job.about.isdisjoint(clause.reach - option.implies)
    return Choice(job, option, places, clause, doubtful)


def _part(job: KnownJob, option: Word, clause: Clause) -> Choice:
    """ "Use Jest mocks" picks Jest, for mocks."""
    rest = clause.terms - option.implies
    return Choice(job, option, _without(clause.contexts, job.idle) or (rest,), clause, partial=True)


def _variant(job: KnownJob, option: Word, clause: Clause) -> Choice:
    ignored = job.idle | option.implies
    said = NO_TERMS.union(*[word.implies for word in clause.core if not word.code]) - ignored
    places = tuple([said | place for place in _without(clause.contexts, ignored)])
    return Choice(job, option, places or ((said,) if said else ()), clause)


def _without(contexts: tuple[Terms, ...], ignored: Terms) -> tuple[Terms, ...]:
    return tuple([rest for context in contexts if (rest := context - ignored)])
