"""The agent's side of a live session, on a WebSocket or in a room: what it sends, and how it ends."""

from troth.serving import Connection, Room, RoomEvent, World, prose
from troth.spec import Json, encode_json

from .. import audio, faults, variants
from ..agent import Agent
from ..session import Outcome, Session
from .envelopes import MAX_WHOLE_BYTES, chunks_of

READY_ATTRIBUTE = "cosmo.ready"
FAREWELL_SECONDS = 3  # for which a room stays open so that the agent's last words can be played


class Channel:
    def __init__(
        self,
        world: World,
        connection: Connection,
        room: Room | None,
        session: Session,
        agent: Agent,
        session_faults: dict[str, str],
    ) -> None:
        self.world = world
        self.clock = world.clock
        self.connection = connection
        self.room = room  # what the connection runs in, unless it is a WebSocket
        self.session = session
        self.agent = agent
        self.faults = session_faults
        self.random = world.chance(session.id)
        self.ready = False
        self.open = True

    def new_id(self, prefix: str) -> str:
        return f"{prefix}_{self.random.getrandbits(64):016x}"

    async def receive(self) -> str | bytes | RoomEvent | None:
        return await (self.room.receive_any() if self.room else self.connection.receive())

    async def send(self, kind: str, /, **fields: Json) -> None:
        message = {"type": kind, **fields}
        encoded = encode_json(message)
        wrapped = len(encoded) > MAX_WHOLE_BYTES or (self.ready and faults.CHUNKED in self.faults)
        # A client reads the transport's own frames before it looks for envelopes.
        if wrapped and not kind.startswith("rpc-"):
            for chunk in chunks_of(encoded, self.new_id("envelope")):
                await self.connection.send(chunk)
        else:
            await self.connection.send(message)

    async def announce_ready(self, **fields: Json) -> None:
        await self.send("ready", **fields)
        self.ready = True
        if self.room:
            await self.room.set_attribute(READY_ATTRIBUTE, encode_json({"type": "ready", **fields}).decode())

    async def call(self, method: str, arguments: Json, seconds: float) -> str:
        """Call one of the client's methods, and return the id that its reply will carry."""
        request_id = self.new_id("rpc")
        payload = encode_json(arguments).decode()
        if self.room:
            self.room.call(request_id, method, payload, seconds=seconds)
        else:
            await self.send("rpc-request", request_id=request_id, method=method, payload=payload)
        return request_id

    async def cancel_call(self, request_id: str) -> None:
        if not self.room:  # LiveKit has no way to take a call back
            await self.send("rpc-cancel", request_id=request_id)

    async def speak(self, text: str, at: float, garbled: bool = False) -> None:
        """One whole turn of the agent."""
        final = "" if garbled else text
        audible = self.agent.audible
        late = self.world.has_variant(variants.LATE_LLM_STOPPED)
        self.session.activity.agent(at, final, audible, self.random)
        await self.send("bot-llm-started")
        if audible:
            await self.send("bot-tts-started")
            await self.send("bot-started-speaking")
        pieces = prose.fragments(text, self.random, 4)
        for number, piece in enumerate(pieces, 1):
            if not audible:
                await self.send("model-text", text=piece, is_final=number == len(pieces))
            await self.send("transcript", role="ASSISTANT", text=piece, is_final=False)
        if not late:
            await self.send("bot-llm-stopped")
        if audible:
            for _ in range(audio.blocks_for(final)):
                await self.connection.send(audio.tone("assistant"))
            await self.send("bot-tts-stopped")
            await self.send("bot-stopped-speaking")
        await self.send("transcript", role="ASSISTANT", text=final, is_final=True)
        if late:
            await self.send("bot-llm-stopped")
        if self.session.reports_tokens:
            await self.send("cosmo.usage", **self.session.activity.counters())
        await self.send("turn-complete", role="ASSISTANT")

    async def transcribe(self, text: str) -> None:
        """The end of a turn that the user spoke."""
        await self.send("user-stopped-speaking")
        pieces = prose.fragments(text, self.random, 3)
        for piece in pieces:
            await self.send("transcript", role="USER", text=piece, is_final=False)
        suffix = not self.agent.audible and self.world.has_variant(variants.SUFFIX_FINALS)
        await self.send("transcript", role="USER", text=pieces[-1] if suffix else text, is_final=True)
        await self.send("turn-complete", role="USER")

    async def reject_message(self, message: str) -> None:
        if not self.world.has_variant(variants.BAD_MESSAGES_DROPPED):
            await self.send("error", code="invalid_message", message=message, fatal=False)

    async def end(self, reason: str, at: float) -> None:
        self.stop(at, "completed")
        if self.ready and not self.world.has_variant(variants.NO_SESSION_ENDED):
            await self.send("session-ended", reason=reason)

    async def hang_up(self, reason: str, at: float) -> None:
        """End the session once the agent's farewell has been heard."""
        if self.room:
            await self.room.finish_playing(seconds=FAREWELL_SECONDS)
        await self.end(reason, at)

    async def fail(self, code: str, at: float) -> None:
        self.stop(at, "error")
        await self.send("error", code=code, message="The session cannot go on.", fatal=True)

    def stop(self, at: float, outcome: Outcome) -> None:
        """The record ends before the client is told, so that no read can find it still active."""
        if self.open and self.session.active(at):
            self.session.end(at, outcome if self.ready else "error")
        self.open = False
