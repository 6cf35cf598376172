"""Measures a deployment from the broker alone, so the figures hold when every worker is dead."""

import asyncio
import time
from collections import deque
from collections.abc import Collection, Mapping, Sequence

from crosswire.schemas.streams import Stream
from crosswire.schemas.times import format_time
from crosswire.streams.kafka.admin import Member
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.records import Partition
from crosswire.streams.monitoring.health import (
    HANDOVER_SECONDS,
    VERDICTS,
    Assessment,
    LagSample,
    PartitionSample,
    Verdict,
    assess,
)
from crosswire.streams.monitoring.inputs import Inputs, read_inputs
from crosswire.streams.monitoring.sampling import (
    RangeSample,
    RecordCounter,
    last_written,
    sample_range,
)
from crosswire.streams.monitoring.status import Status, StreamStatus, WorkerStatus
from crosswire.streams.monitoring.warnings import find_advice, find_warnings

_RATE_SECONDS = 5


class LagMonitor:
    """Measures lag, throughput and health. It creates and writes nothing.

    Call `sample` about once a second, one call at a time. None of its requests waits at the broker,
    so its cluster can be shared.
    """

    def __init__(self, cluster: Cluster, streams: Collection[Stream]) -> None:
        self.streams = streams
        """The detectors to measure. They may be changed between two samples."""
        self._cluster = cluster
        self._monitors: dict[str, _StreamMonitor] = {}
        self._dead_letters = RecordCounter(cluster)

    async def sample(self) -> Status:
        cluster, prefix = self._cluster, self._cluster.settings.prefix
        detectors = await read_inputs(cluster, list(self.streams))
        present = {
            each.stream.detector: each
            for each in detectors
            if each.of(each.topics.input) or each.setup_fault
        }
        monitors = self._monitors = {
            name: self._monitors.get(name) or _StreamMonitor(cluster) for name in present
        }
        await asyncio.gather(*(monitors[name].sample(each) for name, each in present.items()))
        dead_letters = await self._dead_letters.count(
            {p: each.retained[p] for each in detectors for p in each.of(each.topics.dead_letters)}
        )
        streams = [monitors[name].status(each, dead_letters) for name, each in present.items()]
        members = detectors[0].group.members if detectors else []
        warnings = [] if streams else [f"there are no topics under the prefix {prefix!r}"]
        warnings += find_warnings(detectors)
        verdicts: list[Verdict] = [each.verdict for each in streams] or ["no worker"]
        verdict = max(verdicts, key=VERDICTS.index)
        return Status(
            time=format_time(time.time()),
            prefix=prefix,
            verdict=verdict,
            is_settled=all(monitor.assessment.is_settled for monitor in monitors.values()),
            lag=sum(stream.lag for stream in streams),
            streams=streams,
            workers=[_worker_status(member, detectors) for member in members],
            warnings=[*warnings, *find_advice(detectors)],
            is_well=verdict == "ok" and not warnings,
        )


