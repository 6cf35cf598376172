from aiokafka.record.default_records import DefaultRecordBatchBuilder

from crosswire.streams.unpacking import unpack

GZIP = 1


def batch(offset, values, compression=0):
    builder = DefaultRecordBatchBuilder(2, compression, False, -1, -1, 0, 1 << 30)
    for delta, value in enumerate(values):
        builder.append(delta, 0, None, value, [])
    return offset.to_bytes(8) + bytes(builder.build())[8:]


def test_records_before_the_position_and_a_batch_that_was_cut_off_are_left_out():
    records, position = unpack(batch(5, [b"a", b"b", b"c"]) + batch(8, [b"d"])[:-3], 6, [])
    assert ([record.value for record in records], position) == ([b"b", b"c"], 8)


def test_a_small_fetch_is_not_inflated_without_bound():
    data = b"".join(batch(offset, [bytes(1_000_000)], GZIP) for offset in range(30))
    records, position = unpack(data, 0, [])
    assert (len(records), position) == (9, 9)
