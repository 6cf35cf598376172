import json
import sys
from pathlib import Path

import msgspec
import pytest

from benchmarks.workloads.hunts import events as workload
from crosswire.agents import Engine
from crosswire.schemas.refusal import Refusal
from crosswire.schemas.times import format_time
from tests.agents.hunts.support import (
    START,
    Game,
    brief,
    ended,
    evidence,
    hunt,
    match_ended,
    saw,
    started,
)

RED = evidence("prism", "aggressive-red")


def test_the_end_resolves_open_conflicts_and_drops_everything_without_ending_a_hunt():
    game = Game(started("Demon"), RED, evidence("emf", 5, "e2"), *hunt("passive"))
    alerts = game.play(saw("a", "aggressive", "h2"), match_ended())
    assert brief(alerts) == [
        ("prism_vs_behavior", "resolved", "CONTESTED"),
        ("emf_vs_entity", "resolved", "CONTESTED"),
    ]
    assert [(each["detail"]["because"], each["detail"]["audience"]) for each in alerts] == [
        ("match_ended", "players"),
        ("match_ended", "server"),
    ]
    assert game.view == {
        "ended": format_time(START + 8),
        "entity_known": False,
        "evidence": [],
        "hunts": [],
    }
    assert (game.engine.expire("hunts", "m"), game.rows) == ([], {})


def test_a_later_event_starts_a_new_match():
    game = Game(started("Demon"), *hunt("passive"), match_ended())
    assert game.play(RED, evidence("emf", 5, "e2")) == []


def test_an_end_sent_again_spares_the_next_match():
    end = match_ended(at=2)
    game = Game(RED, end, RED, *hunt("passive"))
    assert (game.play(end), game.states) == ([], {"e1": "CONTESTED"})


def test_an_end_that_arrives_after_later_events_still_ends_its_match():
    game = Game(RED, *hunt("passive"))
    assert (len(game.play(match_ended(at=1))), game.states) == (1, {})


def timed(events, start):
    return [{**event, "at": start + second} for second, event in enumerate(events)]


PLAYED = [started("Demon"), RED, *hunt("passive"), match_ended()]


@pytest.mark.parametrize("gap", [len(PLAYED) - 1, 60, 30 * 86_400])
def test_an_ended_match_sent_again_raises_nothing_and_spares_the_rematch(gap):
    first, rematch = timed(PLAYED, 0), timed(PLAYED, gap)
    game = Game(*first)
    assert game.play(*first) == []
    assert brief(game.play(*rematch[:-1])) == brief(game.alerts[:-1])
    assert (game.play(*first[-2:], *first), game.states) == ([], {"e1": "CONTESTED"})
    assert brief(game.play(rematch[-1])) == brief(game.alerts[-1:])


def test_a_match_that_a_gap_expired_is_not_played_again():
    first = timed(PLAYED[:-1], 0)
    game = Game(*first, started("Mare", at=30 * 86_400))
    assert (game.play(*first), game.states) == ([], {})


def test_an_event_that_arrives_after_its_match_has_ended_stays_out_of_the_rematch():
    game = Game(*timed(PLAYED, 0), {**RED, "at": 60})
    assert game.play(saw("c", "passive", at=2), ended(at=3)) == []
    assert (game.view["hunts"], game.outcomes["late"]) == ([], 2)


@pytest.mark.parametrize("rematch_has_begun", [False, True])
def test_a_last_hunt_that_is_reported_after_the_end_contests_nothing_in_the_rematch(
    rematch_has_begun,
):
    last_hunt, start = timed(hunt("passive"), 90), started("Shade", at=200)
    game = Game(started("Demon", at=0), match_ended(at=100))
    order = [start, *last_hunt] if rematch_has_begun else [*last_hunt, start]
    assert game.play(*order, {**RED, "at": 210}) == []
    assert (game.view["hunts"], game.outcomes["late"]) == ([], 3)


def test_an_end_dated_tomorrow_spares_a_rematch_that_has_no_start():
    game = Game(RED, match_ended(at=86_400), RED, *hunt("passive"))
    assert game.states == {"e1": "CONTESTED"}


def test_a_rematch_that_has_a_start_loses_nothing_to_an_end_whose_clock_is_ahead():
    rematch = timed([started("Shade"), RED, *hunt("passive")], 100)
    game = Game(started("Demon", at=0), match_ended(at=400), *rematch)
    assert (game.states, "late" in game.outcomes) == ({"e1": "CONTESTED"}, False)


