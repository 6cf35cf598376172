"""The words around an amount: which field they name, and whether they set it or change it."""

from itertools import takewhile

import msgspec

from crosswire.agents.finance.amounts import Quantity
from crosswire.agents.finance.config import AmountWords
from crosswire.agents.finance.sentences.lexicon import CUES, Term, marks_of, tags_of
from crosswire.agents.finance.sentences.reading import ONLY_A_PART, NoFact, Place, Wording

_COMPLEMENTS = CUES - {"verb"}
_BETWEEN = frozenset(
    {"link", "on", "to", "from", "at", "my", "the", "a", "modifier", "hedge", "filler", "now"}
    | {"period", "left", "more", "it", "up", "down", "in_total", "all", "correction", "aside"}
)
_TELLING = frozenset({"my", "more", "it", "up", "down", "left", "now", "rise", "fall", "in_total"})
_AUXILIARIES = frozenset({"be", "was", "have", "got", "now"})
_FLOWS = frozenset({"adds", "takes", "ends"})
_MOVES = _FLOWS | {"gone", "down", "fall", "up", "rise", "more"}
_ANOTHER_MATTER = frozenset({"unknown", "role", "person", "unit", "child", "be", "was"})
_QUALIFIERS = frozenset({"from", "link", "unknown", "noun", "side"})
_NARROWING = _QUALIFIERS | {"role", "person", "idiom", "on", "to", "at", "intent"}
_MOST_ACCOUNTS = 20
_OLDEST = 100
_PREPOSITIONS = frozenset({"from", "by", "on", "link"})
_WHOLE = Quantity(1)
_LEAST_SUM = 500
_ASIDES = frozenset({"hedge", "filler", "now", "a", "modifier", "be"})
_ROUND_SUM = 10_000
_BARE = frozenset(
    {"i", "it", "be", "was", "filler", "now", "recent", "correction", "hedge", "in_total", "have"}
    | {"at", "to", "up", "down", "by", "from", "period", "left", "not", "the", "figure", "got"}
    | {"modifier", "aside", "link", "my", "more", "there", "last", "beyond", "bound"}
)


