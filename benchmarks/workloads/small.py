"""Readings for the small detector: most drift, and one in twenty jumps."""

from collections.abc import Iterator
from datetime import UTC, datetime
from random import Random

_START = datetime(2026, 1, 5, tzinfo=UTC).timestamp()
_EVENTS_A_SECOND = 1_000
_SHARE_THAT_JUMPS = 0.05


def events(
    count: int, keys: int, seed: int, *, every_event_alerts: bool = False
) -> Iterator[tuple[str, bytes]]:
    """A key's first reading raises nothing."""
    random = Random(seed).random
    levels: dict[int, int] = {}
    for serial in range(count):
        if serial % _EVENTS_A_SECOND == 0:
            moment = datetime.fromtimestamp(_START + serial // _EVENTS_A_SECOND, UTC)
            time = f"{moment:%Y-%m-%dT%H:%M:%S}Z"
        number = int(random() * keys)
        level = levels.get(number, 100)
        if every_event_alerts or random() < _SHARE_THAT_JUMPS:
            level = 400 - level
        levels[number] = level
        key, value = f"meter-{number}", level + int(random() * 20)
        yield key, f'{{"key":"{key}","id":"e{serial}","time":"{time}","value":{value}}}'.encode()
