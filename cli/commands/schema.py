"""`crosswire schema`."""

import json
from pathlib import Path

import click

from crosswire.agents.rulebook import Rulebook
from crosswire.cli.commands._broker import broker_options
from crosswire.cli.commands._options import rules_option
from crosswire.cli.rules.contracts import asyncapi, json_schema, schema_names
from crosswire.streams.settings import Settings


@click.command("schema")
@click.argument("name", required=False)
@rules_option
@broker_options()
def command(name: str | None, rules: Path | None, settings: Settings) -> None:
    """Print the JSON Schema of events and alerts, or AsyncAPI.

    NAME is a stream, `alert`, `dead-letter` or `asyncapi`. With no name, one schema holds every
    event, alert and dead letter. It needs no broker.
    """
    rulebook = Rulebook.load(rules)
    if name is not None and name not in (names := [*schema_names(rulebook), "asyncapi"]):
        raise click.BadParameter(
            f"expected one of {', '.join(names)}, got {name!r}", param_hint="NAME"
        )
    schema = asyncapi(settings, rulebook) if name == "asyncapi" else json_schema(rulebook, name)
    print(json.dumps(schema, indent=2))
