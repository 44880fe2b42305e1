"""The HTTP server: one handler for every path of every world."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Callable
from functools import partial

from aiohttp import web

from troth.serving import _faults as faults
from troth.serving._control import access, page
from troth.serving._control.api import BODY_LIMIT, control
from troth.serving._http.delivery import deliver, reset
from troth.serving._http.intake import origin_of, read_body, read_head
from troth.serving._http.listener import BACKLOG, Listener, bind, raise_file_limit, tls_context, url_of
from troth.serving._http.sockets import is_handshake
from troth.serving._journal import Entry
from troth.serving._mock import Call
from troth.serving._replies import Reply
from troth.serving._world import World
from troth.serving._worlds import Worlds, is_under
from troth.serving.pipeline import answer, log, refuse_as_usual, route
from troth.spec import Inputs, Request

__all__ = ["CONTROL", "Listener", "MockServer", "bind", "raise_file_limit", "tls_context", "url_of"]

CONTROL = "/_troth"
LONGEST_LINE = 2**16

# aiohttp answers bytes that are not HTTP with 400, and would log a traceback for each.
_quiet = logging.Logger("troth.http")
_quiet.disabled = True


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
    ) -> Listener:
        """Serve a world at the root of a socket. The named worlds are served there too, under their paths."""
        guard = access.Guard(self._control_token, listening.getsockname()[0])
        handlers = web.Server(
            partial(self._handle, world, guard),
            handler_cancellation=True,
            access_log=None,
            logger=_quiet,
            max_line_size=LONGEST_LINE,
            max_field_size=LONGEST_LINE,
        )
        loop = asyncio.get_running_loop()
        return Listener(
            await loop.create_server(handlers, sock=listening, ssl=tls, backlog=BACKLOG), handlers
        )

    async def _handle(
        self, root: World, guard: access.Guard, incoming: web.BaseRequest
    ) -> web.StreamResponse:
        request = read_head(incoming)
        world, prefix = self.worlds.locate(root, request.path)
        request.path = request.path.removeprefix(prefix) or "/"
        try:
            if world is None:
                return _plain(Reply(404, {"error": "No such world."}))
            if is_under(request.path, CONTROL):
                reply = await self._control(world, guard, incoming, request)
                reply.headers = access.CONTROL_HEADERS | reply.headers
                return _plain(reply)
            if not prefix.endswith(world.base_path):
                return _plain(Reply(404, {"error": f"This API is served under {prefix}{world.base_path}."}))
            if access.is_preflight(request):
                return _plain(Reply(204, headers=access.cors_headers(request, [])))
            return await self._serve(incoming, world, request, origin_of(incoming, request) + prefix)
        except ConnectionError:
            return reset(incoming)
        except Exception as error:
            log.exception("troth failed on %s %r", request.method, request.path)
            return _plain(Reply(500, {"error": f"troth has a bug: {error!r}"}))

    async def _control(
        self, world: World, guard: access.Guard, incoming: web.BaseRequest, request: Request
    ) -> Reply:
        request.path = request.path.removeprefix(CONTROL)
        if page.is_wanted(request):  # it holds nothing of the world, and asks the control API for that
            return page.reply()
        if refusal := guard.refusal(request):
            return refusal
        if incoming.body_exists and (unread := await read_body(incoming, request, BODY_LIMIT)):
            return Reply(400, {"error": str(unread)})
        return control(self.worlds, world, request)

    async def _serve(
        self, incoming: web.BaseRequest, world: World, request: Request, base_url: str
    ) -> web.StreamResponse:
        mock = self.worlds.mock
        unread = await read_body(incoming, request, mock.body_limit) if incoming.body_exists else None
        call = Call(world, request, base_url, world.clock.now())
        handler = route(mock, call)
        if unread:
            call.inputs = Inputs(path=call.inputs.path, problems=[unread])
        entry = Entry(request, call.operation_id or None, call.now, faults=tuple(call.faults))
        entry.base_url, entry.came = base_url, world.clock.lived()
        world.journal.add(entry)
        hang_up = partial(reset, incoming)
        world.hang_ups.add(hang_up)
        try:
            if faults.RESET in call.faults:
                return reset(incoming)
            reply = await answer(mock, call, handler, self.worlds.middleware(world))
            if reply.converse and not is_handshake(incoming):
                reply = refuse_as_usual(mock, call, 400, "This route takes a WebSocket handshake.")
            reply.headers = access.browser_headers(request, reply)
            _attribute(entry, call)
            return await deliver(incoming, call, reply, entry)
        finally:
            world.hang_ups.discard(hang_up)
            _attribute(entry, call)  # also if the client left before its reply
            entry.ended, entry.left = world.clock.now(), world.clock.lived()
            if self._on_entry:
                self._on_entry(entry)


def _attribute(entry: Entry, call: Call) -> None:
    entry.account = call.credential.account.name if call.credential else None


def _plain(reply: Reply) -> web.Response:
    headers = reply.headers if reply.body is None else reply.headers | {"Content-Type": reply.media_type}
    return web.Response(status=reply.status, headers=headers, body=reply.content() or None)
