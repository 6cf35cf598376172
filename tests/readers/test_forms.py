"""Each form in which people have files gives the alerts of the clean file, ids included."""

import csv
import gzip
import io
import json
import random
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from openpyxl import Workbook

from crosswire.agents import Engine
from crosswire.readers.layouts import FileOptions
from crosswire.readers.reader import Files
from crosswire.readers.source import BLOCK
from crosswire.schemas.refusal import Refusal
from crosswire.schemas.times import format_time
from tests.readers.support import EXAMPLES, NEWS, alerts_of, crosswire, json_lines, parsed, write
from tests.support.needs import shared_data

FIELDS = ["topic", "time", "title", "rationale", "intensity"]


def table(events=NEWS, header=FIELDS, fields=FIELDS, **dialect):
    text = io.StringIO()
    writer = csv.writer(text, **{"lineterminator": "\n"} | dialect)
    writer.writerows([header, *([event.get(field, "") for field in fields] for event in events)])
    return text.getvalue()


def retimed(spelling, zone="UTC"):
    moments = [datetime.fromisoformat(each["time"]).astimezone(ZoneInfo(zone)) for each in NEWS]
    return [each | {"time": at.strftime(spelling)} for each, at in zip(NEWS, moments, strict=True)]


def renamed(**names):
    return [{names.get(field, field): value for field, value in each.items()} for each in NEWS]


