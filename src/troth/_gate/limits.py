"""What bounds a run: its budget, its deadline, and a server that has stopped answering."""

import threading
from typing import Protocol

from troth._gate.needs import Skip
from troth._gate.transport import now
from troth.history import Exchange
from troth.history._record import SkipReason

USUAL_DEADLINE = 900.0
MAX_ENDLESS = 6  # replies in a row that never came, or never ended
MAX_VAIN_WAITS = 3
SHORT_WAIT = 10.0

OUT_OF_TIME = SkipReason("more time", "--max-time", "SECONDS")


class Reserver(Protocol):
    def reserve(self, calls: int) -> bool: ...


class Budget:
    """The calls that may still spend. One budget serves all workers."""

    def __init__(self, limit: int | None) -> None:
        self.limit = limit
        self.spent = 0
        self._lock = threading.Lock()

    def reserve(self, calls: int) -> bool:
        with self._lock:
            enough = self.limit is None or self.spent + calls <= self.limit
            self.spent += calls if enough else 0
            return enough


class Deadline:
    """Whether the run goes on."""

    def __init__(self, seconds: float | None) -> None:
        self.deadline = now() + (seconds or USUAL_DEADLINE)
        self._stopped = threading.Event()
        self._why = ""
        self._endless = 0
        self.vain_waits = 0

    @property
    def left(self) -> float:
        return 0 if self._stopped.is_set() else max(0, self.deadline - now())

    def stop(self, why: str) -> None:
        self._why = self._why or why
        self._stopped.set()

    def check(self, seconds: float = 0) -> None:
        """Raise unless there is this much time left."""
        if self.left <= seconds:
            raise Skip(self._why or OUT_OF_TIME)

    def patience(self, seconds: float) -> float:
        """Where work does not end, each scenario would otherwise wait for it in full."""
        if self.vain_waits < MAX_VAIN_WAITS:
            return seconds
        return min(seconds, SHORT_WAIT)

    def sleep(self, seconds: float) -> None:
        self.check(seconds)
        self._stopped.wait(seconds)
        self.check()

    def note(self, exchange: Exchange) -> None:
        # Each of these costs the run a whole limit, of time or of bytes.
        endless = exchange.failure in ("timeout", "too-large") and not exchange.streamed
        self._endless = self._endless + 1 if endless else 0
        if self._endless >= MAX_ENDLESS:
            self.stop("the server stopped answering")
