"""Statements: the orders in a rule, each with its subjects and circumstances."""

import re
from collections.abc import Iterable
from typing import Literal

import msgspec
from msgspec.structs import replace

from crosswire.agents.constraints.language.words import Word

Standing = Literal[
    "stated",
    "passed_over",
    "example",
    "means",
    "task",
    "implied",
    "mentioned",
    "contrary",
    "lacking",
]
"""How a subject came up: outright, as the Y of "X over Y", after "such as", after or before
"using", as the ban in "use X only for Y", in passing, as the opposite of what is wanted, or after
"without"."""

Words = list[Word]

ACTS = ("keep", "plain", "also_noun")
"""The verbs that are part of what is ordered."""

_ANY = Word("any", "any", "any", frozenset(["any"]), known=True, distinct=True)
EDIT = Word("edit", "edit", "edit", frozenset(["edit"]), verb="plain", sense="modify")
_FILE = re.compile(r"[`'\"]?[\w./-]*\w\.[a-z]{1,5}[`'\"]?")
_NAMES_AN_ACT = re.compile(r"\w+(?:-\w+)?ing\b|us(?:ag)?e of\b", re.IGNORECASE)

BY_WAY_OF = ("in", "inside", "as", "from", "with", "by", "into", "via")
"""What follows one of these is made use of, and is no condition or job."""
PRONOUNS = ("you", "we", "they", "it")
_UNMISTAKABLE = ("use", "prefer", "avoid", "run")
_SWITCHED_OFF = ("out", "off", "disabled")
_WITHIN_A_NOUN = ("of", "to", "on", "from", "by")

USES = ("use", "make")
BANS = ("avoid", "minimize", "replace")


class Subject(msgspec.Struct, gc=False):
    words: Words
    verb: Word | None
    positive: bool
    standing: Standing

    @property
    def act(self) -> Word | None:
        """Its verb, if that says more than "use" or "avoid"."""
        verb = self.verb
        return verb if verb and (verb.verb is None or verb.verb in ACTS) else None


class Statement(msgspec.Struct, gc=False):
    """One order. Its subjects share the rest."""

    subjects: list[Subject] = []
    asides: tuple[Subject, ...] = ()
    """Tools and practices that it names in brackets."""
    contexts: list[Words] = []
    """Where it holds: any one of these."""
    exception: Words | None = None
    """Where it does not hold. With no terms, that is left to the reader: "unless necessary"."""
    ordered: bool = False
    """It has a verb, a "must" or a "never", so it is more than a name."""
    imperative: bool = False
    """It has a verb that gives an order, as "use" does and "using" and "use of" do not."""
    insistent: bool = False
    """It has a "must" or an "always"."""
    universal: bool = False
    absolute: bool = False
    sweeping: bool = False
    """It has an "all" or an "every", which takes in more than an "always" does."""
    spares_some: bool = False
    """It forbids a thing only if done in every case: "don't add comments to every function"."""
    jointly: bool = False
    """It forbids its subjects only together: "never use both A and B"."""
    hedged: bool = False
    either: bool = False
    """Any one of its subjects will do."""
    only: bool = False
    confined: bool = False
    """Its subject is for its contexts and nothing else: "use X only for Y"."""
    turns: tuple[str, ...] = ()
    """The words that turn a condition around: "not", "without", "before"."""
    placed: bool = False
    """Its context starts with "in"."""
    opening: int = 0
    """How many of its contexts stand before its verb, and so hold for the next order too."""
    incidental: bool = False
    """It may order nothing: it is in brackets, says what "cannot" be, or follows "never X and"."""
    marker: str = ""
    """The word that starts its context, if that follows its subject."""
    labelled: bool = False
    """Its context is only the label before it, which is more often a topic than a limit."""
    narrowed: bool = False
    """Its context picks out some of its subject ("classes that…"), and is not a place or a job."""


class Reading(msgspec.Struct, gc=False):
    statements: list[Statement]
    label: Words
    remarks: Words
    """Reasons and asides, which order nothing but tell two rules apart."""
    color: Words
    """Those of its remarks that only praise or illustrate a choice."""


