"""Guesses from sample records which fields are the key, the time, states and measures."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice, pairwise, starmap
from math import inf, remainder
from operator import gt, lt, ne
from statistics import StatisticsError, correlation, mode
from typing import Any

from crosswire.agents.declared.habits import LEARNING_POINTS
from crosswire.agents.declared.values import FIELD_NAME, normalize
from crosswire.cli.terminal.text import warn
from crosswire.readers.cells import NO_VALUE
from crosswire.readers.conventions import Dates
from crosswire.readers.reader import plain_records
from crosswire.schemas.dates import is_clock_alone
from crosswire.schemas.errors import FatalError
from crosswire.schemas.names import bare, usual_names
from crosswire.schemas.refusal import Refusal
from crosswire.schemas.rules import RulesError, unknown_name
from crosswire.schemas.times import DAY, HOUR, TimeReader

_SAMPLE_RECORDS, _LEAST_OF_A_FILE = 10_000, 1_000

_ID_NAME = re.compile(r"(uu|gu|event|message|txn|transaction|request)?id|txn")
_TIME_NAMES = [bare(name) for name in ("time", *usual_names("time", is_article=False))]
_SURE_TIME = re.compile("time|timestamp|tsms")
_TIMES_OF_CHANGE = "source.ts_ms", "__source_ts_ms"
"""Debezium's other `ts_ms` is when it read the change. Some of its snapshots have 0 in these."""
_POLLED = "device|sensor|host|station|machine|vehicle|node"
_ACTORS = rf"{_POLLED}|user|account|customer|card|order|symbol|ticker|ip$|sku|ticket|case(concept)?"
_THINGS = rf"{_ACTORS}|id$|key|location|site$|city|service"
_KEY_WORDS = re.compile(f"name|{_THINGS}")
_NAMES_A_THING = re.compile(rf"({_THINGS})(name|no|num|number|code)?$")
"""`card_number` and `userName` do, and `userAgent` and `eventName` do not."""
_NAMES_AN_ACTOR = re.compile(rf"({_ACTORS})\.?(id|name|no|num|number|code)?$")
"""`vehicle_id` is a likelier key than `trip_id`, and `node` than `event_id`."""
_NAMES_A_POLLED_THING = re.compile(rf"({_POLLED})\.?(id|name|no|num|number|code)?$")
"""One poll has each of them once, and the next poll will have them again."""
_NUMBERED_KEY = re.compile(rf"({_KEY_WORDS.pattern})(no|num|number|code)?$")
"""A number under another name, such as `orders_today` or `discarded`, is a measure."""
_PART_OF_A_DATE = re.compile(
    r"^(year|yr|quarter|month|week ?(day)?|day( ?of.+)?|hour|hr|minute|second)( name)?$"
)
_NO_MEASURE = re.compile(
    rf"(?<!pa)(?<!\bb)id$|{_PART_OF_A_DATE.pattern}"
    r"|\b(lat|latitude|lng|lon|long|longitude|bearing|heading|coordinate|port|code|status|type"
    r"|class|flag|version|zip|key|no|number|offset)$"
)
"""A number that is an id, a part of a date, a position or a code, by its name in words."""
_DATES = Dates(None, "dmy"), Dates(None, "mdy")
_FEW_VALUES = 12
_SELDOM = 0.02
_YEAR_2001 = 1e9
_CLOSELY = 0.9
_FLICKERING = 0.2
_MOST_WORDS_IN_A_KEY = 8
_MOST_STRAYS = 2
_LONG_WEEKEND = 4 * DAY


