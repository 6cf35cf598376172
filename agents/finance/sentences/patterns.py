"""Patterns over standard words, with named lists and gaps: "THEY <took> … my savings"."""

from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

import msgspec

from crosswire.agents.finance.amounts import ANY_WORD, Phrases
from crosswire.agents.finance.sentences.spelling import Phrase, choices, expand

GAP = "…"
SUBJECTS = ("I", "THEY")

T = TypeVar("T")

_LONGEST_GAP = 4


class _Slot(msgspec.Struct):
    lengths: Phrases[int]
    is_optional: bool
    firsts: frozenset[str]
    keys: frozenset[str]
    """The longest word of each phrase. A message with none of them cannot fill the slot."""


class _Pattern(msgspec.Struct, Generic[T]):
    meaning: T
    subject: str
    slots: list[_Slot | None]
    """None is a gap."""
    needs: list[frozenset[str]]


class Match(msgspec.Struct, Generic[T], gc=False):
    meaning: T
    subject: str
    """One of SUBJECTS, or empty if the pattern takes any."""
    start: int
    end: int


class Patterns(Generic[T]):
    def __init__(
        self,
        meanings: Iterable[tuple[str, T]],
        lists: Mapping[str, list[str]],
        not_in_a_gap: frozenset[str],
    ) -> None:
        self._not_in_a_gap = not_in_a_gap
        self._lists: dict[str, list[Phrase]] = {}
        for name, patterns in lists.items():
            self._lists[f"<{name}>"] = [*expand(patterns, self._lists)]
        self._slots: dict[str, _Slot] = {}
        self._by_key: dict[str, list[tuple[int, _Pattern[T]]]] = {}
        for number, (written, meaning) in enumerate(meanings):
            parts = written.split(" ")
            subject = parts.pop(0) if parts[0] in SUBJECTS else ""
            slots = [None if part == GAP else self._slot(part) for part in parts]
            needs = [slot.keys for slot in slots if slot and not slot.is_optional and slot.keys]
            needs.sort(key=lambda keys: -min(map(len, keys)))  # long words are the rare ones
            for key in needs[0] if needs else ():
                pattern = _Pattern(meaning, subject, slots, needs[1:])
                self._by_key.setdefault(key, []).append((number, pattern))

    def find(self, words: list[str]) -> list[Match[T]]:
        """In the order in which they start."""
        candidates: dict[int, _Pattern[T]] = {}
        for key in self._by_key.keys() & (present := {*words, "."}):
            for number, pattern in self._by_key[key]:
                for keys in pattern.needs:
                    if keys.isdisjoint(present):
                        break
                else:
                    candidates[number] = pattern
        if not candidates:
            return []
        found, words = [], [*words, "."]  # every message ends a sentence
        for _, pattern in sorted(candidates.items()):
            first = pattern.slots[0]
            firsts = first.firsts if first and not first.is_optional else present
            for start, word in enumerate(words):
                if word in firsts and (end := self._end(pattern.slots, 0, words, start)):
                    found.append(Match(pattern.meaning, pattern.subject, start, end))
        return sorted(found, key=lambda match: match.start)

    def _end(self, slots: list[_Slot | None], index: int, words: list[str], place: int) -> int:
        """Where the slots from `index` on end, or 0 if they do not fit."""
        if index == len(slots):
            return place
        if slot := slots[index]:
            lengths = slot.lengths.all_at(words, place)[::-1] + [0] * slot.is_optional
        else:
            lengths = [0]
            for word in words[place : place + _LONGEST_GAP]:
                if word in self._not_in_a_gap:
                    break
                lengths.append(len(lengths))
        for length in lengths:
            if end := self._end(slots, index + 1, words, place + length):
                return end
        return 0

    def _slot(self, written: str) -> _Slot:
        if written not in self._slots:
            options = choices(written, self._lists)
            phrases = [*filter(None, options)]
            keys = {max(phrase, key=len) for phrase in phrases}
            self._slots[written] = _Slot(
                Phrases((phrase, len(phrase)) for phrase in phrases),
                len(phrases) < len(options),
                frozenset(phrase[0] for phrase in phrases),
                frozenset(() if ANY_WORD in keys else keys),
            )
        return self._slots[written]
