import json
import subprocess
import sys

import pytest

from crosswire.agents import Engine, Refusal, RulesError
from crosswire.agents.registry import STREAMS

TIME = {"time": "2026-03-02T10:00:00Z"}
HUNT = {"match": "m", "kind": "hunt_ended", "hunt": "h", **TIME}
ARTICLE = {"title": "Copper climbs", **TIME}
FACTS = {"user": "u", "facts": {"income": 50_000}, **TIME}


def routed(event, stream=None):
    [(detector, _)] = Engine().decode_all(json.dumps(event).encode(), stream)
    return detector


@pytest.mark.parametrize(
    ("event", "detector"),
    [
        (HUNT, "hunts"),
        (FACTS, "finance"),
        (ARTICLE | {"topic": "metals"}, "narrative"),
        (ARTICLE, "narrative"),
        (HUNT | {"title": "The cellar"}, "hunts"),
        (HUNT | {"project": "a game"}, "hunts"),
        (ARTICLE | {"user": None, "match": None}, "narrative"),
    ],
)
def test_an_event_goes_to_the_stream_whose_key_field_it_has(event, detector):
    assert routed(event) == detector


def test_a_named_stream_settles_an_event_that_fits_two():
    both = HUNT | ARTICLE | {"topic": "metals"}
    with pytest.raises(Refusal, match="--stream, got topic and match"):
        routed(both)
    assert [routed(both, name) for name in ("hunts", "articles", "narrative")] == [
        "hunts",
        "narrative",
        "narrative",
    ]


def test_an_event_of_no_stream_is_refused_with_the_key_fields():
    with pytest.raises(Refusal, match="topic, project, user, match"):
        routed(TIME)


def test_another_streams_null_key_does_not_hide_the_field_at_fault():
    with pytest.raises(Refusal, match=r"^kind: "):
        routed(HUNT | {"kind": "unknown", "user": None})


def test_an_unknown_stream_is_an_error_that_lists_the_streams():
    with pytest.raises(ValueError, match="articles, constraints, user-states, hunts"):
        routed(HUNT, "weather")


def test_a_dict_text_and_bytes_give_the_same_alerts():
    [alert] = Engine().feed(HUNT)
    text = json.dumps(HUNT, indent=1, sort_keys=True)
    assert Engine().feed(text) == Engine().feed(text.encode()) == [alert]


def test_state_is_kept_by_key_until_it_expires_and_no_journal_piles_up():
    engine = Engine()
    engine.feed(HUNT | {"match": 7})
    assert (engine.state("hunts", "7")["hunts"][0]["hunt"], engine.state("hunts", "m")) == (
        "h",
        None,
    )
    assert engine.rows["hunts"].undo_log == []
    engine.expire("hunts", "7")
    assert (engine.state("hunts", "7"), engine.rows["hunts"].undo_log) == (None, [])


def test_the_rules_zone_and_the_given_clock_reach_the_detector():
    engine = Engine({"timezone": "Asia/Tokyo"}, clock=lambda: 1_772_409_600)
    assert engine.feed(HUNT | {"time": "2026-03-02T09:00"})[0]["time"] == "2026-03-02T00:00:00Z"
    with pytest.raises(Refusal, match="ahead of the clock"):
        engine.feed(HUNT)


def test_new_rules_keep_the_state_and_bad_rules_keep_the_old_ones():
    engine = Engine()
    [first] = engine.feed(HUNT)
    with pytest.raises(RulesError):
        engine.change_rules({"hunts": {"idle_days": -1}})
    [second] = engine.feed(HUNT | {"hunt": "2"})
    engine.change_rules({"hunts": {"idle_days": 1}})
    [third] = engine.feed(HUNT) + engine.feed(HUNT | {"hunt": "3"})
    assert first["rules_version"] == second["rules_version"] != third["rules_version"]


def test_the_engine_and_every_detector_load_without_faust_or_kafka():
    program = (
        "import sys; from crosswire.agents import Engine; engine = Engine()\n"
        f"for name in {list(STREAMS)}: engine.runner(name)\n"
        "print(*{module.partition('.')[0] for module in sys.modules})"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "crosswire" in loaded
    assert {"faust", "aiokafka", "mode", "redis"}.isdisjoint(loaded)
