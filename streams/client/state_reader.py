"""Reads a key's state from a detector's changelog topic, without asking a worker."""

import asyncio
from collections.abc import KeysView
from contextlib import suppress

from crosswire.schemas.streams import Stream
from crosswire.streams.client.task_count import task_count
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.follower import Follower
from crosswire.streams.kafka.records import Partition, partition_for
from crosswire.streams.state.changelog import RowFormat, decode_rows
from crosswire.streams.state.keyed_state import StateStore


async def changelog_partition(cluster: Cluster, stream: Stream, key: str) -> Partition | None:
    """Return the partition that holds the key's state, or None if there is no changelog yet."""
    topic = cluster.settings.topics(stream).changelog
    if not (count := (await cluster.partition_counts([topic])).get(topic)):
        return None
    tasks = await task_count(cluster, topic, count)
    return Partition(topic, partition_for(key.encode(errors="surrogatepass"), tasks))


class StateReader:
    """An in-memory copy of one changelog partition, which never shows a part of a commit.

    The first `catch_up` reads the whole partition, and later ones read only what is new. With
    `only_key`, the state of other keys is not kept. Make one call at a time.
    """

    def __init__(
        self,
        cluster: Cluster,
        partition: Partition,
        row_format: RowFormat,
        only_key: str | None = None,
    ) -> None:
        self._follower = Follower(cluster, partition, on_reset=self._reset)
        self._row_format = row_format
        self._only_key = only_key
        self._reset()

    @property
    def key_count(self) -> int:
        return self._state.key_count

    @property
    def keys(self) -> KeysView[str]:
        """The keys that it holds. `catch_up` changes them."""
        return self._state.by_key.keys()

    def get(self, key: str) -> StateStore | None:
        """Return the key's state, or None if it has none.

        The result is a copy, so that nothing a detector caches in it outlives the rows.
        """
        if not self._state.has_key(key):
            return None
        state = StateStore()
        state.by_key[key] = self._state.by_key[key]
        state.key = key
        return state

    async def catch_up(self, wait: float | None = None) -> None:
        """Apply every finished commit, then wait up to `wait` seconds for one that is still open.

        The wait matters because a commit can show on other topics before it shows on this one.
        None waits until the commit ends.
        """
        await self._read(committed=True)
        if wait != 0:
            with suppress(TimeoutError):
                async with asyncio.timeout(wait):
                    await self._read(committed=False)

    async def _read(self, *, committed: bool) -> None:
        async for fetched in self._follower.catch_up(committed=committed):
            rows = decode_rows(fetched.records, self._row_format, fetched.partition)
            for key, name, data, _ in rows:
                if not key:  # the checkpoint, which ends each commit
                    for change in self._pending:
                        self._state.load(*change)
                    self._pending.clear()
                elif self._only_key in (None, key):
                    self._pending.append((key, name, data))

    def _reset(self) -> None:
        self._state = StateStore()
        self._pending: list[tuple[str, str, bytes | None]] = []


class KeyReader:
    """Reads one key's state, and follows the key when a repartition moves it."""

    def __init__(self, cluster: Cluster, stream: Stream, row_format: RowFormat, key: str) -> None:
        self._cluster = cluster
        self._stream = stream
        self._row_format = row_format
        self._key = key
        self._partition: Partition | None = None
        self._reader: StateReader | None = None

    async def read(self, wait: float) -> StateStore | None:
        """Return the key's present state, if any. `wait` is as for `StateReader.catch_up`."""
        while True:
            if self._reader:
                await self._reader.catch_up(wait)
            # Look only now, since the commit that was just read may be the one that moved the key.
            partition = await changelog_partition(self._cluster, self._stream, self._key)
            if not partition:
                return None
            if self._reader and partition == self._partition:
                return self._reader.get(self._key)
            self._partition = partition
            self._reader = StateReader(self._cluster, partition, self._row_format, self._key)
