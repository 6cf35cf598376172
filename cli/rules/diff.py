"""`rules diff`: finds and reports the alerts that a change of rules gains, loses and changes."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any, Literal, NamedTuple, get_args

import orjson

from crosswire.agents.engine import Engine
from crosswire.agents.registry import STREAMS
from crosswire.agents.rulebook import Rulebook
from crosswire.cli.history import History, Origins
from crosswire.cli.terminal.text import warn
from crosswire.readers.source import Line
from crosswire.schemas.alerts import Alert
from crosswire.schemas.refusal import Refusal, quote
from crosswire.schemas.text import alert_line

Change = Literal["gained", "lost", "changed"]
CHANGES: tuple[Change, ...] = get_args(Change)

_Raised = dict[tuple[int | str, str, str, str], list[Alert]]

# Ids are digests of decoded events and count a key's earlier alerts, so the rules sway them.
_DIGEST = re.compile(rb"\b(?:[0-9a-f]{16}){1,2}\b")
_NOT_COMPARED = {"id", "case_id", "cause", "rules_version"}

_MOST_FIELDS_SHOWN = 4


class Difference(NamedTuple):
    change: Change
    alert: Alert
    """The alert under the new rules, or under the old ones if it was lost."""
    before: dict[str, Any]
    """For a changed alert, the old value of each field that differs."""


def rules_for_reading(old: Rulebook, new: Rulebook) -> Rulebook:
    """The new rules, and the detectors of the same topics that only the old ones have."""
    tables = dict(new.declarations)
    for name, table in old.declarations.items():
        if table.get("topic", "") in (each.source_topic for each in new.streams.values()):
            tables.setdefault(name, table)
    sections = {name: new.section(name) for name in new.streams.keys() - STREAMS}
    return Rulebook(sections | {"detectors": tables})


class Comparison:
    """Replays one history under two sets of rules.

    Two alerts count as the same alert if they have the same causing record, key, type and status.
    For a timer's alert, its time stands in for the record.
    """

    def __init__(
        self,
        old: Rulebook,
        new: Rulebook,
        origins: Origins,
        *,
        as_given: bool,
        personal: Collection[str],
    ) -> None:
        """`personal` names the origins whose refused records must not be quoted."""
        # Standard input can be read only once. Numbers tell apart events that share a line.
        self._lines: list[tuple[str, Line]] = []
        held = [(name, list(self._numbered(name, records))) for name, records in origins]
        self._old, old_refusals = _run(old, held, as_given)
        self._new, new_refusals = _run(new, held, as_given)
        refusals = old_refusals | new_refusals
        for number, refusal in sorted(refusals.items()):
            name, line = self._lines[number]
            which = "old" if number in old_refusals else "new"
            is_both = number in old_refusals and number in new_refusals
            shown = refusal.withheld() if name in personal else refusal
            warn(f"{name}:{line}: {'' if is_both else f'under the {which} rules, '}{shown}")
        self.read, self.refused = len(self._lines), len(refusals)

    def totals(self) -> dict[str, int]:
        runs = {"old alerts": self._old, "new alerts": self._new}
        return {name: sum(map(len, run.values())) for name, run in runs.items()}

    def differences(self) -> list[Difference]:
        """Return the differences in time order."""
        found = [
            difference
            for identity in self._old | self._new
            for difference in _compare(self._old.get(identity, []), self._new.get(identity, []))
        ]
        return sorted(found, key=lambda difference: difference.alert["time"].rstrip("Z"))

    def _numbered(self, name: str, records: Any) -> Iterator[Any]:
        for line, record in records:
            yield len(self._lines), record
            self._lines.append((name, line))


def _run(rules: Rulebook, origins: Origins, as_given: bool) -> tuple[_Raised, dict[Any, Refusal]]:
    raised: _Raised = defaultdict(list)
    refusals: dict[Any, Refusal] = {}

    def refuse(_name: str, number: Line, refusal: Refusal) -> None:
        refusals[number] = refusal

    def is_for_these_rules(record: Any) -> bool:
        """A detector that only the other rules declare simply has no alerts here."""
        return isinstance(record, Refusal) or record[0] is None or record[0] in rules.streams

    origins = [(name, [n for n in each if is_for_these_rules(n[1])]) for name, each in origins]
    history = History(Engine(rules), origins, as_given=as_given, on_refusal=refuse)
    for entry, alerts in history.alerts():
        for alert, _ in alerts:
            raised[
                entry[-1] if entry else alert["time"], alert["key"], alert["type"], alert["status"]
            ].append(alert)
    return raised, refusals


def _compare(old: list[Alert], new: list[Alert]) -> Iterator[Difference]:
    """One event can raise several alerts of a type, so equal ones are paired off first."""
    unpaired = defaultdict(list)
    for alert in old:
        unpaired[_comparable(_compared(alert))].append(alert)
    others = []
    for alert in new:
        if twins := unpaired.get(_comparable(_compared(alert))):
            twins.pop()
        else:
            others.append(alert)
    for was, now in zip_longest((each for left in unpaired.values() for each in left), others):
        if was is None:
            yield Difference("gained", now, {})
        elif now is None:
            yield Difference("lost", was, {})
        else:
            before, after = flattened(was), flattened(now)
            differing = [n for n in before | after if _differ(before.get(n), after.get(n))]
            yield Difference("changed", now, {name: before.get(name) for name in differing})


def flattened(alert: Alert) -> dict[str, Any]:
    """The fields that are compared, with those of `detail` under dotted names."""
    fields = _compared(alert)
    detail = {f"detail.{name}": value for name, value in fields.pop("detail").items()}
    return fields | detail


def _compared(alert: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in alert.items() if name not in _NOT_COMPARED}


def _comparable(value: object) -> bytes:
    return _DIGEST.sub(b"", orjson.dumps(value, option=orjson.OPT_SORT_KEYS))


def _differ(old: object, new: object) -> bool:
    return _comparable(old) != _comparable(new)


def report_lines(differences: Sequence[Difference], examples: int) -> Iterator[str]:
    """Yield a table of counts by alert type, then examples spread over the history."""
    if not differences:
        yield "No alert is gained, lost or changed."
        return
    groups = defaultdict(list)
    for each in differences:
        groups[f"{each.alert['detector']} {each.alert['type']}", each.change].append(each)
    types = sorted({name for name, _ in groups})
    totals = Counter(each.change for each in differences)
    width = max(map(len, types))
    yield " " * width + "".join(f"{change:>9}" for change in CHANGES)
    for name in types:
        yield name.ljust(width) + "".join(f"{len(groups[name, each]):9,}" for each in CHANGES)
    yield "all".ljust(width) + "".join(f"{totals[change]:9,}" for change in CHANGES)
    for name in types:
        for change in CHANGES:
            group = groups[name, change]
            if shown := min(examples, len(group)):
                yield ""
                yield f"{name}, {change} ({shown:,} of {len(group):,}):"
                for index in range(shown):
                    yield from _example(group[index * len(group) // shown])


def _example(difference: Difference) -> Iterator[str]:
    yield f"  {alert_line(difference.alert)}"
    now = flattened(difference.alert)
    for name, was in list(difference.before.items())[:_MOST_FIELDS_SHOWN]:
        yield f"      {name}: {quote(was)} → {quote(now.get(name))}"


def difference_json(difference: Difference) -> bytes:
    return orjson.dumps(difference._asdict())
