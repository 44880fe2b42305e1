"""Starting a session, for either transport."""

from collections import deque
from dataclasses import dataclass

from troth._json import Json
from troth.serving import Call, Reply

from . import faults, livekit
from .account import Workspace, caller
from .activity import Logbook
from .agent import Agent, resolve
from .refusals import typed
from .service import mock
from .session import Session
from .simulated import play

_TIMINGS = {
    "version_check_ms": 0,
    "project_check_ms": 0,
    "provider_resolve_ms": 0,
    "resolve_ms": 9,
    "db_insert_ms": 4,
    "mint_tokens_ms": 1,
    "dispatch_ms": 0,
    "total_ms": 15,
}


@dataclass(slots=True)
class Invitation:
    """What a socket needs of its start."""

    workspace: Workspace
    session: Session
    subprotocol: str
    start: float
    cap: int
    faults: dict[str, str]
    agent: Agent | None  # None once the invitation is used


class Invitations(dict[str, Invitation]):
    """By session id. A socket's handshake names no workspace."""

    def __init__(self) -> None:
        self._waiting: deque[Invitation] = deque()

    def add(self, invitation: Invitation) -> None:
        # An agent's config can be large, so that of a session which nobody joined is let go.
        while self._waiting and not (
            self._waiting[0].agent and self._waiting[0].session.active(invitation.start)
        ):
            self._waiting.popleft().agent = None
        self._waiting.append(invitation)
        self[invitation.session.id] = invitation


@mock.operation("start_realtime_session")
def start(call: Call, workspace: Workspace) -> Reply:
    agent = resolve(call, workspace.settings)
    session = open_session(call, workspace, agent)
    if call.faults.keys() & {faults.SESSION_PLAYS, faults.SESSION_SILENT, faults.SESSION_FAILS}:
        length = min(call.world.takes(1, 30), cap_of(call, workspace))
        session.end(call.now + length, "error" if faults.SESSION_FAILS in call.faults else "completed")
    if faults.SESSION_PLAYS in call.faults:
        play(call.world, session, call.now, call.world.chance(session.id), agent.greeting, agent.audible)
    return Reply(200, {"session_id": session.id, **livekit.room(call), "timings": _TIMINGS.copy()})


@mock.operation("ws_start")
def ws_start(call: Call, workspace: Workspace) -> Reply:
    staged = faults.of_socket(call)
    agent = resolve(call, workspace.settings)
    session = open_session(call, workspace, agent)
    subprotocol = call.world.hex()
    call.world.shared(Invitations).add(
        Invitation(workspace, session, subprotocol, call.now, cap_of(call, workspace), staged, agent)
    )
    url = f"{livekit.socket_base(call)}/api/v1/external/realtime/session/{session.id}/connect"
    return Reply(200, {"session_id": session.id, "ws_url": url, "ws_subprotocol": subprotocol})


def open_session(call: Call, workspace: Workspace, agent: Agent) -> Session:
    check_room(call, workspace)
    settings, options, world = workspace.settings, call.body.get("session", {}), call.world
    started_at = workspace.next_start(call.now)
    session = Session(
        world.uuid(),
        started_at,
        Logbook(started_at, keeps(options, "store_transcript", settings.transcript_consent)),
        agent.provider,
        agent.model,
        end_user=caller(call).end_user,
        secret=world.hex(),
        settling=world.takes(0.4, 3),
        keeps_audio=keeps(options, "store_audio", settings.audio_consent),
        usage_lost=faults.USAGE_LOST in call.faults,
        reports_tokens=faults.TOKENS_UNREPORTED not in call.faults,
    )
    session.logbook.read(agent.instructions)
    session.end(call.now + min(settings.join_seconds, cap_of(call, workspace)), "error")  # unless joined
    workspace.add(session)
    return session


def check_room(call: Call, workspace: Workspace) -> None:
    if not workspace.settings.voice_available:
        raise typed(call, "voice_disabled")
    limit = workspace.settings.concurrent_sessions
    if limit is not None and (active := workspace.count_active(call.now)) >= limit:
        raise typed(call, "concurrent_session_limit", limit=limit, active=active)


def cap_of(call: Call, workspace: Workspace) -> int:
    own = workspace.settings.max_session_seconds
    return min(own, int(call.body.get("session", {}).get("max_session_seconds", own)))


def keeps(options: Json, flag: str, consent: bool) -> bool:
    return consent and bool(options.get(flag, options.get("store_recording", True)))
