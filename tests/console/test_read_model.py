"""The read model through flushes, crashes, bounds and forgets."""

import json
import random
import signal
import time
from contextlib import suppress

import pytest
import redis
from confluent_kafka import TopicPartition

from crosswire.console.read_model.capacity import BYTES_PER_ALERT
from crosswire.servers.redis import LocalRedis
from crosswire.streams.kafka.records import partition_for
from tests.console.support import (
    Console,
    by_id,
    contradiction,
    emergency,
    example,
    forget,
    fresh,
    income,
    replayed,
    still_open,
)
from tests.support import wait_until

OPEN = replayed(contradiction("shop"))[0]
CHANGE = replayed([income("u", 5), income("u", 6, 2)])[0]


def made_up(number, **fields):
    alert = {**OPEN, "detail": {}, "id": f"a{number}", "case_id": f"a{number}"}
    return alert | {"key": f"p{number % 7}"} | fields


def write(rdkafka, topic, alerts, **options):
    records = [(alert["key"], json.dumps(alert)) for alert in alerts]
    rdkafka.produce(topic, records, **options)


def dump(store, prefix):
    """All that Redis holds for a deployment, but its history."""
    readers = {b"string": store.get, b"hash": store.hgetall}
    return repr(
        {
            key: readers.get(store.type(key), lambda key: store.zrange(key, 0, -1))(key)
            for key in store.scan_iter(f"{prefix}:*")
        }
    )


def wipe(store, prefix):
    store.delete("none", *store.scan_iter(f"{prefix}:*"))


def test_flushes_evictions_and_a_killed_console_neither_repeat_nor_lose_alerts(own, rdkafka, store):
    topic, rng, alerts = own.topic("constraints.conflicts"), random.Random(1), []
    rdkafka.create_topic(topic, 3)
    index = f"{own.prefix}:console:constraints:cases:index"
    first, second = Console(own), Console(own)
    first.ready(), second.ready()
    write(rdkafka, topic, [made_up(-1)], options={"transactional.id": fresh("t")}, abort=True)
    rdkafka.produce(topic, [("junk", b"\xff"), ("junk", None)])
    for lap in range(6):
        batch = [made_up(700 * lap + number) for number in range(700)]
        closing = rng.sample(still_open(alerts + batch), 300)
        batch += [{**each, "id": f"r{each['id']}", "status": "resolved"} for each in closing]
        write(rdkafka, topic, batch)
        alerts += batch
        wait_until(lambda: store.exists(index))
        if lap % 2:
            store.delete(index)
        else:
            wipe(store, own.prefix)
        if lap == 4:
            first.process.kill()
    # The last lap's loss has to be noticed first, or its rebuild could begin during the checks.
    cases = still_open(alerts)
    wait_until(lambda: store.zcard(index) == 2 * len(cases))
    second.wait_for(cases, "cases")
    second.wait_for(alerts)
    second.wait_for([each for each in alerts if each["key"] == "p3"], key="p3")
    order = second.listed()
    wipe(store, own.prefix)
    assert wait_until(second.listed) == order


@pytest.fixture
def topic(own, rdkafka):
    name = own.topic("constraints.conflicts")
    rdkafka.create_topic(name)
    return name


def test_only_the_newest_are_kept_and_dropped_cases_are_reported(own, rdkafka, topic):
    console, alerts = Console(own, "--keep", 10), [made_up(number) for number in range(40)]
    write(rdkafka, topic, alerts[:5])
    console.ready().wait_for(alerts[:5], "cases")
    assert console.get("/v1/cases").json["complete"]

    write(rdkafka, topic, alerts[5:])
    console.wait_for(alerts[-10:])
    console.wait_for(alerts[-10:], "cases")
    assert not console.get("/v1/cases").json["complete"]


def test_a_search_over_many_alerts_gives_what_a_scan_would(own, rdkafka, topic):
    rng, words = random.Random(3), ["red", "green", "blue"] * 200 + ["rare"]
    alerts = [
        made_up(
            n,
            reason=" ".join(rng.sample(words, 2)),
            time=f"2026-03-{rng.randint(10, 28)}T00:00:00Z",
        )
        for n in range(12_000)
    ]
    alerts[0]["key"] = "oldest"
    write(rdkafka, topic, alerts)
    console = Console(own).ready()
    wait_until(lambda: console.listed(search="oldest"))
    for search, since in [
        ("rare", "2026-03-01"),
        ("rare red", "2026-03-15"),
        ("blue", "2026-03-28"),
    ]:
        expected = [
            each
            for each in reversed(alerts)
            if each["time"] >= since and set(search.split()) <= set(each["reason"].split())
        ]
        assert console.listed(search=search, since=since, limit=25) == expected != []
    assert {each["key"] for each in console.keys("constraints")} == {each["key"] for each in alerts}


