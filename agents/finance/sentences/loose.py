"""A second reading of the sums that their clauses could not place, from the words beside them.

A clause states a fact only if all of it is understood. Here it is enough that a sum is tied to a
field's noun, and that the nearest subject and verb make it the speaker's, now. What is read in
this way is always in doubt, so it never sounds an alarm.
"""

from collections.abc import Mapping

from msgspec.structs import replace

from crosswire.agents.finance.config import AmountWords
from crosswire.agents.finance.events import Parts, Value
from crosswire.agents.finance.sentences.clause import Clause
from crosswire.agents.finance.sentences.ledger import is_sized
from crosswire.agents.finance.sentences.lexicon import BALANCES, CUES, Term, marks_of, tags_of
from crosswire.agents.finance.sentences.spelling import expand

_FURTHEST_AHEAD, _FURTHEST_BACK, _FURTHEST_SUBJECT = 8, 14, 40
_MOST_UNKNOWN = 3

_NOUNS = frozenset({"noun", "holding"})
_HELD = BALANCES | {"holding:savings"}
_IDLE = frozenset({"hedge", "filler", "modifier", "now", "period", "in_total", "beyond"})
_BEFORE_ITS_NOUN = _IDLE | {"link", "on", "my", "a", "the", "left", "share", "be", "unknown"}
_AFTER_ITS_NOUN = frozenset({"be", "pause", "at", "of", "have", "with"})
_MOVES = frozenset({"adds", "takes", "ends", "gone", "up", "down", "more", "rise", "fall"})
_ANOTHER_SUM = _MOVES | {"side", "outgoing", "bound", "idiom", "unclear", "partly"}
_GOES_ON = _ANOTHER_SUM - {"unclear", "partly"} | {"unknown", "unit", "role", "was", "or", "beyond"}
_OTHERS = frozenset({"they", "person", "partner", "child", "has"})
_NOT_NOW = frozenset({"was", "had", "past", "future"})
_ANOTHER_STANCE = _OTHERS | _NOT_NOW | {"intent", "question", "reported"}
_UNRELATED = _ANOTHER_SUM | _ANOTHER_STANCE | {"not"}
_NOT_BEFORE_A_SUM = _UNRELATED - {"partly"} | {"to", "by", "from"}
_NOT_BEFORE_THAT = _ANOTHER_STANCE | {"takes", "ends", "adds"}
_PRESENT = frozenset({"be", "have", "verb"})
_JOINTS = frozenset({"but", "and", "pause"})
_OF_A_FLOW = frozenset({"into", "for", "towards", "toward", "off", "out of", "before", "as"})


