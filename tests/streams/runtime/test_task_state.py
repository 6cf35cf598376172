"""A task's processing, snapshots and restore, with real detectors and no broker."""

import json
from itertools import count
from math import inf

import pytest

from crosswire.schemas.errors import UnavailableError
from crosswire.streams.kafka.records import partition_for
from crosswire.streams.runtime.faust_table import TaskStore
from crosswire.streams.state.changelog import Checkpoint, LastRecord
from tests.streams.runtime.driver import Driver
from tests.streams.runtime.support import contested_match, person

RAISE = [person("u1", 0, income=80), person("u1", 1, income=88)]


def test_one_commit_holds_the_alerts_the_state_and_the_position():
    task, successor = Driver("finance"), Driver("finance")
    task.process(RAISE)
    sent = task.commit()
    assert [json.loads(each.value)["type"] for each in sent["conflicts"]] == ["value_update"]
    assert successor.restore(sent["changelog"]) == Checkpoint(2, 1, LastRecord(1, 7))
    assert successor.state.keyed.by_key == task.state.keyed.by_key != {}


def test_a_commit_after_no_events_holds_only_the_checkpoint():
    task = Driver("finance")
    task.process(RAISE)
    task.commit()
    sent = task.commit()
    assert list(sent) == ["changelog"]
    assert [each.key for each in sent["changelog"]] == [b'["","landmark"]', b'["","position"]']


def test_a_bad_record_becomes_a_dead_letter_and_the_position_moves_past_it():
    task = Driver("finance")
    task.process([RAISE[0], ("u1", "{"), RAISE[1]])
    sent = task.commit()
    [letter] = [json.loads(each.value) for each in sent["dead-letters"]]
    assert (letter["offset"], letter["time"]) == (1, "1970-01-01T00:00:00Z")
    assert (len(sent["conflicts"]), task.position) == (1, 3)


def test_a_record_for_another_partition_is_repartitioned_and_not_processed():
    task = Driver("finance", partitions=2)
    user = next(f"u{n}" for n in count() if partition_for(b"u%d" % n, 2) == 1)
    task.process([person(user, 0, income=80)])
    [record] = task.commit()["user-states"]
    assert (record.key, dict(record.headers)["moved_from_offset"]) == (user.encode(), b"0")
    assert task.state.keyed.by_key == {}


def test_one_record_is_processed_when_the_time_slice_is_already_over():
    task = Driver("finance")
    queue = task.queue(RAISE)
    task.state.process_batch(task.home, queue, task.processor, until=-inf)
    assert (task.position, [each.offset for each in queue.peek()[0]]) == (1, [1])


def test_no_record_is_decoded_twice_whatever_is_refused_or_left_for_the_next_slice():
    task, seen = Driver("finance"), []
    decode = task.processor.decode
    task.processor.decode = lambda value: seen.append(value) or decode(value)
    task.processor.decode_record = lambda record: seen.append(record.offset) or decode(record.value)
    queue = task.queue([RAISE[0], ("u1", "{"), RAISE[1]])
    while queue:
        task.state.process_batch(task.home, queue, task.processor, until=-inf)
    assert seen == [RAISE[0][1].encode(), b"{", 1, 2]
    assert len(task.commit()["conflicts"]) == 1


def test_a_record_that_cannot_be_decoded_yet_holds_the_position_and_is_no_dead_letter():
    def away(_):
        raise UnavailableError("the registry is away")

    task = Driver("finance")
    task.processor.decode_record = away
    queue = task.queue([RAISE[0], ("u1", "\0avro"), RAISE[1]])
    task.state.process_batch(task.home, queue, task.processor, until=inf)
    with pytest.raises(UnavailableError):
        task.state.process_batch(task.home, queue, task.processor, until=inf)
    assert (task.position, list(task.commit())) == (1, ["changelog"])


def test_a_full_buffer_is_emptied_by_the_next_commit():
    task = Driver("finance")
    task.state.most_unsent = 10
    task.process(RAISE)
    assert task.state.is_full
    task.commit()
    assert not task.state.is_full


def test_a_batch_that_was_interrupted_cannot_be_committed():
    task = Driver("finance")
    task.processor.process = lambda *_: 1 / 0
    with pytest.raises(ZeroDivisionError):
        task.process(RAISE)
    with pytest.raises(RuntimeError, match="half done"):
        task.commit()


def test_a_key_expires_when_the_clock_reaches_its_idle_period():
    task = Driver("hunts")
    task.process(contested_match("m1"))
    task.commit()
    task.now = task.processor.detector.idle_seconds - 1
    task.fire_timers()
    assert "conflicts" not in task.commit()

    task.now += 1
    task.fire_timers()
    [alert] = [json.loads(each.value) for each in task.commit()["conflicts"]]
    assert (alert["detail"]["because"], task.state.keyed.by_key) == ("expired", {})


@pytest.fixture
def store():
    task, store = Driver("finance"), TaskStore()
    task.process(RAISE)
    store.tasks[0] = task.state
    return store


def test_the_faust_table_gives_a_copy_of_a_keys_rows(store):
    assert (list(store), store.get("u2")) == (["u1"], None)
    store["u1"].clear()
    assert store["u1"] == store.tasks[0].keyed.by_key["u1"] != {}


def test_the_faust_table_cannot_be_written(store):
    with pytest.raises(TypeError, match="read-only"):
        store["u1"] = {}
    with pytest.raises(TypeError, match="read-only"):
        del store["u1"]
