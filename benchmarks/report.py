"""A run's results as Markdown."""

from collections.abc import Iterator

from benchmarks.results import Results
from benchmarks.scenarios import SCENARIOS
from benchmarks.targets import Table, Target, number


def markdown(results: Results) -> str:
    return "\n".join(_lines(results))


def _lines(results: Results) -> Iterator[str]:
    yield f"`{results.command}`\n\n{results.machine}\n"
    if results.scale != 1:
        yield f"**Events and keys are scaled by {results.scale:g}, so no verdict counts.**\n"
    every = [target for scenario in SCENARIOS.values() for target in scenario.targets(results)]
    measured = [target for target in every if target.measured is not None]
    met, unmeasured = sum(target.is_met for target in measured), len(every) - len(measured)
    yield f"Targets: {met} met, {len(measured) - met} missed, {unmeasured} not measured.\n"
    header = ["What", "Target", "Measured", "Verdict", "From"]
    yield from _table(Table("Targets", header, list(map(_target_row, measured))))
    failures = [[case, engine, cause.strip()[-300:]] for case, engine, cause in results.failures]
    yield from _table(Table("FAILED", ["Case", "Engine", "Cause"], failures))
    for scenario in SCENARIOS.values():
        if hasattr(scenario, "tables"):
            for table in scenario.tables(results):
                yield from _table(table)


def _target_row(target: Target) -> list[str]:
    return [
        target.what,
        f"{target.bound} {number(target.limit)}{target.unit}",
        number(target.measured) + target.unit,
        "met" if target.is_met else "**MISSED**",
        target.basis,
    ]


def _table(table: Table) -> Iterator[str]:
    if table.rows:
        yield f"### {table.title}\n"
        for row in (table.header, ["---"] * len(table.header), *table.rows):
            cells = (" ".join(cell.split()).replace("|", r"\|") for cell in row)
            yield f"| {' | '.join(cells)} |"
        yield ""
