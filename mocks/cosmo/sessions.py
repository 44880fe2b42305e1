"""Reading sessions back, and deleting them."""

from troth.serving import Call, Reply

from . import usage as summary
from .account import Workspace, caller
from .service import mock
from .starting import Invitations
from .variants import OLDEST_FIRST

DEFAULT_PAGE = 20


@mock.operation("get_realtime_capabilities")
def capabilities(call: Call, workspace: Workspace) -> Reply:
    return Reply(200, {"openai_provider_available": workspace.settings.openai_available})


@mock.operation("list_sessions")
def list_sessions(call: Call, workspace: Workspace) -> Reply:
    shelf = workspace.shelves[caller(call).end_user]
    page = shelf.page(int(call.query.get("limit", DEFAULT_PAGE)), call.query.get("before_started_at"))
    if call.world.has_variant(OLDEST_FIRST):
        page.reverse()
    return Reply(200, [session.record(call.now) for session in page])


@mock.operation("get_session")
def get_session(call: Call, workspace: Workspace) -> Reply:
    return Reply(200, workspace.session(call).record(call.now))


@mock.operation("get_session_transcript")
def get_transcript(call: Call, workspace: Workspace) -> Reply:
    session = workspace.session(call)
    lines = session.logbook.lines
    if session.active(call.now):  # a simulated caller's lines are written ahead of their time
        lines = [line for line in lines if line["ts"] <= max(call.now, session.started_at)]
    return Reply(200, [line.copy() for line in lines])


@mock.operation("get_session_usage")
def get_usage(call: Call, workspace: Workspace) -> Reply:
    return Reply(200, summary.usage(workspace.session(call), call.now))


@mock.operation("get_session_timeline")
def get_timeline(call: Call, workspace: Workspace) -> Reply:
    return Reply(200, summary.timeline(call.world, workspace.session(call), call.now))


@mock.operation("delete_session")
def delete_session(call: Call, workspace: Workspace) -> Reply:
    session = workspace.session(call)
    workspace.remove(session)
    call.world.shared(Invitations).pop(session.id, None)
    if session.hang_up:
        session.hang_up()
    return Reply(204)
