"""The summary line that a long command prints last, on standard error."""

import time
from collections.abc import Mapping

from crosswire.cli.terminal.text import warn

_ONLY_IF_ANY = {"unparsed", "ignored"}


class Summary:
    """Measures the time from its creation until `show`."""

    def __init__(self) -> None:
        self._started = time.perf_counter()

    def show(self, counts: Mapping[str, int]) -> None:
        """For example "12 read, 1 refused, 3 alerts in 0.1 s". The rate is of the first count."""
        seconds = time.perf_counter() - self._started
        parts = [
            f"{count:,} {_singular(name) if count == 1 else name}"
            for name, count in counts.items()
            if count or name not in _ONLY_IF_ANY
        ]
        rate = next(iter(counts.values())) / seconds
        warn(f"{', '.join(parts)} in {seconds:.2f} s ({rate:,.0f} a second)")


def _singular(name: str) -> str:
    return f"{name[:-3]}y" if name.endswith("ies") else name.removesuffix("s")
