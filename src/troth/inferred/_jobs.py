"""A job's life, and the fields that follow from where it is in that life."""

from troth._inference import Collection, Lifecycle, Outline, put
from troth._inference.drafts import ANY, BLANK
from troth._inference.model import Stage
from troth._inference.names import words
from troth._inference.scalars import Moment
from troth._inference.vocabulary import is_moment
from troth._json import Json
from troth.serving import Call, Timeline

FAILS = "job-fails"
UNDER_WAY: tuple[Stage, ...] = ("waiting", "running")
_ENDED: tuple[Stage, ...] = ("succeeded", "failed", "cancelled")
# A time that is named after one of these words is set once one of these stages has begun.
_TIMES: dict[str, tuple[Stage, ...]] = {
    **dict.fromkeys(("start", "started", "progress"), ("running",)),
    **dict.fromkeys(("end", "ended", "finished", "stopped"), _ENDED),
    **dict.fromkeys(("completed", "succeeded", "finalizing"), ("succeeded",)),
    **dict.fromkeys(("cancelled", "canceled", "cancelling"), ("cancelled",)),
    "failed": ("failed",),
    "expired": (),
}
_TROUBLE = {"error", "errors", "failure"}
_OUTCOME = {"result", "results", "output", "download"}
_PROGRESS = {"progress", "percent", "percentage"}


def can_fail(collection: Collection) -> bool:
    lifecycles = (collection.lifecycle, *(action.lifecycle for action in collection.actions))
    return any(lifecycle and "failed" in lifecycle.states for lifecycle in lifecycles)


def begin(call: Call) -> Timeline[Stage]:
    timeline: Timeline[Stage] = Timeline(call.now, "waiting")
    timeline.then(call.world.takes(0.5, 5), "running")
    return timeline.then(call.world.takes(1, 25), "failed" if FAILS in call.faults else "succeeded")


def cancel(timeline: Timeline[Stage], now: float) -> Timeline[Stage]:
    cut: Timeline[Stage] = Timeline(timeline.start, "waiting")
    if timeline.at(now) == "running":
        cut.then(timeline.start_of("running") - timeline.start, "running")
    return cut.then(now - cut.end, "cancelled")


def staged(
    fields: dict[str, Json], lifecycle: Lifecycle, resource: Outline, timeline: Timeline[Stage], now: float
) -> dict[str, Json]:
    stage = timeline.at(now)
    state = lifecycle.states.get(stage) or lifecycle.states["waiting" if stage in UNDER_WAY else "succeeded"]
    changed: dict[str, Json] = put(fields, lifecycle.place, state)
    for name, outline in resource.properties.items():
        own = {*words(name)}
        if name == lifecycle.place[0]:
            continue
        if is_moment(name) and (word := next((each for each in words(name) if each in _TIMES), None)):
            changed[name] = _time(_TIMES[word], timeline, now)
        elif own & _TROUBLE and not outline.types & {"integer", "boolean"}:
            changed[name] = _trouble(outline) if stage == "failed" else BLANK
        elif own & _OUTCOME and stage != "succeeded":
            changed[name] = BLANK
        elif own & _PROGRESS and outline.types & {"integer", "number"}:
            whole = outline.first("maximum") or 100
            half = whole // 2 if "integer" in outline.types else whole / 2
            changed[name] = {"waiting": 0, "succeeded": whole}.get(stage, half)
    return changed


def _time(stages: tuple[Stage, ...], timeline: Timeline[Stage], now: float) -> Json:
    if stages == ("running",) and timeline.at(now) != "waiting":
        # A job that was cancelled while it waited never ran, and one that was made up has only its end.
        ran = timeline.step(now) == 2 or timeline.at(now) == "running"
        never = BLANK if timeline.at(now) == "cancelled" else Moment(timeline.start)
        return Moment(timeline.start_of("running")) if ran else never
    return Moment(timeline.end) if timeline.at(now) in stages else BLANK


def _trouble(outline: Outline) -> Json:
    message = "The job failed."
    if "string" in outline.types and outline.accepts(message):
        return message
    return {"message": message} if "message" in outline.properties else ANY
