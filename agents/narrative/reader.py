"""What an article's words say: its keyword conflicts, its weight in the scores, and its topic."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache, partial
from itertools import count
from typing import NamedTuple

import msgspec

from crosswire.agents.narrative import text
from crosswire.agents.narrative.concepts import Negation, Why
from crosswire.agents.narrative.config import NarrativeRules, TopicRules
from crosswire.agents.narrative.grammar import Grammar
from crosswire.agents.narrative.passages import Passage, Passages
from crosswire.agents.narrative.patterns import Pattern, prepare_patterns
from crosswire.agents.narrative.search import Lexicon, Scanner, Screen
from crosswire.schemas.rules import RulesError, unknown_name

_NEGATION, _FLOW, _POLICY = 1, 2, 4
_FIRST_AXIS = 3


class Signals(msgspec.Struct, frozen=True, gc=False):
    """The kinds of word that add to an article's score."""

    actor_tier: float
    flow_word: bool
    policy_word: bool
    axes: int


class Conflict(NamedTuple):
    """A pattern that holds."""

    pattern: Pattern
    matched: dict[str, str]
    """The words that matched for each concept."""
    contrast: str | None
    """What shows that the two are at odds, if the pattern has a test for that."""

    @property
    def is_at_odds(self) -> bool:
        return self.pattern.odds is None or self.contrast is not None


class Reader:
    """One pass finds the signals, and the few patterns that are worth a closer look."""

    def __init__(self, rules: NarrativeRules, grammar: Grammar) -> None:
        screen, self._scanner = Screen(), Scanner(grammar)
        patterns = prepare_patterns(rules, self._scanner, screen)
        self._patterns = [(pattern, *pattern.clues) for pattern in patterns]
        self._any_first = self._any_second = 0
        for _, first, second in self._patterns:
            self._any_first |= first
            self._any_second |= second
        self._negation = Negation(rules.negation, self._scanner)
        signals = rules.signals
        # After the fixed flags come one for each axis and each tier, and then the screen's.
        places = count(_FIRST_AXIS)
        self._axes = {name: 1 << next(places) for name in signals.axes}
        tiers = sorted({actors.tier for actors in signals.actors.values()})
        self._tiers = {tier: 1 << next(places) for tier in tiers}
        self._firsts_from = next(places)
        self._lasts_from = self._firsts_from + screen.width
        self._signal_flags = (1 << self._firsts_from) - 1
        self._signals = lru_cache(maxsize=4_096)(self._read_signals)
        self._flags_in = Lexicon(self._entries(rules, grammar, screen)).flags_in

    def read(self, title: bytes, rationale: str, why: Why) -> tuple[Signals, Sequence[Conflict]]:
        """`title` is already folded."""
        folded = _joined(title, rationale) if rationale else title
        flags = self._flags_in(text.words(folded))
        signals = self._signals(flags & self._signal_flags)
        clues = flags >> self._firsts_from & flags >> self._lasts_from
        if (clues & self._any_first and clues & self._any_second) or why:
            return signals, self._conflicts(folded, flags, clues, why)
        return signals, ()

    def _conflicts(self, folded: bytes, flags: int, clues: int, why: Why) -> Sequence[Conflict]:
        suspects = [
            pattern
            for pattern, first, second in self._patterns
            if (clues & first and clues & second) or why
        ]
        if not suspects:
            return ()
        scan = partial(self._scan, bool(flags & _NEGATION))
        article = Passages(folded, clues, self._screen, scan)
        conflicts: dict[str, Conflict] = {}
        for pattern in suspects:
            # A fallback comes just after its pattern, and can only find more in a summary.
            known = conflicts.get(pattern.type)
            if known and (known.contrast or not article.summary):
                continue
            if found := pattern.find(article, why):
                conflicts[pattern.type] = Conflict(pattern, *found)
        return list(conflicts.values())

    def _screen(self, folded: bytes) -> int:
        flags = self._flags_in(text.words(folded))
        return flags >> self._firsts_from & flags >> self._lasts_from

    def _scan(self, may_deny: bool, folded: bytes) -> Passage:
        scan = self._scanner.scan(text.clauses(folded))
        return scan, self._negation.reach(scan) if may_deny else {}

    def _read_signals(self, flags: int) -> Signals:
        tier = max((tier for tier, flag in self._tiers.items() if flags & flag), default=0.0)
        axes = sum(1 for flag in self._axes.values() if flags & flag)
        return Signals(tier, bool(flags & _FLOW), bool(flags & _POLICY), axes)

    def _entries(
        self, rules: NarrativeRules, grammar: Grammar, screen: Screen
    ) -> Iterator[tuple[list[bytes], int]]:
        signals = rules.signals
        for name, actors in signals.actors.items():
            for phrase in grammar.phrases(actors.names, f"narrative.signals.actors.{name}.names"):
                yield grammar.name_spellings(phrase), self._tiers[actors.tier]
        lists = [("flow", signals.flow, _FLOW), ("policy", signals.policy, _POLICY)]
        lists += [(f"axes.{name}", signals.axes[name], flag) for name, flag in self._axes.items()]
        flags = dict.fromkeys(set().union(*self._negation.clues()), _NEGATION)
        for name, written, flag in lists:
            for phrase in grammar.phrases(written, f"narrative.signals.{name}"):
                flags[phrase] = flags.get(phrase, 0) | flag
        for phrases, bit in screen.flags():
            for phrase in phrases:
                flags[phrase] = flags.get(phrase, 0) | bit << self._firsts_from
        for phrase, flag in flags.items():
            yield grammar.spellings(phrase), flag


class Topics:
    """Gives a topic to an article that has none: the first whose keywords it has."""

    def __init__(self, rules: TopicRules, grammar: Grammar) -> None:
        if unknown := [name for name in rules.try_first if name not in rules.keywords]:
            setting = "narrative.topics.try_first"
            raise RulesError(*(unknown_name(setting, n, rules.keywords, "topic") for n in unknown))
        self._grammar = grammar
        self._otherwise = rules.otherwise
        names = dict.fromkeys([*rules.try_first, *rules.keywords])
        self._unless = {
            phrase: grammar.phrases(terms, f"narrative.topics.unless.{keyword}")
            for keyword, terms in rules.unless.items()
            for phrase in grammar.phrases([keyword], "narrative.topics.unless")
        }
        self._keywords = [
            (name, phrase)
            for name in names
            for phrase in grammar.phrases(rules.keywords[name], f"narrative.topics.keywords.{name}")
        ]
        """Each has a flag, and another, as many places higher, for what rules it out."""

    def assign(self, title: str, rationale: str) -> str:
        flags = self._lexicon.flags_in(text.words(_joined(text.fold(title), rationale)))
        if not flags:
            return self._otherwise
        flags &= ~(flags >> len(self._keywords))
        first = (flags & -flags).bit_length() - 1
        return self._keywords[first][0] if first < len(self._keywords) else self._otherwise

    @cached_property
    def _lexicon(self) -> Lexicon:
        grammar, width, entries = self._grammar, len(self._keywords), []
        for place, (_, keyword) in enumerate(self._keywords):
            entries.append((grammar.spellings(keyword), 1 << place))
            for phrase in self._unless.get(keyword, ()):
                entries.append((grammar.name_spellings(phrase), 1 << width + place))
        return Lexicon(entries)


def _joined(title: bytes, rationale: str) -> bytes:
    """A folded title and then the rationale, so that no phrase runs from one into the other."""
    return b" ".join((title, text.CLAUSE_END, text.fold(rationale)))
