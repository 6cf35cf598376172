"""Terms into clauses, each with whom it is about and whether it states how things are."""

from itertools import pairwise

import msgspec

from crosswire.agents.finance.sentences.descriptions import mark_descriptions
from crosswire.agents.finance.sentences.lexicon import NOTABLE, UNKNOWN, Term, marks_of, tags_of
from crosswire.agents.finance.sentences.shapes import Shape

_JOINTS = frozenset({"stop", "pause", "and", "or", "but", "with", "quote"})
_AMBIGUOUS = frozenset({"is", "are", "were"})
_OPENERS = frozenset({"i", "they", "question", "if"})
_MAY_START = _OPENERS | {"not", "it", "there", "my", "now", "after_being"}
_MAY_SPLIT = _JOINTS | _MAY_START | {"sets_a_time"}
_MAY_BE_PAST = frozenset({"past", "used_to", "at"})
_NOW = frozenset({"now"})
_SUBJECTS = (frozenset({"i"}), frozenset({"my"}))
_I = frozenset({"i"})
_AFTER_I = frozenset({"am", "have", "owe", "make", "earn", "work"})
_FILLER = frozenset({"filler"})
_OF_ITS_OWN = frozenset({"i", "be", "have", "was", "had", "now"})
_FACT_ENDS = frozenset({"amount", "years_old", "state", "child", "noun:debt", "role"})
_UNREAL = frozenset({"if", "question", "intent", "reported"})
_AUXILIARIES = frozenset({"be", "was", "have", "had", "has", "got"})
_VERBS = _AUXILIARIES | {"verb", "status", "up", "down"}
_BEFORE_A_SUBJECT = frozenset({"filler", "now", "recent", "correction", "the", "a", "hedge"})
_AFTER_MY = frozenset({"my", "amount", "modifier", "period", "years_old", "ordinal"})
_PAST_VERBS = frozenset({"was", "had", "got", "event"})
_TIMES = ("when ", "after ", "until ", "till ")
_OPENS_A_NOUN = frozenset({"the", "my", "they", "person", "all", "partly"})
_OWNED = frozenset({"noun", "person", "partner", "child"})
_OTHERS = frozenset({"they", "person", "partner"})
_LINKS = frozenset({"link", "on", "to", "by", "from", "at", "share", "partly"})
_AROUND_A_HEADING = frozenset({"my", "filler", "modifier", "link", "period"})
_IN_A_HEADING = frozenset({"noun", "age", "any_child", "modifier"})
_IN_AN_ANSWER = frozenset(
    {"amount", "not", "hedge", "beyond", "filler", "now", "period", "outgoing"}
    | {"i", "be", "at", "have", "got"}
)
_IN_A_PROFILE = NOTABLE | {"years_old", "role"}
_A_POSSESSION = Shape("a? modifier? modifier? noun")
_I_AM = Shape("i be")
_A_NOUN = Shape("the unknown|unit|status")
_SCARE_QUOTED = Shape("was|got quote event quote")
_A_QUOTED_WORD = Shape("quote unknown|modifier quote")
_SETBACK_DONE = Shape("was|got event")
_A_FIGURE = Shape("hedge|now? hedge|now|beyond? amount")
_YOUNGEST, _OLDEST = 13, 70
_LONGEST_COMPANY = 3
_LONGEST_HEADING = 7
_LONGEST_LOAN_NAME = 3
_LONGEST_RECOLLECTION = 6


