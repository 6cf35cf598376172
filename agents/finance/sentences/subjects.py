"""Whom a clause is about, and what it takes over from the clause before."""

from itertools import pairwise

from crosswire.agents.finance.sentences.clause import AUXILIARIES, OF_ITS_OWN, START, VERBS, Clause
from crosswire.agents.finance.sentences.lexicon import UNREAL, tags_of
from crosswire.agents.finance.sentences.shapes import Shape

_AFTER_I = frozenset({"am", "have", "owe", "make", "earn", "work"})
_BEFORE_A_SUBJECT = frozenset({"filler", "now", "recent", "correction", "the", "a", "hedge"})
_AFTER_MY = frozenset({"my", "amount", "modifier", "period", "years_old", "ordinal"})
_FURTHEST_SUBJECT = 8
_OTHERS = frozenset({"they", "person", "partner"})
_A_POSSESSION = Shape("a? modifier? modifier? noun")
_LONGEST_COMPANY = 3


def is_about_another(clause: Clause, before: Clause) -> bool:
    """Its first noun or pronoun decides. With none, it shares the subject of the clause before."""
    owned = False
    for place, term in enumerate(clause.terms):
        tags = term.tags
        if "i" in tags or (term.field and term.text.startswith("my ")):
            return False
        if ("it" in tags and "correction" in clause.tags) or (owned and term.field):
            return False
        if "role" in tags:
            verbs = VERBS if "person" in tags else {"got", "was"}  # "mum has"
            if owned or tags_of(clause.terms[place + 1 : place + 2]) & verbs:
                return True
        elif not tags.isdisjoint(_OTHERS) or (owned and "child" in tags):
            return True
        if "unknown" in tags or "child" in tags:
            return before.other or bool(clause.tags & AUXILIARIES - {"have"})
        owned = owned or "my" in tags
        if not (tags & _BEFORE_A_SUBJECT or (owned and tags & _AFTER_MY)):
            break
    if clause.joint != "with":
        return before.other and not _is_own_news(clause, before)
    is_own = "i" in before.tags or before.tags.isdisjoint(AUXILIARIES)
    is_had = is_own and before.tags.isdisjoint(("person", "partner", "they", "child"))
    is_had = is_had or ("status" in before.tags and "noun:income" in clause.tags)
    if is_had and clause.tags & {"amount", "not"} and clause.tags & {"noun", "holding"}:
        return before.other  # "I have an account with 5k in savings"
    is_the_childs = "thing" in clause.tags and "child" in before.terms[-1].tags
    return before.other or is_the_childs or _ends_on_another(before)


def _is_own_news(clause: Clause, before: Clause) -> bool:
    """As "Got fired" is after "Things are bad.", and is not after "My brother is low."."""
    if clause.joint not in ("stop", "pause") or "status" not in tags_of(clause.terms[:3]):
        return False
    if clause.joint == "stop" and any("my" in term.text.split() for term in clause.terms):
        return True
    for _ in range(_FURTHEST_SUBJECT):
        if not before.other or not before.tags.isdisjoint(_OTHERS | {"child"}):
            break
        before = before.previous or START
    return not before.other


def _ends_on_another(clause: Clause) -> bool:
    """As "I met a man" does before "with three kids", and "I am a man" does not."""
    is_bare = clause.joint == "stop" and len(clause.terms) == 1  # "mum with three boys"
    if (is_bare or clause.tags & {"be", "status", "years_old"}) and "role" in clause.terms[-1].tags:
        return "unknown" in clause.tags
    is_described = {"i", "be"} <= clause.tags or clause.tags & {"years_old", "age_and_sex"}
    if is_described and clause.tags.isdisjoint(("person", "partner", "they", "noun")):
        return False  # "I am a nurse in Ohio", which goes on about the speaker
    return bool(clause.tags & {"person", "partner", "unknown"})


