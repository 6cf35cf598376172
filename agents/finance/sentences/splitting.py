"""Where one clause ends and the next begins."""

from crosswire.agents.finance.sentences.clause import VERBS, Clause
from crosswire.agents.finance.sentences.lexicon import NOTABLE, UNKNOWN, Term
from crosswire.agents.finance.sentences.shapes import Shape

_JOINTS = frozenset({"stop", "pause", "and", "or", "but", "with", "quote"})
_DID_IT = ("did it", "did that", "did this")
_AMBIGUOUS = frozenset({"is", "are", "were"})
_OPENERS = frozenset({"i", "they", "question", "if"})
_MAY_START = _OPENERS | {"not", "it", "there", "my", "now", "after_being"}
_MAY_SPLIT = _JOINTS | _MAY_START | {"sets_a_time"}
_SUBJECTS = (frozenset({"i"}), frozenset({"my"}))
_FACT_ENDS = frozenset({"amount", "years_old", "state", "child", "noun:debt", "role"})
_OWNED = frozenset({"noun", "person", "partner", "child"})
_LINKS = frozenset({"link", "on", "to", "by", "from", "at", "share", "partly"})
_AROUND_A_HEADING = frozenset({"my", "filler", "modifier", "link", "period"})
_IN_AN_ANSWER = frozenset(
    {"amount", "not", "hedge", "beyond", "filler", "now", "period", "outgoing"}
    | {"i", "be", "at", "have", "got"}
)
_SCARE_QUOTED = Shape("was|got quote event quote")
_A_QUOTED_WORD = Shape("quote unknown|modifier quote")
_SETBACK_DONE = Shape("was|got event")
_A_FIGURE = Shape("hedge|now? hedge|now|beyond? amount")
_LONGEST_HEADING = 7
_LONGEST_LOAN_NAME = 3
_LONGEST_RECOLLECTION = 6


def split(terms: list[Term]) -> list[Clause]:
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
    elif term.text in _DID_IT and (clause.terms or clause.joint == "and"):
        term.tags = UNKNOWN  # "I did that for a year"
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
        return bool(ahead[0].tags & _OWNED and ahead[1].tags & VERBS)
    return "now" in tags and "amount" in before and bool(ahead) and ahead[0].text != "in"


def with_headings_joined(found: list[Clause]) -> list[Clause]:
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


def _is_an_answer(clause: Clause, heading: Clause) -> bool:
    if clause.fields_named - heading.fields_named:
        return False
    figure = _A_FIGURE.end(clause.terms)
    if figure and clause.joint == "pause" and clause.terms[figure - 1].quantity:
        return not any(term.tags & {"unit", "child"} for term in clause.terms[figure:][:1])
    last = clause.terms[-1]
    ends_well = last.tags & {"amount", "period", "hedge"} or last.text in ("no", "none")
    return bool(ends_well) and all(term.tags & _IN_AN_ANSWER for term in clause.terms)
