"""Bytewax: at least once, with its Kafka connectors and its recovery snapshots."""

import signal
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import bytewax.operators as op
from bytewax.connectors.kafka import KafkaSink, KafkaSinkMessage, KafkaSource
from bytewax.dataflow import Dataflow
from bytewax.inputs import StatefulSourcePartition
from bytewax.recovery import RecoveryConfig, init_db_dir
from bytewax.run import cli_main
from confluent_kafka import Consumer, TopicPartition

from benchmarks.peers.by_hand import JOBS, SILENCE_SECONDS, Job, gone_quiet
from benchmarks.peers.common import LIBRDKAFKA_CONSUMER, LIBRDKAFKA_PRODUCER, PeerProcessor
from benchmarks.peers.plan import Plan
from crosswire.cli.gc_tuning import tune_gc

_BATCH = 10_000
_SILENCE = timedelta(seconds=SILENCE_SECONDS)
# The end of the input brings a snapshot of every key, so any earlier one would be paid for twice.
_SNAPSHOT_INTERVAL = timedelta(hours=1)


class _Source(KafkaSource):
    """Ends after the plan's last event, and tells the group how far it has come.

    Bytewax keeps its offsets in its snapshots, and the benchmark can see only the broker.
    """

    def __init__(self, plan: Plan) -> None:
        settings: dict[str, Any] = LIBRDKAFKA_CONSUMER
        super().__init__([plan.broker], [plan.topics.input], add_config=settings, batch_size=_BATCH)
        self.warm_up, self.total = plan.commit_after
        self.taken = 0
        self._topic = plan.topics.input
        self._parts: dict[int, StatefulSourcePartition] = {}
        self._group = Consumer({"bootstrap.servers": plan.broker, "group.id": plan.prefix})

    def build_part(self, step_id: str, for_part: str, resume_state: int | None) -> Any:
        part = super().build_part(step_id, for_part, resume_state)
        self._parts[int(for_part.partition("-")[0])] = part
        return _CountedPart(self, part)

    def commit(self) -> None:
        offsets = [
            TopicPartition(self._topic, number, max(part.snapshot(), 0))
            for number, part in self._parts.items()
        ]
        self._group.commit(offsets=offsets, asynchronous=False)


class _CountedPart(StatefulSourcePartition):
    def __init__(self, source: _Source, part: StatefulSourcePartition) -> None:
        self._source = source
        self._part = part

    def next_batch(self) -> Iterable[Any]:
        source = self._source
        if source.taken == source.total:
            raise StopIteration
        if batch := self._part.next_batch():
            source.taken += len(batch)
            if source.taken == source.warm_up:
                source.commit()
        return batch

    def snapshot(self) -> Any:
        return self._part.snapshot()


def _key_logic(processor: PeerProcessor) -> type[op.StatefulBatchLogic]:
    decode, process, rows = processor.decode, processor.process, processor.rows

    class KeyLogic(op.StatefulBatchLogic):
        """A key's state is its rows, which are copied only for a snapshot."""

        def __init__(self, resumed: tuple[str, dict[str, bytes]] | None) -> None:
            self.key = ""
            if resumed:
                self.key, rows.by_key[self.key] = resumed

        def on_batch(self, values: list[Any]) -> tuple[list[Any], bool]:
            output = []
            for message in values:
                event = decode(message.value)
                if alerts := process(event, rows):
                    output += processor.sendable(alerts, message.partition, message.offset)
            rows.undo_log.clear()
            processor.forwarded.clear()
            self.key = event.key
            return output, not rows.has_key(event.key)

        def snapshot(self) -> tuple[str, dict[str, bytes]]:
            return self.key, rows.by_key[self.key]

    return KeyLogic


def _keyed(messages: list[Any]) -> list[tuple[str, Any]]:
    return [(message.key.decode(), message) for message in messages]


def _for_sink(alerts: list[Any]) -> list[KafkaSinkMessage]:
    return [KafkaSinkMessage(key, raw, topic, headers) for _, (topic, key, raw, headers) in alerts]


def _our_detector(messages: Any, plan: Plan) -> Any:
    events = op.flat_map_batch("key", messages, _keyed)
    alerts = op.stateful_batch("process", events, _key_logic(PeerProcessor(plan)))
    return op.flat_map_batch("wrap", alerts, _for_sink)


def _by_hand(messages: Any, plan: Plan, job: Job) -> Any:
    decode, step, keeps, topic = job.decode, job.step, job.keeps, plan.topics.alerts[job.kind]

    class RuleLogic(op.StatefulBatchLogic):
        def __init__(self, state: Any) -> None:
            self.state = state

        def on_batch(self, values: list[Any]) -> tuple[list[bytes], bool]:
            state, output = self.state, []
            for event in values:
                state, alerts = step(state, event)
                if alerts:
                    output += alerts
            self.state = state
            return output, state is None

        def snapshot(self) -> Any:
            return self.state  # a step never changes a state in place

    class SilenceLogic(RuleLogic):
        """It also reports a silence that no later event ends. A restart forgets its timer."""

        card, due = "", None

        def on_batch(self, values: list[Any]) -> tuple[list[bytes], bool]:
            self.card, self.due = values[0].card, datetime.now(UTC) + _SILENCE
            return RuleLogic.on_batch(self, values)

        def notify_at(self) -> datetime | None:
            return self.due

        def on_notify(self) -> tuple[list[bytes], bool]:
            self.state, self.due = (self.state[0], True), None
            return [gone_quiet(self.card, self.state[0])], False

    def keyed(batch: list[Any]) -> list[tuple[str, Any]]:
        events = [decode(message.value) for message in batch]
        return [(event.card, event) for event in (filter(keeps, events) if keeps else events)]

    def for_sink(alerts: list[Any]) -> list[KafkaSinkMessage]:
        return [KafkaSinkMessage(card.encode(), alert, topic) for card, alert in alerts]

    logic = SilenceLogic if plan.detector == "silence" else RuleLogic
    alerts = op.stateful_batch("rule", op.flat_map_batch("key", messages, keyed), logic)
    return op.flat_map_batch("wrap", alerts, for_sink)


def main(plan: Plan) -> None:
    flow, source = Dataflow("benchmark"), _Source(plan)
    messages, job = op.input("events", flow, source), JOBS.get(plan.detector)
    alerts = _by_hand(messages, plan, job) if job else _our_detector(messages, plan)
    settings: dict[str, Any] = LIBRDKAFKA_PRODUCER
    op.output("alerts", alerts, KafkaSink([plan.broker], None, settings))
    init_db_dir(Path(plan.folder), 1)
    recovery = RecoveryConfig(Path(plan.folder), timedelta(0))
    tune_gc()
    cli_main(flow, epoch_interval=_SNAPSHOT_INTERVAL, recovery_config=recovery)
    source.commit()  # only now is the last snapshot written
    signal.pause()


if __name__ == "__main__":
    main(Plan.given())
