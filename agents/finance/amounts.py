"""Amounts as people type them: "20k", "$80,000", "80 000 €", "two and a half lakh a year"."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any, Generic, TypeVar

import msgspec
from msgspec.structs import replace

from crosswire.agents.finance.config import AmountRules
from crosswire.agents.finance.events import Amount, Number

LARGEST_AMOUNT = 10**15
MOST_DECIMALS = 18
WITHIN_LIMITS = f"a finite amount of at most {LARGEST_AMOUNT:,}"

ANY_WORD = "§"

Exact = int | Fraction
T = TypeVar("T")

_FINEST: int = 10**MOST_DECIMALS
_divide = Context(prec=100).divide  # more digits than any amount has, so it is exact
_LONGEST_NUMERAL = 40
_MOST_NUMBER_WORDS = 24
_TOKEN = re.compile(
    r"\d{1,3}(?:[ _]\d{2,3}){0,4}[ _]\d{3}(?:[.,]\d+)?(?!\d)|\d+(?:\.\d+)?e[+-]?\d\d?(?!\d)"
    r"|\.?\d+(?:[.,']\d+)*|[^\W\d_]+|\S"
)
_PLAIN = re.compile(r"\d*\.?\d+(e[+-]?\d\d?)?")
_POINT_OR_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_GROUPED = re.compile(
    r"(?P<whole>[1-9]\d{0,2}(?P<mark>[.,' _])(?:(?:\d{3}(?P=mark))*|(?:\d\d(?P=mark))*)\d{3})"
    r"(?:(?!(?P=mark))[.,](?P<decimals>\d+))?"
)
_IN_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")  # the usual form, quickly
_DECIMAL_COMMA = re.compile(r"\d+,\d\d?")
_LOOKALIKES = str.maketrans("’‘`−–—", "'''---")


class NotAnAmount(ValueError):
    """Its message is what was expected, or empty if the text looks nothing like an amount."""


class Quantity(msgspec.Struct, frozen=True, gc=False):
    number: Exact
    currency: str = ""
    period: str = ""
    scaled: bool = False
    """It has a word such as "k" or "million"."""


class Phrases(Generic[T]):
    """Finds the longest known run of tokens that starts at a place."""

    def __init__(self, meanings: Iterable[tuple[Sequence[str], T]]) -> None:
        self.tree: dict[str | None, Any] = {}
        """Under each token, those that can follow it; and under None, the meaning so far."""
        for tokens, meaning in meanings:
            branch = self.tree
            for token in tokens:
                branch = branch.setdefault(token, {})
            if tokens:
                branch[None] = meaning

    def all_at(self, tokens: Sequence[str], start: int, branch: Any = None) -> list[T]:
        """The meanings of the shorter runs too."""
        meanings: list[T] = []
        branch = branch or self.tree
        while start < len(tokens):
            token, start = tokens[start], start + 1
            if ANY_WORD in branch and token.isalnum():
                wild = branch[ANY_WORD]
                if None in wild:
                    meanings.append(wild[None])
                if start < len(tokens) and (tokens[start] in wild or ANY_WORD in wild):
                    meanings += self.all_at(tokens, start, wild)
            if not (branch := branch.get(token)):
                break
            if None in branch:
                meanings.append(branch[None])
        return meanings

    def at(self, tokens: Sequence[str], start: int) -> tuple[T | None, int]:
        """Its meaning, and where it ends."""
        meaning, end, branch = None, start, self.tree
        while start < len(tokens):
            if (token := tokens[start]) in branch:
                branch = branch[token]
            elif ANY_WORD in branch and token.isalnum():
                branch = branch[ANY_WORD]
            else:
                break
            start += 1
            if None in branch:
                meaning, end = branch[None], start
        return meaning, end


class AmountReader:
    def __init__(self, rules: AmountRules) -> None:
        self.rules = rules
        self._fillers = Phrases((split(word), True) for word in rules.fillers)
        self._currencies = Phrases(
            (split(word), code)
            for code, words in rules.currencies.items()
            for word in (code, *words)
        )
        self._periods = Phrases(
            (split(word), name) for name, period in rules.periods.items() for word in period.words
        )
        self.shorthands = {short: split(full) for short, full in rules.shorthands.items()}
        self._openers = {*rules.numbers, *(words[0] for words, _ in _SHARES_OF_A_SCALE)}
        """The words that a number can start with."""
        self._followers = {*self._currencies.tree, *self._periods.tree}
        self._continuers = {*self._openers, "and", "hundred", "point"}
        self.first_words = {*self._openers, *self._currencies.tree}
        """Those that an amount can start with, beside numerals."""

    def read(self, text: str) -> Quantity:
        """Text that is an amount and nothing else."""
        tokens = [each for token in split(text) for each in self.shorthands.get(token, (token,))]
        negative = tokens[:1] == ["("] and tokens[-1] == ")"
        tokens = tokens[1:-1] if negative else tokens
        start = self._after_fillers(tokens, 0)
        if "-" in tokens:
            for place in (start, self._currencies.at(tokens, start)[1]):
                if tokens[place : place + 1] == ["-"]:
                    negative = True
                    del tokens[place]
        quantity, end = self.scan(tokens, start)
        if quantity is None:
            raise NotAnAmount
        end = self._after_fillers(tokens, end)
        if not quantity.period and end < len(tokens):
            period, end = self._periods.at(tokens, end)
            quantity = replace(quantity, period=period or "")
        if self._after_fillers(tokens, end) < len(tokens):
            raise NotAnAmount
        return replace(quantity, number=-quantity.number) if negative else quantity

    def scan(self, tokens: Sequence[str], start: int) -> tuple[Quantity | None, int]:
        """The amount that starts at a token, if one does, and where it ends."""
        has_a_sign = start < len(tokens) and tokens[start] in self._currencies.tree
        before, first = self._currencies.at(tokens, start) if has_a_sign else (None, start)
        opener = tokens[first] if first < len(tokens) else ""
        if not (opener in self._openers or opener[-1:].isdecimal()):
            return None, start
        number, scaled, end = self._number(tokens, first)
        if number is None:
            return None, start
        is_plain = scaled or "." not in opener
        following = tokens[end] if end < len(tokens) else ""
        if is_plain and following not in self._followers:
            return Quantity(number, before or "", "", scaled), end
        after, last = self._currencies.at(tokens, end)
        if before and after and last - end == 1 and not tokens[end].isalpha():
            after, last = None, end  # a second sign belongs to the next amount
        currency = after or before or ""
        if not scaled and _POINT_OR_THOUSANDS.fullmatch(opener):
            if currency != "EUR":
                whole, decimal = opener.replace(".", ""), opener + "0"
                raise NotAnAmount(f"an amount that reads one way only ({whole} or {decimal})")
            number *= 1000
        period, last = self._periods.at(tokens, last)
        return Quantity(number, currency, period or "", scaled), last

    def per(self, quantity: Quantity, period: str | None) -> Exact:
        """The number for another period. One with no period of its own is taken as it is."""
        if not quantity.period or quantity.period == period or not quantity.number:
            return quantity.number
        if period is None:
            raise NotAnAmount(f"a total, not an amount each {quantity.period}")
        given, wanted = (self.rules.periods[name].in_a_year for name in (quantity.period, period))
        if given is None or wanted is None:
            raise NotAnAmount(f"an amount a {period}, which a rate by the {quantity.period} is not")
        if given % wanted == 0:
            return quantity.number * (given // wanted)
        return _simplest(round(Fraction(quantity.number * given, wanted), 2))

    def _after_fillers(self, tokens: Sequence[str], place: int) -> int:
        while (end := self._fillers.at(tokens, place)[1]) > place:
            place = end
        return place

    def _number(self, tokens: Sequence[str], start: int) -> tuple[Exact | None, bool, int]:
        """Groups with falling scales, added up: "1 lakh 20 thousand", "two thousand and fifty"."""
        if tokens[start][-1].isdecimal():  # the usual forms, quickly: "80,000" and "80k"
            scale = start + 1 < len(tokens) and self.rules.scales.get(tokens[start + 1])
            end = start + (2 if scale else 1)
            if end == len(tokens) or not (
                tokens[end] in self._continuers or tokens[end][-1].isdecimal()
            ):
                number = _numeral(tokens[start])
                return _simplest(number * scale) if scale else number, bool(scale), end
        tokens = [*tokens[start : start + _MOST_NUMBER_WORDS], "", "", "", ""]
        total: Exact = 0
        last_scale = end = 0
        while True:
            place = end + (bool(end) and tokens[end] == "and")
            group, place = self._group(tokens, place)
            if group is None:
                break
            scale = self.rules.scales.get(tokens[place], 1)
            if end:  # "20k and 5k" and "20k 2 kids" are two numbers
                spelled = tokens[0].isalpha() and tokens[place - 1].isalpha()
                follows = scale > 1 and tokens[end] != "and" and len(tokens[place]) > 1
                if group * scale >= last_scale or not (follows or (spelled and group >= 10)):
                    break
            worth = group * scale if scale > 1 else group  # fractions are slow to calculate with
            total, last_scale, end = total + worth if end else worth, scale, place + (scale > 1)
            if scale == 1:
                break
        if not end:
            return None, False, start
        return total, not self.rules.scales.keys().isdisjoint(tokens[:end]), start + end

    def _group(self, tokens: Sequence[str], start: int) -> tuple[Exact | None, int]:
        """What a scale can follow: "1.2", "three hundred and six", "half a", "two and a half"."""
        if tokens[start] in self._openers:
            for words, share in _SHARES_OF_A_SCALE:
                end = start + len(words)
                if tokens[start:end] == words and tokens[end] in self.rules.scales:
                    return share, end
        number, end = self._below_a_hundred(tokens, start)
        if tokens[start] == "a" and tokens[start + 1] == "hundred":
            number, end = 1, start + 1
        if number is None:
            return None, start
        if tokens[end] == "hundred":
            number, end = number * 100, end + 1
            rest, after = self._below_a_hundred(tokens, end + (tokens[end] == "and"))
            if rest is not None and tokens[after - 1].isalpha():
                number, end = number + rest, after
        if tokens[end : end + 3] == ["and", "a", "half"]:
            return number + Fraction(1, 2), end + 3
        if tokens[end] == "point" and (digit := self.rules.numbers.get(tokens[end + 1], 10)) < 10:
            return number + Fraction(digit, 10), end + 2
        return number, end

    def _below_a_hundred(self, tokens: Sequence[str], start: int) -> tuple[Exact | None, int]:
        """Or any numeral."""
        if tokens[start][-1:].isdecimal():
            return _numeral(tokens[start]), start + 1
        tens = self.rules.numbers.get(tokens[start])
        if tens is None:
            return None, start
        place = start + 1 + (tokens[start + 1] == "-")
        units = self.rules.numbers.get(tokens[place], 0)
        return (tens + units, place + 1) if tens >= 20 and 0 < units < 10 else (tens, start + 1)


_SHARES_OF_A_SCALE: list[tuple[list[str], Exact]] = [
    (["a"], 1),
    (["half", "a"], Fraction(1, 2)),
    (["a", "quarter", "of", "a"], Fraction(1, 4)),
    (["quarter", "of", "a"], Fraction(1, 4)),
    (["a", "quarter"], Fraction(1, 4)),
]


def plain(text: str) -> str:
    """Text in lower case, with typographic characters replaced by those on a keyboard."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", text).casefold().translate(_LOOKALIKES)


