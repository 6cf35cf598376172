"""Records as real producers write them give the clean record's event, at every door."""

import base64
import json
import random
from types import SimpleNamespace

import pytest

from crosswire.agents import Detector, Engine, Record, Refusal, RulesError
from crosswire.readers.reader import Files
from crosswire.schemas.envelopes import kept_headers
from crosswire.schemas.field_map import FieldMap
from crosswire.schemas.refusal import NoEvent
from tests.readers.support import write
from tests.readers.test_any_bytes import damaged, has_a_cause

ISO, MILLISECONDS = "2026-03-02T09:30:00Z", 1772443800000
UNTIMED = {"topic": "oil", "title": "Brent slips", "rationale": "Stocks grew", "source": "Wire"}
CLEAN = UNTIMED | {"time": ISO}
ENGINE = Engine()


def renamed(**names):
    return {names.get(field, field): value for field, value in CLEAN.items()}


def debezium(row, op="c"):
    source = {"connector": "postgresql", "ts_ms": MILLISECONDS}
    return {"before": None, "after": row, "source": source, "op": op, "ts_ms": MILLISECONDS + 900}


def connect(payload, *fields):
    return {"schema": {"type": "struct", "fields": fields}, "payload": payload}


def cloud_event(**members):
    return {"specversion": "1.0", "type": "news", "source": "/desk", "time": ISO} | members


def as_bytes(record):
    return record if isinstance(record, bytes) else json.dumps(record).encode()


def on_topic(record, detector="narrative", engine=ENGINE, headers=(), timestamp=1_700_000_000_000):
    sent = SimpleNamespace(value=as_bytes(record), headers=headers, timestamp=timestamp)
    return engine.runner(detector).decode_record(sent)


