"""Options that several commands share."""

from pathlib import Path

import click

rules_option = click.option(
    "--rules",
    envvar="CROSSWIRE_RULES",
    show_envvar=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="A TOML file of changes to the default rules.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, an object a line.")
