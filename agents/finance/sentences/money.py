"""Amounts and their changes: "I earn 5k a month", "my rent went up by 50", "I lost half"."""

from collections.abc import Collection
from fractions import Fraction

from msgspec.structs import replace

from crosswire.agents.finance.amounts import AmountReader, Exact, NotAnAmount, Quantity, as_value
from crosswire.agents.finance.changes import total
from crosswire.agents.finance.events import SOME, Parts, Value
from crosswire.agents.finance.sentences.ledger import Ledger
from crosswire.agents.finance.sentences.lexicon import Term, tags_of
from crosswire.agents.finance.sentences.losses import doubt_of_loss
from crosswire.agents.finance.sentences.mentions import has_an_exception
from crosswire.agents.finance.sentences.phrase import Phrase, phrase_at
from crosswire.agents.finance.sentences.reading import ONLY_A_PART, NoFact, Place, Reading, Wording
from crosswire.agents.finance.sentences.spelling import expand

_LARGEST_INSTALMENT = 5_000
_LONGEST_PURCHASE = 5
_LONGEST_REMARK = 9
_MONTHS = 12
_LEAST_RATE = 50
_FAR_LARGER = 1_000
_LARGE_SUM = 1_000_000
_LEAST_BARE_NUMBER = 20


class MoneyReader:
    def __init__(self, ledger: Ledger, amounts: AmountReader) -> None:
        self._ledger = ledger
        self._amounts = amounts
        self._bought = {
            (field, word): part
            for field, rules in ledger.rules.items()
            for part, patterns in rules.bought_with.items()
            for word, *_ in expand(patterns)
        }

    def read(self, place: Place, reading: Reading) -> None:
        """A number, a share or a factor: the field's new value, or a change in it."""
        if ("reported" in place.lead or place.clause.mood == "reported") and not reading.corrects:
            reading.topic = ""  # "it" is then that figure, and no longer the last one stated
        place.require_real()
        phrase = phrase_at(place)
        if not place.is_plainly_own() and not phrase.is_done_to_speaker():
            place.require_own()
        is_left_unsaid = not phrase.field and reading.topic is None
        field = self._field(phrase, place, reading)
        reading.topic = field
        quantity = place.term.quantity or Quantity(0)
        if "not" in place.lead and quantity.number:
            raise NoFact("it is denied")
        phrase.check_amount()
        phrase.check_field(field, self._ledger.rules[field])
        sign = phrase.sign(field)
        is_a_loss = "misfortune" in place.marks or "share" in place.term.tags
        if "habit" in place.clause.marks and ((sign < 0 and is_a_loss) or not quantity.number):
            raise NoFact("it is a habit, not news")
        doubt = _doubt_of_it(self._ledger.rules, phrase, sign, reading) if is_left_unsaid else ""
        is_restated = reading.corrects and "it" in place.lead  # "sorry, it's 52k, I misread…"
        is_no_figure = place.term.is_a_year() or not (quantity.number or reading.corrects)
        if doubt and not is_restated and (is_no_figure or len(reading.terms) > _LONGEST_REMARK):
            raise NoFact(doubt)
        if "amount" in place.term.tags and not sign:
            if "by" in place.tags_at(-1) and not _is_a_balance(place):
                raise NoFact("it is a change, but up or down is not said")
            self._read_level(phrase, field, quantity, place, reading)
        elif place.clause.past:
            raise NoFact("it is in the past")
        else:
            self._read_change(phrase, field, sign, quantity, place, reading)
        if doubt and (wording := reading.wordings.get(field)):
            wording.doubt = wording.doubt or doubt

    def _read_level(
        self, phrase: Phrase, field: str, quantity: Quantity, place: Place, reading: Reading
    ) -> None:
        rules = self._ledger.rules[field]
        period = quantity.period or phrase.period
        if {"from", "to"} <= place.lead and not self._ledger.per(field):
            period = ""  # "from 20k to 1k in a month"
        if not quantity.number and rules.mention_is_some and (noun := phrase.noun):
            if phrase.follower & {"unknown"} and "exception" not in phrase.rest[0].marks:
                raise NoFact("it is part of a longer phrase")
            if has_an_exception(phrase.rest, place):
                return self._ledger.state(field, None, SOME, place, reading)
            self._ledger.check_denial(field, noun, reading)
        elif not quantity.number and "owed" in place.lead and "on" in place.tags_at(1):
            raise NoFact(f"it denies only a part of {field}")
        sizes_the_noun = "a" in place.tags_at(-1) and "noun" in place.tags_at(1)  # "a 5k loan"
        is_paid = "outgoing" in phrase.tags and not ("down" in phrase.tags or sizes_the_noun)
        least = rules.least_balance.get(phrase.noun.value, 0) if phrase.noun else 0
        is_instalment = "instalment" in phrase.marks and quantity.number < _LARGEST_INSTALMENT
        is_instalment = is_instalment or (
            _LEAST_BARE_NUMBER < quantity.number < least and not phrase.tags & {"left", "owed"}
        )
        is_payment = is_paid or is_instalment or (period and not self._ledger.per(field))
        if period and not quantity.number and rules.mention_is_some:
            raise NoFact("it is a payment")
        if rules.mention_is_some and phrase.noun and is_payment:
            if "needs_balance" in phrase.noun.tags and "i" not in place.lead:
                raise NoFact("it may have nothing owing on it")
            place.require_present()
            return self._ledger.state(field, phrase.noun, SOME, place, reading)
        if is_paid and not rules.is_paid:
            raise NoFact("it is a payment")
        number = (
            self._number(field, replace(quantity, period=period)) if period else quantity.number
        )
        if number and not period and phrase.tags.isdisjoint(("up", "down", "fall")):
            self._check_size(field, number, quantity, phrase, reading)
        is_named = phrase.noun or "verb" in phrase.tags or reading.corrects
        if 0 < number < rules.least and (not is_named or period == "year" or number < _LEAST_RATE):
            raise NoFact(f"it is too small to be the whole of {field}")
        is_qualified = "unknown" in phrase.follower or "besides" in phrase.tags
        if rules.needs_owner and (is_qualified or 0 < number < rules.least):
            _check_not_a_sideline(number, reading.number(field), phrase)
        may_be_monthly = 0 < number < rules.least_for_certain and not period
        is_budgeted = "i" not in place.lead or "net" in phrase.marks  # "Income: 5,400"
        if may_be_monthly and (
            "unknown" in reading.tags or (is_budgeted and not reading.number(field))
        ):
            raise NoFact("it is not said which period it is for")
        if reading.tags.isdisjoint(("i", "my")) and _is_a_companys(number, reading.number(field)):
            raise NoFact("it is too large to be the speaker's")
        value = as_value(number, quantity.currency)
        if phrase.tags.isdisjoint(("up", "down", "rise", "fall", "adds")) or place.clause.past:
            if place.clause.past or place.lead & {"was", "had"}:
                reading.recalled.setdefault(field, value)
            place.require_present()
        is_owed = "owed" in place.lead and not phrase.noun
        if is_owed and (loan := self._loan_on(field, place.ahead())):
            phrase.noun = loan
        wording = phrase.wording(rules, corrects=reading.corrects)
        if phrase.noun and phrase.noun.value and (is_owed or "a" in place.lead):  # a second loan
            wording.is_a_change &= not phrase.tags.isdisjoint(("up", "down"))
        elif is_owed and self._names_a_purchase(field, reading):  # "I have a van, and owe 9k"
            is_all = wording.is_a_total or "unforeseen" in reading.marks
            wording.doubt = wording.doubt if is_all else ONLY_A_PART
        if wording.is_a_change and _moves_the_other_way(field, number, phrase, reading):
            wording.doubt = "it is said to have moved the other way"
        if rules.needs_owner and {"side", "down"} <= place.clause.before:  # "my tips fell, I make…"
            wording.doubt = wording.doubt or ONLY_A_PART
        is_anew = reading.corrects or wording.is_a_total
        if "saved" in place.lead and not is_anew and number < (reading.number(field) or 0):
            wording.doubt = wording.doubt or "it may be only what was added"
        if may_be_monthly:
            wording.doubt = "it is not said which period it is for"
        return self._ledger.state(field, phrase.noun, value, place, reading, wording)

    def _loan_on(self, field: str, ahead: list[Term]) -> Term | None:
        """The part that "on my house" names, though "on my house insurance" does not."""
        if ahead and "on" in ahead[0].tags:
            for after, term in enumerate(ahead[:_LONGEST_PURCHASE], 1):
                if part := self._bought.get((field, term.text)):
                    goes_on = tags_of(ahead[after : after + 1]) & {"unknown", "side", "noun"}
                    return None if goes_on else replace(term, value=part)
        return None

    def _names_a_purchase(self, field: str, reading: Reading) -> bool:
        if field not in reading.names_a_purchase:
            reading.names_a_purchase[field] = any(
                (field, term.text) in self._bought or (term.field == field and term.value)
                for term in reading.terms
            )
        return reading.names_a_purchase[field]

    def _read_change(
        self,
        phrase: Phrase,
        field: str,
        sign: int,
        quantity: Quantity,
        place: Place,
        reading: Reading,
    ) -> None:
        tags = place.term.tags
        said = reading.wordings.get(field)
        is_so_far = "have" in place.lead and "recent" not in place.clause.tags and sign < 0
        if (
            said
            and not said.is_a_change
            and is_so_far
            and "amount" in tags
            and reading.number(field)
        ):
            raise NoFact(f"{field} has just been given")  # "I owe 9k and have paid off 2k"
        part, known = self._start_of_change(phrase, field, sign, reading)
        rules = self._ledger.rules[field]
        wording = Wording(is_a_change=True, is_a_setback=(sign < 0) != rules.mention_is_some)
        if sign < 0 and not rules.mention_is_some:
            wording.doubt = doubt_of_loss(phrase.noun, part, place, reading)
            if self._ledger.per(field) and not phrase.noun and "misfortune" in phrase.marks:
                wording.doubt = "it is not said what was lost"
        if "share" in tags and quantity.number == 1 and sign < 0 and not part:
            if "to" in place.tags_at(-2) and "infinitive" in place.marks:  # "ways to pay off all…"
                raise NoFact("it is not said to have happened")
            if phrase.noun and phrase.noun.value:
                if not reading.number(field):
                    raise NoFact(f"it is not known how much of {field} that was")
                wording.doubt = ONLY_A_PART
            is_narrowed = "the" in place.tags_at(1) and rules.mention_is_some
            is_narrowed = not phrase.noun and (is_narrowed or "my" in place.tags_at(1))
            if is_narrowed or "additional" in phrase.marks:
                raise NoFact("it is all of something else")
            return reading.state(field, 0, place.clause, wording)
        base = total(SOME if known is None else known)
        if isinstance(base.value, str):
            raise NoFact(f"it changes {field}, which is not known")
        is_of_it = "it" in phrase.tags and not phrase.tags.isdisjoint(("verb", "be", "to"))
        is_of_before = is_of_it or ("down" in place.lead and "to" in place.tags_at(-1))
        if "factor" in tags or (is_of_before and place.cue and not sign):  # "I earn half that"
            number = base.value * quantity.number
        elif "share" in tags and sign and not (sign > 0 and "adds" in phrase.tags):
            number = base.value * (1 + sign * quantity.number)
        elif "share" in tags or "" != quantity.currency != base.currency != "":
            raise NoFact(f"it cannot be added to {field}")
        elif not (quantity.currency or quantity.scaled) and quantity.number < _LEAST_BARE_NUMBER:
            raise NoFact("it may be in thousands, or a percentage")
        else:
            period = quantity.period or phrase.period
            number = base.value + sign * self._number(field, replace(quantity, period=period))
        if "beyond" in place.tags_at(-1) and "amount" not in tags:  # "more than doubled"
            number += 1 if number > base.value else -1
            wording.bound = "at least" if number > base.value else "at most"
        if number < 0:
            if "misfortune" not in phrase.marks or rules.mention_is_some:
                raise NoFact(f"it is more than the known {field}")
            number, wording.doubt = (
                0,
                wording.doubt or ("" if phrase.noun else f"it is more than the known {field}"),
            )
        wording.is_another = bool(part) and known == 0
        value = as_value(round(Fraction(number), 2), base.currency or quantity.currency)
        return reading.state(field, Parts({part: value}) if part else value, place.clause, wording)

    def _start_of_change(
        self, phrase: Phrase, field: str, sign: int, reading: Reading
    ) -> tuple[str, Value | None]:
        """The part that changes, if it is one part, and the value that it changes from."""
        known = reading.current(field)
        part = self._ledger.part(phrase.noun, known)
        if part and isinstance(known, Parts):
            return part, known.by_name.get(part, 0)
        is_new = "adds" in phrase.tags and "more" not in phrase.tags
        is_new = sign > 0 and (is_new or (known is None and bool(phrase.tags & {"adds", "owed"})))
        is_first = not known or (part and "a" in phrase.tags)
        if is_new and is_first and self._ledger.rules[field].mention_is_some:  # a new loan
            return part, 0
        return "", known

    def _field(self, phrase: Phrase, place: Place, reading: Reading) -> str:
        if phrase.field:
            return phrase.field
        implied = [name for name in self._ledger.rules if f"implied_by:{name}" in place.lead]
        if implied and ("misfortune" not in place.marks or phrase.is_a_large_sum()):
            return implied[0]
        if listed := self._listed_rate(place, reading):
            return listed
        if not phrase.refers_back(reading.corrects, bool(reading.topic)):
            raise NoFact("no field is named")
        tags = phrase.tags | place.term.tags | (reading.marks & {"money_matter"})
        if "down" in tags and (yearly := self._yearly_field(place)) and not reading.topic:
            return yearly
        if "left" in tags and place.term.quantity and not place.term.quantity.number:
            tags |= {"nothing_left"}
        return self._ledger.it(reading, tags)

    def _listed_rate(self, place: Place, reading: Reading) -> str:
        """The yearly field, in a list such as "41, divorced, 56k a year"."""
        is_listed = place.clause.joint == "pause" and len(place.clause.terms) == 1
        is_listed = is_listed and len(reading.facts) > 1 and reading.just_stated
        return self._yearly_field(place) if is_listed and reading.topic is None else ""

    def _yearly_field(self, place: Place) -> str:
        if not (place.term.quantity and place.term.quantity.period == "year"):
            return ""
        return next((name for name in self._ledger.rules if self._ledger.per(name) == "year"), "")

    def _check_size(
        self, field: str, number: Exact, quantity: Quantity, phrase: Phrase, reading: Reading
    ) -> None:
        """A figure with no period may be in thousands, or by the month."""
        is_bare = not (quantity.currency or quantity.scaled)
        if number < max(self._ledger.rules[field].least, _LEAST_BARE_NUMBER * is_bare):
            raise NoFact(f"it is too small to be the whole of {field}")
        if phrase.field or quantity.scaled or not (known := reading.number(field)):
            return
        monthly = self._ledger.per(field) == "year" and 2 * known < 3 * _MONTHS * number < 5 * known
        if monthly or number * 100 < known:
            raise NoFact("it may be in other units than the known amount")

    def _number(self, field: str, quantity: Quantity) -> Exact:
        try:
            return self._amounts.per(quantity, self._ledger.per(field))
        except NotAnAmount as error:
            raise NoFact(f"{field} needs {error}") from None


