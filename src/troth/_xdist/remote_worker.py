"""What runs on an xdist worker: one pytest item, which performs tasks until it is dismissed."""

import signal
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from troth import __version__
from troth._gate.leftovers import Leftover
from troth._gate.transport import now
from troth._runner.worker import RunState, Traffic, local_worker
from troth._xdist.payload import WorkerPayload
from troth._xdist.rpc import ChannelClosed, RpcChannel
from troth.history._record import Task

CHANNEL = "troth_worker"


class RemoteWorker:
    def __init__(self, channel: Any) -> None:
        self._open = ExitStack()
        self.rpc = RpcChannel(
            channel,
            version=lambda: __version__,
            now=now,
            begin=self.begin,
            perform=self.perform,
            stop=lambda why: self._worker.stop(why),
            abandon=lambda: self._worker.abandon(),
            end=self._open.close,
        )

    def begin(self, payload: WorkerPayload, offset: float, clock_uncertainty: float) -> None:
        api, settings = payload.unpack(Path(self._open.enter_context(TemporaryDirectory(prefix="troth-"))))
        self._worker = self._open.enter_context(
            local_worker(api, settings, RunState(self, self, payload.salt))
        )
        self._worker.shared.offset, self._worker.shared.clock_uncertainty = offset, clock_uncertainty

    def perform(self, task: Task, clock_advance: float) -> Traffic:
        self._worker.shared.clock_advance = self._worker.shared.clock_advance_sent = clock_advance
        return self._worker.perform(task)

    def reserve(self, calls: int) -> bool:
        return self._ask("reserve", calls)

    def put(self, leftover: Leftover) -> bool:
        return self._ask("put", leftover)

    def _ask(self, name: str, argument: object) -> bool:
        try:
            return bool(self.rpc.call(name, argument))
        except ChannelClosed:
            return False

    def serve(self) -> None:
        with self._open:
            self.rpc.call("ready")
            self.rpc.down.wait()


def test_worker(pytestconfig: Any) -> None:
    # These reach a whole process group. The run tells its workers to stop, so that they clean up.
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    RemoteWorker(pytestconfig.workerinput[CHANNEL]).serve()
