"""Media types."""

from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")

JSON = "application/json"
EVENT_STREAM = "text/event-stream"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"


def essence(content_type: str) -> str:
    """The type without its parameters."""
    return content_type.partition(";")[0].strip().lower()


def is_json(media_type: str) -> bool:
    return media_type == JSON or media_type.endswith("+json")


def select(content: Mapping[str, T], media_type: str) -> T | None:
    """The most specific entry of a `content` map that covers a media type."""
    for candidate in (media_type, media_type.partition("/")[0] + "/*", "*/*"):
        if candidate in content:
            return content[candidate]
    return None
