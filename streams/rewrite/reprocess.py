"""Rebuilds a detector's state from the events that its input still holds.

The events that the tasks have processed are processed again in memory, while the workers go on.
Only then are the tasks paused, for the events that they took meanwhile and for the swap. Their
positions stay, so a backlog is theirs to process, on the new state.
"""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from math import inf
from typing import Any, NamedTuple

import msgspec

from crosswire.schemas.alerts import Alert, EncodedAlert
from crosswire.schemas.errors import FatalError
from crosswire.schemas.refusal import NoEvent, Refusal
from crosswire.schemas.streams import Stream
from crosswire.streams.client.alerts import alerts_in
from crosswire.streams.headers import timer_headers
from crosswire.streams.kafka.admin import configurations
from crosswire.streams.kafka.cluster import Cluster
from crosswire.streams.kafka.follower import Follower
from crosswire.streams.kafka.offsets import start_offsets
from crosswire.streams.rewrite.cases import Cases, Reconciler, Reconciliation
from crosswire.streams.rewrite.checkpoints import commit
from crosswire.streams.rewrite.draft import SENT_AT_ONCE, Draft, cooperatively, take_forwarded
from crosswire.streams.rewrite.events import Boundary, Input, events_between
from crosswire.streams.rewrite.stored import StoredState, read_stored
from crosswire.streams.rewrite.transaction import Rewrite, pause_limit, rewriting
from crosswire.streams.runtime.collector import RecordCollector
from crosswire.streams.runtime.inbox import HELD_KEY
from crosswire.streams.runtime.processor import Processor
from crosswire.streams.state.changelog import SKIPPED_LOST_EVENTS
from crosswire.streams.state.keyed_state import KeyedState, State, StateStore

CountEntries = Callable[[StateStore], Counter[str]]
"""Counts what the store's current key holds, by kind."""


class Plan(NamedTuple):
    """What swapping in the rebuilt state does."""

    events: int
    refused: int
    since: float | None
    """When the oldest of the events was published."""
    is_partial: bool
    """Whether Kafka may have deleted some that the stored state was built from."""
    lost_entries: Counter[str]
    """If so, how many entries of each kind the keys lose, such as a project's rules."""
    keys: int
    """How many keys the stored state has. The next three fields are about those keys."""
    lost_keys: list[str]
    changed_keys: int
    erased_keys: int
    new_keys: int
    resolved_cases: int
    opened_cases: int