class StatementWriter:
    """Fills in one statement after another. `grammar` says which words go where."""

    def __init__(self) -> None:
        self.reading = Reading([], [], [], [])
        self._begin()

    def _begin(self) -> None:
        self.statement = Statement()
        self.slot: Literal["subject", "context", "exception", "remark"] = "subject"
        self.positive = True
        self.denied = False
        """It opens with "never", which holds on across "or"."""
        self.bans_one_item = False
        """Its "no" is within a list of things that are wanted: "tabs, no globals, short lines"."""
        self.verb: Word | None = None
        self.done: Word | None = None
        """The verb before the means: "documented", in "must be documented with comments"."""
        self.prefers = False
        self.standing: Standing = "stated"
        self.holders: list[Subject] = []
        """What came before "must" or "is"."""
        self.last: Words | None = None
        """The list item being read, or None where a new one or a new order can start."""

    def finish(self, *, ends_sentence: bool = False) -> None:
        """Close the statement, and begin another under the same opening condition."""
        before = self.statement
        self.close()
        self._begin()
        if before.opening and not ends_sentence:
            self.statement.opening, self.statement.narrowed = before.opening, before.narrowed
            self.statement.contexts = before.contexts[: before.opening]

    def _keep_holders(self) -> None:
        """Begin another statement about the same things."""
        holders = [replace(each) for each in self.holders]
        self.finish()
        self.holders = holders

    def close(self) -> None:
        statement = self.statement
        if self.holders:
            self._place_holders()
        elif not statement.subjects and (statement.universal or self.verb or not self.positive):
            self._take_label()
        if statement.subjects:
            self.reading.statements.append(statement)
        else:
            for words in (*statement.contexts, statement.exception or []):
                self.reading.remarks += words

    def _take_label(self) -> None:
        """The label is the subject in "trailing commas: never"."""
        if self.reading.label and not self.reading.statements:
            self.statement.ordered = True
            self._subject(self.reading.label)
            self.reading.label = []

    def _place_holders(self) -> None:
        """X is the context in "X must use Y", and the subject in "X must be avoided"."""
        statement = self.statement
        manner = next(filter(_only_stresses, [each.words for each in statement.subjects]), [])
        statement.subjects = [each for each in statement.subjects if not _only_stresses(each.words)]
        if any(subject.words for subject in statement.subjects if subject.standing == "stated"):
            statement.contexts += [holder.words for holder in self.holders]
            return
        others = [subject for subject in statement.subjects if subject.words]
        if not _is_act(self.done) and any(subject.standing == "means" for subject in others):
            statement.contexts += [holder.words for holder in self.holders]
            self.holders = []
        positive = self.positive != (self.standing == "passed_over" and bool(others))
        for each in self.holders:
            if each.verb and not may_be_a_noun(each.verb):  # "skipping tests is forbidden"
                each.words = [word for word in each.words if word is not each.verb]
            else:
                each.verb = self.verb or self.done
                if manner and each.act:
                    each.words = each.words + manner  # "it must not be edited directly"
            each.positive, each.standing = positive == each.positive, "stated"
        statement.subjects = self.holders + others

    def _order(self, words: Words, *, expect_verb: bool = False) -> None:
        """Read a verb, if there is one, and its first subject."""
        if self.slot == "context" and not self.statement.subjects:
            self.statement.opening = len(self.statement.contexts)
        self.slot = "subject"
        if self.denied and len(words) > 2 and words[1].key == "both":
            self.statement.jointly = True
        if len(words) > 1 and not self.verb and not words[0].verb:
            if words[0].adverb and (expect_verb or words[1].verb):
                words = [*words[1:], words[0]]  # "never manually edit X"
            elif is_unlisted_verb(words):
                words = [replace(words[0], verb="plain"), *words[1:]]
        if len(words) > 2 and words[0].key in ("leave", "turn", "keep"):
            at = next((at for at, word in enumerate(words) if word.key in _SWITCHED_OFF), 0)
            is_kept_out = (words[0].key, words[at].key) == ("keep", "out")  # …of a place
            if at > 1 and (words[at].key == "off" or words[at] is words[-1]) and not is_kept_out:
                words = [replace(words[0], verb="avoid"), *words[1:at]]
        at = 0
        for word in words:
            if word.term:
                verb = word.verb or ("plain" if expect_verb and _could_be_verb(word) else None)
                if verb and is_participle(word) and at + 1 < len(words) and not self.holders:
                    break  # "no nested ternaries", "no skipped tests"
                if verb is None or not self._take_verb(word, verb, first=not at):
                    break
                expect_verb = False
                if verb in ACTS:
                    self._subject(words[at + 1 :], even_empty=True)
                    return
            elif not at and word.key in ("a", "an", "the", "any"):
                expect_verb = False
            at += 1
        if at == len(words) and words and words[-1].key == "any":
            self._subject([_ANY])  # not a filler in "never use any"
        else:
            self._subject(words[at:])

    def _take_verb(self, word: Word, verb: str, *, first: bool) -> bool:
        statement = self.statement
        if verb in BANS and word.text.endswith("s") and word.text.isalpha():
            return False  # "(removes old files)" describes, and orders nothing
        if self.verb and not first:
            # Only "avoid using", "prefer mocking" and "the use of" go on after a verb.
            follows = word.key.endswith(("ing", "of")) or word.key == "use"
            follows |= self.verb.text.lower().endswith((" to", " and"))  # "feel free to skip"
            prefers = (self.verb.key == "prefer" or self.verb.verb == "allow") and verb in ACTS
            if not follows or (
                not prefers and (word.known or (self.positive and verb not in (*USES, *BANS)))
            ):
                return False
        if verb in BANS:
            self.positive = not self.positive
            statement.incidental |= self.denied and verb == "replace"
            statement.absolute |= self.denied  # "never skip X" is "always do X"
            if verb == "minimize" and not self.positive:
                statement.exception = []
            elif verb == "replace" and not self.positive:
                self.standing = "passed_over"
        elif verb in ("consider", "allow") and self.positive:
            statement.hedged = True
        if not (self.verb and verb in USES):
            self.verb = word
        self.prefers |= word.key in ("prefer", "favor")
        statement.ordered = True
        if not statement.imperative:
            statement.imperative = not _NAMES_AN_ACT.match(word.text)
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
        opens = self.slot == "subject" and not (self.statement.subjects or self.statement.ordered)
        if opens and marker.role in ("for", "in", "turning") and (at := _first_order(words)):
            self._context(marker, words[:at])  # "for dates use Luxon"
            self._order(words[at:])
        elif self.slot == "subject":
            self.slot, self.last = "context", words
            self.statement.marker = marker.key if self.statement.subjects else ""
            self.statement.contexts.append(words)
        else:
            self._extend([marker, *words])

    def _content(self, marker: Word, words: Words) -> None:
        """A marker that shapes nothing here, but still means something."""
        if marker.role in ("not", "never") and self.slot in ("subject", "context"):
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
        is_gerund = not (statement.imperative or statement.insistent or self.denied)
        is_noun = bool(self.verb and may_be_a_noun(self.verb)) and not self.denied
        bare = is_gerund or not statement.ordered or is_noun
        is_condition = statement.narrowed and statement.marker not in _WITHIN_A_NOUN
        if bare and not self.holders and not is_condition and self.slot != "remark":
            self.holders, statement.subjects = statement.subjects, []
            if self.verb:  # it was a noun after all: "Test files must…"
                self.holders[0].words.insert(0, self.verb)
            self.verb = self.last = None
            self.positive |= is_gerund
            return True
        return False


