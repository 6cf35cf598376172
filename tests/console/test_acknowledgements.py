"""Acknowledgements, and the keys that need attention."""

import pytest

from tests.console.support import as_token, contradiction, emergency, forget, fresh, income, rule
from tests.support import wait_until


def needing_attention(console, detector, search):
    return [
        each["key"] for each in console.keys(detector, search=search) if each["needs_attention"]
    ]


def acknowledgement_of(console, alert, headers=None):
    return console.get(f"/v1/alerts/{alert['id']}", headers).json.get("acknowledgement")


def test_an_emergency_heads_the_list_until_it_is_acknowledged(console):
    tag = fresh("client")
    user, others = f"{tag}-poor", [f"{tag}-{n}" for n in range(40)]
    alerts = console.alerts_for(emergency(user))
    minor = console.alerts_for([income(each, 100 + day, day) for each in others for day in (1, 2)])
    console.wait_for(alerts + minor, search=tag)
    listed = console.keys("finance", search=tag.upper(), limit=5)
    assert [each["needs_attention"] for each in listed] == [True, False, False, False, False]
    assert listed[0]["key"] == user

    for alert in alerts:
        assert needing_attention(console, "finance", tag) == [user]
        answer = console.acknowledge(alert, by="Sam", note="Calling them")
        assert answer.json["acknowledgement"] | {"time": ""} == {
            "by": "Sam",
            "note": "Calling them",
            "time": "",
        }
    assert needing_attention(console, "finance", tag) == []
    assert console.listed(key=user, unacknowledged="true") == []

    assert console.acknowledge(alerts[0], method="DELETE").json["acknowledgement"] is None
    assert console.listed(key=user, unacknowledged="true") == alerts[:1]


def test_a_project_with_only_a_pending_rule_needs_attention(console):
    project = fresh("project")
    console.alerts_for(rule(project, "tls", "Always use TLS", severity="critical"))
    assert wait_until(lambda: needing_attention(console, "constraints", project)) == [project]


def test_an_acknowledgement_names_its_token_and_reaches_every_console(console, guarded):
    (case,) = console.alerts_for(contradiction(fresh("project")))
    assert guarded.acknowledge(case, as_token("dana"), by="Somebody else").status == 200
    assert wait_until(lambda: acknowledgement_of(console, case))["by"] == "dana"


def test_acknowledging_takes_the_right_to_decide(console, guarded):
    match = {"match": fresh("match"), "time": "2026-03-01"}
    start = {**match, "kind": "match_started", "entity": "Wraith"}
    (case,) = console.alerts_for(
        [start, {**match, "kind": "evidence", "type": "temperature", "reading": -4}]
    )
    assert guarded.acknowledge(case, as_token("game-server")).status == 403


@pytest.mark.parametrize(
    "body", [{}, {"by": " "}, {"by": "Sam", "note": "x" * 2_001}, {"who": "Sam"}]
)
def test_an_acknowledgement_needs_a_name_and_a_note_within_bounds(console, body):
    (case,) = console.alerts_for(contradiction(fresh("project")))
    assert console.acknowledge(case, **body).status == 400


def test_the_command_acknowledges_by_key_or_by_id(console):
    user, run = fresh("user"), console.deployment.run
    first, second = console.alerts_for(emergency(user))
    console.acknowledge(first, by="Sam")
    done = run("acknowledge", "--detector", "finance", "--key", user, "--by", "Kim", check=True)
    assert second["reason"] in done.stdout and "1 alert acknowledged" in done.stderr
    assert wait_until(lambda: acknowledgement_of(console, second))["by"] == "Kim"
    assert acknowledgement_of(console, first)["by"] == "Sam"

    done = run("acknowledge", "--undo", first["id"], "absent")
    assert (done.returncode, "nothing was changed" in done.stderr) == (2, True)
    run("acknowledge", "--undo", first["id"], check=True)
    wait_until(lambda: acknowledgement_of(console, first) is None)


def test_the_command_says_who_had_charge_and_counts_only_what_it_changes(console):
    project = fresh("project")
    (case,) = console.alerts_for(contradiction(project))
    by_key = ("--detector", "constraints", "--key")

    def said(*arguments):
        return console.deployment.run("acknowledge", *arguments, check=True).stderr

    assert "0 alerts no longer acknowledged" in said("--undo", case["id"])
    assert "has no open case" in said(*by_key, f"{project}-typo")
    console.acknowledge(case, by="Sam")
    left, taken = said(*by_key, project, "--by", "Kim"), said(case["id"], "--by", "Kim")
    assert f'{case["id"]} was acknowledged by "Sam"' in left and "0 alerts acknowledged" in left
    assert 'was acknowledged by "Sam"' in taken and "1 alert acknowledged" in taken


def test_the_command_takes_a_narrative_topic_in_any_case(console):
    topic = fresh("Desk")
    days = enumerate([10, 40, 99], 1)
    alerts = console.alerts_for(
        [{"topic": topic, "time": f"2026-03-0{n}", "title": "A", "intensity": i} for n, i in days]
    )
    critical = [each for each in alerts if each["severity"] == "critical"]
    console.deployment.run("acknowledge", "--detector", "narrative", "--key", topic, check=True)
    wait_until(lambda: acknowledgement_of(console, critical[0]))


def test_a_forget_erases_acknowledgements_from_kafka(console, rdkafka):
    user = fresh("user")
    alert, _ = console.alerts_for(emergency(user))
    console.acknowledge(alert, by="Sam", note="Lost their job")
    console.alerts_for(forget(user, 3))
    assert "Lost their job" not in console.get("/v1/alerts", key=user).text

    def is_deleted():
        records = rdkafka.read(console.deployment.topic("finance.acknowledgements"))
        return {each.key(): each.value() for each in records}[alert["id"].encode()] is None

    wait_until(is_deleted)
