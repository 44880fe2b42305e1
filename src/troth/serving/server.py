"""The HTTP server: one handler for every path of every world."""

import asyncio
import logging
import os
import socket
import ssl
from collections.abc import Callable
from functools import partial

from aiohttp import web
from aiohttp.http import HttpProcessingError

from troth.errors import TrothError
from troth.serving import access, faults
from troth.serving.control import control
from troth.serving.delivery import deliver, reset
from troth.serving.journal import Entry
from troth.serving.mock import Call
from troth.serving.pipeline import answer, route
from troth.serving.replies import Reply
from troth.serving.world import World
from troth.serving.worlds import PREFIX, Worlds
from troth.spec import Inputs, Problem, Request

CONTROL = "/_troth"
LONGEST_LINE = 2**16

# aiohttp answers bytes that are not HTTP with 400, and would log a traceback for each.
_quiet = logging.Logger("troth.http")
_quiet.disabled = True


def bind(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        number = getattr(error, "errno", None) or 0
        raise TrothError(
            f"Cannot listen on {host} port {port}: {os.strerror(number) if number > 0 else error}."
        ) from None


def url_of(listening: socket.socket, tls: bool = False) -> str:
    host, port = listening.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"{'https' if tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


class MockServer:
    def __init__(
        self,
        worlds: Worlds,
        control_token: str | None = None,
        on_entry: Callable[[Entry], None] | None = None,
    ) -> None:
        self.worlds = worlds
        self._control_token = control_token
        self._on_entry = on_entry

    async def listen(
        self, listening: socket.socket, world: World, tls: ssl.SSLContext | None = None
    ) -> "Listener":
        """Serve a world at the root of a socket. The named worlds are served there too, under their paths."""
        handlers = web.Server(
            partial(self._handle, world),
            handler_cancellation=True,
            access_log=None,
            logger=_quiet,
            max_line_size=LONGEST_LINE,
            max_field_size=LONGEST_LINE,
        )
        loop = asyncio.get_running_loop()
        return Listener(await loop.create_server(handlers, sock=listening, ssl=tls, backlog=2048), handlers)

    async def _handle(self, world: World, incoming: web.BaseRequest) -> web.StreamResponse:
        request, unread = await _read(incoming, self.worlds.mock.body_limit)
        base_url = f"{incoming.scheme}://{request.headers.get('host', 'localhost')}"
        if request.path.startswith(PREFIX):
            name, slash, rest = request.path.removeprefix(PREFIX).partition("/")
            if name not in self.worlds.named:
                return _plain(Reply(404, {"error": "No such world."}))
            world, request.path, base_url = (
                self.worlds.named[name],
                slash + rest or "/",
                base_url + PREFIX + name,
            )
        if (request.path + "/").startswith(CONTROL + "/"):
            request.path = request.path.removeprefix(CONTROL)
            refusal = access.control_refusal(request, self._control_token)
            return _plain(Reply(403, {"error": refusal}) if refusal else control(self.worlds, world, request))
        if access.is_preflight(request):
            return _plain(Reply(204, headers=access.cors_headers(request, [])))
        return await self._serve(incoming, Call(world, request, base_url, world.clock.now()), unread)

    async def _serve(
        self, incoming: web.BaseRequest, call: Call, unread: Problem | None
    ) -> web.StreamResponse:
        handler = route(self.worlds.mock, call)
        if unread:
            call.inputs = Inputs(path=call.inputs.path, problems=[unread])
        entry = Entry(call.request, call.operation_id or None, call.now, faults=tuple(call.faults))
        call.world.journal.add(entry)
        try:
            if faults.RESET in call.faults:
                return reset(incoming)
            reply = await answer(self.worlds.mock, call, handler)
            entry.account = call.credential.account.name if call.credential else None
            if "origin" in call.request.headers:
                reply.headers = access.cors_headers(call.request, list(reply.headers)) | reply.headers
            return await deliver(incoming, call, reply, entry)
        finally:
            entry.ended = call.world.clock.now()
            if self._on_entry:
                self._on_entry(entry)


class Listener:
    def __init__(self, server: asyncio.Server, handlers: web.Server) -> None:
        self._server = server
        self._handlers = handlers

    async def close(self) -> None:
        """Stop at once, open streams and sockets included."""
        self._server.close()
        for connection in self._handlers.connections:
            if connection.transport:
                connection.transport.abort()
        await self._handlers.shutdown(0.2)


async def _read(incoming: web.BaseRequest, limit: int) -> tuple[Request, Problem | None]:
    path, _, query = _text(incoming.raw_path).partition("?")
    request = Request(
        incoming.method, path, query, {name.lower(): _text(v) for name, v in incoming.headers.items()}
    )
    if not incoming.body_exists:
        return request, None
    too_large = Problem("body", "too-large", (), f"is larger than {limit} bytes")
    if (incoming.content_length or 0) > limit:
        return request, too_large
    if request.headers.get("expect", "").lower() == "100-continue" and incoming.transport:
        incoming.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    body = bytearray()
    try:
        while chunk := await incoming.content.readany():
            body += chunk
            if len(body) > limit:
                return request, too_large
    except (web.RequestPayloadError, HttpProcessingError):
        return request, Problem("body", "syntax", (), "is not encoded as its headers say")
    request.body = bytes(body)
    return request, None


def _text(received: str) -> str:
    """aiohttp keeps bytes that are not UTF-8 as lone surrogates, which no reply could repeat."""
    return (
        received if received.isascii() else received.encode(errors="surrogateescape").decode(errors="replace")
    )


def _plain(reply: Reply) -> web.Response:
    headers = reply.headers if reply.body is None else reply.headers | {"Content-Type": reply.media_type}
    return web.Response(status=reply.status, headers=headers, body=reply.content() or None)
