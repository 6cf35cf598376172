"""Builds a Detector from a `[detectors.NAME]` table, and runs its rules on each event."""

from collections.abc import Callable, Mapping
from datetime import tzinfo
from math import inf
from typing import Annotated, Any, ClassVar, Literal

import msgspec
from xxhash import xxh32_hexdigest

from crosswire.agents import Context, Detector, KeyedState, Outcome, RulesError, State
from crosswire.agents.declared.conflicts import KNOWN, Change, Disagreement, New, Order
from crosswire.agents.declared.escalations import Match, Sequence, Silence, Threshold
from crosswire.agents.declared.events import DeclaredEvent, EventReader
from crosswire.agents.declared.rule import POINT, Memory, Path, Rule
from crosswire.agents.declared.unusual import Unusual
from crosswire.agents.declared.values import FIELD_NAME, normalize
from crosswire.agents.declared.where import fits_any
from crosswire.agents.declared.windows import Count, Spike
from crosswire.agents.registry import name_fault, topic_fault
from crosswire.agents.repeats import remember
from crosswire.agents.timer_service import CLOCK_TOLERANCE
from crosswire.schemas.refusal import quote
from crosswire.schemas.rules import Faults, RulesTable, convert, unknown_name
from crosswire.schemas.streams import Stream
from crosswire.schemas.times import DAY, HOUR, TimeReader, format_time

RULE_TYPES: dict[str, type[Rule]] = {
    each.__name__.lower(): each
    for each in (
        Change,
        Order,
        Disagreement,
        New,
        Match,
        Threshold,
        Count,
        Spike,
        Sequence,
        Silence,
        Unusual,
    )
}
MOST_RULES = 200

MEMORY = State(Memory, "rules")


class Declaration(RulesTable, frozen=True):
    key: Path | list[Path]
    rules: Annotated[dict[str, dict[str, Any]], msgspec.Meta(min_length=1, max_length=MOST_RULES)]
    topic: str | None = None
    start: Literal["earliest", "latest"] = "earliest"
    time: Path = "time"
    id: Path | None = None


class DeclaredDetector(Detector[DeclaredEvent]):
    """`declare` makes a subclass for each table."""

    declared: ClassVar[dict[str, Rule]]
    reader: ClassVar[EventReader]
    has_ids: ClassVar[bool]

    def __init__(self, rules: None, times: TimeReader) -> None:
        super().__init__(rules, times)
        self.decode = self.reader.reading(times)  # type: ignore[method-assign, assignment]
        self._rules = list(self.declared.values())
        self._checks = [(rule, rule.where and rule.where.fits, rule.apply) for rule in self._rules]
        is_filtered = all(rule.filters for rule in self._rules)
        filters = [where for rule in self._rules for where in rule.filters if is_filtered]
        self._fits_a_rule = fits_any(filters)
        self._filtered_fields = {path for where in filters for path in where.fields}
        self._asks_what_exists = any(where.asks_what_exists for where in filters)
        self._including = [
            (rule, fits_any(rule.filters) if rule.filters else None)
            for rule in self._rules
            if rule.has_timer and rule.settings.include
        ]
        self._slots = {rule.slot for rule in self._rules}
        self._version = xxh32_hexdigest(" ".join(sorted(self._slots)).encode())
        # Ids and the key's latest time matter too, for a repeat or a late event.
        horizon = max(rule.horizon for rule in self._rules) + (DAY if self.has_ids else HOUR)
        self.idle_seconds = horizon if horizon < inf else None

    def ignores(self, event: DeclaredEvent, why: Callable[[str], None] | None) -> bool:
        if self._fits_a_rule(event.fields):
            return False
        if why:
            for rule in self._rules:
                rule.passes_over(event, why)
        return True

    def is_of_another_kind(self, record: dict[str, Any]) -> bool:
        """One with no field of any condition says nothing of its kind, and may be misread."""
        fields = self.reader.fields_in(record)
        shows_its_kind = self._asks_what_exists or fields.keys() & self._filtered_fields
        return bool(shows_its_kind) and not self._fits_a_rule(fields)

    def process(self, event: DeclaredEvent, ctx: Context) -> Outcome:
        state = ctx.state
        if self.has_ids and event.id != event.digest and remember(event, state) is None:
            if ctx.why:
                ctx.why("an event with this id has been processed already")
            return "duplicate"
        if (memory := state.get(MEMORY)) is None:
            memory = Memory(self._version, -inf, "")
        elif memory.version != self._version:
            self._drop_changed_rules(memory, ctx)
        if (step := event.time - memory.time) > CLOCK_TOLERANCE:
            memory.is_ahead = event.time - ctx.at_most_sent(event.time) > CLOCK_TOLERANCE
        elif step < 0 and self._is_ahead(memory, event.time, ctx):
            self._rewind(event.time, memory, ctx)
        if not (is_late := event.time < memory.time):
            memory.time, memory.id = event.time, event.id
            for rule, looks_at in self._including:
                if not looks_at or looks_at(event.fields):
                    rule.keep_included(event.fields, memory)
        for rule, fits, apply in self._checks:
            if fits and not fits(event.fields):
                if ctx.why:
                    rule.passes_over(event, ctx.why)
            elif is_late and rule.depends_on_order:
                if ctx.why:
                    rule.explain(ctx, f"late, as the key has reached {format_time(memory.time)}")
            else:
                apply(event, memory, ctx)
        state.put(MEMORY, memory)
        return "late" if is_late else "applied"

    def on_timer(self, name: str, ctx: Context) -> None:
        if memory := ctx.state.get(MEMORY):
            self._drop_changed_rules(memory, ctx)
            if (rule := self.declared.get(name)) and rule.slot in memory.states:
                rule.on_timer(memory, ctx)
            ctx.state.put(MEMORY, memory)

    def expire(self, ctx: Context) -> bool:
        """A key stays for as long as it has an open case, which its next event may resolve."""
        if (memory := ctx.state.get(MEMORY)) and memory.version != self._version:
            self._drop_changed_rules(memory, ctx)
            ctx.state.put(MEMORY, memory)
        return any(map(ctx.is_open, self.declared))

    def last_event(self, state: KeyedState) -> tuple[float, str] | None:
        memory = state.get(MEMORY)
        return (memory.time, memory.id) if memory else None

    def describe(self, state: KeyedState) -> dict[str, Any]:
        if (memory := state.get(MEMORY)) is None:
            return {}
        rules = {}
        for name, rule in self.declared.items():
            rules[name] = {"type": rule.settings.type}
            if rule.slot in memory.states:
                rules[name] |= rule.describe(memory.states[rule.slot], state)
            if points := memory.points.get(rule.slot):
                unpacked = POINT.iter_unpack(points)
                rules[name]["values"] = [[format_time(t), normalize(v)] for t, v in unpacked]
        return {"last_event": format_time(memory.time), "rules": rules}

    def _is_ahead(self, memory: Memory, time: float, ctx: Context) -> bool:
        """Whether the key's latest time is in the future, and this one much nearer the present.

        This record's timestamp alone proves nothing, as a late event often has an early one.
        """
        latest = memory.time
        now = self.times.at_most_now(ctx.at_most_sent(latest) if memory.is_ahead else latest)
        return abs(now - time) < (latest - now) / 2

    def _rewind(self, time: float, memory: Memory, ctx: Context) -> None:
        """Take the key's time back, or one event from a wrong clock would make its others late."""
        if ctx.why:
            ctx.why(f"the key's time goes back from {format_time(memory.time)}, in the future")
        memory.alerted = {slot: min(at, time) for slot, at in memory.alerted.items()}
        for rule in self._rules:
            if rule.slot in memory.states:
                rule.rewind(time, memory, ctx)
        memory.time, memory.is_ahead = time, False

    def _drop_changed_rules(self, memory: Memory, ctx: Context) -> None:
        by_slot = memory.states, memory.alerted, memory.points, memory.included or {}
        for slot in sorted({slot for each in by_slot for slot in each} - self._slots):
            for each in by_slot:
                each.pop(slot, None)
            name = slot.rpartition(":")[0]
            ctx.resolve(name, "The rule was changed or removed.", "rules_changed")
            ctx.cancel_timer(name)
            if ctx.state.has(KNOWN, slot):
                ctx.state.delete(KNOWN, slot)
        memory.version = self._version


