"""The terms of a rules file: how they are written, and the spellings that each stands for."""

import re
from collections.abc import Iterable, Iterator
from itertools import product
from math import prod
from typing import NamedTuple

from crosswire.agents.narrative import text
from crosswire.agents.narrative.config import NarrativeRules
from crosswire.schemas.refusal import quote
from crosswire.schemas.rules import RulesError, unknown_name

MOST_CHOICES = 10_000
MOST_PARTS = 6
LONGEST_BRIDGE = 20
"""In words, fillers and all. It keeps a search linear in the length of its text."""

_PIECE = re.compile(r"(\{[^{}]*\}|\.\.\.|…| , )")
_NO_VERB = re.compile(r"[^a-z]|^..?$|(ing|[^e]ed|[^su]s|ation|sion|ity|ness)$")
_PAST = re.compile(r"[^e]ed$")
_CONSONANT_Y = re.compile(r"[^aeiou]y$")
_SHORT_VOWEL = re.compile(r"(^|[^aeiou]|qu)[aeiou][^aeiouwxy]$")
_ONE_SYLLABLE = re.compile(r"[^aeiou]*[aeiou][^aeiou]")

Phrases = tuple[str, ...]
"""Any one of these, each being folded words with single spaces between."""


class Part(NamedTuple):
    """A stretch of a term. A `loose` one may stand a few words after the one before it."""

    phrases: Phrases
    loose: bool


Term = tuple[Part, ...]


class Grammar:
    """Reads terms such as "rate hike|rise" and "{market} ... tumble", and inflects them."""

    def __init__(self, rules: NarrativeRules) -> None:
        self._words_between = rules.grammar.words_between
        self._written_lists = rules.lists
        self._lists: dict[str, Phrases | None] = {}
        self._nouns = set(self.phrases(rules.grammar.nouns, "narrative.grammar.nouns"))
        self._forms = {
            _plain(word): (_plain(word), *self.phrases(forms, f"narrative.grammar.forms.{word}"))
            for word, forms in rules.grammar.forms.items()
        }
        self._spellings: dict[str, list[bytes]] = {}
        for name in rules.lists:
            self._list(name, "narrative.lists")
        fillers = self.phrases(rules.grammar.fillers, "narrative.grammar.fillers")
        self._fillers = {filler.encode() for filler in fillers}
        stops = self.phrases(rules.grammar.stops, "narrative.grammar.stops")
        self._stops = {text.CLAUSE_END} | {
            form.encode() for stop in stops if " " not in stop for form in self._inflect(stop)
        }

    def terms(self, written: Iterable[str], setting: str) -> list[Term]:
        """Terms that differ only at one end come as one, since each slows every search."""
        terms = [self._term(term, setting) for term in written]
        return _merged(_merged(terms, at_start=False), at_start=True)

    def phrases(self, written: Iterable[str], setting: str) -> Phrases:
        """For a setting that takes words, phrases and lists, but nothing built of several."""
        found: list[str] = []
        for term in written:
            first, *others = self._term(term, setting)
            if others:
                expected = "a word, a phrase or one {list}"
                raise RulesError(f"{setting}: expected {expected}, got {quote(term)}")
            found += first.phrases
        return tuple(found)

    def spellings(self, phrase: str) -> list[bytes]:
        """Each way that a phrase can stand in `text.words`, with the spaces that bound it."""
        if phrase not in self._spellings:
            self._spellings[phrase] = [_bounded(form) for form in self._inflect_phrase(phrase)]
        return self._spellings[phrase]

    def name_spellings(self, name: str) -> list[bytes]:
        """As `spellings`, for a name, which can only be plural."""
        return [_bounded(name), _bounded(_plural(name))]

    def can_bridge(self, between: bytes) -> bool:
        """Whether these words can stand between a subject and its verb."""
        words = between.split()
        if len(words) > LONGEST_BRIDGE or not self._stops.isdisjoint(words):
            return False
        if len(words) <= self._words_between:
            return True
        counted = [word for word in words if word not in self._fillers and not word.isdigit()]
        return len(counted) <= self._words_between

    def _term(self, term: str, setting: str) -> Term:
        parts: list[Part] = []
        loose = False
        for piece in filter(None, map(str.strip, _PIECE.split(term))):
            if piece in ("...", "…"):
                loose = True
                continue
            if piece[0] == "{" and piece[-1] == "}":
                phrases = self._list(piece[1:-1].strip(), setting)
            elif piece == ",":
                phrases = (text.CLAUSE_END.decode(),)
            else:
                phrases = _choices(piece, setting)
            parts.append(Part(phrases, loose))
            loose = False
        if not parts or loose or parts[0].loose:
            raise RulesError(f"{setting}: expected words at both ends of a term, got {quote(term)}")
        if len(parts) > MOST_PARTS:
            expected = f"at most {MOST_PARTS} lists and phrases in a term"
            raise RulesError(f"{setting}: expected {expected}, got {quote(term)}")
        return tuple(parts)

    def _list(self, name: str, setting: str) -> Phrases:
        if name not in self._written_lists:
            raise RulesError(unknown_name(setting, name, self._written_lists, "list"))
        if name not in self._lists:
            self._lists[name] = None
            self._lists[name] = self.phrases(self._written_lists[name], f"narrative.lists.{name}")
        if (phrases := self._lists[name]) is None:
            raise RulesError(f"{setting}: the list {quote(name)} includes itself")
        return phrases

    def _inflect_phrase(self, phrase: str) -> Iterator[str]:
        """The verb is taken to be the first word ("cutting rates") or the last ("rate cuts")."""
        first, _, rest = phrase.partition(" ")
        if not rest:
            yield from self._inflect(first)
            return
        *middle, last = rest.split(" ")
        between = " ".join(["", *middle, ""])
        firsts, lasts = self._inflect(first), self._inflect(last)
        # A word's first two forms are its singular and its plural.
        for start, end in (*product(firsts[:2], lasts), *product(firsts[2:], lasts[:2])):
            yield start + between + end
        if text.is_unspaced(first[-1]) and text.is_unspaced(last[0]):
            yield phrase.replace(" ", "")

    def _inflect(self, word: str) -> tuple[str, ...]:
        if word in self._forms:
            return self._forms[word]
        if word in self._nouns or _NO_VERB.search(word):
            plural = _plural(word)
            return (word,) if plural == word else (word, plural)
        return (word, _plural(word), *_participles(word))


