"""A fault is reported with its line and cause, and costs no other event."""

import gzip
import json
import tracemalloc

import pytest

from crosswire.readers.reader import Files
from crosswire.readers.source import LARGEST_DOCUMENT
from crosswire.schemas.decoding import DEEPEST_NESTING, LARGEST_RECORD, MOST_FIELDS
from tests.readers.support import crosswire, write

GOOD = '{"title": "a", "time": "2026-03-02"}'
ROW = "a,2026-03-02\n"
ITEM = "<item><title>a</title><pubDate>2026-03-02</pubDate></item>\n"
HUGE = "x" * (3 * LARGEST_RECORD)
DEEP = '{"title": "a", "x": ' + "[" * 5000 + "]" * 5000 + "}"
WIDE = json.dumps({"title": "a"} | dict.fromkeys(map(str, range(MOST_FIELDS))))
QUOTES = '\\"]' * LARGEST_RECORD

# Each has two good events, and one fault on the line given.
FAULTS = {
    "garbage first": (f"oh, no\n{GOOD}\n{GOOD}", 1, "expected a JSON object"),
    "a list first": (f"[1, 2]\n{GOOD}\n{GOOD}", 1, "expected a JSON object"),
    "a cut line first": (f'{{"title": "a",\n{GOOD}\n{GOOD}', 1, "expected a JSON object"),
    "a huge line first": (f"{HUGE}\n{GOOD}\n{GOOD}", 1, "at most 1,000,000 bytes"),
    "a huge line": (f"{GOOD}\n{HUGE}\r\n{GOOD}", 2, "at most 1,000,000 bytes"),
    "deep nesting": (f"{GOOD}\n{DEEP}\n{GOOD}", 2, f"at most {DEEPEST_NESTING} levels"),
    "many fields": (f"{GOOD}\n{WIDE}\n{GOOD}", 2, "at most 10,000 fields"),
    "not UTF-8": (f"{GOOD}\n{GOOD.replace('a', 'é')}\n{GOOD}".encode("cp1252"), 2, "UTF-8"),
    "a malformed item": (f'[{GOOD},\n{{"title": a}},\n{GOOD}]', 2, "expected a JSON object"),
    "an item that is a number": (f"[{GOOD},\n7,\n{GOOD}]", 2, "expected a JSON object, got 7"),
    "a huge item": (f'[{GOOD},\n{{"title": "{QUOTES}"}},\n{GOOD}]', 2, "at most 1,000,000 bytes"),
    "a deep item": (f"[{GOOD},\n{DEEP},\n{GOOD}]", 2, f"at most {DEEPEST_NESTING} levels"),
    "a comment above an array": (f"// a, b\n[\n{GOOD},\n{GOOD}]", 1, "expected a JSON object"),
    "an array cut short": (f"[{GOOD},\n{GOOD}", 2, "the ] that ends its array"),
    "an item cut short": (f'[{GOOD},{GOOD},\n{{"title": "a', 2, "never closed"),
    "a cell too many": (f"title,time\n{ROW}a,b,2026-03-02\n{ROW}", 3, "expected 2 cells"),
    "a cell too few": (f"title,time\n{ROW}a\n{ROW}", 3, "expected 2 cells"),
    "an open quote": (f'title,time\n"a,2026-03-02\n{ROW}{ROW}', 2, "quotes that close"),
    "a stray quote": (f'title,time\n"a,b\n{ROW}"a",2026-03-02\n', 2, "quotes that close"),
    "below a cell of two lines": (f'title,time\n"a\nb",2026-03-02\na,x\n{ROW}', 4, "time:"),
    "a huge row": (f"title,time\n{ROW}{HUGE}\n{ROW}", 3, "at most 1,000,000 bytes"),
    "a row not in UTF-8": (
        f"\ufefftitle,time\né{ROW}?{ROW}{ROW}".encode().replace(b"?", b"\xe9"),
        3,
        "UTF-8",
    ),
    "an item with no time": (f"<rss>{ITEM}<item><title>a</title></item>{ITEM}</rss>", 2, "time:"),
    "a huge feed item": (f"<rss>{ITEM}<item><a>{HUGE}</a></item>{ITEM}</rss>", 2, "1,000,000"),
    "a feed cut short": (f"<rss>{ITEM}{ITEM}<item><title>a", 3, "the feed's closing tag"),
    "a deep feed": (f"<rss>{ITEM}{ITEM}" + "<a>" * 999, 3, "the feed's closing tag"),
    "gzip cut short": (gzip.compress(f"{GOOD}\n{GOOD}\n".encode())[:-4], 3, "cut short"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_reported_and_the_rest_goes_through(tmp_path, fault):
    content, line, cause = FAULTS[fault]
    path = write(tmp_path, content)
    result = crosswire("replay", path)
    message, summary = result.stderr.splitlines()
    assert message.startswith(f"{path}:{line}: ")
    assert cause in message
    assert summary.startswith("3 read, 1 refused")
    assert result.exit_code == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("story,time\n" + ROW, "--map title=COLUMN"),
        ("title,when\n" + ROW, "--map time=COLUMN"),
        ("title,time,Title\n", 'the column "title" only once'),
        ("topic,user,title,time\nfed,ann,a,2026-03-02", "--stream"),
        ("title,user,time\na,desk,2026-03-02", "--stream, got title and user"),
        ("headline,user,text,time\na,desk,b,2026-03-02", "--stream, got title and user"),
        (b"PK\x03\x04 and no more", "an .xlsx workbook"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "saved as .xlsx or CSV"),
        ("<html><body>Not found</body></html>", "an RSS or Atom feed"),
        ('<!DOCTYPE rss [<!ENTITY a "aa">]><rss>&a;</rss>', "declares no entities"),
        ('{"status": "error", "message": "Bad key", "data": []}', '"message": "Bad key"'),
        ('{\n "error": {"code": "limit"},\n "data": []\n}', 'an error: { "error": {"code"'),
        ('{"response": {"status": "error", "message": "Bad key"}}', "an error: {"),
        ('{"Response": "Error", "Data": []}', "expected events, got an error"),
        ('{"success": false, "result": {"items": []}}', "expected events, got an error"),
        ("title,time\na,46083.5", "a spreadsheet's serial number"),
        ("user,time,job\nu,2026-03-02,#REF!", "a spreadsheet's error"),
    ],
)
def test_a_file_that_cannot_be_understood_says_why(tmp_path, content, cause):
    result = crosswire("replay", write(tmp_path, content))
    assert cause in result.stderr
    assert (result.exit_code, result.stdout) == (1, "")


