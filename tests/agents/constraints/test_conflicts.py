import pytest
from markdown_it import MarkdownIt

from tests.agents.constraints.support import (
    DATE_FNS,
    DAYJS,
    EXPRESS,
    LUXON,
    NO_EXPRESS,
    UNKNOWN_TOOLS,
    WorkerContext,
    brief,
    day,
    rivals,
    sides,
)

CSS_MODULES, TAILWIND = (
    f"Use {tool} for component styling" for tool in ("CSS modules", "Tailwind")
)
TYPESCRIPT, JAVASCRIPT = "Always use TypeScript", "Use JavaScript for config files"


@pytest.mark.parametrize(
    ("existing", "new", "days", "expected"),
    [
        (EXPRESS, NO_EXPRESS, 90, "direct_contradiction"),
        (DAYJS, DATE_FNS, 30, "temporal_evolution"),
        (DAYJS, DATE_FNS, -30, "temporal_regression"),
        (DAYJS, DATE_FNS, 29.99, "scope_conflict"),
        (DAYJS, DATE_FNS, -29.99, "scope_conflict"),
        (CSS_MODULES, TAILWIND, 0, "scope_conflict"),
        (TYPESCRIPT, JAVASCRIPT, 90, "conditional_conflict"),
        (*UNKNOWN_TOOLS, 0, "potential_conflict"),
        ("Do not fetch all columns", "Fetch the columns you need", 0, "potential_conflict"),
        (DATE_FNS, "Avoid dayjs", 0, None),
        (DAYJS, "Use dayjs for time zones", 0, None),
    ],
)
def test_a_pair_has_one_type_of_conflict(existing, new, days, expected):
    shop = WorkerContext()
    shop.propose("a", existing, time=day(0))
    assert brief(shop.propose("b", new, time=day(days))) == (
        [f"{expected} open"] if expected else []
    )


def test_projects_do_not_see_each_other():
    shop = WorkerContext()
    shop.propose("a", EXPRESS)
    assert shop.propose("b", NO_EXPRESS, project="blog") == []


def test_the_gap_in_days_is_a_setting():
    _, alerts = rivals({"time": day(0)}, {"time": day(7)}, temporal_gap_days=7)
    assert brief(alerts) == ["temporal_evolution open"]


def test_a_conflict_shows_both_rules_with_their_weights():
    evidence = [
        {"id": "E1", "timestamp": "2024-10-15", "raw_confidence": 0.72},
        {"id": "E0", "timestamp": "2020-01-01", "raw_confidence": 0.6},
    ]
    _, (alert,) = rivals({"evidence": evidence}, {"time": day(0), "confidence": 0.85})
    detail = alert["detail"]
    old, new = detail["existing"], detail["new"]
    assert (old["recency_weight"], old["weighted_confidence"]) == (0.91, 0.655)
    assert (new["recency_weight"], new["weighted_confidence"]) == (1, 0.85)
    weights = [(each["recency_weight"], each["weighted_confidence"]) for each in old["evidence"]]
    assert weights == [(0.91, 0.655), (0, 0)]
    assert old["clauses"] == [
        {"action": "use", "polarity": "positive", "subject": "dayjs", "context": "date operations"}
    ]
    assert detail["recommendation"]["action"] == "supersede"
    assert (detail["conflict_id"], detail["detected_at"]) == (alert["case_id"], alert["time"])
    assert (alert["events"], detail["more"]) == (["old", "new"], False)


@pytest.mark.parametrize(
    ("old", "new", "action", "preferred"),
    [
        ({"confidence": 0.75}, {"confidence": 0.85}, "supersede", "new"),
        ({"confidence": 0.85}, {"confidence": 0.75}, "keep-old", "old"),
        ({"confidence": 0.85}, {"confidence": 0.76}, "prompt-user", "new"),
        ({"confidence": 0.8}, {"confidence": 0.85, "time": day(-5)}, "prompt-user", "old"),
        ({}, {"time": day(-146)}, "keep-old", "old"),
    ],
)
def test_scores_a_tenth_apart_decide(old, new, action, preferred):
    _, (alert,) = rivals({"time": day(0)} | old, {"time": day(0)} | new)
    recommendation = alert["detail"]["recommendation"]
    assert (recommendation["action"], recommendation["preferred"]) == (action, preferred)


