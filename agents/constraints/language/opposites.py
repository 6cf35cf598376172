"""One rule asks for what another forbids."""

from crosswire.agents.constraints.language.clauses import Clause
from crosswire.agents.constraints.language.plain import (
    are_plain_opposites,
    ends_in_a_pointer,
    is_excepted,
    is_named,
    leaves_some,
)
from crosswire.agents.constraints.language.relations import (
    Finding,
    Kind,
    Relation,
    Thresholds,
    nested,
    overlap,
)
from crosswire.agents.constraints.language.words import dice

_SPECIAL_CASE = 0.9
"""The similarity of a forbidden subject to a special case of it: enums, and const enums."""
_PART = 0.7
"""The similarity of a wanted subject to a forbidden part of it: ternaries, and nested ones."""
_NEAR = 0.4
"""Contexts that overlap this much may be one context in other words."""


def touches(ban: Clause, wish: Clause) -> bool:
    """A quick test that two clauses of opposite sign pass if they have any relation."""
    return _may_clash(ban, wish) or are_plain_opposites(ban, wish)


def _may_clash(ban: Clause, wish: Clause) -> bool:
    terms = ban.terms
    if terms.isdisjoint(wish.heads) or "lacking" in (ban.source.standing, wish.source.standing):
        return False
    whole = terms <= wish.reach
    if not (whole or wish.terms < terms):
        return _is_case_of_sweep(ban, wish)
    standing = wish.source.standing
    if standing in ("task", "mentioned"):
        # Only an outright ban reaches what a rule takes for granted.
        outright = ban.source.standing != "implied" and ban.statement.exception is None
        if not (whole and outright) or (standing == "mentioned" and ban.contexts):
            return False
    if terms == wish.terms:
        return True
    if ban.source.standing in ("implied", "contrary"):
        return False
    return _covers(ban, wish) if whole else _may_ban_part(ban, wish)


def _is_case_of_sweep(ban: Clause, wish: Clause) -> bool:
    """Whether a wish for all of something meets a ban on one sort, by their verbs and nouns."""
    if not (wish.statement.sweeping and ban.source.standing == "stated" and ban.core and wish.core):
        return False
    same_act = ban.verb and wish.verb and ban.verb.term == wish.verb.term
    return bool(same_act) and ban.core[-1].term == wish.core[-1].term


def _may_ban_part(ban: Clause, wish: Clause) -> bool:
    if wish.verb:
        return _is_case_of_sweep(ban, wish)
    if ban.verb:
        # "Don't expose setters for fields" is about the same act as "add setters for fields".
        alike = len(ban.terms) == len(wish.terms) + 1 and nested(ban.contexts, wish.contexts)
        return alike and any(map(is_named, wish.core)) and ban.source.standing == "stated"
    return wish.universal or overlap(ban.contexts, wish.contexts) >= 0.5


def contradiction(ban: Clause, wish: Clause, thresholds: Thresholds) -> Finding:
    """The relation of two clauses that touch, or why they have none."""
    found = _weigh(ban, wish, thresholds) if _may_clash(ban, wish) else ""
    if (isinstance(found, str) or found.kind == "potential") and are_plain_opposites(ban, wish):
        plain = opposition(ban, wish, thresholds)
        return plain if plain.subject_similarity > thresholds.subject_similarity else found
    return found


def opposition(ban: Clause, wish: Clause, thresholds: Thresholds) -> Relation:
    """How two clauses conflict, given that they do."""
    found = _weigh(ban, wish, thresholds) if _may_clash(ban, wish) else ""
    if isinstance(found, Relation) and found.kind != "potential":
        return found
    similarity = 1.0 if ban.terms == wish.terms else _SPECIAL_CASE
    shared = overlap(ban.contexts, wish.contexts)
    if ban.source.standing == "contrary":
        return Relation("rival", similarity, shared, _opposites(ban, wish))
    kind: Kind = "conditional" if ban.source.standing == "implied" else "direct"
    return Relation(kind, similarity, shared, _words(ban, wish))


