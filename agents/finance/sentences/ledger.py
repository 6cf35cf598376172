"""The amount fields in a message: which one is meant, which part of it, and what it comes to."""

from collections.abc import Mapping

from crosswire.agents.finance.amounts import as_value
from crosswire.agents.finance.changes import total
from crosswire.agents.finance.config import AmountWords
from crosswire.agents.finance.events import SOME, Part, Parts, Value
from crosswire.agents.finance.fields import Fields
from crosswire.agents.finance.sentences.accounts import unused_name
from crosswire.agents.finance.sentences.lexicon import Term
from crosswire.agents.finance.sentences.reading import NoFact, Place, Reading, Wording


class Ledger:
    def __init__(self, rules: Mapping[str, AmountWords], fields: Fields) -> None:
        self.rules = rules
        self._periods = {field: fields.find(field)[1].per for field in rules}

    def state(
        self,
        field: str,
        noun: Term | None,
        value: Part,
        place: Place,
        reading: Reading,
        wording: Wording | None = None,
    ) -> None:
        """Amounts under different words add up; a second one under the same word corrects."""
        earlier, source = reading.facts.get(field), (noun.value or noun.text) if noun else ""
        if earlier is None and noun is None:
            reading.sources[field] = source
            reading.state(field, value, place.clause, wording)
            return
        part = self.part(noun, reading.current(field))
        if isinstance(earlier, Parts) and {"bracketed", "balance"} <= place.clause.marks:
            part, earlier = [*earlier.by_name][-1], None  # "Car loan: 300 (balance: 9k)"
        stated: Value = value
        if value == SOME and earlier and total(earlier).value != SOME and not part:
            return
        parts = earlier.by_name if isinstance(earlier, Parts) else {}
        adds_up = bool(value and earlier) and self._adds_up(field, source, place, reading)
        if part and (earlier is None or parts or earlier == SOME):
            if parts.get(part, SOME) != SOME and value == SOME:
                return
            is_a_detail = "bracketed" in place.clause.marks and not _supersedes(wording, reading)
            if parts.get(part, SOME) != SOME and is_a_detail:
                raise NoFact(f"{field} has just been given")
            if parts.get(part, SOME) != SOME and adds_up:
                part = unused_name(part, parts)
            stated = Parts(parts | {part: value})
        elif parts and adds_up and value != SOME:
            stated = Parts(parts | {unused_name("other", parts): value})
        elif earlier and adds_up:
            first, second = total(earlier), total(value)
            if isinstance(second.value, str):
                return
            if not isinstance(first.value, str):
                if "" != first.currency != second.currency != "":
                    raise NoFact("it is in another currency")
                stated = as_value(first.value + second.value, first.currency or second.currency)
        elif part and earlier:  # "I owe 30k, 20k of it a student loan"
            return
        elif (
            earlier
            and is_sized(earlier)
            and not _supersedes(wording, reading)
            and "it" not in place.lead
        ):
            raise NoFact(f"{field} has just been given")
        reading.sources[field] = source
        reading.state(field, stated, place.clause, wording)

    def it(self, reading: Reading, tags: frozenset[str] | set[str]) -> str:
        """The amount last stated, among those that the verb can apply to."""
        fitting = [
            name
            for name in self.rules
            if not tags & {"ends", "takes", "gone"}
            or tags & {f"ends:{name}", f"takes:{name}", f"gone:{name}"}
        ]
        if reading.topic is None or (reading.topic and reading.topic not in fitting):
            candidates = [name for name in reading.known if name in fitting]
        else:
            candidates = [reading.topic]
        if "ends" in tags or "gone" in tags:
            if (
                candidates == [""]
                and "money_matter" in tags
                and ("stands_alone" in tags or not reading.has_a_sum)
            ):
                candidates = [name for name in reading.known if name in fitting]
            candidates.sort(key=lambda name: bool(name and self.per(name)))
        is_a_loss = "nothing_left" in tags or (
            {"gone", "money_matter"} <= tags and "ends" not in tags
        )
        if is_a_loss and reading.topic is None:
            candidates = [name for name in candidates if not self.rules[name].mention_is_some]
            candidates.sort(key=lambda name: bool(self.per(name)))
        if not candidates or not candidates[0]:
            raise NoFact('it is not clear what "it" is')
        return candidates[0]

    def part(self, noun: Term | None, known: Value | None) -> str:
        """The part that a noun names, under the name that it is already known by."""
        if noun is None:
            return ""
        if not isinstance(known, Parts):
            return noun.value
        names = known.by_name
        said = noun.text.removeprefix("my ").replace(" ", "_")
        words = {said, noun.value, *noun.value.split("_")}
        if noun.tags & {"rise", "fall"}:  # a raise goes to the salary, not to the rent coming in
            words |= {word for nouns in self.rules[noun.field].nouns for word in nouns.split("|")}
        if noun.value in names:
            return noun.value
        return next((name for name in names if {name, name.removesuffix("s")} & words), noun.value)

    def check_denial(self, field: str, noun: Term, reading: Reading) -> None:
        """To have no card debt says nothing of the total, unless that part was known."""
        known = reading.current(field)
        part = self.part(noun, known)
        is_just_given = is_sized(reading.facts.get(field, SOME)) and not reading.corrects
        if part and (is_just_given or not (isinstance(known, Parts) and part in known.by_name)):
            raise NoFact(f"it denies only a part of {field}")

    def per(self, field: str) -> str | None:
        return self._periods.get(field)

    def _adds_up(self, field: str, source: str, place: Place, reading: Reading) -> bool:
        if self.per(field) or reading.corrects or place.clause.tags & {"in_total", "now"}:
            return False
        first = reading.clauses.get(field, place.clause)
        if "bracketed" in place.clause.marks - first.marks:  # a breakdown of what was just given
            return False
        is_listed = place.clause.joint == "pause" and isinstance(reading.facts.get(field), Parts)
        is_named = bool(source) or "on" in place.tags_at(1)  # "and owe 9k on the van"
        return (place.clause.joint == "and" or is_listed) and is_named


def is_sized(value: Value) -> bool:
    return not isinstance(total(value).value, str)


def _supersedes(wording: Wording | None, reading: Reading) -> bool:
    """People give the main figure first. A second one is a detail, unless it says otherwise."""
    return reading.corrects or bool(wording and (wording.is_a_change or wording.is_a_total))
