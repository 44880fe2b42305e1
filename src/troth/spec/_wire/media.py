"""Media types: their names, their parameters, and the choice among them."""

import codecs
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple, TypeVar

T = TypeVar("T")

JSON = "application/json"
EVENT_STREAM = "text/event-stream"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
TEXT = "text/plain"
BINARY = "application/octet-stream"
_PARAMETER = re.compile(r';\s*+([\w.-]++)\s*+=\s*+(?:"([^"]*+)"|([^;\s]*+))')
_ENTRY = re.compile(r'(?:[^,"]++|"[^"]*+")++')
_LINES = ("ndjson", "jsonl", "jsonlines", "json-lines", "json-seq")
# Python's codecs that are no charset of HTTP. Some make lone surrogates, and some take quadratic time.
_NOT_CHARSETS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "utf-7")


@lru_cache(maxsize=64)
def essence(content_type: str) -> str:
    """The type without its parameters."""
    return content_type.partition(";")[0].strip().lower()


def parameters(content_type: str) -> dict[str, str]:
    """A type's parameters, in lower case and without quotes. Those from a weight on are Accept's own."""
    found = {}
    for name, quoted, plain in _PARAMETER.findall(content_type.lower()):
        if name == "q":
            break
        found[name] = quoted or plain
    return found


def charset(content_type: str) -> str:
    """The encoding of a text, which raises ValueError if it is none that Python knows."""
    named = re.search(r';\s*charset="?([\w-]+)', content_type, re.IGNORECASE)
    name = named[1] if named else "utf-8"
    with suppress(LookupError):
        if " ".encode(name) and codecs.lookup(name).name not in _NOT_CHARSETS:
            return name
    raise ValueError("the charset is unknown")


def is_json(media_type: str) -> bool:
    """Whether a type without parameters is JSON, as `application/problem+json` is."""
    return media_type in (JSON, "text/json") or media_type.endswith("+json")


def is_xml(media_type: str) -> bool:
    """Whether a type without parameters is XML, as `application/atom+xml` is."""
    return media_type in ("application/xml", "text/xml") or media_type.endswith("+xml")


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


def select_variant(variants: Mapping[str, T], content_type: str) -> T | None:
    """Of entries that differ only in their parameters, the most specific one that a content type has."""
    sent = parameters(content_type).items()
    named = {name: parameters(name) for name in variants}
    fitting = [name for name, own in named.items() if own.keys() - {"charset"} and own.items() <= sent]
    return variants[max(fitting, key=lambda name: len(named[name]))] if fitting else None


class _MediaRange(NamedTuple):
    """One entry of an Accept header."""

    range: str
    parameters: dict[str, str]
    weight: float


def negotiate(accept: str | None, offered: Iterable[str]) -> str | None:
    """The offered type or range that an Accept header likes best, if any. Of equals, the earlier."""
    wishes = [_wish(entry) for entry in _ENTRY.findall(accept or "") if "/" in entry]
    if not wishes:
        return next(iter(offered), None)
    likings = {name: _liking(name, wishes) for name in offered}
    best = max(likings, key=likings.__getitem__, default=None)
    return best if best is not None and likings[best][0] > 0 else None


def _liking(offer: str, wishes: list[_MediaRange]) -> tuple[float, int, int]:
    """The weight of the most specific wish that covers an offer, and how specific that one is."""
    ranges, own = _ranges(essence(offer)), parameters(offer)
    covering, narrower = [], []
    for wish in wishes:
        if any(own.get(name, value) != value for name, value in wish.parameters.items()):
            continue
        # Clients add parameters that documents leave out, such as a charset. Those fit, but least well.
        unstated = wish.parameters.keys() - own.keys()
        if unstated and not wish.weight:
            continue
        if wish.range in ranges:
            closeness = -1 if unstated else len(wish.parameters)
            covering.append((wish.weight, -ranges.index(wish.range), closeness))
        if "*" in ranges[0] and ranges[0] in _ranges(wish.range):
            narrower.append((wish.weight, -1, 0))
    most_specific = max(covering, key=lambda liking: liking[1:], default=(0, -len(ranges), 0))
    return max([most_specific, *narrower])


def _ranges(media_type: str) -> list[str]:
    """A type and the ranges that cover it, narrowest first."""
    main = media_type.partition("/")[0]
    suffix = "json" if media_type == JSON else media_type.rpartition("+")[2]
    return [media_type, f"{main}/*+{suffix}", f"{main}/*", "*/*"]


def _wish(entry: str) -> _MediaRange:
    weight = re.search(r";\s*q=(\d+\.?\d*|\.\d+)", entry, re.IGNORECASE)
    return _MediaRange(essence(entry), parameters(entry), float(weight[1]) if weight else 1.0)
