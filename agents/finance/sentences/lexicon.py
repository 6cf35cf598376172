"""Text into terms: words, phrases and amounts, each with the parts that it can play."""

import re
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cache
from itertools import count
from sys import intern

import msgspec
from msgspec.structs import replace

from crosswire.agents.finance.amounts import (
    ANY_WORD,
    AmountReader,
    NotAnAmount,
    Phrases,
    Quantity,
)
from crosswire.agents.finance.config import SentenceRules
from crosswire.agents.finance.sentences.spelling import Speller, expand

_ORDINAL = re.compile(r"(\d\d)(st|nd|rd|th)")
_YEAR = re.compile(r"(19|20)\d\d")
_LEAST_BARE_SUM = 200


class Term(msgspec.Struct, gc=False):
    text: str
    tags: frozenset[str]
    """Its word classes; and for a field's word, its role alone and as "role:field"."""
    field: str = ""
    """The field of a noun, verb or status."""
    value: str = ""
    """A status's value, the part that a noun names, or a period's name."""
    quantity: Quantity | None = None
    start: int = 0
    end: int = 0
    """With `start`, the places of its last and first word."""
    marks: frozenset[str] = frozenset()

    def has_a_unit(self) -> bool:
        """A currency, a period or a scale such as "k", so that it is no age or count."""
        quantity = self.quantity
        return bool(quantity and (quantity.currency or quantity.scaled or quantity.period))

    def is_a_sum(self) -> bool:
        """An amount that is written as money, or is too large for a count and is no year."""
        quantity = self.quantity
        if not (quantity and quantity.number) or self.tags != _AMOUNT:
            return False
        is_large = quantity.number >= _LEAST_BARE_SUM and not self.is_a_year()
        return bool(quantity.currency) or quantity.scaled or is_large

    def is_a_year(self) -> bool:
        return len(self.text) == 4 and self.text.startswith("20") and self.text != "2000"


@cache
def _tags(*names: str) -> frozenset[str]:
    """Shared, with interned names, since sets of them are compared many times for each word."""
    return frozenset(map(intern, names))


UNKNOWN = _tags("unknown")
NUMBERS = _tags("amount", "share", "factor")
CUES = _tags("noun", "verb", "holding", "rise", "fall")
"""The words that name an amount's field."""
BALANCES = _tags("noun:debt", "noun:savings")
NOTABLE = CUES | {"amount", "unclear", "status", "child", "age"}
UNREAL = _tags("if", "question", "intent", "reported")
"""What follows one of these is not said to be so."""
_NONE = _tags()
_AMOUNT = _tags("amount")
_AGE_AND_SEX = _tags("amount", "age_and_sex")
_PERCENT = _tags("share")
_PAST = _tags("past", "dated")
_BEFORE_A_YEAR = {"in", "during", "until", "till", "of", "early", "mid", "late"}
_IGNORED = _tags("filler")
_UNKNOWN_WORD = Term("", UNKNOWN)


class _Start(msgspec.Struct, gc=False):
    """What a word is by itself, unless one of its followers comes next. None is any word."""

    kind: Term
    followers: frozenset[str] | None
    mark_followers: frozenset[str] | None = _NONE
    either: frozenset[str] | None = None


_UNLISTED, _NUMERAL = _Start(_UNKNOWN_WORD, _NONE, either=_NONE), _Start(_UNKNOWN_WORD, None)


