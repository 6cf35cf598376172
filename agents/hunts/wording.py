"""The sentences of alerts. Nothing here is given the entity, so none can name it."""

import msgspec

from crosswire.agents.hunts.checks import INCONCLUSIVE
from crosswire.agents.hunts.claims import BehaviorClaim, Claim, EffectClaim
from crosswire.agents.hunts.events import EvidenceState
from crosswire.agents.hunts.votes import Finding

_COUNTS = {1: "one witness", 2: "two witnesses", 3: "three witnesses", 4: "four witnesses"}


class Grounds(msgspec.Struct, frozen=True, gc=False):
    """What a state rests on. `finding` and `observed` are those of the last of `hunts`."""

    hunts: list[str]
    events: list[str]
    finding: Finding | None
    observed: str


def hunt_reason(name: str, finding: Finding, before: str | None) -> str:
    verdict = f"was {finding.category}"
    if before:
        verdict = f"now counts as {finding.category}, not {before}"
    if finding.category != INCONCLUSIVE:
        return f"Hunt {name} {verdict}: {_who(finding)} saw {', '.join(finding.traits) or 'it'}."
    if finding.votes:
        return f"Hunt {name} {verdict}: the votes are tied ({votes_in_words(finding)})."
    return f"Hunt {name} {verdict}: nobody reported on it."


def evidence_reason(
    name: str, reading: str, claim: Claim, state: EvidenceState, grounds: Grounds
) -> str:
    showed = f"{name} showed {reading}"
    if isinstance(claim, BehaviorClaim):
        if grounds.finding is None:
            return f"{showed}, and no hunt now matches or contradicts it."
        saw, found = f"{_who(grounds.finding)} saw {grounds.observed}", grounds.finding.category
        if state == "VERIFIED":
            return f"{showed}, and {saw}."
        if state == "UNVERIFIED":
            return f"{showed}, and {saw}, which fits, but it takes more witnesses to verify it."
        if found in grounds.observed:
            return f"{showed}, but {saw}."
        # Traits alone can seem to bear the reading out: a slow, aggressive pursuit is territorial.
        return f"{showed}, but {saw}, which counts as {found}, not {claim.category}."
    if isinstance(claim, EffectClaim) and state != "UNVERIFIED":
        return f"{showed}, which this entity {'can' if state == 'VERIFIED' else 'cannot'} cause."
    return f"{name} now shows {reading}, and the earlier verdict no longer applies."


def votes_in_words(finding: Finding) -> str:
    return ", ".join(f"{count} {category}" for category, count in finding.votes.items())


def _who(finding: Finding) -> str:
    if finding.by_authority:
        return "the server"
    return _COUNTS.get(finding.witnesses) or f"{finding.witnesses:,} witnesses"
