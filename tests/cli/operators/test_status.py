import asyncio
import json
import signal
import time

from confluent_kafka import TopicPartition
from prometheus_client.parser import text_string_to_metric_families

from crosswire.agents.registry import STREAMS
from crosswire.servers.ports import free_port
from crosswire.streams.kafka.admin import configure
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.monitoring import health
from crosswire.streams.monitoring.lag import LagMonitor
from crosswire.streams.settings import Settings
from crosswire.streams.topics import ensure_topics
from tests.cli.operators.support import (
    HOME,
    NEW_ENTITY,
    get,
    match,
    start_worker,
    status,
    wait_for_ok,
)
from tests.console.support import RULES
from tests.support.waiting import wait_until


def cluster_of(deployment):
    return Cluster(Settings(deployment.broker, deployment.prefix, partitions=1))


async def sample_until(monitor, holds):
    async with asyncio.timeout(40):
        while not holds(found := await monitor.sample()):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
    return found


def test_an_unused_prefix_fails_the_check_and_gets_no_topic(deployment, rdkafka):
    done = deployment.run("status", "--check")
    assert done.returncode == 1
    assert "no worker" in done.stdout
    assert "there are no topics" in done.stdout
    assert not [name for name in rdkafka.topics() if name.startswith(deployment.prefix)]


async def test_with_no_worker_lag_counts_events_and_not_markers_or_deleted_ones(
    deployment, rdkafka
):
    topic, transactional = deployment.topic("hunts"), {"transactional.id": deployment.prefix}
    async with cluster_of(deployment) as cluster:
        await ensure_topics(cluster, [STREAMS["hunts"]])
        await configure(cluster, topic, {"message.timestamp.type": "CreateTime"})
        monitor = LagMonitor(cluster, STREAMS.values())
        [empty] = (await monitor.sample()).streams
        assert (empty.lag, empty.last_event_seconds, empty.verdict) == (0, None, "no worker")

        rdkafka.produce(topic, [match("a")] * 5, transactional, abort=True)
        await sample_until(monitor, lambda found: found.lag == 0)
        a_minute_ago = int(time.time() * 1000) - 60_000
        rdkafka.produce(topic, [match("a")] * 3, transactional, timestamp=a_minute_ago)
        await sample_until(monitor, lambda found: found.lag == 3)
        [fresh] = (await LagMonitor(cluster, STREAMS.values()).sample()).streams
        assert min(fresh.lag_seconds, fresh.last_event_seconds) >= 60

        rdkafka.produce(topic, [match("a")] * 4)
        [rising] = (await monitor.sample()).streams
        assert (rising.lag, rising.judged_per_second, rising.catch_up_seconds) == (7, 0, None)
        assert rising.events_per_second > 0
        assert rising.lag_seconds < 60, "it was seen to arrive later than its timestamp says"

        for deletion in rdkafka.admin.delete_records([TopicPartition(topic, 0, -1)]).values():
            deletion.result()
        assert (await monitor.sample()).lag == 0


async def test_status_follows_a_worker_that_runs_freezes_and_leaves(
    deployment, rdkafka, monkeypatch
):
    monkeypatch.setattr(health, "WAIT_SECONDS", 0.3)
    monkeypatch.setattr(health, "CONFIRM_SECONDS", 0.3)
    topic, port = deployment.topic("hunts"), free_port()
    worker = start_worker(deployment, "hunts", "--port", port, "--session-timeout", 3)
    contested = [match("m", entity="Demon"), match("m", "evidence", id="e", type="emf", reading=5)]
    transactional = {**HOME, "transactional.id": f"{deployment.prefix}-test"}
    rdkafka.produce(topic, [*contested, contested[1], ("m", "{")], transactional)
    rdkafka.produce(topic, [("m", "[")], HOME)
    rdkafka.produce(topic, contested, transactional, abort=True)
    async with cluster_of(deployment) as cluster:
        monitor = LagMonitor(cluster, STREAMS.values())
        await sample_until(monitor, lambda s: s.lag == 0 and s.streams[0].dead_letters == 2)

        done = deployment.run("status", "--json", "--check")
        shown = json.loads(done.stdout)
        assert (done.returncode, shown["lag"], shown["verdict"]) == (0, 0, "ok")
        [stream], [member] = shown["streams"], shown["workers"]
        assert (stream["dead_letters"], stream["workers"], member["partitions"]) == (2, 1, 2)
        assert f"rules_version={member['rules_version']}" in worker.stderr
        check_the_port(port, deployment.prefix, member["rules_version"])

        producer = rdkafka.producer(transactional)
        producer.init_transactions()
        producer.begin_transaction()
        producer.produce(topic, b"{}")
        producer.flush()
        [blocked] = (await sample_until(monitor, lambda s: s.verdict == "stalled")).streams
        assert "a producer has left a transaction open" in blocked.note
        producer.abort_transaction()
        await sample_until(monitor, lambda s: s.lag == 0)

        worker.send_signal(signal.SIGSTOP)
        rdkafka.produce(topic, [match("n")], HOME)
        assert (await sample_until(monitor, lambda s: s.verdict != "ok")).verdict == "stalled"
        worker.kill()
        assert (await sample_until(monitor, lambda s: s.verdict == "no worker")).lag == 1