class Lexicon:
    def __init__(self, rules: SentenceRules, amounts: AmountReader) -> None:
        self._amounts = amounts
        terms: dict[tuple[str, ...], Term] = {}
        for patterns, term in _entries(rules, amounts):
            for phrase in expand(patterns):
                terms[phrase] = _combined(terms[phrase], term) if phrase in terms else term
        self._terms = Phrases(terms.items())
        marks: dict[tuple[str, ...], frozenset[str]] = {}
        marked = dict(rules.marks)
        # These may start with any word, and matter only after a rate, so no other term tries them.
        self._weekly_hours = Phrases(
            (each, True) for each in expand(marked.pop("weekly_hours", ()))
        )
        for mark, patterns in marked.items():
            for phrase in expand(patterns):
                marks[phrase] = _tags(*marks.get(phrase, ()), mark)
        self._marks = Phrases(marks.items())
        self._words = {phrase[0]: term.tags for phrase, term in terms.items() if len(phrase) == 1}
        self.speller = Speller(
            {**amounts.rules.shorthands, **dict.fromkeys(rules.ignored, ""), **rules.spellings},
            rules.often_misspelt,
            vocabulary={word for phrase in terms for word in phrase},
            modifiers={word for word, tags in self._words.items() if tags == {"modifier"}},
        )
        first_words = filter(None, {*self._terms.tree, *self._marks.tree, *amounts.first_words})
        self._starts = {intern(word): self._start(word) for word in first_words}

    def words_in(self, classes: frozenset[str]) -> frozenset[str]:
        return frozenset(word for word, tags in self._words.items() if tags & classes)

    def classes_at(self, words: list[str], place: int) -> frozenset[str]:
        """Those of the longest listed phrase that starts there."""
        return (self._terms.at(words, place)[0] or _UNKNOWN_WORD).tags

    def read(self, words: list[str]) -> tuple[list[Term], frozenset[str]]:
        """The terms, and all of their marks."""
        terms: list[Term] = []
        starts, end = self._starts, 0
        for place, word, after in zip(count(), words, [*words[1:], ""]):
            start = starts.get(word) or (_NUMERAL if word[0].isdecimal() else _UNLISTED)
            kind, followers = start.kind, start.either
            if place == end:
                if followers is not None and after not in followers:  # as most words are
                    term = Term(
                        word, kind.tags, kind.field, kind.value, kind.quantity, end, end, kind.marks
                    )
                    terms.append(term)
                    end += 1
                    continue
                if start.followers is None or after in start.followers:
                    kind, end = self._term_at(words, place)
                else:
                    end += 1
                said = word if end == place + 1 else " ".join(words[place:end])
                term = Term(said, kind.tags, kind.field, kind.value, kind.quantity, place, end - 1)
                terms.append(term)
            if start.mark_followers is None or after in start.mark_followers:
                for each in self._marks.all_at(words, place):
                    term.marks |= each
            elif start.kind.marks:
                term.marks |= start.kind.marks
        return terms, marks_of(terms)

    def _start(self, word: str) -> _Start:
        terms, marks = self._terms.tree.get(word, {}), self._marks.tree.get(word, {})
        is_open = ANY_WORD in terms or word[0].isdecimal() or word in self._amounts.first_words
        followers = None if is_open else _tags(*filter(None, terms))
        if word == "a" and ANY_WORD not in terms:
            scales = {scale for scale in self._amounts.rules.scales if scale[1:]}
            followers = _tags(*filter(None, terms), *scales, "hundred", "quarter")
        mark_followers = None if ANY_WORD in marks else _tags(*filter(None, marks))
        either = None if followers is None or mark_followers is None else followers | mark_followers
        kind = replace(terms.get(None, _UNKNOWN_WORD), marks=marks.get(None, _NONE))
        return _Start(kind, followers, mark_followers, either)

    def _is_a_month(self, words: list[str], place: int) -> bool:
        return "month" in (self._marks.at(words, place)[0] or ())

    def _with_its_hours(self, rate: Quantity, words: list[str], place: int) -> tuple[Quantity, int]:
        """A rate by the hour is one by the week in "12 an hour, 20 hours a week"."""
        end = self._weekly_hours.at(words, place)[1]
        hours = [int(word) for word in words[place:end] if word.isdecimal() and len(word) <= 2]
        if not hours:
            return rate, place
        return replace(rate, number=rate.number * hours[0], period="week"), end

    def _term_at(self, words: list[str], place: int) -> tuple[Term, int]:
        if not (words[place] in self._amounts.first_words or words[place][0].isdecimal()):
            known, end = self._terms.at(words, place)
            return (known, end) if known else (_UNKNOWN_WORD, place + 1)
        after = words[place + 1] if place + 1 < len(words) else ""
        if after == "birthday" and (nth := _ORDINAL.fullmatch(words[place])):
            return Term("", _tags("amount", "birthday"), quantity=Quantity(int(nth[1]))), place + 2
        is_listed = words[place] in self._terms.tree
        known, known_end = self._terms.at(words, place) if is_listed else (None, place)
        sex = place + 1 + (after == "/")
        if sex < len(words) and words[sex] in ("m", "f") and _is_an_age(words[place]):
            quantity = self._amounts.scan(words[place : place + 2], 0)[0]
            return Term("", _AGE_AND_SEX, quantity=quantity), sex + 1
        try:
            quantity, end = self._amounts.scan(words, place)
        except NotAnAmount:
            return Term("", _tags("unknown", "unclear")), place + 1
        if quantity is None or (known and known_end >= end):
            return (known, known_end) if known else (_UNKNOWN_WORD, place + 1)
        if end > place + 1 and (end == len(words) or words[end] != "%"):
            is_cut_short = quantity.currency and not quantity.period and end < len(words)
            if is_cut_short and words[end] in self._amounts.rules.periods:
                quantity, end = replace(quantity, period=words[end]), end + 1  # "$900 month"
            if quantity.period == "hour":
                quantity, end = self._with_its_hours(quantity, words, end)
            return Term("", _AMOUNT, quantity=quantity), end
        if after == "s":  # "my late 40s"
            return _UNKNOWN_WORD, end + 1
        is_a_year = end == place + 1 and len(words[place]) == 4 and _YEAR.fullmatch(words[place])
        if is_a_year and not place and ":" in words[2:5]:
            return Term("", _IGNORED), 1  # "2022 salary: 80k"
        if is_a_year and place:
            is_a_start = "since" in words[max(place - 2, 0) : place]  # what began then still holds
            is_a_date = words[place - 1] in _BEFORE_A_YEAR or self._is_a_month(words, place - 1)
            if is_a_date:
                return Term("", _IGNORED if is_a_start else _PAST), end
            if words[place - 1] in ("since", "from", "for") or words[end : end + 1] == [":"]:
                return Term("", _IGNORED), end
        if end < len(words) and words[end] == "%":
            rate, rate_end = self._marks.at(words, end + 1)
            if rate and "interest" in rate:
                return Term("", _IGNORED), rate_end
            if place and words[place - 1] in ("at", "@"):
                return Term("", _IGNORED), end + 1
            noun = self._terms.at(words, end + 1)[0]
            if noun and noun.tags & BALANCES and place and words[place - 1] in ("a", "an", "in"):
                return Term("", _tags("modifier")), end + 1  # "in a 2% savings account"
            return Term("", _PERCENT, quantity=Quantity(Fraction(quantity.number, 100))), end + 1
        return Term("", _AMOUNT, quantity=quantity), end


