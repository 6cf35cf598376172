"""`crosswire repartition`, on a real broker."""

import asyncio
import json
import random
import re
import signal
import time
from itertools import islice

from confluent_kafka import IsolationLevel, TopicPartition
from confluent_kafka.admin import OffsetSpec

from benchmarks.workloads import narrative
from crosswire.agents import Engine
from crosswire.agents.rulebook import Rulebook
from crosswire.schemas.streams import Stream
from crosswire.streams.headers import input_offset_of
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.offsets import end_offsets
from crosswire.streams.kafka.partitioners import PARTITIONERS
from crosswire.streams.kafka.producer import BatchBuilder, Producer
from crosswire.streams.kafka.records import Partition, partition_for
from crosswire.streams.kafka.transaction import TransactionalProducer
from crosswire.streams.rewrite import transaction
from crosswire.streams.rewrite.stored import Changelog, read_stored
from crosswire.streams.settings import Settings
from tests.faults.forks import Fork
from tests.faults.sabotage import REWRITE_STEPS
from tests.streams.rewrite.support import (
    in_order,
    published,
    reading,
    replayed,
    send,
    start_worker,
    use_rules,
)
from tests.streams.runtime.support import person
from tests.support.audit import Audit
from tests.support.waiting import wait_until

AT_ONCE = ("--wait", 0)


def readings(chance, count=300):
    return [reading(f"s{chance.randrange(40)}", chance.randrange(100)) for _ in range(count)]


def wait_for_the_abort(deployment, rdkafka, detector):
    changelog = TopicPartition(deployment.topic(f"{detector}.changelog"), 0)

    def end(isolation):
        latest = {changelog: OffsetSpec.latest()}
        return rdkafka.admin.list_offsets(latest, isolation_level=isolation)[changelog].result()

    wait_until(
        lambda: (
            end(IsolationLevel.READ_COMMITTED).offset == end(IsolationLevel.READ_UNCOMMITTED).offset
        ),
        what="the abort",
    )


def test_with_no_worker_a_kill_holds_readers_up_only_for_the_pause_allowed(deployment, rdkafka):
    use_rules(deployment)
    assert start_worker(deployment, "sensors").stop() == 0
    doomed = Fork(deployment, "die-after-writing", "repartition", "sensors", 3, *AT_ONCE)
    assert doomed.wait(60) == -signal.SIGKILL
    assert 20 <= int(re.search(r"for at most (\d+) s", doomed.stderr)[1]) < 60
    briefly = "repartition", "sensors", 3, *AT_ONCE, "--max-pause", 1
    frozen = Fork(deployment, "freeze-after-writing", *briefly)
    frozen.wait_for("after writing")
    wait_for_the_abort(deployment, rdkafka, "sensors")
    frozen.send_signal(signal.SIGCONT)
    assert frozen.wait(60) == 2
    assert "the 1 s that it was allowed" in frozen.stderr


def test_a_kill_at_each_step_leaves_the_alerts_equal_to_replays(deployment, rdkafka):
    rules, chance = use_rules(deployment), random.Random(1)
    audit = Audit(deployment, ["sensors"], rules)
    worker = start_worker(deployment, "sensors")
    events = send(deployment, rdkafka, readings(chance))
    audit.wait_drained()
    assert worker.stop() == 0
    for step in REWRITE_STEPS:
        events += send(deployment, rdkafka, readings(chance))
        rdkafka.produce(deployment.topic("sensors"), [("s1", "garbage")])
        doomed = Fork(deployment, f"die-after-{step}", "repartition", "sensors", 5, *AT_ONCE)
        assert doomed.wait(60) == -signal.SIGKILL, doomed.transcript()
    again = deployment.run("repartition", "sensors", 5, check=True)
    assert again.stdout == "sensors has 5 tasks already.\n"

    events += send(deployment, rdkafka, readings(chance))
    start_worker(deployment, "sensors").wait_for("ready tasks=5")
    audit.wait_drained()
    engine = Engine(rules)
    assert in_order(published(deployment, rdkafka)) == in_order(replayed(engine, events))
    assert len(rdkafka.read(deployment.topic("sensors.dead-letters"))) == len(REWRITE_STEPS)
    changelog = rdkafka.read(deployment.topic("sensors.changelog"))
    latest = {(m.partition(), *json.loads(m.key())): m.value() for m in changelog}
    assert {place: row[1:] for place, row in latest.items() if row and place[1]} == {
        (partition_for(key.encode(), 5), key, name): data
        for key, rows in engine.rows["sensors"].by_key.items()
        for name, data in rows.items()
    }


