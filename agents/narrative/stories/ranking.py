"""A day's stories, ranked by how far their headlines exceed the usual number."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from math import log
from sys import maxsize

import msgspec

from crosswire.agents.narrative import text
from crosswire.agents.narrative.config import StoryRules
from crosswire.agents.narrative.days import day_name
from crosswire.agents.narrative.events import HeadlineDetail, StoryDetail
from crosswire.agents.narrative.state import Headline
from crosswire.agents.narrative.stories.names import (
    is_sentence,
    name_around,
    net_capitals,
    pair_around,
)
from crosswire.agents.narrative.stories.routine import is_routine
from crosswire.agents.narrative.stories.words import Vocabulary, Words, is_copy

MOST_HEADLINES_SHOWN = 5
SAME_STORY = 0.5
"""A word belongs to a story that has this share of its headlines."""

_UNSEEN = 0.2  # the usual count of a word that is new, so that two headlines are no sensation
_FREQUENT = 60
_TITLES_READ, _EARLIER_TITLES_READ = 16, 24
_EVERYDAY_CAPITALS = 3
_COPIES_COMPARED = 12
_MOST_TITLES = 5  # a link with more is a live blog, or the front page that a feed gives every item
_OFTEN = 1 / 3
_MOST_FOR_COPIES = 1.5
_ROUTINE_WEIGHT = 0.5
_WORDS_PER_STORY = 8
_WORDS_KEPT = 200  # for so many of a day's headlines, as a large day's would take much memory
_MOST_RELATED = 3
_RELATED_HEADLINES = 3
_FAR_ABOVE = 3

Usual = Callable[[bytes], float]
"""How many headlines a word would have on an ordinary day."""


class _WordsByNumber(dict[int, Words]):
    """The words of a day's headlines. Those that were not kept are found again when asked for."""

    def __init__(self, headlines: list[Headline], vocabulary: Vocabulary) -> None:
        self._headlines = headlines
        self._vocabulary = vocabulary

    def __missing__(self, number: int) -> Words:
        words = self[number] = self._vocabulary.words(self._headlines[number].title)
        return words


class DayIndex:
    """One day's headlines, and which of them have each word."""

    def __init__(self, vocabulary: Vocabulary, headlines: Iterable[Headline] = ()) -> None:
        self.vocabulary = vocabulary
        self.headlines: list[Headline] = []
        self.having: dict[bytes, list[int]] = {}
        """For each word, the numbers of the headlines that have it."""
        self.awaited: dict[bytes, int] = {}
        """For some words, a count of headlines under which they cannot break."""
        self.earlier: Sequence[DayIndex] = ()
        """The days before, latest first, which show how a word is usually written."""
        self._known: set[int] = set()
        self._distinct: dict[bytes, tuple[int, list[int]]] = {}
        """For some words, how many of its headlines were read, and those kept."""
        self._words = _WordsByNumber(self.headlines, vocabulary)
        self.words = self._words.__getitem__
        for headline in headlines:
            self.add(headline)

    def add(self, headline: Headline, least: int = maxsize) -> list[bytes] | None:
        """Return its words that now have their `awaited` count of headlines, or else `least`.

        Return None for a copy, which is a headline with the very words of an earlier one.
        """
        words = self.vocabulary.words(headline.title)
        if (digest := hash(words)) in self._known:
            return None
        self._known.add(digest)
        number, having, awaited, reached = len(self.headlines), self.having, self.awaited, []
        self.headlines.append(headline)
        if number < _WORDS_KEPT:
            self._words[number] = words
        for word in words:
            if (numbers := having.get(word)) is None:
                having[word] = [number]
            else:
                numbers.append(number)
                if len(numbers) >= awaited.get(word, least):
                    reached.append(word)
        return reached

    def distinct(self, word: bytes) -> list[int]:
        """A word's headlines, less each that has nearly the words of one shortly before it."""
        numbers, (read, kept) = self.having[word], self._distinct.get(word) or (0, [])
        recent = deque(map(self.words, kept[-_COPIES_COMPARED:]), _COPIES_COMPARED)
        for number in numbers[read:]:
            if not is_copy(words := self.words(number), recent):
                kept.append(number)
                recent.append(words)
        self._distinct[word] = len(numbers), kept
        return kept

    def is_one_article(self, numbers: list[int]) -> bool:
        """Whether these are a few titles under one link."""
        link = self.headlines[numbers[0]].url
        if not link or len(numbers) > _MOST_TITLES:
            return False
        return all(self.headlines[number].url == link for number in numbers)

    def words_in(self, numbers: Iterable[int]) -> Counter[bytes]:
        """How many of these headlines have each word."""
        return Counter(chain.from_iterable(map(self.words, numbers)))

    def count(self, word: bytes) -> int:
        return len(self.having.get(word, ()))

    def recurring(self, least: float) -> list[bytes]:
        """The words that are in at least so many headlines."""
        return [word for word, numbers in self.having.items() if len(numbers) >= least]

    def is_name(self, word: bytes, numbers: list[int]) -> bool:
        """Whether these headlines write the word as a name or, if unclear, earlier days do."""
        if word in self.vocabulary.broad:
            return False
        least = _EVERYDAY_CAPITALS if word in self.vocabulary.everyday else 0
        capitals = net_capitals(word, self.titles(numbers))
        if 0 <= capitals <= least:
            capitals += net_capitals(word, list(self.earlier_titles(word)))
        return capitals >= least

    def earlier_titles(self, word: bytes) -> Iterator[str]:
        """The latest of the earlier days' titles that have the word."""
        titles = (day.headlines[n].title for day in self.earlier for n in day.having.get(word, ()))
        return islice(titles, _EARLIER_TITLES_READ)

    def titles(self, numbers: list[int]) -> list[str]:
        """Enough of these headlines to show how a word is written."""
        return [self.headlines[number].title for number in numbers[:_TITLES_READ]]


