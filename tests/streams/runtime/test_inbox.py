"""Forwarded events between tasks, and stored keys that follow a new spelling."""

import json
import random

import pytest

from crosswire.agents import Engine, Event
from crosswire.streams.kafka.records import partition_for
from crosswire.streams.runtime.inbox import Forwarded, Inbox, encode_batches
from crosswire.streams.state.changelog import Checkpoint, encode_rows
from crosswire.streams.state.keyed_state import StateStore
from tests.agents.narrative.support import article, readings
from tests.support.audit import Audit


def held(times_by_partition):
    rows = StateStore()
    inbox, offset = Inbox(rows), 0
    for partition, times in enumerate(times_by_partition):
        events = [
            Forwarded(0, "", partition, n, Event("k", time, f"{partition}.{n}"))
            for n, time in enumerate(times)
        ]
        for start in range(0, len(events), 3):
            [data] = encode_batches(events[start : start + 3])
            inbox.hold(offset := offset + 1, data, Event)
    return inbox, rows


@pytest.mark.parametrize("seed", range(5))
def test_events_before_a_cut_come_once_and_in_time_order_through_any_restores(seed):
    draw = random.Random(seed)
    times = [sorted(draw.sample(range(n, 1_000, 3), 20)) for n in range(3)]
    inbox, rows = held(times)
    cut, taken = {n: draw.randrange(21) for n in range(3)}, []
    for each in (cut, dict.fromkeys(cut, 20)):
        inbox.release({"": each})
        while inbox.is_releasing:
            taken += [event.time for event in inbox.take_due(4)]
            inbox.save()
            if draw.random() < 0.5:
                (inbox := Inbox(rows)).restore(Event)
    before = sorted(time for n in cut for time in times[n][: cut[n]])
    assert taken == before + sorted(time for n in cut for time in times[n][cut[n] :])
    assert not inbox
    assert rows.by_key == {}


def test_a_full_inbox_lets_its_earliest_events_go():
    inbox, _ = held([range(100, 106), range(6)])
    inbox.release(inbox.oldest_ends(0.5))
    assert [event.time for event in inbox.take_due(99)] == list(range(6))


def test_a_topic_stored_in_capitals_by_another_task_serves_a_backlog(deployment, rdkafka):
    spelling = next(
        each
        for each in ("FED", "ECB", "OIL", "OPEC")
        if partition_for(each.encode(), 2) != partition_for(each.lower().encode(), 2)
    )
    backlog = json.dumps(article(2, 80, topic=spelling))
    first = deployment.spawn("worker", "--detectors", "narrative")  # to create the topics
    first.wait_for("ready")
    first.stop()
    deployment.run("publish", "-", stdin=backlog, check=True)
    earlier = Engine()
    for each in readings(50, 50):
        earlier.feed(each)
    rows = {(spelling, name): data for name, data in earlier.rows["narrative"].by_key["t"].items()}
    producer, changelog = rdkafka.producer({}), deployment.topic("narrative.changelog")
    for key, value, _ in encode_rows(rows | Checkpoint(0, 2).as_changes(), 1):
        producer.produce(changelog, value, key, partition=partition_for(spelling.encode(), 2))
    for number in range(2):  # as a release that knew of no normal keys left it
        producer.produce(changelog, None, b'["","normal keys"]', partition=number)
    assert not producer.flush(10)

    deployment.spawn("worker", "--detectors", "narrative").wait_for("ready")
    Audit(deployment, ["narrative"]).wait_drained()
    alerts = [
        json.loads(m.value()) for m in rdkafka.read(deployment.topic("narrative.escalations"))
    ]
    assert [(each["type"], each["key"]) for each in alerts] == [("sharp_spike", spelling.lower())]
