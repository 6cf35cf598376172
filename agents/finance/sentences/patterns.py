"""Patterns over standard words, with named lists and gaps: "THEY <took> … my savings"."""

from collections.abc import Callable, Iterable, Mapping
from itertools import chain, compress, count
from typing import Generic, TypeVar

import msgspec

from crosswire.agents.finance.amounts import ANY_WORD, Phrases
from crosswire.agents.finance.sentences.spelling import Phrase, choices, expand

GAP = "…"
SUBJECTS = ("I", "THEY", "IT")

T = TypeVar("T")

_LONGEST_GAP = 4
_SCREENS = 4
_UNCOMMON = 20


class _Slot(msgspec.Struct):
    lengths: Phrases[int]
    is_optional: bool
    firsts: frozenset[str]
    singles: frozenset[str]
    """The words that fill it by themselves and leave no other way to try."""
    keys: frozenset[str]
    """The rarest word of each phrase. A message with none of them cannot fill the slot."""
    rarity: int
    """That of the commonest key."""


class Slots(dict[str, _Slot]):
    """By how they are written. Each is built when it is first asked for."""

    def __init__(self, lists: Mapping[str, list[str]], common: frozenset[str]) -> None:
        self._common = common
        self._lists: dict[str, list[Phrase]] = {}
        for name, patterns in lists.items():
            self._lists[f"<{name}>"] = [*dict.fromkeys(expand(patterns, self._lists))]

    def parse(self, written: str) -> tuple[str, list[_Slot | None]]:
        """A pattern's subject and its slots."""
        parts = written.split(" ")
        subject = parts.pop(0) if parts[0] in SUBJECTS else ""
        return subject, [None if part == GAP else self[part] for part in parts]

    def __missing__(self, written: str) -> _Slot:
        options = choices(written, self._lists)
        phrases = [*filter(None, options)]
        keys = {max(phrase, key=self._rarity) for phrase in phrases}
        is_optional = len(phrases) < len(options)
        firsts = frozenset(phrase[0] for phrase in phrases)
        go_on = {phrase[0] for phrase in phrases if phrase[1:]}
        slot = self[written] = _Slot(
            Phrases((phrase, len(phrase)) for phrase in phrases),
            is_optional,
            firsts,
            frozenset() if is_optional or ANY_WORD in firsts else firsts - go_on,
            frozenset(() if ANY_WORD in keys else keys),
            min(map(self._rarity, keys), default=0),
        )
        return slot

    def _rarity(self, word: str) -> int:
        """A guess. Among the common words, and among the rest, the longer are the rarer."""
        return 0 if word == ANY_WORD else len(word) + _UNCOMMON * (word not in self._common)


class _Pattern(msgspec.Struct, Generic[T]):
    meaning: T
    subject: str
    slots: list[_Slot | None]
    """None is a gap."""
    openers: frozenset[str]
    """The words that it can start with."""


class Match(msgspec.Struct, Generic[T], gc=False):
    meaning: T
    subject: str
    """One of SUBJECTS, or empty if the pattern takes any."""
    start: int
    end: int


class Patterns(Generic[T]):
    def __init__(
        self,
        meanings: Iterable[tuple[str, T, list[str]]],
        known: Slots,
        ends_a_gap: Callable[[list[str], int], bool],
        adverbs: frozenset[str],
    ) -> None:
        """Each pattern comes with its meaning, and with any others of which it needs one."""
        self._ends_a_gap, self._adverbs = ends_a_gap, adverbs
        self._patterns: list[_Pattern[T]] = []
        needs = []
        for written, meaning, others in meanings:
            subject, slots = known.parse(written)
            self._patterns.append(_Pattern(meaning, subject, slots, _openers(slots)))
            supports = [_keys(known.parse(other)[1])[:1] for other in others]
            support = frozenset().union(*chain(*supports)) if all(supports) else None
            needs.append([*filter(None, [support]), *_keys(slots)][:_SCREENS])
        # Each screen has a bit for each pattern, which a word sets if it could fill one slot of it.
        self._width, self._always = len(needs), 0
        self._bits: dict[str, int] = {}
        for number, keys in enumerate(needs):
            for screen in range(_SCREENS):
                bit = 1 << (screen * self._width + number)
                self._always |= bit * (screen >= len(keys))
                for key in keys[screen] if screen < len(keys) else ():
                    self._bits[key] = self._bits.get(key, 0) | bit

    def find(self, words: list[str]) -> list[Match[T]]:
        bits, known = self._always, self._bits
        for word in words:
            if word in known:
                bits |= known[word]
        bits &= bits >> 2 * self._width
        if not (candidates := bits & bits >> self._width):
            return []
        found = []
        while candidates:
            pattern = self._patterns[number := (candidates & -candidates).bit_length() - 1]
            candidates ^= 1 << number
            openers = {*words} if ANY_WORD in pattern.openers else pattern.openers
            for start in compress(count(), map(openers.__contains__, words)):
                if end := self._end(pattern.slots, 0, words, start):
                    found.append(Match(pattern.meaning, pattern.subject, start, end))
        return found

    def _end(self, slots: list[_Slot | None], index: int, words: list[str], place: int) -> int:
        """Where the slots from `index` on end, or 0 if they do not fit."""
        if index == len(slots):
            return place
        if slot := slots[index]:
            word = words[place] if place < len(words) else ""
            if word in slot.singles:
                return self._end(slots, index + 1, words, place + 1)
            if word in slot.firsts or (word and ANY_WORD in slot.firsts):
                lengths = sorted(slot.lengths.all_at(words, place), reverse=True)
                if slot.is_optional:
                    lengths.append(0)
            elif slot.is_optional:
                return self._end(slots, index + 1, words, place)
            else:
                is_idle = index and word in self._adverbs and words[place - 1] not in self._adverbs
                return self._end(slots, index, words, place + 1) if is_idle else 0
        else:
            lengths = [0]
            for at in range(place, min(place + _LONGEST_GAP, len(words))):
                if self._ends_a_gap(words, at):
                    break
                lengths.append(len(lengths))
        for length in lengths:
            if end := self._end(slots, index + 1, words, place + length):
                return end
        return 0


def _openers(slots: list[_Slot | None]) -> frozenset[str]:
    first = slots[0] if slots else None
    if first is None:
        return frozenset({ANY_WORD})
    return first.firsts | _openers(slots[1:]) if first.is_optional else first.firsts


def _keys(slots: list[_Slot | None]) -> list[frozenset[str]]:
    """The best screen first."""
    needed = (slot for slot in slots if slot and slot.keys and not slot.is_optional)
    return [slot.keys for slot in sorted(needed, key=lambda s: -s.rarity) if "." not in slot.keys]
