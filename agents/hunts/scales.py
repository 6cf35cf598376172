"""Numbers as people and spreadsheets write them: 2, "-2.5", "2,5 °C", "EMF 5", "slow"."""

import re
import unicodedata
from collections.abc import Mapping
from math import inf, isfinite

from crosswire.schemas.events import fold
from crosswire.schemas.hunts_rules import Unit
from crosswire.schemas.refusal import Refusal

_LONGEST_SPELLING = 64
_LOOKALIKES = str.maketrans("−–º˚", "--°°")
_NOT_OF_A_UNIT = re.compile(r"[\s_:]")
_QUANTITY = re.compile(
    r"(?P<before>[a-z][a-z _:]*-?)?"  # the dash of EMF-5 is no minus sign
    r"(?P<number>[+-]?(\d+,(?!\d{3}(?!\d))\d+|(\d+\.?\d*|\.\d+)(e[+-]?\d+)?))"  # 1,500 is ambiguous
    r"(?P<after>\D*)",
    re.ASCII,
)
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
        self._least = least
        self._most = most
        self._words = {fold(word): float(number) for word, number in words.items()}
        self._units = {"": _BARE} | {
            _NOT_OF_A_UNIT.sub("", _plain(spelling)): unit
            for unit in units.values()
            for spelling in unit.spellings
        }
        self._expected = "a number"
        self._expected += f" from {least:g}" if least > -inf else ""
        self._expected += f" to {most:g}" if most < inf else ""
        self._expected += f" ({' or '.join(units)})" if len(units) > 1 else ""
        self._expected += f", or one of {', '.join(words)}" if words else ""

    def read(self, value: str | float | None) -> float:
        if value is None:
            raise Refusal.missing(self._field, self._expected)
        if not isinstance(value, str):
            number: float | None = value
        elif (number := self._words.get(value)) is None:
            number = self._parse(value)
        if number is None or not self._least <= number <= self._most:
            raise Refusal.of(self._field, self._expected, value)
        return number + 0.0  # -0.0 would have a digest of its own

    def _parse(self, text: str) -> float | None:
        if (word := fold(text)) in self._words:
            return self._words[word]
        if len(text := text.strip()) > _LONGEST_SPELLING:
            return None
        quantity = _QUANTITY.fullmatch(_plain(text))
        if quantity is None:
            return None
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
    return unicodedata.normalize("NFKC", text.translate(_LOOKALIKES)).casefold()
