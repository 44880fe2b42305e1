"""What the agent does with each turn."""

from collections import deque
from typing import NamedTuple

from troth._json import Json, shorten
from troth.serving import prose

from .. import faults
from ..account import Workspace
from ..settings import Step
from ..simulated import QUESTIONS, answer_to
from ..variants import nullable
from . import tools
from .arguments import arguments_for
from .channel import Line
from .silence import Hook

MOST_ANNOUNCED = 5000  # characters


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


class Conversation:
    def __init__(self, line: Line, workspace: Workspace) -> None:
        self.line = line
        self.hooks = [Hook(config, line.clock.now()) for config in line.agent.hooks]
        self.awaited: AwaitedTool | None = None
        self.idle_due: float | None = None  # when Grok speaks up unasked
        self._workspace = workspace
        self._owed: deque[Turn] = deque()  # they wait while a client tool runs
        self._script: tuple[Step, ...] = ()
        self._steps_taken = 0
        self._user_has_spoken = False
        self._state: dict[str, Json] = {}

    def user_is_speaking(self) -> None:
        self.idle_due = None
        for hook in self.hooks:
            hook.user_spoke(self.line.clock.now())

    async def user_turn(self, typed: str = "", beats: int = 0) -> None:
        """A turn that was typed, or else spoken for so many beats."""
        line, step, text = self.line, self._next_step(), typed
        if beats:
            text = line.chance.choice(QUESTIONS) if step.hear is None else step.hear
        line.session.logbook.user(line.clock.now(), text, beats, line.chance)
        if beats:
            await line.transcribe(text)
        self.user_is_speaking()
        first, self._user_has_spoken = not self._user_has_spoken, True
        if not first or await self._survives_faults():
            self._owed.append(Turn(text, step, first))
            await self._catch_up()

    async def announce(self, words: str) -> None:
        self.line.session.logbook.read(words)
        self._owed.append(Turn(None, Step(say=shorten(words, MOST_ANNOUNCED))))
        await self._catch_up()

    @property
    def backlog(self) -> int:
        return len(self._owed)

    async def tool_replied(self, response: Json) -> None:
        if self.awaited and self.awaited.request_id == response["request_id"]:
            awaited, self.awaited = self.awaited, None
            report = tools.report_of(awaited.name, response)
            self.line.session.logbook.read(report)
            await self._answer(awaited.turn, report, self.line.clock.now())
            await self._catch_up()

    async def cancel_tool(self, at: float) -> None:
        assert self.awaited
        awaited, self.awaited = self.awaited, None
        await self.line.send("rpc-cancel", request_id=awaited.request_id)
        await self._answer(awaited.turn, f"I gave up on {awaited.name}.", at)
        await self._catch_up()

    async def fire(self, hook: Hook, at: float) -> None:
        await self.line.send("user-speech-timeout", session_id=self.line.session.id, **hook.fire(at))
        if hook.words:
            await self.say(hook.words, at)
        if hook.action["type"] == "end_call":
            await self.line.end("silence_timeout", at)

    async def say(self, words: str, at: float, garbled: bool = False) -> None:
        if (idle := self.line.agent.idle_seconds) is not None:
            self.idle_due = self.line.clock.now() + idle
        await self.line.speak(words, at, garbled)

    def _next_step(self) -> Step:
        if self._script != self._workspace.settings.script:
            self._script, self._steps_taken = self._workspace.settings.script, 0
        self._steps_taken += 1
        return self._script[self._steps_taken - 1] if self._steps_taken <= len(self._script) else Step()

    async def _survives_faults(self) -> bool:
        """Whether the first turn is still to be answered."""
        line, staged = self.line, self.line.faults
        if faults.RECONNECTING in staged:
            await line.send("reconnecting", **nullable(line.world, seconds_remaining=None))
        if faults.UNKNOWN_EVENT in staged:
            await line.send("cosmo.not-yet-invented", detail="A client should pass over this.")
        if faults.SOCKET_DROPS in staged:
            line.stop(line.clock.now(), "error")
            await line.connection.close(1011)
        elif faults.FATAL_ERROR in staged:
            await line.fail(staged[faults.FATAL_ERROR], line.clock.now())
        elif faults.TURN_ERROR in staged:
            await line.send("error", code=staged[faults.TURN_ERROR], message="This turn failed.", fatal=False)
        return line.open and faults.TURN_ERROR not in staged

    async def _catch_up(self) -> None:
        line = self.line
        while self._owed and line.open and not self.awaited and line.session.active(line.clock.now()):
            # Moving a frozen clock would bring on every other session's timers.
            thinking = 0 if line.clock.frozen else line.world.takes(0.01, 0.5)
            await line.clock.sleep_until(min(line.clock.now() + thinking, line.session.ends))
            if line.session.active(now := line.clock.now()):
                await self._take(self._owed.popleft(), now)

    async def _take(self, turn: Turn, now: float) -> None:
        line, heard = self.line, turn.heard or ""
        if turn.step.state is not None:
            await self._write_state(turn.step.state)
        name = turn.step.tool or tools.named_in(heard, line.agent.tools)
        if line.agent.delegates_to_client and turn.heard is not None:
            await line.send("delegation-created", delegation_id=line.new_id("delegation"), transcript=heard)
            await self._answer(turn, "One moment, I am looking into that.", now)
        elif name is None or name not in line.agent.tools:
            await self._answer(turn, answer_to(line.world, heard), now)
        elif line.agent.tools[name]["kind"] == "client":
            await self._call_client(turn, name, now)
        else:
            ok, summary = await tools.run_on_server(line, name)
            leaving = ok and name == "end_call"
            await self._answer(turn, "Goodbye." if leaving else f"I ran {name}. {summary}", now)
            if leaving:
                await line.end("agent_ended_call", now)

    async def _call_client(self, turn: Turn, name: str, now: float) -> None:
        line, arguments = self.line, turn.step.args
        if arguments is None:
            word = prose.terms((turn.heard or "").replace(name, ""))[0]
            arguments = arguments_for(line.agent.tools[name]["parameters"], word)
        if arguments is None:
            await self._answer(turn, f"I found no arguments that fit {name}.", now)
            return
        patience = 0 if faults.TOOL_CANCELLED in line.faults else tools.PATIENCE
        self.awaited = AwaitedTool(await tools.ask_client(line, name, arguments), name, now + patience, turn)

    async def _write_state(self, changes: dict[str, Json]) -> None:
        self._state = self._state | changes
        stage = self._state.get("stage")
        await self.line.send(
            "cosmo.session-state",
            state=self._state,
            updated_keys=list(changes),
            warnings=[],
            **nullable(self.line.world, stage=stage if isinstance(stage, str) else None),
        )

    async def _answer(self, turn: Turn, unscripted: str, at: float) -> None:
        words = unscripted if turn.step.say is None else turn.step.say
        for hook in self.hooks:
            hook.restart(at)
        await self.say(words, at, garbled=turn.first and faults.EMPTY_FINAL in self.line.faults)