class Term(msgspec.Struct, gc=False):
    """One word's showing on a day."""

    word: bytes
    numbers: list[int]
    """Its headlines in the day's index, without copies."""
    usual: float
    is_name: bool
    """Whether it is a name, and not a broad one."""
    score: float


class Story:
    """A leading word, and the weaker ones that mostly stand in the same headlines.

    Nothing is absorbed once its name or headlines have been asked for.
    """

    def __init__(self, lead: Term, day: DayIndex) -> None:
        self.lead = lead
        self.others: list[Term] = []
        self.numbers = set(lead.numbers)
        self.score = lead.score
        self.turn: Term | None = None
        """What is new in a running story. It comes first in `related` and `headlines`."""
        self._day = day
        self._phrases: dict[bytes, str] = {}

    def absorb(self, term: Term) -> bool:
        """Take in a word, if it belongs. One that stands out brings its other headlines along."""
        count, shared = len(term.numbers), len(self.numbers.intersection(term.numbers))
        if shared < SAME_STORY * count:
            return False
        self.others.append(term)
        if _stands_out(term):
            self.score += term.score * (count - shared) / count
            self.numbers.update(term.numbers)
        return True

    @cached_property
    def companions(self) -> dict[bytes, int]:
        """How many of the leading word's headlines have each word that is often beside it."""
        day, lead = self._day, self.lead
        return {
            word: count
            for word, count in day.words_in(lead.numbers).items()
            if count > 1 and count >= _OFTEN * len(day.having[word]) and word != lead.word
        }

    def weight(self) -> float:
        """Of two stories that are as surprising, the one that is written up more matters more."""
        rewritten = self._day.count(self.lead.word) / len(self.lead.numbers)
        weight = self.score * len(self.numbers) * min(rewritten, _MOST_FOR_COPIES)
        return weight * _ROUTINE_WEIGHT if self.is_routine else weight

    @cached_property
    def is_routine(self) -> bool:
        day = self._day
        return is_routine(day.titles(day.having[self.lead.word][::-1]), day.vocabulary)

    def name(self) -> str:
        return self._phrase(self._namesake)

    def full_name(self) -> str:
        """A lone common word or broad name says little: not "election", but "Canada's election"."""
        name, lead, day = self.name(), self.lead, self._day
        is_proper = lead.is_name and lead.word not in day.vocabulary.common
        if is_proper or self._namesake is not lead or " " in name:
            return name
        half = SAME_STORY * len(lead.numbers)
        partners = {word for word, n in self.companions.items() if n >= half and can_name(word)}
        return pair_around(lead.word, partners, day.titles(lead.numbers), day.vocabulary) or name

    def is_chance(self) -> bool:
        """Whether it is two headlines that share just one word, and it is not plainly a name."""
        if len(self.numbers) > 2 or self.companions:
            return False
        return not (
            self.lead.is_name and any(map(is_sentence, self._day.titles(self.lead.numbers)))
        )

    def has_name(self) -> bool:
        return self._can_name(self._namesake)

    def _can_name(self, term: Term) -> bool:
        vocabulary = self._day.vocabulary
        vague = vocabulary.beside_names if term.is_name else vocabulary.everyday
        is_vague = term.word in vague or term.word in vocabulary.parts_of_names
        return not is_vague or text.fold(self._phrase(term)) != term.word

    @cached_property
    def _namesake(self) -> Term:
        """The name that is in most of its headlines, or else its strongest word that can name it.

        Either has to be in half as many headlines as the leading word.
        """
        half = SAME_STORY * len(self.lead.numbers)
        wide = [term for term in self.terms() if len(term.numbers) >= half]
        wide.sort(key=lambda term: -len(term.numbers) * term.is_name)
        return next(filter(self._can_name, wide), self.lead)

    def related(self, name: str) -> list[str]:
        """The story's other names and phrases."""
        found = [name]
        for term in filter(None, [self.turn, *self.terms()]):
            if len(found) <= _MOST_RELATED and term.word not in text.fold(" ".join(found)):
                phrase = self._phrase(term)
                new, known = phrase.casefold(), map(str.casefold, found)
                if not any(new in each or each in new for each in known):
                    found.append(phrase)
        return found[1:]

    def terms(self) -> list[Term]:
        """The leading word, and the others that are far above their usual count."""
        return [self.lead, *filter(_stands_out, self.others)]

    @cached_property
    def headlines(self) -> list[Headline]:
        """The few that have its name, and the most words in common with the rest."""
        name, beside = self._namesake.word, self.companions

        def typicality(number: int) -> tuple[bool, bool, int]:
            words = self._day.words(number)
            has_turn = self.turn is not None and self.turn.word in words
            return has_turn, name in words, sum([beside[word] for word in beside.keys() & words])

        best = sorted(self.lead.numbers, key=typicality, reverse=True)
        return [self._day.headlines[number] for number in best[:MOST_HEADLINES_SHOWN]]

    def detail(self, number: int) -> StoryDetail:
        name = self.full_name()
        return {
            "day": day_name(number),
            "story": name,
            "related": self.related(name),
            "count": len(self.numbers),
            "usual": round(self._namesake.usual, 1),
            "score": round(self.score, 1),
            "headlines": shown(self.headlines),
        }

    def _phrase(self, term: Term) -> str:
        day, word = self._day, term.word
        if word not in self._phrases:
            titles, earlier = day.titles(term.numbers), day.earlier_titles(word)
            self._phrases[word] = name_around(word, titles, earlier, day.vocabulary)
        return self._phrases[word]


