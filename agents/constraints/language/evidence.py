"""The conflicts that are evident enough to report among sentences that nobody proposed as rules.

A rule file seldom contradicts itself, and is full of exceptions that its author intends. So this
weighs opposites by their `signs`, and takes only the rivals that leave no other reading. Either is
only a warning if both sentences have too many words that the other lacks.
"""

from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import chain, product, takewhile
from typing import NamedTuple

from msgspec.structs import replace

from crosswire.agents.constraints.language.assignments import Assignment
from crosswire.agents.constraints.language.clauses import Clause
from crosswire.agents.constraints.language.compare import (
    agree,
    gravest,
    rival_assignments,
    rival_choices,
)
from crosswire.agents.constraints.language.config import PointRules
from crosswire.agents.constraints.language.denials import is_practised, repeats
from crosswire.agents.constraints.language.jobs import Choice, Jobs
from crosswire.agents.constraints.language.limits import ANY_PATCH, Amount
from crosswire.agents.constraints.language.mentions import Mentions
from crosswire.agents.constraints.language.moods import Mood
from crosswire.agents.constraints.language.opposites import opposition
from crosswire.agents.constraints.language.parsed import Parsed
from crosswire.agents.constraints.language.plain import is_a_page
from crosswire.agents.constraints.language.relations import Finding, Relation, Thresholds, overlap
from crosswire.agents.constraints.language.rivalry import rival_amounts, rival_options, rival_values
from crosswire.agents.constraints.language.scopes import Fit, fit, is_below
from crosswire.agents.constraints.language.signs import (
    Points,
    Side,
    agreements,
    bans_just_that,
    bans_the_name,
    echoes,
    is_met,
    is_named,
    may_oppose,
    mismatches,
    rules_out,
    senses,
)
from crosswire.agents.constraints.language.statements import USES, Words
from crosswire.agents.constraints.language.words import Terms, Word, spell

_BRIEF, _LONG = 5, 9
"""In terms. The grammar misreads long sentences."""
_FARTHEST_RIVALS = -20
"""In points of distance."""
_SEVERAL = 3
_MOST_SHOWN = 4
_START = 40
"""The points of a ban and a wish that have no sign for or against them."""
_FIRM = 40
"""The points that two rivals have to spare, above those of an error."""


class Position(NamedTuple):
    """Where a sentence stands in its file."""

    is_later: bool = False
    """It follows another sentence of its rule."""
    leads_in: bool = False
    is_led_in: bool = False
    """It is an item under a line that ends in a colon."""
    is_signed: bool = False
    """Its "don't" or its "use" comes from a title."""


class Apart(NamedTuple):
    """What sets two sentences apart."""

    by_sections: bool = False
    by_parallel_titles: bool = False
    by_narrow_titles: bool = False
    by_files: bool = False
    """They are in two files that are each on one topic."""
    as_options: bool = False
    """They are in one list of things to choose from."""
    in_a_menu: bool = False
    """They are in a list that may be one such, as it has several tools or paths for one job."""

    @property
    def is_far(self) -> bool:
        return self.by_parallel_titles or self.by_narrow_titles or self.by_files


class Sentence(NamedTuple):
    parsed: Parsed
    mood: Mood
    words: Words
    terms: Terms
    length: int
    """How many different terms its clauses have."""
    languages: Terms
    """The programming languages that it is for."""
    bans: list[Side]
    wishes: list[Side]
    position: Position
    affirmed: Words
    denied: Words
    """What it says with no limit, and what it forbids with none. See `denials`."""

    @property
    def stands_alone(self) -> bool:
        """Whether it opens its rule, and needs no other line."""
        return not (self.position.is_later or self.position.leads_in or self.position.is_signed)

    @property
    def is_brief(self) -> bool:
        return self.stands_alone and self.length <= _BRIEF

    @property
    def is_plain(self) -> bool:
        return self.stands_alone and self.mood == "order" and self.length <= _LONG

    @property
    def is_sole(self) -> bool:
        """Whether it has one clause, and no lead-in."""
        return len(self.parsed.clauses) == 1 and not self.position.is_led_in

    @property
    def is_general(self) -> bool:
        return self.is_plain and not self.position.is_led_in


