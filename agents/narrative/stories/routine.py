"""Coverage that is heavy by routine: the commentary on a match, and pages from a template."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from operator import or_

from crosswire.agents.narrative import text
from crosswire.agents.narrative.stories.words import Vocabulary, without_credit

_has_score = re.compile(rb" \d{1,3}-\d(?![\w%-]|[.,]\d)").search  # "2-1" or "481-5"
_SIGNS_SHARE, _TEMPLATE_SHARE = 1 / 3, 0.5
_OPENING, _ENDING = 4, 3  # in words; a name often opens a headline, and can have three
_LEAST_ALIKE = 4


def is_routine(titles: Sequence[str], vocabulary: Vocabulary) -> bool:
    """Whether a story with these titles is either."""
    folded = list(map(text.fold, titles))
    return _is_match(folded, vocabulary) or _is_template(folded)


def _is_match(titles: list[bytes], vocabulary: Vocabulary) -> bool:
    """It takes two different signs, as "Roe v Wade" or a plan for a "Super League" has one."""
    signs = [vocabulary.routine_in(text.words(t)) << 1 | bool(_has_score(t)) for t in titles]
    is_varied = reduce(or_, signs).bit_count() > 1
    return is_varied and sum(map(bool, signs)) >= _SIGNS_SHARE * len(titles)


def _is_template(titles: list[bytes]) -> bool:
    """Whether half of the titles start, or end, in the same words."""
    frames: Counter[tuple[bytes, ...]] = Counter()
    for title in titles:
        words = text.words(without_credit(title)).split()
        frames.update({tuple(words[:_OPENING]), tuple(words[-_ENDING:])})
    return max(frames.values()) >= max(_LEAST_ALIKE, _TEMPLATE_SHARE * len(titles))
