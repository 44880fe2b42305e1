"""Passing a reply's body on."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import dataclass

import h11

from troth._proxy.codings import coding_of, unpacked
from troth._proxy.in_flight import MAX_BYTES, InFlightExchange
from troth._proxy.peers import GONE, Peer
from troth._proxy.rewriting import Rewrites
from troth.spec._wire import media
from troth.spec._wire.replies import BODILESS

# A rewrite changes a body's length, which its headers state first. So they wait this many seconds for
# the whole body, and a slower one goes on in chunks. A stream never waits.
HOLD = 0.05


@dataclass
class Reply:
    head: h11.Response
    server: Peer
    client: Peer
    passage: InFlightExchange
    rewrites: Rewrites
    clock: Callable[[], float]

    def __post_init__(self) -> None:
        self._held = bytearray()
        self._end: h11.EndOfMessage | None = None
        self._coding = self.passage.exchange.headers.get("content-encoding", "")

    async def pass_on(self) -> None:
        exchange = self.passage.exchange
        textual = exchange.media_type.startswith("text/") or exchange.media_type.endswith(("json", "xml"))
        bodiless = exchange.status in (*BODILESS, 206) or exchange.request.method == "HEAD"
        if (
            bodiless
            or not (textual or media.is_json_lines(exchange.media_type))
            or not coding_of(self._coding)
        ):
            await self._send(self._pieces(), same_length=True)
            return
        # A failure here shows again when the rest is read, by which time the client has what came.
        with suppress(TimeoutError, *GONE):
            async with asyncio.timeout(HOLD):
                while not (self._end or exchange.streamed or len(self._held) > MAX_BYTES):
                    self._held += await self._read()
        if self._end:
            await self._send_whole(self._end)
        else:
            await self._send(self._rewritten(), same_length=False)

    async def _read(self) -> bytes:
        event = await self.server.next()
        if isinstance(event, h11.Data):
            self.passage.note_received(event.data)
            return bytes(event.data)
        self._end = event
        self.passage.end(self.clock())
        return b""

    async def _pieces(self) -> AsyncIterator[bytes]:
        held, self._held = bytes(self._held), bytearray()
        yield held
        while not self._end:
            yield await self._read()

    async def _rewritten(self) -> AsyncIterator[bytes]:
        coding, rest = coding_of(self._coding), b""
        assert coding
        async for data in self._pieces():
            for piece in coding.unpack(data):
                ready, rest = self.rewrites.split(rest + piece)
                yield ready and coding.pack(self.rewrites.apply(ready))
                await asyncio.sleep(0)  # a bomb unpacks without a pause, and other clients are waiting
        yield coding.pack(self.rewrites.apply(rest), last=True)

    async def _send_whole(self, end: h11.EndOfMessage) -> None:
        body = bytes(self._held)
        plain = unpacked(self._coding, body, MAX_BYTES)
        coding = coding_of(self._coding)
        if plain and coding and (changed := self.rewrites.apply(plain)) != plain:
            body = coding.pack(changed, last=True)
        await self.client.send(self._head(b"%d" % len(body)), h11.Data(body), self._trailers(end))

    async def _send(self, pieces: AsyncIterator[bytes], same_length: bool) -> None:
        length = self.passage.exchange.headers.get("content-length", "").encode()
        await self.client.send(self._head(length if same_length else b""))
        async for piece in pieces:
            if piece:
                await self.client.send(h11.Data(piece))
        assert self._end
        await self.client.send(self._trailers(self._end))

    def _head(self, length: bytes) -> h11.Response:
        """With no length, h11 frames the body as this client can take it."""
        headers = [
            (name, length if name.lower() == b"content-length" else self.rewrites.apply(value))
            for name, value in self.head.headers.raw_items()
            if length or name.lower() != b"content-length"
        ]
        return h11.Response(status_code=self.head.status_code, reason=self.head.reason, headers=headers)

    def _trailers(self, end: h11.EndOfMessage) -> h11.EndOfMessage:
        if self.client.http.their_http_version == b"1.1":
            return end
        return h11.EndOfMessage()
