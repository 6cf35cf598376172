"""Reads a message clause by clause, handing each term that could state a fact to its reader."""

import re
from itertools import pairwise, zip_longest

import msgspec

from crosswire.agents.finance.amounts import AmountReader, NotAnAmount
from crosswire.agents.finance.changes import total
from crosswire.agents.finance.config import SentenceRules
from crosswire.agents.finance.events import Claim
from crosswire.agents.finance.fields import Fields
from crosswire.agents.finance.sentences import household
from crosswire.agents.finance.sentences.accounts import settle
from crosswire.agents.finance.sentences.answers import answer_in
from crosswire.agents.finance.sentences.brackets import with_brackets_moved
from crosswire.agents.finance.sentences.clause import Clause, sentence_lengths
from crosswire.agents.finance.sentences.clauses import clauses
from crosswire.agents.finance.sentences.clues import (
    ClueReader,
    Found,
    holds,
    is_real,
    may_state,
    placed,
)
from crosswire.agents.finance.sentences.descriptions import with_numbered_loans
from crosswire.agents.finance.sentences.figures import FigureReader
from crosswire.agents.finance.sentences.implied import may_imply, with_implied
from crosswire.agents.finance.sentences.ledger import Ledger
from crosswire.agents.finance.sentences.lexicon import (
    CUES,
    NOTABLE,
    NUMBERS,
    UNKNOWN,
    Lexicon,
    Term,
    marks_of,
    tags_of,
)
from crosswire.agents.finance.sentences.loose import LooseReader, beside
from crosswire.agents.finance.sentences.losses import doubt_of_setback
from crosswire.agents.finance.sentences.markup import without_markup
from crosswire.agents.finance.sentences.mentions import MentionReader
from crosswire.agents.finance.sentences.money import MoneyReader
from crosswire.agents.finance.sentences.periods import PeriodReader, restates_period
from crosswire.agents.finance.sentences.reading import (
    ONLY_A_PART,
    Extracted,
    NoFact,
    Place,
    Reading,
    Wording,
    shortened,
)
from crosswire.agents.finance.sentences.second_opinion import SecondOpinion
from crosswire.agents.finance.sentences.spelling import Speller, Spelt
from crosswire.agents.finance.sentences.statuses import StatusReader
from crosswire.agents.finance.state import Person, Question
from crosswire.agents.finance.transitions import Why

_WORTH_READING = NUMBERS | CUES | {"status", "child", "it", "ordinal", "period"}
_OF_AN_AMOUNT = CUES | NUMBERS
_STATES_ALONE = frozenset({"amount", "factor", "status", "child", "noun:debt"})
_ENDS = frozenset({"ends", "gone"})
_MOVES = frozenset({"ends", "gone", "takes", "adds", "up", "down", "more"})
_MAY_CORRECT = frozenset({"correction", "reported", "not"})
_NO_TAGS: frozenset[str] = frozenset()
_LONGEST_ANSWER = 200
_LONGEST_CORRECTION = 20
_MOST_UNKNOWN_IN_A_CORRECTION = 4
_DESCRIPTION = frozenset({"unknown", "noun", "side", "idiom"})
_DESCRIBING = frozenset({"be", "state", "years_old", "role"})
_BEFORE_AN_OLD_FIGURE = frozenset({"not", "from", "all"})
_LASTING_MOODS = frozenset({"i", "if", "question", "intent", "reported"})
_LASTING = _LASTING_MOODS | {"was", "had"}


class _Source(msgspec.Struct, gc=False):
    """A message as it was typed, the same with its markup blanked, and its standard words."""

    text: str
    bare: str
    spelt: Spelt
    speller: Speller
    tokens: list[re.Match[str]] | None = None

    def quote(self, terms: list[Term]) -> str:
        first = self.spelt.tokens(min([term.start for term in terms]))[0]  # they may be reordered
        last = self.spelt.tokens(max([term.end for term in terms]))[1]
        whole = self.text.removesuffix(".")
        is_whole = not first and last + 1 == self.spelt.typed - (whole != self.text)
        is_plain = is_whole and self.bare is self.text and whole.isascii()
        if is_plain and (whole[0] + whole[-1]).isalnum():
            start, end = 0, len(whole)  # as most are, which spares finding each token
        else:
            self.tokens = self.tokens or self.speller.tokens(self.bare)
            start, end = self.tokens[first].start(1), self.tokens[last].end(1)
        return shortened(self.text[start:end])