class Clause(msgspec.Struct, gc=False):
    terms: list[Term]
    joint: str
    """How it follows the clause before: a joining word's class, or "" in a run-on."""
    tags: frozenset[str] = frozenset()
    marks: frozenset[str] = frozenset()
    other: bool = False
    """It is about someone or something other than the speaker."""
    mood: str = ""
    """Why it states nothing: one of the keys of `reading.DOUBTS`."""
    past: bool = False
    inherited: frozenset[str] = frozenset()
    """What its missing verb would say: have, was or not."""
    opener: Term | None = None
    """The word or sign that joins it to the clause before."""
    before: frozenset[str] = frozenset()
    """The word classes of the clause before."""
    previous: "Clause | None" = None
    """The clause before, leaving out what stood in brackets."""
    is_relative: bool = False
    """It describes a noun: "the day I got fired"."""
    is_anothers_view: bool = False
    """It completes a clause about somebody else: "my mum is convinced I got fired"."""
    in_profile: bool = False
    """It is an item of a list such as "34, married, two kids"."""

    @property
    def follows_a_stranger(self) -> bool:
        """Earlier in the sentence, the last thing that may be a subject was not the speaker."""
        clause = self
        while clause.joint != "stop" and (clause := clause.previous or _START).terms:
            if "i" in clause.tags or clause.tags & {"years_old", "age_and_sex"}:
                return not clause.joint and clause.before == {"they"}  # "my boss, who I like,"
            first = next((term.tags for term in clause.terms if "filler" not in term.tags), _FILLER)
            if first & _OPENS_A_NOUN or clause.tags & {"they", "person", "partner"}:
                return True
        return False

    @property
    def explains(self) -> bool:
        """It gives the reason for what came before, or a detail of it."""
        clause = self.previous if self.joint == "and" and self.previous else self
        is_a_reason = (clause.opener or clause.terms[0]).text.startswith(("since ", "because"))
        return is_a_reason or clause.joint == "with" or "bracketed" in self.terms[0].marks


_START = Clause([], "stop")


def clauses(terms: list[Term], tags: frozenset[str]) -> list[Clause]:
    """`tags` are those of all the terms."""
    found = _split(terms) if terms else []
    if len(found) > 1 and not tags.isdisjoint(_IN_A_HEADING):
        found = _with_headings_joined(found)
    before = host = _START
    for clause in found:
        if "bracketed" not in clause.terms[0].marks:
            before = host  # what stood in brackets does not carry over, nor does "with my parents"
            host = host if clause.joint == "with" and _only_names_company(clause) else clause
        if clause.terms[0].text == "who" and _introduces_the_speaker(before):
            for term in clause.terms[:2]:  # "I am a nurse WHO MAKES 60k"
                term.tags = frozenset({"i"}) if term.text == "who" else term.tags - {"has"}
        clause.tags = tags_of(clause.terms)
        if mark_descriptions(clause.terms, clause.tags):
            clause.tags = tags_of(clause.terms)
        clause.marks = marks_of(clause.terms)
        if before.tags == _NOW and clause.joint != "stop":  # "now I owe 9k"
            clause.marks |= before.marks
        elif "habit" in before.marks and not clause.joint and len(before.terms) <= 2:
            clause.marks |= {"habit"}  # "some days I earn nothing"
        clause.other = "i" not in clause.terms[0].tags and _is_about_another(clause, before)
        if before.terms or "future" in clause.tags or "make_believe" in clause.marks:
            clause.mood = clause.mood or _mood(clause, before) or _future(clause, before)
        if before.past or not clause.tags.isdisjoint(_MAY_BE_PAST):
            clause.past = _is_past(clause, before)
        if before.terms:
            clause.inherited, clause.before = _inherited(clause, before), before.tags
            clause.previous = before
            if not clause.mood and _has_the_speakers_verb(clause):
                clause.other, clause.past, clause.inherited = False, False, _I
        before = clause
    if len(found) == 1:
        return found
    first = found[0] if found else None
    if first and first.tags == _FILLER:
        first = next((clause for clause in found if clause.tags != _FILLER), None)
    for before, clause in pairwise(found):
        before.in_profile |= before is first and not clause.tags.isdisjoint(_IN_A_PROFILE)
        if clause.joint == "stop":
            continue
        if before.joint == "stop" and "status" in clause.terms[0].tags:  # "28/single"
            before.in_profile = True
        if "after_being" in clause.terms[0].tags:
            _share_subject(clause, before)
        elif "after_being" in before.terms[0].tags and before.joint == "stop":
            _share_subject(before, clause)
        if clause.joint == "or" and clause.mood == "question":
            before.mood = "question"
        if not clause.joint and "condition" in clause.terms[0].tags:
            before.mood = before.mood or "if"  # "my savings are gone if I buy it"
        if _only_dates(clause):
            before.past = True  # "I was fired, back in 2015"
        if clause.joint == "pause" and clause.tags == {"intent"} and "bracketed" in clause.marks:
            before.mood = "intent"  # "Savings: 6k (planned)"
        clause.is_relative = not clause.joint and _A_NOUN.end(before.terms[-2:]) == 2
        clause.is_anothers_view = not clause.joint and before.other and "mind" in before.marks
        last = before.terms[-1]
        if clause.joint == "with" and "of_a_couple" in last.tags and not clause.tags & NOTABLE:
            last.tags = frozenset({"idiom"})  # "I engaged with an advisor"
        if clause.joint == "pause":
            is_parent = "parent_of" in before.tags and not before.other
            gives_a_name = before.tags == {"i", "be", "unknown"} or "role" in last.tags
            clause.in_profile |= gives_a_name or "status" in last.tags or is_parent
    return found


