"""A scenario's end of a WebSocket."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, Self

import aiohttp
from yarl import URL

from troth._gate.calls import Call
from troth._gate.destinations import Site
from troth._gate.transport import MOST_BYTES, failure_of, headers_of, now
from troth._json import Json, encode
from troth.checking.gate import Gate
from troth.history import Exchange, Message

MOST_MESSAGES = 50_000
CLOSING_SECONDS = 2


async def _hang_up(connection: aiohttp.ClientWebSocketResponse) -> None:
    # aiohttp's own timeout starts again with each message, so a server that talks on would hold it for ever.
    with suppress(TimeoutError):
        async with asyncio.timeout(CLOSING_SECONDS):
            await connection.close()


class Socket:
    """Everything sent and received is kept, whether or not the scenario waits for it."""

    def __init__(
        self, gate: Gate, site: Site, call: Call, subprotocol: str, keep: Callable[[Exchange], None]
    ) -> None:
        self._gate, self._site, self._call, self._keep = gate, site, call, keep
        self._raw = gate.outgoing(site, call)
        self._news = threading.Condition()
        self._connection: aiohttp.ClientWebSocketResponse | None = None
        self._read = self._bytes = 0
        self._kept = False
        self.messages: list[Message] = []
        self.open = False
        self._loop = gate.transport.background
        self._loop.run(self._connect(site.recorder.aliases.reveal_text(subprotocol)))

    @property
    def status(self) -> int | None:
        """Of the handshake: 101 if it succeeded."""
        return self._raw.status

    def send(self, message: Json) -> None:
        """Send bytes as a binary frame, text as it is, and the rest as JSON. A closed socket drops it."""
        self._gate.pulse.check()
        self._loop.run(self._send(message if isinstance(message, bytes | str) else encode(message).decode()))

    def wait(self, wanted: Callable[[Message], object], within: float = 20) -> Message | None:
        """The server's next such message, passing over others. None if the socket closes or time is up.

        The wait is in real time: to let a timer of the server's run out, call `run.sleep` first.
        """
        deadline = now() + within
        with self._news:
            while True:
                for message in self.messages[self._read :]:
                    self._read += 1
                    if message.sender == "server" and wanted(message):
                        return message
                if not self.open or now() >= deadline:
                    return None
                self._gate.pulse.check()
                self._news.wait(min(0.25, deadline - now()))

    def close(self) -> None:
        if not self._kept:
            self._kept = True
            self._loop.run(self._close())
            self._keep(self._gate.record(self._site, self._call, self._raw))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _connect(self, subprotocol: str) -> None:
        raw = self._raw
        try:
            async with asyncio.timeout(self._gate.patience(self._call)):
                self._connection = await self._gate.transport.session.ws_connect(
                    URL(raw.url, encoded=True),
                    headers=raw.request.headers,
                    protocols=[subprotocol] if subprotocol else [],
                    max_msg_size=MOST_BYTES,
                )
        except aiohttp.WSServerHandshakeError as error:
            raw.status = error.status
            raw.headers = {name.lower(): value for name, value in (error.headers or {}).items()}
        except (TimeoutError, OSError, aiohttp.ClientError) as error:
            raw.failure = failure_of(error)
        else:
            raw.status, raw.headers, raw.body = 101, headers_of(self._connection._response), b""
            self.open = True
            self._reader = asyncio.create_task(self._listen(self._connection))
        if subprotocol:
            raw.request.headers = {**raw.request.headers, "sec-websocket-protocol": subprotocol}
        raw.ended = self._site.latest()

    async def _listen(self, connection: aiohttp.ClientWebSocketResponse) -> None:
        async for frame in connection:
            if frame.type in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
                self._note("server", frame.data, self._site.latest())
            if self._bytes > MOST_BYTES or len(self.messages) > MOST_MESSAGES:
                self._raw.failure, self._raw.closed_by = "too-large", "client"
                await _hang_up(connection)
        self._raw.closed_by = self._raw.closed_by or "server"
        self._raw.close_code, self._raw.ended = connection.close_code, self._site.latest()
        with self._news:
            self.open = False
            self._news.notify_all()

    async def _send(self, data: bytes | str) -> None:
        if self._connection and self.open:
            self._note("client", data, self._site.earliest())
            sending = (
                self._connection.send_bytes(data)
                if isinstance(data, bytes)
                else self._connection.send_str(data)
            )
            try:
                await asyncio.wait_for(sending, self._gate.patience(self._call))
            except (TimeoutError, OSError, aiohttp.ClientError):
                return  # the reader sees the close

    async def _close(self) -> None:
        if self._connection:
            if self.open:
                self._raw.closed_by = "client"
            await _hang_up(self._connection)
            await self._reader

    def _note(self, sender: Literal["client", "server"], data: bytes | str, at: float) -> None:
        message = Message(at, sender, data if isinstance(data, str) else None, len(data))
        self._bytes += len(data)
        self._raw.messages.append(message)
        with self._news:
            self.messages.append(self._site.recorder.hide_message(message))
            self._news.notify_all()
