"""Starting a session, for either transport."""

from troth.serving import Call, Reply
from troth.spec import Json

from . import faults, rooms
from .account import Workspace, caller
from .activity import Activity
from .agent import Agent, resolve
from .invitations import Invitation, Invitations
from .refusals import typed_refusal
from .service import mock
from .session import Session
from .simulated import play
from .websocket import socket_base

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


@mock.operation("start_realtime_session")
def start(call: Call, workspace: Workspace) -> Reply:
    prepared = rooms.prepared_room(call)
    invitation = _invite(call, workspace)
    if call.faults.keys() & {faults.SESSION_PLAYS, faults.SESSION_SILENT, faults.SESSION_FAILS}:
        _simulate(call, invitation)
    room = rooms.dispatch(call, invitation, prepared)
    return Reply(200, {"session_id": invitation.session.id, **room, "timings": _TIMINGS.copy()})


@mock.operation("ws_start")
def ws_start(call: Call, workspace: Workspace) -> Reply:
    invitation = _invite(call, workspace, subprotocol=call.world.hex())
    session_id = invitation.session.id
    url = f"{socket_base(call)}/api/v1/external/realtime/session/{session_id}/connect"
    return Reply(200, {"session_id": session_id, "ws_url": url, "ws_subprotocol": invitation.subprotocol})


def _invite(call: Call, workspace: Workspace, subprotocol: str | None = None) -> Invitation:
    session_faults = faults.of_session(call)
    agent = resolve(call, workspace.settings)
    session = open_session(call, workspace, agent)
    invitation = Invitation(
        workspace, session, call.now, cap_of(call, workspace), session_faults, agent, subprotocol
    )
    call.world.shared(Invitations).add(invitation)
    return invitation


def _simulate(call: Call, invitation: Invitation) -> None:
    """A simulated caller takes the client's place."""
    session, agent = invitation.session, invitation.agent
    assert agent
    invitation.agent = None
    length = min(call.world.takes(1, 30), invitation.cap)
    session.end(call.now + length, "error" if faults.SESSION_FAILS in call.faults else "completed")
    if faults.SESSION_PLAYS in call.faults:
        play(call.world, session, call.now, call.world.chance(session.id), agent.greeting, agent.audible)


def open_session(call: Call, workspace: Workspace, agent: Agent) -> Session:
    check_capacity(call, workspace)
    settings = workspace.settings
    options = call.body.get("session", {})
    world = call.world
    started_at = workspace.next_start(call.now)
    session = Session(
        world.uuid(),
        started_at,
        Activity(started_at, keeps(options, "store_transcript", settings.transcript_consent)),
        agent.provider,
        agent.model,
        end_user=caller(call).end_user,
        secret=world.hex(),
        settling=world.takes(0.4, 3),
        keeps_audio=keeps(options, "store_audio", settings.audio_consent),
        usage_lost=faults.USAGE_LOST in call.faults,
        reports_tokens=faults.TOKENS_UNREPORTED not in call.faults,
    )
    session.activity.read(agent.instructions)
    session.end(call.now + min(settings.join_seconds, cap_of(call, workspace)), "error")  # unless joined
    workspace.add(session)
    return session


def check_capacity(call: Call, workspace: Workspace) -> None:
    if not workspace.settings.voice_available:
        raise typed_refusal(call, "voice_disabled")
    limit = workspace.settings.concurrent_sessions
    if limit is not None and (active := workspace.count_active(call.now)) >= limit:
        raise typed_refusal(call, "concurrent_session_limit", limit=limit, active=active)


def cap_of(call: Call, workspace: Workspace) -> int:
    own = workspace.settings.max_session_seconds
    return min(own, int(call.body.get("session", {}).get("max_session_seconds", own)))


def keeps(options: Json, flag: str, consent: bool) -> bool:
    return consent and bool(options.get(flag, options.get("store_recording", True)))
