"""The signs that a ban and a wish in a rule file do, or do not, contradict each other.

`may_oppose` rules out what an author would not call a contradiction. Of the rest, each sign that
the two match adds ten points or so, and each doubt takes as many away.
"""

import re
from collections.abc import Iterable
from itertools import chain, dropwhile
from typing import NamedTuple

from crosswire.agents.constraints.language.clauses import Clause
from crosswire.agents.constraints.language.plain import (
    all_said,
    are_plain_opposites,
    deed,
    essence,
    is_put_here,
    is_switched_off,
    leaves_some,
    makes_room,
    only_undoes,
)
from crosswire.agents.constraints.language.statements import BY_WAY_OF, USES, Words, asks_permission
from crosswire.agents.constraints.language.stems import QUOTES
from crosswire.agents.constraints.language.words import NO_TERMS, Terms, Word

_PADDING = frozenset(["stressing", "packaging", "whole", "idle", "praise", "heading"])
_LIMIT_NOTHING = _PADDING | {"invoking", "supplying", "benefit", "improving"}
_ONLY_CLASSIFY = frozenset(["by_hand", "form", "vague", "category", "packaging"])
_NO_NOUN = _PADDING | {"by_hand", "form", "category", "ordering"}
_MOST = 0.75
_NAME = re.compile("[A-Za-z]+")

Points = dict[str, int]
"""For each sign, its points if it is there, or else 0."""


class Side(NamedTuple):
    """A clause, as the sets of terms that are matched."""

    clause: Clause
    act: Word | None
    words: Words
    """The words that tell what it asks for or forbids."""
    thing: Terms
    target: Terms
    """Its act and its thing."""
    limits: list[Terms]
    """The cases that it is for: any one of these."""
    said: Terms
    """All that the clause says or implies."""
    around: Terms
    """That, with the rest of its sentence and the titles above."""

    @property
    def keys(self) -> Terms:
        """A wish has to say one of these to contradict this ban."""
        names = [word for word in self.words if word.name]
        return senses(self.words[-1:] + names) or self.target

    def is_nearly_in(self, wish: "Side") -> bool:
        return len(self.target - wish.said) <= 1


def side(clause: Clause, around: Terms) -> Side:
    act, words = deed(clause), _telling(clause)
    thing = senses(words)
    target = thing | {act.sense} if act else thing
    cases = map(_narrowing, _cases(clause))
    said = all_said(clause)
    limits = [case - target for case in cases if case - target]
    return Side(clause, act, words, thing, target, limits, said, said | around)


def _narrowing(case: Words) -> Terms:
    """A verb of use narrows nothing, unless it describes a noun: "generated code"."""
    words = [w for w in case if w.verb not in USES or (w.text.endswith("ed") and w is not case[-1])]
    outcome = [word for word in case[-1:] if word.key == "pass"]  # "when the tests pass"
    return senses([word for word in words if _LIMIT_NOTHING.isdisjoint(word.traits)] + outcome)


def _cases(clause: Clause) -> list[Words]:
    """Its contexts, less a label."""
    statement, cases = clause.statement, clause.context_words
    if statement.labelled or not cases:
        return []
    condition = [*dropwhile(lambda word: word.key not in ("that", "which"), cases[-1])]
    return [case + condition for case in cases]  # "for A, B and C that are…"


def senses(words: Iterable[Word]) -> Terms:
    return frozenset([word.sense or word.term for word in words if word.term])


def _telling(clause: Clause) -> Words:
    """Its subject, less what only stresses or classifies it: "the `--debug` flag"."""
    words = [word for word in clause.core if word.term in essence(clause)] or clause.core
    words = [word for word in words if word.traits.isdisjoint(("stressing", "praise"))] or words
    only_classify = all(not word.name and _ONLY_CLASSIFY & word.traits for word in words[1:])
    only_classify &= not any("fault" in word.traits for word in words[1:])
    return words[:1] if words and words[0].code and only_classify else words


