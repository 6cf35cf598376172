"""Plain opposites: to do what one rule asks is, word for word, to do what the other forbids.

This needs less of the grammar than `opposites` does, so it holds up better on long sentences.
"""

from itertools import chain, product, takewhile

from crosswire.agents.constraints.language.clauses import Clause
from crosswire.agents.constraints.language.statements import BANS, BY_WAY_OF, asks_permission
from crosswire.agents.constraints.language.words import NO_TERMS, Terms, Word


def are_plain_opposites(ban: Clause, wish: Clause) -> bool:
    for key in wish.keys:
        if key in ban.keys:
            break
    else:
        return False
    banned = essence(ban)
    unsaid = banned - wish.reach  # which leaves out a verb's synonyms, and words that were trimmed
    if not banned or len(unsaid) > bool(ban.verb or ban.trimmed):
        return False
    said = all_said(wish)
    if not (banned <= said and _is_outright(ban) and _is_an_order(wish)):
        return False
    if leaves_some(ban, wish):
        return False
    if ban.source.standing == "contrary":
        return _is_the_contrary(ban, wish, banned, said)
    return (
        _does(wish, ban, banned)
        and _holds_for(ban, wish, banned, said)
        and not (only_undoes(ban, wish) or makes_room(ban, wish) or makes_room(wish, ban))
    )


def leaves_some(ban: Clause, wish: Clause) -> bool:
    """Whether it forbids only the whole, as "don't fetch all columns" does, and some are wanted."""
    verb = ban.source.verb
    if ban.statement.jointly:
        return len(wish.statement.subjects) < len(ban.statement.subjects)
    if ban.statement.spares_some and ban.contexts and not (verb and "undoing" in verb.traits):
        cases = product(wish.contexts, ban.contexts)
        is_as_wide = any(own <= banned for own, banned in cases) and not wish.hedged
        return not (is_as_wide or (wish.absolute and not wish.contexts))
    is_for_all = ban.statement.sweeping and ban.absolute and not (ban.core and ban.contexts)
    is_thorough = verb and verb.verb in BANS  # "remove all TODO comments"
    is_narrower = bool(ban.core) and ban.terms < wish.terms  # "every slow job", of "every job"
    return is_for_all and not (is_thorough or (wish.statement.sweeping and not is_narrower))


def ends_in_a_pointer(clause: Clause) -> bool:
    """True of "never put X there" and "never use X for these", which need the text around them."""
    parts = clause.words, *clause.statement.contexts
    return is_put_here(clause) or any(part and "pointing" in part[-1].traits for part in parts)


def is_put_here(clause: Clause) -> bool:
    """With a verb such as "put", "here" is one place, and not the whole project."""
    verb, words = clause.source.verb, clause.words
    return bool(words and words[-1].key == "here" and verb and "placing" in verb.traits)


def _is_outright(ban: Clause) -> bool:
    is_soft = ban.source.standing == "implied" or ban.statement.hedged
    return not (is_soft or ends_in_a_pointer(ban))


def _is_an_order(wish: Clause) -> bool:
    statement = wish.statement
    if wish.verb:
        is_gerund = wish.verb.key.endswith("ing") and not statement.imperative
        return not (statement.incidental or is_gerund)
    return not (wish.source in statement.asides and statement.subjects[0].act)


def essence(clause: Clause) -> Terms:
    if clause.essence is None:
        clause.essence = _without_light_words(clause)
    return clause.essence


def _without_light_words(clause: Clause) -> Terms:
    """Its terms, less a verb or an adverb that adds nothing: to pass `--debug` is to use it."""
    words = clause.core
    is_tool = bool(words) and (
        words[-1].code or (words[-1].name and len(clause.words) - len(words) < 2)
    )
    if clause.trimmed and not is_tool:
        words = [word for word in clause.words if word.term and "praise" not in word.traits]
    # To edit a file is to do so by hand, so "manually" adds nothing there.
    is_handiwork = bool(clause.verb and "editing" in clause.verb.traits)
    idle = ("stressing", "by_hand") if is_handiwork else ("stressing",)
    words = [word for word in words if word.traits.isdisjoint(idle)]
    if len(words) == 2 and words[0].code and "form" in words[1].traits:
        words = words[:1]
    terms = {word.term for word in words}
    if act := deed(clause):
        terms.add(act.sense)
    return frozenset(terms)


