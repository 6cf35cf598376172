"""What the words between a rule's subjects do: "never", "instead of", "for", "unless", "always"."""

from msgspec.structs import replace

from crosswire.agents.constraints.language.statements import (
    ACTS,
    BANS,
    EDIT,
    PRONOUNS,
    USES,
    StatementWriter,
    Words,
    adds_to_a_file,
    asks_permission,
    is_a_command,
    is_given_a_job,
    is_reason,
    named,
)
from crosswire.agents.constraints.language.words import Word

_IN = Word("in", "in", role="in")
_FOR = Word("for", "for", role="for")
_NOT_NULL = Word("NOT NULL", "not null", "notnull", frozenset(["notnull"]), sense="notnull")
_PLACES = ("in", "inside", "within", "on", "at")
_AFTER_SO = ("use", "avoid", "skip")
_LESSENING = ("avoid", "minimize")
_BEFORE_NOUNS = ("no", "need", "need for", "require")


class MarkerReader(StatementWriter):
    """Each `on_` method takes a marker of one role, and the plain words after it."""

    next: Word
    """The marker after those words."""

    # Signs

    def on_must(self, marker: Word, words: Words) -> None:
        in_condition = self.statement.narrowed and self.last is not None  # "if you must…"
        if not in_condition and self._can_start_order():
            self.statement.ordered = self.statement.insistent = True
            self._order(words, expect_verb=bool(self.holders))
        else:
            self._extend(words)

    def on_be(self, marker: Word, words: Words) -> None:
        in_subject = self.slot == "subject"
        after_context = (
            self.slot == "context" and self.last != [] and bool(self.statement.subjects)
        )  # "setters for ids are banned"
        if in_subject and is_given_a_job(self.last or [], words) and not self.statement.ordered:
            self.statement.ordered = True
            self._context(_FOR, [word for word in words if "verdict" not in word.traits])
        elif self.slot == "context" and self.holders and self.last is None:
            self.on_because(marker, words)  # "specs live in `spec/` and are committed"
        elif (in_subject and self.holders) or (
            (in_subject or after_context) and self._can_start_order()
        ):
            self.statement.ordered = True
            self._order(words, expect_verb=len(words) == 1 and words[0].key.endswith("ed"))
        else:
            self._extend(words)

    def on_never(self, marker: Word, words: Words) -> None:
        if self._rules_out_a_place(words):
            return
        before = self.statement
        is_described = bool(self.holders and (self.verb or before.subjects or before.contexts))
        if is_described and self.last is None and self.next.role == "be" and not words:
            before.incidental |= not before.insistent
            self._keep_holders()  # "it is generated and must not be edited"
        if marker.key == "no" and self._awaits_its_object():
            self.statement.subjects, self.positive, self.denied = [], False, True
            self._subject(words)  # "print no warnings"
            return
        has_verb = bool(words and words[0].verb)
        if marker.key == "never" and has_verb and self.slot == "subject" and self.verb:
            self.last = None  # a new order, with no comma before it
        is_aside = bool(self.statement.subjects and words) and not has_verb  # "X, never Y"
        if self._is_in_opening_condition() and (
            marker.key in ("no", "not")
            or "reporting" in marker.traits
            or any(word.key in PRONOUNS for word in (self.last or [])[-1:])
        ):
            self._content(marker, words)  # "if there is no test, …"
        elif self._can_start_order():
            self.statement.ordered = self.denied = True
            is_in_a_list = before is not self.statement and not before.ordered
            self.bans_one_item = is_in_a_list and marker.key == "no"
            self.statement.incidental |= "reporting" in marker.traits
            self.positive = False
            takes_a_noun = marker.key.endswith(("need", "require")) or (
                marker.key in ("no", "not") and not self.holders
            )
            if takes_a_noun and words and words[0].verb in ACTS:
                self._subject(words)  # "no duplicate keys"
            else:
                is_noun = is_aside or marker.key == "not" or marker.key.endswith(_BEFORE_NOUNS)
                self._order(words, expect_verb=not is_noun and len(words) > 1)
        elif marker.key == "never" and self.slot == "subject":
            self.on_instead_of(marker, words)
        else:
            self._content(marker, words)

    def _awaits_its_object(self) -> bool:
        is_bare = self.last == [] and len(self.statement.subjects) == 1
        return is_bare and self.slot == "subject" and self.positive and self.verb is not None

    def _is_in_opening_condition(self) -> bool:
        return self.slot == "context" and self.last is not None and not self.statement.subjects

    def _rules_out_a_place(self, words: Words) -> bool:
        """Read the end of "put X in A, not in B" as "never put X in B", if that is what follows."""
        before, verb = self.statement, self.verb
        if not (self.slot == "context" and self.positive and self.last is None):
            return False
        is_again = self.next.key == before.marker and self.next.key in ("from", "into", "to")
        is_marked = is_again or self.next.key in _PLACES
        is_marked &= all("stressing" in word.traits for word in words)
        is_bare = before.placed and _is_a_path(words) and _is_a_path(before.contexts[-1])
        placed = [each for each in before.subjects if each.positive and each.standing == "stated"]
        if not ((is_marked or is_bare) and (placed := placed or self.holders)):
            return False
        self.finish()
        self.verb, self.positive, self.statement.ordered = verb, False, True
        self.statement.subjects = [
            replace(each, words=[*each.words], positive=False) for each in placed
        ]
        if is_bare:
            self.on_in(_IN, words)
        return True

    def on_not(self, marker: Word, words: Words) -> None:
        if self._rules_out_a_place(words):
            return
        if marker.text == "NOT" and words and words[0].text == "NULL":
            self._extend([_NOT_NULL, *words[1:]])
        elif not self.statement.subjects and self.slot == "subject":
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
        if words and words[0].verb in (*USES, *ACTS) and words[0].key.endswith("ing"):
            self.verb, words = words[0], words[1:]
        self._subject(words)
        if not subjects[:-1] and not self.holders and not self.statement.ordered:
            self.statement.ordered = True  # "Instead of X, use Y"

    def on_over(self, marker: Word, words: Words) -> None:
        prefers = self.prefers or self.verb is None or self.verb.verb in (*USES, "consider")
        if prefers and self.positive and not (words and words[0].text[0].isdigit()):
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
        if self.slot == "context" and marker.role == "for" and is_reason(words):
            self.on_because(marker, words)
        else:
            self._context(marker, words)

    def on_in(self, marker: Word, words: Words) -> None:
        opens = self.slot == "subject"
        self.on_as(marker, words)
        self.statement.placed |= opens and self.slot == "context"

    def on_as(self, marker: Word, words: Words) -> None:
        if (
            self._acts_on_something()
            and self.positive
            and any(word.distinct or (word.code and marker.role == "as") for word in words)
        ):
            self._means(words)
        else:
            self.on_for(marker, words)

    def on_with(self, marker: Word, words: Words) -> None:
        if self.verb and self.verb.verb == "replace" and self.standing == "passed_over":
            self.on_in_favor_of(marker, words)
        elif self.verb and self.verb.verb == "replace" and self.denied:
            self.on_because(marker, words)  # "never replace X with Y" asks for no Y
        elif self._acts_on_something() or (self.positive and self.last and is_a_command(words)):
            self._means(words)
        elif self.positive and self.slot == "subject" and self.statement.subjects:
            # "Use X with Y" mentions Y in passing, unless Y is a tool too.
            is_tool = words and words[-1].distinct and (words[-1].name or len(words) == 1)
            self.standing = "stated" if is_tool else "example"
            self._subject(words)
        else:
            self.on_narrowing(marker, words)

    def on_using(self, marker: Word, words: Words) -> None:
        is_tool = bool(self.last and self.statement.subjects and words) and words[0].code
        if self.last is None and self.slot == "subject":
            self.statement.ordered = True
            self._subject(named(words))
        elif self.verb and self.verb.verb in BANS and self.statement.subjects and not self.positive:
            self.on_in_favor_of(marker, words)  # "avoid X using Y"
        elif self.standing == "passed_over":
            self.on_because(marker, words)  # "A over B, using C" can be a way to either
        elif self.slot in ("subject", "context") and (is_tool or not self.statement.narrowed):
            self._means(words)
        else:
            self._extend(words)

    def _acts_on_something(self) -> bool:
        """Whether the verb is one like "write" or "test", which can be done with a tool."""
        verb = self.verb
        if self.slot in ("remark", "exception") or self.standing != "stated" or verb is None:
            return False
        return verb.verb in (*ACTS, "make", None)

    def _means(self, words: Words) -> None:
        self.standing, self.done, self.verb = "means", self.verb, None
        self._subject(words)

    def on_to(self, marker: Word, words: Words) -> None:
        is_aim = words and ("improving" in words[0].traits or words[0].verb in _LESSENING)
        if self.verb and self.verb.verb == "replace" and self.standing == "passed_over":
            self.on_in_favor_of(marker, words)
        elif is_aim and (self.statement.subjects or not self.statement.ordered):
            self.on_because(marker, words)
        elif self._prefers_to(words):
            self.on_instead_of(marker, words)
        elif words and not self.last and adds_to_a_file(self.verb, words[0]):
            self.statement.subjects, self.verb = [], EDIT
            self._subject(words)
        elif self.verb and self.verb.verb == "make" and not self.statement.subjects:
            self.verb = replace(self.verb, verb="plain")  # to write to a table is not to use one
            self._subject(words)
        elif self.last is None and self.slot == "subject" and self.statement.ordered:
            self._order(words, expect_verb=True)  # "prefer to…"
        else:
            self.on_when(marker, words)

    def _prefers_to(self, words: Words) -> bool:
        """Whether this is "prefer A to B", and not "prefer A to do B"."""
        if not (self.verb and self.verb.key == "prefer" and self.last and words) or words[0].verb:
            return False
        first = words[0]
        noun = (
            len(words) == 1
            or "determiner" in first.traits
            or bool(first.opposites)
            or not first.traits.isdisjoint(("epithet", "excess"))
        )
        return self.standing == "stated" and (first.name or first.known or noun)

    def on_when(self, marker: Word, words: Words) -> None:
        if marker.key == "of" and self._keeps_out():
            self.on_in(_IN, words)
            return
        if marker.key == "of" and self._keeps_free():
            self._subject(words)
            return
        if marker.key == "which" and self.last is None and self.statement.subjects:
            self.on_because(marker, words)  # "avoid X, which is slow"
            return
        self.statement.narrowed |= self.slot in ("subject", "context")
        self._context(marker, words)

    def _keeps_out(self) -> bool:
        """Read "keep X out" as a ban, if that is what came before."""
        if not (self.slot == "subject" and self.last and self.last[-1].key == "out"):
            return False
        if not (self.verb and self.verb.key in ("keep", "leave", "stay")):
            return False
        self.last.pop()
        self._reverse(replace(self.verb, verb="avoid"))
        return True

    def _reverse(self, verb: Word) -> None:
        """Give the subjects so far another verb, and the other sign."""
        self.verb, self.positive = verb, not self.positive
        for subject in self.statement.subjects:
            subject.verb, subject.positive = verb, self.positive

    def _keeps_free(self) -> bool:
        """Read "keep X free" as the start of a ban in X, if that is what came before."""
        is_kept = self.verb is not None and self.verb.key == "keep" and self.positive
        if not (is_kept and self.slot == "subject" and self.last and self.last[-1].key == "free"):
            return False
        self.last.pop()
        statement = self.statement
        statement.contexts += [subject.words for subject in statement.subjects]
        statement.subjects, statement.placed = [], True
        self.verb, self.positive = None, False
        return True

    def _opens_a_place(self, words: Words) -> bool:
        """True after "specs live under" of `spec/`, and not after "keep it under" of 80 lines."""
        is_a_place = _is_a_path(words[:1]) or bool(self.holders and words and words[0].code)
        return self.slot == "subject" and is_a_place

    def on_narrowing(self, marker: Word, words: Words) -> None:
        if marker.key == "at" and self.holders and self._opens_a_place(words):
            self.on_in(_IN, words)
            return
        self.on_when(marker, words)
        self.reading.remarks.append(Word(marker.text, marker.key, marker.key))

    def on_turning(self, marker: Word, words: Words) -> None:
        verb = self.verb
        if marker.key == "under" and self._opens_a_place(words):
            self.on_in(_IN, words)
            return
        if marker.key == "without" and verb and verb.verb == "avoid" and "undoing" in verb.traits:
            self._reverse(replace(verb, verb="plain"))  # "delete X without…" bans no X
        is_unasked = marker.key == "without" and asks_permission(words)
        if is_unasked and not self.positive:
            self.on_unless(marker, words)
            return
        self.statement.turns += (marker.key,)
        self.on_narrowing(marker, words)

    def on_unless(self, marker: Word, words: Words) -> None:
        verb = self.verb
        is_kept = self.slot == "subject" and self.last and not self.holders
        if marker.key.startswith("outside") and is_kept and verb and verb.key == "keep":
            self._reverse(replace(verb, verb="avoid"))
            self.on_in(_IN, words)
            return
        self.slot = "exception"
        self.statement.exception = self.statement.exception or []
        self._item(words)

    def on_because(self, marker: Word, words: Words) -> None:
        orders = words[0].key in _AFTER_SO if words else self.next.role in ("never", "always")
        if marker.key == "so" and orders:
            self.finish()  # "X is slow, so don't use it"
            self._order(words)
            return
        self.slot = "remark"
        if marker.role == "because" or (words and "benefit" in words[-1].traits):
            self.reading.color += words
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
        # In "dates: Luxon only", it is the job that has only one tool.
        is_a_value = bool(self.reading.label) and self.slot == "subject" and not self.verb
        is_confined = not (words or (is_a_value and self.next.role == "stop"))
        self.statement.confined = bool(self.statement.subjects) and is_confined
        self._extend(words) if words else None

    def on_always(self, marker: Word, words: Words) -> None:
        if self.denied and not self.statement.subjects:
            self.statement.exception = []  # "don't always…" leaves the cases to the reader
            self._order(words, expect_verb=True)
            return
        if self.slot != "context" or self.last is None:
            self._can_start_order()
            self.statement.insistent = True
        self.on_everywhere(marker, words)

    def on_everywhere(self, marker: Word, words: Words) -> None:
        self.statement.universal = True
        self.statement.absolute |= "softening" not in marker.traits
        self.statement.sweeping |= marker.role == "everywhere"
        if self.slot == "context" and self.statement.subjects and not self.positive:
            # "Avoid X in all files" is for each of them.
            is_a_job = marker.key == "all" and self.denied and not self.statement.placed
            self.statement.spares_some |= is_a_job or marker.key in ("every", "each")
        if words:
            self._extend(words)

    def on_maybe(self, marker: Word, words: Words) -> None:
        is_of_context = self.slot == "context" and " " not in marker.text and bool(words)
        widens_a_ban = marker.key.startswith("or") and not self.positive  # "no X or similar"
        is_own = self.slot in ("subject", "context") and not (is_of_context or widens_a_ban)
        self.statement.hedged |= is_own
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


def _is_a_path(words: Words) -> bool:
    return len(words) == 1 and "/" in words[0].text
