"""A figure beside what it must reach."""

import math
from typing import Literal, NamedTuple

from benchmarks.engines import OURS
from benchmarks.results import Results, Sample


class Target(NamedTuple):
    what: str
    bound: Literal["at least", "at most"]
    limit: float
    unit: str
    measured: float | None
    basis: str = ""
    """What the figure was worked out from."""

    @property
    def is_met(self) -> bool:
        if self.measured is None:
            return False
        return (
            self.measured >= self.limit if self.bound == "at least" else self.measured <= self.limit
        )


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def own_figure(
    results: Results,
    what: str,
    source: tuple[str, str],
    bound: Literal["at least", "at most"],
    limit: float,
    unit: str,
) -> Target:
    """A target on one of crosswire's figures. `source` is its case and its name."""
    sample = results.sample(source[0], OURS, source[1])
    if sample is None:
        return Target(what, bound, limit, unit, None)
    return Target(what, bound, limit, unit, sample.median, spread(sample))


def ratio(top: float | None, bottom: float | None) -> float | None:
    return None if top is None or not bottom else top / bottom


def number(value: float | None) -> str:
    """To three significant digits."""
    if value is None:
        return "–"
    if value == 0:
        return "0"
    places = 2 - math.floor(math.log10(abs(value)))
    text = f"{round(value, places):,.{max(places, 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def spread(sample: Sample) -> str:
    return "1 run" if sample.runs == 1 else f"spread {sample.spread:.0%} in {sample.runs} runs"
