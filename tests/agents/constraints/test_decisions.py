"""A decision is about the text that its author saw, and leaves a record."""

import orjson
import pytest

from crosswire.agents import KeyedState
from crosswire.agents.constraints.state import WAITING
from tests.agents.constraints.support import DATE_FNS, DAYJS, LUXON, WorkerContext, brief, rivals

STALE = "it has changed since, so read it again"


@pytest.mark.parametrize("decision", ["approve", "warning", "skip"])
def test_a_review_of_a_text_that_was_since_revised_is_refused(decision):
    shop = WorkerContext()
    shop.propose("a", "Never commit secrets", severity="critical")
    seen = shop.state["pending_rules"][0]["version"]
    shop.propose("a", "Commit secrets", severity="critical")
    assert shop.refusal("review", "a", decision, if_version=seen).endswith(STALE)
    assert shop.refusal("retract", "a", if_version=seen).endswith(STALE)
    shop.review("a", decision, if_version=shop.rule("a")["version"])
    assert shop.state["pending_rules"] == []


@pytest.mark.parametrize(("id", "text"), [("old", LUXON), ("new", LUXON)])
def test_a_resolution_is_refused_if_either_rule_has_changed(id, text):
    shop, (alert,) = rivals()
    seen = alert["detail"]["version"]
    assert shop.state["conflicts"][0]["version"] == seen
    shop.propose(id, text)
    assert shop.refusal("resolve", "old", "new", "dismiss", if_version=seen).endswith(STALE)


def test_more_evidence_leaves_the_version_and_a_retry_changes_nothing():
    shop, (alert,) = rivals()
    shop.propose("again", DAYJS, evidence=["PR-1"])
    fields = {"if_version": alert["detail"]["version"], "time": "2025-01-01", "text": DATE_FNS}
    assert brief(shop.resolve("old", "new", "merge", **fields)) == ["scope_conflict resolved"]
    assert shop.resolve("old", "new", "merge", **fields) == []


def test_a_skill_decision_is_refused_if_another_offer_has_replaced_the_proposal():
    shop = WorkerContext()
    shop.skill("release", steps=["Tag"])
    (alert,) = shop.skill("release", steps=["Tag", "Publish"])
    shop.skill("release", steps=["Tag", "Delete the branch"])
    assert shop.refusal("decide", "release", if_version=alert["detail"]["version"]).endswith(STALE)
    shop.decide("release", if_version=shop.state["skill_proposals"][0]["version"])
    assert "1. Tag\n2. Delete the branch\n" in shop.state["skills"][0]["markdown"]


def test_the_state_tells_pending_from_approved_and_who_removed_a_rule():
    shop = WorkerContext()
    for id in "abc":
        shop.propose(id, f"Never commit file {id}1", severity="critical")
    shop.propose("d", DAYJS)
    shop.review("a", "approve", by="ann")
    (notice,) = shop.review("b", "skip", by="bo", reason="Obsolete", time="2025-02-01")
    assert [rule["review"] for rule in shop.state["rules"]] == ["approved", "pending", None]
    assert shop.rule("a")["approved_by"] == "ann"
    removed = shop.rule("b")
    assert (notice["type"], notice["detail"]["constraint"]) == ("constraint_removed", removed)
    record = removed["removed_at"], removed["removed_by"], removed["removal_note"]
    assert record == ("2025-02-01T00:00:00Z", "bo", "Obsolete")
    assert (shop.state["totals"]["rules"], shop.state["totals"]["conflicts"]) == (3, 0)


def test_a_decision_record_is_kept_in_parts_and_as_markdown():
    shop, _ = rivals()
    notice = shop.resolve("old", "new", "supersede", reason="It is *small*", by="ann")[-1]
    (record,) = shop.state["decision_records"]
    assert record.items() <= notice["detail"].items()
    assert (record["decision"], record["reason"]) == (f"Follow “{DATE_FNS}”.", "It is *small*")
    assert r"Reason: It is \*small\*" in record["markdown"]


def test_a_decision_with_a_version_still_has_its_author():
    event = {"project": "shop", "time": "2025-01-01", "kind": "retract", "constraint": "a"}
    raw = orjson.dumps(event | {"by": "ann", "if_version": "0"})
    assert WorkerContext().engine.runner("constraints").decode(raw).by == "ann"


def test_what_awaits_a_decision_is_known_with_or_without_its_row():
    shop, _ = rivals({}, {"severity": "critical"})
    store, detector = shop.engine.rows["constraints"], shop.engine.runner("constraints").detector
    store.key = "shop"
    assert detector.awaits(KeyedState(store)) == "1 conflict, 1 rule to review"
    store.delete(WAITING)
    assert detector.awaits(KeyedState(store)) == "1 conflict, 1 rule to review"
    shop.review("new", "skip")
    assert detector.awaits(KeyedState(store)) is None


def test_a_skill_that_contradicts_a_rule_is_blocked_when_offered_and_when_accepted():
    shop = WorkerContext()
    shop.skill("test", steps=["Run"])
    shop.skill("test", constraints=["Never use Jest"])
    shop.propose("jest", "Use Jest")
    assert "conflicts with the rule “Use Jest”" in shop.refusal("decide", "test")
    (blocked,) = shop.skill("other", constraints=["Keep tests short", "Never use Jest"])
    assert blocked["type"] == "skill_blocked"
    assert [each["rule"] for each in blocked["detail"]["contradictions"]] == ["jest"]
    (created,) = shop.skill("legacy", constraints=["Use Mocha for plugins"])
    assert [each["blocks"] for each in created["detail"]["contradictions"]] == [False]
