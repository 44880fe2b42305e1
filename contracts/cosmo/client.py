"""The client's end of a live session."""

import base64
from itertools import pairwise
from time import monotonic

from troth._json import Json, decode_or_none, encode
from troth.checking import Message, Run, Unmet

from .api import NO_ROUTE, WS_START
from .payloads import config, tone

# Together they outlast the promises' patience. On the run's own mock they move the clock, and take no time.
PAUSES = (1, 2, 4, 8, 8, 8, 8, 8)


class Line:
    def __init__(self, run: Run, body: Json = None, key: str = "key", fault: str | None = None) -> None:
        self._run = run
        started = run.call(WS_START, body or config(), key=key, fault=fault)
        if started.status in NO_ROUTE:
            raise Unmet("the deployment has no WebSocket route")
        if not started.ok or started.failure:
            raise Unmet(
                f"{WS_START} answered {started.failure or started.status}, where a success was needed"
            )
        self.session: str = started.json["session_id"]
        self.socket = run.connect(started.json["ws_url"], subprotocol=started.json["ws_subprotocol"])
        self._chunks: dict[str, list[Message]] = {}
        self._heard: list[Json] = []
        self._long_waits = 2  # that may be in vain, after which there is evidence enough
        self._taken: set[int] = set()
        if not self.expect("ready"):
            self.socket.close()
            raise Unmet("the session's socket never became ready")

    def send(self, kind: str, **fields: Json) -> None:
        self.socket.send({"type": kind, **fields})

    def expect(self, *kinds: str, patient: bool = True) -> Json:
        """The first such event that has not been taken yet. A kind may have a role before it."""

        def wanted(message: Message) -> bool:
            return self._hear(message) and _kind(self._heard[-1]) in kinds

        for pause in (0, *PAUSES) if patient and self._long_waits else (0,):
            if pause:
                self._run.sleep(pause)
            deadline = monotonic() + (0.1 if pause or not self._long_waits else 1)
            while (found := self._take(kinds)) is None:
                if not self.socket.wait(wanted, max(deadline - monotonic(), 0)):
                    break
            if found is not None or not self.socket.open:
                return found
        self._long_waits -= bool(patient and self._long_waits)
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
        rate = next(
            (each["input_sample_rate_hz"] for each in self._heard if each["type"] == "ws-audio-format"),
            16_000,
        )
        self.send("bind-input")
        for loudness in (12_000, 12_000, 0, 0):
            self.socket.send(tone(0.4, min(rate, 48_000), loudness))
        self.send("activity-end")
        if self.expect("USER turn-complete", patient=False):
            self.hear_out()

    def hear_out(self) -> None:
        """Wait for the end of the assistant's turn, and run its client tools on the way."""
        for _ in range(20):
            event = self.expect("ASSISTANT turn-complete", "rpc-request", "error")
            if (
                not event
                or event["type"] == "turn-complete"
                or event.get("code", "invalid_message") != "invalid_message"
            ):
                return
            if event["type"] == "rpc-request":
                result = encode({"ok": True, "result": {"status": "shipped"}, "error": None}).decode()
                self.send("rpc-response", request_id=event["request_id"], payload=result)

    def end(self) -> None:
        self.send("end")
        self.expect()
        self.socket.close()

    def _hear(self, message: Message) -> bool:
        event = message.json
        if message.get("type") == "server-envelope-chunk":
            chunks = self._chunks.setdefault(str(message.get("envelope_id")), [])
            chunks.append(message)
            event = _joined(chunks) if len(chunks) == message.get("total") else None
        if heard := isinstance(event, dict) and "type" in event:
            self._heard.append(event)
        return heard

    def _take(self, kinds: tuple[str, ...]) -> Json:
        for place, event in enumerate(self._heard):
            if place not in self._taken and _kind(event) in kinds:
                self._taken.add(place)
                return event
        return None


def chunked(name: str, message: Json) -> list[Json]:
    """The message in three chunks, cut inside a wide character if it has one."""
    data = encode(message)
    wide = next((place + 1 for place, byte in enumerate(data) if byte >= 0xC0), len(data) // 2)
    pieces = (base64.b64encode(data[low:high]).decode() for low, high in pairwise([0, 4, wide, len(data)]))
    return [
        {"type": "envelope-chunk", "envelope_id": name, "seq": seq, "total": 3, "data": piece}
        for seq, piece in enumerate(pieces)
    ]


def _kind(event: Json) -> str:
    return f"{event.get('role', '')} {event['type']}".strip()


def _joined(chunks: list[Message]) -> Json:
    try:
        ordered = sorted(chunks, key=lambda each: each.get("seq"))
        return decode_or_none(b"".join(base64.b64decode(each.get("data")) for each in ordered))
    except (TypeError, ValueError):
        return None
