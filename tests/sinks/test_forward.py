"""Alerts are written straight to their topics, so these need no worker."""

import asyncio
import base64
import re
import signal
import struct
import sys
import time
from contextlib import AsyncExitStack
from itertools import pairwise

import pytest
from confluent_kafka import TopicPartition
from standardwebhooks import Webhook

from crosswire.servers.ports import free_port
from crosswire.sinks.alert_filter import AlertFilter
from crosswire.sinks.consumer import GroupConfig, GroupConsumer
from crosswire.sinks.groups import noted_at, valid_offsets
from crosswire.sinks.selection import Selection
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.offsets import GroupOffset
from crosswire.streams.kafka.records import Partition
from crosswire.streams.settings import Settings
from tests.cli.operators.support import blocks, documented, get, wait_for_ok
from tests.sinks.receiver import HANG_UP, PATH, STALL
from tests.sinks.support import ONCE, start
from tests.support.waiting import wait_until

SECRET = "whsec_" + base64.b64encode(b"thirty-two bytes of test secret.").decode()
NEXT_SECRET = "whsec_" + base64.b64encode(b"the twenty-four at least").decode()


def test_by_default_it_sends_new_warnings_signed_and_leaves_out_finance_and_the_servers(
    deployment, receiver, emit, tmp_path
):
    (tmp_path / "secret").write_text(f"{SECRET}\n{NEXT_SECRET}\n")
    deployment.env["CROSSWIRE_WEBHOOK_SECRET_FILE"] = str(tmp_path / "secret")
    emit("old")
    json_example, _ = documented("subscribers.md", "forward")
    forward = start(deployment, *json_example[1:])
    emit("private", detector="finance")
    emit("minor", severity="info")
    emit("undone", abort=True)
    emit("the-servers", detail={"audience": "server"})
    emit("new")
    emit("on-a-new-topic", detector="card-fraud")
    wait_until(lambda: len(receiver.accepted) == 2)
    assert forward.stop() == 0
    assert sorted(receiver.ids) == ["new", "on-a-new-topic"]
    for request in receiver.requests:
        for secret in (SECRET, NEXT_SECRET):
            assert Webhook(secret).verify(request.body, request.headers) == request.json
        assert request.json["id"] == request.headers["webhook-id"]


def test_a_restart_sends_what_arrived_meanwhile_even_on_a_new_topic(deployment, receiver, emit):
    emit("old")
    deployment.run("forward", "--exit-at-end", check=True)
    emit("while-stopped")
    emit("on-a-topic-made-meanwhile", detector="constraints")
    deployment.run("forward", "--exit-at-end", check=True)
    assert sorted(receiver.ids) == ["on-a-topic-made-meanwhile", "while-stopped"]


def test_a_wider_filter_brings_no_old_alerts_but_from_start_does(deployment, receiver, emit):
    emit("old")
    emit("private", detector="finance")
    deployment.run("forward", "--exit-at-end", check=True)
    deployment.run("forward", "--exit-at-end", "--detector", "finance,hunts", check=True)
    assert receiver.ids == []
    deployment.run(*ONCE, "--detector", "finance", "--group", f"{deployment.prefix}-2", check=True)
    assert receiver.ids == ["private"]


def test_failures_stalls_and_throttling_lose_nothing_and_keep_the_order(deployment, receiver, emit):
    emit("a", "b", "c", "d")
    receiver.script += [500, HANG_UP, 204, STALL, 204, (429, {"Retry-After": "1"})]
    log = deployment.run(*ONCE, "--timeout", 0.5, check=True).stderr
    requests = receiver.requests
    assert "".join(each.headers["webhook-id"] for each in requests) == "aaabbccd"
    assert requests[6].at - requests[5].at >= 1
    assert ("HTTP 500" in log, "no answer in 0.5 s" in log, "s3cret" in log) == (True, True, False)


