"""Why an event was not taken: the field, what was expected and what came."""

import json
from typing import Self

_LONGEST_QUOTE = 120


class Refusal(ValueError):
    """An event that cannot be taken. It has changed nothing.

    `got` may quote personal data, so a refusal goes to its sender or the dead letters, not a log.
    """

    def __init__(self, field: str, expected: str, got: str) -> None:
        super().__init__(field, expected, got)
        self.field = field
        self.expected = expected
        self.got = got

    @classmethod
    def of(cls, field: str, expected: str, value: object) -> Self:
        """Refuse a value, quoting it."""
        return cls(field, expected, quote(value))

    @classmethod
    def missing(cls, field: str, expected: str) -> Self:
        return cls(field, expected, "nothing")

    def withheld(self) -> "Refusal":
        """Return it without the value, or a path's deeper parts, which can be a person's words."""
        return Refusal(".".join(self.field.split(".")[:2]), self.expected, "(withheld)")

    def __str__(self) -> str:
        return f"{self.field}: expected {self.expected}, got {self.got}"


class NoEvent(Refusal):
    """A sound record that holds no event, such as a row's deletion. It is passed over."""


def quote(value: object) -> str:
    """A value as JSON, cut to fit in a message."""
    text = json.dumps(value, ensure_ascii=False, default=str)
    if len(text) > _LONGEST_QUOTE:
        text = f"{text[:_LONGEST_QUOTE]}… ({len(text):,} characters)"
    return text.encode(errors="backslashreplace").decode()  # a lone surrogate cannot be sent
