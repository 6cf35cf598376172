"""A match in memory: an index of its rows, so that an event costs the same however long it is."""

from bisect import insort
from collections.abc import Callable
from math import inf

import msgspec
from msgspec import field

from crosswire.agents.hunts.behavior import Behavior
from crosswire.agents.hunts.claims import Claim, Truth
from crosswire.agents.hunts.config import Witnesses
from crosswire.agents.hunts.events import EvidenceState
from crosswire.agents.hunts.stored import Sighting, Stamp
from crosswire.agents.hunts.votes import Hunt, remove


class Match(msgspec.Struct, gc=False):
    """It notes what is due to be looked at, and the announcer works that off after each event."""

    classify: Callable[[Sighting], Behavior]
    past_until: float
    """No event of the key's earlier matches is after this time."""
    size: int = 0
    """How many events its rows hold."""
    earliest: float = inf
    latest: float = -inf
    second_latest: float = -inf
    hunts: dict[str, Hunt] = field(default_factory=dict)
    truth: Truth = field(default_factory=Truth)
    due_hunts: dict[str, None] = field(default_factory=dict)
    due_items: dict[str, float] = field(default_factory=dict)
    """Evidence ids, each with its time."""
    _items: dict[Claim, dict[str, float]] = field(default_factory=dict)
    _states: dict[Claim, EvidenceState] = field(default_factory=dict)

    def note_event(self, time: float) -> None:
        self.size += 1
        if time < self.earliest:
            self.earliest = time
        if time >= self.latest:
            self.second_latest, self.latest = self.latest, time
        elif time > self.second_latest:
            self.second_latest = time

    def clear(self, past_until: float) -> None:
        """Become the key's next match, which has no event yet."""
        empty = Match(self.classify, past_until)
        for name in self.__struct_fields__:
            setattr(self, name, getattr(empty, name))

    def hunt(self, name: str) -> Hunt:
        """A hunt exists from its first mention."""
        hunt = self.hunts.get(name)
        if hunt is None:
            hunt = self.hunts[name] = Hunt(self.classify)
        return hunt

    def add_item(self, id: str, time: float, claim: Claim) -> EvidenceState:
        if claim not in self._items:
            self._items[claim] = {}
            self._states[claim] = claim.state(self.truth)
        self._items[claim][id] = time
        return self._states[claim]

    def withdraw_item(self, id: str, claim: Claim) -> None:
        del self._items[claim][id]

    def count(self, name: str, end: Stamp, rules: Witnesses) -> None:
        """Count an ended hunt's votes, in place of any earlier count."""
        hunt, truth = self.hunt(name), self.truth
        before, finding = hunt.finding, hunt.decide(rules)
        hunt.end, hunt.finding = end, finding
        if before is None or before.category != finding.category:
            self.due_hunts[name] = None
        listed = truth.firm if finding.witnesses >= rules.enough else truth.weak
        if before:
            was_listed = truth.firm if before.witnesses >= rules.enough else truth.weak
            if was_listed is listed and before.category == finding.category:
                return
            remove(was_listed[before.category], (end, name))
            if not was_listed[before.category]:
                del was_listed[before.category]
        insort(listed.setdefault(finding.category, []), (end, name))

    def check_claims(self) -> None:
        """After the truth has changed: the evidence of each claim with a new state is due."""
        for claim, items in self._items.items():
            if (state := claim.state(self.truth)) != self._states[claim]:
                self._states[claim] = state
                self.due_items |= items
