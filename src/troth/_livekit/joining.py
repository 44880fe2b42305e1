"""What a client brings to a room, and what it is told of the room when it joins."""

import base64
import zlib

from livekit.protocol import models, rtc

MAX_SIGNAL_BYTES = 2**19
AGENT, AGENT_SID, VOICE_SID = "agent", "PA_agent", "TR_voice"
CLIENT, CLIENT_SID = "client", "PA_client"
_PROTOCOL = 16


def unwrap_join_request(join_request: str) -> rtc.JoinRequest:
    """What a client may put in its URL to save a round trip: its first offer, and its first tracks."""
    wrapped = rtc.WrappedJoinRequest.FromString(base64.urlsafe_b64decode(join_request + "=="))
    data = wrapped.join_request
    if wrapped.compression == rtc.WrappedJoinRequest.GZIP:
        data = zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(data, MAX_SIGNAL_BYTES)
    return rtc.JoinRequest.FromString(data)


def _participant(identity: str, sid: str) -> models.ParticipantInfo:
    return models.ParticipantInfo(
        identity=identity,
        sid=sid,
        state=models.ParticipantInfo.ACTIVE,
        version=1,
        permission=models.ParticipantPermission(can_subscribe=True, can_publish=True, can_publish_data=True),
    )


def new_agent() -> models.ParticipantInfo:
    agent = _participant(AGENT, AGENT_SID)
    agent.kind, agent.is_publisher = models.ParticipantInfo.AGENT, True
    agent.tracks.add(
        sid=VOICE_SID, type=models.AUDIO, source=models.MICROPHONE, name="voice", mime_type="audio/opus"
    )
    return agent


def join_response(room: str, agent: models.ParticipantInfo) -> rtc.JoinResponse:
    """It names no ICE server, so the client asks none either."""
    return rtc.JoinResponse(
        room=models.Room(sid=f"RM_{room}", name=room, num_participants=2),
        participant=_participant(CLIENT, CLIENT_SID),
        other_participants=[agent],
        server_info=models.ServerInfo(version="1.9.0", protocol=_PROTOCOL),
        server_version="1.9.0",
        enabled_publish_codecs=[
            models.Codec(mime=name) for name in ("audio/opus", "video/VP8", "video/H264")
        ],
        subscriber_primary=False,
        fast_publish=True,
        ping_interval=5,
        ping_timeout=30,
    )
