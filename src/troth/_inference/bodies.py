"""Where a body keeps a resource, a list of them, or a key."""

from collections.abc import Iterator, Mapping

from troth._inference.names import find, plain, singular, words
from troth.spec import Operation
from troth.spec._operations import Part, Response
from troth.spec._places import Place
from troth.spec._schema.view import SchemaView, SchemaViews
from troth.spec._wire import media

_WRAPPERS = ("data", "result", "item", "resource", "record", "entity", "payload", "response", "value")
_LISTS = ("data", "items", "results", "result", "records", "entries", "content", "value", "values", "list")
_IDS = ("id", "uuid", "uid", "guid", "gid", "sid")
_HANDLES = ("slug", "key", "name", "code", "number")
_SYNONYMS = (("index", "number", "iid"), ("username", "login", "handle"))
_DEEPEST_LIST = 2
_ENVELOPE = {"object", "kind", "status", "ok", "success", "message", "meta", "metadata", "links", "errors"}


def successes(operation: Operation) -> list[int]:
    """The statuses with which an operation can succeed, lowest first."""
    named = sorted(int(name) for name in operation.responses if name.isdecimal() and 200 <= int(name) < 400)
    if done := [status for status in named if status < 300]:
        return done
    if "2XX" in operation.responses:
        return [200]
    if moved := [status for status in named if status != 304]:
        return moved
    return [302] if "3XX" in operation.responses else [200]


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


def reply_of(outlines: SchemaViews, operation: Operation) -> SchemaView | None:
    response = success(operation)
    part = main_part(response.content) if response else None
    return outlines.at(part.schema_pointer) if part else None


def request_of(outlines: SchemaViews, operation: Operation) -> SchemaView | None:
    part = main_part(operation.body)
    return outlines.at(part.schema_pointer) if part else None


def query_of(outlines: SchemaViews, operation: Operation) -> dict[str, SchemaView]:
    return {p.name: outlines.at(p.schema_pointer) for p in operation.parameters if p.where == "query"}


def likeness(one: SchemaView, other: SchemaView) -> float:
    """1 for the same schema. Otherwise, just under the share of the smaller one's fields in both."""
    if one is other or (one.names and one.names[:1] == other.names[:1]):
        return 1
    ours, theirs = one.properties.keys(), other.properties.keys()
    if not (ours and theirs):
        return 0
    return len(ours & theirs) / min(len(ours), len(theirs)) * 0.99


def same(one: SchemaView, other: SchemaView) -> bool:
    """Whether two schemas are of one kind of thing, beyond a few common names such as `id` and `name`."""
    shared = len(one.properties.keys() & other.properties.keys())
    return likeness(one, other) == 1 or (likeness(one, other) > 0.8 and shared > 3)


def unwrap(body: SchemaView, noun: str) -> Place:
    """Where the resource is in a body that is known to hold one."""
    objects = [name for name, inner in body.properties.items() if inner.types == {"object"}]
    if not objects or find(body.properties, "id", "uuid", "name", f"{noun}id"):
        return ()
    for_the_noun = (name for name in objects if noun.endswith(singular(name)))
    is_lone = body.properties.keys() - _ENVELOPE == {objects[0]}
    name = find(objects, *_WRAPPERS) or next(for_the_noun, None)
    if name is None:
        return (objects[0],) if is_lone and body.properties[objects[0]].properties else ()
    if plain(name) in _WRAPPERS and not (is_lone and name == objects[0]):
        return (name, *unwrap(body.properties[name], noun))
    return (name,)


def unwrap_one(body: SchemaView, noun: str) -> Place:
    """As `unwrap`, for a body about one key. Some give that one in a list: `{"accounts": [account]}`."""
    place = unwrap(body, noun)
    there = body.inside(place).properties
    names = list(there.keys() - _ENVELOPE)
    if len(names) != 1 or singular(names[0]) != noun:
        return place
    return (*place, names[0], 0) if find(there[names[0]].items.properties, "id", f"{noun}id") else place


def locate(body: SchemaView | None, resource: SchemaView, noun: str) -> Place | None:
    """Where a body has something like the resource, if anywhere."""
    if body is None:
        return None
    if body is resource or not (resource.properties or body.properties):
        return () if body.types == resource.types else None
    unwrapped = unwrap_one(body, noun)
    if not resource.properties:
        return unwrapped
    likely: list[Place] = [(), unwrapped]
    inner = [name for name in body.properties if name not in resource.properties]
    places: list[Place] = [*likely, *((name,) for name in inner)]
    places += [(*place, 0) for place in likely if "array" in body.inside(place).types]
    places += [(name, 0) for name in _LISTS if name in inner]

    def score(place: Place) -> tuple[bool, int]:
        there = body.inside(place)
        shared = len(there.properties.keys() & resource.properties.keys())
        # Something that merely mentions an `id` or a `name` is another thing.
        trusted = place in (*likely, (0,)) or same(there, resource) or singular(str(place[0])) == noun
        return likeness(there, resource) == 1, shared if trusted else 0

    best = max(places, key=score)
    return best if any(score(best)) else None


def find_list(
    body: SchemaView | None, noun: str, resource: SchemaView | None, depth: int = 0
) -> Place | None:
    """Where a body has the array that it exists to give."""
    if body is None:
        return None
    if "array" in body.types:
        return ()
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
    if depth == _DEEPEST_LIST:
        return None
    for name, inner in body.properties.items():
        wraps = plain(name) in (*_WRAPPERS, "embedded") or singular(name) == noun
        if wraps and (place := find_list(inner, noun, resource, depth + 1)) is not None:
            return (name, *place)
    return None


def find_key(
    resource: SchemaView, variable: str, noun: str, parameter: SchemaView | None
) -> tuple[Place, bool] | None:
    """Where a resource has the key that a path variable takes, and whether their names agree."""
    fields = {name: inner for name, inner in resource.properties.items() if inner.types != {"object"}}
    parts = words(variable) or ("",)
    if name := find(fields, variable, noun + variable, *_endings(parts, noun)):
        return (name,), True
    synonyms = next((each for each in _SYNONYMS if plain(variable) in each), ())
    if name := find(fields, *synonyms):
        return (name,), True
    owner = find(resource.properties, "".join(parts[:-1]), "metadata")
    if owner and (name := find(resource.properties[owner].properties, parts[-1])):
        return (owner, name), True
    if name := find(fields, parts[-1]):
        return (name,), parts[-1] in _IDS + _HANDLES
    typed = parameter is not None and parameter.types
    fitting = [name for name, each in fields.items() if not typed or each.types == typed]
    usual = [noun + "id", noun + "uuid", *_IDS, *(() if parts[-1] == "id" else _HANDLES)]
    name = find(fitting, *usual) or find(fields, *usual)
    return ((name,), False) if name else None


def _endings(parts: tuple[str, ...], noun: str) -> Iterator[str]:
    """`name` for the variable `pool_name`, if the noun is `pool`."""
    for cut in range(1, len(parts)):
        if noun.endswith(singular("".join(parts[:cut]))):
            yield "".join(parts[cut:])
