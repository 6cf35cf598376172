import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crosswire.agents import Engine, Refusal
from tests.agents.hunts.support import START, Game, ended, evidence, saw, started

RUNNER = Engine().runner("hunts")


def decoded(event):
    return RUNNER.decode(json.dumps({"match": "m", "time": START, **event}).encode())


@pytest.mark.parametrize(
    ("type", "typed", "clean"),
    [
        ("temperature", "-2.5", -2.5),
        ("temperature", " −2,5 °C ", -2.5),
        ("temperature", "2C", 2),
        ("temperature", "2℃", 2),
        ("temperature", "2⁰C", 2),
        ("temperature", "+2°", 2),
        ("temperature", "-4 degrees", -4),
        ("temperature", "2 degrees Celsius", 2),
        ("temperature", "-4 deg", -4),
        ("temperature", "-5.2*C", -5.2),
        ("temperature", "37.4 °F", 3),
        ("temperature", "0,125", 0.125),
        ("temperature", "-0", 0),
        ("emf", "EMF 5", 5),
        ("emf", "emf-5", 5),
        ("emf", "EMF level: 5", 5),
        ("emf", "lvl 5", 5),
        ("emf", "5.0", 5),
        ("prism", " Aggressive Red", "aggressive-red"),
        ("aura", "COLD_BLUE", "cold-blue"),
    ],
)
def test_a_reading_as_typed_is_the_same_event_as_the_clean_one(type, typed, clean):
    assert decoded(evidence(type.upper(), typed)) == decoded(evidence(type, clean))


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ({"speed": " SLOW "}, {"speed": 1}),
        ({"speed": "2.5"}, {"speed": 2.5}),
        ({"speed": "2.5 m/s"}, {"speed": 2.5}),
        ({"aggression": "80%"}, {"aggression": 0.8}),
        ({"aggression": ".5"}, {"aggression": "medium"}),
        ({"targeting": "TRUE"}, {"targeting": True}),
        ({"targeting": "no"}, {"targeting": False}),
        ({"authoritative": "FALSE"}, {}),
        ({"targeting": 0}, {"targeting": False}),
        ({"targeting": "", "visibility": "", "id": "", "player": "", "reading": ""}, {}),
        ({"hunt": 1, "witness": 2.0, "id": 3}, {"hunt": "1", "witness": "2", "id": "3"}),
        ({"witness": "a ", "hunt": " h1"}, {}),
        ({"kind": "Observation", "mood": {"unknown": []}}, {}),
    ],
)
def test_an_observation_as_typed_is_the_same_event_as_the_clean_one(typed, clean):
    assert decoded(saw("a", "passive") | typed) == decoded(saw("a", "passive") | clean)


@pytest.mark.parametrize(
    ("event", "field", "expected"),
    [
        ({}, "kind", "hunt_ended"),
        ({"kind": "hunt"}, "kind", "hunt_ended"),
        (started("Yeti"), "entity", "phantom"),
        (ended(None), "hunt", "a name"),
        (ended("x" * 1001), "hunt", "1,000 characters"),
        (saw("", "passive"), "witness", "a name"),
        (saw("a", "passive", speed=None), "speed", "slow, normal, fast"),
        (saw("a", "passive", speed=-1), "speed", "from 0"),
        (saw("a", "passive", speed="1e999"), "speed", "a number"),
        (saw("a", "passive", speed="9 km/h"), "speed", "a number"),
        (saw("a", "passive", speed=True), "speed", "a number"),
        (saw("a", "passive", aggression=1.01), "aggression", "from 0 to 1"),
        (saw("a", "passive", aggression="nan"), "aggression", "from 0 to 1"),
        (saw("a", "passive", targeting="maybe"), "targeting", "true or false"),
        (saw("server", "passive", authoritative=None), "authoritative", "true if your game"),
        (saw("server", "passive", authoritative=""), "authoritative", "true if your game"),
        (saw("a", "passive", authoritative="maybe"), "authoritative", "true or false"),
        (saw("a", "passive", visibility="dim"), "visibility", "flickering"),
        (evidence("ouija", "yes"), "type", "prism, aura, temperature, emf"),
        (evidence("prism", "hot-red"), "reading", "aggressive-red"),
        (evidence("aura", 5), "reading", "cold-blue"),
        (evidence("aura", None), "reading", "cold-blue"),
        (evidence("emf", 6), "reading", "from 0 to 5"),
        (evidence("emf", "EMF -1"), "reading", "from 0 to 5"),
        (evidence("emf", "4-5"), "reading", "from 0 to 5"),
        (evidence("emf", "5 °C"), "reading", "from 0 to 5"),
        (evidence("temperature", "cold"), "reading", "a number"),
        (evidence("temperature", "270 K"), "reading", "celsius or fahrenheit"),
        (evidence("temperature", "C-2"), "reading", "a number"),
        (evidence("temperature", "1,500"), "reading", "a decimal point"),
        (evidence("temperature", -300), "reading", "from -273.15"),
        (evidence("temperature", float("inf")), "reading", "a finite number"),
    ],
)
def test_a_bad_event_is_refused_by_field_and_changes_nothing(event, field, expected):
    game = Game(evidence("prism", "green"))
    before = game.rows
    with pytest.raises(Refusal) as refused:
        game.play(event)
    assert (refused.value.field, game.rows) == (field, before)
    assert expected in refused.value.expected


@given(st.text("0123456789.,-+e °CFemf%", max_size=12), st.sampled_from(["temperature", "emf"]))
def test_any_text_is_a_reading_in_range_or_is_refused_as_one(text, type):
    try:
        reading = decoded(evidence(type, text)).reading
    except Refusal as refusal:
        assert refusal.field == "reading"
    else:
        assert 0 <= reading <= 5 if type == "emf" else -273.15 <= reading < float("inf")
