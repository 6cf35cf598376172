"""What each kind of event does to a match."""

from collections.abc import Callable
from math import inf
from typing import Any

from crosswire.agents import Context, Detector, KeyedState, Outcome
from crosswire.agents.hunts import past
from crosswire.agents.hunts.announcer import Announcer
from crosswire.agents.hunts.behavior import Classifier
from crosswire.agents.hunts.checks import faults
from crosswire.agents.hunts.claims import Claims
from crosswire.agents.hunts.config import HuntsRules
from crosswire.agents.hunts.events import (
    AuthoritativeObservation,
    ConflictDetail,
    Evidence,
    EvidenceDetail,
    HuntDetail,
    HuntEnded,
    HuntsRecord,
    HuntStarted,
    MatchEnded,
    MatchStarted,
    Observation,
)
from crosswire.agents.hunts.match import Match
from crosswire.agents.hunts.reader import Reader
from crosswire.agents.hunts.stored import (
    ENDED,
    ENDS,
    ENTITY,
    ITEMS,
    MATCH_ROWS,
    NEEDLESS,
    SEEN,
    SIGHTINGS,
    STARTS,
    EndedMatch,
    Item,
    Sighting,
    Stamp,
    stamps,
)
from crosswire.agents.hunts.views import describe, explain_hunt
from crosswire.agents.hunts.votes import voter
from crosswire.schemas.events import Event
from crosswire.schemas.refusal import Refusal
from crosswire.schemas.rules import RulesError
from crosswire.schemas.times import DAY, TimeReader

Why = Callable[[str], None] | None


