"""Ports on the loopback address."""

import os
import socket

from crosswire.schemas.errors import FatalError

LOOPBACK = "127.0.0.1"


def free_port() -> int:
    """A port that nothing listens on, and that the system gives to nobody else for about a minute.

    A server takes seconds to start, in which any new connection could be given its port. So the
    port is left in TIME_WAIT, where only a server that asks for it by number can have it.
    """
    with socket.create_server((LOOPBACK, 0)) as listener:
        port: int = listener.getsockname()[1]
        with socket.create_connection((LOOPBACK, port)):
            listener.accept()[0].close()  # The end that closes first is the one that waits.
    return port


def free_ports(count: int) -> list[int]:
    return [free_port() for _ in range(count)]


def require_free(port: int, server: str) -> None:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        raise FatalError(
            f"{server} cannot listen on {LOOPBACK}:{port}: {os.strerror(error.errno or 0)}. "
            "Stop what is using that port, or choose another."
        ) from error
