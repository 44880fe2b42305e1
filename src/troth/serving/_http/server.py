"""The HTTP server: one handler for every path of every world."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Callable
from functools import partial

from aiohttp import web
from aiohttp.http_parser import HttpRequestParserPy

from troth.serving import _faults
from troth.serving._control import access, page
from troth.serving._control.api import Caller, body_limit, control
from troth.serving._http.codings import declared_header
from troth.serving._http.delivery import deliver, reset
from troth.serving._http.intake import origin_of, read_body, read_head
from troth.serving._http.listener import BACKLOG, Listener, bind, raise_file_limit, tls_context, url_of
from troth.serving._http.pipeline import answer, log, refuse_as_usual
from troth.serving._http.routing import outside_base_path, route, state_length
from troth.serving._http.sockets import is_handshake
from troth.serving._journal import Entry
from troth.serving._mock import Call
from troth.serving._replies import Reply
from troth.serving._world import World
from troth.serving._worlds import Worlds, is_under
from troth.spec import Inputs, Request, Spec

__all__ = ["CONTROL", "Listener", "MockServer", "bind", "raise_file_limit", "tls_context", "url_of"]

CONTROL = "/_troth"
LONGEST_LINE = 2**16
_USUAL_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE")

# aiohttp answers bytes that are not HTTP with 400, and would log a traceback for each.
_quiet = logging.Logger("troth.http")
_quiet.disabled = True


class MockServer:
    """Serves the main world at the root of a socket, and each named world under its path or on its port."""

    def __init__(
        self,
        worlds: Worlds,
        listening: socket.socket,
        *,
        tls: ssl.SSLContext | None = None,
        control_token: str | None = None,
        on_entry: Callable[[Entry], None] | None = None,
    ) -> None:
        self.worlds = worlds
        self.origin = url_of(listening, tls is not None)
        self._listening = listening
        self._tls = tls
        self._guard = access.Guard(control_token, listening.getsockname()[0])
        self._on_entry = on_entry
        self._listeners: dict[str | None, Listener] = {}  # by the name of the world at their root

    async def start(self) -> None:
        await self._listen(self._listening, None)

    async def open_port(self, name: str, port: int) -> int:
        """Serve a named world at the root of a port of its own, where 0 is any. Returns that port."""
        listening = bind(self._guard.address, port)
        await self._listen(listening, name)
        return int(listening.getsockname()[1])

    async def close_port(self, name: str, spare: asyncio.BaseTransport | None) -> None:
        if listener := self._listeners.pop(name, None):
            await listener.close(spare)

    async def close(self) -> None:
        self.worlds.end()
        while self._listeners:
            await self._listeners.popitem()[1].close()

    async def _listen(self, listening: socket.socket, root: str | None) -> None:
        handlers = web.Server(
            partial(self._handle, root),
            handler_cancellation=True,
            access_log=None,
            logger=_quiet,
            max_line_size=LONGEST_LINE,
            max_field_size=LONGEST_LINE,
        )
        loop = asyncio.get_running_loop()
        connect = partial(_with_any_method, handlers) if _has_rare_method(self.worlds.spec) else handlers
        server = await loop.create_server(connect, sock=listening, ssl=self._tls, backlog=BACKLOG)
        self._listeners[root] = Listener(server, handlers)

    async def _handle(self, root: str | None, incoming: web.BaseRequest) -> web.StreamResponse:
        request = read_head(incoming)
        at_root = self.worlds.main if root is None else self.worlds.named.get(root)
        world, prefix = self.worlds.locate(at_root, request.path)
        sent_path, request.path = request.path, request.path.removeprefix(prefix) or "/"
        try:
            if world is None:
                return _plain(Reply(404, {"error": "No such world."}))
            if is_under(request.path, CONTROL):
                reply = await self._control(world, incoming, request, prefix)
                reply.headers = access.CONTROL_HEADERS | reply.headers
                return _plain(reply)
            if page.is_looked_for(request, world.spec, self.worlds.mock):
                return _plain(Reply(302, headers={"Location": f"{prefix}{CONTROL}/"}))
            if access.is_preflight(request):
                return _plain(Reply(204, headers=access.cors_headers(request, [])))
            response = await self._serve(incoming, world, request, prefix, sent_path)
            # Requests that came together are all answered before any reply is written. That saves a tenth
            # of their time, which a trip through the kernel between each two would cost in cache misses.
            await asyncio.sleep(0)
            return response
        except ConnectionError:
            return reset(incoming)
        except Exception as error:
            log.exception("troth failed on %s %r", request.method, request.path)
            return _plain(Reply(500, {"error": f"troth has a bug: {error!r}"}))

    async def _control(self, world: World, incoming: web.BaseRequest, request: Request, prefix: str) -> Reply:
        request.path = request.path.removeprefix(CONTROL)
        if page.is_wanted(request):  # it holds nothing of the world, and asks the control API for that
            return page.reply()
        if refusal := self._guard.refusal(request):
            return refusal
        if incoming.body_exists and (unread := await read_body(incoming, request, body_limit(request))):
            return Reply(400, {"error": str(unread)})
        origin = origin_of(incoming, request)
        url = origin + prefix.removesuffix(world.base_path) + world.base_path
        return await control(self, world, request, Caller(origin, url, incoming.transport))

    async def _serve(
        self, incoming: web.BaseRequest, world: World, request: Request, prefix: str, sent_path: str
    ) -> web.StreamResponse:
        worlds = self.worlds  # a reload may replace them while this request waits
        mock = worlds.mock
        unread = await read_body(incoming, request, mock.body_limit) if incoming.body_exists else None
        base_url = origin_of(incoming, request) + prefix
        call = Call(world, request, base_url, world.clock.now())
        handler = route(mock, worlds.oauth, call) if prefix.endswith(world.base_path) else outside_base_path
        if unread:
            call.inputs = Inputs(path=call.inputs.path, problems=[unread])
        entry = Entry(
            request,
            call.operation_id or None,
            call.now,
            faults=tuple(call.faults),
            base_url=base_url,
            sent_path=sent_path,
            came=world.clock.lived(),
        )
        world.journal.add(entry)
        world.outbox.on_entry = self._on_entry
        hang_up = partial(reset, incoming)
        world.hang_ups.add(hang_up)
        try:
            if _faults.RESET in call.faults:
                return reset(incoming)
            around = worlds.middleware(world)
            reply = await answer(mock, call, handler, around)
            if call.request.method == "HEAD" and declared_header(call, reply.status, "content-length"):
                await state_length(mock, call, reply, around)
            if reply.converse and not is_handshake(incoming):
                reply = refuse_as_usual(mock, call, 400, "This route takes a WebSocket handshake.")
            reply.headers = access.browser_headers(request, reply)
            if reply.events or reply.converse or call.faults:  # the entry can be read while this goes on
                _attribute(entry, call)
            return await deliver(incoming, call, reply, entry)
        finally:
            world.hang_ups.discard(hang_up)
            _attribute(entry, call)  # also if the client left before its reply
            entry.ended, entry.left = world.clock.now(), world.clock.lived()
            if self._on_entry:
                self._on_entry(entry)


def _has_rare_method(spec: Spec) -> bool:
    return any(operation.method not in _USUAL_METHODS for operation in spec.operations.values())


def _with_any_method(handlers: web.Server) -> web.RequestHandler:
    """aiohttp's fast parser knows a fixed list of methods. Its slow one takes any, and has no option."""
    handler = handlers()
    handler._parser = HttpRequestParserPy(
        handler,
        asyncio.get_running_loop(),
        LONGEST_LINE,
        max_line_size=LONGEST_LINE,
        max_field_size=LONGEST_LINE,
        payload_exception=web.RequestPayloadError,
    )
    return handler


def _attribute(entry: Entry, call: Call) -> None:
    entry.account = call.credential.account.name if call.credential else None
    entry.faults, entry.tolerated, entry.refusal = tuple(call.faults), call.tolerated, call.refusal
    entry.stub, entry.near_misses, entry.replayed = call.stub, call.near_misses, call.replayed


def _plain(reply: Reply) -> web.Response:
    headers = reply.headers if reply.body is None else reply.headers | {"Content-Type": reply.media_type}
    return web.Response(status=reply.status, headers=headers, body=reply.content() or None)
