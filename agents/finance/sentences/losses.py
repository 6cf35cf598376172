"""Whether a setback is surely news, and a loss surely of the money that is known."""

from itertools import dropwhile

from crosswire.agents.finance.sentences.clause import Clause, sentence_lengths
from crosswire.agents.finance.sentences.lexicon import UNKNOWN, Term, marks_of, tags_of
from crosswire.agents.finance.sentences.reading import ONLY_A_PART, NoFact, Place, Reading
from crosswire.agents.finance.sentences.shapes import Shape

_ATTACHED = ("", "pause", "with")
_SOMETHING_ELSE = Shape("my|the unknown")
_OF_LOSING = frozenset({"misfortune", "spending", "hardship"})
_CONTRASTS = ("but", "though", "although", "however")
_GRAVE = frozenset({"money_matter", "wrongdoer", "hardship"})
_OF_A_BLOW = frozenset({"misfortune", "wrongdoer", "hardship"})
_LIGHT = frozenset({"laughter", "trifle"})
_NOT_SO = frozenset({"not", "intent", "if", "question"})
_LEAST_SERIOUS = 100
_AROUND_A_PETTY_SUM = frozenset({"all", "share", "filler", "hedge", "a", "it", "was", "modifier"})
_SOMETHING_MORE = frozenset({"unknown", "reported", "person", "partner", "role"})
_LONGEST_NEWS = 45
_LONGEST_INFERENCE = 20
_LONGEST_DENIAL = 14
_OF_MONEY = frozenset({"noun", "holding"})
_OF_A_LIVELIHOOD = frozenset({"modifier", "status"})  # as "house" and "job" are


def doubt_of_setback(field: str, found: list[Clause], reading: Reading) -> str:
    """News is told for its own sake. What is told on the way to something else may be long past."""
    clause = reading.clauses[field]
    is_undated = "recent" not in clause.tags
    if (clause.is_relative and is_undated) or (
        "bracketed" in clause.terms[0].marks and len(found) > 2
    ):
        return "it is mentioned only in passing"
    if clause.is_anothers_view:
        return "it may be only what somebody else thinks"
    if _is_deliberate(field, clause, found, reading):
        return "it may have been done on purpose"
    run_on = (each for each in found if each.previous is clause and not each.joint)
    if "brief" in reading.marks and any("brief" in each.marks for each in (clause, *run_on)):
        return "it may be only for a short time"
    is_figurative = _is_of_no_job if field == "employment" else _is_an_exaggeration
    is_elsewhere = "not_money" in clause.marks and (
        field != "employment" or "of_work" not in clause.marks
    )
    if is_elsewhere or is_figurative(clause, found, reading):
        return "it may be a figure of speech"
    told = reading.wordings[field].quoted or clause.terms
    is_a_loss = not isinstance(reading.facts[field], str)
    if len(found) > 1 and _may_be_mended(told, found, is_a_loss=is_a_loss):
        return "it may have been put right"
    is_fresh = not reading.tags.isdisjoint(("recent", "now", "any_more"))
    if is_fresh or (len(found) == 1 and clause.terms[-1].end < _LONGEST_DENIAL):
        return ""
    is_long = sentence_lengths(found)[clause.sentence] > _most_words(field, clause, reading)
    is_a_story = is_long or _follows_a_date(clause, found)
    return "it is part of a story, which may be an old one" if is_a_story else ""


def _follows_a_date(clause: Clause, found: list[Clause]) -> bool:
    """As in "Ten years ago I had it all. I lost my job", which goes on in the past tense."""
    if not clause.tags.isdisjoint(("be", "have")):
        return False
    openings = (each for each in found if each.joint == "stop" and each.sentence < clause.sentence)
    return any(each.past and "past" in tags_of(each.terms[:3]) for each in openings)


def _remarks_on(clause: Clause, found: list[Clause]) -> list[Clause]:
    words = sentence_lengths(found)
    return [each for each in found if each.remarks_on(clause, words)]


def _most_words(field: str, clause: Clause, reading: Reading) -> int:
    """A denial such as "I wasn't working" is soon an aside, unless it is a plain "I have no…"."""
    if reading.wordings[field].is_inferred:
        return _LONGEST_INFERENCE
    is_a_denial = "not" in clause.tags and not reading.wordings[field].is_a_change
    is_had = {"i", "have"} <= clause.tags or clause.terms[0].text == "no"
    is_plain = is_had and (clause.tags | clause.inherited).isdisjoint(("got", "was", "be"))
    return _LONGEST_DENIAL if is_a_denial and not is_plain else _LONGEST_NEWS