def _has_the_speakers_verb(clause: Clause) -> bool:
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
            return not clause.mood and clause.tags.isdisjoint(_UNREAL | {"to", "not"})
        if clause.other and subject.text not in ("her", "him") and clause.joint != "with":
            break
    return False


def _introduces_the_speaker(clause: Clause) -> bool:
    is_alone = clause.tags.isdisjoint(("my", "partner", "child", "link", "to", "of"))
    return is_alone and {"i", "be", "a"} <= clause.tags and not clause.mood


def _share_subject(clause: Clause, main: Clause) -> None:
    """What happened in "after being laid off" happened to the subject of the main clause."""
    unreal = [term.text for term in main.terms if term.tags & _UNREAL]
    is_real = not unreal or (unreal in (["need"], ["need to"]) and clause.joint == "stop")
    is_recalled = main.tags & {"was", "had"}
    if "i" in main.tags and is_real and not (main.other or main.mood or is_recalled):
        clause.terms[0].tags = frozenset({"i", "was"})
        clause.other, clause.mood, clause.past = False, "", clause.past or main.past


def _split(terms: list[Term]) -> list[Clause]:
    found: list[Clause] = []
    quoted, asked = terms[0].text == ">", False  # as Markdown and mail quote
    clause = Clause([], "stop", mood="quoted" if quoted else "")
    last = len(terms) - 1
    for place, term in enumerate(terms):
        if (
            term.tags.isdisjoint(_MAY_SPLIT)
            and term.text not in _AMBIGUOUS
            and "sequel" not in term.marks
        ) or (not place and term.tags in _SUBJECTS):
            clause.terms.append(term)
            continue
        if place == last and term.text == ".":
            break
        if term.text in _AMBIGUOUS or not term.tags.isdisjoint(("question", "sets_a_time")):
            _settle_role(terms, place, clause, asked)
        if term.tags.isdisjoint(_JOINTS):
            if clause.terms and _starts_a_clause(terms, place):
                found.append(clause)
                clause = Clause([], "", mood="quoted" if quoted else "")
            asked = asked or "question" in term.tags
            clause.terms.append(term)
            continue
        joint = min(term.tags & _JOINTS)
        if "amount" in terms[place - 1].tags and _is_a_range(terms, place):
            terms[place - 1].tags = terms[place + 1].tags = UNKNOWN | {"unclear"}
        if term.text == "?" and not asked:
            clause.mood = "question"
        if joint == "quote":
            if _is_a_scare_quote(terms, place):
                continue
            quoted, joint = not quoted, "pause"
        asked = "question" in term.tags or (asked and joint != "stop")
        if clause.terms:
            found.append(clause)
        elif clause.joint in ("stop", "but") or joint == "pause":
            joint = clause.joint
        clause = Clause([], joint, mood="quoted" if quoted else "", opener=term)
    return [*found, clause] if clause.terms else found


