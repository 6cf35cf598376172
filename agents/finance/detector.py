"""Applies a person's statements to what is known of them, and forgets them on request."""

from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from crosswire.agents import Context, Detector, KeyedState, Outcome
from crosswire.agents.finance import alerts
from crosswire.agents.finance.alerts import Conflict
from crosswire.agents.finance.amounts import AmountReader, as_exact
from crosswire.agents.finance.changes import Change, compare, merge, total
from crosswire.agents.finance.config import FinanceRules, SentenceRules
from crosswire.agents.finance.decline import DeclineWatch
from crosswire.agents.finance.description import describe
from crosswire.agents.finance.events import (
    MOST_FACTS,
    MOST_PARTS,
    SOME,
    Claim,
    ConflictDetail,
    DeclineDetail,
    EmergencyDetail,
    Forget,
    ForgottenDetail,
    Parts,
    Statement,
    StatementWithClaims,
    UserStateRecord,
    Value,
)
from crosswire.agents.finance.extracted import read_extracted
from crosswire.agents.finance.fields import Fields
from crosswire.agents.finance.forgetting import forget
from crosswire.agents.finance.presumptions import Presumptions
from crosswire.agents.finance.sentences.checks import check_sentence_rules
from crosswire.agents.finance.state import PERSON, Fact, Person, Question, from_format_1
from crosswire.agents.finance.trail import Trail
from crosswire.agents.finance.transitions import TYPO, Row, Transitions, Why
from crosswire.schemas.decoding import RecordDecoder
from crosswire.schemas.events import Choices, name_of
from crosswire.schemas.refusal import Refusal
from crosswire.schemas.times import DAY, HOUR, TimeReader, format_time

if TYPE_CHECKING:
    from crosswire.agents.finance.sentences.extractor import Extractor

_RECORDS = RecordDecoder(UserStateRecord, float_hook=Decimal)
_FORGET = Choices("forget", {"true": True, "false": False, "yes": True, "no": False})
_NO_CLAIMS: Mapping[str, Claim] = {}
_YES_AND_NO = ((SOME, 0), (0, SOME))


