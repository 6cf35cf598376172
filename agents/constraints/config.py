"""The `[constraints]` section of the rules file."""

from typing import Annotated

from msgspec import Meta

from crosswire.agents.constraints.language.config import LanguageRules, PointRules
from crosswire.schemas.rules import RulesTable

Share = Annotated[float, Meta(ge=0, le=1)]
Weight = Annotated[float, Meta(gt=0, le=100)]


class RecommendationRules(RulesTable, frozen=True):
    decay_per_year: Annotated[float, Meta(ge=0, le=1_000)]
    decisive_gap: Share


class SkillWeights(RulesTable, frozen=True):
    name: Weight
    description: Weight
    steps: Weight


class SkillRules(RulesTable, frozen=True):
    update_threshold: Share
    extension_threshold: Share
    reworded_threshold: Share
    weights: SkillWeights


class SignWords(RulesTable, frozen=True):
    forbidding: list[str]
    anti_patterns: list[str]
    negations: list[str]
    requiring: list[str]
    fillers: list[str]
    negative_openings: list[str]
    positive_openings: list[str]
    openings: list[str]
    verbs: list[str]
    captions: list[str]
    faults: list[str]
    absences: list[str]
    dangling: list[str]
    choices: list[str]
    conditions: list[str]


class LintRules(PointRules, frozen=True):
    files: list[str]
    personal_files: list[str]
    skipped_folders: list[str]
    signs: SignWords
    areas: dict[str, dict[str, list[str]]]


class ConstraintRules(RulesTable, frozen=True):
    subject_similarity_threshold: Share
    context_overlap_threshold: Share
    temporal_gap_days: Annotated[float, Meta(gt=0)]
    max_conflicts_per_batch: Annotated[int, Meta(ge=1)]
    merge_duplicates: bool
    auto_resolve: bool
    default_confidence: Share
    evidence_kept: Annotated[int, Meta(ge=1, le=100)]
    recommendation: RecommendationRules
    skills: SkillRules
    language: LanguageRules
    lint: LintRules