class LooseReader:
    def __init__(self, rules: Mapping[str, AmountWords]) -> None:
        self._rules = rules
        self._hints = {
            " ".join(phrase): Term("", frozenset({"noun", f"noun:{field}"}), field)
            for field, words in rules.items()
            for phrase in expand(words.hints)
        }

    def may_read(self, terms: list[Term], tags: frozenset[str]) -> bool:
        return not tags.isdisjoint(CUES) or any(term.text in self._hints for term in terms)

    def clauses(self, terms: list[Term], unread: Mapping[int, Clause]) -> dict[str, list[Clause]]:
        """By field. Each noun takes one sum: the first, or else what is said to be left."""
        by_noun: dict[int, tuple[str, Clause]] = {}
        for place, term in enumerate(terms):
            if term.start in unread and (said := self._restated(terms, place, unread[term.start])):
                noun = next(each for each in said.terms if each.field)
                if noun.start not in by_noun or _is_a_balance(terms, place):
                    by_noun[noun.start] = noun.field, said
        by_field: dict[str, list[Clause]] = {}
        for field, said in by_noun.values():
            if field not in by_field or "bracketed" not in marks_of(said.terms):
                by_field.setdefault(field, []).append(said)
        return by_field

    def _restated(self, terms: list[Term], place: int, clause: Clause) -> Clause | None:
        """What the sum at a place says, as a clause of plain words."""
        figure = terms[place]
        if clause.past:
            return None
        at = _noun_ahead(terms, place)
        is_a_rate = figure.quantity and figure.quantity.period
        if is_a_rate and any(term.text in self._hints for term in terms[place + 1 : place + 2]):
            at = place + 1  # "a 52k a year job"
        if at is None and (at := self._noun_behind(terms, place)) is None:
            return None
        first, last = sorted((at, place))
        if _goes_on(terms, last):
            return None
        noun = terms[at]
        is_aside = "bracketed" in figure.marks and at < place  # its clause's mood is from later on
        if not (is_aside or _is_real(clause, noun, terms[first - 1] if first else noun)):
            return None
        if not _is_the_speakers_now(terms, first, last):
            return None
        if noun.tags.isdisjoint(_NOUNS | {"verb"}):
            noun = replace(self._hints[noun.text], text=noun.text, start=noun.start, end=noun.end)
            if self._rules[noun.field].mention_is_some and not _is_of_a_loan(_around(terms, at)):
                return None
        periods = [term for term in terms[max(first - 2, 0) : last + 3] if "period" in term.tags]
        said = [*([figure, noun] if noun.tags & _NOUNS else [noun, figure]), *periods[:1]]
        return Clause(said, "and", tags_of(said), inherited=frozenset({"i", "have"}))

    def _noun_behind(self, terms: list[Term], place: int) -> int | None:
        """As in "my emergency fund, which is now at 7k" and "Visa (Acme Bank) - $900"."""
        unknown, hint, hinted = 0, None, ""
        is_a_balance = is_joined = _is_a_balance(terms, place)
        for at in reversed(range(max(place - _FURTHEST_BACK, 0), place)):
            term, tags = terms[at], terms[at].tags
            if not tags.isdisjoint(("noun", "verb")):
                is_far = (unknown or is_a_balance) and "noun:debt" not in tags
                is_anothers = "unknown" in tags_of(terms[at - 1 : at])  # "people making 90k"
                is_unfit = "verb" in tags and (is_anothers or "saved" in tags or "has" in tags)
                is_unfit = is_unfit or hinted not in ("", term.field)
                return None if is_far or is_unfit or tags & _UNRELATED else at
            if term.text in self._hints and not unknown:
                hint, hinted, is_joined = at, self._hints[term.text].field, True
            elif is_a_balance and not tags & (_OTHERS | _NOT_NOW | {"stop"}):
                continue
            elif tags & _UNRELATED:
                return None
            elif term.is_a_sum() or tags & {"stop", "and", "but", "or", "i"}:
                break
            elif not (is_joined or tags & _IDLE or (is_joined := bool(tags & _AFTER_ITS_NOUN))):
                return None
            elif "unknown" in tags:
                unknown += 1
                is_a_subject = tags_of(terms[at + 1 : at + 2]) & {"be", "have", "now"}
                if unknown > _MOST_UNKNOWN or at + 1 == hint or is_a_subject:  # "escrow balance"
                    return None
        return hint


def beside(earlier: Value | None, loose: Value, clause: Clause) -> Value | None:
    """A figure that was read in full stands, though a list of named parts can gain more."""
    if earlier is None or not is_sized(earlier):
        return loose
    if not (isinstance(earlier, Parts) and isinstance(loose, Parts)):
        return None
    is_new = earlier.by_name.keys().isdisjoint(loose.by_name)
    is_a_detail = "bracketed" in marks_of(clause.terms)
    return Parts(earlier.by_name | loose.by_name) if is_new and not is_a_detail else None


def _is_a_balance(terms: list[Term], place: int) -> bool:
    after = terms[place + 1 : place + 2]
    return any("left" in term.tags or "balance" in term.marks for term in after)


def _noun_ahead(terms: list[Term], place: int) -> int | None:
    """As in "9k parked in a HYSA" and "3k is medical debt"."""
    unknown = 0
    for at, term in enumerate(terms[place + 1 : place + _FURTHEST_AHEAD], place + 1):
        tags = term.tags
        if tags & _NOUNS:
            is_far = unknown and term.tags.isdisjoint(_HELD)
            return None if is_far or tags & {"rise", "fall", "idiom"} else at
        unknown += bool(tags & {"unknown", "be"})
        if unknown == _MOST_UNKNOWN or tags & _ANOTHER_SUM or term.text in _OF_A_FLOW:
            return None
        if not (tags & _BEFORE_ITS_NOUN or (not place and term.text in ("-", ":"))):
            return None
    return None


