"""No bytes make a reader or a decoder do anything but succeed, or refuse with a cause."""

import gzip
import json
import random
import re
from contextlib import suppress
from datetime import UTC
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crosswire.agents.engine import Engine
from crosswire.agents.registry import STREAMS
from crosswire.cli.history import History
from crosswire.readers.conventions import Dates
from crosswire.readers.json_values import JsonDocuments
from crosswire.readers.layouts import FileOptions
from crosswire.readers.reader import Files
from crosswire.schemas.refusal import Refusal
from crosswire.schemas.times import TimeReader
from tests.readers.support import EXAMPLES, parsed, write
from tests.readers.test_forms import ATOM, CSV, FORMS, HTML, RSS

ENGINE = Engine()
EVENTS = [event for path in EXAMPLES for event in parsed(path.read_text(encoding="utf-8"))]
SEEDS = [text.encode() for text in FORMS.values() if len(text) < 10_000]
SEEDS += [(RSS % HTML).encode(), (ATOM % "<summary>a</summary>").encode(), CSV.encode("utf-16")]
SEEDS += [b"user;time;income;facts\nu;1.2.2026;1.234,5;{}\n", b"topic,user,time\na,,1\n,b,2\n"]
SEEDS += [path.read_bytes()[:900] for path in EXAMPLES]
SPLINTERS = [bytes([byte]) for byte in b'"\\,;\t\n\r\x00\xff{}[]<>&:/.-09 e']
SPLINTERS += [b"\\ud800", b"\xed\xa0\x80", b"1e999", b"9" * 5000, b"&#xD800;", b"null", b"\xc2\xb2"]
OPTIONS = [
    FileOptions(),
    FileOptions(detector="finance", fill={"user": "u", "age": "3"}, date_order="ymd"),
    FileOptions(zone=ZoneInfo("Asia/Tokyo"), decimal="comma"),
]


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8])):
        at = rng.randrange(len(data) + 1)
        data[at : at + rng.choice([0, 1, 1, 30])] = rng.choice([*SPLINTERS, rng.randbytes(2), b""])
    return bytes(data)


def has_a_cause(refusal):
    assert refusal.field and refusal.expected and refusal.got
    assert "made it fail" not in refusal.got, "a detector crashed"
    return str(refusal).encode()


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_file_is_read_or_refused(tmp_path, seed):
    rng = random.Random(seed)
    taken, refusals = 0, []
    for _ in range(600):
        data = damaged(rng.choice(SEEDS), rng)
        if rng.random() < 0.1:
            data = damaged(gzip.compress(data, mtime=0), rng)
        files = Files([str(write(tmp_path, data))], rng.choice(OPTIONS), ENGINE.rulebook)
        history = History(ENGINE, files, as_given=True, on_refusal=lambda *at: refusals.append(at))
        taken += len(list(history))
    assert taken > 200 and len(refusals) > 200
    assert all(has_a_cause(refusal) for *_, refusal in refusals)
    assert all(re.fullmatch(r"[1-9]\d*(: item [1-9]\d*)*", str(line)) for _, line, _ in refusals)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


def decode_everywhere(raw):
    for stream in (None, *STREAMS):
        try:
            assert all(event.key for _, event in ENGINE.decode_all(raw, stream))
        except Refusal as refusal:
            has_a_cause(refusal)


@given(st.binary())
def test_any_bytes_are_decoded_or_refused(raw):
    decode_everywhere(raw)


@given(st.sampled_from(EVENTS), st.data())
def test_any_value_in_any_field_is_decoded_or_refused(event, data):
    field = data.draw(st.sampled_from(sorted(event)))
    decode_everywhere(json.dumps(event | {field: data.draw(VALUES)}).encode())


def test_a_damaged_record_is_decoded_or_refused():
    rng = random.Random(1)
    for _ in range(1000):
        decode_everywhere(damaged(json.dumps(rng.choice(EVENTS)).encode(), rng))


@given(st.datetimes(), st.sampled_from(["%d %B %Y %I:%M:%S %p", "%H:%M:%S %a, %b %d, %Y"]))
def test_a_written_time_means_what_it_says(moment, spelling):
    moment = moment.replace(year=2024, microsecond=0)
    assert Dates(UTC, None).settled(moment.strftime(spelling)) == f"{moment.isoformat()}+00:00"


@given(st.lists(st.dictionaries(st.text(), VALUES, min_size=1, max_size=3), min_size=1), st.data())
def test_an_array_is_cut_into_its_items_wherever_its_blocks_end(items, data):
    text = json.dumps(items, indent=data.draw(st.sampled_from([None, 1]))).encode()
    size = data.draw(st.integers(1, 9))
    blocks = (text[start : start + size] for start in range(0, len(text), size))

    class Dripping:
        def block(self):
            return next(blocks, b"")

    found = [json.loads(raw) for _, raw in JsonDocuments(Dripping())]
    assert json.dumps(found) == json.dumps(items)


def test_any_mix_of_a_times_parts_is_refused_or_means_one_moment_at_every_door():
    parts = "2 03 31 2026 26 Mar März lun juil de 9:30 09:30:00.5 pm +0100 ET Z T [UTC] [a/b] ² 1e9"
    rng, times, taken = random.Random(3), TimeReader(clock=lambda: 4e9), 0
    for _ in range(20_000):
        text = "".join(
            rng.choice(parts.split()) + rng.choice([" ", " ", " ", "", "/", "-", ".", ", "])
            for _ in range(rng.randint(3, 5))
        ).strip()
        with suppress(Refusal):
            seconds = times.read(text)
            dates = Dates(UTC, None)
            dates.order.can_wait = False
            assert times.read(dates.settled(text)) == seconds, text
            taken += 1
    assert taken > 50
