"""What a create, an update or a command does to a resource."""

import re
from functools import lru_cache

from troth._inference import Action, Collection
from troth._inference.names import find
from troth._inference.references import prose_of
from troth._inference.routes import route
from troth._inference.states import first_state, participles, pick, state_after, status_places
from troth._json import Json
from troth._samples import BLANK, Draft
from troth.inferred import _echo, _fields, _jobs, _keys
from troth.inferred._lookup import Lookup
from troth.inferred._records import Record, key_text
from troth.inferred._refusals import documented
from troth.serving import Refusal
from troth.spec import Operation
from troth.spec._places import Place, pluck, put
from troth.spec._schema.view import SchemaView
from troth.spec._wire import media

_CANCELS = ("cancel", "abort", "stop", "terminate")
_MERGING = re.compile(
    r"\bonly\b[^.]{0,40}\b(provided|specified|supplied|sent|passed|given|included?)\b[^.]{0,60}"
    r"\b(updated|changed|modified)|\b(updates|changes) only\b|\b(remains?|stays?|left) (unchanged|as is)"
    r"|(?<!no )\bpartial(ly)? update(?!s? (is|are) not)(?![^.]*\bPATCH)",
    re.IGNORECASE,
)


class Writer:
    """The writes of one request. `extras` are fields that an override adds to those that were sent."""

    def __init__(self, lookup: Lookup, action: Action, extras: dict[str, Json]) -> None:
        self._lookup = lookup
        self._call = lookup.call
        self._inventory = lookup.inventory
        self._action = action
        self._extras = extras

    def create(self, collection: Collection, body: Json, paired: Json = None) -> Record:
        """`paired` is the resource in the reply example that the document gives for this very request."""
        inventory = self._inventory
        action = self._action
        resource = collection.resource
        sent = self._sent(collection, body)
        record = inventory.new_record(
            collection,
            self._lookup.scope(collection),
            self._new_key(collection, body, paired),
            self._call.now,
        )
        example = inventory.example(collection.first("read")) or inventory.example(action)
        fields = dict(example) if isinstance(example, dict) else {}
        fields |= _unrelated(collection) | _fields.unsent(action, resource)
        fields |= _echo.outputs(resource, _fields.settable(action, resource), body)
        fields |= inventory.inherited(collection, record.scope)
        fields |= _fields.stamps(resource, fields, self._call.now, new=True)
        record.fields = fields | _fields.nested(action, resource, sent, whole=True)
        record.timeline = _jobs.begin(self._call, action)
        if not collection.lifecycle:
            self._set_first_state(record, sent)
        if isinstance(paired, dict):
            record.fields |= paired
        self._store(record, body, self._with_defaults(resource, sent), first=True)
        return record

    def update(self, record: Record, paired: Json = None) -> None:
        action = self._action
        resource = record.collection.resource
        body = pluck(self._call.body, action.sent)
        record.settle()
        if _replaces(action.operation) and isinstance(self._call.body, dict):
            sent = self._with_defaults(resource, self._sent(record.collection, body))
            record.fields |= self._cleared(record) | _fields.nested(action, resource, sent, whole=True)
        else:
            sent = self._changes(record, body)
            inner = _fields.nested(action, resource, sent, whole=False)
            record.fields |= {name: _merged(record.fields.get(name), each) for name, each in inner.items()}
        record.fields |= _fields.stamps(resource, record.fields, self._call.now, new=False)
        if isinstance(paired, dict):
            record.fields |= paired
        self._store(record, body, sent)

    def command(self, record: Record) -> None:
        """Do what the last word of a path such as `/jobs/{id}/cancel` says."""
        verb = route(self._action.operation.path)[-1]
        lifecycle = record.collection.lifecycle
        record.settle()
        before = record.fields, record.timeline
        if verb in _CANCELS and lifecycle and "cancelled" in lifecycle.states:
            self._cancel(record, lifecycle.place, lifecycle.states["cancelled"])
        elif not self._set_flag(record, verb) and self._action.operation.method != "DELETE":
            self._set_state_after(record, verb)
        sent = {}
        if self._action.shown is not None or verb == "rename":
            own = record.collection.resource.properties
            changes = self._changes(record, pluck(self._call.body, self._action.sent))
            # An `amount` to capture or to refund is not the resource's own.
            sent = {
                name: value
                for name, value in changes.items()
                if name in own and (verb == "rename" or record.fields.get(name) in (None, BLANK))
            }
        # Many a POST only asks a question, and must not put a made-up resource in its list.
        if sent or (record.fields, record.timeline) != before:
            self._store(record, None, sent)

    # Creating.

    def _new_key(self, collection: Collection, body: Json, paired: Json) -> Json:
        """The key that the client chose, or that the paired example has. None lets the mock choose."""
        action = self._action
        scope = self._lookup.scope(collection)
        key = (
            pluck(body, action.key_sent[len(action.sent) :]) if action.key_sent else self._lookup.key(action)
        )
        if not (action.key_parameter or _keys.is_usable(collection, key)):
            key = pluck(paired, collection.key)
            is_free = not self._inventory.store.find(collection, scope, key_text(key))
            return key if is_free and _keys.is_usable(collection, key) else None
        former = self._inventory.store.find(collection, scope, key_text(key))
        if former and not (former.deleted or former.made_up) and "409" in action.operation.responses:
            raise Refusal(409, "conflict", f"The {collection.noun} {key_text(key)!r} exists already.")
        return key

    def _set_first_state(self, record: Record, sent: dict[str, Json]) -> None:
        resource = record.collection.resource
        place = next((each for each in status_places(resource) if resource.inside(each).values), None)
        if place is None:
            return
        view = resource.inside(place)
        request = _fields.settable(self._action, resource)
        is_left_out = place[0] in request.properties and place[0] not in resource.required
        has_default = any(each.first("default") is not None for each in (view, request.inside(place)))
        if not (is_left_out or has_default) and (state := first_state(view.values, sent)):
            _set_state(record, place, state)

    def _with_defaults(self, resource: SchemaView, sent: dict[str, Json]) -> dict[str, Json]:
        request = _fields.settable(self._action, resource)
        return {
            name: _fields.with_defaults(value, request.properties.get(name) or resource.inside((name,)))
            for name, value in sent.items()
        }

    # Updating.

    def _cleared(self, record: Record) -> dict[str, Json]:
        """What a PUT does to the fields that it leaves out."""
        collection = record.collection
        resource = record.collection.resource
        stay = {*resource.required, *_fields.stamps(resource, {}, 0, new=True)}
        stay |= self._inventory.inherited(collection, record.scope).keys()
        stay |= {str(collection.lifecycle.place[0])} if collection.lifecycle else set()
        unnamed = dict.fromkeys(record.sent - resource.properties.keys(), BLANK)
        cleared = unnamed | _fields.unsent(self._action, resource)
        return {name: value for name, value in cleared.items() if name not in stay}

    def _changes(self, record: Record, body: Json) -> dict[str, Json]:
        """The fields that a partial update sets."""
        resource = record.collection.resource
        media_type = media.essence(self._call.header("content-type") or "")
        if "json-patch" in media_type and isinstance(self._call.body, list):
            return _patched(self._call.body, record) | self._extras
        changes = {}
        for name, value in self._sent(record.collection, body).items():
            old = record.fields.get(name)
            view = resource.inside((name,))
            if "merge-patch" in media_type:
                changes[name] = _merged(old, value, removal=None)
            elif value is None and not view.accepts(None):
                continue
            elif value == {} or _has_alternatives(view) or name in self._extras:
                changes[name] = value
            elif media_type == media.FORM:  # which has no null, and removes with an empty value
                changes[name] = None if value == "" and _fields.is_nullable(view) else _merged(old, value, "")
            else:
                changes[name] = _merged(old, value)
        return changes

    # Commands.

    def _cancel(self, record: Record, place: Place, state: str) -> None:
        if record.timeline and record.stage in _jobs.UNDER_WAY:
            record.timeline = _jobs.cancel(record.timeline, self._call.now)
        elif record.made_up or not record.timeline:
            _set_state(record, place, state)
        elif "409" in self._action.operation.responses:
            raise Refusal(409, "conflict", f"The {record.collection.noun} has ended already.")

    def _set_flag(self, record: Record, verb: str) -> bool:
        """Whether the resource has a flag that the verb names, such as `archived`."""
        states = participles(verb.removeprefix("un"))
        flag = find(_flags(record.collection.resource), *states, *(f"is{state}" for state in states))
        if flag:
            record[flag] = not (verb.startswith("un") or self._action.operation.method == "DELETE")
        return flag is not None

    def _set_state_after(self, record: Record, verb: str) -> None:
        resource = record.collection.resource
        for place in status_places(resource):
            if state := state_after(verb, resource.inside(place).values):
                lifecycle = record.collection.lifecycle
                if lifecycle and lifecycle.place == place and state == lifecycle.states.get("running"):
                    record.timeline = _jobs.begin(self._call, self._action)
                else:
                    _set_state(record, place, state)
                return

    # All of them.

    def _sent(self, collection: Collection, body: Json) -> dict[str, Json]:
        sent = _fields.sent_fields(self._action, collection.resource, body, self._call.query)
        for name, target in collection.references.items():
            key = sent.get(find(sent, f"{name}id") or name)
            if type(key) in (str, int) and key and self._is_missing(target, key_text(key)):
                status = documented(self._action.operation, 400, 422, 404)
                raise Refusal(status, "not_found", f"{name}: there is no {target.noun} {key_text(key)!r}.")
        return _fields.with_objects(self._action, collection.resource, sent) | self._extras

    def _is_missing(self, collection: Collection, key: str) -> bool:
        """Whether it was deleted, or is not among the seeds. Any other key stands for a made-up resource."""
        store = self._inventory.store
        if known := self._inventory.stored(collection, (), key):
            return known.deleted
        return store.partition(collection, ()).seeded

    def _store(self, record: Record, body: Json, sent: dict[str, Json], *, first: bool = False) -> None:
        record.fields |= sent
        record.sent |= sent.keys()
        if (lifecycle := record.collection.lifecycle) and pluck(sent, lifecycle.place) is not None:
            record.timeline = None
        wrapper = self._action.sent[:1]
        if wrapper and 0 not in self._action.sent and isinstance(self._call.body, dict):
            record.beside |= {name: each for name, each in self._call.body.items() if name not in wrapper}
        if (file := _fields.file_in(body)) is not None:
            record.content = file
        elif body is not None and not (isinstance(body, dict) and record.is_object):
            record.content = body
        self._inventory.complete(record, first=first)
        self._inventory.store.keep(record)


