"""Turns Avro and Protobuf in Confluent's wire format into JSON, by a Schema Registry's schemas."""

import io
import os
import re
import time
from base64 import b64decode
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache, partial
from importlib import import_module
from typing import Any
from uuid import UUID

import msgspec

from crosswire.schemas.cleartext import check_encrypted
from crosswire.schemas.errors import FatalError, UnavailableError
from crosswire.schemas.members import encode
from crosswire.schemas.refusal import Refusal

URL_VARIABLE = "CROSSWIRE_SCHEMA_REGISTRY"
CREDENTIALS_VARIABLE = "CROSSWIRE_SCHEMA_REGISTRY_CREDENTIALS"
_CLEARTEXT_VARIABLE = "CROSSWIRE_SCHEMA_REGISTRY_ALLOW_CLEARTEXT"

RETRY_SECONDS = 3.0
_PATIENCE_SECONDS, _TIMEOUT_SECONDS = 2.0, 10.0
_MOST_SCHEMAS = 10_000
_NO_SUCH_SCHEMA = 40403

SchemaId = int | UUID
Reader = Callable[[io.BytesIO], object]


def as_json(id_or_guid: bytes, data: bytes) -> bytes:
    """Raise Refusal for a bad record, and UnavailableError while the registry cannot tell."""
    schema_id = int.from_bytes(id_or_guid) if len(id_or_guid) == 4 else UUID(bytes=id_or_guid)
    got = f"what seems to be Avro or Protobuf in Confluent's wire format, with schema {schema_id}"
    if not (url := os.environ.get(URL_VARIABLE)):
        raise Refusal("record", "a JSON object", f"{got} (set {URL_VARIABLE} to read it)")
    read = _registry(url, os.environ.get(CREDENTIALS_VARIABLE)).reader(schema_id)
    payload = io.BytesIO(data)
    try:
        value = read(payload)
        if payload.read(1):
            raise ValueError("bytes are left over")
        return encode(value)
    except Exception as error:  # each library has its own for damaged data
        cause = f"other bytes ({type(error).__name__})"
        raise Refusal("record", f"a value that fits schema {schema_id}", cause) from None


class _Registry:
    """A schema is fetched in a thread, so that a slow registry holds up the caller only once."""

    def __init__(self, url: str, credentials: str | None) -> None:
        has_secret = bool(credentials) or "@" in url
        try:
            for each in url.split(","):  # the client takes several, and signs in to all alike
                check_encrypted(URL_VARIABLE, each, has_secret, _CLEARTEXT_VARIABLE)
        except FatalError as error:  # the record must wait, and not become a dead letter
            raise UnavailableError(str(error)) from None
        self._name = re.sub(r"(?<=//)[^/]*@", "", url)
        settings: dict[str, Any] = {"url": url, "timeout": _TIMEOUT_SECONDS, "max.retries": 0}
        if credentials:
            settings["basic.auth.user.info"] = credentials
        try:
            from confluent_kafka.schema_registry import SchemaRegistryClient

            self._client: Any = SchemaRegistryClient(settings)
        except ImportError:
            cure = "pip install '.[registry]' in crosswire's clone"
            raise UnavailableError(f"{URL_VARIABLE} needs more packages: {cure}") from None
        except ValueError:
            expected = f"a URL such as https://HOST, and USER:PASSWORD in {CREDENTIALS_VARIABLE}"
            raise UnavailableError(f"{URL_VARIABLE}: expected {expected}") from None
        self._threads = ThreadPoolExecutor(2)
        self._lookups: dict[SchemaId, Future[Reader]] = {}
        self._retry_at: dict[SchemaId, float] = {}

    def reader(self, schema_id: SchemaId) -> Reader:
        lookup = self._lookups.get(schema_id)
        if lookup is None or time.monotonic() >= self._retry_at.get(schema_id, float("inf")):
            if len(self._lookups) >= _MOST_SCHEMAS:
                self._lookups, self._retry_at = {}, {}
            self._retry_at.pop(schema_id, None)
            lookup = self._lookups[schema_id] = self._threads.submit(self._fetch, schema_id)
            wait([lookup], _PATIENCE_SECONDS)
        cause = "it has not answered yet"
        if lookup.done():
            if (error := lookup.exception()) is None:
                return lookup.result()
            self._retry_at.setdefault(schema_id, time.monotonic() + RETRY_SECONDS)
            if isinstance(error, Refusal):
                raise Refusal(*error.args)
            cause = str(error) or type(error).__name__
        raise UnavailableError(f"cannot get schema {schema_id} from {self._name}: {cause}")

    def _fetch(self, schema_id: SchemaId) -> Reader:
        try:
            if isinstance(schema_id, UUID):
                schema = self._client.get_schema_by_guid(str(schema_id), fmt="serialized")
            else:
                schema = self._client.get_schema(schema_id, fmt="serialized")
        except Exception as error:
            if getattr(error, "error_code", None) != _NO_SUCH_SCHEMA:
                raise
            raise Refusal.of("record", f"the id of a schema in {self._name}", schema_id) from None
        if schema.schema_type == "JSON":
            return lambda payload: msgspec.json.decode(payload.read())
        if schema.schema_type == "PROTOBUF" and "{" in schema.schema_str:
            got = f"schema {schema_id} as .proto text, from a registry that ignores that parameter"
            raise Refusal("record", "a Protobuf schema in format=serialized", got)
        schemas = self._with_references("", schema, {})
        try:
            return (_protobuf if schema.schema_type == "PROTOBUF" else _avro)(schemas)
        except ImportError:
            raise
        except Exception as error:
            got = f"schema {schema_id} ({error!r:.200})"
            raise Refusal("record", "a schema that can be read", got) from None

    def _with_references(self, name: str, schema: Any, found: dict[str, str]) -> dict[str, str]:
        """A schema's text by its name, after those of the schemas that it refers to."""
        for each in schema.references or ():
            if each.name not in found:
                version = self._client.get_version(each.subject, each.version, True, "serialized")
                self._with_references(each.name, version.schema, found)
        found[name] = schema.schema_str
        return found


