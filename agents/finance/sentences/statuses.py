"""Statuses: "I am married", "I got laid off", "I have asthma"."""

from collections.abc import Iterable, Mapping
from functools import cache

from crosswire.agents.finance.config import StatusWords
from crosswire.agents.finance.events import Value
from crosswire.agents.finance.fields import Fields
from crosswire.agents.finance.sentences.clause import Clause
from crosswire.agents.finance.sentences.lexicon import UNKNOWN, Term
from crosswire.agents.finance.sentences.losses import check_it_may_be_money
from crosswire.agents.finance.sentences.reading import DOUBTS, NoFact, Place, Reading, Wording

_NOT_BEFORE_A_STATUS = frozenset(
    {"hedge", "to", "noun", "verb", "takes", "adds", "ends", "it", "there", "after_being"}
)
_WITH_ANOTHER_SUBJECT = {"is", "are", "were", "remains", "has", "being", "be", "get", "all"}
_OBJECTS = {"a", "the", "my", "it", "person", "partner", "unknown", "noun", "side", "any"}
_HAVING = frozenset({"have", "got", "not", "on", "aside"})
_LIMITS = frozenset({"unknown", "role", "it", "link", "intent"})
_AFTER_AN_ADJECTIVE = frozenset({"unknown", "role", "reported"})
_RECOVERY = frozenset({"changed", "reassuring"})
_NOT_THE_SPEAKER = "it is not said of the speaker"
_LONGER_PHRASE = "it is part of a longer phrase"


class StatusReader:
    def __init__(self, rules: Mapping[str, Mapping[str, StatusWords]], fields: Fields) -> None:
        self._rules = rules
        self._value = cache(fields.value_of)

    def read(self, place: Place, reading: Reading) -> None:
        field, word = place.term.field, place.term.value
        status = self._rules[field][word]
        _check_subject(place, status.is_a_setback)
        _check_time(place, status)
        if status.takes_no_object and place.tags_at(1) & (_OBJECTS | {"to"}):
            raise NoFact(_LONGER_PHRASE)
        came_first = place.clause.terms[0].text.startswith("after ") and status.is_a_setback
        if came_first and (field in reading.facts or field in reading.mended):
            raise NoFact("something has happened since")  # "I was hired after being fired"
        known = reading.current(field)
        if "not" in place.lead:
            word = self._opposite(status, place, reading)
        elif (
            field in reading.facts and known in self._values(field, status.yields_to)
        ) or _is_beside_a_setback(field, place, reading, status.is_a_setback):
            return
        value: Value = self._value(field, word)
        if status.vague and known and known not in self._values(field, self._rules[field]):
            value = known
        wording = Wording(is_a_setback=self._rules[field][word].is_a_setback)
        is_fresh = "changed" in place.clause.marks or "recent" in place.clause.tags
        wording.is_a_change = wording.is_a_setback and ("event" in place.term.tags or is_fresh)
        if wording.is_a_setback and not _is_outright(place, reading, is_a_loss=value == 0):
            if value == 0:
                check_it_may_be_money(place, reading)
            wording.doubt = "it is not said outright"
        reading.state(field, value, place.clause, wording)
        if status.leads_to and "not" not in place.lead:
            reading.topic = status.leads_to

    def _opposite(self, status: StatusWords, place: Place, reading: Reading) -> str:
        """What a denial says: "not married" is single, unless they are known to be widowed."""
        term, tags = place.term, place.clause.tags
        word = status.ended if "any_more" in tags else status.denied
        if word is None or "event" in term.tags or "span" in tags or term.field in reading.facts:
            raise NoFact("it is denied")
        goes_on = place.ahead() and not place.tags_at(1) & {"now", "any_more", "filler"}
        goes_on = term.text.startswith(("work", "employee")) and (goes_on or "aside" in term.tags)
        if goes_on or place.is_of_a_kind():
            raise NoFact("it denies only some work")
        known = reading.current(term.field)
        replaceable = self._values(term.field, [term.value, word, *status.denial_replaces])
        if known is not None and known not in replaceable:
            raise NoFact(f"it is denied, which agrees with {known}")
        return word

    def _values(self, field: str, words: Iterable[str]) -> list[Value]:
        return [self._value(field, word) for word in words]


