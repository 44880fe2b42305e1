"""Jobs: resources whose status moves by itself."""

from typing import get_args

from troth._inference import corrections
from troth._inference.model import Lifecycle, Stage, Support
from troth._inference.names import plain, words
from troth.spec import Operation
from troth.spec._places import Place
from troth.spec._schema.view import Outline

# The likelier word comes first.
_WORDS: dict[Stage, str] = {
    "waiting": "queued enqueued pending waiting scheduled submitted accepted created new placed received"
    " notstarted requested validating validatingfiles uploaded initializing starting",
    "running": "running inprogress processing started working executing building preparing provisioning"
    " creating generating rendering deploying uploading",
    "succeeded": "succeeded success successful completed complete done finished processed ready delivered"
    " fulfilled available active",
    "failed": "failed failure error errored",
    "cancelled": "cancelled canceled aborted stopped terminated",
}
_OTHER_ENDS = "expired timedout timeout rejected skipped incomplete deleted crashed"
_FIELDS = ("status", "state", "phase", "stage")


def find_lifecycle(resource: Outline, settable: Outline | None, accepted: bool) -> Lifecycle | None:
    """`settable` is what a client sends to create it, and `accepted` says that the answer to that is 202."""
    for place in _status_places(resource):
        values = [value for value in resource.inside(place).values if isinstance(value, str)]
        states = {stage: state for stage, names in _WORDS.items() if (state := _pick(values, names))}
        if "running" in states and "waiting" not in states:
            states = {"waiting": states.pop("running"), **states}
        if not {"waiting", "succeeded"} <= states.keys():
            continue
        is_job = accepted or "failed" in states
        own = settable.properties.get(str(place[0])) if settable else None
        clients = own is not None and not own.read_only
        # A to-do item is `pending` too, and an account `active`, until somebody says otherwise.
        if not is_job and (clients or plain(states["succeeded"]) in ("active", "available")):
            continue
        endings = " ".join([_WORDS["succeeded"], _WORDS["failed"], _WORDS["cancelled"], _OTHER_ENDS])
        ends = [v for v in dict.fromkeys(values) if _pick([v], endings.replace(" active", ""))]
        support = Support.FIRM if "failed" in states and not clients else Support.GUESSED
        return Lifecycle(support, place, states, tuple(dict.fromkeys([states["succeeded"], *ends])))
    return None


def stated_lifecycle(operation: Operation, stated: corrections.Lifecycle, resource: Outline) -> Lifecycle:
    place = corrections.place_of(stated.field)
    states: dict[Stage, str] = {s: getattr(stated, s) for s in get_args(Stage) if getattr(stated, s)}
    if not place or (place[0] not in resource.properties and not resource.free_form):
        raise corrections.wrong(
            operation, corrections.LIFECYCLE, f"the resource has no field {stated.field!r}"
        )
    for state in states.values():
        if not resource.inside(place).accepts(state):
            raise corrections.wrong(operation, corrections.LIFECYCLE, f"{stated.field} cannot be {state!r}")
    ends = tuple(state for stage, state in states.items() if stage not in ("waiting", "running"))
    return Lifecycle(Support.STATED, place, states, ends)


def _status_places(resource: Outline) -> list[Place]:
    named = [name for name in resource.properties if words(name)[-1:] and words(name)[-1] in _FIELDS]
    named.sort(key=lambda name: len(words(name)))
    owners = [name for name in resource.properties if name in named or name == "attributes"]
    inner = [
        (name, each) for name in owners for each in resource.properties[name].properties if each in _FIELDS
    ]
    return [*((name,) for name in named), *inner]


def _pick(values: list[str], names: str) -> str | None:
    """The value that is one of the names, alone or after a prefix such as `JOB_STATE_`."""
    spelled: dict[str, str] = {}
    for value in values:
        parts = words(value)
        cut = max((index + 1 for index, word in enumerate(parts) if word in _FIELDS), default=0)
        spelled.setdefault("".join(parts[cut:]), value)
    return next((spelled[name] for name in names.split() if name in spelled), None)
