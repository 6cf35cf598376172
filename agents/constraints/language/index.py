"""Finding the few rules that a new one could relate to."""

from collections.abc import Hashable, Iterator
from typing import Any

from crosswire.agents.constraints.language.opposites import touches
from crosswire.agents.constraints.language.parsed import Parsed


class ClauseIndex:
    """Each rule is filed on a shelf for every way in which `compare` can relate it to another."""

    def __init__(self) -> None:
        self._rules: dict[str, Parsed] = {}
        self._shelves: dict[Hashable, dict[tuple[str, int], Any]] = {}

    def add(self, rule_id: str, parsed: Parsed) -> None:
        """File a rule, in place of any other with its id."""
        self.remove(rule_id)
        self._rules[rule_id] = parsed
        for at, (shelf, part) in enumerate(_filings(parsed)):
            self._shelves.setdefault(shelf, {})[rule_id, at] = part

    def remove(self, rule_id: str) -> None:
        if parsed := self._rules.pop(rule_id, None):
            for at, (shelf, _) in enumerate(_filings(parsed)):
                del self._shelves[shelf][rule_id, at]
                if not self._shelves[shelf]:
                    del self._shelves[shelf]

    def candidates(self, parsed: Parsed) -> set[str]:
        """The ids of all the rules that `parsed` relates to, and few others."""
        on = self._shelves.get
        found: set[str] = set()
        if shelf := on(parsed.meaning):
            found.update([rule for rule, _ in shelf])
        for clause in parsed.claims:
            if clause.positive:
                for term in clause.heads:
                    if shelf := on(("banned", term)):
                        found.update([at[0] for at, ban in shelf.items() if touches(ban, clause)])
            else:
                for term in clause.terms:
                    if shelf := on(("wanted", term)):
                        found.update([at[0] for at, wish in shelf.items() if touches(clause, wish)])
        for choice in parsed.choices:
            if shelf := on(("job", choice.job.name)):
                found.update([at[0] for at, other in shelf.items() if choice.may_clash(other)])
        for amount in parsed.amounts:
            found.update([rule for rule, _ in on(("amount", amount.quantity), ())])
        for thing, _ in parsed.homes:
            found.update([rule for rule, _ in on(("home", thing), ())])
        for tool in parsed.tools:
            if shelf := on(("tool", tool.contexts)):
                found.update([at[0] for at, other in shelf.items() if other.terms != tool.terms])
        return found


def _filings(parsed: Parsed) -> Iterator[tuple[Hashable, object]]:
    yield parsed.meaning, None
    for clause in parsed.claims:
        sign, terms = ("wanted", clause.heads) if clause.positive else ("banned", clause.terms)
        for term in terms:
            yield (sign, term), clause
    for choice in parsed.choices:
        yield ("job", choice.job.name), choice
    for amount in parsed.amounts:
        yield ("amount", amount.quantity), None
    for thing, _ in parsed.homes:
        yield ("home", thing), None
    for tool in parsed.tools:
        yield ("tool", tool.contexts), tool
