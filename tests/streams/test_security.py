import json
import signal
import sys
import time

import pytest
from click.testing import CliRunner
from confluent_kafka.admin import AdminClient

from crosswire.cli.commands import main
from crosswire.servers.ports import free_port
from tests.cli.operators.support import HOME, get, match, start_worker, wait_for_ok
from tests.sinks.receiver import Receiver
from tests.streams.quotas import set_quota
from tests.streams.secured import KEY_PASSWORD, PASSWORD, SESSION_SECONDS, secured_kafka
from tests.streams.token_server import TokenServer
from tests.support.audit import Audit
from tests.support.deployment import Deployment
from tests.support.needs import REPOSITORY
from tests.support.waiting import wait_until

EXAMPLES = [REPOSITORY / "examples" / f"{name}.jsonl" for name in ("hunts", "constraints")]
STORED = ("tail", "--json", "--from-start", "--exit-at-end")

pytestmark = pytest.mark.servers


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    with secured_kafka(tmp_path_factory.mktemp("secured")) as broker:
        yield broker


@pytest.fixture(scope="module")
def locked(secured, tmp_path_factory):
    """A worker that has only the ACLs in docs/kafka.md, and has judged the examples."""
    with Deployment(secured.addresses["OPEN"], tmp_path_factory.mktemp("locked")) as deployment:
        prefix = deployment.prefix
        for alerts in ("conflicts", "escalations", "notices"):
            secured.allow("game", f"{prefix}.hunts.{alerts}", "literal", topic="read")
        secured.allow("game", f"{prefix}-forward-json", "literal", group="read")
        secured.allow("monitor", prefix, topic="describe", group="describe")
        secured.allow(
            "service",
            prefix,
            topic="read write create describe_configs",
            group="read",
            transactional_id="write",
        )
        service = secured.as_user("service", "SASLTLS", tls_ca=secured.file("authority.pem"))
        wait_until(lambda: call(deployment, service, "publish", *EXAMPLES).exit_code == 0)
        deployment.env |= service
        start_worker(deployment, "hunts,constraints")
        secured.rdkafka.produce(deployment.topic("hunts"), [match("m", "nap")])
        wait_until(lambda: json.loads(deployment.run("status", "--json").stdout)["lag"] == 0)
        yield deployment


def call(deployment, env, *args):
    """In this process, which is quicker. Only `env` says how to sign in."""
    settings = {"CROSSWIRE_PREFIX": deployment.prefix, "CROSSWIRE_PARTITIONS": "2", **env}
    result = CliRunner().invoke(main, list(map(str, args)), env=settings, catch_exceptions=False)
    assert_no_secret(result.output)
    return result


def assert_no_secret(text):
    assert "s3cret" not in text


def ways_in(secured):
    trusting = {"tls_ca": secured.file("authority.pem")}
    from_a_file = {"sasl_password": "", "sasl_password_file": secured.file("password")}
    return {
        "tls": secured.env("TLS", **trusting),
        "mutual": secured.env("MUTUAL", **trusting, **client_certificate(secured)),
        "plain": secured.as_user("admin"),
        "scram-256": secured.as_user("admin", "SASL", "scram-sha-256", **from_a_file),
        "scram-512": secured.as_user("admin", "SASLTLS", "SCRAM-SHA-512", **trusting),
    }


def client_certificate(secured, password=KEY_PASSWORD):
    files = {"tls_cert": secured.file("client.pem"), "tls_key": secured.file("client.key")}
    return files | {"tls_key_password": password}


@pytest.mark.parametrize("way", ["tls", "mutual", "plain", "scram-256", "scram-512"])
def test_the_short_commands_work_through_each_listener(secured, locked, way):
    expected = {
        ("publish", EXAMPLES[0]): "11 published",
        STORED: '"detector":"hunts"',
        ("status", "--detector", "narrative"): "no topics",
        ("dead-letters", "list"): "kind: expected",
        ("dead-letters", "redrive", "--key", "nobody"): "0 records redriven",
        ("review", "storefront", "--list"): "storefront: ",
    }
    for args, text in expected.items():
        result = call(locked, ways_in(secured)[way], *args)
        assert result.exit_code == 0, result.output
        assert text in result.output
    diff = call(locked, ways_in(secured)[way], "rules", "diff", *["default"] * 2, "--from-topics")
    assert "No alert is gained" in diff.stdout


def test_workers_join_with_a_client_certificate_and_with_scram(secured, tmp_path):
    with Deployment(secured.addresses["OPEN"], tmp_path) as deployment:
        workers = [
            deployment.spawn("worker", "--detectors", detector, env=ways_in(secured)[way])
            for detector, way in (("hunts", "mutual"), ("finance", "scram-512"))
        ]
        for worker in workers:
            worker.wait_for("ready tasks=2")
            assert_no_secret(worker.stderr)


