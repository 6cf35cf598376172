"""Numbers in rules: "keep lines under 80 characters"."""

import re
from collections.abc import Hashable, Sequence
from fractions import Fraction
from itertools import chain, pairwise

import msgspec

from crosswire.agents.constraints.language.assignments import topic
from crosswire.agents.constraints.language.clauses import Clause
from crosswire.agents.constraints.language.config import LanguageRules
from crosswire.agents.constraints.language.statements import BANS, USES
from crosswire.agents.constraints.language.words import NO_TERMS, Terms, Vocabulary, Word

_QUALIFYING = ("unless", "only", "sparingly", "turning", "not", "over")
_SAY_NOTHING = ("ceiling", "floor", "measuring", "benefit", "improving")
_NARROW_NOTHING = (*_SAY_NOTHING, "packaging", "praise", "idle", "heading", "overall")
ANY_PATCH = 10**9
"""Version 3 takes in 3.12."""
_RANGE = re.compile("[-–]")


class Amount(msgspec.Struct, frozen=True, gc=False):
    quantity: str | Terms
    """The name of a listed limit, or else everything that the rule says besides the number."""
    text: str
    low: tuple[int, ...]
    high: tuple[int, ...]
    others: tuple[tuple[int, ...], ...]
    """The other numbers that the rule gives for it: "aim for 100%, and at least 75%"."""
    bound: str
    """"ceiling", "floor" or nothing."""
    places: Terms
    """The languages, formats and tools that it is for."""
    about: Terms = NO_TERMS
    """What else narrows it: "payment", in "payment code needs 95% coverage"."""


class Limits:
    def __init__(self, rules: LanguageRules, vocabulary: Vocabulary) -> None:
        terms = vocabulary.terms
        self._limits = [
            (name.replace("_", " "), terms(limit.units), terms(limit.of), terms(limit.names))
            for name, limit in rules.limits.items()
        ]
        self._seconds = {vocabulary.term(unit): count for unit, count in rules.seconds.items()}
        self._all_terms = {name: units | of | names for name, units, of, names in self._limits}
        # Which of several things is measured ("function", "method") is for the rule to say.
        self._own_terms: dict[str | Terms, Terms] = {
            name: names | (units if len(of) > 1 else units | of)
            for name, units, of, names in self._limits
        }

    def amounts(self, words: list[Word], clauses: Sequence[Clause]) -> tuple[Amount, ...]:
        """At most one amount for each quantity."""
        meant = [word for word in words if word.term]
        is_cap = any(not each.positive and each.statement.marker == "over" for each in clauses)
        bound = "ceiling" if is_cap else _bound(meant)
        numbers = [at for at, word in enumerate(meant) if word.number and not word.code]
        places = frozenset(
            [word.term for word in meant if word.known and word.name and not word.traits]
        )
        versions = _versions(words, clauses)
        found: dict[str | Terms, Amount] = {}
        opening = frozenset([word.term for word in meant[: min(numbers, default=0)]])
        for at, end in pairwise([*numbers, len(meant)]):
            unit = meant[at + 1].term if at + 1 < len(meant) else ""
            near = opening.union([word.term for word in meant[at:end]])
            quantity: str | Terms = self._quantity(unit, near, alone=len(numbers) == 1)
            if not quantity and (version := versions.get(meant[at].text)):
                found.setdefault(version.quantity, version)
                continue
            if not quantity and len(numbers) == 1 and not _is_label(meant[at], words, clauses):
                quantity = _unlisted(meant, at, clauses, bound)
                quantity = quantity.difference(self._seconds) if unit in self._seconds else quantity
            if not quantity:
                continue
            written, text = _RANGE.split(meant[at].term), meant[at].text
            ends = [*map(_value, written)]
            if scale := self._seconds.get(unit):
                ends = [(round(_decimal(end) * scale),) for end in written]
                text = f"{text} {meant[at + 1].text}"
            earlier = found.get(quantity)
            others = (*earlier.others, earlier.low, earlier.high) if earlier else ()
            span, about = (min(ends), max(ends)), self._about(quantity, clauses)
            found[quantity] = Amount(quantity, text, *span, others, bound, places, about)
        return tuple(found.values())

    def gist(
        self, amounts: tuple[Amount, ...], words: list[Word], clauses: Sequence[Clause]
    ) -> Hashable:
        """The meaning of a rule that sets a listed limit, however it is put; otherwise None."""
        amount, clause = amounts[0], clauses[0]
        listed = self._own_terms.get(amount.quantity)
        if listed is None or amount.others or len(amounts) + len(clauses) > 2 or clause.hedged:
            return None
        if not (clause.positive or any(word.key == "exceed" for word in words)):
            return None
        if any(word.role in _QUALIFYING and word.key not in ("under", "below") for word in words):
            return None
        said = {
            word.term
            for word in words
            if word.term and word.verb not in USES and word.traits.isdisjoint(_SAY_NOTHING)
        }
        return frozenset(said - listed), amount.quantity, amount.bound == "floor"

    def _about(self, quantity: str | Terms, clauses: Sequence[Clause]) -> Terms:
        if not isinstance(quantity, str):
            return NO_TERMS
        words = [word for each in clauses[:1] for word in chain(each.core, *each.context_words)]
        said = {
            word.term
            for word in words
            if not (word.number or word.verb in (*USES, "allow"))
            and word.traits.isdisjoint(_NARROW_NOTHING)
        }
        return frozenset(said - self._all_terms[quantity] - {""})

    def _quantity(self, unit: str, terms: Terms, *, alone: bool) -> str:
        for name, units, of, names in self._limits:
            named = not names.isdisjoint(terms)
            if (named and alone) or (unit in units and (named or not of or of & terms)):
                return name
        return ""


