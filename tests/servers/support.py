"""Looking at processes from outside."""

import psutil

from tests.support import wait_until


def descendants(pid):
    return psutil.Process(pid).children(recursive=True)


def wait_until_gone(processes):
    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    assert processes
    wait_until(lambda: not any(map(alive, processes)), 10, f"the end of {processes}")


def listening_hosts(pid):
    connections = psutil.Process(pid).net_connections()
    return {each.laddr.ip for each in connections if each.status == psutil.CONN_LISTEN}
