"""Publishes the stories, and prints the alerts that the worker commits for them."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from itertools import chain, count, zip_longest

from crosswire.console.demo.stories import retold, stories
from crosswire.console.terminal.alerts import AlertWriter
from crosswire.console.terminal.text import counted, say
from crosswire.schemas.errors import CannotRun
from crosswire.streams.cluster import Cluster
from crosswire.streams.outcomes import Outcome, Outcomes
from crosswire.streams.publisher import Publication, Publisher
from crosswire.streams.settings import Settings

_PATIENCE = 60
_SECONDS_BETWEEN_EVENTS = 0.5

Judge = Callable[[Sequence[Publication]], Awaitable[list[Outcome]]]


async def tell_stories(settings: Settings) -> None:
    writer = AlertWriter(as_json=False, live=True)
    async with _judging(settings) as judge:
        for detector, story in stories().items():
            say()
            say(f"The {detector} detector, on {counted(len(story), 'event')}:")
            for outcome in await judge(story):
                writer.write(outcome.alerts)


async def keep_events_flowing(settings: Settings) -> None:
    """For the console to show. Nothing is printed, so its address stays in sight."""
    async with _judging(settings) as judge:
        for telling in count(2):
            side_by_side = zip_longest(*(retold(story, telling) for story in stories().values()))
            for event in filter(None, chain.from_iterable(side_by_side)):
                await judge([event])
                await asyncio.sleep(_SECONDS_BETWEEN_EVENTS)


@asynccontextmanager
async def _judging(settings: Settings) -> AsyncIterator[Judge]:
    async with Cluster(settings) as cluster, Outcomes(settings) as outcomes:
        publisher = Publisher(cluster)

        async def judge(events: Sequence[Publication]) -> list[Outcome]:
            judged = await outcomes.publish(publisher, events, _PATIENCE)
            if not all(outcome.is_judged for outcome in judged):
                raise CannotRun(f"the worker judged nothing for {_PATIENCE} s")
            return judged

        yield judge
