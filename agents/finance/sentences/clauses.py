"""Terms into clauses, each with whom it is about and whether it states how things are."""

from collections.abc import Iterator

import msgspec

from crosswire.agents.finance.sentences.lexicon import UNKNOWN, Term

_JOINTS = frozenset({"stop", "pause", "and", "or", "but", "with"})
_OPENERS = frozenset({"i", "they", "question", "if"})
_UNREAL = frozenset({"if", "question", "intent", "reported"})
_VERBS = frozenset({"be", "was", "have", "had", "has", "got", "verb", "status", "up", "down"})
_BEFORE_A_SUBJECT = frozenset({"filler", "now", "recent", "correction", "my", "the", "a", "hedge"})
_LINKS = frozenset({"link", "on", "to", "by", "from", "at", "share", "partly"})
_DESCRIBED = frozenset({"role"})
_LONGEST_DESCRIPTION = 4


class Clause(msgspec.Struct, gc=False):
    terms: list[Term]
    joint: str
    """How it follows the clause before: one of the joining word classes, or "" in a run-on."""
    tags: frozenset[str] = frozenset()
    other: bool = False
    """It is about someone or something other than the speaker."""
    mood: str = ""
    """Why it states nothing: if, question, intent, reported or quoted."""
    past: bool = False
    inherited: frozenset[str] = frozenset()
    """What its missing verb would say: be, have, was or not."""


def clauses(terms: list[Term]) -> list[Clause]:
    found = list(_split(terms))
    before = Clause([], "stop")
    for clause in found:
        _mark_descriptions(clause.terms)
        clause.tags = frozenset().union(*(term.tags for term in clause.terms))
        clause.other = _is_about_another(clause, before)
        clause.mood = _mood(clause, before)
        clause.past = _is_past(clause, before)
        clause.inherited = _inherited(clause, before)
        before = clause
    return found


def _split(terms: list[Term]) -> Iterator[Clause]:
    clause, quoted, asked = Clause([], "stop"), False, False
    for place, term in enumerate(terms):
        joints = term.tags & _JOINTS
        if joints and _is_a_range(terms, place):
            terms[place - 1].tags = terms[place + 1].tags = UNKNOWN | {"unclear"}
        if "and" in joints and _is_we(clause.terms, terms[place + 1 : place + 2]):
            clause.terms.clear()
            continue
        asked = asked or "question" in term.tags
        if term.text == "?" and not asked:
            clause.mood = "question"
        if "quote" in term.tags:
            quoted, joints = not quoted, frozenset({"pause"})
        if joints or (clause.terms and _starts_a_clause(terms, place)):
            joint = min(joints, default="")
            if clause.terms:
                yield clause
            elif clause.joint in ("stop", "but") or joint == "pause":
                joint = clause.joint
            clause = Clause([], joint, mood="quoted" if quoted else "")
            asked = asked and joint != "stop"
        if not joints:
            clause.terms.append(term)
    if clause.terms:
        yield clause


def _is_a_range(terms: list[Term], place: int) -> bool:
    """ "50-60k", "50 or 60k"."""
    around = [*terms[max(place - 1, 0) : place], *terms[place + 1 : place + 2]]
    if len(around) < 2 or not all("amount" in term.tags for term in around):
        return False
    return "or" in terms[place].tags or around[1].start - around[0].end == len("-") == (
        terms[place].text == "-"
    )


def _is_we(before: list[Term], after: list[Term]) -> bool:
    """ "My wife and I"."""
    if not (0 < len(before) < 4 and after and "i" in after[0].tags):
        return False
    return "partner" in before[-1].tags and not any(term.tags & _VERBS for term in before)