def _settle_role(terms: list[Term], place: int, clause: Clause, asked: bool) -> None:
    """Decide what a word is from where it stands."""
    term, after = terms[place], terms[place + 1 : place + 2]
    if term.text == "were" and not clause.terms and clause.joint == "stop":
        term.tags = frozenset({"i", "be"})  # "we're", typed in a hurry
    elif term.text in ("is", "are") and _opens_a_question(clause, after):
        term.tags |= {"question"}
    elif term.text in ("until i", "till i") and any(map(_tells_of_a_loss, after)):
        term.tags = frozenset({"i"})  # "I kept on until I lost it all"
    elif term.text == "after i" and _SETBACK_DONE.end(terms, place + 1):
        term.tags = frozenset({"i"})  # "I filed the day after I was fired"
    elif "sets_a_time" in term.tags and _tells_of_the_past(clause.terms[-_LONGEST_RECOLLECTION:]):
        term.tags = frozenset({"i", "past"})  # "I was 30 when I bought it"
    elif term.text.startswith(("is ", "was ")) and _has_a_subject(clause):
        is_a_clause = term.text.endswith(" that")  # "the trouble is that I owe 9k"
        term.tags = frozenset({"but"}) if is_a_clause else UNKNOWN
    elif term.text == "where" and not asked and (clause.terms or _is_relative(clause, after)):
        term.tags = frozenset({"pause"})  # "a job where I make 50k"


def _is_relative(clause: Clause, after: list[Term]) -> bool:
    return clause.joint == "pause" and any("i" in term.tags for term in after)


def _is_a_scare_quote(terms: list[Term], place: int) -> bool:
    """Either mark in: I was "let go"; or around a word that states nothing: my "fun" savings."""
    for start in (place, place - 2):
        if start > 0 and _A_QUOTED_WORD.end(terms, start):
            return True
    return any(_SCARE_QUOTED.end(terms, start) for start in (place - 1, place - 3) if start >= 0)


def _tells_of_a_loss(term: Term) -> bool:
    return "misfortune" in term.marks or "had" in term.tags


def _has_a_subject(clause: Clause) -> bool:
    return bool(clause.terms) and bool(clause.terms[0].tags & {"my", "the"})


def _only_names_company(clause: Clause) -> bool:
    is_short = len(clause.terms) <= _LONGEST_COMPANY
    return is_short and bool(clause.terms[-1].tags & {"person", "partner"})


def _only_dates(clause: Clause) -> bool:
    is_a_condition = clause.terms[0].text == "once" and len(clause.terms) > 1  # "once March ends"
    if "past" not in clause.tags or clause.joint not in ("", "pause") or is_a_condition:
        return False
    is_bare = not clause.tags & (_VERBS | {"noun"}) or _ends_on_an_age(clause)
    return "past" in clause.terms[0].tags and is_bare


def _opens_a_question(clause: Clause, after: list[Term]) -> bool:
    """As "is" does in "is 50k a good salary", with no question mark."""
    is_first = clause.joint in ("stop", "but") and all("filler" in t.tags for t in clause.terms[:3])
    return is_first and bool(after) and after[0].tags.isdisjoint(("not", "state"))


def _tells_of_the_past(terms: list[Term]) -> bool:
    return any(term.tags & {"was", "had"} for term in terms) and bool(terms[-1].tags & NOTABLE)


def _is_a_range(terms: list[Term], place: int) -> bool:
    """As in "50-60k" and "50 or 60k"."""
    if not 0 < place < len(terms) - 1:
        return False
    low, joint, high = terms[place - 1 : place + 2]
    if "amount" not in low.tags or high.tags.isdisjoint(("amount", "share")):
        return False
    is_between = any(term.text == "between" for term in terms[max(place - 3, 0) : place - 1])
    return joint.text == "-" or "or" in joint.tags or (is_between and joint.text == "and")


