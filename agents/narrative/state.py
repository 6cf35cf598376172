"""What is kept for a topic, and for the stories of all topics.

A day's number is its ordinal, as `date.toordinal` gives it.
"""

import msgspec

from crosswire.agents import Case, Event, State

STORIES_KEY = "#stories"
"""The one key that is no topic."""


class Day(msgspec.Struct, array_like=True, gc=False):
    """One calendar day of a topic."""

    number: int
    last_time: float
    last_id: str
    titles: int = 0
    intensity: float = 0.0
    read_at: float | None = None
    """The time of the reading that stands. With none, `intensity` is derived."""
    score: float = -1.0
    """The highest narrative score, which is the lead article's."""
    lead_tier: float = 0.0
    lead_has_pattern: bool = False
    final: float = 0.0
    """The highest final score."""
    conflict: bool = False
    video_ready: bool = False
    last_seen: str = ""
    """The start of the chain of `Seen` rows written while this was the latest day."""
    lead: str = ""
    """The `Seen` row of the lead article."""
    has_timer: bool = False
    is_closed: bool = False
    story_rank: int = 0
    """The severity of the story behind a rise in its titles, as an index into SEVERITIES."""
    story_due: int = 0
    """The count of titles at which that is next worked out."""


class Past(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """All that a day is compared with. It is worked out once for the day."""

    matches: int = 0
    t1: float = 0.0
    t2: float = 0.0
    average: float = 0.0
    t1_score: float = 0.0
    t1_given: bool = False
    alike: int = 0
    """How many days, from T-1 back, have the same source of intensity as T-1."""
    usual_root: float = 0.0
    points_per_root: float = 0.0
    """A derived intensity rises by this for each 1 that its count's root is above `usual_root`."""


class Topic(msgspec.Struct, array_like=True, gc=False):
    first_day: int
    """The day of the first article to arrive. Earlier days are history that came later."""
    today: Day
    """The latest day."""
    past: Past
    raised: dict[str, int]
    """The types noted today, each with the rank of its highest severity or level."""
    opened: dict[str, int]
    """The types that are open, each with the day on which it opened."""
    dropped_after: int = 0
    """The last day whose drop was raised because no article followed it."""


class Seen(msgspec.Struct, array_like=True, gc=False):
    """A title of one day, an article's id, or a further article under a known title."""

    digest: str
    previous: str
    patterns: tuple[str, ...] = ()
    """Those that have been raised for the title or the id."""
    title: str = ""
    """With `url` and `source`, it is kept only for a title that came on its own day."""
    url: str = ""
    source: str = ""


class Headline(msgspec.Struct, array_like=True, gc=False):
    id: str
    title: str
    url: str
    source: str


class _DatedHeadline(Event):
    day: int
    headline: Headline


class NewHeadline(_DatedHeadline, kw_only=True):
    """What a topic forwards to the stories' key. Keyword fields are stored after `digest`."""

    is_backfill: bool = False


class Breaking(msgspec.Struct, array_like=True, gc=False):
    """A story that has been raised."""

    name: str
    words: list[bytes]
    level: int
    """Its highest severity so far, as an index into SEVERITIES."""
    last_day: int
    raised_on: int = 0
    rising: list[bytes] = []
    """The words that were found to be part of it on its last day."""
    turned_on: int = 0
    """The last day on which a new turn in it was raised."""


TOPIC = State(Topic, "topic")
DAYS = State(Day, "day")
"""The kept days before the latest, by number."""
COUNTS = State(dict[int, int], "counts")
"""The counts of titles of those days and of their baselines, oldest first."""
SEEN = State(Seen, "seen")
CASES = State(Case, "case")
"""By type."""

HEADLINES = State(list[Headline], "headlines")
"""By day and number, as in "737325.0"."""
BREAKING = State(list[Breaking], "breaking")
