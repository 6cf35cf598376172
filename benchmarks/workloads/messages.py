"""People who type to an advisor's chatbot, so that the finance detector has sentences to read."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

import orjson

MESSAGES = Path(__file__).resolve().parents[3] / "shared" / "data" / "finance" / "statements.jsonl"

_START = datetime(2025, 1, 1, tzinfo=UTC)
_MADE_UP = (
    "I make about 52k a year",
    "My rent went up by 120 last month",
    "Which index fund would suit someone who is just starting out?",
    "Sorry, my savings are 14k, not 12k",
    "We got married in the spring and have one kid",
    "If I lost my job, how long would 9,000 last?",
)


def events(
    count: int, keys: int, seed: int, *, every_event_alerts: bool = False
) -> Iterator[tuple[str, bytes]]:
    """Messages and people are drawn at random, so the share of alerts cannot be chosen."""
    chance, texts = Random(seed), list(_MADE_UP)
    if MESSAGES.exists():
        texts = [orjson.loads(line)["text"] for line in MESSAGES.read_bytes().splitlines()]
    for serial in range(count):
        user, time = f"user-{chance.randrange(keys)}", _START + timedelta(seconds=serial)
        yield user, orjson.dumps({"user": user, "time": time, "text": chance.choice(texts)})
