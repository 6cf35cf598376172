"""The `detail` of the constraints detector's alerts."""

from typing import Final, Literal, NotRequired, TypedDict

from crosswire.schemas.alerts import Severity

Because = Literal["evidence", "resolution", "reprocessed"]
"""Why a case was resolved."""

LINT_CODE: Final = "CONS-005"

ConflictType = Literal[
    "direct_contradiction",
    "temporal_evolution",
    "temporal_regression",
    "scope_conflict",
    "conditional_conflict",
    "potential_conflict",
]
"""A pair has the first that fits, and a proposal's conflicts are raised in this order."""

Advice = Literal["supersede", "keep-old", "merge", "prompt-user"]
RuleStatus = Literal[
    "active",
    "pending",
    "duplicate",
    "superseded",
    "rejected",
    "merged",
    "retracted",
    "skipped",
    "replaced",
]


class ClauseDetail(TypedDict):
    action: str
    polarity: str
    subject: str
    context: str


class EvidenceDetail(TypedDict):
    id: str
    timestamp: str | None
    raw_confidence: float | None
    recency_weight: NotRequired[float]
    weighted_confidence: NotRequired[float]


class RuleNotes(TypedDict, total=False):
    """What decisions have left on a rule."""

    superseded_by: str
    superseded_at: str
    supersedes: str
    supersession_note: str
    scope_note: str
    merged_into: str
    merged_from: list[str]
    approved_at: str
    approved_by: str
    removed_at: str
    removed_by: str
    removal_note: str


class RuleDetail(RuleNotes):
    """A rule. As one side of a conflict, it also has its clauses and its weights."""

    id: str
    version: str
    text: str
    scope: str
    status: RuleStatus
    severity: Severity
    anti_pattern: bool
    date: str
    confidence: float
    frequency: int
    evidence: list[EvidenceDetail]
    clauses: NotRequired[list[ClauseDetail]]
    recency_weight: NotRequired[float]
    weighted_confidence: NotRequired[float]


class RecommendationDetail(TypedDict):
    action: Advice
    preferred: str | None
    """The id of the rule to keep, if one is favoured."""
    reason: str


class ResolutionDetail(TypedDict):
    status: Literal["resolved"]
    action: str
    """One of the five resolutions, or `withdrawn`, `rescoped` or `demoted`."""
    resolved_at: str
    resolved_by: str | None
    note: str
    override: bool
    merged: NotRequired[RuleDetail]


class ConflictDetail(TypedDict):
    """Of a conflict, and of the `critical_conflict` that escalates it."""

    conflict_id: str
    version: str
    conflict_type: ConflictType
    detected_at: str
    existing: RuleDetail
    new: RuleDetail
    subject_similarity: float
    context_overlap: float
    explanation: str
    recommendation: RecommendationDetail
    more: bool
    markdown: str
    resolution: NotRequired[ResolutionDetail]
    because: NotRequired[Because]


class DuplicateDetail(TypedDict):
    existing: RuleDetail
    """With the duplicate's evidence and frequency added."""
    new: RuleDetail


class DecisionRecord(TypedDict):
    """Its parts as plain text, and the whole as Markdown."""

    conflict_id: str
    title: str
    decided_at: str
    decided_by: str | None
    context: str
    decision: str
    reason: str
    recommendation: str
    consequences: list[str]
    markdown: str


class DecisionRecordDetail(DecisionRecord):
    existing: RuleDetail
    new: RuleDetail


class RemovalDetail(TypedDict):
    constraint: RuleDetail


class ConflictBrief(TypedDict):
    conflict_id: str
    type: ConflictType
    existing: str
    new: str


class PromotionDetail(TypedDict):
    constraint: RuleDetail
    code: NotRequired[Literal["CONS-005"]]
    conflicts: list[ConflictBrief]
    warnings: list[ConflictBrief]


class SkillUpdateDetail(TypedDict):
    version: str
    updated_at: str
    updated_by: str | None
    summary: str


class SkillDetail(TypedDict):
    name: str
    description: str
    version: str
    created_at: str
    updated_at: str | None
    extends: str | None
    update_history: list[SkillUpdateDetail]
    evidence: list[str]
    constraints: list[str]
    steps: list[str]
    best_practices: list[str]
    agents: list[str]


class SkillMatchDetail(TypedDict):
    name: str
    version: str
    similarity: float


class Contradiction(TypedDict):
    """Between one of a skill's constraints and a rule in force."""

    constraint: str
    rule: str
    rule_text: str
    explanation: str
    blocks: bool


class SkillNoticeDetail(TypedDict):
    name: str
    match: NotRequired[SkillMatchDetail]
    summary: NotRequired[str]
    added: NotRequired[dict[str, list[str]]]
    diff: NotRequired[str]
    skill: NotRequired[SkillDetail]
    version: NotRequired[str]
    """Of the skill, or of the proposal while it waits."""
    conflicts: NotRequired[list[ConflictBrief]]
    contradictions: NotRequired[list[Contradiction]]
    warnings: list[ConflictBrief]


DETAIL_TYPES = (
    ConflictDetail,
    DuplicateDetail,
    DecisionRecordDetail,
    PromotionDetail,
    RemovalDetail,
    SkillNoticeDetail,
)
