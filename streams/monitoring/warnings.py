"""What is wrong with a deployment although its lag may be fine, each with its cause and cure."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import astuple

from crosswire.streams.monitoring.inputs import Inputs
from crosswire.streams.state.progress import RecentCounts

_FEWEST_RECORDS = 100
_LATE_SHARE, _MOVED_SHARE = 0.1, 0.25


def find_warnings(detectors: Sequence[Inputs]) -> Iterator[str]:
    """Yield whatever can make alerts wrong or missing, or is not what an operator intended."""
    yield from _rules_that_differ(detectors)
    for inputs in detectors:
        for find in (_missing_topics, _losses, _resets, _disorder):
            yield from find(inputs)


def find_advice(detectors: Sequence[Inputs]) -> Iterator[str]:
    """Yield the warnings about things that cost time and lose nothing."""
    for inputs in detectors:
        if _is_much_moved(recent := _recent(inputs)) and not _is_mostly_keyless(recent):
            yield (
                f"{_moved(inputs, recent)}: their producer does not hash keys as Kafka's Java "
                "client does. That loses nothing, but costs time. With librdkafka, set "
                "partitioner=murmur2_random"
            )


def _rules_that_differ(detectors: Sequence[Inputs]) -> Iterator[str]:
    affected = defaultdict(list)
    for inputs in detectors:
        versions = {note.rules_version for note in inputs.current_notes().values()}
        if len(versions) > 1:
            affected[", ".join(sorted(versions))].append(inputs.stream.detector)
    for listed, names in affected.items():
        yield (
            f"the workers' rules differ for {', '.join(names)} ({listed}), so a key's alerts "
            "depend on which worker processes it. Give them one rules file and send each SIGHUP"
        )


def _missing_topics(inputs: Inputs) -> Iterator[str]:
    detector, topics, source = inputs.stream.detector, inputs.topics, inputs.source_topic
    if inputs.of(topics.dead_letters) and not inputs.of(topics.input):
        yield f"{topics.input} does not exist, so the {detector} detector cannot run"
    elif source and inputs.notes and not inputs.of(source):
        yield (
            f"the lag of {detector} leaves out {source}, which is missing or which this user may "
            "not describe"
        )


def _losses(inputs: Inputs) -> Iterator[str]:
    for source, offset in sorted(inputs.committed.items()):
        note, lost = inputs.notes[source], inputs.retained[source].start - offset
        if lost > 0 and note.worker and (offset or not note.fault):
            yield (
                f"retention deleted at most {lost:,} events from {source} before they were "
                "processed. To go on, run a worker once with --skip-lost-events"
            )


def _resets(inputs: Inputs) -> Iterator[str]:
    if any(not note.worker or note.reset_at for note in inputs.notes.values()):
        yield (
            f"somebody has reset the offsets of {inputs.stream.detector}, which has no effect: "
            "workers resume from the positions that are stored with their state. To process "
            "events again, publish them under a new --prefix"
        )


def _disorder(inputs: Inputs) -> Iterator[str]:
    recent = _recent(inputs)
    if _is_much_moved(recent) and _is_mostly_keyless(recent):
        yield (
            f"{_moved(inputs, recent)}: they have no Kafka key, or another than their event's, so "
            "Kafka does not keep their order. Give each record its event's key"
        )
    if recent.read >= _FEWEST_RECORDS and recent.late >= _LATE_SHARE * recent.read:
        cause = (
            "Give each record its event's key, so that Kafka keeps their order"
            if recent.keyless >= recent.late
            else "Check that producers send each key's events in order, and that their clocks agree"
        )
        yield (
            f"{recent.late / recent.read:.0%} of the latest events of {inputs.stream.detector} "
            "were late (older than an earlier event of their key), and may have missed alerts. "
            f"{cause}"
        )


def _recent(inputs: Inputs) -> RecentCounts:
    """Add up the counts of a detector's tasks."""
    tasks = [astuple(note.recent) for note in inputs.notes.values() if note.recent]
    return RecentCounts(*map(sum, zip(*tasks, strict=True)))


def _is_much_moved(recent: RecentCounts) -> bool:
    return recent.read >= _FEWEST_RECORDS and recent.moved >= _MOVED_SHARE * recent.read


def _is_mostly_keyless(recent: RecentCounts) -> bool:
    return 2 * recent.keyless > recent.moved


def _moved(inputs: Inputs, recent: RecentCounts) -> str:
    share = min(1, recent.moved / recent.read)
    return f"{share:.0%} of the latest records in {inputs.topics.input} had to be repartitioned"
