"""What a message implies without saying it in a clause of its own."""

from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from crosswire.agents.finance.sentences.clause import Clause
from crosswire.agents.finance.sentences.lexicon import NUMBERS, Term, tags_of
from crosswire.agents.finance.sentences.shapes import Shape

_GRANTED_IN_A_QUESTION = (
    Shape(
        "my modifier? hedge? amount link? link? modifier? modifier? noun|holding"
    ),  # "my 30k savings"
    Shape("my modifier? noun of hedge? amount"),  # "my rent of 900"
    Shape("holding of hedge? amount"),  # "is my rent of 900 high"
    Shape("the hedge? amount filler? link my? noun"),  # "the 12k sitting in my savings"
    Shape("the|my hedge? amount it? i now? be? owed on? my? noun?"),  # "the 7k I owe"
)
_GRANTED_ANYWHERE = (
    # "on top of my 50k in student loans"
    Shape("my modifier|unknown? hedge? amount link? link? modifier? noun:debt|noun:savings"),
    Shape("my modifier|period? noun of hedge? amount"),  # "with my salary of 56k"
    Shape(
        "the|my hedge? amount it? i now? have filler? link? my? noun|holding"
    ),  # "… I have saved"
    Shape("my modifier? lifelong"),  # "my asthma"
    Shape("there be a modifier? noun it? i be outgoing"),  # "there is a loan I am paying off"
)
_BARE_COUNTS = (Shape("i have amount"), Shape("i? have? amount of it"))
_AN_AGE = Shape("a amount years_old")
_ONE_OF_THEM = Shape("amount|more|the modifier? link|at|be hedge? amount")
_ON_ANOTHER = Shape("hedge? amount on|link more")
_CAN_GRANT = frozenset({"my", "the", "there", "holding"})
_IN_A_GRANT = frozenset({"amount", "lifelong", "there"})
_AROUND_A_GRANT = frozenset({"link", "on", "lifelong", "there", "intent", "question"})
_FRAME = frozenset({"the", "my", "there", "i", "it", "be", "have"})
_NOT_GRANTING = frozenset({"if", "reported", "was", "had", "gone", "future"})
_LONGER_PHRASE = frozenset({"unknown", "role", "outgoing", "was", "past", "side", "noun", "idiom"})
_AROUND_A_FIGURE = frozenset({"hedge", "filler", "now", "period", "left"})
_AROUND_A_BALANCE = _AROUND_A_FIGURE.union(
    {"at", "i", "my", "it", "a", "the", "on", "link", "be", "have", "owed", "modifier", "in_total"}
)
_BEFORE_AN_ECHO = frozenset({"i", "be", "have", "got", "outgoing", "mine"})
_CHANGES = frozenset({"up", "down", "adds", "takes", "ends", "gone", "not", "partly", "side"})
_GROWTH = frozenset({"up", "adds"})
_DOUBTS = frozenset({"if", "question", "intent", "reported", "was", "had"})
_ADULT = 18
_LEAST_BALANCE = 3_000


def may_imply(found: list[Clause], tags: frozenset[str]) -> bool:
    if not found or tags.isdisjoint(_IN_A_GRANT):
        return False
    [first, *others] = found
    if others or first.mood or "years_old" in tags:
        return True
    return not (first.tags.isdisjoint(_CAN_GRANT) or first.tags.isdisjoint(_AROUND_A_GRANT))


def with_implied(found: list[Clause]) -> Iterator[Clause]:
    """The clauses with their left-out nouns, each after whatever it takes for granted."""
    for before, clause in pairwise(found):
        if "amount" in clause.tags and clause.joint != "stop":
            _supply_children(clause, before)
            if "noun" in before.tags or "holding" in before.tags:
                _supply_noun(clause, before)
                _supply_another(clause, before)
                _supply_loan(clause, before)
                _supply_each(clause, before)
    for place, clause in enumerate(found):
        if "years_old" in clause.terms[-1].tags:
            _supply_child(clause, found[max(place - 1, 0)])
        if clause.tags & _CAN_GRANT and _may_grant(clause):
            run_on = [each for each in found[place + 1 : place + 2] if not each.joint]
            yield from _granted(clause, clause.terms + (run_on[0].terms if run_on else []))
        yield clause


