"""Putting a reply on the wire, with the network's faults, and noting in the journal what left."""

import asyncio
import itertools
import logging
import re
import zlib
from collections.abc import AsyncIterator
from email.utils import formatdate
from functools import lru_cache

from aiohttp import web

from troth.serving import _faults as faults
from troth.serving._http.listener import reset_connection
from troth.serving._http.sockets import converse
from troth.serving._journal import LONGEST_STREAM, Entry
from troth.serving._mock import Call
from troth.serving._replies import Event, Reply
from troth.serving._variants import GZIP

log = logging.getLogger("troth.mock")

_ACCEPTS_GZIP = re.compile(r"(^|,)\s*gzip\s*(,|$|;\s*q=(1|0\.\d*[1-9]))", re.IGNORECASE)
_GZIP_BITS = 16 + zlib.MAX_WBITS


async def deliver(incoming: web.BaseRequest, call: Call, reply: Reply, entry: Entry) -> web.StreamResponse:
    if faults.DELAY in call.faults:
        await asyncio.sleep(faults.delay_of(call.faults[faults.DELAY]))
    if faults.RESET_AFTER in call.faults:
        return reset(incoming)
    if reply.converse:
        return await converse(incoming, call, reply, entry)
    content = reply.content()
    entry.status, entry.headers = reply.status, dict(reply.headers)
    if reply.body is not None or reply.events:
        entry.headers["Content-Type"] = reply.media_type
    headers = {"Date": _http_date(int(call.world.clock.now()))} | entry.headers
    packed = bool(content or reply.events) and _compresses(call)
    if packed:
        vary = ", ".join(filter(None, [headers.get("Vary"), "Accept-Encoding"]))
        headers |= {"Content-Encoding": "gzip", "Vary": vary}
    if reply.events or faults.CUT in call.faults or faults.SPLIT in call.faults:
        return await _stream(incoming, call, reply, entry, headers, packed)
    entry.body = content
    call.world.journal.grow(entry, len(content))
    body = zlib.compress(content, wbits=_GZIP_BITS) if packed else content
    return web.Response(status=reply.status, headers=headers, body=body or None)


def reset(incoming: web.BaseRequest) -> web.StreamResponse:
    if transport := incoming.transport:
        reset_connection(transport)
    return web.Response()


@lru_cache(maxsize=64)
def _http_date(second: int) -> str:
    return formatdate(second, usegmt=True)


def _compresses(call: Call) -> bool:
    return call.world.has_variant(GZIP) and bool(_ACCEPTS_GZIP.search(call.header("accept-encoding") or ""))


async def _stream(
    incoming: web.BaseRequest, call: Call, reply: Reply, entry: Entry, headers: dict[str, str], packed: bool
) -> web.StreamResponse:
    response = web.StreamResponse(status=reply.status, headers=headers)
    # aiohttp's own compression would hold each frame back until the stream ends.
    packer = zlib.compressobj(wbits=_GZIP_BITS) if packed else None
    cut, sent = faults.CUT in call.faults, bytearray()
    try:
        await response.prepare(incoming)
        async for frame in _frames(reply, cut):
            entry.clipped = entry.clipped or len(sent) + len(frame) > LONGEST_STREAM
            if not entry.clipped:
                sent += frame
            for piece in _awkward_pieces(frame) if faults.SPLIT in call.faults else [frame]:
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
        entry.body = bytes(sent)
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
