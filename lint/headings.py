"""What a heading, a lead-in or a column's title says about the rules under it."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from crosswire.agents.constraints.config import LintRules

Sign = Literal["forbids", "anti-pattern", "requires"]
Areas = dict[str, frozenset[str]]
"""By table, such as `language`, the members that the headings above a rule name."""

_WORD = re.compile(r"[^\W_]+(?:['.][^\W_]+)*[+#]*|[❌🚫⛔✗✘👎✅✔✓👍]")
_MARKS = re.compile(r"[^\w`\"'“‘(<@.$#/*-]+")
_LABEL = re.compile(r"^[^:]{1,40}:\s+")
_CONTEXT = re.compile(r"^(?:in|for|when) [^,]+(?=,)|(?<= )(?:in|for|when|while) .+", re.IGNORECASE)
_BETWEEN_HALVES = re.compile(r"\b(?:and|vs|versus)\b|[&/]", re.IGNORECASE)
_STATEMENT = re.compile(r"\b(?:is|are)\b")
_ALTERNATIVE = re.compile(r"\b(?:instead|rather than)\b", re.IGNORECASE)
_FOLDER = re.compile(r"`([\w.-]+(?:/[\w.-]+)*/|[\w.-]+(?:/[\w-]+)+)`")
_THE_FOLLOWING = re.compile(r" (?:any of )?(?:the following|these)(?: \w+)?$", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!:] ")
_COPULAS = (" is", " are")
_CASES = "case"
_FOLDERS = "folder"
_LONGEST_TITLE = 200
_LONGEST_NAME = 3
"""A required item of at most this many words names a thing to use."""


class Section(NamedTuple):
    """What holds for the rules at one place in a file."""

    areas: Areas
    sign: Sign | None = None
    context: str = ""
    """Where the sign holds: "in tests", from "Things to avoid in tests"."""

    opening: str = ""
    """The start of a sentence that each item ends: "Never mock"."""

    lists_faults: bool = False

    titles: tuple[str, ...] = ()
    """The headings and lead-ins above it, from the outermost."""

    def unsigned(self) -> "Section":
        return Section(self.areas, titles=self.titles)


class Headings:
    def __init__(self, rules: LintRules) -> None:
        signs = rules.signs
        self._anti_patterns = _any_of(signs.anti_patterns)
        self._forbidding = _any_of(signs.forbidding)
        self._negative = _any_of(signs.anti_patterns + signs.forbidding + signs.negations)
        self._requiring = _any_of(signs.requiring)
        self._fillers = _any_of(signs.fillers)
        self._negative_opening = _any_of(signs.negative_openings)
        self._positive_opening = _any_of(signs.positive_openings)
        self._opening = _any_of(signs.openings + signs.negative_openings + signs.positive_openings)
        self._verb = _any_of(signs.openings + signs.verbs)
        self._caption = _any_of(signs.captions)
        self._faults = _any_of(signs.faults)
        self._absence = _any_of(signs.absences)
        self._dangling = _any_of(signs.dangling)
        self._condition = _any_of(signs.conditions)
        self._choice = _any_of(signs.choices)
        self._areas = [
            (table, member, f" {' '.join(_WORD.findall(phrase))} ")
            for table, members in rules.areas.items()
            for member, phrases in members.items()
            for phrase in phrases
        ]

    def under(self, title: str, outer: Section) -> Section:
        """The section that a title starts within another."""
        title = title[:_LONGEST_TITLE]
        return self._signed(title, outer)._replace(titles=(*outer.titles, title))

    def _signed(self, title: str, outer: Section) -> Section:
        areas = outer.areas | self.areas(title)
        if sign := self.sign(title):
            context = _CONTEXT.search(title.rstrip(":"))
            if context and sign != "requires" and not self._only_fillers(_plain(context[0])):
                return Section(areas, sign, _lower_first(context[0]))
            return Section(areas, sign)
        if self._faults.search(_plain(title)):
            return Section(areas, lists_faults=True)
        if self.starts_a_rule(title) or self._is_mixed(title):
            return Section(areas)
        return outer._replace(areas=areas, opening="")

    def leads_in(self, line: str, outer: Section) -> Section:
        """The section that a line with a colon at its end starts."""
        section = self.under(line, outer)
        if not self.sign(line) and (opening := self.unfinished(line)):
            return Section(section.areas, opening=opening, titles=section.titles)
        return section

    def unfinished(self, line: str) -> str:
        """The order that a line starts and leaves to its items, as in "Do not retry on:"."""
        start = _THE_FOLLOWING.sub("", _SENTENCE_END.split(line[-_LONGEST_TITLE:])[-1].rstrip(": "))
        words = _plain(start)
        if not line.endswith(":") or start.endswith("`") or " " not in words:
            return ""
        last = words.rpartition(" ")[2]
        is_bare = self._verb.fullmatch(last) or self._negative_opening.fullmatch(
            words.rpartition(" ")[0]
        )
        return (
            start
            if (is_bare and self.starts_a_rule(start)) or self._dangling.fullmatch(last)
            else ""
        )

    def sign(self, title: str) -> Sign | None:
        if len(title) > _LONGEST_TITLE:
            return None
        words = _plain(title)
        if not self._negative.search(words):
            return "requires" if self._requiring.search(words) and self._only_signs(words) else None
        words = _plain(_CONTEXT.sub("", title))
        if self._is_mixed(title) or not self._negative.search(words):
            return None
        is_sign = self._only_signs(words)
        is_name = not _STATEMENT.search(words) and not self._opening.match(words)
        if self._anti_patterns.search(words) and (is_sign or is_name):
            return "anti-pattern"
        forbidding = self._forbidding.search(_plain(_CONTEXT.sub("", title.partition("(")[0])))
        if forbidding and forbidding[0].startswith("to "):  # not "run these to avoid failures"
            is_name &= self._only_fillers(forbidding.string[forbidding.end() :])
        return "forbids" if is_sign or (is_name and forbidding) else None

    def areas(self, title: str) -> Areas:
        exact = f" {' '.join(_WORD.findall(title))} "
        lower = exact.lower()
        areas: Areas = {}
        for table, member, phrase in self._areas:
            if phrase in exact or phrase in lower:
                areas[table] = areas.get(table, frozenset()) | {member}
        if self.names_a_case(title):
            areas[_CASES] = frozenset([_plain(title)])
        if folders := _FOLDER.findall(title):
            areas[_FOLDERS] = frozenset(f"{folder.rstrip('/')}/" for folder in folders)
        return areas

    def names_a_case(self, text: str) -> bool:
        return bool(self._condition.match(_opening_words(text)))

    def narrows(self, title: str) -> bool:
        """Whether a title is a lead-in that says more than "Rules:" does."""
        return title.endswith(":") and not self._only_fillers(_plain(title))

    def offers_a_choice(self, title: str) -> bool:
        return bool(self._choice.search(_plain(title)))

    def starts_a_rule(self, text: str) -> bool:
        return bool(self._opening.match(_opening_words(text)))

    def without_label(self, sentence: str) -> str:
        """Less a label such as "Important:". The caption of an example is left out whole."""
        while label := _LABEL.match(sentence):
            words = _plain(label[0])
            if self._is_caption(label[0]):
                return ""
            if not (self._only_fillers(words) or self.sign(label[0]) == "requires"):
                break
            sentence = sentence[label.end() :]
        return sentence

    def statement(self, text: str, section: Section) -> tuple[str, bool]:
        """An item as a rule that stands alone, and whether it is an anti-pattern."""
        sign = section.sign
        if marks := _MARKS.match(text):
            text, mark = text[marks.end() :], self.sign(marks[0])
            if mark and (mark, sign) != ("forbids", "anti-pattern"):
                sign = mark
        if (label := _LABEL.match(text)) and self._is_caption(label[0]):
            return "", False
        if label and self._only_signs(_plain(label[0])) and (said := self.sign(label[0])):
            text, sign = text[label.end() :], None if said == "requires" else said
        is_branch = self._condition.fullmatch(section.opening.rpartition(" ")[2].lower())
        stands_alone = self.starts_a_rule(text) or (label and section.opening.endswith(_COPULAS))
        if section.opening and text and (is_branch or not stands_alone):
            return f"{section.opening} {text}", False
        if (section.lists_faults or sign == "anti-pattern") and self._absence.match(
            _opening_words(text)
        ):
            return "", False  # "No error handling" names a fault here
        if sign is None or not text:
            return text, False
        for words in _opening_words(text), _opening_words(_LABEL.sub("", text)):
            if self._negative_opening.match(words):
                return text, sign == "anti-pattern"
            if self._positive_opening.match(words):
                return text, False
        has_verb = self._verb.match(_opening_words(text))
        if sign == "requires":
            return text if has_verb or len(text.split()) > _LONGEST_NAME else f"Use {text}", False
        if has_verb and _ALTERNATIVE.search(text) and "instead of" not in text:
            return text, False
        if self._absence.match(_opening_words(text)):
            return "", False
        if not has_verb and (label := _LABEL.match(text)):
            if self._verb.match(_opening_words(text[label.end() :])):
                return "", False  # what follows the label is the cure
            text = label[0].rstrip(": ")
        signed = f"Don't {_lower_first(text)}" if has_verb else f"Avoid {text}"
        if section.context:
            signed = f"{signed.rstrip('.')} {section.context}"
        return signed, sign == "anti-pattern"

    def _is_caption(self, label: str) -> bool:
        words = _plain(label.partition("(")[0])
        return bool(self._caption.search(words)) and self._only_fillers(
            self._caption.sub("", words)
        )

    def _only_signs(self, words: str) -> bool:
        return self._only_fillers(self._requiring.sub("", self._negative.sub("", words)))

    def _only_fillers(self, words: str) -> bool:
        return not any(map(str.isalpha, self._fillers.sub("", words)))

    def _is_mixed(self, title: str) -> bool:
        """Whether a title covers both signs, as "Do's and don'ts" does."""
        halves = [_plain(half) for half in _BETWEEN_HALVES.split(title)]
        others = [half for half in halves if not self._negative.search(half)]
        heads = [half.rpartition(" ")[2] for half in others]  # "Hook patterns and anti-patterns"
        return len(others) < len(halves) and any(map(self._only_signs, heads))


def apart(one: Areas, other: Areas) -> bool:
    """Whether two rules stand under headings that name different things."""
    return any(
        not any(
            a == b or (table == _FOLDERS and (a.startswith(b) or b.startswith(a)))
            for a in one[table]
            for b in other[table]
        )
        for table in one.keys() & other.keys()
    )


def _plain(text: str) -> str:
    return " ".join(_WORD.findall(text.replace("’", "'").lower()))


def _opening_words(text: str) -> str:
    return _plain(text[:40].partition("`")[0])


def _lower_first(text: str) -> str:
    return text[:1].lower() + text[1:]


def _any_of(phrases: Iterable[str]) -> re.Pattern[str]:
    longest_first = sorted(filter(None, map(_plain, phrases)), key=len, reverse=True)
    return re.compile(rf"(?<!\S)(?:{'|'.join(map(re.escape, longest_first)) or '$.'})(?!\S)")
