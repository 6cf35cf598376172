"""Facts as they are sent, into fields and values in normal form."""

import re
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import Any

from crosswire.agents.finance.amounts import (
    LARGEST_AMOUNT,
    MOST_DECIMALS,
    WITHIN_LIMITS,
    AmountReader,
    NotAnAmount,
    as_value,
    plain,
)
from crosswire.agents.finance.config import FieldRules, FinanceRules
from crosswire.agents.finance.events import (
    LONGEST_FACT_NAME,
    LONGEST_VALUE,
    MOST_PARTS,
    SOME,
    Amount,
    Part,
    Parts,
    Value,
)
from crosswire.agents.finance.loan_names import LoanNames
from crosswire.schemas.events import fold
from crosswire.schemas.refusal import Refusal, quote
from crosswire.schemas.rules import RulesError, unknown_name

_EXPECTED = {
    "amount": 'an amount, such as 80000, "20k" or "$1,200", or true, false or null',
    "count": "a whole number, or true, false or null",
    "word": "a word, or true, false or null",
    "any": "a number, a word, a list of those, an object of parts, or true, false or null",
}
_NOT_PYTHONS_NONE = (
    '"none" if the person has none, or null or an empty cell if it is not known ("None" is '
    "ambiguous, since Python writes a missing value that way)"
)
_MOST_SPELLINGS = 4096
_CODE = re.compile(r"0\d+")  # a postcode or an account, where a leading zero matters


def squash(word: str) -> str:
    """A word without its case and separators, to look it up by."""
    return fold(plain(word)).replace("_", "")


class Field:
    """Reads the values of one field."""

    def __init__(
        self, name: str, rules: FieldRules, answers: Mapping[str, Part | None], reader: AmountReader
    ) -> None:
        self.name = name
        self.kind = rules.kind
        self.per = rules.per
        self._reader = reader
        none = next((word for word, also in rules.values.items() if "none" in also), 0)
        self.words = {word: none if value == 0 else value for word, value in answers.items()}
        """Known words, squashed, with their values."""
        for word, aliases in rules.values.items():
            value = int(word) if word.isdecimal() else word
            for alias in (word, *aliases):
                self.words[squash(alias)] = value
        self.expected = _EXPECTED[self.kind]
        self._loan_names: LoanNames | None = None
        if rules.names_for_some:
            nones = (word for word, value in self.words.items() if value == 0)
            self._loan_names = LoanNames(rules, reader.rules, nones)
            self.expected = self.expected.replace(", or true", ", a loan's name alone, or true")
        self.spellings: dict[str, Part | None] = {}
        """Amounts and known words as they were lately typed. It is tied to no person."""

    def read(self, sent: object) -> Value | None:
        """None is "not asked"."""
        if isinstance(sent, dict):
            return self._object(sent)
        if isinstance(sent, list):
            return self._list(sent)
        return self.read_single(sent)

    def read_for(self, setting: str, written: str | int) -> Part:
        """A value that the rules name."""
        with suppress(NotAnAmount):
            value = self.read_single(written)
            # Nearly any word is a loan's name in an event, but here it would be a slip.
            if value is not None and (value != SOME or squash(f"{written}") in self.words):
                return value
        raise RulesError(f"{setting}: expected a value of the field, got {quote(written)}")

    def read_single(self, sent: object) -> Part | None:
        if isinstance(sent, str):
            return self._text(sent)
        if sent is None:
            return None
        if sent is True or sent == 0:
            return self.words.get("true", SOME) if sent else self.words.get("none", 0)
        if not isinstance(sent, (int, Decimal)):
            raise NotAnAmount
        if not -LARGEST_AMOUNT <= sent <= LARGEST_AMOUNT:
            if self.kind == "any":
                return self._text(f"{sent}")
            raise NotAnAmount(WITHIN_LIMITS)
        if isinstance(sent, Decimal) and sent.adjusted() < -MOST_DECIMALS:
            raise NotAnAmount(f"a number with at most {MOST_DECIMALS} decimal places")
        return self._checked(as_value(sent))

    def _text(self, text: str) -> Part | None:
        if len(text) > LONGEST_VALUE:
            raise NotAnAmount(f"at most {LONGEST_VALUE} characters")
        if (value := self.spellings.get(text)) is not None:
            return value
        if text.strip() == "None":
            raise NotAnAmount(_NOT_PYTHONS_NONE)
        if (value := self._amount(text)) is not None or squash(text) in self.words:
            if len(self.spellings) >= _MOST_SPELLINGS:
                self.spellings.clear()
            self.spellings[text] = self.words[squash(text)] if value is None else value
            return self.spellings[text]
        if self.kind in ("word", "any"):
            is_an_address = "@" in text or "://" in text  # where every sign matters to a reader
            return text.strip() if is_an_address else _spaced(text)
        if self._loan_names and _spaced(text) in self._loan_names:
            return SOME
        raise NotAnAmount

    def _amount(self, text: str) -> Part | None:
        lenient = self.kind in ("word", "any")
        if lenient and _CODE.fullmatch(text):
            return None
        try:
            quantity = self._reader.read(text)
            value = as_value(self._reader.per(quantity, self.per), quantity.currency)
        except NotAnAmount as error:
            if error.args and not lenient:
                raise
            return None
        return self._checked(value) if value else self.words.get("none", 0)

    def _checked(self, value: int | Amount) -> int | Amount:
        if self.name and (value if isinstance(value, int) else value.number) < 0:
            raise NotAnAmount("an amount of 0 or more")
        if self.kind == "count" and not isinstance(value, int):
            raise NotAnAmount
        return value

    def _list(self, items: list[object]) -> Value | None:
        values = {self.read_single(item) for item in items} - {None}
        if not values:
            return None if items else self.read_single(0)
        if len(values) == 1 and (len(items) == 1 or values == {SOME} or self.kind == "word"):
            return values.pop()
        if self.kind in ("amount", "count"):
            raise NotAnAmount
        return self._joined([_as_word(value) for value in values])

    def _object(self, sent: dict[str, object]) -> Value | None:
        if len(sent) > MOST_PARTS:
            raise NotAnAmount(f"at most {MOST_PARTS} parts")
        parts: dict[str, Part] = {}
        for name, member in sent.items():
            try:
                part = self.read_single(member)
            except NotAnAmount as error:
                raise _BadPart(name, *error.args) from None
            if part is not None and parts.setdefault(_name(name), part) != part:
                raise _BadPart(name, "a part that is named once")
        if any(isinstance(part, str) and part != SOME for part in parts.values()):
            return self._joined([f"{name}: {_as_word(part)}" for name, part in parts.items()])
        return Parts(parts) if parts else None

    @staticmethod
    def _joined(words: list[str]) -> str:
        if len(joined := ", ".join(sorted(words))) > LONGEST_VALUE:
            raise NotAnAmount(f"at most {LONGEST_VALUE} characters")
        return joined


