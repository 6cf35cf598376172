"""What happened to each of one key's events, in the detector's own words."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any, TypedDict

import msgspec

from crosswire.cli.history import DecodedEvent, History
from crosswire.schemas.alerts import Alert
from crosswire.schemas.refusal import Refusal
from crosswire.schemas.text import alert_line
from crosswire.schemas.times import format_time
from crosswire.streams.state.keyed_state import StateStore

_WIDTH = 100
_POINTS_SHOWN = 8
_MARGIN = " " * 11


class Explanation(TypedDict):
    place: str
    detector: str
    event: dict[str, Any]
    state_before: dict[str, Any] | None
    why: list[str]
    outcome: str
    alerts: list[Alert]


class Explainer:
    """Explains one key's events. Other keys' events matter only for what they forward."""

    def __init__(self, history: History, key: str, only: str | None = None) -> None:
        """With `only`, events that lack that text are processed but not explained."""
        self.keys: set[str] = set()
        """Every key seen so far."""
        self.has_key = False
        self._history = history
        self._key = key
        self._only = (only or "").casefold()
        self._others: defaultdict[str, StateStore] = defaultdict(StateStore)
        """Kept apart from the engine's state, so that other keys' timers are not explained."""

    def __iter__(self) -> Iterator[Explanation]:
        engine, times = self._history.engine, self._history.times
        for entry in self._history:
            time, detector, key = entry[0], entry[1], entry[2].key
            self._history.advance(entry)
            self.keys.add(key)
            if key == engine.runner(detector).detector.normal_key(self._key):
                self.has_key = True
                yield from self._timers(detector, min(time, times[detector].time))
                event = _decoded(entry)
                wanted = self._is_wanted(entry, event)
                explanation = self._explain(entry, event, wanted)
                if wanted:
                    yield explanation
            elif engine.runner(detector).forwarded_type:
                yield from self._forwarded(entry)
        for detector, reached in times.items():
            yield from self._timers(detector, reached.time)

    def _forwarded(self, entry: DecodedEvent) -> Iterator[Explanation]:
        """Process another key's event, and explain what it forwards to this key."""
        _, detector, event, _, name, line = entry
        engine, others = self._history.engine, self._others[detector]
        runner, rows = engine.runner(detector), engine.rows[detector]
        runner.context.why = None
        if runner.ignores and runner.ignores(event):
            return
        with suppress(Refusal):
            runner.process(event, others)
            while runner.forwarded:
                each, why = runner.forwarded.pop(0), list[str]()
                self.keys.add(each.key)
                is_own = each.key == runner.normal_key(self._key)
                self.has_key |= is_own
                decoded = _decoded(entry) if is_own else {}
                wanted = is_own and self._is_wanted(entry, decoded)
                runner.context.why = why.append if wanted else None
                alerts = [alert for alert, _ in runner.process_forwarded([each], rows)]
                if wanted:
                    yield Explanation(
                        place=f"{name}:{line}",
                        detector=detector,
                        event=decoded,
                        state_before=None,
                        why=why,
                        outcome="forwarded",
                        alerts=alerts,
                    )
        runner.forwarded.clear()
        others.undo_log.clear()
        rows.undo_log.clear()

    def _is_wanted(self, entry: DecodedEvent, decoded: dict[str, Any]) -> bool:
        return self._only in f"{entry[4]}:{entry[5]} {_json(decoded)}".casefold()

    def _timers(self, detector: str, now: float) -> Iterator[Explanation]:
        """Explain the timers that are due by now, if they did anything worth telling."""
        engine, why = self._history.engine, list[str]()
        engine.runner(detector).context.why = why.append
        alerts = [alert for alert, _ in engine.fire_timers(detector, now)]
        if (why or alerts) and self._only in f"timers {_json(alerts)} {why}".casefold():
            yield Explanation(
                place="timers",
                detector=detector,
                event={"due_by": format_time(now)},
                state_before=None,
                why=why,
                outcome="fired",
                alerts=alerts,
            )

    def _explain(self, entry: DecodedEvent, decoded: dict[str, Any], wanted: bool) -> Explanation:
        _, detector, event, _, name, line = entry
        engine = self._history.engine
        runner = engine.runner(detector)
        state = engine.state(detector, event.key) if wanted else None
        why: list[str] = []
        runner.context.why = why.append if wanted else None
        counts = runner.outcomes.copy()
        try:
            alerts = [alert for alert, _ in engine.process(detector, event)]
            outcome = next(each for each in counts if runner.outcomes[each] > counts[each])
        except Refusal as refusal:
            self._history.refuse(name, line, refusal)
            alerts, outcome = [], f"refused: {refusal}"
        return Explanation(
            place=f"{name}:{line}",
            detector=detector,
            event=decoded,
            state_before=state,
            why=why,
            outcome=outcome,
            alerts=alerts,
        )


def as_lines(explanation: Explanation) -> Iterator[str]:
    event, state = explanation["event"], explanation["state_before"]
    yield f"{explanation['place']}  {explanation['detector']}  {explanation['outcome']}"
    sections = {
        "event": list(_outline(event)),
        "before": list(_outline(state)) if state else [],
        "why": explanation["why"],
        "alerts": [alert_line(alert) for alert in explanation["alerts"]],
    }
    if explanation["outcome"] in ("fired", "forwarded"):  # for which no state is recorded
        del sections["before"]
    for label, lines in sections.items():
        for index, line in enumerate(lines or ["none"]):
            yield (_MARGIN if index else f"  {label}".ljust(len(_MARGIN))) + line
    yield ""


def _outline(fields: Mapping[str, Any]) -> Iterator[str]:
    """Format one field per line. A field that is too long gets one line per member."""
    for name, value in fields.items():
        if name == "values" and _is_series(value):
            latest = ", ".join(_json(number) for _, number in value[-_POINTS_SHOWN:])
            yield f"{name}: {'…, ' * (len(value) > _POINTS_SHOWN)}{latest}"
            continue
        text = value if isinstance(value, str) else _json(value)
        if len(text) <= _WIDTH or isinstance(value, str):
            if text:
                yield f"{name}: {text}"
            continue
        yield f"{name}:"
        members = _outline(value) if isinstance(value, dict) else (f"- {_json(v)}" for v in value)
        yield from (f"  {line}" for line in members)


def _is_series(value: object) -> bool:
    """Whether it is the times and numbers that a rule keeps for the console's chart."""
    with suppress(msgspec.ValidationError):
        return bool(msgspec.convert(value, list[tuple[datetime, float]]))
    return False


def _decoded(entry: DecodedEvent) -> dict[str, Any]:
    event = entry[2]
    fields = {name: value for name, value in _plain(event).items() if name != "digest"}
    return {"decoded_as": type(event).__name__} | fields | {"time": format_time(event.time)}


def _plain(value: Any) -> Any:
    """Convert to plain data with field names, which events omit when they are encoded."""
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.asdict(value)
    if isinstance(value, Mapping):
        return {name: _plain(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(member) for member in value]
    return msgspec.to_builtins(value)


def _json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
