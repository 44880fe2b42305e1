"""Which operations take an idempotency key."""

from troth._gate.identifiers import structure_of
from troth._inference import Confidence
from troth._inference.bodies import reply_of
from troth.implied._identity import firm
from troth.spec import Operation, Spec
from troth.spec._places import Place


def replayed_key(spec: Spec, operation: Operation) -> tuple[str, Place] | None:
    """The header that makes an operation safe to repeat, and where its reply names what it made."""
    structure = structure_of(spec)
    replay, action = structure.replays.get(operation.id), structure.actions.get(operation.id, (None, None))[1]
    if not replay or replay.support < Confidence.FIRM or operation.method != "POST":
        return None
    if action and action.role == "create" and firm(action) and action.key_shown and not action.key_sent:
        return replay.header, action.key_shown
    reply = reply_of(structure.outlines, operation)
    return (replay.header, ("id",)) if reply and "id" in reply.properties and not action else None
