"""Learns a series' habits in constant time and space, and notices when it leaves them.

Eight figures follow the series, and each has a range in which it has usually stayed. A point is
unusual when the figures together overshoot their ranges by a margin, measured in those ranges'
widths. docs/reference/rule-types.md says how the settings below were chosen.
"""

from array import array
from math import ceil, floor, inf, log10, sqrt
from typing import NamedTuple

import msgspec

from crosswire.schemas.times import HOUR

FIGURES = (
    "value",
    "step",
    "recent average",
    "trend",
    "departure from the hour's usual",
    "average step",
    "lasting offset",
    "relative deviation",
)
"""The plainest come first, as they make the clearest reasons."""
_VALUE, _STEP, _RECENT, _TREND, _DEPARTURE, _AVERAGE_STEP, _OFFSET, _DEVIATION = range(8)

LEARNING_POINTS = 100
CALM_POINTS = 60
"""An episode ends after this many ordinary points in a row."""

_MARGIN = 0.15
_YOUNG_POINTS = 600  # until then a range is too narrow, so its overshoot counts for less
_WIDE_MARGIN = 4 * _MARGIN  # for an hour of the day that is new, or has a scheduled job
_STEP_ALLOWANCE = 0.75  # the step's range narrows fast, so it takes more to leave it
_CHANCE_WIDTHS = {_RECENT: 1.83, _TREND: 1.14, _DEPARTURE: 1.09, _AVERAGE_STEP: 1.02, _OFFSET: 0.39}
"""What four standard deviations either way come to for each average of noise, whose own is 1."""
_AVERAGE_STEP_OF_NOISE = 1.13
_RELAPSE_POINTS, _RELAPSE_FACTOR = 5, 3  # a far worse outbreak in an episode is a new episode

_BLOCK_POINTS = 20  # ranges widen once a block, so that a steady climb overshoots as a jump does
_MOST_WIDENING = 0.5  # of the width, so that one wild value does not hide later ones
_NARROWING, _STEP_NARROWING = 0.0003, 0.01  # of the width, at each end, in a block
_SHORTEST_BLOCK = 1_200  # seconds. A faster series forgets no faster, or it would forget a day
_DAY_WEIGHT = 0.2
_ROUNDING = 1e-12
_DAY_HOURS, _WEEK_HOURS = 24, 168
_EMPTY = [inf, -inf]


class Overshoot(NamedTuple):
    figure: str
    value: float
    low: float
    high: float


