"""The narrative detector: one article, from its record to its alerts."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import partial
from math import nan
from sys import maxsize
from typing import Any

from msgspec.structs import replace

from crosswire.agents import Context, Detector, KeyedState, Outcome
from crosswire.agents.narrative import text
from crosswire.agents.narrative.announcer import Announcer
from crosswire.agents.narrative.checks import check_rules
from crosswire.agents.narrative.config import NarrativeRules
from crosswire.agents.narrative.days import (
    NO_PAST,
    Calendar,
    day_name,
    intensity_of,
    past_from,
    plain_number,
)
from crosswire.agents.narrative.events import (
    INTENSITY,
    TITLE,
    Article,
    ArticleRecord,
    BackfilledArticle,
    PatternDetail,
    StoryDetail,
    TrendDetail,
)
from crosswire.agents.narrative.grammar import Grammar
from crosswire.agents.narrative.merging import merge_topic
from crosswire.agents.narrative.reader import Reader, Signals, Topics
from crosswire.agents.narrative.repeats import headline_of, recall, remember
from crosswire.agents.narrative.scores import Verdict, narrative_score, two_decimals, weigh
from crosswire.agents.narrative.state import (
    CASES,
    STORIES_KEY,
    TOPIC,
    Day,
    NewHeadline,
    Past,
    Topic,
)
from crosswire.agents.narrative.stories.lists import StoryLists
from crosswire.agents.narrative.stories.subjects import Subjects
from crosswire.agents.narrative.stories.tracker import StoryTracker
from crosswire.agents.narrative.stories.words import Vocabulary
from crosswire.agents.narrative.trends import find_trends
from crosswire.schemas.decoding import RecordDecoder
from crosswire.schemas.events import Choices, name_of
from crosswire.schemas.refusal import Refusal
from crosswire.schemas.times import DAY, TimeReader, format_time

_END_OF_DAY = "end of day"
_SCORES = "narrative_score", "final_score", "conflict_flag", "video_ready"
_KINDS = Choices("backfill", {"true": BackfilledArticle, "false": Article})
_decode_record = RecordDecoder(ArticleRecord).decode


class NarrativeDetector(Detector[Article]):
    rules: NarrativeRules
    rules_type = NarrativeRules
    record_type = ArticleRecord
    detail_types = (TrendDetail, PatternDetail, StoryDetail)
    forwarded_type = NewHeadline

    def __init__(self, rules: NarrativeRules, times: TimeReader) -> None:
        super().__init__(rules, times)
        check_rules(rules)
        self.idle_seconds = rules.idle_days * DAY
        grammar = Grammar(rules)
        self._reader = Reader(rules, grammar)
        self._topics = Topics(rules.topics, grammar)
        self._calendar = Calendar(rules.days, rules.idle_days, times.zone)
        self.vocabulary = Vocabulary(rules.stories, grammar)
        self._announce = Announcer(rules, self._calendar, Subjects(rules.stories, self.vocabulary))
        self._new_tracker = partial(StoryTracker, rules, self.vocabulary)

    def decode(self, raw: bytes) -> Article:
        record = _decode_record(raw)
        title, rationale, topic = record.title, record.rationale or "", record.topic
        if title.isspace():
            raise Refusal.of("title", TITLE, title)
        key = (
            self._topics.assign(title, rationale) if topic is None else name_of(topic)
        ).casefold()
        if key == STORIES_KEY:
            raise Refusal.of("topic", f"any name but {STORIES_KEY}, which holds the stories", topic)
        kind = _KINDS.read(str(record.backfill)) if record.backfill else Article
        return kind(
            key,
            # Dated tomorrow, it would close today early and make today's next articles late.
            self.times.at_most_now(self.times.read(record.time)),
            "" if record.id is None else name_of(record.id),
            title,
            rationale,
            None if record.intensity is None else _intensity(record.intensity),
            record.url or "",
            record.source or "",
        )

    def normal_key(self, key: str) -> str:
        return key.casefold()

    def process(self, event: Article, ctx: Context) -> Outcome:
        rows = ctx.state
        number = self._calendar.number(event.time)
        title = text.fold(event.title)
        known = recall(event, number, title, rows)
        if known is None:
            if ctx.why:
                ctx.why("this article has been processed before, so it changes nothing")
            return "duplicate"

        topic = rows.get(TOPIC) or Topic(number, Day(number, event.time, event.id), NO_PAST, {}, {})
        if number > topic.today.number:
            if known.by_id and event.intensity is None:
                number = topic.today.number  # An old item with a new date starts no new day.
            else:
                self._close_day(topic, ctx)
                self._calendar.advance(topic, Day(number, event.time, event.id), rows)
        day, past = topic.today, topic.past
        if late := number < day.number:
            day = self._calendar.earlier_day(number, event, topic, rows)
            past = self._calendar.past_of(number, topic, rows)
        headline, is_backfill = None, type(event) is BackfilledArticle
        if is_backfill:
            day.is_closed = day.has_timer = True  # so that its end raises nothing either
        if known.is_new:
            day.titles += 1
            headline = headline_of(event)
            if self.rules.stories.enabled:
                new = NewHeadline(STORIES_KEY, event.time, event.id, number, headline)
                new.digest, new.is_backfill = event.digest, is_backfill
                ctx.forward(new)

        signals, conflicts = self._reader.read(title, event.rationale, ctx.why)
        self._enter(event, day, past)
        raised = known.patterns
        if conflicts:
            known.patterns += tuple(
                [c.pattern.type for c in conflicts if c.pattern.type not in raised]
            )
        remember(event, known, None if late else headline, topic.today, rows)
        if late or conflicts or ctx.why or ctx.scores or self._can_matter(signals, topic):
            verdict = self._weigh(known.title_id, signals, bool(conflicts), day, past)
            if conflicts:
                self._announce.patterns(event, conflicts, raised, verdict, topic, ctx)
            if late:
                self._correct_day(verdict, topic, ctx)
            else:
                if not is_backfill:
                    self._announce.article(verdict, topic, ctx)
                elif ctx.why:
                    ctx.why("it is backfilled, so only keyword conflicts are raised")
                if ctx.scores:
                    self._give_scores(day, past, day.is_closed, ctx)
        if not topic.today.has_timer and topic.past.matches:
            self._close_on_time(topic.today, ctx)
        rows.put(TOPIC, topic)
        return "late" if late and not is_backfill else "applied"

    def on_timer(self, name: str, ctx: Context) -> None:
        """A day has ended: the topic's latest, or a silent one after it."""
        rows, calendar = ctx.state, self._calendar
        topic = rows.get(TOPIC)
        if topic is None or topic.today.read_at is not None:
            return
        today, number = topic.today, calendar.number(ctx.time - 1)
        if number == today.number:
            self._close_day(topic, ctx)
            is_watched = today.intensity >= self.rules.trends.derived_high_from
        else:
            past = calendar.past_after(number, topic, rows)
            is_watched = not calendar.is_expected(past)  # A silent weekend says nothing.
            if not is_watched:
                empty = Day(number, today.last_time, today.last_id, score=0.0)
                empty.intensity = calendar.derived_intensity(0, past)
                self._announce.silence(self._sum_up(empty, past, True), topic, ctx)
        if is_watched and number < today.number + self.rules.days.recent:
            ctx.set_timer(_END_OF_DAY, at=calendar.end_of(number + 1))
        rows.put(TOPIC, topic)

    def on_forward_all(self, events: Sequence[NewHeadline], ctx: Context) -> None:
        ctx.state.cached(self._new_tracker).add(events, ctx)

    def merge(self, other: KeyedState, ctx: Context) -> None:
        merge_topic(other, self._calendar, ctx)

    def keep_every_day(self) -> None:
        """Lift the bound on the headlines kept for the lists, for a run over files."""
        rules = replace(self.rules, stories=replace(self.rules.stories, kept_headlines=maxsize))
        self._new_tracker = partial(StoryTracker, rules, self.vocabulary)

    def stories(self, rows: KeyedState) -> StoryLists:
        """The days' ranked stories, from the rows of STORIES_KEY."""
        return StoryLists(self.rules, self.vocabulary, rows)

    def describe(self, rows: KeyedState) -> dict[str, Any]:
        topic = rows.get(TOPIC)
        if topic is None:
            return self.stories(rows).of_day()
        return {
            **intensity_of(topic.today),
            "matches": topic.past.matches,
            "first_day": day_name(topic.first_day),
            "last_article": format_time(topic.today.last_time),
            "raised_today": sorted(topic.raised),
            "open": [
                {"type": type, "case_id": case.id, "since": day_name(number)}
                for type, number in sorted(topic.opened.items())
                if (case := rows.get(CASES, type))
            ],
            "days": [*self._describe_earlier(topic, rows), _describe_day(topic.today)],
        }

    def last_event(self, rows: KeyedState) -> tuple[float, str] | None:
        topic = rows.get(TOPIC)
        if topic is None and rows.key == STORIES_KEY:
            return self._calendar.end_of(rows.cached(self._new_tracker).latest), ""
        return (topic.today.last_time, topic.today.last_id) if topic else None

    def expire(self, ctx: Context) -> bool:
        """The stories are kept, since their rows are bounded anyway."""
        rows = ctx.state
        if topic := rows.get(TOPIC):
            self._announce.expiry(self._sum_up(topic.today, topic.past, False), topic, ctx)
        return ctx.key == STORIES_KEY

    def _describe_earlier(self, topic: Topic, rows: KeyedState) -> Iterator[dict[str, Any]]:
        """A day of history has never been closed, and the oldest had no days to compare with."""
        calendar = self._calendar
        recent: list[Day] = []
        for day in calendar.earlier_days(topic, rows):
            since = day.number - self.rules.days.recent
            while recent and recent[0].number < since:
                del recent[0]
            if can_compare := calendar.is_kept(since, topic):
                self._sum_up(day, past_from(recent), True)
            has_scores = can_compare or day.number >= topic.first_day
            yield _describe_day(day) if has_scores else _describe_day(day) | dict.fromkeys(_SCORES)
            recent.append(day)

    def _enter(self, article: Article, day: Day, past: Past) -> None:
        time = article.time
        if time >= day.last_time:
            day.last_time, day.last_id = time, article.id
        if article.intensity is not None and (day.read_at is None or time >= day.read_at):
            day.intensity, day.read_at = article.intensity, time
        if day.read_at is None:
            day.intensity = self._calendar.derived_intensity(day.titles, past)

    def _can_matter(self, signals: Signals, topic: Topic) -> bool:
        """On a day that is ordinary so far, only persistence holds and only a new lead counts."""
        day, rules = topic.today, self.rules
        is_persistent = topic.past.matches >= rules.trends.persistent_matches
        return (
            day.read_at is not None
            or day.intensity >= rules.trends.derived_high_from
            or is_persistent != ("high_persistence" in topic.opened)
            or narrative_score(day.intensity, signals, is_persistent, rules.scores) > day.score
        )

    def _weigh(
        self, title_id: str, signals: Signals, has_pattern: bool, day: Day, past: Past
    ) -> Verdict:
        """Weigh an article that its day has counted."""
        rules, tier, given = self.rules, signals.actor_tier, day.read_at is not None
        trends = find_trends(day.intensity, given, False, past, rules.trends)
        score = narrative_score(day.intensity, signals, trends.escalated, rules.scores)
        if score > day.score or (has_pattern and score == day.score):
            day.score, day.lead_tier, day.lead_has_pattern = score, tier, has_pattern
            day.lead = title_id
        return weigh(day, past, trends, score, tier, has_pattern, rules)

    def _sum_up(self, day: Day, past: Past, closed: bool) -> Verdict:
        """A day as a whole, for which its lead article stands."""
        given = day.read_at is not None
        trends = find_trends(day.intensity, given, closed, past, self.rules.trends)
        return weigh(day, past, trends, day.score, day.lead_tier, day.lead_has_pattern, self.rules)

    def _close_on_time(self, today: Day, ctx: Context) -> None:
        if today.read_at is None and (end := self._calendar.end_of(today.number)) > ctx.time:
            today.has_timer = True
            ctx.set_timer(_END_OF_DAY, at=end)

    def _close_day(self, topic: Topic, ctx: Context) -> None:
        """A derived intensity is now final, so what waited for that is checked."""
        day, past = topic.today, topic.past
        if day.read_at is None and not day.is_closed:
            day.is_closed = True
            self._announce.close(self._sum_up(day, past, True), topic, ctx)
            if ctx.scores:
                self._give_scores(day, past, True, ctx)

    def _correct_day(self, verdict: Verdict, topic: Topic, ctx: Context) -> None:
        day = verdict.day
        if ctx.why:
            latest = day_name(topic.today.number)
            ctx.why(f"the topic has reached {latest}, so only keyword conflicts are raised")
        # A day that has been dropped had fuller figures than this one article could give it.
        known = self._calendar.is_kept(day.number, topic) or day.number < topic.first_day
        if ctx.scores and known:
            self._give_scores(day, verdict.past, True, ctx)
        self._calendar.correct(day, topic, ctx.state)

    def _give_scores(self, day: Day, past: Past, closed: bool, ctx: Context) -> None:
        """A day's figures have the best of each that any of its articles had."""
        assert ctx.scores
        day = copy(day)  # so that asking for the figures cannot change what is stored
        figures = self._announce.figures(self._sum_up(day, past, closed), ctx)
        figures["conflict_flag"] = day.conflict
        figures["final_score"] = day.final
        figures["video_ready"] = day.video_ready
        ctx.scores(ctx.event.key, day_name(day.number), figures)


def _intensity(sent: float | str) -> float | None:
    """A table's cell comes as text, and an empty one is no reading."""
    if isinstance(sent, str) and not sent.strip():
        return None
    try:
        intensity = float(sent)
    except ValueError:
        intensity = nan
    if not 0 <= intensity <= 100:
        raise Refusal.of(
            "intensity", INTENSITY, sent if isinstance(sent, str) else plain_number(sent)
        )
    return intensity + 0.0  # which turns -0.0 into 0.0


def _describe_day(day: Day) -> dict[str, Any]:
    return {
        **intensity_of(day),
        "titles": day.titles,
        "narrative_score": two_decimals(day.score),
        "final_score": day.final,
        "conflict_flag": day.conflict,
        "video_ready": day.video_ready,
    }
