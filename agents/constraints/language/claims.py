"""From statements to clauses: those that a rule states, and those that follow from them."""

from itertools import pairwise

from msgspec.structs import replace

from crosswire.agents.constraints.language.clauses import Clause, make_clause
from crosswire.agents.constraints.language.statements import (
    ACTS,
    EDIT,
    Reading,
    Statement,
    Subject,
    Words,
    adds_to_a_file,
    is_reason,
)
from crosswire.agents.constraints.language.words import NO_TERMS, TERM, Terms, Word

MOST_CLAUSES = 24
"""Of clauses, contexts and choices, no more than this are compared, which bounds the cost."""
_LONGEST_OPPOSITE = 5
_OTHER_WAY: dict[tuple[str, ...], tuple[str, ...]] = {("before",): ("after",)}


def make_claims(reading: Reading) -> tuple[list[Clause], list[Clause]]:
    """The stated clauses and the implied ones. What orders nothing joins the reading's remarks."""
    stated: list[Clause] = []
    implied: list[Clause] = []
    for statement in reading.statements:
        subjects = statement.subjects
        if stated and (len(stated) >= MOST_CLAUSES or not _is_order(statement, stated[-1])):
            for words in (*(subject.words for subject in subjects), *statement.contexts):
                reading.remarks += words
            continue
        places = _places(statement, reading) if statement.contexts else []
        if len(subjects) > 1:
            subjects = _share(subjects, reading)
            if means := [each.words for each in subjects if each.standing == "means"]:
                tasks = [subject for subject in subjects if subject.standing == "stated"]
                done = [replace(task, standing="task") for task in tasks if task.positive]
                implied += _clauses(done, statement, means)
                subjects = [subject for subject in subjects if subject.standing != "stated"]
                places = _task_places(tasks, places)
        if not places and reading.label:
            places = _label_places(reading)
            statement.labelled = not any(word.code for word in reading.label)
        clauses = _clauses(subjects, statement, places)
        stated += clauses
        for clause in clauses:
            if statement.turns and clause.positive and statement.turns in _OTHER_WAY:
                implied.append(_the_other_way_round(clause))
            if clause.verb and "flouting" in clause.verb.traits and len(clause.core) > 1:
                heeded = Subject(clause.words, None, not clause.positive, "stated")
                implied += _clauses([heeded], statement, places)
            if clause.opposable:
                implied += _contraries(clause)
        if statement.asides:
            implied += _clauses([*statement.asides[:MOST_CLAUSES]], statement, places)
        if not clauses:
            reading.remarks += [word for words in places for word in words]
        elif statement.placed or statement.narrowed or statement.confined or statement.exception:
            implied += _implications(statement, subjects, places)
        elif statement.marker == "as" and len(places) == len(subjects) == 1:
            implied += _what_it_is_done_with(subjects[0], statement)
    return stated, implied


def _clauses(subjects: list[Subject], statement: Statement, places: list[Words]) -> list[Clause]:
    contexts = tuple(map(_context, places)) if places else ()
    clauses = []
    for subject in subjects:
        if clause := make_clause(subject, statement, places, contexts):
            clauses.append(clause)
    return clauses


def _is_order(statement: Statement, before: Clause) -> bool:
    """A later statement with no verb is an order only if it is like "use A for B; C for D"."""
    if statement.ordered:
        return True
    heads = [word for subject in statement.subjects for word in subject.words[-1:]]
    is_named = any(word.distinct or word.code for word in heads)
    return before.positive and (is_named or bool(statement.contexts))