def split(text: str) -> list[str]:
    """Numerals, words and single signs."""
    return _TOKEN.findall(plain(text))


def _numeral(token: str) -> Exact:
    if len(token) > _LONGEST_NUMERAL:
        raise NotAnAmount(WITHIN_LIMITS)
    if token.isdecimal():
        return int(token)
    if token[-4:-3] == "," and _IN_THOUSANDS.fullmatch(token):
        return int(token.replace(",", ""))
    if _PLAIN.fullmatch(token):
        return _fraction(token)
    if grouped := _GROUPED.fullmatch(token):
        whole = grouped["whole"].replace(grouped["mark"], "")
        return _fraction(f"{whole}.{grouped['decimals']}") if grouped["decimals"] else int(whole)
    if _DECIMAL_COMMA.fullmatch(token):
        return _fraction(token.replace(",", "."))
    raise NotAnAmount("an amount whose digits are grouped in thousands, such as 80,000")


def _fraction(decimal: str) -> Fraction:
    return Fraction(*Decimal(decimal).as_integer_ratio())  # twice as quick as its own parser


def _simplest(number: Exact) -> Exact:
    """A whole number as an int, which is many times quicker to compare."""
    return number.numerator if number.denominator == 1 else number


def as_exact(number: Number | float) -> Exact:
    """A number to calculate with. A float is taken as it is written."""
    if isinstance(number, int):
        return number
    written = number if isinstance(number, Decimal) else Decimal(str(number))
    numerator, denominator = written.as_integer_ratio()
    return numerator if denominator == 1 else Fraction(numerator, denominator)


def as_number(number: Exact | Decimal) -> Number:
    """A number to store, in its shortest form."""
    numerator, denominator = number.as_integer_ratio()
    if _FINEST % denominator:
        numerator, denominator = round(Fraction(number), MOST_DECIMALS).as_integer_ratio()
    return numerator if denominator == 1 else _divide(numerator, denominator)


def as_value(number: Exact | Decimal, currency: str = "") -> int | Amount:
    """A number in normal form. Nothing is nothing in any currency."""
    if type(number) is int and 0 < number <= LARGEST_AMOUNT:  # the usual case, quickly
        return Amount(number, currency) if currency else number
    if not -LARGEST_AMOUNT <= number <= LARGEST_AMOUNT:
        raise NotAnAmount(WITHIN_LIMITS)
    stored = as_number(number)
    if isinstance(stored, int) and not (currency and stored):
        return stored
    return Amount(stored, currency)
