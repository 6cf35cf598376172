"""A known amount put into another period: "that 3100 was monthly", "a week, not a month"."""

from crosswire.agents.finance.amounts import AmountReader, Exact, Quantity, as_value
from crosswire.agents.finance.changes import total
from crosswire.agents.finance.events import Parts
from crosswire.agents.finance.sentences.clause import Clause
from crosswire.agents.finance.sentences.ledger import Ledger
from crosswire.agents.finance.sentences.reading import NoFact, Place, Reading, Wording
from crosswire.agents.finance.sentences.shapes import Shape

_RESTATEMENT = Shape("it|the|my? amount? noun|figure? i? be|was? period not? period?")
_ASIDES = frozenset({"filler", "correction"})
_TIMES_LEAST = 4


def restates_period(clause: Clause) -> bool:
    terms = [term for term in clause.terms if not term.tags & _ASIDES]
    is_said = clause.tags & {"be", "was", "correction", "not"}
    return bool(is_said) and 0 < _RESTATEMENT.end(terms) == len(terms)


class PeriodReader:
    def __init__(self, ledger: Ledger, amounts: AmountReader) -> None:
        self._ledger = ledger
        self._amounts = amounts

    def read(self, place: Place, reading: Reading) -> None:
        place.require_real()
        if place.clause.other:
            raise NoFact("it is about someone or something else")
        terms = place.clause.terms
        field = next((term.field for term in terms if term.field), "")
        field = field or self._ledger.it(reading, set())
        per, known = self._ledger.per(field), reading.current(field)
        number = reading.number(field)
        if not (per and known and number) or isinstance(known, Parts) or place.clause.past:
            raise NoFact(f"no rate is known for {field}")
        figure = self._figure(place, field, number, reading.corrects)
        restated = self._amounts.per(Quantity(figure, period=place.term.value), per)
        reading.state(
            field,
            as_value(restated, total(known).currency),
            place.clause,
            Wording(is_a_change=True),
        )

    def _figure(self, place: Place, field: str, known: Exact, corrects: bool) -> Exact:
        """The figure as it was first given, which the state does not keep."""
        per = self._ledger.per(field)
        for term in place.clause.terms:
            if term.quantity and term.quantity.number != known:
                raise NoFact(f"it is not the known {field}")
            if term.quantity:
                return known
        if "not" in place.tags_at(1) and "period" in place.tags_at(2):
            return self._amounts.per(Quantity(known, period=per or ""), place.ahead()[1].value)
        recalls = "was" in place.lead
        is_named = "noun" in place.lead and corrects and recalls
        is_too_small = known < _TIMES_LEAST * self._ledger.rules[field].least
        if is_named or (is_too_small and (corrects or recalls)):
            return known
        raise NoFact("it is not clear which figure is meant")