def _goes_on(terms: list[Term], last: int) -> bool:
    """So it is the size of something else, as in "a 9k credit card LIMIT", or starts a range."""
    ahead = terms[last + 1 : last + 4]
    if ahead and ahead[0].text == "a":
        return True
    for term in ahead:
        if term.tags & _GOES_ON:
            return not term.text.endswith("ing")
        if term.tags.isdisjoint(("modifier", "noun", "link", "period", "be")):
            break
    return bool(ahead) and "to" in ahead[0].tags and "amount" in tags_of(ahead[1:2])


def _is_of_a_loan(terms: list[Term]) -> bool:
    """A balance may as well be an account's."""
    is_owed = any(term.tags & {"noun:debt", "left", "owed"} for term in terms)
    has_interest = any(term.text.endswith("%") or "interest" in term.marks for term in terms)
    return is_owed or has_interest


def _is_real(clause: Clause, noun: Term, before: Term) -> bool:
    if clause.mood == "reported":
        return "owed" in noun.tags  # "the letter says I owe 900"
    if clause.mood == "intent":
        return bool(clause.joint) or "my" in before.tags
    if clause.mood == "question":  # "is it true that I owe 9k?" asks the very thing
        return "i" not in clause.terms[0].tags
    return not clause.mood


def _is_the_speakers_now(terms: list[Term], first: int, last: int) -> bool:
    lead, ahead = terms[max(first - _FURTHEST_SUBJECT, 0) : first], terms[last + 1 : last + 6]
    said, own = tags_of(lead), tags_of(terms[first : last + 2])
    if tags_of(ahead) & {"future", "past"} or said & {"if", "quote"}:
        return False
    if "intent" in tags_of(ahead[:2]) and not said & {"i", "my"} and "my " not in terms[first].text:
        return False  # "Savings: 6k (planned)", "a 300k mortgage would be too much"
    if _is_taken_for_granted(lead, terms[first], is_owed="noun:debt" in own):
        return not (said & _NOT_NOW or tags_of(lead[-5:]) & _OTHERS)
    if {"left", "noun:debt"} <= own or " on " in terms[last].text:  # what is left on a loan
        return said.isdisjoint(_ANOTHER_STANCE)
    is_near, has_a_verb, unknown = True, "verb" in terms[first].tags, 0
    for term in reversed(lead):
        tags = term.tags
        unknown += "unknown" in tags
        if "stop" in tags:
            break
        if unknown > _MOST_UNKNOWN or tags & (_NOT_BEFORE_A_SUM if is_near else _NOT_BEFORE_THAT):
            return False
        if "i" in tags:
            return has_a_verb
        if "my" in tags and has_a_verb:
            return said.isdisjoint(_OTHERS)
        has_a_verb = has_a_verb or bool(tags & _PRESENT)
        is_near = is_near and tags.isdisjoint(_JOINTS)
    # A title or a line of a list is about its writer. A loan or an account may bear a name.
    is_named = "noun:debt" in terms[first].tags or (terms[first].tags & _HELD and first == 1)
    if "unknown" in said and (said & _PRESENT or not is_named):
        return False
    return sum("unknown" in term.tags for term in _around(terms, first)) <= _MOST_UNKNOWN


def _around(terms: list[Term], place: int) -> list[Term]:
    return terms[max(place - _FURTHEST_SUBJECT, 0) : place + _FURTHEST_SUBJECT]


def _is_taken_for_granted(lead: list[Term], first: Term, *, is_owed: bool) -> bool:
    """So it holds within a plan or a question: "MY 9k savings", "how to TACKLE 9k of debt"."""
    near, said = lead[-5:], tags_of(lead)
    tags, marks = tags_of(near), marks_of(near)
    if is_owed and "tackles" in marks and "did" not in marks:
        is_a_payment = any(term.text in ("pay", "paying") for term in near)
        is_general = "question" in said and said.isdisjoint(("i", "my"))
        return not (
            is_a_payment or is_general or tags & {"a", "unit"} or said & {*_OTHERS, "takes"}
        )
    if tags & _MOVES or any(term.text == "did i" for term in lead):
        return False
    if is_owed and "exception" in marks and "not" in said:  # "no debt other than a 9k loan"
        return tags.isdisjoint(("bound", "beyond", "side"))
    opener = next((t.tags for t in reversed(lead) if not t.tags & {*_IDLE, "unknown"}), ())
    is_asked_about = "with" in opener and "question" in said
    return is_asked_about or "my" in opener or first.text.startswith(("my ", "our "))
