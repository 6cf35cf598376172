"""Rules that compare a value with the key's earlier ones: change, order, new and disagreement."""

import re
from math import inf
from typing import Annotated, Any

import msgspec
from xxhash import xxh3_64_digest

from crosswire.agents import Context, KeyedState, State
from crosswire.agents.declared.events import DeclaredEvent
from crosswire.agents.declared.rule import Detail, Memory, Path, Rule, Settings
from crosswire.agents.declared.values import Value, as_json, as_kept, as_number, as_words
from crosswire.agents.declared.where import Test, build_test, literals, looks_at_text, other_fields
from crosswire.schemas.durations import in_words
from crosswire.schemas.times import format_time

MOST_KNOWN_VALUES = 10_000
MOST_SOURCES = 100

KNOWN = State(bytes, "known")
"""For each `new` rule, digests of the key's values. It is a row apart, as it seldom changes."""

_SIZE = re.compile(r"\s*([+-]?)(\d{1,18}(?:\.\d+)?(?:e-?\d\d?)?)\s*(%?)\s*")
_ROUNDING = 1e-9  # so that 0.1 to 0.3 is a change of 0.2
_DIGEST_BYTES = 8


class Size:
    """An amount or a percentage. With a sign, it applies to that direction alone."""

    def __init__(self, rule: Rule, name: str) -> None:
        given = getattr(rule.settings, name)
        if not (parts := _SIZE.fullmatch(str(given))):
            raise rule.fault(name, 'a size such as 10, "30%" or "-30%"', given)
        self.sign = {"+": 1, "-": -1, "": 0}[parts[1]]
        self._amount = 0.0 if parts[3] else float(parts[2])
        self._share = float(parts[2]) / 100 if parts[3] else 0.0

    def is_reached(self, previous: float, value: float) -> bool:
        change = (value - previous) * self.sign if self.sign else abs(value - previous)
        return change >= (self._amount or self._share * abs(previous)) * (1 - _ROUNDING)

    def is_passed(self, low: float, high: float) -> bool:
        allowed = self._amount or self._share * max(abs(low), abs(high))
        return high - low > allowed * (1 + _ROUNDING)


class ChangeSettings(Settings, frozen=True):
    field: Path
    from_: Any = msgspec.field(name="from", default=None)
    to: Any = None
    by: float | str | None = None
    within: str | None = None


class Change(Rule):
    """Its state is the previous value, with the time and id of the last event that had it."""

    settings_type = ChangeSettings
    kind = "conflict"
    depends_on_order = True
    names = ("field", "previous", "value", "change", "change_pct", "previous_time")

    def prepare(self) -> None:
        self._field = self.field()
        self._from = self._test(self.settings.from_, "from")
        self._to = self._test(self.settings.to, "to")
        self._by = None if self.settings.by is None else Size(self, "by")
        self.horizon = self._within = self.duration("within") or inf

    def apply(self, event: DeclaredEvent, memory: Memory, ctx: Context) -> None:
        value: Any = event.fields.get(self._field)
        if value is None:
            return self.lacks(self._field, ctx)
        time, states = event.time, memory.states
        if by := self._by:
            value = as_number(value, self._field)
            self.plot(time, value, memory)
        else:
            value = as_kept(value)
        before = states.get(self.slot)
        states[self.slot] = value, time, event.id
        if before is None:
            obstacle = "it is the first value"
        elif (previous := before[0]) == value:
            obstacle = "it is unchanged"
        elif time - before[1] > self._within:
            obstacle = "the previous value is older than `within`"
        elif by and not by.is_reached(previous, value):
            obstacle = "the change is less than `by`"
        elif self._from and not self._from(previous, event.fields):
            obstacle = "the previous value does not fit `from`"
        elif self._to and not self._to(value, event.fields):
            obstacle = "it does not fit `to`"
        else:
            return self._raise(before, value, memory, ctx)
        if ctx.why:
            self.explain(ctx, f"{self._field} is {as_words(value)}, and {obstacle}")
        return None

    def rewind(self, time: float, memory: Memory, ctx: Context) -> None:
        memory.states[self.slot] = _at_latest(memory.states[self.slot], time)

    def describe(self, state: Any, rows: KeyedState) -> Detail:
        return {"value": as_json(state[0]), "time": format_time(state[1])}

    def _test(self, condition: object, name: str) -> Test | None:
        if condition is None:
            return None
        self.paths += other_fields(condition)
        self.text_paths += [self._field] * looks_at_text(condition)
        return build_test(condition, self._field, f"{self.setting}.{name}", self.zone)

    def _raise(self, before: Any, value: Value, memory: Memory, ctx: Context) -> None:
        previous, time, id = before
        change = percent = None
        reason = f"{self._field} went from {as_words(previous)} to {as_words(value)}"
        if not isinstance(previous, str) and not isinstance(value, str):
            change = round(value - previous, 12)
            percent = round(100 * change / abs(previous), 1) if previous else None
            if self._by and percent and previous * value >= 0:  # across zero, it says nothing
                reason += f" ({percent:+g}%)"
        if self._within < inf:
            reason += f" in {in_words(ctx.event.time - time)}"
        detail = {
            "field": self._field,
            "previous": as_json(previous),
            "value": as_json(value),
            "change": change,
            "change_pct": percent,
            "previous_time": format_time(time),
        }
        self.alert(f"{reason}.", [id], detail, memory, ctx)


