"""A history.har that troth wrote, read back into the record that it came from."""

from troth._audit.archive import Archive, Entry, Received
from troth._audit.bodies import verbatim
from troth._audit.entries import headers_of, messages_of
from troth._audit.left_out import LeftOut
from troth._errors import TrothError
from troth.history import Exchange
from troth.history._har import FORMAT, Notes, Observed, Runs
from troth.history._record import Record
from troth.history._recorder import Recorder
from troth.history._redaction import PREFIX
from troth.spec import Request


def restore(archive: Archive, own: Runs, api: str, recorder: Recorder, left_out: LeftOut) -> Record:
    file = archive.file
    if own.format != FORMAT:
        raise TrothError(f"{file}: has format {own.format}, and this troth reads format {FORMAT}.")
    run = next((each for each in own.runs if each.api == api), None)
    if run is None:
        held = ", ".join(each.api for each in own.runs) or "nothing"
        raise TrothError(f"{file}: holds no traffic of {api}. It is the history of {held}.")
    exchanges, unbroken = [], frozenset(run.unbroken)
    for number, entry in archive.entries():
        notes = entry.notes
        if notes is None:
            raise TrothError(f"{file}: entry {number} was added to a history that troth wrote.")
        if notes.api != api:
            left_out.note(number, "of other APIs")
            continue
        exchange = _exchange(entry, notes, recorder)
        if exchange.operation != notes.operation:
            raise TrothError(f"{file}: entry {number} calls {notes.operation}, which {api} lacks.")
        if notes.aliased:
            exchange.vouched_for = unbroken
        exchanges.append(exchange)
    if len(exchanges) != run.exchanges:
        run.circumstances.complete = False
    return Record(api, run.circumstances, exchanges, run.stagings)


def _exchange(entry: Entry, notes: Notes, recorder: Recorder) -> Exchange:
    sent = entry.request
    reply = entry.response or Received()
    body = verbatim(sent.post_data) or b""
    raw = Exchange(
        url=sent.url,
        request=Request(sent.method, notes.path, notes.query, headers_of(sent.headers), body),
        status=reply.status or None,
        headers=headers_of(reply.headers),
        body=verbatim(reply.content),
        messages=messages_of(entry.messages),
        **{name: getattr(notes, name) for name in Observed.__struct_fields__ if name != "operation"},
    )
    exchange = recorder.record(raw, routed=bool(notes.operation))
    exchange.caller, exchange.credential = notes.caller, notes.credential
    # Shapes are judged afresh, save where the file does not hold the value that was judged.
    real = exchange.revealed()
    of_request = exchange.inputs.problems
    of_reply = exchange.problems
    if _has_alias(body, notes.path, notes.query, str((real.inputs.header, real.inputs.cookie))):
        of_request = notes.request_problems
    texts = [*raw.headers.values(), *(each.text or "" for each in raw.messages)]
    if notes.body_dropped or notes.masked or _has_alias(raw.body or b"", *texts):
        of_reply = notes.problems
    recorder.set_problems(exchange, of_request, of_reply)
    return exchange


def _has_alias(body: bytes, *texts: str) -> bool:
    return PREFIX.encode() in body or PREFIX in "".join(texts)
