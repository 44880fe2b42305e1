"""What a start leaves for the client that will join its session, over either transport."""

from collections import deque
from dataclasses import dataclass

from troth.serving import Call, Refusal

from .account import Workspace
from .agent import Agent
from .refusals import typed_refusal
from .session import Session


@dataclass(slots=True)
class Invitation:
    workspace: Workspace
    session: Session
    start: float
    cap: int
    faults: dict[str, str]
    agent: Agent | None  # None once the invitation is used
    subprotocol: str | None = None  # the credential, if the session is on a WebSocket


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
        if invitation.subprotocol:
            self[invitation.session.id] = invitation


def refuse_if_used(call: Call, invitation: Invitation) -> None:
    if invitation.session.id not in invitation.workspace.sessions:
        raise Refusal(404, "session_not_found")
    if not invitation.session.active(call.now):
        raise typed_refusal(call, "session_not_live")
    if invitation.agent is None:
        raise typed_refusal(call, "session_already_joined")