def _weigh(ban: Clause, wish: Clause, thresholds: Thresholds) -> Finding:
    if ban.source.standing == "implied":
        return _confinement(ban, wish)
    if ban.source.standing == "contrary":
        return _contrary(ban, wish, thresholds)
    if not ban.terms <= wish.reach:
        return _part_is_banned(ban, wish)
    similarity = 1.0 if ban.terms == wish.terms else _SPECIAL_CASE
    shared = overlap(ban.contexts, wish.contexts)
    kind = _by_context(ban, wish, shared, thresholds)
    if kind is None:
        return f"'{ban.topic}' is forbidden for '{ban.context}', which is another matter"
    if (is_excepted(ban, wish) and not wish.universal) or is_excepted(wish, ban):
        return f"one rule's exception for '{ban.topic}' covers the other"
    if kind != "potential":
        kind = _by_strength(ban, wish) or kind
    if similarity <= thresholds.subject_similarity or leaves_some(ban, wish):
        kind = "potential"
    return Relation(kind, similarity, shared, _words(ban, wish))


def _confinement(ban: Clause, wish: Clause) -> Finding:
    """One rule allows a subject only in some places, and the other asks for it."""
    allowed = {word.term for word in ban.statement.exception or ()}
    elsewhere = allowed and any(allowed.isdisjoint(context) for context in wish.contexts)
    limited = wish.statement.only or wish.statement.exception is not None
    if limited or not (elsewhere or (wish.universal and not wish.contexts)):
        return f"'{wish.topic}' is not asked for where the other rule keeps it out"
    words = f"one rule keeps {_quoted(ban)} out of some places and the other does not"
    sure = not elsewhere or (ban.specific and not wish.statement.narrowed and not wish.hedged)
    return Relation("conditional" if sure else "potential", 1.0, 0.0, words)


def _contrary(other: Clause, wish: Clause, thresholds: Thresholds) -> Finding:
    """Two wishes are the same but for a pair of antonyms."""
    words = _opposites(other, wish)
    shared = overlap(other.contexts, wish.contexts)
    if other.statement.turns == wish.statement.turns and not (other.hedged and wish.hedged):
        similarity = 1 - 1 / len(wish.terms)
        if shared > thresholds.context_overlap:
            return Relation("rival", similarity, shared, words)
        broad = wish if other.contexts else other
        if not broad.contexts and (broad.universal or len(wish.terms) > 1):
            return Relation("conditional", similarity, shared, words)
    return f"{words}, but in different places (overlap {shared:.2f})"


def _covers(ban: Clause, wish: Clause) -> bool:
    """Whether a ban reaches a subject that says more than the ban does."""
    if ban.verb:
        return ban.verb.term in wish.heads and (bool(ban.core) or ban.verb.known)
    head = ban.core[-1]
    if head.term not in wish.heads:
        return False
    if len(ban.terms) > 1:
        return True
    named = head.name and any(word.name and word.term == head.term for word in wish.core)
    return (head.known or named) and "vague" not in head.traits


def _by_context(ban: Clause, wish: Clause, shared: float, thresholds: Thresholds) -> Kind | None:
    vague = _is_vague(ban) and not any(word.known for word in ban.core)
    if ban.statement.turns and not ban.contexts:
        return None  # "no space before"
    if not ban.contexts:
        if wish.contexts and ends_in_a_pointer(ban):
            return None
        return "potential" if vague and wish.contexts else "direct"
    inside = any(each <= wish.reach for each in ban.contexts)
    if ban.statement.narrowed:
        # "Classes that…" are some classes, and the wish has to be for those.
        if inside and ban.statement.turns == wish.statement.turns:
            return "direct"
        part = not ban.statement.turns and any(
            own < each for own in wish.contexts for each in ban.contexts
        )
        unplaced = not wish.contexts and (wish.universal or ban.terms == wish.terms)
        broad = part or unplaced or wish.restates
        is_thing = unplaced and not _is_vague(wish) and not wish.verb
        telling = is_thing or any(map(is_named, wish.core))
        return "conditional" if broad and telling else None
    if inside or shared > thresholds.context_overlap:
        return "direct"
    if not wish.contexts:
        if ban.terms == wish.terms and not vague:
            return "direct"
        return "conditional" if wish.universal or any(map(is_named, ban.core)) else "potential"
    if nested(ban.contexts, wish.contexts) or (not vague and _cross(ban, wish)):
        return "conditional"
    return "potential" if shared >= _NEAR else None


