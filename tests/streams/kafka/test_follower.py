import asyncio

import pytest
from confluent_kafka.admin import NewPartitions

from crosswire.streams.kafka import follower as follower_module
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.follower import Follower
from crosswire.streams.settings import Settings
from tests.support.waiting import wait_until


@pytest.fixture
async def cluster(deployment):
    async with Cluster(Settings(deployment.broker)) as opened:
        yield opened


@pytest.fixture
def topic(deployment, rdkafka):
    name = deployment.topic("followed")
    rdkafka.create_topic(name, 1)
    return name


async def new_values(follower):
    return [record.value async for fetched in follower.catch_up() for record in fetched.records]


async def test_catching_up_gives_each_record_once(cluster, rdkafka, topic):
    follower = Follower(cluster, [topic, f"{topic}.absent"])
    for value in (b"first", b"second"):
        rdkafka.produce(topic, [("key", value)])
        assert await new_values(follower) == [value]
    assert await new_values(follower) == []


@pytest.mark.parametrize("count", [1, 3, 5])
async def test_a_recreated_topic_is_reported_and_read_from_its_start(
    cluster, rdkafka, topic, count
):
    resets = []
    follower = Follower(cluster, [topic], on_reset=lambda: resets.append(topic))
    rdkafka.produce(topic, [("key", b"old")] * 3)
    assert await new_values(follower) == [b"old"] * 3
    rdkafka.delete_topic(topic)
    rdkafka.create_topic(topic, 1)
    rdkafka.produce(topic, [("key", b"new")] * count)
    assert (await new_values(follower), resets) == ([b"new"] * count, [topic])


async def test_following_notices_an_added_partition(cluster, rdkafka, topic, monkeypatch):
    monkeypatch.setattr(follower_module, "DISCOVERY_SECONDS", 0.05)
    rdkafka.produce(topic, [("key", b"before")])
    records = (
        (fetched.partition.number, record.value)
        async for fetches in Follower(cluster, [topic]).follow()
        for fetched in fetches
        for record in fetched.records
    )
    async with asyncio.timeout(30):
        assert await anext(records) == (0, b"before")
        rdkafka.admin.create_partitions([NewPartitions(topic, 2)])[topic].result()
        wait_until(lambda: len(rdkafka.topics()[topic].partitions) == 2)
        rdkafka.produce(topic, [("key", b"after")], partition=1)
        assert await anext(records) == (1, b"after")
