"""Text into standard words: contractions written out, slips mended and idle words dropped."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import count, product
from sys import intern

import msgspec

from crosswire.agents.finance.amounts import Phrases, plain

_TOKEN = re.compile(
    r"([^\W\d_]+(?:['’][^\W\d_]+)?|\b40[13]\(?[kbKB]\)?(?!\w)"
    r"|\d{1,3}(?:[ \xa0\u202f]\d00)?[ \xa0\u202f]\d00(?![\w,.]?\d|\w)"
    r"|\d+(?:[.,]\d+)*(?:(?i:st|nd|rd|th)\b)?|(?<=\$)\.\d+|\.{2,}|\n|\S)"
)
_ASCII_TOKEN = re.compile(f" ?{_TOKEN.pattern}".replace(r"[^\W\d_]", "[a-z]"), re.ASCII)  # quicker
_EMOJI = re.compile(r"[\u200d\u2600-\u27bf\ufe0f\U0001f300-\U0001faff]")
_FIGURE_AND_PLUS = re.compile(r"\d[\dkK]\+(?! ?[$£€\d])")
_SPACE_IN_A_CHOICE = re.compile(r"_|\b-\b")
_SHORTEST_MISSPELT = 6
_VOWELS = "aeiou"
_BEFORE_AN_ADVERB = frozenset({"i", "we", "am", "is", "are", "was", "were", "have", "been", "not"})
_PLAIN_SIGNS = frozenset(".,?!:$£()%")
_NO_FOLLOWERS: dict[str | None, object] = {}

Phrase = tuple[str, ...]


class Spelt(msgspec.Struct, gc=False):
    words: list[str]
    edits: list[tuple[int, int, int, int]]
    """Where a run of words starts and ends, and then the tokens that it replaced."""
    typed: int
    """How many tokens there were."""

    def tokens(self, place: int) -> tuple[int, int]:
        """The first and the last token that a word came from."""
        for start, end, first, past_last in reversed(self.edits):
            if place >= end:
                return past_last + place - end, past_last + place - end
            if place >= start:
                return first, past_last - 1
        return place, place


class Speller:
    def __init__(
        self,
        spellings: Mapping[str, str],
        often_misspelt: Iterable[str],
        vocabulary: set[str],
        modifiers: set[str],
    ) -> None:
        self._spellings = Phrases(
            (phrase, words_of(standard))
            for written, standard in spellings.items()
            for phrase in expand([written])
        )
        self._vocabulary, self._modifiers = vocabulary, modifiers
        slips = {slip: word for word in sorted(often_misspelt) for slip in _slips(word)}
        slips |= {word[:-1]: word for word in vocabulary if word.endswith("ing")}  # "makin"
        # The same string objects as in every later table, which are then quick to look up.
        self._standard = {slip: intern(word) for slip, word in slips.items()}
        self._standard |= {word: word for word in vocabulary}
        self._plain = {
            word: branch
            for word in (*filter(str.isalnum, vocabulary), *_PLAIN_SIGNS, "k")
            if None not in (branch := self._spellings.tree.get(word, _NO_FOLLOWERS))
        }
        """Words that stand as they are, unless one of their followers comes next."""

    def spell(self, text: str) -> Spelt:
        if text.isascii():
            typed = _ASCII_TOKEN.findall(text.lower())
        else:
            typed = [plain(each) for each in _TOKEN.findall(text) if not self._is_decoration(each)]
        typed = [*map(self._standard.get, typed, typed)]
        words: list[str] = []
        edits, tokens, done = [], None, 0
        ahead = zip(count(), typed, [*typed[1:], ""], map(self._plain.get, typed))
        for place, word, after, followers in ahead:
            if followers is None:
                if word not in self._spellings.tree and word.isalnum() and word[-2:] != "ly":
                    continue
            elif after not in followers:
                continue
            if place < done:
                continue
            standard, end = self._spellings.at(typed, place)
            if standard is None:
                if followers is not None or (word.isalnum() and word[-2:] != "ly"):
                    continue
                if tokens is None and word in ("-", "+"):
                    tokens = self.tokens(text)
                before = typed[place - 1] if done < place else words[-1] if words else ""
                start, end = tokens[place].start(1) if tokens else 0, place + 1
                standard = self._written_out(word, before, after, text, start)
            words += typed[done:place]
            edits.append((len(words), len(words) + len(standard), place, end))
            words += standard
            done = end
        return Spelt(words + typed[done:] if done else typed, edits, len(typed))

    def tokens(self, text: str) -> list[re.Match[str]]:
        """Where each token was typed. Most messages are read without needing to know."""
        if text.isascii():
            return [*_ASCII_TOKEN.finditer(text.lower())]
        return [each for each in _TOKEN.finditer(text) if not self._is_decoration(each[0])]

    def _written_out(self, word: str, before: str, after: str, text: str, start: int) -> list[str]:
        """A sign, a contraction or an adverb, as the words that it stands for, if any."""
        if word == "+":
            is_dropped = bool(_FIGURE_AND_PLUS.match(text, max(start - 2, 0)))  # "300k+"
        elif word == "/":
            is_dropped = before in self._modifiers and after in self._modifiers  # "private/federal"
        elif word == "-":
            left, right = text[start - 1 : start], text[start + 1 : start + 2]
            is_dropped = left.isalnum() and right.isalpha()
            if not is_dropped and left == " " != right:
                return [","]  # unlike "50-60k" and "50 - 60k", "50 -60k" is no range
        elif word.endswith("'s"):
            return [word[:-2], "is"]
        elif word.startswith(".."):
            return [".."]
        else:
            is_an_adverb = word.endswith("ly") and word not in self._vocabulary
            is_dropped = is_an_adverb and before in _BEFORE_AN_ADVERB
        return [] if is_dropped or not word else [word]

    def _is_decoration(self, token: str) -> bool:
        return bool(_EMOJI.match(token)) and token not in self._vocabulary


def expand(
    patterns: Iterable[str], lists: Mapping[str, list[Phrase]] | None = None
) -> Iterator[Phrase]:
    """The pattern "a|b c?" is "a c", "b c", "a" and "b". Within a choice, "_" is a space."""
    for pattern in patterns:
        slots = [choices(slot, lists or {}) for slot in pattern.split(" ")]
        for choice in product(*slots):
            yield sum(choice, ())


def choices(slot: str, lists: Mapping[str, list[Phrase]]) -> list[Phrase]:
    """What can stand in one slot of a pattern. `<name>` is any phrase of that list."""
    is_optional = slot[1:].endswith("?")
    phrases: list[Phrase] = [()] if is_optional else []
    for choice in (slot[:-1] if is_optional else slot).split("|"):
        phrases += lists.get(choice) or [tuple(words_of(choice))]
    return phrases


def words_of(phrase: str) -> list[str]:
    return [*map(intern, _TOKEN.findall(_SPACE_IN_A_CHOICE.sub(" ", plain(phrase))))]


def _slips(word: str) -> Iterator[str]:
    """The word with two letters swapped, one doubled or left out, or a wrong vowel."""
    for place in range(1, len(word)):
        head, letter, tail = word[:place], word[place], word[place + 1 :]
        yield head + letter + letter + tail
        if tail:
            yield head + tail[0] + letter + tail[1:]
        if len(word) < _SHORTEST_MISSPELT:
            continue
        if tail or not word.endswith(("ed", "s", "y")):  # "retire" and "health" are other words
            yield head + tail
        if letter in _VOWELS:
            yield from (head + vowel + tail for vowel in _VOWELS)
