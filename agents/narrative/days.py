"""A topic's days: what each is compared with, its derived intensity, and how long it is kept."""

from datetime import UTC, date, datetime, tzinfo
from functools import lru_cache
from itertools import pairwise
from math import floor, sqrt
from typing import get_args

from crosswire.agents import Event, KeyedState
from crosswire.agents.narrative.config import DayRules, Weekday
from crosswire.agents.narrative.events import DayIntensity
from crosswire.agents.narrative.state import COUNTS, DAYS, SEEN, Day, Past, Topic
from crosswire.schemas.times import DAY

NO_PAST = Past()

_EPOCH = date(1970, 1, 1).toordinal()
_LONG_WEEKEND = 4
_ANSCOMBE = 3 / 8  # with it, the root of a Poisson count has nearly the same spread at any rate


class Calendar:
    def __init__(self, rules: DayRules, idle_days: float, zone: tzinfo) -> None:
        self._rules = rules
        self._idle_days = idle_days
        self._zone = None if zone is UTC else zone
        monday_first = [name in rules.weekend for name in get_args(Weekday)]
        self._is_weekend = [monday_first[-1], *monday_first[:-1]]  # by a day's number modulo 7

    def number(self, time: float) -> int:
        """The day on which a time falls."""
        if self._zone is None:
            return floor(time / DAY) + _EPOCH
        return datetime.fromtimestamp(time, self._zone).toordinal()

    def end_of(self, number: int) -> float:
        if self._zone is None:
            return (number + 1 - _EPOCH) * DAY
        return datetime.fromordinal(number + 1).replace(tzinfo=self._zone).timestamp()

    def derived_intensity(self, titles: int, past: Past) -> float:
        rise = past.points_per_root * (sqrt(titles + _ANSCOMBE) - past.usual_root)
        intensity = floor(self._rules.derived_middle + rise + 0.5)
        return 0.0 if intensity < 0 else 100.0 if intensity > 100 else float(intensity)

    def advance(self, topic: Topic, new_day: Day, rows: KeyedState) -> None:
        """File the latest day, drop those that are now too old, and begin `new_day`."""
        counts = rows.get(COUNTS) or {}
        counts[topic.today.number] = topic.today.titles
        rows.put(DAYS, topic.today, str(topic.today.number))
        oldest = new_day.number - self._rules.kept
        for number in [each for each in counts if each < oldest]:
            if rows.has(DAYS, str(number)):
                _forget(number, rows)
            if number < oldest - self._rules.baseline:
                del counts[number]
        rows.put(COUNTS, counts)
        topic.today, topic.raised = new_day, {}
        topic.past = self._past(new_day.number, topic, counts, rows)

    def is_kept(self, number: int, topic: Topic) -> bool:
        return number >= topic.today.number - self._rules.kept

    def past_of(self, number: int, topic: Topic, rows: KeyedState) -> Past:
        return self._past(number, topic, rows.get(COUNTS) or {}, rows)

    def past_after(self, number: int, topic: Topic, rows: KeyedState) -> Past:
        """The past of a day after the latest. The latest is filed for it, and stays the latest."""
        counts = (rows.get(COUNTS) or {}) | {topic.today.number: topic.today.titles}
        rows.put(COUNTS, counts)
        rows.put(DAYS, topic.today, str(topic.today.number))
        return self._past(number, topic, counts, rows)

    def earlier_day(self, number: int, article: Event, topic: Topic, rows: KeyedState) -> Day:
        """The day of a late article."""
        titles = (rows.get(COUNTS) or {}).get(number, 0)
        return rows.get(DAYS, str(number)) or Day(number, article.time, article.id, titles)

    def correct(self, day: Day, topic: Topic, rows: KeyedState) -> None:
        """Store an earlier day that has changed, and derive the days after it again."""
        rules = self._rules
        if self.is_kept(day.number, topic):
            rows.put(DAYS, day, str(day.number))
        elif not topic.today.number - rules.kept - rules.baseline <= day.number < topic.first_day:
            return  # Too old to matter, or dropped with its articles, so this may be a repeat.
        counts = dict(sorted(((rows.get(COUNTS) or {}) | {day.number: day.titles}).items()))
        rows.put(COUNTS, counts)
        for number in counts:
            if day.number < number < topic.today.number and (later := rows.get(DAYS, str(number))):
                before = later.intensity
                root, points = self._baseline(number, topic, counts)
                self.derive(later, Past(usual_root=root, points_per_root=points))
                if later.intensity != before:
                    rows.put(DAYS, later, str(number))
        topic.past = self._past(topic.today.number, topic, counts, rows)
        self.derive(topic.today, topic.past)

    def is_expected(self, past: Past) -> bool:
        """Whether such a day usually has an article."""
        return past.usual_root >= sqrt(1 + _ANSCOMBE)

    def derive(self, day: Day, past: Past) -> None:
        """Bring a day's intensity up to date, unless it was given."""
        if day.read_at is None:
            day.intensity = self.derived_intensity(day.titles, past)

    def recent(
        self, number: int, rows: KeyedState, counts: dict[int, int] | None = None
    ) -> list[Day]:
        """The days that count towards a day's `matches`, oldest first."""
        numbers = range(number - self._rules.recent, number)
        if counts is None:
            counts = rows.get(COUNTS) or {}
        return [day for each in numbers if each in counts and (day := rows.get(DAYS, str(each)))]

    def earlier_days(self, topic: Topic, rows: KeyedState) -> list[Day]:
        """The kept days before the latest, oldest first."""
        numbers = [each for each in rows.get(COUNTS) or {} if each < topic.today.number]
        return [day for each in numbers if (day := rows.get(DAYS, str(each)))]

    def _past(self, number: int, topic: Topic, counts: dict[int, int], rows: KeyedState) -> Past:
        return past_from(self.recent(number, rows, counts), *self._baseline(number, topic, counts))

    def _baseline(self, number: int, topic: Topic, counts: dict[int, int]) -> tuple[float, float]:
        """The root of the usual count on such a day, and what a step away from it is worth."""
        rules, is_weekend = self._rules, self._is_weekend
        start = self._start(number, topic, counts)
        if start <= topic.first_day:
            start = self._after_strays(start, number, counts)
        start = max(number - rules.baseline, start)
        days = range(start, number)
        if len(days) < rules.least_baseline:
            return 0.0, 0.0
        sort = is_weekend[number % 7]
        sample = [counts.get(day, 0) for day in days if is_weekend[day % 7] is sort]
        if len(sample) < rules.least_baseline:
            sample = [counts.get(day, 0) for day in days]
        mean = (sum(sample) + 0.5) / len(sample)
        variance = sum([(count - mean) * (count - mean) for count in sample]) / len(sample)
        return sqrt(mean + _ANSCOMBE), rules.derived_scale / sqrt(max(1.0, variance / mean))

    def _start(self, number: int, topic: Topic, counts: dict[int, int]) -> int:
        """The day from which the topic's record is unbroken, so that no article means a count of 0.

        History that came late extends it, but a stray article or two with old dates do not.
        """
        start, oldest = min(number, topic.first_day), next(iter(counts), number)
        if oldest >= start:
            return oldest
        earlier = [day for day in counts if day < start]
        is_history = len(earlier) >= self._rules.least_baseline
        for day in reversed(earlier):
            if start - day > (self._idle_days if is_history else _LONG_WEEKEND):
                break
            start = day
        return start

    def _after_strays(self, start: int, number: int, counts: dict[int, int]) -> int:
        """A feed can begin with a pinned old item or two, which say nothing of the days between."""
        titles = 0
        for day, following in pairwise([*(day for day in counts if start <= day < number), number]):
            if (titles := titles + counts[day]) >= self._rules.least_baseline:
                break
            if following - day > _LONG_WEEKEND:
                start = following
        return start