def has_the_speakers_verb(clause: Clause) -> bool:
    """As the last clause has in "I bought her a car, and owe 9k on it"."""
    if clause.joint not in ("and", "pause", "but") or "past" in clause.tags:
        return False
    for verb in clause.terms:
        if "filler" not in verb.tags and "now" not in verb.tags:
            break
    if verb.text.partition(" ")[0] not in _AFTER_I:
        return False
    while clause.joint != "stop" and clause.previous:
        clause = clause.previous
        subject = clause.terms[0]
        if "i" in subject.tags:
            return not clause.mood and clause.tags.isdisjoint(UNREAL | {"to", "not"})
        if clause.other and subject.text not in ("her", "him") and clause.joint != "with":
            break
    return False


def introduces_the_speaker(clause: Clause) -> bool:
    is_alone = clause.tags.isdisjoint(("my", "partner", "child", "link", "to", "of"))
    if not (is_alone and {"i", "be", "a"} <= clause.tags) or clause.mood:
        return False
    verbs = (before for before, term in pairwise(clause.terms) if "a" in term.tags)
    return not any(verb.text.endswith("ing") for verb in verbs)  # "I am dating a man who…"


def share_subject(clause: Clause, main: Clause) -> None:
    """What happened in "after being laid off" happened to the subject of the main clause."""
    unreal = [term.text for term in main.terms if term.tags & UNREAL]
    is_real = not unreal or (unreal in (["need"], ["need to"]) and clause.joint == "stop")
    is_recalled = main.tags & {"was", "had"}
    if "i" in main.tags and is_real and not (main.other or main.mood or is_recalled):
        clause.terms[0].tags = frozenset({"i", "was"})
        clause.other, clause.mood, clause.past = False, "", clause.past or main.past


def only_names_company(clause: Clause) -> bool:
    is_short = len(clause.terms) <= _LONGEST_COMPANY
    return is_short and bool(clause.terms[-1].tags & {"person", "partner", "role"})


def inherited_by(clause: Clause, before: Clause) -> frozenset[str]:
    if clause.opener and clause.opener.text == ":" and "side" in before.terms[-1].tags:
        return frozenset({"side"} if "i" not in clause.tags else ())  # "limit: 9k on two cards"
    is_a_choice = clause.opener and clause.opener.text in ("or", "/")
    if is_a_choice and "not" in before.tags and clause.terms[0].tags & {"have", "event"}:
        return frozenset({"not"})  # "I don't own a pet or have kids"
    if clause.joint in ("stop", "but", "") or not clause.tags.isdisjoint(OF_ITS_OWN):
        return frozenset()
    said = before.tags | before.inherited
    carried = {"have"} if clause.joint == "with" or _adds_to_a_list(clause, before) else set()
    if (
        said & {"was", "had"}
        and "got" not in clause.tags
        and said.isdisjoint(("event", "child", "up", "down", "rise", "fall"))
    ):
        carried.add("was")
    if _goes_on_with_a_payment(clause, before):
        carried.add("side")
    if clause.joint == "or":  # "no savings or debt" denies both; any other "or" leaves it open
        is_denied = "not" in said and before.tags.isdisjoint(("my", "partly"))
        carried |= said & {"not", "have"} if is_denied else {"unknown"}
    return frozenset(carried)


def _goes_on_with_a_payment(clause: Clause, before: Clause) -> bool:
    """As "4k in cards" does after "I paid off 25k in student loans and"."""
    is_moved = (
        before.tags & {"takes", "ends", "outgoing"} and "period" not in before.tags
    ) or "side" in before.inherited
    if not (is_moved and "amount" in before.tags and clause.terms[0].tags & {"amount", "a"}):
        return False
    return bool(clause.fields_named & before.fields_named) and "left" not in clause.tags


def _adds_to_a_list(clause: Clause, before: Clause) -> bool:
    """As "a mortgage" does after "I have 5k saved and", or after "34, married,"."""
    if clause.joint == "or" or not 0 < _A_POSSESSION.end(clause.terms) == len(clause.terms):
        return False
    if "unknown" in before.tags or before.tags.isdisjoint(("amount", "status", "child", "noun")):
        return False
    if "a" not in clause.tags and "not" in before.tags:  # "no savings, debt or kids"
        return False
    is_had = (before.tags | before.inherited) & {"have", "got"}
    return bool(is_had or (clause.terms[-1].value and before.tags & {"status", "child", "holding"}))
