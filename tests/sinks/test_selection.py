"""What `tail` and `forward` leave out: by their filters, by age, and after an erasure."""

import asyncio
import json
import time

import pytest

from crosswire.schemas.times import format_time
from crosswire.sinks import selection
from crosswire.sinks.alert_filter import AlertFilter
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.settings import Settings
from tests.cli.operators.support import person, start_worker
from tests.sinks.receiver import STALL
from tests.sinks.support import FORGOTTEN, ONCE, alert, start
from tests.support.audit import Audit
from tests.support.waiting import wait_until


def tailed(deployment, *options):
    done = deployment.run("tail", "--from-start", "--exit-at-end", "--json", *options, check=True)
    return [json.loads(line)["id"] for line in done.stdout.splitlines()]


@pytest.mark.parametrize(
    "excluded",
    [
        {"excluded_detectors": ["hunts"]},
        {"excluded_kinds": ["conflict"]},
        {"excluded_types": ["Made-Up"]},
        {"excluded_keys": ["k"], "keys": ["k"]},
    ],
)
def test_an_exclusion_leaves_out_only_what_it_names(excluded):
    other = alert("b", "cards", kind="notice", type="other", key="k2")
    assert not AlertFilter(**excluded).wants(alert("a"))
    assert AlertFilter(**excluded | {"keys": ()}).wants(other)


@pytest.mark.parametrize(("detector", "is_same"), [("narrative", True), ("cards", False)])
def test_only_a_narrative_topic_is_selected_whatever_its_case(detector, is_same):
    sent = alert("a", detector, key="fed")
    assert AlertFilter(keys=["FED"]).wants(sent) is is_same
    assert AlertFilter(excluded_keys=["FED"]).wants(sent) is not is_same


def test_the_servers_alerts_and_excluded_ones_go_out_only_as_asked(deployment, receiver, emit):
    emit("players", detail={"audience": "players"})
    emit("servers", detail={"audience": "server"})
    emit("noise", type="noisy"), emit("own", detector="card-fraud")
    assert sorted(tailed(deployment)) == ["noise", "own", "players", "servers"]
    assert tailed(deployment, "--audience", "server") == ["servers"]
    exclusions = ("--exclude-type", "noisy", "--exclude-detector", "card-fraud")
    deployment.run(*ONCE, "--audience", "players,server", *exclusions, check=True)
    assert receiver.ids == ["players", "servers"]


def test_tail_notices_a_detector_that_appears(deployment, emit):
    emit("old", reason="Before it started.")
    tail = deployment.spawn("tail")
    tail.wait_for("following")
    emit("a", reason="First."), tail.wait_for("First.")
    emit("b", detector="card-fraud"), tail.wait_for("card-fraud/k")
    emit("c", reason="Last."), tail.wait_for("Last.")
    assert len(tail.stdout.splitlines()) == 3


@pytest.mark.parametrize(("count", "pause"), [(10, 0.5), (5_000, 5), (100_000, 30)])
async def test_the_pause_between_listings_goes_by_the_number_of_topics_and_not_by_a_slow_answer(
    monkeypatch, count, pause
):
    pauses, sleep = [], asyncio.sleep

    async def list_slowly(_cluster):
        await sleep(0.05)
        return {f"topic-{n}" for n in range(count)}

    async def note_pause(seconds):
        pauses.append(seconds)

    monkeypatch.setattr(selection, "list_topics", list_slowly)
    monkeypatch.setattr(asyncio, "sleep", note_pause)
    listings = selection.Selection(Cluster(Settings()), AlertFilter()).watch_topics()
    await anext(listings), await anext(listings)
    assert pauses == [pause]


def test_max_age_leaves_out_history_but_not_the_end_of_a_case_that_was_sent(
    deployment, receiver, emit
):
    now = format_time(time.time())
    emit("history"), emit("news", time=now)
    emit("old-case", status="open"), emit("new-case", status="open", time=now)
    for case in ("old-case", "new-case"):
        emit(f"end-of-{case}", status="resolved", case_id=case)
    assert "3 too old" in deployment.run(*ONCE, "--max-age", "1h", check=True).stderr
    assert receiver.ids == ["news", "new-case", "end-of-new-case"]


def test_a_backlog_gives_the_notice_and_then_only_what_came_after_it(deployment, receiver, emit):
    critical = {"detector": "finance", "severity": "critical"}
    emit(*(f"erased-{n}" for n in range(300)), cause=1, **critical)
    emit("someone-elses", key="other", cause=2, **critical)
    emit("after-coming-back", cause=4, **critical)
    emit("notice", cause=3, **FORGOTTEN)
    narrow = ("--kind", "conflict", "--type", "made_up", "--min-severity", "critical")
    deployment.run(*ONCE, "--detector", "finance", *narrow, check=True)
    deployment.run(*ONCE, "--detector", "finance", *narrow, check=True)
    for given in (receiver.ids, tailed(deployment)):
        given.remove("someone-elses")
        assert given == ["notice", "after-coming-back"]


def test_an_erasure_overtakes_the_alerts_that_wait_for_a_webhook(deployment, receiver, emit):
    emit("in-flight", "queued", detector="finance", cause=1), emit(**FORGOTTEN)
    receiver.script.append(STALL)
    start(deployment, "--from-start", "--detector", "finance", "--key", "k")
    wait_until(lambda: receiver.requests)
    emit("about-a-stranger", key="other", cause=2, **FORGOTTEN)
    emit("notice", cause=3, **FORGOTTEN)
    receiver.go_on.set()
    wait_until(lambda: "notice" in receiver.ids)
    assert [each.headers["webhook-id"] for each in receiver.requests] == ["in-flight", "notice"]


def test_a_workers_erasure_holds_wherever_the_events_were_published(deployment, rdkafka, receiver):
    start_worker(deployment, "finance")
    users = [f"u{n}" for n in range(20)]
    days = [("2026-02-01", {"facts": {"income": 9_000}}), ("2026-02-02", {"facts": {"income": 0}})]
    events = [person(user, time=day, **fields) for day, fields in days for user in users]
    events += [person(user, time="2026-02-03", forget=True) for user in users[::2]]
    rdkafka.produce(deployment.topic("user-states"), events, partition=0)
    Audit(deployment, ["finance"]).wait_drained()
    deployment.run(*ONCE, "--detector", "finance", "--min-severity", "critical", check=True)
    sent = [request.json for request in receiver.requests]
    assert {each["key"] for each in sent if each["type"] == "user_forgotten"} == {*users[::2]}
    assert {each["key"] for each in sent if each["type"] != "user_forgotten"} == {*users[1::2]}


def test_the_later_of_two_erasures_counts_after_partitions_are_added(deployment, rdkafka, emit):
    rdkafka.create_topic(topic := deployment.topic("finance.notices"), 2)
    for cause, partition in ((1, 1), (3, 0)):
        notice, headers = alert(f"notice-{cause}", **FORGOTTEN), {"cause_offset": str(cause)}
        headers["cause_partition"] = "0"
        rdkafka.produce(topic, [("k", json.dumps(notice))], partition=partition, headers=headers)
    emit("between", detector="finance", cause=2)
    assert tailed(deployment, "--kind", "conflict") == []
