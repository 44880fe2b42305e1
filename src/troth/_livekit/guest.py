"""The client's end of a room, on LiveKit's own client library."""

import asyncio
import logging
import os
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from livekit import rtc
from livekit.rtc.participant import PublishDataError, PublishTrackError

from troth._livekit.events import SAMPLE_BYTES, Attribute, RpcRequest, text_of
from troth._livekit.relay import Dial, Relay, close_code_for

SUBSCRIBE_SECONDS = 5
_AUDIBLE = 500  # the least amplitude that counts as sound

# What goes wrong in a room is in the history. Without a handler, the library's log would be printed.
logging.getLogger("livekit").addHandler(logging.NullHandler())


class Guest:
    def __init__(
        self,
        dial: Dial,
        rate: int,
        on_message: Callable[[str | bytes], None],
        on_end: Callable[[int | None], None],
    ) -> None:
        """`on_message` gets the agent's packets and events as text, and its sound, but no silence, as PCM.

        `on_end` gets a close code when the server ends the room, and None when the room is merely lost.
        """
        self._relay = Relay(dial)
        self._rate = rate
        self._on_message = on_message
        self._on_end = on_end
        self._room = rtc.Room()
        self._microphone: rtc.AudioSource | None = None
        self._calls: dict[str, asyncio.Future[str]] = {}
        self._listeners: list[asyncio.Task[None]] = []

    async def join(self, methods: Iterable[str], seconds: float) -> bool:
        """Whether the media connected. Do not cancel this: the library would end the process."""
        room = self._room
        room.on("data_received", self._on_data)
        room.on("track_subscribed", self._on_track)
        room.on("participant_connected", lambda other: self._on_attributes(other.attributes, other))
        room.on("participant_attributes_changed", self._on_attributes)
        room.on("participant_disconnected", self._on_departure)
        # The relay knows of the end sooner, but these come after the packets that the library still holds.
        room.on("disconnected", lambda _: self._on_end(self._relay.close_code))
        room.on("reconnecting", lambda: self._on_end(self._relay.close_code))
        url = await self._relay.open()
        try:
            with _no_http_proxy(self):
                await room.connect(url, self._relay.token, rtc.RoomOptions(connect_timeout=seconds))
        except rtc.ConnectError:
            return False
        for method in methods:
            room.local_participant.register_rpc_method(method, partial(self._on_call, method))
        for other in room.remote_participants.values():
            self._on_attributes(other.attributes, other, before_join=True)
        return True

    async def send(self, text: str) -> None:
        with suppress(PublishDataError):
            await self._room.local_participant.publish_data(text, reliable=True)

    async def speak(self, pcm: bytes) -> None:
        """Returns when the sound has been played."""
        microphone = self._microphone or await self._publish_microphone()
        samples = len(pcm) // SAMPLE_BYTES
        await microphone.capture_frame(rtc.AudioFrame(pcm[: samples * SAMPLE_BYTES], self._rate, 1, samples))
        await microphone.wait_for_playout()

    def respond(self, request_id: str, payload: str) -> None:
        if (call := self._calls.pop(request_id, None)) and not call.done():
            call.set_result(payload)

    async def leave(self) -> None:
        for listener in self._listeners:
            listener.cancel()
        await asyncio.gather(*self._listeners, return_exceptions=True)
        if self._microphone:
            await self._microphone.aclose()
        await self._room.disconnect()
        await self._relay.close()

    async def _publish_microphone(self) -> rtc.AudioSource:
        self._microphone = rtc.AudioSource(self._rate, 1)
        track = rtc.LocalAudioTrack.create_audio_track("microphone", self._microphone)
        options = rtc.TrackPublishOptions(source=rtc.TrackSource.SOURCE_MICROPHONE, dtx=False)
        with suppress(PublishTrackError, TimeoutError):
            publication = await self._room.local_participant.publish_track(track, options)
            # What is said before the agent listens is lost.
            await asyncio.wait_for(publication.wait_for_subscription(), SUBSCRIBE_SECONDS)
        return self._microphone

    def _on_data(self, packet: rtc.DataPacket) -> None:
        # A packet from nobody is the server's own, or that of an agent who has not been announced yet.
        if packet.participant is None or _is_agent(packet.participant):
            self._on_message(text_of(packet.data))

    def _on_attributes(
        self, changed: dict[str, str], owner: rtc.Participant, before_join: bool = False
    ) -> None:
        for name, value in changed.items():
            if _is_agent(owner) and not name.startswith("lk."):  # those are LiveKit's own
                self._on_message(Attribute(name, value, before_join).as_message())

    def _on_departure(self, other: rtc.RemoteParticipant) -> None:
        if _is_agent(other) and not any(map(_is_agent, self._room.remote_participants.values())):
            self._on_end(close_code_for(other.disconnect_reason or 0))

    async def _on_call(self, method: str, call: rtc.RpcInvocationData) -> str:
        answer = self._calls[call.request_id] = asyncio.Future[str]()
        self._on_message(RpcRequest(call.request_id, method, call.payload).as_message())
        return await answer

    def _on_track(self, track: rtc.Track, _: object, owner: rtc.RemoteParticipant) -> None:
        if _is_agent(owner) and track.kind == rtc.TrackKind.KIND_AUDIO:
            self._listeners.append(asyncio.create_task(self._listen(track)))

    async def _listen(self, track: rtc.Track) -> None:
        stream = rtc.AudioStream(track, sample_rate=self._rate, frame_size_ms=100)
        try:
            async for event in stream:
                pcm = bytes(event.frame.data)
                if max(array("h", pcm), default=0) >= _AUDIBLE:
                    self._on_message(pcm)
        finally:
            await stream.aclose()


_joining: set[Guest] = set()


@contextmanager
def _no_http_proxy(guest: Guest) -> Iterator[None]:
    """The library ignores `no_proxy`, and would ask a proxy for the relay on loopback.

    `os.environ` is left as it is, so the relay's own connection still takes the proxy.
    """
    names = [name for name in ("HTTP_PROXY", "http_proxy") if name in os.environ]
    _joining.add(guest)
    for name in names:
        os.unsetenv(name)
    try:
        yield
    finally:
        _joining.discard(guest)
        for name in () if _joining else names:
            os.putenv(name, os.environ[name])


def _is_agent(participant: rtc.Participant) -> bool:
    return participant.kind == rtc.ParticipantKind.PARTICIPANT_KIND_AGENT
