"""Operations such as `POST /jobs/{id}/cancel`, whose last word says what they do to a resource."""

from troth._inference import put
from troth._inference.names import find, plain
from troth._inference.routes import route
from troth.inferred import _jobs as jobs
from troth.inferred._records import Record
from troth.serving import Call, Refusal
from troth.spec import Operation

_CANCELS = ("cancel", "abort", "stop", "terminate")


def obey(call: Call, operation: Operation, record: Record) -> None:
    verb, lifecycle = route(operation.path)[-1], record.collection.lifecycle
    if verb in _CANCELS and lifecycle and "cancelled" in lifecycle.states:
        if record.timeline and record.stage in jobs.UNDER_WAY:
            record.timeline = jobs.cancel(record.timeline, call.now)
        elif record.made_up or not record.timeline:
            record.fields, record.timeline = (
                put(record.fields, lifecycle.place, lifecycle.states["cancelled"]),
                None,
            )
        elif "409" in operation.responses:
            raise Refusal(409, "conflict", f"The {record.collection.noun} has ended already.")
        return
    properties = record.collection.resource.properties
    flags = [name for name, each in properties.items() if each.types == {"boolean"}]
    undoes = verb.startswith("un") or operation.method == "DELETE"
    states = _participles(verb.removeprefix("un"))
    status = find(properties, "status", "state")
    if flag := find(flags, *states, *(f"is{state}" for state in states)):
        record[flag] = not undoes
    elif status and not undoes:
        for state in properties[status].values:
            if plain(str(state)) in states:
                record[status] = state


def _participles(verb: str) -> list[str]:
    """Enough spellings to hold the right one: archived, cancelled, following."""
    return [verb + "d", verb + "ed", verb + verb[-1:] + "ed", verb + "ing", verb]
