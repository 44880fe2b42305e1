"""ETags, and the requests that depend on them."""

import zlib

from troth._inference.names import find
from troth._inference.protocols import SAFE
from troth.inferred._records import Record
from troth.serving import Call, Proceed, Refusal, Reply

_KEPT_ON_304 = ("etag", "cache-control", "content-location", "expires", "vary")


def etag(about: Record | bytes) -> str:
    """A resource has one tag, whichever operation shows it. Digits suit the most schemas."""
    if isinstance(about, Record):
        about = repr((about.number, about.draft(), about.beside, about.content)).encode()
    return f'"{zlib.crc32(about)}"'


def check_preconditions(call: Call, tag: str | None) -> None:
    """Refuse a write that was meant for another version. `tag` is None if there is no resource yet."""
    wanted, unwanted = call.header("if-match"), call.header("if-none-match")
    if (wanted and not _names(wanted, tag)) or (unwanted and _names(unwanted, tag)):
        raise Refusal(
            412, "precondition_failed", "The resource is not at the version that the request names."
        )


async def not_modified(call: Call, proceed: Proceed) -> Reply:
    """This is middleware, since few documents that declare an ETag also list 304."""
    reply = await proceed(call)
    known = call.header("if-none-match")
    if known and reply.status == 200 and call.request.method in SAFE and not reply.events:
        name = find(reply.headers, "etag")
        if name and _names(known, reply.headers[name]):
            response = call.operation.response(304) if call.operation else None
            kept = {*_KEPT_ON_304, *map(str.lower, response.headers if response else ())}
            return Reply(304, headers={n: value for n, value in reply.headers.items() if n.lower() in kept})
    return reply


def _names(header: str, tag: str | None) -> bool:
    listed = {each.strip().removeprefix("W/") for each in header.split(",")}
    return tag is not None and bool(listed & {"*", tag.removeprefix("W/")})
