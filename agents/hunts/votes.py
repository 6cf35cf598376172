"""From a hunt's observations to its category: each witness has one vote."""

from bisect import bisect_left, insort
from typing import Any, TypeVar

import msgspec

from crosswire.agents.hunts.behavior import Behavior
from crosswire.agents.hunts.checks import INCONCLUSIVE
from crosswire.agents.hunts.stored import Sighting, Stamp
from crosswire.schemas.hunts_rules import Witnesses

Entry = tuple[float, str, Behavior]
"""An observation's time, id and behavior. Lists of them are sorted."""

K = TypeVar("K")


class Finding(msgspec.Struct, frozen=True, gc=False):
    """What a hunt's votes come to. `witnesses` counts those who agree on the category."""

    category: str
    witnesses: int
    traits: tuple[str, ...]
    votes: dict[str, int]
    by_decider: bool = False


class Hunt:
    """The votes are kept up to date, so that nothing here looks through the observations."""

    __slots__ = ("_by_witness", "_tally", "end", "entries", "finding", "visibility", "votes")

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.votes: dict[str, Behavior] = {}
        self.visibility: dict[str, int] = {}
        self.end: Stamp | None = None
        self.finding: Finding | None = None
        """Set once the hunt has ended."""
        self._by_witness: dict[str, dict[str, list[Entry]]] = {}
        self._tally: dict[Behavior, int] = {}

    def add(self, id: str, seen: Sighting, behavior: Behavior) -> None:
        entry = (seen.time, id, behavior)
        _insert(self.entries, entry)
        if seen.visibility:
            _count(self.visibility, seen.visibility, +1)
        by_category = self._by_witness.get(seen.witness)
        if by_category is None:
            by_category = self._by_witness[seen.witness] = {}
        if behavior.category in by_category:
            _insert(by_category[behavior.category], entry)
        else:
            by_category[behavior.category] = [entry]
        self._vote(seen.witness, by_category)

    def withdraw(self, id: str, seen: Sighting, behavior: Behavior) -> None:
        entry = (seen.time, id, behavior)
        remove(self.entries, entry)
        if seen.visibility:
            _count(self.visibility, seen.visibility, -1)
        by_category = self._by_witness[seen.witness]
        remove(by_category[behavior.category], entry)
        if not by_category[behavior.category]:
            del by_category[behavior.category]
        self._vote(seen.witness, by_category)

    def decide(self, rules: Witnesses) -> Finding:
        """The decider's vote, or else the category with most votes. A tie is inconclusive."""
        votes: dict[str, int] = {}
        commonest: dict[str, tuple[int, Behavior]] = {}
        for behavior, count in sorted(self._tally.items()):
            category = behavior.category
            votes[category] = votes.get(category, 0) + count
            if category not in commonest or count > commonest[category][0]:
                commonest[category] = count, behavior
        if decided := self.votes.get(rules.decider):
            votes[decided.category] += rules.decider_counts_as - 1
            return Finding(decided.category, votes[decided.category], decided.traits, votes, True)
        most = max(votes.values()) if votes else 0
        leaders = [category for category, count in votes.items() if count == most]
        if len(leaders) != 1:
            return Finding(INCONCLUSIVE, 0, (), votes)
        return Finding(leaders[0], most, commonest[leaders[0]][1].traits, votes)

    def _vote(self, witness: str, by_category: dict[str, list[Entry]]) -> None:
        """A witness votes for their most frequent category, and on a tie for the one seen last."""
        best: list[Entry] = []
        for entries in by_category.values():
            if len(entries) > len(best) or (len(entries) == len(best) and entries[-1] > best[-1]):
                best = entries
        vote, before = best[-1][2] if best else None, self.votes.get(witness)
        if vote is before:
            return
        if before:
            _count(self._tally, before, -1)
        if vote:
            _count(self._tally, vote, +1)
            self.votes[witness] = vote
        else:
            del self.votes[witness], self._by_witness[witness]


def remove(ordered: list[Any], member: Any) -> None:
    del ordered[bisect_left(ordered, member)]


def _insert(entries: list[Entry], entry: Entry) -> None:
    if entries and entry < entries[-1]:
        insort(entries, entry)
    else:
        entries.append(entry)


def _count(counts: dict[K, int], member: K, change: int) -> None:
    if count := counts.get(member, 0) + change:
        counts[member] = count
    else:
        del counts[member]
