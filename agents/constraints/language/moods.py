"""Whether a sentence gives an order. Most sentences of a rule file only explain or describe."""

from itertools import pairwise
from typing import Literal

from crosswire.agents.constraints.language.statements import (
    ACTS,
    Words,
    is_given_a_job,
    is_unlisted_verb,
)
from crosswire.agents.constraints.language.words import Word

Mood = Literal["order", "setting"]
"""A setting says how things are done without ordering it: "Tests use Vitest", "Indent: tabs"."""

_PREPOSITIONS = ("for", "in", "to", "as", "with", "turning", "narrowing", "instead_of")
_FRONTED = (*_PREPOSITIONS, "when", "unless", "maybe")
_SUBORDINATE = ("when", "because", "unless", "such_as", "stop", "colon")
_LEADING = ("always", "only", "everywhere", "but", "stop", "and")
_UNMISTAKABLE = ("always", "never", "prefer", "avoid", "do not", "don't", "must")
_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_NEEDED = ("needed", "necessary", "required")
_LONGEST_LABEL = 8
_LONGEST_FRAGMENT = 12


def mood(words: Words) -> Mood | None:
    words = _outside_brackets(words)
    if not words or words[-1].key == "?" or _is_a_route(words):
        return None
    if _orders(words):
        return "order"
    roles = [word.role for word in words[:_LONGEST_LABEL]]
    if "colon" in roles:
        is_entry = words[0].code and roles.index("colon") == 1  # "`zorp`: the command line"
        words = words[roles.index("colon") + 1 :]
        starts = [0, *[at + 1 for at, word in enumerate(words) if word.key == ";"]]
        if any(_orders(words[at:end]) for at, end in pairwise([*starts, len(words)])):
            return "order"
        if [word.key for word in words[:1]] == ["not"] and "verdict" in words[-1].traits:
            return "order"  # "enums: not allowed"
        if is_entry and not any("settling" in word.traits for word in words[:1]):
            return None
    return "setting" if words and _is_setting(words) else None


def _is_a_route(words: Words) -> bool:
    """True of "DELETE /users" and "DELETE requests", which forbid nothing."""
    if len(words) < 2 or words[0].text not in _METHODS:
        return False
    return words[1].text.startswith(("/", "`/")) or (
        words[0].verb == "avoid" and words[1].text.islower()
    )


def _orders(words: Words) -> bool:
    start = next((at for at, word in enumerate(words) if word.role not in _LEADING), 0)
    if words and words[start].role in _FRONTED:
        commas = [at for at, word in enumerate(words) if word.role == "comma"]
        if any(_is_imperative(words[at + 1 :]) or _obliges(words[at + 1 :]) for at in commas):
            return True
        has_subject = words[start].role == "when" and not any(
            word.text.endswith("ing") for word in words[start + 1 : start + 2]
        )
        verbs = _UNMISTAKABLE if has_subject else (*_UNMISTAKABLE, "use", "run")
        return not commas and any(word.key in verbs for word in words[:-1])
    after_so = [words[at + 1 :] for at, word in enumerate(words) if word.key == "so"]
    return _obliges(words) or any(map(_is_imperative, (words, *after_so)))


def _is_imperative(words: Words) -> bool:
    for at, word in enumerate(words):
        if word.role in _LEADING or word.adverb or "addressing" in word.traits:
            if word.role == "always" and any(each.code for each in words[at + 1 : at + 2]):
                return True
            continue
        rest = _main_clause(words[at + 1 :])
        if word.role == "never":
            if word.key == "no":
                return not (_has_verb(rest) or any(each.key in _NEEDED for each in rest))
            if at and words[at - 1].key == "we":
                return word.key != "cannot"  # "we no longer use X"
            return "reporting" not in word.traits
        if word.role == "must":
            return "reporting" not in word.traits
        if not word.verb:
            return is_unlisted_verb(words[at:]) and not _has_verb(rest)
        if _is_inflected(word) or not words[at + 1 :]:
            return False
        is_object = any(
            each.role == "everywhere" or "determiner" in each.traits for each in rest[:1]
        )
        return word.verb != "also_noun" or is_object or not _has_verb(rest)
    return False


