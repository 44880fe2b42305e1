"""A session that is used as the document says is let in, understood and not dropped."""

from collections.abc import Iterator

from troth.checking import Exchange, Finding, History, holds

from ..api import WS_START, schema
from ..contract import contract
from ..views.conversations import Conversation, conversations
from .framing import SMALL
from .opening import LIVE

INTERNAL_ERROR = 1011  # a socket's close code
AT_ONCE = 10  # seconds for which even a short-lived credential is good
# No state of a session makes these wrong. The rest may name a job, a hand-off or a mode that it lacks.
PLAIN = ("ping", "send-text", "send-context", "mute", "end")


@contract.promise("socket-can-be-joined", cites=schema("SessionConfig"), topic=LIVE)
def socket_can_be_joined(history: History) -> Iterator[Finding]:
    """The URL and the credential that a start gives out are good for a handshake."""
    # A recording may lack an earlier handshake, which used the credential up.
    offers = history.group(_offered, history.sent() if history.complete else ())
    for start in history.ok(WS_START):
        for first in offers.get(str(start.get("ws_subprotocol")), [])[:1]:
            in_time = first.ended < start.ended + AT_ONCE and not (start.faults or first.faults)
            # Any other refusal may be for a session that has been deleted since.
            if first.status == 101 or (in_time and first.status in (400, 401, 403)):
                yield holds(first.status == 101, "status 101", f"status {first.status}", first, start)


@contract.promise("socket-does-not-crash", cites=[schema("ErrorEvent"), schema("ErrorCode")], topic=LIVE)
def socket_does_not_crash(history: History) -> Iterator[Finding]:
    """A socket is not closed for an internal error without an `error` event that tells of it."""
    # Servers also use this code on a client that stops answering their keep-alive, which a run never does.
    for talk in conversations(history) if history.complete else ():
        socket = talk.exchange
        told = talk.fatal or any(each.get("code") != "invalid_message" for each in talk.all("error"))
        if socket.closed_by == "server" and not (told or socket.faults or (talk.start and talk.start.faults)):
            crashed = socket.close_code == INTERNAL_ERROR
            yield holds(not crashed, "an orderly close", f"close code {INTERNAL_ERROR}", socket, talk.start)


@contract.promise("good-message-is-accepted", cites=[schema("ErrorCode"), schema("ClientMute")], topic=LIVE)
def good_message_is_accepted(history: History) -> Iterator[Finding]:
    """There are no more `invalid_message` errors than messages that could deserve one."""
    for talk in conversations(history):
        # A log leaves out the audio.
        if talk.ready and talk.is_whole and not talk.exchange.logged and talk.first(*PLAIN):
            complaints = sum(each.get("code") == "invalid_message" for each in talk.all("error"))
            most, staged = _doubtful(talk), talk.exchange.faults or (talk.start and talk.start.faults)
            if not staged:
                wanted = "no more complaints than doubtful messages"
                yield holds(complaints <= most, wanted, f"{complaints} for {most}", talk.exchange)


def _offered(exchange: Exchange) -> str | None:
    return exchange.request.headers.get("sec-websocket-protocol")


def _doubtful(talk: Conversation) -> int:
    """An error does not say what it answers, so the client's messages can only be counted."""
    assert talk.ready
    ready_at = talk.ready.at
    sent = [each for each in talk.exchange.messages if each.sender == "client"]
    good = [each for each in talk.all(*PLAIN) if not each.chunked and str(each.get("content")).strip()]
    whole_samples = [each for each in sent if each.text is None and each.size and not each.size % 2]
    misplaced = [each for each in sent if each.size > SMALL or each.at < ready_at]
    return len(sent) - len(good) - len(whole_samples) + len(misplaced)
