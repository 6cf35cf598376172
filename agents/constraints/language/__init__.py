"""Reading engineering rules, and telling how two of them relate.

Text becomes words (`words`), statements (`statements`) and signed clauses (`clauses`). Two rules
conflict if one forbids what the other wants (`opposites`), or if they pick different options or
numbers for one job (`jobs`, `stances`, `limits`, `rivalry`). All that is known of English and of
tools is in the rules file.
"""

from collections.abc import Iterable
from itertools import chain

from crosswire.agents.constraints.language.clauses import Clause
from crosswire.agents.constraints.language.compare import compare
from crosswire.agents.constraints.language.config import LanguageRules, PointRules
from crosswire.agents.constraints.language.denials import affirmed, denied
from crosswire.agents.constraints.language.evidence import Apart, Judge, Position, Sentence, grouped
from crosswire.agents.constraints.language.index import ClauseIndex
from crosswire.agents.constraints.language.mentions import Mentions
from crosswire.agents.constraints.language.moods import mood
from crosswire.agents.constraints.language.parsed import Parsed, Parser, Text
from crosswire.agents.constraints.language.relations import Relation, Thresholds, Why
from crosswire.agents.constraints.language.signs import Side, senses, side
from crosswire.agents.constraints.language.statements import USES
from crosswire.agents.constraints.language.words import Terms

__all__ = [
    "Apart",
    "Clause",
    "ClauseIndex",
    "Judge",
    "Language",
    "Parsed",
    "Position",
    "Relation",
    "Sentence",
    "Side",
    "grouped",
]

_APART = str.maketrans("`-", "  ")
"""So that `git commit` has the word "commit" in it."""


class Language:
    def __init__(
        self,
        rules: LanguageRules,
        subject_similarity_threshold: float,
        context_overlap_threshold: float,
    ) -> None:
        """Prepare the tables, or raise RulesError."""
        self._parser = Parser(rules)
        self._thresholds = Thresholds(subject_similarity_threshold, context_overlap_threshold)

    def prepare(self, texts: Iterable[Text]) -> None:
        """Parse at once the texts that `parse` will soon be given, which is faster."""
        self._parser.prepare(texts)

    def parse(self, text: str, scope: str = "", anti_pattern: bool = False) -> Parsed:
        """Any text parses. The result can be compared only by the Language that made it."""
        return self._parser.parse(text, scope, anti_pattern)

    def compare(self, existing: Parsed, new: Parsed, why: Why = None) -> Relation | None:
        """The kind does not depend on which rule came first. `why` takes a line on each finding."""
        return compare(existing, new, self._parser.jobs, self._thresholds, why)

    def sentence(self, text: str, scope: str, titles: str, position: Position) -> Sentence | None:
        """One sentence of a rule file, unless it only explains or describes."""
        read = self._parser.vocabulary.read
        words = read(text)
        if not (found := mood(words)):
            return None
        parsed, around = self.parse(text, scope), senses(read(f"{text} {titles}".translate(_APART)))
        bans = [side(ban, around) for ban in parsed.bans]
        around = around.difference(
            *[ban.thing for ban in bans if ban.clause.source.standing == "passed_over"]
        )
        places = [place for wish in parsed.wishes for place in wish.context_words]
        languages = self._parser.jobs.languages
        if around.isdisjoint(languages) and not any(word.name for word in chain(*places)):
            around |= languages  # a wish that names no language is for whichever a ban names
        taken = senses(chain(*places))  # in "use A for B, and C for D", A is not for D
        wishes = [side(wish, around - taken) for wish in parsed.wishes]
        cases = senses(chain(*[case for each in parsed.clauses for case in each.context_words]))
        length = len(cases.union(*[each.terms for each in parsed.clauses]))
        is_free = not any(position)
        is_a_ban = is_free and len(parsed.clauses) == 1 and not parsed.clauses[0].positive
        denial = denied(parsed.clauses[0], words[0]) if is_a_ban else []
        return Sentence(
            parsed, found, words, senses(words), length, cases & languages, bans, wishes, position,
            affirmed(words) if is_free else [], denial,
        )  # fmt: skip

    def judge(self, sentences: Iterable[Sentence], points: PointRules) -> Judge:
        """For the pairs among these sentences, which are all that a project has."""
        mentions = Mentions((each.parsed.meaning, each.terms) for each in sentences)
        return Judge(self._parser.jobs, self._thresholds, mentions, points)

    def terms(self, text: str) -> Terms:
        """A text's stems and aliases. Every way to say no is one term."""
        return frozenset(
            "not" if word.role in ("never", "not") or word.verb == "avoid" else word.term
            for word in self._parser.vocabulary.read(text)
            if word.verb not in USES
        ) - {""}