def may_oppose(ban: Side, wish: Side) -> bool:
    """Whether the wish has nearly all the words of the ban, and nothing rules a conflict out."""
    if not ban.is_nearly_in(wish) or ban.keys.isdisjoint(wish.said):
        return False
    unsaid = [word for word in ban.words if word.sense not in wish.said]
    if any(w.opposites or "excess" in w.traits or (w.known and w is ban.words[-1]) for w in unsaid):
        return False  # the ban is for real names, or for the enums of "TypeScript enums"
    if any("fault" in word.traits for word in unsaid):
        return False  # "no TypeScript errors" bans no TypeScript
    one, other = ban.clause, wish.clause
    is_whole = other.statement.ordered or other.statement.insistent or other.statement.labelled
    if not (is_whole or any(word.distinct for word in wish.words) or echoes(ban, wish)):
        return False  # as often an item of a list of faults
    if _points_back(one) or _points_back(other) or _is_a_pun(ban, wish):
        return False
    if _leave_room(ban, wish) or only_undoes(one, other):
        return False
    verb = one.source.verb if one.statement.opening or not one.statement.imperative else None
    if verb and verb.verb == "avoid" and verb.text.endswith("ing"):
        return False  # "for creating and deleting branches"
    if one.source.standing == "contrary":
        turn_alike = one.statement.turns == other.statement.turns
        unmet = _unmet(ban, wish), _unmet(wish, ban)
        is_timed = "after" in one.statement.turns  # "before committing" and "after editing" agree
        if wish.act and wish.act.sense not in ban.said | ban.target:
            return False  # "keep files small", and "split large files"
        is_alike = turn_alike and not (any(unmet) if is_timed else all(unmet))
        is_limited = other.statement.only or (one.statement.only and not other.absolute)
        return ban.target.union(one.keys) <= wish.said and is_alike and not is_limited
    if other.statement.incidental and wish.act and wish.act.sense not in ban.said:
        return False  # "it is team-owned and must not be…" only describes it
    if other.source.standing == "passed_over":
        return False  # "no `any` (not TypeScript)" asks for nothing
    if one.source.standing == "lacking" and "without" in other.statement.turns:
        return False
    if one.source.standing == "implied":
        return other.absolute  # "only for tests" leaves room for all but "always"
    return not (is_switched_off(other) or leaves_some(one, other))


def rules_out(ban: Side, wish: Side) -> bool:
    """Whether a wish that has the ban's words shows that it means something else by them."""
    has_its_words = ban.thing <= wish.said
    return has_its_words and bool(
        _is_inspected(ban, wish)
        or _leave_room(ban, wish)
        or _leaves_a_way(ban, wish)
        or _is_a_pun(ban, wish)
    )


def _is_inspected(ban: Side, wish: Side) -> bool:
    return bool(wish.act and "inspecting" in wish.act.traits and wish.act.sense not in ban.said)


def echoes(ban: Side, wish: Side) -> bool:
    """Whether the wish starts with the ban's verb, which makes it an order, listed or not."""
    return any(ban.act and word.text.lower() == ban.act.key for word in wish.clause.words[:1])


def _points_back(clause: Clause) -> bool:
    """Whether it needs the text around it, as "never use `make` for these" does."""
    is_means = clause.source.standing == "means" and clause.positive
    parts = [] if is_means else clause.statement.contexts
    pointers = [part[-1] for part in parts if part and not any(w.term for w in part[:-1])]
    pointers += clause.words[-1:]
    subjects = [clause.source] if clause.positive else clause.statement.subjects
    pointers += [word for each in subjects for word in each.words[:1] if word.key != "this"]
    return is_put_here(clause) or any("pointing" in word.traits for word in pointers)


def _is_a_pun(ban: Side, wish: Side) -> bool:
    """Whether one has a piece of code where the other has a word: `eval()`, and "evals"."""
    if not ban.words:
        return False
    head, parts = ban.words[-1], (wish.clause.words, *wish.clause.statement.contexts)
    same = [word for part in parts for word in part if head.term in word.implies]
    return bool(same) and not any(_is_spelled_like(head, word) for word in same)


def _is_spelled_like(one: Word, other: Word) -> bool:
    """In code, endings count, and so does a call's case: `mounted()`, and `.Any()`."""
    if one.text[0] == other.text[0] == "`":
        texts = [one.text, other.text]
        if "(" not in one.text + other.text:
            texts = [text.lower() for text in texts]
        names, others = map(_NAME.findall, texts)
        return not (names and others) or not {*names}.isdisjoint(others)
    if one.distinct:
        return True
    if one.code == other.code:
        return not one.code or one.text.isupper() == other.text.isupper()
    return one.text.strip(QUOTES) == other.text.strip(QUOTES) and not one.traits | other.traits


