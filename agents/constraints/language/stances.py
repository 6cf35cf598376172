"""Questions that rules answer in too many wordings for a clause's subject to tell."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from crosswire.agents.constraints.language.clauses import Clause
from crosswire.agents.constraints.language.config import LanguageRules
from crosswire.agents.constraints.language.jobs import Choice, KnownJob
from crosswire.agents.constraints.language.words import Terms, Vocabulary, Word
from crosswire.schemas.rules import RulesError


class _Question(NamedTuple):
    job: KnownJob
    answers: dict[tuple[bool, str], str]
    """The answer that a term gives, by whether it is wanted or forbidden."""
    signs: Terms
    topic: Terms


class Stances:
    def __init__(self, rules: LanguageRules, vocabulary: Vocabulary) -> None:
        self._questions: dict[str, list[_Question]] = defaultdict(list)
        for name, stance in rules.stances.items():
            if len(stance.answers) < 2:
                setting = f"constraints.language.stances.{name}.answers"
                raise RulesError(f"{setting}: expected two or more, got {len(stance.answers)}")
            answers = {
                (not sign.startswith("not "), vocabulary.term(sign.removeprefix("not "))): answer
                for answer in stance.answers
                for sign in answer.split(" | ")
            }
            signs = frozenset([term for _, term in answers])
            topic = vocabulary.terms(stance.topic)
            job = KnownJob(name.replace("_", " "), about=signs | topic)
            for term in topic:
                self._questions[term].append(_Question(job, answers, signs, topic))
        self._topics = frozenset(self._questions)
        self._signs = {s for each in self._questions.values() for one in each for s in one.signs}

    def choices(self, terms: set[str], clauses: Sequence[Clause]) -> list[Choice]:
        """The answers that a rule with these terms gives, each once."""
        if self._topics.isdisjoint(terms) or self._signs.isdisjoint(terms):
            return []
        found: dict[tuple[str, str], Choice] = {}
        for topic in sorted(self._topics & terms):
            for question in self._questions[topic]:
                if not question.signs.isdisjoint(terms):
                    for choice in _answers(question, clauses):
                        found.setdefault((question.job.name, choice.option.term), choice)
        return [*found.values()]


def _answers(question: _Question, clauses: Sequence[Clause]) -> list[Choice]:
    return [
        Choice(
            question.job,
            Word(word.text if wanted else f"no {word.text}", term=answer),
            (),
            clause,
            is_plain=wanted and not (question.topic - {word.term}).isdisjoint(clause.reach),
        )
        for clause in clauses
        for wanted, word in _said(clause)
        if (answer := question.answers.get((wanted, word.term)))
    ]


def _said(clause: Clause) -> list[tuple[bool, Word]]:
    """The words that tell what a clause is for or against, each with which."""
    statement = clause.statement
    words = [clause.verb, *clause.core] if clause.verb else clause.core
    if not clause.positive:
        limited = statement.exception is not None or any("excess" in w.traits for w in words)
        return [] if limited else [(False, word) for word in words]
    around = [word for place in clause.context_words for word in place]
    if "without" in statement.turns:
        around = []
    if statement.narrowed:
        # "Titles that summarize the work" orders no summary.
        words = words + [word for word in around if word.verb != "plain"]
    elif statement.placed or statement.marker == "as" or clause.source.standing == "means":
        words = words + around
    return [(True, word) for word in words] + [(False, word) for word in statement.exception or ()]
