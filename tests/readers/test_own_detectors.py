"""Files know the detectors that a rules file declares."""

import json

import pytest

from crosswire.readers.reader import Files, plain_records
from tests.readers.support import crosswire, parsed, write

RULES = """
[detectors.cards]
key = "card.id"
time = "meta.at"
rules.moved = { type = "change", field = "country" }

[detectors.log_ins]
key = "user"
rules.moved = { type = "change", field = "ip" }
"""


def replay(folder, content, *flags):
    rules = write(folder, RULES, "rules.toml")
    return crosswire("replay", "--json", "--rules", rules, write(folder, content), *flags)


@pytest.mark.parametrize(
    "content",
    [
        "card.id,meta.at,Country\n007,02/03/2026,NA\n007,13/03/2026,FR",
        '{"card": {"id": "007"}, "meta": {"at": "02/03/2026"}, "country": "NA"}\n'
        '{"card": {"id": "007"}, "meta": {"at": "13/03/2026"}, "Country": "FR"}',
        '{"card": {"id": "007"}, "meta": {"at": [2026, 3, 2]}, "country": "NA"}\n'
        '{"card": {"id": "007 "}, "meta": {"at": [2026, 3, 13]}, "country": "FR"}',
    ],
)
def test_a_dotted_key_and_time_are_read_from_columns_and_from_objects(tmp_path, content):
    (alert,) = parsed(replay(tmp_path, content).stdout)
    assert (alert["key"], alert["time"]) == ("007", "2026-03-13T00:00:00Z")
    assert "from NA to FR" in alert["reason"]


@pytest.mark.parametrize(
    ("flags", "detector"),
    [([], "log_ins"), (["--stream", "log_ins"], "log_ins"), (["--stream=user_states"], "finance")],
)
def test_a_users_detector_takes_a_table_that_finance_could_take(tmp_path, flags, detector):
    table = "user,ts,ip\nu,2026-03-02,192.168.100.200\nu,2026-03-03,192.168.100.201"
    (alert,) = parsed(replay(tmp_path, table, *flags).stdout)
    assert alert["detector"] == detector
    assert detector == "finance" or "192.168.100.201" in alert["reason"]


def test_a_record_that_suits_two_detectors_asks_for_the_stream(tmp_path):
    result = replay(tmp_path, '{"user": "u", "time": "2026-03-02", "facts": {}}')
    assert "--stream, got user (as user-states and log_ins have)" in result.stderr


@pytest.mark.parametrize(
    "content",
    [
        "Pumps\npump;at\n7;noon",
        '{"rows": [{"pump": "7", "at": "noon"}]}',
        '{"specversion": "1.0", "data": {"pump": "7", "at": "noon"}}',
    ],
)
def test_records_can_be_read_before_they_have_a_detector(tmp_path, content):
    records = plain_records(str(write(tmp_path, content)), pytest.fail)
    assert list(records) == [{"pump": "7", "at": "noon"}]


@pytest.mark.parametrize("text", ["Nan", "Null", "+4420794612", "+44 20 7946", "1.10"])
def test_a_cell_that_only_looks_like_a_number_or_a_gap_keeps_its_text(tmp_path, text):
    rules = write(tmp_path, RULES, "rules.toml")
    files = Files([str(write(tmp_path, f"user,ts,ip\nu,2026-03-02,{text}"))], rules=rules)
    ((_, raw),) = [record for _, records in files for _, record in records]
    assert json.loads(raw)["ip"] == text
