"""The metadata that workers add to their offsets and to their group membership, called notes.

No task depends on any of this to resume, since its checkpoint is stored with its state.
"""

from contextlib import suppress

import msgspec

_LONGEST_FAULT = 600  # Kafka refuses an offset's metadata past 4,096 characters


def source_group(prefix: str, detector: str) -> str:
    """Name the group for a detector's offsets in a topic that other detectors may read too."""
    return f"{prefix}.{detector}.source"


class MemberNote(msgspec.Struct):
    """What a worker adds to Faust's JSON when it joins the group."""

    faults: dict[str, str] = {}
    """By detector, why its topics cannot be had. Such a detector has no offset to put a note on."""

    def added_to(self, data: bytes) -> bytes:
        return msgspec.json.encode(msgspec.json.decode(data) | msgspec.structs.asdict(self))

    @classmethod
    def decode(cls, data: bytes) -> "MemberNote":
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(data, type=cls)
        return cls()


class RecentCounts(msgspec.Struct, array_like=True):
    """What became of a task's latest records."""

    read: int = 0
    late: int = 0
    moved: int = 0
    """Repartitioned from the detector's own input, where a producer could have placed them."""
    keyless: int = 0
    """Those of the moved records whose Kafka key was missing, or not their event's key."""


class WorkerNote(msgspec.Struct, omit_defaults=True):
    """The metadata of a committed offset. One that was set by hand has no `worker`."""

    worker: str = ""
    rules_version: str = ""
    tasks: int = 0
    """How many tasks the detector has. It is 0 in the notes of release 0.1."""
    source_topic: str | None = None
    fault: str | None = None
    """Why the task has stopped."""
    reset_at: float | None = None
    """When the task found that somebody had reset its offset."""
    duplicates_before: int | None = None
    """No event from this offset on has been dropped as a duplicate."""
    recent: RecentCounts | None = None
    holding: bool = False
    """The task holds forwarded events. Its offset is one short, so that the group shows a lag."""
    read: int = 0
    """How far the task has read, if its offset stays at a record that it holds for reordering."""
    timestamp: int = 0
    """That of the last record read."""
    merging: bool = False
    """The task sends all records of the source topic to be reordered."""
    draining: bool = False
    """The task has stopped reading this partition until those records have been released."""

    def encode(self) -> str:
        """Return `WORKER RULES_VERSION JSON`. Release 0.1 stored only the first two."""
        fault = self.fault and self.fault[:_LONGEST_FAULT]
        rest = msgspec.structs.replace(self, worker="", rules_version="", fault=fault)
        return f"{self.worker} {self.rules_version} {msgspec.json.encode(rest).decode()}"

    @classmethod
    def decode(cls, text: str) -> "WorkerNote":
        worker, rules_version, rest, *_ = [*text.split(" ", 2), "{}", "{}"]
        with suppress(msgspec.DecodeError):
            if " " in text:
                note = msgspec.json.decode(rest, type=cls)
                return msgspec.structs.replace(note, worker=worker, rules_version=rules_version)
        return cls()
