"""What the client's data packets mean to the host."""

from dataclasses import dataclass, field

from livekit.protocol import models

from troth._livekit.events import ByteStream, RpcResponse, text_of

MAX_OPEN_STREAMS = 100
MAX_STREAM_BYTES = 16 * 2**20  # in all of a client's unfinished streams


class ProtocolError(Exception):
    """The client has broken LiveKit's protocol or one of the host's limits."""


@dataclass
class _Stream:
    topic: str
    data: bytearray = field(default_factory=bytearray)


class PacketReader:
    """Reads one client's packets, and puts its streams together."""

    def __init__(self) -> None:
        self._streams: dict[str, _Stream] = {}

    def read(self, data: bytes) -> str | RpcResponse | ByteStream | None:
        """None for a packet that completes nothing, or that is of no use to an agent."""
        packet = models.DataPacket.FromString(data)
        match packet.WhichOneof("value"):
            case "user":
                return text_of(packet.user.payload)
            case "rpc_response" if packet.rpc_response.HasField("error"):
                return RpcResponse(packet.rpc_response.request_id, error=packet.rpc_response.error.message)
            case "rpc_response":
                return RpcResponse(packet.rpc_response.request_id, packet.rpc_response.payload)
            case "stream_header":
                self._streams[packet.stream_header.stream_id] = _Stream(packet.stream_header.topic)
                self._check_limits()
            case "stream_chunk" if stream := self._streams.get(packet.stream_chunk.stream_id):
                stream.data += packet.stream_chunk.content
                self._check_limits()
            case "stream_trailer" if stream := self._streams.pop(packet.stream_trailer.stream_id, None):
                given_up = bool(packet.stream_trailer.reason)
                if given_up:
                    return None
                return ByteStream(stream.topic, bytes(stream.data))
        return None

    def _check_limits(self) -> None:
        held = sum(len(stream.data) for stream in self._streams.values())
        if len(self._streams) > MAX_OPEN_STREAMS or held > MAX_STREAM_BYTES:
            raise ProtocolError(
                f"at most {MAX_OPEN_STREAMS} streams may be unfinished, with {MAX_STREAM_BYTES} bytes in all"
            )
