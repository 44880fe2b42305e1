"""A WebSocket through the proxy. Its bytes pass as they are, and are read on the side."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from wsproto.extensions import PerMessageDeflate
from wsproto.frame_protocol import FrameProtocol, Opcode, ParseFailed

from troth._proxy.in_flight import MAX_BYTES, InFlightExchange
from troth._proxy.peers import READ, Peer, until_one_ends
from troth.history import Message

Sender = Literal["client", "server"]
_ABNORMAL = 1006
_SLICE = 2**12  # compressed, so many bytes unpack to 4 MiB at most


class Tap:
    """The messages in one direction."""

    def __init__(self, sender: Sender, passage: InFlightExchange, clock: Callable[[], float]) -> None:
        self.sender = sender
        self._passage = passage
        self._clock = clock
        deflate = PerMessageDeflate()
        if deflate.name in passage.exchange.headers.get("sec-websocket-extensions", ""):
            deflate.finalize(deflate.name)  # the widest window reads whatever was agreed
        self._frames = FrameProtocol(client=sender == "server", extensions=[deflate])
        self._texts: list[str] = []
        self._size = 0

    def feed(self, data: bytes) -> None:
        try:
            for start in range(0, len(data), _SLICE):
                if not self._passage.clipped:
                    self._frames.receive_bytes(data[start : start + _SLICE])
                    self._take_frames()
        except ParseFailed:
            self._passage.clipped = True

    def closed(self, code: int = _ABNORMAL) -> None:
        socket = self._passage.exchange
        if not socket.closed_by:
            socket.closed_by, socket.close_code = self.sender, code

    def _take_frames(self) -> None:
        for frame in self._frames.received_frames():
            if isinstance(frame.payload, tuple):
                self.closed(int(frame.payload[0]))
            elif frame.opcode in (Opcode.TEXT, Opcode.BINARY):
                self._texts += [frame.payload] if isinstance(frame.payload, str) else []
                self._size += len(frame.payload)
                self._passage.clipped |= self._size > MAX_BYTES
                if frame.message_finished:
                    text = "".join(self._texts) if frame.opcode is Opcode.TEXT else None
                    self._passage.note_message(Message(self._clock(), self.sender, text, self._size))
                    self._texts, self._size = [], 0


async def tunnel(client: Peer, server: Peer, passage: InFlightExchange, clock: Callable[[], float]) -> None:
    await until_one_ends(
        _pump(client, server, Tap("client", passage, clock)),
        _pump(server, client, Tap("server", passage, clock)),
    )
    passage.end(clock())


async def _pump(source: Peer, sink: Peer, tap: Tap) -> None:
    data = source.http.trailing_data[0]
    with suppress(OSError):
        while data or (data := await source.reader.read(READ)):
            tap.feed(data)
            try:
                await sink.write(data)
            except OSError:
                # The other pump passes on the last that the sink said, and then ends the tunnel.
                await asyncio.Future()
            data = b""
    tap.closed()