@lru_cache(maxsize=1024)
def _replaces(operation: Operation) -> bool:
    """Whether an update clears what it leaves out. Many a PUT is described as doing what PATCH does."""
    return operation.method == "PUT" and not _MERGING.search(prose_of(operation))


def _unrelated(collection: Collection) -> dict[str, Json]:
    """A new resource refers to nothing that it was not given, and the lists that it embeds are empty."""
    fields: dict[str, Json] = {}
    for name, view in collection.resource.properties.items():
        if name in collection.references and _fields.is_nullable(view):
            fields[name] = None
            continue
        more = find(view.properties, "hasmore")
        items = find(view.properties, "data", "items")
        if more and items:
            fields[name] = Draft({items: [], more: False})
    return fields


def _flags(view: SchemaView) -> list[str]:
    return [name for name, each in view.properties.items() if each.types == {"boolean"}]


def _set_state(record: Record, place: Place, state: str) -> None:
    """Set a status for good, and the flags beside it that are named after states."""
    resource = record.collection.resource
    if record.collection.lifecycle and record.collection.lifecycle.place == place:
        if record.stage in _jobs.UNDER_WAY:
            record.fields = dict(record.draft())
        record.timeline = None
    changes: dict[Place, Json] = {place: state}
    for flag in _flags(resource.inside(place[:-1])):
        if named := pick(resource.inside(place).values, flag.lower()):
            changes[*place[:-1], flag] = named == state
    for at, value in changes.items():
        is_complete = type(pluck(record.fields, at[:-1])) is dict
        record.fields = dict(put(record.fields, at, value, dict if is_complete else Draft))


