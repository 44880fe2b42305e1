"""What the agent does with each turn."""

from collections import deque
from typing import NamedTuple

from troth.serving import RpcResponse, prose
from troth.spec import Json, shorten

from .. import faults
from ..account import Step, Workspace
from ..simulated import QUESTIONS, answer_to
from ..variants import nullable
from . import tools
from .arguments import arguments_for
from .channel import Channel
from .silence import Hook

MAX_ANNOUNCED = 5000  # characters


class Turn(NamedTuple):
    """One that the agent owes."""

    heard: str | None  # None if it answers no turn of the user's
    step: Step
    first: bool = False


class AwaitedTool(NamedTuple):
    request_id: str
    name: str
    due: float
    turn: Turn
    capture_id: str | None = None  # set for the screen locator, and also the id of its tool call


class Conversation:
    def __init__(self, channel: Channel, workspace: Workspace) -> None:
        self.channel = channel
        self.hooks = [Hook(config, channel.clock.now()) for config in channel.agent.hooks]
        self.awaited: AwaitedTool | None = None
        self.idle_due: float | None = None  # when Grok speaks up unasked
        self._workspace = workspace
        self._pending: deque[Turn] = deque()  # they wait while a client tool runs
        self._script: tuple[Step, ...] = ()
        self._steps_taken = 0
        self._user_has_spoken = False
        self._state: dict[str, Json] = {}

    def user_is_speaking(self) -> None:
        self.idle_due = None
        for hook in self.hooks:
            hook.user_spoke(self.channel.clock.now())

    async def user_turn(self, typed: str = "", blocks: int = 0) -> None:
        """A turn that was typed, or else spoken for so many blocks."""
        channel = self.channel
        step = self._next_step()
        text = typed
        if blocks:
            text = channel.random.choice(QUESTIONS) if step.hear is None else step.hear
        channel.session.activity.user(channel.clock.now(), text, blocks, channel.random)
        if blocks:
            await channel.transcribe(text)
        self.user_is_speaking()
        first = not self._user_has_spoken
        self._user_has_spoken = True
        if not first or await self._survives_faults():
            self._pending.append(Turn(text, step, first))
            await self._take_pending_turns()

    async def announce(self, words: str) -> None:
        self.channel.session.activity.read(words)
        self._pending.append(Turn(None, Step(say=shorten(words, MAX_ANNOUNCED))))
        await self._take_pending_turns()

    @property
    def backlog(self) -> int:
        return len(self._pending)

    async def tool_replied(self, response: RpcResponse) -> None:
        awaited = self.awaited
        if awaited is None or awaited.request_id != response.request_id:
            return
        if awaited.capture_id is None:
            report = tools.report_of(awaited.name, response)
            self.channel.session.activity.read(report)
            await self._finish_tool(report, self.channel.clock.now())
        elif not tools.has_captured(response):  # a capture comes as a stream of its own
            await self._finish_tool("The screen could not be captured.", self.channel.clock.now())

    async def screen_captured(self, capture: Json) -> None:
        awaited_id = self.awaited and self.awaited.capture_id
        if awaited_id and isinstance(capture, dict) and capture.get("capture_id") == awaited_id:
            await self._finish_tool(tools.describe_capture(capture), self.channel.clock.now())

    async def cancel_tool(self, at: float) -> None:
        assert self.awaited
        await self.channel.cancel_call(self.awaited.request_id)
        await self._finish_tool(f"I gave up on {self.awaited.name}.", at)

    async def fire(self, hook: Hook, at: float) -> None:
        await self.channel.send("user-speech-timeout", session_id=self.channel.session.id, **hook.fire(at))
        if hook.words:
            await self.say(hook.words, at)
        if hook.action["type"] == "end_call":
            await self.channel.hang_up("silence_timeout", at)

    async def say(self, words: str, at: float, garbled: bool = False) -> None:
        if (idle := self.channel.agent.idle_seconds) is not None:
            self.idle_due = self.channel.clock.now() + idle
        await self.channel.speak(words, at, garbled)

    def _next_step(self) -> Step:
        if self._script != self._workspace.settings.script:
            self._script = self._workspace.settings.script
            self._steps_taken = 0
        self._steps_taken += 1
        if self._steps_taken <= len(self._script):
            return self._script[self._steps_taken - 1]
        return Step()

    async def _survives_faults(self) -> bool:
        """Whether the first turn is still to be answered."""
        channel = self.channel
        session_faults = self.channel.faults
        if faults.RECONNECTING in session_faults:
            await channel.send("reconnecting", **nullable(channel.world, seconds_remaining=None))
        if faults.UNKNOWN_EVENT in session_faults:
            await channel.send("cosmo.not-yet-invented", detail="A client should pass over this.")
        if faults.SOCKET_DROPS in session_faults:
            channel.stop(channel.clock.now(), "error")
            await channel.connection.close(1011)
        elif faults.FATAL_ERROR in session_faults:
            await channel.fail(session_faults[faults.FATAL_ERROR], channel.clock.now())
        elif faults.TURN_ERROR in session_faults:
            await channel.send(
                "error", code=session_faults[faults.TURN_ERROR], message="This turn failed.", fatal=False
            )
        return channel.open and faults.TURN_ERROR not in session_faults

    async def _take_pending_turns(self) -> None:
        channel = self.channel
        while (
            self._pending
            and channel.open
            and not self.awaited
            and channel.session.active(channel.clock.now())
        ):
            # Moving a frozen clock would bring on every other session's timers.
            thinking = 0 if channel.clock.frozen else channel.world.takes(0.01, 0.5)
            await channel.clock.sleep_until(min(channel.clock.now() + thinking, channel.session.ends))
            if channel.session.active(now := channel.clock.now()):
                await self._take(self._pending.popleft(), now)

    async def _take(self, turn: Turn, now: float) -> None:
        channel, heard = self.channel, turn.heard or ""
        if turn.step.state is not None:
            await self._write_state(turn.step.state)
        name = turn.step.tool or tools.named_in(heard, channel.agent.tools)
        if channel.agent.delegates_to_client and turn.heard is not None:
            await channel.send(
                "delegation-created", delegation_id=channel.new_id("delegation"), transcript=heard
            )
            await self._answer(turn, "One moment, I am looking into that.", now)
        elif name is None or name not in channel.agent.tools:
            await self._answer(turn, answer_to(channel.world, heard), now)
        elif channel.agent.tools[name]["kind"] == "client":
            await self._call_client(turn, name, now)
        elif name == "screen_locate" and channel.room:
            await self._capture_screen(turn, name, now)
        else:
            ok, summary = await tools.run_on_server(channel, name)
            leaving = ok and name == "end_call"
            await self._answer(turn, "Goodbye." if leaving else f"I ran {name}. {summary}", now)
            if leaving:
                await channel.hang_up("agent_ended_call", now)

    async def _call_client(self, turn: Turn, name: str, now: float) -> None:
        channel, arguments = self.channel, turn.step.args
        if arguments is None:
            word = prose.terms((turn.heard or "").replace(name, ""))[0]
            arguments = arguments_for(channel.agent.tools[name]["parameters"], word)
        if arguments is None:
            await self._answer(turn, f"I found no arguments that fit {name}.", now)
            return
        request_id = await tools.ask_client(channel, name, arguments)
        self.awaited = AwaitedTool(request_id, name, now + self._tool_timeout, turn)

    async def _capture_screen(self, turn: Turn, name: str, now: float) -> None:
        call_id = await tools.dispatch(self.channel, name)
        request_id = await self.channel.call(
            tools.SCREEN_CAPTURE, {"capture_id": call_id}, tools.TIMEOUT_SECONDS
        )
        self.awaited = AwaitedTool(request_id, name, now + self._tool_timeout, turn, capture_id=call_id)

    @property
    def _tool_timeout(self) -> float:
        if faults.TOOL_CANCELLED in self.channel.faults:
            return 0
        return tools.TIMEOUT_SECONDS

    async def _finish_tool(self, report: str, at: float) -> None:
        assert self.awaited
        awaited, self.awaited = self.awaited, None
        if awaited.capture_id:
            _, summary = await tools.report_result(self.channel, awaited.capture_id, report)
            report = f"I ran {awaited.name}. {summary}"
        await self._answer(awaited.turn, report, at)
        await self._take_pending_turns()

    async def _write_state(self, changes: dict[str, Json]) -> None:
        self._state = self._state | changes
        stage = self._state.get("stage")
        await self.channel.send(
            "cosmo.session-state",
            state=self._state,
            updated_keys=list(changes),
            warnings=[],
            **nullable(self.channel.world, stage=stage if isinstance(stage, str) else None),
        )

    async def _answer(self, turn: Turn, unscripted: str, at: float) -> None:
        words = unscripted if turn.step.say is None else turn.step.say
        for hook in self.hooks:
            hook.restart(at)
        await self.say(words, at, garbled=turn.first and faults.EMPTY_FINAL in self.channel.faults)