class Extractor:
    def __init__(self, rules: SentenceRules, fields: Fields, amounts: AmountReader) -> None:
        self._rules = rules
        self._lexicon = Lexicon(rules, amounts)
        self._speller = self._lexicon.speller
        self._statuses = StatusReader(rules.statuses, fields)
        self._ledger = ledger = Ledger(rules.amounts, fields)
        self._money = MoneyReader(ledger, amounts)
        self._loose = LooseReader(rules.amounts)
        self._mentions = MentionReader(ledger)
        self._figures = FigureReader(ledger, amounts)
        self._clues = ClueReader(rules, fields, self._lexicon, self._figures)
        self._periods = PeriodReader(ledger, amounts)
        self._second_opinion = None
        if rules.classifier:
            self._second_opinion = SecondOpinion(rules.classifier, rules, fields)

    def extract(self, text: str, person: Person, question: Question | None, why: Why) -> Extracted:
        """`question` is the one that the person has just been asked, if any."""
        bare = without_markup(text)
        source = _Source(text, bare, self._speller.spell(bare), self._speller)
        terms, marks = self._lexicon.read(source.spelt.words)
        answer = None
        if question and len(text) <= _LONGEST_ANSWER:
            answer = answer_in(terms, question.value, self._rules.amounts.get(question.field))
        if not (question and answer):
            return self._told(terms, marks, source, person, why)
        claims = {} if answer.is_all else self._told(terms, marks, source, person, why).claims
        if question.field not in claims or claims[question.field].doubt:
            claims[question.field] = Claim(answer.value, f"{question.quote} … {text}", is_news=True)
        return Extracted(claims, notable=True, is_an_answer=answer.is_all)

    def _told(
        self, terms: list[Term], marks: frozenset[str], source: _Source, person: Person, why: Why
    ) -> Extracted:
        """What the message states by itself."""
        tags = tags_of(terms)
        told = self._parsed(terms, tags, marks, source, person, why)
        if self._second_opinion and ("unknown" in tags or not told.claims):
            self._second_opinion.amend(told, source.bare, person, why)
        return told

    def _parsed(
        self,
        terms: list[Term],
        tags: frozenset[str],
        marks: frozenset[str],
        source: _Source,
        person: Person,
        why: Why,
    ) -> Extracted:
        text = source.text
        figures = self._figures.find(terms, person) if "amount" in tags else []
        matches = self._clues.find(source.spelt.words, figures)
        notable = not tags.isdisjoint(NOTABLE)
        if not (_is_worth_reading(tags) or (why and notable) or (matches and may_state(matches))):
            undone = [match.meaning.field for match in matches if match.meaning.role == "unless"]
            return Extracted({}, notable, ruled_out=undone)
        reading = Reading(person, tags, marks, terms, figures=figures)
        as_typed = terms
        if "(" in text or "[" in text:
            terms = with_brackets_moved(terms)
            marks = marks_of(terms)
        if "noun:debt" in tags and ("pause" in tags or "#" in text):
            terms = with_numbered_loans(terms)
        found = clauses(terms, tags, marks)
        clues = placed(matches, found, reading) if matches else None
        if may_imply(found, tags):
            found = list(with_implied(found))
        if not tags.isdisjoint(_MAY_CORRECT):
            reading.corrects = any(map(_corrects, found)) and _is_brief(terms)
            reading.admits_a_typo = reading.corrects and any(map(_admits_a_typo, found))
        if "amount" in tags and not tags.isdisjoint(_BEFORE_AN_OLD_FIGURE):
            reading.topic = _corrected_field(found, reading)
        self._read(found, clues, reading, source, why)
        if reading.unread and self._loose.may_read(terms, tags):
            self._read_loose(as_typed, reading, source, why)
        claims = {}
        for field, wording in reading.wordings.items():
            if wording.is_a_setback and not wording.doubt:
                wording.doubt = doubt_of_setback(field, found, reading)
            claim = claims[field] = self._claim(field, reading, person)
            differs = field in person.facts and person.facts[field].value != claim.value
            if why or differs or claim.is_news:
                claim.quote = source.quote(wording.quoted or reading.clauses[field].terms)
        return Extracted(claims, notable, ruled_out=reading.ruled_out | reading.mended)

    def _read(
        self,
        found: list[Clause],
        clues: dict[int, list[Found]] | None,
        reading: Reading,
        source: _Source,
        why: Why,
    ) -> None:
        words = sentence_lengths(found) if "make_believe" in reading.marks else {}
        for clause, after in zip_longest(found, found[1:]):
            if not clause.tags.isdisjoint(_WORTH_READING):
                self._read_clause(clause, after, reading, source, why)
            elif _changes_the_subject(clause):
                reading.topic = ""
            if clues and id(clause) in clues:
                self._read_clues(clues[id(clause)], reading, source, why)
            if "joke" in clause.tags:
                _take_back([*reading.facts], clause, reading, source, why)
            elif clause.marks and is_real("mended", clause):
                _take_back(reading.setbacks(), clause, reading, source, why)
            elif "make_believe" in clause.marks:
                told = reading.clauses
                near = [each for each in reading.setbacks() if clause.remarks_on(told[each], words)]
                _take_back(near, clause, reading, source, why)

    def _read_loose(self, terms: list[Term], reading: Reading, source: _Source, why: Why) -> None:
        """What is only a loan's name, or too small for its field, is left out."""
        if "joke" in reading.tags or reading.marks & {"make_believe", "mended"}:
            return
        for field, restated in self._loose.clauses(terms, reading.unread).items():
            trial = Reading(reading.person, _NO_TAGS, reading.marks)
            for clause in restated:
                self._read_clause(clause, None, trial, source, None)
            least = self._rules.amounts[field].least_for_certain
            said = total(trial.facts.get(field, 0)).value
            if isinstance(said, str) or said <= least:
                continue
            value = beside(reading.facts.get(field), trial.facts[field], trial.clauses[field])
            if value is not None:
                wording = Wording("not all of its words are understood")
                reading.state(field, value, trial.clauses[field], wording)
                if why:
                    why(f"text: a sum is taken for {field} even so, from the words beside it")

    def _claim(self, field: str, reading: Reading, person: Person) -> Claim:
        wording = reading.wordings[field]
        claim = Claim(reading.facts[field], "", wording.doubt)
        claim.bound = wording.bound
        claim.is_news = wording.is_a_setback and wording.is_a_change
        if rules := self._rules.amounts.get(field):
            fact = person.facts.get(field)
            scope = fact.scope if fact else ""
            said = f"{wording.scope} narrow" if wording.doubt else wording.scope
            claim.scope = scope if wording.is_a_change or reading.corrects else said
            if claim.scope != scope and claim.value:
                claim.doubt = claim.doubt or "the two may not count the same things"
            if not fact:
                return claim
            if not self._ledger.per(field):
                settle(claim, wording, fact, is_owed=rules.mention_is_some)
            elif wording.is_another:  # "I got a second job that pays 15k"
                claim.doubt = claim.doubt or ONLY_A_PART
            # A typo in a later figure may hide a real fall from the one before it.
            is_first = not (wording.is_a_change or fact.has_changed)
            claim.mends_a_typo = reading.admits_a_typo and is_first
        return claim

    def _read_clause(
        self, clause: Clause, after: Clause | None, reading: Reading, source: _Source, why: Why
    ) -> None:
        place = Place(clause, 0, clause.terms[0], set(clause.inherited))
        if after and after.joint != "stop":
            place.after = after
        if "period" in clause.tags:
            place.restates_period = restates_period(clause)
        last = clause.terms[-1]
        for index, term in enumerate(clause.terms):
            is_worth_reading = not term.tags.isdisjoint(_WORTH_READING)
            if not (is_worth_reading or term.marks):
                place.lead |= term.tags
                reading.just_stated = False
                continue
            place.index, place.term = index, term
            try:
                is_fact = is_worth_reading and self._read_term(place, reading)
            except (NoFact, NotAnAmount) as doubt:
                is_fact = False
                if term.is_a_sum():
                    reading.unread[term.start] = clause
                if why:
                    why(
                        f"text: “{term.text}” in “{source.quote(clause.terms)}” is no fact: {doubt}"
                    )
            place.has_fact, reading.just_stated = place.has_fact or is_fact, is_fact
            if term is not last:
                _step(place, is_fact)
        if not place.has_fact and _changes_the_subject(clause):
            reading.topic = ""

    def _read_clues(self, clues: list[Found], reading: Reading, source: _Source, why: Why) -> None:
        explained = set()
        for found in clues:
            clue, clause = found.match.meaning, found.clause
            if clue.role == "unless":
                if holds(found):
                    reading.mended.add(clue.field)
                    _take_back(
                        [*{clue.field} & {*reading.setbacks()}], clause, reading, source, why
                    )
                continue
            try:
                self._clues.read(found, reading)
            except (NoFact, NotAnAmount) as doubt:
                if clue.role == "says" and not clue.sum:
                    reading.ruled_out.add(clue.field)
                if why and clue.role != "first" and (clue.name, f"{doubt}") not in explained:
                    explained.add((clue.name, f"{doubt}"))
                    why(f"text: {clue.name} in “{source.quote(clause.terms)}” is no fact: {doubt}")

    def _read_term(self, place: Place, reading: Reading) -> bool:
        """False if the term only leads up to another."""
        tags, rules = place.term.tags, self._rules
        if place.restates_period:
            if "period" not in tags or "not" in place.lead:
                return False
            self._periods.read(place, reading)
        elif "period" in tags and tags.isdisjoint(CUES):
            return False
        elif "ordinal" in tags:
            return household.read_ordinal(place, reading, rules.children)
        elif "age_and_sex" in tags and not _is_millions(place):
            household.read_own_age(place, reading, rules.age)
        elif "status" in tags:
            if place.term.start in reading.understood and place.term.field in reading.facts:
                return False  # "the firm I WORK FOR has folded"
            self._statuses.read(place, reading)
        elif "child" in tags:
            household.read_children(place, reading, rules.children)
        elif "amount" in tags and place.term.has_a_unit():
            self._money.read(place, reading)
        elif "amount" in tags and household.counts_children(place):
            return False
        elif "amount" in tags and (
            household.read_age(place, reading, rules.age)
            or household.read_bare_count(place, reading, rules.children)
        ):
            return True
        elif not tags.isdisjoint(NUMBERS):
            self._money.read(place, reading)
        elif not place.clause.tags.isdisjoint(NUMBERS) and _has_a_number(place):
            return False
        elif "it" not in tags or place.clause.tags & {"ends", "gone"}:
            self._mentions.read(place, reading)
        else:
            return False
        return True


