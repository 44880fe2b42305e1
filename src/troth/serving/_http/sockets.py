"""The server's end of a WebSocket."""

import logging
from contextlib import suppress

from aiohttp import WSMsgType, web

from troth._json import Json
from troth.serving import _faults
from troth.serving._journal import Entry
from troth.serving._mock import Call
from troth.serving._replies import Reply, message_text

log = logging.getLogger("troth.mock")

LARGEST_MESSAGE = 4 * 2**20


def is_handshake(incoming: web.BaseRequest) -> bool:
    # aiohttp would log any subprotocols that it is not told to expect, and one may be a credential.
    offered = [name.strip() for name in incoming.headers.get("Sec-WebSocket-Protocol", "").split(",")]
    return web.WebSocketResponse(protocols=offered).can_prepare(incoming).ok


async def converse(incoming: web.BaseRequest, call: Call, reply: Reply, entry: Entry) -> web.StreamResponse:
    assert reply.converse
    headers = dict(reply.headers)
    subprotocol = headers.pop("Sec-WebSocket-Protocol", None)
    response = web.WebSocketResponse(
        protocols=[subprotocol] if subprotocol else [],
        max_msg_size=LARGEST_MESSAGE,
        timeout=1,
        compress=False,
    )
    response.headers.update(headers)
    entry.status, entry.headers = 101, reply.headers
    await response.prepare(incoming)
    connection = ServerSocket(incoming, response, call, entry)
    try:
        await (reply.tunnel(connection, reply.converse) if reply.tunnel else reply.converse(connection))
    except Exception:
        log.exception("The mock failed on the socket of %s", entry.operation)
        await connection.close(1011)
    await connection.close()
    return response


class ServerSocket:
    """A `Connection` that notes its text messages in the journal."""

    def __init__(
        self, incoming: web.BaseRequest, socket: web.WebSocketResponse, call: Call, entry: Entry
    ) -> None:
        self._incoming = incoming
        self._socket = socket
        # The address at which the client reached the mock, and so one that the mock was told to listen on.
        self.local_address: str = incoming.get_extra_info("sockname", ("127.0.0.1",))[0]
        self._clock = call.world.clock
        self._journal = call.world.journal
        self._entry = entry
        self._until_cut = _faults.FRAMES_BEFORE_CUT if _faults.CUT in call.faults else float("inf")

    async def send(self, message: Json) -> None:
        if self._socket.closed or self._until_cut <= 0:
            return
        self._until_cut -= 1
        with suppress(ConnectionError):
            if isinstance(message, bytes):
                await self._socket.send_bytes(message)
            else:
                text = message_text(message)
                self.note("server", text)
                await self._socket.send_str(text)
        if self._until_cut <= 0 and self._incoming.transport:
            self._incoming.transport.close()

    async def receive(self) -> str | bytes | None:
        message = await self._socket.receive()
        if message.type is WSMsgType.TEXT:
            self.note("client", message.data)
        elif message.type is not WSMsgType.BINARY:
            return None
        data: str | bytes = message.data
        return data

    async def close(self, code: int = 1000) -> None:
        await self._socket.close(code=code)

    def note(self, sender: str, text: str) -> None:
        self._journal.note_message(self._entry, self._clock.now(), sender, text)
