"""One client's connection, passed on over one connection of its own to the server."""

import asyncio
import ssl
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

import h11

from troth._errors import TrothError
from troth._gate.settings import origin_of
from troth._proxy.codings import CORRUPT
from troth._proxy.in_flight import InFlightExchange
from troth._proxy.live_history import LiveHistory
from troth._proxy.peers import GONE, READ, Peer, connect, headers_of, until_one_ends
from troth._proxy.replies import Reply
from troth._proxy.rewriting import rewrites_for
from troth._proxy.tunnel import tunnel
from troth.history import Exchange
from troth.serving._control.access import names_loopback
from troth.serving._http.intake import AUTHORITY
from troth.serving._http.listener import is_loopback, origin, reset_connection
from troth.spec import Request

_REPLY_DUE = (h11.SEND_RESPONSE, h11.SEND_BODY, h11.SWITCHED_PROTOCOL)


class Refusal(Exception):
    """The proxy answers by itself. The server has seen nothing, so nothing is judged."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass
class Relay:
    client: Peer
    url: str
    tls: ssl.SSLContext | None
    live_history: LiveHistory
    warn: Callable[[str], None]
    server: Peer | None = None

    async def run(self) -> None:
        try:
            with suppress(*GONE):
                await self._serve()
            if (
                self.server
                and self.server.was_reset
                and not self.client.closed
                and self.client.http.our_state in _REPLY_DUE
            ):
                reset_connection(self.client.writer.transport)
            else:
                await self.client.linger()
        finally:
            for peer in filter(None, (self.client, self.server)):
                peer.writer.close()

    async def _serve(self) -> None:
        try:
            while head := await self._next_request():
                await self._exchange(head)
                if not self.client.next_cycle():
                    return
        except Refusal as refusal:
            body = f"troth proxy: {refusal}\n".encode(errors="replace")
            headers = {"Content-Type": "text/plain", "Content-Length": str(len(body)), "Connection": "close"}
            reply = h11.Response(status_code=refusal.status, headers=list(headers.items()))
            await self.client.send(reply)
            await self.client.send(h11.Data(body), h11.EndOfMessage())

    async def _next_request(self) -> h11.Request | None:
        try:
            head = await self.client.next()
        except h11.RemoteProtocolError as error:
            raise Refusal(error.error_status_hint, "this is not HTTP/1.1 without TLS.") from None
        return head if isinstance(head, h11.Request) else None

    async def _exchange(self, head: h11.Request) -> None:
        head, named = self._redirected(head)
        server, clock = await self._connected(), self.live_history.clock
        path, _, query = head.target.decode().partition("?")
        request = Request(head.method.decode(), path, query, headers_of(head))
        url, started = urlsplit(self.url)._replace(path=path, query=query).geturl(), clock()
        passage = InFlightExchange(Exchange(url=url, request=request, started=started, ended=started))
        self.live_history.open(passage)
        try:
            await until_one_ends(self._upload(head, server, passage), self._download(server, passage, named))
            if passage.exchange.status == 101:
                await tunnel(self.client, server, passage, clock)
        finally:
            passage.end(clock(), "abandoned")
            self.live_history.close(passage)

    def _redirected(self, head: h11.Request) -> tuple[h11.Request, str]:
        """The request as the server gets it, and the proxy as the client names it."""
        target, headers = head.target, headers_of(head)
        if not target.startswith(b"/"):
            # Such a request may carry a credential that is meant for the host that it names.
            if head.method == b"CONNECT" or not self._is_ours(target.decode()):
                raise Refusal(421, f"it passes requests to {self.url} alone, and is no general proxy.")
            target = b"/" + b"".join(target.split(b"/", 3)[3:])
        address, port = self.client.writer.get_extra_info("sockname")[:2]
        named = headers.get("host", "")
        # A page can point its own host name at this machine, and would then read replies as its own.
        browser = headers.get("user-agent", "").startswith("Mozilla/") and target is head.target
        if browser and is_loopback(address) and not names_loopback(named):
            raise Refusal(421, "a browser must call it by a loopback name, such as 127.0.0.1.")
        authority = urlsplit(self.url).netloc.encode("idna")
        if not AUTHORITY.fullmatch(named) or named.encode() == authority:
            named = origin(address, port, False).removeprefix("http://")
        passed = [(n, authority if n.lower() == b"host" else v) for n, v in head.headers.raw_items()]
        passed += [] if "host" in headers else [(b"Host", authority)]
        return h11.Request(method=head.method, target=target, headers=passed), named

    def _is_ours(self, url: str) -> bool:
        try:
            return origin_of(url) == origin_of(self.url)
        except ValueError:
            return False

    async def _connected(self) -> Peer:
        if self.server and not self.server.closed and self.server.next_cycle():
            return self.server
        if self.server:
            self.server.writer.close()
        try:
            self.server = await connect(self.url, self.tls)
        except TrothError as error:
            self.warn(str(error))
            raise Refusal(502, str(error)) from None
        return self.server

    async def _upload(self, head: h11.Request, server: Peer, passage: InFlightExchange) -> None:
        """Ends only if the client leaves."""
        event: h11.Event = server.addressed(head, self.url)
        while True:
            passage.sent_whole = isinstance(event, h11.EndOfMessage)
            try:
                await server.send(event)
            except GONE:
                await asyncio.Future()  # the server may have answered before it stopped reading
            if passage.sent_whole:
                break
            if isinstance(event := await self.client.next(), h11.Data):
                passage.note_sent(event.data)
        if early := await self.client.reader.read(READ):
            self.client.http.receive_data(early)
            await asyncio.Future()

    async def _download(self, server: Peer, passage: InFlightExchange, named: str) -> None:
        """If the server hangs up, so does the proxy."""
        exchange, clock = passage.exchange, self.live_history.clock
        try:
            while (head := await server.next()).status_code < 200:
                if head.status_code == 101:
                    exchange.status, exchange.headers = 101, headers_of(head)
                await self.client.send(head)
                if head.status_code == 101:
                    return
            exchange.status, exchange.headers = head.status_code, headers_of(head)
            await Reply(head, server, self.client, passage, rewrites_for(self.url, named), clock).pass_on()
        except (*GONE, *CORRUPT):
            passage.end(clock(), "abandoned" if self.client.closed else "dropped")
