"""`rules new`: chooses rules that suit a sample, and writes them as a commented rules file."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import msgspec

from crosswire.agents.registry import STREAMS
from crosswire.agents.rulebook import RESERVED_NAMES
from crosswire.cli.rules.sample import Sample
from crosswire.schemas.durations import seconds_in
from crosswire.schemas.text import printable

_DURATIONS = "1m", "10m", "1h", "6h", "1d", "36h", "7d", "30d", "90d", "730d"


def draft(sample: Sample, file_name: str) -> str:
    """Return a rules file that loads, with a test that passes."""
    name = re.sub(r"[^a-z0-9]+", "_", file_name.lower().partition(".")[0]).strip("_")[:50]
    if not name or name in {*RESERVED_NAMES, *STREAMS, *(each.name for each in STREAMS.values())}:
        name = f"my_{name or 'events'}"
    gap = sample.long_gap()
    quiet = next((text for text in _DURATIONS if seconds_in(text) >= 2 * gap), _DURATIONS[-1])
    rules = dict(_rules(sample, quiet))
    lines = [*_head(sample, name)]
    for rule, body in rules.items():
        lines += ["", f"[detectors.{name}.rules.{rule}]", *body]
    return "\n".join([*lines, "", *_test(sample, name, quiet, "silent" in rules)]) + "\n"


def _head(sample: Sample, name: str) -> Iterator[str]:
    yield "# A first draft, guessed from a sample. Keep the rules that you want, and add your own."
    yield "# The types are change, order, disagreement, new, match, threshold, count, spike,"
    yield "# sequence, silence and unusual. The sample has these fields:"
    for path, values in list(sample.columns.items())[:40]:
        common = Counter(values.values()).most_common(3)
        shown = (_toml(v if len(str(v)) <= 30 else f"{v[:29]}…") for v, _ in common)
        yield printable(f"#   {path}: {', '.join(shown)}")
    yield ""
    yield f"[detectors.{name}]"
    yield f'# topic = "{name}"  # an existing Kafka topic, which is only read'
    if sample.key:
        yield f"key = {_toml(sample.key)}  # each rule looks at one key's events at a time"
    else:
        yield "key = []  # no field seems to be a key, so all events are one series"
    if others := [path for path in sample.keys if path != sample.key][:3]:
        yield printable(f"# Other fields that could be the key: {', '.join(others)}")
    if sample.key and len(sample.columns[sample.key]) < sample.count:
        yield "# Some records have no key, and are refused. To pass over them, give every rule"
        yield f"# where = {{ {_toml(sample.key)} = {{ exists = true }} }}"
    if sample.time:
        yield f"time = {_toml(sample.time)}"
    else:
        yield '# time = "time"  # none was found. `replay` needs one; a Kafka record has its own'
    mark = "" if sample.id else "# "
    yield f"{mark}id = {_toml(sample.id or 'id')}  # so that an event sent again is dropped"


def _rules(sample: Sample, quiet: str) -> Iterator[tuple[str, list[str]]]:
    for path in islice(sample.states(), 2):
        word, kind = "changed", 'type = "change"  # add from, to or within to narrow it'
        if sample.flickers(path):
            word, kind = "new", 'type = "new"  # a value that the key has never had'
        yield f"{_word(path, sample)}_{word}", [kind, f"field = {_toml(path)}", 'severity = "info"']
    learned = filter(sample.can_learn, sample.measures())
    first = list(islice(learned, 1))
    for path in [*first, *islice((p for p in learned if not sample.move_together(p, *first)), 1)]:
        yield (
            f"{_word(path, sample)}_unusual",
            [
                'type = "unusual"  # it learns from 100 events of a key, and needs no threshold',
                f"field = {_toml(path)}",
            ],
        )
    if sample.keys_come_and_go:
        at_least = sample.most_in(seconds_in("1h")) + 1
        comment = "# hardly a key of the sample is this busy"
        limit = f"at_least = {at_least}  {comment}"
        yield "busy", ['type = "count"', limit, 'within = "1h"', 'quiet = "1d"']
    else:
        comment = "# a key sends nothing for this long"
        yield "silent", [f'type = "silence"  {comment}', f'after = "{quiet}"']


def _test(sample: Sample, name: str, quiet: str, has_silence: bool) -> Iterator[str]:
    fields = {sample.key: next(iter(sample.columns[sample.key].values()))} if sample.key else {}
    fields[sample.time or "time"] = "2026-01-05T09:00:00Z"
    event = ", ".join(f"{_toml(path)} = {_toml(value)}" for path, value in fields.items())
    yield "# `crosswire rules test` runs the tests in this file."
    yield "[[test]]"
    says = f"a key that sends nothing for {quiet} is silent"
    yield f"name = {_toml(says if has_silence else 'one event raises no alert')}"
    yield f'stream = "{name}"'
    yield f"events = [{{ {event} }}]"
    yield 'until = "2029-01-01"'
    yield 'alerts = [{ type = "silent", status = "open" }]' if has_silence else "alerts = []"


def _word(path: str, sample: Sample) -> str:
    word = re.sub(r"[^a-z0-9]+", "_", path.lower()).strip("_")[:40]
    return word or f"field_{list(sample.columns).index(path) + 1}"


def _toml(value: object) -> str:
    """JSON's strings and numbers are TOML's too, once control characters are spelled out."""
    return printable(msgspec.json.encode(value).decode())
