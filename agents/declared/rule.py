"""What every type of rule shares: its common settings, its place in state, and its alerts."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from datetime import tzinfo
from math import inf
from struct import Struct
from typing import Annotated, Any, ClassVar

import msgspec
from xxhash import xxh32_hexdigest

from crosswire.agents import Context, KeyedState, RulesError
from crosswire.agents.declared.events import DeclaredEvent
from crosswire.agents.declared.values import Fields, as_json, as_kept, as_words
from crosswire.agents.declared.where import Where
from crosswire.schemas.alerts import MOST_EVENTS_CITED, Kind, Severity
from crosswire.schemas.durations import EXPECTED, seconds_in
from crosswire.schemas.refusal import quote
from crosswire.schemas.rules import RulesTable, unknown_name
from crosswire.schemas.times import DAY, format_time

Path = Annotated[str, msgspec.Meta(min_length=1)]
Detail = dict[str, Any]

CITED = slice(1 - MOST_EVENTS_CITED, None)
"""The part of a list of event ids that an alert can cite beside its cause."""

POINT = Struct("<dd")
_MOST_POINTS = 30
_EARLIER_POINTS = slice((1 - _MOST_POINTS) * POINT.size, None)
_pack_point = POINT.pack
_LONGEST_DURATION = 3_660 * DAY
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]")
_WORDING = ("severity", "reason", "quiet", "include")


class Memory(msgspec.Struct, array_like=True, gc=False):
    """One key's state under all the rules. It is one row, so that more rules add little cost."""

    version: str
    time: float
    id: str
    """With `time`, the key's latest event."""
    states: dict[str, Any] = msgspec.field(default_factory=dict)
    alerted: dict[str, float] = msgspec.field(default_factory=dict)
    """When each rule that has `quiet` last raised an alert."""
    points: dict[str, bytes] = msgspec.field(default_factory=dict)
    """The latest values of each rule that has a number, for the console's chart."""
    included: dict[str, Fields] | None = None
    """For each rule that a timer can raise, the last values of the fields in its `include`."""
    is_ahead: bool = False
    """Whether the last event that took the key's time far on was dated after its own arrival."""


class Settings(RulesTable, frozen=True, kw_only=True):
    type: str
    where: Any = None
    severity: Severity = "warning"
    reason: str | None = None
    quiet: str | None = None
    include: list[Path] = msgspec.field(default_factory=list)


