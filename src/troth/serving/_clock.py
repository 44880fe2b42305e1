"""A world's time: the wall clock plus an offset, or frozen. It never runs backwards."""

import asyncio
import time
from contextlib import suppress
from datetime import UTC, datetime

from troth._errors import TrothError

# Far more than any documented span, and far less than would carry a date past the year 9999.
MAX_SECONDS_AHEAD = 100 * 365 * 86400


def iso(moment: float) -> str:
    """A moment as ISO 8601 in UTC, to the millisecond."""
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Clock:
    """A world's time. It runs with the wall clock unless it is `frozen`, and `advance` moves it ahead."""

    def __init__(self, frozen: bool = False) -> None:
        self.frozen = frozen
        self._origin = time.time()
        self._origin_tick = time.perf_counter()
        self._ahead = 0.0
        self._sleepers: dict[asyncio.Event, asyncio.AbstractEventLoop] = {}

    def now(self) -> float:
        """Seconds since the epoch."""
        passed = 0.0 if self.frozen else time.perf_counter() - self._origin_tick
        return self._origin + passed + self._ahead

    def lived(self) -> float:
        """The time for a client, which can wait by sleeping even while this clock is frozen."""
        return self._origin + time.perf_counter() - self._origin_tick + self._ahead

    def advance(self, seconds: float) -> None:
        """Jump forward, from any thread."""
        if not 0 <= seconds <= MAX_SECONDS_AHEAD - self._ahead:
            raise TrothError(f"The clock cannot move by {seconds} s: it goes forward only, up to 100 years.")
        self._ahead += seconds
        for moved, loop in list(self._sleepers.items()):
            loop.call_soon_threadsafe(moved.set)

    async def sleep_until(self, moment: float) -> None:
        """Wait for a timer. On a frozen clock it fires only when somebody moves the clock."""
        moved = asyncio.Event()
        self._sleepers[moved] = asyncio.get_running_loop()
        try:
            while (left := moment - self.now()) > 0:
                with suppress(TimeoutError):
                    async with asyncio.timeout(None if self.frozen else left):
                        await moved.wait()
                moved.clear()
        finally:
            del self._sleepers[moved]

    async def work_until(self, moment: float) -> None:
        """Wait for work that a client is blocked on. A frozen clock jumps there, since that client cannot."""
        while self.frozen and (left := moment - self.now()) > 0:
            self.advance(max(left, 1e-6))  # a smaller step would be lost to rounding
        await self.sleep_until(moment)
