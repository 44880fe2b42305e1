"""A world's journal as a record, by which the client's conduct can be judged."""

from dataclasses import replace
from email.utils import formatdate

from troth.history import Exchange, Message
from troth.history._record import Circumstances, Record
from troth.history.aliases import Aliases
from troth.history.recorder import Recorder
from troth.serving import _faults as faults
from troth.serving._journal import Entry
from troth.serving._world import World


def record_of(api: str, world: World) -> Record:
    """Call it on the server's thread. Credentials become aliases."""
    recorder, now = Recorder(world.spec, Aliases()), world.clock.lived()
    exchanges = [_exchange(entry, recorder, now) for entry in world.journal]
    for exchange in exchanges:
        recorder.hide_late_secrets(exchange)
    started = min((each.started for each in exchanges), default=now)
    return Record(api, Circumstances(mode="audit", started=started, seconds=now - started), exchanges)


def _exchange(entry: Entry, recorder: Recorder, now: float) -> Exchange:
    request = entry.request
    # A fault that was queued is shown like one that the request asked for.
    asked = {faults.HEADER: ",".join(entry.faults)} if entry.faults else {}
    whole = entry.left is not None and entry.status and not entry.clipped and faults.CUT not in entry.faults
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
    if raw.failure and not raw.streamed:
        raw.body = None
    return recorder.record(raw, routed=entry.operation is not None)