class OrderSettings(Settings, frozen=True):
    field: Path
    order: Annotated[list[Any], msgspec.Meta(min_length=2)]


class Order(Rule):
    """Its state is the furthest place reached in `order`, and the id of the event that did so.

    While the key is behind that place, the state also has the place that it was last at.
    """

    settings_type = OrderSettings
    kind = "conflict"
    depends_on_order = True
    names = ("field", "previous", "furthest", "value")
    horizon = inf

    def prepare(self) -> None:
        self._field = self.field()
        self._order = literals(self.settings.order, f"{self.setting}.order")
        self._places = {as_kept(value): place for place, value in enumerate(self._order)}
        if len(self._places) < len(self._order):
            raise self.fault("order", "each value once", self.settings.order)

    def apply(self, event: DeclaredEvent, memory: Memory, ctx: Context) -> None:
        value = event.fields.get(self._field)
        if value is None:
            return self.lacks(self._field, ctx)
        place = self._places.get(as_kept(value))
        reached: Any = memory.states.get(self.slot)
        if place is None:
            verdict = "is not listed in `order`"
        elif not reached or place >= reached[0]:
            is_further = not reached or place > reached[0]
            memory.states[self.slot] = (place, event.id) if is_further else reached[:2]
            verdict = "is no step back"
        elif len(reached) > 2 and place == reached[2]:
            verdict = "is still behind, but unchanged"
        else:
            return self._raise(value, place, memory, ctx)
        if ctx.why:
            self.explain(ctx, f"{as_words(value)} {verdict}")
        return None

    def describe(self, state: Any, rows: KeyedState) -> Detail:
        return {"furthest": as_json(self._order[state[0]])}

    def _raise(self, value: Value, place: int, memory: Memory, ctx: Context) -> None:
        reached, id, *last = memory.states[self.slot]
        memory.states[self.slot] = reached, id, place
        furthest = as_json(self._order[reached])
        reason = f"{self._field} went back to {as_words(value)} after {as_words(furthest)}."
        if last and place > last[0]:
            reason = f"{self._field} is {as_words(value)}, still behind {as_words(furthest)}."
        detail = {"field": self._field, "value": as_json(value)}
        self.alert(reason, [id], detail | {"previous": furthest, "furthest": furthest}, memory, ctx)


class NewSettings(Settings, frozen=True):
    field: Path
    learn: str | None = None


class New(Rule):
    """Its state is the time of the key's first value. The values are in KNOWN."""

    settings_type = NewSettings
    kind = "conflict"
    depends_on_other_events = False
    names = ("field", "value", "known")
    horizon = inf

    def prepare(self) -> None:
        self._field = self.field()
        self._learn = self.duration("learn", least=0)

    def apply(self, event: DeclaredEvent, memory: Memory, ctx: Context) -> None:
        value = event.fields.get(self._field)
        if value is None:
            return self.lacks(self._field, ctx)
        value = as_kept(value)
        if event.time < (first := memory.states.get(self.slot, inf)):
            first = memory.states[self.slot] = event.time
        known, digest = ctx.state.get(KNOWN, self.slot) or b"", xxh3_64_digest(repr(value).encode())
        if known.find(digest) >= 0:
            return self.explain(ctx, f"{as_words(value)} is known") if ctx.why else None
        ctx.state.put(KNOWN, (known + digest)[-MOST_KNOWN_VALUES * _DIGEST_BYTES :], self.slot)
        count = len(known) // _DIGEST_BYTES
        if not count or event.time - first < self._learn:
            return self.explain(ctx, f"{as_words(value)} is learned, since the key is new")
        others = f"{count:,} other value{'s' * (count > 1)}"
        reason = f"{self._field} is {as_words(value)} for the first time, after {others}."
        if count == MOST_KNOWN_VALUES:
            reason = f"{self._field} is {as_words(value)}, which is not among the last {others}."
        detail = {"field": self._field, "value": as_json(value), "known": count}
        self.alert(reason, (), detail, memory, ctx)
        return None

    def describe(self, state: Any, rows: KeyedState) -> Detail:
        known = len(rows.get(KNOWN, self.slot) or b"") // _DIGEST_BYTES
        return {"since": format_time(state), "known": known}


class DisagreementSettings(Settings, frozen=True):
    field: Path
    source: Path
    within: str
    tolerance: float | str | None = None
    for_: str | None = msgspec.field(name="for", default=None)