def _starts_a_clause(terms: list[Term], place: int) -> bool:
    tags, before = terms[place].tags, terms[place - 1].tags
    ahead = [term.tags for term in terms[place + 1 : place + 4]]
    if tags & _OPENERS:
        return True
    if "not" in tags:  # "88k not 80k"
        return bool(before & {"amount", "status", "child"})
    if "it" in tags:
        return bool(ahead and ahead[0] & {"be", "was"})
    if "my" in tags and not before & _LINKS and len(ahead) > 1:
        return bool(ahead[0] & {"noun", "person", "partner", "child"} and ahead[1] & _VERBS)
    return "now" in tags and "amount" in before and bool(ahead)


def _mark_descriptions(terms: list[Term]) -> None:
    """Unknown words are harmless in "I am a ward sister" and "my pay at the depot is"."""
    room, is_be = 0, False
    for term in terms:
        tags = term.tags
        if room and tags == UNKNOWN:
            term.tags, room = _DESCRIBED, room - 1
        elif ("a" in tags and is_be) or "aside" in tags or term.text.endswith((" at", " as a")):
            room = _LONGEST_DESCRIPTION
        elif not tags & {"a", "the", "my", "state", "amount", "years_old", "role", "modifier"}:
            room = 0
        is_be = "be" in tags


def _is_about_another(clause: Clause, before: Clause) -> bool:
    has_noun = False
    for term in clause.terms:
        tags = term.tags
        if "i" in tags or (term.text.startswith("my ") and term.field):
            return False
        if tags & {"they", "person", "partner"} and not tags & {"role"}:
            return True
        if "my" in tags:
            has_noun = True
        elif has_noun and tags & {"noun", "rise", "fall"}:
            return False
        elif has_noun and tags & {"child", "role"}:
            return True
        elif tags & {"unknown", "child"}:
            return bool(clause.tags & {"be", "was", "has", "had", "got"}) or before.other
        elif not tags & _BEFORE_A_SUBJECT:
            break
    return before.other or _with_another(clause, before)


def _with_another(clause: Clause, before: Clause) -> bool:
    """ "I met a man with three kids", but not "I am a man with three kids"."""
    if clause.joint != "with":
        return False
    return bool(before.tags & {"person", "partner", "unknown"}) or (
        "role" in before.tags and "i" in before.tags and not before.tags & {"be", "status"}
    )


def _mood(clause: Clause, before: Clause) -> str:
    """What the clause starts in. A word that changes the mood within it is met as it is read."""
    if clause.mood:
        return clause.mood
    if "future" in clause.tags:
        return "intent"
    carried = before.mood or min(before.tags & _UNREAL, default="")
    if "if" in before.tags:
        carried = "if"
    if clause.joint in ("stop", "but") or carried == "quoted":
        return "if" if carried == "if" and clause.joint == "stop" and _sets_a_scene(before) else ""
    has_subject = bool(clause.terms[0].tags & {"i", "my"}) or "now" in clause.tags
    if carried == "if" or not clause.joint:
        return carried
    if carried == "intent" and before.tags <= {"future", "filler", "link", "amount", "by"}:
        return carried
    if has_subject and (clause.joint == "pause" or carried == "intent"):
        return ""
    return carried


def _sets_a_scene(clause: Clause) -> bool:
    """ "Hypothetically." """
    return clause.tags <= {"if", "filler"}


def _is_past(clause: Clause, before: Clause) -> bool:
    if "past" in clause.tags:
        return True
    if "now" in clause.tags or clause.joint in ("stop", "but") or not before.past:
        return False
    return not clause.tags & {"be", "have", "verb", "recent"}


def _inherited(clause: Clause, before: Clause) -> frozenset[str]:
    if clause.tags & {"i", "be", "have", "was", "had", "now"} or clause.joint in (
        "stop",
        "but",
        "",
    ):
        return frozenset()
    said = before.tags | before.inherited
    carried = {"have"} if clause.joint == "with" else set()
    if said & {"was", "had"} and not said & {"event", "child", "up", "down", "rise", "fall"}:
        carried.add("was")
    if clause.joint == "or":
        carried |= said & {"not", "have"} or {"unknown"}
    return frozenset(carried)