class HuntsDetector(Detector[Event]):
    rules: HuntsRules
    rules_type = HuntsRules
    record_type = HuntsRecord
    detail_types = (HuntDetail, EvidenceDetail, ConflictDetail)

    def __init__(self, rules: HuntsRules, times: TimeReader) -> None:
        super().__init__(rules, times)
        if found := list(faults(rules)):
            raise RulesError(*found)
        self.idle_seconds = rules.idle_days * DAY
        self._reader = Reader(rules, times)
        self._classifier = Classifier(rules)
        self._classify = self._classifier.classify
        self._claims = Claims(rules)
        self._announcer = Announcer(rules, self._claims)
        self._steps: dict[type[Event], Callable[[Any, Match, KeyedState, Why], bool]] = {
            MatchStarted: self._start_match,
            HuntStarted: self._start_hunt,
            Observation: self._observe,
            AuthoritativeObservation: self._observe,
            HuntEnded: self._end_hunt,
            Evidence: self._weigh,
        }
        """Each applies its kind of event, and says whether the event was new."""

    def decode(self, raw: bytes) -> Event:
        return self._reader.read(raw)

    def process(self, event: Event, ctx: Context) -> Outcome:
        rows = ctx.state
        match, why = rows.cached(self._load), ctx.why
        if event.time <= match.past_until and (outcome := self._of_the_past(event, match, ctx)):
            return outcome
        if type(event) is MatchEnded:
            return self._end_match(event, match, rows, ctx)
        if match.size >= (most := self.rules.most_events):
            expected = f"match_ended, as the match has reached hunts.most_events ({most:,})"
            raise Refusal("kind", expected, "another event")
        if not self._steps[type(event)](event, match, rows, why):
            if why:
                why("already known, so nothing changes")
            return "duplicate"
        if match.due_hunts or match.due_items:
            self._announcer.announce(match, rows, ctx)
        match.note_event(event.time)
        if event.time == match.latest:
            return "applied"
        # One event that is dated far ahead does not make all the others late.
        in_order = event.time == match.second_latest and self._is_later(event, match.latest)
        return "applied" if in_order else "late"

    def describe(self, rows: KeyedState) -> dict[str, Any]:
        return describe(rows.cached(self._load), rows, self._claims, self.rules.witnesses)

    def last_event(self, rows: KeyedState) -> tuple[float, str] | None:
        return max(stamps(rows), default=None) or past.latest(rows)

    def expire(self, ctx: Context) -> None:
        rows = ctx.state
        self._announcer.close("expired", rows.cached(self._load), rows, ctx)
        if last := self.last_event(rows):
            past.remember_match(last, rows)

    def _of_the_past(self, event: Event, match: Match, ctx: Context) -> Outcome | None:
        """The outcome of an event that belongs to an ended match, or None for any other."""
        rows = ctx.state
        if past.has(event, rows):
            if ctx.why:
                ctx.why("already known from a match that has ended, so nothing changes")
            return "duplicate"
        ended = rows.get(ENDED)
        if (
            ended
            and ended.since <= event.time < min(ended.until, match.earliest)
            and type(event) is not MatchStarted
        ):
            return self._ignore(event, match, ctx, "it happened in a match that has ended")
        return None

    def _ignore(self, event: Event, match: Match, ctx: Context, because: str) -> Outcome:
        if ctx.why:
            ctx.why(f"{because}, so nothing changes")
        match.past_until = past.remember(event, ctx.state)
        return "late"

    def _start_match(self, event: MatchStarted, match: Match, rows: KeyedState, why: Why) -> bool:
        if rows.has(SEEN, event.digest):
            return False
        rows.put(SEEN, (event.time, event.id), event.digest)
        known = match.truth.entity
        if event.entity and (known is None or self._is_later(event, known[0][0])):
            match.truth.entity = (event.time, event.id), event.entity
            rows.put(ENTITY, match.truth.entity)
            match.check_claims()
            if why:
                why("match_started: gauges are now checked against this entity")
        elif why:
            why(f"match_started: {'a later entity stands' if event.entity else 'no entity given'}")
        return True

    def _start_hunt(self, event: HuntStarted, match: Match, rows: KeyedState, why: Why) -> bool:
        if start := rows.get(STARTS, event.hunt):
            _note_needless(event, start, match, rows)
            return False
        rows.put(STARTS, (event.time, event.id), event.hunt)
        if why:
            why(f"hunt {event.hunt}: its start decides nothing")
        return True

    def _observe(self, event: Observation, match: Match, rows: KeyedState, why: Why) -> bool:
        id = event.id
        seen = Sighting(
            event.digest,
            event.time,
            event.hunt,
            event.witness,
            event.speed,
            event.aggression,
            event.targeting,
            event.visibility,
            type(event) is AuthoritativeObservation,
        )
        if (earlier := rows.get(SIGHTINGS, id)) is not None:
            if _was_sent(event, earlier, rows):
                return False
            if not self._replaces(event, earlier, rows, why):
                return True
            match.hunts[earlier.hunt].withdraw(id, self._with_authority(earlier))
        rows.put(SIGHTINGS, seen, id)
        hunt = match.hunt(seen.hunt)
        hunt.add(id, seen)
        if hunt.end or earlier:
            for name in {seen.hunt, (earlier or seen).hunt}:
                if end := match.hunts[name].end:
                    match.count(name, end, self.rules.witnesses)
            match.check_claims()
        if why:
            for line in self._classifier.category(seen)[1]:
                why(line)
            hunt.count()
            who = "the authoritative witness" if seen.authoritative else "witness"
            why(f"{who} {seen.witness} votes {hunt.votes[voter(seen)].category}")
            explain_hunt(seen.hunt, match, rows, self._claims, why)
        return True

    def _end_hunt(self, event: HuntEnded, match: Match, rows: KeyedState, why: Why) -> bool:
        if end := match.hunt(event.hunt).end:
            _note_needless(event, end, match, rows)
            return False
        match.count(event.hunt, (event.time, event.id), self.rules.witnesses)
        match.check_claims()
        if why:
            explain_hunt(event.hunt, match, rows, self._claims, why)
        return True

    def _weigh(self, event: Evidence, match: Match, rows: KeyedState, why: Why) -> bool:
        id = event.id
        item = Item(event.digest, event.time, event.type, event.reading, event.player)
        if earlier := rows.get(ITEMS, id):
            if _was_sent(event, earlier, rows):
                return False
            if not self._replaces(event, earlier, rows, why):
                return True
            match.withdraw_item(id, self._claims.of(earlier))
            item.state, item.audience, item.case = earlier.state, earlier.audience, earlier.case
        rows.put(ITEMS, item, id)
        claim = self._claims.of(item)
        state = match.add_item(id, item.time, claim)
        if state != item.state or earlier:
            match.due_items[id] = item.time
        if why and state == item.state:
            why(f"evidence {id}: {state}: {claim.explain(match.truth)}")
        return True

    def _end_match(
        self, event: MatchEnded, match: Match, rows: KeyedState, ctx: Context
    ) -> Outcome:
        if event.time < match.earliest <= match.latest:
            return self._ignore(event, match, ctx, "match_ended: older than all of this match")
        if ctx.why:
            ctx.why("match_ended: the open conflicts are resolved, and the match is dropped")
        self._announcer.close("match_ended", match, rows, ctx)
        past.remember_match((match.latest, event.id), rows)
        past_until = past.remember(event, rows)
        rows.delete_all(*MATCH_ROWS)
        if match.earliest <= match.latest or not rows.has(ENDED):
            # An end that is dated long after the latest event may have had a wrong clock.
            is_ahead = event.time - match.latest > 60 * self.rules.reorder_minutes
            until = match.latest if is_ahead else event.time
            rows.put(ENDED, EndedMatch(event.time, match.earliest, until))
        match.clear(past_until)
        return "applied"

    def _load(self, rows: KeyedState) -> Match:
        """Everything starts out due, since the rules may have changed since it was announced."""
        match = Match(self._classify, -inf)
        if rows.is_empty:
            return match
        if remembered := past.latest(rows):
            match.past_until = remembered[0]
        for time, _ in stamps(rows):
            match.note_event(time)
        match.size += len(rows.members(NEEDLESS))
        match.truth.entity = rows.get(ENTITY)
        for id, seen in sorted(rows.items(SIGHTINGS), key=lambda named: named[1].time):
            match.hunt(seen.hunt).add(id, self._with_authority(seen))
        for name, (end, _) in sorted(rows.items(ENDS), key=lambda named: named[1]):
            match.count(name, end, self.rules.witnesses)
        for id, item in rows.items(ITEMS):
            match.add_item(id, item.time, self._claims.of(item))
            match.due_items[id] = item.time
        return match

    def _with_authority(self, seen: Sighting) -> Sighting:
        if seen.authoritative is None:
            seen.authoritative = seen.witness == self.rules.witnesses.decider
        return seen

    def _replaces(
        self, event: Event, standing: Sighting | Item, rows: KeyedState, why: Why
    ) -> bool:
        """Of two versions with one id the later stands, and the other is only remembered."""
        later = self._is_later(event, standing.time)
        loser = standing if later else event
        rows.put(SEEN, (loser.time, event.id), loser.digest)
        if why:
            result = "replaces an earlier version" if later else "a later version stands"
            why(f"{event.id}: {result}")
        return later

    def _is_later(self, event: Event, standing: float) -> bool:
        """A version that is dated far ahead of the one that follows it had a wrong clock."""
        return not 0 < standing - event.time <= 60 * self.rules.reorder_minutes


def _was_sent(event: Event, standing: Sighting | Item, rows: KeyedState) -> bool:
    return event.digest == standing.digest or rows.has(SEEN, event.digest)


def _note_needless(
    event: HuntStarted | HuntEnded, first: Stamp, match: Match, rows: KeyedState
) -> None:
    fingerprint = past.fingerprint(event)
    if (event.time, event.id) != first and not rows.has(NEEDLESS, fingerprint):
        rows.put(NEEDLESS, event.time, fingerprint)
        match.size += 1