def _is_a_balance(place: Place) -> bool:
    """As the figure is in "overdrawn by 300" and "in debt by 9k"."""
    before = [term.text for term in place.behind()[1:3]]
    return "holding" in place.tags_at(-2) or before == ["debt", "in"]


def _moves_the_other_way(field: str, number: Exact, phrase: Phrase, reading: Reading) -> bool:
    """As "my debt went from 45k to 12k" does, if it was known to be 5k."""
    known = total(reading.earlier(field) or 0).value
    if not known or isinstance(known, str):
        return False
    place, start = phrase.place, reading.number(field)
    if "from" in place.lead and not (place.term.quantity and place.term.quantity.period):
        terms = place.clause.terms[: place.index]
        start = next((term.quantity.number for term in terms if term.quantity), start)
    is_against = start and start != number and (number > start) != (number > known)
    said = phrase.tags & ({"down", "fall"} if number > known else {"up", "rise"})
    return bool(is_against or said)


def _doubt_of_it(fields: Collection[str], phrase: Phrase, sign: int, reading: Reading) -> str:
    """A figure with no field is surely about the last amount only if nothing else is in view."""
    if sign < 0 or phrase.tags & {"implied_by", "left"}:
        return ""
    times = [fact.time for name, fact in reading.person.facts.items() if name in fields]
    is_one_of_several = times and times.count(max(times)) > 1 and "down" not in phrase.tags
    is_plain = "unknown" not in reading.tags and not is_one_of_several
    return "" if is_plain else "it is not said what the figure is for"


def _is_a_companys(number: Exact, known: Exact | None) -> bool:
    """As "net income: 94M" is, from an investor who earns 60k."""
    return number > _FAR_LARGER * max(known or _LARGE_SUM, _FAR_LARGER)


def _check_not_a_sideline(number: Exact, known: Exact | None, phrase: Phrase) -> None:
    """From someone on 80k, "I make 500 a month tutoring" is no collapse."""
    if known and 2 * number < known and not phrase.tags & {"now", "down", "fall", "correction"}:
        raise NoFact("it may be only one source among several")