class Judge(NamedTuple):
    jobs: Jobs
    thresholds: Thresholds
    mentions: Mentions
    rules: PointRules

    def conflict(self, existing: Sentence, new: Sentence, apart: Apart) -> Relation | None:
        one, other = existing.parsed, new.parsed
        scopes = fit(one.scope, other.scope)
        if scopes == "disjoint" or one.meaning == other.meaning or apart.as_options:
            return None
        if existing.languages and new.languages and existing.languages.isdisjoint(new.languages):
            return None
        distance = _distance(existing, new, apart, scopes)
        findings = [
            *self._opposites(existing, new, distance),
            *self._opposites(new, existing, distance),
        ]
        has_command = _has_a_command(one) or _has_a_command(other)
        if has_command and (scopes != "same" or apart.is_far):
            return gravest(findings, scopes)  # a package or a task can have commands of its own
        if sum(distance.values()) >= _FARTHEST_RIVALS:
            rivals = [*_rivalries(existing, new, apart, self.jobs, self.thresholds)]
            may_warn = existing.is_plain and new.is_plain and not has_command
            if not rivals and existing.stands_alone and new.stands_alone:
                rivals, may_warn = [*_guesses(existing, new, self.jobs, apart)], True
            findings += [
                self._unless_in_doubt(found, _FIRM, existing, new)
                for found in rivals
                if isinstance(found, Relation) and (may_warn or found.kind != "potential")
            ]
        return gravest(findings, scopes)

    def _unless_in_doubt(self, found: Relation, spare_points: int, *pair: Sentence) -> Relation:
        """An error, or a warning if the sentences' own words cost more than its points to spare.

        If one sentence says little that the other does not, the match explains it. If both say
        more, each is usually for a case of its own. The first word is free, as it is often a verb.
        """
        own = _own_words(*pair), _own_words(*pair[::-1])
        if self.rules.own_word_points * (min(map(len, own)) - 1) <= spare_points:
            return found
        ones, others = (f"'{', '.join(words[:_MOST_SHOWN])}'" for words in own)
        doubt = f"they may be for different cases: only one has {ones}, and only the other {others}"
        return replace(found, kind="potential", words=f"{found.words}, but {doubt}")

    def _opposites(
        self, banning: Sentence, wishing: Sentence, distance: Points
    ) -> Iterator[Finding]:
        if wishing.parsed.amounts and any(each.bound for each in banning.parsed.amounts):
            return  # "no functions over 30 lines" sets a limit, and bans no functions
        are_plain = banning.is_plain and wishing.is_plain
        for ban, wish in product(banning.bans, wishing.wishes):
            if may_oppose(ban, wish) and not _says_both(banning, ban, wishing, wish):
                if _is_a_boundary(banning, ban, wishing, wish):
                    continue
                rarity = self._rarity(banning, ban, wishing, wish)
                tables = distance, rarity, *_points(banning, ban, wishing, wish)
                score = _START + sum([sum(table.values()) for table in tables])
                may_warn = are_plain and is_named(ban) and is_met(ban, wish)
                may_warn &= ban.thing == wish.thing and ban.target <= wish.said
                if (spare_points := score - self.rules.error_points) >= 0:
                    found = opposition(ban.clause, wish.clause, self.thresholds)
                    yield self._unless_in_doubt(found, spare_points, banning, wishing)
                elif score >= self.rules.warning_points and may_warn:
                    found = opposition(ban.clause, wish.clause, self.thresholds)
                    yield replace(found, kind="potential")
        if banning.denied and not any(distance.values()) and self._denies(banning, wishing):
            words = f"one rule asks for '{spell(banning.denied)}' and the other forbids it"
            yield Relation("direct", 1.0, 1.0, words)

    def _denies(self, banning: Sentence, wishing: Sentence) -> bool:
        """Whether a short ban repeats the other sentence, on a matter that no third speaks of."""
        if not (banning.is_general and repeats(banning.denied, wishing.affirmed)):
            return False
        ban = banning.bans[0]
        if wishing.mood != "order" and not is_practised(ban.clause, wishing.affirmed):
            return False
        meanings = banning.parsed.meaning, wishing.parsed.meaning
        if self.mentions.besides(senses(banning.denied), *meanings):
            return False
        return not any(rules_out(ban, wish) for wish in wishing.wishes)

    def _rarity(self, banning: Sentence, ban: Side, wishing: Sentence, wish: Side) -> Points:
        """Authors who often speak of a thing have a rule for each of its cases."""
        meanings = banning.parsed.meaning, wishing.parsed.meaning
        others = self.mentions.besides(ban.target & wish.said, *meanings)
        leaves_no_case = banning.is_general and is_named(ban) and bans_just_that(ban, wish)
        return {
            "no other sentence speaks of it": 10 * (not others),
            "another does": -10 * bool(others),
            "several do": -10 * (others >= _SEVERAL and not leaves_no_case),
        }


