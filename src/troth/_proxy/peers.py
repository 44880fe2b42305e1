"""The two ends of the proxy. h11 keeps the order and the spelling of headers, and adds none."""

import asyncio
import ssl
from base64 import b64encode
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

import h11

from troth._env_proxy import proxy_for
from troth._gate.settings import origin_of, unreachable
from troth.history._headers import fold_headers

READ = 2**16
GONE = (OSError, h11.ProtocolError)
_LONGEST_HEAD = 2**17
_CONNECTING = 10  # seconds
_LINGER = 2


class Peer:
    def __init__(self, our_role: Any, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.http = h11.Connection(our_role, max_incomplete_event_size=_LONGEST_HEAD)
        self.reader, self.writer = reader, writer
        self.via: str | None = None  # the URL of an HTTP proxy that reads each request, and passes it on

    def addressed(self, head: h11.Request, url: str) -> h11.Request:
        """A request for the server at a URL, as it must be written on this connection."""
        if not self.via:
            return head
        target = b"http://" + urlsplit(url).netloc.encode("idna") + head.target
        headers = [*head.headers.raw_items(), *_login_to(self.via)]
        return h11.Request(method=head.method, target=target, headers=headers)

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
    """Directly, or through the proxy that the environment names."""
    via = proxy_for(url)
    peer = await _open(via, origin_of(via)[0] or None) if via else await _open(url, tls)
    if via and tls:
        return await _tunnelled(peer, via, url, tls)
    peer.via = via
    return peer


async def _open(url: str, tls: ssl.SSLContext | bool | None) -> Peer:
    _, host, port = origin_of(url)
    try:
        async with asyncio.timeout(_CONNECTING):
            return Peer(h11.CLIENT, *await asyncio.open_connection(host, port, ssl=tls))
    except (OSError, UnicodeError) as error:
        parts = urlsplit(url)  # a proxy's URL may hold a password
        raise unreachable(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}", error) from None


async def _tunnelled(proxy: Peer, via: str, url: str, tls: ssl.SSLContext) -> Peer:
    _, host, port = origin_of(url)
    try:
        authority = (f"[{host}]:{port}" if ":" in host else f"{host}:{port}").encode("idna")
        head = h11.Request(
            method="CONNECT", target=authority, headers=[(b"Host", authority), *_login_to(via)]
        )
        async with asyncio.timeout(_CONNECTING):
            await proxy.send(head, h11.EndOfMessage())
            if (status := (await proxy.next()).status_code) != 200:
                raise OSError(f"the proxy in the environment answered {status}")
            await proxy.writer.start_tls(tls, server_hostname=host)
    except (*GONE, UnicodeError) as error:
        proxy.writer.close()
        raise unreachable(url, error) from None
    return Peer(h11.CLIENT, proxy.reader, proxy.writer)


def _login_to(via: str) -> list[tuple[bytes, bytes]]:
    parts = urlsplit(via)
    if parts.username is None:
        return []
    pair = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
    return [(b"Proxy-Authorization", b"Basic " + b64encode(pair))]


def headers_of(head: h11.Request | h11.Response | h11.InformationalResponse) -> dict[str, str]:
    return fold_headers((name.decode(), value.decode(errors="replace")) for name, value in head.headers)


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
