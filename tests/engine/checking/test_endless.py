"""Streams and sockets that never end."""

import asyncio
from contextlib import suppress

from aiohttp import web
from aiohttp.test_utils import RawTestServer

from troth._gate import transport
from troth.checking import _sockets
from troth.history import Exchange
from troth.spec import Request


def against(handler, use):
    client = transport.Transport(tls=True)

    async def serve():
        async with RawTestServer(handler) as server:
            return await asyncio.wait_for(use(client, str(server.make_url("/"))), 60)

    try:
        return client.background.run(serve())
    finally:
        client.close()


def test_a_socket_is_closed_though_the_server_talks_on(monkeypatch):
    monkeypatch.setattr(_sockets, "CLOSING_SECONDS", 0.1)

    async def chatter(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        with suppress(ConnectionError):
            while True:
                await socket.send_str("{}")
                await asyncio.sleep(0.001)
        return socket

    async def hang_up(client, url):
        connection = await client.session.ws_connect(url)
        await _sockets._hang_up(connection)
        return connection.close_code

    assert against(chatter, hang_up) == 1006


def test_only_the_start_of_a_stream_that_is_too_large_is_kept(monkeypatch):
    monkeypatch.setattr(transport, "MAX_BYTES", 2**20)

    async def pour(_):
        return web.Response(body=b"data: 1\n\n" * 2**18, content_type="text/event-stream")

    async def read(client, url):
        exchange = Exchange(url=url, request=Request("GET", "/"), started=0, ended=0)
        await client.send(exchange, 60, transport.now)
        return exchange.failure, len(exchange.body)

    assert against(pour, read) == ("too-large", 2**16 // 9 * 9)  # in whole events of nine bytes
