"""The two ends of the proxy. h11 keeps the order and the spelling of headers, and adds none."""

import asyncio
import ssl
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

import h11

from troth._gate.settings import origin_of, unreachable

READ = 2**16
GONE = (OSError, h11.ProtocolError)
_LONGEST_HEAD = 2**17
_CONNECTING = 10  # seconds
_LINGER = 2


class Peer:
    def __init__(self, our_role: Any, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.http = h11.Connection(our_role, max_incomplete_event_size=_LONGEST_HEAD)
        self.reader, self.writer = reader, writer

    async def next(self) -> Any:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.reader.read(READ))
        return event

    async def send(self, *events: h11.Event) -> None:
        await self.write(b"".join([self.http.send(event) or b"" for event in events]))

    async def write(self, data: bytes) -> None:
        self.writer.write(data)
        await self.writer.drain()

    def next_cycle(self) -> bool:
        """Get ready for another request, if this connection can carry one."""
        if self.http.our_state is not h11.DONE or self.http.their_state is not h11.DONE:
            return False
        self.http.start_next_cycle()
        return True

    @property
    def closed(self) -> bool:
        return self.reader.at_eof() or self.writer.is_closing()

    @property
    def was_reset(self) -> bool:
        return isinstance(self.reader.exception(), ConnectionResetError)

    async def linger(self) -> None:
        """Closing with a request's body unread would reset the connection, and the reply could be lost."""
        with suppress(OSError):
            self.writer.write_eof()
            async with asyncio.timeout(_LINGER):
                while await self.reader.read(READ):
                    pass


async def connect(url: str, tls: ssl.SSLContext | None) -> Peer:
    _, host, port = origin_of(url)
    try:
        async with asyncio.timeout(_CONNECTING):
            return Peer(h11.CLIENT, *await asyncio.open_connection(host, port, ssl=tls))
    except (OSError, UnicodeError) as error:
        raise unreachable(url, error) from None


def headers_of(head: h11.Request | h11.Response | h11.InformationalResponse) -> dict[str, str]:
    headers: dict[str, str] = {}
    for spelled, value in head.headers:
        name, text = spelled.decode(), value.decode(errors="replace")
        headers[name] = (
            headers[name] + ("; " if name == "cookie" else ", ") + text if name in headers else text
        )
    return headers


async def until_one_ends(*work: Coroutine[Any, Any, None]) -> None:
    """Run them side by side. The first to end, or to raise, stops the others."""
    tasks = [asyncio.create_task(each) for each in work]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    for error in (each for each in outcomes if isinstance(each, Exception)):
        raise error