def _own_words(sentence: Sentence, other: Sentence) -> list[str]:
    """Those before any reason that the other lacks. A verb such as "use" comes last."""
    words = takewhile(lambda word: word.role != "because", sentence.words)
    own = {word.sense: word for word in words if word.term and word.sense not in other.terms}
    return [word.text for word in sorted(own.values(), key=lambda word: word.verb in USES)]


def _distance(one: Sentence, other: Sentence, apart: Apart, scopes: Fit) -> Points:
    """The signs that each sentence is for a case of its own, which it does not name."""
    are_bare = _are_bare(one, other)
    return {
        "neither is plain": -30 * (not (one.is_plain or other.is_plain or are_bare)),
        "under parallel titles": -20 * apart.by_parallel_titles,
        "under two narrow titles": -30 * apart.by_narrow_titles,
        "in two files on topics": -30 * (apart.by_files and not are_bare),
        "in different scopes": -20 * (scopes != "same" and not are_bare),
    }


def _are_bare(one: Sentence, other: Sentence) -> bool:
    """True of "use A" against "use B" or "never use A", which clash wherever they stand."""
    if not (one.is_brief and other.is_brief):
        return False
    pairs = *product(one.bans, other.wishes), *product(other.bans, one.wishes)
    opposed = [(ban, wish) for ban, wish in pairs if may_oppose(ban, wish)]
    return not opposed or any(ban.target == wish.target for ban, wish in opposed)


def _has_a_command(rule: Parsed) -> bool:
    return any(word.tools for choice in rule.choices for word in choice.clause.core)


def _says_both(banning: Sentence, ban: Side, wishing: Sentence, wish: Side) -> bool:
    """Whether one sentence has both clauses, and so does not think that they clash."""
    if ban.clause.source.standing == "implied" or _are_swapped(banning, ban, wishing):
        return False
    return agree(banning.parsed, ban.clause, wishing.parsed, wish.clause)


def _is_a_boundary(banning: Sentence, ban: Side, wishing: Sentence, wish: Side) -> bool:
    """Whether a folder lists what stays out of it, and the wish is for a job done elsewhere."""
    is_a_list = (len(banning.bans) > 1 or banning.position.is_signed) and not banning.wishes
    is_elsewhere = not (is_met(wish, ban) or wish.clause.statement.insistent)
    return is_a_list and is_elsewhere and is_below(banning.parsed.scope, wishing.parsed.scope)


def _are_swapped(banning: Sentence, ban: Side, wishing: Sentence) -> bool:
    """True of "A over B" and "B over A"."""
    return any(
        wanted.thing & other.thing - ban.target and ban.thing <= wishing.wishes[0].said
        for wanted, other in product(banning.wishes, _passed_over(wishing))
    )


def _passed_over(sentence: Sentence) -> list[Side]:
    return [each for each in sentence.bans if each.clause.source.standing == "passed_over"]


