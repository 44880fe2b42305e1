"""The server's side of one open socket: what it sends, and how it ends."""

from troth._json import Json, encode
from troth.serving import Connection, World, prose

from .. import audio, faults, variants
from ..agent import Agent
from ..session import Outcome, Session
from .envelopes import LARGEST_WHOLE, chunks_of


class Line:
    def __init__(
        self, world: World, connection: Connection, session: Session, agent: Agent, staged: dict[str, str]
    ) -> None:
        self.world = world
        self.clock = world.clock
        self.connection = connection
        self.session = session
        self.agent = agent
        self.faults = staged
        self.chance = world.chance(session.id)
        self.ready = False
        self.open = True

    def new_id(self, prefix: str) -> str:
        return f"{prefix}_{self.chance.getrandbits(64):016x}"

    async def send(self, kind: str, /, **fields: Json) -> None:
        message = {"type": kind, **fields}
        encoded = encode(message)
        wrapped = len(encoded) > LARGEST_WHOLE or (self.ready and faults.CHUNKED in self.faults)
        # A client reads the transport's own frames before it looks for envelopes.
        if wrapped and not kind.startswith("rpc-"):
            for chunk in chunks_of(encoded, self.new_id("envelope")):
                await self.connection.send(chunk)
        else:
            await self.connection.send(message)

    async def speak(self, text: str, at: float, garbled: bool = False) -> None:
        """One whole turn of the agent."""
        final, audible = "" if garbled else text, self.agent.audible
        late = self.world.has_variant(variants.LATE_LLM_STOPPED)
        self.session.logbook.agent(at, final, audible, self.chance)
        await self.send("bot-llm-started")
        if audible:
            await self.send("bot-tts-started")
            await self.send("bot-started-speaking")
        pieces = prose.fragments(text, self.chance, 4)
        for number, piece in enumerate(pieces, 1):
            if not audible:
                await self.send("model-text", text=piece, is_final=number == len(pieces))
            await self.send("transcript", role="ASSISTANT", text=piece, is_final=False)
        if not late:
            await self.send("bot-llm-stopped")
        if audible:
            for _ in range(audio.beats_for(final)):
                await self.connection.send(audio.tone("assistant"))
            await self.send("bot-tts-stopped")
            await self.send("bot-stopped-speaking")
        await self.send("transcript", role="ASSISTANT", text=final, is_final=True)
        if late:
            await self.send("bot-llm-stopped")
        if self.session.reports_tokens:
            await self.send("cosmo.usage", **self.session.logbook.counters())
        await self.send("turn-complete", role="ASSISTANT")

    async def transcribe(self, text: str) -> None:
        """The end of a turn that the user spoke."""
        await self.send("user-stopped-speaking")
        pieces = prose.fragments(text, self.chance, 3)
        for piece in pieces:
            await self.send("transcript", role="USER", text=piece, is_final=False)
        suffix = not self.agent.audible and self.world.has_variant(variants.SUFFIX_FINALS)
        await self.send("transcript", role="USER", text=pieces[-1] if suffix else text, is_final=True)
        await self.send("turn-complete", role="USER")

    async def complain(self, message: str) -> None:
        if not self.world.has_variant(variants.BAD_MESSAGES_DROPPED):
            await self.send("error", code="invalid_message", message=message, fatal=False)

    async def end(self, reason: str, at: float) -> None:
        self.stop(at, "completed")
        if self.ready and not self.world.has_variant(variants.NO_SESSION_ENDED):
            await self.send("session-ended", reason=reason)

    async def fail(self, code: str, at: float) -> None:
        self.stop(at, "error")
        await self.send("error", code=code, message="The session cannot go on.", fatal=True)

    def stop(self, at: float, outcome: Outcome) -> None:
        """The record ends before the client is told, so that no read can find it still active."""
        if self.open and self.session.active(at):
            self.session.end(at, outcome if self.ready else "error")
        self.open = False
