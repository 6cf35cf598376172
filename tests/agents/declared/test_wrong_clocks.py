"""Declared rules after an event whose time is ahead of the clock."""

import json
import time

import pytest

from crosswire.agents import Engine
from crosswire.agents.rulebook import Rulebook
from tests.agents.declared.support import START, declared, events, outline
from tests.streams.runtime.driver import Driver

CHANGE = {"type": "change", "field": "v"}
HOT = {"type": "threshold", "field": "v", "above": 80}
SILENT = {"type": "silence", "after": "10m"}


def live(rule, arrivals):
    """Feed each (arrival, skew, value), and return the engine and its alerts."""
    now = START
    engine, alerts = Engine(declared({"r": rule}), clock=lambda: now), []
    sent = events(*((at + skew, value) for at, skew, value in arrivals))
    for (at, _, _), event in zip(arrivals, sent, strict=True):
        now = START + at
        alerts += engine.feed(event)
    return engine, alerts


@pytest.mark.parametrize("ahead", [5, 1_800])
@pytest.mark.parametrize(
    "rule",
    [
        HOT,
        HOT | {"quiet": "1s", "for": "1s"},
        CHANGE | {"within": "1m"},
        {"type": "count", "at_least": 2, "within": "3s", "where": {"v": 90}},
        {"type": "sequence", "within": "3s", "steps": [{"where": {"v": 90}, "times": 2}]},
        {"type": "disagreement", "field": "v", "source": "id", "within": "3s"},
    ],
)
def test_an_event_that_is_ahead_of_the_clock_does_not_silence_its_key(rule, ahead):
    engine = Engine(declared({"r": rule}), clock=lambda: START + 1)
    early, *on_time = events((ahead, 20), (0, 90), (1, 90))
    assert engine.feed(early) == []
    assert len([alert for each in on_time for alert in engine.feed(each)]) == 1


@pytest.mark.parametrize(("first", "second"), [(2, -5), (1_800, 1_790)])
def test_an_older_event_from_a_clock_that_is_always_ahead_is_late(first, second):
    engine = Engine(declared({"r": CHANGE}), clock=lambda: START)
    assert [engine.feed(each) for each in events((first, 1), (second, 2))] == [[], []]


def test_silence_is_counted_from_the_event_that_took_the_keys_time_back():
    engine = Engine(declared({"r": SILENT}), clock=lambda: START)
    assert [engine.feed(each) for each in events((1_800, 1), (0, 1))] == [[], []]
    assert engine.runner("d").restarts_clock
    assert engine.runner("d").seconds_until_timer("a", engine.rows["d"]) == 660
    assert outline(engine.advance(START + 600)) == [(600, "open")]


@pytest.mark.parametrize(
    ("rule", "values", "status"),
    [
        (HOT | {"for": "10m"}, (20, 90), "open"),
        (HOT | {"for": "10m"}, (90, 90), "open"),
        (HOT | {"quiet": "10m"}, (90, 20, 90), "open"),
        (SILENT | {"since": {"v": 1}, "where": {"v": 2}}, (0, 1), "open"),
        (SILENT | {"since": {"v": 1}, "where": {"v": 2}}, (1, 0), "open"),
        (
            {"type": "disagreement", "field": "v", "source": "id", "within": "10m"},
            (1, 2, None),
            "resolved",
        ),
    ],
)
def test_a_timer_waits_from_the_event_that_took_the_keys_time_back(rule, values, status):
    engine, _ = live(rule, [*((0, 1_800, each) for each in values[:-1]), (0, 0, values[-1])])
    wait = engine.runner("d").seconds_until_timer("a", engine.rows["d"])
    assert wait == pytest.approx(660, abs=0.01)
    assert [alert["status"] for alert in engine.advance(START + 601)] == [status]


@pytest.mark.parametrize("counted", [{}, {"distinct": "id"}, {"sum": "v"}])
def test_events_are_counted_when_one_of_a_keys_senders_is_always_ahead(counted):
    rule = {"type": "count", "at_least": 10, "within": "1m"} | counted
    _, alerts = live(rule, [(at, 3 * (at % 2), 1) for at in range(30)])
    assert [len(alert["events"]) for alert in alerts] == [10, 10, 10]


def test_a_spike_is_found_when_one_of_a_keys_senders_is_always_ahead():
    times = [*range(300), *(300 + tenth / 10 for tenth in range(300))]
    rule = {"type": "spike", "factor": 3, "within": "1m"}
    _, alerts = live(rule, [(at, 3 * (number % 2), 1) for number, at in enumerate(times)])
    assert [300 < at < 330 for at in outline(alerts)] == [True]


@pytest.mark.parametrize("ahead", [50, 100, 1_800])
def test_the_events_that_a_wrong_clock_pushed_out_of_the_windows_make_no_spike(ahead):
    rule = {"type": "spike", "factor": 2, "within": "1m"}
    assert live(rule, [(at, ahead * (at == 300), 1) for at in range(600)])[1] == []


def test_a_wrong_clock_ends_no_period():
    arrivals = [(at, 300 * (at == 60), 1) for at in range(0, 600, 10)]
    engine, _ = live({"type": "unusual", "every": "1m"}, arrivals)
    assert [count for _, count in engine.state("d", "a")["rules"]["r"]["values"]] == [6] * 8


def test_the_periods_that_a_wrong_clock_has_ended_do_not_pile_up_in_the_next():
    arrivals = [(at, 300 * (at == 0), 1) for at in range(0, 600, 10)]
    engine, _ = live({"type": "unusual", "every": "1m"}, arrivals)
    counts = [count for _, count in engine.state("d", "a")["rules"]["r"]["values"]]
    assert counts[-3:] == [6, 6, 6]


