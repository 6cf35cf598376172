"""The items of an RSS, Atom or JSON feed, as text by name."""

import html
import io
import re
from collections.abc import Iterator, Mapping
from itertools import accumulate, count
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import msgspec

from crosswire.readers.source import Unreadable, too_large
from crosswire.schemas.decoding import LARGEST_RECORD, MOST_FIELDS
from crosswire.schemas.refusal import Refusal

Item = dict[str, str]
Items = Iterator[tuple[int, Item | Refusal]]
"""Each with its line or, where that cannot be told, its number."""

FEED_TITLE = "feed"

_TIMES = ("time", "timestamp", "published", "date", "updated", "created")
_FEEDPARSER_NAMES = {"description": "summary", "encoded": "content", "guid": "id"}
_FEEDPARSER_NAMES |= {"creator": "author", "subject": "category", "modified": "updated"}
_FEEDPARSER_NAMES |= {"pubdate": "published", "issued": "published"}
_OWN_NAMES = {"pubdate": "published", "dc:creator": "author", "dc:subject": "category"}
_OWN_NAMES |= {"dc:date": "updated", "dc:title": "title", "content:encoded": "content"}
_PROSE = ("title", "summary", "content")
_STAND_INS = {*_PROSE, "published", "date", "updated", "created", "link", "author", "category"}
# Any but a reference to an outside DTD, which is never fetched.
_OWN_ENTITY = re.compile(rb"<!ENTITY\s++(?!%\s++\S++\s++(PUBLIC|SYSTEM))")
_ITEM = re.compile(rb"<(?:\w+:)?(?:item|entry)(?=[\s>])")
_ITEM_END = re.compile(rb"</(?:\w+:)?(?:item|entry)\s*>")
_FEED_END = re.compile(rb"</(?:\w+:)?(?:rss|feed|RDF)\s*>")
_BLANKS = re.compile(rb"(\s\0?)(?:\s\0?){100,}")  # which take feedparser quadratic time
_MISREAD = re.compile(
    rb"<!\[CDATA\[.*?(?:\]\]>|\Z)|(&)(?:(?!#?\w{1,32};)|(?=#1[2-5]\d;|#x[89]\w;))"
    rb"|<(/?)(?:media:description|dc:description|itunes:summary)(?:\s[^<>]*?)?(/?)>",
    re.DOTALL,
)

_BREAKS = "p|br|hr|div|li|[uod]l|d[dt]|t[rdh]|table|h[1-6]|blockquote|img|figure|figcaption"
_ATTRIBUTES = r"""(?:[\s/](?:[^<>"]++|"[^"<]*+")*+)?>"""
_HIDDEN = re.compile(r"<(script|style)\b.*?(</\1\s*>|\Z)|<!--.*?(-->|\Z)", re.DOTALL | re.I)
_BREAK = re.compile(rf"</?(?:{_BREAKS}){_ATTRIBUTES}", re.IGNORECASE)
# Other names in capitals are tickers, as in "Apple <AAPL> gains".
_TAG = re.compile(rf"</?(?:[a-z][a-z\d:-]*+|[ABIU]|EM|STRONG|FONT|SPAN){_ATTRIBUTES}")
_ENTITY = re.compile(r"&#?\w{1,32};")


def plain_text(markup: str) -> str:
    """What a browser would show of some HTML, on one line."""
    if "<" in markup:
        markup = _TAG.sub("", _BREAK.sub(" ", _HIDDEN.sub(" ", markup)))
    if "&" in markup:
        markup = _ENTITY.sub(lambda entity: html.unescape(entity[0]), markup)
    return " ".join(markup.split())


def xml_items(document: bytes, charset: str | None = None) -> Items:
    """Read RSS or Atom. Nothing that it names is fetched or opened."""
    markup = document.replace(b"\0", b"")  # so that UTF-16 can be searched too
    if b"<!DOCTYPE" in markup and _OWN_ENTITY.search(markup):
        raise Unreadable("file", "a feed that declares no entities", "one that does")
    document, is_cut_short = _prepared(document), False
    try:
        title, entries = _read_well_formed(document)
    except (expat.ExpatError, LookupError, RecursionError):
        title, entries = _read_with_feedparser(document, charset)
        is_cut_short = not _FEED_END.search(markup)
    lines = [1 + n for n in accumulate(part.count(b"\n") for part in _ITEM.split(markup)[:-1])]
    title, numbers = plain_text(title), lines if len(lines) == len(entries) else count(1)
    whole = len(_ITEM_END.findall(markup)) if is_cut_short else None
    for number, entry in zip(numbers, entries[:whole], strict=False):
        yield number, _item(entry, title)
    if is_cut_short:
        yield markup.count(b"\n") + 1, Refusal("file", "the feed's closing tag", "the file's end")


def _read_well_formed(document: bytes) -> tuple[str, list[Item]]:
    """Nearly every feed is sound UTF-8, which expat reads ten times as fast as feedparser."""
    parser, builder = expat.ParserCreate("utf-8"), TreeBuilder()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    parser.buffer_text = parser.specified_attributes = True  # and no defaults from a DTD
    parser.SkippedEntityHandler = lambda name, _: builder.data(html.unescape(f"&{name};"))
    parser.Parse(document, True)
    root = builder.close()
    channels = [each for each in root if each.tag.endswith("channel")] or [root]
    prefix = channels[0].tag[: channels[0].tag.find(":") + 1]
    parts = [each for parent in dict.fromkeys((*channels, root)) for each in parent]
    items = [each for each in parts if each.tag in (f"{prefix}item", f"{prefix}entry")]
    if not items or not _FEED_END.match(f"</{root.tag}>".encode()) or b'"base64"' in document:
        raise LookupError("it is no plain feed")
    title = next((_text(each) for each in parts if each.tag == f"{prefix}title"), "")
    return title, [_elements(item, prefix) for item in items]


