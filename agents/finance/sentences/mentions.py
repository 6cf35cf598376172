"""An amount's field with no number: "no savings", "I have a mortgage", "it is all gone"."""

from itertools import pairwise

from crosswire.agents.finance.events import SOME, Parts
from crosswire.agents.finance.sentences.ledger import Ledger
from crosswire.agents.finance.sentences.lexicon import Term, tags_of
from crosswire.agents.finance.sentences.losses import doubt_of_loss
from crosswire.agents.finance.sentences.reading import ONLY_A_PART, NoFact, Place, Reading, Wording
from crosswire.agents.finance.sentences.shapes import Shape

_IT_HAS_GONE = Shape("it all? be|was|have|got? be|filler|now? all|filler|now? gone")
_BEFORE_IT = frozenset({"filler", "now", "recent", "all", "share", "of", "link", "stands_alone"})
_INEXACT = frozenset({"partly", "hedge", "side", "more"})
_OF_A_PART = frozenset({"some", "amount", "portion", "into"})
_NO_OBJECT = frozenset({"filler", "now", "any_more", "recent", "lasting", "any", "to"})


class MentionReader:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def read(self, place: Place, reading: Reading) -> None:
        term, lead = place.term, place.lead
        ahead = tags_of(place.ahead()[:4])
        field = term.field or self._ledger.it(reading, lead | ahead | reading.marks)
        is_over = f"ends:{field}" in lead or (f"gone:{field}" in ahead and "unknown" not in lead)
        if not place.clause.other:
            reading.topic = field
        is_mine = _is_mine(place)
        is_over = is_over or (is_mine and f"gone:{field}" in place.tags_at(1))
        is_done_to_speaker = is_over and is_mine and term.field  # "my ex emptied our savings"
        if not is_done_to_speaker or "infinitive" in place.marks:
            place.require_own()
        place.require_real()
        is_had = lead & {"have", "got"} and not (is_over or "not" in lead)  # "a lot of debt"
        place.forbid({"side", "more"} if is_had else _INEXACT, "it is not said how much")
        goes_on = place.tags_at(1) & {"unknown", "outgoing", "role"} and not has_an_exception(
            place.ahead(), place
        )
        if goes_on and "not" in lead and not is_over:
            raise NoFact("it is part of a longer phrase")
        if place.clause.past:
            raise NoFact("it is in the past")
        if is_over:
            self._read_end(field, ahead, place, reading)
        elif not term.field or "gone" in ahead or (lead & {"takes", "ends"} and "adds" not in lead):
            raise NoFact("it is not said how much")
        elif "not" in lead:
            self._read_none(field, place, reading)
        else:
            self._read_some(field, place, reading)

    def _read_end(self, field: str, ahead: frozenset[str], place: Place, reading: Reading) -> None:
        term, said, known = place.term, place.lead | ahead, reading.current(field)
        _check_end(field, ahead, place)
        is_a_loss = not self._ledger.rules[field].mention_is_some
        if "one_of_several" in term.marks and known is None and not is_a_loss:
            raise NoFact(f"it is not known how much of {field} that was")
        part = "" if "last" in said else self._ledger.part(term, known)
        wording = Wording(is_a_change=True, is_a_setback=is_a_loss)
        if is_a_loss:
            wording.doubt = doubt_of_loss(term if term.field else None, part, place, reading)
        is_loose = "loose_money" in term.marks and not (_is_mine(place) or "all" in said)
        is_of_money = "all" in said or "money_matter" in reading.marks or "noun" in reading.tags
        is_vague = is_loose or (is_a_loss and not (term.field or is_of_money))  # "it is wrecked"
        if is_vague or (self._ledger.per(field) and (not term.field or "the" in place.lead)):
            wording.doubt = "it is not said what was lost"
        if not part:
            reading.state(field, 0, place.clause, wording)
        elif isinstance(known, Parts) and part in known.by_name:
            self._ledger.state(field, term, 0, place, reading, wording)
        elif reading.number(field):
            wording.doubt = ONLY_A_PART
            reading.state(field, 0, place.clause, wording)
        else:
            raise NoFact(f"it is not known how much of {field} that was")

    def _read_none(self, field: str, place: Place, reading: Reading) -> None:
        place.require_present()
        place.forbid({"the", "my", "to", "on", "outgoing", "adds"}, "it is not said to be none")
        if "verb" in place.term.tags and "any" not in place.tags_at(1) | place.lead:
            raise NoFact("it is not said to be none")
        if "of" in place.tags_at(-1) and "any" not in place.lead:  # "none of my pay"
            raise NoFact("it is not said to be none")
        if place.term.text.endswith(("pays", "paying")):  # "neither job pays well"
            raise NoFact("it is not said to be none")
        has_an_object = (
            "any" in place.tags_at(1)
            and place.ahead()[1:]
            and place.tags_at(2).isdisjoint(_NO_OBJECT)
        )
        if "verb" in place.term.tags and has_an_object:  # "not making any payments"
            raise NoFact("it is not said to be none")
        if has_an_exception(place.ahead(), place):
            if not self._ledger.rules[field].mention_is_some or place.term.value:
                raise NoFact("there is an exception")
            self._ledger.state(field, None, SOME, place, reading)
            return
        if "additional" in place.marks:
            raise NoFact("it denies only that there is more")
        after, then = place.tags_at(1), place.tags_at(2)
        is_narrowed = (after & {"on", "from"} and then & {"it", "the", "my"}) or (
            "link" in after and "side" in then
        )
        if is_narrowed or after & {"noun", "be", "side"} or "span" in place.clause.tags:
            raise NoFact("it is not said to be none")
        self._ledger.check_denial(field, place.term, reading)
        _check_denied_as_a_whole(place)
        wording = Wording()
        is_own = place.lead & {"i", "have", "there", "be"}
        is_impersonal = "unknown" in reading.tags and reading.tags.isdisjoint(("i", "my"))
        is_impersonal &= not (reading.facts or self._ledger.rules[field].mention_is_some)
        if is_impersonal or (place.clause.before & {"unknown", "side"} and not is_own):
            wording.doubt = "it is not said whose it is"
        elif tags_of(place.ahead()) & {"unknown", "be"} and "left" not in place.clause.tags:
            wording.doubt = ONLY_A_PART
        elif "one_of_several" in place.term.marks and "left" not in place.clause.tags:
            wording.doubt = "it may be one of several"
        self._ledger.state(field, place.term, 0, place, reading, wording)

    def _read_some(self, field: str, place: Place, reading: Reading) -> None:
        lead, rules = place.lead, self._ledger.rules[field]
        held = lead & {"have", "got", "outgoing", f"adds:{field}"} or {"be", "link"} <= lead
        if not lead & {"i", "my", "have", "got", "be", "a"} and "unknown" in reading.tags:
            raise NoFact("it is not said to be the speaker's")
        if place.clause.joint == "with" and "idiom" in place.clause.before and "a" not in lead:
            raise NoFact("it is part of a longer phrase")  # "no problems with debt"
        if not (rules.mention_is_some and held and "noun" in place.term.tags):
            raise NoFact("it is not said how much")
        if "any" in lead or (place.index == 1 and place.clause.tags & {"be", "was"}):
            raise NoFact("it is a general remark")  # "dealing with debt is hard"
        if "needs_balance" in place.term.tags and "outgoing" not in place.lead:
            raise NoFact("it may have nothing owing on it")
        if place.tags_at(1) & {"unknown", "role", "intent"}:
            raise NoFact("it is part of a longer phrase")
        place.require_present()
        if field not in reading.facts:
            self._ledger.state(field, place.term, SOME, place, reading)