FILLER = random.Random(0).randbytes(200_000).hex()
LINES, CSV = json_lines(NEWS), table()
FORMS = {
    "lines with a byte-order mark": "\ufeff" + LINES,
    "lines with CRLF": LINES.replace("\n", "\r\n"),
    "lines with CR": LINES.replace("\n", "\r"),
    "blank lines": "\n \n" + LINES.replace("\n", "\n\t\n"),
    "no last line end": LINES.strip(),
    "lines newest first": json_lines(NEWS[::-1]),
    "lines with usual names": json_lines(renamed(title="Headline", time="publishedAt")),
    "lines with a description": json_lines(renamed(rationale="description")),
    "lines with written dates": json_lines(retimed("%B %d, %Y at %I:%M %p")),
    "array on one line": json.dumps(NEWS),
    "array, pretty": json.dumps(NEWS, indent=2),
    "array with a mark and CRLF": "\ufeff" + json.dumps(NEWS, indent=1).replace("\n", "\r\n"),
    "array with a last comma": json.dumps(NEWS)[:-1] + ",]",
    "pretty objects": "\n".join(json.dumps(each, indent=2) for each in NEWS),
    "an API's response": json.dumps({"status": "ok", "articles": NEWS, "links": [{"a": 1}]}),
    "a pretty response": json.dumps({"title": "Wire", "response": {"hits": NEWS}}, indent=1),
    "a response with a title and a time": json.dumps(NEWS[0] | {"title": "Wire", "items": NEWS}),
    "a response past a record's limit": json.dumps({"hits": [e | {"x": FILLER} for e in NEWS]}),
    "a response with an item on each line": json.dumps({"data": NEWS}).replace("}, ", "},\n"),
    "a response on each line": json_lines([{"data": NEWS[:2]}, {"data": []}, {"data": NEWS[2:]}]),
    "events that hold lists": json_lines([each | {"items": [{"title": "a"}]} for each in NEWS]),
    "csv": CSV,
    "csv with a byte-order mark": "\ufeff" + CSV,
    "csv with CRLF": table(lineterminator="\r\n"),
    "csv with CR": table(lineterminator="\r"),
    "csv all quoted": table(quoting=csv.QUOTE_ALL),
    "tsv": table(delimiter="\t"),
    "tsv that quotes nothing": table(delimiter="\t", quoting=csv.QUOTE_NONE, quotechar=None),
    "semicolons and decimal commas": table(delimiter=";").replace("52.5", "52,5"),
    "header case and spaces": table(header=[f" {field.upper()} " for field in FIELDS]),
    "usual column names": table(header=["Topic", "Date", "Headlines", "Description", "Intensity"]),
    "columns reversed": table(header=FIELDS[::-1], fields=FIELDS[::-1]),
    "an index column": table(header=["", *FIELDS], fields=["intensity", *FIELDS]),
    "empty rows": CSV.replace("\n", "\n,,,,\n\n  \n"),
    "a separator after each row": CSV.replace("\n", ",\n").replace("intensity,", "intensity"),
    "a title above the header": "Fed news, by date\nTopic,fed\nDate,2026-04-01\n\n" + CSV,
    "Excel's separator line": "sep=;\n" + table(delimiter=";"),
    "tables joined with cat": table(NEWS[:1]) + table(NEWS[1:]),
    "day first, settled later": table(retimed("%d/%m/%Y %H:%M")),
    "month first, settled later": table(retimed("%m/%d/%y %I:%M:%S %p")),
    "dotted dates": table(retimed("%d.%m.%Y %H:%M"), delimiter=";"),
    "New York times": table(retimed(" %I:%M  %p ET %a, %d %B %Y", "America/New_York")),
    "digits alone": table(retimed("%Y%m%d%H%M")),
    "epoch seconds": table(
        [each | {"time": int(datetime.fromisoformat(each["time"]).timestamp())} for each in NEWS]
    ),
    "date and time apart": table(
        [each | {"date": each["time"][:10], "time": each["time"][11:16]} for each in NEWS],
        header=["date", *FIELDS],
        fields=["date", *FIELDS],
    ),
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzipped"])
@pytest.mark.parametrize("form", FORMS)
def test_each_file_format_gives_the_same_alerts_as_the_clean_file(tmp_path, form, pack):
    assert alerts_of(tmp_path, pack(FORMS[form].encode())) == alerts_of(tmp_path, LINES)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be"])
def test_a_table_can_be_in_the_encodings_that_excel_saves(tmp_path, encoding):
    assert alerts_of(tmp_path, CSV.encode(encoding)) == alerts_of(tmp_path, LINES)


def titles_in(folder, content, **options):
    files = Files([str(write(folder, content))], FileOptions(**options))
    records = [record for _, records in files for _, record in records]
    return [str(r) if isinstance(r, Refusal) else json.loads(r[1])["title"] for r in records]


@pytest.mark.parametrize(
    ("encoding", "title"),
    [
        ("cp1252", "La peseta española y el año que viene"),
        ("cp1252", "£500"),
        ("cp949", "한국은행 기준금리 인상"),
    ],
)
def test_a_table_in_another_code_page_is_read_as_it_was_written(tmp_path, encoding, title):
    content = f'title,time\r\n"{title}",2026-03-02'.encode(encoding)
    assert titles_in(tmp_path, content) == [title]


@pytest.mark.parametrize(
    ("encoding", "title"),
    [
        ("cp1250", "Česká národní banka zvýšila úrokové sazby, koruna posílila"),
        ("cp1253", "Η κυβέρνηση ανακοίνωσε νέα μέτρα"),
    ],
)
def test_another_one_byte_code_page_is_asked_for_and_then_read(tmp_path, encoding, title):
    content, warnings = f'title,time\r\n"{title}",2026-03-02'.encode(encoding), []
    for _, records in Files([str(write(tmp_path, content))], warn=warnings.append):
        assert list(records)
    assert "pass --encoding" in warnings[0]
    assert titles_in(tmp_path, content, encoding=encoding) == [title]


@pytest.mark.parametrize("cell", ["£{}.50", "{}°C", "{} µg/m³", "{} m²", "¥{}", "{}½", "{} €"])
@pytest.mark.parametrize("rows", [2, 300])
def test_a_sign_among_figures_is_read_as_windows_1252(tmp_path, cell, rows):
    titles = [cell.format(n) for n in range(rows)]
    content = "title,time\r\n" + "".join(f"{title},2026-03-02\r\n" for title in titles)
    assert titles_in(tmp_path, content.encode("cp1252")) == titles


@pytest.mark.parametrize(
    ("cells", "plain_rows"),
    [
        ("Noël", 40),
        ("Citroën|€500|café", 40),
        ("Søndergaard|Øyvind", 0),
        ("Saldaña|Solís", 0),
        ("Þór", 0),
        ("£5|a – b|“it’s”", 0),
    ],
)
def test_a_few_western_characters_are_enough_for_windows_1252(tmp_path, cells, plain_rows):
    titles = [*cells.split("|"), *(f"Mark Novak {n}" for n in range(plain_rows))]
    content = "title,time\r\n" + "".join(f"{title},2026-03-02 09:30\r\n" for title in titles)
    assert titles_in(tmp_path, content.encode("cp1252")) == titles


def test_a_damaged_byte_past_the_sample_costs_only_its_row(tmp_path):
    titles = [f"José {n:0100}" for n in range(BLOCK // 50)]
    content = "title,time\n" + "".join(f"{title},2026-03-02\n" for title in titles)
    *read, refused = titles_in(tmp_path, content.encode() + b"b\xff,2026-03-02\n")
    assert read == titles
    assert "expected text in the file's encoding" in refused


@pytest.mark.parametrize(("title", "page"), [("Ayşe", "windows-1254"), ("Noël", "windows-1252")])
def test_a_guessed_code_page_is_named_and_can_be_overruled(tmp_path, title, page):
    content = f"title,time\r\n{title},2026-03-02".encode(page)
    assert titles_in(tmp_path, content, encoding=page) == [title]
    path = write(tmp_path, content)
    assert "read as Windows-125" in crosswire("replay", path).stderr
    assert "read as" not in crosswire("replay", path, "--encoding", page).stderr
    assert crosswire("replay", path, "--encoding", "polish").exit_code == 2
    assert "read as" not in crosswire("replay", write(tmp_path, CSV)).stderr


@pytest.mark.parametrize("damaged", range(4))
@pytest.mark.parametrize("byte", [b"\xe9", b"\x81", b"\xff"])
def test_damaged_utf_8_is_named_and_then_costs_only_its_row(tmp_path, damaged, byte):
    titles = ["Noël", "Plain", "Łódź", "東京"]
    rows = [f"{title},2026-03-02\n".encode() for title in titles]
    rows[damaged] = byte + rows[damaged]
    content = b"title,time\n" + b"".join(rows)
    assert "not valid UTF-8" in crosswire("replay", write(tmp_path, content)).stderr
    read = titles_in(tmp_path, content, encoding="utf-8")
    assert "UTF-8" in read.pop(damaged)
    assert read == titles[:damaged] + titles[damaged + 1 :]


def test_a_character_at_the_end_of_a_block_is_read_whole(tmp_path):
    start = "title,time\n" + "a,2026-03-02\n" * 5000
    title = "x" * (BLOCK - len(start) - 1) + "é"
    assert titles_in(tmp_path, f"{start}{title},2026-03-02")[-1] == title


def test_json_can_be_in_utf_16_as_powershell_saves_it(tmp_path):
    assert alerts_of(tmp_path, LINES.encode("utf-16")) == alerts_of(tmp_path, LINES)


def test_each_sheet_of_a_workbook_that_has_a_header_is_read(tmp_path):
    book = Workbook()
    book.active.append(["Notes", "on the export"])
    for events in (NEWS[:1], NEWS[1:]):
        sheet = book.create_sheet()
        sheet.append(["Fed news"])
        sheet.append([*FIELDS, "comment"])
        for each in events:
            moment = datetime.fromisoformat(each["time"]).replace(tzinfo=None)
            sheet.append([(each | {"time": moment}).get(field) for field in FIELDS])
    book.save(saved := io.BytesIO())
    assert alerts_of(tmp_path, saved.getvalue()) == alerts_of(tmp_path, LINES)


def test_map_takes_dotted_paths(tmp_path):
    nested = [{"at": {"utc": each["time"]}, "story": each} for each in NEWS]
    flags = [f"--map={field}=story.{field}" for field in FIELDS if field != "time"]
    found = alerts_of(tmp_path, json_lines(nested), *flags, "--map=time=at.utc")
    assert found == alerts_of(tmp_path, LINES)


@pytest.mark.parametrize("form", ["csv", "array, pretty", "day first, settled later"])
def test_standard_input_accepts_every_format(tmp_path, form):
    result = crosswire("replay", "--json", "-", stdin=gzip.compress(FORMS[form].encode()))
    assert parsed(result.stdout) == alerts_of(tmp_path, LINES)


def test_gzipped_files_joined_with_cat_are_read_to_the_end(tmp_path):
    joined = b"".join(gzip.compress(json_lines([each]).encode()) for each in NEWS)
    assert alerts_of(tmp_path, joined) == alerts_of(tmp_path, LINES)


@pytest.mark.parametrize("form", [table, json_lines])
def test_map_set_and_timezone_give_the_clean_files_alerts(tmp_path, form):
    events = retimed("%Y-%m-%d %H:%M", "Asia/Tokyo")
    events = [{**each, "Story": each.pop("title"), "topic": ""} for each in events]
    names = ["topic", "time", "Story", "rationale", "intensity"]
    content = table(events, names, names) if form is table else json_lines(events)
    flags = ["--map", "title=story", "--set", "topic=fed", "--timezone", "Asia/Tokyo"]
    assert alerts_of(tmp_path, content, *flags) == alerts_of(tmp_path, LINES)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_each_streams_example_gives_the_same_alerts_as_a_table(tmp_path, example):
    events = parsed(example.read_text(encoding="utf-8"))
    fields = list({field: None for event in events for field in event})
    cells = [{n: v if isinstance(v, str) else json.dumps(v) for n, v in e.items()} for e in events]
    clean = alerts_of(tmp_path, example.read_bytes())
    assert alerts_of(tmp_path, table(cells, fields, fields)) == clean


FINANCE = [
    {"user": "007", "time": "2026-02-01", "facts": {"income": 80000.5, "savings": 20000}},
    {"user": "007", "time": "2026-02-13", "facts": {"income": 8000, "marital_status": "single"}},
    {"user": "007", "time": "2026-02-14", "facts": {"savings": 0}, "text": "I am married"},
]


@pytest.mark.parametrize(
    "content",
    [
        "user,time,income,savings,marital_status,text\n007,2026-02-01,80000.5,20000,,\n"
        "007,2026-02-13,8000,,single,\n007,2026-02-14,,0,,I am married\n",
        'User,Date,Income,Savings,Marital Status,Text\n007,2/1/2026,"80,000.50",20k,N/A,\n'
        '007,2/13/2026,"8,000",,Single,\n007,2/14/2026,NULL,0,,I am married\n',
        "Unnamed: 0,user,time,income,savings,marital_status,text\n"
        "0,007,2026-02-01,80000.5,20000.0,nan,\n1,007,2026-02-13,8000.0,NaN,single,\n"
        "2,007,2026-02-14,,0.0,,I am married\n",
        "Column1,user,time,income,savings,marital_status,text\n0,007,2026-02-01,80000.5,20000,,\n"
        "1,007,2026-02-13,8000,,single,\n2,007,2026-02-14,,0,,I am married\n",
        "user;time;savings;income;marital_status;text\n007;01.02.2026;20.000;80.000,5;;\n"
        "007;13.02.2026;;8\u00a0000;single;\n007;14.02.2026;0;;;I am married\n",
    ],
)
def test_a_finance_tables_other_columns_are_facts(tmp_path, content):
    assert alerts_of(tmp_path, content) == alerts_of(tmp_path, json_lines(FINANCE))


STORY = {
    "time": "2026-03-02T14:30:00Z",
    "title": "Hawkish Fed & S&P <SPX> inflows",
    "rationale": "A policy shift. Rates “stay” high",
    "url": "https://example.org/a?b=1&c=2",
}
RSS = """
<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0" xmlns:media="http://search.yahoo.com/mrss/"><channel><title>Wire</title>
<item><media:title>Photo</media:title><title>Hawkish Fed &amp; S&amp;P &lt;SPX&gt; inflows</title>
<link> https://example.org/a?b=1&amp;c=2 </link><guid>a-1</guid>
<description>%s</description><pubDate>Mon, 02 Mar 2026 09:30:00 EST</pubDate></item>
</channel></rss>"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><title>Wire</title><entry><id>urn:a</id>
<title type="text">Hawkish Fed &amp; S&amp;P &lt;SPX&gt; inflows</title>
<link rel="enclosure" href="https://example.org/a.mp3"/><link href="https://example.org/a?b=1&amp;c=2"/>
<updated>2026-03-05T00:00:00Z</updated><published>2026-03-02T15:30:00+01:00</published>
%s</entry></feed>"""
HTML = '<p>A <a href="x?war>rally">pol</a>icy shift.</p><script>ban()</script>Rates &ldquo;stay&#8221;<br/>high'  # noqa: E501

JSON_ITEM = {"id": "1", "title": STORY["title"], "url": STORY["url"], "content_html": HTML}
JSON_ITEM["date_published"] = STORY["time"]


@pytest.mark.parametrize(
    "feed",
    [
        RSS % STORY["rationale"],
        RSS % f"<![CDATA[{HTML}]]>",
        RSS % HTML.replace("&", "&amp;").replace("<", "&lt;"),
        RSS % "A&nbsp;policy shift. Rates &ldquo;stay&rdquo; high",
        (RSS % STORY["rationale"]).replace("UTF-8", "windows-1252").encode("cp1252"),
        gzip.compress((RSS % STORY["rationale"]).encode()),
        ATOM % f'<summary type="html"><![CDATA[{HTML}]]></summary><content>More</content>',
        ATOM % '<content type="xhtml"><p>A <b>pol</b>icy shift.</p>Rates “stay” high</content>',
        (RSS % STORY["rationale"]).replace("&amp;c", "&c").replace("Fed &amp;", "Fed &"),
        (RSS % STORY["rationale"]).replace("UTF-8", "gb18030").encode("gb18030"),
        (RSS % STORY["rationale"]).strip().replace("UTF-8", "UTF-16").encode("utf-16"),
        (RSS % STORY["rationale"]).replace("Mon, 02 Mar", "lun, 02 mars"),
        (RSS % STORY["rationale"]).replace("description>", "media:description>"),
        json.dumps({"version": "https://jsonfeed.org/version/1", "items": [JSON_ITEM]}),
    ],
    ids=range(14),
)
def test_a_feed_gives_the_clean_files_alerts(tmp_path, feed):
    assert alerts_of(tmp_path, feed) == alerts_of(tmp_path, json_lines([STORY]))


DATE = "<pubDate>2026-03-02T09:30:00Z</pubDate>"


def articles_in(folder, feed):
    files, engine = Files([str(write(folder, feed))]), Engine()
    events = [engine.decode(raw, name)[1] for _, records in files for _, (name, raw) in records]
    return [(event.title, event.rationale or "", format_time(event.time)) for event in events]


@pytest.mark.parametrize(
    "item",
    [
        f"<Title>A</Title><Description>b’s</Description>{DATE.replace('pub', 'Pub')}",
        f"<title>A</title><description>b&#146;s</description>{DATE}",
        f"<title>A</title><ns1:encoded>b’s</ns1:encoded>{DATE}",
        f"<m:title>Photo</m:title><title>A</title><m:description>b’s</m:description>{DATE}",
        f'<title>A</title><m:content url="x">AP</m:content><c:encoded>b’s</c:encoded>{DATE}',
        "<a:title>A</a:title><a:summary>b’s</a:summary><a:published>2026-03-02T09:30Z</a:published>",
        "<title>A</title><summary>b’s</summary><d:date>2026-03-02T09:30Z</d:date>",
        f"<title>&lt;i&gt;A&lt;/i&gt;<br/></title><summary>b<title>’</title>s</summary>{DATE}",
        f'<title type="text/html" mode="base64">QQ==</title><summary>b’s</summary>{DATE}',
        f"<title>A</title><summary>b’s</summary>{DATE}<see><item><title>C</title></item></see>",
        f'<title>A</title><summary>b’s</summary>{DATE}<x><![CDATA[<!ENTITY a "b">]]></x>',
    ],
    ids=range(11),
)
def test_an_items_elements_are_found_whatever_their_case_and_prefix(tmp_path, item):
    feed = f"<rss><channel><item>{item}</item></channel></rss>"
    assert articles_in(tmp_path, feed) == [("A", "b’s", "2026-03-02T09:30:00Z")]


@pytest.mark.parametrize("decoy", ["<!-- <entry> -->", "<x><![CDATA[<entry>]]></x>", "<x:item/>"])
def test_what_only_looks_like_an_item_hides_none(tmp_path, decoy):
    feed = f"<rss><channel>{decoy}<item><title>A</title>{DATE}</item></channel></rss>"
    assert articles_in(tmp_path, feed) == [("A", "", "2026-03-02T09:30:00Z")]


def test_an_atom_title_that_is_plain_text_keeps_its_tags(tmp_path):
    feed = f'<feed><entry><title type="text">Use &lt;div&gt;</title>{DATE}</entry></feed>'
    assert articles_in(tmp_path, feed)[0][0] == "Use <div>"


def test_a_json_feed_can_give_its_version_last(tmp_path):
    feed = json.dumps({"items": [JSON_ITEM], "version": "https://jsonfeed.org/version/1.1"})
    assert articles_in(tmp_path, feed)[0][:2] == (STORY["title"], STORY["rationale"])


@pytest.mark.parametrize("date", ["Mo, 02 Mrz 2026 10:30 MEZ", "2. März 2026 11:30 MESZ"])
def test_a_german_feeds_dates_are_read(tmp_path, date):
    feed = f"<rss><channel><item><title>A</title><pubDate>{date}</pubDate></item></channel></rss>"
    assert articles_in(tmp_path, feed)[0][2] == "2026-03-02T09:30:00Z"


def test_a_real_export_needs_no_flags(tmp_path):
    export = shared_data("news/cnbc_as_published.csv")
    with export.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["Time"]]

    def moment(text):
        text = " ".join(text.replace("Sept ", "Sep ").replace("ET", "").split())
        month = "%b" if len(text.split()[-2]) == 3 else "%B"
        zone = ZoneInfo("America/New_York")
        return datetime.strptime(text, f"%I:%M %p %a, %d {month} %Y").replace(tzinfo=zone)

    clean = [
        {
            "time": moment(row["Time"]).timestamp(),
            "title": row["Headlines"].strip(),
            "rationale": row["Description"].strip(),
        }
        for row in rows
    ]
    result = crosswire("replay", "--json", export)
    assert result.stderr.startswith(f"{len(rows)} read, 0 refused")
    assert parsed(result.stdout) == alerts_of(tmp_path, json_lines(clean))


def test_a_clean_record_is_passed_on_byte_for_byte(tmp_path):
    record = b'{ "user":7, "time":"2026-03-02", "facts":{"income":0.10000000000000000001}, "x":1 }'
    files = Files([str(write(tmp_path, record + b"\r\n"))])
    assert [each for _, records in files for each in records] == [(1, ("finance", record))]


def test_a_feeds_elements_can_be_mapped_by_their_own_names(read):
    feed = (RSS % "Text").replace(
        "<guid>", "<category>oil</category><media:desk>A</media:desk><guid>"
    )
    names = {"topic": "category", "id": "guid", "time": "pubDate", "source": "media:desk"}
    ((line, item),) = read(feed, columns=names | {"rationale": "description"})
    assert (line, item["topic"], item["id"], item["source"]) == (4, "oil", "a-1", "A")
