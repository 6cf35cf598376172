"""Scores `unusual` on the Numenta Anomaly Benchmark: `python -m tests.agents.declared.nab FILE`.

FILE is xz-compressed JSON Lines, each with a series' `points` and its labelled `windows`. The
weights are those of the benchmark's standard profile.
"""

import json
import lzma
import sys
from math import exp

from crosswire.agents import Engine

RULES = {
    "detectors": {"d": {"key": "k", "id": "id", "rules": {"r": {"type": "unusual", "field": "v"}}}}
}
FALSE_ALERT_WEIGHT = 0.11


def read_series(path):
    with lzma.open(path) as lines:
        return [json.loads(line) for line in lines]


def alerting_points(series):
    engine = Engine(RULES)
    return [
        index
        for index, (time, value) in enumerate(series["points"])
        if engine.feed({"k": "k", "id": index, "time": time, "v": value}, "d")
    ]


def _credit(position):
    """Near 1 at a window's start (-1), 0 at its end, and towards -1 after it."""
    return -1 if position >= 3 else 2 / (1 + exp(5 * position)) - 1


def raw_score(series, alerts):
    """The first alert in a window earns up to 1, and a window with none costs 1."""
    windows, unscored = series["windows"], min(int(0.15 * len(series["points"])), 750)
    earned, cost = {}, 0
    for index in (each for each in alerts if each >= unscored):
        first, last = next((w for w in reversed(windows) if w[0] <= index), (None, None))
        if first is None:
            cost -= FALSE_ALERT_WEIGHT
        elif index <= last:
            earned.setdefault(first, _credit((index - last - 1) / (last - first + 1)) / _credit(-1))
        else:
            cost += FALSE_ALERT_WEIGHT * _credit((index - last) / (last - first))
    return sum(earned.values()) - (len(windows) - len(earned)) + cost


def score(all_series):
    """0 for a detector that never alerts, and 100 for a perfect one."""
    windows = sum(len(series["windows"]) for series in all_series)
    raw = sum(raw_score(series, alerting_points(series)) for series in all_series)
    return 100 * (raw + windows) / (2 * windows)


if __name__ == "__main__":
    everything = read_series(sys.argv[1])
    print(f"{len(everything)} series, score {score(everything):.1f}")
