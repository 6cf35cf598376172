"""Whether a clause states how things are now, or is a plan, a question, a quotation or a memory."""

from crosswire.agents.finance.sentences.clause import OF_ITS_OWN, VERBS, Clause
from crosswire.agents.finance.sentences.lexicon import UNREAL, tags_of
from crosswire.agents.finance.sentences.shapes import Shape

_PAST_VERBS = frozenset({"was", "had", "got", "event"})
TIMES = ("when ", "after ", "until ", "till ")
_ASIDES = frozenset({"filler", "correction"})
_I_AM = Shape("i be")
_SOME_OF_MY = Shape("beyond|hedge? share of? my")
_LONGEST_GAME = 25
_YOUNGEST, _OLDEST = 13, 70


def mood_of(clause: Clause, before: Clause) -> str:
    """What the clause starts in. A word that changes the mood within it is met as it is read."""
    is_in_a_game = "make_believe" in before.marks or before.mood == "unreal"
    if "make_believe" in clause.marks or (is_in_a_game and not _leaves_the_game(clause)):
        return "unreal"
    if not before.terms:
        return ""
    is_unusual = (
        before.mood or clause.joint == "or" or (clause.opener and clause.opener.text == ":")
    )
    if not is_unusual and before.tags.isdisjoint(UNREAL):
        return ""
    if clause.joint == "or" and "i" in clause.terms[0].tags and clause.tags & {"event", "unknown"}:
        return "if"  # "I have to sell more or I am fired"
    if _is_cited(clause, before):
        return "cited"
    if gives_a_reason(clause) and before.mood != "quoted":
        return ""  # "I worry about rent since they fired me"
    is_an_aside = "bracketed" in clause.terms[0].marks and "i" in clause.terms[0].tags
    unreal = [term.text for term in before.terms if not term.tags.isdisjoint(UNREAL)]
    if is_an_aside or (unreal == ["can not"] and before.mood != "if"):
        return before.mood if before.mood in ("quoted", "cited") else ""
    if f"{before.terms[0].text} ".startswith(TIMES):
        is_dated = "recent" in before.tags and clause.joint != "and" and _has_a_past_verb(before)
        if is_dated or _is_in_the_past_tense(clause):
            return ""  # "after my shift ended, I was let go"
    carried = "if" if "if" in before.tags else before.mood or min(before.tags & UNREAL, default="")
    carried = "intent" if carried == "future" else "" if carried == "unreal" else carried
    if clause.joint == "stop" and carried == "if" and before.tags <= {"if", "filler"}:
        return "if"  # "Hypothetically. I have no savings."
    is_a_result = (
        clause.opener and clause.opener.text == "so" and clause.tags.isdisjoint(OF_ITS_OWN)
    )
    if clause.joint in ("stop", "but") and not (is_a_result and "a" in clause.terms[0].tags):
        return ""  # unlike "I will put 6k down, so a 24k loan"
    if carried == "quoted":
        return ""
    sets_a_date = before.tags <= {"future", "filler", "link", "amount", "by"}
    if not clause.joint and carried != "if" and _starts_afresh(clause, before, carried):
        return ""
    is_done = carried == "intent" and _is_in_the_past_tense(clause)
    if (
        not clause.joint
        and carried in ("intent", "reported")
        and not _takes_a_clause(before, is_done)
    ):
        return ""  # "any advice would help I owe 9k"
    if carried == "if" or not clause.joint or sets_a_date:
        return carried
    if carried in ("intent", "reported") and "misfortune" in clause.terms[0].marks:
        return "" if "i" in before.tags and carried == "intent" else carried  # "tried, and lost it"
    first = next((term for term in clause.terms if not term.tags & _ASIDES), clause.terms[0])
    is_news = first.text == "got" or ("event" in first.tags and "recent" in clause.tags)
    if is_news and clause.joint == "pause" and carried != "reported":
        return ""  # "can you help, got fired"
    has_subject = (
        first.tags & ({"i", "my", "they", "the"} if carried != "reported" else {"i", "my"})
        or _SOME_OF_MY.end(clause.terms)
        or first.text.startswith("my ")
        or "now" in clause.tags
    )
    return (
        ""
        if has_subject
        and (clause.joint == "pause" or carried == "intent" or _only_compares(before))
        else carried
    )


def future_of(clause: Clause, before: Clause) -> str:
    is_dated = clause.joint in ("", "pause") and _names_a_later_time(before)
    is_to_come = "future" in clause.tags and not _tells_of_an_event(clause)
    return "future" if is_dated or is_to_come else ""


