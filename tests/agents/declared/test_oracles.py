"""Every type of rule against a plain reading of its definition, which looks at the whole past."""

from collections import Counter
from itertools import combinations, pairwise
from math import inf
from random import Random
from statistics import median_low

import pytest

from crosswire.testing import run
from tests.agents.declared.support import START, declared, events, outline

WITHIN = 10


def history(seed, *, late=0.0):
    """Times are whole seconds, so that the edges of windows are met often."""
    chance, now, timed = Random(seed), 0, []
    for _ in range(50):
        now += chance.choice([0, 1, 1, 2, 3, 5, 10, 11])
        at = now - chance.randint(1, 12) * (chance.random() < late)
        timed.append((at, {"v": chance.randint(1, 4), "s": chance.choice("xyz")}))
    return timed


def in_order(timed):
    return [(at, e) for n, (at, e) in enumerate(timed) if at >= max(t for t, _ in timed[: n + 1])]


def change(timed):
    pairs = pairwise(in_order(timed))
    return [at for (then, old), (at, e) in pairs if e["v"] <= old["v"] / 2 and at - then <= WITHIN]


def order(timed):
    listed = [(at, e["v"]) for at, e in in_order(timed) if e["v"] != 2]
    return [
        at
        for n, (at, v) in enumerate(listed)
        if any(v < old for _, old in listed[:n]) and v != listed[n - 1][1]
    ]


def new(timed):
    return [
        at
        for n, (at, e) in enumerate(timed)
        if n
        and e["v"] not in [old["v"] for _, old in timed[:n]]
        and at - min(t for t, _ in timed[: n + 1]) >= 3
    ]


def match(timed):
    return [at for at, e in timed if (e["v"] > 3 and e["s"] != "x") or e["v"] == 1]


def counting(measure, least):
    def oracle(timed):
        raised, fresh = [], 0
        for n, (at, _) in enumerate(timed):
            start = max(t for t, _ in timed[fresh : n + 1]) - WITHIN
            if (
                at > start
                and measure([e["v"] for t, e in timed[fresh : n + 1] if t > start]) >= least
            ):
                raised.append(at)
                fresh = n + 1
        return raised

    return oracle


def spiking(level, *, by_batch=False):
    def oracle(timed):
        raised, is_spiking, oldest = [], False, -inf
        for n, (at, _) in enumerate(timed):
            sizes = Counter(t for t, _ in timed[:n] if oldest < t < at)
            is_batched = by_batch and len(sizes) > 1 and median_low(sizes.values()) > 1
            end = max(sizes) if is_batched else at
            oldest = max(oldest, end - 2 * WITHIN)
            now = [e["v"] for t, e in timed[: n + 1] if end - WITHIN < t <= end]
            before = [e["v"] for t, e in timed[: n + 1] if oldest < t <= end - WITHIN]
            if end - timed[0][0] < 2 * WITHIN or len(now) < 2 or not level(now, before):
                is_spiking = False
            elif not is_spiking and not any(at < then + WITHIN for then in raised):
                raised.append(at)
                is_spiking = True
        return raised

    return oracle


def sequence(timed):
    timed, raised, fresh = in_order(timed), [], 0
    for n, (at, last) in enumerate(timed):
        recent = [e for t, e in timed[fresh:n] if at - t <= WITHIN]
        if last["v"] > 2 and any(a["s"] == b["s"] == "x" for a, b in combinations(recent, 2)):
            raised.append(at)
            fresh = n + 1
    return raised


def threshold(timed):
    timed, raised, since, is_open = in_order(timed), [], None, False
    for second in range(timed[0][0], timed[-1][0] + 1):
        if since is not None and not is_open and second == since + 3:
            raised.append((second, "open"))
            is_open = True
        for value in (e["v"] for at, e in timed if at == second):
            if is_open and value <= 1:
                raised.append((second, "resolved"))
                since, is_open = None, False
            elif not is_open:
                since = None if value <= 2 else second if since is None else since
    return raised


def silence(timed):
    heard, raised = [at for at, e in timed if e["s"] == "x"], []
    for at, following in pairwise([*heard, None]):
        if at + WITHIN <= (timed[-1][0] if following is None else following):
            raised += [(at + WITHIN, "open")] + [(following, "resolved")] * (following is not None)
    return raised