def _implications(
    statement: Statement, subjects: list[Subject], places: list[Words]
) -> list[Clause]:
    wanted = [subject for subject in subjects if subject.positive]
    implied = []
    # "If X is used, …" and "check if X is used" ask for no X.
    is_supposed = (statement.opening and statement.narrowed) or statement.marker == "if"
    named = places[0][0] if wanted and places and not (statement.turns or is_supposed) else None
    if named and (named.code or (named.name and named.known)):
        # To publish events to Kafka is to use Kafka.
        order = Statement(
            ordered=statement.ordered, imperative=statement.imperative, hedged=statement.hedged
        )
        implied += _clauses([Subject([named], None, True, "mentioned")], order, [])
        is_whole = all(word.role for word in places[0][1:2])
        if statement.marker in ("to", "in") and is_whole and adds_to_a_file(wanted[0].verb, named):
            implied += _clauses([Subject([named], EDIT, True, "task")], order, [])
    if statement.turns == ("without",) and len(places) == 1 and len(subjects) == 1:
        implied += _what_goes_without(subjects[0], statement)
    elif statement.marker in ("in", "as") and len(places) == len(subjects) == 1:
        implied += _what_it_is_done_with(subjects[0], statement)
    confined = (
        statement.confined or (statement.only and statement.marker in ("when", "if", "where"))
    ) and bool(places)
    if confined or (statement.exception and not statement.hedged):
        # "Use X only for Y" and "use X except for Y" each forbid some uses of X.
        allowed = [word for words in places for word in words] if confined else []
        bans = [Subject(subject.words, subject.verb, False, "implied") for subject in wanted]
        implied += _clauses(bans, Statement(exception=allowed), [])
    return implied


def _what_goes_without(subject: Subject, statement: Statement) -> list[Clause]:
    """ "Merge without review" rules out a review there, and "never merge without it" wants one."""
    place = statement.contexts[-1]
    cut = next((at + 1 for at, word in enumerate(place) if word.key == "without"), 0)
    lacking, task = place[cut:], [*filter(None, [subject.act]), *subject.words, *place[:cut]]
    if not (lacking and any(word.term for word in task)) or any(word.role for word in lacking):
        return []
    verb = lacking[0] if lacking[0].verb in ACTS and lacking[0].key.endswith("ing") else None
    done = Subject(lacking[bool(verb) :], verb, not subject.positive, "lacking")
    return _clauses([done], Statement(ordered=True, contexts=[task]), [task])


def _what_it_is_done_with(subject: Subject, statement: Statement) -> list[Clause]:
    """ "Never wrap labels in `t()`" rules out `t()` for labels."""
    tool = [word for word in statement.contexts[-1] if word.term]
    is_tool = len(tool) <= 2 and any(word.name for word in tool[-1:])
    verb = subject.verb
    puts = subject.act or (verb and "placing" in verb.traits)
    if subject.positive or not (is_tool and puts and any(word.term for word in subject.words)):
        return []
    unused = Subject(tool, None, False, "lacking")
    return _clauses([unused], Statement(ordered=True, contexts=[subject.words]), [subject.words])


def _contraries(wish: Clause) -> list[Clause]:
    """To ask for eager loading is to rule out lazy loading."""
    if len(wish.terms) < 2 and not (wish.contexts or any(word.code for word in wish.core)):
        return []
    return [
        _with_antonym(wish, word, _antonym(word, other))
        for word in ([wish.verb, *wish.core] if wish.verb else wish.core)[:_LONGEST_OPPOSITE]
        for other in word.opposites
    ]


def _antonym(word: Word, term: str) -> Word:
    return Word(word.text, term, term, frozenset([term]), sense=term, code=word.code)


def _with_antonym(wish: Clause, word: Word, antonym: Word) -> Clause:
    terms = wish.terms - {word.term} | antonym.implies
    return replace(
        wish,
        positive=False,
        verb=antonym if wish.verb is word else wish.verb,
        core=[antonym if each is word else each for each in wish.core],
        terms=terms,
        keys=(*sorted(terms),) if word.key.startswith(("un", "non")) else (antonym.term,),
        contrary_of=wish,
        trimmed=False,
        source=replace(wish.source, positive=False, standing="contrary"),
    )


def _the_other_way_round(wish: Clause) -> Clause:
    """To ask for something before a step is to rule it out after that step."""
    source = replace(wish.source, positive=False, standing="contrary")
    statement = replace(wish.statement, turns=_OTHER_WAY[wish.statement.turns])
    return replace(wish, positive=False, source=source, statement=statement)