def test_a_refused_alert_stops_it_and_is_kept_until_it_is_skipped(deployment, receiver, emit):
    emit("a", "b", "c")
    receiver.script += [204, (307, {"Location": "/elsewhere"}), 400, 404, 400]
    done = deployment.run(*ONCE)
    assert (done.returncode, len(receiver.requests)) == (2, 5)
    assert "--skip b" in done.stderr
    assert "s3cret" not in done.stderr
    receiver.script.append(410)
    assert deployment.run(*ONCE).returncode == 2
    assert receiver.requests[-1].headers["webhook-id"] == "b"
    assert "alert=b" in deployment.run(*ONCE, "--skip", "b", check=True).stderr
    assert receiver.ids == ["a", "c"]
    assert {request.path for request in receiver.requests} == {PATH}


def test_an_unanswered_alert_is_sent_again_after_a_kill_but_not_after_a_stop(
    deployment, receiver, emit
):
    emit("a", "b", "c")
    receiver.script += [204, STALL, STALL]
    killed = start(deployment, "--from-start")
    wait_until(lambda: len(receiver.requests) == 2)
    killed.kill()
    stopped = start(deployment)
    wait_until(lambda: len(receiver.requests) == 3)
    stopped.send_signal(signal.SIGTERM)
    receiver.go_on.set()
    assert stopped.wait(30) == 0
    deployment.run(*ONCE, check=True)
    assert "".join(each.headers["webhook-id"] for each in receiver.requests) == "abbc"


def test_two_forwarders_share_the_partitions_and_send_each_alert_once(deployment, receiver, emit):
    emit(), emit(detector="narrative")
    both = [start(deployment), start(deployment)]
    for forward in both:
        forward.wait_for("partitions=1")
    emit("a"), emit("b", detector="narrative")
    wait_until(lambda: len(receiver.ids) == 2)
    assert [forward.stop() for forward in both] == [0, 0]
    assert all("1 alert," in forward.stderr for forward in both)
    assert sorted(receiver.ids) == ["a", "b"]


def test_a_frozen_forwarder_is_replaced_and_joins_again_when_it_wakes(deployment, receiver, emit):
    emit()
    first = start(deployment)
    first.send_signal(signal.SIGSTOP)
    second = start(deployment)
    first.send_signal(signal.SIGCONT)
    first.wait_for("forwarding", count=2)
    assert second.stop() == 0
    emit("a")
    wait_until(lambda: receiver.ids)
    assert (first.stop(), receiver.ids) == (0, ["a"])


def sent_to(receiver, path):
    return [each.json["id"] for each in receiver.accepted if each.path == f"{PATH}/{path}"]


def test_each_webhook_gets_every_alert_whether_they_take_turns_or_run_at_once(
    deployment, receiver, emit
):
    urls = [("--url", f"{receiver.url}/{path}") for path in "xy"]
    emit("a")
    for url in urls:
        deployment.run(*ONCE, *url, check=True)
    emit("b")
    for url in urls:
        start(deployment, *url)
    emit("c")
    wait_until(lambda: sent_to(receiver, "x") == sent_to(receiver, "y") == ["a", "b", "c"])


def test_the_position_of_release_0_1s_default_group_is_kept(deployment, receiver, emit):
    emit("a")
    deployment.run(*ONCE, "--group", f"{deployment.prefix}-forward-json", check=True)
    emit("b")
    deployment.run(*ONCE, check=True)
    assert receiver.ids == ["a", "b"]


def test_a_webhook_whose_url_is_corrected_gets_its_backlog(deployment, receiver, emit):
    emit("a")
    deployment.run(*ONCE, check=True)
    emit("b")
    receiver.script.append(410)
    assert deployment.run("forward", "--exit-at-end", "--url", f"{receiver.url}/gone").returncode
    deployment.run(*ONCE, check=True)  # another webhook's forwarder moves on
    deployment.run("forward", "--exit-at-end", "--url", f"{receiver.url}/moved", check=True)
    assert sent_to(receiver, "moved") == ["b"]