@pytest.mark.parametrize(
    ("existing", "new", "anti_patterns", "action"),
    [
        (*UNKNOWN_TOOLS, "", "prompt-user"),
        (TYPESCRIPT, JAVASCRIPT, "", "merge"),
        (NO_EXPRESS, EXPRESS, "a", "keep-old"),
        (EXPRESS, NO_EXPRESS, "b", "supersede"),
    ],
)
def test_the_type_and_anti_patterns_come_before_scores(existing, new, anti_patterns, action):
    shop = WorkerContext()
    for id, text in ("a", existing), ("b", new):
        is_anti = id in anti_patterns
        confidence = 0.1 if is_anti else {"a": 0.6, "b": 0.9}[id]
        alerts = shop.propose(id, text, anti_pattern=is_anti, confidence=confidence)
    assert alerts[0]["detail"]["recommendation"]["action"] == action


def test_severity_is_the_higher_and_a_critical_conflict_is_escalated():
    assert rivals({"severity": "info"}, {"severity": "info"})[1][0]["severity"] == "info"
    assert rivals({"severity": "info"})[1][0]["severity"] == "warning"
    _, alerts = rivals({"severity": "critical"})
    assert [(alert["kind"], alert["type"], alert["severity"]) for alert in alerts] == [
        ("conflict", "scope_conflict", "critical"),
        ("escalation", "critical_conflict", "critical"),
    ]
    assert alerts[1]["detail"]["conflict_id"] == alerts[0]["case_id"]


def test_a_potential_conflict_is_info_even_between_critical_rules():
    shop = WorkerContext()
    shop.propose("a", UNKNOWN_TOOLS[0], severity="critical")
    alerts = shop.propose("b", UNKNOWN_TOOLS[1], severity="critical")
    assert [alert["severity"] for alert in alerts] == ["info"]


def test_conflicts_come_by_severity_then_type_then_age():
    shop = WorkerContext()
    shop.propose("rival", DAYJS, time=day(-1))
    shop.propose("older-rival", LUXON, time=day(-2))
    shop.propose("ban", "Never use date-fns for date operations")
    shop.propose("critical", "Use Moment for date operations", severity="critical")
    alerts = [alert for alert in shop.propose("new", DATE_FNS) if alert["kind"] == "conflict"]
    assert [old for old, _ in sides(alerts)] == ["critical", "ban", "older-rival", "rival"]


def crowded(rules, **settings):
    shop = WorkerContext(**settings)
    for number in range(rules):
        shop.propose(f"r{number}", EXPRESS, scope=f"packages/p{number}/")
    return shop, shop.propose("ban", NO_EXPRESS)


@pytest.mark.parametrize(("rules", "more"), [(10, False), (11, True)])
def test_a_proposal_raises_ten_conflicts_at_most(rules, more):
    assert [alert["detail"]["more"] for alert in crowded(rules)[1]] == [more] * 10


def test_a_capped_rule_is_compared_again_when_its_last_conflict_is_resolved():
    shop, _ = crowded(5, max_conflicts_per_batch=2)
    assert sides(shop.resolve("r0", "ban", "dismiss")) == [("r0", "ban")]
    alerts = shop.retract("r1")
    assert sides(alerts) == [("r1", "ban"), ("r2", "ban"), ("r3", "ban")]
    assert [alert["status"] for alert in alerts] == ["resolved", "open", "open"]
    shop.resolve("r2", "ban", "scope", new_scope="packages/")
    last = shop.resolve("r3", "ban", "supersede")[-1]
    assert (sides([last]), last["detail"]["more"]) == ([("r4", "ban")], False)


def test_auto_resolve_opens_and_resolves_at_once():
    shop, alerts = rivals({}, {"confidence": 0.9}, auto_resolve=True)
    assert brief(alerts) == ["scope_conflict open", "scope_conflict resolved", "adr_proposed noted"]
    assert alerts[1]["detail"]["resolution"]["resolved_by"] == "auto_resolve"
    assert shop.in_force == ["new"]
    shop, alerts = rivals({"confidence": 0.9}, auto_resolve=True)
    assert (len(alerts), shop.in_force) == (2, ["old"])


@pytest.mark.parametrize("new", [{}, {"confidence": 0.9, "severity": "critical"}])
def test_auto_resolve_leaves_close_calls_and_critical_rules_to_a_person(new):
    shop, alerts = rivals({}, new, auto_resolve=True)
    assert {alert["status"] for alert in alerts} == {"open"}
    assert shop.in_force == ["old", "new"]


def test_a_rule_that_auto_resolve_rejects_supersedes_nothing():
    shop = WorkerContext(auto_resolve=True)
    shop.propose("weak", "Never use date-fns for date operations", confidence=0.1)
    shop.propose("strong", DAYJS, confidence=0.9)
    weak, strong = ("weak", "new"), ("strong", "new")
    assert sides(shop.propose("new", DATE_FNS)) == [weak, strong, strong, weak]
    assert shop.in_force == ["weak", "strong"]


