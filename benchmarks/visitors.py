"""The soak's traffic on one world of each API. A visitor keeps its own books, from what it asked for."""

import asyncio
from abc import ABC, abstractmethod
from datetime import datetime
from typing import ClassVar

import aiohttp

from benchmarks.callers import GIVES_UP, HARMLESS, Caller
from troth._json import Json, decode_json
from troth.history._sse import parse_events

PROMPT = "Should we move our billing service from SQLite to Postgres?"


class Visitor(ABC):
    idle: ClassVar[tuple[str, str, int]]  # a request that changes nothing: its method, path and status

    def __init__(self, caller: Caller) -> None:
        self.caller = caller
        self.chance = caller.chance
        self.spent = 0

    @abstractmethod
    async def open(self) -> None:
        """Stage the account."""

    @abstractmethod
    async def visit(self) -> None:
        """One piece of work, from its start to its end or to a mishap."""

    @abstractmethod
    async def audit(self) -> None:
        """Hold the mock's books against ours, once all work has ended."""

    @abstractmethod
    async def hold(self) -> None:
        """Keep a reply open for as long as the mock lets us."""

    async def stage(self, **settings: Json) -> Json:
        return (await self.caller.ask("PATCH", "/_troth/accounts/test", json=settings))["settings"]


class Mumo(Visitor):
    idle = ("GET", "/api/models", 200)
    CREATE = "/api/deliberation"
    BODY: ClassVar[dict[str, str]] = {"prompt": PROMPT}
    MARKUP = 1.2

    async def open(self) -> None:
        # Go to the start of a month, so that no monthly grant falls into the books.
        grant = (await self.caller.ask("GET", "/api/credit"))["buckets"]["free"]["resets_at"]
        now = (await self.caller.ask("GET", "/_troth/clock"))["now"]
        wait = datetime.fromisoformat(grant) - datetime.fromisoformat(now)
        await self.caller.ask("POST", "/_troth/clock", json={"seconds": max(wait.total_seconds(), 0) + 1})
        self.opening, self.sessions = await self._balance(), 1
        first = await self.caller.ask("POST", f"{self.CREATE}?wait=true", 201, json=self.BODY)
        self.price = first["total_cost_usd"] * self.MARKUP
        self.spent = 1

    async def visit(self) -> None:
        caller = self.caller
        keyed = {"Idempotency-Key": f"{self.chance.getrandbits(64):x}"}
        fails = self.chance.random() < 0.2
        if not fails and self.chance.random() < 0.5:
            taken = await caller.mishap(self.CREATE, json=self.BODY, headers=keyed)
            if self.chance.random() < 0.5:  # or else it is sent again, and must be paid for once
                if taken:
                    self.sessions += 1
                    self.spent += 1
                return
        fault = "round-fails" if fails else ""
        ack = await caller.ask("POST", self.CREATE, 202, fault, json=self.BODY, headers=keyed)
        self.sessions += 1
        if not fails:
            self.spent += 1
        status = "failed" if fails else "ready"
        await caller.ask("GET", ack["progress_url"])
        await caller.poll(f"/api/sessions/{ack['session_id']}", lambda session: session["status"] == status)

    async def audit(self) -> None:
        listed = (await self.caller.ask("GET", "/api/sessions"))["total"]
        assert listed == self.sessions, f"mumo lists {listed} sessions, not {self.sessions}"
        taken, owed = self.opening - await self._balance(), self.spent * self.price
        # Each charge is rounded to a millionth of a dollar.
        assert abs(taken - owed) <= self.spent * 1e-6, f"mumo took ${taken}, not ${owed}"

    async def hold(self) -> None:
        await self.caller.ask("POST", f"{self.CREATE}?wait=true", fault="round-slow", json=self.BODY)

    async def _balance(self) -> float:
        return float((await self.caller.ask("GET", "/api/credit"))["effective_balance_usd"])


class AskTone(Visitor):
    idle = ("GET", "/synthesize", 405)
    OPENING, WHOLE = 100_000, 9
    PRICES: ClassVar = {"model-fails": 7, "synthesizer-fails": 8, "all-models-fail": 0}

    async def open(self) -> None:
        await self.stage(subscription_credits=self.OPENING, rate_limit=100_000)

    async def visit(self) -> None:
        caller = self.caller
        streamed = self.chance.random() < 0.7
        body = {"prompt": PROMPT, "stream": streamed}
        if self.chance.random() < 0.3:
            taken = await caller.mishap("/synthesize", json=body)
            self.spent += taken * self.WHOLE
            return
        fault = self.chance.choice([*HARMLESS, *(self.PRICES if streamed else ())])
        price = self.PRICES.get(fault, self.WHOLE)
        self.spent += price
        caller.counts["streams"] += streamed
        async with caller.request("POST", "/synthesize", fault, json=body) as reply:
            assert reply.status == 200, f"asktone [{fault}] answered {reply.status}"
            if streamed and self.chance.random() < 0.3:
                caller.counts["dropped clients"] += 1
                return
            content = await reply.read()
        result = decode_json(dict(parse_events(content))["done"] if streamed else content)
        assert result["creditsCharged"] == price, result

    async def audit(self) -> None:
        taken = self.OPENING - (await self.stage())["subscription_credits"]
        assert taken == self.spent, f"asktone took {taken} credits, not {self.spent}"

    async def hold(self) -> None:
        await self.caller.ask(
            "POST", "/synthesize", 200, "model-hangs", json={"prompt": PROMPT, "stream": True}
        )


