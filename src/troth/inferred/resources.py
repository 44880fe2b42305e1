"""Finding, making and changing the resources that a request names."""

from contextlib import suppress

from troth._inference import Action, Collection, Structure, Unsatisfiable, pluck, put, sample
from troth._inference.drafts import ANY, BLANK, EPOCH, Draft
from troth._inference.routes import ANY as VARIABLE_SEGMENT
from troth._inference.routes import route
from troth._json import Json
from troth.inferred import _jobs as jobs
from troth.inferred import keys, writes
from troth.inferred._records import Record
from troth.inferred._refusals import documented
from troth.inferred.examples import example_of, schema_example
from troth.inferred.store import Scope, Store, key_text
from troth.serving import Call, Refusal, Timeline
from troth.spec import Operation
from troth.spec.routing import VARIABLE, route_of

STARTING_ITEMS = 3


class Resources:
    """The store as one request sees it."""

    def __init__(self, structure: Structure, call: Call, operation: Operation) -> None:
        self.call = call
        self.store = call.world.shared(Store)
        self._structure = structure
        self._operation = operation
        self._empty = self.store.empty
        segments = map(VARIABLE.findall, route_of(operation.path).removesuffix(".{format}").split("/"))
        self._values = tuple(
            "/".join(key_text(call.path.get(n)) for n in names) for names in segments if names
        )

    def scope(self, collection: Collection) -> Scope:
        return self._values[: collection.route.count(VARIABLE_SEGMENT)]

    def parents(self, action: Action | None) -> list[Record | None]:
        """What the path goes through, where that is known. Refuses a path through something that is gone."""
        own, found = route(self._operation.path), []
        places = [index for index, segment in enumerate(own) if segment == VARIABLE_SEGMENT]
        for depth, index in enumerate(places[:-1] if action and action.key_parameter else places):
            if parent := self._structure.by_route.get(own[:index]):
                found.append(self.store.find(parent, self._values[:depth], self._values[depth]))
                # With no way to create a parent, nothing inside it could ever be used.
                if found[-1].deleted if found[-1] else self._empty and parent.first("create"):
                    raise self._missing(parent, self._values[depth])
        return found

    def named_key(self, action: Action) -> Json:
        if action.key_parameter:
            return self.call.path.get(action.key_parameter)
        return pluck(self.call.body, action.key_sent)

    def stored(self, collection: Collection, action: Action) -> Record | None:
        return self.store.find(collection, self.scope(collection), key_text(self.named_key(action)))

    def named(self, collection: Collection, action: Action) -> Record:
        """The resource that the request names. One never seen is made up, unless the mock is empty."""
        key, record = self.named_key(action), self.stored(collection, action)
        if record and not record.deleted:
            return record
        if collection.single:
            # Settings are always there, and deleting them only puts them back.
            gone = bool(
                collection.first("create") and (record or (self._empty and collection.first("delete")))
            )
        else:
            gone = record is not None or self._empty
        if gone:
            raise self._missing(collection, key_text(key))
        example = self._example(collection.first("read")) or schema_example(collection.resource)
        return self._make_up(collection, key if collection.single or key_text(key) else None, example)

    def stock(self, collection: Collection, action: Action) -> list[Record]:
        """All that a list may show, deleted ones too. A list that nobody has added to starts with a few."""
        shelf = self.store.shelf(collection, self.scope(collection))
        fresh = any(parent and not parent.made_up for parent in self.parents(action))
        if not (shelf.stocked or self._empty or fresh):
            for example in self._example(action) or [None] * STARTING_ITEMS:
                key = pluck(example, action.key_shown)
                known = self.store.find(collection, self.scope(collection), key_text(key))
                self._make_up(
                    collection, key if not known and keys.is_usable(collection, key) else None, example
                )
        shelf.stocked = True
        return shelf.records()

    def create(self, collection: Collection, action: Action, body: Json, extras: dict[str, Json]) -> Record:
        resource = collection.resource
        key = pluck(body, action.key_sent[len(action.sent) :]) if action.key_sent else None
        if action.key_parameter:
            key = self.named_key(action)
        elif not keys.is_usable(collection, key):
            key = None
        former = self.store.find(collection, self.scope(collection), key_text(key))
        if former and not (former.deleted or former.made_up) and "409" in self._operation.responses:
            raise Refusal(409, "conflict", f"The {collection.noun} {key_text(key)!r} exists already.")
        record = self._new(collection, key, made_up=False)
        sent = writes.sent_fields(self.call, action, resource, body) | extras
        example = self._example(collection.first("read")) or self._example(action)
        record.fields = (example if isinstance(example, dict) else {}) | writes.unsent(action, resource)
        record.fields |= self._inherited(collection, action) | writes.stamps(
            resource, self.call.now, new=True
        )
        record.timeline = jobs.begin(self.call)
        self._write(record, action, body, sent)
        return self._keep(record)

    def update(self, record: Record, action: Action, extras: dict[str, Json]) -> None:
        collection, resource = record.collection, record.collection.resource
        record.settle()
        sent = writes.changes(self.call, action, record) | extras
        if self._operation.method == "PUT" and isinstance(self.call.body, dict):
            status = collection.lifecycle.place[:1] if collection.lifecycle else ()
            stay = {*resource.required, *status, *writes.stamps(resource, 0, new=True)}
            stay |= self._inherited(collection, action).keys()
            unnamed = dict.fromkeys(record.sent - resource.properties.keys(), BLANK)
            cleared = unnamed | writes.unsent(action, resource)
            record.fields |= {name: value for name, value in cleared.items() if name not in stay}
        record.fields |= writes.stamps(resource, self.call.now, new=False)
        self._write(record, action, pluck(self.call.body, action.sent), sent)
        self._complete(record)

    def delete(self, record: Record, collection: Collection, action: Action) -> None:
        self.store.delete(record, self.scope(collection), key_text(self.named_key(action)))

    def _write(self, record: Record, action: Action, body: Json, sent: dict[str, Json]) -> None:
        record.fields |= sent
        record.sent |= sent.keys()
        if (lifecycle := record.collection.lifecycle) and pluck(sent, lifecycle.place) is not None:
            record.timeline = None
        if action.sent and isinstance(self.call.body, dict):
            record.beside |= {name: each for name, each in self.call.body.items() if name != action.sent[0]}
        if (file := writes.file_in(body)) is not None:
            record.content = file
        elif body is not None and not (isinstance(body, dict) and record.is_object):
            record.content = body

    def _make_up(self, collection: Collection, key: Json, example: Json) -> Record:
        record = self._new(collection, key, made_up=True)
        if isinstance(example, dict):
            record.fields = dict.fromkeys(collection.resource.properties, BLANK) | example
        else:
            record.timeline = Timeline(EPOCH, "succeeded")
            record.content = ANY if example is None or record.is_object else example
        record.fields |= self._inherited(collection, self._structure.actions[self._operation.id][1])
        return self._keep(record)

    def _new(self, collection: Collection, key: Json, made_up: bool) -> Record:
        world, scope = self.call.world, self.scope(collection)
        number, seed = self.store.next_number(collection), f"{world.conditions.seed}{collection.name}{scope}"
        if key is None and not collection.single:
            free = (
                each
                for each in keys.new_keys(collection, number, f"{seed}{number}")
                if not self.store.find(collection, scope, key_text(each))
                and not self.store.find(collection.home or collection, (), key_text(each))
            )
            key = next(free, number)
        created = EPOCH if made_up else self.call.now
        return Record(collection, key, number, seed + key_text(key), world.clock, created, made_up)

    def _keep(self, record: Record) -> Record:
        self._complete(record)
        # A resource that cannot hold the key it was asked for by shows another, and answers to both.
        for key in (record.key, pluck(record.fields, record.collection.key)):
            scope = self.scope(record.collection)
            if key is record.key or (
                key_text(key) and not self.store.find(record.collection, scope, key_text(key))
            ):
                self.store.add(record, scope, key_text(key))
        return record

    def _complete(self, record: Record) -> None:
        """Invent the missing fields once, so that every operation shows the same ones."""
        collection = record.collection
        if collection.key and not collection.single:
            listed = collection.resource.inside(collection.key).types == {"array"}
            key = [record.key] if listed and not isinstance(record.key, list) else record.key
            record.fields = dict(put(record.fields, collection.key, key, Draft if record.made_up else dict))
            record.sent.add(str(collection.key[0]))
        with suppress(Unsatisfiable):  # the operations that show it in another shape can still work
            whole = sample(collection.resource, record.seed, record.drafted(record.fields))
            record.fields |= whole if record.is_object and isinstance(whole, dict) else {}

    def _example(self, action: Action | None) -> Json:
        return pluck(example_of(self._structure.outlines, action.operation), action.shown) if action else None

    def _inherited(self, collection: Collection, action: Action) -> dict[str, Json]:
        """The fields that repeat a parent's key."""
        named = {
            name: value for name, value in self.call.path.items() if name in action.scope and name != "id"
        }
        return writes.matching(collection.resource, named)

    def _missing(self, collection: Collection, key: str) -> Refusal:
        message = f"There is no {collection.noun} {key!r}." if key else f"There is no {collection.noun}."
        return Refusal(documented(self._operation, 404, 410), "not_found", message)
