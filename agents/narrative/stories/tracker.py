"""Follows the headlines of all topics, and raises `breaking_story`."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from math import sqrt
from operator import attrgetter
from sys import maxsize

from crosswire.agents import Context, KeyedState
from crosswire.agents.narrative.config import NarrativeRules
from crosswire.agents.narrative.days import day_name
from crosswire.agents.narrative.state import BREAKING, Breaking, Headline, NewHeadline
from crosswire.agents.narrative.stories.archive import BUSY, MOST_IN_A_DAY, Archive, Baseline
from crosswire.agents.narrative.stories.ranking import (
    SAME_STORY,
    DayIndex,
    Story,
    Term,
    can_name,
    is_far_above,
    needed_for,
    story_around,
    strongest,
    surprise,
    weigh,
)
from crosswire.agents.narrative.stories.words import Vocabulary
from crosswire.agents.narrative.wording import story_reason
from crosswire.schemas.alerts import SEVERITIES

_MOST_FOLLOWED, _MOST_WORDS = 500, 20
_ALWAYS_WEIGHED = 32
_LINKED = 0.3
_NEW_TURN = 0.2  # the least share of a running story's headlines for a new word to be a turn in it
_MOST_TIMES_WIDER = 20  # or each small word could cost a reading of a whole large story
_day_of = attrgetter("day")


class StoryTracker:
    """Built from the rows of the key that holds the stories, and kept in step with them."""

    def __init__(self, rules: NarrativeRules, vocabulary: Vocabulary, rows: KeyedState) -> None:
        self._rules = rules.stories
        self._day_rules = rules.days
        self._vocabulary = vocabulary
        self._archive = Archive(rows)
        self.latest = max(self._archive.row_counts, default=0)
        self._today = DayIndex(vocabulary, self._archive.read(self.latest))
        self._baseline = Baseline(vocabulary, rules.days.baseline)
        self._baseline.move_to(self.latest, self._archive)
        self._today.earlier = self._baseline.indexes
        self._find_levels()
        self._running = self._still_running(rows.get(BREAKING) or [])

    def add(self, events: Iterable[NewHeadline], ctx: Context) -> None:
        """Count headlines on their days. Only the latest day can raise an alert."""
        for number, of_day in groupby(events, _day_of):
            if number > self.latest:
                self._begin_day(number)
            if number == self.latest:
                self._add_today(of_day, ctx)
            else:
                self._add_late(number, [event.headline for event in of_day], ctx)

    def _add_today(self, events: Iterable[NewHeadline], ctx: Context) -> None:
        today, headlines = self._today, self._today.headlines
        if self._baseline.behind:
            self._baseline.move_to(self.latest, self._archive)
            today.awaited.clear()
            self._find_levels()
        before, least, why = len(headlines), self._fewest, ctx.why
        for event in events:
            rising = today.add(event.headline, least) if len(headlines) < MOST_IN_A_DAY else None
            if (rising or why) and len(headlines) > BUSY * self._baseline.day_size:
                self._find_levels()
            if why:
                why(f"breaking_story: {self._standing(None if rising is None else headlines[-1])}")
            if rising and not event.is_backfill and self._can_compare():
                ctx.event = event
                self._check(rising, ctx)
        if len(headlines) > before:
            self._archive.extend(self.latest, headlines[before:])

    def _begin_day(self, number: int) -> None:
        self._baseline.adopt(self.latest, self._today, self._archive)
        self._baseline.move_to(number, self._archive)
        self.latest, self._today = number, DayIndex(self._vocabulary)
        self._today.earlier = self._baseline.indexes
        self._running = self._still_running(self._running)
        self._find_levels()
        self._trim()

    def _still_running(self, stories: list[Breaking]) -> list[Breaking]:
        return [each for each in stories if each.last_day >= self.latest - self._rules.quiet_days]

    def _add_late(self, number: int, headlines: list[Headline], ctx: Context) -> None:
        if ctx.why:
            ctx.why(f"breaking_story: the stories have reached {day_name(self.latest)}")
        self._archive.extend(number, headlines)
        if number >= self.latest - self._day_rules.baseline:
            self._baseline.behind.add(number)
        else:
            self._trim()

    def _trim(self) -> None:
        self._archive.trim(self._rules.kept_headlines, self.latest - self._day_rules.baseline)

    def _usual(self, word: bytes) -> float:
        return self._baseline.usual(word, len(self._today.headlines))

    def _find_levels(self) -> None:
        """The score for each severity. More headlines a day give chance more room, so it rises."""
        rules = self._rules
        size = max(self._baseline.day_size, len(self._today.headlines) / BUSY)
        scale = sqrt(max(1.0, size / rules.small_day))
        scores = rules.info_from, rules.warning_from, rules.critical_from
        self._levels = [scale * each for each in scores]
        self._alone_from = scale * rules.alone_from
        self._fewest = max(rules.least_headlines, needed_for(self._levels[0], 0))
        if not self._can_compare():
            self._fewest = maxsize

    def _can_compare(self) -> bool:
        """Against fewer headlines than today's, every word would seem new."""
        baseline, count = self._baseline, len(self._today.headlines)
        has_days = baseline.days >= self._day_rules.least_baseline
        return has_days and count <= max(baseline.size, self._rules.small_day)

    def _standing(self, headline: Headline | None) -> str:
        """For `explain`: how near a headline's strongest word is to each severity."""
        if headline is None:
            return "the day has these words already, or is full"
        if not self._can_compare():
            least = self._day_rules.least_baseline
            return f"it takes {least} earlier days to compare with, and more headlines than today's"
        words = self._vocabulary.words(headline.title)
        terms = strongest(words, self._today, self._usual, self._rules, 1)
        if not terms:
            return "none of its words recurs today more than usual"
        term, levels = terms[0], zip(SEVERITIES, self._levels, strict=True)
        return (
            f"'{term.word.decode()}' is in {len(term.numbers)} headlines, against {term.usual:.1f}"
            f" on a usual day, and scores {term.score:.1f}; it takes {self._least(term)} headlines,"
            f" and {', '.join(f'{score:.1f} for {severity}' for severity, score in levels)}"
        )

    def _least(self, term: Term) -> int:
        """A common word recurs by chance more often than a name does."""
        return self._rules.least_headlines + (0 if term.is_name else 1)

    def _check(self, rising: list[bytes], ctx: Context) -> None:
        today, levels, terms = self._today, self._levels, []
        for word in sorted(rising):
            if not _is_weighed_at(count := len(today.having[word])):
                continue
            usual = self._usual(word)
            at_most = _level_of(surprise(count, usual), levels)
            if at_most < 0 or self._is_raised(word, at_most):
                higher = levels[at_most + 1 :]
                today.awaited[word] = needed_for(higher[0], usual) if higher else MOST_IN_A_DAY
            elif can_name(word):
                term = weigh(word, today, usual, self._rules)
                if term.score >= levels[0] and len(term.numbers) >= self._least(term):
                    terms.append(term)
        for term in sorted(terms, key=lambda term: -term.score):
            self._follow(term, _level_of(term.score, levels), ctx)

    def _is_raised(self, word: bytes, level: int) -> bool:
        return any(
            story.raised_on == self.latest and story.level >= level and word in story.rising
            for story in self._running
        )

    def _follow(self, term: Term, level: int, ctx: Context) -> None:
        """Raise a story once for each outbreak, and again only at a higher severity."""
        running, beside = self._running, self._today.words_in(term.numbers)
        near = [each for each in running if not beside.keys().isdisjoint(each.words)]
        known = _highest(each for each in near if self._belongs(term, each))
        if known is None or self._is_news(known, term, level):
            if not level and self._is_chance(term, beside):
                return
            story = self._story_of(term, beside)
            lead = story.lead
            if not (level or lead is not term or self._is_one_story(story)) or not story.has_name():
                return
            name, level = story.name(), _level_of(lead.score, self._levels)
            if level and story.is_routine:
                level = 0
            alike = [each for each in running if each is known or each.name == name]
            known = _highest([each for each in alike if each.raised_on == self.latest] or alike)
            if known is None:
                running.append(known := Breaking(name, [lead.word], -1, self.latest))
            if self._is_news(known, term, level):
                known.name, known.level, known.raised_on = name, level, self.latest
                self._announce(story, level, ctx)
        elif turn := self._turn_in(known, term, beside):
            story = self._story_of(term, beside, turn)
            if story.has_name() and not story.is_routine:
                known.turned_on = self.latest
                self._announce(story, 0, ctx)
        elif ctx.why:
            ctx.why(f"breaking_story: {known.name} has been raised already at this severity")
        self._note(term, known)
        ctx.state.put(BREAKING, running)

    def _note(self, term: Term, story: Breaking) -> None:
        """Keep a story running, with the word as one of its own."""
        if term.is_name and term.word not in story.words:
            first, *others = story.words
            story.words = [first, *others[-_MOST_WORDS:], term.word]
        if story.last_day < self.latest:
            story.last_day, story.rising = self.latest, []
        if term.word not in story.rising:
            story.rising.append(term.word)
        # What a word awaits can rest on what is dropped here.
        while len(story.rising) > _MOST_WORDS:
            self._today.awaited.pop(story.rising.pop(0), None)
        if len(self._running) > _MOST_FOLLOWED:
            del self._running[:-_MOST_FOLLOWED]
            self._today.awaited.clear()

    def _is_news(self, story: Breaking, term: Term, level: int) -> bool:
        """Whether a running story is at a higher severity, or this word of it breaks out anew."""
        if level > story.level:
            return True
        count, peak = self._today.count(term.word), self._baseline.recent_peak(term.word)
        return (
            story.raised_on < self.latest
            and (level > 0 or story.turned_on < self.latest)
            and count >= self._rules.again_from * peak + 1
            and count >= SAME_STORY * max(map(self._today.count, story.words))
        )

    def _turn_in(self, story: Breaking, term: Term, beside: Counter[bytes]) -> bytes | None:
        """A word that the last days lacked, in a large story that has not been raised today."""
        count, baseline = len(term.numbers), self._baseline
        if count < self._rules.turn_from or self.latest in (story.raised_on, story.turned_on):
            return None
        least, everyday = max(2, _NEW_TURN * count), self._vocabulary.everyday
        turns = [
            (word not in everyday, n, word)
            for word, n in beside.items()
            if n >= least
            and can_name(word)
            and not baseline.recent_peak(word)
            and is_far_above(n, self._usual(word))
        ]
        return max(turns)[-1] if turns else None

    def _belongs(self, term: Term, story: Breaking) -> bool:
        own, words = set(story.words), self._today.words
        shared = sum([not own.isdisjoint(words(number)) for number in term.numbers])
        return shared >= SAME_STORY * len(term.numbers)

    def _story_of(self, term: Term, beside: Counter[bytes], turn: bytes | None = None) -> Story:
        """Led by the word or, as in the lists, by a stronger one that has half of its headlines."""
        today, half = self._today, SAME_STORY * len(term.numbers)
        count = today.count(term.word)
        most = count * _MOST_TIMES_WIDER
        wider = [w for w, n in beside.items() if n >= half and count < today.count(w) <= most]
        terms = strongest(wider, today, self._usual, self._rules, 1, above=term.score)
        story = story_around(terms[0] if terms else term, today, self._usual, self._rules)
        if turn:
            story.turn = weigh(turn, today, self._usual(turn), self._rules)
        return story

    def _stands_alone(self, term: Term) -> bool:
        """Whether a word is a story with no second word. A common one needs twice the headlines."""
        is_enough = term.is_name or len(term.numbers) >= 2 * self._rules.least_headlines
        return is_enough and term.score >= self._alone_from

    def _is_chance(self, term: Term, beside: Counter[bytes]) -> bool:
        """What `_is_one_story` would refuse, as far as that is plain before a story is built."""
        if self._stands_alone(term):
            return False
        least = max(2, (_LINKED if term.is_name else SAME_STORY) * len(term.numbers))
        return not any(n >= least and word != term.word for word, n in beside.items())

    def _is_one_story(self, story: Story) -> bool:
        """A few headlines can share one word by chance, but seldom two."""
        lead, vocabulary = story.lead, self._vocabulary
        if self._stands_alone(lead):
            return True
        if not story.companions:
            return False
        name = story.name()
        own = vocabulary.words(name) | vocabulary.parts_of_names
        shared = max([n for word, n in story.companions.items() if word not in own], default=0)
        if lead.is_name:
            return shared >= _LINKED * len(lead.numbers)
        is_linked = shared >= SAME_STORY * len(lead.numbers)
        is_clear = lead.score >= self._alone_from
        return " " in name or (is_linked and (is_clear or not name.islower()))

    def _announce(self, story: Story, level: int, ctx: Context) -> None:
        detail = story.detail(self.latest)
        cited = [each.id for each in story.headlines]
        reason = story_reason(detail)
        ctx.alert("breaking_story", reason, "escalation", SEVERITIES[level], cited, detail)
        if ctx.why:
            ctx.why(f"breaking_story: raised. {reason}")


def _level_of(score: float, levels: list[float]) -> int:
    return bisect_right(levels, score) - 1


def _highest(stories: Iterable[Breaking]) -> Breaking | None:
    return max(stories, key=lambda story: story.level, default=None)


def _is_weighed_at(count: int) -> bool:
    """Weighing reads all of a word's headlines, so it is done less often as they mount up."""
    return count % (1 << (count // _ALWAYS_WEIGHED).bit_length()) == 0