def _leave_room(ban: Side, wish: Side) -> bool:
    """Whether one rule is written as an exception to the other."""
    one, other = ban.clause, wish.clause
    bans, wishes = _unmet(ban, wish), _unmet(wish, ban)
    if _is_excepted(ban, wish) or _is_excepted(wish, ban):
        return True
    wished = [*wish.words, *filter(None, [wish.act])]
    if asks_permission(one.statement.exception or ()) and asks_permission(wished):
        return True  # "never do it without asking", and "ask first"
    if other.source.standing == "task" and _leaves_a_way(ban, wish):
        return True  # "never edit it directly", and "update it with `make`"
    turns = other.statement.turns
    if "without" in one.statement.turns and (turns == ("before",) or not (turns or bans)):
        return True  # "never merge without a review", and "review before merging"
    if _denies(ban, wish) or _denies(wish, ban) or (not bans and _carves_out(other, ban)):
        return True
    if one.universal and not one.absolute and wishes and other.statement.opening:
        return True  # "avoid it where possible", and "for dates, use it"
    if _has_its_own_condition(ban, wish) and _has_its_own_condition(wish, ban):
        return True
    is_limited = other.hedged or other.statement.only or other.statement.exception is not None
    may_be_meant = bool(bans or wishes) or is_limited or one.statement.exception == []
    return may_be_meant and (makes_room(one, other) or makes_room(other, one))


def _has_its_own_condition(own: Side, other: Side) -> bool:
    """Whether it opens with a "when" or an "if" whose words the other mostly lacks."""
    statement = own.clause.statement
    condition = _narrowing([*chain(*statement.contexts[: statement.opening])])
    return statement.narrowed and 2 * len(condition & other.around) < len(condition)


def _denies(own: Side, other: Side) -> bool:
    """True of "as non-root", against "as root"."""
    opposites = {term for word in chain(*own.clause.context_words) for term in word.opposites}
    return any(not opposites.isdisjoint(case - own.said) for case in other.limits)


def _carves_out(wish: Clause, ban: Side) -> bool:
    """True of "…to elements with `role`", against a ban for elements."""
    means = [each.words for each in wish.statement.subjects if each.standing == "means"]
    parts = [words for words in (*means, *wish.context_words) if words]
    is_a_way = bool(ban.limits) and wish.source.standing in ("task", "means")
    return is_a_way and any(
        each[-1].code and senses(each[-1:]).union(each[-1].implies).isdisjoint(ban.around)
        for each in parts
    )


def _is_excepted(own: Side, other: Side) -> bool:
    words = [w for w in own.clause.statement.exception or () if "permission" not in w.traits]
    exception = senses(words) - own.target
    return bool(exception) and 2 * len(exception & other.said) >= len(exception)


def _unmet(own: Side, other: Side) -> Terms:
    """What the other does not say of the nearest of this side's cases."""
    return min([case - other.around for case in own.limits], key=len, default=NO_TERMS)


def is_met(ban: Side, wish: Side) -> bool:
    """Whether the wish is for a case that the ban is for."""
    return not _unmet(ban, wish)


def is_named(ban: Side) -> bool:
    """Whether it forbids a piece of code, or a tool or practice that the rules file lists."""
    return any(word.code or word.distinct for word in ban.words)


def bans_the_name(ban: Side, wish: Side) -> bool:
    """Whether a piece of code or a tool is forbidden in every case, and the wish is to use it."""
    one, statement = ban.clause, ban.clause.statement
    are_names = all(each.words and each.words[-1].code for each in statement.subjects[1:])
    if not are_names or one.source.standing != "stated" or ban.act:
        return False
    if one.hedged or statement.exception is not None or _says_directly(one):
        return False
    cases = [word for words in one.context_words for word in words if word.term]
    if any(word.traits.isdisjoint(("whole", "stressing")) for word in cases):
        return False
    if not ban.words or (wish.act and "inspecting" in wish.act.traits):
        return False
    return all(any(_is_that_name(word, name) for word in wish.clause.core) for name in ban.words)


def _is_that_name(word: Word, name: Word) -> bool:
    if word.tools or (word.code and name.code):
        return name.term in word.implies
    return word.name and name.name and not name.code and word.term == name.term


def bans_just_that(ban: Side, wish: Side) -> bool:
    """Whether just what is wanted is forbidden, and in every case."""
    one = ban.clause
    is_same = ban.target == wish.target and one.source.standing == "stated"
    is_order = bool(one.source.verb or one.contexts) or is_named(ban)  # not "no tests"
    is_limited = ban.limits or one.statement.exception is not None or _leaves_a_way(ban, wish)
    return is_same and is_order and not is_limited


