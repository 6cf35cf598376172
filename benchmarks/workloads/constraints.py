"""Monorepos whose packages each bring a file of rules: real ones, where they are to hand."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from itertools import product
from pathlib import Path
from random import Random

import orjson

RULES = Path(__file__).resolve().parents[3] / "shared" / "data" / "constraints" / "rules.jsonl"

_START = datetime(2025, 1, 6, tzinfo=UTC).timestamp()
_SPAN = 300 * 86_400
_ROUND = 80
"""Of this many events in a project, four tell the story of one dispute."""
_CHOICES = (
    ("Jest", "Vitest", "unit tests"),
    ("dayjs", "date-fns", "date formatting"),
    ("Yarn", "pnpm", "installing packages"),
    ("CSS modules", "Tailwind", "component styling"),
)


def events(
    count: int, keys: int, seed: int, *, every_event_alerts: bool = False
) -> Iterator[tuple[str, bytes]]:
    """The `keys` projects take turns, so each has `count / keys` events.

    A package's rules are scoped to its folder, so a large project is not all duplicates. Each
    project reads on from its own place among the rules. A text that comes again ends
    differently, so that no cache has it.
    """
    rules, random = _rules(), Random(seed).random
    first_rule = int(random() * len(rules))
    gap = min(60.0, _SPAN / max(count, 1))
    for serial in range(count):
        turn, number = divmod(serial, keys)
        round_, step = divmod(turn, _ROUND)
        if every_event_alerts:
            fields = _dispute(round_, step, (2 - step % 2) if step else 0)
        elif (act := _act(step, number)) is not None:
            fields = _dispute(round_, 1, act)
        else:
            lap, read = divmod(number * (count // keys + 1) + turn, len(rules))
            package, text = rules[(first_rule + read) % len(rules)]
            text = f'{text[:-1]}{" " * lap}{"." if lap else ""}"'
            fields = f'"id":"r{turn}","text":{text},"scope":"packages/p{lap}-{package}/"'
            fields += f',"confidence":0.{50 + int(random() * 50)}'
        time = datetime.fromtimestamp(_START + int(serial * gap), UTC).isoformat()[:19]
        project = f"project-{number}"
        yield project, f'{{"project":"{project}","time":"{time}Z",{fields}}}'.encode()


def _act(step: int, project: int) -> int | None:
    """Which part of its dispute a project is at, if any. Projects are out of step."""
    if step == 0:
        return 0
    act, rest = divmod(step - 1 - project % 26, 26)
    return act + 1 if act >= 0 and rest == 0 else None


def _dispute(round_: int, step: int, act: int) -> str:
    """A service's rule, a rule against it, the resolution, and the first rule once more."""
    tool, rival, job = _CHOICES[round_ % len(_CHOICES)]
    old, new = f"s{round_}", f"s{round_}-{(step + 1) // 2}"
    scope = f'"scope":"services/s{round_}/"'
    if act == 0:
        return f'"id":"{old}","text":"Use {tool} for {job}",{scope},"confidence":0.8'
    if act == 1:
        text = f"Use {rival} for {job}" if round_ % 3 else f"Never use {tool} for {job}"
        evidence = f'"evidence":[{{"id":"PR-{round_}","raw_confidence":"60%"}}]'
        return f'"id":"{new}","text":"{text}",{scope},{evidence}'
    if act == 2:
        sides = f'"existing":"{old}","new":"{new}"'
        return f'"kind":"resolution",{sides},"action":"keep-old","reason":"It is set up already"'
    return f'"id":"{old}-again","text":"Always use {tool} for {job}",{scope},"frequency":2'


@cache
def _rules() -> list[tuple[int, str]]:
    """Each rule as a JSON string, after the number of the file that it is from."""
    if RULES.exists():
        records = map(orjson.loads, RULES.read_bytes().splitlines())
        rules = [(record["source"], record["text"]) for record in records]
    else:
        rules = _made_up()
    files: dict[str, int] = {}
    return [
        (files.setdefault(source, len(files)), orjson.dumps(text).decode())
        for source, text in rules
    ]


def _made_up() -> list[tuple[str, str]]:
    areas = ("billing", "search", "checkout", "accounts", "shipping", "catalog", "reviews")
    layers = ("API", "worker", "client", "admin", "importer")
    habits = (
        "Validate every request body in the {}",
        "Never log access tokens in the {}",
        "Prefer early returns over nested conditions",
        "Keep functions under 40 lines",
        "Avoid global state; pass dependencies to the {} as arguments",
        "Naming: use kebab-case for file names",
        "Write a regression test for each bug that is fixed in the {}",
        "Use structured logging, with a request id on every line",
        "Do not commit generated files",
        "Retry failed network calls with exponential backoff",
        "Document each public function of the {}",
        "Store timestamps in UTC",
    )
    return [
        (f"{area} {layer}", habit.format(f"{area} {layer}"))
        for area, layer, habit in product(areas, layers, habits)
    ]
