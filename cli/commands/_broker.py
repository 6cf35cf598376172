"""The options of every command that talks to Kafka."""

import functools
import re
import signal
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

import click

from crosswire.streams.settings import Settings

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")

_ADDRESS = re.compile(r"([\w.-]+|\[[0-9a-fA-F:]+\])(:(?P<port>\d{1,5}))?", re.ASCII)


def _prefix(_context: click.Context, _parameter: click.Parameter, value: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,200}", value, re.ASCII):
        raise click.BadParameter(f"expected letters, digits, '.', '_' and '-', got {value!r}")
    return value


def _addresses(_context: click.Context, _parameter: click.Parameter, value: str) -> str:
    for each in value.split(","):
        found = _ADDRESS.fullmatch(each.strip())
        if not found or int(found["port"] or 0) > 65_535:
            raise click.BadParameter(f"expected host:port, or several with commas, got {value!r}")
    return value


def _setting(flag: str, **attributes: Any) -> Callable[[Any], Any]:
    name = flag.partition("/")[0].removeprefix("--").replace("-", "_")
    return click.option(
        flag,
        envvar=f"CROSSWIRE_{name.upper()}",
        default=getattr(Settings, name),
        show_default=True,
        show_envvar=True,
        **attributes,
    )


_CONNECTION = {
    "broker": _setting(
        "--broker",
        metavar="HOST:PORT",
        callback=_addresses,
        help="Kafka's address, or several with commas between.",
    ),
    "prefix": _setting(
        "--prefix",
        callback=_prefix,
        help="Starts each topic's name, and names the workers' group.",
    ),
}
_CREATION = {
    "partitions": _setting(
        "--partitions",
        type=click.IntRange(1, 1000),
        help="Of each topic that is created: by default 8, or a count that suits a source topic.",
    ),
    "replication": _setting(
        "--replication",
        type=click.IntRange(1, 100),
        help="Of each topic that is created: by default 3, or the cluster's size if less.",
    ),
    "retention_days": _setting(
        "--retention-days",
        type=click.FloatRange(0, 1e6, min_open=True),
        help="Of each topic that is created. Personal data is kept 7 days at most.",
    ),
    "create_topics": _setting(
        "--create-topics/--no-create-topics", help="Create missing topics, or refuse to run."
    ),
}

session_timeout_option = click.option(
    "--session-timeout",
    type=click.FloatRange(2, 300),
    default=10,
    envvar="CROSSWIRE_SESSION_TIMEOUT",
    show_default=True,
    show_envvar=True,
    help="Seconds of silence after which another process takes over this one's partitions.",
)


def broker_options(
    *, creates_topics: bool = False
) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """Adds the options to a command, which gets them as one argument, `settings`."""
    options = _CONNECTION | _CREATION if creates_topics else _CONNECTION

    def decorate(command: Callable[..., T]) -> Callable[..., T]:
        @functools.wraps(command)
        def with_settings(*args: Any, **arguments: Any) -> T:
            from crosswire.streams.security import Security

            given = {name: arguments.pop(name) for name in options}
            settings = Settings(**given, security=Security.from_environment())
            return command(*args, settings=settings, **arguments)

        return functools.reduce(lambda f, add: add(f), reversed(options.values()), with_settings)

    return decorate


def run(work: Coroutine[Any, Any, T]) -> T:
    """Run a command's coroutine."""
    with event_loop() as loop:
        return loop.run(work)


def interrupt_on_termination() -> None:
    """Make SIGTERM and SIGHUP cancel the running coroutine as Ctrl-C does, so that it cleans up."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a script's `&` has it ignored
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))


def event_loop() -> "asyncio.Runner":
    """For a command that runs several coroutines, with blocking work between them."""
    import asyncio
    import logging

    import uvloop

    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # its failures reach us as exceptions
    return asyncio.Runner(loop_factory=uvloop.new_event_loop)
