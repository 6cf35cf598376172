"""The arguments and options of every command that reads files of events."""

import functools
from collections.abc import Callable
from datetime import tzinfo
from typing import Any, TypeVar

import click

from crosswire.agents.registry import STREAMS
from crosswire.agents.rulebook import find_zone
from crosswire.cli.terminal.text import warn
from crosswire.readers.cells import DECIMAL_MARKS
from crosswire.readers.layouts import FileOptions
from crosswire.readers.reader import Files
from crosswire.schemas.dates import DATE_ORDERS
from crosswire.schemas.rules import RulesError

T = TypeVar("T")


def _zone(_context: click.Context, _option: click.Parameter, name: str | None) -> tzinfo | None:
    try:
        return None if name is None else find_zone(name)
    except RulesError as error:
        raise click.BadParameter(str(error).removeprefix("timezone: ")) from None


def _encoding(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    try:
        "".encode(name or "utf-8")
    except (LookupError, ValueError):
        raise click.BadParameter(f"expected a name such as windows-1250, got {name!r}") from None
    return name


def _pairs(_context: click.Context, option: click.Parameter, given: list[str]) -> dict[str, str]:
    pairs = {}
    for pair in given:
        field, _, value = (part.strip() for part in pair.partition("="))
        if not field or not value or field.lower() in pairs:
            raise click.BadParameter(f"expected {option.metavar}, once for a field, got {pair!r}")
        pairs[field.lower()] = value
    return pairs


encoding_option = click.option(
    "--encoding",
    metavar="NAME",
    callback=_encoding,
    help="Of a table, such as windows-1250. By default it is guessed from the text.",
)
_OPTIONS = (
    click.option(
        "--stream",
        "detector",
        metavar="NAME",
        help=f"Every event's stream: {', '.join(stream.name for stream in STREAMS.values())}, "
        "or a detector of your own.",
    ),
    click.option(
        "--map",
        "columns",
        metavar="FIELD=COLUMN",
        multiple=True,
        callback=_pairs,
        help="Name the column, or the dotted path, that holds a field.",
    ),
    click.option(
        "--set",
        "fill",
        metavar="FIELD=VALUE",
        multiple=True,
        callback=_pairs,
        help="Fill in a field where an event has none.",
    ),
    click.option(
        "--timezone",
        "zone",
        metavar="ZONE",
        callback=_zone,
        help="Of times that name none, such as Europe/Paris. By default the rules' zone.",
    ),
    click.option(
        "--date-order",
        type=click.Choice(DATE_ORDERS, case_sensitive=False),
        help="Of dates such as 03/04/2026, where the file does not settle it.",
    ),
    click.option(
        "--decimal",
        type=click.Choice(DECIMAL_MARKS, case_sensitive=False),
        help="The decimal mark in numbers such as 1.234, where the file does not settle it.",
    ),
    encoding_option,
    click.option(
        "--as-given",
        is_flag=True,
        help="Keep the order of the lines, and hold none in memory. By default, time order.",
    ),
)


class _FileOrUrl(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return value if _is_url(value) else super().convert(value, param, ctx)


def _is_url(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


def file_arguments(
    *, required: bool = True, urls: bool = False
) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """Adds FILE… and the options to a command, which gets them as one argument, `files`.

    `files.rulebook` has the command's --rules. With `urls`, the command gets those too.
    """
    names = click.argument(
        "names",
        metavar="FILE|URL…" if urls else "FILE…" if required else "[FILE]…",
        nargs=-1,
        required=required,
        type=(_FileOrUrl if urls else click.Path)(exists=True, dir_okay=False, allow_dash=True),
    )

    def decorate(command: Callable[..., T]) -> Callable[..., T]:
        @functools.wraps(command)
        def with_files(*args: Any, names: tuple[str, ...], **arguments: Any) -> T:
            given = {name: arguments.pop(name) for name in FileOptions.__struct_fields__}
            if urls:
                arguments["urls"] = list(filter(_is_url, names))
            paths = [name for name in names if not _is_url(name)]
            files = Files(paths, FileOptions(**given), arguments.get("rules"), warn)
            return command(*args, files=files, **arguments)

        return functools.reduce(lambda f, add: add(f), (*reversed(_OPTIONS), names), with_files)

    return decorate
