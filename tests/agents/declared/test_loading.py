"""A bad declaration is refused when it is loaded, with the setting and the nearest valid name."""

import pytest

from crosswire.agents import Engine, Rulebook, RulesError
from tests.agents.declared.support import declared, events

CHANGE = {"type": "change", "field": "v"}
COUNT = {"type": "count", "at_least": 2, "within": "1h"}


@pytest.mark.parametrize(
    ("rule", "fault"),
    [
        ({"type": "cuont"}, 'type: unknown type "cuont"; the nearest is "count"'),
        ({}, "type: expected one of change, order"),
        (COUNT | {"witin": "1h"}, 'witin: unknown setting "witin"; the nearest is "within"'),
        ({"type": "change"}, "field: expected a value, got nothing"),
        (COUNT | {"within": "1 fortnight"}, "within: expected a duration such as 90s"),
        (COUNT | {"within": "0s"}, "within: expected a duration"),
        (COUNT | {"within": 60}, "within: expected text, got 60"),
        (COUNT | {"at_least": 2.5}, "at_least: expected a whole number up to 10,000, got 2.5"),
        (COUNT | {"sum": "a", "distinct": "b"}, "sum: expected either `distinct` or `sum`"),
        (
            COUNT | {"severity": "critcal"},
            'severity: unknown value "critcal"; the nearest is "critical"',
        ),
        (
            COUNT | {"distinct": "v", "reason": "{valeus}"},
            'reason: unknown name "valeus"; the nearest is "values"',
        ),
        (COUNT | {"reason": "{key.__class__}"}, 'reason: unknown name "key.__class__"'),
        (COUNT | {"reason": "{sum}"}, 'reason: unknown name "sum"'),
        (COUNT | {"reason": "a { b"}, "reason: expected a {name}, or a doubled brace"),
        (
            COUNT | {"where": {"v": {"abve": 1}}},
            'where.v.abve: unknown operator "abve"; the nearest is "above"',
        ),
        (COUNT | {"where": {"v": {"above": "x"}}}, "where.v.above: expected a number"),
        (COUNT | {"where": {"v": {"field": 3}}}, "where.v.field: expected the name of a field"),
        (COUNT | {"where": "v > 1"}, "where: expected a table such as"),
        (CHANGE | {"by": "a third"}, "by: expected a size such as"),
        ({"type": "match"}, "where: expected the conditions"),
        ({"type": "order", "field": "v", "order": [1, "1"]}, "order: expected each value once"),
        ({"type": "threshold", "field": "v"}, "above: expected a number for either"),
        (
            {"type": "threshold", "field": "v", "above": 5, "clear": 6},
            "clear: expected a number that is not above 5",
        ),
        ({"type": "spike", "factor": 1, "within": "1h"}, "factor: expected a number above 1"),
        (
            {"type": "sequence", "within": "1h", "steps": [{"were": {}}]},
            "steps[0].were: unknown setting",
        ),
    ],
)
def test_a_bad_rule_is_refused(rule, fault):
    with pytest.raises(RulesError) as refusal:
        Rulebook(declared({"r": rule}))
    assert refusal.value.faults[0].startswith(f"detectors.d.rules.r.{fault}")


@pytest.mark.parametrize(
    ("name", "declaration", "fault"),
    [
        ("My Cards", {}, "expected a name of lower-case letters"),
        ("articles", {}, "articles is taken"),
        ("cards", {"topic": "a b"}, "topic: expected a Kafka topic's name"),
        ("cards", {"key": 'a"b'}, "a field's name with no quote"),
        ("cards", {"start": "last"}, 'the nearest is "latest"'),
        ("cards", {"rules": {}}, "rules: expected"),
    ],
)
def test_a_bad_detector_is_refused(name, declaration, fault):
    with pytest.raises(RulesError, match=fault):
        Rulebook({"detectors": {name: {"key": "k", "rules": {"r": CHANGE}, **declaration}}})


def test_every_bad_rule_is_named_and_the_old_rules_stay():
    engine = Engine(declared({"r": CHANGE}))
    first, second = events((0, 1), (1, 2))
    engine.feed(first)
    with pytest.raises(RulesError) as refusal:
        engine.change_rules(declared({"r": {"type": "change"}, "s": {"type": "new"}}))
    assert len(refusal.value.faults) == 2
    assert len(engine.feed(second)) == 1
