"""The records that a task has fetched and not yet judged."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from crosswire.streams.records import Record


class Backlog:
    """Each loop over it goes on where the last one stopped."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._returned: Iterator[Record] = iter(())
        self._records = iter(records)

    def __iter__(self) -> Iterator[Record]:
        return chain(self._returned, self._records)

    def __bool__(self) -> bool:
        self.put_back(first := list(islice(self, 1)))
        return bool(first)

    def put_back(self, records: Iterable[Record]) -> None:
        self._returned = iter([*records, *self._returned])
