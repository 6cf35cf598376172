"""From text to words that know what the rules file says of them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import permutations
from operator import attrgetter
from typing import Any

import msgspec

from crosswire.agents.constraints.language.code import programs, used_by
from crosswire.agents.constraints.language.config import LanguageRules, Role, Trait, Verb
from crosswire.agents.constraints.language.stems import QUOTES, TOKEN, parts, singular, stem
from crosswire.schemas.rules import RulesError

Terms = frozenset[str]
NO_TERMS: Terms = frozenset()
TERM = attrgetter("term")

_NO_TRAITS: frozenset[Trait] = frozenset()
_OF_MARKERS: frozenset[Trait] = frozenset(["reporting", "obliging", "softening"])
_MOST_REMEMBERED = 50_000
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*(?:[-–]\d+)?")
_EMPHASIS = re.compile(r"_([^\W_]+)_")
_CODE = re.compile(r"[a-z][A-Z]|[_@$<(]|\w\.\w|^/\w")
_VERB_PREFIX = re.compile(r"(?:re|hand|auto|force|over|double)-(?!\w+(?:ed|ing|s)$)")
_DENIAL = re.compile(r"non-(?=\w+$)|un(?=\w{3,}(?:ed|able)$)")
_DECORATION = re.compile(r"^(?://|#) +|^\.(?=\w+\()|(?<=[\w#+])(?:\((?:\.\.\.)?\)|[:.]|['’]s)$")


class Word(msgspec.Struct, frozen=True, gc=False):
    """A token, or several that the rules file lists as one phrase."""

    text: str
    key: str = ""
    """The spelling under which the rules file would list it."""
    term: str = ""
    """What it means: the same for all its inflections and aliases, and empty for a filler."""
    implies: Terms = NO_TERMS
    """Its term, and whatever that is a kind of."""
    role: Role | None = None
    verb: Verb | None = None
    sense: str = ""
    """Its term, or one that it shares with the verbs for the same act."""
    traits: frozenset[Trait] = _NO_TRAITS
    known: bool = False
    """It is a tool or a practice that the rules file lists."""
    code: bool = False
    name: bool = False
    """It is written as code or with a capital."""
    number: bool = False
    exact: bool = False
    """It is a number, unlisted code or a word about order, so its spelling or its place counts."""
    adverb: bool = False
    distinct: bool = False
    """It is listed, and is not just an ordinary word here, as "requests" often is."""
    tools: "tuple[Word, ...]" = ()
    """The listed tools that it is a command line for: uv and pytest, in `uv run pytest`."""
    opposites: tuple[str, ...] = ()
    """The terms that mean the contrary."""
    phrases: dict[str | None, Any] | None = None
    """The keys that can follow it in a phrase, as a tree in which None marks an end."""


class Vocabulary(dict[str, Word]):
    """The word for each token, worked out when it is first met."""

    def __init__(self, rules: LanguageRules) -> None:
        self._phrases: dict[str | None, Any] = {}
        self._aliases: dict[str, str] = {}
        self._capitalized = rules.capitalized
        self._uninflected = {singular(name.lower()) for name in rules.words.get("uninflected", ())}
        self._roles = {
            self._list(name, name.split()): role
            for role, names in rules.grammar.items()
            for name in map(str.lower, names)
        }
        for name, others in rules.aliases.items():
            self._learn(" | ".join([name, *others]), f"aliases.{name}")
        self._known = {self._learn(entry, setting) for setting, entry in _things(rules)}
        self._verbs = {
            stem(self._key(name)): verb for verb, names in rules.verbs.items() for name in names
        }
        self._traits: dict[str, frozenset[Trait]] = defaultdict(frozenset)
        for trait, names in rules.words.items():
            for name in names:
                self._traits[self._key(name)] |= {trait}
        self._parents: dict[str, set[str]] = defaultdict(set)
        for parent, kinds in rules.kinds.items():
            for kind in kinds:
                self._parents[self.term(kind)].add(self.term(parent))
        self._acts = {
            self.term(verb): self.term(act) for act, verbs in rules.acts.items() for verb in verbs
        }
        self._antonyms: dict[str, tuple[str, ...]] = {}
        for name, others in rules.antonyms.items():
            for other in others:
                for one, contrary in permutations([self.term(name), self.term(other)]):
                    self._antonyms[one] = (*self._antonyms.get(one, ()), contrary)
        self._listed = self._known.union(
            self._aliases,
            self._capitalized,
            self._roles,
            self._verbs,
            self._traits,
            self._parents,
            self._acts,
            self._antonyms,
        )

    def read(self, text: str) -> list[Word]:
        words = [*map(self.__getitem__, TOKEN.findall(text))]
        for start, word in enumerate(words):
            if word.phrases and start + 1 < len(words) and words[start + 1].key in word.phrases:
                self._join_phrase(words, start)
        if len(words) > 2 and words[1].verb and words[0].key[-2:] == "ly" and not words[0].known:
            words[0] = self[words[0].text.lower()]  # "Silently skip…" opens with no name
        return words

    def term(self, entry: str) -> str:
        """The term for an item of the rules file."""
        return self._term(self._key(entry.partition(" | ")[0]))

    def terms(self, entries: Iterable[str]) -> Terms:
        return frozenset(map(self.term, entries))

    def __missing__(self, token: str) -> Word:
        if len(self) >= _MOST_REMEMBERED:
            self.clear()
        word = self[token] = self._unlisted(token) or self._word(token)
        return word

    def _unlisted(self, token: str) -> Word | None:
        """A short way for most new tokens, which are plain words that no table has."""
        lower = token.lower()
        if not (token.isalpha() and token[1:] == lower[1:]) or lower[:2] == "un":
            return None
        root = stem(key := singular(lower))
        if key in self._phrases or not self._listed.isdisjoint((token, lower, key, root)):
            return None
        name = token != lower
        adverb = not name and key.endswith("ly")
        return Word(token, key, root, frozenset((root,)), sense=root, name=name, adverb=adverb)

    def _word(self, token: str) -> Word:
        if token[0] == "`" and token[-1] == "s":
            return self._word(token[: token.rindex("`") + 1])  # `struct`s
        if token[:2] in ("`'", '`"') and token[1] == token[-2] and len(token) > 4:
            return self._word(f"`{token[2:-2]}`")  # `'use client'`
        if token[0] == "v" and _NUMBER.fullmatch(token, 1):
            return self._word(token[1:])
        quoted = len(token) > 2 and token[0] in QUOTES
        bare = token[1:-1].strip(" \\") if quoted else token
        lower = self._capitalized.get(bare, bare).lower().replace("’", "'")
        if not quoted and lower in self._roles:
            key = singular(lower)
            traits = self._traits.get("".join(parts(lower)), _NO_TRAITS) & _OF_MARKERS
            role, phrases = self._roles[lower], self._phrases.get(key)
            return Word(token, key, role=role, traits=traits, phrases=phrases)
        if is_letters := lower.isalpha():
            key = singular(lower)
        elif token[0] == "_" and (emphasized := _EMPHASIS.fullmatch(token)):
            return self._word(emphasized[1])
        else:
            key = self._compound_key(lower)
        root = self._stem(key)
        code = quoted or (not (is_letters and bare[1:].islower()) and _is_code(bare))
        traits = self._traits.get(key, _NO_TRAITS)
        if quoted and traits:
            traits &= {"ordinary", "vague"}
        term = "" if "filler" in traits else self._aliases.get(key) or self._aliases.get(root, root)
        known, name = term in self._known, code or bare != bare.lower()
        number = term[:1].isdigit() and bool(_NUMBER.fullmatch(term))
        implies = self._implied(term)
        tools: tuple[Word, ...] = ()
        if token[0] == "`" and not bare.isidentifier():
            tools = self._tools(bare) if " " in bare and not known else ()
            used = [self._term(self._compound_key(each.lower())) for each in used_by(bare)]
            implies = implies.union(used, *[tool.implies for tool in tools])
        verb = None if code or key.endswith("ation") else self._verbs.get(root)
        if "-" in lower and not (verb or code):
            verb = self._prefixed_verb(lower)
        exact = number or (code and not known) or "ordering" in traits
        adverb = not (known or name or verb) and key.endswith("ly")
        distinct = known and (name or "ordinary" not in traits)
        opposites = self._antonyms.get(term) or self._negated(lower)
        sense, phrases = self._acts.get(term, term), self._phrases.get(key)
        # By position, which is much faster.
        return Word(
            token, key, term, implies, None, verb, sense, traits, known, code, name, number, exact,
            adverb, distinct, tools, opposites, phrases,
        )  # fmt: skip

    def _prefixed_verb(self, name: str) -> Verb | None:
        """Such as "hand-write" and "re-run"."""
        prefix = _VERB_PREFIX.match(name)
        return "plain" if prefix and stem(name[prefix.end() :]) in self._verbs else None

    def _tools(self, command: str) -> tuple[Word, ...]:
        words = [self[f"`{name}`"] for name in programs(command)]
        return tuple([word for word in words if word.known])

    def _negated(self, name: str) -> tuple[str, ...]:
        """What "non-blocking" or "unversioned" denies."""
        denial = name.startswith(("non-", "un")) and _DENIAL.match(name)
        return (self._term(singular(name[denial.end() :])),) if denial else ()

    def _compound_key(self, name: str) -> str:
        if name[:1].isdigit() and _NUMBER.fullmatch(name):
            return name
        is_decorated = name.startswith(("/", "#", ".")) or name.endswith(
            (")", ":", ".", "'s", "’s")
        )
        pieces = parts(_DECORATION.sub("", name) if is_decorated else name)
        key = "".join(pieces)
        if "-" not in name or not pieces or "suffix" not in self._traits.get(pieces[-1], ()):
            return key
        base = "".join(pieces[:-1])
        listed = key in self._phrases or self._term(key) in self._known
        return base if not listed and self._term(base) in self._known else key

    def _join_phrase(self, words: list[Word], start: int) -> None:
        """Put one word in place of the longest phrase that starts there, if any does."""
        tree, end = words[start].phrases, 0
        for at in range(start + 1, len(words)):
            if not (tree := tree and tree.get(words[at].key)):
                break
            if None in tree:
                end = at + 1
        if end:
            words[start:end] = [self[" ".join([w.text.strip(QUOTES) for w in words[start:end]])]]

    def _implied(self, term: str) -> Terms:
        if term not in self._parents:
            return frozenset((term,)) if term else NO_TERMS
        found = [term]
        for each in found:
            found += [parent for parent in self._parents.get(each, ()) if parent not in found]
        return frozenset(found)

    def _term(self, key: str) -> str:
        return self._aliases.get(key) or self._aliases.get(root := self._stem(key), root)

    def _stem(self, key: str) -> str:
        return key if key in self._uninflected else stem(key)

    def _key(self, name: str) -> str:
        keys = parts(name.lower())
        return keys[0] if len(keys) == 1 else self._list("".join(keys), keys)

    def _list(self, name: str, keys: list[str]) -> str:
        """Note a name of several words as a phrase."""
        # Any two neighbours can come as one token: "class-based views".
        hyphenated = [
            [*keys[:at], keys[at] + keys[at + 1], *keys[at + 2 :]] for at in range(len(keys) - 1)
        ]
        for spelling in (keys, *hyphenated):
            if len(spelling) > 1:
                tree = self._phrases
                for key in spelling:
                    tree = tree.setdefault(singular(key), {})
                tree[None] = True
        return name

    def _learn(self, entry: str, setting: str) -> str:
        spellings = [spelling.strip() for spelling in entry.split(" | ")]
        if not all(spellings):
            raise RulesError(f"constraints.language.{setting}: expected a name, got an empty one")
        first, *others = map(self._key, spellings)
        term = self._term(first)
        self._aliases.update(dict.fromkeys(others, term))
        return term


def _is_code(token: str) -> bool:
    return bool(_CODE.search(token)) and not _NUMBER.fullmatch(token)


def _things(rules: LanguageRules) -> Iterator[tuple[str, str]]:
    """Each tool and practice that the rules file lists, with its setting."""
    for name, entries in rules.practices.items():
        yield from ((f"practices.{name}", entry) for entry in entries)
    for name, job in rules.rivals.items():
        yield from ((f"rivals.{name}.options", entry) for entry in job.options)
        yield from ((f"rivals.{name}.also", entry) for entry in job.also)
    for name, job in rules.variants.items():
        yield from ((f"variants.{name}.options", entry) for entry in job.options)
    for name, entries in rules.kinds.items():
        yield from ((f"kinds.{name}", entry) for entry in (name, *entries))


def spell(words: Iterable[Word]) -> str:
    """Words as they were written, without the fillers at either end."""
    kept = list(words)
    if len(kept) == 1:
        return kept[0].text
    meant = [at for at, word in enumerate(kept) if word.term]
    kept = kept[meant[0] : meant[-1] + 1] if meant else kept
    return " ".join([word.text for word in kept]).replace(" ,", ",").replace(" / ", "/")


def dice(first: Terms, second: Terms) -> float:
    """The share of their terms that two sets have in common. Two empty sets are the same."""
    return 1.0 if first == second else 2 * len(first & second) / (len(first) + len(second))
