"""A workspace, its sessions, and the three kinds of credential that reach them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from troth.serving import Account, Call, Credential, RateWindow, Refusal, Resource

from .session import Session, Shelf
from .settings import REALTIME_SCOPES, Settings

WEEK = 7 * 86400


class Workspace(Account[Settings]):
    def __init__(self, name: str) -> None:
        super().__init__(name, Settings(catalog_agents=("support-agent", f"{name}-agent")))
        self.sessions: dict[str, Session] = {}
        self.tokens: dict[str, EndUserToken] = {}
        self.dials = RateWindow(WEEK)
        # Each end user's sessions, and under None those of the whole workspace.
        self.shelves: defaultdict[str | None, Shelf] = defaultdict(Shelf)
        self._maybe_active: set[Session] = set()
        self._last_start = 0.0

    def next_start(self, now: float) -> float:
        """No two starts share a time, even on a frozen clock, since that time is the list's only cursor."""
        self._last_start = max(now, self._last_start + 1e-6)
        return self._last_start

    def add(self, session: Session) -> None:
        self.sessions[session.id] = session
        self._maybe_active.add(session)
        for owner in {None, session.end_user}:
            self.shelves[owner].add(session)

    def remove(self, session: Session) -> None:
        del self.sessions[session.id]
        self._maybe_active.discard(session)
        for owner in {None, session.end_user}:
            self.shelves[owner].remove(session)

    def count_active(self, now: float) -> int:
        self._maybe_active = {session for session in self._maybe_active if session.active(now)}
        return len(self._maybe_active)

    def session(self, call: Call) -> Session:
        """The session in the call's path, if the caller may see it."""
        session = self.sessions.get(call.path["session_id"].lower())
        if session is None or caller(call).end_user not in (None, session.end_user):
            raise Refusal(404, "session_not_found")
        return session

    def resources(self, now: float) -> Iterator[Resource]:
        for session in reversed(self.shelves[None].sessions):
            yield Resource("session", session.id, session.status(now))
        for token_id, token in reversed(self.tokens.items()):
            state = "active" if token.works(now) else "revoked" if token.revoked else "expired"
            yield Resource("token", token_id, state)


@dataclass(eq=False)
class Caller(Credential):
    account: Workspace
    end_user: str | None = None
    granted: tuple[str, ...] = ()

    @property
    def scopes(self) -> tuple[str, ...]:
        return self.granted


class ApiKey(Caller):
    @property
    def scopes(self) -> tuple[str, ...]:
        held = self.account.settings.scopes
        return tuple(dict.fromkeys(held + REALTIME_SCOPES)) if "realtime:use" in held else held


class EndUserToken(Caller):
    """Minted with an API key, and confined to one end user's sessions."""


class AccessToken(Caller):
    """Acts as a member of the workspace. Only this can import."""

    @property
    def scopes(self) -> tuple[str, ...]:
        importing = ("recordings:write",) if self.account.settings.can_import else ()
        return ("realtime:read", *importing)


def caller(call: Call) -> Caller:
    assert isinstance(call.credential, Caller)
    return call.credential