def _versions(words: list[Word], clauses: Sequence[Clause]) -> dict[str, Amount]:
    """The versions of listed tools that a rule asks for, by number: "use PHP 8.3+ features"."""
    later = any(word.key == "+" or "floor" in word.traits for word in words)
    named = [word for word in words if word.key != "version" and word.role not in ("colon", "be")]
    found = {}
    for tool, number in pairwise(named):
        if number.number and number.text[0].isdigit() and tool.known and tool.name:
            ends = [_value(end) for end in _RANGE.split(number.term)]
            span, bound = (min(ends), (*max(ends), ANY_PATCH)), "floor" if later else ""
            for clause in clauses:
                if clause.positive and number in clause.core:
                    places = NO_TERMS.union(*clause.contexts) if tool in clause.core else NO_TERMS
                    found[number.text] = Amount(tool.implies, number.text, *span, (), bound, places)
    return found


def _is_label(number: Word, words: list[Word], clauses: Sequence[Clause]) -> bool:
    """Whether a number tells things apart, as in "for shard 2". In "use Zorp 2" it is a choice."""
    before = words[max(words.index(number) - 1, 0)]
    if not before.term or not before.traits.isdisjoint(("ceiling", "floor", "measuring")):
        return False
    versioned = before.name or before.known
    return not any(
        before is each.source.verb or (versioned and before in each.core) for each in clauses
    )


def _unlisted(meant: list[Word], at: int, clauses: Sequence[Clause], bound: str) -> Terms:
    """A bound, or a setting or version that is asked for, known by the words around it."""
    are_set = [c.positive and bool(c.statement.ordered or c.contexts) for c in clauses]
    if not (bound or all(are_set)):
        return NO_TERMS
    has_unit = at + 1 < len(meant)
    exceptions = [word for each in clauses for word in each.statement.exception or ()]
    return topic(
        word
        for word in meant[:at] + meant[at + 1 :]
        if word.verb not in (*BANS, "allow")
        and word.key not in ("set", "single", "total", "take", "small", "short")
        and (
            word.traits.isdisjoint(_SAY_NOTHING) or (word.key in ("size", "port") and not has_unit)
        )
        and word not in exceptions
    )


def _bound(meant: list[Word]) -> str:
    traits = {trait for word in meant for trait in word.traits}
    return "floor" if "floor" in traits else "ceiling" if "ceiling" in traits else ""


def _decimal(number: str) -> Fraction:
    return Fraction(".".join(number.replace(",", "").split(".")[:2]))


def _value(number: str) -> tuple[int, ...]:
    """Compared part by part, since 3.9 and 3.12 are more often versions than fractions."""
    return tuple(int(part) for part in number.replace(",", "").removesuffix(".0").split("."))
