"""The proxy's listener."""

import asyncio
import socket
import ssl
from collections.abc import Callable

import h11

from troth._gate.settings import origin_of
from troth._proxy.live_history import LiveHistory
from troth._proxy.peers import Peer, connect
from troth._proxy.relay import Relay
from troth.serving._http.listener import BACKLOG


class Proxy:
    def __init__(
        self, live_history: LiveHistory, tls: ssl.SSLContext | bool, warn: Callable[[str], None]
    ) -> None:
        """`tls` is as `client_tls` gives it."""
        self._docket, self._warn = live_history, warn
        self._url = live_history.url
        self._tls = None
        if origin_of(self._url)[0]:
            self._tls = tls if isinstance(tls, ssl.SSLContext) else ssl.create_default_context()
        self._relays: dict[asyncio.Task[None], Peer] = {}

    async def reach(self) -> None:
        """Raise unless the server is there, with a certificate that is trusted."""
        (await connect(self._url, self._tls)).writer.close()

    async def listen(self, listening: socket.socket) -> None:
        self._server = await asyncio.start_server(self._accept, sock=listening, backlog=BACKLOG)

    async def close(self) -> None:
        """Stop at once. Open streams and sockets are recorded as far as they came."""
        self._server.close()
        for task, client in list(self._relays.items()):
            task.cancel()
            client.writer.transport.abort()
        await asyncio.gather(*self._relays, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # asyncio sees to this only where the listening socket names its protocol.
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client = Peer(h11.SERVER, reader, writer)
        task = asyncio.create_task(Relay(client, self._url, self._tls, self._docket, self._warn).run())
        self._relays[task] = client
        task.add_done_callback(self._relays.pop)
