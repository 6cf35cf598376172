import time

import pytest
from confluent_kafka.admin import ConfigResource

from crosswire.agents.registry import STREAMS
from crosswire.schemas.errors import FatalError
from crosswire.streams.kafka.admin import configurations
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.settings import Settings
from crosswire.streams.topics import check_configuration, ensure_topics
from tests.cli.operators.support import match, person
from tests.support.waiting import wait_until

DAY_MS = 86_400_000


def test_retention_is_as_set_but_a_week_at_most_for_personal_data(deployment, rdkafka):
    events = f"{match('m')[1]}\n{person('u', facts={'income': 5})[1]}\n"
    env = {"CROSSWIRE_RETENTION_DAYS": "90"}
    deployment.run("publish", "-", "--partitions", 3, stdin=events, env=env, check=True)

    def setting(topic, name):
        resource = ConfigResource("topic", deployment.topic(topic))
        return rdkafka.admin.describe_configs([resource])[resource].result()[name].value

    topics = ("hunts", "hunts.conflicts", "user-states", "finance.notices", "finance.dead-letters")
    assert [int(setting(each, "retention.ms")) // DAY_MS for each in topics] == [90, 90, 7, 7, 7]
    assert setting("finance.changelog", "cleanup.policy") == "compact"
    assert int(setting("finance.changelog", "max.compaction.lag.ms")) == 6 * DAY_MS
    partitions = rdkafka.topics()[deployment.topic("hunts")].partitions.values()
    assert [len(each.replicas) for each in partitions] == [1, 1, 1]


@pytest.mark.parametrize(
    ("setting", "message"),
    [({"replication": 3}, "replication factor"), ({"create_topics": False}, "--create-topics")],
)
async def test_topics_that_cannot_or_may_not_be_made_are_refused(deployment, setting, message):
    async with Cluster(Settings(deployment.broker, deployment.prefix, **setting)) as cluster:
        with pytest.raises(FatalError, match=message):
            await ensure_topics(cluster, [STREAMS["hunts"]])
        assert await cluster.partitions([deployment.topic("hunts")]) == []


FIRST_RELEASE = {"max.message.bytes": 2 << 20, "retention.ms": 7 * DAY_MS, "segment.ms": DAY_MS}


async def check_finance(deployment):
    settings, stream = Settings(deployment.broker, deployment.prefix, 1), STREAMS["finance"]
    async with Cluster(settings) as cluster:
        await ensure_topics(cluster, [stream])
        await check_configuration(cluster, settings.topics(stream))


@pytest.mark.parametrize("is_old", [False, True])
async def test_retention_counts_from_arrival_also_on_an_input_of_the_first_release(
    deployment, rdkafka, is_old
):
    topic, long_ago = deployment.topic("user-states"), int(time.time() * 1000) - 8 * DAY_MS
    if is_old:
        rdkafka.create_topic(topic, config=FIRST_RELEASE)
    await check_finance(deployment)

    def arrives_today():
        [sent] = rdkafka.produce(topic, [person("u")], timestamp=long_ago)
        return sent.timestamp()[1] > long_ago + 7 * DAY_MS

    wait_until(arrives_today)


async def test_an_old_personal_changelog_gets_the_shorter_compaction_lag(deployment, rdkafka):
    topic, lag = deployment.topic("finance.changelog"), "max.compaction.lag.ms"
    old = {"cleanup.policy": "compact", "max.message.bytes": 2 << 20, lag: 7 * DAY_MS}
    rdkafka.create_topic(topic, config=old)
    await check_finance(deployment)

    def shown():
        resource = ConfigResource("topic", topic)
        found = rdkafka.admin.describe_configs([resource])[resource].result()
        return found[lag].value, found["cleanup.policy"].value

    wait_until(lambda: shown() == (str(6 * DAY_MS), "compact"))


async def test_an_input_that_somebody_else_made_is_only_warned_of(deployment, rdkafka, caplog):
    topic = deployment.topic("user-states")
    rdkafka.create_topic(topic, config={"retention.ms": DAY_MS, "cleanup.policy": "compact"})
    await check_finance(deployment)
    assert f"Set cleanup.policy=delete on {topic}" in caplog.text
    assert f"Set message.timestamp.type=LogAppendTime on {topic}" in caplog.text
    async with Cluster(Settings(deployment.broker)) as cluster:
        assert (await configurations(cluster, [topic]))[topic][
            "message.timestamp.type"
        ] == "CreateTime"


@pytest.mark.parametrize("name", ["dead-letters", "conflicts"])
async def test_a_compacted_output_is_refused(deployment, rdkafka, name):
    rdkafka.create_topic(deployment.topic(f"finance.{name}"), config={"cleanup.policy": "compact"})
    with pytest.raises(FatalError, match=f"{name} has cleanup.policy=compact.*policy=delete"):
        await check_finance(deployment)