def _is_worth_reading(tags: frozenset[str]) -> bool:
    """Most of what people type could state no fact, and need not be split into clauses."""
    return (
        not tags.isdisjoint(_STATES_ALONE)
        or ("not" in tags and not tags.isdisjoint(CUES))
        or (not tags.isdisjoint(_ENDS) and ("it" in tags or not tags.isdisjoint(CUES)))
        or ("share" in tags and not (tags.isdisjoint(_MOVES) and tags.isdisjoint(CUES)))
        or ("ordinal" in tags and ("born" in tags or "had" in tags))
        or ("period" in tags and not tags.isdisjoint(("was", "correction", "not", "it")))
    )


def _take_back(
    fields: list[str], clause: Clause, reading: Reading, source: _Source, why: Why
) -> None:
    """A joke undoes all that came before it. A game or a recovery undoes only the setbacks."""
    for field in fields:
        del reading.facts[field], reading.wordings[field]
    reading.ruled_out.update(fields)
    if why and fields:
        why(f"text: “{source.quote(clause.terms)}” takes back what came before")


def _is_brief(terms: list[Term]) -> bool:
    """In a longer message, "actually" seldom corrects a figure."""
    unknown = sum(term.tags == UNKNOWN for term in terms)
    return len(terms) <= _LONGEST_CORRECTION and unknown <= _MOST_UNKNOWN_IN_A_CORRECTION


