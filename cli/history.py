"""Decodes records from files or topics into events, in the order of processing."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter, sub
from pathlib import Path

from crosswire.agents.engine import Engine
from crosswire.agents.registry import STREAMS
from crosswire.agents.timer_service import CLOCK_TOLERANCE
from crosswire.cli.terminal.progress import with_progress
from crosswire.cli.terminal.text import warn
from crosswire.readers.reader import Files
from crosswire.readers.rewriting import FileRecord
from crosswire.readers.source import Line, Unreadable
from crosswire.schemas.alerts import EncodedAlert
from crosswire.schemas.errors import where_raised
from crosswire.schemas.events import Event
from crosswire.schemas.refusal import NoEvent, Refusal
from crosswire.schemas.times import DAY, HOUR, TimeReader, format_time

Origins = Iterable[tuple[str, Iterable[tuple[Line, FileRecord | Refusal]]]]
"""For each file or partition, its name and its records, numbered by line or offset."""

DecodedEvent = tuple[float, str, Event, bytes, str, Line]
"""The event's time, its detector, the event, its raw record, and its origin's name and line."""

_SHOWN_OF_A_KIND = 10
_MOST_KINDS = 20
_LEAST_LEAP = 30 * DAY
_STEPS_BEFORE_A_LEAP = 20
_LINES_TO_TELL = 10
_MOST_DISORDER = 0.05


class RefusalReport:
    """A terminal gets the first refusals of each kind, and then the 100th, the 1,000th and so on.

    A file or a pipe gets them all, so that every bad line can be found and sent again.
    """

    def __init__(self) -> None:
        self._counts: Counter[tuple[str, str] | None] = Counter()
        self._shows_all = not sys.stderr.isatty()

    def __call__(self, name: str, line: Line, refusal: Refusal) -> None:
        kind: tuple[str, str] | None = refusal.field, refusal.expected
        if kind not in self._counts and len(self._counts) >= _MOST_KINDS:
            kind = None
        count = self._counts[kind] = self._counts[kind] + 1
        if self._shows_all or count < _SHOWN_OF_A_KIND or isinstance(refusal, Unreadable):
            warn(f"{name}:{line}: {refusal}{_place_of_failure(refusal)}")
        elif str(count).rstrip("0") == "1":
            warn(f"{name}:{line}: {refusal} ({count:,} like this so far; 2> FILE lists them all)")


def _place_of_failure(refusal: Refusal) -> str:
    """Where a detector raised an exception, which a plugin's author needs."""
    if (error := refusal.__cause__) and not isinstance(error, Refusal):
        return f", at {Path(where_raised(error)).name}"
    return ""


class StreamTime:
    """How far the time of one detector's events has come, which is what fires idle keys' timers.

    One key alone cannot take it ahead of the clock, or further in one leap than a month and than
    all the events so far span. Its clock may be wrong, and every other key would seem silent.
    """

    def __init__(self, first: float) -> None:
        self.time = self._first = first
        self.stray: DecodedEvent | None = None
        """The event that made such a leap, until another key's follows it."""
        self._steps = 0
        self._times = TimeReader()

    def advance(self, entry: DecodedEvent) -> bool:
        """Take in an event that is later than `time`, and return whether that has moved."""
        time, step = entry[0], entry[0] - self.time
        if step > CLOCK_TOLERANCE and self._is_leap(time, step):
            self.stray = self.stray or entry
            if self.stray[2].key == entry[2].key:
                return False
            self.stray = None
        self.time = time
        self._steps += 1
        return True

    def _is_leap(self, time: float, step: float) -> bool:
        if step > _LEAST_LEAP and self._steps >= _STEPS_BEFORE_A_LEAP:
            return step > self.time - self._first
        return time > self._times.at_most_now(time) + CLOCK_TOLERANCE


def _misdated(entries: Sequence[DecodedEvent]) -> list[DecodedEvent]:
    """Find the events that are over an hour after all others, amid lines that are in time order.

    Near a file's end, the few lines that follow may be the late ones, so it takes a whole leap.
    """
    peaks = [each for _, run in groupby(entries, itemgetter(4)) for each in _peaks(list(run))]
    if not peaks:
        return []
    ids = {id(each) for each, _ in peaks}
    times = [each[0] for each in entries if id(each) not in ids]
    latest = max(times)
    leap = latest + max(_LEAST_LEAP, latest - min(times))
    end = max(times + [each[0] for each, is_near_end in peaks if is_near_end and each[0] <= leap])
    return [each for each, is_near_end in peaks if each[0] > (leap if is_near_end else end + HOUR)]


def _peaks(entries: Sequence[DecodedEvent]) -> list[tuple[DecodedEvent, bool]]:
    """Find the lines of one file that alone break its order, and whether each is near its end.

    The lines that follow, among them one of the same key, show when such an event arrived.
    """
    times = list(map(itemgetter(0), entries))
    falls = [at for at, fall in enumerate(map(sub, times, times[1:])) if fall > CLOCK_TOLERANCE]
    if not falls or len(falls) > _MOST_DISORDER * len(times):
        return []
    last = {each[2].key: at for at, each in enumerate(entries)}
    return [
        (entries[at], at >= len(times) - _LINES_TO_TELL)
        for at in falls
        if 0 < at < last[entries[at][2].key] and times[at - 1] - times[at + 1] <= CLOCK_TOLERANCE
    ]


