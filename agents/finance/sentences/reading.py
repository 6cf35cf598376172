"""What a message has said so far, beside what was known before it."""

from collections.abc import Container, Iterable, Mapping
from itertools import chain

import msgspec

from crosswire.agents.finance.amounts import Exact, Quantity
from crosswire.agents.finance.changes import merge, total
from crosswire.agents.finance.events import Claim, Value
from crosswire.agents.finance.sentences.clause import Clause
from crosswire.agents.finance.sentences.lexicon import UNREAL, Term
from crosswire.agents.finance.state import Person

_LONGEST_QUOTE = 300
_FURTHEST_LOOK = 10
_FURTHEST_LOOK_BACK = 5

ONLY_A_PART = "it may be only a part of it"
NOT_OUTRIGHT = "it is not said outright"

DOUBTS = {
    "if": "it is a hypothetical",
    "question": "it is a question",
    "intent": "it is a plan or a wish",
    "future": "it is a plan or a wish",
    "reported": "it is reported, not stated",
    "cited": "it quotes somebody",
    "unreal": "it is in a game, a dream or a story",
    "quoted": "it is in quotation marks",
}
_OTHERS = frozenset({"they", "person", "partner", "has"})
_NO_TAGS: frozenset[str] = frozenset()
_NOT_PLAIN = UNREAL | _OTHERS | {"unknown", "idiom"}


class NoFact(Exception):
    """Why some words state nothing."""


class Extracted(msgspec.Struct, gc=False):
    claims: dict[str, Claim]
    notable: bool
    """The message names a known field or an amount."""
    is_an_answer: bool = False
    ruled_out: Container[str] = ()


class Wording(msgspec.Struct, gc=False):
    """What the way in which a fact is put says about its relation to the known one."""

    doubt: str = ""
    """Why it may be about something else."""
    is_a_change: bool = False
    is_another: bool = False
    """It comes on top of what is known: "I also have", "on the other card"."""
    is_narrowed: bool = False
    """It is what is owed to one creditor, or on one thing."""
    is_a_total: bool = False
    is_a_setback: bool = False
    is_inferred: bool = False
    """It rests on two signs, of which neither says it outright."""
    scope: str = ""
    bound: str = ""
    quoted: list[Term] | None = None
    """The first and last of the terms that state it, where they are not those of one clause."""


class Figure(msgspec.Struct, gc=False):
    term: Term
    quantity: Quantity
    sign: str
    """What a pattern sees in the place of each of its words."""
    field: str = ""
    """The field whose known amount it repeats."""


class Place(msgspec.Struct, gc=False):
    """A term in its clause, with what leads up to it."""

    clause: Clause
    index: int
    term: Term
    lead: set[str]
    """The word classes since the clause began, or since its last fact."""
    marks: frozenset[str] = frozenset()
    """The marks since the clause began."""
    cue: Term | None = None
    """The nearest word of an amount's field in the lead."""
    period: str = ""
    after: Clause | None = None
    """The next clause, if it is in the same sentence."""
    has_fact: bool = False
    restates_period: bool = False
    """The clause only says which period an amount was for."""

    def ahead(self) -> list[Term]:
        return self.clause.terms[self.index + 1 : self.index + _FURTHEST_LOOK]

    def behind(self) -> list[Term]:
        """Nearest first."""
        return self.clause.terms[max(self.index - _FURTHEST_LOOK_BACK, 0) : self.index][::-1]

    def tags_at(self, offset: int) -> frozenset[str]:
        index, terms = self.index + offset, self.clause.terms
        return terms[index].tags if 0 <= index < len(terms) else _NO_TAGS

    def is_of_a_kind(self) -> bool:
        return any("of_a_kind" in term.marks for term in [self.term, *self.behind()[:2]])

    def require_real(self) -> None:
        if self.clause.mood:
            raise NoFact(DOUBTS[self.clause.mood])
        if not self.lead.isdisjoint(UNREAL):
            raise NoFact(DOUBTS[min(self.lead & UNREAL)])

    def is_plainly_own(self) -> bool:
        """A quick check, which spares most clauses the reasons of `require_own`."""
        is_unusual = self.clause.other or self.clause.mood or "infinitive" in self.marks
        return not is_unusual and self.lead.isdisjoint(_NOT_PLAIN)

    def require_own(self) -> None:
        """It is stated as true, of the speaker, and in words that are all understood."""
        if self.is_plainly_own():
            return
        self.require_real()
        if self.clause.other or self.lead & _OTHERS:
            raise NoFact("it is about someone or something else")
        self.forbid({"unknown", "idiom"}, "the words before it are not understood")
        is_bare = "infinitive" in self.marks and "did" not in self.marks
        if is_bare and self.lead & {"adds", "takes", "ends"} and "not" not in self.lead:
            raise NoFact("it is not said to have happened")

    def require_present(self) -> None:
        if self.clause.past or self.lead & {"was", "had"}:
            raise NoFact("it is in the past")

    def forbid(self, tags: Iterable[str], because: str) -> None:
        if not self.lead.isdisjoint(tags):
            raise NoFact(because)


