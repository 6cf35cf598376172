"""What one topic's day is about, for the alerts on its trends."""

from typing import NamedTuple

from crosswire.agents import Context, KeyedState
from crosswire.agents.narrative.config import StoryRules
from crosswire.agents.narrative.events import HeadlineDetail
from crosswire.agents.narrative.state import SEEN, Day, Headline, Seen
from crosswire.agents.narrative.stories.ranking import (
    MOST_HEADLINES_SHOWN,
    DayIndex,
    Story,
    rank,
    shown,
    strongest,
)
from crosswire.agents.narrative.stories.words import Vocabulary

_ROWS_READ, _EARLIER_ROWS_READ = 400, 100


class Subject(NamedTuple):
    story: str | None
    """None for a day that an earlier release stored, which has no headlines."""
    headlines: list[HeadlineDetail]
    score: float = 0.0
    """That of a story which stands out, and is not routine."""
    share: float = 0.0
    """How much of the day's headlines it has."""


class Subjects:
    def __init__(self, rules: StoryRules, vocabulary: Vocabulary) -> None:
        self._rules = rules
        self._vocabulary = vocabulary
        self._asked: tuple[object, int] = None, 0
        self._answer = Subject(None, [])

    def of(self, days: list[Day], ctx: Context) -> Subject:
        """The subject of the last of these days. One event often raises several alerts on it."""
        if self._asked[0] is not ctx.event or self._asked[1] != days[-1].number:
            self._answer = self._find(days, ctx.state)
            self._asked = ctx.event, days[-1].number
        return self._answer

    def _find(self, days: list[Day], rows: KeyedState) -> Subject:
        """The name that stands out most from the earlier days, or else the lead article."""
        rules, (*earlier, day) = self._rules, days
        headlines = _headlines([day], _ROWS_READ, rows)
        index = DayIndex(
            self._vocabulary, headlines if len(headlines) >= rules.least_headlines else ()
        )
        if recurring := index.recurring(rules.least_headlines):
            before = [each.title for each in _headlines(earlier, _EARLIER_ROWS_READ, rows)]
            times, share = self._vocabulary.counter(before), len(headlines) / (len(before) or 1)
            # A word is not known to be rare because a handful of headlines lack it.
            floor = share - 1 if before else 0
            for story in rank(recurring, index, lambda w: max(times(w) * share, floor), rules, 1):
                if story.score >= rules.info_from and len(story.numbers) >= rules.least_headlines:
                    score, part = 0 if story.is_routine else story.score, len(story.numbers)
                    return Subject(
                        story.name(), shown(story.headlines), score, part / len(headlines)
                    )
            # On a story's second day nothing is new, but most headlines still share its name.
            least = max(rules.least_headlines, len(headlines) / 2)
            for term in strongest(index.recurring(least), index, lambda _: 0, rules, 1):
                if term.is_name and len(term.numbers) >= least:
                    story = Story(term, index)
                    return Subject(story.name(), shown(story.headlines))
        if (lead := rows.get(SEEN, day.lead)) and lead.title:
            headlines = [_headline(lead), *(each for each in headlines if each.title != lead.title)]
        title = headlines[0].title if headlines else None
        return Subject(title, shown(headlines[:MOST_HEADLINES_SHOWN]))


def _headlines(days: list[Day], most_rows: int, rows: KeyedState) -> list[Headline]:
    """The latest of these days' headlines, newest first."""
    found = []
    for day in reversed(days):
        member = day.last_seen
        while most_rows and (seen := rows.get(SEEN, member)):
            member, most_rows = seen.previous, most_rows - 1
            if seen.title:
                found.append(_headline(seen))
    return found


def _headline(seen: Seen) -> Headline:
    return Headline("", seen.title, seen.url, seen.source)