def tags_of(terms: list[Term]) -> frozenset[str]:
    tags: set[str] = set()
    for term in terms:
        tags |= term.tags
    return frozenset(tags)


def marks_of(terms: list[Term]) -> frozenset[str]:
    marks = _NONE
    for term in terms:
        if term.marks:  # few have any, and one set can be shared
            marks = marks | term.marks if marks else term.marks
    return marks


def _is_an_age(digits: str) -> bool:
    """As in "25M" and "31 f". With a currency before it, 25M never gets here."""
    return len(digits) == 2 and digits.isdecimal() and digits >= "16"


def _entries(rules: SentenceRules, amounts: AmountReader) -> Iterator[tuple[Iterable[str], Term]]:
    for word_class, patterns in rules.words.items():
        yield patterns, Term("", _tags(word_class))
    for name, period in amounts.rules.periods.items():
        yield period.words, Term("", _tags("period"), value=name)
    for tag, table in (("share", rules.shares), ("factor", rules.factors)):
        for pattern, ratio in table.items():
            yield [pattern], Term("", _tags(tag), quantity=Quantity(Fraction(ratio)))
    for tag, counts in (("child", rules.children.nouns), ("ordinal", rules.children.ordinals)):
        for pattern, number in counts.items():
            yield [pattern], Term("", _tags(tag), quantity=Quantity(number))
    for field, words in rules.amounts.items():
        for role in ("noun", "verb", "weak_verb", "holding", "rise", "fall"):
            yield getattr(words, f"{role}s"), Term("", _tags(role, f"{role}:{field}"), field)
        for role in ("adds", "takes", "ends", "gone", "implied_by"):
            yield getattr(words, role), Term("", _tags(role, f"{role}:{field}"))
        for part, patterns in words.parts.items():
            yield patterns, Term("", _tags("noun", f"noun:{field}"), field, part)
    for field, values in rules.statuses.items():
        for value, status in values.items():
            for role in ("state", "event", "thing"):
                yield getattr(status, f"{role}s"), Term("", _tags("status", role), field, value)


def _combined(first: Term, second: Term) -> Term:
    return Term(
        "",
        _tags(*first.tags, *second.tags),
        first.field or second.field,
        first.value or second.value,
        first.quantity or second.quantity,
    )
