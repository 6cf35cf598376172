"""The grammar: from a rule's words to its statements.

A rule is cut at every word that has a role. Each piece, a marker and the plain words after it, goes
to the method that is named for the marker's role.
"""

from collections.abc import Callable
from itertools import groupby, takewhile
from typing import get_args

from msgspec.structs import replace

from crosswire.agents.constraints.language.config import Role
from crosswire.agents.constraints.language.markers import MarkerReader
from crosswire.agents.constraints.language.statements import (
    ACTS,
    BANS,
    USES,
    Reading,
    Standing,
    Statement,
    Subject,
    Words,
    is_a_command,
    is_participle,
    is_unlisted_verb,
    may_be_a_noun,
)
from crosswire.agents.constraints.language.words import Word

_EDGE = Word("", role="stop")
"""The marker at each end of a rule."""
_MUST = Word("", role="must")
_RUN = Word("run", "run", "run", frozenset(["run"]), verb="use", sense="run")
_SUBORDINATING = ("when", "because", "to", "unless")
_OFFERING = ("use", "prefer")
_ASIDE = ("remark", "exception")
_LONGEST_LABEL = 5
_DASHES = ("-", "--", "–", "—")


def read_statements(words: Words) -> Reading:
    reader = _Reader()
    marker, has_holder = _EDGE, False
    piece: Words = []
    for word in (*words, _EDGE):
        if word.role is None:
            if piece and "holding" in word.traits:
                has_holder = True
            piece.append(word)
            continue
        reader.next = word
        if reader.depth:
            reader.in_brackets(marker, piece)
        elif piece or word is not _EDGE or marker.role != "stop":
            if has_holder and not reader.statement.insistent and (at := _after_holder(piece)):
                reader.with_holder(marker, piece[:at], piece[at:])
            else:
                _METHODS[marker.role](reader, marker, piece)
        marker, piece, has_holder = word, [], False
    reader.close()
    return reader.reading


