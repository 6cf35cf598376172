"""Decides whether `publish` is loading old articles into a deployment that is already live.

A news topic sees only its own articles, so one that has had no live article would take old ones for
news. They are therefore marked as backfill.
"""

import time
from contextlib import suppress

import msgspec

from crosswire.agents.engine import Engine
from crosswire.agents.narrative.events import FRESH_DAYS, BackfilledArticle
from crosswire.agents.registry import STREAMS
from crosswire.schemas.refusal import Refusal
from crosswire.schemas.times import DAY
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.errors import AuthError
from crosswire.streams.kafka.offsets import end_offsets
from crosswire.streams.kafka.reader import Reader

_STALE_AFTER = (FRESH_DAYS + 1) * DAY
_RECORDS_READ = 100


def is_stale(article_time: float, now: float | None = None) -> bool:
    return article_time < (now or time.time()) - _STALE_AFTER


async def has_gone_live(cluster: Cluster, engine: Engine) -> bool:
    """Whether any partition's last articles were fresh when they were sent, or were backfilled."""
    with suppress(AuthError):  # a producer need not be allowed to read
        partitions = await cluster.partitions([cluster.settings.topics(STREAMS["narrative"]).input])
        ends = await end_offsets(cluster, partitions, committed=True)
        starts = {each: max(0, end - _RECORDS_READ) for each, end in ends.items()}
        async for fetched in Reader(cluster, starts, skip_lost=True).read_to(ends):
            for record in fetched.records:
                with suppress(Refusal):
                    article = engine.runner("narrative").decode(record.value or b"")
                    sent = record.timestamp / 1000
                    if isinstance(article, BackfilledArticle) or not is_stale(article.time, sent):
                        return True
    return False


def as_backfill(raw: bytes) -> bytes:
    """The record with `backfill` set, unless it has that field or is not plain JSON."""
    try:
        members = msgspec.json.decode(raw, type=dict[str, msgspec.Raw])
    except (msgspec.DecodeError, UnicodeDecodeError):
        return raw
    return msgspec.json.encode({"backfill": True} | members)
