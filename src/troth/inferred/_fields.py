"""How the values that a request sends become a resource's fields."""

from functools import lru_cache

from troth._inference import Action
from troth._inference.bodies import request_of
from troth._inference.names import find, plain, words
from troth._json import Json
from troth._samples import BLANK, Draft, Moment
from troth._samples.moments import is_moment, is_time_format
from troth.spec import Upload
from troth.spec._places import Place, pluck, put
from troth.spec._schema.view import SchemaView

DEEPEST_MERGE = 100  # below this a value replaces the old one, or a deep patch would exhaust the stack
_CREATED = {"created", "creation", "create", "inserted", "queued", "submitted"}
_UPDATED = {"updated", "update", "modified"}
_SETTINGS = {"config", "configuration", "spec", "settings", "params", "properties", "attributes", "options"}
_NAMING = ("id", "uuid", "uid", "guid", "gid", "sid", "slug", "key", "code", "name")


def settable(action: Action, resource: SchemaView) -> SchemaView:
    """The schema of the resource as a client sends it."""
    return (request_of(resource.outlines, action.operation) or resource.outlines.of()).inside(action.sent)


def sent_fields(action: Action, resource: SchemaView, body: Json, query: dict[str, Json]) -> dict[str, Json]:
    """The fields that a request sets, under the resource's names for them."""
    fields, request = matching(resource, query), settable(action, resource)
    sent = body if isinstance(body, dict) else {}
    for name, value in sent.items():
        if isinstance(value, Upload):
            fields = _describe_upload(value, resource) | fields
        elif has_upload(value):
            continue
        elif name in request.properties:
            fields[_own_name(resource, name)] = value
        elif request.free_form or name not in resource.properties:  # the others are the server's to set
            fields[name] = value

    def is_writable(name: str) -> bool:
        return not (request if name in request.properties else resource).inside((name,)).read_only

    return {name: value for name, value in fields.items() if is_writable(name)}


def with_objects(action: Action, resource: SchemaView, sent: dict[str, Json]) -> dict[str, Json]:
    """A client may send `"region": "ams3"`, where the resource shows `"region": {"slug": "ams3", ...}`."""
    request, fields = settable(action, resource), dict(sent)
    for name, value in sent.items():
        shown = resource.inside((name,))
        is_list = isinstance(value, list)
        keys, view = (value, shown.items) if is_list else ([value], shown)
        if not (keys and view.properties and all(type(each) in (str, int) for each in keys)):
            continue
        described = str(request.inside((name,)).first("description"))
        if not shown.accepts(value) and (naming := _naming_field(view, keys[0], described)):
            objects: list[Json] = [Draft({naming: each}) for each in keys]
            fields[name] = objects if is_list else objects[0]
            fields = matching(resource, {f"{name}_{naming}": value}) | fields
    return fields


def unsent(action: Action, resource: SchemaView) -> dict[str, Json]:
    """What becomes of each field that a client could have set and did not."""
    return _unsent(settable(action, resource), resource)


def nested(action: Action, resource: SchemaView, sent: dict[str, Json], whole: bool) -> dict[str, Json]:
    """The sent fields that the resource keeps further in, as `Image` in `Config.Image`.

    With `whole`, those that were not sent are cleared.
    """
    request, fields = settable(action, resource), Draft()
    for place in _holders(request, resource):
        holder = resource.inside(place)
        inner = _unsent(request, holder) if whole else {}
        inner |= {name: value for name, value in sent.items() if name in holder.properties}
        if inner:
            fields = put(fields, place, Draft(inner | (pluck(fields, place) or {})), Draft)
    return dict(fields)


def with_defaults(value: Json, view: SchemaView, depth: int = 0) -> Json:
    """A value with the defaults of the properties that it leaves out, at any depth."""
    if depth > DEEPEST_MERGE or view.choice:
        return value
    if isinstance(value, list) and view.items.own:
        return [with_defaults(item, view.items, depth + 1) for item in value]
    if not isinstance(value, dict):
        return value
    filled = dict(value)
    for name, inner in view.own.items():
        if name in value:
            filled[name] = with_defaults(value[name], inner, depth + 1)
        elif inner.first("default") is not None:
            filled[name] = inner.first("default")
    return filled


def matching(resource: SchemaView, values: dict[str, Json]) -> dict[str, Json]:
    """Those of some parameters that are also fields."""
    return {own: value for name, value in values.items() if (own := find(resource.properties, name))}


def stamps(resource: SchemaView, fields: dict[str, Json], now: float, *, new: bool) -> dict[str, Json]:
    """The times that a write sets, in the form that `fields` have them."""
    meanings = _UPDATED | _CREATED if new else _UPDATED
    return {
        name: Moment(now, like=fields.get(name))
        for name, view in resource.properties.items()
        if meanings & {*words(name)} and (is_moment(name) or is_time_format(str(view.first("format"))))
    }


def is_nullable(view: SchemaView) -> bool:
    return bool(view.types) and view.accepts(None)


def has_upload(value: Json) -> bool:
    return any(isinstance(each, Upload) for each in (value if isinstance(value, list) else [value]))


def file_in(body: Json) -> bytes | None:
    if isinstance(body, dict):
        return next((each.content for each in body.values() if isinstance(each, Upload)), None)
    return body if isinstance(body, bytes) else None


@lru_cache(maxsize=1024)
def _own_name(resource: SchemaView, name: str) -> str:
    return name if name in resource.properties else find(resource.properties, name) or name


def _naming_field(view: SchemaView, key: Json, description: str) -> str | None:
    """The field of an object that a key is likeliest to be. The key's description may say."""
    fitting = [name for name, each in view.properties.items() if each.accepts(key)]
    return find(fitting, *(name for name in _NAMING if name in words(description)), *_NAMING)


def _unsent(request: SchemaView, resource: SchemaView) -> dict[str, Json]:
    fields = {}
    for name, view in request.properties.items():
        own = _own_name(resource, name)
        if own not in resource.properties or view.read_only:
            continue
        shown = resource.properties[own]
        default = next(
            (each.first("default") for each in (view, shown) if each.first("default") is not None), None
        )
        fields[own] = default if default is not None or is_nullable(shown) else BLANK
    return fields


def _describe_upload(upload: Upload, resource: SchemaView) -> dict[str, Json]:
    facts = {
        ("filename", "originalfilename"): upload.filename,
        ("size", "bytes", "sizebytes", "filesize", "contentlength"): len(upload.content),
        ("contenttype", "mimetype", "mediatype"): upload.content_type,
    }
    return {own: fact for names, fact in facts.items() if (own := find(resource.properties, *names))}


@lru_cache(maxsize=1024)
def _holders(request: SchemaView, resource: SchemaView) -> list[Place]:
    """The objects inside a resource that hold fields which a request has at its top."""
    homeless = request.properties.keys() - resource.properties.keys()
    outer = [(name,) for name in resource.properties if not find(request.properties, name)]
    inner = [
        (*place, name)
        for place in outer
        if plain(place[0]) in _SETTINGS
        for name in resource.inside(place).properties
        if name not in request.properties
    ]

    def holds(place: tuple[str, ...]) -> bool:
        shared = homeless & resource.inside(place).properties.keys()
        return len(shared) >= (1 if plain(place[-1]) in _SETTINGS else 3)

    return [place for place in (*outer, *inner) if holds(place)] if homeless else []
