"""Counts: "I am 57", "two kids", "we had another baby"."""

from crosswire.agents.finance.sentences.reading import NoFact, Place, Reading
from crosswire.schemas.finance_rules import AgeWords, ChildWords
from crosswire.schemas.user_states import SOME

_AFTER_AN_AGE = {"filler", "now", "recent", "correction", "status", "role", "years_old", "verb"}
_BEFORE_AN_AGE = {"i", "be", "a", "filler", "now", "recent", "correction", "age", "role", "aside"}
_NOT_OF_OWN_CHILDREN = {"to", "on", "from", "by", "the", "there", "takes", "hedge", "noun", "it"}


def whole_number(place: Place) -> int | None:
    """The term as a count, if it has no currency, scale or period."""
    quantity = place.term.quantity
    if quantity is None or quantity.currency or quantity.period or quantity.scaled:
        return None
    return quantity.number if isinstance(quantity.number, int) else None


def read_age(place: Place, reading: Reading, rules: AgeWords) -> bool:
    """Whether the number is put as an age."""
    years, lead, after = whole_number(place), place.lead, place.tags_at(1)
    number, _, letter = place.term.text.partition(" ")
    tagged = letter == "m" and number.isdecimal() and not lead - {"i", "be", "a", "filler"}
    if tagged and reading.topic is None and not after & {"link", "holding", "noun"}:  # "34M"
        years, after = int(number), frozenset({"years_old"})
    if years is None or not rules.least <= years <= rules.most:
        return False
    said = "years_old" in after or "age" in lead or {"i", "be"} <= lead
    if not said:
        opens_a_list = "first" in place.clause.tags and len(reading.facts) == 0
        corrects = reading.corrects and [*reversed(reading.facts), *reading.latest][:1] == [
            rules.field
        ]
        if not (opens_a_list or corrects) or lead - _BEFORE_AN_AGE - {"it"}:
            return False
    elif lead - {"my", "have", "not", "was", "hedge"} - _BEFORE_AN_AGE or {"have", "a"} <= lead:
        return False
    if after and not after & (_AFTER_AN_AGE | {"not", "have"}):
        return False
    place.require_own()
    place.require_present()
    place.forbid({"not", "hedge"}, "it is denied, or not exact")
    if "years_old" in after and ("my" in lead or place.tags_at(2) & {"person", "child", "unknown"}):
        if "be" not in lead and ("my" in lead or "a" in lead or "unknown" not in place.tags_at(2)):
            raise NoFact("it is someone else's age")
    reading.state(rules.field, years, place.clause)
    return True


def counts_children(place: Place) -> bool:
    """Whether a number belongs to the children that follow it: "two grown up sons"."""
    for term in place.ahead():
        if "child" in term.tags:
            return True
        if not term.tags & {"modifier", "more"}:
            break
    return False


def read_parent_of(place: Place, reading: Reading, rules: ChildWords) -> bool:
    """ "A mum of four", or a corrected count."""
    count = whole_number(place)
    if count is None or count > rules.most:
        return False
    corrects = (
        reading.corrects
        and [*reversed(reading.facts), *reading.latest][:1] == [rules.field]
        and not place.lead - {"i", "it", "be", "have", "correction", "filler", "now"}
        and not place.tags_at(1) - {"correction", "filler", "now"}
    )
    if not corrects and "parent_of" not in place.tags_at(-1):
        return False
    place.require_own()
    place.require_present()
    if "unknown" in place.tags_at(1):
        raise NoFact("it counts something else")
    reading.state(rules.field, count, place.clause)
    return True


def read_children(place: Place, reading: Reading, rules: ChildWords) -> None:
    lead, field = place.lead, rules.field
    count, ordinal = _count(place)
    born = "born" in lead or "born" in place.tags_at(1) or ("had" in lead and _is_new(place))
    if "my" in lead and ("born" in place.tags_at(1) or (count and "a" not in lead)):
        place.require_real()
        place.forbid({"person", "partner", "they"}, "they are someone else's children")
    elif born and lead & {"partner"} and "my" in lead:
        place.require_real()
    else:
        place.require_own()
        place.forbid(_NOT_OF_OWN_CHILDREN, "they are not said to be the speaker's")
        if "be" in lead and not lead & {"have", "parent_of"} and not born:
            raise NoFact("they are not said to be the speaker's")
    if place.tags_at(1) & {"unknown", "noun", "child"} and not lead & {"have", "got"}:
        raise NoFact("it is part of a longer phrase")
    if not born:
        place.require_present()
    elif place.clause.past and not ordinal:
        raise NoFact("it is in the past")
    known = reading.number(field)
    if "not" in lead:
        if count or "more" in lead or ordinal:
            raise NoFact("it is denied")
        reading.state(field, 0, place.clause)
    elif born and ordinal:
        reading.state(field, max(ordinal, int(known or 0)), place.clause)
    elif born and (count or 1) <= 2 + ("had" not in lead):
        reading.state(field, SOME if known is None else int(known) + (count or 1), place.clause)
    elif count is not None and not ordinal and "more" not in lead and count <= rules.most:
        _state_count(place, reading, field, count)
    elif lead & {"have", "got", "parent_of"} and "my" not in lead and field not in reading.facts:
        reading.state(field, SOME, place.clause)
    else:
        raise NoFact("it gives no number of children")


def _state_count(place: Place, reading: Reading, field: str, count: int) -> None:
    """ "A son and two daughters" add up, but "three kids, two of them girls" do not."""
    earlier, source = reading.facts.get(field), reading.sources.get(field)
    noun = place.term.text.removesuffix("s")
    if isinstance(earlier, int) and source == "all" and "any_child" not in place.term.tags:
        return
    if isinstance(earlier, int) and source not in (None, "all", noun) and not reading.corrects:
        count += earlier
    reading.sources[field] = "all" if "any_child" in place.term.tags else noun
    reading.state(field, count, place.clause)


def _count(place: Place) -> tuple[int | None, int]:
    """How many children the words give, and which child in order if they say so."""
    each = int(place.term.quantity.number) if place.term.quantity else 1
    ordinal = 0
    for term in reversed(place.clause.terms[max(place.index - 4, 0) : place.index]):
        if term.quantity and "ordinal" in term.tags:
            ordinal = int(term.quantity.number)
        elif term.quantity and "amount" in term.tags:
            return int(term.quantity.number), ordinal
        elif "a" in term.tags:
            return each or 1, ordinal
        elif not term.tags & {"modifier", "more", "years_old"}:
            break
    return (each if each > 1 else None), ordinal


def _is_new(place: Place) -> bool:
    """ "We had a baby" is a birth, where "I had two kids" is the past."""
    return "newborn" in place.term.tags or bool(place.lead & {"ordinal", "more", "recent"})
