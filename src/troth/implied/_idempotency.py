"""Idempotency keys."""

from collections.abc import Iterator

from troth._inference import Place, Support, pluck
from troth._inference.bodies import reply_of
from troth.checking import Exchange, Finding, History, equal
from troth.implied._identity import firm, structure_of
from troth.spec import Operation, Spec

WINDOW = 60  # seconds. No server forgets a key sooner.


def replayed_key(spec: Spec, operation: Operation) -> tuple[str, Place] | None:
    """The header that makes an operation safe to repeat, and where its reply names what it made."""
    structure = structure_of(spec)
    replay, action = structure.replays.get(operation.id), structure.actions.get(operation.id, (None, None))[1]
    if not replay or replay.support < Support.FIRM or operation.method != "POST":
        return None
    if action and action.role == "create" and firm(action) and action.key_shown and not action.key_sent:
        return replay.header, action.key_shown
    reply = reply_of(structure.outlines, operation)
    return (replay.header, ("id",)) if reply and "id" in reply.properties and not action else None


def replay_makes_nothing_new(history: History) -> Iterator[Finding]:
    """The same request with the same idempotency key gives what the first one made."""
    for operation in history.spec.operations.values():
        if found := replayed_key(history.spec, operation):
            yield from _replays(history, operation, *found)


def _replays(history: History, operation: Operation, header: str, place: Place) -> Iterator[Finding]:
    def identity(each: Exchange) -> tuple[object, ...] | None:
        request, key, made = each.request, each.request.headers.get(header.lower()), pluck(each.json, place)
        # A key that the client chose would come back the same in any case.
        if not key or made is None or not each.request_seen or pluck(each.sent, place[-1:]) == made:
            return None
        known = each.credential != "unknown" or not operation.secured
        return (key, each.caller, request.path, request.query, request.body) if known else None

    for first, *later in history.group(identity, history.ok(operation.id)).values():
        for each in (each for each in later if each.ended - first.started < WINDOW):
            field = ".".join(map(str, place))
            finding = equal(field, pluck(each.json, place), pluck(first.json, place), each, first)
            yield finding._replace(cause="a replay made another")
