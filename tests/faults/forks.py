"""Starts sabotaged commands by forking, since their imports would take much of a campaign's CPU."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

from crosswire.agents.registry import STREAMS
from tests.faults import sabotage
from tests.support.deployment import Process

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        __name__,
        "tests.faults.faults",
        "tests.faults.traffic",
        "crosswire.cli.services.worker",
        "crosswire.cli.operators.rewriting",
        "crosswire.agents.declared.detector",
        *(f"crosswire.agents.{name}" for name in STREAMS),
    ]
)


class Fork(Process):
    """`python -m tests.faults.sabotage WORDS`, which ends with the deployment at the latest."""

    def __init__(self, deployment, *words, env=None):
        self.name = f"{' '.join(map(str, words))} (#{len(deployment.processes)})"
        self.log = self._stdout = deployment.folder / f"process-{len(deployment.processes)}.log"
        self.log.touch()
        self._log_start = 0
        arguments = [*map(str, words)], deployment.env | (env or {}), self.log
        self._process = _FORKS.Process(target=_run, args=arguments)
        self._process.start()
        deployment.processes.append(self)

    stdout = ""
    """It goes to `stderr`."""

    @property
    def running(self):
        return self._process.is_alive()

    def send_signal(self, number):
        if self.running:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.running:
            raise subprocess.TimeoutExpired(self.name, timeout)
        return self._process.exitcode

    def kill(self):
        self.send_signal(signal.SIGKILL)
        return self.wait()


def _run(words, env, log):
    def die_with_parent():
        multiprocessing.parent_process().join()
        sabotage.die()

    threading.Thread(target=die_with_parent, daemon=True).start()
    with log.open("ab") as output:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(output.fileno(), stream.fileno())
    os.environ.clear()
    os.environ.update(env)
    sys.modules.pop("tests.faults.own_detectors", None)  # it reads the environment when imported
    sabotage.run(*words)
