"""Putting a reply on the wire, with the network's faults, and noting in the journal what left."""

import asyncio
import itertools
import logging
import socket
import struct
from collections.abc import AsyncIterator
from contextlib import suppress

from aiohttp import WSMsgType, web

from troth.jsontext import Json, encode
from troth.serving import faults
from troth.serving.journal import Entry
from troth.serving.mock import Call
from troth.serving.replies import Event, Reply

log = logging.getLogger("troth.mock")

LARGEST_MESSAGE = 4 * 2**20
FRAMES_BEFORE_CUT = 2


async def deliver(incoming: web.BaseRequest, call: Call, reply: Reply, entry: Entry) -> web.StreamResponse:
    if faults.DELAY in call.faults:
        await asyncio.sleep(faults.delay_of(call.faults[faults.DELAY]))
    if faults.RESET_AFTER in call.faults:
        return reset(incoming)
    if reply.converse:
        return await _converse(incoming, call, reply, entry)
    content = reply.content()
    entry.status, entry.headers = reply.status, dict(reply.headers)
    if reply.body is not None or reply.events:
        entry.headers["Content-Type"] = reply.media_type
    if reply.events or faults.CUT in call.faults or faults.SPLIT in call.faults:
        return await _stream(incoming, call, reply, entry)
    entry.body = content
    call.world.journal.grow(entry, len(content))
    return web.Response(status=reply.status, headers=entry.headers, body=content or None)


def reset(incoming: web.BaseRequest) -> web.StreamResponse:
    if transport := incoming.transport:
        # Without a linger time of zero, the client would see an ordinary close.
        with suppress(OSError):
            linger = struct.pack("ii", 1, 0)
            transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        transport.abort()
    return web.Response()


async def _stream(incoming: web.BaseRequest, call: Call, reply: Reply, entry: Entry) -> web.StreamResponse:
    response = web.StreamResponse(status=reply.status, headers=entry.headers)
    cut, sent = faults.CUT in call.faults, []
    try:
        await response.prepare(incoming)
        async for frame in _frames(reply, cut):
            sent.append(frame)
            for piece in _awkward_pieces(frame) if faults.SPLIT in call.faults else [frame]:
                await response.write(piece)
                if len(piece) < len(frame):
                    await asyncio.sleep(0.001)  # lets each piece travel alone
    except ConnectionError:
        pass
    except Exception:
        log.exception("The mock failed in the stream of %s", entry.operation)
        cut = True
    finally:
        entry.body = b"".join(sent)
        call.world.journal.grow(entry, len(entry.body))
    if cut and incoming.transport:
        incoming.transport.close()
    return response


async def _frames(reply: Reply, cut: bool) -> AsyncIterator[bytes]:
    if reply.events is None:
        content = reply.content()
        yield content[: len(content) // 2] if cut else content
        return
    count = 0
    async for event in reply.events:
        yield event.framed() if isinstance(event, Event) else event
        count += 1
        if cut and count == FRAMES_BEFORE_CUT:
            return


def _awkward_pieces(frame: bytes) -> list[bytes]:
    """Cut inside the first word, inside the first wide character, in the middle and before the last byte."""
    wide = next((index + 1 for index, byte in enumerate(frame) if byte >= 0xC0), 0)
    cuts = sorted({0, min(3, len(frame)), wide, len(frame) // 2, max(len(frame) - 1, 0), len(frame)})
    return [frame[start:end] for start, end in itertools.pairwise(cuts)]


async def _converse(incoming: web.BaseRequest, call: Call, reply: Reply, entry: Entry) -> web.StreamResponse:
    assert reply.converse
    subprotocols = [value for name, value in reply.headers.items() if name == "Sec-WebSocket-Protocol"]
    response = web.WebSocketResponse(
        protocols=subprotocols, max_msg_size=LARGEST_MESSAGE, timeout=1, compress=False
    )
    if not response.can_prepare(incoming):
        entry.status = 400
        return web.Response(status=400, text="This route takes a WebSocket handshake.")
    await response.prepare(incoming)
    entry.status, entry.headers = 101, reply.headers
    connection = _Socket(response, call, entry)
    try:
        await reply.converse(connection)
    except Exception:
        log.exception("The mock failed on the socket of %s", entry.operation)
        await connection.close(1011)
    await connection.close()
    return response


class _Socket:
    def __init__(self, socket: web.WebSocketResponse, call: Call, entry: Entry) -> None:
        self._socket = socket
        self._world = call.world
        self._entry = entry

    async def send(self, message: Json) -> None:
        if self._socket.closed:
            return
        with suppress(ConnectionError):
            if isinstance(message, bytes):
                await self._socket.send_bytes(message)
                return
            text = message if isinstance(message, str) else encode(message).decode()
            self._note("server", text)
            await self._socket.send_str(text)

    async def receive(self) -> str | bytes | None:
        message = await self._socket.receive()
        if message.type is WSMsgType.TEXT:
            self._note("client", message.data)
        elif message.type is not WSMsgType.BINARY:
            return None
        data: str | bytes = message.data
        return data

    async def close(self, code: int = 1000) -> None:
        await self._socket.close(code=code)

    def _note(self, sender: str, text: str) -> None:
        self._world.journal.note_message(self._entry, self._world.clock.now(), sender, text)
