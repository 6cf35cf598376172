"""Where going on would give wrong results, a worker stops with the cause and the cure."""

import signal

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import NewPartitions

from crosswire.console.servers.ports import free_port
from crosswire.schemas.errors import CannotRun
from crosswire.streams.cluster import Cluster
from crosswire.streams.records import Partition
from crosswire.streams.settings import Settings
from crosswire.streams.taking import settled_end
from tests.support.audit import Audit
from tests.support.waiting import wait_until
from tests.worker.support import HOME, person, start_worker, values


def refusal(deployment, *options):
    done = deployment.run("worker", "--detectors", "finance", *options, timeout=60)
    assert done.returncode == 2, done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr.splitlines()[-1]


@pytest.fixture
def used(deployment, foreign):
    """A deployment of one partition, whose worker has judged one event and stopped."""
    worker = start_worker(deployment, "finance", "--partitions", 1)
    foreign.produce(deployment.topic("user-states"), [person("u1", 0, income=100)], HOME)
    Audit(deployment, ["finance"]).wait_drained()
    assert worker.stop() == 0
    return deployment


def test_more_partitions_are_refused_even_if_the_changelog_gets_them_too(used, foreign):
    for topic in map(used.topic, ["user-states", "finance.changelog"]):
        foreign.admin.create_partitions([NewPartitions(topic, 3)])[topic].result()
        wait_until(lambda topic=topic: len(foreign.topics()[topic].partitions) == 3)
        message = refusal(used)
        assert "has 3 partitions" in message
        assert "made for 1" in message
        assert "--prefix" in message


@pytest.mark.parametrize(
    ("topic", "config", "cure"),
    [
        ("finance.changelog", {"cleanup.policy": "compact,delete"}, "Set cleanup.policy=compact"),
        ("finance.conflicts", {"max.message.bytes": "5000"}, "Set max.message.bytes to 1048576"),
    ],
)
def test_a_topic_that_would_lose_or_block_records_is_refused(
    deployment, foreign, topic, config, cure
):
    foreign.create_topic(deployment.topic(topic), 2, config)
    assert cure in refusal(deployment)


def test_rows_of_a_newer_format_are_refused(used, foreign):
    foreign.produce(used.topic("finance.changelog"), [(b'["u2","person/"]', b"\x09new")])
    message = refusal(used)
    assert "format 9" in message
    assert "Upgrade crosswire" in message


def test_a_position_that_retention_has_passed_is_refused_until_told_to_go_on(used, foreign):
    topic = used.topic("user-states")
    foreign.produce(topic, [person("u1", n, income=100 + n) for n in range(1, 5)], HOME)
    for deletion in foreign.admin.delete_records([TopicPartition(topic, 0, 4)]).values():
        deletion.result()
    message = refusal(used)
    assert "at most 3 events" in message
    assert "--skip-lost-events" in message

    start_worker(used, "finance", "--skip-lost-events")
    Audit(used, ["finance"]).wait_drained()
    [alert] = values(foreign.read(used.topic("finance.conflicts")))
    assert (alert["detail"]["previous"], alert["detail"]["current"]) == (100, 104)


def make_anew(topic, foreign):
    foreign.admin.delete_topics([topic])[topic].result()
    wait_until(lambda: topic not in foreign.topics())
    foreign.create_topic(topic)


def make_anew_and_longer(deployment, foreign):
    make_anew(topic := deployment.topic("user-states"), foreign)
    foreign.produce(topic, [person("u1", n, income=100 + n) for n in range(1, 4)], HOME)


def test_an_input_that_was_made_anew_is_refused_even_if_it_reaches_the_position(used, foreign):
    make_anew_and_longer(used, foreign)
    message = refusal(used)
    assert "another record in place of the last one judged" in message
    assert "--skip-lost-events" in message

    start_worker(used, "finance", "--skip-lost-events")
    Audit(used, ["finance"]).wait_drained()
    alerts = values(foreign.read(used.topic("finance.conflicts")))
    assert [alert["detail"]["current"] for alert in alerts] == [101, 102, 103]


@pytest.mark.parametrize("abort", [False, True], ids=["a marker", "an aborted record"])
def test_an_input_is_refused_that_has_no_event_where_the_last_one_was(used, foreign, abort):
    topic, worker = used.topic("user-states"), start_worker(used, "finance")
    foreign.produce(topic, [person("u2", 0, income=100)], HOME)
    Audit(used, ["finance"]).wait_drained()
    assert worker.stop() == 0
    make_anew(topic, foreign)
    events = [person("u1", n, income=100 + n) for n in range(1, 2 + abort)]
    foreign.produce(topic, events, {"transactional.id": used.prefix}, abort=abort)
    foreign.produce(topic, [person("u3", 0, income=100)], HOME)
    assert "another record in place of the last one judged" in refusal(used)


def test_an_input_that_is_made_anew_under_a_running_worker_stops_it(used, foreign):
    worker = start_worker(used, "finance")
    foreign.produce(used.topic("user-states"), [person("u2", 0, income=100)], HOME)
    Audit(used, ["finance"]).wait_drained()
    worker.send_signal(signal.SIGSTOP)  # so that it never sees the new topic while that is shorter
    make_anew_and_longer(used, foreign)
    worker.send_signal(signal.SIGCONT)
    worker.wait_for("another record in place of the last one judged")
    assert worker.wait() == 2
    assert foreign.read(used.topic("finance.conflicts")) == []


def test_a_deleted_changelog_is_refused_since_every_alert_would_be_repeated(used, foreign):
    changelog = used.topic("finance.changelog")
    foreign.admin.delete_topics([changelog])[changelog].result()
    wait_until(lambda: changelog not in foreign.topics())
    assert "a second time" in refusal(used)


async def test_a_transaction_that_hangs_in_the_changelog_is_named(deployment, foreign):
    changelog = Partition(deployment.topic("finance.changelog"), 0)
    foreign.create_topic(changelog.topic)
    producer = foreign.producer({"transactional.id": deployment.prefix})
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(changelog.topic, b"row")
    producer.flush()
    async with Cluster(Settings(deployment.broker)) as cluster:
        with pytest.raises(CannotRun, match=r"at offset 0 .* find-hanging"):
            await settled_end(cluster, changelog, patience=0.2)
        producer.abort_transaction()
        assert await settled_end(cluster, changelog) >= 1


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
