"""The conflicts that are evident enough to report among sentences that nobody proposed as rules.

A rule file seldom contradicts itself, and is full of exceptions that its author intends. So this
weighs opposites by their `signs`, and takes only the rivals that leave no other reading.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from msgspec.structs import replace

from crosswire.agents.constraints.language.clauses import Clause
from crosswire.agents.constraints.language.compare import agree, gravest, rival_choices
from crosswire.agents.constraints.language.jobs import Choice, Jobs
from crosswire.agents.constraints.language.limits import ANY_PATCH, Amount
from crosswire.agents.constraints.language.moods import Mood
from crosswire.agents.constraints.language.opposites import opposition, touches
from crosswire.agents.constraints.language.parsed import Parsed
from crosswire.agents.constraints.language.relations import Finding, Relation, Thresholds, overlap
from crosswire.agents.constraints.language.rivalry import (
    rival_amounts,
    rival_homes,
    rival_options,
    rivalry,
    unlisted_tools,
)
from crosswire.agents.constraints.language.scopes import fit
from crosswire.agents.constraints.language.signs import (
    Points,
    Side,
    doubts,
    echoes,
    may_oppose,
    signs,
)
from crosswire.agents.constraints.language.words import Word

_MOST_CASES, _MOST_ITEMS = 3, 6
_BRIEF, _SHORT, _LONG, _LONGEST = 5, 7, 9, 16
"""In terms. The grammar misreads long sentences."""
LATER, LEADS_IN, SIGNED = "a later sentence", "leads in", "signed by its title"
"""Signs of a sentence's place that count here too."""


class Sentence(NamedTuple):
    parsed: Parsed
    mood: Mood
    length: int
    """How many different terms its clauses have."""
    bans: list[Side]
    wishes: list[Side]
    placing: Points
    """The signs that its place in the file gives."""


class Judge(NamedTuple):
    jobs: Jobs
    thresholds: Thresholds
    error_points: int
    warning_points: int

    def conflict(self, existing: Sentence, new: Sentence, are_contrasted: bool) -> Relation | None:
        """`are_contrasted` if they stand close together, but under different titles."""
        one, other = existing.parsed, new.parsed
        scopes = fit(one.scope, other.scope)
        if scopes == "disjoint" or one.meaning == other.meaning:
            return None
        placing = {"contrasted": -12 * are_contrasted, "different scopes": -10 * (scopes != "same")}
        findings = [
            *self._opposites(existing, new, placing),
            *self._opposites(new, existing, placing),
        ]
        shorter, longer = sorted((existing.length, new.length))
        is_sure = shorter <= _SHORT and longer <= _LONGEST and not are_contrasted
        for found in _rivalries(existing, new, self.jobs, self.thresholds):
            if isinstance(found, Relation):
                findings.append(found if is_sure else _doubted(found))
        return gravest(findings, scopes)

    def _opposites(
        self, banning: Sentence, wishing: Sentence, placing: Points
    ) -> Iterator[Finding]:
        for ban, wish in product(banning.bans, wishing.wishes):
            if may_oppose(ban, wish):
                tables = placing, *_points(banning, ban, wishing, wish)
                if (score := sum([sum(table.values()) for table in tables])) >= self.warning_points:
                    found = opposition(ban.clause, wish.clause, self.thresholds)
                    yield found if score >= self.error_points else _doubted(found)


def _points(banning: Sentence, ban: Side, wishing: Sentence, wish: Side) -> Iterator[Points]:
    yield signs(ban, wish)
    passed_over = [each for each in wishing.bans if each.clause.source.standing == "passed_over"]
    swapped = any(a.target & b.target - ban.target for a in banning.wishes for b in passed_over)
    is_implied = ban.clause.source.standing == "implied"
    says_both = not is_implied and agree(banning.parsed, ban.clause, wishing.parsed, wish.clause)
    is_named = any(word.code or word.distinct for word in ban.words)
    is_common = len(ban.target) == 1 and not is_named
    is_signed, leads_in = (bool(banning.placing.get(sign)) for sign in (SIGNED, LEADS_IN))
    yield {
        "each passes over what the other wants": 29 * swapped,
        "the wish is all of its sentence": 7 * (len(wishing.parsed.clauses) == 1),
        "the ban is a setting": -12 * (banning.mood == "setting"),
        "the wish is a setting": -23 * (wishing.mood == "setting" and not echoes(ban, wish)),
        "the ban is left unfinished": -12 * (leads_in and not ban.limits),
        "a common word under a title": -4 * (is_signed and is_common),
        "the detector sees it": 20 * touches(ban.clause, wish.clause),
        "one sentence says both": -5 * says_both,
    }
    for sentence, clause in (banning, ban.clause), (wishing, wish.clause):
        yield sentence.placing
        yield doubts(clause, (sentence.parsed.clauses or [clause])[0])
        yield {"brief": 6 * (sentence.length <= _BRIEF), "long": -5 * (sentence.length > _LONG)}


