"""A room of two, for which this is both LiveKit's server and the agent.

The client signals over a WebSocket, and sends its data and its tracks over a WebRTC connection that it
offers. A client that joins at `/rtc/v1` gets the agent's audio over that same connection. One that joins
at `/rtc` expects the server to offer a second.
"""

import asyncio
import logging
import time
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, Protocol, TypeAlias

from aiortc import RTCDataChannel, RTCRtpTransceiver
from aiortc.mediastreams import MediaStreamError
from aiortc.sdp import SessionDescription
from av import AudioFrame, AudioResampler, VideoFrame
from livekit.protocol import models, rtc

from troth._json import shorten
from troth._livekit.events import SAMPLE_BYTES, ByteStream, RpcRequest, RpcResponse, VideoTrack
from troth._livekit.joining import (
    AGENT,
    AGENT_SID,
    CLIENT,
    MAX_SIGNAL_BYTES,
    VOICE_SID,
    join_response,
    new_agent,
    unwrap_join_request,
)
from troth._livekit.packets import PacketReader, ProtocolError
from troth._livekit.peers import Peer
from troth._livekit.voice import Voice

log = logging.getLogger("troth.mock")

CONNECT_SECONDS = 15
CLOSING_SECONDS = 2
MAX_TRACKS = 100  # that a client publishes in its whole stay
MAX_WAITING_BYTES = 32 * 2**20  # in either direction
MAX_RPC_BYTES = 15 * 2**10  # LiveKit's own limit on a payload

_SOURCES = {models.CAMERA: "camera", models.SCREEN_SHARE: "screen_share"}
_ARRIVAL_OVERHEAD = 200  # counted as bytes, so that empty packets fill the inbox too

Arrival: TypeAlias = str | bytes | RpcResponse | ByteStream | VideoTrack


class Signalling(Protocol):
    """The server's end of the client's WebSocket."""

    async def send(self, message: bytes) -> None: ...
    async def receive(self) -> str | bytes | None: ...


