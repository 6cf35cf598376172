"""The bound of a search, which a person gives as a time or as an age."""

import time
from contextlib import suppress

from crosswire.schemas.durations import seconds_in
from crosswire.schemas.refusal import Refusal, quote
from crosswire.schemas.times import read_any_time


def time_or_age(text: str) -> float:
    """Return the epoch seconds of a time, or of an age such as `2h` ago, or raise ValueError."""
    with suppress(ValueError):
        return time.time() - seconds_in(text.lower())
    try:
        return read_any_time(text)
    except Refusal:
        raise ValueError(f"expected a time, or an age such as 2h, got {quote(text)}") from None
