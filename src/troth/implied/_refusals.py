"""Which refusals to hold against a server, when nobody has told troth the rules in its document's prose."""

import re
from collections.abc import Iterator

from troth._gate.identifiers import structure_of
from troth._inference.bodies import request_of
from troth._inference.names import mentions
from troth._json import Json
from troth.checking import Exchange, History, derived
from troth.implied._fields import is_describing
from troth.patterns._values import is_id, marks_in
from troth.spec import Operation, Spec
from troth.spec._places import Place
from troth.spec._schema.view import SchemaView

_BELIEVABLE = re.compile(r"[A-Za-z0-9][A-Za-z0-9 .:@/-]{7,79}")
_MAX_COMPARED = 20
_MAX_READ = 4000  # bytes of a refusal


def is_surely_valid(history: History, refused: Exchange) -> bool:
    """Whether it has no input, or differs from an accepted one in one value, which is on a stated bound."""
    values, operation = dict(_values(refused)), history.spec.operation(refused.operation)
    if not values:
        return not (operation.parameters or operation.body) and operation.method == "GET"
    for accepted in _accepted(history).get((refused.operation, frozenset(values)), [])[:_MAX_COMPARED]:
        known = dict(_values(accepted))
        changed = [place for place, value in values.items() if not _alike(value, known[place])]
        if len(changed) != 1 or not _is_on_a_bound(history.spec, operation, changed[0], values[changed[0]]):
            continue
        if _blames(refused, changed[0]) or _has_no_other_cause(refused, accepted, changed[0]):
            return True
    return False


def _blames(refusal: Exchange, place: Place) -> bool:
    return mentions((refusal.body or b"")[:_MAX_READ].decode(errors="replace"), str(place[-1]))


def _has_no_other_cause(refused: Exchange, accepted: Exchange, changed: Place) -> bool:
    """A rule may forbid another date or code, and a resource that is referred to may have gone since."""
    known = dict(_values(accepted))
    others = {place: value for place, value in _values(refused) if place != changed}
    for place, value in others.items():
        is_made_up = place[0] == "header" or is_describing(place) or (place[0] == "body" and marks_in(value))
        if value != known[place] and not is_made_up:
            return False
    refers = any(place[0] == "path" or is_id(str(place[-1])) for place in others)
    return not refers or refused.before(accepted)


def is_unavoidable(spec: Spec, exchange: Exchange) -> bool:
    """Whether HTTP leaves a server no other status, though the document lists none for the case."""
    operation, headers = spec.operation(exchange.operation), exchange.request.headers
    replay = structure_of(spec).replays.get(operation.id)
    unlisted = not any(map(operation.response, (404, 410)))
    return {
        304: "if-none-match" in headers,
        404: unlisted and (bool(exchange.path) or operation.id in structure_of(spec).actions),
        409: bool(replay and replay.header.lower() in headers),
        412: "if-match" in headers or "if-none-match" in headers,
    }.get(exchange.status or 0, False)


@derived
def _accepted(history: History) -> dict[tuple[str, frozenset[Place]], list[Exchange]]:
    valid = (each for each in history.ok() if each.valid)
    return history.group(lambda each: (each.operation, frozenset(dict(_values(each)))), valid)


def _values(exchange: Exchange) -> Iterator[tuple[Place, Json]]:
    def inside(place: Place, value: Json) -> Iterator[tuple[Place, Json]]:
        if isinstance(value, dict) and value and len(place) < 8:
            yield from (found for name, each in value.items() for found in inside((*place, name), each))
        else:
            yield place, value

    for where in ("path", "query", "header", "cookie", "body"):
        if value := getattr(exchange.inputs, where):
            yield from inside((where,), value)


def _alike(one: Json, other: Json) -> bool:
    return one == other or all(isinstance(each, str) and _BELIEVABLE.fullmatch(each) for each in (one, other))


def _is_on_a_bound(spec: Spec, operation: Operation, place: Place, value: Json) -> bool:
    outline = _outline(spec, operation, place)
    if type(value) in (int, float):
        return value in (outline.first("minimum"), outline.first("maximum"))
    # Only the plainest of texts cannot be refused for its characters.
    free = is_describing(place) and isinstance(value, str) and bool(re.fullmatch("[a-z][a-z0-9]*", value))
    return free and len(value) == outline.first("maxLength")


def _outline(spec: Spec, operation: Operation, place: Place) -> SchemaView:
    outlines = structure_of(spec).outlines
    if place[0] == "body":
        return (request_of(outlines, operation) or outlines.of()).inside(place[1:])
    # A value in the path names a resource, and may be refused for that resource's sake.
    named = (p for p in operation.parameters if (p.where, p.name) == place[:2] and p.where != "path")
    return outlines.at(next((each.schema_pointer for each in named), None)).inside(place[2:])