def sample_records(names: Sequence[str], encoding: str | None) -> list[dict[str, Any]]:
    """Take the first records of each file, since each may hold another key."""
    share = max(_SAMPLE_RECORDS // len(names), _LEAST_OF_A_FILE)
    records, faults = list[dict[str, Any]](), []
    for name in names:
        read = list(islice(plain_records(name, warn, encoding), share))
        if not (found := [each for each in read if isinstance(each, dict)]):
            faults.append(f"{name}: {read[0] if read else 'expected some events, got none'}")
        records += found
        if len(records) >= _SAMPLE_RECORDS:
            break
    if not records:
        raise FatalError(faults[0])
    for fault in faults:
        warn(fault)
    return records


class Sample:
    """Each field's values in normal form, by its dotted path and its record's number."""

    def __init__(self, records: Sequence[Mapping[str, Any]], key: str | None = None) -> None:
        self.columns = defaultdict[str, dict[int, Any]](dict)
        for number, record in enumerate(records):
            for path, value in _flattened(record):
                self.columns[path][number] = value
        self.count = len(records)
        self._drop_gaps_among_numbers(key)
        self._clocks = set(self._join_clocks_with_dates())
        self._distinct = {path: len(set(values.values())) for path, values in self.columns.items()}
        self._times = [*filter(self._is_time, self.columns)]
        if not self._find_time():
            self._times += filter(self._is_epoch, self.columns)
        self.time = self._find_time()
        self._row_id = self._find_row_id()
        self.id = self._find_id()
        if key and key not in self.columns:
            raise RulesError(unknown_name("--key", key, self.columns, "field"))
        self.keys = self._find_keys()
        """The fields that could be the key, the likeliest first."""
        self.key = key or next(filter(self._is_likely_key, self.keys), None)

    def states(self) -> Iterator[str]:
        """The fields that have one of a few texts, and seldom change."""

        def is_state(values: list[Any]) -> bool:
            is_text = all(isinstance(value, str) for value in values)
            is_serial = 3 < len(set(values)) == len(values)
            return is_text and 1 < len(set(values)) <= _FEW_VALUES and not is_serial

        named = (p for p in self._others(is_state) if not _PART_OF_A_DATE.search(_spaced(p)))
        return filter(self._seldom_changes, named)

    def measures(self) -> Iterator[str]:
        """The fields whose numbers are amounts, and not codes, counters or times."""

        def is_measure(values: list[Any]) -> bool:
            return not any(isinstance(value, str) for value in values) and len(set(values)) > 2

        named = (path for path in self._others(is_measure) if not _NO_MEASURE.search(_spaced(path)))
        return (path for path in named if not self._is_counter(path) and not self._is_epoch(path))

    def _others(self, is_wanted: Callable[[list[Any]], bool]) -> list[str]:
        """The fields, apart from the key, the id and times, whose values are of some sort."""
        return [
            path
            for path, values in self.columns.items()
            if path not in (self.key, self.id, *self._times) and is_wanted(list(values.values()))
        ]

    def long_gap(self) -> float:
        """The time within which nine keys in ten nearly always have their next event."""
        longest = []
        for events in self.events_by_key.values():
            gaps = sorted((end - at, end) for (at, _), (end, _) in pairwise(events) if end > at)
            if len(gaps) > _FEW_VALUES:  # the longest may be the very outage that should alert
                gaps = gaps[-2:-1] if _are_nights(gaps) else gaps[:-1]
            longest += [_percentile((gap for gap, _ in gaps), 99)] if gaps else []
        return _percentile(longest, 90) if longest else 3_600

    def _seldom_changes(self, path: str) -> bool:
        """A rule on a field that often changes would only be noise."""
        pairs = _successive(series := self._series(path))
        changes = sum(starmap(ne, pairs))
        return any(series) and changes <= max(_SELDOM * len(pairs), _FEW_VALUES)

    def flickers(self, path: str) -> bool:
        """Whether many a change lasts one event, as a card's currency does. That is no state."""
        pairs = _successive(self._series(path))
        undone = sum(a != b and then == (b, a) for (a, b), then in pairwise(pairs))
        return undone > _FLICKERING * sum(a != b for a, b in pairs)

    @cached_property
    def keys_come_and_go(self) -> bool:
        """Whether most keys are soon over, as orders and trips are. All would fall silent."""
        ends = [(events[0][0], events[-1][0]) for events in self.events_by_key.values()]
        if self.key and self._is_one_poll(self.key):  # unless it is a list of past installations
            return max(ends)[0] - _percentile((first for first, _ in ends), 50) > DAY
        lasting = max(1.9 * self.long_gap(), _span([*chain(*ends)]) / 2)
        return len(ends) > _FEW_VALUES and _percentile(map(_span, ends), 50) < lasting

    def most_in(self, seconds: float) -> int:
        """The most events that a key has within that time, for 999 keys in 1,000."""
        peaks = (
            max(n - bisect(events, (time - seconds, inf)) for n, (time, _) in enumerate(events, 1))
            for events in self.events_by_key.values()
        )
        return int(_percentile(peaks, 99.9))

    def _is_counter(self, path: str) -> bool:
        """A row's number or a running total goes one way, but for resets, so it has no range."""
        values = self.columns[path].values()
        if len(values) <= _FEW_VALUES or float in map(type, values):
            return False
        for pairs in (_successive(self._series(path)), list(pairwise(values))):
            rises, falls = sum(starmap(lt, pairs)), sum(starmap(gt, pairs))
            if len(pairs) > _FEW_VALUES and 50 * min(rises, falls) <= max(rises, falls):
                return True
        return False

    def can_learn(self, path: str) -> bool:
        """Whether some key has enough values for `unusual`, or will have as it goes on."""
        return not self.keys_come_and_go or max(map(len, self._series(path))) > LEARNING_POINTS

    def move_together(self, path: str, other: str) -> bool:
        """Rules on both a day's high and its close would say everything twice."""
        ours, theirs = self.columns[path], self.columns[other]
        shared = [number for number in ours if number in theirs]
        with suppress(StatisticsError, OverflowError):
            both = [ours[n] for n in shared], [theirs[n] for n in shared]
            return len(shared) > _FEW_VALUES and abs(correlation(*both)) > _CLOSELY
        return False

    def _series(self, path: str) -> list[list[Any]]:
        values = self.columns[path]
        return [[values[n] for _, n in each if n in values] for each in self.events_by_key.values()]

    @cached_property
    def events_by_key(self) -> dict[Any, list[tuple[float, int]]]:
        """Each key's events in order, as their times and numbers. With no time, all are at 0."""
        by_key, keys = defaultdict(list), self.columns.get(self.key or "", {})
        for number in self._event_times or range(self.count):
            by_key[keys.get(number)].append((self._event_times.get(number, 0), number))
        return {key: sorted(events) for key, events in by_key.items()}

    @cached_property
    def _event_times(self) -> dict[int, float]:
        return _read_times(self.columns[self.time]) if self.time else {}

    def _drop_gaps_among_numbers(self, key: str | None) -> None:
        """A table's reader takes `NA` and its like for an empty cell, so the sample does too.

        It also drops a stray text among a measure's numbers, such as a unit or `?`.
        """
        for path, values in self.columns.items():
            given = {n: v for n, v in values.items() if str(v).lower() not in NO_VALUE}
            numbers = {n: v for n, v in given.items() if not isinstance(v, str)}
            is_code = _NUMBERED_KEY.search(bare(path)) or _NO_MEASURE.search(_spaced(path))
            strays = 0 if is_code or path == key else min(_MOST_STRAYS, _SELDOM * len(given))
            if numbers and len(given) - len(numbers) <= strays:
                self.columns[path] = numbers

    def _join_clocks_with_dates(self) -> Iterator[str]:
        """A detector joins a time of day with the `date` beside it. Do so, and yield its path."""
        dates = next((each for path, each in self.columns.items() if bare(path) == "date"), {})
        for path, values in self.columns.items():
            for number in values.keys() & dates if bare(path) in _TIME_NAMES else ():
                if is_clock_alone(str(values[number])):
                    values[number] = f"{dates[number]} {values[number]}"
                    yield path

    def _complete(self, share: float = 0.95) -> list[str]:
        return [path for path, values in self.columns.items() if len(values) >= share * self.count]

    def _is_one_poll(self, path: str) -> bool:
        is_named = _NAMES_A_POLLED_THING.search(bare(path))
        return bool(is_named) and _FEW_VALUES < self._distinct[path] == self.count

    def _first_values(self, path: str) -> dict[int, Any]:
        return dict(islice(self.columns[path].items(), 50))

    def _is_time(self, path: str) -> bool:
        values = self._first_values(path)
        is_named = bare(path) in _TIME_NAMES or re.search(r"time|date|ts$|at$", bare(path))
        is_text = all(isinstance(value, str) for value in values.values())  # a number may be an id
        return bool(is_named or is_text) and len(_read_times(values)) >= 0.9 * len(values)

    def _is_epoch(self, path: str) -> bool:
        """Whether numbers with a name that says nothing, such as `t`, could be recent times."""
        values = self._first_values(path)
        recent = sum(time > _YEAR_2001 for time in _read_times(values).values())
        return recent == len(values) and not _KEY_WORDS.search(bare(path))

    def _find_row_id(self) -> str | None:
        """If the events are Debezium's changes, find the column that names the row."""
        is_flattened = self.columns.keys() & {"__op", "__deleted", "__ts_ms", "__source_ts_ms"}
        row = (path for path in self._complete() if is_flattened or path.startswith("after."))
        ids = (path for path in row if re.search(r"\b(uu|gu)?id$", _spaced(path)))
        return min(ids, key=lambda path: bare(path) not in ("id", "after.id"), default=None)

    def _find_time(self) -> str | None:
        for path in _TIMES_OF_CHANGE:
            if len(_read_times(self.columns.get(path, {}))) == self.count:
                return path
        found = {path: self._distinct[path] for path in self._complete() if path in self._times}

        if any(_has_zone(self._first_values(p)) for p in found if _SURE_TIME.fullmatch(bare(p))):
            found = {p: n for p, n in found.items() if p not in self._clocks}  # they have no zone

        def unlikeliness(path: str) -> tuple[bool, bool, int, int]:
            """An order's date of creation is the same on all of its events."""
            is_shared = 2 * found[path] < max(found.values())
            name = bare(path)
            rank = (*_TIME_NAMES, name).index(name)
            return not _SURE_TIME.fullmatch(name), is_shared, rank, -len(self.columns[path])

        return min(found, key=unlikeliness, default=None)

    def _find_id(self) -> str | None:
        """Several events can share a request's id, and all but the first would be dropped."""
        for path in self._complete():
            is_named = _ID_NAME.fullmatch(bare(path)) and path != self._row_id
            if is_named and self._distinct[path] == self._moments(path) >= 0.9 * self.count:
                return path
        return None

    def _moments(self, path: str) -> int:
        """How many different pairs a field's values make with their events' times."""
        times = self.columns.get(self.time or "", {})
        return len({(value, times.get(number)) for number, value in self.columns[path].items()})

    def _find_keys(self) -> list[str]:
        """A key is on every event, and events share it, but it has more values than a status."""

        def suitability(path: str) -> tuple[bool, bool, int, bool, int]:
            one_at_a_time = self._moments(path) >= 0.99 * len(self.columns[path])
            signs = _KEY_WORDS, _NAMES_A_THING, _NAMES_AN_ACTOR
            naming = sum(bool(sign.search(bare(path))) for sign in signs)
            is_row_id = path == self._row_id
            return is_row_id, self._is_shared(path), naming, one_at_a_time, self._distinct[path]

        def can_be_key(path: str) -> bool:
            kinds = set(map(type, values := list(self.columns[path].values())))
            is_patchy = values.count("NA") + values.count("NULL") > 0.05 * self.count
            is_lone_label = self._distinct[path] == 1 and not _KEY_WORDS.search(path.lower())
            is_serial = LEARNING_POINTS < self._distinct[path] >= 0.99 * self.count
            is_serial &= path != self._row_id and not self._is_one_poll(path)
            is_flag = {"true", "false"}.issuperset(values)
            is_prose = _percentile((len(str(v).split()) for v in values), 50) > _MOST_WORDS_IN_A_KEY
            if float in kinds or is_patchy or is_lone_label or is_serial or is_flag or is_prose:
                return False
            return str in kinds or bool(_NUMBERED_KEY.search(bare(path))) or self._has_name(path)

        def keys(share: float) -> list[str]:
            others = [path for path in self._complete(share) if path not in (self.id, *self._times)]
            return sorted(filter(can_be_key, others), key=suitability, reverse=True)

        return keys(0.95) or keys(0.8)

    def _is_likely_key(self, path: str) -> bool:
        """A field that names no thing is a key only if the events need one, and share it."""
        is_named = path == self._row_id or _NAMES_A_THING.search(bare(path))
        could_be_shared = self._is_shared(path) or self._distinct[path] <= _FEW_VALUES
        return bool(is_named) or (could_be_shared and not self._is_one_series)

    def _is_shared(self, path: str) -> bool:
        return self._distinct[path] <= 0.8 * self.count or self._is_one_poll(path)

    @cached_property
    def _is_one_series(self) -> bool:
        """Whether there is one event to each hour, day or week. Its weather is then no key."""
        gaps = [end - at for at, end in pairwise(sorted(self._event_times.values()))]
        if len(gaps) <= _FEW_VALUES or gaps.count(0) > 0.01 * len(gaps):
            return False
        return (step := mode(gaps)) >= HOUR and 2 * gaps.count(step) > len(gaps)

    def _has_name(self, path: str) -> bool:
        """Whether a number keeps company with one of many texts, as a ship's does with its name."""
        numbers = self.columns[path]
        for names in self._name_columns:
            pairs = {(numbers.get(record), name) for record, name in names.items()}
            if len(pairs) <= 1.05 * min(len(dict(pairs)), len(set(names.values()))):
                return True
        return False

    @cached_property
    def _name_columns(self) -> list[dict[int, Any]]:
        return [
            values
            for path, values in self.columns.items()
            if path not in self._times
            and _FEW_VALUES < self._distinct[path] < len(values) / 2
            and str in map(type, values.values())
        ]


def _percentile(values: Iterable[float], percent: float) -> float:
    in_order = sorted(values)
    return in_order[int(len(in_order) * percent / 100)]


def _flattened(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if not FIELD_NAME.fullmatch(name):
            continue
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        elif not isinstance(value, list) and (value := normalize(value)) is not None:
            yield f"{prefix}{name}", value


def _read_times(values: Mapping[int, Any]) -> dict[int, float]:
    """Read day and month in the order that fits more values, or else keeps them closer together."""
    readings, read = [], TimeReader().read
    for dates in _DATES:
        times = {}
        for text in set(map(str, values.values())):
            with suppress(Refusal):
                times[text] = read(dates.settled(text))
        readings.append(times)
    best = min(readings, key=lambda each: (-len(each), _span(each.values())))
    return {number: best[str(value)] for number, value in values.items() if str(value) in best}


def _has_zone(times: Mapping[int, Any]) -> bool:
    return all(re.search(r":\d\d(\.\d+)? ?(Z|[+-]\d\d:?\d\d)$", str(t)) for t in times.values())


def _are_nights(gaps: list[tuple[float, float]]) -> bool:
    """Whether the longest gaps end at one time of day, and such gaps come at least each week.

    Each gap is its length and its end, and the shortest is first.
    """
    (length, end), (_, other_end) = gaps[-2:]
    is_same_hour = abs(end - other_end) > HOUR >= abs(remainder(end - other_end, DAY))
    weeks = _span([end for _, end in gaps]) / (7 * DAY)
    are_regular = sum(2 * gap > length for gap, _ in gaps) >= weeks
    return is_same_hour and are_regular and length < _LONG_WEEKEND


def _successive(series: list[list[Any]]) -> list[tuple[Any, Any]]:
    return [pair for values in series for pair in pairwise(values)]


def _span(times: Collection[float]) -> float:
    return max(times, default=0) - min(times, default=0)


def _spaced(path: str) -> str:
    """A name as words, so that `src_port` and `srcPort` are both "src port"."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", path).strip().lower()
