"""The words by which headlines are counted and compared."""

import string
from collections.abc import Callable, Iterable
from itertools import chain, filterfalse

from crosswire.agents.narrative import text
from crosswire.agents.narrative.config import StoryRules
from crosswire.agents.narrative.grammar import Grammar
from crosswire.agents.narrative.search import Lexicon

Words = frozenset[bytes]

_MARKS = string.punctuation.replace("&", "").encode()  # "AT&T" is one word
_NO_MARKS = bytes.maketrans(_MARKS, b" " * len(_MARKS))
_DASH, _BAR = b"-|"
_LONGEST_CREDIT = 48
_COPY_SHARE = 0.8


class Vocabulary:
    def __init__(self, rules: StoryRules, grammar: Grammar) -> None:
        def listed(setting: str) -> Words:
            words = grammar.phrases(getattr(rules, setting), f"narrative.stories.{setting}")
            return frozenset(map(str.encode, words))

        def inflected(setting: str) -> Words:
            forms = (grammar.spellings(word.decode()) for word in listed(setting))
            return frozenset(map(bytes.strip, chain.from_iterable(forms)))

        letters = frozenset(map(str.encode, string.ascii_lowercase + "&"))
        self.ignored = listed("ignored") | inflected("ignored_verbs") | letters
        self.beside_names = listed("beside_names")
        self.everyday = inflected("everyday") | self.beside_names
        self.common = inflected("common")
        self.broad, self.parts_of_names = listed("broad"), listed("parts_of_names")
        routine = (grammar.name_spellings(phrase.decode()) for phrase in listed("routine"))
        self.routine_in = Lexicon((each, 1 << n) for n, each in enumerate(routine)).flags_in
        """A bit for each of the signs of routine coverage in some words."""
        self._is_ignored = self.ignored.__contains__
        self._counted_as = {text.fold(a): text.fold(b) for a, b in rules.counted_as.items()}
        self._variants = frozenset(self._counted_as)
        self._forms: dict[bytes, list[bytes]] = {}
        for variant, word in self._counted_as.items():
            self._forms.setdefault(word, [word]).append(variant)

    def words(self, title: str) -> Words:
        """A title's words, less the ignored ones and a credit such as " - Example Wire"."""
        folded = text.fold(title)
        if _DASH in folded or _BAR in folded:
            folded = without_credit(folded)
        words = frozenset(filterfalse(self._is_ignored, folded.translate(_NO_MARKS).split()))
        if words.isdisjoint(self._variants):
            return words
        return frozenset(map(self._counted_as.get, words, words))

    def counter(self, titles: Iterable[str]) -> Callable[[bytes], int]:
        """How often a word stands in these titles. For a few words it is quicker than an index."""
        written = b" %b " % text.fold(" ".join(titles)).translate(_NO_MARKS)
        return lambda word: sum([written.count(b" %b " % form) for form in self.forms(word)])

    def forms(self, word: bytes) -> list[bytes]:
        """The word, and then those that are counted as it."""
        return self._forms.get(word) or [word]


def without_credit(folded: bytes) -> bytes:
    """A credit can have several parts, as in " | World News - Example Wire"."""
    while (cut := max(folded.rfind(b" - "), folded.rfind(b" | "))) > 0:
        if len(folded) - cut >= min(cut, _LONGEST_CREDIT):
            break
        folded = folded[:cut]
    return folded


def is_copy(words: Words, others: Iterable[Words]) -> bool:
    """Whether a headline has nearly the words of one of the others."""
    least = _COPY_SHARE * len(words)
    for other in others:
        shared = len(words & other)
        if shared > 2 and (shared >= least or shared >= _COPY_SHARE * len(other)):
            return True
    return False