def _elements(item: Element, prefix: str) -> Item:
    """Each element's text, under its own name and feedparser's. Writers choose their prefixes."""
    own, stand_ins = Item(), Item()
    for child in (*item, *item.iter("caption")):
        text = child.get("href") or child.get("term") or _text(child).strip()
        if text and child.get("rel", "alternate") == "alternate":
            other, _, local = (name := child.tag.removeprefix(prefix).lower()).rpartition(":")
            usual = _FEEDPARSER_NAMES.get(local, local)
            if usual in _PROSE and child.get("type") == "text":
                text = html.escape(text)
            own.setdefault(name, text)
            if not other:
                own.setdefault(usual, text)
            elif usual in _STAND_INS and not child.get("url"):  # as a photo's media:content has
                stand_ins.setdefault(usual, text)
    return stand_ins | own


def _text(element: Element, is_xhtml: bool = False) -> str:
    """An element's text or HTML. XHTML's text is escaped again, lest it pass for tags."""
    if len(element) and element.tag.endswith(("source", "author")):  # which have parts in Atom
        return next((_text(each) for each in element if each.tag.endswith(("title", "name"))), "")
    escaped = html.escape if (is_xhtml := is_xhtml or element.get("type") == "xhtml") else str
    parts = [escaped(element.text or "")]
    for each in element:
        name = each.tag.rpartition(":")[2]
        parts += f"<{name}>{_text(each, is_xhtml)}</{name}>", escaped(each.tail or "")
    return "".join(parts)


def _read_with_feedparser(document: bytes, charset: str | None) -> tuple[str, list[Item]]:
    import feedparser

    if b"encoding" in document[:100]:  # servers often name a default that the feed contradicts
        charset = None
    try:
        feed = feedparser.parse(
            io.BytesIO(document),
            response_headers={"content-type": f"application/xml; charset={charset or ''}"},
            sanitize_html=False,
            resolve_relative_uris=False,
        )
    except Exception as error:  # it fails in many ways on damaged markup
        raise Unreadable("file", "an RSS or Atom feed", f"damaged XML ({error!r:.100})") from None
    if not feed.entries and not feed.get("version"):
        raise Unreadable.of("file", "an RSS or Atom feed", document[:99].decode(errors="replace"))
    entries = []
    for entry in map(dict, feed.entries):
        entry["link"] = entry.get("link") if "links" in entry else None  # else it is only the guid
        entry["content"] = _part(entry.get("content"), "value")
        entry["category"] = _part(entry.get("tags"), "term")
        entry["source"] = _part(entry.get("source"), "title")
        entries.append(_texts({own: entry.get(name) for own, name in _OWN_NAMES.items()} | entry))
    return feed.feed.get("title", ""), entries


def _prepared(document: bytes) -> bytes:
    """Mend "AT&T", leave &#146; to HTML's rules, and keep a caption from passing for a summary."""

    def mended(found: re.Match[bytes]) -> bytes:
        if found[2] is not None:
            return b"<%scaption%s>" % (found[2], found[3])
        return b"&amp;" if found[1] else found[0]

    document = _BLANKS.sub(rb"\1", document.lstrip())
    is_like_ascii = b"\0" not in document and b"\x1b" not in document  # not UTF-16 or ISO 2022
    return _MISREAD.sub(mended, document) if is_like_ascii else document


def json_items(document: bytes) -> Items:
    """Read a JSON Feed (jsonfeed.org)."""
    try:
        feed = msgspec.json.decode(document, type=dict[str, Any])
        entries = msgspec.convert(feed.get("items"), list[dict[str, Any]])
    except (ValueError, RecursionError) as error:
        raise Unreadable("file", "a JSON Feed", f"other JSON ({error})") from None
    for number, entry in enumerate(entries, 1):
        elements = entry | {
            "time": entry.get("date_published") or entry.get("date_modified"),
            "content": entry.get("content_html") or entry.get("content_text"),
            "category": _part(entry.get("tags"), "name"),
        }
        yield number, _item(_texts(elements), plain_text(str(feed.get("title") or "")))


def _part(element: object, name: str) -> object:
    """A part of an element, or of the first of several."""
    first = element[0] if element and isinstance(element, list) else element
    return first.get(name) if isinstance(first, dict) else first


def _texts(elements: Mapping[str, Any]) -> Item:
    return {name: str(value) for name, value in elements.items() if type(value) in (str, int)}


def _item(item: Item, feed_title: str) -> Item | Refusal:
    if len(item) > MOST_FIELDS or max(map(len, item.values()), default=0) > LARGEST_RECORD:
        return too_large()
    title, summary, content = [plain_text(item.get(n, "")) for n in _PROSE]
    summary = summary or content or plain_text(item.get("caption", ""))
    return item | {
        "time": next(filter(None, map(item.get, _TIMES)), ""),
        "title": title or summary,
        **dict.fromkeys(("summary", "description"), summary if title else ""),
        "content": content,
        # An id is left for `--map id=guid`, so that a story is one event in whatever form it comes.
        "guid": item.get("id", ""),
        "id": "",
        FEED_TITLE: feed_title,
    }
