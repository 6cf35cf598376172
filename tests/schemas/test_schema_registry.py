"""What Confluent's own serializers write, read through a stand-in for the registry's REST API."""

import json
import threading
from datetime import UTC, datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

import pytest
from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    header_schema_id_serializer,
)
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
from google.protobuf.timestamp_pb2 import Timestamp

from crosswire.agents import Engine, Refusal
from crosswire.schemas import schema_registry
from crosswire.schemas.envelopes import with_schema_id
from crosswire.schemas.errors import UnavailableError
from tests.agents.test_decoder import on_topic

CONTEXT = SerializationContext("crm", MessageField.VALUE)
ENGINE = Engine({"detectors": {"finance": {"fields": {"savings": "account.balance"}}}})
MOMENT = datetime(2026, 3, 2, 9, 30, tzinfo=UTC)

MONEY = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
ACCOUNT = {"type": "record", "name": "Account", "fields": [{"name": "balance", "type": MONEY}]}
FIELDS = {
    "user": "string",
    "id": ["null", "string"],
    "time": {"type": "long", "logicalType": "timestamp-micros"},
    "account": "Account",
}
PERSON = {
    "type": "record",
    "name": "P",
    "fields": [{"name": n, "type": t} for n, t in FIELDS.items()],
}
PROTO = """
name: "people.proto" package: "crm" syntax: "proto3" dependency: "google/protobuf/timestamp.proto"
message_type { name: "Account" field { name: "balance" number: 1 type: TYPE_INT64 } }
message_type { name: "Person"
  field { name: "user" number: 1 type: TYPE_STRING }
  field { name: "id" number: 2 type: TYPE_STRING }
  field { name: "created_at" number: 3 type_name: ".google.protobuf.Timestamp" }
  field { name: "account" number: 4 type_name: ".crm.Account" } }
"""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        schema = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        entry = schema | {"subject": self.path.split("/")[2], "version": 1, "guid": str(uuid4())}
        self.server.schemas.append(entry | {"id": len(self.server.schemas) + 1})
        self.answer(200, self.server.schemas[-1])

    def do_GET(self):
        _, kind, subject, number, *_ = self.path.partition("?")[0].split("/")
        field, wanted = ("id", number) if kind == "schemas" else ("subject", subject)
        field = "guid" if subject == "guids" else field
        found = [each for each in self.server.schemas if str(each[field]) == wanted]
        if self.server.is_down:
            self.answer(503, {"error_code": 50301, "message": "Down"})
        elif found:
            self.answer(200, found[0])
        else:
            self.answer(404, {"error_code": 40403, "message": "Schema not found"})

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def registry(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.schemas, server.is_down = [], False
        server.client = SchemaRegistryClient({"url": f"http://127.0.0.1:{server.server_port}"})
        url = f"http://ann:hunter2@127.0.0.1:{server.server_port}"
        monkeypatch.setenv(schema_registry.URL_VARIABLE, url)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def avro(registry, context=CONTEXT, settings=None):
    registry.client.register_schema("account", Schema(json.dumps(ACCOUNT), "AVRO"))
    schema = Schema(json.dumps(PERSON), "AVRO", [SchemaReference("Account", "account", 1)])
    person = {"user": "u1", "id": None, "time": MOMENT, "account": {"balance": Decimal("12.50")}}
    return AvroSerializer(registry.client, schema, conf=settings)(person, context)


def event(savings):
    clean = {"user": "u1", "time": MOMENT.isoformat(), "facts": {"savings": savings}}
    return ENGINE.decode(json.dumps(clean).encode(), "finance")


def test_avro_gives_the_event_that_its_json_gives(registry):
    assert ENGINE.decode(avro(registry), "finance") == event(12.5)


def protobuf(registry, context=CONTEXT, settings=None):
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(Timestamp.DESCRIPTOR.file.serialized_pb)
    pool.Add(text_format.Parse(PROTO, descriptor_pb2.FileDescriptorProto()))
    person = message_factory.GetMessageClass(pool.FindMessageTypeByName("crm.Person"))
    sent = person(user="u1", created_at={"seconds": int(MOMENT.timestamp())}, account={})
    return ProtobufSerializer(person, registry.client, settings)(sent, context)


def test_protobuf_gives_the_event_that_its_json_gives_and_keeps_a_zero(registry):
    assert ENGINE.decode_all(protobuf(registry)) == [event(0)]


@pytest.mark.parametrize(("serialize", "savings"), [(avro, 12.5), (protobuf, 0)])
def test_a_schema_can_be_named_in_a_header(registry, serialize, savings):
    context = SerializationContext("crm", MessageField.VALUE, headers := [])
    value = serialize(registry, context, {"schema.id.serializer": header_schema_id_serializer})
    assert on_topic(value, "finance", ENGINE, headers) == event(savings)[1]
    in_a_dead_letter = with_schema_id(value, headers)
    assert ENGINE.decode(in_a_dead_letter, "finance") == event(savings)


def test_a_registry_that_is_away_refuses_nothing_and_is_asked_again(registry, monkeypatch):
    monkeypatch.setattr(schema_registry, "RETRY_SECONDS", 0)
    raw, registry.is_down = avro(registry), True
    with pytest.raises(UnavailableError, match=r"schema 2 from http://127\.0\.0\.1") as away:
        ENGINE.decode(raw, "finance")
    assert "hunter2" not in str(away.value)
    registry.is_down = False
    assert ENGINE.decode(raw, "finance") == event(12.5)
    registry.is_down = True
    assert ENGINE.decode(raw, "finance") == event(12.5)


def test_a_protobuf_schema_that_comes_only_as_text_is_named_as_the_cause(registry):
    registry.client.register_schema("old", Schema("message Empty {}", "PROTOBUF"))
    with pytest.raises(Refusal, match=r"schema 1 as \.proto text"):
        ENGINE.decode(b"\0\0\0\0\1\0", "finance")


def test_an_unknown_schema_or_a_damaged_value_is_refused(registry):
    raw = avro(registry)
    with pytest.raises(Refusal, match=r"the id of a schema in .* got 99"):
        ENGINE.decode(b"\0\0\0\0\x63" + raw[5:], "finance")
    for damaged in (raw[:-1], raw + b"\0"):
        with pytest.raises(Refusal, match="a value that fits schema 2"):
            ENGINE.decode(damaged, "finance")