class Reading(msgspec.Struct, gc=False):
    person: Person
    tags: frozenset[str]
    marks: frozenset[str]
    """With `tags`, those of the whole message."""
    terms: list[Term] = []
    facts: dict[str, Value] = {}
    clauses: dict[str, Clause] = {}
    """Where each fact was stated."""
    wordings: dict[str, Wording] = {}
    topic: str | None = None
    """The field that "it" means, once the message has named one; "" after anything else."""
    recalled: dict[str, Value] = {}
    """Amounts that were told in the past tense, which a change can start from."""
    sources: dict[str, str] = {}
    """The word that each amount was last given for."""
    first_clues: dict[str, tuple[int, Clause]] = {}
    figures: list[Figure] = []
    understood: set[int] = set()
    """The places of the words with which a clue has stated a fact."""
    unread: dict[int, Clause] = {}
    """The clauses of the amounts that gave no fact, by where each amount starts."""
    mended: set[str] = set()
    """The fields in which something is said that would undo a setback."""
    ruled_out: set[str] = set()
    """The fields whose setback was found in the words, but is unreal, another's or taken back."""
    names_a_purchase: dict[str, bool] = {}
    """By field, once it has been looked for."""
    corrects: bool = False
    admits_a_typo: bool = False
    just_stated: bool = False
    """The last term that was read gave a fact."""

    @property
    def known(self) -> Mapping[str, Value]:
        """The most recently stated first."""
        return self.person.known()

    @property
    def has_a_sum(self) -> bool:
        return any(not figure.quantity.period for figure in self.figures)

    def earlier(self, field: str) -> Value | None:
        fact = self.person.facts.get(field)
        return fact.value if fact else None

    def current(self, field: str) -> Value | None:
        if field in self.facts:
            return merge(self.earlier(field), self.facts[field])
        return self.recalled.get(field, self.earlier(field))

    def number(self, field: str) -> Exact | None:
        value = self.current(field)
        number = None if value is None else total(value).value
        return None if isinstance(number, str) else number

    def setbacks(self) -> list[str]:
        return [field for field, wording in self.wordings.items() if wording.is_a_setback]

    def corrects_last(self, field: str) -> bool:
        """Whether the message is a correction, and this field was the last one stated."""
        return self.corrects and next(chain(reversed(self.facts), self.known), None) == field

    def state(
        self, field: str, value: Value, clause: Clause, wording: Wording | None = None
    ) -> None:
        has_a_figure = not isinstance(total(self.facts.get(field, "")).value, str)
        if has_a_figure and clause.explains and wording and wording.is_a_change:
            return  # "I have 2k left, since I lost 9k"
        if field in self.facts:  # so that the last one stated comes last
            is_in_passing = clause.is_relative or (wording and wording.doubt)
            if is_in_passing and self.wordings[field].is_a_setback and value == self.facts[field]:
                return  # "I got fired, and the day I got fired it rained"
            del self.facts[field], self.wordings[field]
        self.facts[field], self.wordings[field] = value, wording or Wording()
        self.clauses[field] = clause


def shortened(quote: str) -> str:
    return quote if len(quote) <= _LONGEST_QUOTE else f"{quote[:_LONGEST_QUOTE]}…"
