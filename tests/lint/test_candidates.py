"""Lint compares few pairs of rules, and has to find all that comparing every pair would."""

import random
from itertools import combinations

import pytest

from crosswire.lint import conflicts
from tests.lint.support import findings

NAMES = ["Zorp", "Blip", "Jest", "Vitest", "Mocha", "`zorp`", "`blip`", "`quux()`", "enums"]
PATHS = ["`spec/`", "`ops/`", "`lib/x/`", "`data/<name>/`", "`PLAN.md`"]
JOBS = ["tests", "billing", "probes", "unit tests", "receipts"]
LINES = [
    "Use {name} for {job}",
    "Always use {name}",
    "Never use {name}",
    "Don't use {name} in {job}",
    "Prefer {name} over {other}",
    "{job}: {name}",
    "{job}: {path}",
    "{job} use {name}",
    "Send {job} via {name}",
    "Never send {job}",
    "Keep {job} in {path}",
    "Keep {job} in {path} and use {name}",
    "Create {job} in {path}",
    "Set `mode: {number}`",
    "Set `mode: {number}` for {job}",
    "Set `mode: {number}` for {job} and docs",
    "Or set {name} on the runner",
    "Never set {name} on the runner",
    "Keep lines under {number} characters",
]


def rule_file(chance):
    lines = chance.sample(LINES, 3)  # so that many rules are alike
    text = ""
    for number in range(chance.randint(2, 12)):
        text += f"\n## Part {number}\n" if chance.random() < 0.2 else ""
        name, other = chance.sample(NAMES, 2)
        job, path, size = chance.choice(JOBS), chance.choice(PATHS), chance.choice([80, 90, 120])
        line = chance.choice(lines).format(name=name, other=other, job=job, path=path, number=size)
        text += f"- {line}\n"
    return text


@pytest.mark.parametrize("seed", range(4))
def test_the_search_finds_what_comparing_every_pair_does(seed, monkeypatch):
    chance = random.Random(seed)
    projects = [
        [(scope, rule_file(chance)) for scope in chance.choices(["", "", "web/", "*.ts"], k=2)]
        for _ in range(100)
    ]
    found = [{*findings(files)} for files in projects]
    assert sum(map(len, found)) > 100
    monkeypatch.setattr(conflicts, "_candidates", lambda orders, _: combinations(orders, 2))
    assert found == [{*findings(files)} for files in projects]
