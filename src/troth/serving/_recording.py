"""A world's journal as a record, by which the client's conduct can be judged."""

from dataclasses import replace
from email.utils import formatdate

from troth.history import Exchange, Message
from troth.history._record import Record, RunMetadata
from troth.history._recorder import Recorder
from troth.history._redaction import Redactor
from troth.serving import _faults
from troth.serving._journal import Entry
from troth.serving._world import World
from troth.spec import Spec


def record_of(api: str, world: World) -> Record:
    """Call it on the server's thread. Credentials become aliases."""
    recorder, now = Recorder(world.spec, Redactor()), world.clock.lived()
    exchanges = [_exchange(entry, world.spec, recorder, now) for entry in world.journal if not entry.outgoing]
    recorder.hide_in_hindsight(exchanges)
    started = min((each.started for each in exchanges), default=now)
    return Record(api, RunMetadata(mode="audit", started=started, seconds=now - started), exchanges)


def _exchange(entry: Entry, spec: Spec, recorder: Recorder, now: float) -> Exchange:
    request = entry.request
    if request.method == "HEAD" and entry.operation and spec.operation(entry.operation).method == "GET":
        request = replace(request, method="GET")  # which it is but for the reply's body
    # A fault that was queued is shown like one that the request asked for.
    asked = {_faults.HEADER: ",".join(entry.faults)} if entry.faults else {}
    whole = entry.left is not None and entry.status and not entry.clipped and _faults.CUT not in entry.faults
    ahead = entry.came - entry.started
    raw = Exchange(
        url=entry.base_url + request.path + (f"?{request.query}" if request.query else ""),
        request=replace(request, headers=asked | dict(request.headers)),
        request_seen=bool(request.body) or request.headers.get("content-length", "0") == "0",
        credential="none" if recorder.is_anonymous(request) else "unknown",
        number=entry.number,
        started=entry.came,
        ended=now if entry.left is None else entry.left,
        status=entry.status,
        headers={"date": formatdate(entry.started, usegmt=True)}
        | {name.lower(): value for name, value in entry.headers.items()},
        body=entry.body,
        failure="" if whole else "abandoned",
        messages=[
            Message(at + ahead, "client" if sender == "client" else "server", text, len(text))
            for at, sender, text in entry.messages
        ],
    )
    if (raw.failure and not raw.streamed) or request is not entry.request:
        raw.body = None
    exchange = recorder.record(raw, routed=entry.operation is not None)
    # The recorder sees the path as it was mended, and does not judge Accept.
    found = {(problem.where, problem.field[:1]) for problem in exchange.inputs.problems}
    exchange.inputs.problems += [
        each for each in entry.tolerated if (each.where, each.field[:1]) not in found
    ]
    return exchange
