"""Where a server can send its callbacks during one task."""

import secrets
import time
from collections.abc import Callable
from ipaddress import ip_address
from queue import SimpleQueue
from types import TracebackType
from typing import Self
from urllib.parse import urlsplit

from aiohttp import web

from troth._gate.destinations import Destination
from troth._gate.gate import Gate
from troth._gate.needs import Skip
from troth.history import Exchange
from troth.history._headers import fold_headers
from troth.spec import Request

MAX_KEPT = 200


class Receiver:
    """A URL on the loopback interface that answers 200 to anything. `Run.receive` opens one.

    What it has received enters the history when the task ends, as exchanges that belong to no operation.

    Attributes:
        url: What to give the server. Anything may be added to it, and nothing can guess it.
        count: How many requests have come so far.
    """

    def __init__(self, gate: Gate, destination: Destination, keep: Callable[[Exchange], None]) -> None:
        # Elsewhere, the same address would lead a server to some service of its own.
        if not _is_loopback(urlsplit(destination.url).hostname or ""):
            raise Skip(
                "a server on this machine, since callbacks are received on the loopback interface only"
            )
        self._gate = gate
        self._destination = destination
        self._keep = keep
        self._path = f"/troth/{secrets.token_hex(8)}"
        self._received: SimpleQueue[Exchange] = SimpleQueue()
        self.count = 0
        self._runner = gate.transport.background.run(self._listen())
        self.host = f"127.0.0.1:{self._runner.addresses[0][1]}"
        self.url = f"http://{self.host}{self._path}"

    def wait(self, seconds: float) -> None:
        """Let real time pass, as a callback needs even where a clock can be moved."""
        self._gate.deadline.check(seconds)
        time.sleep(seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._gate.transport.background.run(self._runner.cleanup())
        while not self._received.empty():
            exchange = self._destination.recorder.record(self._received.get(), routed=False)
            exchange.world = self._destination.name
            self._keep(exchange)

    async def _listen(self) -> web.ServerRunner:
        runner = web.ServerRunner(web.Server(self._answer, access_log=None), shutdown_timeout=0.5)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        return runner

    async def _answer(self, incoming: web.BaseRequest) -> web.Response:
        if not incoming.path.startswith(self._path):
            return web.Response(status=404)
        started, body = self._destination.earliest(), await incoming.read()  # which refuses over a megabyte
        if self.count < MAX_KEPT:
            path, _, query = incoming.raw_path.partition("?")
            request = Request(incoming.method, path, query, fold_headers(incoming.headers.items()), body)
            url, ended = f"http://{self.host}{incoming.raw_path}", self._destination.latest()
            self._received.put(
                Exchange(url=url, request=request, started=started, ended=ended, status=200, body=b"")
            )
            self.count += 1
        return web.Response()


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
