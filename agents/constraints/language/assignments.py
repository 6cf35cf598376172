"""The one tool, place or value that a rule gives a job: "use Zorp for billing".

Two rules that give one job different values can be rivals, though no table lists either.
"""

import re
from collections.abc import Hashable, Iterable
from itertools import takewhile
from typing import Literal

import msgspec

from crosswire.agents.constraints.language.clauses import Clause
from crosswire.agents.constraints.language.statements import USES, Words
from crosswire.agents.constraints.language.words import NO_TERMS, TERM, Terms, Word

Sort = Literal["path", "place", "tool", "value"]
"""Only values of one sort are rivals: a file can be both "in git" and "in `config/`"."""

_CLASSIFY = frozenset(["packaging", "form"])
_LIGHT = frozenset(["packaging", "whole", "praise", "heading", "stressing", "placing", "settling"])
_LONGEST_NAME = 3
_LINKS = ("at", "by", "from", "into", "on", "to", "under")
_PATH = re.compile(r"[`'\"]?(?:[@~]/|[.*]*[\w*-]*/|[\w.*-]+\.(?:md|json|ya?ml|toml|txt|ini)\b)\S*")
_SETTING = re.compile(r"`([\w.-]{3,})(?: ?= ?|: )(['\"]?[\w.-]+['\"]?)`")


class Assignment(msgspec.Struct, gc=False):
    job: Terms
    act: Terms
    """The verb of the job, which "use X for email" leaves out and "send email with X" has."""
    sort: Sort
    value: Words
    clause: Clause
    group: Hashable = None
    """Set by a caller that has no use for the relations within a group, to spare their search."""

    @property
    def keys(self) -> tuple[Terms, ...]:
        """Two assignments for one job share one of these."""
        return (self.job, self.job | self.act) if self.act else (self.job,)

    @property
    def name(self) -> str:
        """Its job, for a sentence about it."""
        return self.clause.context if self.value[0] in self.clause.core else self.clause.subject

    @property
    def is_code(self) -> bool:
        return self.value[0].text.startswith("`")

    def has_job_of(self, other: "Assignment") -> bool:
        if self.act and other.act:
            return self.job | self.act == other.job | other.act
        return self.job in other.keys or other.job in self.keys


def assignment(clause: Clause) -> Assignment | None:
    core, statement = clause.core, clause.statement
    if statement.hedged or statement.either or statement.incidental or statement.turns:
        return None
    if not core or clause.source.standing == "example":
        return None
    if core[0].code and (setting := _SETTING.fullmatch(core[0].text)):
        value = Word(core[0].text, term=setting[2].strip("'\"").lower())
        return Assignment(frozenset([setting[1]]), NO_TERMS, "value", [value], clause)
    if len(clause.context_words) != 1:
        # "Specs live in `spec/` and load on start" gives one place, and "in `a/` or `b/`" two.
        places = clause.context_words if statement.placed else []
        paths = [words for words in places if _PATH.fullmatch(words[0].text)]
        return _in_context(clause) if paths and paths == places[:1] else None
    if (statement.placed or statement.marker in _LINKS) and (found := _in_context(clause)):
        return found
    may_be_named = core[0].name or core[0].distinct or (len(core) == 1 and not core[0].traits)
    return _in_subject(clause) if may_be_named and not clause.verb else None


def topic(words: Iterable[Word]) -> Terms:
    """What some words are about, however they are put."""
    return frozenset(
        [w.sense for w in words if w.sense and w.verb not in USES and _LIGHT.isdisjoint(w.traits)]
    )


