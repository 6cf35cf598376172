"""What declared rules say, how they read values, and how their state is bounded."""

import pytest

from crosswire.agents import Engine, Refusal, Rulebook
from crosswire.testing import run
from tests.agents.declared.support import START, alerts_of, declared, events, outline

CHANGE = {"type": "change", "field": "v"}
HOT = {"type": "threshold", "field": "v", "above": 80}
SILENT = {"type": "silence", "after": "10m"}


@pytest.mark.parametrize(
    ("rule", "timed", "reason"),
    [
        (CHANGE, [(0, "FR"), (5, "DE")], "v went from FR to DE."),
        (
            CHANGE | {"by": "30%", "within": "1h"},
            [(0, 200), (90, 50)],
            "v went from 200 to 50 (-75%) in 1 minute 30 seconds.",
        ),
        (CHANGE | {"by": 15}, [(0, 11.7), (1, -6.6)], "v went from 11.7 to -6.6."),
        (CHANGE | {"by": 0.2}, [(0, 0.1), (1, 0.3)], "v went from 0.1 to 0.3 (+200%)."),
        (
            CHANGE | {"from": False, "to": [True]},
            [(0, "False"), (1, True)],
            "v went from false to true.",
        ),
        (
            {"type": "order", "field": "v", "order": ["paid", "shipped"]},
            [(0, "shipped"), (1, "paid")],
            "v went back to paid after shipped.",
        ),
        (
            {"type": "disagreement", "field": "v", "source": "s", "within": "1m"},
            [(0, {"v": 3, "s": "shop"}), (1, {"v": 5, "s": "depot"})],
            "Sources disagree on v: 3 from shop and 5 from depot.",
        ),
        (
            {"type": "new", "field": "v"},
            [(0, 1), (1, 2)],
            "v is 2 for the first time, after 1 other value.",
        ),
        (
            {"type": "match", "where": {"v": {"contains": "oo"}}},
            [(0, "root")],
            "An event came with v root.",
        ),
        (HOT | {"for": "5m"}, [(0, 81.5)], "v is 81.5, above 80 for 5 minutes."),
        (
            {"type": "count", "distinct": "v", "at_least": 2, "within": "1h"},
            [(0, "FR"), (1, "DE")],
            "v had 2 different values (FR and DE) within 1 hour.",
        ),
        (
            {"type": "count", "sum": "v", "at_least": 0.8, "within": "2d"},
            [(0, 0.1), (1, "0.7")],
            "v added up to 0.8 over 2 events within 2 days.",
        ),
        (
            {"type": "spike", "field": "v", "factor": 0.5, "within": "10s"},
            [(0, 10), (10, 10), (20, 4)],
            "The mean of v fell from 10 to 4, from one window of 10 seconds to the next.",
        ),
        (
            {
                "type": "sequence",
                "within": "1m",
                "steps": [{"where": {"v": "no"}, "times": 2}, {"where": {"v": "ok"}}],
            },
            [(0, "no"), (1, "no"), (9, "ok")],
            "Events came with v no 2 times, then v ok, within 9 seconds.",
        ),
        (
            SILENT | {"since": {"v": "paid"}, "where": {"v": "shipped"}},
            [(0, "paid")],
            "No event with v shipped has come for 10 minutes since one with v paid.",
        ),
    ],
)
def test_a_rule_with_no_reason_writes_one(rule, timed, reason):
    assert [alert["reason"] for alert in alerts_of(rule, *timed, until=601)][:1] == [reason]


def test_a_reason_names_the_key_the_detail_and_included_fields_and_their_text_stays_text():
    rule = CHANGE | {
        "reason": "{{{k}}}: {previous} to {v} at {shop.name}",
        "include": ["shop.name"],
    }
    [alert] = alerts_of(rule, (0, "{key}"), (1, {"v": "\\1", "shop": {"name": "{time}"}}))
    assert alert["reason"] == "{a}: {key} to \\1 at {time}"
    assert (alert["detail"]["fields"], alert["events"]) == ({"shop.name": "{time}"}, ["e0", "e1"])


@pytest.mark.parametrize("rule", [SILENT, HOT | {"for": "10m"}])
def test_a_timers_alert_has_the_last_included_values_of_the_events_that_the_rule_looked_at(rule):
    rule = rule | {"where": {"v": 90}, "include": ["ship", "port"], "reason": "{ship} at {port}"}
    [alert] = alerts_of(
        rule,
        (10, {"v": 90, "ship": "Dawn", "port": "Cork"}),
        (20, {"v": 90, "port": "Brest"}),
        (30, {"v": 0, "ship": "of another kind"}),
        (5, {"v": 90, "ship": "late"}),
        until=3_600,
    )
    assert alert["reason"] == "Dawn at Brest"
    assert alert["detail"]["fields"] == {"ship": "Dawn", "port": "Brest"}


