"""The client's end of a live session, on a WebSocket or in a LiveKit room."""

import base64
from collections import defaultdict
from itertools import pairwise
from time import monotonic

from troth.checking import Message, Room, Run, Skip, Socket, need_livekit
from troth.patterns import succeeded
from troth.spec import Json, encode_json

from .api import NO_ROUTE, START, WS_START
from .payloads import config, tone
from .views.configs import tool_names
from .views.conversations import ATTRIBUTE, READY_ATTRIBUTE, SOUND_SECONDS, Envelope

# Together they outlast the promises' patience. On the run's own mock they move the clock, and take no time.
PAUSES = (1, 2, 4, 8, 8, 8, 8, 8)
BUSY_SECONDS = 30
TRANSPORTS = ("websocket", "livekit")


class Client:
    def __init__(self, run: Run, body: Json = None, key: str = "key", fault: str | None = None) -> None:
        self._run = run
        self.session, self.socket = _open(run, body or config(), key, fault)
        # In real time, how long to listen before time is let pass. A room's messages take a longer way.
        self._listening = 3 if isinstance(self.socket, Room) else 1
        self._envelopes: dict[str, Envelope] = defaultdict(Envelope)
        self._heard: list[Json] = []
        self._long_waits = 2  # that may be in vain, after which there is evidence enough
        self._taken: set[int] = set()
        if not self._await_ready():
            self.socket.close()
            raise Skip("the session's socket never became ready")

    def send(self, kind: str, **fields: Json) -> None:
        self.socket.send({"type": kind, **fields})

    def expect(self, *kinds: str, wait_long: bool = True) -> Json:
        """The first such event that has not been taken yet. A kind may have a role before it."""

        def wanted(message: Message) -> bool:
            return self._hear(message) and _kind(self._heard[-1]) in kinds

        began = monotonic()
        for pause in (0, *PAUSES) if wait_long and self._long_waits else (0,):
            if pause:
                self._run.sleep(pause)
            deadline = monotonic() + self._listening * (0.1 if pause or not self._long_waits else 1)
            while (found := self._take(kinds)) is None:
                count = len(self.socket.messages)
                if self.socket.wait(wanted, max(deadline - monotonic(), 0)):
                    continue
                # A room that is still sending is slow, not silent, so no time is let pass yet.
                is_busy = isinstance(self.socket, Room) and len(self.socket.messages) > count
                if not is_busy or monotonic() > began + BUSY_SECONDS:
                    break
                deadline = monotonic() + self._listening
            if found is not None or not self.socket.open:
                return found
        self._long_waits -= bool(wait_long and self._long_waits)
        return None

    def ping(self) -> None:
        self.send("ping")
        self.expect("pong")

    def linger(self, seconds: float = 1.2) -> None:
        """Stay silent, then make sure that all has come which the server sent meanwhile."""
        self._run.sleep(seconds)
        self.ping()

    def say(self, text: str) -> None:
        self.send("send-text", content=text)
        self.hear_out()

    def speak(self) -> None:
        """Sound and then quiet. A real detector may take it for noise, so no answer is counted on."""
        rates = (each["input_sample_rate_hz"] for each in self._heard if each["type"] == "ws-audio-format")
        rate = next(rates, 16_000)
        self.send("bind-input")
        for loudness in (12_000, 12_000, 0, 0):
            self.socket.send(tone(0.4, min(rate, 48_000), loudness))
        self.send("activity-end")
        if self.expect("USER turn-complete", wait_long=False):
            self.hear_out()

    def hear_out(self) -> None:
        """Wait for the end of the assistant's turn, and run its client tools on the way."""
        for _ in range(20):
            event = self.expect("ASSISTANT turn-complete", "rpc-request", "error")
            failed = event and event.get("code", "invalid_message") != "invalid_message"
            if not event or failed or event["type"] == "turn-complete":
                return
            if event["type"] == "rpc-request":
                self._answer_tool(event["request_id"])

    def end(self) -> None:
        self._await_sound()
        self.send("end")
        self.expect()
        self.socket.close()

    def _await_ready(self) -> bool:
        """In a room, `ready` may have gone out before we came, and then only the agent's attribute has it."""
        while event := self.expect("ready", ATTRIBUTE):
            if event["type"] == "ready":
                return True
            if event.get("name") == READY_ATTRIBUTE:
                self.expect("ready", wait_long=False)
                return True
        return False

    def _await_sound(self) -> None:
        """A room plays the agent's words in real time, and so behind the events that tell of them."""
        spoke = any(event["type"] == "bot-started-speaking" for event in self._heard)
        silent = not any(each.sender == "server" and each.text is None for each in self.socket.messages)
        if isinstance(self.socket, Room) and spoke and silent:
            self.socket.wait(lambda message: message.text is None, SOUND_SECONDS)

    def _answer_tool(self, request_id: str) -> None:
        result = encode_json({"ok": True, "result": {"status": "shipped"}, "error": None}).decode()
        if isinstance(self.socket, Room):
            self.socket.respond(request_id, result)
        else:
            self.send("rpc-response", request_id=request_id, payload=result)

    def _hear(self, message: Message) -> bool:
        event = message.json
        if message.get("type") == "server-envelope-chunk":
            envelope = self._envelopes[str(message.get("envelope_id"))]
            envelope.chunks.append(message)
            event = envelope.json if envelope.is_full else None
        if heard := isinstance(event, dict) and "type" in event:
            self._heard.append(event)
        return heard

    def _take(self, kinds: tuple[str, ...]) -> Json:
        for place, event in enumerate(self._heard):
            if place not in self._taken and _kind(event) in kinds:
                self._taken.add(place)
                return event
        return None