def _starts_a_clause(terms: list[Term], place: int) -> bool:
    """Where nothing joins it to the last one: "i earn 40k my rent is 900"."""
    tags, before = terms[place].tags, terms[place - 1].tags
    if "sequel" in terms[place].marks and before & _FACT_ENDS:
        return True
    if "after_being" in tags:
        return any("event" in term.tags for term in terms[place + 1 : place + 2])
    if not tags.isdisjoint(_OPENERS):
        return not (before == {"period"} and place == 1)  # "monthly I take home 4k"
    if "not" in tags:  # "88k not 80k"
        return bool(before & {"amount", "status", "child"})
    ahead = terms[place + 1 : place + 3]
    if "it" in tags or "there" in tags:
        is_a_share = before & {"of", "share", "partly"}  # "half of it is gone"
        return bool(ahead and ahead[0].tags & {"be", "was"} and not is_a_share)
    if "my" in tags and before.isdisjoint(_LINKS) and len(ahead) > 1:
        return bool(ahead[0].tags & _OWNED and ahead[1].tags & _VERBS)
    return "now" in tags and "amount" in before and bool(ahead) and ahead[0].text != "in"


def _with_headings_joined(found: list[Clause]) -> list[Clause]:
    """A field's name and its answer are one clause: "Debt: 5k", "Savings? None"."""
    joined = found[:1]
    for clause in found[1:]:
        held = joined[-1]
        if _is_a_heading(held) and _is_an_answer(clause, held):
            is_none = all("amount" not in term.tags for term in clause.terms)
            terms = clause.terms + held.terms if is_none else held.terms + clause.terms
            joined[-1] = Clause(terms, held.joint, mood=clause.mood)
        elif held.joint == "stop" and _is_a_labelled_figure(held, clause):
            joined[-1] = Clause(held.terms + clause.terms, held.joint, mood=clause.mood)
        else:
            joined.append(clause)
    return joined


def _is_a_labelled_figure(figure: Clause, label: Clause) -> bool:
    """As in "$34,000 - car loan"."""
    quantity = figure.terms[-1].quantity
    if not (quantity and (quantity.currency or quantity.scaled)):
        return False
    is_alone = 0 < _A_FIGURE.end(figure.terms) == len(figure.terms)
    is_a_label = label.joint == "pause" and "noun" in label.terms[-1].tags and _is_a_heading(label)
    return is_alone and is_a_label


def _is_a_heading(clause: Clause) -> bool:
    if len(clause.terms) > _LONGEST_HEADING or "i" in clause.terms[0].tags:
        return False
    words = [term for term in clause.terms if term.tags.isdisjoint(_AROUND_A_HEADING) or term.field]
    if clause.terms[-1].text == "balance" and not words:
        return True
    is_a_loan = 0 < len(words) <= _LONGEST_LOAN_NAME and "noun:debt" in words[-1].tags
    if is_a_loan and clause.joint == "stop" and all(term.tags == UNKNOWN for term in words[:-1]):
        for term in words[:-1]:  # its lender or purpose
            term.tags = frozenset({"modifier"})
        return True
    if not words or words[0].tags.isdisjoint(("noun", "age", "any_child")):
        return False
    return len(words) == 1 or ("noun" in words[-1].tags and len({t.field for t in words}) == 1)


def _fields_named(clause: Clause) -> set[str]:
    return {term.field for term in clause.terms if term.tags & {"noun", "holding"}}


def _is_an_answer(clause: Clause, heading: Clause) -> bool:
    if _fields_named(clause) - _fields_named(heading):
        return False
    figure = _A_FIGURE.end(clause.terms)
    if figure and clause.joint == "pause" and clause.terms[figure - 1].quantity:
        return not any(term.tags & {"unit", "child"} for term in clause.terms[figure:][:1])
    last = clause.terms[-1]
    ends_well = last.tags & {"amount", "period", "hedge"} or last.text in ("no", "none")
    return bool(ends_well) and all(term.tags & _IN_AN_ANSWER for term in clause.terms)