class FinanceDetector(Detector[Statement | Forget]):
    rules: FinanceRules
    rules_type = FinanceRules
    record_type = UserStateRecord
    detail_types = (ConflictDetail, EmergencyDetail, DeclineDetail, ForgottenDetail)
    row_format = 2

    def __init__(self, rules: FinanceRules, times: TimeReader) -> None:
        super().__init__(rules, times)
        self._amounts = AmountReader(rules.amounts)
        self._fields = Fields(rules, self._amounts)
        self._transitions = Transitions(rules.transitions, self._fields)
        self._presumptions = Presumptions(rules.presumed, self._fields)
        if rules.sentences:
            check_sentence_rules(rules.sentences, self._fields)
        self._extractor: Extractor | None = None
        self._declines: DeclineWatch | None = None
        if decline := rules.gradual_decline:
            setting = "finance.gradual_decline.fields"
            watched = {self._fields.find_for(setting, name)[0] for name in decline.fields}
            self._declines = DeclineWatch(decline, watched)

    def decode(self, raw: bytes) -> Statement | Forget:
        record = _RECORDS.decode(raw)
        user = record.user if type(record.user) is str else name_of(record.user)
        time = self.times.read(record.time)
        id = record.id if type(record.id) is str else name_of(record.id)
        if record.forget and (record.forget is True or _FORGET.read(record.forget)):
            return Forget(user, time, id)
        facts = self._fields.read(record.facts) if record.facts else {}
        if record.extracted:
            event = StatementWithClaims(user, time, id, facts, record.text or "")
            is_trusted = self.rules.unconfirmed_change.trusts_model
            vars(event)["claims"] = read_extracted(
                record.extracted, event.text, self._fields, self._amounts, is_trusted=is_trusted
            )
            return event
        if record.facts is None and record.text is None and record.forget is None:
            raise Refusal("record", "one of facts, text and forget", "none of them")
        return Statement(user, time, id, facts, record.text or "")

    def process(self, event: Statement | Forget, ctx: Context) -> Outcome:
        rows = ctx.state
        person = rows.get(PERSON) or Person({}, Trail())
        if not isinstance(event, Statement):
            return forget(event, person, rows, ctx)
        trail, forgotten = person.trail, person.forgotten
        if forgotten and (event.time < forgotten.time or trail.was_erased(event, rows)):
            if ctx.why:
                ctx.why(f"ignored: forgotten as of {format_time(forgotten.time)}")
            return "late"
        is_new = trail.add(event, rows)
        # With no id, an equal event may be a change back, so each of its facts is judged.
        if not is_new and (event.id != event.digest or (event.text and event.time < trail.latest)):
            if ctx.why:
                ctx.why("this event has already been applied")
            return "duplicate"
        if event.text and self.rules.sentences:
            outcome = self._process_text(event, is_new, self.rules.sentences, person, ctx)
        else:
            outcome = self._apply(event, is_new, event.facts, _NO_CLAIMS, person, ctx)
        if is_new or outcome != "duplicate":
            rows.put(PERSON, person)
        return outcome

    def describe(self, rows: KeyedState) -> dict[str, Any]:
        return describe(rows)

    def was_erased(self, rows: KeyedState) -> bool:
        return bool((person := rows.get(PERSON)) and person.forgotten)

    def migrate(self, state: str, value: Any, row_format: int) -> Any:
        return from_format_1(value) if state == "person" else value

    def _process_text(
        self, event: Statement, is_new: bool, rules: SentenceRules, person: Person, ctx: Context
    ) -> Outcome:
        if self._extractor is None:  # slow to build, and many streams carry no text
            from crosswire.agents.finance.sentences.extractor import Extractor

            self._extractor = Extractor(rules, self._fields, self._amounts)
        if person.question and not is_new and person.question.event == event.id:
            return "duplicate"
        question, person.question = person.question, None
        read = self._extractor.extract(event.text, person, question, ctx.why)
        claims = read.claims
        if isinstance(event, StatementWithClaims) and not read.is_an_answer:
            claims = vars(event)["claims"] | claims
        if not (claims or event.facts):
            return "unparsed" if read.notable else "applied"
        stated: dict[str, Value | None] = {}
        for field, claim in claims.items():
            stated[field] = claim.value
            if ctx.why:
                overridden = ", but `facts` overrides it" * (event.facts.get(field) is not None)
                ctx.why(f"text: “{claim.quote}” gives {field} {total(claim.value)}{overridden}")
        is_unparsed = read.notable and not claims
        if event.facts:
            given = {field: value for field, value in event.facts.items() if value is not None}
            stated, is_unparsed = event.facts | stated | given, is_unparsed and not given
            claims = {field: claim for field, claim in claims.items() if field not in given}
        unconfirmed = {}
        for field, claim in claims.items():
            if claim.is_news and (
                (known := person.facts.get(field)) is None or known.value is None
            ):
                is_presumed = self._presume(event, field, person.facts, ctx.why)
                if claim.doubt and is_presumed:
                    unconfirmed[field] = known
                elif claim.doubt or (claim.is_classified and not is_presumed):
                    del stated[field]  # as a first value it would stand, and hide the real thing
        outcome = self._apply(event, is_new, stated, claims, person, ctx) if stated else "applied"
        for field, known in unconfirmed.items():  # what was presumed served only to ask
            del person.facts[field]
            if known:
                person.facts[field] = known
        return "unparsed" if outcome == "applied" and is_unparsed else outcome

    def _presume(self, event: Statement, field: str, facts: dict[str, Fact], why: Why) -> bool:
        has_room = field in facts or len(facts) < MOST_FACTS
        if not (has_room and (presumed := self._presumptions.before(event, field, facts))):
            return False
        facts[field] = presumed
        if why:
            why(f"{field}: never stated, and presumed to have been {presumed.value}")
        return True

    def _apply(
        self,
        event: Statement,
        is_new: bool,
        stated: dict[str, Value | None],
        claims: Mapping[str, Claim],
        person: Person,
        ctx: Context,
    ) -> Outcome:
        facts, time, why = person.facts, event.time, ctx.why
        if time.is_integer():
            time = int(time)
        passed_over: Outcome = "applied"
        applied = False
        conflicts = []
        for field, value in stated.items():
            fact = facts.get(field)
            claim = claims.get(field) if claims else None
            if fact is None:
                _add_first(
                    person, field, Fact(value, time, event.id, claim.scope if claim else ""), why
                )
                applied = True
                continue
            if value is None:
                if why:
                    why(f"{field}: not asked, so it stays as it is")
                continue
            if time > fact.time or fact.value is None:
                pass
            elif time == fact.time and event.digest == person.event_of(fact):
                if why:
                    why(f"{field}: this event has already been applied")
                passed_over = "duplicate"
                continue
            elif time < fact.time:
                is_news = is_new and person.trail.covers(time)
                if not (is_news and self._overtakes(field, person, value, claim, ctx)):
                    if why:
                        why(f"{field}: late, since it was last stated at {format_time(fact.time)}")
                    passed_over = "late" if passed_over != "duplicate" else passed_over
                    continue
            applied = True
            if value != fact.value:
                standing = (
                    value
                    if type(fact.value) is int is type(value)
                    else _merged(field, fact.value, value)
                )
                conflict = self._judge(field, person, standing, time, claim, why)
                if conflict and claim and claim.doubt and self._is_large(conflict):
                    self._ask(conflict, claim, person, ctx)
                    continue
                if fact.value is not None and not (claim and claim.mends_a_typo):
                    fact.has_changed = True
                fact.value = standing
                if conflict:
                    conflicts.append(conflict)
            elif why:
                why(f"{field}: unchanged at {total(value)}")
            fact.time = time
            fact.event = event.id
            fact.scope = claim.scope if claim else ""
            facts[field] = facts.pop(field)
        if (
            person.question
            and person.question.event != event.id
            and person.question.field in stated
        ):
            person.question = None
        if conflicts:
            self._raise(conflicts, time, ctx)
        return "applied" if applied else passed_over

    def _judge(
        self,
        field: str,
        person: Person,
        standing: Value,
        time: float,
        claim: Claim | None,
        why: Why,
    ) -> Conflict | None:
        fact = person.facts[field]
        known = fact.value
        change: Change | None = None
        if known is not None:
            change = None if claim and claim.completes else compare(field, known, standing)
        elif time >= fact.time and (change := compare(field, self._fields.none(field), standing)):
            change.skipped = True
        if change is None:
            if why:
                why(f"{field}: {total(standing)} is a first statement or an unchanged total")
            return None
        if not change.numbers and (known, standing) in _YES_AND_NO:
            change.is_yes_or_no = self._fields.find(field)[1].kind == "any"
        if claim:
            change.bound = claim.bound
        if claim and claim.mends_a_typo and change.numbers and not change.new_parts:
            row: Row | None = TYPO
            if why:
                why(f"{field}: the earlier figure was a typo, so it is a minor value_update")
        else:
            row = self._transitions.decide(change, why)
        replaced = person.event_of(fact)
        return Conflict(change, row, replaced, claim.quote if claim else "") if row else None

    def _overtakes(
        self, field: str, person: Person, stated: Value, claim: Claim | None, ctx: Context
    ) -> bool:
        """Whether a late fact is applied even so. If it is an emergency and is not, say that.

        The known fact may have come from a clock that is ahead. Within what a clock can be off by,
        a chat message or an emergency is therefore taken in the order in which it arrived.
        """
        time, fact = ctx.event.time, person.facts[field]
        conflict = self._judge(field, person, merge(fact.value, stated), time, claim, None)
        is_severe = conflict is not None and conflict.row.type == "severity_conflict"
        if not is_severe and claim is None:
            return False
        leeway = DAY if self._is_a_date(fact.time) or self._is_a_date(time) else HOUR
        if fact.time - time <= leeway:
            return True
        if conflict and is_severe and not (claim and claim.doubt):
            alerts.note_late(ctx, conflict, fact.time)
        return False

    def _is_a_date(self, time: float) -> bool:
        moment = datetime.fromtimestamp(time, self.times.zone)
        return not (moment.hour or moment.minute or moment.second or moment.microsecond)

    def _is_large(self, conflict: Conflict) -> bool:
        if conflict.row.type == "severity_conflict":
            return True
        if conflict.change.new_parts or not (numbers := conflict.change.numbers):
            return False
        previous, current = numbers
        least = as_exact(self.rules.unconfirmed_change.differs_by)
        return max(current - previous, previous - current) * 100 >= least * previous

    def _ask(self, conflict: Conflict, claim: Claim, person: Person, ctx: Context) -> None:
        """A yes can answer only one question, so a message's first is the one that is kept."""
        field = conflict.change.field
        if ctx.why:
            ctx.why(f"unconfirmed_change: {claim.doubt}, so {field} stays as it is")
        alerts.note_unconfirmed(ctx, conflict, claim.doubt)
        person.question = person.question or Question(field, claim.value, claim.quote, ctx.event.id)

    def _raise(self, conflicts: list[Conflict], time: float, ctx: Context) -> None:
        is_severe = False
        for conflict in conflicts:
            alerts.note_conflict(ctx, conflict)
            is_severe = is_severe or conflict.row.type == "severity_conflict"
        if (emergency := self.rules.financial_emergency) and is_severe:
            alerts.note_emergency(ctx, conflicts, emergency.first)
        elif emergency and ctx.why:
            ctx.why("financial_emergency: the event has no severity conflict")
        if (watch := self._declines) is None:
            return
        for conflict in conflicts:
            change, replaced = conflict.change, conflict.replaced
            if change.field in watch.fields and conflict.row is not TYPO:
                severe = conflict.row.type == "severity_conflict"
                if decline := watch.follow(change, severe, replaced, time, ctx.state, ctx.why):
                    alerts.note_decline(ctx, conflict, decline, watch.days)


def _add_first(person: Person, field: str, fact: Fact, why: Why) -> None:
    facts, person.first_event = person.facts, person.first_event or fact.event
    if fact.event == person.first_event:
        fact.event = ""
    if len(facts) >= MOST_FACTS:
        raise Refusal(f"facts.{field}", f"at most {MOST_FACTS} fields for a person", "one more")
    facts[field] = fact
    if why:
        said = "skipped" if fact.value is None else f"{total(fact.value)} is a first statement"
        why(f"{field}: {said}, which raises nothing")


def _merged(field: str, known: Value | None, stated: Value) -> Value:
    standing = merge(known, stated)
    if isinstance(standing, Parts) and len(standing.by_name) > MOST_PARTS:
        expected = f"at most {MOST_PARTS} parts, with those already known"
        raise Refusal(f"facts.{field}", expected, f"{len(standing.by_name)}")
    return standing