def test_large_alerts_are_bounded_by_their_size(own, rdkafka, store, topic):
    console, small = Console(own, "--keep", 10), [made_up(number) for number in range(10)]
    write(rdkafka, topic, small)
    console.ready().wait_for(small)
    large = [made_up(100 + n, reason="x" * 4 * BYTES_PER_ALERT) for n in range(3)]
    write(rdkafka, topic, large)
    console.wait_for(large[-2:])
    assert store.zcard(f"{own.prefix}:console:constraints:alerts:index") == 4


def test_a_rebuild_reports_cases_that_kafka_has_deleted(own, rdkafka, store, topic):
    console, alerts = Console(own), [made_up(number) for number in range(3)]
    write(rdkafka, topic, alerts)
    console.ready().wait_for(alerts, "cases")
    for deletion in rdkafka.admin.delete_records([TopicPartition(topic, 0, 2)]).values():
        deletion.result()
    wipe(store, own.prefix)
    console.wait_for(alerts[-1:], "cases")
    assert not console.get("/v1/cases").json["complete"]


def test_a_recreated_topic_is_listed_and_streamed_from_its_start(own, rdkafka, topic):
    write(rdkafka, topic, old := [made_up(0), made_up(1)])
    console = Console(own).ready()
    console.wait_for(old)
    with console.stream(from_start="true") as live:
        live.take(2)
        last_id = live.last_id
        console.process.send_signal(signal.SIGSTOP)  # so that it never sees the topic missing
        rdkafka.delete_topic(topic)
        rdkafka.create_topic(topic)
        write(rdkafka, topic, new := [made_up(number) for number in range(2, 5)])
        console.process.send_signal(signal.SIGCONT)
        assert live.take(1) == new[:1]
    for id, missed in ((last_id, new), (live.last_id, new[1:])):
        with console.stream(id) as resumed:
            assert resumed.take(len(missed)) == missed
    console.wait_for(new)


def test_personal_alerts_older_than_the_retention_are_hidden(own, rdkafka):
    console = Console(own).ready()
    # A personal alert can outlast, in Kafka, the forget that came after it.
    for kind in ("conflicts", "notices"):
        rdkafka.create_topic(own.topic(f"finance.{kind}"), config={"retention.ms": "86400000"})
    for days, id in [(2, "old"), (0, "new")]:
        stamp = int((time.time() - days * 86_400) * 1000)
        write(rdkafka, own.topic("finance.conflicts"), [CHANGE | {"id": id}], timestamp=stamp)
    console.wait_for([CHANGE | {"id": "new"}], detector="finance")


@pytest.mark.parametrize("moved", ["nothing", "the forget", "the facts"])
def test_a_forget_erases_what_came_before_it_and_nothing_else(console, rdkafka, store, moved):
    user, other, prefix = fresh("user"), fresh("user"), console.deployment.prefix
    secret = random.Random(moved).randrange(10**8, 10**9)
    before = [income(user, secret), income(user, 1, 9)]  # dated after the forget, but sent before
    after = [income(user, 70, 10), income(user, 77, 11)]
    kept = console.alerts_for([income(other, 5), income(other, 6, 2)])

    def send(events, is_moved, count):
        """Foreign clients can put a record on the wrong partition, where offsets are unrelated."""
        partition = partition_for(user.encode(), 2) ^ is_moved
        records = [(None, json.dumps(event)) for event in events]
        rdkafka.produce(console.deployment.topic("user-states"), records, partition=partition)
        return live.take(count)

    padding = next(
        k for k in "abcdef" if partition_for(k.encode(), 2) != partition_for(user.encode(), 2)
    )
    console.alerts_for([income(padding if moved == "the facts" else user, None)] * 300)
    with console.stream(key=user) as live:
        start = live.last_id
        console.wait_for(send(before, moved == "the facts", 2), key=user)
        assert str(secret) in dump(store, prefix)
        assert console.get(f"/v1/state/finance/{user}").json["facts"]
        remaining = send([forget(user, 2)], moved == "the forget", 1)
        assert console.get(f"/v1/state/finance/{user}").json["facts"] == {}
        remaining += send(after, moved == "the facts", 1)
    assert [alert["type"] for alert in remaining] == ["user_forgotten", "value_update"]

    for _ in ("as indexed live", "as rebuilt"):
        console.wait_for(remaining + kept, key=[user, other])
        assert str(secret) not in dump(store, prefix)
        wipe(store, f"{prefix}:console:finance")
    with console.stream(start, key=user) as replay:
        assert by_id(replay.take(2)) == by_id(remaining)
        last = console.alerts_for(income(user, 78, 12))
        assert replay.take(1) == last