def test_a_match_with_no_reason_names_its_included_fields():
    rule = {"type": "match", "where": {"v": 1}, "include": ["user", "absent"]}
    [alert] = alerts_of(rule, (0, {"v": 1, "user": "root"}))
    assert alert["reason"] == "An event came with v 1; user is root."
    assert alert["detail"]["fields"] == {"v": 1, "user": "root"}


@pytest.mark.parametrize(
    ("one", "other", "differ"),
    [
        (42, "42.0", False),
        (" FR ", "FR", False),
        (True, "TRUE", False),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}, False),
        (1, None, False),
        (1, "", False),
        (True, 1, True),
        ("007", 7, True),
        (10**30, 10**30 + 1, True),
        ("x" * 5_000 + "a", "x" * 5_000 + "b", True),
    ],
)
def test_values_are_compared_as_people_mean_them(one, other, differ):
    assert bool(alerts_of(CHANGE, (0, {"v": one}), (1, {"v": other}))) == differ


@pytest.mark.parametrize(
    ("condition", "fitting", "others"),
    [
        (["a", 2], ["a", "2", [2]], ["b", [3], None]),
        ({"not": "a"}, ["b"], ["a", None]),
        ({"not": {"starts_with": ["10.", "127."]}}, ["8.8.8.8"], ["10.0.0.1", None]),
        ({"at_least": 1, "below": 3}, [1, "2.5"], [0, 3, None]),
        ([{"at_most": 0}, {"above": 9}], [0, 10], [9]),
        ({"contains": "adm"}, ["sysadmin", ["adm"]], ["ADM", ["admin"]]),
        ({"ends_with": [".exe", "0"]}, ["a.exe", "1.10", 20], ["a.exe.txt", "1.01", None]),
        ({"starts_with": ["+44", "1.0"]}, ["+447700900123", "1.0", "1.00"], ["447700", 1]),
        ([{"above": 5}, "n/a"], [6, "n/a"], [5]),
        ({"exists": False}, [None, ""], [0, False]),
    ],
)
def test_where_takes_values_lists_and_operators(condition, fitting, others):
    alerts = alerts_of({"type": "match", "where": {"v": condition}}, *enumerate(fitting + others))
    assert outline(alerts) == list(range(len(fitting)))


@pytest.mark.parametrize(
    ("condition", "fitting", "others"),
    [
        ({"field": "w"}, [("a", "a"), ("2", 2), (["a", "b"], "b")], [("a", "b"), (None, None)]),
        ({"not": {"field": "w"}}, [("a", "b")], [("a", "a"), ("a", None), (None, "b")]),
        ({"above": {"field": "w"}}, [(10, "9"), ([1, 3], 2)], [(2, 2), (2, None), (None, 2)]),
        (
            {"below": {"field": "w"}},
            [("2026-03-02T10:00+02:00", "2026-03-02T09:00Z"), (START * 1000, "2026-03-03")],
            [("2026-03-02T10:00Z", "2026-03-02T11:00+02:00")],
        ),
        ({"field": "w"}, [("a", ["a", "b"]), ([1, 2], ["2", 3])], [("a", []), ([None], [None])]),
        ({"not": {"field": "w"}}, [("c", ["a", "b"])], [("a", ["a", "b"]), (["a"], ["a"])]),
        (
            {"above": {"field": "w"}},
            [("2026-03-02T10:00+09:00", "2026-03-02 09:00")],
            [("2026-03-02T10:00-05:00", "2026-03-02 11:00")],
        ),
        (
            {"above": {"field": "w"}},
            [({"$date": "2026-03-02T10:00Z"}, "2026-03-02"), ({"seconds": 9}, {"seconds": 8})],
            [({"$date": "2026-03-02T10:00Z"}, {"$date": "2026-03-02T11:00Z"})],
        ),
    ],
)
def test_where_compares_a_field_with_another_if_both_are_there(condition, fitting, others):
    pairs = [{"v": v, "w": w} for v, w in fitting + others]
    alerts = alerts_of({"type": "match", "where": {"v": condition}}, *enumerate(pairs))
    assert outline(alerts) == list(range(len(fitting)))
    assert list(alerts[0]["detail"]["fields"]) == ["v", "w"]