def _is_deliberate(field: str, clause: Clause, found: list[Clause], reading: Reading) -> bool:
    """It is said to be, or an empty account is explained by what the speaker does with it."""
    if "wrongdoer" in reading.marks or "they" in clause.tags:
        return False
    if "deliberate" in reading.marks:
        said = (each for each in _remarks_on(clause, found) if "deliberate" in each.marks)
        return any(all(term.text != "not" for term in each.terms) for each in said)
    is_empty = field == "savings" and any(term.text in ("empty", "zero") for term in clause.terms)
    if not is_empty or "be" not in clause.tags or reading.marks & _OF_A_BLOW:
        return False
    return any(each.previous is clause and each.explains and "i" in each.tags for each in found)


def _is_of_no_job(clause: Clause, found: list[Clause], reading: Reading) -> bool:
    """As in "fired from the band" and "lol I'm getting fired", but not "fired from Tesco"."""
    is_laughing = "laughter" in reading.marks
    if is_laughing and any(term.text.startswith(("getting", "am")) for term in clause.terms):
        return True
    if "of_work" in clause.marks:
        return False
    is_foreseen = [term.text for term in clause.terms[-2:]] == ["am", "fired"] and len(found) > 1
    if (
        is_foreseen
        and reading.marks.isdisjoint(("of_work", "notice"))
        and "recent" not in reading.tags
    ):
        return True  # "I'm fired, I just hit reply all"
    is_playful = is_laughing and bool(clause.tags & {"unknown", "person", "partner"})
    if "only_of_work" in clause.marks:
        return is_playful
    return is_playful or _has_a_strange_setting(
        clause, reading, ("from", "by", "in", "as", "as a"), 2
    )


def _is_an_exaggeration(clause: Clause, found: list[Clause], reading: Reading) -> bool:
    """People say that a haircut cost their life savings, or that a shop took all their money."""
    is_a_trifle = "trifle" in clause.marks and "hardship" not in clause.marks
    if is_a_trifle or any(map(_is_a_petty_sum, found)):
        return True
    is_own_loss = "misfortune" in clause.marks and "i" in clause.tags
    is_loose = "loose_money" in clause.marks and not is_own_loss
    is_spent = is_loose or ("spending" in clause.marks and 0 in reading.facts.values())
    remarks = _remarks_on(clause, found) if reading.marks & _LIGHT else []
    is_light = any(each.marks & _LIGHT and "not" not in each.tags for each in remarks)
    is_suspect = is_light or (is_spent and "unknown" in clause.tags)
    if not (is_suspect or _has_a_strange_setting(clause, reading, ("in", "playing"), 1)):
        return False
    marks = (term.marks for each in found for term in each.terms if "noun" not in term.tags)
    return not any(each & _GRAVE and "loose_money" not in each for each in marks)


def _has_a_strange_setting(
    clause: Clause, reading: Reading, prepositions: tuple[str, ...], reach: int
) -> bool:
    """No list holds every game and pastime. A bare name after "from" or "by" is a firm's."""
    for place, term in enumerate(clause.terms[1:-1], 1):
        if term.text in prepositions and term.start not in reading.understood:
            rest = clause.terms[place + 1 : place + 1 + reach]
            is_bare = not rest[0].tags & {"the", "my", "a"} and not rest[0].text.endswith("ing")
            is_a_name = term.text in ("from", "by") and is_bare
            near = clause.terms[place + 1 : place + 5]
            is_a_time = "unit" in tags_of(near) or "month" in marks_of(near) or rest[0].quantity
            is_strange = term.text == "as" and rest[0].tags & {"the", "my"}
            if not (is_a_name or is_a_time) and (is_strange or UNKNOWN in [t.tags for t in rest]):
                return True
    return False


def _is_a_petty_sum(clause: Clause) -> bool:
    """As in "I lost it all, all twelve dollars"."""
    terms = [*dropwhile(lambda term: term.tags <= _AROUND_A_PETTY_SUM, clause.terms)]
    quantity = terms[0].quantity if terms and "left" not in clause.tags else None
    return bool(quantity and quantity.currency and 0 < quantity.number < _LEAST_SERIOUS)


