"""How much each index may hold, so that Redis need not evict one."""

from collections.abc import Collection

import structlog

from crosswire.console.read_model.alert_index import IndexStats
from crosswire.console.read_model.store import INDEX_NAMES, IndexName, ReadModel

BYTES_PER_ALERT = 2_000
"""An index that may hold n alerts may hold n times this many bytes of JSON."""

_SHARE_OF_MEMORY = 0.5  # the rest is for buffers, the history, and other users of that Redis
_REDIS_OWN_BYTES = 1_500_000

log = structlog.get_logger()


class Capacity:
    """Bounds each index by `keep` and, if Redis has a `maxmemory`, all of them by a part of it."""

    def __init__(self, model: ReadModel, keep: int, detectors: Collection[str]) -> None:
        self.warning: str | None = None
        self._model = model
        self._keep = keep
        self._detectors = detectors
        self._maxmemory = 0

    async def refresh(self) -> None:
        maxmemory = (await self._model.info("memory")).get("maxmemory", 0)
        if maxmemory != self._maxmemory:
            self._maxmemory, self.warning = maxmemory, None

    async def bounds(self, detector: str, name: IndexName, stats: IndexStats) -> tuple[int, int]:
        """Return how many alerts, and how many bytes of them, an index may hold now."""
        most = self._keep
        if self._maxmemory and (room := await self._room(detector, name)) < stats.memory:
            most = min(most, stats.count * room // stats.memory)
            if not self.warning:
                self.warning = (
                    f"Redis has a maxmemory of {self._maxmemory / 2**20:,.0f} MB, so it lists "
                    "fewer alerts than --keep asks for. Give it more memory, or lower --keep"
                )
                log.warning(self.warning)
        return most, self._keep * BYTES_PER_ALERT

    async def _room(self, detector: str, name: IndexName) -> int:
        """Return an index's memory: what the others leave, and at least an equal share."""
        whole = max(0, int((self._maxmemory - _REDIS_OWN_BYTES) * _SHARE_OF_MEMORY))
        checkpoints = await self._model.checkpoints(list(self._detectors))
        used = sum(
            stats.memory
            for owner, checkpoint in checkpoints.items()
            for index, stats in checkpoint.stats.items()
            if (owner, index) != (detector, name)
        )
        return max(whole - used, whole // (len(checkpoints) * len(INDEX_NAMES)))
