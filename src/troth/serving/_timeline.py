"""A resource's whole life, fixed when it is made, so that its state follows from the clock."""

from bisect import bisect_right
from typing import Generic, Self, TypeVar

T = TypeVar("T")


class Timeline(Generic[T]):
    """States in order, each with the moment at which it begins. Reading it changes nothing.

    `Timeline(now, "queued").then(2, "running").then(30, "done").at(now + 5)` is `"running"`.
    """

    def __init__(self, start: float, state: T) -> None:
        self._moments = [start]
        self._states = [state]

    def then(self, seconds: float, state: T) -> Self:
        """Add the state that begins this long after the last one began."""
        self._moments.append(self.end + seconds)
        self._states.append(state)
        return self

    @property
    def start(self) -> float:
        """When the first state begins."""
        return self._moments[0]

    @property
    def end(self) -> float:
        """When the last state begins."""
        return self._moments[-1]

    def step(self, now: float) -> int:
        """How many changes of state have happened."""
        return bisect_right(self._moments, now, 1) - 1

    def at(self, now: float) -> T:
        """The state at a moment."""
        return self._states[bisect_right(self._moments, now, 1) - 1]

    def start_of(self, state: T) -> float:
        """When a state begins. Raises ValueError if it never does."""
        return self._moments[self._states.index(state)]
