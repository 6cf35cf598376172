"""The signs that a ban and a wish in a rule file do, or do not, contradict each other.

No one sign settles it, since the grammar misreads sentences and authors intend exceptions. So each
has points, and their sum decides. They were fitted together (see docs/lint.md), and ten points
multiply the odds of a contradiction by about three.
"""

from collections.abc import Iterable
from itertools import dropwhile
from typing import NamedTuple

from crosswire.agents.constraints.language.clauses import Clause
from crosswire.agents.constraints.language.plain import deed, essence, makes_room, only_undoes
from crosswire.agents.constraints.language.statements import BY_WAY_OF, USES, Words
from crosswire.agents.constraints.language.words import NO_TERMS, Terms, Word

_LIMIT_NOTHING = frozenset(
    [
        "stressing",
        "packaging",
        "whole",
        "idle",
        "praise",
        "heading",
        "invoking",
        "supplying",
        "benefit",
        "improving",
    ]
)
_ONLY_CLASSIFY = frozenset(["by_hand", "form", "vague", "category", "packaging"])
_MOST = 0.75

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
        return (
            senses([*self.words[-1:], *(word for word in self.words if word.name)]) or self.target
        )


def side(clause: Clause, around: Terms) -> Side:
    statement, act, words = clause.statement, deed(clause), _telling(clause)
    thing = senses(words)
    target = thing | {act.sense} if act else thing
    cases = (
        senses(w for w in case if w.verb not in USES and _LIMIT_NOTHING.isdisjoint(w.traits))
        for case in _cases(clause)
    )
    examples = [each.words for each in statement.subjects if each.standing == "example"]
    parts = clause.words, *statement.contexts, *clause.context_words, *examples
    every = [word for part in (*parts, filter(None, [clause.source.verb])) for word in part]
    said = clause.reach.union(senses(every), [word.term for word in every])
    limits = [case - target for case in cases if case - target]
    return Side(clause, act, words, thing, target, limits, said, said | around)


def _cases(clause: Clause) -> list[Words]:
    """Its contexts, less a label, a ban's cure, and the source of what is preferred to it."""
    statement, cases = clause.statement, clause.context_words
    if statement.labelled or not cases:
        return []
    if clause.positive or statement.opening:
        return cases
    if condition := [*dropwhile(lambda word: word.key not in ("that", "which"), cases[-1])]:
        return [case + condition for case in cases]  # "for A, B and C that are…"
    avoids = bool(clause.source.verb and clause.source.verb.key == "avoid")
    is_cure = avoids and statement.marker == "by" and cases[0][0].text.endswith("ing")
    is_source = statement.marker in ("from", "to") or all(case[0].code for case in cases)
    is_source &= clause.source.standing == "passed_over" and statement.marker not in ("in", "for")
    return [] if is_cure or is_source else cases


def senses(words: Iterable[Word]) -> Terms:
    return frozenset([word.sense or word.term for word in words if word.term])


def _telling(clause: Clause) -> Words:
    """Its subject, less what only describes it: "`.env.example` listing every key"."""
    words = [word for word in clause.core if word.term in essence(clause)] or clause.core
    for at, word in enumerate(words[1:-1], 1):
        is_participle = word.text.endswith("ing") and not word.name
        if is_participle and (words[at - 1].name or word.verb):
            words = words[:at]
            break
    words = [word for word in words if word.traits.isdisjoint(("stressing", "praise"))] or words
    only_classify = all(not word.name and _ONLY_CLASSIFY & word.traits for word in words[1:])
    return words[:1] if words and words[0].code and only_classify else words


def may_oppose(ban: Side, wish: Side) -> bool:
    """Whether the wish has nearly all the words of the ban, and nothing rules a conflict out."""
    if ban.keys.isdisjoint(wish.said) or len(ban.target - wish.said) > 1:
        return False
    one, other = ban.clause, wish.clause
    is_fragment = not (
        other.statement.ordered or other.statement.insistent or other.statement.labelled
    )
    if is_fragment and not (any(word.distinct for word in wish.words) or echoes(ban, wish)):
        return False  # as often an item of a list of faults
    if one.source.standing == "contrary":
        turn_alike = one.statement.turns == other.statement.turns
        return ban.target.union(one.keys) <= wish.said and turn_alike and not other.statement.only
    if one.source.standing == "implied":
        return other.absolute  # "only for tests" leaves room for all but "always"
    if one.statement.sweeping and not (other.statement.sweeping or (one.core and one.contexts)):
        return False  # "don't fetch all columns"
    return not any(word.verb == "avoid" for word in other.words[1:])  # "ensure X is disabled"