def _merged(terms: list[Term], at_start: bool) -> list[Term]:
    """One term for each group that is alike but for the phrases of its first part, or its last."""
    groups: dict[tuple[Term, bool, Term], list[str]] = {}
    for term in terms:
        place = 0 if at_start else len(term) - 1
        phrases, loose = term[place]
        groups.setdefault((term[:place], loose, term[place + 1 :]), []).extend(phrases)
    return [
        (*before, Part(tuple(phrases), loose), *after)
        for (before, loose, after), phrases in groups.items()
    ]


def _plain(phrase: str) -> str:
    return text.words(text.fold(phrase)).decode().strip()


def _choices(piece: str, setting: str) -> Phrases:
    """The phrases in "rate hike|rise": a bar parts the choices for one word."""
    choices = [word.split("|") for word in piece.split()]
    if prod(map(len, choices)) > MOST_CHOICES:
        expected = f"at most {MOST_CHOICES:,} choices in a term"
        raise RulesError(f"{setting}: expected {expected}, got more in {quote(piece)}")
    phrases = tuple(_plain(" ".join(words)) for words in product(*choices))
    if not all(phrases) or "{" in piece or "}" in piece or not all(map(all, choices)):
        expected = "words, with a|b for a choice and {name} for a list"
        raise RulesError(f"{setting}: expected {expected}, got {quote(piece)}")
    return phrases


def _plural(word: str) -> str:
    if len(word) < 3 or not "a" <= word[-1] <= "z" or _PAST.search(word):
        return word
    if word.endswith(("ss", "us", "x", "z", "ch", "sh")):
        return f"{word}es"
    if _CONSONANT_Y.search(word):
        return f"{word[:-1]}ies"
    return word if word[-1] == "s" else f"{word}s"


def _participles(word: str) -> list[str]:
    if word[-1] == "e":
        return [f"{word}d", f"{word}ing" if word.endswith("ee") else f"{word[:-1]}ing"]
    if _CONSONANT_Y.search(word):
        return [f"{word[:-1]}ied", f"{word}ing"]
    stems = [word]
    if _SHORT_VOWEL.search(word):  # "banned" always; "cancelled" or "canceled" as it may be
        stems = [word + word[-1]] if _ONE_SYLLABLE.fullmatch(word) else [word, word + word[-1]]
    return [stem + ending for stem in stems for ending in ("ed", "ing")]


def _bounded(phrase: str) -> bytes:
    if phrase.isascii():
        return f" {phrase} ".encode()
    before, after = ("" if text.is_unspaced(end) else " " for end in (phrase[0], phrase[-1]))
    return f"{before}{phrase}{after}".encode()
