"""Decoding, topics, duplicates, late articles, what is kept, and expiry."""

import random
from datetime import datetime
from pathlib import Path

import pytest

from crosswire.agents.engine import Engine
from crosswire.schemas.refusal import Refusal
from tests.agents.narrative.support import (
    article,
    last,
    new_engine,
    on,
    only,
    readings,
    run,
    scores,
    titles,
    types,
)

CONFLICT = "Glut meets slowdown"


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"title": ""}, "title"),
        ({"title": " \n"}, "title"),
        ({"title": None}, "title"),
        ({"topic": []}, "topic"),
        ({"topic": "#Stories"}, "topic"),
        ({"time": "soon"}, "time"),
        ({"intensity": 100.5}, "intensity"),
        ({"intensity": -1}, "intensity"),
        ({"intensity": "high"}, "intensity"),
        ({"intensity": "nan"}, "intensity"),
        ({"intensity": True}, "intensity"),
        ({"rationale": ["a"]}, "rationale"),
    ],
)
def test_a_bad_field_is_refused_by_name_and_leaves_nothing(change, field):
    engine = new_engine()
    with pytest.raises(Refusal) as refusal:
        engine.feed(article() | change)
    assert refusal.value.field == field
    assert engine.rows["narrative"].by_key == {}


NO_EXPIRY = {"narrative": {"idle_days": 1_000}}


def test_other_spellings_of_the_same_article_are_duplicates():
    engine = new_engine()
    same = [{"intensity": " 62 "}, {"intensity": 62.0, "url": None, "rationale": "", "extra": 1}]
    run([article(0, 62), *(article() | change for change in same)], engine)
    assert engine.runner("narrative").outcomes["duplicate"] == 2


@pytest.mark.parametrize(
    ("title", "rationale", "topic"),
    [
        ("Oil steadies as the ECB meets", "", "central-banks"),
        ("Crude tariffs loom", "", "oil"),
        ("A quiet day", "New tariffs take effect", "trade"),
        ("Turmoil at the bakery", "", "other"),
        ("Euro slips before the vote", "", "currencies"),
        ("Euro 2024: hosts name their keeper", "", "other"),
        ("Euro 2024 tourists lift the dollar", "", "currencies"),
        ("Quill pays 40 million euros in takeover", "", "deals"),
        ("Price war dents Quill's profit", "", "earnings"),
    ],
)
def test_an_article_with_no_topic_gets_the_first_that_fits(title, rationale, topic):
    engine = new_engine()
    engine.feed({"time": on(0), "title": title, "rationale": rationale})
    assert list(engine.rows["narrative"].by_key) == [topic, "#stories"]


def test_a_pattern_is_noted_once_per_topic_day_title_and_type():
    sent = [
        article(0, title=CONFLICT, id="first"),
        article(0, title=CONFLICT.upper(), id="syndicated"),
        article(0, title=f"RPT-UPDATE 2-{CONFLICT}", id="repeated"),
        article(0, title=CONFLICT, id="first", rationale="Gold rallies on war"),
        article(0, title=CONFLICT, id="elsewhere", topic="u"),
        article(1, title=CONFLICT, id="next day"),
    ]
    assert [(alert["cause"], alert["type"]) for alert in run(sent)] == [
        ("first", "supply_demand_gap"),
        ("first", "georisk_rally"),
        ("elsewhere", "supply_demand_gap"),
        ("next day", "supply_demand_gap"),
    ]


def test_an_item_retitled_or_redated_under_its_id_counts_once_and_raises_nothing_twice():
    engine = new_engine()
    sent = [
        article(0, title=CONFLICT, id="guid"),
        article(0, title=f"UPDATE 1-{CONFLICT} in Asia", id="guid", clock="13:00"),
        article(1, title=f"{CONFLICT}, say traders", id="guid"),
    ]
    assert types(run(sent, engine)) == ["supply_demand_gap"]
    assert [day["titles"] for day in engine.state("narrative", "t")["days"]] == [1]


def test_topics_that_differ_in_case_are_one():
    engine = new_engine()
    [spike, *_] = run([article(0, 50, topic="FED"), article(1, 70, topic="Fed")], engine)
    assert (spike["type"], spike["key"]) == ("sharp_spike", "fed")
    assert engine.state("narrative", "FED") == engine.state("narrative", "fed") is not None


def stored_as(**histories):
    """An engine with the rows that an earlier release stored under these spellings."""
    engine, alerts = new_engine(), []
    for spelling, sent in histories.items():
        earlier = new_engine()
        alerts += run([each | {"topic": spelling.encode().hex()} for each in sent], earlier)
        engine.rows["narrative"].by_key[spelling] = earlier.rows["narrative"].by_key[
            spelling.encode().hex()
        ]
    return engine, alerts


