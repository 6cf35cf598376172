"""A short ban that repeats the words of another sentence, and puts "never" before them.

This needs no reading of the other sentence, so it holds where the grammar misreads that one.
"""

from itertools import chain, takewhile

from crosswire.agents.constraints.language.clauses import Clause
from crosswire.agents.constraints.language.plain import deed, ends_in_a_pointer
from crosswire.agents.constraints.language.statements import BANS, USES, Words
from crosswire.agents.constraints.language.words import Word

_TURNING = ("never", "not", "instead_of", "over", "unless", "sparingly", "only", "maybe")
_REACH = 4
"""A phrase can skip two words, of which one may mean something."""


def affirmed(words: Words) -> Words:
    """The words of a sentence that neither denies nor limits them, nor only supposes them."""
    if words[0].role == "when" or (words[0].verb and words[0].key.endswith("ing")):
        return []
    if any(w.role in _TURNING or w.verb in BANS or w.key == "without" for w in words):
        return []
    # What a sentence is meant "to prevent" or "to reduce" is not asked for.
    return [*takewhile(lambda word: not (word.verb and "improving" in word.traits), words)]


def denied(ban: Clause, opening: Word) -> Words:
    """The words of an outright ban, if they are enough to know a sentence by."""
    statement, verb = ban.statement, ban.source.verb
    is_limited = statement.hedged or statement.exception is not None or statement.sweeping
    if is_limited or statement.turns or statement.labelled or ends_in_a_pointer(ban):
        return []
    if not (verb and ban.core and len(ban.context_words) <= 1) or "undoing" in verb.traits:
        return []
    words = [*filter(None, [deed(ban)]), *ban.core, *chain(*ban.context_words)]
    words = [w for w in words if w.term and w.verb not in USES and "whole" not in w.traits]
    is_telling = len(words) > 1 or any(w.code or (w.name and w is not opening) for w in words)
    return words if is_telling and (verb.key != "avoid" or len(ban.core) <= 2) else []


def repeats(phrase: Words, words: Words) -> bool:
    """Whether the phrase is among the words, in its order and all but unbroken."""
    said = [word for word in words if word.term or word.role]
    ends = {at for at, word in enumerate(said) if _is(word, phrase[0])}
    for wanted in phrase[1:]:
        ends = {
            at
            for end in ends
            for at in range(end + 1, min(end + _REACH, len(said)))
            if _is(said[at], wanted) and _is_a_gap(said[end + 1 : at])
        }
    # "Log password resets" is about resets.
    return any(
        (phrase[-1].name and said[end].name)
        or (len(phrase) > 1 and all(word.role for word in said[end + 1 : end + 2]))
        for end in ends
    )


def is_practised(ban: Clause, words: Words) -> bool:
    """Whether a sentence that is no order says that the thing is done, and not only names it."""
    opening = next((word for word in words if word.term), words[0])
    opens_with_its_verb = ban.verb is not None and opening.text.lower() == ban.verb.key
    return opens_with_its_verb or any(w.role == "using" or "choosing" in w.traits for w in words)


def _is(word: Word, wanted: Word) -> bool:
    return word.sense == wanted.sense and word.code == wanted.code


def _is_a_gap(words: Words) -> bool:
    is_broken = any(word.role in ("and", "or", "stop", "but", "colon") for word in words)
    return not is_broken and sum(not word.role for word in words) <= 1
