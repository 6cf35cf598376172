"""The test stands in for the worker, to commit in the orders that could mislead."""

import asyncio
import json

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition

from crosswire.agents import Engine
from crosswire.agents.registry import STREAMS
from crosswire.streams.client.publisher import Publisher
from crosswire.streams.client.results import EventResult, ResultWaiter
from crosswire.streams.headers import alert_headers, place_headers
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.producer import Producer
from crosswire.streams.kafka.records import Partition, Position, partition_for
from crosswire.streams.kafka.transaction import TransactionalProducer
from crosswire.streams.settings import Settings
from tests.console.support import by_id, example, fresh, income, replayed

FINANCE = STREAMS["finance"]
EVENT = FINANCE, "u", json.dumps(income("u", 0, 2)).encode()
ALERT = replayed([income("u", 5), income("u", 0, 2)])[0]


@pytest.fixture
async def cluster(deployment):
    async with Cluster(Settings(deployment.broker, deployment.prefix, partitions=1)) as opened:
        yield opened


async def commit_offset(cluster, rdkafka, note):
    settings = cluster.settings
    offset = TopicPartition(settings.topics(FINANCE).input, 0, 1, metadata=note)
    group = ConsumerGroupTopicPartitions(settings.prefix, [offset])
    done = rdkafka.admin.alter_consumer_group_offsets([group])[settings.prefix]
    assert not (await asyncio.wrap_future(done)).topic_partitions[0].error


def alert_records(cluster):
    record = b"u", json.dumps(ALERT).encode(), alert_headers(ALERT, place_headers(0, 0))
    return {Partition(cluster.settings.topics(FINANCE).alerts["conflict"], 0): [record]}


@pytest.mark.parametrize("marker_comes", [True, False])
async def test_an_event_is_not_processed_until_its_alert_is_committed(
    cluster, rdkafka, marker_comes
):
    producer = TransactionalProducer(cluster, fresh("worker"))
    published = asyncio.Event()

    async def publish():
        positions = await Publisher(cluster).publish([EVENT])
        await producer.start()
        await producer.add_partitions(alert_records(cluster))
        await producer.send(alert_records(cluster))
        await commit_offset(cluster, rdkafka, "worker rules")
        published.set()
        return positions

    async with ResultWaiter(cluster.settings) as waiter:
        waiting = asyncio.create_task(
            waiter.collect([FINANCE], publish, 30 if marker_comes else 0.5)
        )
        await asyncio.wait_for(published.wait(), 30)
        if marker_comes:
            assert not (await asyncio.wait([waiting], timeout=0.3))[0]
            await producer.end()
        (result,) = await waiting
    assert result.is_processed is marker_comes
    assert [alert for alert, _ in result.alerts] == [ALERT] * marker_comes


async def test_an_offset_that_was_set_by_hand_does_not_count_as_processed(cluster, rdkafka):
    async def publish():
        positions = await Publisher(cluster).publish([EVENT])
        await commit_offset(cluster, rdkafka, "")
        return positions

    async with ResultWaiter(cluster.settings) as waiter:
        assert await waiter.collect([FINANCE], publish, 0.3) == [EventResult(is_processed=False)]


async def test_alerts_that_are_read_before_the_producer_has_its_answer_are_kept(cluster, rdkafka):
    async def publish_late():
        async def publish():
            positions = await Publisher(cluster).publish([EVENT])
            await (producer := Producer(cluster)).start()
            await producer.send(alert_records(cluster))
            await commit_offset(cluster, rdkafka, "worker rules")
            return positions

        (quick,) = await waiter.collect([FINANCE], publish, 30)
        assert quick.alerts
        return [Position(0, 0)]

    async with ResultWaiter(cluster.settings) as waiter:
        (late,) = await waiter.collect([FINANCE], publish_late, 30)
    assert [alert for alert, _ in late.alerts] == [ALERT]


async def test_repartitioned_events_are_followed_to_their_alerts(deployment):
    deployment.spawn("worker", "--detectors", "narrative").wait_for("ready")
    settings, key = Settings(deployment.broker, deployment.prefix), fresh("topic")
    elsewhere = next(
        k for k in "abcdef" if partition_for(k.encode(), 2) != partition_for(key.encode(), 2)
    )
    engine, raised, events = Engine(), [], example("narrative", key)
    async with Cluster(settings) as cluster, ResultWaiter(settings) as waiter:
        publisher = Publisher(cluster)
        for event in events:
            misplaced = STREAMS["narrative"], elsewhere, json.dumps(event).encode()
            (result,) = await waiter.publish(publisher, [misplaced], 30)
            assert by_id(alert for alert, _ in result.alerts) == by_id(engine.feed(event))
            raised += result.alerts
    assert raised


async def test_a_retry_gets_the_first_verdict_past_an_open_transaction_until_an_erasure(
    deployment, rdkafka
):
    deployment.spawn("worker", "--detectors", "finance").wait_for("ready")
    settings, engine = Settings(deployment.broker, deployment.prefix), Engine()
    bystander = rdkafka.producer({"transactional.id": deployment.prefix})
    bystander.init_transactions()
    bystander.begin_transaction()
    for topic in map(deployment.topic, ("user-states", "finance.conflicts")):
        bystander.produce(topic, b"{}", partition=1 - partition_for(b"u", 2))
    bystander.flush()

    async def post(*events):
        sent = [(FINANCE, "u", json.dumps(event).encode()) for event in events]
        identities = [("u", engine.decode(raw, "finance")[1].id) for _, _, raw in sent]
        results = await waiter.collect(
            [FINANCE] * len(sent), lambda: publisher.publish(sent), 20, identities
        )
        assert all(result.is_processed for result in results)
        return [by_id(alert for alert, _ in result.alerts) for result in results]

    events = [income("u", 5), income("u", 0, 2)]
    expected = [by_id(engine.feed(event)) for event in events]
    async with Cluster(settings) as cluster, ResultWaiter(settings) as waiter:
        publisher = Publisher(cluster)
        assert await post(*events, events[1]) == [*expected, by_id([])]
        assert await post(*events) == expected != [by_id([])] * 2
        await post({"user": "u", "time": income("u", 0, 3)["time"], "forget": True})
        assert await post(*events) == [by_id([])] * 2
    bystander.abort_transaction()
