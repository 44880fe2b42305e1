"""What the proxy has seen of one exchange so far."""

from dataclasses import dataclass, field, replace

from troth._proxy.codings import unpacked
from troth.history import Exchange, Message
from troth.history._exchange import Failure

MAX_BYTES = 8 * 2**20  # that are kept of a request, a reply or a socket. More passes unseen.
_PER_MESSAGE = 200


@dataclass(eq=False)
class InFlightExchange:
    exchange: Exchange  # but for its bodies and messages
    sent: bytearray = field(default_factory=bytearray)
    received: bytearray = field(default_factory=bytearray)
    messages: list[Message] = field(default_factory=list)
    sent_whole: bool = False
    over: bool = False
    clipped: bool = False
    _message_bytes: int = 0

    def note_sent(self, data: bytes) -> None:
        if len(self.sent) <= MAX_BYTES:
            self.sent += data

    def note_received(self, data: bytes) -> None:
        self.clipped = self.clipped or len(self.received) + len(data) > MAX_BYTES
        if not self.clipped:
            self.received += data

    def note_message(self, message: Message) -> None:
        self._message_bytes += _PER_MESSAGE + len(message.text or "")
        self.clipped = self.clipped or self._message_bytes > MAX_BYTES
        if not self.clipped:
            self.messages.append(message)

    def end(self, at: float, failure: Failure = "") -> None:
        """The first end stands: the server may be done while the client still reads."""
        if not self.over:
            self.over, self.exchange.ended, self.exchange.failure = True, at, failure

    def so_far(self, now: float) -> Exchange:
        """The server's own bytes, as they were before any URL was rewritten."""
        seen = replace(self.exchange, messages=list(self.messages))
        if not self.over or self.clipped:
            seen.failure, seen.closed_by, seen.close_code = "abandoned", "", None
            seen.ended = seen.ended if self.over else now
        if seen.status and (seen.streamed or not seen.failure):
            coding = seen.headers.get("content-encoding", "")
            seen.body = unpacked(coding, bytes(self.received), MAX_BYTES)
        if seen.streamed and seen.body is None:
            seen.failure = seen.failure or "abandoned"
        sent = unpacked(seen.request.headers.get("content-encoding", ""), bytes(self.sent), MAX_BYTES)
        seen.request_seen = self.sent_whole and sent is not None
        seen.request = replace(seen.request, body=sent if sent and seen.request_seen else b"")
        return seen