FORMS = {
    "a capital on an optional field": renamed(topic="Topic"),
    "capitals, as Go writes": {field.title(): value for field, value in CLEAN.items()},
    "usual names": renamed(time="@timestamp", title="headline"),
    "one field in capitals": renamed(topic="TOPIC"),
    "a flattened Debezium row": renamed(time="ts_ms") | {"op": "u"},
    "a description": renamed(rationale="description"),
    "a description as well": CLEAN | {"description": "Other", "link": ["no", "text"]},
    "a space after the key": CLEAN | {"topic": "oil "},
    "unset strings, as Go writes them": CLEAN | {"id": "", "intensity": "", "url": ""},
    "NaN": CLEAN | {"intensity": float("nan"), "score": float("-inf"), "note": "NaN"},
    "a source that is an object": CLEAN | {"source": {"id": None, "name": "Wire"}},
    "Avro's unions in JSON": CLEAN | {"time": {"long": MILLISECONDS}, "topic": {"string": "oil"}},
    "a null time beside another name": CLEAN | {"time": None, "ts": "", "created_at": ISO},
    "a row that Debezium has unwrapped": renamed(time="__source_ts_ms") | {"__op": "c"},
    "a schema and a payload of its own": CLEAN | {"schema": "v1", "payload": {"size": 1}},
    "an audit record": CLEAN | {"op": "d", "before": {"title": "Old"}, "after": None},
    "microseconds": CLEAN | {"time": MILLISECONDS * 1000},
    "digits": CLEAN | {"time": 202603020930},
    "Jackson's list": CLEAN | {"time": [2026, 3, 2, 9, 30]},
    "Jackson's Instant": CLEAN | {"time": {"epochSecond": MILLISECONDS // 1000, "nano": 0}},
    "MongoDB's date": CLEAN | {"time": {"$date": {"$numberLong": str(MILLISECONDS)}}},
    "a written time": CLEAN | {"time": "2 March 2026 4:30 am ET"},
    "a date and a time of day": CLEAN | {"date": "2026-03-02", "time": "09:30"},
    "Connect": connect(CLEAN),
    "Debezium": debezium(CLEAN | {"time": ISO}),
    "a Debezium snapshot with no time": debezium(UNTIMED, "r"),
    "a snapshot whose source has no time": debezium(UNTIMED, "r")
    | {"source": {"ts_ms": 0}, "ts_ms": MILLISECONDS},
    "Debezium in Connect": connect(debezium(UNTIMED, "u")),
    "Debezium from MongoDB": debezium(json.dumps(CLEAN)),
    "a CloudEvent": cloud_event(data=UNTIMED),
    "a CloudEvent in base64": cloud_event(data_base64=base64.b64encode(as_bytes(CLEAN)).decode()),
}
ONLY_SENT = {
    "Confluent's frame": b"\0\0\0\1\7" + as_bytes(CLEAN),
    "a byte-order mark": b"\xef\xbb\xbf" + as_bytes(CLEAN),
    "encoded twice": json.dumps(CLEAN),
}


@pytest.mark.parametrize("form", FORMS | ONLY_SENT)
def test_each_form_gives_the_clean_records_event_at_every_door(tmp_path, form):
    raw, clean = as_bytes((FORMS | ONLY_SENT)[form]), ENGINE.decode(as_bytes(CLEAN), "articles")
    assert ENGINE.decode_all(raw) == [ENGINE.decode(raw, "articles")] == [clean]
    assert on_topic(raw) == clean[1]
    if form in FORMS:
        files = Files([str(write(tmp_path, raw))])
        ((stream, rewritten),) = [record for _, records in files for _, record in records]
        assert ENGINE.decode(rewritten, stream) == clean


def test_how_a_record_is_read_does_not_depend_on_the_one_before():
    def read(engine, raw):
        try:
            return engine.runner("narrative").decode(raw)
        except Refusal as refusal:
            return repr(refusal)

    bad = [UNTIMED, debezium(None, "d"), debezium({"title": 1}), b"{", b"[]"]
    for raw in map(as_bytes, [CLEAN, *(FORMS | ONLY_SENT).values(), *bad]):
        read(ENGINE, as_bytes(CLEAN))
        expected = read(ENGINE, raw)
        read(ENGINE, as_bytes(FORMS["a flattened Debezium row"]))
        assert read(ENGINE, raw) == expected


def test_a_record_with_no_time_takes_its_headers_or_else_its_timestamp():
    assert on_topic(UNTIMED, timestamp=MILLISECONDS) == on_topic(CLEAN)
    headers = [("ce_time", ISO.encode()), ("ce_id", b"e1"), ("other", None)]
    assert on_topic(UNTIMED, headers=headers) == on_topic(cloud_event(id="e1", data=UNTIMED))
    assert on_topic(UNTIMED, headers=headers).id == "e1"
    assert on_topic(CLEAN, headers=headers) == on_topic(CLEAN)
    with pytest.raises(Refusal, match=r"time: .* got nothing"):
        on_topic(UNTIMED, timestamp=-1)


def test_a_copy_with_the_kept_headers_is_the_same_event_whenever_it_is_sent():
    copy_of_a_copy = kept_headers(kept_headers([], MILLISECONDS), MILLISECONDS + 5000)
    assert on_topic(UNTIMED, headers=copy_of_a_copy) == on_topic(CLEAN)


@pytest.mark.parametrize(
    "delete", [debezium(None, "d"), connect(debezium(None, "d")), connect(None)]
)
def test_a_debezium_delete_is_no_event(tmp_path, delete):
    with pytest.raises(NoEvent):
        on_topic(delete)
    files = Files([str(write(tmp_path, as_bytes(delete)))])
    assert [record for _, records in files for record in records] == []


@pytest.mark.parametrize(
    ("record", "got"),
    [
        (connect({"time": ISO}), "nothing in a Kafka Connect envelope"),
        (debezium({"title": 5}), "5 in a Debezium change"),
        ({"time": ISO, "story": CLEAN}, 'nothing (map it, if it is "story.title")'),
        (b"\0\0\0\0\7\x06oil", "Avro or Protobuf in Confluent's wire format, with schema 7"),
        (b"Struct{title=a}", "written by StringConverter"),
    ],
)
def test_a_refusal_says_what_the_record_seems_to_be(record, got):
    with pytest.raises(Refusal) as refused:
        on_topic(record)
    assert got in refused.value.got


MAPPED = {"user": "customer.id", "time": "changed", "income": "pay.yearly", "savings": "balance"}
CRM = Engine({"detectors": {"finance": {"topic": "crm", "fields": MAPPED}}})
ROW = {"customer": {"id": 7}, "user": "clerk", "changed": ISO, "pay": {"yearly": 900}}


def test_the_rules_map_fields_and_facts_from_dotted_paths(tmp_path):
    balance = {"field": "balance", "type": "bytes", "parameters": {"scale": "2"}}
    balance["name"] = "org.apache.kafka.connect.data.Decimal"
    after = {"field": "after", "type": "struct", "fields": [balance]}
    record = as_bytes(connect(debezium(ROW | {"balance": "MDk="}), after))
    clean = {"user": "7", "time": ISO, "facts": {"income": 900, "savings": 123.45}}
    expected = on_topic(clean, "finance")
    assert on_topic(record, "finance", CRM) == on_topic(clean, "finance", CRM) == expected
    files = Files([str(write(tmp_path, record))], rules=CRM.rulebook)
    ((_, published),) = [each for _, records in files for _, each in records]
    assert on_topic(published, "finance", CRM) == expected
    assert FieldMap(CRM.rulebook.streams["finance"]).key_of(record) == "7"


def test_connects_schema_tells_a_date_and_a_decimal_of_any_scale():
    day = {"field": "changed", "type": "int32", "name": "io.debezium.time.Date"}
    amount = {"field": "balance", "type": "struct", "name": "io.debezium.data.VariableScaleDecimal"}
    row = {"user": "7", "changed": 20514, "balance": {"scale": 1, "value": "MDk="}}
    clean = {"user": "7", "time": "2026-03-02", "facts": {"savings": 1234.5}}
    assert on_topic(connect(row, day, amount), "finance", CRM) == on_topic(clean, "finance")


def test_a_mapped_field_that_the_detector_lacks_is_a_fault_of_the_rules():
    with pytest.raises(RulesError, match='"titel"; the nearest is "title"'):
        Engine({"detectors": {"narrative": {"fields": {"titel": "head"}}}})


def test_a_path_into_an_envelope_leaves_it_closed():
    rule = {"type": "match", "where": {"op": "d"}}
    engine = Engine({"detectors": {"gone": {"key": "before.id", "rules": {"deleted": rule}}}})
    (alert,) = engine.feed(debezium(None, "d") | {"before": {"id": 4}})
    assert (alert["key"], alert["time"]) == ("4", "2026-03-02T09:30:00.900000Z")


def events_at_each_door(folder, engine, detector, record):
    files = Files([str(write(folder, as_bytes(record)))], rules=engine.rulebook)
    ((_, published),) = [each for _, records in files for _, each in records]
    fed = [event for raw in (published, as_bytes(record)) for _, event in engine.decode_all(raw)]
    return [*fed, on_topic(record, detector, engine)]


def watching(key, field):
    rules = {"moved": {"type": "change", "field": field}}
    return Engine({"detectors": {"own": {"key": key, "rules": rules}}})


@pytest.mark.parametrize("name", ["ShopId", "ShopID", "shopID", "SHOP_ID", "shop-id", "Shop Id"])
def test_a_field_of_two_words_is_found_however_they_are_joined(tmp_path, name):
    record = {"card": "c", "time": ISO, name: "s"}
    events = events_at_each_door(tmp_path, watching("card", "shopId"), "own", record)
    assert [event.fields for event in events] == [{"shopId": "s"}] * 3


@pytest.mark.parametrize(("key", "value"), [("id", "A-1"), ("subject", "orders/1")])
def test_a_cloud_event_is_opened_though_it_has_a_key_and_a_time_itself(tmp_path, key, value):
    record = cloud_event(id="e1", subject="orders/1", data={"id": "A-1", "status": "paid"})
    events = events_at_each_door(tmp_path, watching(key, "status"), "own", record)
    assert [(event.key, event.fields) for event in events] == [(value, {"status": "paid"})] * 3


@pytest.mark.parametrize(
    ("sent", "read"),
    [("1,500.00", 1500), ("1,500,000", 1500000), ("1,500", "1,500"), ({"double": 2.5}, 2.5)],
)
def test_a_declared_rule_reads_grouped_digits_and_avros_unions(tmp_path, sent, read):
    record = {"card": "c", "time": ISO, "amount": sent}
    events = events_at_each_door(tmp_path, watching("card", "amount"), "own", record)
    assert [event.fields for event in events] == [{"amount": read}] * 3


class Reading(Record):
    sensor: str
    unit: str = "C"


class Units(Detector[Reading]):
    name, key = "units", "sensor"

    def process(self, event, ctx):
        pass


def test_a_plugins_optional_field_is_found_under_a_capital(tmp_path):
    record = {"sensor": "s", "time": ISO, "note": 1, "Unit": "F"}
    for event in events_at_each_door(tmp_path, Engine(detectors=[Units]), "units", record):
        assert event.record.unit == "F"
        assert set(event.record.__struct_fields__) == {"sensor", "unit", "time", "id"}


def test_a_damaged_record_is_decoded_or_refused_and_a_batch_changes_nothing():
    rng = random.Random(2)
    seeds = [as_bytes(each) for each in (*FORMS.values(), *ONLY_SENT.values(), connect(ROW))]
    taken = 0
    for _ in range(3000):
        raw = damaged(rng.choice(seeds), rng)
        for engine, detector in ((ENGINE, "narrative"), (CRM, "finance")):
            alone = event = None
            try:
                event = on_topic(raw, detector, engine)
                alone = engine.decode(raw, detector)[1]
                engine.decode_all(raw)
            except Refusal as refusal:
                has_a_cause(refusal)
            assert alone in (None, event)
            taken += event is not None
    assert taken > 300