def _leaves_a_way(ban: Side, wish: Side) -> bool:
    """True of "never call X directly", against a wish that is not to do so."""
    return _says_directly(ban.clause) and not _says_directly(wish.clause)


def _says_directly(clause: Clause) -> bool:
    parts = clause.words, *clause.context_words
    return any(word.key in ("directly", "direct", "straight") for part in parts for word in part)


def agreements(ban: Side, wish: Side) -> Points:
    """The signs that what is asked for is just what is forbidden."""
    one, other = ban.clause, wish.clause
    terms = ban.target.union(*ban.limits)
    is_unasked = "without" in other.statement.turns and asks_permission(chain(*other.context_words))
    return {
        "word for word": 20 * are_plain_opposites(one, other),
        "code or a tool": 10 * any(w.code or (w.name and w.distinct) for w in ban.words),
        "an outright ban on just that": 10 * bans_just_that(ban, wish),
        "most of the ban": 10 * (len(terms & wish.said) >= max(2, _MOST * len(terms))),
        "the ban's case is met": 10 * bool(ban.limits and is_met(ban, wish)),
        "the wish's case is met": 10
        * bool(wish.limits and (other.restates or not _unmet(wish, ban))),
        "wanted always": 10 * (is_met(ban, wish) and (other.absolute or is_unasked)),
    }


def mismatches(ban: Side, wish: Side) -> Points:
    """The signs that the two are about different things, or for different cases."""
    one, other = ban.clause, wish.clause
    objects = senses([*other.words, *filter(None, [wish.act])])
    objects = objects.union(*[word.implies for word in other.words])
    is_object = ban.thing & wish.said <= objects
    is_object |= ban.target <= wish.said and wish.target <= ban.said and is_met(ban, wish)
    is_means = not is_object and other.statement.marker in (*BY_WAY_OF, "on")
    extra = [word for word in wish.words if not is_means and _adds_to(word, ban)]
    bans, wishes = _unmet(ban, wish), _unmet(wish, ban)
    cases = [word for words in other.context_words for word in words]
    has_own_label = other.statement.labelled and not senses(cases) <= ban.around
    is_mentioned = not (is_object or is_means) or other.source.standing == "mentioned"
    is_elsewhere = one.statement.placed and other.statement.placed and not other.absolute
    is_elsewhere &= not any(place & ban.around for place in other.contexts)
    is_elsewhere &= bool(one.contexts and other.contexts)  # "in code", and "in the vault"
    on_condition = bool(other.statement.opening) or other.statement.marker in ("if", "when")
    is_second_best = one.source.standing == "passed_over" and bool(wishes) and on_condition
    return {
        "a word of the ban is missing": -20 * (not ban.target <= wish.said),
        "it has another act": -20 * bool(ban.act and wish.act and ban.act.sense not in wish.said),
        "only mentioned": -20 * is_mentioned,
        "only its setting, in another case": -20 * bool(not is_object and bans),
        "only inspected": -30 * _is_inspected(ban, wish),
        "extra words": -10 * (len(extra) > 1 or any(word.name for word in extra)),
        "different cases": -30 * bool((bans and wishes) or is_elsewhere),
        "a case for the second best": -30 * is_second_best,
        "wanted only in some cases": -30 * other.statement.only,
        "wanted under a label": -20 * has_own_label,
        "forbidden only directly": -30 * _leaves_a_way(ban, wish),
        "a bare verb is forbidden": -10
        * (not (ban.thing or ban.limits or (ban.act and ban.act.known)) and bool(wish.thing)),
        "it only describes another thing": -20 * _is_a_modifier(ban, wish),
        "the ban has a case of its own": -10 * bool(bans and not wishes and not other.absolute),
    }


def _is_a_modifier(ban: Side, wish: Side) -> bool:
    """True of "password", in "log password resets"."""
    if not (ban.words and wish.words) or ban.words[-1].name:
        return False
    *modifiers, head = wish.words
    is_noun = not (
        head.adverb or (head.verb and head.text.endswith("ed")) or head.traits & _NO_NOUN
    )
    return is_noun and ban.words[-1].sense in senses(modifiers) and head.sense not in ban.said


def _adds_to(word: Word, ban: Side) -> bool:
    """Whether a word of a wish makes its thing another, as "Jest's" does not."""
    is_owner = word.text.endswith(("'s", "’s"))
    return not (is_owner or word.sense in ban.said or word.implies & ban.thing)
