"""Setbacks however they are told: "a fake broker took my savings", "they cut ten, me included".

A pattern finds the words. The clause that they stand in decides whether it has really happened.
"""

from itertools import groupby, product
from typing import Literal, NamedTuple, get_args

from crosswire.agents.finance.config import SentenceRules
from crosswire.agents.finance.events import Value
from crosswire.agents.finance.fields import Fields
from crosswire.agents.finance.sentences.clause import Clause
from crosswire.agents.finance.sentences.figures import SUM, FigureReader, scaled
from crosswire.agents.finance.sentences.lexicon import UNREAL, Lexicon, Term, tags_of
from crosswire.agents.finance.sentences.moods import TIMES
from crosswire.agents.finance.sentences.patterns import Match, Patterns, Slots
from crosswire.agents.finance.sentences.reading import (
    DOUBTS,
    NOT_OUTRIGHT,
    Figure,
    NoFact,
    Reading,
    Wording,
)
from crosswire.agents.finance.sentences.spelling import expand

Role = Literal["says", "grants", "suggests", "about", "first", "then", "unless"]

_ROLES: tuple[Role, ...] = get_args(Role)
_NOT_IN_A_GAP = UNREAL | {"stop", "pause", "but", "or", "quote", "not", "i", "they", "partly"}
_NOT_THE_SPEAKER = frozenset(
    {"they", "person", "partner", "child", "has", "unknown", "noun", "it", "there", "the", "my"}
)
_BEFORE_A_FRAGMENT = frozenset({"filler", "now", "recent"})
_PREPOSITIONS = frozenset({"link", "on", "to", "from", "at"})
_COMMON = _PREPOSITIONS.union(
    {"i", "my", "it", "the", "a", "all", "be", "was", "have", "had", "got", "not", "and", "with"},
    {"filler", "hedge", "question", "intent", "more", "noun", "verb", "now", "status", "unit"},
)
_OWNERS = frozenset({"person", "partner", "child"})
_ANOTHER_FIGURE = _OWNERS | {"side", "outgoing"}
_SPEAKER = frozenset({"i", "me", "my", "we", "us", "our"})
_BY_A_SHARE = ("scales", "cuts")
_NEW_VALUE = ("is", "reaches")
_LONGEST_LEAD = 12
_NEAR = 20
_MOST_WORDS_BETWEEN = 50


class Clue(NamedTuple):
    name: str
    role: Role
    field: str
    value: Value
    sum: str | None
    of_anyone: bool


class Found(NamedTuple):
    """A match in its place among the clauses."""

    match: Match[Clue]
    clause: Clause
    lead: list[Term]
    """The terms of the clause before it."""
    terms: list[Term]
    """Its own, which may reach beyond it."""
    last: Clause
    follows_an_owner: bool
    """The last person to be named before it is not the speaker."""