def _is_millions(place: Place) -> bool:
    """As "25m" is in "I have 25m in savings"."""
    if place.clause.opener and place.clause.opener.text == "(" and not place.index:
        return False
    return bool(place.cue or (place.tags_at(1) | place.tags_at(2)) & {"holding", "noun"})


def _has_a_number(place: Place) -> bool:
    """Whether a field's word belongs to a number nearby, and will be or was read with it."""
    denied = "not" in place.lead and "noun" in place.term.tags  # "no savings at 45"
    for terms in ([] if denied else place.ahead(), place.behind()):
        for term in terms:
            if not term.tags.isdisjoint(NUMBERS):
                return True
            if "not" in place.lead and term.tags & {"not", "status", "child"}:
                break
    return False


def _step(place: Place, is_fact: bool) -> None:
    """Move past a term. After a fact the lead starts again: "single 34 no kids"."""
    term = place.term
    if term.marks:
        place.marks |= term.marks
    if is_fact:
        is_over = "event" in term.tags or "child" in term.tags
        place.lead &= _LASTING_MOODS if is_over else _LASTING
        if "child" in term.tags:  # "I have two kids in college"
            place.lead.discard("i")
        place.cue, place.period = (
            (place.cue if "share" in term.tags or "factor" in term.tags else None),
            "",
        )
        return
    if "participle" in term.marks and _describes_the_speaker(place):
        place.lead -= _DESCRIPTION  # "I am a nurse in Ohio making 60k"
        if place.has_fact:
            place.lead.discard("person")  # "I work for a small company making 60k"
    place.lead.update(term.tags if term.tags.isdisjoint(NUMBERS) else term.tags - NUMBERS)
    cue = place.cue
    says_less = cue and cue.field == term.field and (cue.value or "needs_rate" in term.tags)
    if not says_less and not term.tags.isdisjoint(CUES):
        place.cue = term
    if "period" in term.tags:
        place.period = term.value
    if "amount" in term.tags and "from" not in place.lead and not household.counts_children(place):
        place.lead.add("unknown")