def echoes(ban: Side, wish: Side) -> bool:
    """Whether the wish starts with the ban's verb, which makes it an order, listed or not."""
    return any(ban.act and word.text.lower() == ban.act.key for word in wish.clause.words[:1])


def signs(ban: Side, wish: Side) -> Points:
    return _of_the_thing(ban, wish) | _of_the_cases(ban, wish) | _of_the_tone(ban, wish)


def _of_the_thing(ban: Side, wish: Side) -> Points:
    """Whether what is asked for is what is forbidden."""
    shared, is_same = ban.target & wish.said, ban.target == wish.target
    words = [word for word in ban.words if word.sense in shared]
    head = ban.words[-1] if ban.words else ban.act
    assert head
    same = [w for w in wish.clause.words if head.term in w.implies or w.sense == head.sense]
    objects = senses(wish.clause.words).union(*[word.implies for word in wish.clause.words])
    is_object = ban.thing & shared <= objects
    is_means = not is_object and wish.clause.statement.marker in (*BY_WAY_OF, "on")
    other_act = wish.act if wish.act and wish.act.sense not in ban.said else None
    extra = [word for word in wish.words if not is_means and _adds_to(word, ban, same)]
    is_lone = len(ban.target) == 1
    is_english = bool(head.traits or head.verb or head.text.endswith(("s", "ing")))
    are_vague = bool(words) and all(w.traits & {"vague", "packaging"} and not w.code for w in words)
    is_pun = not head.distinct and any(
        word.code != head.code or (head.code and word.text.isupper() != head.text.isupper())
        for word in same
    )
    undoes = only_undoes(ban.clause, wish.clause) and not wish.clause.absolute
    return {
        "it is the wish's object": 11 * is_object,
        "same target": 1 * is_same,
        "same code": 11 * any(word.code for word in words),
        "same name": 6 * any(word.name or word.distinct for word in words),
        "same phrase": 8 * any(" " in word.text or "-" in word.text for word in words),
        "three words in common": 12 * (len(shared) > 2),
        "the wish runs the tool": 10 * (is_lone and any(word.tool for word in same)),
        "an unlisted tool": 2 * (is_lone and is_same and not is_english),
        "only mentioned": -10 * (not (is_object or is_means)),
        "a word of the ban is missing": -15 * (shared < ban.target),
        "an extra word": -2 * bool(extra),
        "extra words": -12 * (len(extra) > 1),
        "an extra name": -8 * any(word.name for word in extra),
        "another act": -14 * bool(other_act and not is_means),
        "only inspected": -10 * bool(other_act and "inspecting" in other_act.traits),
        "only undone": -60 * undoes,
        "only vague words": -17 * (are_vague and not (ban.clause.contexts or ban.act)),
        "code in one, a word in the other": -20 * is_pun,
        "an act with no object": -7 * (not ban.words),
    }


def _adds_to(word: Word, ban: Side, same: Words) -> bool:
    """Whether a word of a wish makes its thing another: not so "Jest's", nor "`x()` method"."""
    if word.sense in ban.said or word.implies & ban.thing or word.text.endswith(("'s", "’s")):
        return False
    return not (_ONLY_CLASSIFY & word.traits and any(each.name for each in same))