class Phrase(msgspec.Struct, gc=False):
    place: Place
    tags: frozenset[str]
    """The word classes that lead up to the amount, and those that complete it."""
    marks: frozenset[str]
    field: str
    noun: Term | None
    period: str
    follower: frozenset[str]
    """The classes of the first word after the phrase."""
    rest: list[Term]

    def is_done_to_speaker(self) -> bool:
        """So it does not matter who does it: "they cut my pay by 5%", "she gave me a 2k raise"."""
        noun, place = self.noun, self.place
        if "not" in place.lead or ("infinitive" in place.marks and "did" not in place.marks):
            return False
        if "hedge" in place.lead - place.tags_at(-1) and self.tags & {"ends", "takes"}:
            return False  # "they almost took everything"
        if noun is None:
            return False
        if noun.tags & {"rise", "fall"} or ("noun:debt" in noun.tags and "to_me" in self.tags):
            return "to_me" in self.tags
        around = [*reversed(place.behind()), *place.ahead()]
        before = list(takewhile(lambda term: term is not noun, around))
        moved = any(term.tags & {"up", "down", "takes", "ends"} for term in before)
        moved = moved or ("noun:debt" in noun.tags and "adds:debt" in place.lead)
        is_mine = any("my" in term.tags for term in before[-2:]) or noun.text.startswith("my ")
        return moved and is_mine

    def is_a_large_sum(self) -> bool:
        """Unlike "10 pounds", which may be a weight."""
        quantity = self.place.term.quantity
        is_money = self.place.term.has_a_unit() or "money_matter" in self.place.clause.marks
        return is_money and bool(quantity and quantity.number >= _LEAST_SUM)

    def wording(self, rules: AmountWords, *, corrects: bool) -> Wording:
        """An amount is the known thing said anew only if it is named plainly, as the speaker's."""
        place = self.place
        tags = self.tags | self.marks | place.clause.marks & {"changed", "unforeseen", "also"}
        is_left = "left" in tags and not rules.mention_is_some
        wording = Wording(
            is_a_change=is_left
            or {"from", "to"} <= place.lead
            or ("participle" in self.marks and "down" in place.clause.before)
            or bool(tags & {"changed", "unforeseen", "up", "down", "rise", "fall"}),
            is_a_total="in_total" in tags or "in_total" in place.clause.tags,
        )
        wording.is_a_setback = wording.is_a_change and not rules.mention_is_some and "down" in tags
        if rules.needs_owner:
            wording.scope = " ".join(sorted(tags & {"joint", "net"}))
        is_owed = "owed" in tags and not (self.noun or wording.is_a_total)
        if is_owed and ("role" in place.lead or place.tags_at(1) & {"on", "to"}):
            wording.is_narrowed = not (wording.is_a_change or corrects)
            if "it" in place.tags_at(2):  # "I now owe 9k on it"
                wording.doubt = ONLY_A_PART
        if wording.is_a_change or (corrects and "on" not in self.follower | place.tags_at(1)):
            return wording
        names_a_part = bool(self.noun and self.noun.value)
        wording.is_another = "additional" in tags or ("also" in tags and names_a_part)
        rest = tags_of(self.rest)
        is_one = not tags.isdisjoint(("a", "also", "one_of_several"))
        is_numbered = place.clause.previous and "numbered" in place.clause.previous.marks
        is_zero = bool(place.term.quantity and not place.term.quantity.number)
        if not self.field:
            wording.doubt = "it is not said what the figure is for"
        elif "beyond" in tags:
            wording.doubt = "it is not an exact amount"
        elif wording.is_a_total or ("my" in tags and is_zero):
            pass
        elif is_numbered or "brand" in tags or (is_one and not (names_a_part and "my" in tags)):
            wording.doubt = "it may be one of several"
        elif self.noun is place.cue and "saved" in place.lead and tags.isdisjoint(("have", "got")):
            wording.doubt = "it may be only what was added"
        elif rest & _NARROWING or "role" in tags or tags.isdisjoint(("i", "my")):
            wording.doubt = ONLY_A_PART
        return wording

    def sign(self, field: str) -> int:
        """1 or -1 if the amount is a change, and 0 if it is the new value."""
        tags, place = self.tags, self.place
        arrives = "to" in place.lead and (tags.isdisjoint(_FLOWS) or place.lead & {"up", "down"})
        if arrives and "by" not in place.tags_at(-1):
            return 0
        if tags.isdisjoint(_MOVES):
            return 0
        if {f"takes:{field}", "a"} <= place.lead and "my" not in place.lead:
            is_named = (place.tags_at(-1) | place.tags_at(-2)) & {"noun", "verb"}
            if is_named and "a" not in place.tags_at(-1) and tags.isdisjoint(("down", "fall")):
                return 0  # "I took a job that pays 24k"
        if tags & {f"takes:{field}", f"ends:{field}", f"gone:{field}", "down", "fall"}:
            return -1
        is_another = "additional" in self.marks or (self.noun and self.noun.value)
        is_had = "have" in place.lead or (
            place.clause.joint == "and" and "have" in place.clause.before
        )
        if is_had and "more" in tags and tags.isdisjoint(_FLOWS) and is_another:
            return 0  # "I have another 4k in savings" is a second account
        if "owed" in place.lead and "more" in place.tags_at(1) and place.tags_at(2) & {"on"}:
            return 0  # "I owe 4k more on it"
        return 1 if tags & {f"adds:{field}", "up", "rise", "more"} else 0

    def refers_back(self, corrects: bool, has_topic: bool) -> bool:
        """Whether an amount with no field of its own is about the one in hand."""
        lead, tags, term = self.place.lead, self.tags, self.place.term
        if tags & _FLOWS or "gone" in tags:
            return self._moves_it(has_topic)
        if {"from", "to"} <= lead and has_topic and not lead - _BARE - {"amount"}:
            return True
        is_a_gain = {"i", "be", "up"} <= lead and "to" not in lead  # "I am up 21k"
        if is_a_gain or lead - _BARE or self.follower & _ANOTHER_MATTER:
            return False
        is_narrowed = "left" in tags and (
            tags_of(self.rest[:3]) & {"unknown", "reported"} or "to" in self.place.tags_at(2)
        )
        if is_narrowed and "money_matter" not in marks_of(self.rest):
            return False  # "I have nothing left to say"
        goes_on = has_topic and ("now" in tags or bool(term.quantity and term.quantity.period))
        if {"down", "to"} <= lead:
            return True
        if lead & {"have", "got"} or {"i", "be"} <= lead:
            return corrects or goes_on or "left" in tags
        moves_on = has_topic and bool(lead & {"up", "down"})
        return (
            corrects
            or goes_on
            or moves_on
            or bool(lead & {"it", "figure"})
            or ("left" in tags and (has_topic or "it" in tags))
        )

    def _moves_it(self, has_topic: bool) -> bool:
        """Whether what is lost, spent or added is the amount in hand."""
        place, tags, term = self.place, self.tags, self.place.term
        after, then = place.tags_at(1), place.tags_at(2)
        is_all = "stands_alone" in term.tags
        if "it" in place.clause.terms[0].tags and "it" in place.lead and place.lead & _FLOWS:
            return False  # "it took everything in me"
        if "gone" in tags and has_topic and place.lead & {"my", "all"} and self.is_a_large_sum():
            return True  # "the whole 20k is gone"
        if "it" in after and then & {"unknown", "unit"} and place.ahead()[0].text != "it":
            return False  # "I spent all this time"
        if "on" in after and "it" in then and "unknown" in place.tags_at(3):
            return False  # "I lost 60% on that trade"
        if "money_matter" in marks_of(place.ahead()[:3]):
            return "it" in tags or (is_all and "ends" in tags and "my" not in after)
        if after & {"my", "the", "a", "unknown", "role", "unit"}:
            return False  # "I lost all my photos"
        if "share" in term.tags and tags.isdisjoint(("ends", "gone")) and "all" in term.tags:
            return False  # "I took it all in"
        if after & {"on", "link"} and "my" in then:
            return "it" in tags  # not "I lost everything on my laptop"
        return "it" in tags or (is_all and "ends" in tags)

    def check_amount(self) -> None:
        """Raise NoFact if it is not one exact sum of money."""
        place = self.place
        after, quantity = place.tags_at(1), place.term.quantity
        is_money = place.term.has_a_unit()
        is_count = "amount" in place.term.tags and not is_money
        is_few = is_count and quantity and 0 < quantity.number <= _MOST_ACCOUNTS
        if "unit" in after or (is_count and "unknown" in after) or (is_few and "noun" in after):
            raise NoFact("it counts something else")
        is_bounded = "bound" in after or ("bound" in place.lead and "left" not in self.tags)
        if is_bounded or "partly" in place.lead or after & {"unclear", "beyond"}:
            raise NoFact("it is not an exact amount")
        if is_count and "at" in place.tags_at(-1) and quantity and 0 < quantity.number < _OLDEST:
            raise NoFact("it may be an age")
        if "hedge" in place.tags_at(-1) and quantity and quantity.number == 1 and not is_money:
            raise NoFact("it is not quite all")
        starts = "from" in place.lead and "to" not in place.lead and "to" in tags_of(place.ahead())
        if starts or ("to" in after and "amount" in place.tags_at(2)):
            raise NoFact("it is where a change or a range starts")

    def check_field(self, field: str, rules: AmountWords) -> None:
        """Raise NoFact if it is near the field's words without being the field's value."""
        tags, place, lead, after = self.tags, self.place, self.place.lead, self.place.tags_at(1)
        is_paid = rules.is_paid and "outgoing" in tags
        if ("rise" in tags or "fall" in tags) and place.tags_at(-1) & {"at", "on"}:
            raise NoFact("it is not the size of the change")  # "a pay cut at 95k"
        goes_on = "unknown" in self.follower and not self.rest[0].text.endswith("ing")
        if goes_on and "share" in place.term.tags and self.noun and "ends" not in tags:
            raise NoFact("it is part of a longer phrase")
        is_whole = "share" in place.term.tags and place.term.quantity == _WHOLE
        if is_whole and place.tags_at(-1) & _PREPOSITIONS:
            raise NoFact("it is not what was moved")  # "I was drained from all this"
        if "one_payment" in self.marks and "ends" in tags:
            raise NoFact("it is one payment")
        if "owed" in lead and "side" not in lead and "from" not in self.follower:
            tags -= {"side"}  # "I owe 7k in taxes"
        if "side" in tags and not ("share" in place.term.tags and "my" in after and "ends" in tags):
            raise NoFact(f"it is only a part of {field}")
        if tags & _FLOWS and not (is_paid or any(f"{flow}:{field}" in tags for flow in _FLOWS)):
            raise NoFact(f"its verb does not apply to {field}")
        is_bare = lead.isdisjoint(("i", "have", "be", "noun", "verb")) and tags.isdisjoint(_FLOWS)
        if is_bare and place.ahead()[:1] and place.ahead()[0].text in ("to", "towards", "into"):
            raise NoFact("it is a payment")  # "500 to savings"
        is_taken_from = "from" in after or ("of" in after and rules.needs_owner)
        if (
            is_taken_from
            and "my" in place.tags_at(2)
            and f"noun:{field}" in place.tags_at(3)
            and tags.isdisjoint(_MOVES)
        ):
            raise NoFact(f"it is only a part of {field}")  # "that is 300 from my savings"
        is_its_source = "from" in after and self.noun and self.noun.start > place.term.start
        if "adds" in tags and (is_its_source or ("of" in after and "my" in place.tags_at(2))):
            raise NoFact("it is moved within the same field")
        if (
            rules.is_paid
            and not is_paid
            and lead
            and self.noun
            and self.noun.text.startswith("for ")
        ):
            raise NoFact(f"it is not said to be paid as {field}")
        if self.noun and "needs_rate" in self.noun.tags:
            self._check_rate(field)
        if place.cue and place.cue.field != field and "verb" in place.cue.tags:
            raise NoFact("its words name two fields")
        if rules.needs_owner and "the" in lead and not lead & {"i", "my", "correction", "modifier"}:
            raise NoFact(f"it is not said to be the speaker's {field}")
        remark = {"be", "was", "intent", *(["unknown"] if "a" in lead else [])}
        is_remark = self.follower & remark and not self.rest[0].text.endswith("ing")
        if is_remark and lead.isdisjoint(("i", "my", "there", "be", "have", "got")):
            raise NoFact("it is the subject of a remark")
        if "intent" in self.follower and self.rest[0].text in ("would", "will"):
            raise NoFact("it is a plan or a wish")
        is_placed = self.rest and (self.follower & {"unknown", "side"} or self.rest[0].text == "in")
        is_placed = is_placed and "link" in after | place.tags_at(2) and tags.isdisjoint(_FLOWS)
        if is_placed and "owed" not in lead and "side" in tags_of(self.rest[:4]):
            raise NoFact(f"it is held apart from {field}")  # "10k saved in my work's pension"
        if [term.text for term in (*place.behind()[:1], place.term)] == ["for", "zero"]:
            raise NoFact("it is a figure of speech")  # "I am paid for nothing"
        if "saved" in lead and after & {"on", "by"}:
            raise NoFact("it is a discount")
        is_timed = "link" in after and rules.needs_owner and "unit" in place.tags_at(3)
        is_timed = is_timed and place.ahead()[0].text == "in" and "amount" in place.tags_at(2)
        is_saved = "saved" in lead and "span" in place.clause.tags
        if (is_timed and not tags & _MOVES) or (is_saved and "more" not in tags):
            raise NoFact("it covers only a period")

    def _check_rate(self, field: str) -> None:
        quantity = self.place.term.quantity
        if not (self.period or (quantity and quantity.period)) or self.follower & _QUALIFIERS:
            raise NoFact(f"it is not said to be the regular {field}")


