"""Reads the fields that a declared detector uses from its records, and skips all the others."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from crosswire.agents import Event, Refusal
from crosswire.agents.declared.paths import getter, record_getter, struct_for
from crosswire.agents.declared.values import Fields, normalize, normalize_keeping_text
from crosswire.schemas.decoding import RecordDecoder
from crosswire.schemas.events import LONGEST_NAME, Name, Time, name_of
from crosswire.schemas.times import SPELLINGS, TimeReader


class DeclaredEvent(Event):
    fields: Fields


class EventReader:
    def __init__(
        self, name: str, key: Sequence[str], time: str, id: str | None, paths: Mapping[str, bool]
    ) -> None:
        """`paths` says of each field whether a condition looks at its characters."""
        self._name = name
        types: dict[str, Any] = dict.fromkeys(paths, Any)
        types |= dict.fromkeys([*key, *filter(None, [id])], Name | None) | {time: Time | None}
        self.record_type = struct_for(f"{name}-event", types, required={*key, time})
        self._decode = RecordDecoder[Any](self.record_type).decode
        self._key = [(path, record_getter(path, types[path])) for path in key]
        self._time_field, self._time = time, record_getter(time, types[time])
        self._id = record_getter(id, types[id]) if id else None
        self._fields = [
            (
                path,
                record_getter(path, types[path]),
                normalize_keeping_text if is_text else normalize,
            )
            for path, is_text in paths.items()
        ]

    def reading(self, times: TimeReader) -> Callable[[bytes], DeclaredEvent]:
        """Return the decoder. It is a closure, as that finds all it needs without a look-up."""
        decode, read_time, getters = self._decode, times.read, self._fields
        get_key = self._key[0][1] if len(self._key) == 1 else self._read_key
        get_time, time_field, get_id = self._time, self._time_field, self._id

        def read(raw: bytes) -> DeclaredEvent:
            record = decode(raw)
            key = get_key(record)
            if type(key) is not str or key.isspace():
                key = self._read_key(record)
            if (time := get_time(record)) is None:
                raise Refusal.missing(time_field, SPELLINGS)
            fields = {}
            for path, get, in_normal_form in getters:
                if (value := in_normal_form(get(record))) is not None:
                    fields[path] = value
            id = name_of(get_id(record)) if get_id else ""
            return DeclaredEvent(key, read_time(time, time_field), id, fields)

        return read

    def fields_in(self, record: dict[str, Any]) -> Fields:
        """The slow way to an event's fields, for a record that cannot be read as a whole."""
        found = {path: normal(getter(path)(record)) for path, _, normal in self._fields}
        return {path: value for path, value in found.items() if value is not None}

    def _read_key(self, record: object) -> str:
        parts = []
        for path, get in self._key:
            if not (part := name_of(get(record)).strip()):
                raise Refusal.missing(path, "the event's key")
            parts.append(part)
        if len(parts) < 2:
            return parts[0] if parts else self._name
        key = "/".join(part.replace("\\", "\\\\").replace("/", "\\/") for part in parts)
        if len(key) > LONGEST_NAME:
            raise Refusal.of(self._key[0][0], f"a key of at most {LONGEST_NAME:,} characters", key)
        return key
