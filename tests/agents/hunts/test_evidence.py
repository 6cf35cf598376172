import pytest

from tests.agents.hunts.reference import CAUSES, CONTRADICTED_BY, IMPLIES
from tests.agents.hunts.support import (
    SHOWN,
    Game,
    brief,
    ended,
    evidence,
    hunt,
    match_ended,
    saw,
    started,
)

RED = evidence("prism", "aggressive-red", player="p")


@pytest.mark.parametrize("category", SHOWN)
def test_every_reading_is_judged_against_every_category(category):
    readings = [evidence(type, reading, id=reading) for type, reading in IMPLIES]
    expected = {
        reading: "VERIFIED"
        if implied == category
        else "CONTESTED"
        if category in CONTRADICTED_BY[implied]
        else "UNVERIFIED"
        for (_, reading), implied in IMPLIES.items()
    }
    assert Game(*readings, *hunt(category)).states == expected


def test_a_conflict_carries_the_text_that_a_game_shows():
    *_, alert = Game(RED, saw("a", "passive"), saw("b", "passive"), ended(id="end")).alerts
    assert (alert["kind"], alert["status"], alert["severity"]) == ("conflict", "open", "warning")
    assert (alert["cause"], alert["events"]) == ("end", ["e1", "end"])
    assert alert["reason"] == (
        "Prism showed aggressive-red, but two witnesses saw slow movement, passive pursuit."
    )
    assert alert["detail"] == {
        "audience": "players",
        "evidence": "e1",
        "equipment": "prism",
        "player": "p",
        "state": "CONTESTED",
        "trust": "low",
        "hunts": ["h1"],
        "witnesses": 2,
        "conflict_type": "prism_vs_behavior",
        "equipment_claim": "aggressive-red",
        "observed_behavior": "slow movement, passive pursuit",
        "conclusion": "Aggressive entities don't behave this way",
        "conflict_reason": "This evidence conflicts with observed hunt behavior: "
        "slow movement, passive pursuit",
    }


@pytest.mark.parametrize(
    ("reading", "speed", "aggression", "ending"),
    [
        ("circle", "slow", "high", "pursuit, which counts as territorial, not aggressive."),
        ("triangle", "fast", "low", "passive pursuit, which counts as mobile, not passive."),
    ],
)
def test_a_conflict_names_the_category_if_the_traits_do_not(reading, speed, aggression, ending):
    seen = saw("server", "passive", speed=speed, aggression=aggression)
    *_, alert = Game(evidence("prism", reading), seen, ended()).alerts
    assert alert["reason"].endswith(ending)


def test_evidence_that_comes_after_the_hunt_is_judged_at_once():
    [alert] = Game(*hunt("mobile")).play(evidence("aura", "cold-blue"))
    assert (alert["type"], alert["detail"]["trust"]) == ("aura_vs_behavior", "variable")


def test_one_witness_makes_a_conflict_info_and_it_stays_so():
    game = Game(RED, *hunt("passive", "a"))
    assert game.play(saw("b", "passive")) == []
    assert [each["severity"] for each in (game.alerts[-1], *game.play(match_ended()))] == [
        "info",
        "info",
    ]


def test_any_contradicting_hunt_with_two_witnesses_makes_a_warning():
    [alert] = Game(*hunt("passive"), *hunt("territorial", "a", "h2")).play(RED)
    assert (alert["severity"], sorted(alert["detail"]["hunts"])) == ("warning", ["h1", "h2"])


def test_the_server_alone_verifies_and_warns():
    game = Game(RED, evidence("aura", "cold-blue", "e2"), *hunt("passive", ["server"]))
    assert [(each["type"], each["severity"]) for each in game.alerts[1:]] == [
        ("prism_vs_behavior", "warning"),
        ("evidence_verified", "info"),
    ]


def test_one_matching_witness_lifts_a_conflict_and_a_second_verifies():
    game = Game(RED, *hunt("passive"))
    _, resolved = game.play(*hunt("aggressive", "a", "h2"))
    assert brief([resolved]) == [("prism_vs_behavior", "resolved", "UNVERIFIED")]
    assert (resolved["case_id"], resolved["detail"]["because"]) == (
        game.alerts[-1]["id"],
        "evidence",
    )
    late = saw("b", "aggressive", "h2")
    assert brief(game.play(late)) == [("evidence_verified", "noted", "VERIFIED")]