def check_the_port(port, group, rules_version):
    assert [get(port, path)[0] for path in ("/healthz", "/readyz", "/table")] == [200, 200, 404]
    families = text_string_to_metric_families(get(port, "/metrics")[1])
    samples = [sample for family in families for sample in family.samples]
    of_hunts = {each.name: each.value for each in samples if each.labels == {"detector": "hunts"}}
    counts = ("events_total", "refused_total", "duplicate_total", "late_total", "alerts_total")
    assert [of_hunts[f"crosswire_{name}"] for name in counts] == [5, 2, 1, 0, 1]
    assert of_hunts["crosswire_event_to_alert_seconds_count"] == 1
    assert of_hunts["crosswire_restore_seconds_count"] == 2
    assert of_hunts["crosswire_commit_seconds_count"] > 0
    assert [(s.labels, s.value) for s in samples if s.name == "crosswire_consumergroup_lag"] == [
        ({"consumergroup": group, "topic": f"{group}.hunts", "partition": number}, 0)
        for number in "01"
    ]
    [rules] = [each.labels for each in samples if each.name == "crosswire_rules_info"]
    assert rules["rules_version"] == rules_version


def test_workers_with_different_rules_fail_the_check_until_one_reloads(deployment, tmp_path):
    rules = tmp_path / "rules.toml"
    rules.write_text(NEW_ENTITY)
    deployment.spawn("worker", "--detectors", "hunts")
    odd = deployment.spawn("worker", "--detectors", "hunts", "--rules", rules)
    watch = deployment.spawn("status", "--watch", "--json")
    watch.wait_for("the workers' rules differ")
    done = deployment.run("status", "--check")
    assert done.returncode == 1
    assert "warning: the workers' rules differ" in done.stdout

    rules.write_text("")
    odd.send_signal(signal.SIGHUP)
    odd.wait_for("rules reloaded")
    mended = wait_until(lambda: not (found := status(deployment))["warnings"] and found)
    first, second = (worker["rules_version"] for worker in mended["workers"])
    assert first == second is not None


async def test_another_partitioner_gets_a_warning_and_passes_the_check(deployment, rdkafka):
    start_worker(deployment, "hunts")
    rdkafka.produce(deployment.topic("hunts"), [match(f"m{n}") for n in range(200)])
    async with cluster_of(deployment) as cluster:
        monitor = LagMonitor(cluster, STREAMS.values())
        await sample_until(monitor, lambda s: s.lag == 0 and s.warnings)
    assert (
        "set partitioner=murmur2_random" in deployment.run("status", "--check", check=True).stdout
    )


def test_a_detector_whose_topics_cannot_be_created_fails_the_check_with_the_cause(
    deployment, tmp_path
):
    (rules := tmp_path / "rules.toml").write_text(RULES)
    deployment.run("publish", "-", stdin=match("m")[1], check=True)
    start_worker(deployment, "hunts,cold-room", "--rules", rules, "--no-create-topics")
    done = deployment.run("status", "--json", "--check")
    hunts, cold_room = json.loads(done.stdout)["streams"]
    assert (done.returncode, hunts["verdict"], cold_room["verdict"]) == (1, "ok", "stalled")
    assert f"these topics are missing: {deployment.topic('cold-room')}" in cold_room["note"]
    deployment.run("status", "--check", "--detector", "hunts", check=True)


def test_a_worker_that_waits_for_kafka_is_healthy_but_not_ready(deployment):
    port = free_port()
    deployment.spawn("worker", "--broker", f"127.0.0.1:{free_port()}", "--port", port)
    wait_for_ok(port, "/healthz")
    assert get(port, "/readyz")[0] == 503
    assert "crosswire_ready 0.0" in get(port, "/metrics")[1]
