"""Amounts and their changes: "I earn 5k a month", "my rent went up by 50", "I lost it all"."""

from collections.abc import Mapping
from fractions import Fraction

from crosswire.agents.finance.changes import total
from crosswire.agents.finance.fields import Fields
from crosswire.agents.finance.sentences.lexicon import Term
from crosswire.agents.finance.sentences.phrase import Phrase, phrase_at
from crosswire.agents.finance.sentences.reading import NoFact, Place, Reading
from crosswire.schemas.amounts import AmountReader, Exact, NotAnAmount, Quantity, as_value
from crosswire.schemas.finance_rules import AmountWords
from crosswire.schemas.user_states import SOME, Part, Parts, Value

_MONTHS = 12


class MoneyReader:
    def __init__(
        self, rules: Mapping[str, AmountWords], fields: Fields, amounts: AmountReader
    ) -> None:
        self._rules = rules
        self._fields = fields
        self._amounts = amounts

    def read_amount(self, place: Place, reading: Reading) -> None:
        """A number, a share or a factor: the field's new value, or a change in it."""
        phrase = phrase_at(place)
        if not phrase.is_done_to_speaker():
            place.require_own()
        place.require_real()
        field = self._field(phrase, place, reading)
        reading.topic = field
        quantity = place.term.quantity or Quantity(0)
        if "not" in place.lead and quantity.number:
            raise NoFact("it is denied")
        phrase.check_amount()
        phrase.check_field(field, self._rules[field])
        sign = phrase.sign(field)
        if "amount" in place.term.tags and not sign:
            self._read_level(phrase, field, quantity, place, reading)
        elif place.clause.past:
            raise NoFact("it is in the past")
        else:
            self._read_change(phrase, field, sign, quantity, place, reading)

    def read_mention(self, place: Place, reading: Reading) -> None:
        """A field's word with no number: "no savings", "I have a mortgage", "it is all gone"."""
        term, lead = place.term, place.lead
        ahead = frozenset().union(*(each.tags for each in place.ahead()[:4]))
        field = term.field or self._it(place, reading, lead | ahead)
        is_over = f"ends:{field}" in lead or (f"gone:{field}" in ahead and "unknown" not in lead)
        if not (is_over and "my" in lead and term.field and not lead & {"person", "partner"}):
            place.require_own()
        place.require_real()
        reading.topic = field
        place.forbid({"partly", "hedge", "side", "more"}, "it is not said how much")
        if place.tags_at(1) & {"unknown", "outgoing", "role"} and not is_over and "not" in lead:
            raise NoFact("it is part of a longer phrase")
        if place.clause.past:
            raise NoFact("it is in the past")
        if is_over:
            self._read_end(field, ahead, place, reading)
        elif not term.field or "gone" in ahead or lead & {"takes", "ends"}:
            raise NoFact("it is not said how much")
        elif "not" in lead:
            self._read_none(field, place, reading)
        else:
            self._read_some(field, place, reading)

    def _read_level(
        self, phrase: Phrase, field: str, quantity: Quantity, place: Place, reading: Reading
    ) -> None:
        rules = self._rules[field]
        period = quantity.period or phrase.period
        is_payment = "outgoing" in phrase.tags or (period and not self._per(field))
        if rules.mention_is_some and phrase.noun and is_payment:
            place.require_present()
            return self._state(field, phrase.noun, SOME, place, reading)
        if "outgoing" in phrase.tags and not rules.is_paid:
            raise NoFact("it is a payment")
        number = self._number(field, quantity._replace(period=period))
        if number and not period and not phrase.tags & {"up", "down", "fall"}:
            self._check_size(field, number, quantity, phrase, reading)
        if rules.needs_owner and "unknown" in phrase.follower:
            _check_not_a_sideline(number, reading.number(field), phrase)
        value = as_value(number, quantity.currency)
        if not phrase.tags & {"up", "down", "rise", "fall", "adds"} or place.clause.past:
            if place.clause.past or place.lead & {"was", "had"}:
                reading.recalled.setdefault(field, value)
            place.require_present()
        return self._state(field, phrase.noun, value, place, reading)

    def _read_change(
        self,
        phrase: Phrase,
        field: str,
        sign: int,
        quantity: Quantity,
        place: Place,
        reading: Reading,
    ) -> None:
        known, tags = reading.current(field), place.term.tags
        part = self._part(phrase.noun, known)
        if part and (
            isinstance(known, Parts) or (sign > 0 and "adds" in phrase.tags and not known)
        ):
            known = known.by_name.get(part, 0) if isinstance(known, Parts) else 0
        else:
            part = ""
        if known is None and sign > 0 and "adds" in phrase.tags and "more" not in phrase.tags:
            known = 0 if self._rules[field].mention_is_some else None
        if "share" in tags and quantity.number == 1 and sign < 0 and not part:
            return reading.state(field, 0, place.clause)
        base = total(SOME if known is None else known)
        if isinstance(base.value, str):
            raise NoFact(f"it changes {field}, which is not known")
        if "factor" in tags:
            number = base.value * quantity.number
        elif "share" in tags and sign:
            number = base.value * (1 + sign * quantity.number)
        elif "share" in tags or "" != quantity.currency != base.currency != "":
            raise NoFact(f"it cannot be added to {field}")
        else:
            period = quantity.period or phrase.period
            number = base.value + sign * self._number(field, quantity._replace(period=period))
        if number < 0:
            raise NoFact(f"it is more than the known {field}")
        value = as_value(round(Fraction(number), 2), base.currency or quantity.currency)
        return reading.state(field, Parts({part: value}) if part else value, place.clause)

    def _read_end(self, field: str, ahead: frozenset[str], place: Place, reading: Reading) -> None:
        term, said = place.term, place.lead | ahead
        if "not" in said or ("gone" in ahead and ahead & {"hedge", "partly", "intent", "share"}):
            raise NoFact("it has not all gone")
        if "unknown" in place.tags_at(1) or "outgoing" in place.tags_at(1):
            raise NoFact("it is part of a longer phrase")
        if not term.field and not said & {"all", "gone", f"implied_by:{field}"}:
            raise NoFact("it is not said how much")
        known = reading.current(field)
        part = "" if "last" in said else self._part(term, known)
        if not part:
            reading.state(field, 0, place.clause)
        elif isinstance(known, Parts) and part in known.by_name:
            self._state(field, term, 0, place, reading)
        else:
            raise NoFact(f"it is not known how much of {field} that was")

    def _read_none(self, field: str, place: Place, reading: Reading) -> None:
        place.require_present()
        place.forbid({"the", "my", "to", "on", "outgoing", "adds"}, "it is not said to be none")
        if "verb" in place.term.tags and "any" not in place.tags_at(1):
            raise NoFact("it is not said to be none")
        if place.tags_at(1) & {"noun", "be"} or "span" in place.clause.tags:
            raise NoFact("it is not said to be none")
        known = reading.current(field)
        part = self._part(place.term, known)
        if part and not (isinstance(known, Parts) and part in known.by_name):
            raise NoFact(f"it denies only a part of {field}")
        self._state(field, place.term, 0, place, reading)

    def _read_some(self, field: str, place: Place, reading: Reading) -> None:
        held = place.lead & {"have", "got", "outgoing", f"adds:{field}"} or (
            {"be", "link"} <= place.lead
        )
        if not self._rules[field].mention_is_some or "noun" not in place.term.tags or not held:
            raise NoFact("it is not said how much")
        if "needs_balance" in place.term.tags and "outgoing" not in place.lead:
            raise NoFact("it may have nothing owing on it")
        if place.tags_at(1) & {"unknown", "role", "intent"}:
            raise NoFact("it is part of a longer phrase")
        place.require_present()
        if field not in reading.facts:
            self._state(field, place.term, SOME, place, reading)

    def _state(
        self, field: str, noun: Term | None, value: Part, place: Place, reading: Reading
    ) -> None:
        """Amounts under different words add up; a second one under the same word corrects."""
        earlier, source = reading.facts.get(field), noun.value or noun.text if noun else ""
        part = self._part(noun, reading.current(field))
        stated: Value = value
        if value == SOME and earlier and total(earlier).value != SOME and not part:
            return
        if part and (earlier is None or isinstance(earlier, Parts) or earlier == SOME):
            stated = Parts({**(earlier.by_name if isinstance(earlier, Parts) else {}), part: value})
        elif earlier and value and self._adds_up(field, source, place, reading):
            first, second = total(earlier), total(value)
            if isinstance(second.value, str):
                return
            if not isinstance(first.value, str):
                if "" != first.currency != second.currency != "":
                    raise NoFact("it is in another currency")
                stated = as_value(first.value + second.value, first.currency or second.currency)
        elif part and earlier:  # "I owe 30k, 20k of it a student loan"
            return
        reading.sources[field] = source
        reading.state(field, stated, place.clause)

    def _adds_up(self, field: str, source: str, place: Place, reading: Reading) -> bool:
        if self._per(field) or reading.corrects or place.clause.tags & {"in_total", "now"}:
            return False
        return place.clause.joint == "and" and bool(source)

    def _field(self, phrase: Phrase, place: Place, reading: Reading) -> str:
        if phrase.field:
            return phrase.field
        if implied := [name for name in self._rules if f"implied_by:{name}" in place.lead]:
            return implied[0]
        quantity = place.term.quantity
        if quantity and "not" in place.lead:  # "not 80k" shows which field is meant
            named = (name for name in self._rules if reading.number(name) == quantity.number)
            if field := next(named, None):
                return field
        if not phrase.refers_back(reading.corrects, bool(reading.topic)):
            raise NoFact("no field is named")
        return self._it(place, reading, phrase.tags)

    def _it(self, place: Place, reading: Reading, tags: frozenset[str] | set[str]) -> str:
        """The amount last stated, among those that the verb can apply to."""
        fitting = [
            name
            for name in self._rules
            if not tags & {"ends", "takes", "gone"}
            or tags & {f"ends:{name}", f"takes:{name}", f"gone:{name}"}
        ]
        if reading.topic is None or (reading.topic and reading.topic not in fitting):
            candidates = [name for name in reading.latest if name in fitting]
        else:
            candidates = [reading.topic]
        if "ends" in tags or "gone" in tags:
            candidates.sort(key=lambda name: bool(name and self._per(name)))
        if not candidates or not candidates[0]:
            raise NoFact('it is not clear what "it" is')
        return candidates[0]

    def _check_size(
        self, field: str, number: Exact, quantity: Quantity, phrase: Phrase, reading: Reading
    ) -> None:
        """A figure with no period may be in thousands, or by the month."""
        if number < self._rules[field].least:
            raise NoFact(f"it is too small to be the whole of {field}")
        known = reading.number(field)
        if phrase.field or quantity.scaled or not known:
            return
        monthly = self._per(field) == "year" and 2 * known < 3 * _MONTHS * number < 5 * known
        if monthly or number * 100 < known:
            raise NoFact("it may be in other units than the known amount")

    def _number(self, field: str, quantity: Quantity) -> Exact:
        try:
            return self._amounts.per(quantity, self._per(field))
        except NotAnAmount as error:
            raise NoFact(f"{field} needs {error}") from None

    def _per(self, field: str) -> str | None:
        return self._fields.find(field)[1].per

    def _part(self, noun: Term | None, known: Value | None) -> str:
        """The part that a noun names, under the name that it is already known by."""
        if noun is None:
            return ""
        names = known.by_name if isinstance(known, Parts) else {}
        said = noun.text.replace(" ", "_")
        for name in names:
            stem = name.removesuffix("s")
            if stem in (said, said.removeprefix("my_"), noun.value, *noun.value.split("_")):
                return name
        return noun.value


def _check_not_a_sideline(number: Exact, known: Exact | None, phrase: Phrase) -> None:
    """From someone on 80k, "I make 500 a month tutoring" is no collapse."""
    if known and 2 * number < known and not phrase.tags & {"now", "down", "fall", "correction"}:
        raise NoFact("it may be only one source among several")
