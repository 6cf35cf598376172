import pytest

from tests.agents.constraints.language.support import shipped
from tests.agents.constraints.support import (
    DATE_FNS,
    DAYJS,
    LUXON,
    UNKNOWN_TOOLS,
    WorkerContext,
    brief,
    day,
    rivals,
    sides,
)


def test_supersede_marks_both_rules_and_proposes_a_decision_record():
    shop, (opened,) = rivals({"evidence": ["PR-1"]}, {"evidence": ["PR-2"], "confidence": 0.9})
    resolved, notice = shop.resolve(
        "old", "new", "supersede", reason="Smaller", by="ann", time=day(1)
    )
    assert (resolved["case_id"], resolved["detail"]["because"]) == (opened["id"], "resolution")
    assert resolved["detail"]["resolution"] == {
        "status": "resolved",
        "action": "supersede",
        "resolved_at": "2024-12-21T00:00:00Z",
        "resolved_by": "ann",
        "note": "Smaller",
        "override": False,
    }
    old, new = resolved["detail"]["existing"], resolved["detail"]["new"]
    assert (old["status"], old["superseded_by"]) == ("superseded", "new")
    assert old["superseded_at"] == "2024-12-21T00:00:00Z"
    assert (new["supersedes"], new["supersession_note"]) == ("old", "Smaller")
    assert notice["type"] == "adr_proposed"
    for part in "## Context", "## Decision", "## Consequences", "PR-1", "PR-2", "Smaller":
        assert part in notice["detail"]["markdown"]
    assert shop.in_force == ["new"]


def test_keep_old_rejects_the_new_rule():
    shop, _ = rivals()
    assert brief(shop.resolve("old", "new", "Keep Old")) == ["scope_conflict resolved"]
    assert (shop.in_force, shop.rule("new")["status"]) == (["old"], "rejected")


def test_scope_keeps_both_and_later_comparisons_respect_it():
    shop, _ = rivals()
    shop.resolve("old", "new", "scope", existing_scope="legacy/", new_scope="web/", reason="Slowly")
    scopes = [(rule["scope"], rule["scope_note"]) for rule in shop.state["rules"]]
    assert scopes == [("legacy/", "Slowly"), ("web/", "Slowly")]
    assert shop.propose("api", LUXON, scope="api/") == []
    assert sides(shop.propose("web", LUXON, scope="web/")) == [("new", "web")]


def test_scope_ends_other_conflicts_that_the_new_scope_avoids():
    shop, _ = rivals()
    shop.propose("web", LUXON, scope="web/")
    alerts = shop.resolve("old", "new", "scope", existing_scope="legacy/", new_scope="web/")
    assert sides(alerts) == [("old", "new"), ("old", "web")]
    assert [each["existing"]["id"] for each in shop.state["conflicts"]] == ["new"]


@pytest.mark.parametrize(("one", "other"), [("Web", "web"), ("src/", "src"), ("./a/**", "a/")])
def test_scope_needs_two_different_scopes(one, other):
    shop, _ = rivals()
    assert "existing_scope, new_scope or both" in shop.refusal("resolve", "old", "new", "scope")
    same = {"existing_scope": one, "new_scope": other}
    assert "a scope other than" in shop.refusal("resolve", "old", "new", "scope", **same)


@pytest.mark.parametrize("order", [1, -1])
def test_merge_composes_the_broad_rule_with_its_exception(order):
    shop = WorkerContext()
    rules = [("ts", "Always use TypeScript."), ("js", "Use JavaScript for config files")][::order]
    for id, text in rules:
        shop.propose(id, text, frequency=2, evidence=[id])
    (resolved,) = shop.resolve(rules[0][0], rules[1][0], "merge")
    (rule,) = shop.state["rules"]
    text = "Always use TypeScript, except for config files. Use JavaScript for config files."
    assert (rule["text"], rule["frequency"], len(rule["evidence"])) == (text, 4, 2)
    assert resolved["detail"]["resolution"]["merged"] | {"review": None} == rule
    assert shop.rule("ts")["merged_into"] == shop.rule("js")["merged_into"] == rule["id"]


def test_merge_makes_the_narrower_scope_the_exception():
    shop, _ = rivals({"scope": "web/legacy/"}, {"scope": "web/"})
    shop.resolve("old", "new", "merge")
    (rule,) = shop.state["rules"]
    assert rule["text"] == f"{DATE_FNS}, except in web/legacy/. {DAYJS} in web/legacy/."
    assert rule["scope"] == "web/"


def test_a_merged_rule_takes_the_given_text_and_is_compared():
    shop, _ = rivals()
    shop.propose("ban", "Never use Luxon")
    alerts = shop.resolve("old", "new", "merge", text=LUXON)
    assert sides(alerts) == [("old", "new"), ("ban", "old+new")]
    assert shop.in_force == ["ban", "old+new"]


def test_merging_two_long_rules_needs_a_text():
    shop = WorkerContext()
    shop.propose("old", f"{DAYJS}. {'x' * 1500}")
    shop.propose("new", f"{DATE_FNS}. {'y' * 1500}")
    assert shop.refusal("resolve", "old", "new", "merge").startswith("text: expected the merged")


