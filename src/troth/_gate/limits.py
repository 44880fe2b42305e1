"""What bounds a run: its budget, its deadline, and a server that has stopped answering."""

import threading
from typing import Protocol

from troth._gate.needs import Unmet
from troth._gate.transport import now
from troth.history import Exchange
from troth.history._record import Gap

USUAL_DEADLINE = 900.0
MOST_ENDLESS = 6  # replies in a row that never came, or never ended
MOST_VAIN_WAITS = 3
SHORT_WAIT = 10.0

OUT_OF_TIME = Gap("more time", "--max-time", "SECONDS")


class Budget(Protocol):
    def reserve(self, calls: int) -> bool: ...


class Purse:
    """The calls that may still spend. One purse serves all workers."""

    def __init__(self, limit: int | None) -> None:
        self.limit = limit
        self.spent = 0
        self._lock = threading.Lock()

    def reserve(self, calls: int) -> bool:
        with self._lock:
            enough = self.limit is None or self.spent + calls <= self.limit
            self.spent += calls if enough else 0
            return enough


class Pulse:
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
            raise Unmet(self._why or OUT_OF_TIME)

    def patience(self, seconds: float) -> float:
        """Where work does not end, each scenario would otherwise wait for it in full."""
        return seconds if self.vain_waits < MOST_VAIN_WAITS else min(seconds, SHORT_WAIT)

    def sleep(self, seconds: float) -> None:
        self.check(seconds)
        self._stopped.wait(seconds)
        self.check()

    def note(self, exchange: Exchange) -> None:
        # Each of these costs the run a whole limit, of time or of bytes.
        endless = exchange.failure in ("timeout", "too-large") and not exchange.streamed
        self._endless = self._endless + 1 if endless else 0
        if self._endless >= MOST_ENDLESS:
            self.stop("the server stopped answering")
