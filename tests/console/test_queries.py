import json
import random
from urllib.parse import quote

import pytest
from prometheus_client.parser import text_string_to_metric_families

from crosswire.agents import Engine
from crosswire.agents.registry import STREAMS
from crosswire.schemas.alerts import KINDS, SEVERITIES
from tests.console.support import (
    by_id,
    contradiction,
    emergency,
    example,
    fresh,
    income,
    still_open,
)
from tests.support import wait_until

DETECTORS = {*STREAMS, "cold-room"}


@pytest.fixture(scope="module")
def examples(shared):
    """Every detector's example under a key of its own: the keys, and the alerts."""
    keys = {detector: fresh("examples") for detector in STREAMS}
    alerts = shared.console.alerts_for(
        [each for d, key in keys.items() for each in example(d, key)]
    )
    shared.console.wait_for(alerts, key=list(keys.values()))
    return keys, alerts


def test_any_filter_at_any_page_size_gives_what_a_scan_would(console, examples):
    keys, alerts = examples
    everything, rng = console.listed(), random.Random(7)
    choices = {
        "detector": list(STREAMS),
        "kind": KINDS,
        "type": sorted({alert["type"] for alert in alerts}),
        "status": ["open", "resolved", "noted"],
        "key": list(keys.values()),
    }
    ours = {alert["id"] for alert in alerts}
    for _ in range(60):
        query = {name: rng.sample(values, 2) for name, values in choices.items()}
        query = dict(rng.sample(sorted(query.items()), rng.randint(0, 3)))
        least = rng.choice(SEVERITIES)
        expected = [
            alert
            for alert in everything
            if all(alert[name] in values for name, values in query.items())
            and SEVERITIES.index(alert["severity"]) >= SEVERITIES.index(least)
        ]
        limit = rng.choice([1, 3, 500] if "key" in query else [40, 500])
        assert console.listed(**query, min_severity=least, limit=limit) == expected, query
    assert ours <= {alert["id"] for alert in everything}


def test_the_newest_come_first(console, examples):
    times = [alert["time"] for alert in console.listed(key=examples[0]["finance"], kind="conflict")]
    assert times == sorted(times, reverse=True) != sorted(times)


def test_filters_are_taken_as_people_type_them(console, examples):
    key = examples[0]["narrative"]
    typed = console.listed(key=key, type="Sharp-Spike, video ready", **{"min-severity": "INFO"})
    assert {alert["type"] for alert in typed} == {"sharp_spike", "video_ready"}


def test_a_search_forgives_case_accents_and_punctuation(console):
    tag = fresh("x")
    ours = console.alerts_for(emergency(f"Zoë/GBP_USD {tag}"))
    others = console.alerts_for([income(f"EUR {tag}", 5), income(f"EUR {tag}", 6, 20)])
    console.wait_for(ours + others, search=tag)
    for typed in ("gbpusd", "GBP", "zoe ", "81234", "81,234 income"):
        found = console.listed(search=f"{tag} {typed}")
        assert found and all(alert in ours for alert in found), typed
    assert console.listed(search=f"{tag} gbp", kind="notice") == []
    assert console.listed(search=tag, since="2026-03-03") == others
    assert by_id(console.listed(search=tag, until="2026-03-20 09:00", limit=1)) == by_id(ours)
    assert console.listed(search=tag, since="2h") == []


def test_an_alert_has_an_address_which_tells_whether_its_case_is_resolved(console, examples):
    keys, alerts = examples
    opened = [alert for alert in alerts if alert["status"] == "open"]
    resolved = {alert["id"] for alert in opened if alert not in still_open(alerts)}
    assert resolved
    for alert in opened:
        expected = {"alert": alert, "acknowledgement": None, "resolved": alert["id"] in resolved}
        assert console.get(f"/v1/alerts/{alert['id']}").json == expected
    assert set(console.get("/v1/alerts", key=list(keys.values())).json["resolved"]) == resolved