def test_going_from_contested_to_verified_resolves_and_gives_notice():
    assert brief(Game(RED, *hunt("passive")).play(*hunt("aggressive", name="h2"))) == [
        ("hunt_behavior", "noted", "aggressive"),
        ("prism_vs_behavior", "resolved", "VERIFIED"),
        ("evidence_verified", "noted", "VERIFIED"),
    ]


def test_ceasing_to_be_verified_is_announced():
    game = Game(RED, *hunt("aggressive"))
    assert brief(game.play(saw("c", "passive"), saw("d", "passive"), saw("e", "passive"))) == [
        ("hunt_behavior", "noted", "inconclusive"),
        ("evidence_unverified", "noted", "UNVERIFIED"),
        ("hunt_behavior", "noted", "passive"),
        ("prism_vs_behavior", "open", "CONTESTED"),
    ]


@pytest.mark.parametrize("entity", CAUSES)
def test_freezing_and_emf_5_are_judged_against_the_entity(entity):
    game = Game(evidence("temperature", 2.99, "t"), evidence("emf", 5, "e"), started(entity))
    assert [each["type"] for each in game.alerts] == [
        "evidence_verified" if type in CAUSES[entity] else f"{type}_vs_entity"
        for type in ("temperature", "emf")
    ]
    for alert in game.alerts:
        assert (alert["detail"]["audience"], alert["detail"]["trust"]) == ("server", "high")
        assert alert["severity"] == ("warning" if alert["kind"] == "conflict" else "info")


@pytest.mark.parametrize("entity", ["Phantom", "Demon"])
def test_lesser_readings_prove_nothing(entity):
    lesser = [evidence("temperature", 3, "t"), evidence("emf", 4.9, "e"), evidence("emf", 0, "z")]
    assert Game(started(entity), *lesser).alerts == []


def test_the_latest_entity_stands_and_a_start_resets_nothing():
    game = Game(evidence("emf", 5), started("Mare", at=5), started(at=6))
    assert brief(game.alerts) == [("emf_vs_entity", "open", "CONTESTED")]
    assert game.play(started("Shade", at=4)) == []
    assert brief(game.play(started("Shade", at=5))) == [
        ("emf_vs_entity", "resolved", "VERIFIED"),
        ("evidence_verified", "noted", "VERIFIED"),
    ]
    assert game.play(started("Mare", at=5)) == []


def test_a_correction_resolves_and_reopening_starts_a_new_case():
    game = Game(RED, *hunt("passive"))
    resolved, reopened = game.play(evidence("prism", "green"), RED)
    assert brief([resolved]) == [("prism_vs_behavior", "resolved", "UNVERIFIED")]
    assert resolved["case_id"] == game.alerts[-1]["id"] != reopened["case_id"] == reopened["id"]


def test_a_correction_that_is_still_contested_keeps_its_case():
    game = Game(RED, *hunt("passive"))
    assert game.play(evidence("prism", "spiral")) == []
    assert game.view["evidence"][0]["reading"] == "spiral"


def test_a_correction_that_overtakes_its_original_stands():
    game = Game(*hunt("passive"), evidence("prism", "green", at=20), {**RED, "at": 10})
    assert (game.states, game.outcomes["late"]) == ({"e1": "UNVERIFIED"}, 1)


def test_a_correction_to_other_equipment_moves_the_conflict_to_its_type():
    assert brief(Game(RED, *hunt("passive")).play(evidence("aura", "hot-red"))) == [
        ("prism_vs_behavior", "resolved", "UNVERIFIED"),
        ("aura_vs_behavior", "open", "CONTESTED"),
    ]


def test_a_correction_to_a_gauge_does_not_tell_the_players_its_verdict():
    alerts = Game(started("Shade"), RED, *hunt("passive")).play(evidence("emf", 5))
    assert [(each["detail"]["audience"], each["detail"]["state"]) for each in alerts] == [
        ("players", "UNVERIFIED"),
        ("server", "VERIFIED"),
    ]


def test_evidence_stays_cited_however_many_hunts_contradict_it():
    game = Game(RED, *(event for n in range(30) for event in hunt("passive", name=f"h{n}")))
    [alert] = game.play(match_ended())
    assert (alert["events"][0], len(alert["events"])) == ("e1", 20)
    assert alert["detail"]["hunts"] == [f"h{n}" for n in range(10, 30)]