# Subjects


def _share(subjects: list[Subject], reading: Reading) -> list[Subject]:
    """Settle what the subjects of one statement take from each other."""
    for extra in subjects[MOST_CLAUSES:]:
        reading.remarks += extra.words
    subjects = subjects[:MOST_CLAUSES]
    for subject, after in pairwise(subjects):
        if not subject.words and after.standing == "stated":
            subject.words = after.words  # "never read or write X"
        elif len(subject.words) == 1 < len(after.words) and _lacks_its_noun(subject, after):
            subject.words = subject.words + after.words[-1:]  # "short or simple names"
        elif len(after.words) > 1 and after.words[-1].text == "ones":
            after.words = after.words[:-1] + subject.words[-1:]  # "new files, not old ones"
        elif not (subject.positive or after.positive) and subject.standing == after.standing:
            after.words = _shared_modifiers(subject.words, after.words) + after.words
    return subjects


def _lacks_its_noun(subject: Subject, after: Subject) -> bool:
    is_alike = subject.standing == after.standing and subject.verb is after.verb
    word = subject.words[0]
    is_adjective = bool(word.opposites) or not word.traits.isdisjoint(("excess", "epithet"))
    return is_alike and is_adjective and not (word.name or word.known or word.text.endswith("s"))


def _shared_modifiers(before: Words, words: Words) -> Words:
    """Neither "no needless comments or logs" nor "no inline CSS or scripts" bans its last word."""
    if len(words) == 1 and not words[0].distinct and not words[0].code:
        return [word for word in before[:-1] if not word.name]
    return [word for word in before[:-1] if "excess" in word.traits]


# Contexts


def _places(statement: Statement, reading: Reading) -> list[Words]:
    """The contexts that say where or when, not those that give a reason ("for readability")."""
    places: list[Words] = []
    reason = False
    for words in statement.contexts:
        if not (meant := [*filter(TERM, words)]):
            continue
        # A reason that comes first takes the rest with it: "for speed and a small bundle".
        reason = (reason and not places) or is_reason(meant)
        if reason or len(places) >= MOST_CLAUSES:
            reading.remarks += words
            if "benefit" in meant[-1].traits and not any(word.role for word in words):
                reading.color += meant
        elif len(meant) > 1 or "whole" not in meant[0].traits or _is_place_of_ban(statement):
            places.append(words)
    return places


def _is_place_of_ban(statement: Statement) -> bool:
    """Code is one place in "no secrets in code", and everywhere in "no `var` in code"."""
    subject = statement.subjects[0]
    named = any(word.distinct or word.code or word.name for word in subject.words)
    return statement.placed and not subject.positive and (bool(subject.act) or not named)


def _label_places(reading: Reading) -> list[Words]:
    """A label is the context in "Methods: use camelCase", but not where it repeats a subject."""
    label, statements = reading.label, reading.statements
    said = {word.term for each in statements for subject in each.subjects for word in subject.words}
    terms = {word.term for word in label if word.traits.isdisjoint(("heading", "whole"))} - {""}
    return [label] if terms and terms.isdisjoint(said) else []


def _task_places(tasks: list[Subject], places: list[Words]) -> list[Words]:
    """In "write tests with pytest", pytest is used for tests."""
    also = [word for words in places for word in words]
    done = [[act, *task.words] if (act := task.act) else task.words for task in tasks]
    named = [words for words in done if any(w.term and "whole" not in w.traits for w in words)]
    return [words + also for words in named] or places


def _context(words: Words) -> Terms:
    terms = NO_TERMS
    for word in words:
        if word.term and "packaging" not in word.traits:
            # Two paths or commands are two contexts, however many folders or words they share.
            own = frozenset([word.term]) if word.code and not word.known else word.implies
            terms = terms | own if terms else own
    return terms or NO_TERMS.union(*[word.implies for word in words])
