"""`publish` and `rules diff --from-topics`, on a real broker."""

import json
import os
import subprocess
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

import pytest

from crosswire.agents.engine import Engine
from crosswire.agents.registry import STREAMS
from crosswire.schemas.times import format_time
from crosswire.servers.ports import LOOPBACK, free_port
from crosswire.streams.headers import Origin, moved_headers
from crosswire.streams.kafka.records import partition_for
from tests.cli.operators.support import person
from tests.readers.support import EXAMPLES, NEWS, crosswire, json_lines, parsed, write
from tests.readers.test_live_feeds import rss
from tests.sinks.support import FORGOTTEN, alert
from tests.support.deployment import CROSSWIRE
from tests.support.waiting import wait_until


@pytest.fixture
def on_broker(deployment):
    def run(*args, stdin=None):
        flags = ["--broker", deployment.broker, "--prefix", deployment.prefix]
        flags += ["--partitions", 2] * (args[0] == "publish")
        return crosswire(*args, *flags, stdin=stdin)

    return run


def test_each_event_reaches_its_keys_partition_as_it_was_written(on_broker, deployment, rdkafka):
    assert on_broker("publish", "--as-given", *EXAMPLES).exit_code == 0
    for path in EXAMPLES:
        messages = rdkafka.read(deployment.topic(STREAMS[path.stem].name))
        lines = path.read_bytes().splitlines()
        keys = [Engine().decode_all(line)[0][1].key.encode() for line in lines]
        sent = [(partition_for(key, 2), key, line) for key, line in zip(keys, lines, strict=True)]
        found = [(each.partition(), each.key(), each.value()) for each in messages]
        assert found == sorted(sent, key=lambda each: each[0])


def test_it_warns_that_a_detector_waits_for_a_topic_that_does_not_exist(on_broker):
    own = EXAMPLES[0].parent / "own"
    result = on_broker("publish", "--rules", own / "cards.toml", own / "cards.jsonl")
    assert (result.exit_code, "cards also reads payments" in result.stderr) == (0, True)


def test_a_table_is_sent_as_the_events_that_replay_sees(on_broker, deployment, rdkafka, tmp_path):
    rows = (
        "Headline;Date\nHawkish Fed inflows;13/03/2026 09:00\nbad;x\nFed QE outflows;02/03/2026\n"
    )
    flags = [write(tmp_path, rows), "--timezone", "Asia/Seoul"]
    result = on_broker("publish", *flags)
    assert "events:3: time: expected" in result.stderr
    assert "3 read, 1 refused, 2 published" in result.stderr
    assert result.exit_code == 1
    engine = Engine()
    messages = rdkafka.read(deployment.topic("articles"))
    alerts = [alert for each in messages for alert in engine.feed(each.value())]
    assert alerts == parsed(crosswire("replay", "--json", *flags).stdout) != []


def test_a_line_on_standard_input_is_sent_as_it_arrives(deployment, rdkafka):
    topic = deployment.topic("articles")
    command = [*CROSSWIRE, "publish", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=deployment.env, bufsize=0) as process:
        process.stdin.write(json_lines(NEWS[:1]).encode())
        wait_until(lambda: topic in rdkafka.topics() and rdkafka.read(topic), 60, "the first line")
        process.stdin.write(json_lines(NEWS[1:]).encode())
    assert [json.loads(each.value()) for each in rdkafka.read(topic)] == NEWS


def test_with_no_broker_it_names_the_address():
    address = f"{LOOPBACK}:{free_port()}"
    result = crosswire("publish", "--broker", address, *EXAMPLES)
    assert address in result.stderr and "crosswire broker" in result.stderr
    assert result.exit_code == 2


def test_diff_from_topics_matches_diff_from_files_and_writes_nothing(
    on_broker, deployment, rdkafka, tmp_path
):
    diff = [
        "rules",
        "diff",
        "--json",
        "default",
        write(tmp_path, "narrative.trends.spike_rise = 90"),
    ]
    topic = deployment.topic("articles")
    rdkafka.create_topic(topic, 2)
    records = [(None, json.dumps(event).encode()) for event in NEWS]
    rdkafka.produce(topic, records[1:], partition=0)
    rdkafka.produce(topic, records[:1], partition=1)
    moved = moved_headers(b"fed", Origin(0, 0), SimpleNamespace(headers=[], timestamp=1))
    rdkafka.produce(topic, records[1:], partition=1, headers=moved)

    def footprint():
        groups = [each.group_id for each in rdkafka.admin.list_consumer_groups().result().valid]
        own = [name for name in [*rdkafka.topics(), *groups] if deployment.prefix in name]
        return own, len(rdkafka.read(topic))

    result = on_broker(*diff, "--from-topics")
    assert result.stderr.startswith("3 read, 0 refused")
    assert result.stdout == crosswire(*diff, "-", stdin=json_lines(NEWS)).stdout != ""
    assert footprint() == ([topic], 5)