class ClueReader:
    def __init__(
        self, rules: SentenceRules, fields: Fields, lexicon: Lexicon, figures: FigureReader
    ) -> None:
        self._lexicon, self._figures = lexicon, figures
        stating: list[tuple[str, Clue, list[str]]] = []
        supporting: list[tuple[str, Clue, list[str]]] = []
        for name, each in rules.clues.items():
            for field, role in product(each.fields, _ROLES):
                value = fields.value_of(field, each.value)
                clue = Clue(name, role, field, value, each.sum, each.of_anyone)
                meanings = supporting if role in ("about", "first") else stating
                needs = each.about + each.first if role == "then" else []
                meanings += [(pattern, clue, needs) for pattern in getattr(each, role)]
        slots = Slots(rules.lists, lexicon.words_in(_COMMON) | {SUM})
        self._not_in_a_gap = lexicon.words_in(_NOT_IN_A_GAP)
        adverbs = frozenset(word for word, *_ in expand(rules.lists.get("adverb", ())))
        self._stating = Patterns(stating, slots, self._ends_a_gap, adverbs)
        self._supporting = Patterns(supporting, slots, self._ends_a_gap, adverbs)

    def _ends_a_gap(self, words: list[str], place: int) -> bool:
        """A plan does, even one of several words: "they are THINKING ABOUT letting me go"."""
        is_a_plan = "intent" in self._lexicon.classes_at(words, place)
        return is_a_plan or words[place] in self._not_in_a_gap

    def find(self, words: list[str], figures: list[Figure]) -> list[Match[Clue]]:
        words = [*words, "."]  # every message ends a sentence
        for figure in figures:
            start, end = figure.term.start, figure.term.end + 1
            words[start:end] = figure.sign * (end - start)
        matches = self._stating.find(words)
        if matches and any(match.meaning.role == "then" for match in matches):
            supports = self._supporting.find(words)
            backed = {support.meaning.name for support in supports}
            matches = [m for m in matches if m.meaning.role != "then" or m.meaning.name in backed]
            return matches and matches + supports
        return matches

    def read(self, found: Found, reading: Reading) -> None:
        match, clause, clue = found.match, found.clause, found.match.meaning
        quoted, is_far = [clause.terms[0], found.last.terms[-1]], False
        if clue.role in ("then", "grants") and clue.field in reading.mended:
            raise NoFact("something before it says otherwise")
        if clue.role == "then":
            start, first = reading.first_clues.get(clue.name, (0, None))
            if first is None or abs(match.start - start) > _MOST_WORDS_BETWEEN:
                return
            quoted += first.terms[0], first.terms[-1]
            is_far = first.sentence != clause.sentence and abs(match.start - start) > _NEAR
        is_notified = "notice" in reading.marks and not _follows_a_denial(clause)
        excused = {"reported"} if is_notified else set()
        if clause.joint == "and" and not found.lead and "have" not in clause.before:
            excused.add("intent")  # "he asked for it early and evicted me"
        if clue.role == "grants":
            excused |= _granting(found, reading)
        _check_real(found, excused)
        _check_is_news(found)
        if clue.role == "first":
            if clue.of_anyone or not clause.other:
                reading.first_clues[clue.name] = match.start, clause
            return
        is_dated = "recent" in found.last.tags
        is_likely = is_far or clue.role == "suggests" or (clue.role == "grants" and not is_dated)
        said = reading.wordings.get(clue.field)
        if said and is_likely:
            return
        doubt = NOT_OUTRIGHT if is_likely else ""
        wording = Wording(doubt, is_a_change=True, is_a_setback=True, quoted=quoted)
        is_same = said and (said.is_a_setback or reading.facts[clue.field] == clue.value)
        is_told = said and is_same and not (said.doubt or said.is_inferred)
        wording.is_inferred = clue.role == "then" and not is_told
        if clue.sum in _BY_A_SHARE and "beyond" in tags_of(found.terms):
            wording.bound = "at most"
        reading.state(clue.field, self._value(found, reading), clause, wording)
        reading.understood.update(range(match.start, match.end - 1))

    def _value(self, found: Found, reading: Reading) -> Value:
        match, clue = found.match, found.match.meaning
        if clue.sum is None:
            return clue.value
        said = reading.wordings.get(clue.field)
        if said and not said.doubt and (said.is_a_change or said.is_a_total):
            raise NoFact(f"{clue.field} has just been given")
        if clue.sum in _BY_A_SHARE:
            return scaled(clue.field, clue.sum, found.terms, reading)
        if clue.sum in _NEW_VALUE:
            _check_figure_is_of(clue.field, found)
        return self._figures.moved(clue.field, clue.sum, match.start, match.end, reading)


def _follows_a_denial(clause: Clause) -> bool:
    """As it does after "nobody told me"."""
    telling = clause.previous.terms if clause.previous and not clause.joint else []
    return "not" in tags_of(telling[:3])


def _granting(found: Found, reading: Reading) -> set[str]:
    """What a granted event outlasts. "When I was fired" is no condition, unlike "if I was"."""
    clause = found.clause
    before = clause.previous.terms if clause.previous and clause.joint != "stop" else []
    if not _names_the_speaker(found.terms):  # "after being fired"
        is_own = "i" in reading.tags or _names_the_speaker(before + clause.terms)
        if not is_own or found.follows_an_owner:
            raise NoFact("it may be somebody else's")
    terms = clause.terms + (before if clause.mood else [])
    supposes = any("if" in term.tags and not term.text.startswith(TIMES) for term in terms)
    return {"question", "intent", "not"} | (set() if supposes else {"if"})


def _names_the_speaker(terms: list[Term]) -> bool:
    return any(word in _SPEAKER for term in terms for word in term.text.split())


def may_state(matches: list[Match[Clue]]) -> bool:
    return any(match.meaning.role in ("says", "grants", "suggests", "then") for match in matches)


def placed(
    matches: list[Match[Clue]], found: list[Clause], reading: Reading
) -> dict[int, list[Found]]:
    """The matches, by the id of the clause in which they start, in the order of their roles."""
    term_at = {
        place: (clause, index)
        for clause in found
        for index, term in enumerate(clause.terms)
        for place in range(term.start, term.end + 1)
    }
    by_clause: dict[int, list[Found]] = {}
    for match in sorted(matches, key=lambda match: (_ROLES.index(match.meaning.role), match.start)):
        # Its last word may only show that the phrase is over.
        places = range(match.start, max(match.end - 1, match.start + 1))
        within = [term_at[place] for place in places if place in term_at]
        if match.meaning.role == "about":  # it may lie in the words that join two clauses
            clause = within[0][0] if within else found[0]
            reading.first_clues.setdefault(match.meaning.name, (match.start, clause))
        elif within:
            clause, index = within[0]
            before = clause.terms[max(index - _LONGEST_LEAD, 0) : index + 1]
            lead = [term for term in before if term.start < match.start]
            terms = [each.terms[index] for (each, index), _ in groupby(within)]
            by_clause.setdefault(id(clause), []).append(
                Found(match, clause, lead, terms, within[-1][0], _follows_an_owner(match, term_at))
            )
    return by_clause


