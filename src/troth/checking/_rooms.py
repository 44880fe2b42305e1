"""A scenario's end of a LiveKit room."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

import aiohttp

from troth._gate.calls import PlannedCall
from troth._gate.destinations import Destination
from troth._gate.gate import Gate
from troth._gate.needs import Skip
from troth._livekit import INSTALL, is_installed
from troth._livekit.events import RpcResponse
from troth.checking._sockets import LiveConnection
from troth.history import Exchange
from troth.history._exchange import Failure

_SIGNALLING = "/rtc/v1"


def need_livekit() -> None:
    """End the scenario unless rooms can be joined. Call it before spending anything on one."""
    if not is_installed("livekit.rtc", "livekit.protocol"):
        raise Skip(f"LiveKit's client library, which comes with {INSTALL}")


class Room(LiveConnection):
    """A LiveKit room, as `Run.join` enters it. It is used, and kept in the history, like a socket.

    Text travels as reliable data packets. Bytes are mono 16-bit PCM at `SAMPLE_RATE`, played in real time
    on an audio track. The agent's calls come as `rpc-request` messages, its attributes as
    `livekit.attribute` messages, and its sound, but not its silence, as binary messages.

    A room that the server ends has the close code 1011 if the agent has failed, and 1000 otherwise.
    """

    SAMPLE_RATE = 16_000

    def __init__(
        self,
        gate: Gate,
        destination: Destination,
        call: PlannedCall,
        token: str,
        methods: Iterable[str],
        keep: Callable[[Exchange], None],
    ) -> None:
        super().__init__(gate, destination, call, keep)
        bearer = f"Bearer {destination.recorder.redactor.reveal_text(token)}"
        self._raw.request.headers = {**self._raw.request.headers, "authorization": bearer}
        self._ended = asyncio.Event()
        from troth._livekit.guest import Guest

        async def join() -> None:
            self._guest = Guest(self._dial, self.SAMPLE_RATE, self._hear, self._on_end)
            joined = await self._guest.join(methods, gate.patience(call))
            self.open = joined and not self._ended.is_set()
            self._raw.ended = destination.latest()
            if not joined and self.status == 101:
                # The cause may be a firewall on our side as well as the server.
                self._raw.failure, self._raw.closed_by = "abandoned", "client"

        self._loop.run(join())

    def respond(self, request_id: str, payload: str) -> None:
        """Answer an `rpc-request`."""

        async def respond() -> None:
            if self.open:
                self._note("client", RpcResponse(request_id, payload).as_message())
                self._guest.respond(request_id, payload)

        self._loop.run(respond())

    async def _dial(self, path: str, query: str) -> aiohttp.ClientWebSocketResponse | int:
        raw = self._raw
        if path != _SIGNALLING:
            raw.url = raw.url.removesuffix(_SIGNALLING) + path
            raw.request = replace(raw.request, path=raw.request.path.removesuffix(_SIGNALLING) + path)
        # The query holds the library's offer, with the password of its media, so it is not kept.
        attempt = replace(raw, url=f"{raw.url}?{query}", status=None)
        socket = await self._shake_hands(attempt)
        raw.status, raw.headers, raw.body = attempt.status, attempt.headers, attempt.body
        raw.failure = attempt.failure
        return (attempt.status or 502) if socket is None else socket

    def _hear(self, data: str | bytes) -> None:
        if self._ended.is_set():
            return
        self._note("server", data)
        if self._is_full:
            self._give_up("too-large")

    def _on_end(self, close_code: int | None) -> None:
        if close_code is None:
            self._give_up("abandoned")
        elif not self._ended.is_set():
            self._raw.closed_by = "server"
            self._end(close_code)

    def _give_up(self, failure: Failure) -> None:
        if not self._ended.is_set():
            self._raw.failure, self._raw.closed_by = failure, "client"
            self._end(None)

    def _end(self, close_code: int | None) -> None:
        self._ended.set()
        self._note_end(close_code)

    async def _send(self, data: bytes | str) -> None:
        if not self.open:
            return
        self._note("client", data)
        sending = self._guest.speak(data) if isinstance(data, bytes) else self._guest.send(data)
        # In a room that has ended, the library would wait for it to come back.
        tasks = [asyncio.create_task(sending), asyncio.create_task(self._ended.wait())]
        done, waiting = await asyncio.wait(
            tasks, timeout=self._gate.patience(self._call), return_when=asyncio.FIRST_COMPLETED
        )
        for task in waiting:
            task.cancel()
        for task in done:
            task.result()

    async def _close(self) -> None:
        if self.open:
            self._raw.closed_by = "client"
            self._end(1000)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._guest.leave(), self._gate.patience(self._call))
