"""The detectors, and the Engine that runs them with no broker."""

from crosswire.agents.engine import Engine
from crosswire.agents.rulebook import Rulebook
from crosswire.schemas.alerts import Alert
from crosswire.schemas.refusal import Refusal
from crosswire.schemas.rules import RulesError

__all__ = ["Alert", "Engine", "Refusal", "Rulebook", "RulesError"]
