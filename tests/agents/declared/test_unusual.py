from itertools import accumulate
from math import sin, tau
from random import Random
from struct import pack

import msgspec
import pytest

from crosswire.agents import Engine
from crosswire.agents.declared.habits import FIGURES, Habits
from crosswire.schemas.times import DAY
from crosswire.testing import run
from tests.agents.declared import nab, plain_habits
from tests.agents.declared.support import START, alerts_of, declared, events, outline

RULE = {"type": "unusual", "field": "v"}
STEP = 300


def alerts_on(values):
    return run(
        "d", events(*((n * STEP, v) for n, v in enumerate(values))), rules=declared({"r": RULE})
    )


def noise(count, seed=1):
    chance = Random(seed)
    return [50 + chance.uniform(-1, 1) for _ in range(count)]


def test_a_jump_is_raised_once_and_says_what_was_expected():
    values = [10, 12] * 100 + [30] * 50
    [alert] = alerts_of(RULE, *((n, value) for n, value in enumerate(values)))
    assert (outline([alert]), alert["detail"]["figure"]) == ([200], "value")
    assert alert["reason"] == "v is 30, and has usually stayed between 10 and 12."


@pytest.mark.parametrize(
    ("usual", "jump", "said"),
    [
        (
            (1000.01, 1000.02),
            1000.05,
            "1000.05, and has usually stayed between 1000.01 and 1000.02",
        ),
        ((0, 27.7), 760 / 9, "84.4, and has usually stayed between 0 and 27.7"),
        ((1_100, 2_200), 3_954.2, "3954.2, and has usually stayed between 1100 and 2200"),
        ((1_100, 2_200), 3_954.199951, "3954, and has usually stayed between 1100 and 2200"),
        ((1e20, 1e20), 3.9541991e20, "3.9541991e+20, and has usually stayed at 1e+20"),
        ((0.3, 0.1 + 0.2), 0.5, "0.5, and has usually stayed at 0.3"),
    ],
)
def test_a_reason_has_the_digits_that_the_range_calls_for(usual, jump, said):
    [alert] = alerts_of(RULE, *enumerate([*usual * 60, jump]))
    assert alert["reason"] == f"v is {said}."


@pytest.mark.parametrize("level", [0, 0.1, 1e12 + 0.1])
def test_a_constant_is_never_unusual_until_it_changes(level):
    alerts = alerts_on([level] * 1_000 + [level * 1.01 + 1])
    assert outline(alerts) == [1_000 * STEP]


