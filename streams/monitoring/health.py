"""Decides from its recent lag samples whether a stream is keeping up."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

Verdict = Literal["ok", "falling behind", "stalled", "no worker"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
"""The verdicts are ordered from the best to the worst."""

WAIT_SECONDS = 30.0
"""An event that has waited less than this is no cause for alarm."""
CONFIRM_SECONDS = 5.0
"""How long trouble must be seen to last."""
HANDOVER_SECONDS = 300.0
"""How long a rebalance and a restore may take."""


class PartitionSample(NamedTuple):
    """One partition at one moment."""

    position: int
    end: int
    lag: int
    waited: float | None
    """How many seconds the oldest unprocessed event has waited, if that is known."""
    in_handover: bool
    """The group is rebalancing, or the partition's new worker has not yet restored it."""
    name: str = ""
    """What to call a partition that is not one of the detector's own input."""
    is_blocked: bool = False
    """Whether its unprocessed events all lie in or behind an open transaction."""


class LagSample(NamedTuple):
    """One stream at one moment."""

    at: float
    has_worker: bool
    partitions: Sequence[PartitionSample]
    """Those of the detector's own input by number, and then the others that it reads."""

    @property
    def lag(self) -> int:
        return sum(partition.lag for partition in self.partitions)

    @property
    def is_running(self) -> bool:
        return self.has_worker and not any(partition.in_handover for partition in self.partitions)


class Assessment(NamedTuple):
    verdict: Verdict
    note: str = ""
    is_settled: bool = True
    """False while there are signs of trouble that have not been watched for long enough."""


def assess(samples: Sequence[LagSample]) -> Assessment:
    """Assess a stream from samples, oldest first, that cover HANDOVER_SECONDS if they can."""
    now = samples[-1]
    if not now.has_worker:
        return Assessment("no worker", "start one with `crosswire worker`")
    if not now.lag:
        return Assessment("ok")
    overdue = [n for n, partition in enumerate(now.partitions) if _has_waited(samples, n)]
    if stuck := [n for n in overdue if _is_stuck(samples, n)]:
        names = ", ".join(now.partitions[n].name or str(n) for n in stuck)
        is_blocked = all(now.partitions[n].is_blocked for n in stuck)
        cause = ", where a producer has left a transaction open" if is_blocked else ""
        return Assessment("stalled", f"no progress on partition {names}{cause}")
    running = [n for n in overdue if not now.partitions[n].in_handover]
    suspect = any(now.partitions[n].position == samples[0].partitions[n].position for n in running)
    if not now.is_running:
        return Assessment("ok", "a worker is taking over", is_settled=not suspect)
    if not overdue:
        return Assessment("ok")
    return _trend(samples, suspect)


def _trend(samples: Sequence[LagSample], suspect: bool) -> Assessment:
    """Assess whether a backlog is shrinking, counting only the time when a worker had it."""
    now = since = samples[-1]
    for sample in reversed(samples):
        if not (sample.is_running and sample.lag) or now.at - since.at >= 2 * CONFIRM_SECONDS:
            break
        since = sample
    if now.lag < since.lag:
        return Assessment("ok", "catching up", is_settled=not suspect)
    has_moved = any(
        a.position != b.position for a, b in zip(now.partitions, since.partitions, strict=True)
    )
    if now.at - since.at < CONFIRM_SECONDS or not has_moved:  # which will show as a stall
        return Assessment("ok", is_settled=False)
    return Assessment("falling behind", "events come faster than they are processed; add a worker")


def _has_waited(samples: Sequence[LagSample], number: int) -> bool:
    now = samples[-1]
    partition = now.partitions[number]
    first_seen = next(
        (r.at for r in samples if r.partitions[number].end > partition.position), now.at
    )
    waited = max(partition.waited or 0, now.at - first_seen)
    return partition.lag > 0 and waited >= WAIT_SECONDS


def _is_stuck(samples: Sequence[LagSample], number: int) -> bool:
    """Return True if the position has stood still too long, with its worker in one state."""
    now = samples[-1]
    partition = now.partitions[number]
    allowed = HANDOVER_SECONDS if partition.in_handover else CONFIRM_SECONDS
    for sample in reversed(samples):
        then = sample.partitions[number]
        same = (then.position, then.in_handover) == (partition.position, partition.in_handover)
        if not (same and then.lag and sample.has_worker):
            return False
        if now.at - sample.at >= allowed:
            return True
    return False
