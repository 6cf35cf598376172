"""Parses query parameters. An unknown one is an error, since an ignored filter would mislead."""

import math
from collections.abc import Collection
from typing import cast, get_args

from aiohttp import web

from crosswire.console.api.access import rights_of
from crosswire.console.api.responses import ApiError
from crosswire.console.api.tokens import Right
from crosswire.console.read_model.entries import ENTRY_BYTES
from crosswire.console.read_model.query import AlertQuery
from crosswire.console.read_model.search import words_in
from crosswire.schemas.alerts import KINDS, SEVERITIES, Severity, Status
from crosswire.schemas.events import fold
from crosswire.schemas.moments import time_or_age
from crosswire.schemas.refusal import quote

FILTERS = (
    *("detector", "kind", "type", "status", "audience", "min_severity"),
    *("key", "search", "since", "until"),
)
MOST_KEYS, MOST_WORDS = 10, 50
_FLAGS = {"true": True, "1": True, "yes": True, "": True, "false": False, "0": False, "no": False}


class Parameters:
    def __init__(self, request: web.Request, *known: str) -> None:
        self._rights = rights_of(request)
        self._given: dict[str, list[str]] = {}
        for name, value in request.query.items():
            if fold(name) not in known:
                expected = f"one of {', '.join(known)}" if known else "none"
                raise ApiError(400, f"unknown parameter {quote(name)}: expected {expected}")
            self._given.setdefault(fold(name), []).append(value)

    def texts(self, name: str) -> list[str]:
        return list(filter(None, self._given.get(name, ())))

    def text(self, name: str) -> str | None:
        values = self._given.get(name, [])
        if len(values) > 1:
            raise bad_parameter(name, "one value", values)
        return values[0] if values else None

    def choice(self, name: str, known: Collection[str]) -> str | None:
        return _spelled(name, value, known) if (value := self.text(name)) else None

    def flag(self, name: str) -> bool:
        value = self.text(name)
        if value is not None and fold(value) not in _FLAGS:
            raise bad_parameter(name, "true or false", value)
        return value is not None and _FLAGS[fold(value)]

    def number(self, name: str, default: float, least: float, most: float) -> float:
        value = self.text(name)
        try:
            number = float(value) if value else default
        except ValueError:
            number = math.nan
        if not least <= number <= most:
            raise bad_parameter(name, f"a number from {least:,} to {most:,}", value)
        return number

    def cursor(self, name: str) -> bytes | None:
        if not (value := self.text(name)):
            return None
        try:
            if len(cursor := bytes.fromhex(value)) == ENTRY_BYTES:
                return cursor
        except ValueError:
            pass
        raise bad_parameter(name, "the `next` of an earlier page", value)

    def moment(self, name: str, default: float) -> float:
        """Read a time, or an age such as `2h`."""
        if not (value := (self.text(name) or "").strip()):
            return default
        try:
            return time_or_age(value)
        except ValueError as error:
            raise ApiError(400, f"{name}: {error}") from None

    def names(self, name: str, known: Collection[str] = ()) -> list[str]:
        """Read a parameter that may be repeated, or hold several values separated by commas."""
        names = []
        for given in (each.strip() for value in self.texts(name) for each in value.split(",")):
            if given:
                names.append(_spelled(name, given, known) if known else fold(given))
        return list(dict.fromkeys(names))

    def detectors(self, known: Collection[str], right: Right) -> list[str]:
        """The detectors that were named or, if none was, all for which the caller has the right."""
        named = self.names("detector", known)
        for detector in named:
            self._rights.require(right, detector)
        return named or [each for each in known if self._rights.allows(right, each)]

    def query(self, known: Collection[str]) -> AlertQuery:
        """The alerts that were asked for, among those that the caller may read."""
        keys, words = set(self.texts("key")), set(words_in(" ".join(self.texts("search"))))
        if len(keys) > MOST_KEYS:
            raise bad_parameter("key", f"at most {MOST_KEYS} keys", len(keys))
        if len(words) > MOST_WORDS:
            raise bad_parameter("search", f"at most {MOST_WORDS} words", len(words))
        detectors = self.detectors(known, "read")
        return AlertQuery(
            detectors,
            [each for each in detectors if self._rights.allows("server", each)],
            kinds=self.names("kind", KINDS),
            types=self.names("type"),
            statuses=self.names("status", get_args(Status)),
            audiences=self.names("audience", ("players", "server")),
            min_severity=cast(Severity, self.choice("min_severity", SEVERITIES) or "info"),
            keys=keys,
            words=words,
            since=self.moment("since", -math.inf),
            until=self.moment("until", math.inf),
        )


def bad_parameter(name: str, expected: str, got: object) -> ApiError:
    return ApiError(400, f"{name}: expected {expected}, got {quote(got)}")


def _spelled(name: str, given: str, known: Collection[str]) -> str:
    """Return the known value that `given` spells, in any case and with any separator."""
    matching = [given] if given in known else [each for each in known if fold(each) == fold(given)]
    if not matching:
        raise bad_parameter(name, f"one of {', '.join(known)}", given)
    return matching[0]