def _rivalries(
    existing: Sentence, new: Sentence, jobs: Jobs, thresholds: Thresholds
) -> Iterator[Finding]:
    one, other = existing.parsed, new.parsed
    is_ordered = "order" in (existing.mood, new.mood)
    stand_alone = is_ordered and not any(each.placing.get(LATER) for each in (existing, new))
    if is_ordered or _have_one_label(one, other):
        for first, second in rival_choices(one, other, jobs):
            is_allowed = _mentions(one, second) or _mentions(other, first)
            if _is_firm(first, existing.mood) and _is_firm(second, new.mood) and not is_allowed:
                found = _rivals(first, second, thresholds)
                is_local = _is_local(first, existing.mood) or _is_local(second, new.mood)
                if is_local and isinstance(found, Relation) and found.kind == "conditional":
                    found = _doubted(found)
                yield found
        yield from (
            rival_amounts(before, after)
            for before in one.amounts
            for after in other.amounts
            if before.quantity == after.quantity
            and _are_for_one_thing(before, after, stand_alone)
            and _sets_it(existing)
            and _sets_it(new)
        )
    if existing.mood == new.mood == "order":
        yield from _guesses(one, other, jobs)


def _doubted(found: Relation) -> Relation:
    return replace(found, kind="potential")


def _mentions(rule: Parsed, choice: Choice) -> bool:
    return any(choice.option.term in wish.reach for wish in rule.wishes)


def _have_one_label(one: Parsed, other: Parsed) -> bool:
    contexts = [rule.clauses[0].contexts if rule.clauses else () for rule in (one, other)]
    return bool(contexts[0]) and contexts[0] == contexts[1]


def _is_aside(clause: Clause) -> bool:
    return any(clause.source is each for each in clause.statement.asides)


def _is_local(choice: Choice, mood: Mood) -> bool:
    """Whether it tells of one corner of a project, and so overrules no general rule."""
    return bool(choice.places) and (mood == "setting" or bool(choice.clause.statement.opening))


def _is_firm(choice: Choice, mood: Mood) -> bool:
    clause, job = choice.clause, choice.job
    statement = clause.statement
    if choice.doubtful or choice.partial or statement.either or statement.incidental:
        return False
    if len(statement.subjects) + len(statement.contexts) > _MOST_ITEMS:
        return False  # one item of a long list is only mentioned
    if job.coexist and choice.option.text.rstrip("`").endswith("()"):
        return False  # `var()` is not `var`
    if not job.options:
        return choice.is_plain and mood == "order" and not statement.opening
    if not (statement.ordered or statement.labelled or clause.contexts):
        return False
    is_far = clause.source.standing == "means" and len(statement.contexts) > _MOST_CASES
    if is_far or (_is_aside(clause) and (statement.subjects[0].act or job.coexist)):
        return False  # "explain the options (Redis, Valkey)"
    if mood == "setting" and any(word.tool for word in clause.core) and len(clause.core) > 1:
        return False
    if job.per_kind:
        return bool(choice.places)
    others = [word for word in clause.core if choice.option.term not in word.implies]
    if not all(word.number or word.name or word.term in job.about for word in others):
        return False
    return choice.option.distinct or not job.about.isdisjoint(clause.reach - choice.option.implies)


