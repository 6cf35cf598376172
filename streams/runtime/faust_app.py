"""The worker's Faust app. This file holds every override of Faust's private methods.

Faust provides group membership, the assignment protocol and the rebalance callbacks. Its fetcher,
producer, commits and table recovery are switched off, because each task does those itself. Faust's
own `exactly_once` mode sends output outside the transaction, commits without waiting for the
changelog, and acknowledges an event whose agent raised.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import Any, NoReturn, cast

import faust
import structlog
from aiokafka import AIOKafkaConsumer, errors
from faust.app.base import BootStrategy
from faust.assignor.client_assignment import ClientAssignment, ClientMetadata
from faust.assignor.partition_assignor import PartitionAssignor
from faust.tables.manager import TableManager
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, ConsumerMessage, Message
from mode.threads import WorkerThread

from crosswire.schemas.errors import FatalError
from crosswire.streams.kafka.errors import AuthError
from crosswire.streams.kafka.records import Partition, by_topic
from crosswire.streams.runtime.assignment import assign_tasks
from crosswire.streams.runtime.context import DetectorBinding
from crosswire.streams.runtime.faust_table import Batch, TaskTable
from crosswire.streams.settings import Settings
from crosswire.streams.state.progress import MemberNote

_HEARTBEAT_MS = 500
_REBALANCE_MS = 30_000

log = structlog.get_logger()


class _ConsumerOnly(BootStrategy):
    enable_kafka_producer = False
    enable_web = False  # it would serve every table to anyone
    enable_sensors = False


class App(faust.App):
    """A Faust app that runs only detectors. The Worker sets the three callbacks."""

    on_assign: Callable[[set[Partition]], None]
    on_revoke: Callable[[], Awaitable[None]]
    on_fatal: Callable[[BaseException], None]

    BootStrategy = _ConsumerOnly

    def __init__(self, settings: Settings, worker_name: str, session_timeout: float) -> None:
        self.settings = settings
        self.note = MemberNote()
        self.task_counts: dict[str, int] = {}
        """How many tasks each input topic has."""
        self.announced: dict[str, int] = {}
        """The task counts with which the worker last joined the group."""
        super().__init__(
            settings.prefix,
            broker="kafka://",  # only picks the driver; _GroupThread connects by our settings
            broker_client_id=worker_name,
            broker_session_timeout=session_timeout,
            PartitionAssignor=_Assignor,
            Table=TaskTable,
            TableManager=_Tables,
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            stream_wait_empty=False,
            web_enabled=False,
            loop=asyncio.get_running_loop(),
        )

    def declare(self, binding: DetectorBinding) -> None:
        """Add the table that presents a detector's state, and the agent that gets its batches."""
        name, topics = binding.stream.detector, self.settings.topics(binding.stream)
        table = super().Table(name, changelog_topic=self.topic(topics.changelog))
        cast(TaskTable, table).store = binding.store
        channel = self.topic(topics.input, schema=_Batches(), acks=False)
        super().agent(channel, name=name)(partial(binding.agent, binding))
        self.task_counts[topics.input] = binding.task_count

    def claim(self, homes: Iterable[Partition]) -> None:
        """Ask to get back the tasks whose state this process holds from an earlier app."""
        actives = dict(by_topic(homes))
        cast(_Assignor, self.assignor)._assignment = ClientAssignment(actives=actives, standbys={})

    async def announce(self, task_counts: dict[str, int]) -> None:
        """Start a rebalance if the group has been told other counts. The worker stays a member."""
        self.task_counts = task_counts
        if self.announced and self.announced != task_counts:
            thread = cast(_GroupThread, cast(_Consumer, self.consumer)._thread)
            await thread.cast_thread(thread.rejoin)

    def _refuse_stock_faust(self, *args: Any, **options: Any) -> NoReturn:
        raise FatalError(
            "a crosswire worker cannot run an ordinary Faust agent or table, because its tasks "
            "replace Faust's fetching, commits and recovery. Run yours in a Faust app of its own, "
            "as examples/faust_subscriber.py does"
        )

    agent = Table = GlobalTable = SetTable = SetGlobalTable = _refuse_stock_faust

    async def deliver(self, source: Partition, batch: Batch) -> None:
        """Wrap a batch as one Faust message, and send it to the agent of its topic."""
        message = ConsumerMessage(
            *source,
            offset=0,
            timestamp=0,
            timestamp_type=0,
            headers=None,
            key=None,
            value=batch,  # type: ignore[arg-type]
            checksum=None,
            serialized_key_size=0,
            serialized_value_size=0,
            tp=TP(*source),
            generation_id=self.consumer_generation_id,
        )
        await self.topics.on_message(message)

    async def on_first_start(self) -> None:
        """Do not create Faust's data folders, because a worker keeps nothing on disk."""

    async def on_stop(self) -> None:
        """Do nothing: the tasks are suspended, and Faust's producer and fetcher never started."""

    async def crash(self, reason: BaseException) -> None:
        self.on_fatal(reason)

    async def _on_partitions_revoked(self, revoked: set[TP]) -> None:
        await self.on_revoke()

    def _on_rebalance_when_stopped(self) -> None:
        """Do nothing. Faust would close the consumer here without leaving the group."""

    def _new_transport(self) -> Any:
        return _Transport(self.conf.broker_consumer, self)