class Habits(msgspec.Struct, array_like=True, gc=False):
    """It is stored as an array, so a new field goes at the end."""

    points: int = 0
    recent: float = 0.0
    longer: float = 0.0
    departure: float = 0.0
    departures: int = 0
    """How many points have come at an hour of the day whose usual value was known."""
    ranges: list[float] = msgspec.field(default_factory=lambda: _EMPTY * len(FIGURES))
    """Each figure's low and high."""
    reached: list[float] | None = None
    """The same, with what the figures have reached in this block."""
    calm: int = CALM_POINTS
    hour: int = -1
    hour_sum: float = 0.0
    hour_points: int = 0
    usual: float | None = None
    """The usual value at this hour of the day."""
    by_hour: bytes = b""
    """For each hour of the day, its usual value and the number of days behind that."""
    steps: int = 0
    """How many points are behind the five fields that follow."""
    last: float = 0.0
    average_step: float = 0.0
    long_run: float = 0.0
    root_offset: float = 0.0
    """The average signed square root of the distance from `long_run`, which spikes hardly move."""
    typical_deviation: float = 0.0
    block_start: float = 0.0
    worst: float = 0.0
    """The episode's largest overshoot."""
    unusual_hours: list[int] = msgspec.field(default_factory=list)
    """Those of the past week."""
    recurred: bool = False
    """Whether this block was unusual at an hour that was so a day or a week before."""

    def add(self, time: float, value: float, is_count: bool = False) -> Overshoot | None:
        """Learn a point. If it starts an unusual episode, return a figure that shows that."""
        if not self.steps:
            self._begin(time, value)
        if time // HOUR != self.hour:
            self._turn_hour(int(time // HOUR))
        figures = self._follow(value)
        found, ranges, at = None, self.ranges, 0
        self.calm += 1
        for figure in figures:
            if not ranges[at] <= figure <= ranges[at + 1]:
                found = self._judge(figures, is_count)
                break
            at += 2
        if not self.points % _BLOCK_POINTS:
            self._end_block(time)
        return found

    def _begin(self, time: float, value: float) -> None:
        self.last, self.block_start = value, time
        if self.points:
            self.ranges = _from_five_figures(self.ranges)
            self.reached = self.reached and _from_five_figures(self.reached)
        else:
            self.recent = self.longer = value

    def _follow(self, value: float) -> tuple[float, ...]:
        """Update the moving averages, and return the figures.

        An average over n points is a plain mean until it has n, so that the first does not linger.
        """
        points = self.points = self.points + 1
        steps = self.steps = self.steps + 1
        step, deviation = value - self.last, value - self.longer
        self.last = value
        self.hour_sum += value
        self.hour_points += 1
        self.recent += (value - self.recent) / (points if points < 10 else 10)
        self.longer += deviation / (points if points < 33 else 33)
        self.long_run += (value - self.long_run) / (steps if steps < 1_000 else 1_000)
        span = steps if steps < 33 else 33
        self.average_step += (abs(step) - self.average_step) / span
        offset = value - self.long_run
        root = self.root_offset
        root += ((sqrt(offset) if offset > 0 else -sqrt(-offset)) - root) / span
        self.root_offset = root
        typical = self.typical_deviation
        typical += (abs(deviation) - typical) / (steps if steps < 100 else 100)
        self.typical_deviation = typical
        if self.usual is not None:
            span = self.departures = self.departures + 1
            self.departure += (value - self.usual - self.departure) / (span if span < 33 else 33)
        return (
            value,
            step,
            self.recent,
            self.recent - self.longer,
            self.departure,
            self.average_step,
            root * abs(root),
            deviation / typical if typical > _ROUNDING * abs(value) else 0.0,
        )

    def _judge(self, figures: tuple[float, ...], is_count: bool) -> Overshoot | None:
        ranges, hours = self.ranges, self.unusual_hours
        reached = self.reached = self.reached or ranges.copy()
        recurs = self.hour - _DAY_HOURS in hours or self.hour - _WEEK_HOURS in hours
        shares, total = {}, 0.0
        for number, figure in enumerate(figures):
            low, high = ranges[2 * number], ranges[2 * number + 1]
            if low <= figure <= high:
                continue
            if figure < reached[2 * number]:
                reached[2 * number] = figure
            if figure > reached[2 * number + 1]:
                reached[2 * number + 1] = figure
            if (age := self._age(number)) <= LEARNING_POINTS:
                continue
            low, high = self._with_chance(number, low, high, is_count)
            share = max(low - figure, figure - high) / max(high - low, self._least_width(number))
            if (share := share - _STEP_ALLOWANCE * (number == _STEP)) <= 0:
                continue
            if number == _STEP and recurs:  # a scheduled job, whose step the range has forgotten
                self._mark_hour(recurs)
            elif number != _DEPARTURE or (not recurs and self._knows_hour()):
                shares[number] = share
                total += share * min(1, age / _YOUNG_POINTS)
        is_scheduled = recurs and self.hour in self.unusual_hours
        margin = _WIDE_MARGIN if is_scheduled or self.usual is None else _MARGIN
        if total <= margin:
            return None
        self._mark_hour(recurs)
        if not self._starts_episode(total / margin):
            return None
        far_out = (number for number, share in shares.items() if share > _MARGIN)
        number = next(far_out, max(shares, key=shares.__getitem__))
        low, high = ranges[2 * number : 2 * number + 2]
        if number == _STEP and high - low > self._least_width(number):
            low, high = _with_common_steps(low, high)
        return Overshoot(FIGURES[number], figures[number], low, high)

    def _with_chance(
        self, number: int, low: float, high: float, is_count: bool
    ) -> tuple[float, float]:
        """Widen a range to what chance alone would reach, as a young one has yet to see that."""
        ranges = self.ranges
        steps = ranges[2 * _AVERAGE_STEP : 2 * _AVERAGE_STEP + 2]
        noise = 0 if steps == _EMPTY else sum(steps) / 2 / _AVERAGE_STEP_OF_NOISE
        # Events that come at random are Poisson, and those that keep a beat vary much less.
        if is_count and ranges[1] - ranges[0] >= 2 * (poisson := sqrt(self.long_run)):
            if number == _VALUE:
                return low - sqrt(low), high + sqrt(high)
            noise = max(noise, poisson)
        # At most twice as wide, since a regular beat has steps that are no noise.
        lacking = min(max(0, _CHANCE_WIDTHS.get(number, 0) * noise - (high - low)), high - low)
        return low - lacking / 2, high + lacking / 2

    def _starts_episode(self, overshoot: float) -> bool:
        is_new = self.calm > CALM_POINTS or (
            self.calm > _RELAPSE_POINTS and overshoot > _RELAPSE_FACTOR * self.worst
        )
        self.calm, self.worst = 0, overshoot if is_new else max(overshoot, self.worst)
        return is_new

    def _mark_hour(self, recurs: bool) -> None:
        self.recurred |= recurs
        if self.hour not in self.unusual_hours:
            week = [hour for hour in self.unusual_hours if hour >= self.hour - _WEEK_HOURS]
            self.unusual_hours = [*week, self.hour]

    def _end_block(self, time: float) -> None:
        """Widen each range towards what its figure has reached, and narrow it a little."""
        ranges, reached = self.ranges, self.reached or self.ranges
        pace = min(1, max(0, time - self.block_start) / _SHORTEST_BLOCK)
        for number in range(len(FIGURES)):
            at = 2 * number
            low, high = reached[at], reached[at + 1]
            width = ranges[at + 1] - ranges[at]
            if high - low > width and not self._widens_freely(number, width):
                low = max(low, ranges[at] - _MOST_WIDENING * width)
                high = min(high, ranges[at + 1] + _MOST_WIDENING * width)
            cut = (high - low) * pace * (_STEP_NARROWING if number == _STEP else _NARROWING)
            ranges[at], ranges[at + 1] = low + cut, high - cut
        if self.steps <= _BLOCK_POINTS:  # it began at 0, which would hide a series that sticks
            ranges[2 * _AVERAGE_STEP : 2 * _AVERAGE_STEP + 2] = _EMPTY
        self.reached, self.recurred, self.block_start = None, False, time

    def _widens_freely(self, number: int, width: float) -> bool:
        is_learning = self._age(number) < LEARNING_POINTS + _BLOCK_POINTS
        return is_learning or self.recurred or width <= self._least_width(number)

    def _age(self, number: int) -> int:
        """How many points a figure has followed."""
        if number == _DEPARTURE:
            return self.departures
        return self.points if number in (_VALUE, _RECENT, _TREND) else self.steps

    def _least_width(self, number: int) -> float:
        """A narrower range is that of a constant, give or take rounding."""
        return 1 if number == _DEVIATION else _ROUNDING * abs(self.longer) or _ROUNDING

    def _knows_hour(self) -> bool:
        """A daily series has no hours to tell apart, though summer time may give it two."""
        days = array("d", self.by_hour)[1::2]
        return sum(map(bool, days)) > 2 and days[self.hour % _DAY_HOURS] > 1

    def _turn_hour(self, hour: int) -> None:
        table = array("d", self.by_hour or bytes(16 * _DAY_HOURS))
        if self.hour_points:
            at = self.hour % _DAY_HOURS * 2
            table[at + 1] += 1
            weight = max(1 / table[at + 1], _DAY_WEIGHT)
            table[at] += (self.hour_sum / self.hour_points - table[at]) * weight
            self.by_hour = table.tobytes()
        at = hour % _DAY_HOURS * 2
        self.usual = table[at] if table[at + 1] else None
        self.hour, self.hour_sum, self.hour_points = hour, 0.0, 0


def _with_common_steps(low: float, high: float) -> tuple[float, float]:
    """Undo the last narrowing and round outwards, as a range's ends are often its commonest steps.

    It grows by less than `_STEP_ALLOWANCE`, so a step that raises an alert is still outside it.
    """
    unit = 10.0 ** floor(log10((high - low) / 2))
    cut = (high - low) * _STEP_NARROWING / (1 - 2 * _STEP_NARROWING) - unit * 1e-6
    return floor((low - cut) / unit) * unit, ceil((high + cut) / unit) * unit


def _from_five_figures(ranges: list[float]) -> list[float]:
    """Migrate stored ranges of the value, the two averages, the trend and the departure."""
    return [*ranges[:2], *_EMPTY, *ranges[2:4], *ranges[6:], *_EMPTY * 3]
