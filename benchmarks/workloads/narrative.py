"""Articles for the benchmarks: real headlines where they are to hand, spread over many topics."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import product
from pathlib import Path

import orjson

NEWS = Path(__file__).resolve().parents[3] / "shared" / "data" / "news"
START = datetime(2015, 1, 5, tzinfo=UTC)
DAILY_ARTICLES_OF_A_TOPIC = 25
MOST_DAYS = 3_000
LEAST_DAYS = 2
ADDED_CONFLICTS = 0.025
"""With the alerts of real headlines and of trends, this makes one article in twenty alert."""

_SUBJECTS = ("Retailer", "Carmaker", "Regional lender", "Chip designer", "Shipping line", "Insurer")
_DEEDS = ("names a new chief", "opens talks", "delays its listing", "wins a contract", "adds staff")
_PLACES = ("in Brazil", "after a long review", "as the quarter ends", "with its largest rival")
_CONFLICTS = (
    "Hawkish tone does little to slow inflows",
    "Stocks rally although the war drags on",
    "Shares tumble despite record profit",
    "Oil glut meets a factory slowdown",
    "Wall Street slips before CPI",
    "Export ban clouds chip investment",
)


def events(
    count: int, keys: int, seed: int, *, every_event_alerts: bool = False
) -> Iterator[tuple[str, bytes]]:
    """Topics are drawn evenly, so with as many keys as articles most start a topic or a day."""
    draw = random.Random(seed).random
    stories = _stories()
    days = min(max(count / keys / DAILY_ARTICLES_OF_A_TOPIC, LEAST_DAYS), MOST_DAYS)
    step = timedelta(days=days) / max(count, 1)
    for index in range(count):
        number = int(draw() * keys)
        topic = f"topic-{number}"
        story = stories[int(draw() * len(stories))]
        record = {"topic": topic, "time": START + index * step, **story}
        if number % 10 == 9:  # a tenth of the topics have a producer that rates them
            record["intensity"] = 55 + int(draw() * 12)
        if every_event_alerts or draw() < ADDED_CONFLICTS:
            record["rationale"] = _CONFLICTS[index % len(_CONFLICTS)]
        yield topic, orjson.dumps(record, option=orjson.OPT_UTC_Z)


@cache
def _stories() -> list[dict[str, str]]:
    """Titles, some with a rationale."""
    real = [
        {field: article[field] for field in ("title", "rationale") if article.get(field)}
        for file in sorted(NEWS.glob("*_20*.jsonl"))
        for article in map(orjson.loads, file.read_bytes().splitlines())
    ]
    if real:
        return real
    plain = [" ".join(words) for words in product(_SUBJECTS, _DEEDS, _PLACES)]
    titles = product((*plain, *_CONFLICTS), range(1, 200))
    return [{"title": f"{title}, says report {number}"} for title, number in titles]