def declare(name: str, table: object, zone: tzinfo) -> tuple[Stream, type[DeclaredDetector]]:
    """Build the detector of one table, or raise RulesError with every fault in it."""
    setting = f"detectors.{name}"
    declaration = convert(table, Declaration, setting)
    key = [declaration.key] if isinstance(declaration.key, str) else declaration.key
    faults, rules = Faults(), {}
    for place, fault in (("", name_fault(name)), (".topic", topic_fault(declaration.topic))):
        with faults.collect():
            if fault:
                raise RulesError(f"{setting}{place}: {fault}")
    for rule_name, settings in declaration.rules.items():
        with faults.collect():
            rules[rule_name] = _rule(rule_name, settings, f"{setting}.rules.{rule_name}", zone)
    paths = [path for rule in rules.values() for path in rule.paths]
    named = [*key, *filter(None, [declaration.id])]
    for rule in rules.values():
        with faults.collect():
            rule.check_reason(key, paths + named)
    for path in {*paths, *named, declaration.time}:
        with faults.collect():
            if not FIELD_NAME.fullmatch(path):
                expected = "a field's name with no quote, backslash or control character"
                raise RulesError(f"{setting}: expected {expected}, got {quote(path)}")
    faults.raise_any()
    reasons = "".join(rule.settings.reason or "" for rule in rules.values())
    paths += [path for path in named if f"{{{path}}}" in reasons]
    texts = {path for rule in rules.values() for path in rule.text_paths}
    reader = EventReader(
        name, key, declaration.time, declaration.id, {path: path in texts for path in paths}
    )
    members = {"declared": rules, "reader": reader, "has_ids": declaration.id is not None}
    members["fields_in_rules"] = tuple(dict.fromkeys(paths))
    if not any(rule.sets_timers for rule in rules.values()):
        members["on_timer"] = Detector.on_timer  # which spares each event the keeping of time
    if any(rule.depends_on_other_events or not rule.where for rule in rules.values()):
        members["ignores"] = Detector.ignores
    detector = type(name, (DeclaredDetector,), members | {"record_type": reader.record_type})
    stream = Stream(name, name, [*key, *paths, declaration.time][0], time_field=declaration.time)
    topic, start = declaration.topic, declaration.start
    return stream._replace(source_topic=topic, start=start, has_key=bool(key)), detector


def _rule(name: str, settings: Mapping[str, Any], setting: str, zone: tzinfo) -> Rule:
    if fault := name_fault(name):
        raise RulesError(f"{setting}: {fault}")
    kind = settings.get("type")
    if not isinstance(kind, str):
        got = "nothing" if kind is None else quote(kind)
        raise RulesError(f"{setting}.type: expected one of {', '.join(RULE_TYPES)}, got {got}")
    if kind not in RULE_TYPES:
        raise RulesError(unknown_name(f"{setting}.type", kind, RULE_TYPES, "type"))
    rule_type = RULE_TYPES[kind]
    return rule_type(name, convert(settings, rule_type.settings_type, setting), setting, zone)
