"""Where going on would give wrong results, a worker stops with the cause and the fix."""

import signal

import pytest
from confluent_kafka import TopicPartition

from crosswire.schemas.errors import FatalError
from crosswire.servers.ports import free_port
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.records import Partition
from crosswire.streams.runtime.recovery import stable_end
from crosswire.streams.settings import Settings
from tests.streams.runtime.support import MURMUR2, person, start_worker, values
from tests.support.audit import Audit
from tests.support.waiting import wait_until


def refusal(deployment, *options):
    done = deployment.run("worker", "--detectors", "finance", *options, timeout=60)
    assert done.returncode == 2, done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr.splitlines()[-1]


@pytest.fixture
def used(deployment, rdkafka):
    """A deployment of one partition, whose worker has processed one event and stopped."""
    worker = start_worker(deployment, "finance", "--partitions", 1)
    rdkafka.produce(deployment.topic("user-states"), [person("u1", 0, income=100)], MURMUR2)
    Audit(deployment, ["finance"]).wait_drained()
    assert worker.stop() == 0
    return deployment


@pytest.mark.parametrize(
    ("topic", "config", "cure"),
    [
        ("finance.changelog", {"cleanup.policy": "compact,delete"}, "Set cleanup.policy=compact"),
        ("finance.conflicts", {"max.message.bytes": "5000"}, "Set max.message.bytes to 1048576"),
    ],
)
def test_a_topic_that_would_lose_or_block_records_is_refused(
    deployment, rdkafka, topic, config, cure
):
    rdkafka.create_topic(deployment.topic(topic), 2, config)
    assert cure in refusal(deployment)


def test_rows_of_a_newer_format_are_refused(used, rdkafka):
    rdkafka.produce(used.topic("finance.changelog"), [(b'["u2","person/"]', b"\x09new")])
    message = refusal(used)
    assert "format 9" in message
    assert "Upgrade crosswire" in message


def test_a_position_that_retention_has_passed_needs_skip_lost_events(used, rdkafka):
    topic = used.topic("user-states")
    rdkafka.produce(topic, [person("u1", n, income=100 + n) for n in range(1, 5)], MURMUR2)
    for deletion in rdkafka.admin.delete_records([TopicPartition(topic, 0, 4)]).values():
        deletion.result()
    message = refusal(used)
    assert "at most 3 events" in message
    assert "--skip-lost-events" in message

    start_worker(used, "finance", "--skip-lost-events")
    Audit(used, ["finance"]).wait_drained()
    [alert] = values(rdkafka.read(used.topic("finance.conflicts")))
    assert (alert["detail"]["previous"], alert["detail"]["current"]) == (100, 104)


def recreate(topic, rdkafka):
    rdkafka.admin.delete_topics([topic])[topic].result()
    wait_until(lambda: topic not in rdkafka.topics())
    rdkafka.create_topic(topic)


def recreate_longer(deployment, rdkafka):
    recreate(topic := deployment.topic("user-states"), rdkafka)
    rdkafka.produce(topic, [person("u1", n, income=100 + n) for n in range(1, 4)], MURMUR2)


def test_an_input_that_was_recreated_is_refused_even_if_it_reaches_the_position(used, rdkafka):
    recreate_longer(used, rdkafka)
    message = refusal(used)
    assert "another record in place of the last one processed" in message
    assert "--skip-lost-events" in message

    start_worker(used, "finance", "--skip-lost-events")
    Audit(used, ["finance"]).wait_drained()
    alerts = values(rdkafka.read(used.topic("finance.conflicts")))
    assert [alert["detail"]["current"] for alert in alerts] == [101, 102, 103]