def _has_alternatives(view: SchemaView) -> bool:
    """Whether an object is one of several kinds, whose fields must not be mixed."""
    return view.choice is not None and sum(bool(branch.own) for branch in view.choice[1]) > 1


def _merged(old: Json, new: Json, removal: Json = BLANK, depth: int = 0) -> Json:
    """Objects are merged member by member. A member whose new value is `removal` is taken out."""
    if not isinstance(new, dict) or depth > _fields.DEEPEST_MERGE:
        return BLANK if new == removal else new
    old = old if isinstance(old, dict) else {}
    merged = old | {name: _merged(old.get(name), value, removal, depth + 1) for name, value in new.items()}
    return {name: value for name, value in merged.items() if value is not BLANK}


def _patched(steps: list[Json], record: Record) -> dict[str, Json]:
    """The fields that a JSON Patch changes."""
    import jsonpath  # few documents use JSON Patch, and every mock would pay for it at start

    read = record.collection.first("read")
    place = (read and read.shown) or ()
    before = record.shown()
    failures = (jsonpath.JSONPatchError, jsonpath.JSONPointerError, TypeError, ValueError, AttributeError)
    try:
        after = pluck(jsonpath.patch.apply(steps, put({}, place, record.shown())), place)
    except failures as error:
        raise Refusal(409, "conflict", f"The patch does not apply: {error}") from None
    if not (isinstance(after, dict) and isinstance(before, dict)):
        raise Refusal(409, "conflict", "The patch does not leave an object.")
    return {
        name: after.get(name, BLANK)
        for name in before | after
        if after.get(name, BLANK) != before.get(name, BLANK)
        and not record.collection.resource.inside((name,)).read_only
    }
