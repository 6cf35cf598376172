"""The words around an amount: which field they name, and whether they set it or change it."""

import msgspec

from crosswire.agents.finance.sentences.lexicon import Term
from crosswire.agents.finance.sentences.reading import NoFact, Place
from crosswire.schemas.finance_rules import AmountWords

_CUES = frozenset({"noun", "holding", "rise", "fall"})
_BETWEEN = frozenset(
    {"link", "on", "to", "from", "at", "my", "the", "a", "modifier", "hedge", "filler", "now"}
    | {"period", "left", "more", "it", "up", "down", "in_total", "all", "correction", "aside"}
)
_TELLING = frozenset({"my", "more", "it", "up", "down", "left", "side", "outgoing", "gone"})
_FLOWS = frozenset({"adds", "takes", "ends"})
_BARE = frozenset(
    {"i", "it", "be", "was", "filler", "now", "recent", "correction", "hedge", "in_total", "have"}
    | {"at", "to", "up", "down", "by", "from", "period", "left", "not", "the", "figure", "got"}
    | {"modifier", "aside", "link", "my", "more"}
)


class Phrase(msgspec.Struct, gc=False):
    place: Place
    tags: frozenset[str]
    """The word classes that lead up to the amount, and those that complete it."""
    field: str
    noun: Term | None
    period: str
    follower: frozenset[str]
    """The classes of the first word after the phrase."""

    @property
    def is_mine(self) -> bool:
        """The thing is the speaker's, whoever acts on it: "a scam took half my savings"."""
        return bool(self.noun) and "my" in self.tags and "my" not in self.place.lead

    def sign(self, field: str) -> int:
        """1 or -1 if the amount is a change, and 0 if it is the new value."""
        tags, place = self.tags, self.place
        if "to" in place.lead and not tags & _FLOWS and "by" not in place.tags_at(-1):
            return 0
        if tags & {f"takes:{field}", f"ends:{field}", f"gone:{field}", "down", "fall"}:
            return -1
        return 1 if tags & {f"adds:{field}", "up", "rise", "more"} else 0

    def refers_back(self, corrects: bool, has_topic: bool) -> bool:
        """Whether an amount with no field of its own is about the one in hand."""
        lead, tags = self.place.lead, self.tags
        if tags & _FLOWS or "gone" in tags:
            return "it" in tags or "all" in self.place.term.tags
        if lead - _BARE or self.follower & {"unknown", "role", "person", "unit", "child"}:
            return False
        if lead & {"have", "got"} or {"i", "be"} <= lead:
            return "left" in tags or {"down", "to"} <= lead or (has_topic and "now" in tags)
        return corrects or bool(lead & {"it", "figure"}) or (has_topic and "now" in tags)

    def check(self, field: str, rules: AmountWords) -> None:
        """Raise NoFact if the amount is near the field's words without being its value."""
        tags, place, lead = self.tags, self.place, self.place.lead
        after, quantity = place.tags_at(1), place.term.quantity
        is_count = quantity and not (quantity.currency or quantity.scaled or quantity.period)
        if "unit" in after or (is_count and "amount" in place.term.tags and "unknown" in after):
            raise NoFact("it counts something else")
        if "bound" in lead or "partly" in lead or "unclear" in after:
            raise NoFact("it is not an exact amount")
        if "to" in after and "amount" in place.tags_at(2):
            raise NoFact("it is where a change or a range starts")
        if "side" in tags:
            raise NoFact(f"it is only a part of {field}")
        if tags & _FLOWS and not any(f"{flow}:{field}" in tags for flow in _FLOWS):
            if not (rules.is_paid and "outgoing" in tags):
                raise NoFact(f"its verb does not apply to {field}")
        cue = place.cue
        if cue and cue.field != field and "verb" in cue.tags:
            raise NoFact("its words name two fields")
        if "the" in lead and rules.needs_owner and not lead & {"i", "my", "correction", "modifier"}:
            raise NoFact(f"it is not said to be the speaker's {field}")
        if not lead & {"i", "my", "there", "be"} and "be" in self.follower:
            raise NoFact("it is the subject of a remark")
        if cue and "verb" in cue.tags and not self.noun and not rules.is_paid:
            self._check_verb(after)

    def _check_verb(self, after: frozenset[str]) -> None:
        """ "I saved 200 on the flights", "I made 5k this month"."""
        if "saving_on" in self.place.lead and after & {"on", "by"}:
            raise NoFact("it is a discount")
        if "span" in self.place.clause.tags and "saving_on" in self.place.lead:
            if "more" not in self.tags:
                raise NoFact("it covers only a period")


def phrase_at(place: Place) -> Phrase:
    tags, period, cue = set(place.lead), place.period, place.cue
    complement: Term | None = None
    follower: frozenset[str] = frozenset()
    crossed = False
    for term in place.ahead():
        if term.tags & _CUES and (complement is None or complement.field == term.field):
            if complement is None or term.value:
                complement = term
            tags |= term.tags & {"rise", "fall"}
        elif not term.tags & _BETWEEN or (complement and not term.tags & {"period", "hedge"}):
            follower = term.tags
            tags |= term.tags & {"side", "outgoing", "gone"}
            tags |= {tag for tag in term.tags if tag.startswith("gone:")}
            break
        elif "period" in term.tags:
            period = period or term.value
        else:
            crossed = crossed or bool(term.tags & {"from", "to"})
            tags |= term.tags & (_TELLING | {"now"}) - ({"up", "down"} if crossed else set())
    if "now" in place.clause.tags:
        tags.add("now")
    noun = complement or (cue if cue and cue.tags & _CUES else None)
    field = (complement or cue or Term("", frozenset())).field or _weak_field(place, period)
    if complement and "weak_verb" in tags and not tags & {f"weak_verb:{field}", "have", "got"}:
        tags.add("side")
    return Phrase(place, frozenset(tags), field, noun, period, follower)


def _weak_field(place: Place, period: str) -> str:
    """ "I get" and "I am on" name a field only before a rate or a round sum."""
    quantity = place.term.quantity
    if quantity is None or place.lead & _FLOWS or place.lead & {"outgoing", "have"}:
        return ""
    if place.tags_at(1) & {"from", "on", "link", "unknown"} and "aside" not in place.tags_at(1):
        return ""
    is_sum = "on" in place.lead and (quantity.scaled or quantity.number >= 10_000)
    if not (quantity.period or period or is_sum):
        return ""
    return next((tag.partition(":")[2] for tag in sorted(place.lead) if "weak_verb:" in tag), "")