def named(words: Words) -> Words:
    """ "Any" is not a filler in "avoid using any"."""
    return [_ANY] if len(words) == 1 and words[0].key == "any" else words


def is_unlisted_verb(words: Words) -> bool:
    """Whether words start like "obfuscate the bundle"."""
    if len(words) < 3 or "determiner" not in words[1].traits:
        return False
    first = words[0]
    is_word = bool(first.term) and first.text.isalpha() and not first.adverb
    return is_word and not first.text.endswith(("s", "ing", "ed"))


def adds_to_a_file(verb: Word | None, place: Word) -> bool:
    return bool(verb and "adding" in verb.traits and _FILE.fullmatch(place.text))


def is_a_command(words: Words) -> bool:
    return len(words) == 1 and words[0].code and (" " in words[0].text or "`./" in words[0].text)


def is_given_a_job(before: Words, after: Words) -> bool:
    """Whether the words around "is" are like "pnpm is our package manager"."""
    is_tool = len(before) == 1 and before[0].distinct
    return is_tool and any(word.key in ("the", "our") for word in after[:1])


def asks_permission(words: Iterable[Word]) -> bool:
    return any("permission" in word.traits for word in words)


def is_reason(words: Words) -> bool:
    """Whether what follows "for" says why, and not where: "for readability"."""
    return bool(words) and ("improving" in words[0].traits or "benefit" in words[-1].traits)


def _only_stresses(words: Words) -> bool:
    """True of what follows the verb in "X is banned here"."""
    return bool(words) and all("stressing" in word.traits for word in words)


def may_be_a_noun(verb: Word) -> bool:
    return verb.verb == "also_noun" or (verb.verb == "plain" and verb.text.endswith("s"))


def _first_order(words: Words) -> int:
    """Where an order starts that no comma sets off. In "when you use X", none does."""
    for at, word in enumerate(words[1:-1], 1):
        if word.text in _UNMISTAKABLE and words[at - 1].term and words[0].key not in PRONOUNS:
            return at
    return 0


def _is_act(verb: Word | None) -> bool:
    return verb is not None and verb.verb in ACTS


def _could_be_verb(word: Word) -> bool:
    if word.name or "epithet" in word.traits:
        return False
    return word.text == word.key or not word.text.endswith("s")


def is_participle(word: Word) -> bool:
    is_past = word.key.endswith("ed") and not word.key.endswith(("eed", "embed"))
    return is_past and not word.text.startswith("have ")