def _may_grant(clause: Clause) -> bool:
    if clause.tags.isdisjoint(_IN_A_GRANT):
        return False
    is_real = clause.mood in ("", "question", "intent", "future") and not clause.past
    return is_real and clause.tags.isdisjoint(_NOT_GRANTING) and clause.terms[0].text != "did i"


def _granted(clause: Clause, terms: list[Term]) -> Iterator[Clause]:
    """The question "where should I keep my 30k savings?" asks one thing and tells another."""
    asks = clause.mood == "question" or "question" in clause.tags
    if not asks and clause.tags.isdisjoint(_AROUND_A_GRANT):
        return
    shapes = _GRANTED_ANYWHERE + (_GRANTED_IN_A_QUESTION if asks else ())
    for start, term in enumerate(clause.terms):
        if term.tags.isdisjoint(_CAN_GRANT):
            continue
        end = max(shape.end(terms, start) for shape in shapes)
        if end and not any(after.tags & _LONGER_PHRASE for after in terms[end : end + 1]):
            stated = _as_stated(terms[start:end])
            is_moved = clause.other or (clause.tags & _CHANGES and "intent" not in clause.tags)
            is_moved = (is_moved and not asks) or ("the" in term.tags and "adds" in clause.tags)
            if not (is_moved and "amount" in stated.tags):
                yield stated


def _as_stated(terms: list[Term]) -> Clause:
    said = [each for each in terms if each.field or each.tags.isdisjoint(_FRAME)]
    said.sort(key=lambda each: "owed" not in each.tags)  # as "I owe 7k" has it
    return Clause(said, "stop", tags_of(said), inherited=frozenset({"i", "have"}))


def _supply_noun(clause: Clause, before: Clause) -> None:
    """A figure on its own borrows the noun of the clause before."""
    *lead, figure = [
        term for term in clause.terms if "amount" in term.tags or not term.tags & _AROUND_A_FIGURE
    ]
    nouns = [term for term in before.terms if term.tags & {"noun", "holding"}]
    if not (nouns and figure.is_a_sum() and all(term.tags & _BEFORE_AN_ECHO for term in lead)):
        return
    has_grown = "noun:debt" in before.tags and _is_a_balance(figure) and before.tags & _GROWTH
    if before.mood or before.past or (before.tags & (_DOUBTS | _CHANGES)) - (has_grown or set()):
        return
    if len({noun.field for noun in nouns}) > 1:
        return
    said = frozenset().union(*(term.tags for term in lead))
    is_another = clause.joint == "and" and not lead and _lists_loans(nouns[-1], before)
    is_its_size = clause.joint == "pause" and _puts_a_figure_on(said, before)
    if is_another or is_its_size or _echoes(said, before):
        marks = frozenset({"changed"}) if has_grown else nouns[-1].marks
        noun = replace(nouns[-1], start=figure.start, end=figure.end, marks=marks)
        clause.terms.insert(clause.terms.index(figure) + 1, noun)
        clause.tags |= noun.tags
        clause.other = False


def _supply_children(clause: Clause, before: Clause) -> None:
    """As in "I have kids, three of them", though not in "I have kids, 5 and 7"."""
    if "any_child" not in before.terms[-1].tags or before.tags & {"amount", "unknown", "not"}:
        return
    terms = [term for term in clause.terms if term.tags.isdisjoint(("filler", "now"))]
    is_theirs = before.other and len(before.terms) > 1
    if is_theirs or not any(0 < shape.end(terms) == len(terms) for shape in _BARE_COUNTS):
        return
    count = next(term for term in terms if "amount" in term.tags)
    noun = replace(before.terms[-1], start=count.start, end=terms[-1].end)
    clause.terms = [*terms[: terms.index(count) + 1], noun]
    clause.tags |= noun.tags


def _supply_child(clause: Clause, before: Clause) -> None:
    """As in "I have a 3 year old and a 5 year old"."""
    terms = clause.terms[-3:]
    if not _AN_AGE.end(terms) or not terms[1].quantity or terms[1].quantity.number >= _ADULT:
        return
    goes_on = clause.joint == "and" and len(clause.terms) == 3 and "child" in before.tags
    if goes_on or clause.tags & {"have", "got"}:
        end = terms[-1].end
        clause.terms.append(Term(f"child at {end}", frozenset({"child"}), start=end, end=end))
        clause.tags |= {"child"}