def test_a_forget_counts_once_it_is_committed_however_far_redis_is_behind(shared):
    user = fresh("user")
    with LocalRedis() as server, redis.Redis.from_url(server.url) as store:
        console = Console(shared, env={"CROSSWIRE_REDIS": server.url}).ready()
        alerts = console.alerts_for(emergency(user))
        console.wait_for(alerts, key=user)
        store.execute_command("ACL", "SETUSER", "default", "-hdel")  # so that it cannot erase
        console.alerts_for(forget(user, 3))
        assert console.get("/v1/alerts", key=user).json["alerts"] == []
        assert console.get(f"/v1/alerts/{alerts[0]['id']}").status == 404
        assert console.keys("finance", search=user) == []
        assert "81234" in dump(store, shared.prefix)
        console.process.stop()


def test_a_redis_that_saves_to_disk_loses_what_is_erased_there_too(shared, tmp_path):
    user, secret = fresh("user"), b"73915264"

    class SavingRedis(LocalRedis):
        def command(self):
            saving = ["--dir", tmp_path, "--appendonly", "yes", "--rdbcompression", "no"]
            return super().command() + saving

    def files_with_secret():
        with suppress(FileNotFoundError):  # a rewrite renames its files
            return {path.suffix for path in tmp_path.rglob("*.*") if secret in path.read_bytes()}
        return {"unknown"}

    with SavingRedis() as server, redis.Redis.from_url(server.url) as store:
        console = Console(shared, env={"CROSSWIRE_REDIS": server.url}).ready()
        console.wait_for(
            console.alerts_for([income(user, int(secret)), income(user, 0, 2)]), key=user
        )
        store.save()
        assert ".rdb" in files_with_secret()
        console.alerts_for(forget(user, 3))
        wait_until(lambda: not files_with_secret())
        console.process.stop()


def test_a_small_redis_holds_fewer_alerts_and_says_so(own, rdkafka, topic):
    alerts = [made_up(number) for number in range(6_000)]
    write(rdkafka, topic, alerts)
    with LocalRedis() as server, redis.Redis.from_url(server.url) as store:
        store.config_set("maxmemory", "8mb", "maxmemory-policy", "allkeys-lru")
        console = Console(own, env={"CROSSWIRE_REDIS": server.url}).ready()
        listed = wait_until(console.listed)
        assert 100 < len(listed) < len(alerts)
        assert listed == alerts[::-1][: len(listed)]
        assert "maxmemory of 8 MB" in console.get("/v1/status").json["console"]["warnings"][0]
        assert store.info("stats")["evicted_keys"] == 0

        store.config_set("maxmemory", "600kb")  # less than Redis needs for itself
        console.process.wait_for("not indexing alerts")
        assert "crosswire_console_filing 0" in console.get("/metrics").text


def test_evictions_by_another_program_are_reported(own, rdkafka, topic):
    write(rdkafka, topic, alerts := [made_up(number) for number in range(200)])
    with LocalRedis() as server, redis.Redis.from_url(server.url) as store:
        store.config_set("maxmemory", "8mb", "maxmemory-policy", "allkeys-random")
        console = Console(own, env={"CROSSWIRE_REDIS": server.url}).ready()
        console.wait_for(alerts)
        for number in range(500):
            store.set(f"other:{number}", b"x" * 100_000)
        console.process.wait_for("out of memory and evicts the index")


def test_without_redis_events_are_processed_and_the_console_comes_back_by_itself(shared):
    key = fresh("match")
    with LocalRedis() as server:
        console = Console(shared, env={"CROSSWIRE_REDIS": server.url}).ready()
        try:
            with console.stream(key=key) as live:
                server.kill()
                alerts = console.alerts_for(example("hunts", key))
                assert by_id(live.take(len(alerts))) == by_id(alerts) != []
            assert console.get(f"/v1/state/hunts/{key}").json["evidence"]
            refused = console.get("/v1/alerts")
            assert refused.status == 503
            assert f"Redis at {server.address}" in refused.json["error"]
            assert "Redis" in console.get("/v1/status").json["console"]["trouble"]

            server.start()
            console.wait_for(alerts, key=key)
            with redis.Redis.from_url(server.url) as store:
                wait_until(lambda: store.zcard(f"{shared.prefix}:console:history"))
                assert all(each.startswith(shared.prefix.encode()) for each in store.scan_iter())
        finally:
            console.process.stop()
    assert console.process.wait() == 0
    assert "Traceback" not in console.process.stderr