def _follows_an_owner(match: Match[Clue], term_at: dict[int, tuple[Clause, int]]) -> bool:
    for place in reversed(range(max(match.start - _MOST_WORDS_BETWEEN, 0), match.start)):
        if place in term_at:
            clause, index = term_at[place]
            term = clause.terms[index]
            if "i" in term.tags or term.text in ("me", "us"):
                return False
            if term.tags & _OWNERS or ("they" in term.tags and term.text != "they"):
                return True
    return False


def holds(found: Found) -> bool:
    """Whether what takes a setback back is itself real. It may be past, or still to come."""
    try:
        _check_real(found, excused=set())
    except NoFact:
        return False
    return not found.clause.is_relative  # "they fired me the day I returned to work"


def is_real(mark: str, clause: Clause) -> bool:
    """Whether the mark is there, and nothing before it makes it a denial, a plan or a memory."""
    if mark not in clause.marks or clause.mood not in ("", "future"):
        return False
    place = next(place for place, term in enumerate(clause.terms) if mark in term.marks)
    lead = clause.terms[max(place - 3, 0) : max(place - 1, 0)]
    is_a_purpose = "to" in tags_of(lead)  # "to get back on my feet"
    return not is_a_purpose and tags_of(clause.terms[:place]).isdisjoint(UNREAL | {"not"})


def _check_real(found: Found, excused: set[str]) -> None:
    match, clause, lead = found.match, found.clause, found.lead
    tags = tags_of(lead) | clause.inherited
    # What is still to come may be settled: "they are letting me go next week".
    if unreal := {clause.mood, *(tags & UNREAL)} - {"", "future"} - excused:
        raise NoFact(DOUBTS[min(unreal)])
    if "not" in tags - excused or (lead and lead[-1].tags & {"hedge", "to"}):
        raise NoFact("it did not happen")
    is_a_gerund = match.subject and not lead and _opens_on_a_gerund(found)
    if is_a_gerund and clause.joint in ("and", "or") and not clause.before & {"be", "was"}:
        raise NoFact("it is not said to have happened")  # "I dread falling ill and losing my job"
    if match.subject == "IT":
        if found.follows_an_owner:
            raise NoFact("it may be somebody else's")
    elif match.subject and (match.subject == "I") != _is_the_speakers(found, tags):
        raise NoFact("it is about someone or something else")


def _check_is_news(found: Found) -> None:
    before = tags_of(found.lead[-1:])
    is_recalled = found.match.meaning.sum in _NEW_VALUE and before & {"had", "was"}
    was_going_on = "was" in before and _opens_on_a_gerund(found)  # "I was living in my car"
    if found.clause.past or is_recalled or was_going_on:
        raise NoFact("it is in the past")
    if "habit" in found.clause.marks:
        raise NoFact("it is a habit, not news")
    portion = tags_of(found.lead[-3:]) if "of" in before else before - {"amount", "figure"}
    if portion & {"partly", "share", "amount", "figure"} and "all" not in portion:
        raise NoFact("it is said of only a part")
    is_owned = found.terms[0].text.split()[0] in ("my", "our")
    if is_owned and before & _PREPOSITIONS and found.match.meaning.role != "first":
        raise NoFact("it is said of something else")  # "the password for my savings is gone"
    if "side" in before and found.match.subject == "I" and not is_owned:
        raise NoFact("it is said of only a part")  # "bonus pay: 0"
    if "idiom" in tags_of(found.terms):
        raise NoFact("it is part of a longer phrase")


def _opens_on_a_gerund(found: Found) -> bool:
    return found.terms[0].text.split()[0].endswith("ing")


def _check_figure_is_of(field: str, found: Found) -> None:
    """Other things move between the same figures: "my CAR went from 30k to 12k"."""
    named = {term.field for term in found.lead + found.terms if "noun" in term.tags}
    is_elsewhere = not named and "unknown" in tags_of(found.lead) and found.match.subject != "IT"
    if is_elsewhere or named - {field} or tags_of(found.lead + found.terms) & _ANOTHER_FIGURE:
        raise NoFact("it is said of something else")


def _is_the_speakers(found: Found, tags: frozenset[str]) -> bool:
    clause, lead = found.clause, found.lead
    is_a_fragment = clause.joint in ("stop", "pause") and tags <= _BEFORE_A_FRAGMENT
    if is_a_fragment and not found.follows_an_owner and found.match.subject == "I":
        return True  # "The shop shut. No job."
    is_unsaid = found.match.subject == "I" and tags <= _BEFORE_A_FRAGMENT | {"have"}
    if is_unsaid and clause.joint == "and" and found.terms[0].text.startswith("lost my"):
        return True  # "I am a mum with two boys and lost my job"
    if clause.other or not tags.isdisjoint(_NOT_THE_SPEAKER):
        return False
    if "i" not in tags and (tags & {"role", "modifier"} or tags == {"amount"}):
        return False  # "Worker sacked", "some are homeless", "two were let go"
    is_relative = clause.opener is not None and clause.opener.text == "which"
    return "i" in tags or not (
        is_relative or clause.follows_a_stranger or "aside" in tags or any(t.field for t in lead)
    )
