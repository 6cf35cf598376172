"""Events a second under a backlog, for the built-in detectors and the runtime alone."""

from collections.abc import Iterator

from benchmarks.engines import BYTEWAX, FAUST, OURS, QUIX, RELEASE, STREAMS, TWO_PROCESSES
from benchmarks.inputs import Workload, million_keys
from benchmarks.races import Case, race_tables, race_targets, race_trials
from benchmarks.results import Results
from benchmarks.targets import Table, Target, number, own_figure, ratio
from benchmarks.trials import Trial

_CORES = "finance, 10⁴ keys"


def _projects_of(rules: int) -> Workload:
    """While it is timed, a project grows from half of that size to one and a half times."""
    return Workload("constraints", 30_000, 20_000 // rules, 10_000)


def _cases() -> Iterator[Case]:
    # A peer that runs our own detector spends most of its time in it, so it has no target.
    same_logic = (QUIX, BYTEWAX, FAUST)
    for detector, times in (("narrative", 1.2), ("finance", 1.4), ("hunts", 1.4)):
        few, bars = Workload(detector, 120_000, 1_000, 20_000), {(RELEASE,): times}
        yield Case(f"{detector}, 10³ keys", few, bars, same_logic)
        many = million_keys(detector, 1_200_000, 20_000)
        yield Case(f"{detector}, 10⁶ keys", many, bars, same_logic, cut_short=(QUIX,))
    yield Case(_CORES, Workload("finance", 700_000, 10_000, 100_000), {}, (TWO_PROCESSES,))
    twice = {(RELEASE,): 2.0}
    messages = Workload("finance", 22_000, 2_000, 2_000, source="messages")
    yield Case("finance, chat messages", messages, twice)
    yield Case("constraints, 100 rules", _projects_of(100), twice, (QUIX,))
    yield Case("constraints, 1,000 rules", _projects_of(1_000), {})
    yield Case(
        "constraints, 10,000 rules", _projects_of(10_000), twice, (QUIX,), value_per_row=True
    )
    bars = {same_logic: 3.0, (STREAMS,): 1.5}
    few = Workload("small", 2_000_000, 10_000, 500_000)
    yield Case("runtime alone, 10⁴ keys", few, bars, (RELEASE,), cut_short=(QUIX, BYTEWAX))
    many = million_keys("small", 1_500_000, 300_000)
    yield Case("runtime alone, 10⁶ keys", many, bars, (RELEASE,), cut_short=(QUIX,))
    for detector in ("narrative", "finance", "hunts"):
        alerting = Workload(detector, 35_000, 1_000, 5_000, every_event_alerts=True)
        yield Case(f"{detector}, every event alerts", alerting, twice, (QUIX, BYTEWAX))
    alerting = Workload("constraints", 25_000, 200, 5_000, every_event_alerts=True)
    yield Case("constraints, every event alerts", alerting, twice, (QUIX,))


CASES = list(_cases())


def trials() -> Iterator[Trial]:
    return race_trials(CASES)


def targets(results: Results) -> Iterator[Target]:
    yield from race_targets(results, CASES)
    yield from _constraints_targets(results)
    two, one = (results.median(_CORES, each, "rate") for each in (TWO_PROCESSES, OURS))
    basis = f"{number(two)} against {number(one)} a second"
    yield Target("`--processes 2` against one", "at least", 1.5, "×", ratio(two, one), basis)
    people = "finance, 10⁶ keys", "megabytes"
    yield own_figure(results, "A million people's memory", people, "at most", 450, " MB")


def tables(results: Results) -> Iterator[Table]:
    return race_tables("Built-in detectors", results, CASES)


def _constraints_targets(results: Results) -> Iterator[Target]:
    small, middling, large = (f"constraints, {n:,} rules" for n in (100, 1_000, 10_000))
    for case, rate in ((small, 10_000), (middling, 5_000), (large, 10_000)):
        what = f"{case}: proposals" + (" (a guide)" if case != middling else "")
        yield own_figure(results, what, (case, "rate"), "at least", rate, " a second")
    for figure, what, limit in (("whole_us", "cost", 3), ("changelog_bytes", "changelog", 1)):
        top, bottom = (results.median(case, OURS, figure) for case in (large, middling))
        basis = f"{number(top)} against {number(bottom)} {'µs' if what == 'cost' else 'bytes'}"
        what = f"A proposal's {what} at 10,000 rules, against 1,000"
        yield Target(what, "at most", limit, "×", ratio(top, bottom), basis)
