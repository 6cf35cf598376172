"""The rule that takes no threshold: a field, or the rate of events, leaves its own habits."""

from math import floor, inf, isclose, log10
from typing import Any

import msgspec

from crosswire.agents import Context, KeyedState
from crosswire.agents.declared.events import DeclaredEvent
from crosswire.agents.declared.habits import FIGURES, LEARNING_POINTS, Habits, Overshoot
from crosswire.agents.declared.rule import Detail, Memory, Path, Rule, Settings
from crosswire.agents.declared.values import as_number, as_words, normalize
from crosswire.schemas.durations import in_words
from crosswire.schemas.refusal import Refusal

MOST_EMPTY_PERIODS = 100
LARGEST_VALUE = 1e100

_IN_WORDS = {
    "step": "step from the value before",
    "trend": "trend, the recent average less a longer one,",
    "lasting offset": "lasting offset from its long-run average",
    "relative deviation": "deviation from its average, in multiples of the typical deviation,",
}
_MEANINGS = {
    "step": ("has dropped suddenly", "has jumped suddenly"),
    "recent average": ("has been unusually low of late", "has been unusually high of late"),
    "trend": ("is falling unusually fast", "is rising unusually fast"),
    "departure from the hour's usual": ("is low for this hour", "is high for this hour"),
    "average step": ("has become unusually steady", "has become unusually erratic"),
    "lasting offset": ("has settled at a lower level", "has settled at a higher level"),
    "relative deviation": ("has dipped after a calm spell", "has spiked after a calm spell"),
}
"""What it means when a figure is below its range, and when it is above."""
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Habits).decode


class UnusualSettings(Settings, frozen=True):
    field: Path | None = None
    every: str | None = None


class Unusual(Rule):
    """Its state is the Habits and, with `every`, the period's count and the empty ones before it.

    A timer ends each period. It stops once the key has been quiet for MOST_EMPTY_PERIODS. If the
    key's time has been taken back, the state also has the time that it had reached.
    """

    settings_type = UnusualSettings
    names = ("field", "value", "figure", "expected_low", "expected_high", "figure_value")
    horizon = inf

    def prepare(self) -> None:
        self._field, self._every = self.field(), self.duration("every", least=1)
        if bool(self._field) == bool(self._every):
            raise self.fault("field", "either `field` or `every`", "both" if self._field else None)
        self.has_timer, self.depends_on_order = bool(self._every), bool(self._field)
        counted = f"events with {self.where}" if self.where else "events"
        self._subject = self._field or f"The number of {counted} in {in_words(self._every)}"

    def apply(self, event: DeclaredEvent, memory: Memory, ctx: Context) -> None:
        if self._every:
            return self._count(event.time, memory, ctx)
        value = event.fields.get(self._field)
        if value is None:
            return self.lacks(self._field, ctx)
        if abs(value := as_number(value, self._field)) > LARGEST_VALUE:
            raise Refusal.of(self._field, f"a number within ±{LARGEST_VALUE:g}", value)
        state = memory.states.get(self.slot)
        memory.states[self.slot] = (self._add(state and state[0], value, memory, ctx),)
        return None

    def on_timer(self, memory: Memory, ctx: Context) -> None:
        habits, count, empty, *_ = memory.states[self.slot]
        if empty is not None:  # the first period had begun before the first event
            habits = self._add(habits, count, memory, ctx)
        empty = 0 if count else empty + 1
        memory.states[self.slot] = habits, 0, empty
        if empty < MOST_EMPTY_PERIODS:
            ctx.set_timer(self.name, after=self._every)

    def rewind(self, time: float, memory: Memory, ctx: Context) -> None:
        if self._every:  # the periods that have been judged cannot begin again
            habits, count, empty, *reached = memory.states[self.slot]
            memory.states[self.slot] = habits, count, empty, max([memory.time, *reached])

    def describe(self, state: Any, rows: KeyedState) -> Detail:
        habits = _decode(state[0]) if state[0] else Habits()
        if habits.points < LEARNING_POINTS:
            return {"learning": f"{habits.points} of {LEARNING_POINTS} points"}
        _, low, high = _rounded(habits.ranges[0], *habits.ranges[:2])
        return {"usual_low": low, "usual_high": high}

    def _count(self, time: float, memory: Memory, ctx: Context) -> None:
        state = memory.states.get(self.slot) or (b"", 0, MOST_EMPTY_PERIODS)
        habits, count, empty, *reached = state
        if time // self._every < max([memory.time, *reached]) // self._every:
            return self.explain(ctx, "late, as its period has ended")
        if empty == MOST_EMPTY_PERIODS:
            empty = None
            ctx.set_timer(self.name, at=(memory.time // self._every + 1) * self._every)
        memory.states[self.slot] = habits, count + 1, empty, *reached
        if ctx.why:
            self.explain(ctx, f"it is event {count + 1} of a period that has yet to end")
        return None

    def _add(self, stored: bytes | None, value: float, memory: Memory, ctx: Context) -> bytes:
        habits, time = _decode(stored) if stored else Habits(), ctx.event.time
        self.plot(time, value, memory)
        if found := habits.add(time, value, is_count=bool(self._every)):
            self._raise(value, found, habits, memory, ctx)
        elif ctx.why:
            verdict = "is within its habits" if habits.calm else "goes on with an episode"
            if habits.points <= LEARNING_POINTS:
                verdict = f"is point {habits.points} of the {LEARNING_POINTS} that it learns from"
            self.explain(ctx, f"{as_words(value)} {verdict}")
        return _encode(habits)

    def _raise(
        self, value: float, found: Overshoot, habits: Habits, memory: Memory, ctx: Context
    ) -> None:
        figure, low, high = _rounded(*found[1:])
        if self._every and found.figure == FIGURES[0]:  # a range narrows, but counts stay whole
            low, high = round(low), round(high)
        shown = figure if found.figure == FIGURES[0] else _rounded(value, *habits.ranges[:2])[0]
        if isinstance(value, int) or float(f"{value:.7g}") == value:
            shown = value  # as the event has it, unless that is long
        elif abs(shown - value) > 0.5:
            shown = round(value, 0)  # 2990 would pass for the value itself
        said = f"{self._subject} is {as_words(shown)}"
        if found.figure != FIGURES[0]:
            name = _IN_WORDS.get(found.figure, found.figure)
            said += f"{_meaning(found)}. Its {name} is {as_words(figure)}"
        usual = f"between {as_words(low)} and" if low < high else "at"
        usual += f" {as_words(high)}"
        detail = {"field": self._field or None, "value": value, "figure": found.figure}
        detail |= {"figure_value": figure, "expected_low": low, "expected_high": high}
        self.alert(f"{said}, and has usually stayed {usual}.", (), detail, memory, ctx)


def _meaning(found: Overshoot) -> str:
    """A step that is too small for a series which always climbs is still no drop."""
    is_above = found.value > found.high
    has_direction = found.figure not in ("recent average", "average step")
    if has_direction and (found.value <= 0 if is_above else found.value >= 0):
        return ""
    return f", and {_MEANINGS[found.figure][is_above]}"


def _rounded(figure: float, low: float, high: float) -> list[Any]:
    """Round to three digits of the range's width, or of the distance from a constant."""
    scale = abs(figure - low) if isclose(low, high, rel_tol=1e-12) else high - low
    digits = 2 - floor(log10(scale)) if scale else 12
    return [normalize(round(each, digits)) for each in (figure, low, high)]
