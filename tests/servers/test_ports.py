import socket

from crosswire.servers.ports import LOOPBACK, free_ports


def any_port():
    with socket.create_server((LOOPBACK, 0)) as listener:
        return listener.getsockname()[1]


def test_free_ports_are_kept_from_those_who_take_any_port():
    ports = set(free_ports(50))
    assert len(ports) == 50
    assert ports.isdisjoint(any_port() for _ in range(2_000))


def test_a_server_can_listen_on_a_free_port():
    [port] = free_ports(1)
    with socket.create_server((LOOPBACK, port)) as listener:
        assert listener.getsockname() == (LOOPBACK, port)