def test_a_reason_says_that_a_field_equals_another():
    where = {"v": {"field": "w"}, "w": {"at_most": {"field": "v"}}}
    rule = {"type": "count", "at_least": 2, "within": "1h", "where": where}
    [alert] = alerts_of(rule, (0, {"v": 1, "w": 1}), (1, {"v": 2, "w": 2}))
    assert "with v equal to its w and w at most its v" in alert["reason"]


def test_a_change_can_be_held_against_the_previous_value_that_the_event_states():
    rule = CHANGE | {"from": {"not": {"field": "was"}}}
    sent = (0, 5), (1, {"v": 7, "was": 5}), (2, {"v": 9, "was": 6}), (3, 4)
    assert outline(alerts_of(rule, *sent)) == [2]


@pytest.mark.parametrize(
    ("v", "w", "message"),
    [
        (5, "none", 'w: expected a number, got "none"'),
        (5, "2026-03-02", "v: expected a time"),
        (5, [1, 2], "w: expected a number"),
        ("2026-03-02", {"a": 1, "b": 2}, "w: expected a time"),
        ("03/04/2026", "05/04/2026", "v: expected a time in ISO 8601"),
        ("2026-03-02", "0001-01-01", "w: expected a time from the year 1900 on"),
    ],
)
def test_fields_that_cannot_be_compared_are_refused_by_name(v, w, message):
    engine = Engine(declared({"r": {"type": "match", "where": {"v": {"above": {"field": "w"}}}}}))
    with pytest.raises(Refusal, match=message):
        engine.feed(*events((0, {"v": v, "w": w})))


def test_a_value_that_a_rule_cannot_use_is_refused_by_name_and_changes_no_rule():
    engine = Engine(declared({"moved": CHANGE, "hot": HOT}))
    first, bad = events((0, 20), (1, "warm"))
    engine.feed(first)
    before = engine.state("d", "a")
    with pytest.raises(Refusal, match='v: expected a number, got "warm"'):
        engine.feed(bad)
    assert engine.state("d", "a") == before


def test_a_dotted_path_goes_into_objects_or_is_a_column_and_several_fields_make_one_key():
    rules = declared(
        {"r": CHANGE | {"field": "geo.country"}}, key=["card.id", "shop"], time="at.utc"
    )
    nested = {"card": {"id": 7}, "shop": "a/b", "at": {"utc": START}, "geo": {"country": "FR"}}
    flat = {"card.id": "7", "shop": "a/b", "at.utc": "2026-03-02T12:00:01Z", "geo.country": "DE"}
    assert [alert["key"] for alert in run("d", [nested, flat], rules=rules)] == ["7/a\\/b"]
    with pytest.raises(Refusal, match=r"card\.id: expected the event's key"):
        run("d", [nested | {"card": {}}], rules=rules)


def test_without_an_id_every_record_counts():
    rules = declared({"r": {"type": "count", "at_least": 2, "within": "1s"}})
    twice = events((0, 1)) * 2
    assert run("d", twice, rules=rules) == []
    del rules["detectors"]["d"]["id"]
    assert len({alert["id"] for alert in run("d", twice * 2, rules=rules)}) == 2


def test_quiet_holds_back_alerts_and_a_silence_that_outlasts_it_is_raised_then():
    values = [(0, 1), (1, 2), (60, 3), (61, 4)]
    assert outline(alerts_of(CHANGE | {"quiet": "1m"}, *values)) == [1, 61]
    alerts = alerts_of(SILENT | {"quiet": "1h"}, (0, 1), (700, 1), until=9_000)
    assert outline(alerts) == [(600, "open"), (700, "resolved"), (4_200, "open")]


def test_an_answer_that_arrives_out_of_order_raises_no_silence():
    rule = SILENT | {"since": {"v": "paid"}, "where": {"v": "shipped"}}
    assert alerts_of(rule, (5, "shipped"), (0, "paid"), until=9_000) == []
    assert alerts_of(rule, (0, "paid"), (9, "viewed"), (5, "shipped"), until=9_000) == []


def test_a_steady_stream_is_no_spike_even_past_the_limit_of_exact_times():
    rules = declared({"r": {"type": "spike", "factor": 1.5, "within": "10m"}})
    steady = [(n / 2, 1) for n in range(4_000)]
    burst = [(2_000 + n / 100, 1) for n in range(1_000)]
    [alert] = run("d", events(*steady, *burst), rules=rules)
    assert 2_005 < outline([alert])[0] < 2_007


