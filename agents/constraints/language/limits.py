"""Numbers in rules: "keep lines under 80 characters"."""

import re
from operator import attrgetter

import msgspec

from crosswire.agents.constraints.language.clauses import Clause
from crosswire.agents.constraints.language.statements import BANS, USES
from crosswire.agents.constraints.language.words import NO_TERMS, Terms, Vocabulary, Word
from crosswire.schemas.constraint_language import LanguageRules

_is_number = attrgetter("number")
_RANGE = re.compile("[-–]")


class Amount(msgspec.Struct, frozen=True, gc=False):
    quantity: str | Terms
    """The name of a listed limit, or else everything that the rule says besides the number."""
    text: str
    low: tuple[int, ...]
    high: tuple[int, ...]
    bound: str
    """"ceiling", "floor" or nothing."""
    places: Terms
    """The languages, formats and tools that it is for."""


class Limits:
    def __init__(self, rules: LanguageRules, vocabulary: Vocabulary) -> None:
        terms = vocabulary.terms
        self._limits = [
            (name.replace("_", " "), terms(limit.units), terms(limit.of), terms(limit.names))
            for name, limit in rules.limits.items()
        ]

    def amounts(self, words: list[Word], clauses: list[Clause]) -> tuple[Amount, ...]:
        """At most one amount for each quantity. Several numbers for one make a range."""
        if not any(map(_is_number, words)):
            return ()
        meant = [word for word in words if word.term]
        terms = frozenset([word.term for word in meant])
        bound = _bound(meant)
        numbers = [at for at, word in enumerate(meant) if word.number and not word.code]
        places = frozenset(
            [word.term for word in meant if word.known and word.name and not word.traits]
        )
        found: dict[str | Terms, Amount] = {}
        for at in numbers:
            unit = meant[at + 1].term if at + 1 < len(meant) else ""
            quantity: str | Terms = self._quantity(unit, terms, alone=len(numbers) == 1)
            if not quantity and len(numbers) == 1 and not _is_label(meant[at], words, clauses):
                quantity = _unlisted(meant, at, clauses, bound)
            if not quantity:
                continue
            ends = [_value(end) for end in _RANGE.split(meant[at].term)]
            if earlier := found.get(quantity):
                ends += [earlier.low, earlier.high]
            found[quantity] = Amount(quantity, meant[at].text, min(ends), max(ends), bound, places)
        return tuple(found.values())

    def _quantity(self, unit: str, terms: Terms, *, alone: bool) -> str:
        for name, units, of, names in self._limits:
            named = not names.isdisjoint(terms)
            if (named and alone) or (unit in units and (named or not of or of & terms)):
                return name
        return ""


def _is_label(number: Word, words: list[Word], clauses: list[Clause]) -> bool:
    """Whether a number tells things apart, as in "for shard 2". In "use Node 20" it is a choice."""
    before = words[max(words.index(number) - 1, 0)]
    if not before.term or not before.traits.isdisjoint(("ceiling", "floor")):
        return False
    versioned = before.name or before.known
    return not any(
        before is each.source.verb or (versioned and before in each.core) for each in clauses
    )


def _unlisted(meant: list[Word], at: int, clauses: list[Clause], bound: str) -> Terms:
    """A bound, or a setting or version that is asked for, known by the words around it."""
    if not bound and not all(clause.positive and clause.statement.ordered for clause in clauses):
        return NO_TERMS
    return frozenset(
        word.term
        for word in meant[:at] + meant[at + 1 :]
        if word.verb not in (*USES, *BANS, "allow")
        and word.traits.isdisjoint(("ceiling", "floor", "benefit", "improving"))
    )


def _bound(meant: list[Word]) -> str:
    traits = {trait for word in meant for trait in word.traits}
    return "floor" if "floor" in traits else "ceiling" if "ceiling" in traits else ""


def _value(number: str) -> tuple[int, ...]:
    """Compared part by part, since 3.9 and 3.12 are more often versions than fractions."""
    return tuple(int(part) for part in number.replace(",", "").removesuffix(".0").split("."))
