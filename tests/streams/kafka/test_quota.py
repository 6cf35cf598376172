import asyncio

from crosswire.streams.kafka import quota as module


async def test_those_who_wait_for_a_turn_go_together_once_the_quota_has_lapsed(monkeypatch):
    quota, together = module.Quota(), asyncio.Barrier(2)
    quota.note_delay("broker", 0, is_write=True)

    async def commit():
        async with quota.turn():
            await together.wait()

    async with quota.turn():
        waiting = asyncio.gather(commit(), commit())
        assert not (await asyncio.wait([waiting], timeout=0))[0]
        assert not together.n_waiting
        monkeypatch.setattr(module, "_WINDOW_SECONDS", 0)
    assert await asyncio.wait_for(waiting, 5) == [None, None]