class Rule(ABC):
    """A rule of the rules file. Its state is `memory.states[self.slot]`, as plain values."""

    settings_type: ClassVar[type[Settings]] = Settings
    kind: ClassVar[Kind] = "escalation"
    depends_on_order = False
    """If so, a late event is passed over."""
    depends_on_other_events = True
    """Whether an event that does not fit `where` can matter, by moving the key's time on."""
    names: tuple[str, ...] = ()
    """What its `detail` has, and so what a reason can name."""
    in_slot_if_given: tuple[str, ...] = ()
    """Settings that are newer than some stored state, whose slots must stay as they are."""

    horizon = 0.0
    """For how many seconds after a key's last event its state still matters."""
    has_timer = False
    """Whether a timer can raise its alert, which then has no event."""

    def __init__(self, name: str, settings: Any, setting: str, zone: tzinfo) -> None:
        self.name = name
        self.settings = settings
        self.setting = setting
        self.zone = zone
        self.paths = list(settings.include)
        """The fields that it reads."""
        self.text_paths: list[str] = []
        self.where = self.conditions("where")
        self._quiet = self.duration("quiet") or 0.0
        self._aliases: dict[str, str] = {}
        logic = {k: v for k, v in msgspec.structs.asdict(settings).items() if k not in _WORDING}
        logic = {k: v for k, v in logic.items() if v is not None or k not in self.in_slot_if_given}
        self.slot = f"{name}:{xxh32_hexdigest(msgspec.json.encode(logic, order='sorted'))}"
        """It changes with the rule's logic, so that a changed rule starts with no state."""
        self.prepare()
        self.horizon = max(self.horizon, self._quiet)

    @property
    def sets_timers(self) -> bool:
        return self.has_timer

    @property
    def filters(self) -> list[Where]:
        """It looks only at events that fit one of these or, if there are none, at all events."""
        return [self.where] if self.where else []

    def prepare(self) -> None:  # noqa: B027
        """Check and read the settings of this type of rule."""

    @abstractmethod
    def apply(self, event: DeclaredEvent, memory: Memory, ctx: Context) -> None:
        """Take an event that fits `where`."""

    def on_timer(self, memory: Memory, ctx: Context) -> None:  # noqa: B027
        """Act on the timer that has this rule's name."""

    def rewind(self, time: float, memory: Memory, ctx: Context) -> None:  # noqa: B027
        """Take the rule's state and timer back from `memory.time` to this time."""

    def describe(self, state: Any, rows: KeyedState) -> Detail:
        return {}

    def field(self, name: str = "field") -> str:
        """Return a setting that names a field, or "" if it is not given."""
        if path := getattr(self.settings, name):
            self.paths.append(path)
        return path or ""

    def conditions(self, name: str, tables: object = None) -> Where | None:
        tables = getattr(self.settings, name, None) if tables is None else tables
        if tables is None:
            return None
        where = Where(tables, f"{self.setting}.{name}", self.zone)
        self.paths += where.fields
        self.text_paths += where.text_fields
        return where

    def duration(self, name: str, least: float = 0.001) -> float:
        """Return a setting that is a duration, in seconds, or 0 if it is not given."""
        if (text := getattr(self.settings, name)) is None:
            return 0.0
        try:
            seconds = seconds_in(text)
        except ValueError:
            seconds = inf
        if not least <= seconds <= _LONGEST_DURATION:
            raise self.fault(name.rstrip("_"), f"{EXPECTED}, above 0 and up to ten years", text)
        return seconds

    def fault(self, name: str, expected: str, got: object) -> RulesError:
        shown = "nothing" if got is None else quote(got)
        return RulesError(f"{self.setting}.{name}: expected {expected}, got {shown}")

    def check_reason(self, key_fields: list[str], paths: Iterable[str]) -> None:
        """Refuse a reason that names what the alert will not have."""
        if len(key_fields) == 1:
            self._aliases[key_fields[0]] = "key"
        if (own := getattr(self.settings, "field", None)) and self.has_timer:
            self._aliases[own] = "value"
        paths = self.settings.include if self.has_timer else paths
        known = ["key", "time", *self.names, *self._aliases, *paths]
        for found in _PLACEHOLDER.finditer(self.settings.reason or ""):
            if found[0] in "{}":
                raise self.fault("reason", "a {name}, or a doubled brace", found[0])
            if found[1] is not None and found[1] not in known:
                fault = unknown_name(f"{self.setting}.reason", found[1], known, "name")
                raise RulesError(f"{fault}. List an event's other fields in `include`")

    def keep_included(self, fields: Fields, memory: Memory) -> None:
        """Store the fields in `include` for a timer's alert, which has no event to give them."""
        memory.included = memory.included or {}
        kept = memory.included.get(self.slot, {}) | fields
        include = self.settings.include
        memory.included[self.slot] = {path: as_kept(kept[path]) for path in include if path in kept}

    def alert(
        self,
        reason: str,
        events: Iterable[str],
        detail: Detail,
        memory: Memory,
        ctx: Context,
        *,
        opens: bool = False,
    ) -> bool:
        """Raise or open the rule's alert, unless it is to be quiet. Return whether it did."""
        time = ctx.event.time
        if self._quiet:
            if time < self.quiet_until(memory):
                self.explain(
                    ctx, f"holds, but is quiet until {format_time(self.quiet_until(memory))}"
                )
                return False
            memory.alerted[self.slot] = time
        fields: Fields = getattr(ctx.event, "fields", {})
        if include := self.settings.include:
            if self.has_timer and memory.included:
                fields = memory.included.get(self.slot, fields)
            included = {path: as_json(as_kept(fields[path])) for path in include if path in fields}
            said = detail.get("fields", {})
            detail["fields"] = said | included
            more = [f"{path} is {as_words(v)}" for path, v in included.items() if path not in said]
            reason = f"{reason[:-1]}; {as_words(more)}." if more else reason
        if (template := self.settings.reason) is not None:
            reason = self._fill(
                template, fields | detail | {"key": ctx.key, "time": format_time(time)}, detail
            )
        (ctx.open if opens else ctx.alert)(
            self.name, reason, self.kind, self.settings.severity, events, detail
        )
        if ctx.why:
            self.explain(ctx, f"raised. {reason}")
        return True

    def resolve(self, reason: str, detail: Detail, ctx: Context, because: str = "evidence") -> None:
        ctx.resolve(self.name, reason, because, (), detail)
        self.explain(ctx, f"resolved. {reason}")

    def quiet_until(self, memory: Memory) -> float:
        return memory.alerted.get(self.slot, -inf) + self._quiet

    def plot(self, time: float, value: float, memory: Memory) -> None:
        points, slot = memory.points, self.slot
        points[slot] = points.get(slot, b"")[_EARLIER_POINTS] + _pack_point(time, value)

    def explain(self, ctx: Context, text: str) -> None:
        """Where quiet events pass, guard the call with `if ctx.why`, as text is slow to build."""
        if ctx.why:
            ctx.why(f"{self.name}: {text}")

    def passes_over(self, event: DeclaredEvent, why: Callable[[str], None]) -> None:
        assert self.where
        why(f"{self.name}: `where` does not fit: {self.where.obstacle(event.fields)}")

    def lacks(self, field: str, ctx: Context) -> None:
        if ctx.why:
            self.explain(ctx, f"the event has no {field}")

    def _fill(self, template: str, values: Mapping[str, Any], detail: Detail) -> str:
        def value_of(found: re.Match[str]) -> str:
            if (name := found[1]) is None:
                return found[0][0]
            value = values.get(name if name in detail else self._aliases.get(name, name))
            return value if isinstance(value, str) and name == "key" else as_words(value)

        return _PLACEHOLDER.sub(value_of, template)
