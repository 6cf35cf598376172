import pytest

from crosswire.agents.engine import Engine
from crosswire.agents.finance.sentences.spelling import expand
from crosswire.schemas.rules import RulesError
from tests.agents.finance.support import conflicts, event, tell, types

HOME_OWNERS = """
[finance.transitions.bought_a_home]
field = "housing"
from = ["renter"]
to = ["owner"]
priority_shift = ["Property", "Insurance"]

[finance.sentences.statuses.housing.owner]
events = ["bought a|our|my house|flat"]
"""


@pytest.mark.parametrize("then", [{"Housing": "OWNER"}, "We just bought a house"])
def test_a_new_transition_needs_only_a_rules_file(tmp_path, then):
    (path := tmp_path / "rules.toml").write_text(HOME_OWNERS)
    [alert] = tell({"housing": "renter"}, then, engine=Engine(path))
    assert alert["type"] == "topology_conflict"
    assert alert["detail"]["priority_shift"] == ["Property", "Insurance"]


def test_a_new_way_to_tell_a_setback_needs_only_a_rules_file():
    clue = {"field": "employment", "value": "unemployed", "says": ["I <am> … benched <stop>"]}
    engine = Engine({"finance": {"sentences": {"clues": {"benched": clue}}}})
    told = ["I am employed", "Tom got benched", "If I got benched", "I was benched once"]
    assert tell(*told, engine=engine) == []
    alerts = engine.feed(event(9, "I've been well and truly benched today"))
    assert types(alerts) == ["severity_conflict", "financial_emergency"]


def test_a_row_can_be_changed_or_removed():
    rows = {"steep_fall": {"down_more_than": 12.5}, "marriage": False}
    engine = Engine({"finance": {"transitions": rows, "financial_emergency": False}})
    before, then = {"income": 80, "marital": "single"}, {"income": 69, "marital": "married"}
    assert types(tell(before, then, engine=engine)) == ["severity_conflict", "value_update"]


def test_state_outlasts_a_field_that_leaves_the_rules():
    engine = Engine()
    conflicts("expenses", {"food": "£300"}, engine=engine)
    engine.change_rules({"finance": {"fields": {"expenses": False}, "sentences": False}})
    assert types(engine.feed(event(1, {"expenses": "plenty"}))) == ["value_update"]
    assert engine.feed(event(2, "I am married")) == []


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        (
            {"transitions": {"x": {"field": "incom"}}},
            'x.field: unknown field "incom"; the nearest is "income"',
        ),
        ({"transitions": {"x": {"field": "debt", "to": ["big"]}}}, "x.to: expected a value"),
        ({"transitions": {"x": {"field": "debt", "form": []}}}, 'the nearest is "from"'),
        ({"transitions": {"steep_fall": {"up_at_least": 1}}}, "a fall or a rise"),
        ({"transitions": {"steep_fall": {"down_more_than": 101}}}, "steep_fall.down_more_than"),
        ({"fields": {"rent": {"per": "mnth"}}}, 'the nearest is "month"'),
        ({"fields": {"pets": {"aliases": ["kids"]}}}, "already a name of children"),
        ({"gradual_decline": {"fields": ["savigns"]}}, 'the nearest is "savings"'),
        ({"sentences": {"words": {"persons": ["guru"]}}}, 'the nearest is "person"'),
        ({"sentences": {"statuses": {"kids": {}}}}, 'expected "children"'),
        ({"sentences": {"statuses": {"debt": {"huge": {}}}}}, "statuses.debt.huge"),
        ({"sentences": {"clues": {"eviction": {"says": ["I <amm> out"]}}}}, 'the nearest is "am"'),
        ({"sentences": {"lists": {"stop": ["<end>"]}}}, 'lists.stop: unknown list "end"'),
    ],
)
def test_rules_that_make_no_sense_are_refused(changes, fault):
    with pytest.raises(RulesError) as error:
        Engine({"finance": changes})
    assert fault in str(error.value)


@pytest.mark.parametrize(
    ("then", "line"),
    [
        (
            {"income": 50_000},
            "steep_fall: income 80,000 → 50,000 (-37.5%) is not down more than 50%",
        ),
        ({"income": 50_000}, "large_fall: income 80,000 → 50,000 (-37.5%) is down at least 30%"),
        ({"income": 50_000}, "on the peak of 80,000, not more than 50% under it"),
        ({"income": 50_000}, "financial_emergency: the event has no severity conflict"),
        ({"income": "80k"}, "income: unchanged at 80,000"),
        ({"age": 4}, "age: 4 is a first statement"),
        ("my sister earns 20k", "is no fact: it is about someone or something else"),
        ("I used to earn 20k", "is no fact"),
        ("I earn 90k", "text: “I earn 90k” gives income 90,000"),
    ],
)
def test_explain_says_why_a_rule_did_or_did_not_fire(then, line):
    engine, lines = Engine(), []
    engine.runner("finance").context.why = lines.append
    tell({"income": 80_000}, then, engine=engine)
    assert line in "\n".join(lines)


def test_no_shipped_list_multiplies_out_to_more_than_a_worker_should_hold():
    """A list is held as every phrase that it can be, and each takes about 400 bytes."""
    lists = {}
    for name, patterns in Engine().runner("finance").detector.rules.sentences.lists.items():
        lists[f"<{name}>"] = list(expand(patterns, lists))
    assert sum(map(len, lists.values())) < 40_000