class History:
    """The events to replay, stably sorted by time unless `as_given` is set.

    A refused record is reported and skipped.
    """

    def __init__(
        self,
        engine: Engine,
        origins: Origins,
        *,
        as_given: bool,
        on_refusal: Callable[[str, Line, Refusal], object] | None = None,
    ) -> None:
        self.engine = engine
        self.read = self.refused = self.ignored = 0
        self._origins = origins
        self._as_given = as_given
        self._on_refusal = on_refusal or RefusalReport()
        self.times: dict[str, StreamTime] = {}
        self.unseen_fields: dict[str, list[str]] = {}
        """The fields that each detector's rules name, and that none of its events has had."""

    def __iter__(self) -> Iterator[DecodedEvent]:
        files = self._origins if isinstance(self._origins, Files) else None
        entries = with_progress(
            self._decoded(), "reading", lambda _: files.fraction_read() if files else None
        )
        if self._as_given:
            return iter(entries)
        in_order = list(entries)
        self._refuse_misdated(in_order)
        in_order.sort(key=itemgetter(0))
        return iter(with_progress(in_order, "running", lambda done: done / len(in_order)))

    def alerts(
        self, until: float | None = None
    ) -> Iterator[tuple[DecodedEvent | None, Sequence[EncodedAlert]]]:
        """Process every event, and yield the alerts with their event, or with None for timers.

        A detector's timers fire as the time of its events passes, up to its last event or `until`.
        Events that are not sorted say nothing of other keys' time, so those keys wait for the end.
        """
        process, fire_timers = self.engine.process, self.engine.fire_timers
        unseen, is_sorted = self.unseen_fields, not self._as_given
        for entry in self:
            time, detector = entry[0], entry[1]
            if unseen.get(detector, True):
                self._note_fields(detector, entry[2])
            if until is not None and time > until:
                continue
            if self.advance(entry) and is_sorted and (alerts := fire_timers(detector, time)):
                yield None, alerts
            try:
                alerts = process(detector, entry[2])
            except Refusal as refusal:
                self.refuse(entry[4], entry[5], refusal)
                continue
            if alerts:
                yield entry, alerts
        for detector, reached in self.times.items():
            if alerts := fire_timers(detector, reached.time if until is None else until):
                yield None, alerts

    def advance(self, entry: DecodedEvent) -> bool:
        """Return whether an event moves its detector's time on."""
        if reached := self.times.get(entry[1]):
            return entry[0] > reached.time and reached.advance(entry)
        self.times[entry[1]] = StreamTime(entry[0])
        return True

    def refuse(self, name: str, line: Line, refusal: Refusal) -> None:
        if isinstance(refusal, NoEvent):
            self.ignored += 1
        else:
            self.refused += 1
            self._on_refusal(name, line, refusal)

    def counts(self) -> dict[str, int]:
        counts = {"read": self.read, "refused": self.refused, "duplicate": 0, "late": 0}
        counts |= {"unparsed": 0, "ignored": self.ignored}
        for runner in self.engine.runners.values():
            for outcome in counts.keys() & runner.outcomes:
                counts[outcome] += runner.outcomes[outcome]
        return counts

    def _refuse_misdated(self, entries: list[DecodedEvent]) -> None:
        """A live worker would refuse them. Sorted to the end, they would make keys seem silent."""
        for detector, runner in self.engine.runners.items():
            if detector in STREAMS or not runner.sets_timers:
                continue
            if misdated := _misdated([each for each in entries if each[1] == detector]):
                field = self.engine.rulebook.streams[detector].time_field
                expected = "a time that fits the lines around it (if it is right, move the line)"
                for time, *_, name, line in misdated:
                    self.refuse(name, line, Refusal.of(field, expected, format_time(time)))
                gone = set(map(id, misdated))
                entries[:] = [each for each in entries if id(each) not in gone]

    def _note_fields(self, name: str, event: Event) -> None:
        id = self.engine.rulebook.declarations.get(name, {}).get("id")
        if not (unseen := self.unseen_fields.get(name)):
            unseen = [*self.engine.runner(name).detector.fields_in_rules, *filter(None, [id])]
        seen = {*getattr(event, "fields", ()), id if event.id != event.digest else None}
        self.unseen_fields[name] = [path for path in dict.fromkeys(unseen) if path not in seen]

    def _decoded(self) -> Iterator[DecodedEvent]:
        decode = self.engine.decode
        for name, records in self._origins:
            for line, record in records:
                self.read += 1
                if isinstance(record, Refusal):
                    self.refuse(name, line, record)
                    continue
                stream, raw = record
                try:
                    detector, event = decode(raw, stream)
                except Refusal as refusal:
                    self.refuse(name, line, refusal)
                    continue
                yield event.time, detector, event, raw, name, line
