from contextlib import suppress
from datetime import UTC, datetime
from email.utils import format_datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crosswire.schemas.refusal import Refusal
from crosswire.schemas.times import SPELLINGS, TimeReader, format_time

NOW = datetime(2026, 6, 1, 0, 30, tzinfo=UTC).timestamp()
TOKYO = ZoneInfo("Asia/Tokyo")


def read(value, zone=UTC):
    return format_time(TimeReader(zone, lambda: NOW).read(value))


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-03-02T10:00:00Z",
        " 2026-03-02t10:00:00z\n",
        "2026-03-02T11:00+01:00",
        "2026-03-02 05:00:00.000 -0500",
        "2026-03-02 10:00:00 UTC",
        "20260302T100000Z",
        "Mon, 02 Mar 2026 10:00:00 GMT",
        "Mon, 02 Mar 2026 10:00:00 -0000",
        "Mon, 2 Mar 2026 11:00:00 +0100 (CET)",
        "2 Mar 26 05:00 EST",
        "2 Mar 26 05:00 EST (Eastern)",
        "星期一, 02 Mar 2026 18:00:00 +0800",
        1772445600,
        1772445600000,
        "1772445600.0",
        "1772445600000",
        1772445600000000,
        1772445600000000000,
        "1772445600000000000",
        "/Date(1772445600000+0100)/",
        "2026-03-02T11:00:00+01:00[Europe/Paris]",
        "2026-03-02T10:00Z[UTC]",
        "2026-03-02T10-00-00Z",
        "2026-03-02 10-00Z",
        "2026-03-02T05-05",
        "2026-03-02T10:00:00.000000000Z",
        "Mon Mar 02 11:00:00 CET 2026",
        "2026-03-02 11:00:00 +0100 CET",
        "lun, 02 mar 2026 11:00:00 +0100",
        "Mo, 02 Mär 2026 11:00:00 +0100",
        "March 2, 2026 5:00 am ET",
    ],
)
def test_a_time_with_a_zone_is_the_same_in_any_spelling_under_any_rules(spelling):
    assert read(spelling) == read(spelling, TOKYO) == "2026-03-02T10:00:00Z"


@pytest.mark.parametrize(
    "spelling",
    [
        *("2026-03-02", "20260302", "2026-W10-1", "2026-03-02T00:00", "2 March 2026"),
        *("2 Mar 2026 0:00", "2026/03/02", "02.03.2026", "Mar 2, 2026, 12:00:00 AM"),
        *(20260302, "202603020000", 202603020000, "20260302000000", 20260302000000.0),
    ],
)
def test_a_time_with_no_zone_is_in_the_rules_zone(spelling):
    assert (read(spelling), read(spelling, TOKYO)) == (
        "2026-03-02T00:00:00Z",
        "2026-03-01T15:00:00Z",
    )


def test_seconds_begin_at_ten_to_the_eighth_and_milliseconds_at_ten_to_the_eleventh():
    assert read(10**8) == read(10**11) == "1973-03-03T09:46:40Z"


@pytest.mark.parametrize(
    "spelling",
    [
        "",
        "yesterday",
        "03/04/2026",
        "2026-02-30",
        "2026-03",
        "2026-03-02+05:00",
        "2026-03-02T10.5",
        "2 Mar 0026",
        "Mon, 2 Mar 2026 10:00:00 IST",
        "1" * 100_000,
        20261302,
        46083,
        260302093000,
        "130320260930",
        639080406000000000,
        "2026-03-02T10:00[Mars/Olympus]",
        10**8 - 1,
        -5,
        float("nan"),
    ],
    ids=lambda spelling: str(spelling)[:30],
)
def test_a_time_that_could_be_misread_is_refused(spelling):
    with pytest.raises(Refusal) as refused:
        read(spelling)
    assert (refused.value.field, refused.value.expected) == ("time", SPELLINGS)


@pytest.mark.parametrize(
    ("last_taken", "first_refused", "limit"),
    [
        (NOW + 3600, NOW + 3601, "an hour ahead"),
        ("2026-06-01T01:30", "2026-06-01T01:31", "an hour ahead"),
        ("2026-06-02", "2026-06-03", "a day ahead"),
        ("2 Jun 2026", "3 Jun 2026", "a day ahead"),
        ("1900-01-01", "1899-12-31", "the year 1900"),
    ],
)
def test_a_time_out_of_range_is_refused_with_its_limit(last_taken, first_refused, limit):
    read(last_taken)
    with pytest.raises(Refusal, match=limit):
        read(first_refused)


def test_the_limit_moves_with_the_clock():
    clock = iter([NOW, NOW + 86_400])
    assert TimeReader(UTC, clock.__next__).read(NOW + 86_400) == NOW + 86_400


@given(st.integers(10**9, int(NOW)), st.sampled_from([UTC, TOKYO, ZoneInfo("America/St_Johns")]))
def test_what_is_written_is_read_back(seconds, zone):
    moment = datetime.fromtimestamp(seconds, zone)
    spellings = [moment.isoformat(), format_datetime(moment), format_time(seconds), seconds * 1000]
    assert {read(spelling) for spelling in spellings} == {format_time(seconds)}


@given(st.floats() | st.text("0123456789-:+.TZW ", max_size=26) | st.text(max_size=12))
def test_any_value_is_refused_or_can_be_written(value):
    with suppress(Refusal):
        assert read(value).endswith("Z")


@pytest.mark.parametrize(
    "clock", [" 09-15", "_09-15-00", "T09-15-00", " 09.15", "-09.15.00.000000"]
)
def test_a_clock_with_no_colons_is_not_taken_for_an_hour_and_a_zone(clock):
    for text in (f"2026-03-02{clock}", f"20260302{clock}", f"2026-03-02{clock} UTC"):
        assert read(text) == "2026-03-02T09:15:00Z"