def past_from(recent: list[Day], usual_root: float = 0.0, points_per_root: float = 0.0) -> Past:
    """Sum up the recent days. Only deriving an intensity takes the baseline's two figures."""
    if not recent:
        return Past(usual_root=usual_root, points_per_root=points_per_root)
    t1 = recent[-1]
    given = t1.read_at is not None
    total, alike = 0.0, 0
    for day in recent:
        total += day.intensity
        alike = alike + 1 if (day.read_at is not None) == given else 0
    t2 = recent[-2].intensity if len(recent) > 1 else 0.0
    matches, average = len(recent), total / len(recent)
    return Past(
        matches, t1.intensity, t2, average, t1.score, given, alike, usual_root, points_per_root
    )


def usual_titles(past: Past) -> float:
    return past.usual_root**2 - _ANSCOMBE


@lru_cache(maxsize=1_024)
def day_name(number: int) -> str:
    return date.fromordinal(number).isoformat()


def intensity_of(day: Day) -> DayIntensity:
    return {
        "day": day_name(day.number),
        "intensity": plain_number(day.intensity),
        "intensity_source": "derived" if day.read_at is None else "given",
    }


def plain_number(number: float) -> float:
    """62 for 62.0, as a person would write it."""
    return int(number) if number % 1 == 0 else number


def _forget(number: int, rows: KeyedState) -> None:
    """Drop a day, and the articles that came during it, by their chain rather than by a scan."""
    day = rows.get(DAYS, str(number))
    member = day.last_seen if day else ""
    while seen := rows.get(SEEN, member):
        rows.delete(SEEN, member)
        member = seen.previous
    rows.delete(DAYS, str(number))
