"""A scenario's end of a live connection, and the kind that is a WebSocket."""

import asyncio
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, Self

import aiohttp

from troth._gate.calls import PlannedCall
from troth._gate.destinations import Destination
from troth._gate.gate import Gate
from troth._gate.transport import MAX_BYTES, failure_of, now
from troth._json import Json, encode_json
from troth.history import Exchange, Message

MAX_MESSAGES = 50_000
CLOSING_SECONDS = 2


class LiveConnection(ABC):
    """Everything sent and received is kept, whether or not the scenario waits for it."""

    def __init__(
        self, gate: Gate, destination: Destination, call: PlannedCall, keep: Callable[[Exchange], None]
    ) -> None:
        self._gate = gate
        self._destination = destination
        self._call = call
        self._keep = keep
        self._raw = gate.outgoing(destination, call)
        self._loop = gate.transport.background
        self._news = threading.Condition()
        self._messages_read = 0
        self._bytes = 0
        self._kept = False
        self.messages: list[Message] = []
        self.open = False

    @property
    def status(self) -> int | None:
        """Of the handshake: 101 if it succeeded."""
        return self._raw.status

    def send(self, message: Json) -> None:
        """Send bytes as binary, text as it is, and the rest as JSON. A closed connection drops it."""
        self._gate.deadline.check()
        self._loop.run(
            self._send(message if isinstance(message, bytes | str) else encode_json(message).decode())
        )

    def wait(self, wanted: Callable[[Message], object], within: float = 20) -> Message | None:
        """The server's next such message, passing over others. None if the connection closes or time is up.

        The wait is in real time: to let a timer of the server's run out, call `run.sleep` first.
        """
        deadline = now() + within
        with self._news:
            while True:
                for message in self.messages[self._messages_read :]:
                    self._messages_read += 1
                    if message.sender == "server" and wanted(message):
                        return message
                if not self.open or now() >= deadline:
                    return None
                self._gate.deadline.check()
                self._news.wait(min(0.25, deadline - now()))

    def close(self) -> None:
        """Close the connection, and put it into the history."""
        if not self._kept:
            self._kept = True
            self._loop.run(self._close())
            self._keep(self._gate.record(self._destination, self._call, self._raw))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    async def _send(self, data: bytes | str) -> None: ...

    @abstractmethod
    async def _close(self) -> None: ...

    async def _shake_hands(
        self, exchange: Exchange, subprotocol: str = ""
    ) -> aiohttp.ClientWebSocketResponse | None:
        """Open a WebSocket, and fill in the exchange's reply or its failure."""
        try:
            async with asyncio.timeout(self._gate.patience(self._call)):
                return await self._gate.transport.open_socket(exchange, subprotocol)
        except aiohttp.WSServerHandshakeError as error:
            exchange.status = error.status
            exchange.headers = {name.lower(): value for name, value in (error.headers or {}).items()}
        except (TimeoutError, OSError, aiohttp.ClientError) as error:
            exchange.failure = failure_of(error)
        return None

    @property
    def _is_full(self) -> bool:
        return self._bytes > MAX_BYTES or len(self.messages) > MAX_MESSAGES

    def _note(self, sender: Literal["client", "server"], data: bytes | str) -> None:
        at = self._destination.earliest() if sender == "client" else self._destination.latest()
        message = Message(at, sender, data if isinstance(data, str) else None, len(data))
        self._bytes += len(data)
        self._raw.messages.append(message)
        with self._news:
            self.messages.append(self._destination.recorder.hide_message(message))
            self._news.notify_all()

    def _note_end(self, close_code: int | None) -> None:
        self._raw.close_code, self._raw.ended = close_code, self._destination.latest()
        with self._news:
            self.open = False
            self._news.notify_all()


class Socket(LiveConnection):
    """A WebSocket, as `Run.connect` opens it."""

    def __init__(
        self,
        gate: Gate,
        destination: Destination,
        call: PlannedCall,
        subprotocol: str,
        keep: Callable[[Exchange], None],
    ) -> None:
        super().__init__(gate, destination, call, keep)
        self._connection: aiohttp.ClientWebSocketResponse | None = None
        self._loop.run(self._connect(destination.recorder.redactor.reveal_text(subprotocol)))

    async def _connect(self, subprotocol: str) -> None:
        raw = self._raw
        self._connection = await self._shake_hands(raw, subprotocol)
        if self._connection is not None:
            self.open = True
            self._reader = asyncio.create_task(self._listen(self._connection))
        if subprotocol:
            raw.request.headers = {**raw.request.headers, "sec-websocket-protocol": subprotocol}
        raw.ended = self._destination.latest()

    async def _listen(self, connection: aiohttp.ClientWebSocketResponse) -> None:
        async for frame in connection:
            if frame.type in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
                self._note("server", frame.data)
            if self._is_full:
                self._raw.failure, self._raw.closed_by = "too-large", "client"
                await _hang_up(connection)
        self._raw.closed_by = self._raw.closed_by or "server"
        self._note_end(connection.close_code)

    async def _send(self, data: bytes | str) -> None:
        connection = self._connection
        if connection is None or not self.open:
            return
        self._note("client", data)
        sending = connection.send_bytes(data) if isinstance(data, bytes) else connection.send_str(data)
        with suppress(TimeoutError, OSError, aiohttp.ClientError):  # the reader sees the close
            await asyncio.wait_for(sending, self._gate.patience(self._call))

    async def _close(self) -> None:
        if self._connection is not None:
            if self.open:
                self._raw.closed_by = "client"
            await _hang_up(self._connection)
            await self._reader


async def _hang_up(connection: aiohttp.ClientWebSocketResponse) -> None:
    # aiohttp's own timeout starts again with each message, so a server that talks on would hold it for ever.
    with suppress(TimeoutError):
        async with asyncio.timeout(CLOSING_SECONDS):
            await connection.close()
