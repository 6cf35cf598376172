"""What a field is taken to have held, when a setback is the first that is heard of it."""

from collections.abc import Mapping

from crosswire.agents.finance.changes import total
from crosswire.agents.finance.config import Presumption
from crosswire.agents.finance.events import Statement, Value
from crosswire.agents.finance.fields import Fields
from crosswire.agents.finance.state import Fact


class Presumptions:
    def __init__(self, rules: Mapping[str, Presumption], fields: Fields) -> None:
        self._by_field: dict[str, tuple[Value, list[str], bool]] = {}
        for sent, rule in rules.items():
            setting = f"finance.presumed.{sent}"
            name, field = fields.find_for(setting, sent)
            given = [fields.find_for(f"{setting}.given", each)[0] for each in rule.given]
            value = field.read_for(f"{setting}.value", rule.value)
            self._by_field[name] = value, given, rule.even_if_none

    def before(self, event: Statement, field: str, facts: Mapping[str, Fact]) -> Fact | None:
        """The presumed fact, with the time and event of the earlier one that is its evidence."""
        value, given, even_if_none = self._by_field.get(field, (None, [], False))
        for fact in filter(None, map(facts.get, given)):
            is_evidence = fact.value is not None and (even_if_none or total(fact.value).value)
            if is_evidence and fact.time <= event.time:
                return Fact(value, fact.time, fact.event)
        return None