@pytest.mark.parametrize("is_restored", [False, True])
def test_a_full_match_takes_only_its_end_and_then_makes_room(is_restored):
    second_end = ended(at=50)
    events = [started("Demon"), evidence("prism", "star"), RED, *hunt("passive"), second_end]
    game = Game(*events, second_end, events[0] | {"at": 1}, rules={"hunts": {"most_events": 8}})
    if is_restored:
        game.engine.rows["hunts"].cached.clear()
    game.play(saw("c", "passive"))
    rows = game.rows
    with pytest.raises(Refusal, match=r"expected match_ended.*hunts\.most_events \(8\)"):
        game.play(saw("d", "passive"))
    assert game.rows == rows
    assert [each["status"] for each in game.play(match_ended())] == ["resolved"]
    game.play(RED)
    assert game.states == {"e1": "UNVERIFIED"}


def test_the_last_ten_thousand_events_of_ended_matches_are_remembered_in_bounded_space():
    matches = [
        timed([*(saw(f"w{n}", "passive") for n in range(248)), ended(), match_ended()], 300 * m)
        for m in range(50)
    ]
    game = Game(*(event for match in matches for event in match))
    assert game.play(*matches[-40], *matches[-1]) == []
    assert sum(map(len, game.rows.values())) < 90_000


@pytest.mark.parametrize("ahead", [2, 86_400])
@pytest.mark.parametrize("which", range(len(PLAYED)))
def test_one_event_dated_ahead_costs_no_alert(which, ahead):
    events = [*timed(PLAYED, 0), *timed(PLAYED, len(PLAYED))]
    expected = brief(Game(*events).alerts)
    events[which]["at"] += ahead
    game = Game(*events)
    assert brief(game.alerts) == expected
    assert game.outcomes.get("late", 0) <= (1 if ahead == 2 else 0)


def test_a_reading_or_an_entity_dated_tomorrow_can_be_corrected_today():
    game = Game(started("Demon", at=86_400), evidence("emf", 4, at=86_400), evidence("emf", 5))
    assert game.states == {"e1": "CONTESTED"}
    assert brief(game.play(started("Shade")))[-1] == ("evidence_verified", "noted", "VERIFIED")


def test_the_board_gives_the_reason_for_the_corrected_reading():
    game = Game(RED, *hunt("passive"), evidence("prism", "star"))
    [card] = game.view["evidence"]
    assert card["reason"].startswith("Prism showed star, but two witnesses saw slow")


def test_the_view_tells_the_authority_from_a_player_of_the_same_name():
    game = Game(saw("server", "mobile"), saw("server", "passive", authoritative=False))
    [shown] = game.view["hunts"]
    assert shown["votes"] == {"server": "passive", "server (authoritative)": "mobile"}
    assert shown["authoritative"] == "server (authoritative)"


def test_the_server_of_a_stored_match_keeps_its_authority_and_can_be_corrected():
    game = Game()
    for id, witness, speed in ("o1", "server", 5.0), ("o2", "a", 3.0), ("o3", "b", 3.0):
        row = ["0" * 15 + id[1], float(START), "h1", witness, speed, 0.5, None, None]
        game.engine.rows["hunts"].load("m", f"observation/{id}", msgspec.msgpack.encode(row))
    assert brief(game.play(ended())) == [("hunt_behavior", "noted", "mobile")]
    demoted = saw("server", "mobile", id="o1", authoritative=False)
    assert brief(game.play(demoted)) == [("hunt_behavior", "noted", "territorial")]
    view = game.view
    game.engine.rows["hunts"].drop_cached()
    assert game.view == view


def test_a_long_match_is_restored_with_its_corrections_and_goes_on_where_it_stopped():
    def said(category):
        return [saw(f"w{n}", category, id=f"o{n}") for n in range(100)]

    live, restored = (Game(*said("passive"), *said("mobile")) for _ in range(2))
    restored.engine.rows["hunts"].drop_cached()
    for game in live, restored:
        [alert] = game.play(saw("late", "passive"), ended())
        assert alert["detail"]["votes"] == {"mobile": 100, "passive": 1}
    assert restored.rows == live.rows


@pytest.mark.parametrize(("rules", "idle"), [({}, 7 * 86_400), ({"idle_days": 0.5}, 43_200)])
def test_an_idle_match_expires_at_its_last_event_plus_the_period(rules, idle):
    last = saw("a", "mobile", "h2", at=500, id="last")
    game = Game(last, RED, *hunt("passive"), rules={"hunts": rules})
    [alert] = game.engine.expire("hunts", "m")
    assert (alert["time"], alert["cause"]) == (format_time(START + 500 + idle), "last")
    assert (alert["detail"]["because"], alert["detail"]["state"]) == ("expired", "CONTESTED")
    assert game.rows == {}


