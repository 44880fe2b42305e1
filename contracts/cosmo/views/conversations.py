"""The messages of each socket, with envelopes put back together. A log may come with no start beside it."""

import base64
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property

from troth._json import Json, decode_or_none
from troth.checking import Exchange, History, Message, derived, dig
from troth.spec import Spec

from ..api import PATIENCE, STARTS, schema

CHUNKS = ("envelope-chunk", "server-envelope-chunk")
CAP = "max_session_duration"
# Whatever may set the assistant talking.
PROMPTS = (
    *("send-text", "client audio", "activity-end", "send-image", "delegation-append", "tool_job_result"),
    *("USER transcript", "user-started-speaking", "user-speech-timeout", "session-ending-soon"),
)
SPEECH = ("ASSISTANT transcript", "model-text", "bot-llm-started", "bot-started-speaking")
ANSWERED = "ASSISTANT turn-complete"


@dataclass(eq=False)
class Event:
    place: int
    at: float
    kind: str  # its type, after its role if it has one. A message that breaks its schema is `bad`.
    json: Json
    chunked: bool = False

    def get(self, path: str) -> Json:
        return dig(self.json, path)


@dataclass
class Envelope:
    chunks: list[Message] = field(default_factory=list)

    @property
    def is_full(self) -> bool:
        return bool(len(self.chunks) == self.chunks[0].get("total"))

    @property
    def is_numbered(self) -> bool:
        places = {each.get("seq") for each in self.chunks if 0 <= each.get("seq") < each.get("total")}
        return len(places) == len(self.chunks) and len({each.get("total") for each in self.chunks}) == 1

    @cached_property
    def json(self) -> Json:
        ordered = sorted(self.chunks, key=lambda each: each.get("seq"))
        try:
            return decode_or_none(b"".join(base64.b64decode(each.get("data")) for each in ordered))
        except ValueError:
            return None


@dataclass(eq=False)
class Conversation:
    exchange: Exchange
    start: Exchange | None
    events: list[Event] = field(default_factory=list)
    envelopes: list[Envelope] = field(default_factory=list)
    _lists: dict[tuple[str, ...], list[Event]] = field(default_factory=dict)

    def all(self, *kinds: str) -> list[Event]:
        if kinds not in self._lists:
            self._lists[kinds] = [each for each in self.events if each.kind in kinds]
        return self._lists[kinds]

    def first(self, *kinds: str, after: Event | None = None) -> Event | None:
        events = self.all(*kinds)
        index = bisect_right(events, after.place, key=lambda each: each.place) if after else 0
        return events[index] if index < len(events) else None

    @cached_property
    def ready(self) -> Event | None:
        return self.first("ready")

    @cached_property
    def session_id(self) -> str:
        given = self.start.get("session_id") if self.start else self.ready and self.ready.get("session_id")
        return str(given or self.exchange.path.get("session_id")).lower()

    @cached_property
    def config(self) -> Json:
        """None if it is not known."""
        if self.start:
            return self.start.sent if self.start.valid else None
        return first.json if (first := self.first("session-config")) else None

    @property
    def is_whole(self) -> bool:
        """Whether it was recorded from its opening."""
        return bool(self.first("ready", "ws-audio-format", "session-config"))

    @cached_property
    def is_two_sided(self) -> bool:
        """A log may hold only what the client received."""
        return not self.exchange.logged or any(each.sender == "client" for each in self.exchange.messages)

    @cached_property
    def fatal(self) -> Event | None:
        return next((each for each in self.all("error") if each.get("fatal") is True), None)

    @cached_property
    def heard_until(self) -> float:
        """Until when an answer could still have been expected and seen."""
        ends = (self.fatal, self.first("end", "session-ended"))
        socket = self.exchange
        last = socket.messages[-1].at if socket.failure and socket.messages else socket.ended
        return min([last, *(each.at for each in ends if each)])

    @cached_property
    def alive_until(self) -> float:
        """The session was surely running then: the client sent something that was answered."""
        pinged = [ping.at for ping, _ in zip(self.all("ping"), self.all("pong"), strict=False)]
        texts = zip(self.all("send-text"), self.all(ANSWERED)[1:], strict=False)  # one may be the greeting
        return max([*pinged, *(text.at for text, turn in texts if text.place < turn.place)], default=0)

    def is_overdue(self, event: Event) -> bool:
        """Whether the client listened long enough after an event for any answer to come."""
        return self.heard_until - event.at > PATIENCE

    def quiet_after(self, event: Event) -> tuple[float, Event | None]:
        """For how long nothing else prompted the assistant, and what it began to say in that time."""
        prompt, speech = self.first(*PROMPTS, after=event), self.first(*SPEECH, after=event)
        unprompted = speech if speech and (not prompt or speech.place < prompt.place) else None
        return min(prompt.at if prompt else self.heard_until, self.heard_until) - event.at, unprompted


def squeezed(text: str) -> str:
    """Fragments are joined with whatever spacing suits the server."""
    return "".join(text.split())


@derived
def conversations(history: History) -> list[Conversation]:
    starts = [each for each in history.ok(*STARTS) if not each.malformed]
    by_id = {str(each.get("session_id")).lower(): each for each in starts}
    # The server chooses the socket's URL, which need not name the session.
    by_credential = {each.get("ws_subprotocol"): each for each in starts if each.get("ws_subprotocol")}
    found = []
    for exchange in history:
        if exchange.messages or (exchange.status == 101 and history.complete):
            start = by_id.get(str(exchange.path.get("session_id")).lower())
            start = start or by_credential.get(exchange.request.headers.get("sec-websocket-protocol"))
            found.append(talk := Conversation(exchange, start))
            for place, (message, json, chunked) in enumerate(_opened(history, talk)):
                talk.events.append(Event(place, message.at, kind_of(history, message, json), json, chunked))
    return found


def kind_of(history: History, message: Message, json: Json) -> str:
    if message.text is None:
        return f"{message.sender} audio"
    if not _validators(history.spec)[message.sender].is_valid(json):
        return "bad" if message.sender == "client" else "malformed"
    return (
        f"{json['role']} {json['type']}" if json["type"] in ("transcript", "turn-complete") else json["type"]
    )


def _opened(history: History, talk: Conversation) -> Iterator[tuple[Message, Json, bool]]:
    unfinished: dict[tuple[str, str], Envelope] = defaultdict(Envelope)
    for message in talk.exchange.messages:
        if message.get("type") not in CHUNKS or kind_of(history, message, message.json) not in CHUNKS:
            yield message, message.json, False
            continue
        name = message.sender, message.get("envelope_id")
        envelope = unfinished[name]
        talk.envelopes += [] if envelope.chunks else [envelope]
        envelope.chunks.append(message)
        if envelope.is_full:
            del unfinished[name]
            yield message, envelope.json if envelope.is_numbered else None, True


@cache
def _validators(spec: Spec) -> dict[str, Json]:
    names = {"client": "ClientMessage", "server": "ServerMessage"}
    return {side: spec.schemas.compile({"$ref": schema(name)}, None) for side, name in names.items()}
