"""Cutting text into tokens, and tokens down to what their spellings share."""

import re

TOKEN = re.compile(
    r"""\ ?(
      [A-Za-z]++(?=[ ,;)]|:\ |\.?$) | [,;:()] | \.(?=\ |$)              # most tokens
    | `[^`]{1,120}`(?:e?s\b)? | "[^"]{1,60}" | “[^”]{1,60}” | (?<!\w)['‘](?:use\ )?[^'’\s]{1,40}['’]
    | (?i:e\.g|i\.e|etc|vs)\.
    | (?i:two|three|four|eight)(?=-) | \d+(?:[.,]\d+)*(?:[-–]\d+)?        # 2, 3.11, 80-100, 16px
      (?:(?!\w)|(?=(?i:px|r?em|ms|s|[kmg]b)\b))
    | </?[A-Za-z][\w-]*(?:\ ?/)?>                                       # <button>
    | [A-Z]/[A-Z]\b | @[\w-]{1,40}/[\w-]+                               # I/O, @scope/package
    | (?<=\ )/[a-z][\w-]{2,40}(?:/[\w-]{1,40}){0,8}/?(?!\.?[\w/])            # /src/pages
    | (?:[\w.-]{1,40}/){1,8}(?:[\w-]{1,40}\.\w+|(?![\w`]))              # src/main.py
    | (?:[@$\#]|--|(?<!\w)[.!])?\w+(?:(?:[-.'’\#]|::|:(?=[a-z]))\w+)*       # @apply, date-fns
      (?:(?:\+\+|\#|(?<=[a-z])\+(?!\w))(?:['’]s\b)?|/(?!\w)|\$?\(\))?   # C++, C#, eval()
    | (?<=\w\ )\*(?![*\w])                                              # SELECT *
    | [=!<>&|?]{2,3} | (?<![\w`])--? | --?(?!\w) | [^\s*\\-]               # operators and marks
    )""",
    re.VERBOSE,
)
QUOTES = "`\"“'‘"

_JOINT = re.compile(r"(?=[ _/-])(?: +|(?<=[^\W_])(?:[-_]|(/))(?=[^\W_]))")
_NOT_PLURAL = ("ss", "us", "sis", "js", "tps", "news", "alias")
_TAKE_ES = ("sses", "xes", "tches", "nches", "shes", "aliases")
_DOUBLED = ("bb", "gg", "mm", "nn", "pp", "rr", "tt")


def singular(word: str) -> str:
    if len(word) < 4 or word[-1] != "s" or word.endswith(_NOT_PLURAL):
        return word
    if word.endswith("ies") and len(word) > 4 and word != "cookies":
        return word[:-3] + "y"
    return word[:-2] if word.endswith(_TAKE_ES) else word[:-1]


def parts(name: str) -> list[str]:
    """The singular words of a lower-case name, however they are joined."""
    if name.isalnum():
        return [singular(name)]
    return [*map(singular, filter(None, _JOINT.split(name)))]


def stem(word: str) -> str:
    """One form for a singular word's inflections. It is shallow: `functional` is not `function`."""
    if not word.isalpha():
        return word
    if word.endswith("ied") and len(word) > 4:
        return word[:-3] + "y"
    cut = word
    if word.endswith(("ation", "ed", "ing")) and not word.endswith("eed"):
        cut = word[: -2 if word[-1] == "d" else -3]
        cut = word if len(cut) < 3 or word in ("spring", "string") else cut
    if cut != word and len(cut) > 3 and cut.endswith(_DOUBLED):
        return cut[:-1]
    return cut.removesuffix("e") if len(cut) > 3 else cut
