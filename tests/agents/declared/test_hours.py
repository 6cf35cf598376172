"""The condition `during`, and the zone in which conditions read times."""

import random
from datetime import datetime, timedelta

import pytest

from crosswire.agents import Refusal, Rulebook, RulesError
from crosswire.testing import check
from tests.agents.declared.support import declared, events

OFFICE = "Mon-Fri 09:00-17:30"


def fitting(where, *fields, timezone="UTC"):
    rules = declared({"r": {"type": "match", "where": where}}) | {"timezone": timezone}
    return [alert["events"] for alert in check("d", events(*enumerate(fields)), rules=rules)]


@pytest.mark.parametrize(
    ("hours", "inside", "outside"),
    [
        (OFFICE, "2026-03-02T09:00:00Z", "2026-03-02T08:59:59Z"),
        (OFFICE, "2026-03-06T17:29:59Z", "2026-03-06T17:30:00Z"),
        (OFFICE, "2026-03-02T20:00:00+09:00", "2026-03-07T12:00:00Z"),
        ("saturday, SUN", "2026-03-08T23:59:59Z", "2026-03-09T00:00:00Z"),
        ("Fri – Mon", "2026-03-02", "2026-03-03"),
        ("22:00-6:00", "2026-03-04T05:59:00Z", "2026-03-04T21:59:00Z"),
        ("Sun 22:00-06:00", "2026-03-02T01:00:00Z", "2026-03-01T01:00:00Z"),
        ("Tues 09:00-12:00, 14:00-24:00", "2026-03-03T23:59:00Z", "2026-03-03T13:00:00Z"),
        ([OFFICE, "Sat 10:00-12:00"], [2026, 3, 7, 11, 0], {"seconds": 1_772_884_800}),
    ],
)
def test_during_holds_from_a_spans_start_until_before_its_end(hours, inside, outside):
    sent = {"v": inside}, {"v": outside}, {}
    assert fitting({"v": {"during": hours}}, *sent) == [["e0"]]
    assert fitting({"v": {"not": {"during": hours}}}, *sent) == [["e1"]]


def test_hours_are_those_of_the_rules_zone_through_a_change_of_the_clocks():
    sent = "2026-03-27T07:30:00Z", "2026-03-30T07:30:00Z", "2026-03-27 09:15"
    assert fitting({"v": {"during": OFFICE}}, *sent, timezone="Europe/Paris") == [["e1"], ["e2"]]


def test_the_events_own_time_can_be_tested():
    assert fitting({"time": {"during": "Mon 12:00-12:01"}}, 1) == [["e0"]]
    assert fitting({"time": {"during": "Tue"}}, 1) == []


def test_random_spans_hold_for_just_their_minutes():
    chance, monday = random.Random(7), datetime.fromisoformat("2026-03-02T00:00:00Z")
    for _ in range(20):
        start = monday + timedelta(minutes=chance.randrange(7 * 1_440))
        end = start + timedelta(minutes=chance.randrange(1, 1_440))
        tried = [at - timedelta(seconds=early) for at in (start, end) for early in (1, 0)]
        where = {"v": {"during": f"{start:%a %H:%M}-{end:%H:%M}"}}
        assert fitting(where, *map(datetime.isoformat, tried)) == [["e1"], ["e2"]]


@pytest.mark.parametrize(
    "hours", ["", "9-5", "9am-5pm", "09:00-09:00", "24:00-02:00", "M-F", "Mon 9:00-9:30 Tue", 9, []]
)
def test_hours_that_cannot_be_read_are_refused_with_an_example(hours):
    with pytest.raises(RulesError, match=r"where\.v\.during: expected days, hours or both, such"):
        Rulebook(declared({"r": {"type": "match", "where": {"v": {"during": hours}}}}))


def test_a_value_that_is_no_time_is_refused():
    with pytest.raises(Refusal, match="v: expected a time"):
        fitting({"v": {"during": OFFICE}}, "soon")


@pytest.mark.parametrize("sent", ["2026-03-02T11:30:00Z", 1_772_451_000])
def test_a_compared_time_with_no_zone_is_in_the_rules_zone(sent):
    where, fields = {"v": {"above": {"field": "due"}}}, {"v": sent, "due": "2026-03-02 12:00"}
    assert fitting(where, fields, timezone="Europe/Paris") == [["e0"]]
    assert fitting(where, fields) == []
