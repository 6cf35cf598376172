"""Which partitions are paused, with Kafka's offsets made up."""

import asyncio
from types import SimpleNamespace

import pytest

from crosswire.streams.client.worker_offsets import WorkerOffset
from crosswire.streams.runtime import watermarks as module
from crosswire.streams.runtime.watermarks import Watermarks
from crosswire.streams.state.changelog import LastRecord
from crosswire.streams.state.progress import WorkerNote
from tests.streams.runtime.driver import Driver

NOW, AN_HOUR_AGO = 3_600_000, 1


@pytest.mark.parametrize(("slow_backlog", "is_paused"), [(1_000, True), (1, False)])
async def test_older_timestamps_pause_a_partition_only_while_they_are_a_backlog(
    monkeypatch, slow_backlog, is_paused
):
    """At each poll the slow partition gets one record, and one is processed."""
    state, polls = Driver("finance", partitions=2).state, []
    fast, slow = state.partitions.home, state.partitions.home._replace(number=1)
    state.cursors[fast].last_record = LastRecord(0, NOW)

    async def partitions(_topics):
        polls.append(set(watermarks.paused))
        return [fast, slow]

    async def end_offsets(_cluster, wanted, **_):
        return {each: 10**6 if each == fast else len(polls) + slow_backlog for each in wanted}

    async def worker_offsets(*_):
        at = {fast: (1, NOW), slow: (len(polls), AN_HOUR_AGO)}
        return {
            each: WorkerOffset(offset, WorkerNote("worker", timestamp=timestamp))
            for each, (offset, timestamp) in at.items()
        }

    for replacement in (end_offsets, worker_offsets):
        monkeypatch.setattr(module, replacement.__name__, replacement)
    monkeypatch.setattr(module, "POLL_SECONDS", 0)
    watermarks = Watermarks(state, SimpleNamespace(lookups=SimpleNamespace(partitions=partitions)))
    watermarks.note_batch(fast, unordered=50_000)
    running = asyncio.create_task(watermarks.run(commit=None))
    for _ in range(20):
        await asyncio.sleep(0)
    running.cancel()
    assert polls[1] == {fast}
    assert bool(watermarks.paused) == is_paused
