"""How the worker handles single records, good and bad."""

import base64
import json

from crosswire.streams.kafka.records import partition_for
from tests.streams.runtime.support import MURMUR2, at, person, start_worker, values
from tests.support.audit import Audit


def test_bad_records_reach_the_dead_letters_and_those_around_them_are_processed(
    deployment, rdkafka
):
    start_worker(deployment, "narrative", "--partitions", 1)
    good = {"topic": "fed", "time": at(0), "title": "Hawkish Fed fails to stop fund inflows"}
    huge = json.dumps(good | {"rationale": "x" * 1_100_000}).encode()
    wrong = json.dumps(good | {"intensity": 140}).encode()
    later = json.dumps(good | {"title": "Rate hike draws inflows to bonds"})
    records = [json.dumps(good), b"\xff\x00garbage", b"", None, wrong, huge, later]
    options = {"message.max.bytes": 2_000_000}
    rdkafka.produce(deployment.topic("articles"), [("fed", each) for each in records], options)
    assert Audit(deployment, ["narrative"]).check().faults == {}

    letters = values(rdkafka.read(deployment.topic("narrative.dead-letters")))
    assert [(each["offset"], each["field"], each["length"]) for each in letters] == [
        (1, "record", 9),
        (2, "record", 0),
        (3, "record", 0),
        (4, "intensity", len(wrong)),
        (5, "record", len(huge)),
    ]
    assert [each["got"] for each in letters[1:4]] == ["an empty record", "an empty record", "140"]
    assert "100" in letters[3]["expected"]
    assert base64.b64decode(letters[0]["original"]) == b"\xff\x00garbage"
    assert base64.b64decode(letters[4]["original"]) == huge[: 512 * 1024]
    conflicts = values(rdkafka.read(deployment.topic("narrative.conflicts")))
    assert [each["type"] for each in conflicts] == ["tightening_inflow"] * 2


def test_a_header_name_that_is_not_utf8_does_not_stop_the_partition(deployment, rdkafka):
    start_worker(deployment, "finance", "--partitions", 1)
    for minute, codec in enumerate(["none", "gzip"]):
        records = [person("u1", minute, income=100 + minute, note="n" * 200)]
        options = {"compression.type": codec}
        rdkafka.produce(deployment.topic("user-states"), records, options, headers=[(b"\xff", b"")])
    Audit(deployment, ["finance"]).wait_drained()

    [alert] = values(rdkafka.read(deployment.topic("finance.conflicts")))
    assert (alert["detail"]["previous"], alert["detail"]["current"]) == (100, 101)


def test_a_repartitioned_records_alert_has_cloudevents_headers_and_its_origin(deployment, rdkafka):
    start_worker(deployment, "finance")
    elsewhere = 1 - partition_for(b"u1", 2)
    records = [person("u1", n, income=income) for n, income in enumerate([80, 88])]
    rdkafka.produce(deployment.topic("user-states"), records, partition=elsewhere)
    findings = Audit(deployment, ["finance"]).check()
    assert (findings.faults, findings.moved) == ({}, 2)

    [message] = rdkafka.read(deployment.topic("finance.conflicts"))
    assert message.key() == b"u1"
    assert {name: value.decode() for name, value in message.headers()} == {
        "ce_specversion": "1.0",
        "ce_id": json.loads(message.value())["id"],
        "ce_type": "crosswire.finance.value_update",
        "ce_source": "/crosswire/finance",
        "ce_time": at(1),
        "content-type": "application/json",
        "cause_partition": str(elsewhere),
        "cause_offset": "1",
        "judged_offset": "1",
    }


def test_a_record_repartitioned_under_other_rules_is_not_sent_back(deployment, rdkafka):
    start_worker(deployment, "narrative")
    article = json.dumps({"time": at(0), "title": "Hawkish talk draws inflows"})
    assigned = (
        Audit(deployment, ["narrative"])
        .engine.decode(article.encode(), "narrative")[1]
        .key.encode()
    )
    given = next(
        key
        for key in (b"a", b"b", b"c", b"d")
        if partition_for(key, 2) != partition_for(assigned, 2)
    )
    headers = {"moved_key": given, "moved_from_partition": b"0", "moved_from_offset": b"7"}
    rdkafka.produce(deployment.topic("articles"), [(given, article)], MURMUR2, headers=headers)
    Audit(deployment, ["narrative"]).wait_drained()

    records = rdkafka.read(deployment.topic("articles"))
    assert [each.key() for each in records if each.key() != b"#stories"] == [given]
    assert [m.key() for m in rdkafka.read(deployment.topic("narrative.conflicts"))] == [given]


def test_a_forget_leaves_no_fact_in_the_changelogs_latest_records_or_the_log(deployment, rdkafka):
    worker = start_worker(deployment, "finance")
    audit, topic = Audit(deployment, ["finance"]), deployment.topic("user-states")
    facts = [person("u1", 0, hobby="falconry"), person("u1", 1, hobby="falconry", income="lots")]
    rdkafka.produce(topic, [*facts, person("u1", 2, hobby="fencing")], MURMUR2)
    audit.follow()
    assert any(b"fencing" in row for row in audit.table("finance").values())

    forget = json.dumps({"user": "u1", "time": at(3), "forget": True})
    rdkafka.produce(topic, [("u1", forget), *facts], MURMUR2)
    assert audit.check().faults == {}
    [kept] = audit.table("finance").values()
    assert b"fencing" not in kept
    assert b"hobby" not in kept
    assert not any(word in worker.stderr for word in ("falconry", "fencing", "lots"))
