"""The classifier's check on a title that the rules find at odds."""

from functools import lru_cache
from pathlib import Path

_WEIGHTS = Path(__file__).with_name("at_odds.npz")


@lru_cache(maxsize=1)  # a title that it rejects comes again for each of the pattern's `also` pairs
def probability(contrast: str, title: bytes) -> float:
    """That an editor would agree. It is trained on the rules' finding, followed by the title."""
    from crosswire.agents import classifier  # NumPy is slow to import, and few titles get here

    found = classifier.load(_WEIGHTS).probabilities(f"{contrast} : : {title.decode()}")
    return found["at_odds"] if found else 1.0
