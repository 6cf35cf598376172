"""JSON Schema for the events and alerts, and AsyncAPI for the topics, made from the types."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import msgspec

from crosswire.agents.rulebook import Rulebook
from crosswire.schemas.alerts import Alert
from crosswire.schemas.dead_letters import DeadLetter
from crosswire.schemas.kinds import record_types
from crosswire.schemas.streams import Stream
from crosswire.streams.settings import Settings

Json = dict[str, Any]

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_ALERT_HEADERS = ("ce_specversion", "ce_id", "ce_type", "ce_source", "ce_time", "content-type")
_CAUSE_HEADERS = ("cause_partition", "cause_offset")


def schema_names(rulebook: Rulebook) -> list[str]:
    return [*(stream.name for stream in rulebook.streams.values()), "alert", "dead-letter"]


def json_schema(rulebook: Rulebook, name: str | None = None) -> Json:
    """Return the JSON Schema for one of `schema_names` or, with no name, one that accepts any."""
    place = "#/$defs/"
    definitions = _definitions(rulebook, place)
    names = schema_names(rulebook)
    root = definitions[name] if name else {"anyOf": [{"$ref": place + each} for each in names]}
    used = set(_references(root, definitions))
    kept = {each: schema for each, schema in definitions.items() if each in used}
    return {"$schema": _DIALECT, "title": f"crosswire {name or 'records'}", **root, "$defs": kept}


def asyncapi(settings: Settings, rulebook: Rulebook) -> Json:
    """Describe the topics as the workers see them: they receive events and send the rest."""
    channels: Json = {}
    operations: Json = {}
    for stream in rulebook.streams.values():
        for topic, action, message in _topics(settings, stream):
            name = topic.removeprefix(f"{settings.prefix}.").replace(".", "-")
            channel = channels.setdefault(name, {"address": topic, "messages": {}})
            channel["messages"][message["name"]] = message
            operations[f"{action}-{name}"] = {
                "action": action,
                "channel": {"$ref": f"#/channels/{name}"},
            }
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "crosswire",
            "version": version("crosswire"),
            "description": "Subscribers must read with isolation.level=read_committed.",
        },
        "defaultContentType": "application/json",
        "servers": {"kafka": {"host": settings.broker.split(",")[0].strip(), "protocol": "kafka"}},
        "channels": channels,
        "operations": operations,
        "components": {"schemas": _definitions(rulebook, "#/components/schemas/")},
    }


def _topics(settings: Settings, stream: Stream) -> Iterator[tuple[str, str, Json]]:
    topics = settings.topics(stream)
    key = {"kafka": {"key": {"type": "string", "description": f"the {stream.key_field}"}}}
    names = (*_ALERT_HEADERS, *_CAUSE_HEADERS, *["cause_topic"] * bool(stream.source_topic))
    headers = {
        "type": "object",
        "properties": {name: {"type": "string"} for name in names},
        "required": list(_ALERT_HEADERS),
    }
    yield topics.input, "receive", _message(stream.name) | {"bindings": key}
    if stream.source_topic:
        yield stream.source_topic, "receive", _message(stream.name)
    for topic in topics.alerts.values():
        alert = _message(f"{stream.detector}-alert")
        yield topic, "send", alert | {"bindings": key, "headers": headers}
    yield topics.dead_letters, "send", _message("dead-letter")


def _message(schema: str) -> Json:
    return {"name": schema, "payload": {"$ref": f"#/components/schemas/{schema}"}}


def _definitions(rulebook: Rulebook, place: str) -> Json:
    details = {name: rulebook.detector_class(name).detail_types for name in rulebook.streams}
    records = {
        name: record_types(rulebook.detector_class(name).record_type) for name in rulebook.streams
    }
    message_types = [Alert, DeadLetter]
    message_types += [
        each for name in rulebook.streams for each in (*records[name], *details[name])
    ]
    references, definitions = msgspec.json.schema_components(
        message_types, ref_template=place + "{name}"
    )
    reference = dict(zip(message_types, references, strict=True))
    for name, stream in rulebook.streams.items():
        definitions[stream.name] = {"anyOf": [reference[each] for each in records[name]]}
        own = {
            "detector": {"const": name},
            "detail": {"anyOf": [*map(reference.get, details[name])]},
        }
        definitions[f"{name}-alert"] = {"allOf": [reference[Alert], {"properties": own}]}
    definitions["alert"] = {
        "oneOf": [{"$ref": f"{place}{name}-alert"} for name in rulebook.streams]
    }
    definitions["dead-letter"] = {"allOf": [reference[DeadLetter]]}
    return definitions


def _references(schema: object, definitions: Json) -> Iterator[str]:
    """The names of the definitions that a schema needs. No type contains itself."""
    if isinstance(schema, dict):
        if isinstance(schema.get("$ref"), str):
            yield (name := schema["$ref"].rpartition("/")[2])
            yield from _references(definitions[name], definitions)
        schema = list(schema.values())
    if isinstance(schema, list):
        for member in schema:
            yield from _references(member, definitions)
