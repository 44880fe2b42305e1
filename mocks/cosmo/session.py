"""A session, and the order in which a workspace keeps its own."""

from bisect import bisect_left, insort
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal

from troth.spec import Json

from .activity import Activity

Outcome = Literal["completed", "error"]

_START = attrgetter("started_at")


@dataclass(eq=False, slots=True)
class Session:
    """Its end is set when it is made, and only a live socket moves that. Status follows from the clock."""

    id: str
    started_at: float
    activity: Activity
    provider: str | None = None
    model: str | None = None
    end_user: str | None = None
    secret: str = ""  # signs its download URLs
    ends: float = 0  # on the world's clock
    ended_at: float = 0  # as reported, which for an import is whatever was sent
    outcome: Outcome = "error"
    settling: float = 0  # seconds from the end until usage, timeline and recordings are there
    keeps_audio: bool = True
    imported_audio: bytes = b""
    usage_lost: bool = False
    reports_tokens: bool = True
    dialed: bool = False
    hang_up: Callable[[], object] | None = None  # set while a socket is open

    def end(self, at: float, outcome: Outcome) -> None:
        self.ends, self.ended_at, self.outcome = at, max(at, self.started_at), outcome

    def active(self, now: float) -> bool:
        return now < self.ends

    def settled(self, now: float) -> bool:
        return now >= self.ends + self.settling

    def status(self, now: float) -> str:
        return "active" if self.active(now) else self.outcome

    def usage_status(self, now: float) -> str:
        if not self.settled(now):
            return "pending"
        lost = self.usage_lost or self.outcome == "error" or self.activity.empty
        return "unavailable" if lost else "recorded"

    def record(self, now: float) -> dict[str, Json]:
        ended = not self.active(now)
        record = {
            "id": self.id,
            "started_at": self.started_at,
            "status": self.status(now),
            "has_resumption_handle": ended and self.provider == "gemini" and self.activity.replies > 0,
        }
        if ended:
            record["ended_at"] = self.ended_at
        if self.provider:
            record["provider"] = self.provider
        return record


class SessionIndex:
    """Sessions, oldest first."""

    def __init__(self) -> None:
        self.sessions: list[Session] = []

    def add(self, session: Session) -> None:
        insort(self.sessions, session, key=_START)

    def remove(self, session: Session) -> None:
        first = bisect_left(self.sessions, session.started_at, key=_START)
        del self.sessions[self.sessions.index(session, first)]

    def page(self, limit: int, before: float | None) -> list[Session]:
        """Newest first."""
        end = len(self.sessions) if before is None else bisect_left(self.sessions, before, key=_START)
        return self.sessions[max(end - limit, 0) : end][::-1]
