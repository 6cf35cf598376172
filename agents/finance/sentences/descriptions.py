"""Words that only describe something, and so do not block a fact."""

from crosswire.agents.finance.sentences.lexicon import BALANCES, UNKNOWN, Term

_IN_A_DESCRIPTION = frozenset(
    {"a", "the", "my", "state", "amount", "years_old", "role", "modifier"}
)
_MODIFIER = frozenset({"modifier"})
_A = frozenset({"a"})
_IN_A_KIND = (UNKNOWN, _MODIFIER, frozenset({"role"}))
_BEFORE_A_KIND = frozenset({"link", "on", "my", "a"})
_BEFORE_AN_ADJECTIVE = frozenset({"have", "got", "a", "amount", "modifier"})
_LONGEST_KIND = 3
_LETTERS = frozenset("abcdef")
_MOST_LOANS = 12
_LONGEST_DESCRIPTION = 4
_PARTICIPLE_ENDINGS = ("ed", "en", "ght", "beat", "lost")


def mark_descriptions(terms: list[Term], tags: frozenset[str]) -> bool:
    """Retag the words that only describe, given the terms' classes. False if there are none."""
    has_unknown = "unknown" in tags
    is_loose = (has_unknown or "person" in tags) and ("aside" in tags or "be" in tags)
    has_a_noun = "noun" in tags and "amount" in tags and (has_unknown or _counts(terms))
    may_be_a_kind = has_unknown and ("thing" in tags or "child" in tags)
    is_changed = is_loose and _mark_roles(terms)
    if has_a_noun and has_unknown:
        for place, term in enumerate(terms):
            if place > 2 and not term.tags.isdisjoint(BALANCES):
                _mark_kind(terms, place)
    if has_a_noun or may_be_a_kind:
        _mark_counted_loans(terms)
        for before, term, after in zip(terms, terms[1:], terms[2:], strict=False):
            if term.tags == UNKNOWN or "noun" in after.tags:
                term.tags = _tags_between(before, term, after)
    return is_changed or has_a_noun or may_be_a_kind


def _counts(terms: list[Term]) -> bool:
    return any(term.quantity and _is_a_few(term) for term in terms)


def _mark_roles(terms: list[Term]) -> bool:
    """Unknown words are harmless in "I am a ward sister" and "my pay at the depot is"."""
    room, after_be, is_owed, is_changed = 0, False, False, False
    for term in terms:
        tags = term.tags
        if room and (tags == UNKNOWN or (is_owed and "person" in tags)):
            term.tags, room, is_changed = frozenset({"role"}), room - 1, True
        elif "aside" in tags or ("a" in tags and after_be):
            room, is_owed = _LONGEST_DESCRIPTION, "verb" in tags
        elif room and tags.isdisjoint(_IN_A_DESCRIPTION):
            room = 0
        after_be = "be" in tags
    return is_changed


def _mark_counted_loans(terms: list[Term]) -> None:
    """The number in "two federal loans" is no sum of money."""
    for place, term in enumerate(terms[1:], 2):
        if _is_a_few(term):
            noun = next((each for each in terms[place:] if each.tags != _MODIFIER), term)
            term.tags = _A if "noun:debt" in noun.tags and noun.text.endswith("s") else term.tags


def _tags_between(before: Term, term: Term, after: Term) -> frozenset[str]:
    if term.tags != UNKNOWN:
        return _A if term.text == "one" else term.tags
    if term.text.endswith("ed") and _leads_to_a_figure(before, after):
        return frozenset({"up"})  # "my debt has exploded to 20k"; "to" decides the rest
    is_had = "noun:debt" in after.tags or ("noun" in after.tags and "a" in before.tags)
    if is_had and before.tags & {"a", "my", "modifier"} and term.text[-1] != "s":
        term.marks |= {"one_of_several"}
        return _MODIFIER  # "my dreaded car loan"
    is_placed = after.tags & {"thing", "child"} and before.tags & _BEFORE_AN_ADJECTIVE
    if is_placed and not term.text.endswith(_PARTICIPLE_ENDINGS):
        return _MODIFIER  # "I have pancreatic cancer", "two amazing kids"
    return UNKNOWN


def with_numbered_loans(terms: list[Term]) -> list[Term]:
    """In a list, "Loan 2:", "Loan B:" and "Card #3:" name a part."""
    kept = [term for term in terms if term.text != "#"]
    for place in reversed(range(1, len(kept) - 1)):
        if place + 1 == len(kept):
            continue
        noun, number, after = kept[place - 1 : place + 2]
        if "noun:debt" not in noun.tags or "pause" not in after.tags:
            continue
        if _is_a_few(number) or number.text in _LETTERS:
            noun.value = f"{noun.value or noun.text}_{number.text}"
            del kept[place]
    return kept


def _leads_to_a_figure(before: Term, after: Term) -> bool:
    return "to" in after.tags and bool(before.tags & {"noun", "have"})


def _mark_kind(terms: list[Term], noun: int) -> None:
    """A few words can say which it is: "9k in MARGIN debt", "5k in my ALLY ONLINE savings"."""
    start = noun
    while start > max(noun - _LONGEST_KIND, 1) and terms[start - 1].tags in _IN_A_KIND:
        start -= 1
    unknown = [term for term in terms[start:noun] if term.tags == UNKNOWN]
    opener = terms[start - 1]
    has_a_figure = any("amount" in term.tags for term in terms[max(start - 4, 0) : start])
    is_a_loan = "amount" in opener.tags and "noun:debt" in terms[noun].tags
    if has_a_figure and (opener.tags & _BEFORE_A_KIND or (is_a_loan and not _is_a_few(opener))):
        for term in unknown:
            term.tags, term.marks = _MODIFIER, term.marks | {"one_of_several"}


def _is_a_few(term: Term) -> bool:
    quantity = term.quantity
    if not quantity or "amount" not in term.tags or quantity.currency or quantity.period:
        return False
    return 0 < quantity.number <= _MOST_LOANS