def test_a_keys_state_stops_growing():
    window = {"within": "1d"}
    engine = Engine(
        declared(
            {
                "sum": {"type": "count", "sum": "v", "at_least": 1e12, **window},
                "spike": {"type": "spike", "factor": 9, **window},
                "sources": {"type": "disagreement", "field": "k", "source": "v", **window},
            },
            id=None,
        )
    )
    for event in events(*((n, n) for n in range(1_500))):
        engine.feed(event)
    assert sum(map(len, engine.rows["d"].by_key["a"].values())) < 8_000


def test_a_key_goes_when_no_rule_needs_it_and_stays_while_a_case_is_open():
    engine = Engine(declared({"hot": HOT}))
    cool, hot = events((0, 20), (0, {"k": "b", "v": 90}))
    engine.feed(cool), engine.feed(hot)
    assert engine.advance(START + 10**6) == []
    assert engine.state("d", "a") is None
    assert outline(engine.feed(hot | {"v": 0, "id": "e2", "time": START + 10**7})) == [
        (10**7, "resolved")
    ]
    engine.advance(START + 2 * 10**7)
    assert engine.state("d", "b") is None


def test_history_with_long_gaps_can_be_sent_again():
    sent = events((0, 90), (10**6, 0), (2 * 10**6, 90), (3 * 10**6, 0))
    rules = declared({"r": {"type": "match", "where": {"v": 90}}})
    assert outline(run("d", sent * 2, rules=rules)) == [0, 2 * 10**6]


def test_changing_one_rule_restarts_that_rule_alone_and_resolves_its_case():
    engine = Engine(declared({"moved": CHANGE, "hot": HOT, "quiet": SILENT}))
    first, second = events((0, 90), (1, 91))
    engine.feed(first)
    engine.change_rules(
        declared({"moved": CHANGE | {"severity": "info"}, "hot": HOT | {"above": 85}})
    )
    assert [(a["type"], a["status"], a["detail"].get("because")) for a in engine.feed(second)] == [
        ("hot", "resolved", "rules_changed"),
        ("moved", "noted", None),
        ("hot", "open", None),
    ]
    assert engine.advance(START + 9_000) == []


def test_adding_a_detector_changes_no_other_detectors_version():
    one = declared({"r": CHANGE})
    two = {"detectors": one["detectors"] | {"e": {"key": "k", "rules": {"r": HOT}}}}
    assert Rulebook(one).version_of("d") == Rulebook(two).version_of("d")
    assert Rulebook(two).version_of("finance") == Rulebook().version_of("finance")
    assert Rulebook(declared({"r": HOT})).version_of("d") != Rulebook(one).version_of("d")


def test_each_rule_says_why_it_did_not_fire():
    engine, lines = Engine(declared({"moved": CHANGE | {"where": {"s": 1}}, "hot": HOT})), []
    engine.runner("d").context.why = lines.append
    engine.feed(events((0, 20))[0])
    assert lines == ["moved: `where` does not fit: s is nothing", "hot: 20 is not above 80"]


def test_a_case_that_still_holds_when_the_quiet_ends_is_opened_then():
    hot = alerts_of(HOT | {"for": "5s", "quiet": "30s"}, (0, 90), (6, 0), (7, 90), until=999)
    assert outline(hot) == [(5, "open"), (6, "resolved"), (35, "open")]
    rule = {"type": "disagreement", "field": "v", "source": "s", "within": "1m", "quiet": "30s"}
    timed = [(at, {"s": s, "v": v}) for at, (s, v) in enumerate(["a1", "b2", "b1", "b2"])]
    assert outline(alerts_of(rule, *timed, until=50)) == [
        (1, "open"),
        (2, "resolved"),
        (31, "open"),
    ]


def test_a_late_event_counts_in_its_own_window_when_only_other_events_have_moved_on():
    rule = {"type": "count", "at_least": 2, "within": "60s", "where": {"v": "shop"}}
    assert outline(alerts_of(rule, (0, "shop"), (61, "online"), (58, "shop"))) == [58]


@pytest.mark.parametrize("name", ["orderStatus", "orderstatus", "order_status", "ORDERSTATUS"])
def test_a_field_is_found_in_its_usual_spellings_as_it_is_in_a_file(name):
    assert len(alerts_of(CHANGE | {"field": "orderStatus"}, (0, {name: 1}), (1, {name: 2}))) == 1


