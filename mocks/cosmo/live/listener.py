"""What a client's frames mean."""

from base64 import b64decode

from troth._json import Json, decode

from ..audio import Detector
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
        self._line = conversation.line
        self._detector = Detector()
        self._muted = False

    async def receive(self, frame: str | bytes) -> None:
        if isinstance(frame, bytes):
            await self._hear(frame)
            return
        try:
            message = self._read(frame)
        except ValueError as error:
            await self._line.complain(f"The message was dropped: {error}.")
            return
        await self._act_on(message)

    def _read(self, text: str) -> Json:
        """The message, or None for a chunk that completes nothing. Raises ValueError."""
        message = self._parse(text)
        if message["type"] == "envelope-chunk":
            whole = self.envelopes.add(message, self._line.clock.now())
            if whole is None:
                return None
            message = self._parse(whole.decode())
            if message["type"] == "envelope-chunk":
                raise ValueError("an envelope cannot hold another")
        if message["type"] == "send-image":
            b64decode(message["data"], validate=True)
        return message

    def _parse(self, text: str) -> Json:
        message = decode(text)
        kind = message.get("type") if isinstance(message, dict) else None
        if not isinstance(kind, str) or kind not in _SCHEMAS:
            raise ValueError("it must be an object with a known `type`")
        if problems := self._line.world.spec.schemas.problems(
            f"#/components/schemas/{_SCHEMAS[kind]}", message
        ):
            place = ".".join(map(str, (kind, *problems[0].field)))
            raise ValueError(f"{place[:200]} breaks the schema's `{problems[0].kind}`")
        return message

    async def _act_on(self, message: Json) -> None:
        line, conversation = self._line, self._conversation
        match message:
            case {"type": "ping"}:
                await line.send("pong")
            case {"type": "end"}:
                await line.end("client_ended", line.clock.now())
            case {"type": "send-text", "content": text}:
                await conversation.user_turn(text)
            case {"type": "delegation-append", "channel": "commentary", "content": text}:
                await conversation.announce(f"Here is the latest: {text}")
            case {"type": "send-context" | "delegation-append", "content": text}:
                line.session.logbook.read(text)
            case {"type": "send-image"} if line.agent.provider != "openai_live":  # which takes audio only
                line.session.logbook.tokens["input_image_tokens"] += TOKENS_PER_IMAGE
            case {"type": "rpc-response"}:
                await conversation.tool_replied(message)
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

    async def _hear(self, pcm: bytes) -> None:
        line = self._line
        if len(pcm) % 2:
            await line.complain("The frame was dropped: audio comes in whole 16-bit samples.")
            return
        for change in () if self._muted else self._detector.hear(pcm):
            if not line.open or not line.session.active(line.clock.now()):
                return
            if change == "paused":
                await self._end_utterance()
                continue
            self._conversation.user_is_speaking()
            if change == "started":
                await line.send("user-started-speaking")

    async def _end_utterance(self) -> None:
        if self._detector.speaking:
            await self._conversation.user_turn(beats=self._detector.finish())
