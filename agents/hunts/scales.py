"""Numbers as people and spreadsheets write them: 2, "-2.5", "2,5 °C", "EMF 5", "slow"."""

import re
from collections.abc import Mapping
from functools import lru_cache
from math import inf, isfinite

from crosswire.agents.hunts.config import Unit
from crosswire.schemas.events import fold
from crosswire.schemas.refusal import Refusal

_LONGEST_SPELLING = 64
_LOOKALIKES = str.maketrans(
    {"−": "-", "–": "-", "º": "°", "˚": "°", "⁰": "°", "*": "°", "℃": "°C", "℉": "°F", "\xa0": " "}
)
_NOT_OF_A_UNIT = re.compile(r"[\s_:]")
_QUANTITY = re.compile(
    r"(?P<before>[a-z][a-z _:]*-?)?"  # the dash of EMF-5 is no minus sign
    r"(?P<number>[+-]?(\d+,\d+|(\d+\.?\d*|\.\d+)(e[+-]?\d+)?))"
    r"(?P<after>\D*)",
    re.ASCII,
)
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_BARE = Unit([])


class Scale:
    """The numbers that a field may take, and the words and units that may spell them."""

    def __init__(
        self,
        field: str,
        least: float,
        most: float,
        words: Mapping[str, float],
        units: Mapping[str, Unit],
    ) -> None:
        self._field = field
        self._least = float(least)
        self._most = float(most)
        self._words = {fold(word): float(number) for word, number in words.items()}
        self._units = {"": _BARE} | {
            _NOT_OF_A_UNIT.sub("", _plain(spelling)): unit
            for unit in units.values()
            for spelling in unit.spellings
        }
        self._number = lru_cache(maxsize=1024)(self._parse_number)  # a table's cells are all text
        self._expected = "a number"
        self._expected += f" from {least:g}" if least > -inf else ""
        self._expected += f" to {most:g}" if most < inf else ""
        self._expected += f" ({' or '.join(units)})" if len(units) > 1 else ""
        self._expected += f", or one of {', '.join(words)}" if words else ""

    def read(self, value: str | float | None) -> float:
        number = value
        if isinstance(number, str):
            number = self._words[number] if number in self._words else self._parse(number)
        if number is not None and self._least <= number <= self._most:
            return number + 0.0  # -0.0 would have a digest of its own
        if value is None:
            raise Refusal.missing(self._field, self._expected)
        raise Refusal.of(self._field, self._expected, value)

    def _parse(self, text: str) -> float | None:
        if (word := fold(text)) in self._words:
            return self._words[word]
        return self._number(text) if len(text := text.strip()) <= _LONGEST_SPELLING else None

    def _parse_number(self, text: str) -> float | None:
        quantity = _QUANTITY.fullmatch(_plain(text))
        if quantity is None:
            return None
        if _MAYBE_THOUSANDS.fullmatch(quantity["number"]):
            raise Refusal.of(self._field, "a decimal point (this comma could mark thousands)", text)
        before = quantity["before"] or ""
        if before.endswith("-") and (self._least < 0 or not before[-2].isalpha()):
            return None
        unit = self._units.get(_NOT_OF_A_UNIT.sub("", before.rstrip("-") + quantity["after"]))
        number = float(quantity["number"].replace(",", "."))
        if unit is None or not isfinite(number):
            return None
        if (unit.zero, unit.per_unit) == (0, 1):
            return number
        return round((number - unit.zero) / unit.per_unit, 9)  # so that 37.4 °F is exactly 3 °C


def _plain(text: str) -> str:
    return text.translate(_LOOKALIKES).casefold()
