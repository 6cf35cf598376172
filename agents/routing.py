"""Tells from a record's names which detector it is for."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache, partial, reduce
from operator import or_
from typing import Any

from crosswire.agents.registry import STREAMS, DetectorClass
from crosswire.agents.rulebook import Rulebook
from crosswire.schemas.envelopes import check_has_event, envelope_of, may_be_envelope
from crosswire.schemas.field_map import FACTS, FieldMap
from crosswire.schemas.members import NULL, Members
from crosswire.schemas.refusal import Refusal

_NAME_SETS_KEPT = 256


class Router:
    """`mapped` and `filled` are the fields that a command's --map and --set name.

    A detector's fields include those that it has under the `old` rules.
    """

    def __init__(
        self,
        rulebook: Rulebook,
        mapped: Mapping[str, str] = {},
        filled: Collection[str] = (),
        old: Rulebook | None = None,
    ) -> None:
        def record_type(detector: str) -> Any:
            return reduce(or_, (each.record_type for each in self._classes(detector)))

        self._rulebooks = [old, rulebook] if old else [rulebook]
        self.maps = {
            name: FieldMap(stream, partial(record_type, name), mapped)
            for name, stream in rulebook.streams.items()
        }
        self._stated = {*mapped, *filled}
        self._filled = filled
        self._of_object = lru_cache(_NAME_SETS_KEPT)(self.detectors)
        self._at_a_glance = lru_cache(_NAME_SETS_KEPT)(self._if_clear)

    def detectors_of(self, members: Members, otherwise: Sequence[str] = ()) -> Sequence[str]:
        """Return the detectors that take a JSON object, or else `otherwise`, or raise Refusal."""
        if (detectors := self._at_a_glance(*members)) and NULL not in members.values():
            return detectors
        # A table of mixed streams, saved as JSON, has null for the other streams' fields.
        given = tuple(name for name, value in members.items() if value != NULL)
        found = self._of_object(given)
        if envelope := envelope_of(members):
            try:
                check_has_event(members)
                inner = self.detectors_of(envelope.event, () if found else otherwise)
                return self._with_same_topic(inner, found) if found else inner
            except Refusal:
                if not found:  # a key's path may lead into the envelope
                    raise
        return self.checked(found or otherwise, given)

    def detectors(self, names: Sequence[str], is_table: bool = False) -> list[str]:
        """Return the detectors that suit these names best, and the others that read their topic."""
        has = {name: partial(self.has, name, names=names) for name in self.maps}
        streams = {name: each.stream for name, each in self.maps.items()}
        keyed = [name for name, stream in streams.items() if has[name](stream.key_field)]
        hints = {name: stream.hint_field or "" for name, stream in streams.items()}
        found = [n for n, hint in hints.items() if n in keyed or (hint and has[n](hint))]
        stated = [n for n in found if streams[n].key_field.lower() in self._stated]
        found = stated or [n for n in found if hints[n] in self._stated] or found
        if len(found) > 1:
            fitting = [name for name in found if self.maps[name].fits(has[name])]
            takes_facts = any(self.maps[name].takes_facts for name in fitting)
            if is_table and takes_facts and all(name in STREAMS for name in fitting):
                return fitting  # any column could be a fact, so only a user's detector settles it
            firm = [name for name in fitting if not self._fits_only_as_facts(name, has[name])]
            found = [n for n in firm if n in keyed] or firm or [n for n in found if n in keyed]
            # A user's key may be a built-in one's too. A field that only the rules name settles it.
            own = [name for name in found if name not in STREAMS]
            taken = {field for name in found if name in STREAMS for field in self.maps[name].kinds}
            if any(has[n](f) for n in own for f in self._fields_in_rules(n) - taken):
                found = own
        able = [name for name, stream in streams.items() if name in keyed or not stream.has_key]
        others = (n for n in able if streams[n].source_topic and self.maps[n].fits(has[n]))
        return found and self._with_same_topic(found, others)

    def has(self, detector: str, field: str, names: Sequence[str]) -> bool:
        return field.lower() in self._filled or self.maps[detector].find(field, names) is not None

    def is_clear(self, detectors: Sequence[str]) -> bool:
        """Whether there is one, or they read the same topic, on which each would get the record."""
        topics = {self.maps[each].stream.source_topic for each in detectors}
        return len(detectors) == 1 or (len(topics) == 1 and None not in topics)

    def checked(self, detectors: Sequence[str], names: Sequence[str]) -> Sequence[str]:
        """Return the detectors that were found for these names, or raise Refusal if in doubt."""
        if self.is_clear(detectors):
            return detectors
        if not detectors:
            wanted = f"a field that names its stream ({', '.join(self.telling_fields())})"
            raise Refusal("record", f"{wanted}, or a stream named by --stream", "none of them")
        streams = [self.maps[each].stream for each in detectors]
        telling = (
            each.key_field if self.has(each.detector, each.key_field, names) else each.hint_field
            for each in streams
        )
        fields = " and ".join(dict.fromkeys(filter(None, telling)))
        got = f"{fields} (as {' and '.join(each.name for each in streams)} have)"
        if STREAMS.keys().isdisjoint(detectors):
            got += "; give them the same `topic` if each is to get it"
        raise Refusal("record", "one stream's fields, or a stream named by --stream", got)

    def telling_fields(self) -> list[str]:
        streams = [each.stream for each in self.maps.values()]
        fields = [each.key_field for each in streams] + [each.hint_field for each in streams]
        return list(dict.fromkeys(filter(None, fields)))

    def _classes(self, detector: str) -> list[DetectorClass]:
        return [e.detector_class(detector) for e in self._rulebooks if detector in e.streams]

    def _fields_in_rules(self, detector: str) -> set[str]:
        return {field for each in self._classes(detector) for field in each.fields_in_rules}

    def _with_same_topic(self, found: Sequence[str], others: Iterable[str]) -> list[str]:
        return [*found, *(n for n in others if n not in found and self.is_clear([*found, n]))]

    def _if_clear(self, *names: str) -> list[str]:
        found = self._of_object(names)
        return found if self.is_clear(found) and not may_be_envelope(names) else []

    def _fits_only_as_facts(self, detector: str, has: Callable[[str], bool]) -> bool:
        """Whether nothing but a key speaks for a detector that can take any column as a fact."""
        fields = self.maps[detector]
        own = (FACTS, "text", "forget", *(f for f in fields.mapped if f not in fields.kinds))
        return fields.takes_facts and not any(map(has, own))
