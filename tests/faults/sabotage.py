"""`crosswire`, with a fault built in: python -m tests.faults.sabotage FAULT COMMAND…

The product has no hooks for this. The faults are patched in from outside.
"""

import json
import os
import signal
import sys
from itertools import count
from pathlib import Path

from aiokafka.protocol.transaction import EndTxnRequest

from crosswire.agents.registry import STREAMS, built_in
from crosswire.cli.commands import main
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.transaction import TransactionalProducer
from crosswire.streams.rewrite import repartition
from crosswire.streams.rewrite.draft import Draft
from crosswire.streams.rewrite.transaction import Rewrite
from crosswire.streams.runtime import recovery
from crosswire.streams.runtime.task_state import TaskState
from tests.support.audit import EXPLODING_ID

PROGRAM = (sys.executable, "-m", "tests.faults.sabotage")
STEPS = ("add_partitions", "send_batches", "send_offsets", "end")
REWRITE_STEPS = {
    "growing": (repartition, "add_partitions"),
    "locking": (Rewrite, "lock"),
    "writing": (Draft, "write"),
    "offsets": (TransactionalProducer, "send_offsets"),
    "committing": (TransactionalProducer, "end"),
}
_COMMITS_FIRST = 25  # so that the fault hits while events flow, not while tasks start


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def explode_half_way():
    """Make each detector raise on one event id, after it has written state and raised alerts."""
    for cls in map(built_in, STREAMS):

        def process(self, event, ctx, original=cls.process):
            outcome = original(self, event, ctx)
            if event.id == EXPLODING_ID:
                raise ZeroDivisionError
            return outcome

        cls.process = process


def die_after(step):
    original, calls = getattr(TransactionalProducer, step), count()

    async def fatal(self, *arguments):
        result = await original(self, *arguments)
        return die() if next(calls) == _COMMITS_FIRST else result

    setattr(TransactionalProducer, step, fatal)


def signal_after(step, number):
    """Send `repartition` or `reprocess` a signal when it has done one of its steps."""
    owner, name = REWRITE_STEPS[step]
    original = getattr(owner, name)

    async def fatal(*arguments):
        result = await original(*arguments)
        print(f"after {step}", file=sys.stderr)
        os.kill(os.getpid(), number)
        return result

    setattr(owner, name, fatal)


def record_backlog(path):
    """Write down the order in which a repartition takes its backlog, which no topic shows."""
    original, save = repartition.events_between, Path(path).write_text

    async def events_between(*arguments):
        order = []
        async for inputs in original(*arguments):
            order += [[*each.source, each.record.offset] for each in inputs]
            yield inputs
        ends = [[*source, end] for source, end in arguments[-1].positions.items()]
        save(json.dumps({"order": order, "ends": ends}))

    repartition.events_between = events_between


def die_in_restore():
    original = TaskState.load
    TaskState.load = lambda *arguments: die(original(*arguments))


def lose_commit_response():
    """The commit reaches the broker, and the connection breaks before its response is read."""
    original, calls = Cluster.send, count()

    async def send(self, address, request):
        response = await original(self, address, request)
        if isinstance(request, EndTxnRequest) and next(calls) == _COMMITS_FIRST:
            self.close()
            print("losing a commit's response", file=sys.stderr)
            raise ConnectionResetError
        return response

    Cluster.send = send


def commit_in_two(state_first):
    """A broken worker: its position is not in the same transaction as its output."""
    original, calls = TransactionalProducer.commit, count()

    async def commit(self, batches, offsets):
        state = {each: batches[each] for each in batches if each.topic.endswith(".changelog")}
        output = {each: batches[each] for each in batches if each not in state}
        if not any(each.topic.endswith(".conflicts") for each in output) or next(calls) < 3:
            return await original(self, batches, offsets)
        return die(await original(self, state if state_first else output, offsets))

    TransactionalProducer.commit = commit


FAULTS = {
    "none": lambda: None,
    **{f"die-after-{step}": lambda step=step: die_after(step) for step in STEPS},
    **{f"die-after-{s}": lambda s=s: signal_after(s, signal.SIGKILL) for s in REWRITE_STEPS},
    "freeze-after-writing": lambda: signal_after("writing", signal.SIGSTOP),
    "terminate-after-locking": lambda: signal_after("locking", signal.SIGTERM),
    "impatient": lambda: setattr(recovery, "REWRITE_SILENCE_SECONDS", 1),
    "die-in-restore": die_in_restore,
    "lose-commit-response": lose_commit_response,
    "position-before-output": lambda: commit_in_two(state_first=True),
    "output-before-position": lambda: commit_in_two(state_first=False),
}


def run(fault, *command):
    explode_half_way()
    if path := os.environ.get("BACKLOG_FILE"):
        record_backlog(path)
    FAULTS[fault]()
    main(command, prog_name="crosswire")


if __name__ == "__main__":
    run(*sys.argv[1:])
