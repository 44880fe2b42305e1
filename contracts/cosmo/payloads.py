"""The bodies that the run sends."""

import base64
import io
import math
import struct
import wave

from troth import __version__
from troth.spec import Json

LOOK_UP: dict[str, Json] = {
    "kind": "client",
    "name": "look_up_order",
    "description": "Finds one of the caller's orders.",
    "parameters": {
        "type": "object",
        "properties": {
            "number": {"type": "integer"},
            "detail": {"type": "string", "enum": ["short", "full"]},
            "customer": {"type": "string"},
        },
        "required": ["number", "detail"],
    },
}
SEARCH = {"kind": "web_search"}
PIXEL = {  # one grey pixel
    "mime_type": "image/png",
    "stream_id": "camera",
    "data": "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg==",
}


def config(session: Json = None, **agent: Json) -> dict[str, Json]:
    """A session's config. Its agent is inline unless it says otherwise."""
    made: dict[str, Json] = {"type": "session-config", "sdk": {"name": "troth", "version": __version__}}
    if agent:
        made["agent"] = {"type": "inline", **agent}
    return made | ({"session": session} if session else {})


def block(provider: str, **knobs: Json) -> dict[str, Json]:
    return config(model={"provider": provider, **knobs})


def hook(action: Json, **options: Json) -> dict[str, Json]:
    return {"timeout_seconds": 1, "present_multiplier": 1, "action": action, **options}


def tone(seconds: float, rate: int, loudness: int = 12_000) -> bytes:
    """Mono 16-bit PCM."""
    period = [round(loudness * math.sin(math.tau * step / 40)) for step in range(40)]
    return struct.pack("<40h", *period) * round(seconds * rate / 40)


def bundle(started_at: float, audio: bool = False) -> dict[str, Json]:
    """A finished call to import."""
    lines = [("user", "Is the café open?"), ("assistant", "Until six."), ("user", "Thanks.")]
    made: dict[str, Json] = {
        "title": "A troth check",
        "started_at": started_at,
        "ended_at": started_at + 12.5,
        "provider": "grok",
        "transcript": [{"ts": started_at + 3 * n, "role": r, "text": t} for n, (r, t) in enumerate(lines, 1)],
    }
    return made | ({"audio_wav_base64": _wav()} if audio else {})


def _wav() -> str:
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 16_000, 0, "NONE", ""))
        sound.writeframes(tone(0.1, 16_000))
    return base64.b64encode(file.getvalue()).decode()