def _cross(ban: Clause, wish: Clause) -> bool:
    """Whether differing contexts can coincide, as a place and a job can, and two jobs cannot."""
    if ban.verb and wish.source.standing == "task":
        return False  # "store secrets in Key Vault" is one way not to store them in code
    if any("mark" in word.traits for word in ban.core):
        return False
    return wish.statement.sweeping or ban.statement.placed != wish.statement.placed


def _is_vague(clause: Clause) -> bool:
    return not clause.verb and all("vague" in word.traits for word in clause.core)


def _by_strength(ban: Clause, wish: Clause) -> Kind | None:
    """What exceptions and hedges make of a contradiction, if they change it."""
    exception = ban.statement.exception
    limited = wish.hedged or wish.statement.only or bool(wish.contexts and not ban.contexts)
    if exception is not None and (limited or ban.terms != wish.terms) and not wish.universal:
        # "Unless necessary" leaves room for any rule that gives a reason.
        stated = any(word.term for word in exception)
        tool = any(word.known and word.name for word in ban.core) and not wish.statement.only
        sure = (stated and ban.specific) or (tool and not wish.statement.narrowed)
        return "conditional" if sure and not wish.hedged else "potential"
    if ban.source.standing == "passed_over" and limited and _is_plain(ban):
        return "potential"  # "X over Y" rejects Y only where X would do
    if wish.contexts and not ban.contexts and (wish.hedged or wish.statement.only):
        return "conditional"
    return None


def _is_plain(clause: Clause) -> bool:
    """Whether its subject is everyday words, which may well be meant in another sense."""
    return _is_vague(clause) or not (clause.specific or "-" in clause.subject)


def _part_is_banned(ban: Clause, wish: Clause) -> Finding:
    agree = f"only part of '{wish.topic}' is forbidden: '{ban.topic}'"
    shared = overlap(ban.contexts, wish.contexts)
    words = f"one rule asks for {wish.topic} and the other forbids {ban.topic}"
    meet = not wish.contexts or nested(ban.contexts, wish.contexts)
    head = wish.core[-1]
    same_head = head.term in [word.term for word in ban.core[-1:]]
    listed = same_head and head.known and "vague" not in head.traits
    if ban.verb or (wish.universal and meet and listed and "ordinary" not in head.traits):
        return Relation("conditional", _PART, shared, words)
    if any("excess" in word.traits for word in ban.core):
        return agree
    if (
        shared >= 0.5
        and dice(ban.terms, wish.terms) >= 0.5
        and (wish.contexts or (wish.specific and same_head))
    ):
        return Relation("potential", _PART, shared, words)
    return agree


def _words(ban: Clause, wish: Clause) -> str:
    if ban.terms == wish.terms:
        return f"one rule asks for {_quoted(wish)} and the other forbids it"
    return f"one rule asks for {_quoted(wish)} and the other forbids {_quoted(ban)}"


def _opposites(other: Clause, wish: Clause) -> str:
    if other.words == wish.words:
        return f"one rule wants {_quoted(wish)} before {other.context} and the other after"
    return f"{_quoted(other)} and {_quoted(wish)} are opposites"


def _quoted(clause: Clause) -> str:
    return f"'{clause.topic}'" if clause.verb else clause.topic