def _is_outright(place: Place, reading: Reading, *, is_a_loss: bool) -> bool:
    """Whether a setback is the point of its clause, and surely the speaker's."""
    term, lead, clause = place.term, place.lead, place.clause
    if "doubtful" in term.marks:  # "the bills wiped me out", but "the hike wiped me out"
        is_bodily = "bodily" in reading.marks and not reading.has_a_sum and "wiped" in term.text
        return is_a_loss and "money_matter" in reading.marks - term.marks and not is_bodily
    if any(each.tags == UNKNOWN and each.text.endswith("s") for each in place.ahead()[:1]):
        return False  # "I got canned peaches"
    if is_a_loss and place.tags_at(1) & {"on"} and "my" in place.tags_at(2):
        return False  # "I am out of money on my travel card"
    if "not" in lead:  # "I don't have much job history"
        is_habitual = term.text.startswith("work") and lead.isdisjoint(("be", "have"))
        if is_habitual and clause.tags.isdisjoint(("now", "any_more")):
            return False  # "on days I don't work"
        is_limited = "partly" in lead or place.tags_at(1) & _LIMITS
        return not (is_limited or any("able" in each.text.split() for each in place.behind()))
    has_no_subject = "i" not in lead and "impersonal" not in term.marks and not _names_me(term)
    if has_no_subject and "state" in term.tags and place.tags_at(1) & _AFTER_AN_ADJECTIVE:
        return not reading.tags.isdisjoint(("i", "my"))  # "jobless claims fall"
    is_in_passing = clause.opener and clause.opener.text == "while"
    if has_no_subject and (clause.follows_a_stranger or is_in_passing):
        return False
    if has_no_subject and "event" in term.tags and _follows_a_name(clause, reading):
        return False
    if has_no_subject and "event" in term.tags and "role" in lead and not place.has_fact:
        return False  # "Worker sacked"
    if "more" in lead or ("passive" in term.marks and "to" in place.tags_at(1)):
        return False
    verbs = {each.text for each in place.behind()}
    if "any_more" in clause.tags - term.tags or "who" in verbs:
        return False
    is_done_to_speaker = "impersonal" in term.marks or "me" in term.text.split()
    if is_done_to_speaker or lead & {"i", "there"}:
        return True
    if "bracketed" in place.marks and "being" in verbs:
        return True
    return verbs.isdisjoint(_WITH_ANOTHER_SUBJECT)


def _follows_a_name(clause: Clause, reading: Reading) -> bool:
    """As in "Ann Lee - resigned", where nothing says that the speaker is meant."""
    before = clause.previous if clause.joint != "stop" else None
    is_a_name = before and before.tags <= {"unknown", "amount"} and not before.marks & {"of_work"}
    return bool(is_a_name) and reading.tags.isdisjoint(("i", "my"))


def _names_me(term: Term) -> bool:
    words = term.text.split()
    return "me" in words or "my" in words


def _is_beside_a_setback(field: str, place: Place, reading: Reading, is_a_setback: bool) -> bool:
    """As "work" is in "I was fired for being late to work", which finds no new job."""
    said = reading.wordings.get(field)
    if not (said and said.is_a_setback) or "event" in place.term.tags or "now" in place.clause.tags:
        return False
    if said.is_a_change and reading.clauses[field].sentence != place.clause.sentence:
        is_a_contrast = place.clause.opener is not None and place.clause.opener.text == "but"
        is_background = not is_a_contrast and place.clause.marks.isdisjoint(_RECOVERY)
        return is_background and not is_a_setback  # "I was fired. I work in retail."
    is_weak = "needs_subject" in place.term.tags or place.term.text.startswith("work")
    return is_weak and ("i" not in place.lead or place.has_fact)