def _points(banning: Sentence, ban: Side, wishing: Sentence, wish: Side) -> Iterator[Points]:
    yield agreements(ban, wish)
    yield mismatches(ban, wish)
    wanted, banned = wish.clause.statement, ban.clause.statement
    is_general = banning.is_general and not banned.incidental
    is_listed = any(word.code or word.known for word in ban.words)
    is_commanded = wishing.mood == "order" and (wanted.imperative or wanted.insistent)
    is_banned_outright = bans_the_name(ban, wish) or (is_listed and bans_just_that(ban, wish))
    says_no_more = ban.target == wish.target and banning.length == wishing.length == len(ban.target)
    are_swapped = _are_swapped(banning, ban, wishing)
    is_ranked = ban.clause.source.standing == "passed_over"
    is_a_chain = is_ranked and not are_swapped and _passed_over(wishing)  # A over B, B over C
    position, verb = banning.position, ban.clause.source.verb
    is_weak = position.is_later or (position.is_led_in and not position.is_signed)
    is_weak |= bool(verb and (verb.key == "avoid" or "undoing" in verb.traits))
    yield {
        "each passes over what the other wants": 50 * are_swapped,
        "a name is banned everywhere": 20
        * (is_general and wishing.mood == "order" and is_banned_outright),
        "the two rank three things": -30 * bool(is_a_chain),
        "the wish is brief": 10 * (wishing.length <= _BRIEF),
        "they differ only in sign": 10 * (says_no_more and wanted.imperative and banned.imperative),
        "the wish is a setting": -20 * (not (is_commanded or echoes(ban, wish))),
        "the wish has a lead-in": -20 * (wishing.position.is_led_in or wishing.position.is_signed),
        "the wish is a later sentence": -20 * wishing.position.is_later,
        "the wish is later in its sentence": -10 * _comes_later(wish.clause, wishing.parsed),
        "a weak ban is on something like it": -10 * (is_weak and ban.target != wish.target),
        "the ban leads in to its cases": -30 * banning.position.leads_in,
    }


def _comes_later(wish: Clause, rule: Parsed) -> bool:
    statement, standing = wish.statement, wish.source.standing
    if standing == "stated" and not any(wish.source is each for each in statement.subjects[:1]):
        return True
    first = (rule.clauses or [wish])[0].statement
    return standing in ("stated", "means") and statement is not first


def _rivalries(
    existing: Sentence, new: Sentence, apart: Apart, jobs: Jobs, thresholds: Thresholds
) -> Iterator[Finding]:
    one, other = existing.parsed, new.parsed
    is_ordered = "order" in (existing.mood, new.mood)
    for first, second in rival_choices(one, other, jobs):
        is_allowed = _mentions(one, second) or _mentions(other, first)
        is_allowed |= not (is_ordered or _set_one_thing(first, second))
        is_allowed |= _leaves_it_to(first, one, other) or _leaves_it_to(second, other, one)
        if _is_firm(first, existing.mood) and _is_firm(second, new.mood) and not is_allowed:
            if _are_tiers(first, second, apart):
                continue
            found = _rivals(first, second, thresholds)
            is_local = _is_local(first, existing.mood) or _is_local(second, new.mood)
            if isinstance(found, str):
                yield found
            elif not (is_local and found.kind == "conditional"):
                yield replace(found, kind="potential") if apart.in_a_menu else found
    if is_ordered or (existing.is_brief and new.is_brief):
        yield from (
            rival_amounts(before, after)
            for before in one.amounts
            for after in other.amounts
            if before.quantity == after.quantity
            and _are_for_one_thing(before, after, (existing, new), apart)
            and _sets_it(existing)
            and _sets_it(new)
        )


def _guesses(existing: Sentence, new: Sentence, jobs: Jobs, apart: Apart) -> Iterator[Finding]:
    """Two names for one job are rivals, unless an author who lists them together needs both."""
    for pair in rival_assignments(existing.parsed, new.parsed):
        found = rival_values(*pair, jobs)
        if isinstance(found, str) or all(_is_a_field(each.clause) for each in pair):
            continue
        if _refers_to_a_page(*pair) or _refers_to_a_page(pair[1], pair[0]):
            continue
        are_maps = apart.by_files and existing.mood == new.mood == "setting"
        if (apart.in_a_menu or are_maps) and pair[0].sort == "path":
            continue  # each is the place of one of several things
        if found.kind != "potential":
            yield found
        elif pair[0].sort == "value":
            if apart.by_sections:
                yield found
        elif existing.is_sole and new.is_sole:
            are_products = not any(each.value[0].code for each in pair)
            if apart.by_sections and _are_alike(*pair):
                yield replace(found, kind="rival")
            elif are_products and (apart.by_sections or _are_alike(*pair)):
                yield found


def grouped(rules: list[tuple[Parsed, Hashable, int | None]]) -> Iterator[Parsed]:
    """Rules, which come with their sections and menus, with each assignment in its largest group.

    A catalogue can give one job thousands of values, whose pairs are then never looked at.
    """
    assignments = [
        (each, section, menu) for rule, section, menu in rules for each in rule.assignments
    ]
    cases = Counter((each.job, case) for each, *_ in assignments for case in each.clause.contexts)
    sizes = Counter(group for each in assignments for group in _groups(*each, cases))
    for rule, section, menu in rules:
        own = [
            replace(each, group=max(_groups(each, section, menu, cases), key=sizes.__getitem__))
            for each in rule.assignments
        ]
        yield replace(rule, assignments=(*own,)) if own else rule


