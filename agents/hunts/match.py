"""A match in memory: an index of its rows, so that an event costs the same however long it is."""

from bisect import insort
from collections import defaultdict
from math import inf

from crosswire.agents.hunts.claims import Claim, Truth
from crosswire.agents.hunts.stored import Stamp
from crosswire.agents.hunts.votes import Hunt, remove
from crosswire.schemas.hunts import State
from crosswire.schemas.hunts_rules import Witnesses


class Match:
    """It notes what is due to be looked at, and the announcer works that off after each event."""

    __slots__ = ("_items", "_states", "due_hunts", "due_items", "hunts", "latest", "truth")

    def __init__(self) -> None:
        self.latest = -inf
        self.hunts: defaultdict[str, Hunt] = defaultdict(Hunt)
        self.truth = Truth()
        self.due_hunts: dict[str, None] = {}
        self.due_items: dict[str, float] = {}
        """Evidence ids, each with its time."""
        self._items: dict[Claim, dict[str, float]] = {}
        self._states: dict[Claim, State] = {}

    def add_item(self, id: str, time: float, claim: Claim) -> State:
        if claim not in self._items:
            self._items[claim] = {}
            self._states[claim] = claim.state(self.truth)
        self._items[claim][id] = time
        return self._states[claim]

    def withdraw_item(self, id: str, claim: Claim) -> None:
        del self._items[claim][id]

    def count(self, name: str, end: Stamp, rules: Witnesses) -> None:
        """Count an ended hunt's votes, in place of any earlier count."""
        hunt, truth = self.hunts[name], self.truth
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