@pytest.mark.parametrize("meanwhile", ["waiting", "frozen", "in a request", "stopped"])
def test_a_topic_that_is_recreated_and_refilled_is_sent_from_its_start(
    deployment, rdkafka, receiver, emit, meanwhile
):
    emit("a", "b"), emit(detector="narrative")
    receiver.script += [204, STALL] if meanwhile == "in a request" else []
    forward = start(deployment, "--from-start", "--session-timeout", 30)
    tail = deployment.spawn("tail", "--json", "--from-start")
    tail.wait_for('"id": "b"')
    wait_until(lambda: len(receiver.requests) == 2)
    if meanwhile == "stopped":
        forward.stop()
    for process in (forward, tail) if meanwhile == "frozen" else ():
        process.send_signal(signal.SIGSTOP)
    rdkafka.delete_topic(deployment.topic("hunts.conflicts"))
    emit("c", "d", "e")
    receiver.go_on.set()
    for process in (forward, tail) if meanwhile == "frozen" else ():
        process.send_signal(signal.SIGCONT)
    if meanwhile == "stopped":
        start(deployment)
    wait_until(lambda: "e" in receiver.ids)
    assert [each.json["id"] for each in receiver.requests] == list("abcde")
    tail.wait_for('"id": "e"')
    assert re.findall(r'"id": "(.)"', tail.stdout) == list("abcde")


def test_a_forwarder_to_another_webhook_cannot_take_half_of_a_groups_alerts(
    deployment, receiver, emit
):
    emit()
    start(deployment, *(group := ("--group", f"{deployment.prefix}-shared")))
    second = deployment.run("forward", *group, "--url", f"{receiver.url}/other")
    assert second.returncode == 2
    assert "another consumer is running in the group" in second.stderr
    emit("a")
    wait_until(lambda: receiver.ids)
    assert [request.path for request in receiver.requests] == [PATH]


def test_a_rebalance_during_a_request_does_not_repeat_it(deployment, receiver, emit):
    emit("a")
    receiver.script.append(STALL)
    forward = start(deployment, "--from-start")
    wait_until(lambda: receiver.requests)
    emit("on-a-new-topic", detector="narrative")
    time.sleep(2.5)  # longer than the session, and long enough to notice the topic
    receiver.go_on.set()
    wait_until(lambda: receiver.ids)
    assert forward.stop() == 0
    assert [each.headers["webhook-id"] for each in receiver.requests] == ["a", "on-a-new-topic"]


def test_the_workers_group_is_refused(deployment, receiver):
    done = deployment.run("forward", "--group", deployment.prefix)
    assert (done.returncode, "the workers' group" in done.stderr) == (2, True)


def test_alerts_that_retention_took_are_reported(deployment, rdkafka, receiver, emit):
    emit("a")
    deployment.run(*ONCE, check=True)
    emit("b", "c", "d")
    place = TopicPartition(deployment.topic("hunts.conflicts"), 0, 3)
    for deletion in rdkafka.admin.delete_records([place]).values():
        deletion.result()
    assert "at_most=2" in deployment.run(*ONCE, check=True).stderr
    assert receiver.ids == ["a", "d"]


def test_slack_gets_a_burst_whole_in_a_message_a_second(deployment, receiver, emit):
    for n in range(3):
        emit(*["x"] * 30, detector="narrative", reason=f"<!channel> burst {n}.")
    _, slack_example = documented("subscribers.md", "forward")
    deployment.run(*slack_example, *ONCE[1:], check=True)
    texts = [request.json["text"] for request in receiver.requests]
    assert re.findall(r"&lt;!channel&gt; burst (\d)", "".join(texts)) == sorted("012" * 30)
    assert len(texts) == 2
    assert all(later.at - earlier.at >= 1 for earlier, later in pairwise(receiver.requests))


def test_the_documented_subscribers_see_committed_alerts_only(deployment, emit):
    emit("undone", abort=True, reason="Never happened.")
    emit("kept", reason="Really happened.")
    [program] = [each for each in blocks("subscribers.md", "python") if "Consumer" in each]
    program = program.replace("127.0.0.1:9092", deployment.broker)
    program = program.replace("crosswire.", f"{deployment.prefix}.")
    subscribers = [
        deployment.spawn("-u", "-c", program, program=[sys.executable]),
        *(deployment.spawn(*args) for args in documented("subscribers.md", "tail")),
    ]
    for subscriber in subscribers:
        subscriber.wait_for("Really happened.")
        assert "Never" not in subscriber.stdout


