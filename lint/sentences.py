"""A rule's sentences, without the labels that only announce them."""

import re
import unicodedata
from collections.abc import Iterator

from crosswire.agents.constraints.events import LONGEST_RULE
from crosswire.lint.headings import Headings

_BREAK = re.compile(
    r"""`[^`]*` | \([^()]*\) | "[^"]*" | \b(?i:e\.g|i\.e|vs|etc)\.
    | (?P<stop>(?<=[.!?])\ (?![a-z])) | (?P<semicolon>;\ )
    | (?P<dash>(?:\ (?:--?|–|→|->)\ | \ ?—\ ?+)(?!not\ |(?i:except|unless)\ ))""",
    re.VERBOSE,
)
_DASH_GOES_ON = re.compile(r" ?(?:—| --?|–) ?(?=not |(?i:except|unless) )")
_VERB = re.compile(r" (?:is|are) ")
_SECTION_NUMBER = re.compile(r"^\d+(?:\.\d+)*\.? (?=[A-Z])")
_TOPIC = re.compile(r"`[^`]+`|^[\w./-]+\.\w{2,5}(?=:| is )")
_ON_IT = re.compile(
    r"""\b(?:never|always|avoid|do\ not|don't)\ (?:manually\ )?[\w-]+
    (?P<object> \ (?:it|them|th(?:is|ese)\ (?:file|command)s?)\b
    | (?=(?:\ by\ hand|\ manually|\ directly)?(?:[.;]|$)) )  # "never edit by hand" has none""",
    re.IGNORECASE | re.VERBOSE,
)
_LONGEST_LABEL = 4


def sentences(text: str, headings: Headings) -> Iterator[str]:
    """A dash ends a sentence too, unless it only follows a label: "Dates — use Luxon"."""
    text = _SECTION_NUMBER.sub("", unicodedata.normalize("NFKC", text))
    start, label, topic = 0, "", _TOPIC.match(text)
    ends = [found for found in _BREAK.finditer(text) if found.lastgroup]
    for end in [*ends, None]:
        piece = text[start : end.start() if end else None]
        goes_on = end and end.lastgroup == "semicolon" and len(piece) <= LONGEST_RULE
        if goes_on and _is_open(label + piece, headings):
            continue
        is_label = not (start or ":" in piece) and len(piece.split()) <= _LONGEST_LABEL
        is_label &= not _VERB.search(piece)
        if end and end.lastgroup == "dash" and is_label and not headings.starts_a_rule(piece):
            label = f"{piece}: "
        elif sentence := headings.without_label(label + piece):
            yield _with_topic(_DASH_GOES_ON.sub(", ", sentence), topic[0] if topic else "")
            names, label = [*_TOPIC.finditer(sentence)], ""
            topic = topic or (names[0] if len(names) == 1 else None)
        start = end.end() if end else start


def _with_topic(sentence: str, topic: str) -> str:
    """In "`dist/` is generated. Never edit it", the name that "it" stands for."""
    if topic and (order := _ON_IT.search(sentence)):
        start, end = order.span("object")
        return f"{sentence[:start]} {topic}{sentence[end:]}"
    return sentence


def _is_open(start: str, headings: Headings) -> bool:
    """Whether the start of a sentence has a label or a condition, which holds to its end."""
    return ": " in start or headings.names_a_case(start)
