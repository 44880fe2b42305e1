"""What a request's body does to a resource's fields."""

from troth._inference import Action, Outline, pluck, put
from troth._inference.bodies import request_of
from troth._inference.drafts import BLANK
from troth._inference.names import find, words
from troth._inference.scalars import Moment
from troth._inference.vocabulary import is_moment
from troth._json import Json
from troth.inferred._records import Record
from troth.serving import Call, Refusal
from troth.spec import Upload
from troth.spec._wire import media

_DEEPEST_MERGE = 100  # below this a value replaces the old one, or a deep patch would exhaust the stack
_CREATED = {"created", "creation", "create", "inserted", "queued", "submitted"}
_UPDATED = {"updated", "update", "modified"}
_FILE_FIELDS = {
    "filename": ("filename", "originalfilename"),
    "size": ("size", "bytes", "sizebytes", "filesize", "contentlength"),
    "type": ("contenttype", "mimetype", "mediatype"),
}


def sent_fields(call: Call, action: Action, resource: Outline, body: Json) -> dict[str, Json]:
    """The fields that a request sets, under the resource's names for them."""
    fields, settable = matching(resource, call.query), _settable(action, resource)
    for name, value in body.items() if isinstance(body, dict) else ():
        if isinstance(value, Upload):
            facts = {"filename": value.filename, "size": len(value.content), "type": value.content_type}
            named = {find(resource.properties, *_FILE_FIELDS[fact]): facts[fact] for fact in facts}
            fields = {own: fact for own, fact in named.items() if own} | fields
        elif has_upload(value):
            continue
        elif name in settable.properties:
            fields[name if name in resource.properties else find(resource.properties, name) or name] = value
        elif settable.free_form or name not in resource.properties:  # the others are the server's to set
            fields[name] = value
    owners = {name: settable if name in settable.properties else resource for name in fields}
    return {name: value for name, value in fields.items() if not owners[name].inside((name,)).read_only}


def has_upload(value: Json) -> bool:
    return any(isinstance(each, Upload) for each in (value if isinstance(value, list) else [value]))


def matching(resource: Outline, values: dict[str, Json]) -> dict[str, Json]:
    """Those of some parameters that are also fields."""
    return {own: value for name, value in values.items() if (own := find(resource.properties, name))}


def unsent(action: Action, resource: Outline) -> dict[str, Json]:
    """What becomes of each field that a client could have set and did not."""
    return {
        name: BLANK if each.first("default") is None else each.first("default")
        for name, each in _settable(action, resource).properties.items()
        if name in resource.properties and not each.read_only
    }


def stamps(resource: Outline, now: float, new: bool) -> dict[str, Json]:
    named = _UPDATED | _CREATED if new else _UPDATED
    return {
        name: Moment(now)
        for name, each in resource.properties.items()
        if named & {*words(name)} and (is_moment(name) or each.first("format") == "date-time")
    }


def file_in(body: Json) -> bytes | None:
    uploads = (each for each in (body.values() if isinstance(body, dict) else ()) if isinstance(each, Upload))
    return body if isinstance(body, bytes) else next((upload.content for upload in uploads), None)


def changes(call: Call, action: Action, record: Record) -> dict[str, Json]:
    """The fields that an update sets."""
    resource, media_type = record.collection.resource, media.essence(call.header("content-type") or "")
    if "json-patch" in media_type and isinstance(call.body, list):
        return _patched(call.body, record)
    sent = sent_fields(call, action, resource, pluck(call.body, action.sent))
    if "merge-patch" in media_type:
        return {name: _merged(record.fields.get(name), value, BLANK) for name, value in sent.items()}
    if media_type == "application/vnd.api+json":  # which updates attribute by attribute
        return {name: _merged(record.fields.get(name), value, None) for name, value in sent.items()}
    return {
        name: value
        for name, value in sent.items()
        if value is not None or resource.inside((name,)).accepts(None)
    }


def _merged(old: Json, new: Json, nothing: Json, depth: int = 0) -> Json:
    if not isinstance(new, dict) or depth > _DEEPEST_MERGE:
        return nothing if new is None else new
    old = old if isinstance(old, dict) else {}
    merged = old | {name: _merged(old.get(name), value, nothing, depth + 1) for name, value in new.items()}
    return {name: value for name, value in merged.items() if value is not BLANK}


def _patched(steps: list[Json], record: Record) -> dict[str, Json]:
    import jsonpath  # few documents use JSON Patch, and every mock would pay for it at start

    read = record.collection.first("read")
    place, before = (read and read.shown) or (), record.shown()
    try:
        after = pluck(jsonpath.patch.apply(steps, put({}, place, record.shown())), place)
    except (
        jsonpath.JSONPatchError,
        jsonpath.JSONPointerError,
        TypeError,
        ValueError,
        AttributeError,
    ) as error:
        raise Refusal(409, "conflict", f"The patch does not apply: {error}") from None
    if not (isinstance(after, dict) and isinstance(before, dict)):
        raise Refusal(409, "conflict", "The patch does not leave an object.")
    changed = {n: after.get(n, BLANK) for n in before | after if after.get(n, BLANK) != before.get(n, BLANK)}
    return {
        name: value
        for name, value in changed.items()
        if not record.collection.resource.inside((name,)).read_only
    }


def _settable(action: Action, resource: Outline) -> Outline:
    return (request_of(resource.outlines, action.operation) or resource.outlines.of()).inside(action.sent)
