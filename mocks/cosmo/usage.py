"""A session's usage and timeline."""

import math
from statistics import median_low

from troth._json import Json
from troth.serving import World

from .activity import INPUTS, OUTPUTS, Logbook
from .session import Session
from .variants import nullable

_FARTHEST = 1e300  # an import may carry any number, and a span must still be one
_SPANS = (
    "index",
    "ttft_ms",
    "response_duration_ms",
    "generation_to_playout_ms",
    "playout_duration_ms",
    "listening_to_generation_ms",
    "end_of_utterance_delay_ms",
    "transcription_delay_ms",
)


def usage(session: Session, now: float) -> dict[str, Json]:
    shown: dict[str, Json] = {"status": session.status(now), "usage_status": session.usage_status(now)}
    if not session.active(now):
        start, end = (max(-_FARTHEST, min(at, _FARTHEST)) for at in (session.started_at, session.ended_at))
        shown["duration_seconds"] = round(end - start, 3)
    if shown["usage_status"] != "recorded":
        return shown
    logbook = session.logbook
    if session.reports_tokens:
        shown["tokens"] = logbook.counters() | {
            "input_tokens": sum(logbook.tokens[name] for name in INPUTS),
            "output_tokens": sum(logbook.tokens[name] for name in OUTPUTS),
        }
    return shown | {
        "provider": session.provider,
        "model": session.model,
        "turn_count": logbook.replies,
        "user_speaking_seconds": logbook.speaking_seconds("user"),
        "agent_speaking_seconds": logbook.speaking_seconds("assistant"),
    }


def timeline(world: World, session: Session, now: float) -> dict[str, Json]:
    status, logbook = session.usage_status(now), session.logbook
    shown = {"session_id": session.id, "started_at": session.started_at, "timeline_status": status}
    if status != "recorded":
        return shown | {"turn_count": 0, "turns": []}
    unmeasured = nullable(world, **dict.fromkeys(_SPANS))
    return shown | {
        "turn_count": logbook.replies,
        "turns": [unmeasured | turn for turn in logbook.turns],
        "responsiveness": responsiveness(logbook),
    }


def responsiveness(logbook: Logbook) -> dict[str, Json]:
    def spans(name: str) -> list[int]:
        return [turn[name] for turn in logbook.turns if name in turn]

    shown: dict[str, Json] = {"first_response_agent_greeted": logbook.greeted}
    if answers := spans("ttft_ms")[int(logbook.greeted) :]:
        shown["first_response_latency_ms"] = answers[0]
        shown["first_response_anchor_measured"] = logbook.speaking_seconds("user") > 0
    if delays := spans("end_of_utterance_delay_ms"):
        shown["median_eou_delay_ms"] = median_low(delays)
    for name, span in (("response_ms", "ttft_ms"), ("generation_to_playout_ms", "generation_to_playout_ms")):
        if values := sorted(spans(span)):
            shown[f"median_{name}"] = median_low(values)
            shown[f"p95_{name}"] = values[math.ceil(0.95 * len(values)) - 1]
    return shown
