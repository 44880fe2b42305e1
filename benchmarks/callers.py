"""A client of one world, with the ways in which a request can go wrong."""

import asyncio
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from typing import Any

import aiohttp
from yarl import URL

from troth._json import Json, decode_json_or_none

FAULT = "X-Troth-Fault"
GIVES_UP = "delay=3600"  # and the client leaves after three seconds
# After each of these the client has no reply, and yet the request took effect.
LOST = ("reset-after-commit", "stream-cut", GIVES_UP)
# And after these it did not.
HALF_SENT = "half-sent"
UNDONE = ("reset", "status-401", "status-500", HALF_SENT)
HARMLESS = ("", "", "", "", "split-frames", "delay=0.1")


@dataclass
class Caller:
    session: aiohttp.ClientSession
    url: str
    key: str
    chance: Random
    counts: Counter[str]

    def request(self, method: str, path: str, fault: str = "", **options: Any) -> Any:
        self.counts["requests"] += 1
        if fault:
            self.counts["with a fault"] += 1
        headers = {"Authorization": f"Bearer {self.key}", FAULT: fault} | options.pop("headers", {})
        return self.session.request(method, self.url + path, headers=headers, **options)

    async def ask(self, method: str, path: str, status: int = 200, fault: str = "", **options: Any) -> Json:
        async with self.request(method, path, fault, **options) as reply:
            body = await reply.read()
        assert reply.status == status, f"{method} {path} [{fault}] answered {reply.status}: {body!r}"
        return decode_json_or_none(body)

    async def poll(self, path: str, done: Callable[[Json], object]) -> Json:
        async with asyncio.timeout(60):
            while not done(seen := await self.ask("GET", path, fault=self.chance.choice(HARMLESS))):
                await asyncio.sleep(0.4)
        return seen

    async def mishap(self, path: str, **options: Any) -> bool:
        """Send a POST that gets no good reply. Says whether it must have taken effect."""
        fault = self.chance.choice(LOST + UNDONE)
        if fault == HALF_SENT:
            await self._send_half(path)
        elif fault.startswith("status-"):
            await self.ask("POST", path, int(fault[-3:]), fault, **options)
        else:
            timeout = aiohttp.ClientTimeout()
            if fault == GIVES_UP:
                self.counts["dropped clients"] += 1
                timeout = aiohttp.ClientTimeout(sock_read=3)
            with suppress(aiohttp.ClientError):
                async with self.request("POST", path, fault, timeout=timeout, **options) as reply:
                    await reply.read()
                raise AssertionError(f"POST {path} got a whole reply under {fault}")
        return fault in LOST

    async def _send_half(self, path: str) -> None:
        self.counts["dropped clients"] += 1
        url = URL(self.url + path)
        _, writer = await asyncio.open_connection(url.host, url.port)
        head = f"POST {url.path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {self.key}\r\n"
        writer.write(f"{head}Content-Length: 99\r\n\r\n{{".encode())
        await asyncio.sleep(0.05)
        writer.transport.abort()
