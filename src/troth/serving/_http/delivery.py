"""Putting a reply on the wire, with the network's faults, and noting in the journal what left."""

import asyncio
import itertools
import logging
import zlib
from collections.abc import AsyncIterator
from email.utils import formatdate
from functools import lru_cache

from aiohttp import web

from troth.serving import _faults
from troth.serving._http import codings
from troth.serving._http.listener import reset_connection
from troth.serving._http.sockets import converse
from troth.serving._journal import LONGEST_STREAM, Entry
from troth.serving._mock import Call
from troth.serving._replies import Event, Reply

log = logging.getLogger("troth.mock")


async def deliver(incoming: web.BaseRequest, call: Call, reply: Reply, entry: Entry) -> web.StreamResponse:
    if _faults.DELAY in call.faults:
        await asyncio.sleep(_faults.delay_of(call.faults[_faults.DELAY]))
    if _faults.RESET_AFTER in call.faults:
        return reset(incoming)
    if reply.converse:
        return await converse(incoming, call, reply, entry)
    content = reply.content()
    entry.status, entry.headers = reply.status, dict(reply.headers)
    if reply.headers and (content or reply.events or incoming.method != "HEAD"):
        _drop_framing(entry.headers)
    if reply.body is not None or reply.events:
        entry.headers["Content-Type"] = reply.media_type
    in_pieces = bool(reply.events) or _faults.CUT in call.faults or _faults.SPLIT in call.faults
    coding = codings.choose(call, reply, in_pieces) if content or reply.events else None
    if coding:
        codings.mark_tag(entry.headers, coding)
    elif reply.status == 304 and (
        held := codings.coding_named_in(entry.request.headers.get("if-none-match", ""))
    ):
        codings.mark_tag(entry.headers, held)
    headers = {"Date": _http_date(int(call.world.clock.now()))} | entry.headers
    if coding:  # the journal has the reply as it was before
        vary = ", ".join(filter(None, [headers.get("Vary"), "Accept-Encoding"]))
        headers |= {"Content-Encoding": coding, "Vary": vary}
    if incoming.method == "HEAD":
        if reply.events:
            return web.Response(status=reply.status, headers=_lines(headers))
    elif in_pieces:
        return await _stream(incoming, call, reply, entry, headers, coding)
    else:
        entry.body = content
        call.world.journal.grow(entry, len(content))
    body = codings.compress(content, coding) if coding else content
    lines = _lines(headers) if reply.headers else headers
    return web.Response(status=reply.status, headers=lines, body=body or None)


def reset(incoming: web.BaseRequest) -> web.StreamResponse:
    if transport := incoming.transport:
        reset_connection(transport)
    return web.Response()


@lru_cache(maxsize=64)
def _http_date(second: int) -> str:
    return formatdate(second, usegmt=True)


def _lines(headers: dict[str, str]) -> list[tuple[str, str]]:
    """Several cookies stand on lines of their own, since commas cannot join them."""
    lines = []
    for name, value in headers.items():
        if "\n" in value and name.lower() == "set-cookie":
            lines += [(name, cookie) for cookie in value.split("\n")]
        else:
            lines.append((name, value))
    return lines


def _drop_framing(headers: dict[str, str]) -> None:
    """How the body travels is for the server to say."""
    for name in [name for name in headers if name.lower() in ("content-length", "transfer-encoding")]:
        del headers[name]


async def _stream(
    incoming: web.BaseRequest,
    call: Call,
    reply: Reply,
    entry: Entry,
    headers: dict[str, str],
    coding: str | None,
) -> web.StreamResponse:
    response = web.StreamResponse(status=reply.status, headers=_lines(headers))
    if not (reply.events or coding) and codings.declared_header(call, reply.status, "content-length"):
        response.content_length = len(reply.content())
    # aiohttp's own compression would hold each frame back until the stream ends.
    packer = zlib.compressobj(wbits=codings.WINDOW_BITS[coding]) if coding else None
    cut, sent = _faults.CUT in call.faults, bytearray()
    entry.streaming = sent
    try:
        await response.prepare(incoming)
        async for frame in _frames(reply, cut):
            entry.clipped = entry.clipped or len(sent) + len(frame) > LONGEST_STREAM
            if not entry.clipped:
                sent += frame
            for piece in _awkward_pieces(frame) if _faults.SPLIT in call.faults else [frame]:
                await response.write(
                    packer.compress(piece) + packer.flush(zlib.Z_SYNC_FLUSH) if packer else piece
                )
                # A pause lets a piece travel alone, and even the shortest gives other clients their turn.
                await asyncio.sleep(0.001 if len(piece) < len(frame) else 0)
        if packer and not cut:
            await response.write(packer.flush())
    except ConnectionError:
        pass
    except Exception:
        log.exception("The mock failed in the stream of %s", entry.operation)
        cut = True
    finally:
        entry.body, entry.streaming = bytes(sent), None
        call.world.journal.grow(entry, len(sent))
    if cut and incoming.transport:
        incoming.transport.close()
    return response


async def _frames(reply: Reply, cut: bool) -> AsyncIterator[bytes]:
    if reply.events is None:
        content = reply.content()
        yield content[: len(content) // 2] if cut else content
        return
    async for event in reply.events:
        yield event.framed() if isinstance(event, Event) else event


def _awkward_pieces(frame: bytes) -> list[bytes]:
    """Cut inside the first word, inside the first wide character, in the middle and before the last byte."""
    wide = next((index + 1 for index, byte in enumerate(frame) if byte >= 0xC0), 0)
    cuts = sorted({0, min(3, len(frame)), wide, len(frame) // 2, max(len(frame) - 1, 0), len(frame)})
    return [frame[start:end] for start, end in itertools.pairwise(cuts)]
