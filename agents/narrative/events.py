"""Market news: an article as it is sent and decoded, and the `detail` of its alerts."""

from typing import Annotated, Literal, NotRequired, TypedDict

import msgspec
from msgspec import Meta

from crosswire.schemas.events import Event, Name, Time

Because = Literal["evidence", "expired", "reprocessed"]
"""Why a case was resolved."""

TITLE = "a headline: text that is not blank"
BACKFILL = "true for history that is to raise no alarm, or false"
INTENSITY = "a number from 0 to 100"

FRESH_DAYS = 2
"""An article that is further behind is history, and no cause for alarm."""

IntensitySource = Literal["given", "derived"]
GapLevel = Literal["none", "moderate", "strong"]


class ArticleRecord(msgspec.Struct, gc=False):
    """A piece of market news. With no `topic`, its words decide one."""

    title: Annotated[str, Meta(min_length=1, description=TITLE)]
    time: Time
    topic: Name | None = None
    id: Name | None = None
    rationale: Annotated[str | None, Meta(description="a summary, as text")] = None
    intensity: Annotated[float | str | None, Meta(description=INTENSITY)] = None
    url: Annotated[str | None, Meta(description="the article's address, as text")] = None
    source: Annotated[str | None, Meta(description="the publisher's name, as text")] = None
    backfill: Annotated[bool | str | None, Meta(description=BACKFILL)] = None


class Article(Event):
    """Its key is its topic. Text that was not sent is empty."""

    title: str
    rationale: str
    intensity: float | None
    url: str
    source: str


class BackfilledArticle(Article):
    """History, which counts towards the baselines and raises no alarm."""


class DayIntensity(TypedDict):
    """How intense a topic was on one day."""

    day: str
    intensity: float
    intensity_source: IntensitySource


class DayDetail(DayIntensity):
    """The figures of the day. `history` is its `matches` earlier days, oldest first."""

    history: list[DayIntensity]
    matches: int
    escalation_flag: bool
    conflict_flag: bool
    actor_tier: float
    narrative_score: float
    gap_score: int
    gap_level: GapLevel
    final_score: float
    video_ready: bool


class HeadlineDetail(TypedDict):
    title: str
    url: str | None
    source: str | None


class TrendDetail(DayDetail):
    """A trend, a gap or `video_ready`. `story` is a name or, if none recurs, the lead headline."""

    story: str | None
    headlines: list[HeadlineDetail]
    because: NotRequired[Because]


class PatternDetail(DayDetail, HeadlineDetail):
    """A keyword conflict. `matched` has the words found for each of its two concepts."""

    matched: dict[str, str]
    at_odds: bool


class StoryDetail(TypedDict):
    """A story: `count` headlines on `day`, where its name has `usual` on ordinary days."""

    day: str
    story: str
    related: list[str]
    count: int
    usual: float
    score: float
    headlines: list[HeadlineDetail]


class RankedStory(StoryDetail):
    rank: int
    reason: str
