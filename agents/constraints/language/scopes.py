"""Where a rule holds: free text, a folder, or globs."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Literal, NamedTuple

from crosswire.agents.constraints.language.stems import singular, stem

Fit = Literal["same", "nested", "overlapping", "disjoint"]

_COMMA = re.compile(r",(?![^{},]*+(?:,[^{},]*+){0,20}\})")
_BRACES = re.compile(r"\{([^{}]*)\}")
_WILDCARD = re.compile(r"[*?\[\]{}]")
_EVERYWHERE = {"", "*", "**", "**/*", ".", "/", "all", "everywhere", "global"}
_SMALL_WORDS = {"a", "an", "the", "all", "in", "for", "of", "only", "our", "code"}


class _Glob(NamedTuple):
    pattern: str
    start: str
    end: str
    """What every path that it matches starts and ends with."""


class Scope(NamedTuple):
    globs: tuple[_Glob, ...]
    words: frozenset[str]


@lru_cache(maxsize=1024)
def read_scope(text: str) -> Scope | None:
    """None is everywhere."""
    pieces = [piece.strip().strip("\"'").removeprefix("./") for piece in _COMMA.split(text)]
    pieces = [piece for piece in pieces if piece]
    if not pieces or any(piece.lower() in _EVERYWHERE for piece in pieces):
        return None
    words = {
        stem(singular(word))
        for word in re.findall(r"\w+", text.lower())
        if word not in _SMALL_WORDS
    }
    is_path = any(
        "*" in piece or piece.endswith("/") or ("/" in piece and " " not in piece)
        for piece in pieces
    )
    globs = [_glob(each) for piece in pieces for each in _expand(piece)] if is_path else []
    return Scope(tuple(globs), frozenset(words or [text]))


def fit(first: Scope | None, second: Scope | None) -> Fit:
    if first is second:
        return "same"
    if first is None or second is None:
        return "nested"
    if first.globs and second.globs:
        if not _can_meet(first, second):
            return "disjoint"
        inside, around = _within(first, second), _within(second, first)
        if not (inside or around):
            return "overlapping"
    else:
        inside, around = first.words >= second.words, first.words <= second.words
    return "same" if inside and around else "nested" if inside or around else "disjoint"


def _expand(pattern: str) -> list[str]:
    """The patterns that its last pair of braces stands for. Earlier pairs are wildcards."""
    for braces in list(_BRACES.finditer(pattern))[-1:]:
        before, after = _BRACES.sub("*", pattern[: braces.start()]), pattern[braces.end() :]
        return [before + each.strip() + after for each in braces[1].split(",")]
    return [pattern]


def _glob(pattern: str) -> _Glob:
    pattern = pattern.lstrip("/")
    if not _WILDCARD.search(pattern) and "." not in pattern.rpartition("/")[2]:
        pattern = pattern.rstrip("/") + "/*"
    pattern = re.sub(r"\*+", "*", pattern.replace("**/", "*"))
    literal = _WILDCARD.split(pattern)
    return _Glob(pattern, literal[0], literal[-1])


def _within(inner: Scope, outer: Scope) -> bool:
    # A pattern that matches another's text, stars and all, matches whatever that one does.
    return all(
        any(
            glob.pattern == other.pattern or fnmatchcase(glob.pattern, other.pattern)
            for other in outer.globs
        )
        for glob in inner.globs
    )


def _can_meet(first: Scope, second: Scope) -> bool:
    for _, start, end in first.globs:
        for other in second.globs:
            starts = start.startswith(other.start) or other.start.startswith(start)
            if starts and (end.endswith(other.end) or other.end.endswith(end)):
                return True
    return False
