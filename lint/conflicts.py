"""The pairs of written rules that contradict each other."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from crosswire.agents.constraints.events import LONGEST_RULE, RULE_TEXT
from crosswire.agents.constraints.language import (
    Apart,
    ClauseIndex,
    Judge,
    Language,
    Parsed,
    Position,
    Relation,
    Sentence,
    Side,
    grouped,
)
from crosswire.lint.headings import Headings, apart
from crosswire.lint.rule_files import Place, WrittenRule
from crosswire.lint.sentences import sentences
from crosswire.schemas.refusal import Refusal

_NEAR = 15
_IN_A_ROW = 3
"""Both are in lines."""
_USUAL_DEPTH = 3
"""Under this many titles, a rule is mostly for a narrow case."""
_LONGEST_TITLE = 60
_MOST_COPIES = 3
_FOLDER_OF_RULES = re.compile(r"(?:^|/)\.\w+/?(?:rules|instructions)/")
_SHORTEST_MENU = 3

Section = tuple[Path, tuple[str, ...]]


class Order(NamedTuple):
    """A sentence of a written rule that asks for something."""

    rule: WrittenRule
    text: str
    sentence: Sentence
    is_an_option: bool
    """It is one of several to choose from, by its title or by its own."""

    @property
    def section(self) -> Section:
        place = self.rule.places[0]
        return place.file, place.titles


def orders_in(rule: WrittenRule, language: Language, headings: Headings) -> list[Order]:
    meaning, place, orders = rule.meaning, rule.places[0], []
    titles = " ".join([title for title in place.titles[-2:] if len(title) < _LONGEST_TITLE])
    is_offered = any(map(headings.offers_a_choice, place.titles[-1:]))
    for number, text in enumerate(sentences(meaning.statement, headings)):
        if len(text) > LONGEST_RULE:
            raise Refusal.of("text", RULE_TEXT, text)
        position = Position(
            is_later=number > 0,
            leads_in=text.endswith(":"),
            is_led_in=any(map(headings.narrows, place.titles[-1:])),
            is_signed=len(meaning.statement) > len(place.text),
        )
        if sentence := language.sentence(text, meaning.scope, titles, position):
            is_an_option = is_offered or _is_titled_by_its_tool(text, sentence)
            orders.append(Order(rule, text, sentence, is_an_option))
    return orders


def _is_titled_by_its_tool(text: str, sentence: Sentence) -> bool:
    """True of "Jest: use Jest for tests", which is how a survey of tools is written."""
    label, colon, _ = text.casefold().partition(":")
    return bool(colon) and any(label == c.option.text.casefold() for c in sentence.parsed.choices)


def conflicts(orders: list[Order], judge: Judge) -> Iterator[tuple[Order, Order, Relation]]:
    """One conflict at most for two rules, with the one that comes first in `orders` first."""
    found: dict[tuple[int, int], tuple[Order, Order, Relation]] = {}
    menus = _menus(orders)
    for existing, new in _candidates(orders, menus):
        if existing.rule is new.rule or apart(existing.rule.areas, new.rule.areas):
            continue
        between = _between(existing, new, menus)
        if relation := judge.conflict(existing.sentence, new.sentence, between):
            pair = id(existing.rule), id(new.rule)
            if pair not in found or found[pair][2].kind == "potential":
                found[pair] = existing, new, relation
    return iter(found.values())


def _candidates(orders: list[Order], menus: dict[int, int]) -> Iterator[tuple[Order, Order]]:
    """Rivals, and sentences of which one has nearly all the words that the other forbids."""
    index, denials = ClauseIndex(), _denials(orders)
    banning: dict[str, list[tuple[int, Side]]] = defaultdict(list)
    wishing: dict[str, list[tuple[int, Side]]] = defaultdict(list)
    rules = grouped([(each.sentence.parsed, each.section, menus.get(id(each))) for each in orders])
    for number, (new, parsed) in enumerate(zip(orders, rules, strict=True)):
        sentence = new.sentence
        others: set[int] = set()
        if parsed.choices or parsed.amounts or parsed.assignments:
            picks = replace(parsed, wishes=(), bans=(), meaning=number)  # to find rivals alone
            others.update(map(int, index.candidates(picks)))
            index.add(str(number), picks, number)
        for ban in sentence.bans:
            for term in ban.keys:
                others.update([at for at, wish in wishing[term] if ban.is_nearly_in(wish)])
                banning[term].append((number, ban))
        for wish in sentence.wishes:
            entry = number, wish
            for term in wish.said:
                if term in banning:
                    others.update([at for at, ban in banning[term] if ban.is_nearly_in(wish)])
                wishing[term].append(entry)
        others.update(denials[number])
        yield from ((orders[other], new) for other in sorted(others - {number}))


def _denials(orders: list[Order]) -> dict[int, list[int]]:
    """For each order, the earlier ones that it may deny word for word, or be denied by."""
    saying: dict[str, set[int]] = defaultdict(set)
    for number, order in enumerate(orders):
        for word in order.sentence.affirmed:
            saying[word.sense].add(number)
    earlier: dict[int, list[int]] = defaultdict(list)
    for number, order in enumerate(orders):
        if shelves := [saying[word.sense] for word in order.sentence.denied]:
            for other in set.intersection(*sorted(shelves, key=len)):
                earlier[max(number, other)].append(min(number, other))
    return earlier


def _menus(orders: list[Order]) -> dict[int, int]:
    """For the id of each item of a menu, that of its first item.

    An author who gives one job three tools or paths in a row has seen them all.
    """
    items: dict[Hashable, list[tuple[int, str, int]]] = defaultdict(list)
    for order in orders:
        for job, option in _offers(order.sentence.parsed).items():
            items[order.section, job].append((order.rule.places[0].line, option, id(order)))
    menus = {}
    for listed in map(sorted, items.values()):
        gaps = [at for at in range(1, len(listed)) if listed[at][0] - listed[at - 1][0] > _IN_A_ROW]
        for start, end in pairwise([0, *gaps, len(listed)]):
            _, options, ids = zip(*listed[start:end], strict=True)
            if len(set(options)) >= _SHORTEST_MENU:
                menus.update(dict.fromkeys(ids, ids[0]))
    return menus


def _offers(rule: Parsed) -> dict[Hashable, str]:
    """The first tool or path that it gives each job, unless it insists on that."""
    paths = [(a.job, a.value[-1], a.clause) for a in rule.assignments if a.sort == "path"]
    tools = [((c.job.name, c.places), c.option, c.clause) for c in rule.choices]
    return {
        job: option.term
        for job, option, clause in reversed([*paths, *tools])
        if not (clause.universal or clause.statement.insistent)
    }


def _between(one: Order, other: Order, menus: dict[int, int]) -> Apart:
    """A rule under a narrow title can contradict a general rule, but seldom another such."""
    a, b = one.rule.places[0], other.rule.places[0]
    are_together = one.section == other.section
    return Apart(
        by_sections=not are_together,
        as_options=are_together and one.is_an_option and other.is_an_option,
        in_a_menu=id(one) in menus and menus[id(one)] == menus.get(id(other)),
        by_parallel_titles=_are_contrasted(one.rule, other.rule),
        by_narrow_titles=a.titles != b.titles and _is_narrow(one) and _is_narrow(other),
        by_files=a.file != b.file and _has_a_topic(a) and _has_a_topic(b),
    )


def _is_narrow(order: Order) -> bool:
    return len(order.rule.places[0].titles) >= _USUAL_DEPTH or order.sentence.position.is_led_in


def _has_a_topic(place: Place) -> bool:
    """Whether its file is one of a folder of rules, such as `.cursor/rules`."""
    return bool(_FOLDER_OF_RULES.search(place.file.as_posix()))


def _are_contrasted(one: WrittenRule, other: WrittenRule) -> bool:
    """An author who writes two rules close together, under parallel titles, means two cases."""
    return any(
        a.file == b.file and abs(a.line - b.line) <= _NEAR and _are_parallel(a.titles, b.titles)
        for a in one.places[:_MOST_COPIES]
        for b in other.places[:_MOST_COPIES]
    )


def _are_parallel(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """True of "Request schemas" and "Response schemas", of two lead-ins and of subsections."""
    for depth, (a, b) in enumerate(zip(one, other, strict=False), 1):
        if a != b:
            are_minor = depth >= _USUAL_DEPTH or a[-1:] == b[-1:] == ":"
            return are_minor or not {*a.lower().split()}.isdisjoint(b.lower().split())
    return False