class Reprocessing:
    """Call `prepare`, and then `swap` if its plan is wanted. Only `swap` writes to Kafka.

    `was_erased` tells a key whose stored state must stay, and `single_case` is as for `Reconciler`.
    """

    def __init__(
        self,
        cluster: Cluster,
        stream: Stream,
        processor: Processor,
        was_erased: Callable[[KeyedState], bool],
        single_case: State[Any],
    ) -> None:
        self._cluster = cluster
        self._stream = stream
        self._processor = processor
        self._was_erased = was_erased
        self._single_case = single_case
        self._history = _History(stream.erasure_type)
        self._draft = Draft(processor, self._history)
        self._done = Boundary()
        self._began = time.monotonic()
        self._since: float | None = None
        self._erased: set[str] = set()
        self._published = Cases()
        self._alerts = Follower(cluster, list(cluster.settings.topics(stream).alerts.values()))

    async def prepare(self, on_progress: Callable[[int], None], count: CountEntries) -> Plan:
        stored = await read_stored(self._cluster, self._stream, self._processor)
        if not stored.committed_at:
            raise FatalError(f"no worker has run {self._stream.detector}, so it has no state yet")
        if self._stream.start == "latest":  # so what came before was skipped on purpose
            self._done = Boundary(stored.firsts)
        await self._read_alerts(committed=True)
        await self._catch_up(stored, on_progress)
        return await self._plan(stored, await self._reconcile(stored), count)

    async def swap(self, max_pause: int | None) -> tuple[int, Reconciliation]:
        """Return how many events the new state is built from, and what became of the cases."""
        cluster, processor = self._cluster, self._processor
        # The swap does less than `prepare` did, plus the events that have come since it began.
        seconds = max_pause or pause_limit(time.monotonic() - self._began)
        async with rewriting(cluster, self._stream, seconds) as rewrite:
            stored = await read_stored(cluster, self._stream, processor)
            await self._read_alerts(committed=False)
            alerts = await self._finish_forwarded(stored)
            await self._catch_up(stored, lambda _: None)
            reconciliation = await self._reconcile(stored)
            reconciliation.rename_in(self._draft.rows)
            alerts += [
                each for key, each in self._history.erasures.items() if key not in self._erased
            ]
            await _send(
                rewrite, stored, [*alerts, *reconciliation.resolved, *reconciliation.opened]
            )
            await self._draft.write(rewrite, stored, len(stored.tasks))
            for task in stored.tasks:
                task.has_normal_keys = processor.merges_keys
            await commit(rewrite, stored.tasks, processor)
        return self._draft.events, reconciliation

    async def _read_alerts(self, *, committed: bool) -> None:
        async for fetched in self._alerts.catch_up(committed=committed):
            self._published.add(alerts_in(fetched.records))

    async def _finish_forwarded(self, stored: StoredState) -> list[Alert]:
        """Raise the alerts of forwarded events that still wait, as the rebuild applies those."""
        output = _AlertBuffer()
        old = Draft(self._processor, output)
        for event in await take_forwarded(self._cluster, stored, self._processor):
            owner = stored.owner(event.key)
            if event.key in owner.keyed.by_key and event.key not in old.rows.by_key:
                old.copy(owner, event.key)
            old.forward(event)
        await old.apply_forwarded()
        self._published.add(output.alerts)
        return [alert for alert, _ in output.alerts]

    async def _catch_up(self, stored: StoredState, on_progress: Callable[[int], None]) -> None:
        """Bring the draft to where the tasks are."""
        draft, partitions = self._draft, stored.tasks[0].partitions
        async for inputs in events_between(
            self._cluster, partitions, self._processor, self._done, stored.processed
        ):
            if inputs and self._since is None:
                self._since = _published_at(inputs[0])
            await draft.process(inputs, _published_at)
            on_progress(draft.events)
        await draft.apply_forwarded()
        self._done = stored.processed
        if self._processor.has_timers:
            async for key in cooperatively(list(draft.rows.by_key)):
                self._fire_past_timers(key, stored)
        if self._stream.erasure_type:
            await self._keep_erased(stored)

    def _fire_past_timers(self, key: str, stored: StoredState) -> None:
        """Fire the timers that the clock has fired already, or the worker would do so again."""
        processor, draft, owner = self._processor, self._draft, stored.owner(key)
        arrival = draft.arrivals[key] = owner.arrivals.times.get(key) or draft.arrivals[key]
        waited = stored.committed_at - arrival
        if processor.seconds_until_timer(key, draft.rows) > waited:
            return
        pending = inf
        with suppress(Exception):  # the present code may be unable to read the old rows
            pending = processor.seconds_until_timer(key, owner.keyed)
        while (wait := processor.seconds_until_timer(key, draft.rows)) <= waited and wait < pending:
            self._history.add_alerts(processor.fire_timer(key, draft.rows), None)
        draft.rows.undo_log.clear()

    async def _keep_erased(self, stored: StoredState) -> None:
        """Keep erased keys as stored. The input may have their events but not the erasure."""
        for task in stored.tasks:
            async for key in cooperatively(task.keyed.by_key):
                if key != HELD_KEY and self._was_erased(_state_of(key, task.keyed)):
                    self._erased.add(key)
                    self._draft.copy(task, key)

    async def _reconcile(self, stored: StoredState) -> Reconciliation:
        published, rebuilt = self._published, self._history.cases
        name, version = self._stream.detector, self._processor.rules_version
        reconciler = Reconciler(name, version, self._single_case, published, rebuilt)
        keys, kind = published.open.keys() | rebuilt.open.keys(), self._single_case
        for task in stored.tasks:
            async for key in cooperatively(task.keyed.by_key):
                task.keyed.key = key
                if task.keyed.members(kind):
                    keys.add(key)
        async for key in cooperatively(sorted(keys - self._erased)):
            old, new = stored.owner(key).keyed, self._draft.rows
            if key not in new.by_key:
                rebuilt.open.pop(key, None)
            was = old.by_key.get(key, {}).values()
            reconciler.reconcile(key, _state_of(key, old), _state_of(key, new), was)
        return reconciler.reconciliation

    async def _is_partial(self, stored: StoredState) -> bool:
        if any(SKIPPED_LOST_EVENTS in task.other_cursors for task in stored.tasks):
            return True  # a topic that was recreated starts at offset 0 again
        firsts, partitions = stored.firsts, stored.tasks[0].partitions
        starts = await start_offsets(self._cluster, firsts)
        settings = await configurations(self._cluster, partitions.event_topics)
        return any(starts[each] > first for each, first in firsts.items()) or any(
            "compact" in each.get("cleanup.policy", "") for each in settings.values()
        )

    async def _plan(
        self, stored: StoredState, reconciliation: Reconciliation, count: CountEntries
    ) -> Plan:
        new, normal_key = self._draft.rows.by_key, self._processor.normal_key
        is_partial, lost_entries = await self._is_partial(stored), Counter[str]()
        keys, changed, lost = 0, 0, list[str]()

        def entries(key: str, rows: StateStore) -> Counter[str]:
            rows.key = key
            return count(rows) if rows.has_key(key) else Counter()

        for task in stored.tasks:
            async for key, rows in cooperatively(task.keyed.by_key.items()):
                if key == HELD_KEY or normal_key(key) != key:
                    continue
                keys += 1
                if key not in new:
                    lost.append(key)
                elif new[key] != rows:
                    changed += 1
                else:
                    continue
                if is_partial:
                    lost_entries += entries(key, task.keyed) - entries(key, self._draft.rows)
        return Plan(
            events=self._draft.events,
            refused=self._history.refused,
            since=self._since,
            is_partial=is_partial,
            lost_entries=lost_entries,
            keys=keys,
            lost_keys=lost,
            changed_keys=changed,
            erased_keys=len(self._erased),
            new_keys=len(new) - (keys - len(lost)),
            resolved_cases=len(reconciliation.resolved),
            opened_cases=len(reconciliation.opened),
        )


