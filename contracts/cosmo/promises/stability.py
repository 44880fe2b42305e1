"""A session that is used as the document says is let in, understood and not dropped."""

from collections.abc import Iterator

from troth.checking import Finding, History, holds
from troth.patterns import schema

from ..api import STARTS
from ..contract import contract
from ..views.conversations import Conversation, credential_of, credential_offered
from .evidence import LIVE, live
from .framing import SMALL

INTERNAL_ERROR = 1011  # a socket's close code
AT_ONCE = 10  # seconds for which even a short-lived credential is good
# No state of a session makes these wrong. The rest may name a job, a hand-off or a mode that it lacks.
PLAIN = ("ping", "send-text", "send-context", "mute", "end")


@contract.promise("socket-can-be-joined", cites=schema("SessionConfig"), topic=LIVE)
def socket_can_be_joined(history: History) -> Iterator[Finding]:
    """The URL and the credential that a start gives out are good for a handshake."""
    # A recording may lack an earlier handshake, which used the credential up.
    offers = history.group(credential_offered, history.sent() if history.complete else ())
    for start in history.ok(*STARTS):
        for first in offers.get(str(credential_of(start)), [])[:1]:
            in_time = first.ended < start.ended + AT_ONCE and not (start.faults or first.faults)
            # Any other refusal may be for a session that has been deleted since.
            if first.status == 101 or (in_time and first.status in (400, 401, 403)):
                yield holds(first.status == 101, "status 101", f"status {first.status}", first, start)


@live("socket-does-not-crash", cites=[schema("ErrorEvent"), schema("ErrorCode")])
def socket_does_not_crash(history: History, talk: Conversation) -> Iterator[Finding]:
    """A socket is not closed for an internal error without an `error` event that tells of it."""
    told = talk.fatal or any(each.get("code") != "invalid_message" for each in talk.all("error"))
    # Servers also use this code on a client that stops answering their keep-alive, which a run never does.
    if history.complete and talk.exchange.closed_by == "server" and not (told or talk.faults):
        crashed = talk.exchange.close_code == INTERNAL_ERROR
        yield talk.holds(not crashed, "an orderly close", f"close code {INTERNAL_ERROR}")


@live("good-message-is-accepted", cites=[schema("ErrorCode"), schema("ClientMute")])
def good_message_is_accepted(history: History, talk: Conversation) -> Iterator[Finding]:
    """There are no more `invalid_message` errors than messages that could deserve one."""
    # A log leaves out the audio.
    if talk.ready and talk.is_whole and not talk.exchange.logged and talk.first(*PLAIN):
        complaints = sum(each.get("code") == "invalid_message" for each in talk.all("error"))
        most, staged = _doubtful(talk), talk.faults
        if not staged:
            wanted = "no more complaints than doubtful messages"
            yield talk.holds(complaints <= most, wanted, f"{complaints} for {most}")


def _doubtful(talk: Conversation) -> int:
    """An error does not say what it answers, so the client's messages can only be counted."""
    assert talk.ready
    ready_at = talk.ready.at
    sent = [each for each in talk.exchange.messages if each.sender == "client"]
    good = [each for each in talk.all(*PLAIN) if not each.chunked and str(each.get("content")).strip()]
    whole_samples = [each for each in sent if each.text is None and each.size and not each.size % 2]
    misplaced = [each for each in sent if each.size > SMALL or each.at < ready_at]
    return len(sent) - len(good) - len(whole_samples) + len(misplaced)