def test_a_topic_stored_in_capitals_goes_on_under_its_folded_name():
    engine, before = stored_as(FED=readings(60, 60, 60, 60))
    assert "sharp_spike" in types(engine.feed(article(4, 75, topic="FED")))
    assert "FED" not in engine.rows["narrative"].by_key
    [resolved] = engine.expire("narrative", "fed")
    assert resolved["case_id"] == only("high_persistence", before)[0]["id"]


def test_two_stored_spellings_are_merged_and_each_open_case_is_resolved_once():
    engine, before = stored_as(FED=titles(2, 2, 2, 2, 2), fed=titles(1, 1, 1, 1))
    after = engine.feed(article(4, title="Note 1", topic="fed"))
    assert [day["titles"] for day in engine.state("narrative", "fed")["days"]] == [3, 3, 3, 3, 2]
    after += engine.expire("narrative", "fed")
    opened = [each["id"] for each in before if each["status"] == "open"]
    assert len(opened) == 2
    assert sorted(a["case_id"] for a in after if a["status"] == "resolved") == sorted(opened)


def test_an_article_dated_tomorrow_makes_none_of_todays_late():
    noon = datetime.fromisoformat(f"{on(22)}T12:30Z").timestamp()
    engine = Engine(clock=lambda: noon)
    run(titles(*[3] * 22), engine)
    assert engine.feed({"topic": "t", "time": on(23), "title": "From east of Greenwich"}) == []
    alerts = run([article(22, title=f"Note {n}") for n in range(15)], engine)
    assert only("sharp_spike", alerts)[0]["detail"]["day"] == on(22)
    assert engine.runner("narrative").outcomes["late"] == 0


@pytest.mark.parametrize("stray", [-20_000, -365, -20, -6])
def test_a_stray_old_article_does_not_fill_the_baseline_with_zeros(stray):
    steady = titles(*[9] * 10)
    sent = [*steady[:60], article(stray, title="From the archive"), *steady[60:]]
    assert types(run(sent)) == types(run(steady)) == ["high_persistence"]
    assert scores(sent)[on(9)]["intensity"] == scores(steady)[on(9)]["intensity"]


@pytest.mark.parametrize("newest_first", [False, True])
def test_history_after_going_live_leaves_the_baselines_of_history_in_order(newest_first):
    draw = random.Random(1)
    history = titles(*(draw.choice((3, 5, 8, 30)) for _ in range(100)))
    history.append(article(90, title="Shares tumble despite record profit"))
    live = [article(day, title="Live") for day in (100, 101, 102)]
    engine, in_order = new_engine(), new_engine()
    run(sorted(history, key=lambda each: each["time"]) + live, in_order)
    run(live, engine)
    alerts = run(history[::-1] if newest_first else history, engine)
    assert [(each["type"], each["severity"]) for each in alerts] == [
        ("earnings_price_conflict", "info")
    ]

    def days(engine):
        kept = engine.state("narrative", "t")["days"]
        return [(each["day"], each["titles"], each["intensity"]) for each in kept]

    assert days(engine) == days(in_order)


def test_a_revision_is_judged_and_the_original_sent_again_does_not_undo_it():
    original, revision = article(1, 50, id="a"), article(1, 65, id="a")
    assert "sharp_spike" in types(last([article(0, 50), original, revision]))
    assert scores([original, revision, original, revision, original])[on(1)]["intensity"] == 65


@pytest.mark.parametrize("is_late", [False, True])
def test_a_day_of_history_shows_the_scores_that_it_would_have_had_live_or_none(is_late):
    chance = random.Random(3)
    *history, live = titles(*(chance.choice([1, 20, 20, 20, 20, 20, 40]) for _ in range(50)), 1)

    def days(articles):
        run(articles, engine := new_engine())
        return engine.state("narrative", "t")["days"][:-1]

    loaded = [each | {"backfill": True} for each in history]
    shown, expected = days([live, *loaded] if is_late else [*loaded, live]), days([*history, live])
    unknown = 7 * is_late
    assert [day["final_score"] for day in shown[:unknown]] == [None] * unknown
    assert shown[7:] == expected[7:]
    assert any(day["conflict_flag"] for day in expected[7:])


