"""From typed values to a request: the reverse of `requests`."""

from collections.abc import Mapping
from urllib.parse import quote, urlencode

from troth.jsontext import Json, encode
from troth.spec import media
from troth.spec.document import Operation
from troth.spec.messages import Request, Upload
from troth.spec.routing import VARIABLE

_BOUNDARY = "troth-7c1f0b9e4d2a"


def write_request(
    operation: Operation,
    path: Mapping[str, Json],
    query: Mapping[str, Json],
    headers: Mapping[str, str],
    body: Json,
    media_type: str | None = None,
) -> Request:
    """Encode a request. A body of None is no body, and one of bytes goes as it is."""
    pairs = [(name, _text(item)) for name, value in query.items() for item in _items(value)]
    own_headers, content = {}, b""
    if body is not None:
        own_headers["content-type"], content = write_body(
            media_type or next(iter(operation.body), media.JSON), body
        )
    return Request(
        method=operation.method,
        path=VARIABLE.sub(lambda match: quote(_text(path[match[1]]), safe=""), operation.path),
        query=urlencode(pairs, quote_via=quote),
        headers=own_headers | {name.lower(): value for name, value in headers.items()},
        body=content,
    )


def write_body(media_type: str, body: Json) -> tuple[str, bytes]:
    """The content type and the bytes of a body."""
    if isinstance(body, bytes):
        return media_type, body
    if media_type not in (media.FORM, media.MULTIPART):
        return media_type, encode(body)
    fields = [(name, item) for name, value in body.items() for item in _items(value)]
    if media_type == media.FORM:
        return media_type, urlencode([(name, _text(value)) for name, value in fields]).encode()
    parts = b"".join(f"--{_BOUNDARY}\r\n".encode() + _part(name, value) + b"\r\n" for name, value in fields)
    return f"{media_type}; boundary={_BOUNDARY}", parts + f"--{_BOUNDARY}--\r\n".encode()


def _part(name: str, value: Json) -> bytes:
    disposition = f'Content-Disposition: form-data; name="{quote(name, safe="[] ")}"'
    if not isinstance(value, Upload):
        return f"{disposition}\r\n\r\n{_text(value)}".encode()
    head = f'{disposition}; filename="{quote(value.filename)}"\r\nContent-Type: {value.content_type}\r\n\r\n'
    return head.encode() + value.content


def _items(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [value]


def _text(value: Json) -> str:
    return value if isinstance(value, str) else encode(value).decode()