class Host:
    def __init__(
        self, socket: Signalling, *, room: str, address: str, input_rate: int, output_rate: int
    ) -> None:
        self._socket = socket
        self._room = room
        self._address = address
        self._input_rate = input_rate
        self._voice = Voice(output_rate)
        self._agent = new_agent()
        self._publisher = self._new_peer()
        self._subscriber: Peer | None = None
        self._voice_mid: str | None = None  # the media section that carries the agent's audio
        self._asked_for_section = False
        self._channel: RTCDataChannel | None = None
        self._packets = PacketReader()
        self._tracks_published = 0
        self._awaited_tracks: dict[str, models.TrackInfo] = {}  # with no frame yet, by the client's own id
        self._track_ids: dict[str, str | None] = {}  # the client's own, by media section
        self._inbox: asyncio.Queue[tuple[Arrival | None, int]] = asyncio.Queue()
        self._waiting_bytes = 0
        self._tasks: set[asyncio.Task[None]] = set()
        self._connected_or_ended = asyncio.Event()
        self._socket_closed = asyncio.Event()
        self.ended = asyncio.Event()
        self._left = False
        self._publisher.on("datachannel", self._on_channel)

    async def admit(self, single_connection: bool, join_request: str) -> bool:
        """Let the client in, and say whether its data channel has opened."""
        self._spawn(self._signal(single_connection, join_request))
        try:
            await asyncio.wait_for(self._connected_or_ended.wait(), CONNECT_SECONDS)
        except TimeoutError:
            self._drop(f"it had not connected over UDP to {self._address} after {CONNECT_SECONDS} s")
        if self.ended.is_set():
            await self.leave(models.JOIN_FAILURE)
        return not self.ended.is_set()

    async def receive(self) -> Arrival | None:
        """A data packet as text, audio as PCM, or an event. None once the client has gone."""
        arrival, size = await self._inbox.get()
        self._waiting_bytes -= size
        if arrival is None:
            self._inbox.put_nowait((None, 0))
        return arrival

    def send(self, text: str) -> None:
        user = models.UserPacket(payload=text.encode(), participant_identity=AGENT, participant_sid=AGENT_SID)
        self._send_packet(models.DataPacket(user=user))

    def play(self, pcm: bytes) -> None:
        self._voice.play(pcm)

    async def played(self) -> None:
        await self._voice.idle.wait()

    def call(self, request: RpcRequest, seconds: float) -> None:
        if len(request.payload.encode()) > MAX_RPC_BYTES:
            self._deliver(RpcResponse(request.request_id, error="Request payload too large"))
            return
        sent = models.RpcRequest(
            id=request.request_id,
            method=request.method,
            payload=request.payload,
            response_timeout_ms=round(1000 * seconds),
            version=1,
        )
        self._send_packet(models.DataPacket(rpc_request=sent))

    async def set_attribute(self, name: str, value: str) -> None:
        self._agent.attributes[name] = value
        self._agent.version += 1
        await self._tell(rtc.SignalResponse(update=rtc.ParticipantUpdate(participants=[self._agent])))

    async def close(self, failed: bool) -> None:
        """End the room, in order or as an agent that has crashed."""
        await self.leave(models.AGENT_ERROR if failed else models.ROOM_DELETED)

    async def leave(self, reason: models.DisconnectReason) -> None:
        """Tell the client to go, and not to come back."""
        if self._left:
            return
        self._left = True
        if not self.ended.is_set():
            # The socket is quicker than the data channel, and a client that has left reads no more.
            with suppress(TimeoutError):
                await asyncio.wait_for(self._publisher.flush(), CLOSING_SECONDS)
        elif reason != models.JOIN_FAILURE:
            reason = models.STATE_MISMATCH
        self._end()
        leave = rtc.LeaveRequest(reason=reason, action=rtc.LeaveRequest.DISCONNECT)
        await self._tell(rtc.SignalResponse(leave=leave))
        # A client whose media ends before it has read this would try to reconnect.
        with suppress(TimeoutError):
            await asyncio.wait_for(self._socket_closed.wait(), CLOSING_SECONDS)

    async def release(self) -> None:
        """Give back every task, thread and socket."""
        self._end()
        tasks = list(self._tasks)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for peer in filter(None, (self._publisher, self._subscriber)):
            await peer.close()

    # Signalling.

    async def _signal(self, single_connection: bool, join_request: str) -> None:
        try:
            await self._tell(rtc.SignalResponse(join=join_response(self._room, self._agent)))
            first = unwrap_join_request(join_request)
            for track in first.add_track_requests:
                await self._publish(track)
            if not single_connection:
                await self._offer_voice()
            if first.publisher_offer.sdp:
                await self._answer(first.publisher_offer)
            while (frame := await self._socket.receive()) is not None:
                if isinstance(frame, str) or len(frame) > MAX_SIGNAL_BYTES:
                    raise ProtocolError(f"a signal is a binary frame of at most {MAX_SIGNAL_BYTES} bytes")
                request = rtc.SignalRequest.FromString(frame)
                if request.HasField("leave"):
                    break
                await self._serve(request)
        except Exception as error:  # aiortc raises all sorts for a description that it cannot use
            self._drop(f"its signalling was not valid ({shorten(repr(error))})")
        finally:
            self._socket_closed.set()
            self._end()

    async def _serve(self, request: rtc.SignalRequest) -> None:
        now = round(1000 * time.time())
        match request.WhichOneof("message"):
            case "offer":
                await self._answer(request.offer)
            case "answer" if self._subscriber:
                await self._subscriber.accept("answer", request.answer.sdp)
            case "add_track":
                await self._publish(request.add_track)
            case "ping":
                await self._tell(rtc.SignalResponse(pong=now))
            case "ping_req":
                pong = rtc.Pong(last_ping_timestamp=request.ping_req.timestamp, timestamp=now)
                await self._tell(rtc.SignalResponse(pong_resp=pong))

    async def _answer(self, offer: rtc.SessionDescription) -> None:
        sections = SessionDescription.parse(offer.sdp).media
        if not 0 < len(sections) <= MAX_TRACKS:
            raise ProtocolError(f"an offer has from 1 to {MAX_TRACKS} media sections")
        heard = {each for each in self._publisher.getTransceivers() if each.receiver.track}
        await self._publisher.accept("offer", offer.sdp)
        self._track_ids = {each.rtp.muxId: each.msid and each.msid.split()[-1] for each in sections}
        free = [each.rtp.muxId for each in sections if (each.kind, each.direction) == ("audio", "recvonly")]
        for transceiver in self._publisher.getTransceivers():
            if transceiver.receiver.track and transceiver not in heard:
                self._spawn(self._take_in(transceiver))
            if self._lacks_section and transceiver.mid in free:
                self._carry_voice(transceiver)
                self._voice_mid = transceiver.mid
        answer = rtc.SessionDescription(type="answer", sdp=await self._publisher.describe(), id=offer.id)
        if self._voice_mid is not None:
            answer.mid_to_track_id[self._voice_mid] = VOICE_SID
        await self._tell(rtc.SignalResponse(answer=answer))
        if self._lacks_section and not self._asked_for_section:
            self._asked_for_section = True
            wanted = rtc.MediaSectionsRequirement(num_audios=1)
            await self._tell(rtc.SignalResponse(media_sections_requirement=wanted))

    @property
    def _lacks_section(self) -> bool:
        """Whether the agent's audio still has no way to the client."""
        return self._subscriber is None and self._voice_mid is None

    async def _offer_voice(self) -> None:
        self._subscriber = self._new_peer()
        self._carry_voice(self._subscriber.addTransceiver("audio"))
        offer = rtc.SessionDescription(type="offer", sdp=await self._subscriber.describe(), id=1)
        await self._tell(rtc.SignalResponse(offer=offer))

    def _carry_voice(self, transceiver: RTCRtpTransceiver) -> None:
        transceiver.direction = "sendonly"
        transceiver.sender.replaceTrack(self._voice)
        # A client learns whose track this is from these two.
        transceiver.sender._stream_id = f"{AGENT_SID}|{VOICE_SID}"
        transceiver.sender._track_id = VOICE_SID

    async def _publish(self, request: rtc.AddTrackRequest) -> None:
        self._tracks_published += 1
        if self._tracks_published > MAX_TRACKS:
            raise ProtocolError(f"a client may publish {MAX_TRACKS} tracks")
        track = models.TrackInfo(
            sid=f"TR_{self._tracks_published}",
            type=request.type,
            name=request.name,
            source=request.source,
            muted=request.muted,
            width=request.width,
            height=request.height,
        )
        self._awaited_tracks[request.cid] = track
        published = rtc.TrackPublishedResponse(cid=request.cid, track=track)
        await self._tell(rtc.SignalResponse(track_published=published))

    async def _tell(self, response: rtc.SignalResponse) -> None:
        await self._socket.send(response.SerializeToString())

    # Media and data.

    async def _take_in(self, transceiver: RTCRtpTransceiver) -> None:
        """Read one of the client's tracks. Of video, only the first frame is passed on."""
        resampler = AudioResampler("s16", "mono", self._input_rate)
        with suppress(MediaStreamError):
            while True:
                frame = await transceiver.receiver.track.recv()
                if track := self._awaited_tracks.pop(self._track_ids.get(transceiver.mid or "") or "", None):
                    subscribed = rtc.TrackSubscribed(track_sid=track.sid)
                    await self._tell(rtc.SignalResponse(track_subscribed=subscribed))
                if isinstance(frame, AudioFrame):
                    for piece in resampler.resample(frame):
                        self._deliver(bytes(piece.planes[0])[: piece.samples * SAMPLE_BYTES])
                elif isinstance(frame, VideoFrame) and track:
                    source = _SOURCES.get(track.source, "unknown")
                    # Of simulcast video, only the smallest layer is sent.
                    size = track.width or frame.width, track.height or frame.height
                    self._deliver(VideoTrack(source, track.name, *size))

    def _on_channel(self, channel: RTCDataChannel) -> None:
        if channel.label in ("_reliable", "_lossy"):
            channel.on("message", self._on_packet)
        if channel.label == "_reliable":
            self._channel = channel
            channel.on("close", self._end)
            self._connected_or_ended.set()

    def _on_packet(self, data: bytes | str) -> None:
        try:
            arrival = self._packets.read(data.encode() if isinstance(data, str) else data)
        except Exception as error:
            self._drop(f"a data packet was not valid ({shorten(repr(error))})")
            return
        if arrival is not None:
            self._deliver(arrival)

    def _deliver(self, arrival: Arrival) -> None:
        if self.ended.is_set():
            return
        size = _ARRIVAL_OVERHEAD + _size_of(arrival)
        self._waiting_bytes += size
        self._inbox.put_nowait((arrival, size))
        if self._waiting_bytes > MAX_WAITING_BYTES:
            self._drop(f"more than {MAX_WAITING_BYTES} bytes of what it sent were waiting")

    def _send_packet(self, packet: models.DataPacket) -> None:
        channel = self._channel
        if self.ended.is_set() or channel is None or channel.readyState != "open":
            return
        packet.participant_identity, packet.participant_sid = AGENT, AGENT_SID
        packet.destination_identities.append(CLIENT)
        channel.send(packet.SerializeToString())
        if channel.bufferedAmount > MAX_WAITING_BYTES:
            self._drop(f"it had not read {MAX_WAITING_BYTES} bytes")

    # The room's life.

    def _new_peer(self) -> Peer:
        peer = Peer(self._address)

        @peer.on("connectionstatechange")
        def end_if_lost() -> None:
            if peer.connectionState in ("failed", "closed"):
                self._end()

        return peer

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _drop(self, why: str) -> None:
        if not self.ended.is_set():
            log.warning("The client of the LiveKit room %s was dropped: %s.", self._room, why)
        self._end()

    def _end(self) -> None:
        if not self.ended.is_set():
            self.ended.set()
            self._inbox.put_nowait((None, 0))
            self._connected_or_ended.set()


def _size_of(arrival: Arrival) -> int:
    if isinstance(arrival, str | bytes):
        return len(arrival)
    return len(arrival.data if isinstance(arrival, ByteStream) else arrival.as_message())