class MyCouncil(Visitor):
    idle = ("GET", "/api/v1/balance", 200)
    OPENING = 100_000
    DEBATE = "/api/v1/debate"
    FORM: ClassVar[dict[str, str]] = {"content": PROMPT, "config": "{}"}

    async def open(self) -> None:
        await self.stage(questions_remaining=self.OPENING)

    async def visit(self) -> None:
        caller = self.caller
        if self.chance.random() < 0.3:
            if await caller.mishap(self.DEBATE, data=self.FORM):
                self.spent += 1
            return
        fault = self.chance.choice([*HARMLESS, "job-fails", "job-fails-early"])
        form = aiohttp.FormData(self.FORM)
        if self.chance.random() < 0.3:
            form.add_field("files", PROMPT.encode() * 200, filename="notes.txt")
        job = await caller.ask("POST", self.DEBATE, 200, fault, data=form)
        if fault != "job-fails-early":
            self.spent += 1
        status = "failed" if fault.startswith("job-fails") else "complete"
        await caller.poll(f"/api/v1/jobs/{job['job_id']}", lambda seen: seen["status"] == status)

    async def audit(self) -> None:
        taken = self.OPENING - (await self.caller.ask("GET", "/api/v1/balance"))["questions_remaining"]
        assert taken == self.spent, f"mycouncil took {taken} rounds, not {self.spent}"

    async def hold(self) -> None:
        await self.caller.ask("POST", self.DEBATE, fault=GIVES_UP, data=self.FORM)


class Cosmo(Visitor):
    """It has no money. Its books are its sessions, and the turns in each."""

    idle = ("GET", "/api/v1/external/sessions", 200)
    SESSIONS = "/api/v1/external/sessions"
    START = "/api/v1/external/realtime/session/ws-start"
    CONFIG: ClassVar = {"type": "session-config", "sdk": {"name": "soak", "version": "1.0"}}

    async def open(self) -> None:
        self.turns: dict[str, int] = {}
        self.unjoined = 0

    async def visit(self) -> None:
        caller = self.caller
        if self.chance.random() < 0.2:
            taken = await caller.mishap(self.START, json=self.CONFIG)
            self.unjoined += taken
            return
        name, socket = await self._join(self.chance.choice(["", "", "reconnecting", "unknown-event"]))
        self.turns[name] = self.chance.randint(1, 3)
        for _ in range(self.turns[name]):
            await socket.send_json({"type": "send-text", "content": PROMPT})
            while (frame := await socket.receive()).type is aiohttp.WSMsgType.BINARY or (
                frame.json()["type"] != "turn-complete"
            ):
                pass
            await asyncio.sleep(0.3)
        if self.chance.random() < 0.3:
            caller.counts["dropped clients"] += 1
            socket._response.close()  # with no closing handshake
        elif self.chance.random() < 0.3:
            await caller.ask("DELETE", f"{self.SESSIONS}/{name}", 204)
            del self.turns[name]
        else:
            await socket.send_json({"type": "end"})
        async for _ in socket:
            pass

    async def audit(self) -> None:
        listed: list[Json] = []
        cursor = ""
        while page := await self.caller.ask("GET", self.SESSIONS + cursor):
            listed += page
            cursor = f"?before_started_at={page[-1]['started_at']}"
        assert len(listed) == len(self.turns) + self.unjoined, f"cosmo lists {len(listed)} sessions"
        for name, turns in self.turns.items():
            path = f"{self.SESSIONS}/{name}/usage"
            usage = await self.caller.poll(path, lambda seen: seen["usage_status"] == "recorded")
            assert (usage["status"], usage["turn_count"]) == ("completed", turns), usage

    async def hold(self) -> None:
        _, socket = await self._join("")
        async for _ in socket:
            pass

    async def _join(self, fault: str) -> tuple[str, aiohttp.ClientWebSocketResponse]:
        self.caller.counts["sockets"] += 1
        start = await self.caller.ask("POST", self.START, 200, fault, json=self.CONFIG)
        socket = await self.caller.session.ws_connect(start["ws_url"], protocols=[start["ws_subprotocol"]])
        return start["session_id"], socket


VISITORS: dict[str, type[Visitor]] = {
    "mumo": Mumo,
    "asktone": AskTone,
    "mycouncil": MyCouncil,
    "cosmo": Cosmo,
}