def _describes_the_speaker(place: Place) -> bool:
    if place.lead & _DESCRIBING or place.has_fact:
        return "the" not in place.tags_at(1)
    clause = place.clause
    is_own = "i" in place.lead and not place.lead.isdisjoint(("link", "at", "aside", "a"))
    is_own = is_own or "sequel" in clause.terms[0].marks
    is_own = is_own or (clause.joint == "with" and {"i", "be"} <= clause.before)
    follows_a_plural = any(term.text.endswith("s") for term in place.behind()[:1])
    return is_own and not follows_a_plural and "amount" in place.tags_at(1) | place.tags_at(2)


def _corrects(clause: Clause) -> bool:
    tags = clause.tags
    if "amount" not in tags:
        return "correction" in tags
    recalls = {"i", "reported", "amount"} <= tags and tags.isdisjoint(("unknown", "person", "not"))
    return (
        "correction" in tags or tags - {"child", "any_child"} == {"not", "amount"} or recalls
    )  # "I said 2, but it is 3"


def _admits_a_typo(clause: Clause) -> bool:
    """As "I meant 80k" and "*80k" do, unlike "I meant to save more" and "that is not a typo"."""
    return is_real("typo", clause) or any(
        before.text in ("i meant", "*") and "amount" in term.tags
        for before, term in pairwise(clause.terms)
    )


def _corrected_field(found: list[Clause], reading: Reading) -> str | None:
    """The field that stands at 80k, in "88k, not 80k" and "from 80k to 30k"."""
    denied = {
        term.quantity.number
        for clause in found
        for before, term in pairwise(clause.terms)
        if before.tags & _BEFORE_AN_OLD_FIGURE and "amount" in term.tags and term.quantity
    }
    if not denied:
        return None
    known = reading.known
    return next((field for field, value in known.items() if total(value).value in denied), None)


def _changes_the_subject(clause: Clause) -> bool:
    """After "I saw a nice car", "it" is no longer an amount of the speaker's."""
    if clause.other and not clause.tags.isdisjoint(_OF_AN_AMOUNT):
        return True
    if "correction" in clause.tags or clause.tags & CUES:
        return False
    return "unknown" in clause.tags and bool(clause.tags & {"a", "the", "my", "amount"})
