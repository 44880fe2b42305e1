"""A server that notes every request, and answers as the test says."""

import asyncio
from contextlib import contextmanager
from dataclasses import dataclass, field

import aiohttp
from aiohttp import web

from troth._background import Background
from troth.serving._http.server import bind, url_of


@dataclass
class Seen:
    method: str
    path: str
    headers: dict
    body: bytes

    def __str__(self):
        return f"{self.method} {self.path}"


@dataclass
class Recording:
    url: str
    requests: list[Seen] = field(default_factory=list)

    @property
    def lines(self):
        return list(map(str, self.requests))


@contextmanager
def recording(answer):
    """`answer(request)` is an aiohttp handler."""

    async def handle(request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        noted.requests.append(Seen(request.method, request.raw_path, headers, await request.read()))
        return await answer(request)

    async def listen():
        return await asyncio.get_running_loop().create_server(web.Server(handle), sock=listening)

    background, listening = Background("recording"), bind("127.0.0.1", 0)
    noted = Recording(url_of(listening))
    server = background.run(listen())
    try:
        yield noted
    finally:
        background.loop.call_soon_threadsafe(server.close)
        background.close()


def passing_to(url):
    """An answer that comes from another server."""

    async def answer(request):
        async with (
            aiohttp.ClientSession(auto_decompress=False) as session,
            session.request(
                request.method, url + request.raw_path, headers=request.headers, data=await request.read()
            ) as reply,
        ):
            headers = {n: v for n, v in reply.headers.items() if n.lower() != "transfer-encoding"}
            return web.Response(status=reply.status, headers=headers, body=await reply.read())

    return answer
