"""Waiting on a condition."""

import time


def wait_until(condition, timeout=30, what="the condition"):
    """Return the first true value of `condition()`, or fail after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Waited {timeout:g} s in vain for {what}")
        time.sleep(0.05)
    return value
