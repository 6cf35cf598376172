"""From one word of a story to its name as people write it: "cook" is part of "Thomas Cook"."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from crosswire.agents.narrative import text
from crosswire.agents.narrative.stories.words import Vocabulary

_TOKEN = re.compile(r"((?:\w\.){2,}|[\w&]+)")
_split = lru_cache(maxsize=256)(_TOKEN.split)  # a story's names are all sought in the same titles
_pairs_in = re.compile(r"(?<![\w'’-])(?=((\w+)(?:['’]s)? (\w+))(?![\w'’-]))").findall
is_sentence = re.compile(r" (?!with|from|into|over|amid)[a-zß-öø-ÿά-ώа-џ]{4}").search
"""Whether a title is not in Title Case."""
_is_amount = re.compile(r"%|[-.,]\d| (?:percent|pct|[mb]illion|[mb]ln)").match
_LINKS = {"of", "the", "&", "and", "de"}
_JOINTS = {" ", "-", "."}
_APOSTROPHES = {"'", "’"}
_LONGEST_NAME = 4
_SEVERAL = 3
_OFTEN, _MOSTLY, _NEARLY_ALWAYS = 0.3, 0.6, 0.85

Place = tuple[list[str], int, int]
"""A title split into separators and words in turn, and where a name starts and ends in it."""


def is_name(word: bytes, titles: Sequence[str]) -> bool:
    """Whether these titles, which all have the word, seldom write it in lower case."""
    lower = word.decode()
    return not lower.islower() or 3 * sum([_in_lower_case(lower, t) for t in titles]) <= len(titles)


def net_capitals(word: bytes, titles: Sequence[str]) -> int:
    """The titles that give the word a capital of its own, less twice those that give it none.

    A capital shows nothing in Title Case, at the start of a title or after "Analysis:".
    """
    if not (lower := word.decode()).islower():
        return len(titles)
    net = 0
    for title in titles:
        if _in_lower_case(lower, title):
            net -= 2
        elif is_sentence(title) and f": {lower}" not in f": {title.lower()}":
            net += 1
    return net


def _in_lower_case(word: str, title: str) -> bool:
    if word in title:
        return f" {word} " in title or (word in _split(title) and f"{word}.com" not in title)
    if title.isascii() or word in title.lower():
        return False
    # The title gives it an accent, which words are counted without.
    place = _find(word.encode(), title)
    return place is not None and place[0][place[1]].islower()


def name_around(
    word: bytes, titles: Sequence[str], earlier: Iterable[str], vocabulary: Vocabulary
) -> str:
    """The word with the neighbours that it has in most titles, in its commonest spelling."""
    for form in vocabulary.forms(word):
        if places := [place for title in titles if (place := _find(form, title))]:
            break
    else:
        return word.decode()
    proper = is_name(word, titles)
    for step in (-2, 2):
        for _ in range(_LONGEST_NAME - 1):
            if not (longer := _extend(places, step, proper, vocabulary, _MOSTLY)):
                break
            places = longer
    if not proper and word in vocabulary.everyday and places[0][1] == places[0][2]:
        ways = (_extend(places, step, proper, vocabulary, _OFTEN) for step in (2, -2))
        if len(way := max(ways, key=len)) >= _SEVERAL:
            places = way
    spellings = Counter("".join(parts[start : end + 1]) for parts, start, end in places)
    name = spellings.most_common(1)[0][0]
    if proper and _ends_in_s(places):  # "Macy's" always does, and "Fed's" only on some days
        places += [place for title in earlier if (place := _find(word, title))]
        return f"{name}'s" if _ends_in_s(places) else name
    return name


def pair_around(
    word: bytes, partners: set[bytes], titles: Sequence[str], vocabulary: Vocabulary
) -> str | None:
    """The word after one of its partners, or a broad name before one, if a title writes it so."""
    if is_broad := word in vocabulary.broad:
        partners = partners - vocabulary.everyday - vocabulary.broad
    partners = partners - vocabulary.beside_names
    firsts, seconds = ({word}, partners) if is_broad else (partners, {word})
    pairs = Counter(
        pair
        for title in titles
        for pair, first, second in _pairs_in(title)
        if vocabulary.words(first) & firsts and vocabulary.words(second) & seconds
    )
    return max(pairs, key=pairs.__getitem__, default=None)


def _find(word: bytes, title: str) -> Place | None:
    parts, wanted = _split(title), word.decode()
    for index in range(1, len(parts), 2):
        token = parts[index]
        if token.lower() == wanted or (not token.isascii() and text.fold(token) == word):
            return parts, index, index
    return None


def _extend(
    places: list[Place], step: int, proper: bool, vocabulary: Vocabulary, share: float
) -> list[Place]:
    """Those places that go on in the same way in one direction, if this share of them do."""
    ways: dict[str, list[Place]] = {}
    for parts, start, end in places:
        at = _neighbour(parts, start if step < 0 else end, step)
        while at and proper and _is_link(parts, at, step):
            at = _neighbour(parts, at, step)
        if at and _can_join(parts, at, proper, vocabulary):
            ways.setdefault(parts[at].lower(), []).append((parts, min(start, at), max(end, at)))
    token, way = max(ways.items(), key=lambda each: len(each[1]), default=("", []))
    if len(way) < max(2, share * len(places)):
        return []
    parts, start, end = way[0]
    words = {each.lower().encode() for each in parts[start : end + 1 : 2]}
    if proper and words & vocabulary.beside_names and not words <= vocabulary.everyday:
        return []  # "Rate Cuts" is a phrase, and "Acme Cuts" is not
    word = token.encode()
    if not proper or not (word in vocabulary.everyday or word in vocabulary.ignored):
        return way
    # "One" is part of "Capital One", unless it has its capital only from its place or the style.
    capitals = sum([_has_own_capital(p, start if step < 0 else end) for p, start, end in way])
    if word in vocabulary.ignored and word not in vocabulary.parts_of_names and len(word) > 1:
        return way if capitals >= max(2, _OFTEN * len(way)) else []
    # "World Bank" stands so every time, and "Insurer Acme" or "Acme Fights" only by chance.
    return way if capitals or len(way) >= _NEARLY_ALWAYS * len(places) else []


def _neighbour(parts: list[str], index: int, step: int) -> int:
    at, joint = index + step, index + step // 2
    if not 0 < at < len(parts):
        return 0
    if parts[joint] in _APOSTROPHES:  # "O'Leary"
        return at if len(parts[joint - 1]) == 1 and parts[joint + 1].istitle() else 0
    is_ending = parts[at - 1] in _APOSTROPHES and parts[at] in ("s", "t")  # "Trump's", "won't"
    return at if parts[joint] in _JOINTS and not is_ending else 0


def _is_link(parts: list[str], at: int, step: int) -> bool:
    """Whether a word is part of a name only with the one beyond it, as in "Mar-a-Lago"."""
    is_inside = parts[at].islower() and parts[at - 1] == parts[at + 1] == "-"
    return is_inside or parts[at] in _LINKS or (step > 0 and parts[at] == "New")


def _can_join(parts: list[str], at: int, proper: bool, vocabulary: Vocabulary) -> bool:
    token = parts[at]
    if token.isdigit():
        # "Boeing 737" or "Title 42", and neither an amount, a score nor a year
        is_amount = parts[at - 1] == "," or _is_amount("".join(parts[at + 1 : at + 3]))
        return proper and len(token) in (2, 3) and not is_amount
    if token.islower() == proper:
        return False
    word = token.lower().encode()
    return proper or word not in vocabulary.ignored or word in vocabulary.parts_of_names


def _has_own_capital(parts: list[str], at: int) -> bool:
    return at > 1 and parts[at].istitle() and is_sentence("".join(parts)) is not None


def _ends_in_s(places: list[Place]) -> bool:
    owners = sum(parts[end + 1 : end + 3] in (["'", "s"], ["’", "s"]) for parts, _, end in places)
    return owners >= max(_SEVERAL, _NEARLY_ALWAYS * len(places))