def test_kafka_is_told_to_keep_the_offsets_of_a_stopped_group(deployment, rdkafka, receiver, emit):
    emit("a")
    deployment.run(*ONCE, check=True)
    group = f"{deployment.prefix}-forward-json".encode()
    *_, commit = (
        each.value()
        for each in rdkafka.read("__consumer_offsets", isolation="read_uncommitted")
        if group in each.key() and b".conflicts" in each.key()
    )
    # Version 1 of the stored offset ends with the times of its commit and of its expiry.
    committed_at, expires_at = struct.unpack(">qq", commit[-16:])
    assert commit[:2] == b"\0\1"
    assert expires_at - committed_at > 3_000 * 86_400_000


def test_a_mistyped_detector_is_named(deployment, receiver):
    done = deployment.run(*ONCE, "--detector", "hunt")
    assert (done.returncode, "hunts, got 'hunt'" in done.stderr) == (2, True)


def test_its_port_says_when_it_is_not_delivering(deployment, receiver, emit):
    emit()
    start(deployment, "--port", port := free_port())
    wait_for_ok(port, "/readyz")
    receiver.script += [503, STALL]
    emit("a")
    wait_until(lambda: get(port, "/readyz") == (503, "not delivered: HTTP 503\n"))
    assert get(port, "/healthz")[0] == 200
    assert "crosswire_forward_ready 0" in get(port, "/metrics")[1]
    receiver.go_on.set()
    wait_until(lambda: "crosswire_forward_alerts_total 1" in get(port, "/metrics")[1])


async def test_a_topic_that_was_gone_between_two_listings_is_read_again(deployment, rdkafka, emit):
    emit("a"), emit(detector="narrative")
    topic, listed, may_list = deployment.topic("hunts.conflicts"), asyncio.Event(), asyncio.Event()

    class Pausing(Selection):
        async def watch_topics(self):
            async for each in super().watch_topics():
                yield each
                listed.set()
                await may_list.wait()

    async def until_assigned(count):
        while len(consumer._consumer.assignment()) != count:  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    config = GroupConfig(deployment.prefix, 10, True, "f")
    async with Cluster(Settings(deployment.broker, deployment.prefix)) as cluster:
        selection = Pausing(cluster, AlertFilter())
        consumer = GroupConsumer(cluster, config, selection, lambda: asyncio.sleep(0))
        async with consumer.joined(), asyncio.timeout(20):
            await consumer.wait_for_assignment()
            await consumer.seek_to_committed()
            discovery = asyncio.create_task(consumer.discover_partitions())
            await listed.wait()
            rdkafka.delete_topic(topic)
            consumer._subscribe()  # aiokafka refreshes its metadata, as after a failed fetch
            await until_assigned(1)
            emit("b")
            may_list.set()
            await until_assigned(2)
            discovery.cancel()


@pytest.mark.parametrize("is_killed", [False, True])
async def test_an_offset_that_was_committed_too_late_for_a_deleted_topic_skips_nothing(
    deployment, rdkafka, emit, is_killed
):
    emit("a", "b")
    partition = Partition(deployment.topic("hunts.conflicts"), 0)
    config = GroupConfig(deployment.prefix, 10, True, "f")
    async with Cluster(Settings(deployment.broker, deployment.prefix)) as cluster:

        async def join(stack):
            selection = Selection(cluster, AlertFilter())
            consumer = GroupConsumer(cluster, config, selection, lambda: asyncio.sleep(0))
            await stack.enter_async_context(consumer.joined())
            await consumer.wait_for_assignment()
            return consumer

        async with AsyncExitStack() as stack, asyncio.timeout(30):
            consumer = await join(stack)
            await consumer.seek_to_committed()
            rdkafka.delete_topic(partition.topic)
            emit("c", "d", "e")
            await consumer._commit({partition: 2})  # as when aiokafka retries a commit
            if is_killed:
                await stack.aclose()
                consumer = await join(stack)
            await consumer.seek_to_committed()
            assert consumer.positions == {partition: 0}

            await consumer.commit({partition: 1})
            await consumer.seek_to_committed()
            assert consumer.positions == {partition: 1}, "the new topic's offsets count"


@pytest.mark.parametrize(("note", "time_ms"), [("17", 17), ("", None), ("set by hand", None)])
def test_an_offset_that_names_no_topic_id_counts(note, time_ms):
    offsets = {Partition("t", 0): GroupOffset(5, note)}
    assert valid_offsets(offsets, {"t": bytes(range(16))}) == {Partition("t", 0): 5}
    assert noted_at(offsets) == time_ms
