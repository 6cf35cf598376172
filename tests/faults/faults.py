"""The faults that a campaign injects. Each is a function that acts on a fleet of workers."""

import json
import re
import signal
import time
from contextlib import suppress

from confluent_kafka import KafkaException
from confluent_kafka.admin import NewPartitions

from crosswire.agents.registry import STREAMS
from tests.faults import own_detectors
from tests.faults.forks import Fork
from tests.faults.sabotage import REWRITE_STEPS, STEPS
from tests.streams.quotas import set_quota
from tests.support.audit import Repartition
from tests.support.rdkafka import RdkafkaClient
from tests.support.waiting import wait_until

SESSION_TIMEOUT = 3
SASL_SECONDS = 3
_TIMEOUT = 120
_METADATA_SECONDS = 2.5  # the traffic's producers look for new partitions every second
_READY = "] ready "


class Fleet:
    def __init__(self, deployment, kafka, audit, traffic, chance, longest_freeze, sasl_address):
        self.deployment, self.kafka, self.audit, self.chance = deployment, kafka, audit, chance
        self.traffic, self.longest_freeze, self.sasl_address = traffic, longest_freeze, sasl_address
        self.workers = []

    def spawn(self, fault="none", *options, env=None):
        worker = Fork(self.deployment, fault, "worker", *options, env=env)
        self.workers.append(worker)
        return worker

    def pick(self):
        """Remove a random worker from the fleet and return it, for the caller to stop."""
        return self.workers.pop(self.chance.randrange(len(self.workers)))

    def pause(self, longest):
        """Sleep for a random time, so that faults hit the workers at different moments."""
        time.sleep(self.chance.uniform(0, longest))

    def heal(self):
        """Bring the fleet to two, and wait until every partition moves again."""
        while len(self.workers) < 2:
            self.spawn()
        before = self.audit.positions()

        def all_moved():
            time.sleep(0.2)  # asking costs the broker as much as a commit does
            for worker in self.workers:
                assert worker.running, f"a worker gave up:\n{worker.transcript()}"
            return all(at > before.get(each, 0) for each, at in self.audit.positions().items())

        wait_until(all_moved, _TIMEOUT, "every partition to move")


def terminate(worker):
    worker.ask_to_stop()
    assert worker.wait(30) in (0, -signal.SIGTERM), worker.transcript()


def kill_at_random(fleet):
    fleet.pick().kill()


def _dies_by_itself(fault):
    def inject(fleet):
        terminate(fleet.pick())
        doomed = Fork(fleet.deployment, fault, "worker")
        assert doomed.wait(_TIMEOUT) == -signal.SIGKILL, doomed.transcript()

    return inject


def lose_a_commit_response(fleet):
    terminate(fleet.pick())
    fleet.spawn("lose-commit-response").wait_for("losing a commit's response", _TIMEOUT)


def _task_count(worker):
    """Return how many tasks the worker had when it last logged that it was ready."""
    counts = re.findall(rf"{_READY}tasks=(\d+)", worker.stderr)
    return int(counts[-1]) if counts else 0


def freeze_past_the_session(fleet):
    frozen, other = fleet.chance.sample(fleet.workers, 2)
    every_task = sum(map(fleet.audit.task_count, fleet.audit.topics))
    # Count tasks, not log lines: a late "ready" from the last rebalance is not a takeover.
    wait_until(
        lambda: 0 < _task_count(frozen) == every_task - _task_count(other) < every_task,
        _TIMEOUT,
        "the two workers to share the tasks",
    )
    frozen.send_signal(signal.SIGSTOP)
    wait_until(lambda: _task_count(other) == every_task, _TIMEOUT, "the other worker to take over")
    fleet.pause(1)
    rejoined = frozen.stderr.count(_READY) + 1
    frozen.send_signal(signal.SIGCONT)
    frozen.wait_for(_READY, _TIMEOUT, count=rejoined)


def scale_up_and_down(fleet):
    """1 → 3 → 1, with the second to leave told so while the group is still rebalancing."""
    terminate(fleet.pick())
    for worker in [fleet.spawn(), fleet.spawn()]:
        worker.wait_for(_READY, _TIMEOUT)
    first, second = fleet.pick(), fleet.pick()
    first.ask_to_stop()
    fleet.pause(0.6)
    terminate(second)
    terminate(first)


def terminate_while_joining(fleet):
    joining = Fork(fleet.deployment, "none", "worker")
    joining.wait_for("starting", _TIMEOUT)
    fleet.pause(0.7)
    terminate(joining)


def split_the_detectors(fleet):
    while fleet.workers:
        terminate(fleet.pick())
    halves = ["narrative,finance,hunts,card-use", "constraints,hunts,terminals"]
    for worker in [fleet.spawn("none", "--detectors", names) for names in halves]:
        worker.wait_for(_READY, _TIMEOUT)
    fleet.heal()
    while fleet.workers:
        terminate(fleet.pick())


def delete_the_group(fleet):
    while fleet.workers:
        terminate(fleet.pick())
    group, admin = fleet.deployment.prefix, RdkafkaClient(fleet.kafka.address).admin
    wait_until(lambda: not admin.delete_consumer_groups([group])[group].exception(), _TIMEOUT)


def kill_a_broker(fleet):
    """Of three nodes, the other two must carry on. A lone one leaves the workers waiting."""
    node = fleet.chance.choice(fleet.kafka.nodes)
    node.kill()
    if len(fleet.kafka.nodes) > 1:
        fleet.heal()
    else:
        terminate(fleet.pick())
        fleet.spawn().wait_for("waiting for Kafka", _TIMEOUT)
    node.start()

    def in_sync():
        with suppress(KafkaException):
            topics = fleet.audit.client.topics().values()
            partitions = [each for topic in topics for each in topic.partitions.values()]
            return all(len(each.isrs) == len(each.replicas) for each in partitions)
        return False

    wait_until(in_sync, _TIMEOUT, "the replicas to catch up")