def _is_about_another(clause: Clause, before: Clause) -> bool:
    """Its first noun or pronoun decides. With none, it shares the subject of the clause before."""
    owned = False
    for place, term in enumerate(clause.terms):
        tags = term.tags
        if "i" in tags or (term.field and term.text.startswith("my ")):
            return False
        if ("it" in tags and "correction" in clause.tags) or (owned and term.field):
            return False
        if "role" in tags:
            verbs = _VERBS if "person" in tags else {"got", "was"}  # "mum has"
            if owned or tags_of(clause.terms[place + 1 : place + 2]) & verbs:
                return True
        elif not tags.isdisjoint(_OTHERS) or (owned and "child" in tags):
            return True
        if "unknown" in tags or "child" in tags:
            return before.other or bool(clause.tags & _AUXILIARIES - {"have"})
        owned = owned or "my" in tags
        if not (tags & _BEFORE_A_SUBJECT or (owned and tags & _AFTER_MY)):
            break
    if clause.joint != "with":
        return before.other
    is_own = "i" in before.tags or before.tags.isdisjoint(_AUXILIARIES)
    is_had = is_own and before.tags.isdisjoint(("person", "partner", "they", "child"))
    is_had = is_had or ("status" in before.tags and "noun:income" in clause.tags)
    if is_had and clause.tags & {"amount", "not"} and clause.tags & {"noun", "holding"}:
        return before.other  # "I have an account with 5k in savings"
    is_the_childs = "thing" in clause.tags and "child" in before.terms[-1].tags
    return before.other or is_the_childs or _ends_on_another(before)


def _ends_on_another(clause: Clause) -> bool:
    """As "I met a man" does before "with three kids", and "I am a man" does not."""
    is_bare = clause.joint == "stop" and len(clause.terms) == 1  # "mum with three boys"
    if (is_bare or clause.tags & {"be", "status", "years_old"}) and "role" in clause.terms[-1].tags:
        return "unknown" in clause.tags
    is_described = {"i", "be"} <= clause.tags or clause.tags & {"years_old", "age_and_sex"}
    if is_described and clause.tags.isdisjoint(("person", "partner", "they", "noun")):
        return False  # "I am a nurse in Ohio", which goes on about the speaker
    return bool(clause.tags & {"person", "partner", "unknown"})


def _mood(clause: Clause, before: Clause) -> str:
    """What the clause starts in. A word that changes the mood within it is met as it is read."""
    if "make_believe" in clause.marks or "make_believe" in before.marks or before.mood == "unreal":
        return "unreal"
    if not before.terms:
        return ""
    is_unusual = (
        before.mood or clause.joint == "or" or (clause.opener and clause.opener.text == ":")
    )
    if not is_unusual and before.tags.isdisjoint(_UNREAL):
        return ""
    if clause.joint == "or" and "i" in clause.terms[0].tags and clause.tags & {"event", "unknown"}:
        return "if"  # "I have to sell more or I am fired"
    if _is_cited(clause, before):
        return "cited"
    if (
        clause.terms[0].text.startswith(("since i", "since we", "as i", "as we"))
        and before.mood != "quoted"
    ):
        return ""
    is_an_aside = "bracketed" in clause.terms[0].marks and "i" in clause.terms[0].tags
    unreal = [term.text for term in before.terms if not term.tags.isdisjoint(_UNREAL)]
    if is_an_aside or unreal == ["can not"]:
        return before.mood if before.mood in ("quoted", "cited") else ""
    if _is_in_the_past_tense(clause) and before.terms[0].text.startswith(_TIMES):
        return ""  # "after my shift ended, I was let go"
    carried = "if" if "if" in before.tags else before.mood or min(before.tags & _UNREAL, default="")
    carried = "intent" if carried == "future" else carried
    if clause.joint == "stop" and carried == "if" and before.tags <= {"if", "filler"}:
        return "if"  # "Hypothetically. I have no savings."
    is_a_result = (
        clause.opener and clause.opener.text == "so" and clause.tags.isdisjoint(_OF_ITS_OWN)
    )
    if clause.joint in ("stop", "but") and not (is_a_result and "a" in clause.terms[0].tags):
        return ""  # unlike "I will put 6k down, so a 24k loan"
    if carried == "quoted":
        return ""
    sets_a_date = before.tags <= {"future", "filler", "link", "amount", "by"}
    if not clause.joint and carried != "if" and _I_AM.end(clause.terms) and _is_complete(before):
        return ""  # "looking to invest I am 23"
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
    first = clause.terms[0]
    is_news = first.text == "got" or ("event" in first.tags and "recent" in clause.tags)
    if is_news and clause.joint == "pause" and carried != "reported":
        return ""  # "can you help, got fired"
    has_subject = (
        first.tags & ({"i", "my", "they", "the"} if carried == "intent" else {"i", "my"})
        or first.text.startswith("my ")
        or "now" in clause.tags
    )
    return (
        ""
        if has_subject
        and (clause.joint == "pause" or carried == "intent" or _only_compares(before))
        else carried
    )


