"""Card payments, for the declared rules. At 10³ keys, those that peers repeat alert on 5 to 7%."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from random import Random

_START = datetime(2026, 1, 5, tzinfo=UTC)
_SECONDS_BETWEEN_PAYMENTS = 100
_LEAST_SECONDS = 480  # so that a silence can end even where most cards are seen only once
_SHARE_THAT_JUMPS, _SHARE_DECLINED, _SHARE_ABROAD = 0.05, 0.3, 0.01
_ONE_LARGE_IN = 997


def events(
    count: int, keys: int, seed: int, *, every_event_alerts: bool = False
) -> Iterator[tuple[str, bytes]]:
    """Times have milliseconds and amounts have cents, so that few values recur."""
    random = Random(seed).random
    levels: dict[int, int] = {}
    step = timedelta(seconds=max(count / keys * _SECONDS_BETWEEN_PAYMENTS, _LEAST_SECONDS)) / count
    for serial in range(count):
        number = int(random() * keys)
        level = levels.get(number, 1_000)
        if every_event_alerts or random() < _SHARE_THAT_JUMPS:
            level = 4_000 - level
        levels[number] = level
        card, time = f"card-{number}", (_START + serial * step).isoformat(timespec="milliseconds")
        status = "declined" if random() < _SHARE_DECLINED else "approved"
        country = "DE" if random() < _SHARE_ABROAD else "FR"
        amount = random() * 200 * (1 if serial % _ONE_LARGE_IN else 50)
        record = (
            f'{{"card":"{card}","id":"e{serial}","time":"{time[:-6]}Z","status":"{status}",'
            f'"amount":{amount:.2f},"balance":{level + random() * 100:.2f},'
            f'"country":"{country}","merchant":"shop-{int(random() * 5_000)}"}}'
        )
        yield card, record.encode()