def freeze_a_broker(fleet):
    """In `make faults` the freeze can outlast the 10 s that a commit may take."""
    node = fleet.chance.choice(fleet.kafka.nodes).child
    node.send_signal(signal.SIGSTOP)
    fleet.pause(fleet.longest_freeze)
    node.send_signal(signal.SIGCONT)


def _grow(fleet, topic):
    client = fleet.audit.client
    count = len(client.topics()[topic].partitions) + fleet.chance.randint(1, 3)
    client.admin.create_partitions([NewPartitions(topic, count)])[topic].result()
    return count


def add_partitions(fleet):
    for detector in fleet.chance.sample(list(STREAMS), 2):
        _grow(fleet, fleet.audit.topics[detector].input)


def grow_the_source_topic(fleet):
    """Half of the time, no worker runs until cards wait on both their old and new partitions."""
    if has_backlog := fleet.chance.random() < 0.5:
        while fleet.workers:
            terminate(fleet.pick())
    count = _grow(fleet, own_detectors.source_topic(fleet.deployment))
    time.sleep(_METADATA_SECONDS)
    with fleet.traffic.paused():
        time.sleep(1)  # workers that are up to date keep no order across partitions
        fleet.audit.source_growths.append(time.time() * 1000 - 500)
        fleet.traffic.source_partitions = count
    time.sleep(2 * has_backlog)


def send_again(fleet):
    fleet.traffic.send_again()


def impose_a_quota(fleet):
    rate = 150_000 // len(fleet.kafka.nodes)  # each broker counts only the bytes that it gets
    set_quota(fleet.kafka.address, "client-id", "crosswire", producer_byte_rate=rate)
    wait_until(lambda: any("quota" in each.stderr for each in fleet.workers), _TIMEOUT, "a delay")
    fleet.heal()
    set_quota(fleet.kafka.address, "client-id", "crosswire", producer_byte_rate=None)


def outlast_sasl_sessions(fleet):
    """The worker stays in the fleet, so later faults hit it between its sessions too."""
    terminate(fleet.pick())
    signing_in = {"MECHANISM": "PLAIN", "USERNAME": "worker", "PASSWORD": "secret"}
    env = {f"CROSSWIRE_SASL_{name}": value for name, value in signing_in.items()}
    fleet.spawn(env=env | {"CROSSWIRE_BROKER": fleet.sasl_address}).wait_for(_READY, _TIMEOUT)
    time.sleep(1.5 * SASL_SECONDS)


def _run(fleet, fault, *command, env=None):
    process = Fork(fleet.deployment, fault, *command, env=env)
    assert process.wait(_TIMEOUT) == (0 if fault == "none" else -signal.SIGKILL), (
        process.transcript()
    )


def _repartitions(is_killed):
    def inject(fleet):
        audit, chance = fleet.audit, fleet.chance
        detector = chance.choice(list(audit.topics))
        before, backlog = audit.task_count(detector), fleet.deployment.folder / "backlog.json"
        command = "repartition", detector, before + chance.randint(1, 3), "--wait", 0
        for fault in [f"die-after-{chance.choice(list(REWRITE_STEPS))}"] * is_killed + ["none"]:
            _run(fleet, fault, *command, env={"BACKLOG_FILE": str(backlog)})
        taken = json.loads(backlog.read_text())
        backlog.unlink()
        ends = {(topic, number): end for topic, number, end in taken["ends"]}
        audit.repartitions[detector].append(
            Repartition(before, ends, [*map(tuple, taken["order"])])
        )

    return inject


def reprocess(fleet, fault="none"):
    """Under the same rules it must change nothing, since a card's records have one clear order."""
    _run(fleet, fault, "reprocess", "card-use", "--yes")


def kill_a_reprocess(fleet):
    """It is run again, or now and then left for the workers to undo."""
    reprocess(fleet, f"die-after-{fleet.chance.choice(list(REWRITE_STEPS)[1:])}")
    if fleet.chance.random() < 0.75:
        reprocess(fleet)


CRASHES = {
    "kill -9 at random": kill_at_random,
    **{
        f"kill -9 after commit step {number}": _dies_by_itself(f"die-after-{step}")
        for number, step in enumerate(STEPS, 1)
    },
    "kill -9 during restore": _dies_by_itself("die-in-restore"),
    "a commit's response lost": lose_a_commit_response,
}
DISRUPTIONS = {
    "SIGSTOP past the session timeout": freeze_past_the_session,
    "1 → 3 → 1 workers, SIGTERM in a rebalance": scale_up_and_down,
    "SIGTERM while joining": terminate_while_joining,
    "workers with different detectors": split_the_detectors,
    "the group deleted": delete_the_group,
    "kill -9 of a broker": kill_a_broker,
    "SIGSTOP of a broker": freeze_a_broker,
}
CHANGES = {
    "partitions added to two inputs": add_partitions,
    "a source topic that grows": grow_the_source_topic,
    "whole batches sent again": send_again,
    "a quota on the workers' writes": impose_a_quota,
    "SASL sessions that expire": outlast_sasl_sessions,
}
REWRITES = {
    "a repartition": _repartitions(is_killed=False),
    "kill -9 in a repartition": _repartitions(is_killed=True),
    "a reprocess": reprocess,
    "kill -9 in a reprocess": kill_a_reprocess,
}
FAULTS = CRASHES | DISRUPTIONS | CHANGES | REWRITES
