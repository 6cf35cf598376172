import math
import random

import pytest

from tests.agents.narrative.support import (
    article,
    explain,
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

STEADY = [9] * 21


@pytest.mark.parametrize(
    ("intensities", "type", "fires"),
    [
        ((50, 51, 52), "sequential_hike", True),
        ((50, None, None, 51, None, 52), "sequential_hike", True),
        ((50, 50, 52), "sequential_hike", False),
        ((50, 52, 52), "sequential_hike", False),
        ((51, 52), "sequential_hike", False),
        ((50, 60), "sharp_spike", True),
        ((50.1, 60.1), "sharp_spike", True),
        ((50, 59.9), "sharp_spike", False),
        ((50, *[None] * 6, 60), "sharp_spike", True),
        ((50, *[None] * 7, 60), "sharp_spike", False),
        ((60, 60, 60), "high_persistence", False),
        ((60, 60, 60, 60), "high_persistence", True),
        ((60, 60, 60, None, None, None, None, 60), "high_persistence", True),
        ((60, 60, 60, None, None, None, None, None, 60), "high_persistence", False),
        ((80, 80, 80, 65), "persistence_drop", True),
        ((80, 80, 80, 66), "persistence_drop", False),
        ((80, 80, 60), "persistence_drop", False),
        ((30, 49), "escalation_low_intensity", True),
        ((30, 50), "escalation_low_intensity", False),
        ((30, 31), "escalation_low_intensity", False),
    ],
)
def test_given_intensities_fire_at_each_boundary(intensities, type, fires):
    assert (type in types(last(readings(*intensities)))) == fires


def test_a_rise_is_noted_again_only_at_a_higher_severity():
    today = [
        article(1, each, clock=f"1{n}:00") for n, each in enumerate((60, 69, 70, 84, 85, 70, 99))
    ]
    alerts = only("sharp_spike", run([article(0, 40), *today]))
    assert [(each["detail"]["intensity"], each["severity"]) for each in alerts] == [
        (60, "info"),
        (70, "warning"),
        (85, "critical"),
    ]


def test_the_reading_with_the_latest_time_stands_and_then_the_latest_to_arrive():
    sent = [article(0, 30, "a"), article(0, 40, "b"), article(0, 90, clock="09:00"), article(0)]
    assert scores(sent)[on(0)]["intensity"] == 40


def test_a_given_intensity_is_never_compared_with_a_derived_one():
    assert run([article(0), article(1, 95)]) == []
    assert "sequential_hike" not in types(run([article(0), article(1, 55), article(2, 60)]))
    assert scores([article(0), article(1, 90), article(2, 91)])[on(2)]["gap_score"] == 0


def test_persistence_opens_once_resolves_after_a_lull_and_reopens_as_a_new_case():
    alerts = only(
        "high_persistence", run([article(day, 60) for day in (0, 1, 2, 3, 4, 20, 21, 22, 23)])
    )
    assert [(each["status"], each["detail"]["day"]) for each in alerts] == [
        ("open", on(3)),
        ("resolved", on(20)),
        ("open", on(23)),
    ]
    assert alerts[0]["id"] == alerts[1]["case_id"] != alerts[2]["case_id"]
    assert alerts[1]["detail"]["because"] == "evidence"


def test_low_intensity_stays_open_for_its_day_and_may_reopen_on_the_day_it_is_resolved():
    sent = [*readings(20, 40), article(1, 60, clock="13:00"), article(2, 55), article(2, 58, "b")]
    sent += [article(3, 45), article(4, 60), article(4, 45, clock="13:00")]
    alerts = only("escalation_low_intensity", run(sent))
    assert [(each["status"], each["detail"]["day"]) for each in alerts] == [
        ("open", on(1)),
        ("resolved", on(2)),
        ("open", on(3)),
        ("resolved", on(4)),
        ("open", on(4)),
    ]


def expected_intensity(counts):
    """The formula for the last of some daily counts that start on a Monday."""
    today = len(counts) - 1
    days = range(max(0, today - 28), today)
    alike = [day for day in days if (day % 7 > 4) == (today % 7 > 4)]
    sample = [counts[day] for day in (alike if len(alike) >= 3 else days)]
    if len(sample) < 3:
        return 50
    m = (sum(sample) + 0.5) / len(sample)
    v = sum((count - m) ** 2 for count in sample) / len(sample)
    rise = 20 * (math.sqrt(counts[-1] + 0.375) - math.sqrt(m + 0.375)) / math.sqrt(max(1, v / m))
    return min(100, max(0, math.floor(50 + rise + 0.5)))


@pytest.mark.parametrize("seed", range(4))
def test_derived_intensity_follows_the_formula(seed):
    draw = random.Random(seed)
    counts = [2, *(draw.choice((0, 0, 1, 3, 8, 8, 9, 40)) for _ in range(80))]
    assert {day: each["intensity"] for day, each in scores(titles(*counts)).items()} == {
        on(day): expected_intensity(counts[: day + 1]) for day, n in enumerate(counts) if n
    }


def test_a_title_counts_once_a_day_whatever_its_case_and_spacing():
    engine = new_engine()
    run([article(title=each) for each in ("Oil up", " OIL  up", "Oil\u00a0up", "Oil down")], engine)
    assert engine.state("narrative", "t")["days"][0]["titles"] == 2


def test_very_short_titles_of_different_days_are_told_apart():
    engine = new_engine()
    run([article(day, title=title) for day in range(30) for title in "abcdefgh"], engine)
    assert {day["titles"] for day in engine.state("narrative", "t")["days"]} == {8}


def test_a_derived_spike_must_reach_70():
    assert only("sharp_spike", run(titles(*STEADY, 15))) == []
    [spike] = only("sharp_spike", run(titles(*STEADY, 17)))
    assert spike["detail"]["intensity"] >= 70
    assert spike["detail"]["intensity_source"] == "derived"


def test_a_derived_drop_needs_a_high_t1():
    assert only("persistence_drop", run(titles(*STEADY, 14, 1, 1))) == []


def test_a_quiet_day_of_a_steady_topic_is_a_gap_but_no_conflict():
    assert types(last([*titles(*STEADY, 1), article(22)])) == ["expectation_gap"]


def test_a_derived_persistence_outlasts_thin_weeks_and_ends_after_a_silent_one():
    days = (0, 1, 2, 3, 9, 15, 16, 17, 18, 24, 32)
    alerts = only("high_persistence", run([article(day) for day in days]))
    assert [(each["status"], each["detail"]["day"]) for each in alerts] == [
        ("open", on(3)),
        ("resolved", on(32)),
    ]


CLOSING = ["persistence_drop", "escalation_low_intensity", "expectation_gap"]


def test_derived_conflicts_and_gap_come_at_midnight_whether_or_not_an_article_follows():
    waiting, followed = new_engine(), new_engine()
    before = run(titles(*STEADY, 30, 1), waiting)
    assert [a for a in before if a["type"] in CLOSING and a["detail"]["day"] == on(22)] == []
    assert waiting.advance(f"{on(22)}T23:59:59Z") == []
    alerts = waiting.advance(f"{on(23)}T00:00:00Z")
    assert [(each["type"], each["detail"]["day"], each["time"]) for each in alerts] == [
        (type, on(22), f"{on(23)}T00:00:00Z") for type in CLOSING
    ]
    assert last([*titles(*STEADY, 30, 1), article(23)], followed) == alerts
    assert waiting.feed(article(22, title="A straggler")) == waiting.feed(article(23)) == []


def test_a_topic_that_goes_silent_gets_its_drop_once():
    engine = new_engine()
    run(titles(*STEADY, 30), engine)
    [drop] = only("persistence_drop", engine.advance(on(26)))
    assert (drop["detail"]["day"], drop["time"]) == (on(22), f"{on(23)}T00:00:00Z")
    assert only("persistence_drop", engine.feed(article(26)) + engine.advance(on(28))) == []


def test_a_weekend_that_is_always_silent_is_no_drop():
    engine = new_engine()
    run(titles(*[9, 9, 9, 9, 9, 0, 0] * 3, 9, 9, 9, 9, 30), engine)
    [drop] = only("persistence_drop", engine.advance(on(30)))
    assert drop["detail"]["day"] == on(28)


def test_a_derived_intensity_near_the_middle_is_no_gap():
    assert only("expectation_gap", run(titles(*STEADY, 6, 13, 9))) == []


def burst(day, count):
    deeds = ("halts flights", "seeks rescue", "strands thousands", "cuts pay", "loses licence")
    places = ("Crete", "Malta", "Tunis", "Palma")
    return [
        article(day, title=f"Zephyr Tours {deeds[n % 5]} in {places[n % 4]}", url=f"u{n}")
        for n in range(count)
    ]


def test_a_trend_names_its_story_and_is_a_warning_only_with_one():
    unrelated = [article(21, title=f"Item{n} is news{n}") for n in range(17)]
    [counted] = only("sharp_spike", run(titles(*STEADY) + unrelated))
    assert counted["severity"] == "info"
    assert counted["detail"]["story"] == counted["detail"]["headlines"][0]["title"]
    assert counted["detail"]["story"] in counted["reason"]

    alerts = run([*titles(*STEADY, 8), *burst(21, 10), article(22), article(23)])
    [spike], [drop] = only("sharp_spike", alerts), only("persistence_drop", alerts)
    assert (spike["severity"], drop["severity"]) == ("warning", "info")
    for alert in spike, drop:
        assert alert["detail"]["story"] == "Zephyr Tours"
        assert alert["reason"].startswith("Zephyr Tours: “Zephyr Tours ")
        assert [each["url"][0] for each in alert["detail"]["headlines"]] == ["u"] * 5


def test_a_reason_gives_the_counts_behind_a_derived_intensity_only():
    engine = new_engine()
    [spike] = only("sharp_spike", run(titles(*STEADY, 30), engine))
    [drop] = only("persistence_drop", engine.advance(on(26)))
    [given] = only("sharp_spike", run(readings(50, 60)))
    assert "With 16 headlines, against about 9 on a usual day, intensity jumped" in spike["reason"]
    assert "With no headline, against about 10 on a usual day, intensity fell" in drop["reason"]
    assert given["reason"].endswith(f"”. Intensity jumped from 50 to 60 on {on(1)}.")


def test_a_quoted_title_ends_its_sentence_once():
    [spike] = only("sharp_spike", run([article(0, 50), article(1, 60, "Is oil cheap?")]))
    assert spike["reason"].startswith("“Is oil cheap?” Intensity jumped")


def severities(sent):
    return [alert["severity"] for alert in only("sharp_spike", run(titles(*STEADY) + sent))]


def distinct(start, count):
    return [article(21, title=f"{start} a{n} b{n} c{n}") for n in range(count)]


def test_a_derived_rise_is_no_graver_than_the_story_behind_it():
    unrelated, story = distinct("It is", 60), distinct("Why Zephyr", 40)
    assert severities(unrelated) == ["info"]
    assert severities(unrelated + story[:8]) == ["info"]
    assert severities(story) == ["warning", "critical"]
    assert severities(unrelated[:17] + story) == ["info", "warning", "critical"]
    assert severities(distinct("FA Cup: Zephyr v", 40)) == ["info"]


def poisson(rate, draw):
    count, time = 0, draw.expovariate(rate)
    while time < 1:
        count, time = count + 1, time + draw.expovariate(rate)
    return count


@pytest.mark.parametrize(("rate", "days"), [(1, 2_000), (3, 1_500), (10, 1_000), (40, 1_200)])
def test_a_steady_topic_fires_on_under_a_twentieth_of_days(rate, days):
    draw = random.Random(rate)
    counts = [poisson(rate, draw) for _ in range(days)]
    sent = [
        article(day - 2_100, title=f"Note {n}") for day, c in enumerate(counts) for n in range(c)
    ]
    moves = {"sharp_spike", "sequential_hike", "persistence_drop"}
    fired = {alert["detail"]["day"] for alert in run(sent) if alert["type"] in moves}
    assert len(fired) / days < 0.05


@pytest.mark.parametrize("rate", [2, 5, 20, 60])
def test_a_fivefold_jump_fires_that_same_day(rate):
    for seed in range(5):
        draw = random.Random(seed)
        alerts = run(titles(*(poisson(rate, draw) for _ in range(30)), 5 * rate))
        assert on(30) in [alert["time"][:10] for alert in only("sharp_spike", alerts)]


def test_days_are_those_of_the_rules_time_zone():
    sent = [article(0, 40, clock="14:59"), article(0, 60, clock="15:00")]
    assert run(sent) == []
    [spike] = only("sharp_spike", run(sent, new_engine({"timezone": "Asia/Seoul"})))
    assert spike["detail"]["day"] == on(1)


def test_explain_gives_the_numbers_that_stood_in_the_way():
    assert "sharp_spike: 58 is under 50 + 10" in explain(readings(50, 58))
    assert "high_persistence: matches is 1, under 3" in explain(readings(50, 58))
    again = explain([*readings(50, 60), article(1, 61, clock="13:00")])
    assert "sharp_spike: already raised today" in again
    assert f"high_persistence: already open since {on(3)}" in explain(readings(*[60] * 5))


@pytest.mark.parametrize("strays", [[7], [0, 1], [13, 15]])
def test_a_stray_old_article_that_comes_first_gives_no_baseline_of_empty_days(strays):
    steady = titles(*[0] * 27, *[8] * 9)
    alerts = run([article(day, title="Pinned") for day in strays] + steady)
    assert set(types(alerts)) == {"high_persistence"}
