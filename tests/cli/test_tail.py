import json
import signal
import subprocess

import pytest

from crosswire.cli import tail
from tests.readers.support import crosswire
from tests.streams.runtime.support import MURMUR2, contested_match, person, start_worker
from tests.support.audit import Audit
from tests.support.deployment import CROSSWIRE, Deployment


@pytest.fixture(scope="module")
def alerted(kafka, rdkafka, tmp_path_factory):
    with Deployment(kafka.address, tmp_path_factory.mktemp("tail")) as deployment:
        start_worker(deployment, "finance,hunts")
        facts = [person(user, 0, income=100) for user in ("u1", "u2")]
        facts += [person("u1", 1, income=110), person("u2", 1, income=0)]
        rdkafka.produce(deployment.topic("user-states"), facts, MURMUR2)
        rdkafka.produce(deployment.topic("hunts"), contested_match("m1"), MURMUR2)
        Audit(deployment, ["finance", "hunts"]).wait_drained()
        yield deployment


@pytest.mark.parametrize(
    ("options", "types"),
    [
        ("--detector hunts", ["emf_vs_entity"]),
        ("--kind Escalation", ["financial_emergency"]),
        ("--type value-update,emf_vs_entity", ["emf_vs_entity", "value_update"]),
        ("--key u1 --key m1", ["emf_vs_entity", "value_update"]),
        ("--min-severity critical", ["financial_emergency", "severity_conflict"]),
    ],
)
def test_filters_choose_among_the_alerts(alerted, options, types):
    done = alerted.run("tail", "--from-start", "--exit-at-end", "--json", *options.split())
    assert sorted(json.loads(line)["type"] for line in done.stdout.splitlines()) == types


def test_stored_alerts_come_in_the_order_raised_whatever_their_partition(deployment, rdkafka):
    start_worker(deployment, "finance")
    users = [f"u{n}" for n in range(6)]
    for user in users:
        facts = [person(user, 0, income=100), person(user, 1, income=110)]
        rdkafka.produce(deployment.topic("user-states"), facts, MURMUR2)
        Audit(deployment, ["finance"]).wait_drained()
    done = deployment.run("tail", "--exit-at-end", "--json", check=True)
    assert [json.loads(line)["key"] for line in done.stdout.splitlines()] == users


def test_stored_alerts_that_are_too_many_to_sort_are_each_printed_once(alerted, monkeypatch):
    def printed():
        where = ["--broker", alerted.broker, "--prefix", alerted.prefix]
        return crosswire("tail", "--exit-at-end", "--json", "--key=u2", *where).stdout.splitlines()

    in_order = printed()
    monkeypatch.setattr(tail, "_MOST_SORTED", 0)
    assert sorted(printed()) == sorted(in_order) != []


def test_a_closed_pipe_ends_it_quietly(alerted):
    command = [*CROSSWIRE, "tail", "--from-start", "--exit-at-end"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=alerted.env, **pipes) as tail:
        tail.stdout.close()
        assert (tail.stderr.read(), tail.wait()) == (b"", 0)


def test_it_follows_topics_made_after_it_started_until_ctrl_c(deployment, rdkafka):
    tail = deployment.spawn("tail")
    tail.wait_for("following")
    start_worker(deployment, "finance")
    facts = [person("u1", 0, income=100), person("u1", 1, income=110)]
    rdkafka.produce(deployment.topic("user-states"), facts, MURMUR2)
    tail.wait_for("finance/u1  value_update")
    tail.send_signal(signal.SIGINT)
    assert tail.wait(10) == 130
    assert "Traceback" not in tail.stderr
