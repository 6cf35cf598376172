import asyncio

import pytest

from crosswire.streams.runtime import scheduler as module
from crosswire.streams.runtime.scheduler import SHORT_SLICE, TIME_SLICE, Scheduler


class Commit:
    """Stands for a task's `commit_soon`."""

    def __init__(self):
        self.requested = asyncio.Event()

    def __call__(self):
        self.requested.set()


async def test_tasks_get_time_slices_in_rotation_and_never_overlap():
    scheduler, steps = Scheduler(), []

    async def work(name):
        for _ in range(2):
            async with scheduler.time_slice():
                steps.append(name)
                await asyncio.sleep(0)
                steps.append(name)

    await asyncio.gather(work("a"), work("b"))
    assert "".join(steps) == "aabbaabb"


async def test_a_live_task_does_not_queue_and_shortens_the_others_slices_for_a_while():
    now = 0
    scheduler = Scheduler(clock=lambda: now)
    async with scheduler.time_slice() as before, scheduler.time_slice(is_live=True):
        scheduler.note_live()
    async with scheduler.time_slice() as soon_after:
        now += 1
    async with scheduler.time_slice() as later:
        pass
    assert (before, soon_after, later) == (TIME_SLICE, SHORT_SLICE, TIME_SLICE)


@pytest.mark.parametrize(("spent", "pause"), [(0.02, 0), (2.0, 0.5)])
async def test_only_an_overrun_time_slice_is_followed_by_a_pause(monkeypatch, spent, pause):
    pauses = []

    async def sleep(seconds):
        pauses.append(seconds)

    monkeypatch.setattr(asyncio, "sleep", sleep)
    async with Scheduler(clock=iter([0, spent]).__next__).time_slice():
        pass
    assert pauses == [pause]


async def test_a_commit_without_output_starts_at_once_when_no_other_is_running():
    Scheduler().when_quiet(commit := Commit())
    assert commit.requested.is_set()


async def test_commits_without_output_wait_for_the_running_one_and_go_one_at_a_time():
    scheduler, first, second = Scheduler(), Commit(), Commit()
    with scheduler.committing(Commit()):
        scheduler.when_quiet(first)
        scheduler.when_quiet(second)
        assert not first.requested.is_set()
    with scheduler.committing(first):
        assert (first.requested.is_set(), second.requested.is_set()) == (True, False)
    assert second.requested.is_set()


async def test_a_waiting_commit_starts_after_the_interval_even_if_another_still_runs(monkeypatch):
    monkeypatch.setattr(module, "COMMIT_INTERVAL", 0)
    scheduler, waiting = Scheduler(), Commit()
    with scheduler.committing(Commit()):
        scheduler.when_quiet(waiting)
        assert await asyncio.wait_for(waiting.requested.wait(), 5)