def _rivals(first: Choice, second: Choice, thresholds: Thresholds) -> Finding:
    found = rival_options(first, second, thresholds)
    one, other = first.clause, second.clause
    if _are_tools_for_one_task(first, second):
        return Relation("rival", 0.0, 1.0, rivalry(first, second))
    if isinstance(found, str):
        return found
    broad = second if first.places else first
    is_divided = one.statement.marker == other.statement.marker == "for"
    is_divided |= any(each.only or each.opening for each in (one.statement, other.statement))
    is_divided &= not (one.statement.sweeping or other.statement.sweeping)
    if ("without" in one.statement.turns) != ("without" in other.statement.turns):
        return "one is for what the other is not"
    if is_divided and one.contexts and other.contexts and not _share_a_case(one, other):
        found = _doubted(found)  # "Yarn for installing, npm for scripts"
    if not first.job.options:
        nouns = [{w.term for w in each.clause.core} - {""} for each in (first, second)]
        is_evident = (
            len(nouns[0] - nouns[1]) + len(nouns[1] - nouns[0]) <= 2
            or one.absolute
            or other.absolute
        )
    elif first.job.coexist and not first.job.per_kind:
        is_evident = one.contexts == other.contexts and len(one.core) == len(other.core) == 1
    elif found.kind == "rival" and (first.job.per_kind or not _is_a_tool(first.option)):
        is_evident = found.context_overlap == 1
    elif found.kind == "conditional":
        are_tools = all(map(_is_a_tool, (first.option, second.option)))
        is_sole = are_tools and not (first.job.per_kind) and not (one.hedged or other.hedged)
        is_evident = not broad.places and (broad.clause.absolute or is_sole)
        narrow = other if broad is first else one
        if (
            is_evident
            and not broad.clause.absolute
            and (narrow.statement.labelled or narrow.statement.marker == "for")
        ):
            return _doubted(found)
    else:
        is_evident = True
    return found if is_evident else "one may be an exception to the other"


def _are_tools_for_one_task(first: Choice, second: Choice) -> bool:
    """True of "take screenshots with A" and "use B for screenshots of pages"."""
    job, clauses = first.job, (first.clause, second.clause)
    if job.coexist or job.per_kind or not all(_is_a_tool(each.option) for each in (first, second)):
        return False
    if any(each.hedged or each.statement.exception is not None for each in clauses):
        return False
    if not any(each.source.standing == "means" for each in clauses):
        return False
    tasks = [words[-1:] for each in clauses for words in each.context_words[:1]]
    return len(tasks) == 2 and tasks[0][0].term == tasks[1][0].term


def _share_a_case(one: Clause, other: Clause) -> bool:
    if one.statement.opening != other.statement.opening:
        return False  # "for pages, …" is an exception to a rule that has no such opening
    return overlap(one.contexts, other.contexts) > 0


def _is_a_tool(option: Word) -> bool:
    """Unlike a convention, such as "named exports", a tool has a capital or a single word."""
    return option.distinct and (option.name or " " not in option.text)


def _sets_it(sentence: Sentence) -> bool:
    """Whether it says what its number is for, as "85% coverage" alone does not."""
    rule = sentence.parsed
    if any(amount.high[-1] == ANY_PATCH for amount in rule.amounts):
        is_set = any(each.statement.ordered or each.statement.labelled for each in rule.clauses)
        tasks = [each.source.verb for each in (*rule.clauses, *rule.wishes) if each.verb]
        return is_set and all(verb and "invoking" in verb.traits for verb in tasks)
    is_bound = any(amount.bound for amount in rule.amounts)
    if not is_bound and not any(each.positive for each in rule.clauses):
        return False  # "don't chase 100% coverage"
    return sentence.mood == "order" or is_bound or any(each.contexts for each in rule.clauses)


def _are_for_one_thing(first: Amount, second: Amount, stand_alone: bool) -> bool:
    if not isinstance(first.quantity, str):
        if first.high[-1] == ANY_PATCH:
            return not first.bound == second.bound == "floor"
        return stand_alone and len(first.quantity) > 1
    return first.about <= second.about or second.about <= first.about


def _guesses(one: Parsed, other: Parsed, jobs: Jobs) -> Iterator[Finding]:
    for thing, old in one.homes:
        yield from (rival_homes(old, home) for placed, home in other.homes if placed == thing)
    for old in one.tools:
        for tool in other.tools:
            if old.contexts == tool.contexts and not agree(one, old, other, tool):
                found = unlisted_tools(old, tool, jobs)
                if _is_a_product(old) and _is_a_product(tool) and old.positive and tool.positive:
                    yield found


def _is_a_product(clause: Clause) -> bool:
    """Whether it is "use X for Y", where X is named as a product is, and not as code."""
    name, verb = clause.core[0], clause.source.verb
    is_plain = bool(verb and verb.key == "use") and clause.statement.marker == "for"
    return (
        is_plain
        and len(clause.core) == 1
        and name.name
        and name.text.strip("`").isalpha()
        and not name.code
    )
