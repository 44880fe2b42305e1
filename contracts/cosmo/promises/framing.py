from collections.abc import Iterator

from troth.checking import Finding, History, witness
from troth.patterns import Event, breach, schema

from ..api import PATIENCE, TRANSCRIPT
from ..views.conversations import ANSWERED, Conversation, kind_of
from ..views.sessions import sessions
from .evidence import live, was_cut
from .turns import answer_to

REPLACEMENT = "\ufffd"  # what half a character decodes to
SMALL = 2**16  # a transport may close on a larger message


@live("ping-pong", cites=schema("ClientPing"))
def ping_pong(history: History, talk: Conversation) -> Iterator[Finding]:
    """There is exactly one `pong` for each `ping`."""
    pings, pongs = talk.all("ping"), talk.all("pong")
    if not (pings and talk.ready):
        return
    # A server may make sense of a message that breaks its schema, and need not listen before `ready`.
    lenient = sum(each.get("type") == "ping" for each in talk.all("bad"))
    due = [each for each in pings if each.place > talk.ready.place and talk.is_overdue(each)]
    if pongs or due:
        fits = len(due) <= len(pongs) <= len(pings) + lenient
        yield talk.holds(fits, "a pong for each ping", f"{len(pongs)} for {len(pings)}")
    for ping in due:
        pong = talk.first("pong", after=ping)
        yield talk.holds(pong and pong.at - ping.at <= PATIENCE, f"a pong within {PATIENCE} s", "none")


@live("envelopes-reassemble", cites=[schema("ClientEnvelope"), schema("ServerEnvelope")])
def envelopes_reassemble(history: History, talk: Conversation) -> Iterator[Finding]:
    """A message cut into numbered chunks, even through a character, counts as the whole one both ways."""
    for envelope in talk.envelopes:
        last = envelope.chunks[-1]
        if last.sender == "client":
            continue
        numbers = [[each.get("seq"), each.get("total")] for each in envelope.chunks]
        abandoned = not envelope.is_full and talk.is_whole and talk.heard_until - last.at > PATIENCE
        if abandoned or not envelope.is_numbered:
            yield talk.holds(False, "chunks numbered from 0 to one less than their total", numbers)
        elif envelope.is_full:
            whole = kind_of(history, last, envelope.json) != "malformed"
            yield talk.holds(whole, "chunks that join into a valid message", envelope.json)
    for text in (each for each in talk.all("send-text") if each.chunked):
        yield from answer_to(talk, text)
        yield from _unharmed(history, talk, text)


@live("bad-message-is-survivable", cites=[schema("ErrorEvent"), schema("ErrorCode")])
def bad_message_is_survivable(history: History, talk: Conversation) -> Iterator[Finding]:
    """An invalid message costs at most a non-fatal `invalid_message` error, and the session goes on."""
    socket = talk.exchange
    if not talk.ready or talk.faults:
        return
    small = all(each.size <= SMALL for each in socket.messages if each.sender == "client")
    for bad in (each for each in talk.all("bad") if each.place > talk.ready.place):
        reply = talk.first("error", "pong", ANSWERED, after=bad)
        if reply and reply.kind == "error" and _is_about(talk, bad, reply):
            mild = reply.get("code") == "invalid_message" and not reply.get("fatal")
            yield talk.holds(mild, "a non-fatal invalid_message", reply.json)
        if talk.alive_until > bad.at:
            yield witness(socket)
        elif small and was_cut(history, talk, bad.at, bad.at):
            yield talk.holds(False, "a session that goes on", "the server closed it")


def _is_about(talk: Conversation, bad: Event, error: Event) -> bool:
    """An error does not say what it answers, so it is laid at a bad message only when no turn was open."""
    prompts = (each for each in talk.all("send-text", "client audio") if each.place < error.place)
    latest = max(prompts, key=lambda each: each.place, default=None)
    done = talk.first(ANSWERED, after=latest) if latest else None
    idle = not latest or bool(done and done.place < bad.place)
    prompt = error.get("code") != "upstream_disconnect" and error.at - bad.at < 2
    return error.get("code") == "invalid_message" or (idle and prompt)


def _unharmed(history: History, talk: Conversation, text: Event) -> Iterator[Finding]:
    sent = [envelope for envelope in talk.envelopes if envelope.chunks[0].sender == "client"]
    # An error may still be due for an earlier message, unless a pong has come since.
    reply = talk.first("error", ANSWERED, after=text)
    suspects = (each for each in talk.all("bad", "client audio") if reply and each.place < reply.place)
    settled = all((pong := talk.first("pong", after=each)) and pong.place < text.place for each in suspects)
    if reply and reply.get("code") == "invalid_message" and settled and all(each.is_full for each in sent):
        yield talk.holds(False, "a chunked message to be understood", reply.json)
    if not any(REPLACEMENT in each.get("content") for each in talk.all("send-text")):
        for read in sessions(history)[talk.session_id].ok(TRANSCRIPT):
            spoken = (each["text"] for each in read.json if each["role"] == "user")
            for line in (text for text in spoken if REPLACEMENT in text):
                yield breach("the characters as they were sent", line, read, talk.exchange)
