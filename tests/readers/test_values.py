"""Times and numbers: what each spelling means, and which are refused."""

import json
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from crosswire.readers.conventions import Dates
from crosswire.schemas.refusal import Refusal
from crosswire.schemas.times import format_time, read_any_time

TOKYO = ZoneInfo("Asia/Tokyo")


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        (" 7:51  PM ET Fri, 17 July 2020", "2020-07-17T19:51:00-04:00"),
        ("12:05 AM ET Tue, 3 Dec 2019", "2019-12-03T00:05:00-05:00"),
        ("Sept. 3rd, 2026 at 12 p.m. PT", "2026-09-03T12:00:00-07:00"),
        ("3 March 2026 9.30am", "2026-03-03T09:30:00"),
        ("Mon, 02 Mar 26 09:30:00 +0530", "2026-03-02T09:30:00+05:30"),
        ("Mon Mar 02 09:30:00 +0000 2026", "2026-03-02T09:30:00+00:00"),
        ("Mon Mar 02 2026 09:30:00 GMT+0100 (Central European Time)", "2026-03-02T09:30:00+01:00"),
        ("2 March 2026 09:30 UTC-3", "2026-03-02T09:30:00-03:00"),
        ("2026-03-02 09:30:00.25 UTC", "2026-03-02T09:30:00.250000+00:00"),
        ("2026-03-02 09:30:00+01", "2026-03-02T09:30:00+01:00"),
        ("2026/3/2 9:30 CET", "2026-03-02T09:30:00+01:00"),
        ("lun, 02 mar 2026 10:30:00 +0100", "2026-03-02T10:30:00+01:00"),
        ("mar, 03 mar 2026 10:30:00 GMT", "2026-03-03T10:30:00+00:00"),
        ("mar, 07 abr 2026 10:30:00 GMT", "2026-04-07T10:30:00+00:00"),
        ("Di, 06 Okt 2026 08:00:00 +0200", "2026-10-06T08:00:00+02:00"),
        ("Seg, 02 Fev 2026 08:00:00 -0300", "2026-02-02T08:00:00-03:00"),
        ("mer., 04 févr. 2026 08:00", "2026-02-04T08:00:00"),
        ("Пн, 02 марта 2026 08:00:00 +0300", "2026-03-02T08:00:00+03:00"),
        ("2 de marzo de 2026", "2026-03-02"),
        ("2. März 2026", "2026-03-02"),
        ("202603020930", "2026-03-02T09:30:00"),
        ("20260302093015250", "2026-03-02T09:30:15.250"),
        ("02/Mar/2026:09:30:00 +0000", "2026-03-02T09:30:00+00:00"),
        ("2026-07-02T09:30[Europe/Paris]", "2026-07-02T09:30:00+02:00"),
        ("02-Mar-26", "2026-03-02"),
        ("Jul 18 2020", "2020-07-18"),
        ("2026年3月2日", "2026-03-02"),
        ("20260302", "2026-03-02T00:00:00"),
        ("20260302T093000Z", "2026-03-02T09:30:00+00:00"),
        ("31/01/2026", "2026-01-31"),
        ("1/31/99", "1999-01-31"),
        ("03/03/2026", "2026-03-03"),
    ],
)
def test_a_spelling_means_the_same_in_a_file_and_on_a_topic(text, meaning):
    moment = datetime.fromisoformat(meaning)
    seconds = moment.replace(tzinfo=moment.tzinfo or TOKYO).timestamp()
    assert read_any_time(text, TOKYO) == read_any_time(Dates(TOKYO, None).settled(text)) == seconds


@pytest.mark.parametrize(
    "text",
    [
        *("March 2", "March 2026", "9:30 am", "yesterday", "2026", "46083", "", "31/31/2026"),
        *("30 Feb 2026", "2 March 2026 9:30 IST", "2 March 2026 9:30 ET PT", "2 March 2026 25:00"),
        *("2 March 2026 13:00 pm", "2 March 2026 9:30 to 10:30", "2 listopad 2026", "1.2/2026"),
    ],
)
def test_a_time_that_would_have_to_be_guessed_is_refused(text):
    with pytest.raises(Refusal, match="time: expected"):
        read_any_time(Dates(None, None).settled(text))


def test_the_timezone_places_only_zoneless_times():
    texts = ["2026-07-01", "2026-01-01 09:00", "1 Jan 2026 09:00 GMT", "2026-01-01T09:00:00Z"]
    assert list(map(Dates(ZoneInfo("Europe/Paris"), None).settled, texts)) == [
        "2026-07-01T00:00:00+02:00",
        "2026-01-01T09:00:00+01:00",
        "1 Jan 2026 09:00 GMT",
        "2026-01-01T09:00:00Z",
    ]


def day_of(row):
    return format_time(read_any_time(row["time"]))[:10]


def times(read, texts, **options):
    rows = read("title,time\n" + "".join(f"a,{text}\n" for text in texts), **options)
    return [row if isinstance(row, str) else day_of(row) for _, row in rows]


def test_a_date_that_nothing_settles_is_refused_with_the_flag(read):
    assert times(read, ["03/04/2026", "2026-01-05"]) == [
        'time: expected a value that can be read one way only, got "03/04/2026", which is '
        "ambiguous (2026-04-03 or 2026-03-04): pass --date-order dmy or --date-order mdy",
        "2026-01-05",
    ]


def test_only_dotted_dates_default_to_day_first(read):
    assert times(read, ["03.04.2026"]) == ["2026-04-03"]
    assert times(read, ["03.04.2026", "04.13.2026"]) == ["2026-03-04", "2026-04-13"]
    assert "ambiguous" in times(read, ["Fri. 03/04/2026"])[0]