class _StreamMonitor:
    """Keeps one stream's recent samples, and works out its status from them."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._sources: list[Partition] = []
        self._samples: deque[LagSample] = deque()
        self._backlogs: dict[Partition, tuple[range, RangeSample]] = {}
        self._last_event_at: float | None = None

    async def sample(self, inputs: Inputs) -> None:
        at, samples, sources = time.monotonic(), self._samples, inputs.partitions
        ends = [inputs.retained[each].stop for each in sources]
        before = [part.end for part in samples[-1].partitions] if samples else []
        if sources != self._sources or sum(ends) < sum(before):  # a topic is new, or has grown
            samples.clear()
        self._sources = sources
        if samples and ends != before and at - samples[-1].at < _RATE_SECONDS:
            self._last_event_at = time.time()
        elif ends != before:
            timestamps = (
                last_written(self._cluster, each, inputs.retained[each]) for each in sources
            )
            self._last_event_at = max(filter(None, await asyncio.gather(*timestamps)), default=None)
        running = inputs.current_notes()
        partitions = await asyncio.gather(
            *(
                self._sample_partition(index, inputs, at, inputs.home_of(each) in running)
                for index, each in enumerate(sources)
            )
        )
        samples.append(LagSample(at, bool(inputs.workers), partitions))
        while len(samples) > 2 and at - samples[1].at >= HANDOVER_SECONDS:
            samples.popleft()
        self.assessment = _fault(inputs) or assess(list(samples))

    def status(self, inputs: Inputs, dead_letters: Mapping[Partition, int]) -> StreamStatus:
        now, own = self._samples[-1], len(inputs.of(inputs.topics.input))
        foreign = slice(own, own + len(inputs.of(inputs.source_topic)))
        waits = [part.waited for part in now.partitions if part.waited is not None]
        # Most of a source topic's records pass through the input too, and must not count twice.
        arriving, processed = self._rates(foreign)
        if not (arriving or processed):
            arriving, processed = self._rates(slice(own))
        gain = (processed or 0) - (arriving or 0)
        lags = [part.lag for part in now.partitions]
        return StreamStatus(
            stream=inputs.stream.name,
            detector=inputs.stream.detector,
            topic=inputs.topics.input,
            verdict=self.assessment.verdict,
            note=self.assessment.note,
            lag=now.lag,
            lag_seconds=_rounded(max(waits, default=None) if now.lag else 0),
            events_per_second=_rounded(arriving),
            judged_per_second=_rounded(processed),
            catch_up_seconds=_rounded(now.lag / gain if gain > 0 else None if now.lag else 0),
            last_event_seconds=_rounded(self._last_event_at and time.time() - self._last_event_at),
            dead_letters=sum(dead_letters[each] for each in inputs.of(inputs.topics.dead_letters)),
            workers=len(inputs.workers),
            partition_lags=lags[:own],
            source_topic=inputs.source_topic,
            source_lags=lags[foreign],
        )

    async def _sample_partition(
        self, index: int, inputs: Inputs, at: float, is_running: bool
    ) -> PartitionSample:
        source = self._sources[index]
        unprocessed = inputs.unprocessed(source)
        sampled, found = self._backlogs.get(source, (None, RangeSample(0)))
        if sampled != unprocessed or found.is_blocked:
            found = await sample_range(self._cluster, source, unprocessed)
            self._backlogs[source] = unprocessed, found
        waited = found.first_at and time.time() - found.first_at
        if waited:  # a producer can give any timestamp, but we know when the record was not there
            for sample in reversed(self._samples):
                if sample.partitions[index].end <= unprocessed.start:
                    waited = min(waited, at - sample.at)
                    break
        name = "" if source.topic == inputs.topics.input else str(source)
        # The offset stands still while the task reads on past a record that it holds.
        read = inputs.notes[source].read if source in inputs.notes else 0
        return PartitionSample(
            max(unprocessed.start, read),
            unprocessed.stop,
            found.records,
            waited,
            not is_running,
            name,
            found.is_blocked,
        )

    def _rates(self, part: slice) -> tuple[float, float] | tuple[None, None]:
        """Return how many offsets arrive each second on some partitions, and how many are done."""
        *earlier, now = self._samples
        if not earlier:
            return None, None
        then = next((each for each in earlier if now.at - each.at <= _RATE_SECONDS), earlier[-1])
        pairs = list(zip(then.partitions[part], now.partitions[part], strict=True))
        return (
            sum(new.end - old.end for old, new in pairs) / (now.at - then.at),
            sum(new.position - old.position for old, new in pairs) / (now.at - then.at),
        )


def _rounded(figure: float | None) -> float | None:
    return None if figure is None else round(max(0.0, figure), 2)


def _fault(inputs: Inputs) -> Assessment | None:
    """Assess a detector by the fault that a worker has reported, if one has."""
    if inputs.setup_fault and not inputs.workers:
        return Assessment("stalled", inputs.setup_fault)
    notes = inputs.current_notes() if inputs.workers else inputs.notes
    fault = next((notes[each].fault for each in sorted(notes) if notes[each].fault), None)
    if not fault:
        return None
    if inputs.workers:
        return Assessment("stalled", fault)
    return Assessment("no worker", f"the last one stopped because {fault}")


def _worker_status(member: Member, detectors: Sequence[Inputs]) -> WorkerStatus:
    versions = {
        inputs.stream.detector: note.rules_version
        for inputs in detectors
        for note in inputs.current_notes().values()
        if note.worker == member.name
    }
    return WorkerStatus(
        name=member.name,
        host=member.host,
        partitions=len(member.partitions),
        rules_version=next(iter(versions.values()), None),
        rules_versions=versions,
    )