class _Reader(MarkerReader):
    """Adds punctuation and lists to the other markers."""

    depth = 0
    aside: Words
    """How deep in brackets the piece is, and what they have held so far."""
    after_ban: int | None = None
    """The first statement that only a comma joins to a ban."""

    def with_holder(self, marker: Word, holder: Words, rest: Words) -> None:
        """Read "tests use X" as "tests must use X", unless it is part of another order."""
        read = _METHODS[marker.role]
        is_subordinate = marker.role in _SUBORDINATING and marker.key != "of"
        is_subordinate |= marker.role in ("for", "in") and not self.statement.subjects
        is_open = not self.statement.ordered or (self.verb and may_be_a_noun(self.verb))
        if is_subordinate or self.slot in _ASIDE or not (is_open or marker.role == "stop"):
            read(self, marker, holder + rest)
            return
        following, self.next = self.next, _MUST
        read(self, marker, holder)
        self.next = following
        if self.statement.subjects and self.positive and self._can_start_order():
            self._order([replace(rest[0], verb="use"), *rest[1:]])
        else:
            self._extend(rest)

    def on_stop(self, marker: Word, words: Words) -> None:
        if marker.key in _DASHES:
            self.on_colon(marker, words)
            return
        if marker is not _EDGE:
            self.after_ban = None
            self.finish(ends_sentence=marker.key not in (";", "then"))
        self._order(words)

    def on_colon(self, marker: Word, words: Words) -> None:
        statement, reading = self.statement, self.reading
        if marker.role == "colon" and self.denied and self.last and _is_a_name(words):
            self.on_such_as(marker, words)  # "never use these: `eval`, `exec`"
            return
        if marker.role == "colon" and self._is_done_with(words):
            self._means(words)  # "run all tests: `make check`"
            return
        if (
            marker.role == "colon"
            and statement.ordered
            and self.last == []
            and not _is_heading(statement, self.verb)
        ):
            self._extend(words)  # "never log: tokens", "use it when: …"
            return
        if (
            marker.role == "colon"
            and (statement.narrowed or statement.contexts)
            and not statement.subjects
        ):
            if is_a_command(words):
                words = [_RUN, *words]  # "to build it: `make all`"
            self.on_comma(marker, words)  # "if it fails: retry", "for typos: no review"
            return
        label = [word for subject in statement.subjects for word in subject.words]
        noun = self.verb is not None and self.verb.verb == "also_noun" and self.positive
        noun &= not statement.sweeping
        heading = marker.role == "colon" and noun and not any(word.code for word in label[:1])
        if (heading or not statement.ordered) and not reading.statements:
            label = [self.verb, *label] if self.verb else label
            label += [word for context in statement.contexts for word in context]
            if len(label) <= _LONGEST_LABEL:
                reading.label += label
                self._begin()
        if self.statement.subjects or self.holders:
            self.finish()
        self._order(words)

    def _is_done_with(self, words: Words) -> bool:
        is_done = self.verb is not None and self.verb.verb in (*ACTS, "make") and self.positive
        return is_a_command(words) and is_done and self.slot not in _ASIDE

    def on_open(self, marker: Word, words: Words) -> None:
        self.depth = 1
        self.aside = words

    def on_close(self, marker: Word, words: Words) -> None:
        if words:
            self._extend(words)

    def in_brackets(self, marker: Word, words: Words) -> None:
        self.depth += (marker.role == "open") - (marker.role == "close")
        if self.depth:
            self.aside += words if marker.role in ("open", "close") else [marker, *words]
            if self.next is not _EDGE:
                return
        self._read_aside(self.aside)
        if not self.depth:
            self.on_close(marker, words)

    def _read_aside(self, words: Words) -> None:
        """Brackets hold examples, a remark, or an order of their own."""
        if words and words[0].role == "such_as":
            words = words[2:] if words[1:] and words[1].role == "comma" else words[1:]
            if not _assigns(words):
                self.reading.color += [word for word in words if word.code and not word.known]
                self.reading.remarks += [word for word in words if word.distinct]
                self._name_in_passing(words, "mentioned")
                return
        if not words:
            return
        first = words[0]
        if first.role in ("not", "instead_of") and self.statement.subjects:
            named = [*takewhile(lambda word: not word.role, words[1:])]
            self.statement.subjects.append(Subject(named, None, not self.positive, "passed_over"))
            self.reading.remarks += words[1:]
        elif (
            first.verb in (*USES, "avoid")
            or first.key == "run"
            or first.role == "never"
            or _assigns(words)
        ):
            inner = read_statements(words)
            for statement in inner.statements:
                statement.incidental = True
            self.reading.statements += inner.statements
            self.reading.remarks += inner.remarks + inner.label
        else:
            self.reading.remarks += words
            if first.role == "unless":
                self.statement.exception = words[1:]
            self.statement.hedged |= first.role == "or" and self.slot == "subject"
            self._name_in_passing(words, "stated")

    def _name_in_passing(self, words: Words, standing: Standing) -> None:
        """ "Use a formatter (Prettier)" is also about Prettier."""
        if not self.positive and self.last and "fault" in self.last[-1].traits:
            return  # "no type errors (`tsc`)" says how they are found
        if self.slot == "subject" and self.last and (self.positive or standing == "stated"):
            items = [list(item) for is_marker, item in groupby(words, _is_marker) if not is_marker]
            listed = all(word.role in (None, "comma", "and", "or") for word in words)
            is_ban_list = self.denied and len(items) > 1 and all(len(item) <= 3 for item in items)
            verb = None if self.positive else self.verb
            self.statement.asides += tuple(
                Subject(item, verb, self.positive, standing)
                for item in items
                if listed and (is_ban_list or (len(item) == 1 and _is_a_tool(item[0])))
            )

    def on_comma(self, marker: Word, words: Words) -> None:
        statement = self.statement
        if len(words) > 1 and words[1].verb:
            if "addressing" in words[0].traits:
                words = words[1:]  # "in tests, just call X"
            elif words[0].adverb and not statement.subjects:
                words = [*words[1:], words[0]] if words[2:] else words[1:]  # "…, quietly call X"
        verb = words[0].verb if words else None
        if marker.role == "comma" and statement.ordered and not verb and self._explains(words):
            self.on_because(marker, words)
            return
        is_pair = self.denied or (marker.role == "or" and verb not in BANS)
        if self.verb and is_pair and not statement.subjects and self.slot == "subject" and verb:
            self._subject([], even_empty=True)  # "never create or move X"
        leading = not statement.subjects and not self.holders and marker.role in ("comma", "colon")
        after_verb = self.slot == "subject" and self.last == []  # "never read or print X"
        starts = verb is not None and (
            leading or after_verb or not (verb == "also_noun" or words[0].distinct)
        )
        if starts and not leading and words[0].key.endswith(("ing", "ed")):
            starts = verb in (*USES, "avoid") and words[0].key.endswith("ing")
        if len(words) > 2 and "determiner" in words[1].traits and not words[0].key.endswith("ing"):
            starts |= verb is not None or is_unlisted_verb(words)  # "and commit the result"
        if leading and self.slot == "context" and self.next.role in ("must", "never", "always"):
            starts = True  # "to run the tests, you must…"
        if starts and verb and marker.role in ("and", "or") and self._is_in_opening_condition():
            starts = not words[0].text.endswith("s")  # "if it is short and has no id, …"
        assigns = self.next.role == "for" or (self.next.role == "only" and _is_a_name(words))
        if starts or (leading and self.slot == "remark"):  # "to save space, files must…"
            self._next_order(marker, words)
        elif self.bans_one_item and words and marker.role == "comma" and self.next.role != "or":
            self.on_because(marker, words)
        elif self.slot == "context" and assigns and words and statement.subjects:
            # "A for B and C for D"
            verb_before, positive = self.verb, self.positive or self.standing == "passed_over"
            self.finish()
            self.verb, self.positive, self.statement.ordered = verb_before, positive, True
            self._subject(words)
        else:
            self._item(words)

    on_and = on_comma

    def _explains(self, words: Words) -> bool:
        """Whether a reason follows a comma with no "because": "avoid X, it is slow"."""
        if not (words and self.statement.subjects):
            return False
        return words[0].text in ("it", "they", "its", "their", "this", "that")

    def on_or(self, marker: Word, words: Words) -> None:
        self.statement.either |= self.positive and self.slot == "subject"
        self.on_comma(marker, words)

    def _next_order(self, marker: Word, words: Words) -> None:
        subjects, denied = self.statement.subjects, self.denied
        is_or = marker.role == "or"
        is_cure = bool(words) and words[0].verb in (*USES, "avoid")  # "never X, use Y"
        if self.holders and is_cure and not (self.positive or is_or):
            self.finish()  # "X is banned, use Y"
        elif self.slot == "context" and self.holders and self.positive and not subjects:
            self._keep_holders()  # "specs live in X and use Y"
        elif self.slot == "subject" and not (subjects and subjects[-1].words):
            self.verb = None  # "never read or write X": the verbs share their object
            self.positive = self.positive and not denied
        elif self.slot == "subject" and denied and is_or:
            self.verb, self.positive = None, False  # one ban, whose circumstances are yet to come
        elif subjects:
            is_unsure = self.statement.incidental
            ends_a_list = is_or and (is_unsure or (self.last is None and not denied))
            self.finish()
            if ends_a_list and self.after_ban is not None:
                self._extend_ban(self.after_ban)
                denied, is_unsure = True, False
            if denied and is_or:
                self.positive, self.denied = False, True
            is_listed = denied and not (is_or or is_cure)
            if denied and not is_or:
                # "Never A, call B, or…" forbids B, as "never A, use B, or…" may not.
                is_offered = is_cure and (words[0].key in _OFFERING or words[0].verb == "avoid")
                self.after_ban = None if is_offered else len(self.reading.statements)
            elif not is_unsure and (marker.role != "comma" or (words and words[0].verb in BANS)):
                self.after_ban = None
            self.statement.incidental = is_unsure or is_listed
        self._order(words)

    def _extend_ban(self, start: int) -> None:
        """Only the "or" of "never A, B or C" shows that B was forbidden too."""
        for statement in self.reading.statements[start:]:
            statement.incidental = False
            for subject in statement.subjects:
                subject.positive = not subject.positive

    def on_but(self, marker: Word, words: Words) -> None:
        if self.next.role == "not" and not words:
            self.last = None
        else:
            self.on_stop(marker, words)