class _History:
    """Takes the output of old events, of which only the cases and the erasures still matter."""

    def __init__(self, erasure_type: str | None) -> None:
        self.cases = Cases()
        self.erasures: dict[str, Alert] = {}
        self.refused = 0
        self._erasure_type = erasure_type

    def add_alerts(self, alerts: Sequence[EncodedAlert], cause: Input | None) -> None:
        self.cases.add(alerts)
        for alert, _ in alerts:
            if alert["type"] == self._erasure_type:
                self.erasures[alert["key"]] = alert
                self.cases.open.pop(alert["key"], None)

    def add_refusal(self, refusal: Refusal, cause: Input) -> None:
        self.refused += not isinstance(refusal, NoEvent)


class _AlertBuffer:
    def __init__(self) -> None:
        self.alerts: list[EncodedAlert] = []

    def add_alerts(self, alerts: Sequence[EncodedAlert], cause: Input | None) -> None:
        self.alerts += alerts

    def add_refusal(self, refusal: Refusal, cause: Input) -> None:
        raise NotImplementedError("a forwarded event has no record to reject")


async def _send(rewrite: Rewrite, stored: StoredState, alerts: Sequence[Alert]) -> None:
    """Send each alert as if a timer of its key had raised it."""
    output = RecordCollector(stored.tasks[0].partitions, time.time)
    for alert in alerts:
        owner = stored.owner(alert["key"])
        place = timer_headers(owner.cursors[owner.partitions.home].position)
        output.add_alerts([(alert, msgspec.json.encode(alert))], place)
        if output.size > SENT_AT_ONCE or alert is alerts[-1]:
            await rewrite.send(output.batches)
            output = RecordCollector(owner.partitions, time.time)


def _published_at(each: Input) -> float:
    return each.record.timestamp / 1000


def _state_of(key: str, rows: StateStore) -> KeyedState:
    rows.key = key
    return KeyedState(rows)
