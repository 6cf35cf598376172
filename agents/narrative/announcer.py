"""From verdicts to alerts. Alerts mark changes, so most of what holds is not said again."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import cast

from crosswire.agents import Context
from crosswire.agents.narrative import wording
from crosswire.agents.narrative.config import NarrativeRules
from crosswire.agents.narrative.days import Calendar, day_name, intensity_of, usual_titles
from crosswire.agents.narrative.events import (
    FRESH_DAYS,
    Article,
    BackfilledArticle,
    DayDetail,
    TrendDetail,
)
from crosswire.agents.narrative.reader import Conflict
from crosswire.agents.narrative.scores import GAP_LEVELS, Verdict, two_decimals
from crosswire.agents.narrative.state import CASES, Day, Topic
from crosswire.agents.narrative.stories.subjects import Subject, Subjects
from crosswire.agents.narrative.trends import HOLDS
from crosswire.schemas.alerts import SEVERITIES, Kind, Severity

KINDS: dict[str, Kind] = {
    "sequential_hike": "escalation",
    "high_persistence": "escalation",
    "sharp_spike": "escalation",
    "persistence_drop": "conflict",
    "escalation_low_intensity": "conflict",
    "expectation_gap": "notice",
    "video_ready": "notice",
    "breaking_story": "escalation",
}
"""Every type of alert but the keyword patterns, which the rules name."""

_WEIGHED_AGAIN = 8  # weighing a day's story reads its titles, so it waits for an eighth more


class Announcer:
    def __init__(self, rules: NarrativeRules, calendar: Calendar, subjects: Subjects) -> None:
        self._rules = rules
        self._subjects = subjects
        self._calendar = calendar

    def patterns(
        self,
        article: Article,
        conflicts: Sequence[Conflict],
        raised: tuple[str, ...],
        verdict: Verdict,
        topic: Topic,
        ctx: Context,
    ) -> None:
        """Note the conflicts that the title has not yet `raised`."""
        is_stale = topic.today.number - verdict.day.number > FRESH_DAYS
        is_stale |= isinstance(article, BackfilledArticle)
        for conflict in conflicts:
            pattern, matched, _ = conflict
            if pattern.type in raised:
                if ctx.why:
                    ctx.why(f"{pattern.type}: already raised for this title today, or for this id")
                continue
            reason = wording.pattern_reason(article, conflict)
            detail = {
                **self.figures(verdict, ctx),
                "title": article.title,
                "url": article.url or None,
                "source": article.source or None,
                "matched": matched,
                "at_odds": conflict.is_at_odds,
            }
            severity = pattern.severity if conflict.is_at_odds and not is_stale else "info"
            ctx.alert(pattern.type, reason, "conflict", severity, (), detail)
            if ctx.why:
                ctx.why(f"{pattern.type}: raised. {reason}")

    def article(self, verdict: Verdict, topic: Topic, ctx: Context) -> None:
        """For an article of the topic's latest day."""
        trends = verdict.trends
        if ctx.why:
            for line in wording.obstacles(verdict, self._rules):
                ctx.why(line)
        if trends.escalated or topic.opened:
            if trends.sequential_hike == HOLDS:
                self._note_rise("sequential_hike", verdict, topic, ctx)
            holds = trends.high_persistence == HOLDS or _lingers(verdict, topic)
            if holds != ("high_persistence" in topic.opened) or ctx.why:
                self._follow("high_persistence", holds, verdict, topic, ctx)
            if trends.sharp_spike == HOLDS:
                self._note_rise("sharp_spike", verdict, topic, ctx)
        if trends.settled:
            self._conflicts_and_gap(verdict, topic, ctx)
        if verdict.video_ready:
            self._note("video_ready", "info", 0, verdict, topic, ctx)

    def close(self, verdict: Verdict, topic: Topic, ctx: Context) -> None:
        """For the end of a day whose intensity was derived."""
        if ctx.why:
            for line in wording.closing_obstacles(verdict, self._rules):
                ctx.why(line)
        self._conflicts_and_gap(verdict, topic, ctx)
        if verdict.video_ready:
            self._note("video_ready", "info", 0, verdict, topic, ctx)

    def silence(self, verdict: Verdict, topic: Topic, ctx: Context) -> None:
        """For the end of a day with no article, which can only be a drop."""
        if verdict.trends.persistence_drop == HOLDS:
            topic.dropped_after = topic.today.number
            self._raise("persistence_drop", "info", verdict, ctx)

    def expiry(self, verdict: Verdict, topic: Topic, ctx: Context) -> None:
        reason = f"No article has come for {self._rules.idle_days:g} days."
        for type in sorted(topic.opened):
            if case := ctx.state.get(CASES, type):
                grounds = self._grounds(type, verdict, ctx)
                ctx.resolve_case(case, wording.with_story(grounds[1], reason), "expired", *grounds)

    def figures(self, verdict: Verdict, ctx: Context) -> DayDetail:
        return _figures(verdict, self._recent(verdict, ctx))

    def _conflicts_and_gap(self, verdict: Verdict, topic: Topic, ctx: Context) -> None:
        trends = verdict.trends
        if trends.persistence_drop == HOLDS and not self._has_dropped(verdict, topic, ctx):
            # The day after a busy one usually has fewer titles, so only a given fall is a warning.
            severity: Severity = "info" if verdict.day.read_at is None else "warning"
            self._note("persistence_drop", severity, 0, verdict, topic, ctx)
        holds = trends.escalation_low_intensity == HOLDS
        if holds or "escalation_low_intensity" in topic.opened:
            self._follow("escalation_low_intensity", holds, verdict, topic, ctx)
        if verdict.gap_rank:
            self._note("expectation_gap", "info", verdict.gap_rank, verdict, topic, ctx)

    def _has_dropped(self, verdict: Verdict, topic: Topic, ctx: Context) -> bool:
        """Whether the fall from T-1 was raised already, on a silent day in between."""
        return self._recent(verdict, ctx)[-1].number == topic.dropped_after

    def _note_rise(self, type: str, verdict: Verdict, topic: Topic, ctx: Context) -> None:
        intensity, rules = verdict.day.intensity, self._rules.trends
        rank = 2 if intensity >= rules.critical_from else int(intensity >= rules.warning_from)
        if rank and verdict.day.read_at is None:
            if verdict.day.titles >= verdict.day.story_due and topic.raised.get(type, -1) < rank:
                self._weigh_story(type, verdict, ctx)
            rank = min(rank, verdict.day.story_rank)
        self._note(type, SEVERITIES[rank], rank, verdict, topic, ctx)

    def _note(
        self,
        type: str,
        severity: Severity,
        rank: int,
        verdict: Verdict,
        topic: Topic,
        ctx: Context,
    ) -> None:
        """Once a day, and again only at a higher rank."""
        if topic.raised.get(type, -1) >= rank:
            if ctx.why:
                ctx.why(f"{type}: already raised today")
            return
        topic.raised[type] = rank
        self._raise(type, severity, verdict, ctx)

    def _raise(self, type: str, severity: Severity, verdict: Verdict, ctx: Context) -> None:
        events, detail = self._grounds(type, verdict, ctx)
        reason = wording.reason(type, verdict, detail, self._rules)
        ctx.alert(type, reason, KINDS[type], severity, events, detail)
        if ctx.why:
            ctx.why(f"{type}: raised. {reason}")

    def _follow(self, type: str, holds: bool, verdict: Verdict, topic: Topic, ctx: Context) -> None:
        """Open when it comes to hold, and resolve when it has ceased to on a later day."""
        rows, why, opened = ctx.state, ctx.why, topic.opened.get(type)
        if opened is None:
            if holds:
                grounds = self._grounds(type, verdict, ctx)
                reason = wording.reason(type, verdict, grounds[1], self._rules)
                rows.put(CASES, ctx.open_case(type, reason, KINDS[type], "info", *grounds), type)
                topic.opened[type] = verdict.day.number
                if why:
                    why(f"{type}: opened. {reason}")
        elif not holds and verdict.day.number > opened and (case := rows.get(CASES, type)):
            grounds = self._grounds(type, verdict, ctx)
            reason = wording.ending(type, verdict, grounds[1], self._rules)
            ctx.resolve_case(case, reason, "evidence", *grounds)
            rows.delete(CASES, type)
            del topic.opened[type]
            if why:
                why(f"{type}: resolved. {reason}")
        elif why:
            since = f"already open since {day_name(opened)}"
            why(f"{type}: {since if holds else 'stays open for the rest of the day it opened on'}")

    def _grounds(self, type: str, verdict: Verdict, ctx: Context) -> tuple[list[str], TrendDetail]:
        """An alert's `events` (the last article of each day compared) and its `detail`."""
        recent = self._recent(verdict, ctx)
        story, headlines, *_ = self._subject(type, verdict, recent, ctx)
        about = {"story": story, "headlines": headlines}
        detail = cast(TrendDetail, {**_figures(verdict, recent), **about})
        return [each.last_id for each in (*recent, verdict.day)], detail

    def _subject(self, type: str, verdict: Verdict, recent: list[Day], ctx: Context) -> Subject:
        """A drop is about the story that has faded."""
        days = recent if type == "persistence_drop" else [*recent, verdict.day]
        return self._subjects.of(days, ctx)

    def _weigh_story(self, type: str, verdict: Verdict, ctx: Context) -> None:
        """Rank the story behind a rise in titles. It has to have half of those above the usual."""
        day, rules = verdict.day, self._rules.stories
        subject = self._subject(type, verdict, self._recent(verdict, ctx), ctx)
        lacking = day.titles - usual_titles(verdict.past) - 2 * subject.share * day.titles
        rank = bisect_right((rules.warning_from, rules.critical_from), subject.score)
        day.story_rank = 0 if lacking > 0 else rank
        day.story_due = day.titles + max(1, int(lacking), day.titles // _WEIGHED_AGAIN)

    def _recent(self, verdict: Verdict, ctx: Context) -> list[Day]:
        return self._calendar.recent(verdict.day.number, ctx.state) if verdict.past.matches else []


def _lingers(verdict: Verdict, topic: Topic) -> bool:
    """A thin topic misses days by chance, so a derived persistence ends only after a silence."""
    is_derived = verdict.day.read_at is None
    return is_derived and verdict.past.matches > 0 and "high_persistence" in topic.opened


def _figures(verdict: Verdict, recent: list[Day]) -> DayDetail:
    return {
        **intensity_of(verdict.day),
        "history": list(map(intensity_of, recent)),
        "matches": verdict.past.matches,
        "escalation_flag": verdict.trends.escalated,
        "conflict_flag": verdict.conflict,
        "actor_tier": verdict.actor_tier,
        "narrative_score": two_decimals(verdict.score),
        "gap_score": verdict.gap_score,
        "gap_level": GAP_LEVELS[verdict.gap_rank],
        "final_score": verdict.final,
        "video_ready": verdict.video_ready,
    }