def _tells_of_an_event(clause: Clause) -> bool:
    """As "I lost my job one day before it was due" does, though "one day" may be to come."""
    return "event" in tags_of(clause.terms[1:2]) and _is_in_the_past_tense(clause)


def gives_a_reason(clause: Clause) -> bool:
    first = clause.terms[0]
    return first.text.startswith(("since ", "as ")) and bool(first.tags & {"i", "my", "they"})


def _leaves_the_game(clause: Clause) -> bool:
    """People open with a game and stay in it. One that comes up well into a message is an aside."""
    return clause.joint == "stop" and clause.terms[0].start > _LONGEST_GAME


def _starts_afresh(clause: Clause, before: Clause, carried: str) -> bool:
    """As in "how do I pay rent I got fired", but not in "does this mean I got fired"."""
    last = before.terms[-1]
    if last.tags.isdisjoint(("unknown", "noun", "any_more")) or "mind" in last.marks:
        return False
    if _I_AM.end(clause.terms):
        return True  # "looking to invest I am 23"
    is_own = "i" in before.before or any("i" in term.text.split() for term in before.terms)
    return is_own and bool(before.mood or carried == "question") and _is_in_the_past_tense(clause)


def _is_in_the_past_tense(clause: Clause) -> bool:
    return not clause.terms[0].tags.isdisjoint(("i", "they")) and _has_a_past_verb(clause)


def _has_a_past_verb(clause: Clause) -> bool:
    """Straight after its subject."""
    return any(
        term.tags & _PAST_VERBS or term.text.endswith("ed") or "irregular_past" in term.marks
        for term in clause.terms[1:2]
    )


def _takes_a_clause(clause: Clause, is_done: bool) -> bool:
    """It ends as "I am afraid that" does, or is itself part of what is hoped or said."""
    is_within = bool(clause.mood) and not is_done
    return is_within or any(term.tags & UNREAL for term in clause.terms[-4:])


def _only_compares(clause: Clause) -> bool:
    """As "the average is 40k" does, which quotes nobody."""
    return "i" not in clause.tags and "amount" in clause.tags and "if" not in clause.tags


def _is_cited(clause: Clause, before: Clause) -> bool:
    """As all the rest of the sentence is, after "my friend texted me:"."""
    if clause.opener and clause.opener.text == ":":
        names_a_speaker = before.other and before.tags & {"person", "partner", "they"}
        return bool(names_a_speaker) or ("reported" in before.tags and "i" not in before.tags)
    return before.mood == "cited" and clause.joint not in ("stop", "but")


def _names_a_later_time(clause: Clause) -> bool:
    """As "by 60", "in two weeks" and "from April" do in front of a clause."""
    if not 1 < len(clause.terms) < 4:
        return False
    if (word := clause.terms[0].text) == "from":
        return clause.tags == {"from", "unknown"}
    return "amount" in clause.terms[1].tags and (
        word == "by" or (word == "in" and "unit" in clause.tags)
    )


def is_past(clause: Clause, before: Clause) -> bool:
    if "recent" in clause.tags and clause.tags.isdisjoint(("used_to", "dated")):
        return False
    if "past" in clause.tags or "used_to" in clause.terms[-1].tags:
        return True
    if "at" in clause.tags and "event" in clause.tags and _ends_on_an_age(clause):
        return True
    if not before.past or clause.joint in ("stop", "but"):
        return False
    verbs = (term.text for term in clause.terms if "verb" in term.tags and "was" not in term.tags)
    is_present = any(not verb.split()[0].endswith("ed") for verb in verbs)
    return not is_present and clause.tags.isdisjoint(("now", "be", "have", "recent"))


def only_dates(clause: Clause) -> bool:
    is_a_condition = clause.terms[0].text == "once" and len(clause.terms) > 1  # "once March ends"
    if "past" not in clause.tags or clause.joint not in ("", "pause") or is_a_condition:
        return False
    is_bare = not clause.tags & (VERBS | {"noun"}) or _ends_on_an_age(clause)
    return "past" in clause.terms[0].tags and is_bare


def _ends_on_an_age(clause: Clause) -> bool:
    """As in "at 16" and "when I was 25"."""
    age = clause.terms[-1]
    is_placed = len(clause.terms) > 1 and clause.terms[-2].tags & {"at", "was"}
    quantity = age.quantity if is_placed and "amount" in age.tags else None
    return bool(quantity and not quantity.currency and _YOUNGEST <= quantity.number <= _OLDEST)
