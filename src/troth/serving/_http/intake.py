"""Taking a request off the wire."""

import re
from functools import lru_cache

from aiohttp import web
from aiohttp.http import HttpProcessingError

from troth.serving._http.listener import origin
from troth.spec import Problem, Request

AUTHORITY = re.compile(r"([\w.-]{1,253}|\[[0-9A-Fa-f:.]{2,45}\])(:\d{1,5})?", re.ASCII)


def read_head(incoming: web.BaseRequest) -> Request:
    target = incoming.raw_path
    if not target.startswith("/"):  # a whole URL, as it is sent to a proxy
        target = incoming.rel_url.raw_path_qs
    path, _, query = _text(target).partition("?")
    headers: dict[str, str] = {}
    for spelled, value in incoming.headers.items():
        if (name := spelled.lower()) in headers:
            value = headers[name] + ("; " if name == "cookie" else ", ") + value
        headers[name] = value if value.isascii() else _text(value)
    return Request(incoming.method, path, query, headers)


async def read_body(incoming: web.BaseRequest, request: Request, limit: int) -> Problem | None:
    """Fill in the request's body, or say why it cannot be had."""
    if int(request.headers.get("content-length", 0)) > limit:  # the parser has seen that it is a number
        return _too_large(limit)
    if request.headers.get("expect", "").lower() == "100-continue" and incoming.transport:
        incoming.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    content, body = incoming.content, bytearray()
    try:
        while not content.at_eof():
            body += content.read_nowait() or await content.readany()
            if len(body) > limit:
                return _too_large(limit)
    except (web.RequestPayloadError, HttpProcessingError):
        return Problem("body", "syntax", (), "is not encoded as its headers say")
    request.body = bytes(body)
    return None


def _too_large(limit: int) -> Problem:
    return Problem("body", "too-large", (), f"is larger than {limit} bytes")


def origin_of(incoming: web.BaseRequest, request: Request) -> str:
    """The server as the client named it, if that name can stand in a URL."""
    host = request.headers.get("host", "")
    if _is_authority(host):
        return f"{incoming.scheme}://{host}"
    host, port = incoming.get_extra_info("sockname", ("localhost", 80))[:2]
    return origin(host, port, incoming.secure)


@lru_cache(maxsize=16)
def _is_authority(host: str) -> bool:
    return AUTHORITY.fullmatch(host) is not None


def _text(received: str) -> str:
    """aiohttp keeps bytes that are not UTF-8 as lone surrogates, which no reply could repeat."""
    return (
        received if received.isascii() else received.encode(errors="surrogateescape").decode(errors="replace")
    )
