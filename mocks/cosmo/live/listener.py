"""What a client's frames mean."""

from base64 import b64decode

from troth.serving import ByteStream, RoomEvent, RpcResponse, VideoTrack
from troth.spec import Json, decode_json, decode_json_or_none

from ..audio import Detector
from . import tools
from .conversation import Conversation
from .envelopes import Assembler

TOKENS_PER_IMAGE = 258

_SCHEMAS = {
    "activity-end": "ClientActivityEnd",
    "bind-input": "ClientBindInput",
    "connect-timings": "ClientConnectTimings",
    "delegation-append": "DelegationAppend",
    "end": "ClientEnd",
    "envelope-chunk": "ClientEnvelope",
    "mute": "ClientMute",
    "ping": "ClientPing",
    "rpc-response": "RpcResponse",
    "send-context": "ClientContext",
    "send-image": "ClientImage",
    "send-text": "ClientText",
    "session-config": "SessionConfig",
    "tool_job_result": "ToolJobResult",
}


class Listener:
    def __init__(self, conversation: Conversation) -> None:
        self.envelopes = Assembler()
        self._conversation = conversation
        self._channel = conversation.channel
        self._detector = Detector()
        self._muted = False

    async def receive(self, frame: str | bytes | RoomEvent) -> None:
        match frame:
            case str():
                await self._take_message(frame)
            case bytes():
                await self._hear(frame)
            case RpcResponse():
                await self._conversation.tool_replied(frame)
            case VideoTrack():
                self._see_frame()
            case ByteStream(topic=tools.SCREEN_CAPTURE):
                await self._conversation.screen_captured(decode_json_or_none(frame.data))

    async def _take_message(self, frame: str) -> None:
        try:
            message = self._read(frame)
        except ValueError as error:
            await self._channel.reject_message(f"The message was dropped: {error}.")
            return
        await self._act_on(message)

    def _read(self, text: str) -> Json:
        """The message, or None for a chunk that completes nothing. Raises ValueError."""
        message = self._parse(text)
        if message["type"] == "envelope-chunk":
            whole = self.envelopes.add(message, self._channel.clock.now())
            if whole is None:
                return None
            message = self._parse(whole.decode())
            if message["type"] == "envelope-chunk":
                raise ValueError("an envelope cannot hold another")
        if message["type"] == "send-image":
            b64decode(message["data"], validate=True)
        return message

    def _parse(self, text: str) -> Json:
        message = decode_json(text)
        kind = message.get("type") if isinstance(message, dict) else None
        if not isinstance(kind, str) or kind not in _SCHEMAS:
            raise ValueError("it must be an object with a known `type`")
        if kind == "rpc-response" and self._channel.room:
            raise ValueError("in a room, a tool answers by LiveKit's RPC")
        if problems := self._channel.world.spec.schemas.problems(
            f"#/components/schemas/{_SCHEMAS[kind]}", message
        ):
            place = ".".join(map(str, (kind, *problems[0].field)))
            raise ValueError(f"{place[:200]} breaks the schema's `{problems[0].kind}`")
        return message

    async def _act_on(self, message: Json) -> None:
        channel = self._channel
        conversation = self._conversation
        match message:
            case {"type": "ping"}:
                await channel.send("pong")
            case {"type": "end"}:
                await channel.end("client_ended", channel.clock.now())
            case {"type": "send-text", "content": text}:
                await conversation.user_turn(text)
            case {"type": "delegation-append", "channel": "commentary", "content": text}:
                await conversation.announce(f"Here is the latest: {text}")
            case {"type": "send-context" | "delegation-append", "content": text}:
                channel.session.activity.read(text)
            case {"type": "send-image"}:
                self._see_frame()
            case {"type": "rpc-response", "request_id": request_id}:
                error = tools.quoted(message["error"]) if message.get("error") else None
                await conversation.tool_replied(RpcResponse(request_id, message.get("payload"), error))
            case {"type": "tool_job_result", "status": "completed"}:
                await conversation.announce(message.get("summary") or "That job is done.")
            case {"type": "tool_job_result"}:
                await conversation.announce(message.get("error") or "That job failed.")
            case {"type": "mute", "muted": muted}:
                self._muted = muted
                if muted:
                    await self._end_utterance()
            case {"type": "activity-end"}:
                await self._end_utterance()

    def _see_frame(self) -> None:
        if self._channel.agent.provider != "openai_live":  # which takes audio only
            self._channel.session.activity.tokens["input_image_tokens"] += TOKENS_PER_IMAGE

    async def _hear(self, pcm: bytes) -> None:
        channel = self._channel
        if len(pcm) % 2:
            await channel.reject_message("The frame was dropped: audio comes in whole 16-bit samples.")
            return
        if self._muted:
            return
        for change in self._detector.hear(pcm):
            if not channel.open or not channel.session.active(channel.clock.now()):
                return
            if change == "paused":
                await self._end_utterance()
                continue
            self._conversation.user_is_speaking()
            if change == "started":
                await channel.send("user-started-speaking")

    async def _end_utterance(self) -> None:
        if self._detector.speaking:
            await self._conversation.user_turn(blocks=self._detector.finish())