def test_a_late_event_that_begins_a_wait_finds_the_keys_time_taken_back():
    rule = SILENT | {"since": {"v": 1}, "where": {"v": 2}}
    engine, _ = live(rule, [(0, 1_800, 0), (0, 0, 0), (0, -10, 1)])
    assert engine.runner("d").seconds_until_timer("a", engine.rows["d"]) == 650


DEADLINE = SILENT | {"since": {"v": 1}, "where": {"v": 2}}


def in_backlog(rule, arrivals):
    """As `live`, in a task that reads the records long after they were sent."""
    task = Driver("d", rulebook=Rulebook(declared({"r": rule})))
    sent = events(*((at + skew, value) for at, skew, value in arrivals))
    for (at, _, _), event in zip(arrivals, sent, strict=True):
        task.process([("a", json.dumps(event))], timestamp=(START + at) * 1000)
    topics = task.commit()
    kinds = ("conflicts", "escalations")
    return [json.loads(each.value) for kind in kinds for each in topics.get(kind, [])]


@pytest.mark.parametrize(
    ("rule", "arrivals", "expected"),
    [
        (SILENT, [(0, 0, 1), (60, 3_500, 1), (120, 0, 1)], []),
        (SILENT, [(0, 0, 1), (60, 1_800, 1), (120, 1_800, 1), (180, 0, 1)], []),
        (SILENT, [(0, 0, 1), (900, 1_800, 1)], [(600, "open"), (900, "resolved")]),
        (SILENT, [(0, 1_800, 1), (700, 1_800, 1)], [(2_400, "open"), (2_500, "resolved")]),
        (DEADLINE, [(0, 0, 1), (60, 1_800, 2)], []),
        (DEADLINE, [(0, 1_800, 1), (60, 0, 2), (3_000, 0, 0)], []),
        (DEADLINE, [(0, 0, 1), (60, 1_800, 0), (700, 0, 2)], [(600, "open"), (700, "resolved")]),
        (HOT | {"for": "10m"}, [(0, 0, 90), (60, 1_800, 90), (120, 0, 20)], []),
        (CHANGE, [(0, 0, 1), (60, 1_800, 1), (120, 0, 2)], [120]),
    ],
)
def test_a_wrong_clock_ends_no_wait_whether_it_is_read_live_or_later(rule, arrivals, expected):
    alerts = live(rule, arrivals)[1]
    assert outline(alerts) == expected
    assert in_backlog(rule, arrivals) == alerts


@pytest.mark.parametrize("ahead", [3_700, 86_400, 100 * 86_400])
@pytest.mark.parametrize(
    ("rule", "values"),
    [(SILENT, (1, 1, 1, 1)), (DEADLINE, (1, 0, 0, 2)), (HOT | {"for": "10m"}, (90, 90, 90, 20))],
)
def test_a_date_that_a_live_worker_would_refuse_ends_no_wait_in_a_backlog(rule, values, ahead):
    arrivals = list(zip((0, 60, 120, 180), (0, ahead, ahead, 0), values, strict=True))
    assert in_backlog(rule, arrivals) == []


def test_a_true_silence_in_a_backlog_ends_when_the_misdated_event_arrived():
    arrivals = [(0, 0, 1), (900, 86_400, 1), (960, 0, 1)]
    assert outline(in_backlog(SILENT, arrivals)) == [(600, "open"), (900, "resolved")]


def test_an_event_that_the_clock_bears_out_keeps_its_time_though_its_timestamp_is_old():
    stamp = time.time() - START - 7_200
    alerts = in_backlog(SILENT, [(stamp - 60, 0, 1), (stamp, 7_200, 1)])
    assert [alert["status"] for alert in alerts] == ["open", "resolved"]


def test_a_date_months_ahead_makes_no_event_late_in_a_task_that_reads_it_later_still():
    arrivals = [(0, 0, 1), (60, 100 * 86_400, 1), (120, 0, 2)]
    assert outline(in_backlog(CHANGE, arrivals)) == [120]


@pytest.mark.parametrize("delay", [1, 600, 86_400])
def test_a_late_event_is_late_though_its_record_is_stamped_with_its_time(delay):
    rule = {"type": "order", "field": "v", "order": ["paid", "shipped"]}
    assert in_backlog(rule, [(delay, 0, "shipped"), (0, 0, "paid")]) == []


@pytest.mark.parametrize(
    ("rule", "arrivals", "expected"),
    [
        (CHANGE | {"within": "1h"}, [(0, 0, 1), (0, 2 * 86_400, 2)], []),
        (DEADLINE, [(0, 0, 1), (0, 10_800, 2)], [(600, "open"), (10_800, "resolved")]),
        (DEADLINE, [(0.5, -0.5, 1), (0.5, 10_799.5, 2)], [(600, "open"), (10_800, "resolved")]),
        (DEADLINE, [(0, 5, 1), (0, 10_800, 2)], [(605, "open"), (10_800, "resolved")]),
        (CHANGE | {"within": "1m"}, [(0, 600, 1), (200_000, 600, 1), (200_010, 600, 2)], [200_610]),
    ],
)
def test_an_event_keeps_its_time_when_its_records_timestamp_is_old(rule, arrivals, expected):
    """A stream processor may give its output an input's timestamp, and a clock may be slow."""
    assert outline(in_backlog(rule, arrivals)) == expected


def test_a_wrong_clock_does_not_bring_a_deadline_forward():
    engine, _ = live(DEADLINE, [(0, 0, 1), (60, 480, 0)])
    assert engine.runner("d").seconds_until_timer("a", engine.rows["d"]) == 540 + 60