def all_said(clause: Clause) -> Terms:
    """Its reach, with its examples and the other words for its acts."""
    statement, verb = clause.statement, clause.source.verb
    examples = [each.words for each in statement.subjects if each.standing == "example"]
    parts = clause.words, *statement.contexts, *clause.context_words, *examples
    words = [*chain(*parts), *filter(None, [verb])]
    return clause.reach.union([word.term for word in words], [word.sense for word in words])


def deed(clause: Clause) -> Word | None:
    """Its verb, if that says more than that the subject is used."""
    verb = clause.verb
    if not verb or not clause.core:
        return verb
    is_light = "invoking" in verb.traits and (
        verb.sense == "run" or any(map(is_named, clause.core))
    )
    is_light |= "reading" in verb.traits and is_a_page(clause.core[0])
    return None if is_light or "supplying" in verb.traits else verb


def is_a_page(word: Word) -> bool:
    return word.text.rstrip("`").endswith(".md")


def is_named(word: Word) -> bool:
    return word.code or (word.distinct and "vague" not in word.traits)


def is_switched_off(wish: Clause) -> bool:
    """True of "make sure that X is disabled"."""
    return any(word.verb == "avoid" and word.key.endswith("ed") for word in wish.words[1:])


def _does(wish: Clause, ban: Clause, banned: Terms) -> bool:
    """Whether the wish is for the banned act or thing, and does not merely have its words."""
    if act := deed(ban):
        return _does_the_act(wish, ban, act, banned)
    head = next(word for word in reversed(ban.words) if word.term in banned)
    done = deed(wish)
    if done and done.known and "ordinary" not in done.traits and banned == {done.term}:
        return True  # "mock the clock", and "no mocks"
    is_thing = head.name or ban.statement.placed or wish.statement.marker in BY_WAY_OF
    if done and ("inspecting" in done.traits or not is_thing):
        return False
    words = wish.words
    if not any(head.term in word.implies for word in words):
        # "Import it from a barrel file" uses one, as "if there is a barrel file" does not.
        place = wish.context_words[0] if wish.context_words else []
        words = [*takewhile(lambda word: not word.role, place)]
        if wish.statement.marker not in BY_WAY_OF:
            return False
    if not banned <= NO_TERMS.union(*[word.implies for word in words]):
        return False
    same = [word for word in words if head.term in word.implies]
    if len(banned) > 1:
        return True
    is_common = not head.distinct or not head.traits.isdisjoint(("ordinary", "vague"))
    if is_common and not any(word.code == head.code for word in same):
        return False  # `type`, and "types"
    if banned == essence(wish):
        return True
    nouns = [w for w in words if not w.adverb and w.traits.isdisjoint(("stressing", "form"))]
    is_head = bool(nouns) and nouns[-1] in same
    if not is_named(head):
        return is_head and bool(ban.contexts) and not ban.statement.labelled
    return "vague" not in head.traits and (
        is_head or any(word.tools or (head.name and word.name) for word in same)
    )


def _does_the_act(wish: Clause, ban: Clause, act: Word, banned: Terms) -> bool:
    verb = wish.source.verb
    if not (verb and verb.sense == act.sense):
        # "Fix generated files by editing them" edits them.
        how = [word.sense for words in wish.context_words[:1] for word in words[:1]]
        return len(banned) > 2 and wish.statement.marker == "by" and act.sense in how
    if len(banned) == 1:
        shares_a_place = essence(wish) <= essence(ban) and {*ban.contexts} & {*wish.contexts}
        return bool(shares_a_place) or act.distinct or (verb.term == act.term and not wish.core)
    is_object = any(not banned.isdisjoint(word.implies) for word in wish.words)
    is_place = wish.statement.placed and any(words[0].code for words in wish.context_words[:1])
    return len(banned) > 2 or is_object or is_place


def _is_the_contrary(other: Clause, wish: Clause, banned: Terms, said: Terms) -> bool:
    """ "Commits should be small" and "prefer large commits" differ by an antonym alone."""
    whole = banned if other.statement.labelled else banned.union(*other.contexts)
    if len(whole) < 2 or not (whole <= said and essence(wish) <= whole):
        return False
    if other.statement.turns != wish.statement.turns or wish.hedged or wish.statement.opening:
        return False
    if other.statement.only or wish.statement.only:
        return False
    is_wider = (
        wish.statement.labelled or wish.absolute or wish.statement.marker in ("that", "which")
    )
    return is_wider or all(context <= whole for context in wish.contexts)


