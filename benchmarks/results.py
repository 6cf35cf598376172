"""The figures of a run, as they are saved."""

import statistics
from pathlib import Path
from typing import NamedTuple, Self

import msgspec


class Sample(NamedTuple):
    """One figure over a trial's repeats."""

    median: float
    spread: float
    """From the least to the most, as a share of the median."""
    runs: int


class Results(msgspec.Struct):
    command: str
    machine: str
    scale: float = 1
    figures: dict[str, dict[str, list[dict[str, float]]]] = {}
    """By case and engine, for each repeat."""
    failures: list[tuple[str, str, str]] = []
    """Each a case, an engine and the cause."""

    @classmethod
    def load(cls, file: Path) -> Self:
        return msgspec.json.decode(file.read_bytes(), type=cls)

    def save(self, file: Path) -> None:
        partial = file.with_suffix(".partial")
        partial.write_bytes(msgspec.json.format(msgspec.json.encode(self)))
        partial.replace(file)

    def add(self, case: str, engine: str, figures: dict[str, float]) -> None:
        self.figures.setdefault(case, {}).setdefault(engine, []).append(figures)

    def sample(self, case: str, engine: str, figure: str) -> Sample | None:
        """None if it was not measured, or if any of its repeats failed."""
        runs = [run for run in self.figures.get(case, {}).get(engine, ()) if figure in run]
        if not runs or any(failure[:2] == (case, engine) for failure in self.failures):
            return None
        values = [run[figure] for run in runs]
        median = statistics.median(values)
        return Sample(median, (max(values) - min(values)) / median if median else 0, len(values))

    def median(self, case: str, engine: str, figure: str) -> float | None:
        sample = self.sample(case, engine, figure)
        return sample.median if sample else None