def _obliges(words: Words) -> bool:
    """Whether its main clause is like "X must…" or "X is forbidden"."""
    clause = _main_clause(words, past_relatives=True)
    for at, word in enumerate(clause):
        if word.key in ("how", "what", "whether") and at:
            return False  # "this says how tests should run"
        if "obliging" in word.traits:
            return True
        if word.role == "be" or word.key in ("isn't", "aren't"):
            said = next((each for each in clause[at + 1 :] if each.term), None)
            if said and "verdict" in said.traits:
                return True
        following = clause[at + 1 : at + 2]
        has_verb = any(each.verb or each.role == "be" for each in following)
        if at and word.key in ("always", "never", "may") and has_verb:
            return True
        if word.role == "be" and [each.key for each in following] == ["never"]:
            return True
        if word.key in ("don't", "do not") and any("holding" in w.traits for w in following):
            return True  # "handlers don't use globals"
        is_unused = word.role == "never" and any("choosing" in each.traits for each in following)
        if at and is_unused and ("whole" in clause[at - 1].traits or clause[at - 1].role == "be"):
            return True  # "this project does not use X", "X is no longer used"
        if word.key == "can" and (clause[0].key == "you" or _permits(clause[at + 1 :])):
            return True
        if word.key == "we" and _is_imperative(clause[at + 1 :]):
            return True
        if word.role == "comma" and _opens_an_order(clause[at + 1 : at + 2]):
            return True
    return False


def _permits(words: Words) -> bool:
    """ "Can" mostly tells what is possible, but not in "can be committed" or "can go without"."""
    if len(words) > 1 and words[0].key == "be" and (words[1].verb in ACTS or words[1].number):
        return True
    return any(word.key in ("upto", "without", "as") or word.verb == "avoid" for word in words)


def _opens_an_order(words: Words) -> bool:
    return any(
        word.role in ("always", "never") and "reporting" not in word.traits for word in words
    )


def _is_setting(words: Words) -> bool:
    clause = _main_clause(words)
    if not clause or clause[0].role in (*_FRONTED, "not", "never"):
        return False
    if any(word.role in ("never", "maybe") for word in clause):
        return False
    for at, word in enumerate(clause):
        is_passive = any(each.role == "be" for each in clause[max(at - 2, 0) : at])
        is_finite = word.text.endswith("s") or is_passive or (at and not _is_inflected(word))
        if "settling" in word.traits and is_finite:
            return not any(each.key in ("some", "still") for each in clause[:at])
    if len(clause) <= _LONGEST_FRAGMENT and _equates(clause):
        return True
    is_gerund = bool(clause[0].verb) and clause[0].key.endswith("ing")
    return len(words) <= _LONGEST_FRAGMENT and not is_gerund and not _has_verb(clause)


def _equates(clause: Words) -> bool:
    """True of "the line length is 100" and "the test runner is Vitest"."""
    verbs = [at for at, word in enumerate(clause) if word.key in ("is", "are")]
    value = [word for word in clause[verbs[0] + 1 :] if word.term] if verbs else []
    if verbs and is_given_a_job(clause[: verbs[0]], clause[verbs[0] + 1 :]):
        return True
    if any(word.number for word in value[:2]) or (0 < len(value) <= 3 and value[-1].name):
        return True  # "the limit is 10 requests a second", "search is powered by Zorp"
    is_set = any(word.known or word.opposites for word in value[:1])
    return 0 < len(value) <= 2 and (is_set or any("default" in word.key for word in clause[:2]))


def _has_verb(clause: Words) -> bool:
    """Whether a finite verb follows a noun, as in "the cache is shared" or "it holds the ids"."""
    for at, word in enumerate(clause):
        if (word.role == "be" and word.key != "be") or word.key == "=":
            return True
        if word.role in ("to", "and", "comma", "turning"):
            return False
        following = [w for w in clause[at + 1 : at + 2] if "stressing" not in w.traits]
        is_third_person = word.verb and word.text.endswith("s") and word.text.lower() != word.key
        is_noun = word.verb == "also_noun" and not (at and any(not w.role for w in following))
        is_noun |= not following  # "no direct API calls"
        is_noun |= at == 2 and clause[1].number and not clause[0].known  # "max 3 retries per job"
        if is_third_person and not (is_noun or word.key.endswith(("ion", "ing"))):
            return True
    return False


def _is_inflected(verb: Word) -> bool:
    first = verb.text.lower().split()[0]
    if first.endswith("s"):
        return not first.endswith(("ss", "us", "'s", "’s"))
    is_root = first.endswith(("eed", "embed", "bring"))
    return first.endswith(("ing", "ed", "written")) and not is_root


def _main_clause(words: Words, *, past_relatives: bool = False) -> Words:
    for at, word in enumerate(words):
        is_part_of_noun = word.key == "of" or (past_relatives and word.key in ("that", "which"))
        if word.role in _SUBORDINATE and not is_part_of_noun:
            return words[:at]
    return words


def _outside_brackets(words: Words) -> Words:
    depth, outside = 0, []
    for word in words:
        depth += word.role == "open"
        if not depth:
            outside.append(word)
        depth -= word.role == "close" and depth > 0
    return outside
