import json
import re

import msgspec
import pytest
from jsonschema import Draft202012Validator

from crosswire.agents.engine import Engine
from crosswire.agents.registry import STREAMS
from crosswire.schemas.dead_letters import DeadLetter
from crosswire.streams.headers import alert_headers, place_headers
from crosswire.streams.settings import Settings
from tests.readers.support import EXAMPLES, crosswire, parsed


def printed(*args):
    return json.loads(crosswire("schema", *args).stdout)


def validator(*name):
    schema = printed(*name)
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def events_and_alerts(detector):
    (path,) = (each for each in EXAMPLES if each.stem == detector)
    events, engine = parsed(path.read_text(encoding="utf-8")), Engine()
    alerts = [alert for event in events for alert in engine.feed(event)]
    return events, alerts + engine.expire(detector, alerts[0]["key"])


@pytest.mark.parametrize("detector", STREAMS)
def test_real_events_fit_their_streams_schema(detector):
    schema = validator(STREAMS[detector].name)
    for event in events_and_alerts(detector)[0]:
        schema.validate(event)
        assert not schema.is_valid({name: event[name] for name in event if name != "time"})


def test_real_alerts_match_the_schema_and_wrong_ones_do_not():
    alert_schema, any_record = validator("alert"), validator()
    for detector in STREAMS:
        for alert in events_and_alerts(detector)[1]:
            alert_schema.validate(alert)
            any_record.validate(alert)
            assert not alert_schema.is_valid(alert | {"severity": "grave"})
    assert not alert_schema.is_valid(events_and_alerts("narrative")[1][0] | {"detail": {}})


def test_a_dead_letter_matches_its_schema():
    texts = dict.fromkeys(DeadLetter.__struct_fields__, "x") | {"headers": {}}
    letter = DeadLetter(**texts | {"partition": 0, "offset": 1, "length": 1, "original": b"\xff"})
    validator("dead-letter").validate(msgspec.to_builtins(letter))


def test_asyncapi_has_every_public_topic_and_real_records_fit_it():
    document = printed("asyncapi", "--prefix", "acme")
    messages = {
        channel["address"]: next(iter(channel["messages"].values()))
        for channel in document["channels"].values()
    }
    topics = {name: Settings(prefix="acme").topics(stream) for name, stream in STREAMS.items()}
    assert messages.keys() == {
        n for t in topics.values() for n in t.names if n not in (t.changelog, t.forwarded)
    }

    def check(schema, value):
        Draft202012Validator(schema | {"components": document["components"]}).validate(value)

    for detector, names in topics.items():
        events, alerts = events_and_alerts(detector)
        check(messages[names.input]["payload"], events[0])
        message = messages[names.alerts[alerts[0]["kind"]]]
        check(message["payload"], alerts[0])
        headers = dict(alert_headers(alerts[0], place_headers(0, 0)))
        assert headers.keys() == message["headers"]["properties"].keys()
    for path in re.findall(r'"\$ref": "#/(.*?)"', json.dumps(document)):
        *outer, name = path.split("/")
        assert name in (
            document["components"]["schemas"] if len(outer) == 2 else document["channels"]
        )


@pytest.mark.parametrize(
    ("broker", "status"), [("a:65535, [::1]:1,b", 0), ("a:65536", 2), ("a:1,", 2), ("a b", 2)]
)
def test_a_brokers_address_needs_a_host_and_a_port_in_range(broker, status):
    assert crosswire("schema", "asyncapi", "--broker", broker).exit_code == status
