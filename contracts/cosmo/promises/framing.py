from collections.abc import Iterator

from troth.checking import Finding, History, holds

from ..api import PATIENCE, TRANSCRIPT, schema
from ..contract import contract
from ..views.conversations import ANSWERED, Conversation, Event, conversations, kind_of
from ..views.sessions import sessions
from .evidence import was_cut
from .opening import LIVE
from .turns import answer_to

REPLACEMENT = "\ufffd"  # what half a character decodes to
SMALL = 2**16  # a transport may close on a larger message


@contract.promise("ping-pong", cites=schema("ClientPing"), topic=LIVE)
def ping_pong(history: History) -> Iterator[Finding]:
    """There is exactly one `pong` for each `ping`."""
    for talk in conversations(history):
        pings, pongs = talk.all("ping"), talk.all("pong")
        if not (pings and talk.ready):
            continue
        # A server may make sense of a message that breaks its schema, and need not listen before `ready`.
        lenient = sum(each.get("type") == "ping" for each in talk.all("bad"))
        due = [each for each in pings if each.place > talk.ready.place and talk.is_overdue(each)]
        if pongs or due:
            fits = len(due) <= len(pongs) <= len(pings) + lenient
            yield holds(fits, "a pong for each ping", f"{len(pongs)} for {len(pings)}", talk.exchange)
        for ping in due:
            pong = talk.first("pong", after=ping)
            yield holds(
                pong and pong.at - ping.at <= PATIENCE, f"a pong within {PATIENCE} s", "none", talk.exchange
            )


@contract.promise(
    "envelopes-reassemble", cites=[schema("ClientEnvelope"), schema("ServerEnvelope")], topic=LIVE
)
def envelopes_reassemble(history: History) -> Iterator[Finding]:
    """A message cut into numbered chunks, even through a character, counts as the whole one both ways."""
    for talk in conversations(history):
        socket = talk.exchange
        for envelope in talk.envelopes:
            last = envelope.chunks[-1]
            if last.sender == "client":
                continue
            numbers = [[each.get("seq"), each.get("total")] for each in envelope.chunks]
            if not envelope.is_numbered or (
                not envelope.is_full and talk.is_whole and talk.heard_until - last.at > PATIENCE
            ):
                yield holds(False, "chunks numbered from 0 to one less than their total", numbers, socket)
            elif envelope.is_full:
                whole = kind_of(history, last, envelope.json) != "malformed"
                yield holds(whole, "chunks that join into a valid message", envelope.json, socket)
        for text in (each for each in talk.all("send-text") if each.chunked):
            yield from answer_to(talk, text)
            yield from _unharmed(history, talk, text)


@contract.promise("bad-message-is-survivable", cites=[schema("ErrorEvent"), schema("ErrorCode")], topic=LIVE)
def bad_message_is_survivable(history: History) -> Iterator[Finding]:
    """An invalid message costs at most a non-fatal `invalid_message` error, and the session goes on."""
    for talk in conversations(history):
        socket = talk.exchange
        if not talk.ready or socket.faults or (talk.start and talk.start.faults):
            continue
        small = all(each.size <= SMALL for each in socket.messages if each.sender == "client")
        for bad in (each for each in talk.all("bad") if each.place > talk.ready.place):
            reply = talk.first("error", "pong", ANSWERED, after=bad)
            if reply and reply.kind == "error" and _is_about(talk, bad, reply):
                mild = reply.get("code") == "invalid_message" and not reply.get("fatal")
                yield holds(mild, "a non-fatal invalid_message", reply.json, socket)
            if talk.alive_until > bad.at:
                yield holds(True, "", "", socket)
            elif small and was_cut(history, talk, bad.at, bad.at):
                yield holds(False, "a session that goes on", "the server closed it", socket)


def _is_about(talk: Conversation, bad: Event, error: Event) -> bool:
    """An error does not say what it answers, so it is laid at a bad message only when no turn was open."""
    prompts = (each for each in talk.all("send-text", "client audio") if each.place < error.place)
    latest = max(prompts, key=lambda each: each.place, default=None)
    done = talk.first(ANSWERED, after=latest) if latest else None
    idle = not latest or bool(done and done.place < bad.place)
    return error.get("code") == "invalid_message" or (
        idle and error.get("code") != "upstream_disconnect" and error.at - bad.at < 2
    )


def _unharmed(history: History, talk: Conversation, text: Event) -> Iterator[Finding]:
    sent = [envelope for envelope in talk.envelopes if envelope.chunks[0].sender == "client"]
    # An error may still be due for an earlier message, unless a pong has come since.
    reply = talk.first("error", ANSWERED, after=text)
    suspects = (each for each in talk.all("bad", "client audio") if reply and each.place < reply.place)
    settled = all((pong := talk.first("pong", after=each)) and pong.place < text.place for each in suspects)
    if reply and reply.get("code") == "invalid_message" and settled and all(each.is_full for each in sent):
        yield holds(False, "a chunked message to be understood", reply.json, talk.exchange)
    if not any(REPLACEMENT in each.get("content") for each in talk.all("send-text")):
        for read in sessions(history)[talk.session_id].ok(TRANSCRIPT):
            for line in (
                each["text"] for each in read.json if each["role"] == "user" and REPLACEMENT in each["text"]
            ):
                yield holds(False, "the characters as they were sent", line, read, talk.exchange)
