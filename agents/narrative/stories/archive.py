"""The headlines of all topics by day, and how often each word usually stands in them."""

from collections import Counter
from dataclasses import dataclass
from heapq import nlargest
from itertools import dropwhile, repeat

from crosswire.agents import KeyedState
from crosswire.agents.narrative.state import HEADLINES, Headline
from crosswire.agents.narrative.stories.ranking import DayIndex
from crosswire.agents.narrative.stories.words import Vocabulary

MOST_IN_A_DAY = 20_000
BUSY = 1.5
"""A day with more than this many times the usual headlines shows that the feeds have grown."""
_PER_ROW = 8
_ROWS_SAMPLED = 256
_WEEK = 7
_LEFT_OUT = 2
"""So many days before are left out, since a story often starts in them."""
_LEAST_SHARE = 0.25


class Archive:
    """A day's headlines are rows of a few each, so that adding one rewrites little."""

    def __init__(self, rows: KeyedState) -> None:
        self._rows = rows
        self.row_counts = Counter(int(name.partition(".")[0]) for name in rows.members(HEADLINES))
        """By day."""
        self._total_rows = self.row_counts.total()
        self._last_row: tuple[int, list[Headline]] = -1, []
        """The day that was last added to, and its last row."""

    def read(self, day: int, stride: int = 1, first_row: int = 0) -> list[Headline]:
        numbers = range(first_row, self.row_counts[day], stride)
        return [each for n in numbers for each in self._rows.get(HEADLINES, f"{day}.{n}") or ()]

    def extend(self, day: int, headlines: list[Headline]) -> None:
        """Add as many to a day as it has room for."""
        count, (known, last) = self.row_counts[day], self._last_row
        if known != day:
            last = self.read(day, 1, max(0, count - 1))
        if len(last) == _PER_ROW:
            last = []
        first = count - bool(last)
        unsaved = (last + headlines)[: MOST_IN_A_DAY - first * _PER_ROW]
        for number, start in enumerate(range(0, len(unsaved), _PER_ROW), first):
            self._last_row = day, (row := unsaved[start : start + _PER_ROW])
            self._rows.put(HEADLINES, row, f"{day}.{number}")
            if number >= count:
                self.row_counts[day] += 1
                self._total_rows += 1

    def trim(self, most: int, keep_from: int) -> None:
        """Drop the oldest days before `keep_from`, until about `most` headlines are left."""
        counts = self.row_counts
        excess = self._total_rows - most // _PER_ROW
        while excess > 0 and counts and (day := min(counts)) < keep_from:
            excess -= counts[day]
            self._total_rows -= counts[day]
            for number in range(counts.pop(day)):
                self._rows.delete(HEADLINES, f"{day}.{number}")
            self._last_row = -1, []


@dataclass
class _Sample:
    """The headlines in every `stride`th row of a day."""

    stride: int
    index: DayIndex
    read: int = 0
    """How many of them have been read, with their copies."""
    commonest: bytes | None = None
    """The word that most of them have, once it has been looked for."""

    @property
    def size(self) -> int:
        """How many headlines the whole day had."""
        return self.stride * len(self.index.headlines)

    def without_story(self, first: DayIndex) -> float:
        """Its size less what its commonest word has gained since the first day."""
        having = self.index.having
        if self.commonest is None:
            counts = zip(map(len, having.values()), having, strict=True)
            self.commonest = max(counts, default=(0, b""))[1]
        usual = self.size * first.count(self.commonest) / len(first.headlines)
        return self.size - max(0.0, self.stride * self.index.count(self.commonest) - usual)


