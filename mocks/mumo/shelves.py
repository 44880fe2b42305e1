"""An account's sessions, filed by status so that a page costs the same however many there are."""

import heapq
from bisect import bisect_left
from collections.abc import Collection, Sequence

from .sessions import Session


class SessionIndex:
    def __init__(self, streaming: Collection[str]) -> None:
        """`streaming` holds the statuses that the filter of that name lists."""
        self.by_id: dict[str, Session] = {}
        self.in_order: list[Session] = []
        self._statuses = {"ready": ("ready",), "streaming": streaming}
        self._places: dict[str, list[int]] = {name: [] for name in self._statuses}
        self._moves: list[tuple[float, int]] = []

    def add(self, session: Session) -> None:
        self.by_id[session.id] = session
        self.in_order.append(session)

    def follow(self, session: Session) -> None:
        """Note when the status of a session will change, now that it has a new round."""
        round = session.rounds[-1]
        self._catch_up(round.start)
        self._file(session, round.start)
        ages = [round.script.status.end]
        if "processing" not in self._statuses["streaming"]:
            ages.append(round.script.answered)
        for age in ages:
            if age:  # what happens at once has just been filed
                heapq.heappush(self._moves, (round.due(age), session.place))

    def places(self, status: str | None, now: float) -> Sequence[int]:
        """Where the sessions that pass a filter stand in `in_order`."""
        if status is None:
            return range(len(self.in_order))
        self._catch_up(now)
        return self._places[status]

    def _catch_up(self, now: float) -> None:
        while self._moves and self._moves[0][0] < now:
            self._file(self.in_order[heapq.heappop(self._moves)[1]], now)

    def _file(self, session: Session, now: float) -> None:
        status = session.status(now)
        for name, places in self._places.items():
            is_newest = not places or places[-1] < session.place
            at = len(places) if is_newest else bisect_left(places, session.place)
            present = at < len(places) and places[at] == session.place
            if status not in self._statuses[name]:
                if present:
                    del places[at]
            elif not present:
                places.insert(at, session.place)