def _check_denied_as_a_whole(place: Place) -> None:
    """Not so in "by the hour, not a salary", "we don't rent" and "the fund made no money"."""
    lead, tags = place.lead, place.term.tags
    is_bare = any(term.text == "not" for term in place.behind()[:3]) and "any" not in lead
    is_a_contrast = (is_bare or "a" in lead or _is_mine(place)) and not lead & {"have", "got"}
    is_a_verb = "i" in lead and "have" not in lead and place.behind()[0].text in ("not", "never")
    words = place.term.text.split()
    is_a_place = words[-1] in ("account", "accounts") and words[0] not in ("in", "savings")
    is_for_a_use = words[0] == "for" or (words == ["cash"] and "to" in place.tags_at(1))
    is_anothers = (
        "verb" in tags
        and "i" not in lead
        and bool(place.clause.before)
        and "i" not in place.clause.before
    )
    is_only_some = {"a", "modifier"} <= lead or place.is_of_a_kind()  # "never had a major loan"
    is_far = (
        is_only_some
        or "it" in lead
        or ("link" in lead and place.behind()[0].text not in ("in", "of", "any"))
    )
    if (
        ("noun" in tags and is_a_contrast)
        or (is_a_verb and "verb" not in tags)
        or is_a_place
        or is_for_a_use
        or is_anothers
        or is_far
        or tags & {"rise", "fall"}
    ):
        raise NoFact("it is not said to be none")


