"""Starting commands and servers, and reading what they cost."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from typing import IO, NamedTuple

import psutil

from troth._json import Json, decode_json_or_none, encode_json

TROTH = str(Path(sys.executable).with_name("troth"))
KEY = "Bearer mmo_live_test"
# Without cached bytecode, every start would also pay for compiling.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


class Cost(NamedTuple):
    cpu: float  # seconds, with those of the processes that it started
    wall: float
    megabytes: float  # at the peak


def cost(command: Sequence[str | Path]) -> Cost:
    start = time.monotonic()
    with subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{command} failed"
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - start, usage.ru_maxrss * 1024 / 1e6)


def median_cost(command: Sequence[str | Path], runs: int) -> Cost:
    return Cost(*map(median, zip(*(cost(command) for _ in range(runs)), strict=True)))


class Served:
    def __init__(self, process: psutil.Process, port: int) -> None:
        self.process = process
        self.port = port

    @property
    def cpu(self) -> float:
        family = [self.process, *self.process.children(recursive=True)]
        return sum(sum(each.cpu_times()[:2]) for each in family)

    @property
    def megabytes(self) -> float:
        return self.process.memory_info().rss / 1e6

    def ask(self, method: str, path: str, body: Json = None, refused: bool = False) -> Json:
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            headers = {"Authorization": KEY, "Content-Type": "application/json"}
            connection.request(method, path, None if body is None else encode_json(body), headers)
            reply = connection.getresponse()
            assert reply.status // 100 == (4 if refused else 2), f"{method} {path} answered {reply.status}"
            return decode_json_or_none(reply.read())
        finally:
            connection.close()


@contextmanager
def serving(
    command: Sequence[str | Path], probe: str = "/api/health", errors: IO[bytes] | None = None
) -> Iterator[Served]:
    """A server, from its first reply on. The usual probe is mumo's."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    whole = [*command, "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(whole, env=ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=errors) as process:
        try:
            served, deadline = Served(psutil.Process(process.pid), port), time.monotonic() + 60
            while not _answers(served, probe):
                assert process.poll() is None and time.monotonic() < deadline, f"{command[0]} did not start"
                time.sleep(0.02)
            yield served
        finally:
            process.terminate()


def _answers(served: Served, probe: str) -> bool:
    with suppress(ConnectionError):
        served.ask("GET", probe)
        return True
    return False
