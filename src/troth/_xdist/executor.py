"""The run's side: start xdist's workers, and hand each task to the one with the least to do."""

import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, Self

import pytest

from troth import __version__
from troth._errors import TrothError
from troth._gate.leftovers import Leftover
from troth._gate.settings import Settings
from troth._gate.transport import now
from troth._json import shorten
from troth._registry import Api
from troth._runner.preflight import SHARED
from troth._runner.worker import RunState, Traffic, concurrency_for
from troth._xdist import remote_worker
from troth._xdist.payload import WorkerPayload
from troth._xdist.rpc import ChannelClosed, RpcChannel
from troth.history._record import Outcome, SkipReason, Task

START_SECONDS = 120
PINGS = 8


class Workers:
    """A pytest session on a thread of its own, with this object as its plug-in."""

    def __init__(self, specs: Sequence[str]) -> None:
        self._specs = specs
        self._rpcs: dict[str, RpcChannel] = {}
        self._channels: list[Any] = []
        self._busy: dict[str, int] = {}
        self._ready: set[str] = set()
        self._wanted = 0
        self._trouble = ""
        self._changed = threading.Condition()
        self._session = threading.Thread(target=self._run_session, daemon=True)
        self._state: RunState | None = None
        self._moved = 0.0  # seconds by which the shared clock has been moved
        self.concurrency = 0

    def __enter__(self) -> Self:
        self._session.start()
        with self._changed:
            self._changed.wait_for(
                lambda: self._trouble or 0 < self._wanted == len(self._ready), START_SECONDS
            )
        trouble = self._trouble or self._trouble_at_start()
        if trouble:
            self.__exit__()
            raise TrothError(f"Cannot start the workers, each of which needs troth installed: {trouble}")
        self._busy = dict.fromkeys(self._rpcs, 0)
        return self

    def __exit__(self, *_: object) -> None:
        for channel in self._channels:
            with suppress(OSError):
                channel.close()
        self._session.join(15)

    @contextmanager
    def executor_factory(self, api: Api, settings: Settings, state: RunState) -> Iterator[Self]:
        self._state = state
        self._moved = 0.0
        payload = WorkerPayload.pack(api, settings, state.salt)
        self.concurrency = concurrency_for(settings) * len(self._rpcs)
        try:
            with ThreadPoolExecutor() as pool:
                list(pool.map(lambda rpc: _begin(rpc, payload), self._rpcs.values()))
            yield self
        finally:
            self._tell_all("end")

    # The executor.

    @property
    def lost(self) -> list[str]:
        return [name for name, rpc in self._rpcs.items() if rpc.down.is_set()]

    def perform(self, task: Task) -> Traffic:
        with self._changed:
            name = min(self._rpcs, key=lambda each: (each in self.lost, self._busy[each]))
            self._busy[name] += 1
        try:
            traffic: Traffic = self._rpcs[name].call("perform", task, self._moved)
        except ChannelClosed:
            return Traffic(Outcome(task, [SkipReason(f"the worker {name} died")]))
        finally:
            with self._changed:
                self._busy[name] -= 1
        for staged in traffic.stagings:
            if staged.action == "clock" and staged.world == SHARED:
                self._moved += staged.asked["seconds"]
        return traffic

    def stop(self, why: str) -> None:
        self._tell_all("stop", why)

    def abandon(self) -> None:
        self._tell_all("abandon")

    # pytest's hooks.

    def pytest_xdist_setupnodes(self, specs: Sequence[object]) -> None:
        self._wanted = len(specs)

    def pytest_configure_node(self, node: Any) -> None:
        name = node.gateway.id
        channel = node.gateway.newchannel()
        node.workerinput[remote_worker.CHANNEL] = channel
        self._channels.append(channel)
        self._rpcs[name] = RpcChannel(
            channel, ready=lambda: self._note(ready=name), reserve=self._reserve, put=self._put
        )

    def pytest_testnodedown(self, node: Any, error: object) -> None:
        self._rpcs[node.gateway.id].hang_up()
        self._note(trouble=f"{node.gateway.id} ended: {error or 'it found no troth'}")

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> bool:
        self._note(trouble=excinfo.exconly())
        return True

    def _trouble_at_start(self) -> str:
        if not 0 < self._wanted == len(self._ready):
            return "they did not answer"
        try:
            others = {rpc.call("version") for rpc in self._rpcs.values()} - {__version__}
        except ChannelClosed:
            return "one died"
        if not others:
            return ""
        return f"one has troth {others.pop()}, and this is {__version__}"

    def _run_session(self) -> None:
        options = [
            "--disable-plugin-autoload",
            f"--config-file={os.devnull}",
            "--noconftest",
            "--assert=plain",
        ]
        options += [
            "-pxdist.plugin",
            "-pno:terminal",
            "-pno:cacheprovider",
            "-pno:faulthandler",
            "--capture=no",
        ]
        options += ["-pno:logging", "-pno:warnings", "--dist=each", "--max-worker-restart=0"]
        try:
            pytest.main(
                [*options, *(f"--tx={spec}" for spec in self._specs), "--pyargs", remote_worker.__name__],
                [self],
            )
        finally:
            self._note(trouble="pytest-xdist ended early")

    def _note(self, ready: str = "", trouble: str = "") -> None:
        with self._changed:
            self._ready |= {ready} - {""}
            self._trouble = self._trouble or shorten(trouble.strip().rpartition("\n")[2], 300)
            self._changed.notify_all()

    def _reserve(self, calls: int) -> bool:
        return self._state is not None and self._state.budget.reserve(calls)

    def _put(self, leftover: Leftover) -> bool:
        return self._state is not None and self._state.leftovers.put(leftover)

    def _tell_all(self, name: str, *arguments: object) -> None:
        for rpc in self._rpcs.values():
            with suppress(ChannelClosed):
                rpc.call(name, *arguments)


def _begin(rpc: RpcChannel, payload: WorkerPayload) -> None:
    """Tell a worker how far its clock is from ours, and how well that is known."""

    def ping() -> tuple[float, float]:
        sent, theirs, back = now(), rpc.call("now"), now()
        return (back - sent) / 2, (sent + back) / 2 - theirs

    with suppress(ChannelClosed):
        clock_uncertainty, offset = min(ping() for _ in range(PINGS))
        rpc.call("begin", payload, offset, clock_uncertainty)
