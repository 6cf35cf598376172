"""One event's work does not grow with its project. Work is counted, not timed."""

from itertools import product
from random import Random

import pytest

from crosswire.agents.constraints import conflicts, detection, proposals
from crosswire.agents.constraints.language import Language, index
from crosswire.agents.constraints.project import Project
from crosswire.agents.constraints.skills import offers
from tests.agents.constraints.support import WorkerContext

NAMES = ["".join(letters).title() + "ix" for letters in product("bdfgk", "aeiou", "lmnr", "vz")]


@pytest.fixture
def work(monkeypatch):
    """Gains an item for each comparison, rule's row that is read, and entry of the index."""
    done, compare, rule = [], Language.compare, Project.rule
    monkeypatch.setattr(Project, "rule", lambda *each: done.append(1) or rule(*each))
    monkeypatch.setattr(Language, "compare", lambda *each: done.append(1) or compare(*each))

    def read(row):
        return (done.append(1) or entry for entry in reversed(row))

    monkeypatch.setattr(index, "reversed", read, raising=False)
    return done


def test_among_many_rivals_no_proposal_or_retraction_does_much(work):
    shop = WorkerContext()
    events = [{"id": name, "text": f"Use {name} for unit tests"} for name in NAMES]
    events += [{"kind": "retract", "constraint": name} for name in NAMES[:60]]
    for event in events:
        work.clear()
        assert len(shop.send(**event)) < 100
        assert len(work) < 1_000
    assert shop.state["totals"]["conflicts"] > 100


@pytest.mark.parametrize(
    "fields",
    [
        {"text": "Use Jest for the {} module"},
        {"text": "Keep {} functions under 20 lines"},
        {"text": "Use Jest for unit tests", "scope": "packages/{}/"},
    ],
)
def test_rules_that_agree_are_not_compared(work, fields):
    shop = WorkerContext()
    for name in NAMES:
        assert shop.send(**{field: value.format(name) for field, value in fields.items()}) == []
    assert work == []


def test_rules_that_one_event_leaves_waiting_are_compared_by_the_next_or_before_approval():
    shop = WorkerContext(max_conflicts_per_batch=1)
    shop.propose("first", "Never use Redux")
    shop.propose("second", "Never use Redux", scope="web/")
    for name in "abc":
        shop.propose(name, "Use Redux", scope=f"web/{name}/", severity="critical")
    shop.retract("first")
    assert [each["new"]["id"] for each in shop.state["conflicts"]] == ["a"]
    assert "promotion_blocked" in [alert["type"] for alert in shop.review("c", "approve")]
    assert sorted(each["new"]["id"] for each in shop.state["conflicts"]) == ["a", "b", "c"]


def test_a_proposal_past_a_limit_is_refused_with_the_cure(monkeypatch):
    monkeypatch.setattr(conflicts, "MOST_OPEN", 3)
    monkeypatch.setattr(detection, "MOST_COMPARED", 3)
    shop = WorkerContext()
    shop.propose("ban", "Never use Redux")
    for name in NAMES[:3]:
        shop.propose(name, "Use Redux", scope=f"{name}/")
    assert "resolve them or retract it" in shop.refusal("propose", "x", "Use Redux", scope="x/")
    for name in NAMES[3:7]:
        shop.propose(name, f"Never use Kafka for {name}")
    assert "narrower scopes" in shop.refusal("propose", "y", "Use Kafka for billing")
    assert "narrower scopes" in shop.refusal("skill", "Bill", constraints=["Use Kafka for bills"])


def test_among_ten_thousand_duplicates_no_revision_or_retraction_does_much(work):
    shop = WorkerContext()
    for number in range(10_000):
        shop.propose(f"r{number}", "Use Jest", evidence=[f"pr-{number}"])
    for event in (
        {"kind": "retract", "constraint": "r5"},
        {"kind": "retract", "constraint": "r9999"},
        {"id": "r6", "text": "Use Zod"},
        {"id": "r0", "text": "Use Redux"},
    ):
        work.clear()
        assert len(shop.send(**event)) <= proposals.MOST_JOINED
        assert len(work) < 1_000
    rules = {rule["text"]: rule["frequency"] for rule in shop.state["rules"]}
    assert rules == {"Use Jest": 9_996, "Use Zod": 1, "Use Redux": 1}


@pytest.mark.parametrize("seed", range(5))
def test_a_tree_of_duplicates_counts_each_once_and_stays_narrow(monkeypatch, seed):
    monkeypatch.setattr(proposals, "MOST_JOINED", 2)
    shop, random, texts = WorkerContext(), Random(seed), {}
    for turn in range(150):
        name = f"r{random.randrange(40)}"
        if name in texts and name not in shop.in_force and random.random() < 0.3:
            shop.retract(name, reason=str(turn))
            del texts[name]
        else:
            texts[name] = random.choice(["Use Jest"] * 4 + ["Use Zod"])
            shop.propose(name, texts[name])
        state, said = shop.state, [*texts.values()]
        assert {each["text"]: each["frequency"] for each in state["rules"]} == {
            text: said.count(text) for text in said
        }
        holders = [each["merged_into"] for each in state["former_rules"] if "merged_into" in each]
        assert max(map(holders.count, holders), default=0) <= 2


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"text": "Use Jest", "scope": "team {}"}, {"text": "Use Jest", "scope": "billing"}),
        ({"text": "Use camelCase for {}"}, {"text": "Use snake_case for columns"}),
    ],
)
def test_entries_that_are_only_read_count_towards_the_limit(monkeypatch, work, old, new):
    shop = WorkerContext()
    for name in NAMES:
        shop.propose(name, **{field: value.format(name) for field, value in old.items()})
    monkeypatch.setattr(detection, "MOST_COMPARED", 3)
    work.clear()
    assert "narrower scopes" in shop.refusal("propose", "new", **new)
    assert len(work) < 40


def test_a_project_has_room_for_only_so_many_skills_and_waiting_ones(monkeypatch):
    monkeypatch.setattr(offers, "MOST_SKILLS", 2)
    shop = WorkerContext()
    for name in NAMES[:2]:
        shop.skill(name, description=f"{name} release checklist")
        shop.skill(name, steps=["Tag it"])
    assert "update one of those" in shop.refusal("skill", "Other", description="Rotate keys")
    alike = {"description": f"{NAMES[0]} release checklist", "steps": ["Ship it"]}
    assert "decide on some" in shop.refusal("skill", f"{NAMES[0]} again", **alike)
    assert shop.decide(NAMES[0])[0]["type"] == "skill_updated"


def test_a_large_update_to_a_large_skill_compares_few_constraints(work):
    shop = WorkerContext()
    shop.skill("Big", constraints=[f"Never use {name}" for name in NAMES])
    (notice,) = shop.skill("Big", constraints=[f"Never use {name}s{name}" for name in NAMES])
    assert notice["detail"]["summary"] == "+200 constraints"
    assert len(work) < 200
