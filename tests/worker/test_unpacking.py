import random
from itertools import islice

import pytest
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from aiokafka.record.util import calc_crc32c

from crosswire.streams.backlog import Backlog
from crosswire.streams.parcels import Parcel
from crosswire.streams.unpacking import Packed

GZIP = 1


def batch(offset, values, compression=0):
    builder = DefaultRecordBatchBuilder(2, compression, False, -1, -1, 0, 1 << 30)
    for delta, value in enumerate(values):
        builder.append(delta, 0, None, value, [])
    return offset.to_bytes(8) + bytes(builder.build())[8:]


def test_records_before_the_position_and_a_batch_that_was_cut_off_are_left_out():
    data = batch(5, [b"a", b"b", b"c"]) + batch(8, [b"d"])[:-3]
    records, position = Packed(data, 6, []).unpack()
    assert ([record.value for record in records], position) == ([b"b", b"c"], 8)


def test_a_small_fetch_is_not_inflated_without_bound():
    data = b"".join(batch(offset, [bytes(1_000_000)], GZIP) for offset in range(30))
    records, position = Packed(data, 0, []).unpack()
    assert (len(records), position) == (9, 9)


def test_records_taken_one_by_one_are_not_bounded_by_what_they_inflate_to():
    data = b"".join(batch(offset, [bytes(1_000_000)], GZIP) for offset in range(30))
    packed = Packed(data, 0, [])
    assert ([record.offset for record in packed], packed.position) == ([*range(30)], 30)


@pytest.mark.parametrize("start", [0, 130, 260])
def test_a_header_that_is_not_text_deep_in_a_batch_loses_and_repeats_no_record(start):
    builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, 0, 1 << 30)
    for offset in range(300):
        builder.append(offset, 0, None, b"%d" % offset, [("spoilt", b"")] * (offset == 250))
    data = builder.build().replace(b"spoilt", b"\xffpoilt")
    data[17:21] = calc_crc32c(bytes(data[21:])).to_bytes(4)
    assert [int(record.value) for record in Packed(bytes(data), start, [])] == [*range(start, 300)]


@pytest.mark.parametrize("seed", range(5))
def test_a_backlog_gives_each_record_once_however_it_is_taken_and_put_back(seed):
    chance, judged = random.Random(seed), []
    backlog = Backlog(range(2_000))
    while backlog:
        taken = list(islice(backlog, chance.randint(1, 50)))
        kept = chance.randint(0, len(taken))
        judged += taken[:kept]
        backlog.put_back(taken[kept:])
    assert judged == [*range(2_000)]


@pytest.mark.parametrize("seed", range(5))
def test_a_parcel_gives_back_its_records_in_order_and_in_batches_that_kafka_takes(seed):
    chance, parcel = random.Random(seed), Parcel(transactional=False)
    sizes = [chance.choice([0, 10, 200_000, 950_000]) for _ in range(40)]
    records = [(b"%d" % n, bytes(size) or None, [("n", b"1")]) for n, size in enumerate(sizes)]
    parcel.add_all(records[:20])
    for record in records[20:]:
        parcel.add(*record)
    unpacked = []
    for count, builder in parcel.batches():
        data = bytes(builder.build())
        own, position = Packed(data, 0, []).unpack()
        assert len(own) == position == count
        assert len(data) < 2**20
        unpacked += own
    assert [(each.key, each.value, each.headers) for each in unpacked] == records
