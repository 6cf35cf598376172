"""Ends a rewrite: it stores each task's checkpoint, and commits."""

from collections import defaultdict
from collections.abc import Sequence

from crosswire.streams.kafka.offsets import GroupOffset
from crosswire.streams.kafka.producer import BatchBuilder
from crosswire.streams.kafka.records import Partition
from crosswire.streams.rewrite.transaction import Rewrite
from crosswire.streams.runtime.context import worker_name
from crosswire.streams.runtime.processor import Processor
from crosswire.streams.runtime.task_state import TaskState
from crosswire.streams.state.changelog import HELD_OFFSETS, REPARTITIONS, encode_rows
from crosswire.streams.state.progress import WorkerNote


async def commit(rewrite: Rewrite, tasks: Sequence[TaskState], processor: Processor) -> None:
    """Commit the checkpoints, and the groups' offsets so that `status` is right at once."""
    batches: defaultdict[Partition, BatchBuilder] = defaultdict(BatchBuilder)
    offsets: defaultdict[str, dict[Partition, GroupOffset]] = defaultdict(dict)
    for task in tasks:
        partitions = task.partitions
        changes = {} if task.to_hold_again else HELD_OFFSETS.as_changes(None)
        if partitions.repartitions:
            changes |= REPARTITIONS.as_changes(partitions.repartitions)
        changes |= task.checkpoint_rows()
        batches[partitions.changelog].add_all(encode_rows(changes, processor.row_format))
        note = WorkerNote(
            worker_name(), processor.rules_version, len(tasks), partitions.source_topic
        )
        for source, cursor in task.cursors.items():
            held = task.to_hold_again if source == partitions.home else []
            position = min([cursor.position, *held])
            note.merging = task.is_merging and source.topic == partitions.source_topic
            offsets[partitions.groups[source.topic]][source] = GroupOffset(position, note.encode())
    await rewrite.send(batches)
    await rewrite.commit(offsets)
