"""A stream with one partition, sampled once a second."""

import pytest

from crosswire.streams.monitoring.health import LagSample, PartitionSample, assess


def verdicts(seconds, *, position, end, waited, handover=lambda t: False, worker=lambda t: True):
    samples, found = [], []
    for t in range(seconds):
        partition = PartitionSample(
            position(t), end(t), end(t) - position(t), waited(t), handover(t)
        )
        samples.append(LagSample(t, worker(t), [partition]))
        found.append(assess(samples).verdict)
    return found


CALM = {
    "an idle stream": {"position": lambda t: 7, "end": lambda t: 7, "waited": lambda t: None},
    "a steady flow": {
        "position": lambda t: 100 * t,
        "end": lambda t: 100 * t + 20,
        "waited": lambda t: 0.2,
    },
    "a burst that takes minutes to drain": {
        "position": lambda t: 1_000 * t,
        "end": lambda t: min(t + 1, 20) * 50_000,
        "waited": lambda t: t,
    },
    "a long restore, and then catching up": {
        "position": lambda t: 500 * max(0, t - 60),
        "end": lambda t: 100_000 + 100 * t,
        "waited": lambda t: 1_000,
        "handover": lambda t: t < 60,
    },
    "a short pause in a backlog": {
        "position": lambda t: 1_000 * (t if t < 50 else max(50, t - 3)),
        "end": lambda t: 1_000_000,
        "waited": lambda t: 100,
    },
}


@pytest.mark.parametrize("scenario", CALM)
def test_normal_operation_raises_no_alarm(scenario):
    assert set(verdicts(120, **CALM[scenario])) == {"ok"}


def test_input_faster_than_the_workers_is_falling_behind_once_events_wait_30_seconds():
    found = verdicts(90, position=lambda t: 50 * t, end=lambda t: 100 * t, waited=lambda t: t / 2)
    assert found == ["ok"] * 60 + ["falling behind"] * 30


@pytest.mark.parametrize("waited", [lambda t: t, lambda t: None, lambda t: t - 9_999])
def test_a_stuck_partition_is_stalled_even_with_no_timestamp_or_one_from_the_future(waited):
    found = verdicts(40, position=lambda t: 5, end=lambda t: 6, waited=waited)
    assert found == ["ok"] * 30 + ["stalled"] * 10


def test_a_stream_that_stops_is_never_first_called_falling_behind():
    samples = [
        LagSample(t, True, [PartitionSample(5, 5 + (t > 8), t > 8, 900, False)]) for t in range(16)
    ]
    found = [assess(samples[: n + 1]).verdict for n in range(16)]
    assert found == ["ok"] * 14 + ["stalled"] * 2


def test_an_old_backlog_is_watched_for_five_seconds_before_it_is_called_stalled():
    samples = [LagSample(t, True, [PartitionSample(5, 6, 1, 900, False)]) for t in range(6)]
    assessments = [assess(samples[:n]) for n in (2, 5, 6)]
    assert [(each.verdict, each.is_settled) for each in assessments] == [
        ("ok", False),
        ("ok", False),
        ("stalled", True),
    ]


def test_one_stuck_partition_shows_beside_a_busy_one():
    samples = [
        LagSample(
            t,
            True,
            [
                PartitionSample(100 * t, 9_000, 9_000 - 100 * t, 90, False),
                PartitionSample(3, 4, 1, 90, False),
            ],
        )
        for t in range(6)
    ]
    assert assess(samples)[:2] == ("stalled", "no progress on partition 1")


def test_a_restore_that_never_ends_is_stalled_after_five_minutes():
    found = verdicts(
        302, position=lambda t: 0, end=lambda t: 9, waited=lambda t: t, handover=lambda t: True
    )
    assert found == ["ok"] * 300 + ["stalled"] * 2


def test_a_backlog_from_before_the_worker_started_is_not_falling_behind():
    found = verdicts(
        80,
        position=lambda t: 150 * max(0, t - 60),
        end=lambda t: 100 * t,
        waited=lambda t: 60,
        worker=lambda t: t >= 60,
    )
    assert found == ["no worker"] * 60 + ["ok"] * 20