def test_a_day_that_lacks_its_usual_peak_is_noticed_though_every_value_is_ordinary():
    day = [50 + 40 * sin(tau * n / 288) for n in range(288)]
    values = [usual + extra - 50 for usual, extra in zip(day * 8, noise(288 * 8), strict=True)]
    alerts = alerts_on(values + noise(100))
    late = [alert for alert in alerts if outline([alert])[0] > 3 * 288 * STEP]
    assert [outline([alert])[0] // (288 * STEP) for alert in late] == [8]


def test_one_wild_value_does_not_hide_a_later_jump():
    values = noise(1_500)
    values[700], values[1_400] = 1e9, 60
    assert {700 * STEP, 1_400 * STEP} <= set(outline(alerts_on(values)))


def test_a_far_worse_jump_within_an_episode_is_raised_too():
    values = noise(800)
    values[700], values[720], values[740] = 53, 53, 500
    assert [at // STEP for at in outline(alerts_on(values)) if at >= 700 * STEP] == [700, 740]


def test_a_sensor_that_sticks_at_an_ordinary_value_is_noticed():
    alert = alerts_on(noise(700) + [50] * 100)[-1]
    assert 700 * STEP < outline([alert])[0] < 740 * STEP
    assert alert["reason"].startswith(
        "v is 50, and has become unusually steady. Its average step is 0."
    )


def test_a_drop_within_the_daily_range_is_explained_by_its_step():
    values = [round(50 + 40 * sin(tau * n / 288)) for n in range(288 * 4 + 72)] + [30]
    reason = alerts_on(values)[-1]["reason"]
    assert reason.startswith(
        "v is 30, and has dropped suddenly. Its step from the value before is -60,"
    )


def test_a_counter_that_stalls_is_not_said_to_have_dropped():
    values = list(accumulate(noise(3_000)))
    [*_, alert] = alerts_on([*values, values[-1] + 1])
    assert ". Its step from the value before is 1, and" in alert["reason"]
    assert "dropped" not in alert["reason"]


@pytest.mark.parametrize(("step", "period"), [(60, DAY), (300, DAY), (300, 7 * DAY)])
def test_a_scheduled_job_is_a_habit_after_two_runs(step, period):
    times = range(0, int(period) * 10, step)
    is_running = [0 <= time % period - period // 2 < 900 for time in times]
    values = [v + 30 * runs for v, runs in zip(noise(len(times)), is_running, strict=True)]
    alerted = {times[at] // period for at, _ in found_in(times, values) if is_running[at]}
    assert alerted == {0, 1}


def eventful_series(seed):
    """Noise around a rhythm, with gaps, spikes, shifts of level and calm spells."""
    chance = Random(seed)
    step, swing = chance.choice([30, 300, 900, 3_600]), chance.choice([0, 3, 20])
    times, values, level, spread = [START], [0.0], 0, 1
    for _ in range(1_500):
        times.append(times[-1] + step * chance.choices([0, 1, 50], [5, 200, 1])[0])
        if chance.random() < 0.003:
            level, spread = level + chance.gauss(0, 3), chance.choice([0.1, 1, 3])
        spike = chance.gauss(0, 30) if chance.random() < 0.005 else 0
        values.append(level + swing * sin(tau * times[-1] / DAY) + chance.gauss(spike, spread))
    return times, values


def found_in(times, values, habits=None):
    habits = habits or Habits()
    found = (habits.add(time, value) for time, value in zip(times, values, strict=True))
    return [(at, each.figure) for at, each in enumerate(found) if each]


def test_it_agrees_with_a_plain_restatement():
    figures = set()
    for seed in range(25):
        expected = plain_habits.alerts(*eventful_series(seed))
        assert found_in(*eventful_series(seed)) == expected, seed
        figures |= {figure for _, figure in expected}
    assert figures == set(FIGURES)


@pytest.mark.parametrize(("unit", "zero"), [(1e-9, 0), (1e30, 0), (1, 1e6), (-1.8, 32)])
def test_the_unit_and_the_zero_of_a_series_do_not_matter(unit, zero):
    for times, values in map(eventful_series, range(8)):
        assert found_in(times, [zero + unit * v for v in values]) == found_in(times, values) != []


@pytest.mark.parametrize("seed", range(2))
def test_a_restore_at_each_event_changes_nothing(seed):
    times, values = (each[:700] for each in eventful_series(seed))
    alerts = alerts_of(RULE, *((time - START, v) for time, v in zip(times, values, strict=True)))
    expected = [(times[at] - START, figure) for at, figure in found_in(times, values)]
    assert [(*outline([a]), a["detail"]["figure"]) for a in alerts] == expected != []


@pytest.mark.parametrize("reached", [False, True])
def test_habits_that_were_stored_with_five_figures_carry_on(reached):
    ranges = [49.0, 51.0, 49.3, 50.5, 49.3, 50.3, -0.3, 0.3, -0.2, 0.9]
    by_hour = pack("48d", *[50, 3] * 24)
    row = [1_010, 50.0, 50.05, 0.07, 722, ranges, ranges if reached else None, 589]
    stored = msgspec.msgpack.encode([*row, START // 3_600, 99.1, 2, 50.0, by_hour])
    times = range(START + STEP, START + 301 * STEP, STEP)
    for jump in 0, 299:
        values = noise(300)
        values[jump] = 55
        habits = msgspec.msgpack.decode(stored, type=Habits)
        assert found_in(times, values, habits) == [(jump, "value")]


def test_with_every_it_notices_that_events_have_stopped():
    timed = [(minute * 60 + n, 1) for minute in range(130) for n in range(3 + minute % 2)]
    timed[-9:-9] = [(5, 1)] * 30  # late events do not swell the period in which they arrive
    rules = declared({"r": {"type": "unusual", "every": "1m"}})
    [alert] = run("d", events(*timed), rules=rules, until=START + 10**8)
    assert outline([alert]) == [131 * 60]
    assert alert["reason"].startswith("The number of events in 1 minute is 0, and has usually")


def hourly_counts(rate, seed, hours=700):
    """Of events that come at random."""
    chance, counts, hour = Random(seed), [0] * hours, 0
    while (hour := hour + chance.expovariate(rate)) < hours:
        counts[int(hour)] += 1
    return counts


def alerting_hours(counts):
    habits = Habits()
    return [at for at, n in enumerate(counts) if habits.add(START + at * 3_600, n, is_count=True)]


@pytest.mark.parametrize("rate", [0.05, 1, 30])
def test_events_that_come_at_random_seldom_seem_unusual(rate):
    assert sum(len(alerting_hours(hourly_counts(rate, seed))) for seed in range(20)) <= 15


@pytest.mark.parametrize(("rate", "factor"), [(1, 4), (5, 0), (30, 1.5)])
def test_a_day_on_which_random_events_change_their_rate_is_noticed(rate, factor):
    for seed in range(10):
        changed = hourly_counts(rate * factor, -seed - 1, 24) if factor else [0] * 24
        assert alerting_hours(hourly_counts(rate, seed) + changed)[-1] >= 700, seed


def test_with_every_the_range_in_a_reason_is_of_whole_counts():
    counts = [*hourly_counts(2, 1, 300), 40]
    timed = [(hour * 3_600 + n, 1) for hour, count in enumerate(counts) for n in range(count)]
    rules = declared({"r": {"type": "unusual", "every": "1h"}})
    alert = run("d", events(*timed), rules=rules, until=START + 301 * 3_600)[-1]
    assert alert["reason"].endswith(
        f"is 40, and has usually stayed between 0 and {max(counts[:-1])}."
    )


def test_with_every_the_reason_says_which_events_were_counted():
    timed = [(minute * 60 + n, 1) for minute in range(130) for n in range(3 + minute % 2)]
    rules = declared({"r": {"type": "unusual", "every": "1m", "where": {"v": 1}}})
    [alert] = run("d", events(*timed), rules=rules, until=START + 131 * 60)
    assert alert["reason"].startswith("The number of events with v 1 in 1 minute is 0, and")


def test_its_state_does_not_grow():
    engine, sizes = Engine(declared({"r": RULE}, id=None)), []
    for event in events(*((n * STEP, v) for n, v in enumerate(noise(3_000)))):
        engine.feed(event)
        sizes.append(sum(map(len, engine.rows["d"].by_key["a"].values())))
    assert max(sizes) < 1_400


def test_the_benchmarks_scoring_rewards_early_alerts_and_charges_for_false_ones():
    series = {"points": [0] * 1_000, "windows": [[500, 599]]}
    assert nab.raw_score(series, [10]) == -1
    assert nab.raw_score(series, [500, 550]) == 1
    assert nab.raw_score(series, [200, 500, 999]) == pytest.approx(0.78)


@pytest.mark.parametrize("step", [30, 300])
@pytest.mark.parametrize("rise", [1, 5, 0.37, 250])
def test_the_range_of_steps_in_a_reason_holds_the_common_steps(step, rise):
    stairs = [rise * (n // 4) for n in range(300)]
    habits = Habits()
    for number, value in enumerate(stairs):
        habits.add(START + number * step, value)
    found = habits.add(START + 300 * step, stairs[-1] - 20 * rise)
    assert found.figure == "step"
    assert found.value < found.low <= 0 < rise <= found.high + 1e-9 < 2 * rise


def test_a_daily_series_is_never_high_or_low_for_its_hour():
    figures = set()
    for seed in range(20):
        chance, habits = Random(seed), Habits()
        for day, price in enumerate(accumulate(chance.gauss(0, 1) for _ in range(2_000))):
            if found := habits.add(START + day * DAY, price):
                figures.add(found.figure)
    assert len(figures) > 3
    assert "departure from the hour's usual" not in figures
