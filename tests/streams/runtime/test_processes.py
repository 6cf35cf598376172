"""`crosswire worker --processes`."""

import re
import signal

from crosswire.servers.ports import free_port
from tests.cli.operators.support import get, wait_for_ok
from tests.streams.runtime.support import start_worker
from tests.support.waiting import wait_until


def test_two_processes_share_one_port_get_the_signals_and_do_not_outlive_a_kill(deployment):
    port = free_port()
    parent = deployment.spawn("worker", "--detectors", "hunts", "--processes", 2, "--port", port)
    wait_until(lambda: get(port, "/none")[0])  # it is up, and its workers are still starting
    parent.send_signal(signal.SIGHUP)
    parent.wait_for("rules reloaded", count=2)
    parent.wait_for("ready tasks=1", count=2)
    wait_for_ok(port, "/readyz")
    assert get(port, "/healthz") == (200, "ok\n")
    metrics = get(port, "/metrics")[1]
    for number in "01":
        assert f'crosswire_events_total{{detector="hunts",process="{number}"}} 0.0' in metrics
    assert metrics.count("# TYPE crosswire_events_total counter") == 1

    parent.send_signal(signal.SIGKILL)
    wait_until(lambda: parent.stderr.count(" read, ") == 2, 30, "both to stop in good order")


def test_a_process_that_cannot_run_ends_them_all_with_its_status(deployment):
    done = deployment.run("worker", "--processes", 2, "--no-create-topics", timeout=60)
    assert done.returncode == 2
    assert "these topics are missing" in done.stderr


def test_workers_restore_only_the_tasks_that_they_gain(deployment):
    def restores(detector):
        pattern = rf'restore_seconds_count{{detector="{detector}"}} (\d+)'
        return int(re.search(pattern, get(port, "/metrics")[1])[1])

    port = free_port()
    first = start_worker(deployment, "hunts,finance", "--port", port)
    second = start_worker(deployment, "hunts,finance")
    first.wait_for("ready tasks=2")
    assert (restores("hunts"), restores("finance")) == (2, 2)

    deployment.run("repartition", "hunts", 4, "--wait", 0, check=True)
    first.wait_for("ready tasks=3")
    assert (restores("hunts"), restores("finance")) == (4, 2)

    assert second.stop() == 0
    first.wait_for("ready tasks=6")
    assert (restores("hunts"), restores("finance")) == (6, 3)
