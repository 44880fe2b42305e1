"""Mixed traffic on all four mocks, with faults and dropped clients. Fails on anything left or lost."""

import asyncio
import signal
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import aiohttp
import click

from benchmarks.callers import Caller
from benchmarks.processes import Served, serving
from benchmarks.visitors import VISITORS, Visitor

CLIENTS = 8  # at once, on each mock
PAUSE = 0.1  # seconds between a client's visits
WORLD_SECONDS = 10
MAX_GROWTH = 1.05  # of the peak of memory, from the first half of the run to the second
VARIANTS: tuple[list[str], ...] = ([], ["gzip", "odd-frames"], ["slow-replies", "extra-fields", "base-path"])


class Soak:
    def __init__(self, api: str, mock: Served, tasks_file: Path) -> None:
        self.api = api
        self.mock = mock
        self.tasks_file = tasks_file
        self.chance = Random(api)
        self.counts: Counter[str] = Counter()
        self.megabytes: list[float] = []

    async def run(self, seconds: float) -> None:
        await asyncio.sleep(1)  # the first request's connection is closing
        at_rest, ends, variants = await self._in_use(), time.monotonic() + seconds, cycle(VARIANTS)
        while time.monotonic() < ends:
            async with self._root() as root, self._holding(root) as held:
                await self._live_a_world(root, next(variants))
                await root.ask("DELETE", held, 204)
            await self._until_at_rest(at_rest)
            self.megabytes.append(self.mock.megabytes)

    async def stop(self) -> float:
        """Seconds from SIGTERM to the exit, with replies open."""
        async with self._root() as root, self._holding(root):
            start = time.monotonic()
            self.mock.process.terminate()
            status = await asyncio.to_thread(self.mock.process.wait, 30)
            assert status == 0, f"{self.api} exited with {status}"
            return time.monotonic() - start

    async def _live_a_world(self, root: Caller, variants: list[str]) -> None:
        world, visitor = await self._new_world(root, seed=self.counts["worlds"], variants=variants)
        await visitor.open()
        ends = time.monotonic() + WORLD_SECONDS

        async def client() -> None:
            while time.monotonic() < ends:
                await visitor.visit()
                await root.ask(*visitor.idle)  # the root world lives through the whole run
                await asyncio.sleep(PAUSE)

        await asyncio.gather(*(client() for _ in range(CLIENTS)))
        await visitor.caller.ask("POST", "/_troth/clock", json={"seconds": 3600})
        await visitor.audit()
        await root.ask("DELETE", world, 204)

    async def _new_world(self, root: Caller, **conditions: object) -> tuple[str, Visitor]:
        self.counts["worlds"] += 1
        made = await root.ask("POST", "/_troth/worlds", 201, json=conditions)
        visitor = VISITORS[self.api](replace(root, url=root.url + made["path"]))
        return f"/_troth/worlds/{made['id']}", visitor

    @asynccontextmanager
    async def _root(self) -> AsyncIterator[Caller]:
        async with aiohttp.ClientSession() as session:
            anonymous = Caller(session, f"http://127.0.0.1:{self.mock.port}", "", self.chance, self.counts)
            yield replace(anonymous, key=(await anonymous.ask("GET", "/_troth/"))["world"]["keys"]["key"])

    @asynccontextmanager
    async def _holding(self, root: Caller) -> AsyncIterator[str]:
        """A world with open replies. The block must make the mock hang up on them."""
        world, visitor = await self._new_world(root, pace="real")

        async def hold() -> None:
            with suppress(aiohttp.ClientError):
                await visitor.hold()

        holds = asyncio.gather(*(hold() for _ in range(CLIENTS)))
        await visitor.caller.poll(
            "/_troth/journal?brief=true",
            lambda journal: sum(entry["ended"] is None for entry in journal["entries"]) == CLIENTS,
        )
        yield world
        await asyncio.wait_for(holds, 5)

    async def _in_use(self) -> dict[str, int]:
        self.tasks_file.write_text("")
        self.mock.process.send_signal(signal.SIGUSR1)
        async with asyncio.timeout(30):
            while not (tasks := self.tasks_file.read_text()):
                await asyncio.sleep(0.05)
        return {"tasks": int(tasks), "files and sockets": self.mock.process.num_fds()}

    async def _until_at_rest(self, at_rest: dict[str, int]) -> None:
        deadline = time.monotonic() + 5
        while (in_use := await self._in_use()) != at_rest:
            assert time.monotonic() < deadline, f"{self.api} holds {in_use} with no client, not {at_rest}"


async def _soak(soaks: list[Soak], seconds: float) -> list[float]:
    await asyncio.gather(*(soak.run(seconds) for soak in soaks))
    return [await soak.stop() for soak in soaks]


@click.command(help=__doc__)
@click.option("--minutes", type=click.FloatRange(min=1), default=10, show_default=True)
def main(minutes: float) -> None:
    with TemporaryDirectory() as scratch, ExitStack() as stack:
        log, soaks = Path(scratch, "log"), []
        errors = stack.enter_context(log.open("ab"))
        stack.callback(lambda: click.echo(log.read_text(), nl=False, err=True))
        for api in VISITORS:
            tasks = Path(scratch, api)
            command = [sys.executable, "-m", "benchmarks.watched", str(tasks), "mock", api, "--quiet"]
            soaks.append(Soak(api, stack.enter_context(serving(command, "/_troth/clock", errors)), tasks))
        stops = asyncio.run(_soak(soaks, minutes * 60))
        failures = ["a mock logged an error"] if log.read_text() else []
    for soak, stop in zip(soaks, stops, strict=True):
        half = len(soak.megabytes) // 2
        early = max(soak.megabytes[:half])
        late = max(soak.megabytes[half:])
        counts = ", ".join(f"{count:,} {what}" for what, count in soak.counts.items() if count)
        click.echo(f"{soak.api}: {counts}; {early:.1f} MB, then {late:.1f} MB; stopped in {stop:.2f} s")
        failures += [f"{soak.api} grew"] if late > early * MAX_GROWTH else []
        failures += [f"{soak.api} was slow to stop"] if stop > 1 else []
    if failures:
        raise click.ClickException("; ".join(failures))


if __name__ == "__main__":
    main()