def test_the_view_has_the_board_and_the_hunts_and_not_the_entity():
    opening = {"kind": "hunt_started", "hunt": "h2"}
    view = Game(started("Wraith"), RED, *hunt("passive"), opening).view
    assert [(each["id"], each["implies"], each["state"]) for each in view["evidence"]] == [
        ("e1", "aggressive", "CONTESTED")
    ]
    assert [(each["hunt"], each["category"], each["votes"]) for each in view["hunts"]] == [
        ("h1", "passive", {"a": "passive", "b": "passive"}),
        ("h2", None, {}),
    ]
    assert "wraith" not in json.dumps(view).lower()


@pytest.mark.parametrize(
    ("before", "event", "line"),
    [
        ([], saw("a", "mobile"), "guarding: not territorial, since aggression 0.5 is under 0.6"),
        ([], saw("a", "mobile"), "roaming: speed 5 and aggression 0.5 fit, so mobile"),
        ([], saw("a", "mobile"), "hunt h1: not ended, so it does not count yet"),
        ([saw("a", "mobile"), saw("b", "passive")], ended(), "(votes: 1 mobile, 1 passive)"),
        ([RED, saw("a", "aggressive")], ended(), "match: 1 (0 with 2 or more agreeing witnesses)"),
        ([RED, saw("a", "passive")], ended(), "UNVERIFIED becomes CONTESTED"),
        ([RED, saw("a", "passive")], ended(), "prism_vs_behavior: only info"),
        ([], evidence("temperature", 3), "freezing takes a reading under 3"),
        ([], evidence("emf", 5), "the entity is not known"),
        ([ended()], ended(), "already known"),
    ],
)
def test_explain_says_why_with_the_numbers(before, event, line):
    game, lines = Game(*before), []
    game.engine.runner("hunts").context.why = lines.append
    game.play(event)
    assert line in "\n".join(lines)


def _round(n):
    """Events that make each collection grow: hunts, witnesses, observations and evidence."""
    return [
        saw("a", "passive", "long", id=f"a{n}"),
        saw("a", "mobile", "long", id=f"a{n}"),
        saw(f"w{n}", "passive", "long", at=-n),
        saw(f"w{n}", "passive", "open"),
        *hunt("passive", name=f"h{n}"),
        evidence("prism", "circle", f"e{n}"),
        evidence("prism", "triangle", f"e{n}"),
        started("Mare"),
    ]


def _steps_taken(game, events):
    steps = 0

    def trace(*_):
        nonlocal steps
        steps += 1
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        game.play(*events)
    finally:
        sys.settrace(before)
    return steps


def test_events_take_no_more_steps_and_rows_no_more_bytes_as_a_match_grows():
    game = Game(ended("long"), *(event for n in range(33) for event in _round(n)))
    early = _steps_taken(game, [event for n in range(33, 66) for event in _round(n)])
    game.play(*(event for n in range(66, 1000) for event in _round(n)))
    late = _steps_taken(game, [event for n in range(1000, 1033) for event in _round(n)])
    assert late <= early * 1.01
    assert max(map(len, game.rows.values())) < 200


def test_the_example_shows_the_main_alerts():
    engine = Engine()
    lines = (Path(__file__).parents[3] / "examples/hunts.jsonl").read_bytes().splitlines()
    assert brief(alert for line in lines for alert in engine.feed(line)) == [
        ("temperature_vs_entity", "open", "CONTESTED"),
        ("hunt_behavior", "noted", "passive"),
        ("prism_vs_behavior", "open", "CONTESTED"),
        ("evidence_verified", "noted", "VERIFIED"),
        ("evidence_verified", "noted", "VERIFIED"),
        ("temperature_vs_entity", "resolved", "UNVERIFIED"),
    ]


@pytest.mark.parametrize(("eventful", "least", "most"), [(False, 0.03, 0.07), (True, 0.9, 1)])
def test_the_workload_alerts_as_often_as_it_says(eventful, least, most):
    engine = Engine()
    records = workload(4000, 10, seed=1, every_event_alerts=eventful)
    assert least <= sum(bool(engine.feed(record)) for _, record in records) / 4000 <= most
