"""Faults in the sentence rules, found without building the grammar, which is slow."""

import re

from crosswire.agents.finance.config import SentenceRules
from crosswire.agents.finance.fields import Fields
from crosswire.schemas.refusal import quote
from crosswire.schemas.rules import RulesError, unknown_name

_LIST = re.compile(r"<(\w+)>")


def check_sentence_rules(rules: SentenceRules, fields: Fields) -> None:
    named = {f"amounts.{name}": name for name in rules.amounts}
    named |= {f"statuses.{name}": name for name in rules.statuses}
    named |= {"age.field": rules.age.field, "children.field": rules.children.field}
    of_clues = [
        (f"clues.{name}.field", field)
        for name, clue in rules.clues.items()
        for field in clue.fields
    ]
    for path, name in [*named.items(), *of_clues]:
        setting = f"finance.sentences.{path}"
        if (own_name := fields.find_for(setting, name)[0]) != name:
            raise RulesError(f"{setting}: expected {quote(own_name)}, got {quote(name)}")
    for name, statuses in rules.statuses.items():
        field = fields.find(name)[1]
        for word, status in statuses.items():
            if status.leads_to not in (None, *rules.amounts):
                setting = f"finance.sentences.statuses.{name}.{word}.leads_to"
                raise RulesError(
                    unknown_name(setting, f"{status.leads_to}", rules.amounts, "amount")
                )
            others = (status.denied, status.ended, *status.denial_replaces, *status.yields_to)
            for each in (word, *filter(None, others)):
                field.read_for(f"finance.sentences.statuses.{name}.{word}", each)
    above: list[str] = []
    for name, patterns in rules.lists.items():
        _check_lists(f"finance.sentences.lists.{name}", patterns, above)
        above.append(name)
    for name, clue in rules.clues.items():
        setting = f"finance.sentences.clues.{name}"
        for each in clue.fields:
            fields.find(each)[1].read_for(f"{setting}.value", clue.value)
        _check_lists(setting, clue.says + clue.grants + clue.suggests + clue.unless, above)
        _check_lists(setting, clue.about + clue.first + clue.then, above)
    if rules.age.least > rules.age.most:
        raise RulesError("finance.sentences.age: expected `least` to be at most `most`")


def _check_lists(setting: str, patterns: list[str], known: list[str]) -> None:
    for name in _LIST.findall(" ".join(patterns)):
        if name not in known:
            raise RulesError(unknown_name(setting, name, known, "list"))
