"""Finding the few rules that a new one could relate to."""

from collections import defaultdict
from collections.abc import Hashable

from crosswire.agents.constraints.language.opposites import touches
from crosswire.agents.constraints.language.parsed import Parsed

_Shelves = defaultdict[Hashable, dict[str, Parsed]]


class ClauseIndex:
    """Each rule is filed on a shelf for every way in which `compare` can relate it to another."""

    def __init__(self) -> None:
        self._rules: dict[str, Parsed] = {}
        self._wanted: _Shelves = defaultdict(dict)
        self._banned: _Shelves = defaultdict(dict)
        self._jobs: _Shelves = defaultdict(dict)
        self._alike: _Shelves = defaultdict(dict)

    def add(self, rule_id: str, parsed: Parsed) -> None:
        """File a rule, in place of any other with its id."""
        if rule_id in self._rules:
            self.remove(rule_id)
        self._rules[rule_id] = parsed
        for term in parsed.wanted:
            self._wanted[term][rule_id] = parsed
        for term in parsed.banned:
            self._banned[term][rule_id] = parsed
        for choice in parsed.choices:
            self._jobs[choice.job.name][rule_id] = parsed
        for label in parsed.labels:
            self._alike[label][rule_id] = parsed

    def remove(self, rule_id: str) -> None:
        if parsed := self._rules.pop(rule_id, None):
            _unfile(rule_id, self._wanted, {*parsed.wanted})
            _unfile(rule_id, self._banned, {*parsed.banned})
            _unfile(rule_id, self._jobs, {choice.job.name for choice in parsed.choices})
            _unfile(rule_id, self._alike, {*parsed.labels})

    def candidates(self, parsed: Parsed) -> set[str]:
        """The ids of all the rules that `parsed` relates to, and few others."""
        found: set[str] = set()
        for term in parsed.wanted:
            if term in self._banned:
                for rule_id, rule in self._banned[term].items():
                    if _forbids(rule, parsed, term):
                        found.add(rule_id)
        for term in parsed.banned:
            if term in self._wanted:
                for rule_id, rule in self._wanted[term].items():
                    if _forbids(parsed, rule, term):
                        found.add(rule_id)
        for choice in parsed.choices:
            if choice.job.name in self._jobs:
                for rule_id, rule in self._jobs[choice.job.name].items():
                    if any(map(choice.may_clash, rule.choices)):
                        found.add(rule_id)
        for label in parsed.labels:
            if label in self._alike:
                found.update(self._alike[label])
        return found


def _forbids(banning: Parsed, wishing: Parsed, term: str) -> bool:
    for ban in banning.bans:
        if term in ban.terms:
            for wish in wishing.wishes:
                if term in wish.heads and touches(ban, wish):
                    return True
    return False


def _unfile(rule_id: str, shelves: _Shelves, labels: set[Hashable]) -> None:
    for label in labels:
        del shelves[label][rule_id]
        if not shelves[label]:
            del shelves[label]