def test_the_cases_are_those_opened_and_not_resolved(console, examples):
    keys, alerts = examples
    assert (
        by_id(console.listed("cases", key=list(keys.values()))) == by_id(still_open(alerts)) != []
    )
    assert console.get("/v1/cases").json["complete"]


@pytest.mark.parametrize(
    "query",
    [
        {"detector": "fiance"},
        {"limit": 0},
        {"limit": "x"},
        {"before": "zz"},
        {"severity": "info"},
        {"since": "lately"},
    ],
)
def test_a_bad_parameter_is_named(console, query):
    answer = console.get("/v1/alerts", **query)
    assert answer.status == 400
    assert next(iter(query)) in answer.json["error"]


@pytest.mark.parametrize("detector", STREAMS)
def test_a_keys_state_matches_replay_after_every_event(console, detector):
    engine, key = Engine(), fresh("a/b ü?%")
    for event in example(detector, key):
        console.alerts_for(event)
        engine.feed(event)
        answer = console.get(f"/v1/state/{detector}/{quote(key, safe='')}")
        assert answer.json == json.loads(json.dumps(engine.state(detector, key)))


def test_a_key_that_no_path_can_hold_goes_in_the_query(console):
    console.alerts_for(income("..", 5))
    assert console.get("/v1/state/finance", key="..").json["facts"]["income"]["value"] == 5


def test_no_response_reveals_a_matchs_entity(console, examples):
    key = examples[0]["hunts"]
    entity = example("hunts")[0]["entity"].lower()
    state = console.get(f"/v1/state/hunts/{key}")
    assert state.json["entity_known"]
    assert entity not in (state.text + console.get("/v1/alerts", key=key).text).lower()


@pytest.mark.parametrize(
    "path", ["/v1/state/hunts/absent", "/v1/state/absent/key", "/v1/alerts/absent", "/v2"]
)
def test_what_is_absent_is_a_404_in_json(console, path):
    answer = console.get(path)
    assert answer.status == 404
    assert answer.json["error"]


def test_status_history_and_metrics_show_a_drained_deployment(console):
    def drained():
        status = console.get("/v1/status").json
        return status["verdict"] == "ok" and status["lag"] == 0 and status

    status = wait_until(drained)
    assert {each["detector"] for each in status["streams"]} == DETECTORS
    assert (len(status["workers"]), status["console"]["trouble"]) == (1, None)
    assert set(console.get("/v1/history", seconds=1).json["samples"][0]["lag"]) == DETECTORS
    families = {f.name: f for f in text_string_to_metric_families(console.get("/metrics").text)}
    assert len(families["crosswire_consumergroup_lag"].samples) == 2 * len(DETECTORS)
    assert families["crosswire_console_kafka_up"].samples[0].value == 1


def test_a_stream_gives_new_alerts_and_resumes_after_any_of_them(console):
    key = fresh("live")
    console.alerts_for(contradiction(key))
    with console.stream(key=key) as live:
        alerts = console.alerts_for(example("hunts", key) + example("narrative", key))
        ids, seen = [live.last_id], []
        for _ in alerts:
            seen += live.take(1)
            ids.append(live.last_id)
    assert by_id(seen) == by_id(alerts)
    for count in (0, 1, len(seen) // 2, len(seen) - 1):
        with console.stream(ids[count], key=key) as resumed:
            assert by_id(resumed.take(len(seen) - count)) == by_id(seen[count:])
    with console.stream(ids[-1], key=key) as resumed:
        later = console.alerts_for([income(key, 2), income(key, 3, 2)])
        assert resumed.take(1) == later


@pytest.mark.parametrize("last_id", ["17", "0:ffffffff", "0:-1"])
def test_an_unknown_last_event_id_is_refused(console, last_id):
    answer = console.get("/v1/alerts/stream", {"Last-Event-ID": last_id})
    assert answer.status == 400
    assert "Last-Event-ID" in answer.json["error"]


def test_a_request_for_state_that_names_no_key_says_so(console):
    answer = console.get("/v1/state/hunts")
    assert (answer.status, "expected a key" in answer.json["error"]) == (400, True)
