"""Finding many terms in one pass over a text."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import msgspec
from ahocorasick_rs import BytesAhoCorasick

from crosswire.agents.narrative.grammar import Grammar, Phrases, Term
from crosswire.agents.narrative.text import CLAUSE_END, evenly_spaced

_SPACE = ord(" ")
_FARTHEST = 300  # in bytes, between two parts of a term, which keeps a search linear

Span = tuple[int, int]
"""Where some words start and end in a text."""
_Rest = list[tuple[int, bool]]
"""The remaining parts of a term: the flag of each, and whether it is loose."""


class Lexicon:
    """Spellings, each with flags that say what it can be."""

    def __init__(self, entries: Iterable[tuple[Iterable[bytes], int]]) -> None:
        flags: dict[bytes, int] = {}
        for spellings, flag in entries:
            for spelling in spellings:
                flags[spelling] = flags.get(spelling, 0) | flag
        shared: dict[int, int] = {}  # one object for equal flags, which then stay in the CPU cache
        self._flags = [shared.setdefault(each, each) for each in flags.values()]
        self._find = BytesAhoCorasick(list(flags)).find_matches_as_indexes

    def flags_in(self, words: bytes) -> int:
        """The flags of all the spellings in a text, together."""
        flags, found = self._flags, 0
        for index, _, _ in self._find(words, True):
            found |= flags[index]
        return found

    def scan(self, words: bytes, wholes: int) -> "Scan":
        """`wholes` is the flags of the terms that have a single part."""
        flags, hits, found = self._flags, [], 0
        for index, start, end in self._find(words, True):
            start, end = start + (words[start] == _SPACE), end - (words[end - 1] == _SPACE)
            hits.append((start, end, own := flags[index]))
            found |= own
        hits.sort()
        return Scan(words, hits, found & (wholes | found >> 1))


class Scan(msgspec.Struct, gc=False):
    """A text, and where the parts of terms stand in it."""

    clauses: bytes
    hits: list[tuple[int, int, int]]
    """The start, end and flags of each spelling, from left to right."""
    possible: int
    """The flags of the terms that may be there: whole, or with their first two parts."""

    def words(self, span: Span) -> str:
        words = evenly_spaced(self.clauses[span[0] : span[1]])
        return words.replace(b" " + CLAUSE_END, b",").decode()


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


class Scanner:
    """Reads a text once for the terms of all its finders. Each part of a term has a flag."""

    def __init__(self, grammar: Grammar) -> None:
        self.grammar = grammar
        self._flags: dict[Phrases, int] = {}
        self._width = 0
        self._wholes = 0

    def finder(self, written: Iterable[str], setting: str) -> "Finder":
        finder = Finder(self.grammar.terms(written, setting), self)
        self._wholes |= finder.whole
        return finder

    def new_flag(self, parts: Iterable[Phrases]) -> int:
        """The next higher flag, which any of these sets."""
        flag, self._width = 1 << self._width, self._width + 1
        for phrases in parts:
            self._flags[phrases] = self._flags.get(phrases, 0) | flag
        return flag

    def scan(self, clauses: bytes) -> Scan:
        return self._lexicon.scan(clauses, self._wholes)

    @cached_property
    def _lexicon(self) -> Lexicon:
        """It is built on first use, for a quick start."""
        flags: dict[str, int] = {}
        for phrases, flag in self._flags.items():
            for phrase in phrases:
                flags[phrase] = flags.get(phrase, 0) | flag
        return Lexicon((self.grammar.spellings(phrase), flag) for phrase, flag in flags.items())


class Finder:
    """Finds where some terms stand in a scanned text."""

    def __init__(self, terms: list[Term], scanner: Scanner) -> None:
        self.terms = terms
        self._can_bridge = scanner.grammar.can_bridge
        self.whole = scanner.new_flag(term[0].phrases for term in terms if len(term) == 1)
        self.clues = self.whole
        """The flags of its terms' first parts."""
        self._rests: dict[int, _Rest] = {}
        """The rest of each longer term, by the place of its first part's flag."""
        for term in terms:
            if len(term) > 1:
                first = scanner.new_flag([term[0].phrases])
                rest = [(scanner.new_flag([part.phrases]), part.loose) for part in term[1:]]
                self.clues |= first
                self._rests[first.bit_length() - 1] = rest

    def spans(self, scan: Scan) -> list[Span]:
        spans: list[Span] = []
        if not (possible := scan.possible & self.clues):
            return spans
        whole = self.whole
        for following, (start, end, flags) in enumerate(scan.hits, 1):
            if firsts := flags & possible:
                if firsts & whole:
                    firsts ^= whole
                    spans.append((start, end))
                while firsts:
                    place = firsts.bit_length() - 1
                    firsts ^= 1 << place
                    self._follow(scan, following, (start, end), self._rests[place], spans)
        return spans

    def _follow(self, scan: Scan, index: int, span: Span, rest: _Rest, spans: list[Span]) -> None:
        """Adds the term that starts with `span`, if the rest is in the hits from `index` on."""
        hits, (flag, loose), reached = scan.hits, rest[0], span[1]
        farthest = reached + (_FARTHEST if loose else 2)  # two spaces follow a slug
        for following in range(index, len(hits)):
            start, end, flags = hits[following]
            if start > farthest:
                break
            if start >= reached and flags & flag:
                between = scan.clauses[reached:start]
                if between.strip() and not (loose and self._can_bridge(between)):
                    break
                if len(rest) > 1:
                    self._follow(scan, following + 1, (span[0], end), rest[1:], spans)
                else:
                    spans.append((span[0], end))
