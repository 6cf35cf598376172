import copy
import json
import random
from bisect import bisect_right
from collections import Counter
from datetime import date

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.workloads.narrative import events
from crosswire.agents.narrative.events import PatternDetail, StoryDetail, TrendDetail
from tests.agents.narrative.support import article, new_engine, patterns, run

TITLES = ["Glut meets slowdown", "Fed policy shift lifts liquidity", "War rally, hawkish inflows"]
seeds = pytest.mark.parametrize("seed", range(3))


def story(seed, length=250):
    """Two topics with lulls, stories, late articles, revisions, and both sources of intensity."""
    draw, day, sent = random.Random(seed), 0, []
    for _ in range(length):
        day += draw.choices((0, 1, 9), (80, 19, 1))[0]
        each = article(
            day - draw.choices((0, 1, 4, 60), (88, 6, 4, 2))[0],
            draw.randrange(101) if draw.random() < seed % 3 / 2 else None,
            draw.choice([*TITLES, *(f"Note {n}" for n in range(9))]),
            f"{draw.randrange(24):02}:00",
            topic=draw.choice("ab"),
        )
        if day % 4 == 3 and draw.random() < 0.7:
            each["title"] = f"Firm{day} w{draw.randrange(99)} x{draw.randrange(99)}"
        sent.append(each | ({"id": draw.randrange(9)} if draw.random() < 0.2 else {}))
    return sent


def rows_of(engine):
    return engine.rows["narrative"].by_key


@seeds
def test_an_article_sent_again_changes_no_row_and_raises_nothing(seed):
    engine, sent, draw = new_engine(), story(seed), random.Random(seed)
    for index, each in enumerate(sent):
        engine.feed(each)
        before = copy.deepcopy(rows_of(engine))
        assert engine.feed(sent[draw.randint(max(0, index - 10), index)]) == []
        assert rows_of(engine) == before


HORIZON_DAYS = 30


@pytest.mark.parametrize("seed", range(6))
def test_any_run_of_articles_with_ids_sent_again_within_the_horizon_changes_nothing(seed):
    draw = random.Random(seed)
    sent = [each | {"id": draw.randrange(400)} for each in story(seed, 400)]
    plain, repeating, reached, resent = new_engine(), new_engine(), [], 0
    for index, each in enumerate(sent):
        assert repeating.feed(each) == plain.feed(each)
        reached.append(max([*reached[-1:], date.fromisoformat(each["time"][:10]).toordinal()]))
        if draw.random() < 0.2:
            oldest = bisect_right(reached, reached[-1] - HORIZON_DAYS)
            start = draw.randint(oldest, index)
            again = sent[start : draw.randint(start, index) + 1]
            resent += len(again)
            assert run(again, repeating) == []
            assert rows_of(repeating) == rows_of(plain)
    assert resent > 500


@seeds
def test_ids_are_unique_every_case_is_resolved_once_and_details_fit_their_shapes(seed):
    engine = new_engine()
    alerts = run(story(seed), engine)
    alerts += engine.expire("narrative", "a") + engine.expire("narrative", "b")
    assert len({alert["id"] for alert in alerts}) == len(alerts) > 20
    opened, resolved = (
        Counter(alert["case_id"] for alert in alerts if alert["status"] == status)
        for status in ("open", "resolved")
    )
    assert opened == resolved
    assert set(opened.values()) == {1}
    for detail in (alert["detail"] for alert in alerts):
        shape = PatternDetail if "title" in detail else TrendDetail
        assert msgspec.convert(detail, StoryDetail if "usual" in detail else shape) == detail
        assert "usual" in detail or len(detail["history"]) == detail["matches"]


@seeds
def test_restored_rows_give_the_same_alerts(seed):
    live = new_engine()
    for each in story(seed):
        restored = new_engine()
        rows_of(restored).update(
            {key: dict(reversed(own.items())) for key, own in rows_of(live).items()}
        )
        assert restored.feed(each) == live.feed(each)
        assert rows_of(restored) == rows_of(live)


@seeds
def test_explaining_and_scoring_change_nothing_and_cover_every_rule(seed):
    plain, watched, lines = new_engine(), new_engine(), []
    report = watched.runner("narrative").context
    report.why, report.scores = lines.append, lambda *figures: json.dumps(figures)
    for each in story(seed):
        lines.clear()
        applied = watched.runner("narrative").outcomes["applied"]
        assert watched.feed(each) == plain.feed(each)
        if watched.runner("narrative").outcomes["applied"] > applied:
            rules = {line.split(":")[0] for line in lines if "_" in line.split()[0]}
            assert len(rules - {"breaking_story"}) == 14
    assert rows_of(watched) == rows_of(plain)


def test_the_quick_screen_misses_nothing_that_the_close_reading_finds():
    plain, watched = new_engine(), new_engine()
    watched.runner("narrative").context.why = lambda line: None
    for _, record in events(3_000, 20, seed=1):
        assert watched.feed(record) == plain.feed(record)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text(st.characters(exclude_categories=["Cs"])))
def test_no_other_text_hides_a_conflict(noise):
    assert "supply_demand_gap" in patterns("Glut meets slowdown", noise)


@pytest.mark.parametrize("keys", [1, 30, 10**6])
def test_the_workload_is_in_order_and_alerts_as_often_as_it_says(keys):
    engine, pairs = new_engine(), list(events(3_000, keys, seed=2))
    records = [json.loads(record) for _, record in pairs]
    assert [key for key, _ in pairs] == [record["topic"] for record in records]
    times = [engine.decode(record, "narrative")[1].time for _, record in pairs]
    assert times == sorted(times)
    assert 0.02 < sum(bool(engine.feed(record)) for record in records) / len(records) < 0.1
    engine = new_engine()
    loud = [
        bool(engine.feed(record)) for _, record in events(300, keys, 2, every_event_alerts=True)
    ]
    assert sum(loud) > 290
