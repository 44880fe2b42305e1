"""A job's life, and the fields that follow from where it is in that life."""

from troth._inference import Action, Collection, Lifecycle
from troth._inference.bodies import usual_status
from troth._inference.model import Stage
from troth._inference.names import plain, singular, words
from troth._inference.outputs import ENVELOPES, ROWS, counted_by
from troth._inference.paging import inputs_of
from troth._inference.states import status_places
from troth._json import Json
from troth._samples import ANY, BLANK, Draft, Moment
from troth._samples.moments import is_moment
from troth.serving import Call, Timeline, World
from troth.spec._places import put
from troth.spec._schema.view import SchemaView

FAILS = "job-fails"
MAX_ROWS = 10_000  # of a result
UNDER_WAY: tuple[Stage, ...] = ("waiting", "running")
_ENDED: tuple[Stage, ...] = ("succeeded", "failed", "cancelled")
# A time that is named after one of these words is set once one of these stages has begun.
_TIMES: dict[str, tuple[Stage, ...]] = {
    **dict.fromkeys(("start", "started", "progress"), ("running",)),
    **dict.fromkeys(("end", "ended", "finished", "stopped"), _ENDED),
    **dict.fromkeys(("completed", "succeeded", "finalizing"), ("succeeded",)),
    **dict.fromkeys(("cancelled", "canceled", "cancelling"), ("cancelled",)),
    "failed": ("failed",),
}
_TROUBLE = {"error", "errors", "failure"}
_OUTCOME = {"result", "results", "output", "download"}
_PROGRESS = {"progress", "percent", "percentage"}
# The flags by which a client chooses between a job and a call that is complete when it returns.
_LATER = {"background", "async", "isasync", "runasync", "asynchronous"}
_AT_ONCE = {"wait", "sync", "synchronous", "blocking", "waitforcompletion"}


def can_fail(collection: Collection) -> bool:
    lifecycles = (collection.lifecycle, *(action.lifecycle for action in collection.actions))
    return any(lifecycle and "failed" in lifecycle.states for lifecycle in lifecycles)


def begin(call: Call, action: Action) -> Timeline[Stage]:
    """The life of what a request makes."""
    ending: Stage = "failed" if FAILS in call.faults else "succeeded"
    if _is_synchronous(call, action):
        return Timeline(call.now, ending)
    return run(call.world, call.now, ending)


def run(world: World, start: float, ending: Stage) -> Timeline[Stage]:
    timeline: Timeline[Stage] = Timeline(start, "waiting")
    return timeline.then(world.takes(0.5, 5), "running").then(world.takes(1, 25), ending)


def _is_synchronous(call: Call, action: Action) -> bool:
    if usual_status(action.operation) == 202:
        return False
    given = (call.body if isinstance(call.body, dict) else {}) | call.query
    for name, view in inputs_of(call.world.spec.views, action.operation).items():
        if plain(name) in _LATER | _AT_ONCE and "boolean" in view.types:
            is_set = bool(view.first("default") if given.get(name) is None else given[name])
            return is_set == (plain(name) in _AT_ONCE)
    return False


def cancel(timeline: Timeline[Stage], now: float) -> Timeline[Stage]:
    cut: Timeline[Stage] = Timeline(timeline.start, "waiting")
    if timeline.at(now) == "running":
        cut.then(timeline.start_of("running") - timeline.start, "running")
    return cut.then(now - cut.end, "cancelled")


def _progress(view: SchemaView, stage: Stage) -> Json:
    whole = view.first("maximum") or 100
    if stage == "waiting":
        return 0
    if stage == "succeeded":
        return whole
    return whole // 2 if "integer" in view.types else whole / 2


def fields_at(
    fields: dict[str, Json], lifecycle: Lifecycle, resource: SchemaView, timeline: Timeline[Stage], now: float
) -> dict[str, Json]:
    """A job's fields as they are at a moment."""
    stage = timeline.at(now)
    state = lifecycle.states.get(stage) or lifecycle.states["waiting" if stage in UNDER_WAY else "succeeded"]
    changed: dict[str, Json] = put(fields, lifecycle.place, state)
    for name, view in resource.properties.items():
        parts = {*words(name)}
        if name == lifecycle.place[0]:
            continue
        if stages := _stages_of_time(name):
            seconds = _time(stages, timeline, now)
            changed[name] = BLANK if seconds is None else Moment(seconds, like=fields.get(name))
        elif parts & _TROUBLE and not view.types & {"integer", "boolean"}:
            changed[name] = _trouble(view) if stage == "failed" else BLANK
        elif parts & _OUTCOME and stage != "succeeded" and not _is_setting(name):
            changed[name] = BLANK
        elif parts & _PROGRESS and view.types & {"integer", "number"}:
            changed[name] = _progress(view, stage)
        elif is_moment(name) and "expired" in parts:
            changed[name] = BLANK
    return changed


def output(job: dict[str, Json], view: SchemaView, media_type: str) -> Json:
    """What a job's result has in common with it: its counts, its status, and as many rows as it counts."""
    counts = {counted_by(name): n for name, n in job.items() if type(n) is int and 0 <= n <= MAX_ROWS}
    rows = next((counts[noun] for noun in ROWS if noun in counts), None)
    if rows is not None and media_type == "text/csv":
        return "id\r\n" + "".join(f"{number + 1}\r\n" for number in range(rows))
    if rows is not None and view.types == {"array"}:
        return [ANY] * rows
    shared: dict[str, Json] = {}
    for name, inner in view.properties.items():
        is_told = counted_by(name) is not None or (name,) in status_places(view)
        if name in ENVELOPES and inner.properties:
            shared[name] = Draft(output(job, inner, media_type))
        elif inner.array and singular(name) in counts:
            shared[name] = [ANY] * counts[singular(name)]
        elif is_told and name in job and inner.accepts(job[name]):
            shared[name] = job[name]
    return shared


def unfinished(resource: SchemaView) -> dict[str, Json]:
    """A blank for each field that only a job which has run can have."""
    names = (name for name in resource.properties if not _is_setting(name))
    return {name: BLANK for name in names if _stages_of_time(name) or {*words(name)} & _OUTCOME}


def _is_setting(name: str) -> bool:
    return bool({"max", "format"} & {*words(name)})


def _stages_of_time(name: str) -> tuple[Stage, ...]:
    if not is_moment(name):
        return ()
    return next((_TIMES[word] for word in words(name) if word in _TIMES), ())


def _time(stages: tuple[Stage, ...], timeline: Timeline[Stage], now: float) -> float | None:
    """When one of some stages began, if it has."""
    stage = timeline.at(now)
    if stages != ("running",):
        return timeline.end if stage in stages else None
    if stage == "running" or timeline.step(now) == 2:
        return timeline.start_of("running")
    # A job that was cancelled while it waited never ran, and one that was complete at once has only its end.
    return None if stage in ("waiting", "cancelled") else timeline.start


def _trouble(view: SchemaView) -> Json:
    message = "The job failed."
    if "string" in view.types and view.accepts(message):
        return message
    return {"message": message} if "message" in view.properties else ANY
