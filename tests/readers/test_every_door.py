"""The same content gives the same event in a file, a request and a Kafka record."""

import csv
import io
import json
import random
from datetime import UTC, datetime

import pytest

from crosswire.agents import Engine, Refusal
from crosswire.console.api.events import split_records
from crosswire.readers.layouts import FileOptions
from crosswire.readers.reader import Files
from crosswire.schemas.refusal import NoEvent
from tests.agents.test_decoder import Units, cloud_event, connect, debezium, on_topic
from tests.readers.support import write

RULES = {"moved": {"type": "change", "field": "größe"}}
ENGINE = Engine(
    {"detectors": {"own": {"key": "cardId", "id": "txn", "rules": RULES}}}, detectors=[Units]
)
AT = datetime(2026, 3, 2, tzinfo=UTC)
EVENTS = {
    "narrative": {"title": "Brent slips", "topic": "oil", "id": "7", "rationale": "Up", "url": "u"},
    "constraints": {"project": "42", "id": "r1", "text": "Use tabs", "source": "ann"},
    "finance": {"user": "42", "id": "7", "text": "My savings is 20k"},
    "hunts": {"match": "m", "kind": "hunt_started", "hunt": "1", "id": "7"},
    "own": {"cardId": "42", "txn": "7", "größe": "L"},
    "units": {"sensor": "s", "unit": "F", "id": "7"},
}
NAMES = [str, str, str.upper, str.title, "{} ".format, "_{}".format, " ".join, "-{}:".format]
NAMES += [lambda name: name.replace("ö", "o\u0308")]
TIME_NAMES = ["time", "time", "timestamp", "created_at", "@timestamp", "Date"]
TIMES = [AT.isoformat(), "2026-03-02", " 2026-03-02 ", "20260302", "2 March 2026", "02.03.2026"]
TIMES += ["Mon, 02 Mar 2026 00:00:00 GMT", "1772409600", "/Date(1772409600000)/"]
TIMES += [20260302, 20260302.0, 202603020000, 20260302000000, 1772409600.0, 1772409600000000000]
ODD = [None, "", " ", 0, -1, 1.5, True, "x", [], ["x"], {}, {"name": "x"}, {"a": 1, "b": 2}]
ODD += [float("nan"), "NaN", "09:30", "03/04/2026", "13/04/2026", [2026, 3, 2], {"long": 20260302}]
OTHERS = ["date", "ts", "description", "link", "headline", "_id", "ID", "op", "payload", "note"]
OTHERS += ["__deleted", "__op", "source", "Source", "schema", "", 'a"b']


def respelled(event, rng):
    """The same event under other names, and with its time in another spelling."""
    timed = event | {rng.choice(TIME_NAMES): rng.choice(TIMES)}
    names = rng.sample(list(timed), len(timed))
    return {rng.choice(NAMES)(name): timed[name] for name in names}


def outcome(decode):
    try:
        return event if (event := decode()) is None else (event.key, event.id, event.digest)
    except NoEvent:
        return None
    except Refusal:
        return "refused"


def on_a_topic(record, detector):
    return outcome(lambda: on_topic(record, detector, ENGINE, timestamp=-1))


def in_a_file(folder, content, detector):
    def decode():
        files = Files(
            [str(write(folder, content))], FileOptions(detector=detector), ENGINE.rulebook
        )
        for _, records in files:
            for _, record in records:
                if isinstance(record, Refusal):
                    raise record
                return ENGINE.decode(record[1], record[0])[1]
        return None

    return outcome(decode)


def at_each_door(folder, record, detector):
    raw = json.dumps(record).encode()
    (posted,) = split_records(raw)
    return [
        on_a_topic(raw, detector),
        outcome(lambda: ENGINE.decode(bytes(posted), detector)[1]),
        in_a_file(folder, raw, detector),
    ]


def as_table(record):
    csv.writer(text := io.StringIO()).writerows([record, record.values()])
    return text.getvalue()


@pytest.mark.parametrize("detector", EVENTS)
def test_any_spelling_of_names_and_times_gives_the_clean_event_at_every_door(tmp_path, detector):
    rng = random.Random(detector)
    clean = on_a_topic(EVENTS[detector] | {"time": AT.isoformat()}, detector)
    assert clean != "refused"
    for _ in range(50):
        record = respelled(EVENTS[detector], rng)
        assert in_a_file(tmp_path, as_table(record), detector) == clean, record
        record = rng.choice([dict, dict, connect, debezium])(record)
        assert at_each_door(tmp_path, record, detector) == [clean] * 3, record


@pytest.mark.parametrize("detector", EVENTS)
def test_every_door_gives_one_event_for_odd_values_or_every_door_refuses(tmp_path, detector):
    rng, taken = random.Random(detector), 0
    for _ in range(150):
        record = EVENTS[detector] | {"time": AT.isoformat()}
        record = respelled(EVENTS[detector], rng) if rng.random() < 0.3 else record
        for name in rng.sample([*record, *OTHERS], 2):
            record[name] = rng.choice(ODD)
        record = rng.choice([dict, dict, dict, connect, lambda data: cloud_event(data=data)])(
            record
        )
        sent, posted, filed = at_each_door(tmp_path, record, detector)
        assert sent == posted == filed, record
        taken += sent != "refused"
    assert taken > 50


@pytest.mark.parametrize("detector", EVENTS)
@pytest.mark.parametrize("deleted", ["true", True, "false", False])
def test_a_row_that_debezium_marks_as_deleted_is_no_event(tmp_path, detector, deleted):
    clean = EVENTS[detector] | {"time": AT.isoformat()}
    expected = None if deleted in ("true", True) else on_a_topic(clean, detector)
    row = clean | {"__deleted": deleted, "__table": "rows"}
    assert at_each_door(tmp_path, row, detector) == [expected] * 3
    assert in_a_file(tmp_path, as_table(row), detector) == expected


def test_a_rule_that_names_the_mark_gets_the_deleted_rows():
    rule = {"type": "match", "where": {"__deleted": True}}
    engine = Engine({"detectors": {"gone": {"key": "row", "rules": {"deleted": rule}}}})
    assert len(engine.feed({"row": 4, "ts": AT.isoformat(), "__deleted": "true"})) == 1
