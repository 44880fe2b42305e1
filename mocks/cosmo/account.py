"""A workspace: its settings, its sessions, and the three kinds of credential that reach them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec

from troth.serving import Account, Call, Credential, RateWindow, Refusal, Resource
from troth.spec import Json

from .session import Session, SessionIndex

WEEK = 7 * 86400
REALTIME_SCOPES = ("realtime:start", "realtime:dial", "realtime:read", "realtime:logs", "realtime:delete")

Provider = Literal["gemini", "openai", "openai_mini", "openai_live", "grok"]
# The document names no model, so only the first id, which the vendor's SDK shows, is known to be real.
DEFAULT_MODELS: dict[str, Provider] = {
    "gemini-live": "gemini",
    "gpt-realtime": "openai",
    "gpt-realtime-mini": "openai_mini",
    "gpt-live": "openai_live",
    "grok-voice": "grok",
}

Count = Annotated[int, msgspec.Meta(ge=0)]
Seconds = Annotated[int, msgspec.Meta(ge=1, le=10**9)]


class Step(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """What the agent does with one user turn."""

    say: str | None = None
    tool: str | None = None
    args: dict[str, Json] | None = None
    hear: str | None = None
    state: dict[str, Json] | None = None


class Settings(msgspec.Struct):
    """What a test can stage in a workspace."""

    scopes: tuple[str, ...] = (*REALTIME_SCOPES, "user_tokens:mint")
    can_import: bool = True
    voice_available: bool = True
    openai_available: bool = True
    websocket_available: bool = True
    unavailable_tools: tuple[str, ...] = ()
    catalog_agents: tuple[str, ...] = ()
    models: dict[str, Provider] = msgspec.field(default_factory=DEFAULT_MODELS.copy)
    responses_models: tuple[str, ...] = ("gpt-5-mini", "gpt-5-nano")
    min_sdk_version: Annotated[str, msgspec.Meta(pattern=r"^[0-9]+(\.[0-9]+)*$", max_length=32)] = "0.4.0"
    max_session_seconds: Seconds = 3600
    join_seconds: Seconds = 120
    concurrent_sessions: Count | None = None
    phone_calls_enabled: bool = True
    weekly_phone_minutes: Count = 100_000
    caller_numbers: tuple[str, ...] = ("+14155550100",)
    audio_consent: bool = True
    transcript_consent: bool = True
    artifact_url_seconds: Seconds = 900
    script: tuple[Step, ...] = ()


class Workspace(Account[Settings]):
    def __init__(self, name: str) -> None:
        super().__init__(name, Settings(catalog_agents=("support-agent", f"{name}-agent")))
        self.sessions: dict[str, Session] = {}
        self.tokens: dict[str, EndUserToken] = {}
        self.dials = RateWindow(WEEK)
        # Each end user's sessions, and under None those of the whole workspace.
        self.indexes: defaultdict[str | None, SessionIndex] = defaultdict(SessionIndex)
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
            self.indexes[owner].add(session)

    def remove(self, session: Session) -> None:
        del self.sessions[session.id]
        self._maybe_active.discard(session)
        for owner in {None, session.end_user}:
            self.indexes[owner].remove(session)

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
        for session in reversed(self.indexes[None].sessions):
            yield Resource("session", session.id, session.status(now))
        for token_id, token in reversed(self.tokens.items()):
            ended = "revoked" if token.revoked else "expired"
            yield Resource("token", token_id, "active" if token.works(now) else ended)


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
        if "realtime:use" not in held:
            return held
        return tuple(dict.fromkeys(held + REALTIME_SCOPES))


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
