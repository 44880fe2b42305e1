"""Compressed replies, and the ETags that tell them from plain ones."""

import re
import zlib
from dataclasses import replace

from troth.serving._mock import Call
from troth.serving._replies import Reply
from troth.serving._variants import GZIP
from troth.spec._document import Part

# As zlib is asked for each.
WINDOW_BITS = {"gzip": 16 + zlib.MAX_WBITS, "deflate": zlib.MAX_WBITS}
_MARK = re.compile(r'-(gzip|deflate|br)(?="|$)')


def declared_header(call: Call, status: int, name: str) -> Part | None:
    """The document's description of a reply's header, whose name is given in lower case."""
    response = call.operation.response(status) if call.operation else None
    if response:
        for own, part in response.headers.items():
            if own.lower() == name:
                return part
    return None


def choose(call: Call, reply: Reply, in_pieces: bool) -> str | None:
    """The content coding for a reply: one that the document declares, or gzip under that variant."""
    declared = declared_header(call, reply.status, "content-encoding")
    if not (declared or GZIP in call.world.variants) or reply.header("content-encoding"):
        return None
    offered = ["gzip"]
    if declared:
        candidates = [*WINDOW_BITS] if in_pieces else [*WINDOW_BITS, "br"]
        offered = [coding for coding in candidates if _allows(call, declared, coding)]
    # A request that names no coding accepts any, though it is kinder to send none.
    accepted = call.header("accept-encoding")
    if accepted is None:
        accepted = "*" if declared and declared.required else ""
    coding = _best(accepted, offered)
    tag, tag_part = reply.header("etag"), declared_header(call, reply.status, "etag")
    if coding and tag and tag_part and not _allows(call, tag_part, _marked(tag, coding)):
        return None  # it could have no tag of its own
    return coding


def compress(content: bytes, coding: str) -> bytes:
    if coding in WINDOW_BITS:
        return zlib.compress(content, wbits=WINDOW_BITS[coding])
    import brotli

    packed: bytes = brotli.compress(content, quality=4)
    return packed


def mark_tag(headers: dict[str, str], coding: str) -> None:
    """Give a compressed reply an ETag of its own."""
    for name, value in headers.items():
        if name.lower() == "etag":
            headers[name] = _marked(value, coding)


def coding_named_in(tags: str) -> str | None:
    found = _MARK.search(tags)
    return found[1] if found else None


def unmark_tags(call: Call) -> None:
    """Show handlers the tags that they gave out, in place of those of compressed replies."""
    headers = dict(call.request.headers)
    if "if-match" in headers:
        headers["if-match"] = _MARK.sub("", headers["if-match"])
    # A compressed copy is of no use to a reader that no longer accepts its coding.
    coding = coding_named_in(headers.get("if-none-match", ""))
    if coding and _best(headers.get("accept-encoding", "*"), [coding]):
        headers["if-none-match"] = _MARK.sub("", headers["if-none-match"])
    call.request = replace(call.request, headers=headers)


def _best(accept_encoding: str, offered: list[str]) -> str | None:
    from werkzeug.http import parse_accept_header  # slow to import, and few mocks compress

    return parse_accept_header(accept_encoding).best_match(offered)


def _marked(tag: str, coding: str) -> str:
    return f'{tag[:-1]}-{coding}"' if tag.endswith('"') else f"{tag}-{coding}"


def _allows(call: Call, header: Part, value: str) -> bool:
    return not header.schema_pointer or not call.world.spec.schemas.problems(header.schema_pointer, value)
