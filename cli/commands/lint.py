"""`crosswire lint`."""

from pathlib import Path

import click

from crosswire.cli.commands._options import rules_option


@click.command("lint")
@click.argument(
    "paths", nargs=-1, metavar="[PATH]...", type=click.Path(exists=True, path_type=Path)
)
@click.option(
    "--format",
    "format_",
    type=click.Choice(["text", "json", "github"], case_sensitive=False),
    default="text",
    show_default=True,
    help="For people, for programs, or as annotations in GitHub Actions.",
)
@click.option("--base", metavar="REF", help="Report only conflicts that are new since this commit.")
@rules_option
def command(paths: tuple[Path, ...], format_: str, base: str | None, rules: Path | None) -> None:
    """Find contradictions in AGENTS.md and other rule files.

    A folder (by default, this one) is searched for the rule files of coding agents. A file is read
    as Markdown, whatever it is called. The exit status is 1 if rules conflict, and 2 if they could
    not be checked.
    """
    from crosswire.cli.terminal.findings import FORMATS
    from crosswire.cli.terminal.text import say, warn
    from crosswire.lint.findings import lint
    from crosswire.lint.sources import shown

    result = lint(paths or [Path()], rules, base)
    for place, refusal in result.unchecked:
        warn(f"{shown(place.file)}:{place.line}: not checked: {refusal}")
    for line in FORMATS[format_](result):
        say(line)
    raise SystemExit(int(any(finding.is_error for finding in result.findings)))