def surprise(count: int, usual: float) -> float:
    return count * log(count / _allowed(usual))


def is_far_above(count: int, usual: float) -> bool:
    return count > _FAR_ABOVE * (usual + _UNSEEN)


def needed_for(score: float, usual: float) -> int:
    """No fewer headlines are as surprising as this, even when `usual` grows during the day."""
    allowed = _allowed(usual)
    count = allowed + score
    while (step := count - (count + score) / (1 + log(count / allowed))) > 0.1:  # Newton's method
        count -= step
    return int(count)


def weigh(word: bytes, day: DayIndex, usual: float, rules: StoryRules) -> Term:
    numbers = day.distinct(word)
    if day.is_one_article(numbers):
        numbers = numbers[:1]
    proper = day.is_name(word, numbers)
    score = surprise(len(numbers), usual) * (1 if proper else rules.common_word_factor)
    return Term(word, numbers, usual, proper, score)


def can_name(word: bytes) -> bool:
    """A number is no story, and nor is a symbol such as "£"."""
    spelled = word.decode()
    return not spelled[0].isdigit() and spelled[0].isalnum()


def strongest(
    words: Iterable[bytes],
    day: DayIndex,
    usual: Usual,
    rules: StoryRules,
    stories: int,
    above: float = 0,
) -> list[Term]:
    """Enough of the words that score `above` for so many stories, best first."""
    rough = [
        (-at_most, word, expected)
        for word in words
        if (count := len(day.having[word])) > 1
        and (at_most := surprise(count, expected := usual(word))) > above
        and can_name(word)
    ]
    best = sorted(rough)[: _WORDS_PER_STORY * (stories + 1)]
    terms = [weigh(word, day, expected, rules) for _, word, expected in best]
    return sorted(
        (term for term in terms if len(term.numbers) > 1 and term.score > above),
        key=lambda term: -term.score,
    )


def story_around(term: Term, day: DayIndex, usual: Usual, rules: StoryRules) -> Story:
    """A word, with those that stand out mostly in the same headlines."""
    story = Story(term, day)
    words = [word for word in story.companions if day.count(word) >= _RELATED_HEADLINES]
    for other in strongest(words, day, usual, rules, 1):
        story.absorb(other)
    return story


def rank(
    words: Iterable[bytes], day: DayIndex, usual: Usual, rules: StoryRules, most: int
) -> Iterator[Story]:
    stories: list[Story] = []
    for term in strongest(words, day, usual, rules, most):
        if not any(story.absorb(term) for story in stories):
            stories.append(Story(term, day))
    if len(stories) > 1:
        stories.sort(key=Story.weight, reverse=True)
    return islice((each for each in stories if not each.is_chance() and each.has_name()), most)


def shown(headlines: Iterable[Headline]) -> list[HeadlineDetail]:
    return [
        {"title": each.title, "url": each.url or None, "source": each.source or None}
        for each in headlines
    ]


def _allowed(usual: float) -> float:
    """A frequent word swings more than chance would make it, so it is allowed up to double."""
    return usual * (1 + usual / _FREQUENT if usual < _FREQUENT else 2) + _UNSEEN


def _stands_out(term: Term) -> bool:
    return len(term.numbers) >= _RELATED_HEADLINES and is_far_above(len(term.numbers), term.usual)
