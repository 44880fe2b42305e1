"""Finding the resources that a request names."""

from collections.abc import Sequence

from troth._inference import Action, Collection
from troth._inference.names import plain, words
from troth._inference.routes import ANY as VARIABLE_SEGMENT
from troth._inference.routes import route
from troth._json import Json
from troth.inferred._inventory import Inventory
from troth.inferred._records import Record, Scope, key_text
from troth.inferred._refusals import documented
from troth.serving import Call, Refusal
from troth.spec import Operation
from troth.spec._places import pluck
from troth.spec._routing import VARIABLE, route_of


class Lookup:
    """The inventory as one request sees it. Refuses a path that goes through something that is gone."""

    def __init__(self, call: Call, operation: Operation) -> None:
        self.call = call
        self.operation = operation
        self.inventory = call.world.shared(Inventory)
        self.inventory.store.base_url = call.url("")
        self._innermost: tuple[Collection, Scope, str] | None = None  # the parent nearest to the path's end
        segments = map(VARIABLE.findall, route_of(operation.path).removesuffix(".{format}").split("/"))
        self._keys = [
            "/".join(key_text(call.path.get(name)) for name in names) for names in segments if names
        ]
        self._find_parents()

    @property
    def parent(self) -> Record | None:
        if not self._innermost:
            return None
        return self.inventory.get(*self._innermost)

    def scope(self, collection: Collection) -> Scope:
        return tuple(self._keys[: collection.depth])

    def key(self, action: Action) -> Json:
        """The key, or the name, that the request gives."""
        if action.key_parameter:
            return self.call.path.get(action.key_parameter)
        if action.key_query:
            return self.call.query.get(action.key_query)
        return pluck(self.call.body, action.key_sent)

    def stored(self, collection: Collection, action: Action) -> Record | None:
        """What has been written under the request's key, deleted or not."""
        scope = self.scope(collection)
        key = key_text(self.key(action))
        return self.inventory.store.find(collection, scope, key)

    def find(self, collection: Collection, action: Action) -> Record | None:
        """The resource that the request names. One never seen is made up, where the mock does that."""
        scope = self.scope(collection)
        key = key_text(self.key(action))
        if collection.single:
            return self._single(collection, scope)
        if action.names_caller or self._is_caller(collection, scope, key):
            record = self.inventory.caller(collection, scope)
            return None if record.deleted else record
        if not key:  # the request has left out an optional key
            return next(iter(self.listed(collection)), None)
        return self.inventory.get(collection, scope, key)

    def named(self, collection: Collection, action: Action) -> Record:
        """As `find`, but refuses if there is none."""
        if record := self.find(collection, action):
            return record
        raise self._missing(collection, key_text(self.key(action)))

    def listed(self, collection: Collection) -> Sequence[Record]:
        return self.inventory.listed(collection, self.scope(collection))

    def _single(self, collection: Collection, scope: Scope) -> Record | None:
        record = self.inventory.store.find(collection, scope, "")
        if record and not record.deleted:
            return record
        # Settings are always there, and deleting them only puts them back.
        if collection.first("create") and (record or (self.inventory.empty and collection.first("delete"))):
            return None
        return self.inventory.made_up(collection, scope, "")

    def _is_caller(self, collection: Collection, scope: Scope, key: str) -> bool:
        has_ids = collection.key is not None and "key" not in words(str(collection.key[-1]))
        return has_ids and plain(key) == "me" and not self.inventory.stored(collection, scope, key)

    def _find_parents(self) -> None:
        """Also puts each parent's own key in place of a name, so that both lead to the same children."""
        structure = self.inventory.structure
        own = route(self.operation.path)
        _, action = structure.actions.get(self.operation.id, (None, None))
        places = [index for index, segment in enumerate(own) if segment == VARIABLE_SEGMENT]
        for depth, index in enumerate(places[:-1] if action and action.key_parameter else places):
            parent = structure.by_route.get(own[:index])
            if parent is None or depth >= len(self._keys):
                continue
            scope = tuple(self._keys[:depth])
            key = self._keys[depth]
            record = self.inventory.stored(parent, scope, key)
            if self._is_caller(parent, scope, key):
                record = self.inventory.caller(parent, scope)
            if record and not record.deleted:
                self._keys[depth] = key_text(record.key)
            elif record or self._must_exist(parent, scope):
                raise self._missing(parent, key)
            self._innermost = parent, scope, self._keys[depth]

    def _must_exist(self, parent: Collection, scope: Scope) -> bool:
        if self.inventory.store.partition(parent, scope).seeded:
            return True
        # With no way to create a parent, nothing inside it could ever be used.
        return self.inventory.empty and parent.first("create") is not None

    def _missing(self, collection: Collection, key: str) -> Refusal:
        message = f"There is no {collection.noun} {key!r}." if key else f"There is no {collection.noun}."
        return Refusal(documented(self.operation, 404, 410), "not_found", message)
