"""A live session: the handshake, the opening, and the wait for the next frame or timer."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from operator import itemgetter
from typing import Any

from troth.serving import Call, Connection, Refusal, Reply, World

from .. import audio, faults, variants
from ..refusals import typed
from ..service import mock
from ..starting import Invitation, Invitations
from . import envelopes
from .channel import Line
from .conversation import Conversation
from .listener import Listener

CAP_REASON = "max_session_duration"
WARNING_SECONDS = 30
MOST_WAITING_TURNS = 100

Action = Callable[[float], Awaitable[None]]


@mock.operation("connect_session")
def connect(call: Call, _: None) -> Reply:
    invitation = call.world.shared(Invitations).get(call.path["session_id"].lower())
    if invitation is None:
        raise Refusal(404, "session_not_found")
    offered = (call.header("Sec-WebSocket-Protocol") or "").split(",")
    if invitation.subprotocol not in map(str.strip, offered):
        raise mock.usual_refusal(call, 401)
    if (call.header("Upgrade") or "").lower() != "websocket":
        raise Refusal(400, "upgrade_required", "This route takes a WebSocket handshake.")
    if not invitation.session.active(call.now):
        raise typed(call, "session_not_live")
    if invitation.agent is None:
        raise typed(call, "session_already_joined")
    staged = invitation.faults | faults.of_socket(call)
    return Reply.socket(partial(converse, call.world, invitation, staged), invitation.subprotocol)


async def converse(
    world: World, invitation: Invitation, staged: dict[str, str], connection: Connection
) -> None:
    # The invitation is used only now, so that a handshake that fails costs nothing. Another may have won.
    session, agent, invitation.agent = invitation.session, invitation.agent, None
    if (
        agent is None
        or not session.active(world.clock.now())
        or session.id not in invitation.workspace.sessions
    ):
        await connection.close(1008)
        return
    line, deleted = Line(world, connection, session, agent, staged), asyncio.Event()
    session.hang_up = deleted.set
    session.end(invitation.start + invitation.cap, "error" if faults.NEVER_READY in staged else "completed")
    try:
        await _Live(line, invitation).run(deleted)
    except Exception:
        line.stop(line.clock.now(), "error")
        raise
    finally:
        line.stop(line.clock.now(), "completed")
        session.hang_up = None


class _Live:
    def __init__(self, line: Line, invitation: Invitation) -> None:
        self._line = line
        self._cap = invitation.cap
        self._conversation = Conversation(line, invitation.workspace)
        self._listener = Listener(self._conversation)
        warning = line.session.ends - min(WARNING_SECONDS, invitation.cap / 2)
        self._warning_due: float | None = max(warning, line.clock.now())

    async def run(self, deleted: asyncio.Event) -> None:
        line = self._line
        await self._open()
        arrival, deletion = (
            asyncio.create_task(line.connection.receive()),
            asyncio.create_task(deleted.wait()),
        )
        try:
            while line.open:
                due, action = self._next_timer()
                # Timers come first: a frame that follows a jump of the clock must find them fired.
                if deleted.is_set():
                    await line.end("session_deleted", line.clock.now())
                elif due <= line.clock.now():
                    await action(due)
                elif line.session.logbook.full or self._conversation.backlog > MOST_WAITING_TURNS:
                    await line.end("session_too_large", line.clock.now())
                elif not arrival.done():
                    await _first_of(line.clock.sleep_until(due), arrival, deletion)
                elif (frame := arrival.result()) is None:
                    return
                else:
                    if line.ready:
                        await self._listener.receive(frame)
                    arrival = asyncio.create_task(line.connection.receive())
        finally:
            arrival.cancel()
            deletion.cancel()

    async def _open(self) -> None:
        line, agent = self._line, self._line.agent
        await line.send(
            "ws-audio-format",
            input_sample_rate_hz=audio.INPUT_RATE,
            output_sample_rate_hz=audio.OUTPUT_RATE,
            num_channels=1,
        )
        if faults.HANDSHAKE_FAILS in line.faults:
            await line.fail(line.faults[faults.HANDSHAKE_FAILS], line.clock.now())
        if not line.open or faults.NEVER_READY in line.faults:
            return
        early = line.world.has_variant(variants.GREETING_BEFORE_READY)
        if early:
            await self._greet()
        resolved = {"name": agent.catalog_name, "tools": list(agent.tools)} if agent.catalog_name else None
        await line.send(
            "ready",
            session_id=line.session.id,
            max_session_seconds=self._cap,
            rejected_tools=[
                {"name": name, "reason": "This workspace cannot run the tool."}
                for name in agent.rejected_tools
            ],
            **variants.nullable(line.world, agent=resolved),
        )
        line.ready = True
        if not early:
            await self._greet()

    async def _greet(self) -> None:
        if greeting := self._line.agent.greeting:
            self._line.session.logbook.greeted = True
            await self._conversation.say(greeting, self._line.clock.now())

    def _next_timer(self) -> tuple[float, Action]:
        line, conversation = self._line, self._conversation
        cut_off = (line.session.ends, partial(line.end, CAP_REASON))
        if not line.ready:
            return cut_off
        timers: list[tuple[float | None, Action]] = [
            (self._warning_due, self._warn),
            cut_off,
            (self._listener.envelopes.due, self._give_up_envelope),
        ]
        if conversation.awaited:  # a user who waits for a tool is not silent
            timers.append((conversation.awaited.due, conversation.cancel_tool))
        else:
            timers += [(hook.due, partial(conversation.fire, hook)) for hook in conversation.hooks]
            timers.append((conversation.idle_due, partial(conversation.say, "Is there anything else?")))
        return min(((due, action) for due, action in timers if due is not None), key=itemgetter(0))

    async def _warn(self, at: float) -> None:
        self._warning_due = None
        left = round(self._line.session.ends - at, 3)
        await self._line.send("session-ending-soon", seconds_remaining=left, reason=CAP_REASON)

    async def _give_up_envelope(self, at: float) -> None:
        self._listener.envelopes.give_up_oldest()
        await self._line.complain(
            f"An envelope was dropped: it was not complete after {envelopes.PATIENCE} s."
        )


async def _first_of(alarm: Awaitable[None], *others: asyncio.Future[Any]) -> None:
    ringing = asyncio.ensure_future(alarm)
    try:
        await asyncio.wait([ringing, *others], return_when=asyncio.FIRST_COMPLETED)
    finally:
        ringing.cancel()