def test_a_rule_can_ask_for_a_field_of_the_envelope():
    [data] = events((0, 1))
    event = {"specversion": "1.0", "id": "c", "source": "/s", "type": "paid", "data": data}
    rules = declared({"r": {"type": "match", "where": {"type": "paid", "v": 1}}})
    assert len(run("d", [event], rules=rules)) == 1


def test_with_no_key_all_events_are_one_series_and_a_blank_key_is_refused():
    sent = events((0, {"k": "a", "v": 1}), (1, {"k": " ", "v": 2}))
    assert [alert["key"] for alert in run("d", sent, rules=declared({"r": CHANGE}, key=[]))] == [
        "d"
    ]
    with pytest.raises(Refusal, match="k: expected the event's key"):
        run("d", sent, rules=declared({"r": CHANGE}))


def test_the_reason_that_a_rule_writes_ends_with_the_included_fields():
    rule = {"type": "silence", "after": "1m", "include": ["name", "site", "absent"]}
    (alert,) = alerts_of(rule, (0, {"name": "Oper", "site": 7}), until=60)
    assert alert["reason"] == "No event has come for 1 minute; name is Oper and site is 7."


def test_order_alerts_once_on_each_move_to_a_value_that_is_behind():
    rule = {"type": "order", "field": "v", "order": list("abc")}
    assert [alert["reason"] for alert in alerts_of(rule, *enumerate("caabacb"))] == [
        "v went back to a after c.",
        "v is b, still behind c.",
        "v went back to a after c.",
        "v went back to b after c.",
    ]


def polled(*batches):
    return [(60 * minute, value) for minute, batch in enumerate(batches) for value in batch]


@pytest.mark.parametrize(
    ("settings", "odd"), [({"factor": 0.5}, [5]), ({"factor": 2, "field": "v"}, [30] * 5)]
)
def test_a_spike_is_judged_on_whole_batches(settings, odd):
    rule, usual = {"type": "spike", "within": "1m"} | settings, [21, 1, 1, 1, 1]
    assert alerts_of(rule, *polled(*[usual] * 8)) == []
    assert outline(alerts_of(rule, *polled(*[usual] * 4, odd, odd, odd))) == [300]


@pytest.mark.parametrize(
    ("settings", "reports", "expected"),
    [
        ({}, [(0, "x", 1), (1, "y", 1), (100, "x", 2), (105, "y", 2), (200, "x", 2)], []),
        ({}, [(0, "x", 1), (1, "y", 2), (5, "y", 3)], [(11, "open"), (300.001, "resolved")]),
        (
            {},
            [(0, "x", 1), (1, "y", 2), (50, "x", 2), (51, "y", 3), (100, "x", 3)],
            [(11, "open"), (110, "resolved")],
        ),
        ({}, [(0, "x", 1), (295, "y", 2)], []),
        (
            {"quiet": "100s"},
            [(0, "x", 1), (0, "y", 2), (20, "y", 1), (40, "y", 2), (200, "x", 2)],
            [(10, "open"), (30, "resolved"), (110, "open"), (210, "resolved")],
        ),
    ],
)
def test_a_disagreement_turns_only_once_that_has_lasted(settings, reports, expected):
    rule = {"type": "disagreement", "field": "v", "source": "s", "within": "5m", "for": "10s"}
    timed = [(at, {"s": source, "v": value}) for at, source, value in reports]
    assert outline(alerts_of(rule | settings, *timed, until=1_000)) == expected


def test_a_disagreement_without_for_keeps_the_slot_of_its_stored_state():
    rule = {"type": "disagreement", "field": "v", "source": "s", "within": "5m"}
    assert Engine(declared({"r": rule})).runner("d").detector.declared["r"].slot == "r:cc6ae8be"


def test_a_detector_with_no_key_reads_the_data_of_a_cloud_event():
    engine = Engine(declared({"r": {"type": "match", "where": {"v": 1}}}, key=[]))
    envelope = {"specversion": "1.0", "id": "1", "source": "s", "type": "t", "data": {"v": 1}}
    assert len(engine.feed(envelope | {"time": "2026-03-02T09:00:00Z"}, "d")) == 1


def test_a_reason_reads_as_a_sentence_with_a_condition_on_text():
    where = {"v": {"starts_with": "a", "not": {"contains": "z"}}}
    [alert] = alerts_of(
        {"type": "count", "at_least": 1, "within": "1m", "where": where}, (0, "abc")
    )
    said = "1 event came with v starting with a and not containing z within 1 minute."
    assert alert["reason"] == said
