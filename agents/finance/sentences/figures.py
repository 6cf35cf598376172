"""The figures that a clue can name, and what each does to a known amount.

People often give the old amount beside the new: "30k down to two". Since the old one is known, it
says which field is meant, and in what units.
"""

from contextlib import suppress
from fractions import Fraction
from itertools import pairwise

from msgspec.structs import replace

from crosswire.agents.finance.amounts import AmountReader, Exact, NotAnAmount, Quantity, as_value
from crosswire.agents.finance.changes import total
from crosswire.agents.finance.events import Value
from crosswire.agents.finance.sentences.ledger import Ledger
from crosswire.agents.finance.sentences.lexicon import Term
from crosswire.agents.finance.sentences.reading import Figure, NoFact, Reading
from crosswire.agents.finance.state import Person

SUM, RATE, KNOWN = "#", "¤", "†"

LEAST_SUM = 100
_LEAST_BLOW = 1_000
_THOUSAND = 1_000
_ROUNDING = Fraction(1, 50)
_COUNTED = frozenset({"unit", "child", "years_old"})


class FigureReader:
    def __init__(self, ledger: Ledger, amounts: AmountReader) -> None:
        self._ledger, self._amounts = ledger, amounts

    def find(self, terms: list[Term], person: Person) -> list[Figure]:
        figures, money = [], []
        for term in terms:
            if (quantity := term.quantity) and quantity.number and "amount" in term.tags:
                figures.append(Figure(term, quantity, RATE if quantity.period else SUM))
                if _is_in_full(quantity):
                    money.append(figures[-1])
        if len(figures) < 2 or not money:
            return money
        counts = {term.end for term, after in pairwise(terms) if after.tags & _COUNTED}
        figures = [each for each in figures if each.term.end not in counts]
        return figures if len(figures) == 2 and self._compares(figures, person) else money

    def _compares(self, figures: list[Figure], person: Person) -> bool:
        """Whether one of the two is a known amount. If so, both are put in its units."""
        for old, new in (figures, figures[::-1]):
            if field := self._field_at(_in_thousands(old.quantity), person):
                old.sign, old.field, old.quantity = KNOWN, field, _in_thousands(old.quantity)
                period = new.quantity.period or old.quantity.period
                new.quantity = replace(_in_thousands(new.quantity), period=period)
                return True
        return False

    def _field_at(self, quantity: Quantity, person: Person) -> str:
        for field in self._ledger.rules:
            known = total(fact.value or 0).value if (fact := person.facts.get(field)) else 0
            if isinstance(known, str) or known < _LEAST_BLOW:
                continue
            if not quantity.period:
                if quantity.number == known:
                    return field
            elif self._ledger.per(field):
                with suppress(NotAnAmount):
                    if abs(Fraction(self._number(field, quantity) - known)) <= known * _ROUNDING:
                        return field
        return ""

    def _number(self, field: str, quantity: Quantity) -> Exact:
        if quantity.period:
            return self._amounts.per(quantity, self._ledger.per(field))
        rules = self._ledger.rules.get(field)
        if quantity.number < (rules.least_for_certain if rules else 0):
            raise NoFact("it is not said which period it is for")
        return quantity.number

    def moved(self, field: str, how: str, start: int, end: int, reading: Reading) -> Value:
        """The figure is the last new one that the pattern names, or else the message's only sum."""
        figures = reading.figures
        named = [each for each in figures if start <= each.term.start < end]
        named = [each for each in named if each.sign != KNOWN] or named
        named = named[-1:] or [each for each in figures if each.sign != RATE]
        if len(named) != 1:
            raise NoFact("it is not clear which sum is meant")
        quantity, known = named[0].quantity, total(reading.earlier(field) or 0)
        number = self._number(field, quantity)
        before = 0 if isinstance(known.value, str) else known.value
        if how == "was":
            if number != before:
                raise NoFact(f"it is not the whole of {field}")
            return 0
        if how == "reaches" and number <= before:
            raise NoFact(f"it may be only a part of {field}")
        if how in ("is", "reaches"):
            if any(each.field not in ("", field) for each in figures):
                raise NoFact("it is compared with another amount")
            return as_value(number, quantity.currency)
        if number < _LEAST_BLOW or "" != quantity.currency != known.currency != "":
            raise NoFact(f"it is not known to move {field}")
        if how == "takes" and not before:
            raise NoFact(f"it changes {field}, which is not known")
        if how == "adds" and number <= before:
            raise NoFact(f"the known {field} may include it")
        number = before + number if how == "adds" else max(before - number, 0)
        return as_value(number, known.currency or quantity.currency)


def scaled(field: str, how: str, terms: list[Term], reading: Reading) -> Value:
    """By a share, or by the ratio of two counts: "from 40 hours to 10" leaves a quarter."""
    shares = [term.quantity.number for term in terms if "share" in term.tags and term.quantity]
    counts = [term.quantity.number for term in terms if "amount" in term.tags and term.quantity]
    if not shares and len(counts) == 2 and counts[0]:
        shares = [Fraction(counts[1], counts[0])]
    known = total(reading.earlier(field) or 0)
    if len(shares) != 1 or shares[0] >= 1 or isinstance(known.value, str) or not known.value:
        raise NoFact(f"it is not known to lower {field}")
    left = known.value * (shares[0] if how == "scales" else 1 - shares[0])
    is_beyond = any("beyond" in term.tags for term in terms)  # "by more than half"
    return as_value(round(Fraction(left - is_beyond), 2), known.currency)


def _is_in_full(quantity: Quantity) -> bool:
    """Unlike the "two" of "30k down to two"."""
    return bool(quantity.currency or quantity.period) or quantity.number >= LEAST_SUM


def _in_thousands(quantity: Quantity) -> Quantity:
    if _is_in_full(quantity):
        return quantity
    return replace(quantity, number=quantity.number * _THOUSAND)