class _BadPart(Exception):
    """A part's name, and what was expected of it."""


class Fields:
    """Every field: those in the rules by any of their names, and all others."""

    def __init__(self, rules: FinanceRules, reader: AmountReader) -> None:
        meanings = (
            (rules.answers.none, 0),
            (rules.answers.some, SOME),
            (rules.answers.not_asked, None),
        )
        answers: dict[str, Part | None] = {
            squash(word): value for words, value in meanings for word in words
        }
        self._other = Field("", FieldRules(), answers, reader)
        self._by_name: dict[str, Field] = {}
        self.find = lru_cache(maxsize=1024)(self._find)
        for name, each in rules.fields.items():
            if each.per is not None and each.per not in rules.amounts.periods:
                setting = f"finance.fields.{name}.per"
                raise RulesError(unknown_name(setting, each.per, rules.amounts.periods, "period"))
            field = Field(fold(name), each, answers, reader)
            for alias in (name, *each.aliases):
                owner = self._by_name.setdefault(squash(alias), field)
                if owner is not field:
                    fault = f"{quote(alias)} is already a name of {owner.name}"
                    raise RulesError(f"finance.fields.{name}: {fault}")
                self._by_name[alias] = field

    def find_for(self, setting: str, name: str) -> tuple[str, Field]:
        """The same for a name in the rules, where one that is nearly a known field is a slip."""
        if squash(name) not in self._by_name:
            from difflib import get_close_matches

            known = {field.name for field in self._by_name.values()}
            unusable = not 0 < len(fold(name)) <= LONGEST_FACT_NAME
            if unusable or get_close_matches(name, known, cutoff=0.8):
                fault = unknown_name(setting, name, sorted(known), "field")
                raise RulesError(f"{fault} (if it is meant, add it under finance.fields)")
        return self.find(name)

    def value_of(self, name: str, written: str) -> Part:
        """The value that the sentence rules give a field, as it is stored."""
        return self.find(name)[1].read_single(written) or 0

    def none(self, name: str) -> Part:
        """The value that says a person has none of something."""
        return self.find(name)[1].words.get("none") or 0

    def read(self, sent: dict[str, Any]) -> dict[str, Value | None]:
        """An event's facts, or a Refusal."""
        facts: dict[str, Value | None] = {}
        by_name = self._by_name
        for name, value in sent.items():
            field = by_name.get(name)
            if field is not None and field.name not in facts:  # the usual values, quickly
                if value is None or (type(value) is int and 0 < value <= LARGEST_AMOUNT):
                    facts[field.name] = value
                    continue
                if type(value) is str and (known := field.spellings.get(value)) is not None:
                    facts[field.name] = known
                    continue
            if not isinstance(value, str) or value.strip():  # an empty cell says nothing
                self._add(facts, name, value)
        return facts

    def _find(self, name: str) -> tuple[str, Field]:
        """A field's own name, and its reader."""
        field = self._by_name.get(name) or self._by_name.get(squash(name))
        return (field.name, field) if field else (_name(name), self._other)

    def _add(self, facts: dict[str, Value | None], sent_name: str, sent: object) -> None:
        name, field = self.find(sent_name)
        try:
            value = field.read(sent)
        except NotAnAmount as error:
            raise _refusal(sent_name, field, error.args, sent) from None
        except _BadPart as error:
            part, *expected = error.args
            member = sent[part] if isinstance(sent, dict) else sent
            raise _refusal(
                f"{sent_name}.{part[:LONGEST_FACT_NAME]}", field, expected, member
            ) from None
        if facts.get(name) is None:
            facts[name] = value
        elif value is not None and value != facts[name]:
            raise Refusal.of(f"facts.{sent_name}", f"the value already given for {name}", sent)


def _refusal(path: str, field: Field, expected: Any, sent: object) -> Refusal:
    expected = expected[0] if expected else field.expected
    got = f"{sent}"[:LONGEST_FACT_NAME] if isinstance(sent, Decimal) else quote(sent)
    return Refusal(f"facts.{path}", expected, got)


def _name(sent: str) -> str:
    name = fold(sent)
    if not 0 < len(name) <= LONGEST_FACT_NAME:
        raise Refusal.of("facts", f"names of 1 to {LONGEST_FACT_NAME} characters", sent)
    return name


def _spaced(text: str) -> str:
    return fold(plain(text)).replace("_", " ").strip() or text.strip()


def _as_word(value: Part | None) -> str:
    return f"{value.number} {value.currency}".strip() if isinstance(value, Amount) else f"{value}"
