"""The messages of each socket or room, with envelopes put back together. A log may come with no start."""

import base64
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property

from troth.checking import Exchange, History, Message, derived, get_path
from troth.patterns import Dialogue, Event, schema
from troth.spec import Json, Spec, decode_json_or_none

from ..api import PATIENCE, STARTS

CHUNKS = ("envelope-chunk", "server-envelope-chunk")
CAP = "max_session_duration"
# Whatever may set the assistant talking.
PROMPTS = (
    *("send-text", "client audio", "activity-end", "send-image", "delegation-append", "tool_job_result"),
    *("USER transcript", "user-started-speaking", "user-speech-timeout", "session-ending-soon"),
)
SPEECH = ("ASSISTANT transcript", "model-text", "bot-llm-started", "bot-started-speaking")
ANSWERED = "ASSISTANT turn-complete"
ATTRIBUTE, READY_ATTRIBUTE = "livekit.attribute", "cosmo.ready"
SOUND_SECONDS = 5  # that a run waits in a room, before it ends the session, to hear an agent that has spoken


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
        try:
            ordered = sorted(self.chunks, key=lambda each: each.get("seq"))
            return decode_json_or_none(b"".join(base64.b64decode(each.get("data")) for each in ordered))
        except (TypeError, ValueError):
            return None


@dataclass(eq=False)
class Conversation(Dialogue):
    envelopes: list[Envelope] = field(default_factory=list)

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

    @cached_property
    def is_whole(self) -> bool:
        """Whether it was recorded from its opening."""
        return bool(self.first("ready", "ws-audio-format", "session-config")) and not self.missed_greeting

    @cached_property
    def missed_greeting(self) -> bool:
        """Whether the agent may have begun its greeting before the client was in the room."""
        if not self.exchange.is_room or (self.config and not get_path(self.config, "agent.greeting")):
            return False
        messages = self.exchange.messages
        was_ready = any(each.get("name") == READY_ATTRIBUTE and each.get("before_join") for each in messages)
        if was_ready and not any(each.get("type") == "ready" for each in messages):
            return True
        said = self.first(
            *SPEECH, "bot-llm-stopped", "bot-tts-started", "bot-tts-stopped", "bot-stopped-speaking"
        )
        return bool(said and self.ready and said.place < self.ready.place and said.kind != "bot-llm-started")

    @property
    def carries_sound(self) -> bool:
        """Whether the agent's sound would have been recorded. A log leaves it out."""
        if not self.exchange.is_room:
            return bool(self.first("ws-audio-format")) and not self.exchange.logged
        spoke, end = self.first("bot-started-speaking"), self.first("end")
        return bool(spoke and end and end.at - spoke.at >= SOUND_SECONDS)

    @cached_property
    def is_two_sided(self) -> bool:
        """A log may hold only what the client received."""
        return not self.exchange.logged or any(each.sender == "client" for each in self.exchange.messages)

    def agent(self, path: str) -> Json:
        """A field of the agent that was asked for, or None if that is not known."""
        return get_path(self.config, f"agent.{path}")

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
    # The server chooses the URL, which need not name the session.
    by_credential = {credential_of(each): each for each in starts if credential_of(each)}
    found = []
    for exchange in history:
        if _has_messages(exchange) or (exchange.status == 101 and history.complete):
            start = by_id.get(str(exchange.path.get("session_id")).lower())
            start = start or by_credential.get(credential_offered(exchange))
            found.append(talk := Conversation(exchange, start))
            for place, (message, json, chunked) in enumerate(_opened(history, talk)):
                talk.events.append(Event(place, message.at, kind_of(history, message, json), json, chunked))
    return found


def credential_of(start: Exchange) -> Json:
    """What a start gives out to join its session with."""
    return start.get("ws_subprotocol") or start.get("token")


def credential_offered(handshake: Exchange) -> str | None:
    return handshake.caller if handshake.is_room else handshake.request.headers.get("sec-websocket-protocol")


def kind_of(history: History, message: Message, json: Json) -> str:
    """Its type, after its role if it has one. One that breaks its schema is `bad` or `malformed`."""
    if message.text is None:
        return f"{message.sender} audio"
    if not _validators(history.spec)[message.sender].is_valid(json):
        return "bad" if message.sender == "client" else "malformed"
    kind: str = json["type"]
    return f"{json['role']} {kind}" if kind in ("transcript", "turn-complete") else kind


def _has_messages(exchange: Exchange) -> bool:
    """Of a room, a proxy or a browser records only the signalling, which is binary."""
    return any(each.text is not None or not exchange.is_room for each in exchange.messages)


def _opened(history: History, talk: Conversation) -> Iterator[tuple[Message, Json, bool]]:
    unfinished: dict[tuple[str, str], Envelope] = defaultdict(Envelope)
    # An agent announces itself by a message, by an attribute, or by both.
    announced = any(each.get("type") == "ready" for each in talk.exchange.messages)
    for message in talk.exchange.messages:
        if message.get("type") == ATTRIBUTE:
            if message.get("name") == READY_ATTRIBUTE and not announced:
                announced = True
                yield message, decode_json_or_none(str(message.get("value"))), False
            continue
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