def _in_subject(clause: Clause) -> Assignment | None:
    """ "Use Zorp for billing", "bill with Zorp" and "billing: Zorp"."""
    verb, statement, job = clause.source.verb, clause.statement, clause.context_words[0]
    is_means = clause.source.standing == "means"
    is_chosen = not verb or "choosing" in verb.traits or clause.core[0].distinct
    is_for_a_job = not statement.narrowed or statement.marker == "to" or is_means
    is_stated = statement.ordered or statement.labelled
    if statement.placed or not (is_chosen and is_for_a_job and is_stated):
        return None
    names, nouns = _named(clause.core)
    if not names and len(nouns) == 1 and _may_be_a_name(nouns[0], is_object=bool(verb)):
        names, nouns = nouns, []
    if not names or (nouns and not names[-1].code):
        return None
    if statement.labelled and not verb and (names[0].text.isupper() or len(names) > 1):
        return None  # "priority: HIGH"
    act = job[:1] if is_means and job[0].verb else []
    return _assignment([*job[len(act) :], *nouns], act, _sort(names), names, clause)


def _in_context(clause: Clause) -> Assignment | None:
    """ "Keep tests in `spec/`" and "track bugs in Zorp"."""
    place, verb, core = clause.context_words[0], clause.source.verb, clause.core
    traits = verb.traits if verb else ()
    if clause.source.standing != "stated" or "choosing" in traits:
        return None  # to use a tool in one folder is not to keep it out of another
    words = takewhile(lambda word: word.role not in ("for", "with", "as"), place)
    names, nouns = _named([*filter(TERM, words)])
    statement = clause.statement
    if nouns and nouns[0].key.endswith(("ed", "ing")) and names and _sort(names) == "path":
        nouns = []  # "in `spec/`, named after their class"
    if verb and verb.key == "set" and statement.marker == "to" and len(nouns) == 1:
        names, nouns = names + nouns, []
    is_put = "placing" in traits if verb else statement.insistent or statement.only
    is_made = verb and (verb.verb in USES or "settling" in traits)
    sort = _sort(names) if names and statement.marker != "from" else "tool"
    if names and not nouns and (is_put or is_made or sort == "tool"):
        return _assignment(core, [clause.verb] if clause.verb else [], sort, names, clause)
    is_telling = len(core) > 1 or "vague" not in core[0].traits
    if is_put and is_telling and (statement.placed or statement.marker == "at"):
        return _assignment(core, [], "place", names + nouns, clause)
    return None


def _assignment(
    job: Words, act: Words, sort: Sort, value: Words, clause: Clause
) -> Assignment | None:
    terms, done = topic(job), topic(act) if act else NO_TERMS
    is_vague = len(terms | done) < 2 and any("vague" in w.traits for w in job if w.sense in terms)
    if not value or not (terms or done) or (sort == "tool" and (is_vague or not _is_a_tool(value))):
        return None
    return Assignment(terms or done, done if terms else NO_TERMS, sort, value, clause)


def _named(words: Words) -> tuple[Words, Words]:
    """The name that some words start with, and the rest: "`dev`" and "profile"."""
    end = 0
    while end < len(words) and (words[end].name or words[end].distinct):
        end += 1
    end = end if end <= _LONGEST_NAME else 0
    return words[:end], [word for word in words[end:] if _CLASSIFY.isdisjoint(word.traits)]


def _may_be_a_name(word: Word, *, is_object: bool) -> bool:
    """In lower case, a lone word after "use" is a name unless it looks like English."""
    is_inflected = word.text.endswith(("s", "ing")) and not word.text.endswith("js")
    is_english = is_inflected or word.traits or word.verb or word.number
    return word.distinct or (not is_english and (is_object or any(map(str.isdigit, word.text))))


def _is_a_tool(names: Words) -> bool:
    """Unlike a command, a quotation, or a decorator, of which a thing can have several."""
    text = names[0].text.strip("`")
    is_phrase = " " in text and not names[0].known
    return not is_phrase and (text[:1].isalnum() or text[:1] in ("_", ".", "#") or "/" in text)


def _sort(names: Words) -> Sort:
    return "path" if _PATH.fullmatch(names[-1].text) else "tool"
