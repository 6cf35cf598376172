from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.reader import Reader
from crosswire.streams.kafka.records import Partition
from crosswire.streams.monitoring.sampling import sample_range
from crosswire.streams.settings import Settings
from tests.support.waiting import wait_until


async def test_a_fetch_that_a_quota_leaves_empty_is_repeated(deployment, rdkafka, monkeypatch):
    rdkafka.create_topic(topic := deployment.topic("events"))
    rdkafka.produce(topic, [("key", "value")] * 2, {"transactional.id": topic})
    throttled, fetch = [[]], Reader.fetch

    async def under_a_quota(reader, wait):
        return throttled.pop() if throttled else await fetch(reader, wait)

    monkeypatch.setattr(Reader, "fetch", under_a_quota)
    wait_until(lambda: rdkafka.read(topic))
    async with Cluster(Settings(deployment.broker)) as cluster:
        assert (await sample_range(cluster, Partition(topic, 0), range(3))).records == 2