def test_auto_resolve_opens_every_conflict_before_it_rejects_a_rule():
    shop = WorkerContext(auto_resolve=True)
    shop.propose("critical", DAYJS, severity="critical")
    shop.propose("strong", LUXON, confidence=0.9)
    alerts = shop.propose("new", DATE_FNS)
    assert brief(alerts) == [
        *("scope_conflict open", "critical_conflict open", "scope_conflict open"),
        *("scope_conflict resolved", "scope_conflict resolved", "critical_conflict resolved"),
    ]
    actions = [alert["detail"]["resolution"]["action"] for alert in alerts[3:]]
    assert actions == ["keep-old", "withdrawn", "withdrawn"]
    assert shop.in_force == ["critical", "strong"]


def test_auto_resolve_rejects_nothing_while_the_cap_hides_a_critical_rule():
    shop = WorkerContext(auto_resolve=True, max_conflicts_per_batch=1)
    shop.propose("critical", UNKNOWN_TOOLS[0], severity="critical")
    shop.propose("strong", DAYJS, confidence=0.9)
    (alert,) = shop.propose("new", f"{DATE_FNS}. {UNKNOWN_TOOLS[1]}.")
    assert (sides([alert]), alert["detail"]["more"]) == ([("strong", "new")], True)
    assert "new" in shop.in_force


def test_auto_resolve_waits_for_a_rejection_that_is_past_the_cap():
    shop = WorkerContext(auto_resolve=True, max_conflicts_per_batch=1)
    shop.propose("weak", "Never use date-fns for date operations", confidence=0.1)
    shop.propose("strong", DAYJS, confidence=0.9)
    assert sides(shop.propose("new", DATE_FNS)) == [("weak", "new")]
    shop.resolve("weak", "new", "dismiss")
    assert shop.in_force == ["weak", "strong"]


@pytest.mark.parametrize(
    ("old", "new", "action"),
    [(True, False, "keep-old"), (False, True, "supersede"), (True, True, "prompt-user")],
)
def test_the_anti_pattern_flag_decides_the_recommendation_and_not_the_sign(old, new, action):
    _, (alert,) = rivals({"anti_pattern": old}, {"anti_pattern": new})
    assert alert["type"] == "scope_conflict"
    assert alert["detail"]["recommendation"]["action"] == action


def test_auto_resolve_goes_on_past_the_cap():
    shop = WorkerContext(auto_resolve=True, max_conflicts_per_batch=1)
    shop.propose("a", DAYJS)
    shop.propose("b", LUXON)
    shop.propose("c", DATE_FNS, confidence=0.9)
    assert shop.in_force == ["c"]


def test_users_text_stays_text_in_markdown():
    odd = "a | b\n# *c* `d` <e> [f](g) ![h](i) &amp; \\ ~~j~~ _k_"
    shop, (alert,) = rivals({"evidence": [odd]}, {"confidence": 0.9})
    shop.propose(odd, f"{LUXON}. {odd}", scope=odd)
    (conflict,) = (
        each for each in shop.state["conflicts"] if sides([{"detail": each}]) == [("old", odd)]
    )
    record = shop.resolve("old", odd, "supersede", reason=odd, by=odd)[-1]["detail"]
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    for markdown, count in (conflict["markdown"], 3), (record["markdown"], 7):
        inline = [child for token in parser.parse(markdown) for child in token.children or ()]
        texts = [token.content for token in inline if token.type == "text"]
        assert sum(text.count(odd.replace("\n", " ")) for text in texts) == count
    assert f"| Rule | {DAYJS} | {DATE_FNS} |" in alert["detail"]["markdown"]


def test_explain_gives_the_reading_the_numbers_and_what_held_a_conflict_back():
    shop, _ = rivals({"time": day(0)}, {"time": day(0)})
    shop.resolve("old", "new", "dismiss")
    shop.propose("luxon", LUXON, time=day(0))
    why = shop.explain("propose", "new", DATE_FNS, time=day(12), confidence=0.9)
    assert "new reads as: use, positive, “date-fns”, in the context “date operations”" in why
    assert "no conflict with old: the pair was settled by dismiss" in why
    assert "scope_conflict: new is dated 12 days after luxon, which is under 30" in why
    assert "supersede is recommended, since the new rule scores 0.9 against 0.492" in why
    again = shop.explain("propose", "new", DATE_FNS, time=day(12), confidence=0.9)
    assert again == "an equal event has been applied already"
