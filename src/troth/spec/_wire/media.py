"""Media types."""

import codecs
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")

JSON = "application/json"
EVENT_STREAM = "text/event-stream"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
TEXT = "text/plain"
BINARY = "application/octet-stream"
_LINES = ("ndjson", "jsonl", "jsonlines", "json-lines", "json-seq")
# Python's codecs that are no charset of HTTP. Some make lone surrogates, and some take quadratic time.
_NOT_CHARSETS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "utf-7")


def essence(content_type: str) -> str:
    """The type without its parameters."""
    return content_type.partition(";")[0].strip().lower()


def charset(content_type: str) -> str:
    """The encoding of a text, which raises ValueError if it is none that Python knows."""
    named = re.search(r';\s*charset="?([\w-]+)', content_type, re.IGNORECASE)
    name = named[1] if named else "utf-8"
    with suppress(LookupError):
        if " ".encode(name) and codecs.lookup(name).name not in _NOT_CHARSETS:
            return name
    raise ValueError("the charset is unknown")


def is_json(media_type: str) -> bool:
    return media_type in (JSON, "text/json") or media_type.endswith("+json")


def is_json_lines(media_type: str) -> bool:
    """Whether the body is a sequence of JSON values: NDJSON, JSON Lines or JSON text sequences."""
    return media_type.endswith(_LINES)


def concrete(media_type: str) -> str:
    """A type to send where the document gives a range."""
    if "*" not in media_type:
        return media_type
    if media_type in ("*/*", "application/*") or is_json(media_type):
        return JSON
    usual = {"text/*": TEXT, "image/*": "image/png", "audio/*": "audio/mpeg", "video/*": "video/mp4"}
    return MULTIPART if media_type == "multipart/*" else usual.get(media_type, BINARY)


def select(content: Mapping[str, T], media_type: str) -> T | None:
    """The most specific entry of a `content` map that covers a media type."""
    if media_type in content:
        return content[media_type]
    return next((content[name] for name in _ranges(media_type) if name in content), None)


def negotiate(accept: str | None, offered: Iterable[str]) -> str | None:
    """The offered type or range that an Accept header likes best, if any. Of equals, the earlier."""
    weights = dict(_weighted(entry) for entry in (accept or "").split(",") if "/" in entry)
    if not weights:
        return next(iter(offered), None)

    def liking(name: str) -> tuple[float, int]:
        ranges = _ranges(essence(name))
        found = [(weights[each], -rank) for rank, each in enumerate(ranges) if each in weights][:1]
        if "*" in name:
            found += [(weight, -1) for each, weight in weights.items() if ranges[0] in _ranges(each)]
        return max(found, default=(0, 0))

    best = max(offered, key=liking, default=None)
    return best if best is not None and liking(best)[0] > 0 else None


def _ranges(media_type: str) -> list[str]:
    """A type and the ranges that cover it, narrowest first."""
    main, suffix = (
        media_type.partition("/")[0],
        "json" if media_type == JSON else media_type.rpartition("+")[2],
    )
    return [media_type, f"{main}/*+{suffix}", f"{main}/*", "*/*"]


def _weighted(entry: str) -> tuple[str, float]:
    weight = re.search(r";\s*q=(\d+\.?\d*|\.\d+)", entry, re.IGNORECASE)
    return essence(entry), float(weight[1]) if weight else 1.0
