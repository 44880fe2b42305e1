"""A sliding rate window."""

from collections import deque


class RateWindow:
    """The calls of the last so many `seconds`, for a rate limit. Ask `wait` first, and then `count`."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._calls: deque[float] = deque()

    def wait(self, now: float, limit: int) -> float:
        """Seconds until one more call fits under the limit: zero if it fits now."""
        if self.used(now) < limit:
            return 0.0
        return self._calls[-limit] + self._seconds - now if limit > 0 else self._seconds

    def used(self, now: float) -> int:
        """How many calls are in the window."""
        while self._calls and self._calls[0] + self._seconds <= now:
            self._calls.popleft()
        return len(self._calls)

    def count(self, now: float) -> None:
        """Add a call."""
        self._calls.append(now)