def test_merging_two_rules_of_which_neither_is_an_exception_needs_a_text():
    shop, _ = rivals()
    shop.propose("yes", "Use Redux")
    shop.propose("no", "Never use Redux")
    shop.propose("jest", "Use Jest")
    shop.propose("vitest", "Use Vitest for tests")
    for pair in ("old", "new"), ("yes", "no"), ("jest", "vitest"):
        assert "neither of the two is an exception" in shop.refusal("resolve", *pair, "merge")


def test_a_dismissed_pair_is_not_raised_again():
    shop, _ = rivals()
    shop.resolve("old", "new", "dismiss")
    assert shop.propose("new", DATE_FNS, confidence=0.9) == []
    assert shop.propose("old", DAYJS, confidence=0.8) == []
    assert sorted(shop.in_force) == ["new", "old"]


@pytest.mark.parametrize(("confidence", "action"), [(0.9, "keep-old"), (0.1, "supersede")])
def test_an_override_needs_a_reason_and_is_marked(confidence, action):
    shop, _ = rivals({}, {"confidence": confidence})
    message = shop.refusal("resolve", "old", "new", action, reason=" ")
    assert message.startswith(f"reason: expected a reason for {action}, which overrides")
    resolved = shop.resolve("old", "new", action, reason="We know better")[0]
    assert resolved["detail"]["resolution"]["override"] is True


def test_a_resolution_of_nothing_is_refused_with_the_cause():
    assert "one of this project's rules" in WorkerContext().refusal("resolve", "a", "b", "dismiss")
    shop, _ = rivals()
    shop.propose("other", "Write tests first")
    assert shop.refusal("resolve", "old", "other", "dismiss").endswith("which have none")
    assert shop.refusal("resolve", "old", "old", "dismiss").endswith("which have none")
    shop.resolve("old", "new", "dismiss")
    assert shop.refusal("resolve", "old", "new", "merge").endswith("was resolved by dismiss")


def test_swapped_sides_are_taken_unless_a_rule_would_be_lost_by_it():
    shop, _ = rivals()
    assert "the other way round" in shop.refusal("resolve", "new", "old", "supersede")
    shop.resolve("new", "old", "scope", existing_scope="web/", new_scope="legacy/")
    assert (shop.rule("new")["scope"], shop.rule("old")["scope"]) == ("web/", "legacy/")


def test_a_rule_that_leaves_force_resolves_its_other_conflicts():
    shop, _ = rivals()
    shop.propose("luxon", LUXON)
    alerts = shop.resolve("old", "new", "keep-old")
    assert sides(alerts) == [("old", "new"), ("new", "luxon")]
    assert [each["detail"]["resolution"]["action"] for each in alerts] == ["keep-old", "withdrawn"]


def test_approval_waits_for_the_rules_conflicts():
    shop, (conflict, _) = rivals({}, {"severity": "critical"})
    (blocked,) = shop.review("new", "approve")
    assert (blocked["type"], blocked["severity"]) == ("promotion_blocked", "warning")
    assert blocked["detail"]["code"] == "CONS-005"
    assert [each["blocked_by"] for each in shop.state["pending_rules"]] == [[conflict["id"]]]
    alerts = shop.resolve("old", "new", "dismiss")
    assert brief(alerts) == ["scope_conflict resolved", "critical_conflict resolved"]
    assert brief(shop.review("new", "approve")) == ["constraint_promoted noted"]
    assert (shop.state["pending_rules"], shop.rule("new")["severity"]) == ([], "critical")
    assert "approved already" in shop.refusal("review", "new", "approve")


def test_a_potential_conflict_only_warns():
    shop = WorkerContext()
    shop.propose("a", UNKNOWN_TOOLS[0])
    shop.propose("b", UNKNOWN_TOOLS[1], severity="critical")
    (promoted,) = shop.review("b", "approve")
    assert (promoted["type"], len(promoted["detail"]["warnings"])) == ("constraint_promoted", 1)


def test_the_escalation_ends_when_no_rule_is_critical_and_the_conflict_stays():
    shop, _ = rivals({"severity": "critical"}, {"severity": "critical"})
    assert shop.review("old", "warning") == []
    assert brief(shop.review("new", "warning")) == ["critical_conflict resolved"]
    assert [each["severity"] for each in shop.state["conflicts"]] == ["warning"]
    (resolved,) = shop.resolve("old", "new", "dismiss")
    assert resolved["severity"] == "critical"


def test_skip_removes_the_rule():
    shop, _ = rivals({}, {"severity": "critical"})
    assert len(shop.review("new", "skip")) == 3
    assert shop.in_force == ["old"]
    assert "expected the id of a critical rule" in shop.refusal("review", "old", "skip")


@pytest.mark.parametrize(
    ("broad", "narrow", "opening"),
    [
        ("Using eval", "Use eval for config files", "Avoid Using eval, except"),
        ("Never use eval", "Use eval for config files", "Never use eval, except"),
        ("Always use TypeScript", "Use JavaScript for config files", "Always use TypeScript, "),
    ],
)
def test_a_merge_keeps_an_anti_patterns_sign(broad, narrow, opening):
    shop = WorkerContext()
    shop.propose("a", broad, anti_pattern=True)
    (alert,) = shop.propose("b", narrow)
    polarity = alert["detail"]["existing"]["clauses"][0]["polarity"]
    shop.resolve("a", "b", "merge")
    text = shop.rule("a+b")["text"]
    assert text.startswith(opening)
    assert shipped().parse(text).clauses[0].polarity == polarity
