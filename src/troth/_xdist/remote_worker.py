"""What runs on an xdist worker: one pytest item, which performs tasks until it is dismissed."""

import signal
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from troth import __version__
from troth._gate.transport import now
from troth._runner.worker import Traffic, local_worker
from troth._xdist.payload import Parcel
from troth._xdist.rpc import Line, LineDown
from troth.history._record import Task

CHANNEL = "troth_shift"


class Shift:
    def __init__(self, channel: Any) -> None:
        self._open = ExitStack()
        self.line = Line(
            channel,
            version=lambda: __version__,
            now=now,
            begin=self.begin,
            perform=self.perform,
            stop=lambda why: self._worker.stop(why),
            abandon=lambda: self._worker.abandon(),
            end=self._open.close,
        )

    def begin(self, parcel: Parcel, offset: float, doubt: float) -> None:
        api, settings = parcel.unpack(Path(self._open.enter_context(TemporaryDirectory(prefix="troth-"))))
        self._worker = self._open.enter_context(local_worker(api, settings, self, parcel.salt))
        self._worker.shared.offset, self._worker.shared.doubt = offset, doubt

    def perform(self, task: Task, moved: float) -> Traffic:
        self._worker.shared.moved = self._worker.shared.moving = moved
        return self._worker.perform(task)

    def reserve(self, calls: int) -> bool:
        try:
            return bool(self.line.call("reserve", calls))
        except LineDown:
            return False

    def serve(self) -> None:
        with self._open:
            self.line.call("ready")
            self.line.down.wait()


def test_shift(pytestconfig: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the run tells its workers to stop, so that they clean up
    Shift(pytestconfig.workerinput[CHANNEL]).serve()