@pytest.mark.parametrize(
    ("order", "day"), [("dmy", "2005-04-03"), ("mdy", "2005-03-04"), ("ymd", "2003-04-05")]
)
def test_the_flag_settles_a_date(read, order, day):
    assert times(read, ["03/04/05"], date_order=order) == [day]


def test_a_late_row_settles_earlier_ambiguous_rows_and_order_is_kept(read):
    found = times(read, ["03/04/2026"] * 30_000 + ["04/13/2026", "05/06/2026"])
    assert found == ["2026-03-04"] * 30_000 + ["2026-04-13", "2026-05-06"]


def test_a_date_against_its_files_order_is_refused(read):
    assert times(read, ["13/04/2026", "04/14/2026"])[1] == (
        'time: expected a value in dmy style, as this file\'s "13/04/2026" is, '
        'got "04/14/2026" (see --date-order)'
    )


def incomes(read, delimiter, texts, **options):
    lines = [["user", "time", "income"], *(["u", "2026-01-01", f'"{text}"'] for text in texts)]
    rows = read("\n".join(map(delimiter.join, lines)), **options)
    return [row if isinstance(row, str) else row["facts"].get("income") for _, row in rows]


@pytest.mark.parametrize(
    ("delimiter", "texts", "values"),
    [
        (",", ["80,000", "1.234", "1,234.5", "12,34,567"], [80000, 1.234, 1234.5, 1234567]),
        (",", ["12,5", "1.234"], [12.5, 1234]),
        (";", ["1.234", "1,234", "0,125"], [1234, 1.234, 0.125]),
        ("\t", ["1.234", "1,234", "12.5"], [1.234, 1234, 12.5]),
        (";", ["1 234,5", "1'234", "-1,5", "1,5E+3", ",5"], [1234.5, 1234, -1.5, 1500, 0.5]),
        (";", ["1.234,50 €", "1,5k", "$2.000 a month"], ["1234.50 €", "1.5k", "$2000 a month"]),
        (";", ["about 80.000", "Rs.5", "0,5"], ["about 80000", "Rs.5", 0.5]),
        (",", ["TRUE", "no", "n/a", "0", "01234", "+5"], [True, "no", None, 0, "01234", 5]),
    ],
)
def test_numbers_are_read_in_their_files_style(read, delimiter, texts, values):
    assert incomes(read, delimiter, texts) == values


def test_a_number_that_nothing_settles_is_refused_until_the_flag_is_given(read):
    (message,) = incomes(read, ";", ["80.000"])
    assert message.endswith("(80.000 or 80000): pass --decimal point or --decimal comma")
    assert incomes(read, ";", ["80.000"], decimal="comma") == [80000]


def test_a_decimal_comma_after_a_point_was_assumed_is_refused(read):
    assert "see --decimal" in incomes(read, ",", ["80.000", "12,5"])[1]


def test_later_rows_settle_both_the_date_order_and_the_decimal_mark(read):
    content = "user;time;income\nu;01/02/2026;1.000\nu;13/02/2026;2.000\nu;14/02/2026;2,5\n"
    assert [(line, day_of(row), row["facts"]["income"]) for line, row in read(content)] == [
        (2, "2026-02-01", 1000),
        (3, "2026-02-13", 2000),
        (4, "2026-02-14", 2.5),
    ]


def test_a_whole_number_that_pandas_wrote_as_a_float_is_the_same_key(read):
    rows = read("user,time\n42.0,2026-03-02\n4.20,2026-03-02\n007,2026-03-02")
    assert [row["user"] for _, row in rows] == ["42", "4.20", "007"]


def test_the_times_in_evidence_follow_their_files_order_and_zone(read):
    evidence = [{"timestamp": "03/02/2026"}, "PR-7"]
    record = {"project": "p", "time": "13/02/2026", "text": "a", "evidence": evidence}
    ((_, row),) = read(json.dumps(record), zone=ZoneInfo("Asia/Tokyo"))
    assert row["evidence"] == [{"timestamp": "2026-02-03T00:00:00+09:00"}, "PR-7"]


def test_a_key_that_a_spreadsheet_has_rounded_is_refused(read):
    ((_, refusal),) = read("user,time,age\n1.23457E+11,2026-03-02,40")
    assert "a spreadsheet's rounding" in str(refusal)


def test_a_second_time_is_no_fact_about_a_person(read):
    ((_, row),) = read("user,time,updated_at,age\nu,2026-03-02,2026-03-03,40")
    assert row["facts"] == {"age": 40}


@pytest.mark.parametrize(
    ("elements", "rationale"),
    [
        ("<media:description>A photo</media:description><description>Up</description>", "Up"),
        ("<itunes:summary>A show</itunes:summary><description>Up</description>", "Up"),
        ('<media:description type="plain">A photo</media:description>', "A photo"),
        ("<description><![CDATA[R&D &amp; M&A]]></description>", "R&D & M&A"),
    ],
)
def test_a_feed_item_keeps_its_ampersands_and_its_own_summary(read, elements, rationale):
    spaces = 'xmlns:media="http://search.yahoo.com/mrss/" xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd"'
    item = f"<item><title>S&P and AT&T</title><pubDate>2026-03-02</pubDate>{elements}</item>"
    ((_, row),) = read(f"<rss {spaces}><channel>{item}</channel></rss>")
    assert (row["title"], row["rationale"]) == ("S&P and AT&T", rationale)