def test_running_workers_wait_and_then_share_the_new_tasks_and_their_timers(deployment, rdkafka):
    silence = '[detectors.sensors.rules.quiet]\ntype = "silence"\nafter = "4s"\n'
    use_rules(deployment, more=silence)
    workers = [start_worker(deployment, "sensors") for _ in range(3)]
    send(deployment, rdkafka, [reading(f"s{n}", 1) for n in range(20)])
    Audit(deployment, ["sensors"], deployment.env["CROSSWIRE_RULES"]).wait_drained()
    arrived_by = time.time() * 1000
    frozen = Fork(deployment, "freeze-after-writing", "repartition", "sensors", 6, *AT_ONCE)
    frozen.wait_for("after writing")
    workers[0].stop()
    workers[0] = Fork(deployment, "none", "worker", "--detectors", "sensors")
    workers[0].wait_for("starting")
    frozen.send_signal(signal.SIGCONT)
    assert frozen.wait(60) == 0, frozen.transcript()

    for worker in workers:
        worker.wait_for("ready tasks=2")
    wait_until(lambda: len(published(deployment, rdkafka)) >= 20, what="the silences")
    assert sorted(each["key"] for each in published(deployment, rdkafka)) == sorted(
        f"s{n}" for n in range(20)
    )
    moved = [m for m in rdkafka.read(deployment.topic("sensors.changelog")) if m.partition() > 1]
    arrivals = [int(dict(m.headers())["arrived"]) for m in moved if m.key().startswith(b'["s')]
    assert arrivals
    assert max(arrivals) <= arrived_by
    shown = deployment.run("status", "--json", "--detector", "sensors", check=True)
    assert json.loads(shown.stdout)["lag"] == 0


def test_a_worker_undoes_a_repartition_that_stands_still(deployment, rdkafka):
    rules, chance = use_rules(deployment), random.Random(2)
    assert start_worker(deployment, "sensors").stop() == 0
    events = send(deployment, rdkafka, readings(chance))
    frozen = Fork(deployment, "freeze-after-writing", "repartition", "sensors", 3, *AT_ONCE)
    frozen.wait_for("after writing")
    worker = start_worker(deployment, "sensors", fault="impatient")
    assert "undoing any repartition" in worker.stderr
    assert "ready tasks=2" in worker.stderr
    frozen.send_signal(signal.SIGCONT)
    assert frozen.wait(60) == 2
    assert "nothing has changed" in frozen.stderr

    unused = deployment.topic("sensors.changelog"), 2

    def is_appended_to():
        return any((m.topic(), m.partition()) == unused for m in rdkafka.read(unused[0]))

    wait_until(is_appended_to, what="the append that lets Kafka compact the aborted rows")
    Audit(deployment, ["sensors"], rules).wait_drained()
    assert in_order(published(deployment, rdkafka)) == in_order(replayed(Engine(rules), events))


def test_a_backlog_that_no_worker_has_seen_raises_the_same_stories(deployment, rdkafka, tmp_path):
    path = tmp_path / "news.jsonl"
    path.write_bytes(b"\n".join(v for _, v in islice(narrative.events(3_000, 20, 1), 3_000)))
    deployment.run("publish", path, check=True)
    ended = Fork(deployment, "terminate-after-locking", "repartition", "narrative", 3, *AT_ONCE)
    assert ended.wait(60) == 130, ended.transcript()
    wait_for_the_abort(deployment, rdkafka, "narrative")
    doomed = Fork(deployment, "die-after-locking", "repartition", "narrative", 3, *AT_ONCE)
    assert doomed.wait(60) == -signal.SIGKILL
    deployment.run("repartition", "narrative", 3, *AT_ONCE, check=True)

    expected = replayed(Engine(), [(None, v) for v in path.read_bytes().split(b"\n")], "articles")
    assert expected
    assert in_order(published(deployment, rdkafka, "narrative")) == in_order(expected)


def test_an_erasure_on_a_new_home_still_follows_the_alerts_from_the_old(deployment, rdkafka):
    audit, worker = Audit(deployment, ["finance"]), start_worker(deployment, "finance")
    user = next(f"u{n}" for n in range(99) if partition_for(b"u%d" % n, 4) > 1)
    facts = [person(user, 0, income=100_000), person(user, 1, income=5)]
    send(deployment, rdkafka, [facts[0]] * 50 + facts, "user-states")
    audit.wait_drained()
    deployment.run("repartition", "finance", 4, *AT_ONCE, check=True)
    worker.wait_for("ready tasks=4")
    forget = json.dumps({"user": user, "time": "2026-03-01T00:00:00Z", "forget": True})
    send(deployment, rdkafka, [(user, forget)], "user-states")
    audit.wait_drained()

    def order_of(kind):
        message = rdkafka.read(deployment.topic(f"finance.{kind}"))[-1]
        return input_offset_of(type("Record", (), {"headers": message.headers()}))

    assert order_of("conflicts") < order_of("notices")


