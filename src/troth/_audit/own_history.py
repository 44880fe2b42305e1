"""A history.har that troth wrote, read back into the record that it came from."""

from pathlib import Path

from troth._audit.archive import Archive, Entry, Received
from troth._audit.bodies import verbatim
from troth._audit.entries import headers_of, messages_of
from troth._errors import TrothError
from troth.history import Exchange
from troth.history._har import FORMAT, Notes, Observed, Runs
from troth.history._record import Record
from troth.history.aliases import PREFIX
from troth.history.recorder import Recorder
from troth.spec import Request


def restore(file: Path, archive: Archive, own: Runs, api: str, recorder: Recorder) -> Record:
    if own.format != FORMAT:
        raise TrothError(f"{file}: has format {own.format}, and this troth reads format {FORMAT}.")
    run = next((each for each in own.runs if each.api == api), None)
    if run is None:
        held = ", ".join(each.api for each in own.runs) or "nothing"
        raise TrothError(f"{file}: holds no traffic of {api}. It is the history of {held}.")
    exchanges = []
    for number, entry in enumerate(archive.entries, 1):
        if entry.notes is None:
            raise TrothError(f"{file}: entry {number} was added to a history that troth wrote.")
        if entry.notes.api == api:
            exchanges.append(_exchange(entry, entry.notes, recorder))
            if exchanges[-1].operation != entry.notes.operation:
                raise TrothError(f"{file}: entry {number} calls {entry.notes.operation}, which {api} lacks.")
    if len(exchanges) != run.exchanges:
        run.circumstances.complete = False
    return Record(api, run.circumstances, exchanges, run.stagings)


def _exchange(entry: Entry, notes: Notes, recorder: Recorder) -> Exchange:
    sent, reply = entry.request, entry.response or Received()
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
    # Shapes are judged afresh, save where an alias stands in for the value that was judged.
    inputs, request = exchange.inputs, exchange.request
    if _has_alias(request.body, request.path, request.query, str((inputs.header, inputs.cookie))):
        inputs.problems = notes.request_problems
    texts = (each.text or "" for each in exchange.messages)
    if _has_alias(exchange.body or b"", *exchange.headers.values(), *texts):
        exchange.problems = notes.problems
    return exchange


def _has_alias(body: bytes, *texts: str) -> bool:
    return PREFIX.encode() in body or PREFIX in "".join(texts)
