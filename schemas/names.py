"""The names under which a field may be sent."""

from unicodedata import normalize

DELETED = "__deleted"
"""Debezium adds this to a row that it has flattened."""

_TIME_NAMES = (
    *("timestamp", "datetime", "date", "published", "pubDate", "publishedAt", "publishedDate"),
    *("datePublished", "publicationDate", "createdAt", "updated", "ts", "@timestamp", "eventTime"),
    *("eventTimestamp", "occurredAt", "timePublished", "publishedUtc", "webPublicationDate"),
    *("seenDate", "updatedAt", "ts_ms", "created", "createdOn", "createdTime", "createdUtc"),
    *("eventDate", "__source_ts_ms", "__ts_ms"),
)
_ARTICLE_NAMES = {
    "title": ("headline", "headlines", "webTitle"),
    "rationale": ("description", "summary"),
    "url": ("link",),
}


def bare(name: str) -> str:
    """A name without its case, spaces and separators, and with its accents composed."""
    joined = "".join(normalize("NFC", name).casefold().split())
    return joined.replace("_", "").replace("-", "").replace(":", "")


_BARE_TIME_NAMES = {"time", *map(bare, _TIME_NAMES)}


def is_time(name: str) -> bool:
    return bare(name) in _BARE_TIME_NAMES


def usual_names(field: str, is_article: bool) -> tuple[str, ...]:
    """The other names that stand for a field when it is absent, best first."""
    if field == "time":
        return _TIME_NAMES
    return _ARTICLE_NAMES.get(field, ()) if is_article else ()
