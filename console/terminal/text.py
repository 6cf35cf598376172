"""Text that is safe to print."""

import os
import re
import sys
from typing import TextIO

from crosswire.console.terminal.progress import erase_progress

# Control characters, line and paragraph separators, and the marks that reorder text.
_UNSAFE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)
_SPACES = {"\n": " ", "\r": " ", "\t": " "}


def printable(text: str) -> str:
    """One line in which whatever a terminal would act on is spelled out, as JSON spells it."""
    return text if text.isprintable() else _UNSAFE.sub(_spell_out, text)


def printable_json(data: bytes) -> bytes:
    """The same JSON value. Encoders escape only the first 32 control characters."""
    return data if data.isascii() else printable(data.decode()).encode()


def _spell_out(found: re.Match[str]) -> str:
    return _SPACES.get(found[0]) or f"\\u{ord(found[0]):04x}"


def has_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def say(text: str = "") -> None:
    """Print one line of a command's result."""
    erase_progress()
    print(printable(text))


def warn(text: str) -> None:
    """Print one line on standard error, after any results that are waiting."""
    erase_progress()
    sys.stdout.flush()
    print(printable(text), file=sys.stderr)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
