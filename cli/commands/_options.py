"""Options that several commands share."""

import os
import sys
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TypeVar

import click

from crosswire.schemas.events import fold

F = TypeVar("F", bound=Callable[..., object])
T = TypeVar("T")


def _load(context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> None:
    """The option can stand before the subcommand or after it, so the sources are gathered."""
    sources = context.meta.setdefault("load", [])
    sources += given
    if context.parent is not None:
        from crosswire.agents.registry import load

        sources = sources or os.environ.get("CROSSWIRE_LOAD", "").split(",")
        if sources := [source.strip() for source in sources if source.strip()]:
            sys.path.append(str(Path.cwd()))  # as `python -m` would find a module
        load(*sources)


load_option = click.option(
    "--load",
    metavar="FILE.py|MODULE:CLASS",
    multiple=True,
    is_eager=True,
    expose_value=False,
    callback=_load,
    help="Import detectors of your own. Or set CROSSWIRE_LOAD, with commas between.",
)
_rules_file_option = click.option(
    "--rules",
    envvar="CROSSWIRE_RULES",
    show_envvar=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="A TOML file of your own rules, and of changes to the default ones.",
)


def rules_option(command: F) -> F:
    """Add --rules, and --load for the detectors that the rules may name."""
    return _rules_file_option(load_option(command))


max_pause_option = click.option(
    "--max-pause",
    metavar="SECONDS",
    type=click.IntRange(1, 86_400),
    help="Give up if the detector is paused for longer. The default grows with the work.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, an object a line.")


def parsed_by(parse: Callable[[str], T]) -> Callable[[str], T]:
    """Make an option's type of a function. Click alone would drop its ValueError's message."""

    def convert(text: str) -> T:
        try:
            return parse(text)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None

    return convert


class NameList(click.ParamType):
    """Names with commas between, in any case, out of `known` if that is given."""

    name = "names"

    def __init__(self, known: Collection[str] = ()) -> None:
        self._known = known

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str | None:
        return f"[{'|'.join(self._known)}]" if self._known else None

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> list[str]:
        spellings = {fold(name): name for name in self._known}
        given = (name.strip().lower() for name in value.split(","))
        names = list(dict.fromkeys(spellings.get(fold(name), name) for name in given))
        for name in names:
            if self._known and name not in self._known:
                self.fail(f"expected one of {', '.join(self._known)}, got {name!r}", param, ctx)
        return names
