"""A LiveKit room, in which the mock is both the server and the agent."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, TypeAlias
from urllib.parse import parse_qs

from troth._json import Json
from troth._livekit import is_installed
from troth._livekit.events import Attribute, ByteStream, RpcRequest, RpcResponse, VideoTrack
from troth.serving._mock import Call
from troth.serving._replies import Connection, Reply, message_text

if TYPE_CHECKING:
    from troth._livekit.host import Host
    from troth.serving._http.sockets import ServerSocket

__all__ = ["ByteStream", "Room", "RoomEvent", "RpcResponse", "VideoTrack", "can_host_rooms"]

RoomEvent: TypeAlias = RpcResponse | ByteStream | VideoTrack

_NORMAL_CLOSURE, _INTERNAL_ERROR = 1000, 1011


def can_host_rooms() -> bool:
    """Whether the extra `troth[livekit]` is installed."""
    return is_installed("aiortc", "livekit.protocol")


class Room:
    """One client's stay in a room. Make it in the handler of `/rtc` or `/rtc/v1`, and return its `reply`.

    It is a `Connection`: text travels as reliable data packets, and bytes are mono 16-bit PCM on an audio
    track, at the rates given here. The journal holds its packets and events as a socket's messages.
    """

    _host: "Host"
    _socket: "ServerSocket"

    def __init__(self, name: str, *, input_rate: int, output_rate: int) -> None:
        self.name = name
        self._input_rate = input_rate
        self._output_rate = output_rate

    @staticmethod
    def token_of(call: Call) -> str:
        """The token that a client offers for a room. Checking it is up to the handler."""
        bearer = (call.header("Authorization") or "").partition(" ")[2]
        return bearer or _parameter(call, "access_token")

    def reply(self, call: Call, converse: Callable[[Connection], Awaitable[None]], messages_of: str) -> Reply:
        """Run `converse` once the client has connected. It is cancelled if the client vanishes.

        What it sends is checked, and changed by variants, like the messages of the operation `messages_of`.
        """
        call.operation = call.world.spec.operation(messages_of)
        return Reply(101, converse=converse, tunnel=partial(self._serve, call))

    async def send(self, message: Json) -> None:
        """Play bytes, send text as it is, and send the rest as JSON."""
        if isinstance(message, bytes):
            self._host.play(message)
        else:
            text = message_text(message)
            self._socket.note("server", text)
            self._host.send(text)

    async def receive(self) -> str | bytes | None:
        """The next data packet or piece of audio, passing over events. None once the client has gone."""
        while isinstance(arrival := await self.receive_any(), RpcResponse | ByteStream | VideoTrack):
            pass
        return arrival

    async def receive_any(self) -> str | bytes | RoomEvent | None:
        """As `receive`, with the events too."""
        arrival = await self._host.receive()
        if arrival is not None and not isinstance(arrival, bytes):
            self._socket.note("client", arrival if isinstance(arrival, str) else arrival.as_message())
        return arrival

    def call(self, request_id: str, method: str, payload: str, *, seconds: float) -> None:
        """Call a method of the client's, which has `seconds` to answer with an `RpcResponse`."""
        request = RpcRequest(request_id, method, payload)
        self._socket.note("server", request.as_message())
        self._host.call(request, seconds)

    async def set_attribute(self, name: str, value: str) -> None:
        """Set an attribute of the agent."""
        self._socket.note("server", Attribute(name, value).as_message())
        await self._host.set_attribute(name, value)

    async def finish_playing(self, *, seconds: float) -> None:
        """Wait, for at most this long in real time, until the audio that was sent has been played."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._host.played(), seconds)

    async def wait_until_left(self) -> None:
        """Wait until the client has gone, and take nothing of what it sends."""
        await self._host.ended.wait()

    async def close(self, code: int = _NORMAL_CLOSURE) -> None:
        """End the room. With the code 1011 the client is told that the agent has failed."""
        await self._host.close(failed=code == _INTERNAL_ERROR)

    async def _serve(
        self, call: Call, socket: "ServerSocket", converse: Callable[[Connection], Awaitable[None]]
    ) -> None:
        # The first import takes long enough to hold up every other client.
        await asyncio.to_thread(import_module, "troth._livekit.host")
        from troth._livekit.host import Host

        self._socket = socket
        self._host = Host(
            socket,
            room=self.name,
            address=socket.local_address,
            input_rate=self._input_rate,
            output_rate=self._output_rate,
        )
        try:
            if await self._host.admit(call.request.path.endswith("/v1"), _parameter(call, "join_request")):
                await converse(self)
                await self.close()
        except Exception:
            await self.close(_INTERNAL_ERROR)
            raise
        finally:
            # The handler is cancelled when the client's socket closes, which may well be now.
            await asyncio.shield(self._host.release())


def _parameter(call: Call, name: str) -> str:
    return parse_qs(call.request.query).get(name, [""])[0]