def _may_be_mended(told: list[Term], found: list[Clause], *, is_a_loss: bool) -> bool:
    start = max(term.start for term in told)
    later = (each for each in found if each.terms[0].start > start and not each.mood)
    return any(
        each.tags.isdisjoint(_NOT_SO)
        and ("reassuring" in each.marks or (not place and _is_a_let_off(each, is_a_loss=is_a_loss)))
        for place, each in enumerate(later)
    )


def _is_a_let_off(clause: Clause, *, is_a_loss: bool) -> bool:
    """What "but" adds is mostly that no harm was done. After a lost job, "but I" seldom is."""
    is_a_contrast = clause.opener is not None and clause.opener.text in _CONTRASTS
    if not is_a_contrast or ("i" in clause.terms[0].tags and not is_a_loss):
        return False
    is_more = clause.tags & {"status", "noun", "partner"} or "misfortune" in clause.marks
    has_a_figure = any("amount" in term.tags and term.text != "one" for term in clause.terms)
    is_more = is_more or (has_a_figure and "it" not in clause.terms[0].tags)
    is_coping = any(term.text.endswith("ing") for term in clause.terms[:3])
    return not (is_more or is_coping)


def check_it_may_be_money(place: Place, reading: Reading) -> None:
    """Raise NoFact if the message says what else was meant: "I lost it all: my motivation"."""
    if "money_matter" in reading.marks or reading.tags & _OF_MONEY:
        return
    after = place.after
    named = after.terms if after and after.opener and after.opener.text == ":" else []
    is_spelt_out = 0 < _SOMETHING_ELSE.end(named) == len(named)
    if "not_money" in reading.marks or (is_spelt_out and not reading.tags & _OF_A_LIVELIHOOD):
        raise NoFact("it is not about money")


def doubt_of_loss(noun: Term | None, part: str, place: Place, reading: Reading) -> str:
    """One can lose "it all" or "everything" in a fire, a crash of a disk or a figure of speech."""
    if not noun:
        check_it_may_be_money(place, reading)
    if "doubtful" in place.clause.marks:
        return "it may be a figure of speech"
    if any(term.text == "into" for term in place.ahead()[:5]) and "misfortune" not in place.marks:
        return "it may only have been moved"
    is_whole = bool(place.term.quantity and place.term.quantity.number == 1)
    is_withdrawn = is_whole and not place.clause.other and "ends" not in place.lead
    if is_withdrawn and "takes" in place.lead and "hardship" not in reading.marks:
        return "it may only have been moved"
    if noun:
        is_narrow = noun.value and not part
        return ONLY_A_PART if is_narrow else ""
    if "amount" in place.term.tags:
        is_vague = "misfortune" in place.marks and "money_matter" not in reading.marks
        return "it is not said to have come out of savings" if is_vague else ""
    is_staked = reading.has_a_sum and "savings" not in {*reading.facts, *reading.recalled}
    if "it" in place.clause.tags and (is_staked or "winnings" in reading.marks):
        return ONLY_A_PART  # "I turned 300 into 2k and lost it all"
    is_spent = "spending" in place.marks and "misfortune" not in place.marks
    is_spent = is_spent and (not place.term.quantity or place.term.quantity.number == 1)
    if is_spent and "unknown" in place.clause.tags and not reading.tags & _OF_MONEY:
        return "it is not said what was spent"
    if "doubtful" in reading.marks:
        return "it may not be about money"
    if "money_matter" in reading.marks or reading.tags & _OF_MONEY:
        return ""
    if place.clause.marks.isdisjoint(_OF_LOSING) and "unknown" in reading.tags:
        return "it may not be about money"  # "I wiped everything off the table"
    is_a_fragment = not (place.after or place.clause.previous or reading.tags & {"i", "my"})
    if is_a_fragment and is_whole and "stands_alone" in place.term.tags:
        return "it may not be about money"  # "lost everything" may go on from "my laptop died"
    rest, after = place.ahead(), place.after
    if after and after.joint in _ATTACHED and not (after.joint and "i" in after.terms[0].tags):
        rest = [*rest, *after.terms]
    goes_on = any(term.tags & _SOMETHING_MORE for term in rest)
    return "it may not be about money" if goes_on and "misfortune" in place.marks else ""