def _check_subject(place: Place, is_a_setback: bool) -> None:
    term, lead, after = place.term, place.lead, place.tags_at(1)
    words = term.text.split()
    if "habit" in place.clause.marks and ("event" in term.tags or is_a_setback):
        raise NoFact("it is a habit, not news")
    if "me" in words or words[0] in ("my", "our") or "impersonal" in term.marks:  # "they let me go"
        place.require_real()
        place.forbid({"hedge", "to"}, "it did not happen")
        if place.tags_at(-1) & {"share", "partly"}:
            raise NoFact(_NOT_THE_SPEAKER)
        is_named = words[0] in ("my", "our") and len(words) == 2
        if is_named and after & {"be", "noun", "unknown"}:
            raise NoFact(_LONGER_PHRASE)
        return
    place.require_own()
    place.forbid(_NOT_BEFORE_A_STATUS, _NOT_THE_SPEAKER)
    if "correction" in lead and any(each.text == "should be" for each in place.behind()[:2]):
        raise NoFact(DOUBTS["intent"])
    if "infinitive" in term.marks and "did" not in place.marks | term.marks and "not" not in lead:
        raise NoFact("it is not said to have happened")
    is_active = "passive" in term.marks and len(words) < 3 and lead.isdisjoint(("be", "was", "got"))
    goes_on = place.clause.joint in ("and", "or", "") and place.clause.before & {"unknown", "idiom"}
    if is_active and ("i" in lead or goes_on):
        raise NoFact("it is not said to be done to the speaker")
    if (
        words[0] in ("in", "at")
        and "amount" in place.tags_at(-1)
        and "be" not in lead
        and "needs_subject" in term.tags
    ):
        raise NoFact(_LONGER_PHRASE)
    if "i" not in lead and (_needs_subject(place) or after & {"be", "was"}):
        raise NoFact(_NOT_THE_SPEAKER)
    if "i" not in lead and _has_another_subject(place):
        raise NoFact(_NOT_THE_SPEAKER)
    if "of_a_couple" in term.tags and "to" in after:
        _check_spouse(place)
    if "thing" in term.tags:
        before = place.clause.before
        is_had = lead & _HAVING or place.has_fact or {"i", "have"} <= before or "my" in before
        if not is_had and "unknown" in place.clause.tags | before:
            raise NoFact("it is only mentioned")
        _check_had(lead | {"have"} if "on" in lead and "treatment" in after else lead, after)
    elif "aside" not in lead and lead & {"my", "the", "link", "on", "by", "from"}:
        raise NoFact("it is only mentioned")
    elif {"have", "a"} <= lead and "be" not in lead:  # "I have a retired neighbour"
        raise NoFact(_NOT_THE_SPEAKER)
    elif lead.isdisjoint(("be", "got", "was")) and _may_take_an_object(term):
        follower = next((each.text for each in place.ahead()), "")
        is_doing = follower == "after" or (place.has_fact and follower.endswith("ing"))
        has_an_object = "passive" in term.marks if "role" in after else after & _OBJECTS
        if has_an_object and not is_doing:  # "I retired my laptop"
            raise NoFact(_LONGER_PHRASE)
    elif is_a_setback and "event" in term.tags and "to" in after:  # "I quit my job to study"
        raise NoFact("it is a step towards something else")


def _has_another_subject(place: Place) -> bool:
    """With no "I", a status is the speaker's only where nothing else could be its subject."""
    if "event" in place.term.tags:
        return False
    is_a_subject = "a" in place.lead and "aside" not in place.lead and "intent" in place.tags_at(1)
    goes_on = place.clause.follows_a_stranger and place.clause.joint == "and"
    return is_a_subject or goes_on or any(term.text == "is" for term in place.behind())


def _may_take_an_object(term: Term) -> bool:
    is_a_verb = " " not in term.text or "passive" in term.marks
    return (is_a_verb or "state" in term.tags) and "aside" not in term.tags


def _needs_subject(place: Place) -> bool:
    """A bare "no job" in a list does not, nor does what follows "I am 20 and"."""
    is_denied = "thing" in place.term.tags and "not" in place.tags_at(-1)
    is_listed = is_denied and place.tags_at(1) <= {"not", "now", "amount"}
    clause = place.clause
    goes_on = clause.joint in ("and", "pause", "with") and {"i", "be"} <= clause.before
    goes_on = goes_on and not clause.mood and place.lead <= {"filler", "now", "have", "be", "a"}
    return "needs_subject" in place.term.tags and not (is_listed or goes_on)


def _check_spouse(place: Place) -> None:
    """One can be married to an idea, and not married to a person while married to another."""
    named = any(term.tags & {"partner", "role", "years_old"} for term in place.ahead()[:5])
    if "not" in place.lead or not named:
        raise NoFact("it is a figure of speech")


def _check_had(lead: set[str], after: frozenset[str]) -> None:
    if lead & {"i", "be", "the", "at", "my", "link", "on", "from"} and not lead & {"have", "got"}:
        raise NoFact("it is only mentioned")
    if after & {"unknown", "role", "person", "be"} or ("treatment" in after and "on" not in lead):
        raise NoFact(_LONGER_PHRASE)


def _check_time(place: Place, status: StatusWords) -> None:
    """A state has to hold now. An event may lie far back if its result lasts."""
    tags, lead = place.term.tags, place.lead
    lasted = {"have", "had"} <= lead and any("lasting" in t.tags for t in place.ahead()[:1])
    if (
        "event" in tags
        or "diagnosed" in lead
        or lasted
        or ("state" in tags and lead.isdisjoint(("was", "had")))
    ):
        at_an_age = "at" in place.tags_at(1) and "amount" in place.tags_at(2)
        if (place.clause.past or at_an_age) and (
            not status.lasts or "used_to" in place.clause.tags
        ):
            raise NoFact("it is in the past")
    else:
        place.require_present()
