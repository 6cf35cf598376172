"""An article's text as a whole, and as its title and the sentences of its summary."""

import re
from collections.abc import Callable

from crosswire.agents.narrative import text
from crosswire.agents.narrative.search import Scan, Span

_MOST_SENTENCES = 2
"""What comes later is background."""
# The full stops of "U.S." and "Inc." end no sentence. A feed may drop the space after a real one.
# A sentence that starts with "But" is read as part of the one that it answers.
_SENTENCE_END = re.compile(
    rb"[.!?](?<!\b\w\.)(?<!\b(?:co|mr|ms|dr|st|no|vs|jr|rs)\.)(?<!\b(?:inc|ltd|plc)\.)"
    rb"(?<!\bcorp\.)['\")\]]?(?: |(?=[a-z]{3})(?!com\b))(?!(?:but|yet|however)\b)"
)

Passage = tuple[Scan, dict[int, Span]]
"""A scanned text, and the places in it that are negated."""


class Passages:
    """An article's folded text, each part of which is scanned only when it is needed."""

    def __init__(
        self,
        folded: bytes,
        clues: int,
        screen: Callable[[bytes], int],
        scan: Callable[[bytes], Passage],
    ) -> None:
        self.whole = folded
        self.title, _, self.summary = folded.partition(text.CLAUSE_END)
        self._screen, self._scan = screen, scan
        self._clues = {folded: clues}
        self._scanned: dict[bytes, Passage] = {}

    def sentences(self) -> list[bytes]:
        """The first ones of the summary."""
        return _SENTENCE_END.split(self.summary, _MOST_SENTENCES)[:_MOST_SENTENCES]

    def clues(self, part: bytes) -> int:
        """The screen's bits for the terms that may be in it."""
        if part not in self._clues:
            self._clues[part] = self._screen(part)
        return self._clues[part]

    def scan(self, part: bytes) -> Passage:
        if part not in self._scanned:
            self._scanned[part] = self._scan(part)
        return self._scanned[part]