def _after_holder(words: Words) -> int:
    """Where the verb is in "edge functions use Deno"."""
    if words and (not words[0].verb or may_be_a_noun(words[0]) or is_participle(words[0])):
        for at, word in enumerate(words):
            if at and "holding" in word.traits and not word.name and words[at - 1].term:
                return at
    return 0


def _is_heading(statement: Statement, verb: Word | None) -> bool:
    """Whether all that came before a colon is a noun that looks like a verb: "Imports: …"."""
    is_noun = verb is not None and (verb.verb == "also_noun" or verb.text.endswith(("ing", "ion")))
    return is_noun and not statement.contexts and all(each.positive for each in statement.subjects)


def _is_a_tool(word: Word) -> bool:
    return word.distinct or (word.code and len(word.key) > 2)


def _is_marker(word: Word) -> bool:
    return word.role is not None


def _is_a_name(words: Words) -> bool:
    return len(words) == 1 and not words[0].verb and (words[0].code or words[0].known)


def _assigns(words: Words) -> bool:
    """Whether words start like "camelCase for methods"."""
    return len(words) > 2 and words[0].distinct and words[1].role == "for"


_METHODS: dict[Role | None, Callable[[_Reader, Word, Words], None]] = {
    role: getattr(_Reader, f"on_{role}") for role in get_args(Role)
}
