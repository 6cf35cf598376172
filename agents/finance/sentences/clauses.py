"""Splits terms into clauses, and settles the subject, mood and tense of each."""

from itertools import pairwise

from crosswire.agents.finance.sentences.clause import (
    FILLER,
    START,
    Clause,
)
from crosswire.agents.finance.sentences.descriptions import mark_descriptions
from crosswire.agents.finance.sentences.lexicon import NOTABLE, Term, marks_of, tags_of
from crosswire.agents.finance.sentences.moods import (
    future_of,
    gives_a_reason,
    is_past,
    mood_of,
    only_dates,
)
from crosswire.agents.finance.sentences.shapes import Shape
from crosswire.agents.finance.sentences.splitting import split, with_headings_joined
from crosswire.agents.finance.sentences.subjects import (
    has_the_speakers_verb,
    inherited_by,
    introduces_the_speaker,
    is_about_another,
    only_names_company,
    share_subject,
)

_MAY_BE_PAST = frozenset({"past", "used_to", "at"})
_NOW = frozenset({"now"})
_I = frozenset({"i"})
_IN_A_HEADING = frozenset({"noun", "age", "any_child", "modifier"})
_IN_A_PROFILE = NOTABLE | {"years_old", "role"}
_HAPPENINGS = frozenset({"event", "ends", "gone", "got", "have"})
_A_NOUN = Shape("the unknown|unit|status")


def clauses(terms: list[Term], tags: frozenset[str], marks: frozenset[str]) -> list[Clause]:
    """`tags` and `marks` are those of all the terms."""
    found = split(terms) if terms else []
    if len(found) > 1 and not tags.isdisjoint(_IN_A_HEADING):
        found = with_headings_joined(found)
    before = host = START
    for clause in found:
        clause.sentence = before.sentence + (clause.joint == "stop")
        if "bracketed" not in clause.terms[0].marks:
            before = host  # what stood in brackets does not carry over, nor does "with my parents"
            host = host if clause.joint == "with" and only_names_company(clause) else clause
        if clause.terms[0].text == "who" and introduces_the_speaker(before):
            for term in clause.terms[:2]:  # "I am a nurse WHO MAKES 60k"
                term.tags = frozenset({"i"}) if term.text == "who" else term.tags - {"has"}
        if "in_effect" in marks:
            _drop_idle_hedges(clause)
        clause.tags = tags_of(clause.terms)
        if mark_descriptions(clause.terms, clause.tags):
            clause.tags, clause.marks = tags_of(clause.terms), marks_of(clause.terms)
        elif marks:
            clause.marks = marks_of(clause.terms)
        if before.tags == _NOW and clause.joint != "stop":  # "now I owe 9k"
            clause.marks |= before.marks
        elif "habit" in before.marks and not clause.joint and len(before.terms) <= 2:
            clause.marks |= {"habit"}  # "some days I earn nothing"
        clause.other = "i" not in clause.terms[0].tags and is_about_another(clause, before)
        if before.terms or "future" in clause.tags or "make_believe" in clause.marks:
            clause.mood = clause.mood or mood_of(clause, before) or future_of(clause, before)
        if before.past or not clause.tags.isdisjoint(_MAY_BE_PAST):
            clause.past = is_past(clause, before)
        if before.terms:
            clause.inherited, clause.before = inherited_by(clause, before), before.tags
            clause.previous = before
            if not clause.mood and has_the_speakers_verb(clause):
                clause.other, clause.past, clause.inherited = False, False, _I
        before = clause
    if len(found) == 1:
        return found
    first = found[0] if found else None
    if first and first.tags == FILLER:
        first = next((clause for clause in found if clause.tags != FILLER), None)
    for before, clause in pairwise(found):
        before.in_profile |= before is first and not clause.tags.isdisjoint(_IN_A_PROFILE)
        if clause.joint == "stop":
            continue
        if before.joint == "stop" and "status" in clause.terms[0].tags:  # "28/single"
            before.in_profile = True
        if "after_being" in clause.terms[0].tags:
            share_subject(clause, before)
        elif "after_being" in before.terms[0].tags and before.joint == "stop":
            share_subject(before, clause)
        if clause.joint == "or" and clause.mood == "question":
            before.mood = "question"
        if not clause.joint and "condition" in clause.terms[0].tags:
            before.mood = before.mood or "if"  # "my savings are gone if I buy it"
        if only_dates(clause):
            before.past = True  # "I was fired, back in 2015"
        if clause.joint == "pause" and clause.tags == {"intent"} and "bracketed" in clause.marks:
            before.mood = "intent"  # "Savings: 6k (planned)"
        clause.is_relative = (
            not clause.joint and "the" in before.tags and _describes_a_noun(clause, before)
        )
        clause.is_anothers_view = not clause.joint and before.other and "mind" in before.marks
        last = before.terms[-1]
        if clause.joint == "with" and "of_a_couple" in last.tags and not clause.tags & NOTABLE:
            last.tags = frozenset({"idiom"})  # "I engaged with an advisor"
        if clause.joint == "pause":
            is_parent = "parent_of" in before.tags and not before.other
            gives_a_name = before.tags == {"i", "be", "unknown"} or "role" in last.tags
            clause.in_profile |= gives_a_name or "status" in last.tags or is_parent
    if "recurs" in marks:
        _bring_up_to_date(found)
    return found


def _describes_a_noun(clause: Clause, before: Clause) -> bool:
    """As it does after "I recall the day", but not after "while I was in the hospital"."""
    is_a_time = before.opener is not None and before.opener.text == "while"
    return _A_NOUN.end(before.terms[-2:]) == 2 and not (is_a_time or gives_a_reason(clause))


def _drop_idle_hedges(clause: Clause) -> None:
    """A hedge such as "basically" leaves no doubt that an event happened."""
    for term, after in pairwise(clause.terms):
        if "in_effect" in term.marks and not after.tags.isdisjoint(_HAPPENINGS):
            term.tags = FILLER


def _bring_up_to_date(found: list[Clause]) -> None:
    """An old or repeated setback is news once more before "it has happened again"."""
    for before, clause in pairwise(found):
        if "recurs" in clause.terms[0].marks and not (clause.mood or clause.past):
            before.past, before.marks = False, before.marks - {"habit"}
