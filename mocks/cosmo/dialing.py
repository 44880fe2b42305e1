"""Dialling out of a session. The mock calls nobody."""

from troth.serving import Call, Reply

from .account import Workspace
from .refusals import typed_refusal
from .service import DIAL, mock


@mock.operation(DIAL)
def dial(call: Call, workspace: Workspace) -> Reply:
    session = workspace.session(call)
    settings = workspace.settings
    if not session.active(call.now):
        raise typed_refusal(call, "session_not_live")
    if not settings.phone_calls_enabled:
        raise typed_refusal(call, "phone_calls_disabled")
    if call.body.get("caller_number") not in (None, *settings.caller_numbers):
        raise typed_refusal(call, "caller_number_not_available")
    if workspace.dials.used(call.now) >= settings.weekly_phone_minutes:
        raise typed_refusal(call, "minute_limit_exceeded")
    if session.dialed:
        raise typed_refusal(call, "session_already_dialed")
    session.dialed = True
    workspace.dials.count(call.now)
    return Reply(200, {"dial_id": call.world.uuid()})
