"""The hunts stream: its records, its decoded events and the `detail` of its alerts."""

from typing import Annotated, Literal, NotRequired, TypedDict

import msgspec
from msgspec import Meta

from crosswire.schemas.events import LONGEST_NAME, Event, Name, Time

Because = Literal["evidence", "match_ended", "expired", "reprocessed"]
"""Why a case was resolved."""

EvidenceState = Literal["UNVERIFIED", "VERIFIED", "CONTESTED"]
Audience = Literal["players", "server"]

NAME = f"a name of 1 to {LONGEST_NAME:,} characters, or a number"
_Label = Annotated[
    Annotated[str, Meta(max_length=LONGEST_NAME)] | int | float | None, Meta(description=NAME)
]


class HuntsRecord(msgspec.Struct, gc=False):
    """Something that happened in a match. `kind` says which of the other fields apply."""

    match: Name
    time: Time
    kind: Annotated[
        str,
        Meta(
            description="one of match_started, hunt_started, observation, hunt_ended, evidence, "
            "match_ended"
        ),
    ]
    id: _Label = None
    entity: Annotated[str | None, Meta(description="an entity that the rules list")] = None
    hunt: _Label = None
    witness: _Label = None
    speed: Annotated[float | str | None, Meta(description="a number, or a word such as slow")] = (
        None
    )
    aggression: Annotated[
        float | str | None, Meta(description="a number from 0 to 1, or a word such as low")
    ] = None
    targeting: Annotated[bool | int | str | None, Meta(description="true or false")] = None
    visibility: Annotated[str | None, Meta(description="a word such as flickering")] = None
    type: Annotated[str | None, Meta(description="a type of equipment, such as prism")] = None
    reading: Annotated[
        float | str | None, Meta(description="what the equipment showed: a word or a number")
    ] = None
    player: _Label = None
    authoritative: Annotated[bool | int | str | None, Meta(description="true or false")] = None


class MatchStarted(Event):
    entity: str | None


class HuntStarted(Event):
    hunt: str


class Observation(Event):
    hunt: str
    witness: str
    speed: float
    aggression: float
    targeting: bool | None
    visibility: str | None


class AuthoritativeObservation(Observation):
    """What the game itself measured. It overrules the witnesses."""


class HuntEnded(Event):
    hunt: str


class Evidence(Event):
    type: str
    reading: str | float
    player: str | None


class MatchEnded(Event):
    pass


class HuntDetail(TypedDict):
    """How the entity behaved in a hunt. `witnesses` counts those who agree on the category."""

    audience: Audience
    hunt: str
    category: str
    inconclusive: bool
    traits: list[str]
    witnesses: int
    votes: dict[str, int]


class EvidenceDetail(TypedDict):
    """A reading's state, the hunts that decide it, and who agrees on the last of them."""

    audience: Audience
    evidence: str
    equipment: str
    equipment_claim: str
    player: str | None
    state: EvidenceState
    trust: str
    hunts: list[str]
    witnesses: int
    observed_behavior: str


class ConflictDetail(EvidenceDetail):
    """A contested reading, with the text that a game shows."""

    conflict_type: str
    conclusion: str
    conflict_reason: str
    because: NotRequired[Because]