def test_a_late_article_raises_keyword_conflicts_only():
    engine = new_engine()
    alerts = last([article(0, 10), article(2, 10), article(1, 99, f"Fed: {CONFLICT}")], engine)
    assert [(each["type"], each["detail"]["day"]) for each in alerts] == [
        ("supply_demand_gap", on(1))
    ]
    assert engine.runner("narrative").outcomes["late"] == 1


def test_a_late_article_corrects_its_day_from_the_next_article_on():
    engine = new_engine()
    assert run([*readings(60, 62), article(0, 52, clock="23:00")], engine) == []
    [spike] = only("sharp_spike", engine.feed(article(1, title="More")))
    assert spike["detail"]["history"] == [
        {"day": on(0), "intensity": 52, "intensity_source": "given"}
    ]


def test_late_articles_add_to_matches_and_to_their_days_derived_intensity():
    assert "high_persistence" in types(
        last([article(day, title="a") for day in (3, 2, 1, 0)] + [article(3)])
    )
    in_order, one_late = titles(4, 4, 4, 9, 1), titles(4, 4, 4, 9, 1)
    one_late.append(one_late.pop(-2))
    assert scores(one_late)[on(3)]["intensity"] == scores(in_order)[on(3)]["intensity"] > 60


def test_a_very_late_article_is_remembered_for_as_long_as_one_of_the_latest_day():
    engine, stale = new_engine(NO_EXPIRY), article(-400, title=CONFLICT)
    assert types(run([article(0), stale, stale, article(35), stale], engine)) == [
        "supply_demand_gap"
    ]
    assert types(run([article(36), stale], engine)) == ["supply_demand_gap"]


def test_a_very_late_article_does_not_replace_the_figures_of_a_dropped_day():
    assert (
        scores([article(0, 80), article(100), article(0, title="Stray")], NO_EXPIRY)[on(0)][
            "intensity"
        ]
        == 80
    )


def test_a_topics_rows_stop_growing():
    engine, sizes = new_engine(), []
    for day in range(120):
        revised = [article(day, 60, "a"), article(day, 61, "a"), article(day - 50, title="old")]
        run(revised, engine)
        sizes.append(len(engine.rows["narrative"].by_key["t"]))
    assert sizes[40] == sizes[-1]


def test_expiry_resolves_what_is_open_30_days_after_the_last_article():
    engine = new_engine()
    opened = [each for each in run(readings(40, 40, 40, 40), engine) if each["status"] == "open"]
    alerts = engine.expire("narrative", "t")
    assert len(opened) == 2
    assert {each["case_id"] for each in alerts} == {each["id"] for each in opened}
    assert {(each["time"], each["detail"]["because"]) for each in alerts} == {
        (f"{on(33)}T12:00:00Z", "expired")
    }
    assert engine.state("narrative", "t") is None


def test_the_state_shows_each_kept_day_and_what_is_open():
    engine = new_engine()
    run(readings(60, 61, None, 58, 57), engine)
    state = engine.state("narrative", "t")
    days = [(day["day"], day["intensity"]) for day in state["days"]]
    assert days == [(on(0), 60), (on(1), 61), (on(3), 58), (on(4), 57)]
    assert [(case["type"], case["since"]) for case in state["open"]] == [
        ("high_persistence", on(4))
    ]


def test_the_example_shows_every_built_in_type_and_some_patterns():
    lines = (Path(__file__).parents[3] / "examples" / "narrative.jsonl").read_text().splitlines()
    assert set(types(run(lines))) == {
        *("tightening_inflow", "supply_demand_gap", "earnings_price_conflict"),
        *("sequential_hike", "high_persistence", "sharp_spike", "persistence_drop"),
        *("escalation_low_intensity", "expectation_gap", "video_ready"),
    }


def test_backfill_is_not_counted_as_late_which_would_tell_operators_of_a_fault():
    engine = new_engine()
    run([article(9), article(1, backfill=True), article(2)], engine)
    outcomes = engine.runner("narrative").outcomes
    assert (outcomes["applied"], outcomes["late"]) == (2, 1)


@pytest.mark.parametrize(
    ("title", "rationale", "start"),
    [
        ("S&P 500 climbs despite the war", "The war went on.", "mentions both"),
        (
            "Tuesday's session",
            "The S&P 500 climbs despite the war.",
            "and its summary mention both",
        ),
    ],
)
def test_a_reason_quotes_words_as_written_and_says_where_they_are(title, rationale, start):
    [alert] = run([article(title=title, rationale=rationale)])
    assert alert["reason"].startswith(f"“{title}” {start} ")
    assert "rally ('S&P 500 climbs')" in alert["reason"]
    assert alert["detail"]["matched"]["rally"] == "s p 500 climbs"
