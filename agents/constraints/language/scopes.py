"""Where a rule holds: free text, a folder, or globs."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache
from posixpath import commonpath
from typing import Literal, NamedTuple

from crosswire.agents.constraints.language.stems import singular, stem

Fit = Literal["same", "nested", "overlapping", "disjoint"]

_COMMA = re.compile(r",(?![^{},]*+(?:,[^{},]*+){0,20}\})")
_BRACES = re.compile(r"\{([^{}]*)\}")
_FOLDER = re.compile(r"(?:\w[\w.-]*/)+")
_NEGATED = re.compile(r"(?<!\w)!(?:\{[^{}]*\}|[^,])*")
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
    text: str
    excluded: tuple[_Glob, ...]
    folder: str
    """The deepest folder that holds it all, with a slash, or nothing."""


@lru_cache(maxsize=1024)
def read_scope(text: str) -> Scope | None:
    """None is everywhere."""
    if _FOLDER.fullmatch(text):
        return Scope((_Glob(f"{text}*", text, ""),), text, (), text)
    pieces = [piece.strip().strip("\"'").removeprefix("./") for piece in _COMMA.split(text)]
    pieces = [piece for piece in pieces if piece]
    negated = [piece[1:].removeprefix("./") for piece in pieces if piece.startswith("!")]
    excluded = tuple(_glob(each) for piece in negated for each in _expand(piece))
    pieces = [piece for piece in pieces if not piece.startswith("!")]
    if not pieces or any(piece.lower() in _EVERYWHERE for piece in pieces):
        return Scope((_glob("*"),), text, excluded, "") if excluded else None
    is_path = excluded or any(
        "*" in piece or piece.endswith("/") or ("/" in piece and " " not in piece)
        for piece in pieces
    )
    globs = [_glob(each) for piece in pieces for each in _expand(piece)] if is_path else []
    folder = commonpath([glob.start.rpartition("/")[0] for glob in globs] or [""])
    is_normal = all(glob.start.startswith(f"{folder}/") for glob in globs)  # as "a//b" is not
    return Scope(
        tuple(globs),
        text,
        excluded,
        f"{folder}/" if folder and is_normal else "",
    )


def fit(first: Scope | None, second: Scope | None) -> Fit:
    if first == second:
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
        own, others = _words(first.text), _words(second.text)
        inside, around = own >= others, own <= others
    return "same" if inside and around else "nested" if inside or around else "disjoint"


def is_below(inner: Scope | None, outer: Scope | None) -> bool:
    """Whether the first is for a folder within the second's."""
    folder, around = (scope.folder if scope else "" for scope in (inner, outer))
    return folder != around and folder.startswith(around)


@lru_cache(maxsize=1024)
def _words(text: str) -> frozenset[str]:
    """Those of what it takes in: "!tests/**" is no scope for tests."""
    words = set(re.findall(r"\w+", _NEGATED.sub("", text.lower()))) - _SMALL_WORDS
    return frozenset([stem(singular(word)) for word in words] or [text])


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
    if not all(_is_among(glob, outer.globs) for glob in inner.globs):
        return False
    return all(
        _is_among(hole, inner.excluded) or not any(_meet(hole, glob) for glob in inner.globs)
        for hole in outer.excluded
    )


def _is_among(glob: _Glob, others: tuple[_Glob, ...]) -> bool:
    # A pattern that matches another's text, stars and all, matches whatever that one does.
    return any(
        glob.pattern == other.pattern or fnmatchcase(glob.pattern, other.pattern)
        for other in others
    )


def _can_meet(first: Scope, second: Scope) -> bool:
    return any(
        _meet(one, other)
        and not (_is_among(one, second.excluded) or _is_among(other, first.excluded))
        for one in first.globs
        for other in second.globs
    )


def _meet(one: _Glob, other: _Glob) -> bool:
    starts = one.start.startswith(other.start) or other.start.startswith(one.start)
    return starts and (one.end.endswith(other.end) or other.end.endswith(one.end))