class Disagreement(Rule):
    """Its state is each recent source's latest value, with that event's time and id.

    While the case waits out `for`, to open or to be resolved, the state also says since when.
    """

    settings_type = DisagreementSettings
    kind = "conflict"
    names = ("field", "values", "sources")
    in_slot_if_given = ("for_",)
    sets_timers = True

    def prepare(self) -> None:
        self._field, self._source = self.field(), self.field("source")
        self.horizon = self._within = self.duration("within")
        self._for = self.duration("for_", least=0)
        self.has_timer = bool(self._for or self._quiet)
        self._tolerance = None if self.settings.tolerance is None else Size(self, "tolerance")
        if self._tolerance and self._tolerance.sign:
            raise self.fault("tolerance", "a size with no sign", self.settings.tolerance)

    def apply(self, event: DeclaredEvent, memory: Memory, ctx: Context) -> None:
        value, source = event.fields.get(self._field), event.fields.get(self._source)
        if value is None or source is None:
            return self.lacks(self._field if value is None else self._source, ctx)
        value = as_number(value, self._field) if self._tolerance else as_kept(value)
        source, (latest, since) = as_words(as_kept(source)), _sources(memory.states.get(self.slot))
        if source not in latest or event.time >= latest[source][1]:
            latest[source] = value, event.time, event.id
        if len(latest) > MOST_SOURCES:
            del latest[min(latest, key=lambda name: latest[name][1])]
        return self._compare(latest, since, memory.time, memory, ctx)

    def on_timer(self, memory: Memory, ctx: Context) -> None:
        self._compare(*_sources(memory.states[self.slot]), ctx.event.time, memory, ctx)

    def rewind(self, time: float, memory: Memory, ctx: Context) -> None:
        latest, since = _sources(memory.states[self.slot])
        latest = {name: _at_latest(each, time) for name, each in latest.items()}
        self._compare(latest, since, time, memory, ctx)

    def describe(self, state: Any, rows: KeyedState) -> Detail:
        return {
            "sources": {source: as_json(each[0]) for source, each in _sources(state)[0].items()}
        }

    def _compare(
        self, latest: dict[str, Any], since: float, now: float, memory: Memory, ctx: Context
    ) -> None:
        recent = {name: each for name, each in latest.items() if now - each[1] <= self._within}
        memory.states[self.slot] = recent
        differ, is_open = (
            self._differ([each[0] for each in recent.values()]),
            ctx.is_open(self.name),
        )
        has_lapsed = is_open and not differ and len(recent) < len(latest)
        due = inf
        if differ != is_open and self._for and not has_lapsed:
            memory.states[self.slot] = recent, min(since, now)
            due = min(since, now) + self._for
        if now < due < inf:
            if ctx.why:
                verdict = "opens" if differ else "is resolved"
                self.explain(ctx, f"{verdict} at {format_time(due)}, if the values stay")
        elif differ != is_open:
            if self._turn(differ, has_lapsed, recent, memory, ctx):
                memory.states[self.slot], due = recent, inf
            else:
                due = self.quiet_until(memory)
        elif ctx.why:
            verdict = "still differ" if differ else "do not differ"
            self.explain(ctx, f"the values of the {len(recent)} recent sources {verdict}")
        if differ:  # look again when the oldest value has ceased to count
            due = min(due, min(each[1] for each in recent.values()) + self._within + 0.001)
        if due < inf:
            ctx.set_timer(self.name, at=due)
        elif is_open or since < inf:
            ctx.cancel_timer(self.name)

    def _turn(
        self, differ: bool, has_lapsed: bool, recent: dict[str, Any], memory: Memory, ctx: Context
    ) -> bool:
        """Open or resolve the case, unless the rule is to be quiet. Return whether it did."""
        values = {source: as_json(each[0]) for source, each in recent.items()}
        detail = {"field": self._field, "values": values, "sources": list(values)}
        if differ:
            reason = f"Sources disagree on {self._field}: {as_words(values)}."
            ids = [each[2] for each in sorted(recent.values(), key=lambda each: each[1])]
            return self.alert(reason, ids, detail, memory, ctx, opens=True)
        if has_lapsed:
            reason = f"A value of {self._field} that differed is now too old to compare."
            self.resolve(reason, detail, ctx, "expired")
        else:
            roughly = f" to within {as_words(self.settings.tolerance)}" if self._tolerance else ""
            reason = f"Sources agree on {self._field}{roughly}: {as_words(values)}."
            self.resolve(reason, detail, ctx)
        return True

    def _differ(self, values: list[Any]) -> bool:
        if not self._tolerance or not values:
            return len(set(values)) > 1
        return self._tolerance.is_passed(min(values), max(values))


def _at_latest(seen: tuple[Value, float, str], time: float) -> tuple[Value, float, str]:
    return seen[0], min(seen[1], time), seen[2]


def _sources(state: Any) -> tuple[dict[str, Any], float]:
    """Return a disagreement's latest values, and since when its case has been due to turn."""
    return (state[0], state[1]) if isinstance(state, list | tuple) else (state or {}, inf)
