"""A live session: its opening, and then the wait for the next frame or timer."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from operator import itemgetter
from typing import Any

from troth.serving import Connection, Room, World

from .. import audio, faults, variants
from ..invitations import Invitation
from . import envelopes
from .channel import Channel
from .conversation import Conversation
from .listener import Listener

CAP_REASON = "max_session_duration"
WARNING_SECONDS = 30
MAX_WAITING_TURNS = 100

Action = Callable[[float], Awaitable[None]]


async def converse(
    world: World,
    invitation: Invitation,
    session_faults: dict[str, str],
    connection: Connection,
    room: Room | None = None,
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
    channel = Channel(world, connection, room, session, agent, session_faults)
    deleted = asyncio.Event()
    session.hang_up = deleted.set
    session.end(
        invitation.start + invitation.cap, "error" if faults.NEVER_READY in session_faults else "completed"
    )
    try:
        await _SessionLoop(channel, invitation).run(deleted)
    except Exception:
        channel.stop(channel.clock.now(), "error")
        raise
    finally:
        channel.stop(channel.clock.now(), "completed")
        session.hang_up = None


class _SessionLoop:
    def __init__(self, channel: Channel, invitation: Invitation) -> None:
        self._channel = channel
        self._cap = invitation.cap
        self._conversation = Conversation(channel, invitation.workspace)
        self._listener = Listener(self._conversation)
        warning = channel.session.ends - min(WARNING_SECONDS, invitation.cap / 2)
        self._warning_due: float | None = max(warning, channel.clock.now())

    async def run(self, deleted: asyncio.Event) -> None:
        channel = self._channel
        await self._open()
        arrival = asyncio.create_task(channel.receive())
        deletion = asyncio.create_task(deleted.wait())
        try:
            while channel.open:
                due, action = self._next_timer()
                # Timers come first: a frame that follows a jump of the clock must find them fired.
                if deleted.is_set():
                    await channel.end("session_deleted", channel.clock.now())
                elif due <= channel.clock.now():
                    await action(due)
                elif channel.session.activity.full or self._conversation.backlog > MAX_WAITING_TURNS:
                    await channel.end("session_too_large", channel.clock.now())
                elif not arrival.done():
                    await _first_of(channel.clock.sleep_until(due), arrival, deletion)
                elif (frame := arrival.result()) is None:
                    return
                else:
                    if channel.ready:
                        await self._listener.receive(frame)
                    arrival = asyncio.create_task(channel.receive())
        finally:
            arrival.cancel()
            deletion.cancel()

    async def _open(self) -> None:
        channel, agent = self._channel, self._channel.agent
        if not channel.room:
            await channel.send(
                "ws-audio-format",
                input_sample_rate_hz=audio.INPUT_RATE,
                output_sample_rate_hz=audio.OUTPUT_RATE,
                num_channels=1,
            )
        if faults.HANDSHAKE_FAILS in channel.faults:
            await channel.fail(channel.faults[faults.HANDSHAKE_FAILS], channel.clock.now())
        if not channel.open or faults.NEVER_READY in channel.faults:
            return
        early = channel.world.has_variant(variants.GREETING_BEFORE_READY)
        if early:
            await self._greet()
        resolved = {"name": agent.catalog_name, "tools": list(agent.tools)} if agent.catalog_name else None
        await channel.announce_ready(
            session_id=channel.session.id,
            max_session_seconds=self._cap,
            rejected_tools=[
                {"name": name, "reason": "This workspace cannot run the tool."}
                for name in agent.rejected_tools
            ],
            **variants.nullable(channel.world, agent=resolved),
        )
        if not early:
            await self._greet()

    async def _greet(self) -> None:
        if greeting := self._channel.agent.greeting:
            self._channel.session.activity.greeted = True
            await self._conversation.say(greeting, self._channel.clock.now())

    def _next_timer(self) -> tuple[float, Action]:
        channel = self._channel
        conversation = self._conversation
        cut_off = (channel.session.ends, partial(channel.end, CAP_REASON))
        if not channel.ready:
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
        left = round(self._channel.session.ends - at, 3)
        await self._channel.send("session-ending-soon", seconds_remaining=left, reason=CAP_REASON)

    async def _give_up_envelope(self, at: float) -> None:
        self._listener.envelopes.give_up_oldest()
        await self._channel.reject_message(
            f"An envelope was dropped: it was not complete after {envelopes.TIMEOUT_SECONDS} s."
        )


async def _first_of(alarm: Awaitable[None], *others: asyncio.Future[Any]) -> None:
    timer = asyncio.ensure_future(alarm)
    try:
        await asyncio.wait([timer, *others], return_when=asyncio.FIRST_COMPLETED)
    finally:
        timer.cancel()
