"""ETags, and the conditional requests that name them, as RFC 9110 has them."""

import re
import zlib

from troth.serving._mock import Call, Proceed
from troth.serving._replies import Refusal, Reply

__all__ = ["check_preconditions", "is_not_modified", "not_modified", "tag_of"]

_READS = ("GET", "HEAD", "QUERY")
_KEPT_ON_304 = ("etag", "cache-control", "content-location", "expires", "vary")
# A quoted tag may hold a comma. Some APIs leave the quotes out.
_TAG = re.compile(r'(?:W/)?"[^"]*"|[^\s,]+')


def tag_of(content: bytes) -> str:
    """A strong ETag for some content, with its quotes. It is all digits, which suits the most schemas."""
    return f'"{zlib.crc32(content)}"'


def is_not_modified(call: Call, tag: str, *, exact: bool = False) -> bool:
    """Whether the request's `If-None-Match` names this tag, weak or strong, or is `*`.

    `exact` is for an API that compares the whole header with the tag, as many do.
    """
    if exact:
        return call.header("if-none-match") == tag
    listed = _TAG.findall(call.header("if-none-match") or "")
    return "*" in listed or tag.removeprefix("W/") in (each.removeprefix("W/") for each in listed)


def check_preconditions(call: Call, tag: str | None) -> None:
    """Refuse a write with 412 if `If-Match` or `If-None-Match` says that it was meant for another version.

    `tag` is the resource's, or None if there is no resource yet. A weak tag never satisfies `If-Match`.
    """
    wanted = _TAG.findall(call.header("if-match") or "")
    if tag is None:
        holds = not wanted
    else:
        matches = "*" in wanted or (tag in wanted and not tag.startswith("W/"))
        holds = (matches or not wanted) and not is_not_modified(call, tag)
    if not holds:
        message = "The resource is not at the version that the request names."
        raise Refusal(412, "precondition_failed", message)


async def not_modified(call: Call, proceed: Proceed) -> Reply:
    """Middleware that turns a read's 200 into 304 when the client already has the reply's ETag.

    It stands outside the check of replies, since few documents that declare an ETag also list 304.
    """
    reply = await proceed(call)
    if not call.header("if-none-match") or call.request.method not in _READS:
        return reply
    tag = reply.header("etag")
    if reply.status != 200 or reply.events or tag is None or not is_not_modified(call, tag):
        return reply
    response = call.operation.response(304) if call.operation else None
    kept = {*_KEPT_ON_304, *map(str.lower, response.headers if response else ())}
    return Reply(304, headers={name: value for name, value in reply.headers.items() if name.lower() in kept})
