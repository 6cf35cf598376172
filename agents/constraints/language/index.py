"""Finding the few rules that a new one could relate to."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import lru_cache
from operator import itemgetter
from typing import Any

from crosswire.agents.constraints.language.clauses import Clause
from crosswire.agents.constraints.language.jobs import Choice
from crosswire.agents.constraints.language.opposites import touches
from crosswire.agents.constraints.language.parsed import Parsed
from crosswire.agents.constraints.language.scopes import Scope, fit

_Entry = tuple[int, str, Any]
"""A part of a rule, after the rule's arrival and id."""
_Shelf = list[_Entry]
"""In the order of those."""
_Put = Callable[[_Shelf, _Entry], None]
_Shelves = dict[Any, _Shelf]
_Search = tuple[_Shelf, Callable[[Any, Any], bool] | None, Any]
"""A shelf to read, a quick test, and the part of the new rule that the test takes."""
_place = itemgetter(0, 1)


class ClauseIndex:
    """Rules by the folder that they are for, so that a search passes none that is for another."""

    def __init__(self) -> None:
        self._rules: dict[str, tuple[int, Parsed]] = {}
        self._at: dict[str, _Cabinet] = {}
        self._within: dict[str, _Cabinet] = {}
        """For a folder that has others in it and has been searched, the rules of them all."""
        self._parents: set[str] = set()
        self._latest = -1

    def add(self, rule_id: str, parsed: Parsed, arrival: int = 0) -> None:
        """File a rule, in place of any other with its id."""
        if rule_id in self._rules:
            self.remove(rule_id)
        self._rules[rule_id] = arrival, parsed
        folder = parsed.scope.folder if parsed.scope else ""
        if folder not in self._at:
            self._at[folder] = _Cabinet()
            self._parents.update(_around(folder))
        put: _Put = _insert
        if arrival > self._latest:
            self._latest, put = arrival, list.append
        self._at[folder].file(put, arrival, rule_id, parsed)
        if self._within:
            for cabinet in filter(None, map(self._within.get, (*_around(folder), folder))):
                cabinet.file(put, arrival, rule_id, parsed)

    def remove(self, rule_id: str) -> None:
        if rule_id in self._rules:
            arrival, parsed = self._rules.pop(rule_id)
            folder = parsed.scope.folder if parsed.scope else ""
            wider = filter(None, map(self._within.get, (*_around(folder), folder)))
            for cabinet in (self._at[folder], *wider):
                cabinet.file(_delete, arrival, rule_id, parsed)

    def candidates(self, parsed: Parsed) -> Iterator[str]:
        """The ids of all the rules that `parsed` relates to, and few others."""
        return filter(None, self.read(parsed))

    def read(self, parsed: Parsed) -> Iterable[str | None]:
        """The candidates, with None for each other entry that had to be read.

        Those that say the same come first. Each shelf is read from its newest rule back, and the
        order depends only on what is filed, so a caller can stop early.
        """
        folder = parsed.scope.folder if parsed.scope else ""
        searches: list[_Search] = []
        if own := self._all_within(folder) if folder in self._parents else self._at.get(folder):
            own.plan(parsed, searches)
        for outer in _around(folder):
            if outer in self._at:
                self._at[outer].plan(parsed, searches)
        return _read(searches) if searches else ()

    def _all_within(self, folder: str) -> "_Cabinet":
        if folder not in self._within:
            cabinet = self._within[folder] = _Cabinet()
            for rule_id, (arrival, parsed) in self._rules.items():
                if (parsed.scope.folder if parsed.scope else "").startswith(folder):
                    cabinet.file(_insert, arrival, rule_id, parsed)
        return self._within[folder]


class _Cabinet:
    """A rule is on a shelf for every way in which `compare` can relate it to another."""

    __slots__ = ("bans", "jobs", "meanings", "options", "wishes")

    def __init__(self) -> None:
        self.meanings: _Shelves = defaultdict(list)
        self.wishes: _Shelves = defaultdict(list)
        self.bans: _Shelves = defaultdict(list)
        self.jobs: dict[Hashable, _Shelves] = defaultdict(lambda: defaultdict(list))
        self.options: dict[Hashable, _Shelves] = defaultdict(lambda: defaultdict(list))
        """Each option of a job has its own shelf, so rules that agree are never read."""

    def file(self, put: _Put, arrival: int, rule_id: str, rule: Parsed) -> None:
        """Call `put` with each of the rule's shelves, and its entry there."""
        put(self.meanings[rule.meaning], (arrival, rule_id, rule.scope))
        for wish in rule.wishes:
            entry = arrival, rule_id, wish
            for key in wish.keys:
                put(self.wishes[key], entry)
        for ban in rule.bans:
            entry = arrival, rule_id, ban
            for key in ban.keys:
                put(self.bans[key], entry)
        for choice in rule.choices:
            put(self.options[choice.job.name][choice.option.term], (arrival, rule_id, choice))
        for amount in rule.amounts:
            put(self.options[amount.quantity,][amount.low], (arrival, rule_id, None))
        for assignment in rule.assignments:
            for job in assignment.keys:
                put(self.jobs[job][assignment.group], (arrival, rule_id, None))

    def plan(self, rule: Parsed, searches: list[_Search]) -> None:
        """Add the shelves that can hold the rules that this one relates to."""
        if shelf := self.meanings.get(rule.meaning):
            searches.insert(0, (shelf, _is_one_scope, rule.scope))
        bans, wishes = self.bans, self.wishes
        for wish in rule.wishes if bans else ():
            for key in wish.keys:
                if key in bans:
                    searches.append((bans[key], _is_touched, wish))
        for ban in rule.bans:
            for key in ban.keys:
                if key in wishes:
                    searches.append((wishes[key], touches, ban))
        for choice in rule.choices:
            for shelf in self._rivals(choice.job.name, choice.option.term):
                searches.append((shelf, Choice.may_clash, choice))
        for amount in rule.amounts:
            for shelf in self._rivals((amount.quantity,), amount.low):
                searches.append((shelf, None, None))
        for assignment in rule.assignments:
            for job in assignment.keys:
                for group, shelf in self.jobs[job].items() if job in self.jobs else ():
                    if group is None or group != assignment.group:
                        searches.append((shelf, None, None))

    def _rivals(self, job: Hashable, own: Hashable) -> Iterable[_Shelf]:
        options = self.options.get(job)
        return [options[option] for option in sorted(options) if option != own] if options else ()


def _read(searches: list[_Search]) -> Iterator[str | None]:
    seen = set()
    for shelf, test, own in searches:
        for _, rule_id, part in reversed(shelf):
            if rule_id not in seen and (test is None or test(own, part)):
                seen.add(rule_id)
                yield rule_id
            else:
                yield None


def _insert(shelf: _Shelf, entry: _Entry) -> None:
    insort(shelf, entry, key=_place)


def _delete(shelf: _Shelf, entry: _Entry) -> None:
    del shelf[bisect_left(shelf, entry[:2], key=_place)]


@lru_cache(maxsize=1024)
def _around(folder: str) -> tuple[str, ...]:
    """The folders that hold this one, from the root, which is the empty one."""
    inner = [folder[: end + 1] for end in range(len(folder) - 1) if folder[end] == "/"]
    return ("", *inner) if folder else ()


def _is_one_scope(one: Scope | None, other: Scope | None) -> bool:
    return fit(one, other) == "same"


def _is_touched(wish: Clause, ban: Clause) -> bool:
    return touches(ban, wish)
