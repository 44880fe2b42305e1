"""Under xdist, a check runs on the first worker that needs it. The others wait for its result."""

import threading
from concurrent.futures import Future
from typing import Any

from troth._xdist.rpc import RpcChannel


class Results:
    """Kept by xdist's controller."""

    def __init__(self) -> None:
        self._results: dict[str, tuple[str, Future[Any]]] = {}  # with the worker that owes each
        self._lock = threading.Lock()

    def serve(self, worker: str, channel: Any) -> None:
        RpcChannel(channel, claim=lambda name: self._claim(worker, name), give=self._give)

    def lose(self, worker: str) -> None:
        """Its checks are not run again, as that would spend their budget twice."""
        for name, (owner, _) in list(self._results.items()):
            if owner == worker:
                self._give(name, f"No result: the worker {worker} died during the check.")

    def _claim(self, worker: str, name: str) -> Any:
        """The result, or None if it is this worker's to work out."""
        with self._lock:
            first = name not in self._results
            _, result = self._results.setdefault(name, (worker, Future()))
        return None if first else result.result()

    def _give(self, name: str, result: Any) -> None:
        with self._lock:
            if not self._results[name][1].done():
                self._results[name][1].set_result(result)
