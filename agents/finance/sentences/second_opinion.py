"""The classifier's reading of a message, set beside the grammar's."""

from pathlib import Path
from typing import NamedTuple

from crosswire.agents import classifier
from crosswire.agents.finance.config import ClassifierRules, SentenceRules
from crosswire.agents.finance.events import Claim, Value
from crosswire.agents.finance.fields import Fields
from crosswire.agents.finance.sentences.reading import NOT_OUTRIGHT, Extracted, shortened
from crosswire.agents.finance.state import Person
from crosswire.agents.finance.transitions import Why

_WEIGHTS = Path(__file__).with_name("setbacks.npz")
_LONGEST_FRAGMENT = 3  # "wage garnishment" may be only a topic
_LONGEST_PLAIN_MESSAGE = 8


class _Setback(NamedTuple):
    label: str
    field: str
    value: Value
    yields_to: list[str]
    """Known values that it does not replace, as having no job does not replace "retired"."""


class SecondOpinion:
    """Each of the classifier's labels names a table of `clues`, which has its field and value."""

    def __init__(self, limits: ClassifierRules, rules: SentenceRules, fields: Fields) -> None:
        self._limits = limits
        self._classifier = classifier.load(_WEIGHTS)
        self._setbacks: list[_Setback] = []
        for label, clue in rules.clues.items():
            for field in clue.fields if label in self._classifier.labels else ():
                value = fields.value_of(field, clue.value)
                status = rules.statuses.get(field, {}).get(clue.value)
                self._setbacks.append(
                    _Setback(label, field, value, status.yields_to if status else [])
                )

    def amend(self, told: Extracted, text: str, person: Person, why: Why) -> None:
        """Add the setbacks that the grammar missed, and doubt those that it may have misread."""
        found, limits = self._classifier.probabilities(text, screen=True), self._limits
        if found is None:
            return
        length = len(text.split())
        for label, field, value, yields_to in sorted(self._setbacks, key=lambda s: -found[s.label]):
            probability = found[label]
            claim, known = told.claims.get(field), person.facts.get(field)
            is_open = not (claim or field in told.ruled_out or (known and known.value in yields_to))
            is_sure = probability >= limits.states_from and length > _LONGEST_FRAGMENT
            if is_open and (is_sure or probability >= limits.asks_from):
                doubt = "" if is_sure else NOT_OUTRIGHT
                told.claims[field] = Claim(
                    value, shortened(text.strip()), doubt, is_news=True, is_classified=True
                )
            elif not claim or claim.value != value:
                continue
            elif probability < limits.doubts_under and length > _LONGEST_PLAIN_MESSAGE:
                claim.doubt = claim.doubt or "the rest of the message suggests otherwise"
            if why:
                why(f"text: the classifier gives {label} a probability of {probability:.2f}")