def unanswered(timed):
    raised, answered = [], -1
    for n, (at, e) in enumerate(timed):
        if e["s"] == "x" and n > answered:
            answered = next(
                (m for m in range(n, len(timed)) if timed[m][1]["s"] == "y"), len(timed)
            )
            end = timed[min(answered, len(timed) - 1)][0]
            if at + WITHIN <= end:
                raised += [(at + WITHIN, "open")] + [(end, "resolved")] * (answered < len(timed))
    return raised


def disagreement(timed):
    raised, is_open = [], False
    moments = [(at, n + 1) for n, (at, _) in enumerate(timed)]
    lapses = [at + WITHIN + 0.001 for at, _ in timed if at + WITHIN < timed[-1][0]]
    moments += [(lapse, sum(at < lapse for at, _ in timed)) for lapse in lapses]
    for now, seen in sorted(moments):
        latest = {e["s"]: (at, e["v"]) for at, e in timed[:seen]}
        values = [v for at, v in latest.values() if now - at <= WITHIN]
        if any(abs(a - b) > 1 for a, b in combinations(values, 2)) != is_open:
            is_open = not is_open
            raised.append((round(now, 3), "open" if is_open else "resolved"))
    return raised


def mean(values):
    return sum(values) / len(values)


WINDOW = {"within": f"{WITHIN}s"}
X, Y = {"s": "x"}, {"s": "y"}
STEPS = [{"where": X, "times": 2}, {"where": {"v": {"above": 2}}}]
EITHER = [{"v": {"above": 3}, "s": {"not": "x"}}, {"v": 1}]
CASES = {
    "change": ({"field": "v", "by": "-50%", **WINDOW}, change, 0.2),
    "order": ({"field": "v", "order": [1, 3, 4]}, order, 0.2),
    "new": ({"field": "v", "learn": "3s"}, new, 0.2),
    "match": ({"where": EITHER}, match, 0.2),
    "count": ({"at_least": 4, **WINDOW}, counting(len, 4), 0.2),
    "count distinct": (
        {"at_least": 3, "distinct": "v", **WINDOW},
        counting(lambda values: len(set(values)), 3),
        0.2,
    ),
    "count sum": ({"at_least": 10, "sum": "v", **WINDOW}, counting(sum, 10), 0.2),
    "spike": (
        {"factor": 2, "at_least": 2, **WINDOW},
        spiking(lambda now, before: len(now) >= 2 * max(len(before), 1)),
        0,
    ),
    "spike mean": (
        {"factor": 1.25, "field": "v", "at_least": 2, **WINDOW},
        spiking(
            lambda now, before: before and mean(now) >= 1.25 * mean(before) - 1e-9, by_batch=True
        ),
        0,
    ),
    "sequence": ({"steps": STEPS, **WINDOW}, sequence, 0.2),
    "threshold": ({"field": "v", "above": 2, "clear": 1, "for": "3s"}, threshold, 0.2),
    "silence": ({"after": f"{WITHIN}s", "where": X}, silence, 0),
    "silence since": ({"after": f"{WITHIN}s", "since": X, "where": Y}, unanswered, 0),
    "disagreement": ({"field": "v", "source": "s", "tolerance": 1, **WINDOW}, disagreement, 0),
}
RULES = {name.replace(" ", "_"): {"type": name.split()[0], **CASES[name][0]} for name in CASES}


@pytest.mark.parametrize("name", CASES)
def test_a_rule_raises_what_its_definition_says(name):
    _, oracle, late = CASES[name]
    rules, total = declared({"r": RULES[name.replace(" ", "_")]}), 0
    for seed in range(40):
        timed = history(seed, late=late)
        assert outline(run("d", events(*timed), rules=rules)) == oracle(timed), f"seed {seed}"
        total += len(oracle(timed))
    assert total >= 20


@pytest.mark.parametrize("seed", range(5))
def test_rules_do_not_affect_each_other_and_events_sent_again_change_nothing(seed):
    chance, sent = Random(seed), events(*history(seed, late=0.1))
    again = [each for n in range(len(sent)) for each in [sent[n], *sent[chance.randint(0, n) : n]]]
    together = run("d", again, rules=declared(RULES), until=START + 1_000)
    for name, rule in RULES.items():
        alone = run("d", sent, rules=declared({name: rule}), until=START + 1_000)
        own = [alert for alert in together if alert["type"] == name]
        assert [(a["time"], a["reason"]) for a in own] == [(a["time"], a["reason"]) for a in alone]