def _groups(
    assignment: Assignment, section: Hashable, menu: int | None, cases: Counter[tuple[Terms, Terms]]
) -> Iterator[Hashable]:
    """Within each of these, `_guesses` finds nothing."""
    job, name, contexts = assignment.job, assignment.value[0], assignment.clause.contexts
    yield job, "one value", spell(assignment.value)
    if _is_a_field(assignment.clause):
        yield job, "fields"
    if assignment.sort == "path" and menu is not None:
        yield job, "one menu", menu
    if assignment.sort == "tool" and name.code and not name.known:
        yield job, "code in one list", section
    if assignment.sort == "value" and contexts and all(cases[job, each] == 1 for each in contexts):
        yield job, "each for a case of its own"


def _are_alike(one: Assignment, other: Assignment) -> bool:
    """True of two unlisted products, or two pieces of code.

    A product goes together with its functions. The tables have the rivals of a listed tool, so
    what they lack is as often its companion.
    """
    is_listed = one.value[0].known or other.value[0].known
    has_a_field = _is_a_field(one.clause) or _is_a_field(other.clause)
    is_loose = one.is_code and (has_a_field or one.job | one.act != other.job | other.act)
    return one.sort == "tool" and one.is_code == other.is_code and not (is_listed or is_loose)


def _is_a_field(clause: Clause) -> bool:
    """True of "Location: `src/`", which a file can repeat for each thing that it describes."""
    return clause.statement.labelled and not clause.source.verb


def _refers_to_a_page(one: Assignment, other: Assignment) -> bool:
    """True of "Tests: `docs/tests.md`", which tells of tests, against a place for them."""
    return _is_a_field(one.clause) and is_a_page(one.value[-1]) and not is_a_page(other.value[-1])


def _mentions(rule: Parsed, choice: Choice) -> bool:
    title = choice.job.title if choice.option.code else ()  # `type`, "for object types"
    return any(choice.option.term in wish.reach.difference(title) for wish in rule.wishes)


def _leaves_it_to(choice: Choice, own: Parsed, other: Parsed) -> bool:
    """A choice that holds only "where appropriate" lets a folder within make its own."""
    return choice.clause.hedged and is_below(other.scope, own.scope)


def _set_one_thing(first: Choice, second: Choice) -> bool:
    """True of "Tests: Jest" and "Runner: Vitest", and not of "Using uv" and "Using Poetry"."""
    say_what = any(
        one.contexts or one.source.verb or one.universal for one in (first.clause, second.clause)
    )
    return say_what and first.places == second.places


def _are_tiers(first: Choice, second: Choice, apart: Apart) -> bool:
    """True of "A for simple cases" and "B for complex ones". In one list, one such word will do."""
    ones, others = (
        {word.term for word in chain(*each.clause.context_words) if "tier" in word.traits}
        for each in (first, second)
    )
    return ones != others and (bool(ones and others) or not apart.by_sections)


def _is_local(choice: Choice, mood: Mood) -> bool:
    """Whether it tells of one corner of a project, and so overrules no general rule."""
    return bool(choice.places) and (mood == "setting" or bool(choice.clause.statement.opening))


def _is_firm(choice: Choice, mood: Mood) -> bool:
    clause, job = choice.clause, choice.job
    statement = clause.statement
    if choice.doubtful or choice.partial or statement.either or statement.incidental:
        return False
    if job.coexist and choice.option.text.rstrip("`").endswith("()"):
        return False  # `var()` is not `var`
    if not job.options:
        return choice.is_plain and (statement.ordered or mood == "order") and not statement.opening
    if not (statement.ordered or statement.labelled or clause.contexts or clause.universal):
        return False
    is_aside = any(clause.source is each for each in statement.asides)
    if is_aside and (statement.subjects[0].act or job.coexist or len(statement.asides) > 2):
        return False  # "explain the options (Redis, Valkey)"
    if job.per_kind:
        return bool(choice.places) or choice.option is clause.verb
    others = [word for word in clause.core if choice.option.term not in word.implies]
    if not all(word.number or word.name or word.term in job.about for word in others):
        return False
    is_alone = len(statement.subjects) == len(clause.words) == 1 and not clause.contexts
    if is_alone and statement.imperative and not job.coexist:
        return True  # "use tabs"
    return choice.option.distinct or not job.about.isdisjoint(clause.reach - choice.option.implies)