class _Batches(faust.Schema[None, Batch]):
    def loads_key(self, app: Any, message: Message, **_: Any) -> None:
        return None

    def loads_value(self, app: Any, message: Message, **_: Any) -> Any:
        return message.value


class _Assignor(PartitionAssignor):
    """Assigns tasks, of which a topic can have fewer than partitions, in Faust's wire format.

    Faust's own assignor also moves tasks between workers that stay, which costs them a restore.
    """

    app: App

    @property
    def _metadata(self) -> ClientMetadata:
        metadata = super()._metadata
        # The leader may not run this worker's detectors, so it is told their task counts.
        counts = self.app.announced = self.app.task_counts
        metadata.topic_groups = {f"{topic} tasks": count for topic, count in counts.items()}
        return metadata

    def metadata(self, topics: set[str]) -> Any:
        joining = super().metadata(topics)
        joining.user_data = self.app.note.added_to(joining.user_data)
        return joining

    def _perform_assignment(self, cluster: Any, member_metadata: Any) -> Any:
        clients = {name: self._get_client_metadata(each) for name, each in member_metadata.items()}
        self._update_member_urls(clients)
        held, counts = {}, dict[str, int]()
        for name, client in clients.items():
            topics = member_metadata[name].subscription
            held[name] = {topic: client.assignment.actives.get(topic, []) for topic in topics}
            for topic in topics:
                partitions = len(cluster.partitions_for_topic(topic) or ())
                tasks = client.topic_groups.get(f"{topic} tasks", partitions)
                counts[topic] = min(partitions, tasks, counts.get(topic, partitions))
        assignments = {
            name: ClientAssignment(actives=tasks, standbys={})
            for name, tasks in assign_tasks(counts, held).items()
        }
        return self._protocol_assignments(assignments, {}, {}, {})


class _Tables(TableManager):
    """Hands each assignment to the tasks, in place of Faust's recovery."""

    app: App

    async def on_start(self) -> None:
        self._tables_registered.set()

    async def on_stop(self) -> None:
        """There is no recovery to stop."""

    async def on_rebalance(self, assigned: set[TP], *_: Any, **__: Any) -> None:
        self.app.flow_control.resume()
        self.app.on_assign({Partition(*each) for each in assigned})

    async def wait_until_recovery_completed(self) -> bool:
        return False


class _Daemon(WorkerThread):
    """A daemon thread, so that a broker that does not answer cannot keep the process alive."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.daemon = True

    def stop(self) -> None:
        self.join(timeout=1)


class _GroupThread(driver.AIOKafkaConsumerThread):
    """Faust's consumer thread, used only for group membership.

    Each task fetches for itself, so a rebalance blocks no fetch and no seek can race with one.
    """

    app: App
    Worker = _Daemon

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        settings, session_ms = self.app.settings, int(self.app.conf.broker_session_timeout * 1000)
        return AIOKafkaConsumer(
            bootstrap_servers=settings.broker,
            client_id=self.app.conf.broker_client_id,
            group_id=settings.prefix,
            partition_assignment_strategy=[self.app.assignor],
            enable_auto_commit=False,
            heartbeat_interval_ms=_HEARTBEAT_MS,
            session_timeout_ms=session_ms,
            rebalance_timeout_ms=_REBALANCE_MS,
            request_timeout_ms=max(session_ms, _REBALANCE_MS) + 5_000,
            fetch_max_wait_ms=5_000,
            metadata_max_age_ms=30_000,
            **(settings.security.options() if settings.security else {}),
        )

    async def on_start(self) -> None:
        await super().on_start()
        self.add_future(self._stay_in_group())

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        consumer = self._ensure_consumer()
        for partition in consumer.assignment():
            consumer.pause(partition)
            consumer.seek(partition, 0)  # or it would look up a position that it never uses
        await super().on_partitions_assigned(assigned, generation_id)

    async def rejoin(self) -> None:
        consumer = self._ensure_consumer()
        await consumer._client.force_metadata_update()  # a leader must know the new partitions
        consumer._coordinator.request_rejoin()

    async def _stay_in_group(self) -> None:
        """Keep polling, or aiokafka would leave the group, or halt on an error."""
        while not self.should_stop:
            try:
                await self._ensure_consumer().getmany(timeout_ms=5_000)
            except errors.ConsumerStoppedError:
                return
            except errors.KafkaError as error:
                if isinstance(error, errors.BrokerResponseError) and not error.retriable:
                    denied = AuthError(f"cannot join the group {self.app.conf.id}", error)
                    self.parent_loop.call_soon_threadsafe(self.app.on_fatal, denied)
                else:  # its heartbeats may have ended with the error, and only a join restarts them
                    log.warning("joining the group again", cause=str(error))
                    self._ensure_consumer()._coordinator.request_rejoin()
                await asyncio.sleep(_HEARTBEAT_MS / 1000)


class _Consumer(driver.Consumer):
    def _new_consumer_thread(self) -> _GroupThread:
        return _GroupThread(self, loop=self.loop, beacon=self.beacon)

    def _get_tasks(self) -> Iterable[Any]:
        """Start none of Faust's commit and watchdog loops, because the tasks commit offsets."""
        return ()

    def track_message(self, message: Message) -> None:
        """Do not track messages, because they are not acknowledged one by one."""


class _Transport(driver.Transport):
    Consumer = _Consumer
