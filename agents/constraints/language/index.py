"""Finding the few rules that a new one could relate to."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import TypeVar

from crosswire.agents.constraints.language.clauses import Clause
from crosswire.agents.constraints.language.jobs import Choice
from crosswire.agents.constraints.language.opposites import touches
from crosswire.agents.constraints.language.parsed import Parsed

T = TypeVar("T")

_Shelves = defaultdict[Hashable, list[tuple[str, T]]]
"""Under each label, some parts of rules, each with its rule's id."""


class ClauseIndex:
    """Each rule is filed on a shelf for every way in which `compare` can relate it to another."""

    def __init__(self) -> None:
        self._rules: dict[str, Parsed] = {}
        self._wishes: _Shelves[Clause] = defaultdict(list)
        self._bans: _Shelves[Clause] = defaultdict(list)
        self._choices: _Shelves[Choice] = defaultdict(list)
        self._alike: _Shelves[None] = defaultdict(list)

    def add(self, rule_id: str, parsed: Parsed) -> None:
        """File a rule, in place of any other with its id."""
        if rule_id in self._rules:
            self.remove(rule_id)
        self._rules[rule_id] = parsed
        for wish in parsed.wishes:
            for term in wish.heads:
                self._wishes[term].append((rule_id, wish))
        for ban in parsed.bans:
            for term in ban.terms:
                self._bans[term].append((rule_id, ban))
        for choice in parsed.choices:
            self._choices[choice.job.name].append((rule_id, choice))
        for label in parsed.labels:
            self._alike[label].append((rule_id, None))

    def remove(self, rule_id: str) -> None:
        if parsed := self._rules.pop(rule_id, None):
            _unfile(rule_id, self._wishes, [term for wish in parsed.wishes for term in wish.heads])
            _unfile(rule_id, self._bans, [term for ban in parsed.bans for term in ban.terms])
            _unfile(rule_id, self._choices, [choice.job.name for choice in parsed.choices])
            _unfile(rule_id, self._alike, parsed.labels)

    def candidates(self, parsed: Parsed) -> set[str]:
        """The ids of all the rules that `parsed` relates to, and few others."""
        found: set[str] = set()
        for wish in parsed.wishes:
            for term in wish.heads:
                for rule_id, ban in self._bans.get(term, ()):
                    if touches(ban, wish):
                        found.add(rule_id)
        for ban in parsed.bans:
            for term in ban.terms:
                for rule_id, wish in self._wishes.get(term, ()):
                    if touches(ban, wish):
                        found.add(rule_id)
        for choice in parsed.choices:
            for rule_id, other in self._choices.get(choice.job.name, ()):
                if choice.may_clash(other):
                    found.add(rule_id)
        for label in parsed.labels:
            for rule_id, _ in self._alike.get(label, ()):
                found.add(rule_id)
        return found


def _unfile(rule_id: str, shelves: _Shelves[T], labels: Iterable[Hashable]) -> None:
    for label in set(labels):
        shelves[label] = [filed for filed in shelves[label] if filed[0] != rule_id]
        if not shelves[label]:
            del shelves[label]