def _rivals(first: Choice, second: Choice, thresholds: Thresholds) -> Finding:
    found = rival_options(first, second, thresholds)
    one, other = first.clause, second.clause
    if isinstance(found, str):
        return found
    broad = second if first.places else first
    is_divided = one.statement.marker == other.statement.marker == "for"
    is_divided |= any(each.only or each.opening for each in (one.statement, other.statement))
    if ("without" in one.statement.turns) != ("without" in other.statement.turns):
        return "one is for what the other is not"
    if is_divided and one.contexts and other.contexts and not _share_a_case(one, other):
        return "they share the job out"  # "Yarn for installing, npm for scripts"
    is_a_sideline = not first.job.also.isdisjoint([first.option.term, second.option.term])
    if is_a_sideline and one.contexts and other.contexts and one.contexts != other.contexts:
        return "one does only a part of the job"  # "`useState` for component state"
    if not first.job.options:
        nouns = {word.term for word in one.core} ^ {word.term for word in other.core}
        is_evident = len(nouns) <= 2 or len(nouns - first.job.about) <= 1
    elif first.job.coexist and not first.job.per_kind:
        is_evident = one.contexts == other.contexts and len(one.core) == len(other.core) == 1
    elif found.kind == "rival" and (first.job.per_kind or not _is_a_tool(first.option)):
        is_evident = found.context_overlap == 1
    elif found.kind == "conditional" or bool(first.places) != bool(second.places):
        are_tools = all(map(_is_a_tool, (first.option, second.option)))
        is_sole = are_tools and not first.job.per_kind and not (one.hedged or other.hedged)
        is_evident = not broad.places and (broad.clause.absolute or is_sole)
        narrow = other if broad is first else one
        has_a_job = narrow.statement.labelled or narrow.statement.marker == "for"
        if has_a_job and not broad.clause.absolute:
            found = replace(found, kind="potential")
    else:
        is_evident = True
    return found if is_evident else "one may be an exception to the other"


def _share_a_case(one: Clause, other: Clause) -> bool:
    if one.statement.opening != other.statement.opening and one.contexts != other.contexts:
        return False  # "for pages, …" is an exception to a rule that has no such opening
    return overlap(one.contexts, other.contexts) > 0


def _is_a_tool(option: Word) -> bool:
    """Unlike a convention, such as "named exports", a tool has a capital or a single word."""
    return option.distinct and (option.name or " " not in option.text)


def _sets_it(sentence: Sentence) -> bool:
    """Whether it says what its number is for, as "85% coverage" alone does not."""
    rule = sentence.parsed
    if any(amount.high[-1] == ANY_PATCH for amount in rule.amounts):
        tasks = [each.source.verb for each in (*rule.clauses, *rule.wishes) if each.verb]
        is_set = any(each.statement.ordered or each.statement.labelled for each in rule.clauses)
        is_set |= sentence.length <= 2  # "Node 20 required"
        return is_set and all(verb and "invoking" in verb.traits for verb in tasks)
    is_bound = any(amount.bound for amount in rule.amounts)
    if not is_bound and not any(each.positive for each in rule.clauses):
        return False  # "don't chase 100% coverage"
    return sentence.mood == "order" or is_bound or any(each.contexts for each in rule.clauses)


def _are_for_one_thing(
    first: Amount, second: Amount, pair: tuple[Sentence, Sentence], apart: Apart
) -> bool:
    if isinstance(first.quantity, str):
        return first.about <= second.about or second.about <= first.about
    if first.high[-1] == ANY_PATCH:
        return first.places == second.places or not first.bound == second.bound == "floor"
    if any(each.position.is_later for each in pair):
        return False
    if first.bound and second.bound:
        return len(first.quantity) > 1 or " " in first.text or not apart.is_far
    are_fields = all(_is_a_field(clause) for each in pair for clause in each.parsed.clauses)
    is_time = " " in first.text  # whose unit is not among the words of its quantity
    return not are_fields and (is_time or len(first.quantity) > 1)
