"""Jobs: resources whose status moves by itself."""

from typing import get_args

from troth._inference import corrections
from troth._inference.model import Confidence, Lifecycle, Stage
from troth._inference.names import plain
from troth._inference.states import STAGE_WORDS, is_final, pick, status_places, waits_for_client
from troth.spec import Operation
from troth.spec._places import Place
from troth.spec._schema.view import SchemaView


def find_lifecycle(resource: SchemaView, settable: SchemaView | None, accepted: bool) -> Lifecycle | None:
    """`settable` is what a client sends to create it, and `accepted` says that the answer to that is 202."""
    for place in status_places(resource):
        sent = settable.properties.get(str(place[0])) if settable else None
        set_by_client = sent is not None and not sent.read_only
        if lifecycle := _lifecycle_at(resource, place, set_by_client, accepted):
            return lifecycle
    return None


def _lifecycle_at(
    resource: SchemaView, place: Place, set_by_client: bool, accepted: bool
) -> Lifecycle | None:
    values = [value for value in resource.inside(place).values if isinstance(value, str)]
    states = {stage: state for stage, names in STAGE_WORDS.items() if (state := pick(values, names))}
    # A job may pause for an approval, but one that begins by waiting for its client never starts by itself.
    plainly_a_job = {"waiting", "running", "failed"} <= states.keys() and not pick(values, "draft")
    if any(map(waits_for_client, values)) and not (accepted or plainly_a_job):
        return None
    if "running" in states and "waiting" not in states:
        states = {"waiting": states.pop("running"), **states}
    if not {"waiting", "succeeded"} <= states.keys():
        return None
    can_fail = "failed" in states
    # A to-do item is `pending` too, and an account `active`, until somebody says otherwise.
    if not (accepted or can_fail) and (
        set_by_client or plain(states["succeeded"]) in ("active", "available")
    ):
        return None
    ends = dict.fromkeys([states["succeeded"], *filter(is_final, values)])
    return Lifecycle(Confidence.of(can_fail and not set_by_client), place, states, tuple(ends))


def stated_lifecycle(operation: Operation, stated: corrections.Lifecycle, resource: SchemaView) -> Lifecycle:
    place = corrections.place_of(stated.field)
    if not place or (place[0] not in resource.properties and not resource.free_form):
        cause = f"the resource has no field {stated.field!r}"
        raise corrections.wrong(operation, corrections.LIFECYCLE, cause)
    states: dict[Stage, str] = {s: getattr(stated, s) for s in get_args(Stage) if getattr(stated, s)}
    for state in states.values():
        if not resource.inside(place).accepts(state):
            raise corrections.wrong(operation, corrections.LIFECYCLE, f"{stated.field} cannot be {state!r}")
    ends = tuple(state for stage, state in states.items() if stage not in ("waiting", "running"))
    return Lifecycle(Confidence.STATED, place, states, ends)