def _open(run: Run, body: Json, key: str, fault: str | None) -> tuple[str, Socket | Room]:
    """Start a session and join it: over a WebSocket if the deployment has that route, and else in a room."""
    chosen = run.values.get("transport")
    if chosen not in (None, *TRANSPORTS):
        raise Skip(f"--set transport takes {' or '.join(TRANSPORTS)}, not {chosen}")
    if chosen == "websocket" or (chosen is None and WS_START not in run.learned):
        started = run.call(WS_START, body, key=key, fault=fault)
        if started.status not in NO_ROUTE:
            reply = succeeded(started).json
            return reply["session_id"], run.connect(reply["ws_url"], subprotocol=reply["ws_subprotocol"])
        if chosen:
            raise Skip("the deployment has no WebSocket route")
        run.learned[WS_START] = "missing"
    return _join_room(run, body, key, fault)


def _join_room(run: Run, body: Json, key: str, fault: str | None) -> tuple[str, Room]:
    need_livekit()
    # What keeps us out of one room keeps us out of the next, and every start is paid for.
    if isinstance(obstacle := run.learned.get(START), Skip):
        raise Skip(*obstacle.gaps)
    reply = run.must(START, body, key=key, fault=fault).json
    try:
        room = run.join(reply["livekit_url"], reply["token"], methods=tool_names(body))
        if room.status == 101 and not room.open and not room.messages:
            raise Skip("the room let the check in, but its media could not be reached")
    except Skip as skip:
        run.learned[START] = skip
        raise
    return reply["session_id"], room


def chunked(name: str, message: Json) -> list[Json]:
    """The message in three chunks, cut inside a wide character if it has one."""
    data = encode_json(message)
    wide = next((place + 1 for place, byte in enumerate(data) if byte >= 0xC0), len(data) // 2)
    pieces = (base64.b64encode(data[low:high]).decode() for low, high in pairwise([0, 4, wide, len(data)]))
    return [
        {"type": "envelope-chunk", "envelope_id": name, "seq": seq, "total": 3, "data": piece}
        for seq, piece in enumerate(pieces)
    ]


def _kind(event: Json) -> str:
    return f"{event.get('role', '')} {event['type']}".strip()