def _supply_another(clause: Clause, before: Clause) -> None:
    """As in "4k on one card and 2k on another"."""
    noun, last = before.terms[-1], clause.terms[-1]
    if before.tags & (_CHANGES | {"outgoing", "unknown"}):
        return
    if "noun" in noun.tags and _ON_ANOTHER.end(clause.terms) == len(clause.terms):
        clause.terms[-1] = replace(noun, value="", start=last.start, end=last.end)
        clause.tags |= noun.tags


def _supply_each(clause: Clause, before: Clause) -> None:
    """As in "I have two loans, one for 9k and another for 2k"."""
    loan, figure = before.terms[-1], clause.terms[-1]
    is_one = clause.terms[0].text in ("one", "another", "the") and "noun:debt" in loan.tags
    is_one = is_one and (len(before.terms) == 2 or not any(map(Term.is_a_sum, before.terms)))
    if is_one and _ONE_OF_THEM.end(clause.terms) == len(clause.terms) and figure.is_a_sum():
        clause.terms = [figure, replace(loan, start=figure.start, end=figure.end)]
        clause.tags, clause.other = figure.tags | loan.tags, before.other


def _supply_loan(clause: Clause, before: Clause) -> None:
    """As in "I have a car loan, with 9k left" and "my mortgage (balance: 140k)"."""
    loans = [
        term for term in before.terms if term.tags & {"noun:debt", "noun:savings", "noun:rent"}
    ]
    loans = [loan for loan in loans if loan.value] or loans
    if (
        len({loan.value for loan in loans}) != 1
        or before.other
        or before.past
        or before.tags & {"if", "was", "ends"}
    ):
        return
    if "not" in before.tags and "exception" not in before.marks:
        return
    terms = [term for term in clause.terms if not term.tags & _AROUND_A_BALANCE or term.quantity]
    is_on_it = "it" in clause.terms[-1].tags and clause.tags & {"on", "link"}  # "with 5k in it"
    is_defined = clause.opener and clause.opener.text == "which" and before.terms[-1] is loans[-1]
    is_sized = clause.opener and clause.opener.text == "(" and before.terms[-1] is loans[0]
    if before.tags & {"intent", "question"} and before.tags.isdisjoint(("my", "have")):
        return
    is_balance = (
        is_on_it
        or (is_sized and "noun:rent" in loans[0].tags)
        or (is_sized and any(map(_is_a_balance, terms)) and "period" not in clause.tags)
        or is_defined
        or clause.tags & {"left", "owed", "in_total"}
        or "balance" in clause.marks
    )
    if "owed" in clause.tags and "noun:debt" not in loans[0].tags:
        return
    if is_balance and len(terms) == 1 and terms[0].is_a_sum():
        noun = replace(loans[0], start=terms[0].start, end=terms[0].end, marks=frozenset())
        clause.terms = [terms[0], noun]
        clause.tags = terms[0].tags | noun.tags
        clause.other, clause.mood, clause.inherited = False, "", frozenset({"have"})
        if clause.joint != "and":
            clause.joint = "but"  # so that it is not added to a payment before it


def _lists_loans(noun: Term, before: Clause) -> bool:
    """As in "balances of 950 and 1,700"."""
    return "noun:debt" in noun.tags and noun.text.endswith("s") and before.terms[-1].is_a_sum()


def _echoes(said: frozenset[str], before: Clause) -> bool:
    """As in "Tom has 80k saved and I have 9k", and "her rent is 900 but mine is 700"."""
    if not (before.other and "amount" in before.tags):
        return False
    same_verb = said & before.tags & {"have", "outgoing"}
    return "mine" in said or ("i" in said and bool(same_verb))


def _puts_a_figure_on(said: frozenset[str], before: Clause) -> bool:
    """As in "my savings are thin, maybe 800"."""
    if before.other or before.tags & (
        NUMBERS | {"outgoing", "link", "to", "person", "unknown", "side"}
    ):
        return False
    fits = not said or ("outgoing" in said and "be" in before.tags)
    return fits and bool(before.tags & {"be", "have", "got"})


def _is_a_balance(term: Term) -> bool:
    quantity = term.quantity
    return bool(quantity and not quantity.period and quantity.number >= _LEAST_BALANCE)
