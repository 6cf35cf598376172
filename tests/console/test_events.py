import gzip
import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from crosswire.agents.registry import STREAMS
from crosswire.console.api.events import LARGEST_BODY, MOST_CAUSES, split_records
from crosswire.streams.kafka.records import partition_for
from tests.cli.operators.support import NEW_ENTITY, start_worker
from tests.console.support import (
    Console,
    by_id,
    contradiction,
    emergency,
    example,
    forget,
    fresh,
    income,
    replayed,
    rule,
)

A, B = '{"a": 1}', '{"b": "\\n"}'
PRETTY = '{\n  "a": [\n    {"b": 1}\n  ]\n}'


@pytest.mark.parametrize(
    ("body", "records"),
    [
        (A, [A]),
        (f"[{A}, {B}]", [A, B]),
        ("[]", []),
        (f'[{{"a": NaN}}, {B}]', ['{"a": null}', B]),
        (f"{A}\n{B}\n", [A, B]),
        (f"\ufeff{A}\r\n\r\n{B}", [A, B]),
        (f"{A}{B}", [A, B]),  # what `curl -d @file` makes of JSON Lines
        (f"{PRETTY}\n{A}", [PRETTY, A]),
        (f"{A}\nnonsense\n{B}", [A, "nonsense", B]),
        (f'{{"a": \n{B}', ['{"a": ', B]),
        (PRETTY[:-2], [PRETTY[:-2]]),
        (f"[\n{A},\n{B}", [f"[\n{A},\n{B}"]),
        ("", [""]),
        ("[" * 100_000, ["[" * 100_000]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_body_is_split_into_its_records(body, records):
    assert [bytes(each).decode() for each in split_records(body.encode())] == records


@pytest.mark.parametrize("detector", STREAMS)
def test_waiting_gives_each_event_the_alerts_that_replay_gives(console, detector):
    events = example(detector, fresh("key"))
    raised = [alert for event in events for alert in console.alerts_for(event)]
    assert raised
    assert by_id(raised) == by_id(replayed(events))


def test_a_batch_of_mixed_streams_gives_all_its_alerts(console):
    events = [event for detector in STREAMS for event in example(detector, fresh("key"))]
    assert by_id(console.alerts_for("\n".join(map(json.dumps, events)))) == by_id(replayed(events))


def test_overlapping_requests_each_get_only_their_own_alerts(console):
    def converse(user):
        events = [income(user, amount, day) for day, amount in enumerate((9, 8, 8, 0), 1)]
        return [alert for event in events for alert in console.alerts_for(event)], replayed(events)

    with ThreadPoolExecutor(16) as pool:
        for raised, expected in pool.map(converse, [fresh("user") for _ in range(32)]):
            assert raised == expected


def test_a_retry_gets_the_first_verdict_until_the_person_is_forgotten(console):
    user = fresh("user")
    events = [each | {"id": f"e{n}"} for n, each in enumerate(emergency(user))]
    first = console.alerts_for(events)
    assert console.alerts_for(events) == console.alerts_for(events[-1]) == first != []
    console.alerts_for(forget(user, 3))
    assert console.alerts_for(events) == []


def test_another_producers_open_transaction_delays_no_verdict(console, rdkafka):
    user = fresh("user")
    bystander = rdkafka.producer({"transactional.id": user})
    bystander.init_transactions()
    bystander.begin_transaction()
    for topic in map(console.deployment.topic, ("user-states", "finance.conflicts")):
        bystander.produce(topic, b"{}", partition=1 - partition_for(user.encode(), 2))
    bystander.flush()
    try:
        first, retry = (console.alerts_for(emergency(user)) for _ in range(2))
    finally:
        bystander.abort_transaction()
    assert by_id(first) == by_id(retry) == by_id(replayed(emergency(user))) != []


def test_an_open_transaction_on_the_events_own_partition_is_named_as_the_cause(console, rdkafka):
    user, topic = fresh("user"), console.deployment.topic("user-states")
    bystander, home = rdkafka.producer({"transactional.id": user}), partition_for(user.encode(), 2)
    bystander.init_transactions()
    bystander.begin_transaction()
    bystander.produce(topic, b"{}", partition=home)
    bystander.flush()
    try:
        answer = console.post(emergency(user), wait="true", timeout=0.1)
    finally:
        bystander.abort_transaction()
    assert answer.status == 504
    assert f"a transaction open on {topic}[{home}]" in answer.json["error"]
    assert by_id(console.alerts_for(emergency(user))) == by_id(replayed(emergency(user))) != []


def test_a_batch_that_ends_in_a_forget_gives_only_the_notice(console):
    user = fresh("user")
    alerts = console.alerts_for([*emergency(user), forget(user, 3)])
    assert [alert["type"] for alert in alerts] == ["user_forgotten"]


def test_without_waiting_kafka_has_the_events_as_sent(console, rdkafka):
    line = json.dumps({**income(fresh("user"), 1), "unknown": "é"}).encode()
    answer = console.post(gzip.compress(line), {"Content-Encoding": "gzip"})
    assert (answer.status, answer.json) == (202, {"accepted": 1})
    assert line in [each.value() for each in rdkafka.read(console.deployment.topic("user-states"))]


def test_one_malformed_event_sends_none_and_each_cause_is_given(console, rdkafka):
    user = fresh("user")
    answer = console.post([income(user, 1), {**income(user, 2), "time": "soon"}, 7, {"x": 1}])
    assert (answer.status, answer.json["accepted"]) == (422, 0)
    causes = [(each["index"], each["field"], each["got"]) for each in answer.json["refused"]]
    assert causes == [(1, "time", '"soon"'), (2, "record", "7"), (3, "record", "none of them")]
    sent = rdkafka.read(console.deployment.topic("user-states"))
    assert user.encode() not in [each.key() for each in sent]


@pytest.mark.parametrize("body", [b"", b"\xff\xfe{\x00", b'[{"user": "\xff"}]', b"{" * 5_000])
def test_what_is_not_json_is_refused_with_a_cause(console, body):
    answer = console.post(body)
    assert answer.status == 422
    assert answer.json["refused"][0]["reason"]


def test_the_number_of_reported_causes_is_bounded(console):
    assert len(console.post("1\n" * 50_000).json["refused"]) == MOST_CAUSES


def test_the_stream_parameter_chooses_the_detector(console):
    answer = console.post({"time": "2026-03-01", "text": "Use tabs"}, stream="Constraints")
    assert answer.json["refused"][0]["field"] == "project"


def test_a_body_past_the_limit_is_refused_by_its_length_or_once_unpacked(console):
    declared = console.post(None, {"Content-Length": str(LARGEST_BODY + 1)})
    packed = console.post(gzip.compress(b" " * 2 * LARGEST_BODY), {"Content-Encoding": "gzip"})
    assert (declared.status, packed.status) == (413, 413)
    assert "5,000,000 bytes" in packed.json["error"]
    assert console.post("[]".ljust(LARGEST_BODY)).status == 202


def test_a_refusal_by_the_detector_cannot_be_taken_for_no_conflict(console):
    project = fresh("project")
    retraction = {**rule(project, "r", ""), "kind": "retract", "constraint": "absent"}
    answer = console.post([*contradiction(project), retraction], wait="true", timeout=60)
    assert answer.status == 409
    assert "alerts" not in answer.json
    assert [(each["index"], each["field"]) for each in answer.json["refused"]] == [
        (2, "constraint")
    ]
    assert answer.json["other_alerts"] == replayed(contradiction(project))


def test_a_debezium_delete_is_passed_over_and_keeps_its_index(console):
    delete = {"op": "d", "before": {"project": "p"}, "after": None}
    assert console.post(delete, wait="true").json == {"alerts": []}
    retraction = {**rule(fresh("project"), "r", ""), "kind": "retract", "constraint": "absent"}
    answer = console.post([delete, retraction], wait="true", timeout=60)
    assert (answer.status, answer.json["refused"][0]["index"]) == (409, 1)


def test_with_no_worker_the_events_are_accepted_but_not_processed(own):
    answer = Console(own).ready().post(contradiction("shop"), wait="true", timeout=0.2)
    assert answer.status == 504
    assert "accepted but not yet processed" in answer.json["error"]
    assert answer.json | {"error": ""} == {"error": "", "accepted": 2, "unjudged": [0, 1]}


def test_an_event_waits_for_each_detector_that_reads_its_topic(own, tmp_path, rdkafka):
    topic, rule = fresh("payments"), 'rules.r = { type = "match", where.via = "web" }'
    tables = (f'[detectors.{key}]\ntopic = "{topic}"\nkey = "{key}"\n{rule}\n' for key in "ab")
    (rules := tmp_path / "rules.toml").write_text("".join(tables))
    rdkafka.create_topic(topic)
    console, event = Console(own, "--rules", rules).ready(), {"time": "2026-03-02", "via": "web"}
    assert console.post(event | {"a": 1, "b": 2}).json == {"accepted": 1}
    start_worker(own, "b", "--rules", rules)
    answer = console.post(event | {"a": 3, "b": 4}, wait="true", timeout=1).json
    assert (answer["accepted"], answer["unjudged"]) == (1, [0])
    start_worker(own, "a", "--rules", rules)
    answer = console.post(event | {"a": 5, "b": 6}, wait="true", timeout=60).json
    assert [alert["key"] for alert in answer["alerts"]] == ["5", "6"]


@pytest.mark.parametrize("query", [{"wait": "maybe"}, {"wiat": "true"}, {"timeout": "nan"}])
def test_a_misspelled_parameter_is_refused(console, query):
    answer = console.post(income(fresh("user"), 1), **query)
    assert answer.status == 400
    assert next(iter(query)) in answer.json["error"]


def test_sighup_takes_up_new_rules_and_keeps_the_old_ones_if_they_are_bad(own, tmp_path):
    (rules := tmp_path / "rules.toml").write_text("")
    console = Console(own, "--rules", rules).ready()
    event = {"match": "m", "time": "2026-03-01", "kind": "match_started", "entity": "Yurei"}
    assert console.post(event).status == 422
    for text, logged in [(NEW_ENTITY, "rules reloaded"), ("[hunts", "rules refused")]:
        rules.write_text(text)
        console.process.send_signal(signal.SIGHUP)
        console.process.wait_for(logged)
        assert console.post(event).status == 202
