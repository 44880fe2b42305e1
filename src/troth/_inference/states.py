"""What the values of a status field mean."""

from collections.abc import Collection, Iterable

from troth._inference.model import Stage
from troth._inference.names import plain, words
from troth._json import Json
from troth.spec._places import Place
from troth.spec._schema.view import SchemaView

_STATUS_FIELDS = ("status", "state", "phase", "stage")
# The likelier word comes first.
STAGE_WORDS: dict[Stage, str] = {
    "waiting": "queued enqueued pending waiting scheduled submitted accepted created new placed received"
    " notstarted requested validating validatingfiles uploaded initializing starting",
    "running": "running inprogress processing started working executing building preparing provisioning"
    " creating generating rendering deploying uploading",
    "succeeded": "succeeded success successful completed complete done finished processed ready delivered"
    " fulfilled available active",
    "failed": "failed failure error errored",
    "cancelled": "cancelled canceled aborted stopped terminated",
}
_ENDS = " ".join(
    [
        STAGE_WORDS["succeeded"].removesuffix(" active"),
        STAGE_WORDS["failed"],
        STAGE_WORDS["cancelled"],
        "expired timedout timeout rejected skipped incomplete deleted crashed",
    ]
)
_WAITS = ("requires", "awaiting", "needs", "pending", "waiting")
# What a client is asked for once it has given all the data, in the order in which that happens.
_LATER_STEPS = ("confirmation", "action", "review", "approval", "capture")
_RUNNING = "running active started online"
_FINISHED = "succeeded success completed complete paid captured"
# The states that a verb leads to, where they are not simply its participle.
_AFTER_VERB = {
    **dict.fromkeys(("start", "restart", "resume", "unpause", "activate", "reactivate"), _RUNNING),
    **dict.fromkeys(("stop", "kill", "shutdown", "terminate"), "stopped exited terminated inactive offline"),
    **dict.fromkeys(("confirm", "capture", "pay", "complete", "finish"), _FINISHED),
    **dict.fromkeys(("submit", "finalize", "reopen"), "open pending queued"),
    "cancel": STAGE_WORDS["cancelled"],
    "send": "sent",
    "deactivate": "inactive disabled",
    "enable": "active",
    "disable": "inactive",
}


def status_places(resource: SchemaView) -> list[Place]:
    """Where a resource may have its status, the likeliest first."""
    named = [name for name in resource.properties if _is_status(name)]
    named.sort(key=lambda name: len(words(name)))
    owners = [name for name in resource.properties if name in named or name == "attributes"]
    inner = [
        (owner, name)
        for owner in owners
        for name in resource.properties[owner].properties
        if plain(name) in _STATUS_FIELDS
    ]
    return [*((name,) for name in named), *inner]


def pick(values: Iterable[Json], names: str) -> str | None:
    """The value that is the earliest of some names, alone or after a prefix such as `JOB_STATE_`."""
    spelled: dict[str, str] = {}
    for value in values:
        if isinstance(value, str):
            spelled.setdefault("".join(_meaning(value)), value)
    return next((spelled[name] for name in names.split() if name in spelled), None)


def success_among(values: Iterable[Json]) -> str | None:
    return pick(values, STAGE_WORDS["succeeded"])


def is_final(value: str) -> bool:
    return pick([value], _ENDS) is not None


def waits_for_client(value: str) -> bool:
    """Whether nothing happens in a state, such as `draft` or `requires_payment`, until a client acts."""
    meaning = _meaning(value)
    if len(meaning) < 2:
        return meaning in (("draft",), ("unpaid",), ("unconfirmed",))
    return meaning[0] in _WAITS or meaning[-1] == "required"


def first_state(values: list[Json], sent: Collection[str]) -> str | None:
    """The state of a new resource that is no job. `sent` names the fields that its client gave."""
    states = [value for value in values if isinstance(value, str) and value]
    if fresh := pick(states, "draft created new open todo"):
        return fresh
    given = {plain(name) for name in sent}
    waiting = [s for s in states if waits_for_client(s) and "".join(_meaning(s)[1:]) not in given]
    # `pending_deletion` and its like are not where anything begins.
    waiting = [state for state in waiting if _meaning(state)[0] != "pending" or state == states[0]]
    if waiting and not pick(states, "active"):
        return min(waiting, key=_step)
    unfinished = [state for state in states if not is_final(state) or pick([state], "available ready")]
    return next((state for state in unfinished if not pick([state], "unspecified unknown")), None)


def state_after(verb: str, values: list[Json]) -> str | None:
    """The state that a command such as `archive` or `stop` leads to."""
    return pick(values, " ".join([*participles(verb), _AFTER_VERB.get(verb, "")]))


def participles(verb: str) -> list[str]:
    """Enough spellings to hold the right one: archived, cancelled, following."""
    return [verb + "d", verb + "ed", verb + verb[-1:] + "ed", verb, verb + "ing"]


def _is_status(name: str) -> bool:
    return any(word in _STATUS_FIELDS for word in words(name)[-1:])


def _meaning(value: str) -> tuple[str, ...]:
    parts = words(value)
    prefix = max((index + 1 for index, word in enumerate(parts) if word in _STATUS_FIELDS), default=0)
    return parts[prefix:]


def _step(state: str) -> int:
    later = (index for index, step in enumerate(_LATER_STEPS) if step in _meaning(state))
    return next(later, -1)