def only_undoes(ban: Clause, wish: Clause) -> bool:
    """To create a branch and to delete it are two steps, and no contradiction."""
    verbs = ban.source.verb, wish.source.verb
    undoes = [bool(verb and "undoing" in verb.traits) for verb in verbs]
    is_for_good = any(
        word.code or (word.distinct and (word.name or ban.absolute)) for word in ban.core[-1:]
    )
    is_for_good |= wish.absolute or (ban.absolute and not (ban.contexts or wish.statement.only))
    if verbs[1] and "keeping" in verbs[1].traits and {*wish.contexts} <= {*ban.contexts}:
        is_for_good |= essence(wish) == essence(ban)
    return undoes == [True, False] and not is_for_good and ban.source.standing != "passed_over"


def _holds_for(ban: Clause, wish: Clause, banned: Terms, said: Terms) -> bool:
    """Whether the ban reaches the cases that the wish is for."""
    is_telling = len(banned) > 1 or any(word.name or is_named(word) for word in ban.core)
    is_vague = all(not word.traits.isdisjoint(("vague", "packaging")) for word in ban.core)
    is_alone = ban.source.standing == "stated" and ban.source in ban.statement.subjects[:1]
    is_telling |= is_alone and not is_vague and banned == essence(wish)
    turns, limits = {*ban.statement.turns}, ban.contexts
    is_idle = (
        ban.source.standing == "means"
        and all(len(each) == 1 for each in limits)
        and any(w.code for w in ban.core[-1:])
    )
    if is_idle or (ban.statement.labelled and is_telling):
        limits = limits if turns else ()
    if not limits:
        return not turns and (
            is_telling or not wish.contexts or wish.absolute or ban.statement.exception is not None
        )
    is_branch = bool(turns) or ban.statement.narrowed or "without" in wish.statement.turns
    if is_branch and turns != {*wish.statement.turns}:
        return False
    if any(context <= said and not context <= banned for context in limits):
        return True
    # A ban on a tool in a place, such as tests, reaches a wish for it in a job.
    is_tool = all(word.name for word in ban.core) and not deed(ban) and banned <= wish.terms
    is_anywhere = not any(word.name for words in ban.context_words for word in words)
    is_for_a_job = wish.statement.marker in ("for", "when", "to") and not wish.statement.only
    is_placed = ban.statement.placed and ban.source.standing == "stated"
    return is_tool and is_placed and is_anywhere and is_for_a_job


def makes_room(clause: Clause, other: Clause) -> bool:
    """Whether a clause has an exception that the other can be meant for."""
    exception = clause.statement.exception
    if exception is None:
        return False
    tells_how = other.statement.marker == "as" or other.source.standing == "task"
    if tells_how and other.positive and not clause.contexts:
        return True  # it says how to do a thing, and not that it is to be done
    if asks_permission(exception):
        conditions = [word for words in other.context_words for word in words]
        is_asked = not other.statement.turns and asks_permission(conditions)
        return is_asked or other.statement.only or other.statement.exception is not None
    is_limited = other.hedged or other.statement.only or other.statement.exception is not None
    if not exception:  # "sparingly"
        return is_limited or not (other.absolute and other.statement.sweeping)
    if is_limited or (other.absolute and not other.statement.narrowed):
        return is_limited
    is_for_a_case = bool(other.contexts) and not (other.absolute or clause.contexts)
    is_for_a_case &= not _is_outside(other, exception)
    return is_for_a_case or is_excepted(clause, other)


def _is_outside(clause: Clause, exception: list[Word]) -> bool:
    """True of "in views", against "except in `app/config.py`", and not of "in the config"."""
    paths = [word.key for word in exception if word.code and "/" in word.text]
    places = [word.key for word in chain(*clause.context_words) if word.term]
    is_apart = not any(place in path or path in place for place, path in product(places, paths))
    return clause.statement.placed and bool(paths) and is_apart


def is_excepted(clause: Clause, other: Clause) -> bool:
    exception = clause.statement.exception or ()
    return any(word.term in other.reach and word.term not in clause.terms for word in exception)
