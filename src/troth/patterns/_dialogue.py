"""The messages of a socket or a room, as events that can be looked up by kind."""

from bisect import bisect_right
from dataclasses import dataclass, field

from troth._json import Json
from troth.checking import Exchange, Finding, equal, get_path, holds


@dataclass(eq=False)
class Event:
    """One message of a `Dialogue`.

    Attributes:
        place: Its index in the dialogue. Two events may have the same time, but never the same place.
        at: When it was sent or received.
        kind: What it is looked up by, such as its `type`.
        json: Its content.
        chunked: Whether it was put together from several messages.
    """

    place: int
    at: float
    kind: str
    json: Json
    chunked: bool = False

    def get(self, path: str) -> Json:
        """The value at a dotted path, or None if it is not there."""
        return get_path(self.json, path)


@dataclass(eq=False)
class Dialogue:
    """What both sides sent over one connection. Subclass it to add what your protocol means.

    Attributes:
        exchange: The connection.
        start: The request that made its session, if there is one and the history has it.
        events: In order. They must all be there before the first is looked up.
    """

    exchange: Exchange
    start: Exchange | None = None
    events: list[Event] = field(default_factory=list)
    _by_kinds: dict[tuple[str, ...], list[Event]] = field(default_factory=dict, init=False, repr=False)

    @property
    def faults(self) -> set[str]:
        """The faults that were asked for with the start or with the handshake."""
        return {*self.exchange.faults, *(self.start.faults if self.start else ())}

    def all(self, *kinds: str) -> list[Event]:
        """The events of these kinds, in order."""
        if kinds not in self._by_kinds:
            self._by_kinds[kinds] = [each for each in self.events if each.kind in kinds]
        return self._by_kinds[kinds]

    def first(self, *kinds: str, after: Event | None = None) -> Event | None:
        """The first event of these kinds, or the first `after` another event."""
        events = self.all(*kinds)
        index = bisect_right(events, after.place, key=lambda each: each.place) if after else 0
        return events[index] if index < len(events) else None

    def between(self, start: Event | None, end: Event | None) -> list[Event]:
        """The events from one up to another, which is left out. None stands for either end of them all."""
        return self.events[start.place if start else None : end.place if end else None]

    def holds(self, condition: object, expected: str, actual: Json, cause: str = "") -> Finding:
        """As `troth.checking.holds`, with the connection and its start as evidence."""
        return holds(condition, expected, actual, self.exchange, self.start, cause=cause)

    def equal(self, what: str, actual: Json, expected: Json) -> Finding:
        """As `troth.checking.equal`, with the connection and its start as evidence."""
        return equal(what, actual, expected, self.exchange, self.start)
