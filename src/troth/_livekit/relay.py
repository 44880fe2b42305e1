"""The way out for the client library's signalling.

Left alone, the library would open connections of its own: to retry, to other regions, and to the STUN and
TURN servers that a room names. So it is given a socket on loopback, which is passed on once, through the
caller's HTTP session and with that session's TLS settings. It never sees the room's token.
"""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeAlias

import aiohttp
from aiohttp import web
from google.protobuf.message import DecodeError
from livekit.protocol import models, rtc

GRACE_SECONDS = 0.1  # for data packets that the server's last signal has overtaken
INTERNAL_ERROR, NORMAL_CLOSURE = 1011, 1000

# Takes `/rtc/v1` or `/rtc` and a query. Gives the open socket, or the status with which it was refused.
Dial: TypeAlias = Callable[[str, str], Awaitable[aiohttp.ClientWebSocketResponse | int]]


class Relay:
    def __init__(self, dial: Dial) -> None:
        self.token = secrets.token_hex()
        self._dial = dial
        self.close_code: int | None = None  # set when the server has ended the room
        self._untried = {"/rtc/v1", "/rtc"}
        self._refusal = 401
        self._handlers = web.Server(self._handle, access_log=None)
        self._server: asyncio.Server | None = None

    async def open(self) -> str:
        """Returns the URL to give the library."""
        self._server = await asyncio.get_running_loop().create_server(self._handlers, "127.0.0.1", 0)
        return f"ws://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    async def close(self) -> None:
        if self._server:
            self._server.close()
        await self._handlers.shutdown(1)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if (
            request.headers.get("Authorization") != f"Bearer {self.token}"
            or request.path not in self._untried
        ):
            return web.Response(status=self._refusal)
        self._untried.remove(request.path)
        upstream = await self._dial(request.path, request.rel_url.raw_query_string)
        if upstream != 404:  # which is how an older server sends a client on to `/rtc`
            self._untried.clear()
        if isinstance(upstream, int):
            self._refusal = 404 if self._untried else 401  # after a 401 the library does not try again
            return web.Response(status=self._refusal)
        self._refusal = 401
        library = web.WebSocketResponse(timeout=1, max_msg_size=0)
        sending = None
        try:
            await library.prepare(request)
            sending = asyncio.create_task(_pass_requests(library, upstream))
            await self._pass_responses(upstream, library)
        finally:
            if sending:
                sending.cancel()
            await library.close()
            await _hang_up(upstream)
        return library

    async def _pass_responses(
        self, upstream: aiohttp.ClientWebSocketResponse, library: web.WebSocketResponse
    ) -> None:
        async for frame in upstream:
            try:
                response = rtc.SignalResponse.FromString(frame.data)
            except (DecodeError, TypeError):
                await self._send_away(library, None)
                return
            if response.HasField("leave"):
                moving = response.leave.can_reconnect or response.leave.action != rtc.LeaveRequest.DISCONNECT
                await self._send_away(library, None if moving else close_code_for(response.leave.reason))
                return
            if response.HasField("join"):
                for name in ("ice_servers", "alternative_url", "client_configuration"):
                    response.join.ClearField(name)
            with suppress(ConnectionError):
                await library.send_bytes(response.SerializeToString())
        if not library.closed:
            # A lost signalling socket does not end a session: a client that cared to would resume it.
            await self._send_away(library, None)

    async def _send_away(self, library: web.WebSocketResponse, code: int | None) -> None:
        await asyncio.sleep(GRACE_SECONDS)
        self.close_code = code
        leave = rtc.LeaveRequest(reason=models.ROOM_CLOSED, action=rtc.LeaveRequest.DISCONNECT)
        with suppress(ConnectionError):
            await library.send_bytes(rtc.SignalResponse(leave=leave).SerializeToString())


def close_code_for(reason: int) -> int:
    """A room has no close code, so it is given the one that a WebSocket would have had."""
    if reason == models.AGENT_ERROR:
        return INTERNAL_ERROR
    return NORMAL_CLOSURE


async def _pass_requests(library: web.WebSocketResponse, upstream: aiohttp.ClientWebSocketResponse) -> None:
    with suppress(ConnectionError):
        async for frame in library:
            if frame.type is aiohttp.WSMsgType.BINARY:
                await upstream.send_bytes(frame.data)
    await _hang_up(upstream)


async def _hang_up(upstream: aiohttp.ClientWebSocketResponse) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(upstream.close(), 1)
