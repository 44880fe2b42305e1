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
from troth._gate.limits import Purse
from troth._gate.settings import Settings
from troth._gate.transport import now
from troth._json import shorten
from troth._registry import Api
from troth._runner.worker import SHARED, Traffic, lanes_for
from troth._xdist import remote_worker as shift
from troth._xdist.payload import Parcel
from troth._xdist.rpc import Line, LineDown
from troth.history._record import Gap, Outcome, Task

START_SECONDS = 120
PINGS = 8


class Workers:
    """A pytest session on a thread of its own, with this object as its plug-in."""

    def __init__(self, specs: Sequence[str]) -> None:
        self._specs = specs
        self._lines: dict[str, Line] = {}
        self._channels: list[Any] = []
        self._busy: dict[str, int] = {}
        self._ready: set[str] = set()
        self._wanted = 0
        self._trouble = ""
        self._changed = threading.Condition()
        self._session = threading.Thread(target=self._run_session, daemon=True)
        self._purse, self._moved = Purse(0), 0.0
        self.lanes = 0

    def __enter__(self) -> Self:
        self._session.start()
        with self._changed:
            self._changed.wait_for(
                lambda: self._trouble or 0 < self._wanted == len(self._ready), START_SECONDS
            )
            trouble = self._trouble or ("" if len(self._ready) == self._wanted > 0 else "they did not answer")
        try:
            if not trouble and (
                others := {line.call("version") for line in self._lines.values()} - {__version__}
            ):
                trouble = f"one has troth {others.pop()}, and this is {__version__}"
        except LineDown:
            trouble = "one died"
        if trouble:
            self.__exit__()
            raise TrothError(f"Cannot start the workers, each of which needs troth installed: {trouble}")
        self._busy = dict.fromkeys(self._lines, 0)
        return self

    def __exit__(self, *_: object) -> None:
        for channel in self._channels:
            with suppress(OSError):
                channel.close()
        self._session.join(15)

    @contextmanager
    def hire(self, api: Api, settings: Settings, purse: Purse, salt: bytes) -> Iterator[Self]:
        self._purse, self._moved = purse, 0.0
        parcel = Parcel.pack(api, settings, salt)
        self.lanes = lanes_for(settings) * len(self._lines)
        try:
            with ThreadPoolExecutor() as pool:
                list(pool.map(lambda line: _begin(line, parcel), self._lines.values()))
            yield self
        finally:
            self._tell_all("end")

    # The crew.

    @property
    def lost(self) -> list[str]:
        return [name for name, line in self._lines.items() if line.down.is_set()]

    def perform(self, task: Task) -> Traffic:
        with self._changed:
            name = min(self._lines, key=lambda each: (each in self.lost, self._busy[each]))
            self._busy[name] += 1
        try:
            traffic: Traffic = self._lines[name].call("perform", task, self._moved)
        except LineDown:
            return Traffic(Outcome(task, [Gap(f"the worker {name} died")]))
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
        name, channel = node.gateway.id, node.gateway.newchannel()
        node.workerinput[shift.CHANNEL] = channel
        self._channels.append(channel)
        self._lines[name] = Line(channel, ready=lambda: self._note(ready=name), reserve=self._reserve)

    def pytest_testnodedown(self, node: Any, error: object) -> None:
        self._lines[node.gateway.id].hang_up()
        self._note(trouble=f"{node.gateway.id} ended: {error or 'it found no troth'}")

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> bool:
        self._note(trouble=excinfo.exconly())
        return True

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
                [*options, *(f"--tx={spec}" for spec in self._specs), "--pyargs", shift.__name__], [self]
            )
        finally:
            self._note(trouble="pytest-xdist ended early")

    def _note(self, ready: str = "", trouble: str = "") -> None:
        with self._changed:
            self._ready |= {ready} - {""}
            self._trouble = self._trouble or shorten(trouble.strip().rpartition("\n")[2], 300)
            self._changed.notify_all()

    def _reserve(self, calls: int) -> bool:
        return self._purse.reserve(calls)

    def _tell_all(self, name: str, *arguments: object) -> None:
        for line in self._lines.values():
            with suppress(LineDown):
                line.call(name, *arguments)


def _begin(line: Line, parcel: Parcel) -> None:
    """Tell a worker how far its clock is from ours, and how well that is known."""

    def ping() -> tuple[float, float]:
        sent, theirs, back = now(), line.call("now"), now()
        return (back - sent) / 2, (sent + back) / 2 - theirs

    with suppress(LineDown):
        doubt, offset = min(ping() for _ in range(PINGS))
        line.call("begin", parcel, offset, doubt)
