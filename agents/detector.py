"""What a detector is."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Generic, Literal, TypeVar

from crosswire.agents.report import Report
from crosswire.schemas.events import Event
from crosswire.schemas.times import TimeReader
from crosswire.streams.rows import Rows

Outcome = Literal["applied", "duplicate", "late", "unparsed"]
"""How an event is counted."""

E = TypeVar("E", bound=Event)
R = TypeVar("R")


class Detector(ABC, Generic[E, R]):
    """Logic from a key's rows, an event and the rules to alerts.

    It does no I/O, reads no clock, and keeps nothing between events that could change a result
    except in `rows`. Its default rules are the TOML files in the `rules` folder beside it.
    """

    rules_shape: ClassVar[type[Any]]
    """Its section of the rules file."""
    record_shape: ClassVar[Any]
    """Its events as they are sent."""
    detail_shapes: ClassVar[tuple[Any, ...]]
    """The TypedDicts that its alerts' `detail` can be."""
    row_format: ClassVar[int] = 1
    """Stored with each row. A change to a released row's shape raises it, with a migration."""

    idle_seconds: float | None = None
    """How long a key lasts without an event, if not for ever."""

    def __init__(self, rules: R, times: TimeReader) -> None:
        """Prepare the rules for use, or raise RulesError."""
        self.rules = rules
        self.times = times

    @abstractmethod
    def decode(self, raw: bytes) -> E:
        """The event in a JSON record, or a Refusal."""

    @abstractmethod
    def judge(self, event: E, rows: Rows, report: Report) -> Outcome:
        """Apply an event. If this raises, a Refusal or not, its writes and alerts are undone."""

    @abstractmethod
    def describe(self, rows: Rows) -> dict[str, Any]:
        """A key's state as JSON values that a person can read."""

    def last_event(self, rows: Rows) -> tuple[float, str] | None:
        """The time and id of the key's latest event, from which its expiry is timed."""
        return None

    def expire(self, rows: Rows, report: Report) -> None:
        """Resolve an idle key's open alerts. Its rows are dropped afterwards."""
