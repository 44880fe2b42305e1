"""What passes through a room beside data packets and audio.

A journal or a history holds a room's data packets as text messages. It holds each of these events as a
JSON message too, with the event's `type`.
"""

from msgspec import Struct

from troth._json import encode_json

EVENT_PREFIX = "livekit."  # of the types that stand for no message of an API's own
SAMPLE_BYTES = 2  # audio is mono 16-bit PCM


class Event(Struct, frozen=True, omit_defaults=True):
    def as_message(self) -> str:
        """The JSON text that stands for it in a history or a journal."""
        return encode_json(self).decode()


class RpcRequest(Event, frozen=True, tag="rpc-request"):
    """The agent calls a method of the client's."""

    request_id: str
    method: str
    payload: str


class RpcResponse(Event, frozen=True, tag="rpc-response"):
    """The client answers a call, with either a payload or an error."""

    request_id: str
    payload: str | None = None
    error: str | None = None


class Attribute(Event, frozen=True, tag="livekit.attribute"):
    """The agent has set one of its attributes, which a client can read however late it joins."""

    name: str
    value: str
    before_join: bool = False


class VideoTrack(Event, frozen=True, tag="livekit.video-track"):
    """The first frame of one of the client's video tracks has come."""

    source: str  # `camera`, `screen_share` or `unknown`
    name: str
    width: int
    height: int


class ByteStream(Event, frozen=True, tag="livekit.byte-stream"):
    """The client has sent a whole stream. Its message gives the size of the data, and not the data."""

    topic: str
    data: bytes

    def as_message(self) -> str:
        """The JSON text that stands for it, with its size in place of its bytes."""
        kind = self.__struct_config__.tag
        return encode_json({"type": kind, "topic": self.topic, "size": len(self.data)}).decode()


def text_of(payload: bytes) -> str:
    """A data packet as text. One that is not UTF-8 is spelled out, so that it cannot pass for JSON."""
    try:
        return payload.decode()
    except UnicodeDecodeError:
        return repr(payload)