def test_diff_from_topics_shows_no_forgotten_person_and_quotes_no_finance_record(
    on_broker, deployment, rdkafka, tmp_path
):
    def incomes(user):
        said = zip((1, 2, 3), (5_000, 3_000, "plenty"), strict=True)
        return [person(user, time=f"2026-02-0{day}", facts={"income": n}) for day, n in said]

    topic, notices = deployment.topic("user-states"), deployment.topic("finance.notices")
    rdkafka.create_topic(topic)
    rdkafka.create_topic(notices)
    rdkafka.produce(topic, [*incomes("ada"), *incomes("bob"), ("bob", '{"user": "bob", lots')])
    rdkafka.produce(topic, incomes("cy"), timestamp=int(time.time() - 7.5 * 86_400) * 1000)
    rules = write(tmp_path, "finance.transitions.large_fall.down_at_least = 45")

    def shown():
        result = on_broker("rules", "diff", "default", rules, "--from-topics", "--json")
        assert not [word for word in ("plenty", "lots", "bob") if word in result.stderr]
        return [each["alert"]["key"] for each in parsed(result.stdout)], result.stderr

    assert shown()[0] == ["ada", "bob"]
    rdkafka.produce(notices, [("bob", json.dumps(alert("n", key="bob", **FORGOTTEN)))])
    keys, errors = shown()
    assert keys == ["ada"]
    assert "left out 6 finance records" in errors
    assert errors.count("facts.income: expected") == 1


def test_diff_from_topics_that_do_not_exist_says_so(on_broker):
    result = on_broker("rules", "diff", "default", "default", "--from-topics")
    assert "has none of the topics" in result.stderr
    assert result.exit_code == 2


@pytest.fixture
def site(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer((LOOPBACK, 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://{LOOPBACK}:{server.server_port}"
        server.shutdown()


def test_a_feed_is_published_though_another_is_dead(on_broker, deployment, rdkafka, tmp_path, site):
    write(tmp_path, rss(("a-1", "Oil falls")), "wire")
    result = on_broker("publish", f"{site}/gone", f"{site}/wire")
    assert f"{site}/gone: HTTP 404" in result.stderr
    assert "1 article dated before today (2026-03-02)" in result.stderr
    assert "1 published, 1 failed request" in result.stderr
    assert result.exit_code == 1
    assert [json.loads(m.value())["id"] for m in rdkafka.read(deployment.topic("articles"))] == [
        "a-1"
    ]


def test_a_first_poll_with_a_fresh_item_sends_the_feeds_old_ones_as_backfill(
    on_broker, deployment, rdkafka, tmp_path, site
):
    write(tmp_path, rss(("old", "Oil falls")), "weekly")
    item = {"id": "fresh", "title": "Oil gains", "date_published": format_time(time.time())}
    feed = {"version": "https://jsonfeed.org/version/1.1", "title": "Wire", "items": [item]}
    write(tmp_path, json.dumps(feed), "wire")
    assert "raise no alarm" in on_broker("publish", f"{site}/weekly", f"{site}/wire").stderr
    sent = [json.loads(m.value()) for m in rdkafka.read(deployment.topic("articles"))]
    assert {each["id"]: each.get("backfill") for each in sent} == {"old": True, "fresh": None}


def test_a_poll_with_no_stale_item_does_not_promise_that_it_raises_no_alarm(
    on_broker, tmp_path, site
):
    item = {"id": "a", "title": "Oil gains", "date_published": format_time(time.time() - 86_400)}
    feed = {"version": "https://jsonfeed.org/version/1.1", "title": "Wire", "items": [item]}
    write(tmp_path, json.dumps(feed), "wire")
    assert "they can raise alerts" in on_broker("publish", f"{site}/wire").stderr


def test_polling_sends_each_item_once_until_it_is_stopped(deployment, rdkafka, tmp_path, site):
    topic, feed = deployment.topic("articles"), write(tmp_path, rss((1, "Oil falls")), "wire")
    command = [*CROSSWIRE, "publish", f"{site}/wire", "--every", "100ms"]
    with subprocess.Popen(command, env=deployment.env, stderr=subprocess.PIPE) as process:
        try:
            wait_until(lambda: topic in rdkafka.topics() and rdkafka.read(topic), 60, "an item")
            write(tmp_path, rss((2, "Oil gains"), (1, "UPDATE 1-Oil falls")), "wire")
            os.utime(feed, (time.time() + 5,) * 2)
            wait_until(lambda: len(rdkafka.read(topic)) > 1, 60, "the new item")
        finally:
            process.terminate()
        assert b"2 read, 0 refused, 2 published" in process.stderr.read()
    assert process.returncode == 0


def test_history_is_sent_as_backfill_once_live_articles_have_come(on_broker, deployment, rdkafka):
    def send(topic, at):
        article = {"topic": topic, "time": at, "title": "Oil falls"}
        return on_broker("publish", "-", stdin=json.dumps(article)).stderr

    assert "they can raise alerts" in send("before", "2019-03-01")
    send("live", time.time())
    assert "raise no alarm" in send("after", "2019-03-01")
    sent = [json.loads(m.value()) for m in rdkafka.read(deployment.topic("articles"))]
    assert [each["topic"] for each in sent if each.get("backfill")] == ["after"]