def phrase_at(place: Place) -> Phrase:
    """Joins the lead to what completes the amount: "20k … left in my savings"."""
    tail, complement = _tail(place)
    tags, marks, cue, period = set(place.lead), place.marks, place.cue, place.period
    if tail:
        after, marks = tags_of(tail), marks | marks_of(tail)
        tags |= after & _TELLING
        if "from" in after or "to" in after:
            tags -= {"up", "down"} - place.lead  # "now 60k, up from 50k"
        if "period" in after and not period:
            period = next(term.value for term in tail if "period" in term.tags)
    if "now" in place.clause.tags:
        tags.add("now")
    follower: frozenset[str] = frozenset()
    if rest := place.ahead()[len(tail) :]:
        follower = rest[0].tags
        is_beside = complement and rest[0].text.startswith("on top")  # "6k debt on top of rent"
        if not is_beside and not (tail and "net" in tail[-1].marks):
            tags |= follower & {"side", "outgoing"}
        verbs = (term.tags for term in rest if "gone" in term.tags or not term.tags & _AUXILIARIES)
        if "gone" in (said := next(verbs, frozenset[str]())):  # "half of it has gone"
            tags |= {tag for tag in said if tag.startswith("gone")}
            follower = said
    noun = complement or (cue if cue and cue.tags & _COMPLEMENTS else None)
    named_by = complement or cue
    field = named_by.field if named_by else _weak_field(place, period)
    if (
        complement
        and "weak_verb" in tags
        and not tags & {f"weak_verb:{field}", f"takes:{field}", "have", "got", "at"}
    ):
        tags.add("side")  # "I get 800 in rent"
    return Phrase(place, frozenset(tags), marks, field, noun, period, follower, rest)


