"""`crosswire replay`."""

from pathlib import Path

import click

from crosswire.agents.engine import Engine
from crosswire.console.commands._options import json_option, rules_option
from crosswire.console.terminal.alerts import AlertWriter
from crosswire.console.terminal.summary import Summary
from crosswire.console.terminal.text import warn
from crosswire.schemas.refusal import Refusal


@click.command("replay")
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True))
@click.option("--stream")
@click.option("--as-given", is_flag=True)
@rules_option
@json_option
def command(
    files: tuple[str, ...], stream: str | None, as_given: bool, rules: Path | None, as_json: bool
) -> None:
    """Run files of events through the detectors, with no broker."""
    summary, engine, writer = Summary(), Engine(rules), AlertWriter(as_json)
    events, read, refused = [], 0, 0
    for name in files:
        with click.open_file(name, "rb") as file:
            for line, raw in enumerate(file, 1):
                if raw.strip():
                    read += 1
                    try:
                        events.append((*engine.decode(raw, stream), f"{name}:{line}"))
                    except Refusal as refusal:
                        refused += 1
                        warn(f"{name}:{line}: {refusal}")
    if not as_given and "-" not in files:
        events.sort(key=lambda entry: entry[1].time)
    for detector, event, place in events:
        try:
            writer.write(engine.judge(detector, event))
        except Refusal as refusal:
            refused += 1
            warn(f"{place}: {refusal}")
    summary.show({"read": read, "refused": refused, "alerts": writer.count})
    raise SystemExit(1 if refused else 0)
