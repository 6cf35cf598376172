"""`crosswire review`."""

from pathlib import Path

import click

from crosswire.agents.rulebook import Rulebook
from crosswire.cli.commands._broker import broker_options, event_loop
from crosswire.cli.commands._options import rules_option
from crosswire.streams.settings import Settings


@click.command("review")
@click.argument("project")
@click.option("--list", "only_list", is_flag=True, help="Only print what is waiting.")
@click.option("--json", "as_json", is_flag=True, help="As --list, in one JSON object.")
@click.option(
    "--by", envvar="USER", default="", help="Who decides, for the record; by default $USER."
)
@click.option(
    "--wait",
    type=click.FloatRange(0, 3_600),
    default=10,
    show_default=True,
    help="Seconds to wait for a worker to process each answer.",
)
@click.option(
    "--skills-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write each of the project's skills as NAME/SKILL.md in this folder.",
)
@click.option(
    "--records-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write each decision record as a Markdown file in this folder.",
)
@rules_option
@broker_options()
def command(
    settings: Settings,
    project: str,
    only_list: bool,
    as_json: bool,
    by: str,
    wait: float,
    skills_dir: Path | None,
    records_dir: Path | None,
    rules: Path | None,
) -> None:
    """Decide a project's conflicts, critical rules and new skills.

    Each answer is published at once. The exit status is 1 if one was refused and not put right, or
    has yet to be processed.
    """
    from crosswire.cli.review.session import STREAM, open_session

    runner = Rulebook.load(rules).runner(STREAM.detector)
    with event_loop() as loop, open_session(loop, settings, runner, project) as review:
        is_settled = True
        if as_json:
            review.print_json()
        elif only_list:
            review.print_all()
        else:
            is_settled = review.ask_all(by, wait)
        review.write_files(skills_dir, records_dir)
    if not is_settled:
        click.get_current_context().exit(1)