def _tail(place: Place) -> tuple[list[Term], Term | None]:
    """The terms that complete the amount, and the one among them that names its field."""
    tail: list[Term] = []
    complement: Term | None = None
    if not (ahead := place.ahead()):
        return tail, None
    if place.cue and "noun" in place.tags_at(1) and "amount" in place.tags_at(2):
        return tail, None  # "income 70k savings 9k"
    spent = bool(place.lead & {"takes", "ends"}) and bool(place.cue or "it" in place.lead)
    if "share" in place.term.tags and "my" in place.tags_at(1):
        spent = False  # "medical bills ate all our savings"
    for term in ahead:
        if term.tags & _COMPLEMENTS and (complement is None or complement.field == term.field):
            is_a_rate = bool(place.term.quantity and place.term.quantity.period)
            if spent or (is_a_rate and term.text == "cash"):  # "I spent it all on rent"
                break
            complement = term if complement is None or term.value else complement
        elif not term.tags & _BETWEEN or (complement and not term.tags & {"period", "hedge"}):
            break
        spent = spent or ("it" in term.tags and bool(place.lead & {"takes", "ends"}))
        tail.append(term)
        is_net = "net" in term.marks and "filler" in term.tags
        if is_net and place.cue and "link" in place.tags_at(len(tail) + 1):
            break  # "after deductions for my pension"
    return tail, complement


def _weak_field(place: Place, period: str) -> str:
    """Words such as "I get" and "I am on" name a field only before a rate or a round sum."""
    quantity = place.term.quantity
    if quantity is None or place.lead & _FLOWS or place.lead & {"outgoing", "have"}:
        return ""
    if place.tags_at(1) & {"from", "on", "link", "unknown"} and "aside" not in place.tags_at(1):
        return ""
    before = next((term for term in place.behind() if term.tags.isdisjoint(_ASIDES)), place.term)
    if "at" in before.tags and not (place.has_fact or place.lead & {"i", "be", "status", "now"}):
        return ""  # "estimated at 9k a year"
    is_on = "on" in before.tags and not place.has_fact
    is_sum = is_on and (quantity.scaled or quantity.number >= _ROUND_SUM)
    if not (quantity.period or period or is_sum):
        return ""
    return next((tag.partition(":")[2] for tag in sorted(place.lead) if "weak_verb:" in tag), "")
