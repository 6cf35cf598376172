"""The grammar: from a rule's words to statements, each with its subjects and circumstances.

A rule is cut at every word that has a role. Each piece, a marker and the plain words after it, goes
to the method of `_Reader` that is named for the marker's role.
"""

from collections.abc import Callable
from typing import Literal, get_args

import msgspec

from crosswire.agents.constraints.language.words import Word
from crosswire.schemas.constraint_language import Role

Standing = Literal["stated", "passed_over", "example", "means", "implied"]
"""How a subject came up: outright, as the Y of "X over Y", after "such as", after "using", or as
the ban in "use X only for Y"."""

Words = list[Word]

_START = Word("", role="stop")
_LONGEST_LABEL = 5
ACTS = ("keep", "plain", "also_noun")
"""The verbs that are part of what is ordered."""

_BANS = ("avoid", "minimize", "replace")
_DASHES = ("-", "--", "–", "—")


class Subject(msgspec.Struct, gc=False):
    words: Words
    verb: Word | None
    positive: bool
    standing: Standing


class Statement(msgspec.Struct, gc=False):
    """One order. Its subjects share the rest."""

    subjects: list[Subject] = []
    contexts: list[Words] = []
    """Where it holds: any one of these."""
    exception: Words | None = None
    """Where it does not hold. With no terms, that is left to the reader: "unless necessary"."""
    ordered: bool = False
    """It has a verb, a "must" or a "never", so it is more than a name."""
    insistent: bool = False
    """It has a "must" or an "always"."""
    universal: bool = False
    hedged: bool = False
    only: bool = False
    confined: bool = False
    """Its subject is for its contexts and nothing else: "use X only for Y"."""
    turns: tuple[str, ...] = ()
    """The words that turn a condition around: "not", "without", "before"."""
    placed: bool = False
    """Its context starts with "in"."""
    narrowed: bool = False
    """Its context picks out some of its subject ("classes that…"), and is not a place or a job."""


class Reading(msgspec.Struct, gc=False):
    statements: list[Statement]
    label: Words
    remarks: Words
    """Reasons and asides, which order nothing but tell two rules apart."""


def read_statements(words: Words) -> Reading:
    reader = _Reader()
    marker = _START
    piece: Words = []
    for word in words:
        if word.role is None:
            piece.append(word)
        else:
            reader.take(marker, piece, word)
            marker, piece = word, []
    reader.take(marker, piece, _START)
    reader.finish()
    return reader.reading


