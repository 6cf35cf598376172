"""A clause, with whom it is about and whether it states how things are."""

from collections import Counter
from collections.abc import Mapping

import msgspec

from crosswire.agents.finance.sentences.lexicon import Term

FILLER = frozenset({"filler"})
OF_ITS_OWN = frozenset({"i", "be", "have", "was", "had", "now"})
AUXILIARIES = frozenset({"be", "was", "have", "had", "has", "got"})
VERBS = AUXILIARIES | {"verb", "status", "up", "down"}
_OPENS_A_NOUN = frozenset({"the", "my", "they", "person", "all", "partly"})
_LONGEST_REMARK = 12
_MOST_CLAUSES_BACK = 20


class Clause(msgspec.Struct, gc=False):
    terms: list[Term]
    joint: str
    """How it follows the clause before: a joining word's class, or "" in a run-on."""
    tags: frozenset[str] = frozenset()
    marks: frozenset[str] = frozenset()
    other: bool = False
    """It is about someone or something other than the speaker."""
    mood: str = ""
    """Why it states nothing: one of the keys of `reading.DOUBTS`."""
    past: bool = False
    inherited: frozenset[str] = frozenset()
    """What its missing verb would say: have, was or not."""
    opener: Term | None = None
    """The word or sign that joins it to the clause before."""
    before: frozenset[str] = frozenset()
    """The word classes of the clause before."""
    previous: "Clause | None" = None
    """The clause before, leaving out what stood in brackets."""
    is_relative: bool = False
    """It describes a noun: "the day I got fired"."""
    is_anothers_view: bool = False
    """It completes a clause about somebody else: "my mum is convinced I got fired"."""
    in_profile: bool = False
    """It is an item of a list such as "34, married, two kids"."""
    sentence: int = 0
    """The number of its sentence in the message."""

    def remarks_on(self, other: "Clause", words: Mapping[int, int]) -> bool:
        """It may, from the same sentence or a short one. `words` are the sentences' lengths."""
        return self.sentence == other.sentence or words[self.sentence] <= _LONGEST_REMARK

    @property
    def follows_a_stranger(self) -> bool:
        """Earlier in the sentence, the last thing that may be a subject was not the speaker."""
        clause = self
        for _ in range(_MOST_CLAUSES_BACK):
            if clause.joint == "stop" or not (clause := clause.previous or START).terms:
                break
            if "i" in clause.tags or clause.tags & {"years_old", "age_and_sex"}:
                return not clause.joint and clause.before == {"they"}  # "my boss, who I like,"
            first = next((term.tags for term in clause.terms if "filler" not in term.tags), FILLER)
            if first & _OPENS_A_NOUN or clause.tags & {"they", "person", "partner"}:
                return True
        return False

    @property
    def fields_named(self) -> set[str]:
        return {term.field for term in self.terms if term.tags & {"noun", "holding"}}

    @property
    def explains(self) -> bool:
        """It gives the reason for what came before, or a detail of it."""
        clause = self.previous if self.joint == "and" and self.previous else self
        is_a_reason = (clause.opener or clause.terms[0]).text.startswith(("since ", "because"))
        return is_a_reason or clause.joint == "with" or "bracketed" in self.terms[0].marks


START = Clause([], "stop")


def sentence_lengths(found: list[Clause]) -> Counter[int]:
    """In words, by the sentence's number."""
    words: Counter[int] = Counter()
    for clause in found:
        words[clause.sentence] += clause.terms[-1].end - clause.terms[0].start + 1
    return words