def test_the_documented_acls_are_enough_for_redrive_forward_and_the_console(locked, redis_server):
    port = free_port()
    console = locked.spawn("console", "--port", port, "--redis", redis_server.url)
    assert "1 record redriven" in locked.run("dead-letters", "redrive", check=True).stderr
    with Receiver() as receiver:
        locked.run("forward", "--url", receiver.url, "--from-start", "--exit-at-end", check=True)
        assert receiver.accepted
    wait_for_ok(port, "/healthz")
    wait_until(lambda: "old-mill" in get(port, "/v1/alerts?detector=hunts")[1])
    assert_no_secret("".join(each.stderr for each in locked.processes))
    console.stop()


def test_reprocess_needs_a_workers_acls_and_repartition_alter_as_well(secured, locked):
    repartition = "repartition", "constraints", 3, "--wait", 0
    assert call(locked, locked.env, "reprocess", "constraints", "--yes").exit_code == 0
    assert "Grant Alter" in call(locked, locked.env, *repartition).stderr
    for topic in ("constraints", "constraints.changelog"):
        secured.allow("service", locked.topic(topic), "literal", topic="alter")
    wait_until(lambda: "3 tasks" in call(locked, locked.env, *repartition).stdout, 30)


def test_a_subscribers_acl_opens_one_detectors_alerts_and_nothing_else(secured, locked):
    game = secured.as_user("game", tls_ca="")
    printed = call(locked, game, *STORED, "--detector", "hunts").stdout
    assert {json.loads(line)["detector"] for line in printed.splitlines()} == {"hunts"}
    with Receiver() as receiver:
        forward = "forward", "--url", receiver.url, "--detector", "hunts"
        locked.run(*forward, "--from-start", "--exit-at-end", env=game, check=True)
        assert receiver.accepted
    for args, topic in [
        ((*STORED, "--detector", "finance"), "finance."),
        (("dead-letters", "list", "--detector", "hunts"), "hunts."),
    ]:
        denied = call(locked, game, *args)
        assert denied.exit_code == 2
        assert f"denies access to {locked.prefix}.{topic}" in denied.stderr
    user = {"sasl.mechanism": "PLAIN", "sasl.username": "game", "sasl.password": PASSWORD}
    settings = {"bootstrap.servers": secured.addresses["SASL"], **user}
    visible = AdminClient({**settings, "security.protocol": "SASL_PLAINTEXT"}).list_topics(
        timeout=60
    )
    assert {name.removeprefix(locked.topic("hunts.")) for name in visible.topics} == {
        "conflicts",
        "escalations",
        "notices",
    }


def test_publish_needs_rights_on_the_input_alone(secured, locked):
    secured.allow("producer", locked.topic("hunts"), "literal", topic="write")
    producer = secured.as_user("producer")
    wait_until(lambda: "11 published" in call(locked, producer, "publish", EXAMPLES[0]).output, 10)


def test_a_worker_that_may_not_see_the_topics_settings_warns_and_runs(secured, tmp_path):
    with Deployment(secured.addresses["OPEN"], tmp_path) as deployment:
        rights = {"topic": "read write create", "group": "read", "transactional_id": "write"}
        secured.allow("blind", deployment.prefix, **rights)
        worker = start_worker(deployment, "hunts", env=secured.as_user("blind"))
        assert worker.stderr.count("Grant DescribeConfigs") == 1


def contested(key):
    return [match(key, entity="Demon"), match(key, "evidence", id="e", type="emf", reading=5)]


def test_sessions_and_tokens_are_renewed_with_no_restore_and_no_rebalance(secured, tmp_path):
    address = secured.addresses["OPEN"]
    with (
        TokenServer(PASSWORD, SESSION_SECONDS) as tokens,
        Deployment(address, tmp_path / "password") as with_password,
        Deployment(address, tmp_path / "token") as with_token,
        Receiver() as receiver,
    ):
        ways = {
            with_password: secured.as_user("admin", "BRIEF"),
            with_token: secured.with_token(tokens, "admin"),
        }
        workers = [start_worker(each, "hunts", env=env) for each, env in ways.items()]
        forward = "forward", "--url", receiver.url, "--detector", "hunts", "--from-start"
        with_token.spawn(*forward, "--min-severity", "info", env=ways[with_token])
        sent, until = 0, time.monotonic() + 2 * SESSION_SECONDS
        while time.monotonic() < until:
            sent += 1
            for each in ways:
                secured.rdkafka.produce(
                    each.topic("hunts"), [match(f"m{sent}", "hunt_ended", hunt="h")], HOME
                )
            wait_until(lambda sent=sent: len(receiver.accepted) >= sent)
        for each, worker in zip(ways, workers, strict=True):
            assert Audit(each, ["hunts"]).check().faults == {}
            assert ("warning" in worker.stderr, worker.stderr.count("ready")) == (False, 1)
            assert_no_secret(worker.stderr)
        assert len(receiver.accepted) == sent
        assert len(tokens.granted) > 4