class _Reader:
    __slots__ = (
        "aside", "denied", "depth", "holders", "last", "next", "positive",
        "reading", "slot", "standing", "statement", "verb",
    )  # fmt: skip

    def __init__(self) -> None:
        self.reading = Reading([], [], [])
        self.depth = 0
        self.aside: Words = []
        self._begin()

    def _begin(self) -> None:
        self.statement = Statement()
        self.slot: Literal["subject", "context", "exception", "remark"] = "subject"
        self.positive = True
        self.denied = False
        """It opens with "never", which holds on across "or"."""
        self.verb: Word | None = None
        self.standing: Standing = "stated"
        self.holders: list[Subject] = []
        """What came before "must" or "is"."""
        self.last: Words | None = None
        """The list item being read, or None where a new one or a new order can start."""

    def take(self, marker: Word, words: Words, following: Word) -> None:
        self.next = following
        if self.depth:
            self._in_brackets(marker, words)
        else:
            _METHODS[marker.role](self, marker, words)

    def finish(self) -> None:
        statement = self.statement
        if self.holders:
            self._place_holders()
        if statement.subjects:
            self.reading.statements.append(statement)
        else:
            for words in (*statement.contexts, statement.exception or []):
                self.reading.remarks += words
        self._begin()

    def _place_holders(self) -> None:
        """X is the context in "X must use Y", and the subject in "X must be avoided"."""
        statement = self.statement
        if any(subject.words for subject in statement.subjects if subject.standing == "stated"):
            statement.contexts += [holder.words for holder in self.holders]
            return
        others = [subject for subject in statement.subjects if subject.words]
        if any(subject.standing == "means" for subject in others):
            statement.contexts += [holder.words for holder in self.holders]
            self.holders = []
        positive = self.positive != (self.standing == "passed_over" and bool(others))
        held = [Subject(each.words, self.verb, positive, "stated") for each in self.holders]
        statement.subjects = held + others

    # Filling the slots

    def _order(self, words: Words, *, expect_verb: bool = False) -> None:
        """Read a verb, if there is one, and its first subject."""
        self.slot = "subject"
        at = 0
        for word in words:
            if word.term:
                verb = word.verb or ("plain" if expect_verb and not word.name else None)
                if verb in ACTS and word.key.endswith("ed") and words[at + 1 :]:
                    break  # "nested ternaries"
                if verb is None or not self._take_verb(word, verb, first=not at):
                    break
                expect_verb = False
                if verb in ACTS:
                    self._subject(words[at + 1 :], even_empty=True)
                    return
            elif not at and word.key in ("a", "an", "the", "any"):
                expect_verb = False
            at += 1
        # A subject can be all fillers, as in "never use any".
        self._subject(words[at:] or words[-1:] * bool(words and words[-1].key == "any"))

    def _take_verb(self, word: Word, verb: str, *, first: bool) -> bool:
        statement = self.statement
        if verb in _BANS and word.text.endswith("s"):
            return False  # "(removes old files)" describes, and orders nothing
        if self.verb and not first:
            # Only "avoid using", "avoid mocking" and "the use of" go on after a verb.
            follows = word.key.endswith(("ing", "of")) or word.key == "use"
            if not follows or word.known or (self.positive and verb != "use"):
                return False
        elif word.known and verb == "use" and not word.key.endswith("ing"):
            return False
        if verb in _BANS:
            self.positive = not self.positive
            if verb == "minimize" and not self.positive:
                statement.exception = []
            elif verb == "replace" and not self.positive:
                self.standing = "passed_over"
        elif verb in ("consider", "allow") and self.positive:
            statement.hedged = True
        if not (self.verb and verb == "use"):
            self.verb = word
        statement.ordered = True
        return True

    def _subject(self, words: Words, *, even_empty: bool = False) -> None:
        self.slot = "subject"
        if words or even_empty:
            self.last = words
            self.statement.subjects.append(Subject(words, self.verb, self.positive, self.standing))
        else:
            self.last = None

    def _item(self, words: Words) -> None:
        """The next item of whatever list is being read."""
        if self.slot == "subject":
            self._subject(words)
            return
        self.last = words or None
        if self.slot == "context":
            self.statement.contexts += [words] if words else []
        elif self.slot == "exception" and self.statement.exception is not None:
            self.statement.exception += words
        else:
            self.reading.remarks += words

    def _extend(self, words: Words) -> None:
        """More of the item being read."""
        if self.last is not None and self.slot in ("subject", "context"):
            self.last += words
        elif self.slot == "subject" and not self.statement.subjects and not self.verb:
            self._order(words)
        else:
            self._item(words)

    def _context(self, marker: Word, words: Words) -> None:
        if self.slot == "subject":
            self.slot, self.last = "context", words
            self.statement.contexts.append(words)
        else:
            self._extend([marker, *words])

    def _content(self, marker: Word, words: Words) -> None:
        """A marker that shapes nothing here, but still means something."""
        if marker.role in ("not", "never"):
            self.statement.turns += ("not",)
        self._extend([Word(marker.text, marker.key, marker.key, frozenset([marker.key])), *words])

    def _can_start_order(self) -> bool:
        """Whether an order can start here; if so, the one before it is closed."""
        statement = self.statement
        if not statement.subjects:
            return self.slot != "remark" or self.last is None
        if self.last is None:
            self.finish()
            return True
        bare = not statement.ordered or (self.verb is not None and self.verb.verb == "also_noun")
        if bare and not self.holders and not statement.narrowed and self.slot != "remark":
            self.holders, statement.subjects = statement.subjects, []
            if self.verb:  # it was a noun after all: "Test files must…"
                self.holders[0].words.insert(0, self.verb)
            self.verb = self.last = None
            return True
        return False

    # Punctuation and lists

    def on_stop(self, marker: Word, words: Words) -> None:
        if marker.key in _DASHES and (words or self.next is not _START):
            self.on_colon(marker, words)
            return
        if marker is not _START:
            self.finish()
        self._order(words)

    def on_colon(self, marker: Word, words: Words) -> None:
        statement, reading = self.statement, self.reading
        label = [word for subject in statement.subjects for word in subject.words]
        noun = self.verb is not None and self.verb.verb == "also_noun" and self.positive
        heading = marker.role == "colon" and noun
        if (heading or not statement.ordered) and not reading.statements:
            label = [self.verb, *label] if self.verb else label
            label += [word for context in statement.contexts for word in context]
            if len(label) <= _LONGEST_LABEL:
                reading.label += label
                self._begin()
        if self.statement.subjects:
            self.finish()
        self._order(words)

    def on_open(self, marker: Word, words: Words) -> None:
        self.depth = 1
        self.aside = words

    def on_close(self, marker: Word, words: Words) -> None:
        if words:
            self._extend(words)

    def _in_brackets(self, marker: Word, words: Words) -> None:
        self.depth += (marker.role == "open") - (marker.role == "close")
        if self.depth:
            self.aside += words if marker.role in ("open", "close") else [marker, *words]
            if self.next is not _START:
                return
        self._read_aside(self.aside)
        if not self.depth:
            self.on_close(marker, words)

    def _read_aside(self, words: Words) -> None:
        """Brackets hold examples, a remark, or an order of their own."""
        if words and words[0].role == "such_as":
            words = words[2:] if words[1:] and words[1].role == "comma" else words[1:]
            if not _assigns(words):
                return
        if not words:
            return
        first = words[0]
        if first.role in ("not", "instead_of") and self.statement.subjects:
            self.statement.subjects += [
                Subject(subject.words, None, not self.positive, "passed_over")
                for statement in read_statements(words[1:]).statements[:1]
                for subject in statement.subjects
            ]
        elif first.verb in ("use", "avoid") or first.role == "never" or _assigns(words):
            inner = read_statements(words)
            self.reading.statements += inner.statements
            self.reading.remarks += inner.remarks + inner.label
        else:
            self.reading.remarks += words
            self.statement.hedged |= first.role == "or"

    def on_comma(self, marker: Word, words: Words) -> None:
        statement = self.statement
        verb = words[0].verb if words else None
        leading = not statement.subjects and not self.holders and marker.role == "comma"
        starts = verb is not None and (leading or not (verb == "also_noun" or words[0].known))
        if starts and not leading and words[0].key.endswith(("ing", "ed")):
            starts = verb in ("use", "avoid") and words[0].key.endswith("ing")
        if starts:
            self._next_order(marker, words)
        elif self.slot == "context" and self.next.role == "for" and words and statement.subjects:
            # "A for B and C for D"
            verb_before, positive = self.verb, self.positive or self.standing == "passed_over"
            self.finish()
            self.verb, self.positive, self.statement.ordered = verb_before, positive, True
            self._subject(words)
        else:
            self._item(words)

    on_and = on_or = on_comma

    def _next_order(self, marker: Word, words: Words) -> None:
        subjects, denied = self.statement.subjects, self.denied
        if self.slot == "subject" and not (subjects and subjects[-1].words):
            self.verb = None  # "never read or write X": the verbs share their object
            self.positive = self.positive and not denied
        elif subjects:
            self.finish()
            if denied and marker.role == "or":
                self.positive, self.denied = False, True
        self._order(words)

    def on_but(self, marker: Word, words: Words) -> None:
        if self.next.role == "not" and not words:
            self.last = None
        else:
            self.on_stop(marker, words)

    # Signs

    def on_must(self, marker: Word, words: Words) -> None:
        if self._can_start_order():
            self.statement.ordered = self.statement.insistent = True
            self._order(words, expect_verb=bool(self.holders))
        else:
            self._extend(words)

    def on_be(self, marker: Word, words: Words) -> None:
        if self.slot == "subject" and (self.holders or self._can_start_order()):
            self.statement.ordered = True
            self._order(words)
        else:
            self._extend(words)

    def on_never(self, marker: Word, words: Words) -> None:
        if self._can_start_order():
            self.statement.ordered = self.denied = True
            self.positive = False
            if marker.key in ("no", "not") and words and words[0].verb in ACTS and not self.holders:
                self._subject(words)  # "no duplicate keys"
            else:
                self._order(words, expect_verb=marker.key not in ("no", "not") and len(words) > 1)
        elif marker.key == "never" and self.slot == "subject":
            self.on_instead_of(marker, words)
        else:
            self._content(marker, words)

    def on_not(self, marker: Word, words: Words) -> None:
        if not self.statement.subjects and self.slot == "subject":
            self.on_never(marker, words)
        elif self.last is None and self.next.role in ("for", "in", "when") and not words:
            self.on_unless(marker, words)
        elif self.last is None or self.slot == "subject":
            self.on_instead_of(marker, words)
        else:
            self._content(marker, words)

    def on_instead_of(self, marker: Word, words: Words) -> None:
        subjects = self.statement.subjects
        if self.slot in ("remark", "exception") or (subjects and not subjects[0].positive):
            self.slot = "remark"
            self._content(marker, words)
            return
        self.positive, self.standing = False, "passed_over"
        if words and words[0].verb in ("use", "plain") and words[0].key.endswith("ing"):
            self.verb, words = words[0], words[1:]
        elif any(word.known or word.code for word in words):
            self.verb = None
        self._subject(words)
        if not subjects[:-1] and not self.holders and not self.statement.ordered:
            self.statement.ordered = True  # "Instead of X, use Y"

    def on_over(self, marker: Word, words: Words) -> None:
        prefers = self.verb is None or self.verb.verb in ("use", "consider")
        if prefers and self.positive and not (words and words[0].number):
            self.on_instead_of(marker, words)
        else:
            self.on_narrowing(marker, words)

    def on_in_favor_of(self, marker: Word, words: Words) -> None:
        if self.positive:
            self.on_using(marker, words)
        else:
            self.positive, self.standing, self.verb = True, "stated", None
            self._subject(words)

    # Circumstances

    def on_for(self, marker: Word, words: Words) -> None:
        if self.slot == "remark" and self.statement.subjects and self.positive:
            self.slot = "subject"
        subjects = self.statement.subjects
        if (
            self.last is None
            and self.standing == "passed_over"
            and subjects
            and subjects[-1].positive
        ):
            self._subject(words)  # "rather than by layer"
        else:
            self._context(marker, words)

    def on_in(self, marker: Word, words: Words) -> None:
        if self._acts_on_something() and self.positive and any(word.distinct for word in words):
            self._means(words)
        else:
            self.statement.placed |= self.slot == "subject"
            self.on_for(marker, words)

    def on_with(self, marker: Word, words: Words) -> None:
        if self.verb and self.verb.verb == "replace" and self.standing == "passed_over":
            self.on_in_favor_of(marker, words)
        elif self._acts_on_something():
            self._means(words)
        elif self.positive and self.slot == "subject" and self.statement.subjects:
            self.standing = "example"  # "use X with Y" mentions Y in passing
            self._subject(words)
        else:
            self.on_narrowing(marker, words)

    def on_using(self, marker: Word, words: Words) -> None:
        if self.last is None and self.slot == "subject":
            self.statement.ordered = True
            self._subject(words)
        elif (
            self.verb and self.verb.verb in _BANS and self.statement.subjects and not self.positive
        ):
            self.on_in_favor_of(marker, words)  # "avoid X using Y"
        elif self.slot in ("subject", "context") and not self.statement.narrowed:
            self._means(words)
        else:
            self._extend(words)

    def _acts_on_something(self) -> bool:
        """Whether the verb is one like "write" or "test", which can be done with a tool."""
        verb = self.verb
        if self.slot in ("remark", "exception") or self.standing != "stated" or verb is None:
            return False
        return verb.verb in ACTS or verb.term in ("writ", "implement", "creat")

    def _means(self, words: Words) -> None:
        self.standing, self.verb = "means", None
        self._subject(words)

    def on_to(self, marker: Word, words: Words) -> None:
        if self.verb and self.verb.verb == "replace" and self.standing == "passed_over":
            self.on_in_favor_of(marker, words)
        elif words and ("benefit" in words[0].traits or words[0].verb in ("avoid", "minimize")):
            self.on_because(marker, words)
        elif self._prefers_to(words):
            self.on_instead_of(marker, words)
        elif self.last is None and self.slot == "subject" and self.statement.ordered:
            self._order(words, expect_verb=True)  # "prefer to…"
        else:
            self.on_when(marker, words)

    def _prefers_to(self, words: Words) -> bool:
        """Whether this is "prefer A to B", and not "prefer A to do B"."""
        if not (self.verb and self.verb.key == "prefer" and self.last and words) or words[0].verb:
            return False
        return self.standing == "stated" and (words[0].name or words[0].known or len(words) == 1)

    def on_when(self, marker: Word, words: Words) -> None:
        self.statement.narrowed |= self.slot in ("subject", "context")
        self._context(marker, words)

    def on_narrowing(self, marker: Word, words: Words) -> None:
        self.on_when(marker, words)
        self.reading.remarks.append(Word(marker.text, marker.key, marker.key))

    def on_turning(self, marker: Word, words: Words) -> None:
        self.statement.turns += (marker.key,)
        self.on_narrowing(marker, words)

    def on_unless(self, marker: Word, words: Words) -> None:
        self.slot = "exception"
        self.statement.exception = self.statement.exception or []
        self._item(words)

    def on_because(self, marker: Word, words: Words) -> None:
        self.slot = "remark"
        self._item(words)
        self.last = words

    def on_such_as(self, marker: Word, words: Words) -> None:
        subjects = self.statement.subjects
        if self.slot == "subject" and subjects:
            self.standing = "example" if self.positive else self.standing
            self._subject(words)
        elif self.slot == "context":
            self._item(words)
        else:
            self.on_because(marker, words)

    # Strength

    def on_only(self, marker: Word, words: Words) -> None:
        if self.statement.narrowed:
            self._content(marker, words)
            return
        if self.last is None and words and words[0].verb and self.statement.subjects:
            self.finish()
        self.statement.only = True
        self.statement.confined = bool(self.statement.subjects) and not words
        self._extend(words) if words else None

    def on_always(self, marker: Word, words: Words) -> None:
        if self.statement.narrowed and self.statement.subjects and self.last == []:
            self._content(marker, words)  # "tests that always pass"
            return
        if self.slot != "context" or self.last is None:
            self._can_start_order()
            self.statement.insistent = True
        self.on_everywhere(marker, words)

    def on_everywhere(self, marker: Word, words: Words) -> None:
        self.statement.universal = True
        if words:
            self._extend(words)

    def on_maybe(self, marker: Word, words: Words) -> None:
        self.statement.hedged = True
        if self.statement.subjects and not self.statement.ordered and self._can_start_order():
            self.statement.ordered = True
        if words:
            self._extend(words)

    def on_sparingly(self, marker: Word, words: Words) -> None:
        statement = self.statement
        statement.exception = []
        self.positive = False
        for subject in statement.subjects:
            subject.positive = False
        self.on_unless(marker, words)


def _assigns(words: Words) -> bool:
    """Whether words start like "camelCase for methods"."""
    return len(words) > 2 and words[0].distinct and words[1].role == "for"


_METHODS: dict[Role | None, Callable[[_Reader, Word, Words], None]] = {
    role: getattr(_Reader, f"on_{role}") for role in get_args(Role)
}
