"""Where a body keeps a resource, a list of them, or a key."""

from collections.abc import Iterator, Mapping

from troth._inference.names import find, plain, singular, words
from troth.spec import Operation
from troth.spec._operations import Part, Response
from troth.spec._places import Place
from troth.spec._schema.view import Outline, Outlines
from troth.spec._wire import media

_WRAPPERS = ("data", "result", "item", "resource", "record", "entity", "payload", "response", "value")
_LISTS = ("data", "items", "results", "result", "records", "entries", "content", "value", "values", "list")
_KEYS = ("id", "uuid", "uid", "guid", "gid", "sid", "slug", "key", "name", "code", "number")
_ENVELOPE = {"object", "kind", "status", "ok", "success", "message", "meta", "metadata", "links", "errors"}


def successes(operation: Operation) -> list[int]:
    """The statuses with which an operation can succeed, lowest first."""
    named = sorted(int(name) for name in operation.responses if name.isdecimal() and 200 <= int(name) < 400)
    done = [status for status in named if status < 300] or [200] * ("2XX" in operation.responses)
    moved = [status for status in named if status > 299 and status != 304]
    return done or moved or [302] * ("3XX" in operation.responses) or [200]


def main_part(content: Mapping[str, Part]) -> Part | None:
    """The media type that says most about the data: JSON if there is any."""
    ranked = sorted(
        content.values(),
        key=lambda part: (
            not media.is_json(media.concrete(part.media_type)),
            "json-patch" in part.media_type,
        ),
    )
    return next(iter(ranked), None)


def usual_status(operation: Operation) -> int:
    """The success that shows the most: one with a body, and for a POST one that says something was made."""

    def rank(status: int) -> tuple[bool, bool]:
        response = operation.response(status)
        return not (response and response.content), (status == 201) != (operation.method == "POST")

    return min(successes(operation), key=rank)


def success(operation: Operation) -> Response | None:
    return operation.response(usual_status(operation))


def reply_of(outlines: Outlines, operation: Operation) -> Outline | None:
    response = success(operation)
    part = main_part(response.content) if response else None
    return outlines.at(part.schema_pointer) if part else None


def request_of(outlines: Outlines, operation: Operation) -> Outline | None:
    part = main_part(operation.body)
    return outlines.at(part.schema_pointer) if part else None


def likeness(one: Outline, other: Outline) -> float:
    """1 for the same schema. Otherwise, the share of the smaller one's properties that both have."""
    if one is other or (one.names and one.names[:1] == other.names[:1]):
        return 1
    ours, theirs = one.properties.keys(), other.properties.keys()
    return len(ours & theirs) / min(len(ours), len(theirs)) * 0.99 if ours and theirs else 0


def same(one: Outline, other: Outline) -> bool:
    """Whether two schemas are of one kind of thing, beyond a few common names such as `id` and `name`."""
    shared = len(one.properties.keys() & other.properties.keys())
    return likeness(one, other) == 1 or (likeness(one, other) > 0.8 and shared > 3)


def unwrap(body: Outline, noun: str) -> Place:
    """Where the resource is in a body that is known to hold one."""
    objects = [name for name, inner in body.properties.items() if inner.types == {"object"}]
    if not objects or find(body.properties, "id", "uuid", "name", f"{noun}id"):
        return ()
    named = find(objects, *_WRAPPERS) or next(
        (name for name in objects if noun.endswith(singular(name))), None
    )
    lone = objects[0] if body.properties.keys() - _ENVELOPE == {objects[0]} else None
    name = named or (lone if lone and body.properties[lone].properties else None)
    if name is None:
        return ()
    return (
        (name, *unwrap(body.properties[name], noun)) if plain(name) in _WRAPPERS and name != lone else (name,)
    )


def unwrap_one(body: Outline, noun: str) -> Place:
    """As `unwrap`, for a body about one key. Some give that one in a list: `{"accounts": [account]}`."""
    place = unwrap(body, noun)
    there = body.inside(place).properties
    for name in there.keys() - _ENVELOPE if len(there.keys() - _ENVELOPE) == 1 else ():
        if singular(name) == noun and find(there[name].items.properties, "id", f"{noun}id"):
            return (*place, name, 0)
    return place


def locate(body: Outline | None, resource: Outline, noun: str) -> Place | None:
    """Where a body has something like the resource, if anywhere."""
    if body is None:
        return None
    if body is resource or not (resource.properties or body.properties):
        return () if body.types == resource.types else None
    inner = [(name,) for name, each in body.properties.items() if name not in resource.properties]
    places: list[Place] = [(), unwrap_one(body, noun), *inner]
    places += [(*place, 0) for place in places[:2] if "array" in body.inside(place).types]
    places += [(name, 0) for name in _LISTS if (name,) in inner]
    if not resource.properties:
        return places[1]

    def score(place: Place) -> tuple[bool, int]:
        there = body.inside(place)
        shared = len(there.properties.keys() & resource.properties.keys())
        # Something that merely mentions an `id` or a `name` is another thing.
        trusted = (
            place in places[:2] or place == (0,) or same(there, resource) or singular(str(place[0])) == noun
        )
        return likeness(there, resource) == 1, shared if trusted else 0

    best = max(places, key=score)
    return best if any(score(best)) else None


def find_list(body: Outline | None, noun: str, resource: Outline | None, depth: int = 0) -> Place | None:
    """Where a body has the array that it exists to give."""
    if body is None or "array" in body.types:
        return () if body else None
    if find(body.properties, "id", "uuid") and not find(body.properties, *_LISTS):
        return None
    arrays = {name: inner.items for name, inner in body.properties.items() if "array" in inner.types}
    name = (
        next((name for name, items in arrays.items() if resource and same(items, resource)), None)
        or next((name for name in arrays if singular(name).endswith(noun)), None)
        or find(arrays, *_LISTS)
    )
    if not name and len(arrays) == 1 and len(body.properties) < 5 and not arrays.keys() & _ENVELOPE:
        name = next(iter(arrays))
    if name:
        return (name,)
    for name, inner in body.properties.items() if depth < 2 else ():
        wraps = plain(name) in (*_WRAPPERS, "embedded") or singular(name) == noun
        if wraps and (place := find_list(inner, noun, resource, depth + 1)) is not None:
            return (name, *place)
    return None


def find_key(
    resource: Outline, variable: str, noun: str, parameter: Outline | None
) -> tuple[Place, bool] | None:
    """Where a resource has the key that a path variable takes, and whether their names agree."""
    fields = {name: inner for name, inner in resource.properties.items() if inner.types != {"object"}}
    parts = words(variable) or ("",)
    if name := find(fields, variable, noun + variable, *_endings(parts, noun)):
        return (name,), True
    owner = find(resource.properties, "".join(parts[:-1]), "metadata")
    if owner and (name := find(resource.properties[owner].properties, parts[-1])):
        return (owner, name), True
    if name := find(fields, parts[-1]):
        return (name,), parts[-1] in _KEYS
    fitting = [
        n
        for n, each in fields.items()
        if not parameter or not parameter.types or each.types == parameter.types
    ]
    usual = [*(noun + key for key in _KEYS[:2]), *_KEYS[: 6 if parts[-1] == "id" else None]]
    name = find(fitting, *usual) or find(fields, *usual)
    return ((name,), False) if name else None


def _endings(parts: tuple[str, ...], noun: str) -> Iterator[str]:
    """`name` for the variable `pool_name`, if the noun is `pool`."""
    for cut in range(1, len(parts)):
        if noun.endswith(singular("".join(parts[:cut]))):
            yield "".join(parts[cut:])
