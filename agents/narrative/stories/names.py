"""From one word of a story to its name as people write it: "cook" is part of "Thomas Cook"."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from crosswire.agents.narrative import text
from crosswire.agents.narrative.stories.words import Vocabulary

_TOKEN = re.compile(r"((?:\w\.){2,}|[\w&]+)")
_split = lru_cache(maxsize=256)(_TOKEN.split)  # a story's names are all sought in the same titles
_is_sentence = re.compile(r" (?!with|from|into|over|amid)[a-z]{4}").search
"""Whether a title is not in Title Case."""
_LINKS = {"of", "&", "and", "de"}
_JOINTS = {" ", "-", "."}
_APOSTROPHES = {"'", "’"}
_TITLES_READ = 16
_LONGEST_NAME = 4
_MOSTLY, _NEARLY_ALWAYS = 0.6, 0.85

Place = tuple[list[str], int, int]
"""A title split into separators and words in turn, and where a name starts and ends in it."""


def is_name(word: bytes, titles: Sequence[str]) -> bool:
    """Whether these titles, which all have the word, seldom write it in lower case."""
    return 3 * in_lower_case(word, titles) <= len(titles) or not word.decode().islower()


def in_lower_case(word: bytes, titles: Sequence[str]) -> int:
    """How many of the titles write the word so."""
    lower = word.decode()
    spaced = f" {lower} "
    return sum([spaced in title or (lower in title and lower in _split(title)) for title in titles])


def shows_name(word: bytes, title: str) -> bool:
    """Whether a title gives the word a capital that neither its place nor Title Case explains."""
    is_first = title.lower().startswith(word.decode())
    return not (is_first or in_lower_case(word, [title]) or _is_sentence(title) is None)


def name_around(word: bytes, titles: Sequence[str], vocabulary: Vocabulary) -> str:
    """The word with the neighbours that it has in most titles, in its commonest spelling."""
    for form in vocabulary.forms(word):
        if places := [place for title in titles[:_TITLES_READ] if (place := _find(form, title))]:
            break
    else:
        return word.decode()
    proper = is_name(word, titles)
    for step in (-2, 2):
        for _ in range(_LONGEST_NAME - 1):
            if not (longer := _extend(places, step, proper, vocabulary.ignored)):
                break
            places = longer
    spellings = Counter("".join(parts[start : end + 1]) for parts, start, end in places)
    name = spellings.most_common(1)[0][0]
    owners = sum(_is_possessive(parts, end) for parts, _, end in places)
    return f"{name}'s" if proper and owners >= max(3, _NEARLY_ALWAYS * len(places)) else name


def _find(word: bytes, title: str) -> Place | None:
    parts, wanted = _split(title), word.decode()
    for index in range(1, len(parts), 2):
        token = parts[index]
        if token.lower() == wanted or (not token.isascii() and text.fold(token) == word):
            return parts, index, index
    return None


def _extend(places: list[Place], step: int, proper: bool, ignored: frozenset[bytes]) -> list[Place]:
    """Those places that go on in the same way in one direction, if most do."""
    ways: dict[str, list[Place]] = {}
    for parts, start, end in places:
        at = _neighbour(parts, start if step < 0 else end, step)
        if at and proper and parts[at] in _LINKS:
            at = _neighbour(parts, at, step)
        if at and _can_join(parts, at, proper, ignored):
            ways.setdefault(parts[at].lower(), []).append((parts, min(start, at), max(end, at)))
    way = max(ways.values(), key=len, default=[])
    return way if len(way) >= max(2, _MOSTLY * len(places)) else []


def _neighbour(parts: list[str], index: int, step: int) -> int:
    at, joint = index + step, index + step // 2
    if not 0 < at < len(parts):
        return 0
    if parts[joint] in _APOSTROPHES:  # "O'Leary"
        return at if len(parts[joint - 1]) == 1 and parts[joint + 1].istitle() else 0
    is_ending = parts[at - 1] in _APOSTROPHES and parts[at] in ("s", "t")  # "Trump's", "won't"
    return at if parts[joint] in _JOINTS and not is_ending else 0


def _can_join(parts: list[str], at: int, proper: bool, ignored: frozenset[bytes]) -> bool:
    token = parts[at]
    if token.isdigit():
        return proper and len(token) == 3  # "Boeing 737", and neither an amount nor a year
    if token.islower() == proper:
        return False
    # "One" is part of "Capital One", unless it has its capital only from its place or the style.
    says_nothing = not token.istitle() or at == 1 or not _is_sentence("".join(parts))
    return not (says_nothing and len(token) > 1 and token.lower().encode() in ignored)


def _is_possessive(parts: list[str], end: int) -> bool:
    return end + 2 < len(parts) and parts[end + 1] in _APOSTROPHES and parts[end + 2] == "s"