@pytest.mark.parametrize(
    "content", ["title,time,Notes\na,2026-03-02,b", GOOD[:-1] + ',"Notes":""}']
)
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--map", "rationale=Nots"], 'unknown column "Nots"; the nearest is "Notes"'),
        (["--map", "rational=Notes"], 'unknown field "rational"; the nearest is "rationale"'),
        (["--set", "topik=oil"], 'unknown field "topik"; the nearest is "topic"'),
    ],
)
def test_a_mistyped_option_is_refused_with_the_nearest_name(tmp_path, content, flags, message):
    result = crosswire("replay", write(tmp_path, content), *flags)
    assert message in result.stderr
    assert result.exit_code == 2


@pytest.mark.parametrize(
    "status", ['"errors": []', '"error": null', '"error_code": 0, "code": 200']
)
def test_a_response_with_nothing_new_is_no_fault(read, status):
    assert read(f'{{{status}, "data": []}}') == []


@pytest.mark.parametrize(
    ("form", "places"),
    [
        ("[%s, %s, %s]", ["1: item 1", "1: item 2", "1: item 3"]),
        ('{"data": [%s, %s, %s]}', ["1: item 1", "1: item 2", "1: item 3"]),
        ("[\n%s,\n%s, %s\n]", [2, 3, "3: item 3"]),
        ('{"data": [\n%s,\n%s, %s\n]}', [2, 3, "3: item 3"]),
        ("[%s, %s]\n[%s]", ["1: item 1", "1: item 2", "2: item 1"]),
        ('[{"data": [%s, %s]}, %s]', ["1: item 1: item 1", "1: item 1: item 2", "1: item 2"]),
    ],
)
def test_an_item_that_does_not_begin_a_line_is_named_by_its_number(read, form, places):
    event = '{"topic": "fed", "time": "2026-03-02", "title": "a"}'
    assert [place for place, _ in read(form % (event, '{"a": 1}', event))] == places


def test_one_table_can_mix_streams(read):
    content = "topic,user,time,title,income\nfed,,2026-03-02,a,\n,u,2026-03-02,,5\n"
    assert read(content) == [
        (2, {"topic": "fed", "time": "2026-03-02", "title": "a"}),
        (3, {"user": "u", "time": "2026-03-02", "facts": {"income": 5}}),
    ]


def test_mapping_a_title_settles_a_table_that_has_a_user(read):
    rows = read("story,user,time\na,desk,2026-03-02", columns={"title": "story"})
    assert rows == [(2, {"title": "a", "time": "2026-03-02"})]


def test_set_fills_in_and_does_not_replace(read):
    rows = read("topic,title,time\nfed,a,2026-03-02\n,b,2026-03-02", fill={"topic": "oil"})
    assert [row["topic"] for _, row in rows] == ["fed", "oil"]


def peak_and_count(path):
    files = Files([str(path)])  # which loads the rules
    tracemalloc.start()
    try:
        count = sum(1 for _, records in files for _ in records)
        return tracemalloc.get_traced_memory()[1], count
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("start", [b"", GOOD.encode() + b"\n", b'[{"', b"title,time\n", b"<rss>"])
def test_a_gzip_bomb_is_given_up_on_in_little_memory(tmp_path, start):
    bomb = write(tmp_path, gzip.compress(start) + gzip.compress(b"0" * 10**7) * 1000)
    peak, count = peak_and_count(bomb)
    assert peak < 8 * LARGEST_RECORD
    assert 1 <= count <= 3
    assert "the file was read no further" in crosswire("replay", bomb).stderr


@pytest.mark.parametrize(
    ("start", "each", "end"),
    [
        ("", GOOD + "\n", ""),
        ("[", GOOD + ",", "]"),
        ("title,time\n", ROW, ""),
        ("title,time\n", "a,03/04/2026\n", ""),
    ],
)
def test_reading_holds_little_of_a_large_file(tmp_path, start, each, end):
    path = write(tmp_path, start + each.replace("a", "a" * 4000, 1) * 2500 + end)
    peak, count = peak_and_count(path)
    assert count == 2500
    assert peak < path.stat().st_size / 3


def test_a_feed_past_its_limit_is_refused_unparsed(tmp_path):
    result = crosswire("replay", write(tmp_path, "<rss>" + " " * LARGEST_DOCUMENT))
    assert f"at most {LARGEST_DOCUMENT:,} bytes" in result.stderr