def test_a_refused_client_secret_or_token_is_named_at_once(secured, locked):
    with TokenServer(PASSWORD, -60) as tokens:
        for secret, text in (("wrong", "answers 401"), (PASSWORD, "broker refuses the token")):
            result = call(locked, secured.with_token(tokens, "admin", secret), "status")
            assert result.exit_code == 2
            assert text in result.stderr


def test_under_a_quota_a_worker_writes_everything_once_and_says_why_it_is_slow(secured, tmp_path):
    with Deployment(secured.addresses["OPEN"], tmp_path, partitions=8) as deployment:
        rights = {"topic": "all", "group": "read", "transactional_id": "write"}
        secured.allow("limited", deployment.prefix, **rights)
        set_quota(deployment.broker, "user", "limited", producer_byte_rate=500_000)
        worker = start_worker(deployment, "hunts", env=secured.as_user("limited"))
        events = [event for number in range(2500) for event in contested(f"m{number}")]
        secured.rdkafka.produce(deployment.topic("hunts"), events, HOME)
        assert Audit(deployment, ["hunts"]).check().faults == {}
        [warning] = [line for line in worker.stderr.splitlines() if "warning" in line]
        assert "because of a quota" in warning
        alerts = deployment.topic("hunts.conflicts")
        assert len(secured.rdkafka.read(alerts, isolation="read_uncommitted")) == 2500


def test_status_needs_no_permission_to_read_events(secured, locked):
    shown = json.loads(call(locked, secured.as_user("monitor"), "status", "--json").stdout)
    assert (shown["verdict"], len(shown["streams"])) == ("ok", 2)
    assert shown["streams"][0]["last_event_seconds"] is None


def test_each_wrong_setting_is_named_at_once_with_no_secret(secured, locked):
    trusting, wrong = {"tls_ca": secured.file("authority.pem")}, f"wrong-{PASSWORD}"
    closed = "check the CROSSWIRE_TLS and CROSSWIRE_SASL settings"
    cases = [
        (secured.as_user("admin", sasl_password=wrong), "Invalid username or password"),
        (secured.as_user("admin", "SASL", "SCRAM-SHA-256", sasl_password=wrong), "invalid cred"),
        (secured.as_user("admin", "SASL", "SCRAM-SHA-512"), "does not offer this SASL mechanism"),
        (secured.as_user("admin", "OPEN"), "does not use SASL"),
        (secured.as_user("admin", sasl_username=""), "SASL needs"),
        (secured.as_user("admin", sasl_password_file=secured.file("absent")), "cannot read"),
        (secured.env("SASL"), closed),
        (secured.env("TLS"), closed),
        (secured.env("OPEN", tls="true"), closed),
        (secured.env("MUTUAL", **trusting), closed),
        (secured.env("TLS", tls_ca=secured.file("stranger.pem")), "certificate verify failed"),
        (secured.env("MUTUAL", **client_certificate(secured, wrong)), "TLS_KEY_PASSWORD"),
    ]
    for env, text in cases:
        result = call(locked, env, "status")
        assert result.exit_code == 2
        assert text in result.stderr


def test_a_wrong_password_ends_the_long_commands_too(secured, locked):
    wrong = secured.as_user("admin", "SASLTLS", sasl_password=f"wrong-{PASSWORD}")
    with Receiver() as receiver:
        commands = [
            ("worker",),
            ("forward", "--url", receiver.url),
            ("console", "--port", free_port()),
        ]
        for process in [locked.spawn(*args, env=wrong) for args in commands]:
            assert process.wait(60) == 2
            assert "cannot sign in" in process.stderr
            assert_no_secret(process.stderr)


def test_health_fails_while_kafka_is_frozen_and_comes_back(secured, tmp_path):
    """Here because this broker is not shared. The stall limit is lowered from 20 s to 2."""
    impatient = (
        "from crosswire.streams.runtime import task, worker; "
        "from crosswire.cli.commands import main; "
        "task.LONGEST_WAIT, worker.STALL_SECONDS = 0.1, 2; main()"
    )
    with Deployment(secured.addresses["OPEN"], tmp_path) as deployment:
        port, program = free_port(), [sys.executable, "-c", impatient]
        deployment.spawn("worker", "--detectors", "hunts", "--port", port, program=program)
        wait_for_ok(port, "/readyz")
        wait_for_ok(port, "/healthz")
        secured.process.send_signal(signal.SIGSTOP)
        try:
            wait_until(lambda: get(port, "/healthz")[0] == 503)
            assert f"{deployment.prefix}.hunts[" in get(port, "/healthz")[1]
        finally:
            secured.process.send_signal(signal.SIGCONT)
        wait_for_ok(port, "/healthz")
