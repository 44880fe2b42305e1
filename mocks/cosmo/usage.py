"""A session's usage and timeline."""

import math
from statistics import median_low

from troth.serving import Call, Reply, World
from troth.spec import Json

from .account import Workspace
from .activity import INPUTS, OUTPUTS, Activity
from .service import mock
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


@mock.operation("get_session_usage")
def get_usage(call: Call, workspace: Workspace) -> Reply:
    return Reply(200, usage(workspace.session(call), call.now))


@mock.operation("get_session_timeline")
def get_timeline(call: Call, workspace: Workspace) -> Reply:
    return Reply(200, timeline(call.world, workspace.session(call), call.now))


def usage(session: Session, now: float) -> dict[str, Json]:
    shown: dict[str, Json] = {"status": session.status(now), "usage_status": session.usage_status(now)}
    if not session.active(now):
        start, end = (max(-_FARTHEST, min(at, _FARTHEST)) for at in (session.started_at, session.ended_at))
        shown["duration_seconds"] = round(end - start, 3)
    if shown["usage_status"] != "recorded":
        return shown
    activity = session.activity
    if session.reports_tokens:
        shown["tokens"] = activity.counters() | {
            "input_tokens": sum(activity.tokens[name] for name in INPUTS),
            "output_tokens": sum(activity.tokens[name] for name in OUTPUTS),
        }
    return shown | {
        "provider": session.provider,
        "model": session.model,
        "turn_count": activity.replies,
        "user_speaking_seconds": activity.speaking_seconds("user"),
        "agent_speaking_seconds": activity.speaking_seconds("assistant"),
    }


def timeline(world: World, session: Session, now: float) -> dict[str, Json]:
    status = session.usage_status(now)
    activity = session.activity
    shown = {"session_id": session.id, "started_at": session.started_at, "timeline_status": status}
    if status != "recorded":
        return shown | {"turn_count": 0, "turns": []}
    unmeasured = nullable(world, **dict.fromkeys(_SPANS))
    return shown | {
        "turn_count": activity.replies,
        "turns": [unmeasured | turn for turn in activity.turns],
        "responsiveness": responsiveness(activity),
    }


def responsiveness(activity: Activity) -> dict[str, Json]:
    def spans(name: str) -> list[int]:
        return [turn[name] for turn in activity.turns if name in turn]

    shown: dict[str, Json] = {"first_response_agent_greeted": activity.greeted}
    if answers := spans("ttft_ms")[int(activity.greeted) :]:
        shown["first_response_latency_ms"] = answers[0]
        shown["first_response_anchor_measured"] = activity.speaking_seconds("user") > 0
    if delays := spans("end_of_utterance_delay_ms"):
        shown["median_eou_delay_ms"] = median_low(delays)
    for name, span in (("response_ms", "ttft_ms"), ("generation_to_playout_ms", "generation_to_playout_ms")):
        if values := sorted(spans(span)):
            shown[f"median_{name}"] = median_low(values)
            shown[f"p95_{name}"] = values[math.ceil(0.95 * len(values)) - 1]
    return shown
