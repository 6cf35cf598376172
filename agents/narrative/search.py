"""Finding many terms in one pass over a text."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from ahocorasick_rs import BytesAhoCorasick

from crosswire.agents.narrative.grammar import Grammar, Phrases, Term

_SPACE = ord(" ")

Span = tuple[int, int]
"""Where some words start and end in a text."""


class Lexicon:
    """Spellings, each with flags that say what it can be."""

    def __init__(self, entries: Iterable[tuple[Iterable[bytes], int]]) -> None:
        flags: dict[bytes, int] = {}
        for spellings, flag in entries:
            for spelling in spellings:
                flags[spelling] = flags.get(spelling, 0) | flag
        self._flags = list(flags.values())
        self._find = BytesAhoCorasick(list(flags)).find_matches_as_indexes

    def flags_in(self, words: bytes) -> int:
        """The flags of all the spellings in a text, together."""
        flags, found = self._flags, 0
        for index, _, _ in self._find(words, True):
            found |= flags[index]
        return found

    def hits(self, words: bytes) -> list[tuple[int, int, int]]:
        """The start, end and flags of each spelling in a text, from left to right."""
        flags, hits = self._flags, []
        for index, start, end in self._find(words, True):
            start, end = start + (words[start] == _SPACE), end - (words[end - 1] == _SPACE)
            hits.append((start, end, flags[index]))
        hits.sort()
        return hits


class Screen:
    """Rules terms out in one pass: a text cannot hold a term without its first and last parts.

    Each term has a bit. Its first part sets that bit in a text's flags, and its last part sets
    the one `width` places higher, so `flags & flags >> width` is the terms that may be there.
    """

    def __init__(self) -> None:
        self.width = 0
        self._ends: list[tuple[Phrases, Phrases, int]] = []

    def add(self, terms: Iterable[Term]) -> int:
        """Gives the bits of these terms. Those of a single part share the first."""
        start = self.width
        self.width += 1
        for term in terms:
            place = start
            if len(term) > 1:
                place, self.width = self.width, self.width + 1
            self._ends.append((term[0].phrases, term[-1].phrases, 1 << place))
        return (1 << self.width) - (1 << start)

    def flags(self) -> Iterator[tuple[Phrases, int]]:
        for first, last, bit in self._ends:
            yield first, bit
            yield last, bit << self.width


class _Step(NamedTuple):
    flag: int
    loose: bool


class Finder:
    """Finds where terms stand in a text. It is prepared on first use, for a quick start."""

    _WHOLE = 1
    """The flag of a phrase that is a term by itself."""

    def __init__(self, terms: Iterable[Term], grammar: Grammar) -> None:
        self.terms = list(terms)
        self._grammar = grammar
        self._parts: dict[Phrases, int] = {}
        self._chains: list[tuple[int, int, list[_Step]]] = []
        for term in self.terms:
            if len(term) > 1:
                first, *rest = steps = [
                    _Step(self._flag(part.phrases), part.loose) for part in term
                ]
                self._chains.append((sum({step.flag for step in steps}), first.flag, rest))

    def spans(self, clauses: bytes) -> list[Span]:
        hits = self._lexicon.hits(clauses)
        spans, present = [], 0
        for start, end, flags in hits:
            present |= flags
            if flags & self._WHOLE:
                spans.append((start, end))
        if len(hits) > 1:
            for needed, first, rest in self._chains:
                if present & needed == needed:
                    for index, (start, _, flags) in enumerate(hits):
                        if flags & first:
                            spans += [
                                (start, end) for end in self._ends(clauses, hits, index, rest)
                            ]
        return spans

    def _ends(
        self, clauses: bytes, hits: list[tuple[int, int, int]], index: int, steps: list[_Step]
    ) -> Iterator[int]:
        """Where a term ends, if its remaining steps follow the hit at `index`."""
        reached = hits[index][1]
        flag, loose = steps[0]
        for following in range(index + 1, len(hits)):
            start, end, flags = hits[following]
            if start < reached:
                continue
            between = clauses[reached:start]
            if between != b" " and between and not (loose and self._grammar.can_bridge(between)):
                return
            if flags & flag:
                if len(steps) == 1:
                    yield end
                else:
                    yield from self._ends(clauses, hits, following, steps[1:])

    def _flag(self, phrases: Phrases) -> int:
        return self._parts.setdefault(phrases, self._WHOLE << 1 + len(self._parts))

    @cached_property
    def _lexicon(self) -> Lexicon:
        whole = [(term[0].phrases, self._WHOLE) for term in self.terms if len(term) == 1]
        return Lexicon(
            (self._grammar.spellings(phrase), flag)
            for phrases, flag in (*whole, *self._parts.items())
            for phrase in phrases
        )