def _future(clause: Clause, before: Clause) -> str:
    is_dated = clause.joint in ("", "pause") and _names_a_later_time(before)
    return "future" if is_dated or "future" in clause.tags else ""


def _is_complete(clause: Clause) -> bool:
    last = clause.terms[-1]
    return bool(last.tags & {"unknown", "noun", "any_more"}) and "mind" not in last.marks


def _is_in_the_past_tense(clause: Clause) -> bool:
    return not clause.terms[0].tags.isdisjoint(("i", "they")) and any(
        term.tags & _PAST_VERBS or term.text.endswith(("ed", "laid")) for term in clause.terms[1:2]
    )


def _takes_a_clause(clause: Clause, is_done: bool) -> bool:
    """It ends as "I am afraid that" does, or is itself part of what is hoped or said."""
    is_within = bool(clause.mood) and not is_done
    return is_within or any(term.tags & _UNREAL for term in clause.terms[-4:])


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


def _is_past(clause: Clause, before: Clause) -> bool:
    if "recent" in clause.tags and clause.tags.isdisjoint(("used_to", "dated")):
        return False
    if "past" in clause.tags or "used_to" in clause.terms[-1].tags:
        return True
    if "at" in clause.tags and "event" in clause.tags and _ends_on_an_age(clause):
        return True
    if not before.past or clause.joint in ("stop", "but"):
        return False
    verbs = (term.text for term in clause.terms if "verb" in term.tags)
    is_present = any(not verb.split()[0].endswith("ed") for verb in verbs)
    return not is_present and clause.tags.isdisjoint(("now", "be", "have", "recent"))


def _ends_on_an_age(clause: Clause) -> bool:
    """As in "at 16" and "when I was 25"."""
    age = clause.terms[-1]
    is_placed = len(clause.terms) > 1 and clause.terms[-2].tags & {"at", "was"}
    quantity = age.quantity if is_placed and "amount" in age.tags else None
    return bool(quantity and not quantity.currency and _YOUNGEST <= quantity.number <= _OLDEST)


def _inherited(clause: Clause, before: Clause) -> frozenset[str]:
    if clause.opener and clause.opener.text == ":" and "side" in before.terms[-1].tags:
        return frozenset({"side"} if "i" not in clause.tags else ())  # "limit: 9k on two cards"
    is_a_choice = clause.opener and clause.opener.text in ("or", "/")
    if is_a_choice and "not" in before.tags and clause.terms[0].tags & {"have", "event"}:
        return frozenset({"not"})  # "I don't own a pet or have kids"
    if clause.joint in ("stop", "but", "") or not clause.tags.isdisjoint(_OF_ITS_OWN):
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
    return bool(_fields_named(clause) & _fields_named(before)) and "left" not in clause.tags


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
