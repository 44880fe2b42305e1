"""Dialling out of a session. The mock calls nobody."""

from troth.serving import Call, Reply

from .account import Workspace
from .refusals import typed
from .service import DIAL, mock


@mock.operation(DIAL)
def dial(call: Call, workspace: Workspace) -> Reply:
    session, settings = workspace.session(call), workspace.settings
    if not session.active(call.now):
        raise typed(call, "session_not_live")
    if not settings.phone_calls_enabled:
        raise typed(call, "phone_calls_disabled")
    if call.body.get("caller_number") not in (None, *settings.caller_numbers):
        raise typed(call, "caller_number_not_available")
    if workspace.dials.used(call.now) >= settings.weekly_phone_minutes:
        raise typed(call, "minute_limit_exceeded")
    if session.dialed:
        raise typed(call, "session_already_dialed")
    session.dialed = True
    workspace.dials.count(call.now)
    return Reply(200, {"dial_id": call.world.uuid()})