def _of_the_cases(ban: Side, wish: Side) -> Points:
    """Whether the ban holds where the wish does."""
    one, other = ban.clause, wish.clause
    bans, wishes = _unmet(ban, wish), _unmet(wish, ban)
    is_said, is_same = ban.target <= wish.said, ban.target == wish.target
    is_stated = one.source.standing == "stated"
    is_outright = is_stated and bool(one.source.verb) and not one.contexts
    is_outright &= one.statement.exception is None
    turn_alike = one.statement.turns == other.statement.turns
    is_mirror = is_same and is_stated and turn_alike and {*one.contexts} == {*other.contexts}
    are_opposite = any(
        not (wish.said if word.sense in bans else wishes).isdisjoint(word.opposites)
        for case in one.context_words
        for word in case
    )
    on_condition = bool(wishes) and bool(
        other.statement.opening or other.statement.marker in ("if", "when")
    )
    is_limited = other.hedged or other.statement.only or other.statement.exception is not None
    may_be_meant = bool(bans or wishes) or is_limited or one.statement.exception == []
    has_purpose = other.statement.marker == "to" or other.source.standing == "means"
    return {
        "only the sign differs": 10 * (is_mirror and other.source.standing == "stated"),
        "an outright ban": 9 * (is_outright and is_said),
        "an outright ban on just that": 10 * (is_outright and is_same),
        "the wish has all of the ban": 13 * (is_said and not bans),
        "the wish has most of the ban": 11 * (_share(ban, wish.said) >= _MOST),
        "the ban has most of the wish": 4 * (_share(wish, ban.around) >= _MOST),
        "the ban's case is met": 12 * bool(ban.limits and not bans),
        "the wish's case is met": 8 * bool(wish.limits and not wishes),
        "wanted always": 12 * (other.absolute and not (bans and wishes)),
        "the wish gives a purpose": 8 * has_purpose,
        "the ban's case is far off": -13 * (len(bans) > 1),
        "different cases": -16 * bool(bans and wishes),
        "cases with different names": -7 * (_names(one, bans) and _names(other, wishes)),
        "the wish carves out a named case": -70
        * bool(ban.limits and not bans and _carves_out(other, ban)),
        "opposite cases": -16 * are_opposite,
        "before, after or without": -19 * bool(one.contexts and not turn_alike),
        "a case for the second best": -20 * (one.source.standing == "passed_over" and on_condition),
        "the exception is met": -50 * (_is_excepted(ban, wish) or _is_excepted(wish, ban)),
        "room for an exception": -25
        * (may_be_meant and (makes_room(one, other) or makes_room(other, one))),
    }


def _names(clause: Clause, terms: Terms) -> bool:
    return any(
        w.name and w.sense in terms
        for case in clause.context_words
        for w in case[:1]
        if w.code or w.text.isupper()
    )


def _carves_out(wish: Clause, ban: Side) -> bool:
    """True of "…to elements with `role`", against a ban for elements."""
    means = [each.words for each in wish.statement.subjects if each.standing == "means"]
    parts = [words for words in (*means, *wish.context_words) if words]
    return wish.source.standing in ("task", "means") and any(
        each[-1].code and each[-1].sense not in ban.around for each in parts
    )


def _is_excepted(own: Side, other: Side) -> bool:
    exception = senses(own.clause.statement.exception or ()) - own.target
    return bool(exception) and 2 * len(exception & other.said) >= len(exception)


def _unmet(own: Side, other: Side) -> Terms:
    """What the other does not say of the nearest of this side's cases."""
    return min([case - other.around for case in own.limits], key=len, default=NO_TERMS)


def _share(own: Side, said: Terms) -> float:
    """Of its terms, if it has several."""
    terms = own.target.union(*own.limits)
    return len(terms & said) / len(terms) if len(terms) > 1 else 0


def _of_the_tone(ban: Side, wish: Side) -> Points:
    """How firmly each is put."""
    one, other = ban.clause, wish.clause
    verb, statement = other.source.verb, other.statement
    return {
        "preferred": 15 * bool(verb and verb.key in ("prefer", "favor")),
        "done without": 3 * ("lacking" in (one.source.standing, other.source.standing)),
        "wanted only in some cases": -17 * statement.only,
        "one of several": -8 * statement.either,
        "not commanded": -8 * (not (statement.imperative or statement.insistent)),
        "wanted under a label": -7 * statement.labelled,
        "wanted in passing": -7 * (other.source.standing == "mentioned"),
        "the task of a tool": -14 * (other.source.standing == "task"),
        "forbidden only in some cases": -9 * one.statement.only,
        "a hedged ban": -8 * one.statement.hedged,
        "allowed sparingly": -17 * (one.statement.exception == []),
    }


def doubts(clause: Clause, first: Clause) -> Points:
    """The signs that a clause does not stand alone. `first` is the first of its sentence."""
    statement, standing = clause.statement, clause.source.standing
    parts = [clause.words, *([] if standing == "means" and clause.positive else statement.contexts)]
    ends = [part[-1] for part in parts if part]
    points_back = any("pointing" in end.traits and end.key != "here" for end in ends)
    points_back |= any(word.key in ("it", "them", "these", "those") for word in clause.words[:1])
    verb = clause.source.verb
    is_gerund = bool(verb and verb.text.endswith("ing") and verb.text[0].isupper())
    is_written = standing in ("stated", "means", "passed_over")
    is_first_subject = any(clause.source is each for each in statement.subjects[:1])
    return {
        "not an order": -6 * (not (statement.ordered or statement.insistent)),
        "a gerund": -25 * (is_gerund and standing == "stated"),
        "incidental": -9 * statement.incidental,
        "later in a list": -9 * (standing == "stated" and not is_first_subject),
        "a later clause": -8 * (is_written and statement is not first.statement),
        "points back": -45 * points_back,
    }
