"""The transport of the vendor's development server: a plain WebSocket."""

from functools import partial

from troth.serving import Call, Refusal, Reply

from . import faults
from .invitations import Invitations, refuse_if_used
from .live.loop import converse
from .service import mock


@mock.operation("connect_session")
def connect(call: Call, _: None) -> Reply:
    invitation = call.world.shared(Invitations).get(call.path["session_id"].lower())
    if invitation is None:
        raise Refusal(404, "session_not_found")
    offered = (call.header("Sec-WebSocket-Protocol") or "").split(",")
    if invitation.subprotocol not in [each.strip() for each in offered]:
        raise mock.usual_refusal(call, 401)
    require_upgrade(call)
    refuse_if_used(call, invitation)
    session_faults = invitation.faults | faults.of_session(call)
    return Reply.socket(
        partial(converse, call.world, invitation, session_faults), invitation.subprotocol or ""
    )


def socket_base(call: Call) -> str:
    return "ws" + call.base_url.removeprefix("http")


def require_upgrade(call: Call) -> None:
    if (call.header("Upgrade") or "").lower() != "websocket":
        raise Refusal(400, "upgrade_required", "This route takes a WebSocket handshake.")
