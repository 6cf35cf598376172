"""A paragraph's lines without their markup, and which of them run on from one another."""

import re
from dataclasses import dataclass, field

from markdown_it.token import Token

from crosswire.lint.headings import Headings

COMMENT = re.compile(r"<!--(.*?)(?:-->|\Z)", re.DOTALL)

_BULLET = re.compile(r"^(?:\[[ xX]\]|\[![A-Z]+\]|[•◦▪·–—])\s*")
_MARK = re.compile("[❌🚫⛔✗✘✅✔✓]")
_UNFINISHED = re.compile(
    r"(?:[,;(]|\b(?:a|an|and|as|by|for|from|in|of|on|or|over|than|the|to|use|with))$"
)
_WRAPPED_LINE = 60
"""A line that is shorter than this was not broken for lack of room."""


@dataclass(slots=True)
class Line:
    number: int
    last_number: int
    text: str = ""
    outdented: bool = False
    """It is back at the margin, so it may not belong to the list item above it."""
    bold: bool = True
    """Whether the whole line is bold."""
    comments: list[tuple[int, str]] = field(default_factory=list)


def lines_of(inline: Token, source: list[str], first_line: int) -> list[Line]:
    start, end = inline.map or (0, 0)
    lines = [Line(first_line + start, first_line + start)]
    struck = bold = 0
    for token in inline.children or ():
        line = lines[-1]
        match token.type:
            case "softbreak" | "hardbreak":
                number = line.last_number + 1
                outdented = source[number - first_line][:1] not in (" ", "\t", ">")
                lines.append(Line(number, number, outdented=outdented))
            case "s_open" | "s_close":
                struck += token.nesting
            case "strong_open" | "strong_close":
                bold += token.nesting
            case "html_inline" if comment := COMMENT.match(token.content):
                line.comments.append((line.last_number, comment[1]))
                line.last_number += token.content.count("\n")
            case "text" | "html_inline" | "code_inline" if token.content and not struck:
                line.text += f"`{token.content}`" if token.type == "code_inline" else token.content
                line.bold = line.bold and bold > 0
    lines[-1].last_number = max(lines[-1].last_number, first_line + end - 1)
    for line in lines:
        line.text = " ".join(line.text.split())
    return lines


def unwrap(
    lines: list[Line], headings: Headings, *, in_item: bool = False, whole: bool = False
) -> list[Line]:
    """Wrapped lines joined up again. A file without list marks can have a rule on each line."""
    groups = [[lines[0]]]
    for line in lines[1:]:
        stays = whole or (in_item and not line.outdented and not _MARK.match(line.text))
        if stays or not _starts_anew(groups[-1][-1], line, headings):
            groups[-1].append(line)
        else:
            groups.append([line])
    for first, *rest in groups:
        if rest:
            first.text = " ".join(filter(None, (line.text for line in (first, *rest))))
            first.last_number = rest[-1].last_number
            first.bold = first.bold and all(line.bold for line in rest)
            first.comments += [comment for line in rest for comment in line.comments]
        first.text = _BULLET.sub("", first.text)
    return [group[0] for group in groups]


def _starts_anew(above: Line, line: Line, headings: Headings) -> bool:
    if above.text.endswith((".", "!", "?", ":")) or above.bold or _BULLET.match(line.text):
        return True
    if _MARK.match(line.text):
        return True
    if _UNFINISHED.search(above.text[-8:]):
        return False
    if line.text[:1].islower():
        return len(above.text) < _WRAPPED_LINE and headings.starts_a_rule(line.text)
    return len(above.text) < _WRAPPED_LINE or headings.starts_a_rule(line.text)