_registry = cache(_Registry)


def _avro(schemas: dict[str, str]) -> Reader:
    from fastavro import parse_schema, schemaless_reader
    from fastavro.schema import expand_schema

    named: dict[str, Any] = {}
    parsed = [parse_schema(msgspec.json.decode(text), named) for text in schemas.values()]
    schema = parse_schema(expand_schema(parsed[-1])) if parsed[1:] else parsed[-1]
    return lambda payload: schemaless_reader(payload, schema, None)


def _protobuf(schemas: dict[str, str]) -> Reader:
    from google.protobuf.descriptor_pb2 import FileDescriptorProto
    from google.protobuf.descriptor_pool import DescriptorPool
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message_factory import GetMessageClass

    pool, added = DescriptorPool(), set[str]()

    def add(name: str) -> Any:
        added.add(name)
        serialized = b64decode(schemas[name]) if name in schemas else _built_in_file(name)
        file = FileDescriptorProto.FromString(serialized)
        file.name = name or "record.proto"
        for dependency in file.dependency:
            if dependency not in added:
                add(dependency)
        pool.Add(file)
        return file

    file = add("")
    # Without the defaults, an amount of 0 would be a missing field.
    as_dict = partial(
        MessageToDict,
        preserving_proto_field_name=True,
        always_print_fields_with_no_presence=True,
        descriptor_pool=pool,
    )

    def read(payload: io.BytesIO) -> object:
        names, messages = [file.package], file.message_type
        for index in [_zigzag(payload) for _ in range(_zigzag(payload))] or [0]:
            names.append(messages[index].name)
            messages = messages[index].nested_type
        message = GetMessageClass(pool.FindMessageTypeByName(".".join(filter(None, names))))
        return as_dict(message.FromString(payload.read()))

    return read


def _built_in_file(name: str) -> bytes:
    """Return a file that every Protobuf library has, which a registry does not list."""
    if not re.fullmatch(r"(google/(protobuf|type)|confluent(/types?)?)/\w+\.proto", name):
        raise LookupError(name)
    module = name.removesuffix(".proto").replace("/", ".") + "_pb2"
    if name.startswith("confluent"):
        module = "confluent_kafka.schema_registry." + module
    serialized: bytes = import_module(module).DESCRIPTOR.serialized_pb
    return serialized


def _zigzag(payload: io.BytesIO) -> int:
    """Read a message index, which Confluent's wire format encodes as Avro does a long."""
    from fastavro import schemaless_reader

    number: Any = schemaless_reader(payload, "long", None)
    return int(number)
