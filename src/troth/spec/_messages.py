"""A request as it travels, what it means, and what can be wrong with it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from troth._json import Json


@dataclass(slots=True)
class Request:
    """A request as it travels."""

    method: str
    path: str  # still percent-encoded
    query: str = ""  # likewise, and without the question mark
    headers: Mapping[str, str] = field(default_factory=dict)  # names in lower case
    body: bytes = b""


@dataclass(frozen=True, slots=True)
class Problem:
    """One way in which a request or a reply departs from the document."""

    where: str  # path, query, header, cookie, body, status or content-type
    kind: str  # the JSON Schema keyword that failed, or syntax, media-type or undocumented
    field: tuple[str | int, ...]  # leads to the value, also when that is missing or not allowed
    message: str  # may quote the value

    def __str__(self) -> str:
        return f"{'.'.join(map(str, (self.where, *self.field)))}: {self.message}"


@dataclass(frozen=True, slots=True)
class Upload:
    """A file in a multipart body."""

    filename: str
    content: bytes
    content_type: str = "application/octet-stream"


@dataclass(slots=True)
class Inputs:
    """A request's parameters and body as typed values, under the names that the document gives them."""

    path: dict[str, Json] = field(default_factory=dict)
    query: dict[str, Json] = field(default_factory=dict)
    header: dict[str, Json] = field(default_factory=dict)
    cookie: dict[str, Json] = field(default_factory=dict)
    body: Json = None
    problems: list[Problem] = field(default_factory=list)
