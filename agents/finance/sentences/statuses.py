"""Statuses: "I am married", "I got laid off", "I have asthma"."""

from collections.abc import Mapping

from crosswire.agents.finance.fields import Fields
from crosswire.agents.finance.sentences.reading import NoFact, Place, Reading
from crosswire.schemas.finance_rules import StatusWords
from crosswire.schemas.user_states import Value

_NOT_OF_A_STATUS = {"hedge", "to", "noun", "verb", "takes", "adds", "ends", "it", "there"}
_OBJECTS = {"a", "the", "my", "it", "person", "partner", "unknown", "noun"}


class StatusReader:
    def __init__(self, rules: Mapping[str, Mapping[str, StatusWords]], fields: Fields) -> None:
        self._rules = rules
        self._fields = fields

    def read(self, place: Place, reading: Reading) -> None:
        term = place.term
        status = self._rules[term.field][term.value]
        _check_subject(place)
        _check_time(place, status)
        field = self._fields.find(term.field)[0]
        known = reading.current(field)
        word = term.value
        if "not" in place.lead:
            if status.denied is None or "event" in term.tags or "any_more" in place.clause.tags:
                word = status.ended or "" if "any_more" in place.clause.tags else ""
            else:
                word = status.denied
            if not word or field in reading.facts:
                raise NoFact("it is denied")
            if known not in (None, self._value(field, term.value), self._value(field, word)):
                if known not in [self._value(field, each) for each in status.denial_replaces]:
                    raise NoFact(f"it is denied, which agrees with {known}")
        elif field in reading.facts and known in [self._value(field, w) for w in status.yields_to]:
            return
        value = self._value(field, word)
        if status.vague and word == term.value and known and known not in self._named(term.field):
            value = known
        reading.state(field, value, place.clause)

    def _value(self, field: str, word: str) -> Value:
        return self._fields.find(field)[1].read_single(word) or 0

    def _named(self, field: str) -> list[Value]:
        return [self._value(field, word) for word in self._rules[field]]


def _check_subject(place: Place) -> None:
    term, lead, after = place.term, place.lead, place.tags_at(1)
    words = term.text.split()
    if "me" in words or words[0] == "my":  # "they let me go", "my divorce is final"
        place.require_real()
        place.forbid({"hedge", "to"}, "it did not happen")
        if words[0] == "my" and after & {"be", "noun", "unknown"} and "is" not in words:
            raise NoFact("it is part of a longer phrase")
        return
    place.require_own()
    place.forbid(_NOT_OF_A_STATUS, "it is not said of the speaker")
    if "thing" in term.tags:
        if lead & {"be", "the"} and "have" not in lead and "with" not in lead:
            raise NoFact("it is not said to be the speaker's")
        if after & {"unknown", "role", "person", "be"} and "my" not in lead:
            raise NoFact("it is part of a longer phrase")
    elif lead & {"my", "the", "link", "on", "by", "from"} and "aside" not in lead:
        raise NoFact("it is not said of the speaker")
    elif "have" in lead and "a" in lead and "be" not in lead:
        raise NoFact("it describes something else")
    elif not lead & {"be", "got", "was"} and (len(words) == 1 or "state" in term.tags):
        if (after & _OBJECTS and "role" not in after) or ("i" not in lead and "be" in after):
            raise NoFact("it is part of a longer phrase")
    if "event" in term.tags and "to" in after and len(words) > 1:
        raise NoFact("it is a step towards something else")


def _check_time(place: Place, status: StatusWords) -> None:
    """A state has to hold now. An event may lie far back if its result lasts."""
    happened = "event" in place.term.tags or (
        "state" in place.term.tags and not place.lead & {"was", "had"}
    )
    if "diagnosed" in place.lead or happened:
        if place.clause.past and not (status.lasts and not place.lead & {"used_to"}):
            raise NoFact("it is in the past")
    else:
        place.require_present()
