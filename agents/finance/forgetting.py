"""Erasing a person."""

from crosswire.agents.detector import Outcome
from crosswire.agents.finance.state import PERSON, Forgotten, Person, with_digest
from crosswire.agents.report import Report
from crosswire.schemas.user_states import Forget
from crosswire.streams.rows import Rows


def forget(event: Forget, person: Person, rows: Rows, report: Report) -> Outcome:
    """Leave only what keeps a redelivered event from bringing the person back."""
    times = [fact.time for fact in person.facts.values()]
    if person.newest_message is not None:
        times.append(person.newest_message)
    digests = ""
    if earlier := person.forgotten:
        # With no id, a second request at one time is a repeat only if nothing came between.
        asked_anew = event.id == event.digest and event.time in times
        if event.time < earlier.time or (event.digest in earlier.digests and not asked_anew):
            if report.why:
                report.why("user_forgotten: this request, or a later one, was already met")
            return "late" if event.time < earlier.time else "duplicate"
        if event.time == earlier.time:
            digests = earlier.digests
        if earlier.erased_through is not None:
            times.append(earlier.erased_through)
    digest = event.digest
    if digest in digests:
        event.digest += " again"  # the count that keeps alert ids apart was erased
    reason = "This person asked to be forgotten; erase what you hold on them."
    report.note("notice", "user_forgotten", "info", reason, (), {})
    event.digest = digest
    if report.why:
        report.why(f"user_forgotten: {len(person.facts)} fields are erased")
    rows.clear()
    erased_through = max((time for time in times if time >= event.time), default=None)
    forgotten = Forgotten(event.id, event.time, with_digest(digests, digest), erased_through)
    rows.put(PERSON, Person({}, forgotten=forgotten))
    return "applied"
