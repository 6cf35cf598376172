"""A verdict in words: alerts' reasons, and the lines of `explain`."""

import re
from collections.abc import Iterator

from crosswire.agents.narrative.config import NarrativeRules
from crosswire.agents.narrative.days import day_name, usual_titles
from crosswire.agents.narrative.events import Article, StoryDetail, TrendDetail
from crosswire.agents.narrative.reader import Conflict
from crosswire.agents.narrative.scores import (
    GAP_LEVELS,
    Verdict,
    above_ordinary,
    is_beyond_chance,
    two_decimals,
)

_ESCALATIONS = ("sequential_hike", "high_persistence", "sharp_spike")
_CONFLICTS = ("persistence_drop", "escalation_low_intensity")
LONGEST_TITLE = 200

_REASONS = {
    "sequential_hike": (
        "{intensity} rose twice in a row, from {past.t2:g} to {past.t1:g} to {today:g} on {day}."
    ),
    "high_persistence": (
        "The topic was in the news on {past.matches} of the {days} days before {day}."
    ),
    "sharp_spike": "{intensity} jumped from {past.t1:g} to {today:g} on {day}.",
    "persistence_drop": (
        "{intensity} fell from {past.t1:g} to {today:g} on {day}, though the topic was in the news"
        " on {past.matches} of the {days} days before."
    ),
    "escalation_low_intensity": "{intensity} was only {today:g} on {day}, despite {escalations}.",
    "expectation_gap": (
        "{intensity} was {today:g} on {day}, after {past.t1:g} and a recent average of"
        " {past.average:.4g}: a {level} gap from what was expected."
    ),
    "video_ready": "The topic is worth covering on {day}: it scores {final:g}, with {merits}.",
}
_ENDINGS = {
    "high_persistence": (
        "The topic was in the news on {only_matches} of the {days} days before {day}."
    ),
    "escalation_low_intensity": "{intensity} was {today:g} on {day}, with {escalations}.",
}


def reason(type: str, verdict: Verdict, about: TrendDetail, rules: NarrativeRules) -> str:
    return with_story(about, _fill(_REASONS[type], verdict, rules))


def with_story(about: TrendDetail, figures: str) -> str:
    """What the story is, and then what the figures show."""
    if (story := about["story"]) is None:
        return figures
    title = about["headlines"][0]["title"]
    quoted = f"{_sentence(title)} {figures}"
    return quoted if story == title else f"{story}: {quoted}"


def story_reason(story: StoryDetail) -> str:
    related = f" (with {', '.join(story['related'])})" if story["related"] else ""
    return (
        f"{story['story']}{related} is in {story['count']:,} headlines on {story['day']},"
        f" {_against(story['usual'])}: {_sentence(story['headlines'][0]['title'])}"
    )


def _sentence(title: str) -> str:
    return f"“{title}”" if title.endswith((".", "?", "!", "…")) else f"“{title}”."


def _against(usual: float) -> str:
    about = f"about {usual:.2g}" if usual < 10 else f"about {usual:,.0f}"
    return f"against {about if usual else 'none'} on a usual day"


def shortened(title: str) -> str:
    title = " ".join(title[: 2 * LONGEST_TITLE].split())
    return f"{title[:LONGEST_TITLE]}…" if len(title) > LONGEST_TITLE else title


def ending(type: str, verdict: Verdict, about: TrendDetail, rules: NarrativeRules) -> str:
    """The reason that an open alert is resolved."""
    return with_story(about, _fill(_ENDINGS[type], verdict, rules))


def pattern_reason(article: Article, conflict: Conflict) -> str:
    matched = conflict.matched.items()
    first, second = [f"{name.replace('_', ' ')} ('{words}')" for name, words in matched]
    both = f"both {first} and {second}"
    if conflict.contrast:
        both += f", and they are at odds: {conflict.contrast}"
    elif not conflict.is_at_odds:
        both += ", with no sign that they are at odds"
    parts, mentions = both.split("'"), "mentions"
    for quoted in range(1, len(parts), 2):
        if words := _as_written(parts[quoted], article.title):
            parts[quoted] = words
        elif words := _as_written(parts[quoted], article.rationale):
            parts[quoted], mentions = words, "and its summary mention"
    both = "'".join(parts)
    return f"“{shortened(article.title)}” {mentions} {both}."