class Baseline:
    """Word counts over the days before one day. It is moved on by adding and removing days.

    A very large day is sampled, which bounds the time that counting afresh can take.
    """

    def __init__(self, vocabulary: Vocabulary, length: int) -> None:
        self._vocabulary = vocabulary
        self._length = length
        self._day = 0
        self._days: dict[int, _Sample] = {}
        self.behind: set[int] = set()
        """The days that have gained headlines, which the next `move_to` counts."""
        self.indexes: list[DayIndex] = []
        """Of its days, latest first. The list stays the same object."""
        self._having: list[dict[bytes, list[int]]] = []
        self._totals: dict[bytes, int] = {}
        """Over the counted days, for the few words that have been asked for."""
        self._counted = 0
        self.days = self.size = 0
        """How many days it has, and how many headlines since the feeds last grew."""
        self.day_size = 0.0
        """How many headlines an ordinary day has."""

    def usual(self, word: bytes, headlines_today: int) -> float:
        """The word's usual share of an ordinary day's headlines, or of today's if they are more."""
        return self.share(word) * max(self.day_size, headlines_today)

    def share(self, word: bytes) -> float:
        """The share of the headlines that have the word."""
        count = self._totals.get(word)
        if count is None:
            found = filter(None, map(dict.get, self._having, repeat(word)))
            count = self._totals[word] = sum(map(len, found))
        return count / self._counted if count else 0.0

    def recent_peak(self, word: bytes) -> int:
        """The most headlines that had the word on one of the last days."""
        days = (self._days.get(self._day - back) for back in range(1, _LEFT_OUT + 1))
        return max([day.stride * day.index.count(word) for day in days if day], default=0)

    def move_to(self, day: int, archive: Archive) -> None:
        wanted = [each for each in range(day - self._length, day) if each in archive.row_counts]
        self._day = day
        self._days = {each: self._days[each] for each in wanted if each in self._days}
        for each in wanted:
            if each not in self._days or each in self.behind:
                self._catch_up(each, archive)
        self.behind.clear()
        self._measure()

    def _catch_up(self, day: int, archive: Archive) -> None:
        """Count the headlines of one of its days that it has not yet counted."""
        stride = _stride(archive.row_counts[day])
        if day not in self._days or self._days[day].stride != stride:
            self._days[day] = _Sample(stride, DayIndex(self._vocabulary))
        sample = self._days[day]
        rows, rest = divmod(sample.read, _PER_ROW)
        for headline in archive.read(day, stride, rows * stride)[rest:]:
            sample.read, sample.commonest = sample.read + 1, None
            sample.index.add(headline)

    def adopt(self, day: int, index: DayIndex, archive: Archive) -> None:
        """Count a day whose words are to hand, which saves reading it. `move_to` must follow."""
        if 0 < archive.row_counts[day] <= _ROWS_SAMPLED and day not in self._days:
            self._days[day] = _Sample(1, index, len(index.headlines))

    def _measure(self) -> None:
        samples = dict(sorted(self._days.items()))
        self.indexes[:] = [sample.index for sample in reversed(samples.values())]
        # One large story fills a day as an added feed does, but says nothing of the next.
        sizes = {day: each.without_story(self.indexes[-1]) for day, each in samples.items()}
        sizes = _since_feeds_grew(sizes)
        self.days, self.size = len(samples), sum([samples[day].size for day in sizes])
        latest = [size for day, size in sizes.items() if day >= self._day - _LEFT_OUT]
        busiest, counted = max(latest, default=0), [samples[day] for day in sizes]
        if sum(sizes.values()) - sum(latest) >= _WEEK * busiest:
            counted = counted[: len(sizes) - len(latest)] or counted
        self._totals.clear()
        self._having = [sample.index.having for sample in counted]
        self._counted = sum([len(sample.index.headlines) for sample in counted])
        mean = sum([sample.size for sample in counted]) / (len(counted) or 1)
        self.day_size = max(mean, busiest / BUSY)


def _since_feeds_grew(sizes: dict[int, float]) -> dict[int, float]:
    """Drop the first days if they are far smaller, as the few old items of a new feed make them.

    The measure is the second largest day, since a single one may be a flood.
    """
    least = _LEAST_SHARE * min(nlargest(2, sizes.values()), default=0)
    return dict(dropwhile(lambda each: each[1] < least, sizes.items()))


def _stride(rows: int) -> int:
    return 1 << ((rows - 1) // _ROWS_SAMPLED).bit_length()