def test_what_cannot_be_done_is_refused_before_any_topic_changes(deployment, rdkafka):
    def refusal(*arguments):
        done = deployment.run("repartition", *arguments)
        assert done.returncode == 2
        return done.stderr

    use_rules(deployment)
    assert "are missing" in refusal("sensors", 4)
    assert start_worker(deployment, "sensors").stop() == 0
    assert "cannot have fewer" in refusal("sensors", 1)
    use_rules(deployment, limit=70)
    assert "the same --rules" in refusal("sensors", 4)
    assert len(rdkafka.topics()[deployment.topic("sensors")].partitions) == 2


def test_it_waits_for_a_producer_that_has_yet_to_find_the_new_partitions(deployment, rdkafka):
    *_, as_sarama = PARTITIONERS
    rules, chance, events = use_rules(deployment), random.Random(3), []
    worker = start_worker(deployment, "sensors")
    producer, topic = rdkafka.producer(), deployment.topic("sensors")

    def send_as_to(partitions, until):
        def is_done():
            for key, value in readings(chance, 10):
                events.append((key, value))
                producer.produce(topic, value, key, as_sarama(key.encode(), partitions))
            producer.flush()
            return until()

        wait_until(is_done, 60)

    moving = deployment.spawn("repartition", "sensors", 5)
    send_as_to(2, until=lambda: "for producers" in moving.stderr)
    assert "Pausing" not in moving.stderr
    producer.list_topics(topic)
    send_as_to(5, until=lambda: "ready tasks=5" in worker.stderr)
    Audit(deployment, ["sensors"], rules).wait_drained()
    assert in_order(published(deployment, rdkafka)) == in_order(replayed(Engine(rules), events))


async def test_heartbeats_go_on_while_any_other_request_waits(deployment, monkeypatch):
    use_rules(deployment)
    assert start_worker(deployment, "sensors").stop() == 0
    monkeypatch.setattr(transaction, "_HEARTBEAT_SECONDS", 0.01)
    settings, stream = (
        Settings(deployment.broker, deployment.prefix),
        Stream("sensors", "sensors", "sensor"),
    )
    changelog = Partition(deployment.topic("sensors.changelog"), 0)
    alerts = Partition(deployment.topic("sensors.conflicts"), 0)
    waited = []

    def wait_for_heartbeats(owner, method, applies):
        original = getattr(owner, method)

        async def held_up(producer, *arguments):
            async def end(**options):
                return (await end_offsets(cluster, [changelog], **options))[changelog]

            if applies(producer, *arguments) and await end(committed=True) < (first := await end()):
                async with asyncio.timeout(5):
                    while await end() < first + 2:
                        pass
                waited.append(method)
            return await original(producer, *arguments)

        monkeypatch.setattr(owner, method, held_up)

    wait_for_heartbeats(Producer, "start", lambda producer: type(producer) is Producer)
    wait_for_heartbeats(Producer, "send_batches", lambda _, batches: alerts in batches)
    wait_for_heartbeats(TransactionalProducer, "send_offsets", lambda *_: True)
    async with Cluster(settings) as cluster, transaction.rewriting(cluster, stream, 20) as rewrite:
        (batch := BatchBuilder()).add(b"k", b"{}", [])
        await rewrite.send({alerts: batch})
        await rewrite.commit({})
    assert {*waited} == {"start", "send_batches", "send_offsets"}


async def test_a_changelog_that_is_read_ahead_is_not_read_again(deployment, rdkafka):
    rulebook = Rulebook.load(use_rules(deployment))
    stream, runner = rulebook.streams["sensors"], rulebook.runner("sensors")
    audit = Audit(deployment, ["sensors"], rulebook)
    start_worker(deployment, "sensors")
    async with Cluster(Settings(deployment.broker, deployment.prefix)) as cluster:
        changelog = Changelog(cluster, stream, runner)
        for key in ("early", "late"):
            await changelog.catch_up()
            for task in changelog.tasks:
                task.keyed.by_key.pop("early", None)  # a second reading would bring it back
            send(deployment, rdkafka, [reading(key, 1)])
            audit.wait_drained()
        stored = await read_stored(cluster, stream, runner, changelog)
    assert [key for task in stored.tasks for key in task.keyed.all_keys()] == ["late"]