def _as_written(words: str, written: str) -> str | None:
    """Matched words with the marks that matching drops: "S&P 500" for "s p 500"."""
    if words in written.lower():
        return words
    if not written:
        return None
    found = re.search(r"\W{1,4}".join(map(re.escape, words.split())), written, re.IGNORECASE)
    return " ".join(found[0].split()) if found else None


def obstacles(verdict: Verdict, rules: NarrativeRules) -> Iterator[str]:
    """The day's figures, and a line for each rule that does not hold."""
    yield _fill("{intensity} is {today:g} on {day}, and matches is {past.matches}", verdict, rules)
    yield from _obstacles((*_ESCALATIONS, *_CONFLICTS), verdict, rules)


def closing_obstacles(verdict: Verdict, rules: NarrativeRules) -> Iterator[str]:
    yield _fill("{intensity} is {today:g} as {day} closes", verdict, rules)
    day = day_name(verdict.day.number)
    yield from (
        f"{line} (at the close of {day})" for line in _obstacles(_CONFLICTS, verdict, rules)
    )


def _obstacles(types: tuple[str, ...], verdict: Verdict, rules: NarrativeRules) -> Iterator[str]:
    day, past, trends = verdict.day, verdict.past, verdict.trends
    score = two_decimals(verdict.score)
    for type in types:
        if obstacle := getattr(trends, type):
            yield f"{type}: {obstacle.format(today=day.intensity, past=past, rules=rules.trends)}"
    if not trends.settled:
        yield "expectation_gap: a derived intensity is checked for this when its day closes"
    elif not is_beyond_chance(day, rules):
        yield f"expectation_gap: a derived {day.intensity:g} is within what chance gives"
    elif not verdict.gap_rank:
        yield f"expectation_gap: gap score {verdict.gap_score} is under {rules.gap.moderate_from}"
    if not verdict.video_ready:
        video = rules.video
        yield (
            f"video_ready: final score {verdict.final:g} (narrative score {score:g}), with"
            f" {_merits(verdict)}; it takes an intensity of {above_ordinary(day, rules):g}, and"
            f" {video.final_from:g} with actor tier {video.actor_tier_from:g}, or"
            f" {video.conflict_final_from:g} with a conflict or with an escalation and a gap"
        )


def _fill(template: str, verdict: Verdict, rules: NarrativeRules) -> str:
    day = verdict.day
    return template.format(
        final=verdict.final,
        past=verdict.past,
        only_matches=f"only {verdict.past.matches}" if verdict.past.matches else "none",
        today=day.intensity,
        day=day_name(day.number),
        days=rules.days.recent,
        intensity=_derived_intensity(verdict) if day.read_at is None else "Intensity",
        level=GAP_LEVELS[verdict.gap_rank],
        escalations=_escalations(verdict) if "{escalations}" in template else "",
        merits=_merits(verdict) if "{merits}" in template else "",
    )


def _derived_intensity(verdict: Verdict) -> str:
    """A derived figure means little without the counts that it comes from."""
    titles, past = verdict.day.titles, verdict.past
    count = {0: "no headline", 1: "1 headline"}.get(titles) or f"{titles:,} headlines"
    usual = f", {_against(round(usual_titles(past), 1))}" if past.points_per_root else ""
    return f"With {count}{usual}, intensity"


def _escalations(verdict: Verdict) -> str:
    holding = [type for type in _ESCALATIONS if not getattr(verdict.trends, type)]
    return " and ".join(holding).replace("_", " ") or "no escalation"


def _merits(verdict: Verdict) -> str:
    merits = [f"actor tier {verdict.actor_tier:g}"]
    if verdict.conflict:
        merits.append("a conflict")
    if verdict.trends.escalated:
        merits.append("an escalation")
    if verdict.gap_rank:
        merits.append(f"a {GAP_LEVELS[verdict.gap_rank]} gap")
    *most, last = merits
    return f"{', '.join(most)} and {last}" if most else last