def _is_mine(place: Place) -> bool:
    owner = next((each for each in place.behind() if "modifier" not in each.tags), place.term)
    return "my" in owner.tags or place.term.text.startswith(("my ", "our "))


def has_an_exception(rest: list[Term], place: Place) -> bool:
    """As "no debt" has beside "aside from my cards"."""
    rest = [term for term in rest if "now" not in term.tags]
    after = place.after
    if after and after.joint == "but" and after.tags & {"be", "was"} and "noun" not in after.tags:
        after = None  # "no debt, but our prospects are poor"
    following = [after.opener, after.terms[0]] if after else []
    before = place.clause.previous
    if before and "noun" in before.tags and "exception" in before.terms[0].marks:
        return place.clause.joint in ("", "pause")
    return any(each and "exception" in each.marks for each in rest[:1] or following)


def _check_it_has_gone(place: Place) -> None:
    """So in "it is all gone", but not in "this went on for years" or "it has taken me a while"."""
    terms = place.clause.terms
    end = _IT_HAS_GONE.end(terms, place.index)
    said = tags_of(terms[place.index : end]) | place.lead
    is_relative = place.term.text == "that" and not place.clause.joint
    is_a_subject = (
        not is_relative and place.lead <= _BEFORE_IT and said & {"be", "was", "all", "share"}
    )
    has_an_object = tags_of(terms[end : end + 1]) & {"unknown", "my", "a", "the", "it", "they"}
    if not (end and is_a_subject) or (has_an_object and "all" not in said):
        raise NoFact('it is not clear what "it" is')


def _check_end(field: str, ahead: frozenset[str], place: Place) -> None:
    """Raise NoFact unless all of the field is said to have gone."""
    term, lead, words = place.term, place.lead, [each.text for each in place.ahead()[:4]]
    is_denied = "not" in lead or ("not" in ahead and f"ends:{field}" not in lead)
    if is_denied or ("gone" in ahead and ahead & {"hedge", "partly", "intent", "share"}):
        raise NoFact("it has not all gone")
    if any(a == "stopped" and b.endswith("ing") and b != "coming" for a, b in pairwise(words)):
        raise NoFact("it is part of a longer phrase")
    is_doing = "ends" in lead and words and words[0].endswith("ing")  # "I lost it all gambling"
    if place.tags_at(1) & {"unknown", "outgoing", "unit"} and not is_doing:
        raise NoFact("it is part of a longer phrase")
    if not term.field and not lead & {"ends", "takes"}:
        _check_it_has_gone(place)
    if "one_payment" in term.marks and "gone" not in ahead:
        raise NoFact("it is one payment")
    before = {word for each in place.behind()[:3] for word in each.text.split()}
    if "all" not in lead and before & _OF_A_PART:
        raise NoFact("it has not all gone")
    if "habit" in place.clause.marks:
        raise NoFact("it is a habit, not news")
    if "additional" in place.marks and not term.value:  # "I paid off my other debts"
        raise NoFact("it has not all gone")
    if (
        not term.field
        and "gone" not in ahead
        and not place.tags_at(-1) & {"ends", "takes", "of", "all", "share"}
    ):
        raise NoFact('it is not clear what "it" is')
    is_implied = f"implied_by:{field}" in lead | ahead and "misfortune" not in place.marks
    if not (term.field or is_implied or "all" in lead or ahead & {"all", "gone"}):
        raise NoFact("it is not said how much")
    is_paid = lead & {f"ends:{field}", f"takes:{field}", "be", "was"}
    if "to" in lead or ("off" in words and not is_paid):
        raise NoFact("it is not said to have happened")