@pytest.mark.parametrize("abort", [False, True], ids=["a marker", "an aborted record"])
def test_a_recreated_input_with_no_event_at_the_last_offset_is_refused(used, rdkafka, abort):
    topic, worker = used.topic("user-states"), start_worker(used, "finance")
    rdkafka.produce(topic, [person("u2", 0, income=100)], MURMUR2)
    Audit(used, ["finance"]).wait_drained()
    assert worker.stop() == 0
    recreate(topic, rdkafka)
    events = [person("u1", n, income=100 + n) for n in range(1, 2 + abort)]
    rdkafka.produce(topic, events, {"transactional.id": used.prefix}, abort=abort)
    rdkafka.produce(topic, [person("u3", 0, income=100)], MURMUR2)
    assert "another record in place of the last one processed" in refusal(used)


def test_an_input_that_is_recreated_between_two_fetches_stops_the_worker(used, rdkafka):
    worker = start_worker(used, "finance")
    rdkafka.produce(used.topic("user-states"), [person("u2", 0, income=100)], MURMUR2)
    Audit(used, ["finance"]).wait_drained()
    worker.send_signal(signal.SIGSTOP)  # so that it never sees the new topic while that is shorter
    # This answers the fetch that is waiting, so that no fetch fails when the topic goes.
    rdkafka.produce(used.topic("user-states"), [person("u3", 0, income=100)], MURMUR2)
    recreate_longer(used, rdkafka)
    rdkafka.produce(used.topic("user-states"), [person("u1", 9, income=1)], MURMUR2)
    worker.send_signal(signal.SIGCONT)
    worker.wait_for("another record in place of the last one processed")
    assert worker.wait() == 2
    assert rdkafka.read(used.topic("finance.conflicts")) == []


def test_a_deleted_changelog_is_refused_since_every_alert_would_be_repeated(used, rdkafka):
    changelog = used.topic("finance.changelog")
    rdkafka.admin.delete_topics([changelog])[changelog].result()
    wait_until(lambda: changelog not in rdkafka.topics())
    assert "a second time" in refusal(used)


def test_a_changelog_that_is_recreated_under_a_running_worker_stops_it(used, rdkafka):
    worker, changelog = start_worker(used, "finance"), used.topic("finance.changelog")
    rdkafka.delete_topic(changelog)
    rdkafka.create_topic(changelog, 1, {"cleanup.policy": "compact"})
    rdkafka.produce(used.topic("user-states"), [person("u2", 0, income=100)], MURMUR2)
    assert worker.wait(30) == 2
    assert "a second time" in worker.stderr


async def test_a_transaction_that_hangs_in_the_changelog_is_named(deployment, rdkafka):
    changelog = Partition(deployment.topic("finance.changelog"), 0)
    rdkafka.create_topic(changelog.topic)
    producer = rdkafka.producer({"transactional.id": deployment.prefix})
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(changelog.topic, b"row")
    producer.flush()
    async with Cluster(Settings(deployment.broker)) as cluster:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("crosswire.streams.runtime.recovery._HANGING_SECONDS", 0.2)
            with pytest.raises(FatalError, match=r"at offset 0 .* find-hanging"):
                await stable_end(cluster, changelog)
        producer.abort_transaction()
        assert await stable_end(cluster, changelog) >= 1


def test_missing_topics_are_named_where_creating_them_is_forbidden(deployment):
    assert deployment.topic("finance.changelog") in refusal(deployment, "--no-create-topics")


@pytest.mark.parametrize("command", [["tail"], ["publish", "-"]])
def test_with_no_broker_a_command_names_the_address_and_how_to_start_one(deployment, command):
    address = f"127.0.0.1:{free_port()}"
    done = deployment.run(*command, "--broker", address, stdin=person("u", 0, age=3)[1], timeout=20)
    assert done.returncode == 2
    assert address in done.stderr
    assert "crosswire broker" in done.stderr


def test_with_no_broker_a_worker_says_so_and_waits_until_it_is_stopped(deployment):
    address = f"127.0.0.1:{free_port()}"
    worker = deployment.spawn("worker", "--broker", address)
    worker.wait_for("crosswire broker")
    assert address in worker.stderr
    assert worker.stop() == 0
