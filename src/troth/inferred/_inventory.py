"""What a world shows: the resources that were written to it, and those that the mock makes up.

A made-up resource follows from the seed, its collection and its key alone. It enters the store only when
something writes to it, so a read never changes what a later read shows.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, lru_cache

from troth._inference import Action, Collection, Structure
from troth._inference.names import find
from troth._inference.references import owner_field
from troth._inference.routes import variables
from troth._json import Json
from troth._samples import ANY, BLANK, EPOCH, Draft, Unsatisfiable, sample
from troth.inferred import _keys
from troth.inferred._examples import example_for_key, example_of, schema_example
from troth.inferred._links import Links
from troth.inferred._records import Record, Scope, key_text
from troth.inferred._store import MAX_STARTERS, Store, number_of
from troth.serving import Timeline, World
from troth.spec._places import pluck, put

STARTERS = 3  # how many items a list starts with, if it has no example
_FIRST_STARTER = 1001  # far from the first ids that a client is given
_CACHED = 2000


class Inventory:
    """One world's. Get it with `world.shared(Inventory)`, once the mock has called `open`."""

    store: Store
    structure: Structure
    links: Links
    empty: bool  # whether nothing is to be made up

    def open(self, world: World, structure: Structure, links: Links, empty: bool) -> None:
        self.store = Store(structure, world.clock)
        self.structure = structure
        self.links = links
        self.empty = empty
        self._seed = world.conditions.seed
        self._starters = lru_cache(_CACHED)(self._plan_starters)
        self._made_up = lru_cache(_CACHED)(self._make_up)

    @cached_property
    def collections(self) -> list[Collection]:
        return [*self.structure.collections, *self.structure.read_only_lists.values()]

    # Finding.

    def stored(self, collection: Collection, scope: Scope, key: str) -> Record | None:
        """What has been written under a key or a name, deleted or not."""
        return self.store.find(collection, scope, key) or self.store.find_by_name(collection, scope, key)

    def get(self, collection: Collection, scope: Scope, key: str) -> Record | None:
        """What a read of a key shows, or None if there is no such resource."""
        if record := self.stored(collection, scope, key):
            return None if record.deleted else record
        if self.is_closed(collection, scope):
            return None
        return self.made_up(collection, scope, key)

    def is_closed(self, collection: Collection, scope: Scope) -> bool:
        """Whether only what has been written exists."""
        return self.empty or self.store.partition(collection, scope).seeded

    def made_up(self, collection: Collection, scope: Scope, key: str) -> Record:
        record = self._made_up(collection, scope, key)
        if record.partitions:  # it was written to and has been forgotten since
            self._made_up.cache_clear()
            return self._made_up(collection, scope, key)
        return record

    def caller(self, collection: Collection, scope: Scope) -> Record:
        """What `me` names: the first resource that was seeded, or else one that is always there."""
        partition = self.store.partition(collection, scope)
        if partition.seeded and partition.listed:
            return partition.listed[0]
        key = next(iter(self._starters(collection, scope)), "me")
        return self.store.find(collection, scope, key) or self.made_up(collection, scope, key)

    def listed(self, collection: Collection, scope: Scope) -> Sequence[Record]:
        """A list's items in their order. One that nobody has added to has a few that are made up."""
        partition = self.store.partition(collection, scope)
        if (
            self.empty
            or partition.filled
            or not collection.all("list")
            or self._has_real_parent(collection, scope)
        ):
            return partition.listed
        keys = [
            key for key in self._starters(collection, scope) if not self.store.find(collection, scope, key)
        ]
        return sorted(
            [*(self.made_up(collection, scope, key) for key in keys), *partition.listed], key=number_of
        )

    def _has_real_parent(self, collection: Collection, scope: Scope) -> bool:
        parent = collection.parent
        while parent:
            record = self.store.find(parent, scope[: parent.depth], scope[parent.depth])
            if record and not record.made_up:
                return True
            parent = parent.parent
        return False

    # Making.

    def new_record(self, collection: Collection, scope: Scope, key: Json, created: float) -> Record:
        """One with no fields yet. With no key, it gets one that is free."""
        if key is None and not collection.single:
            key = self._free_key(collection, scope)
        home = collection.home or collection
        seed = f"{self._seed}{home.name}{() if collection.home else scope}{key_text(key)}"
        return Record(self.store, collection, scope, key, seed, created)

    def inherited(self, collection: Collection, scope: Scope) -> dict[str, Json]:
        """The fields that repeat a parent's key."""
        names: dict[str, str] = {}
        if parent := collection.parent:
            names[f"{parent.noun}id"] = scope[parent.depth]
            if owner := collection.home and owner_field(collection.home, parent):
                names[owner] = scope[parent.depth]
        for action in collection.actions:
            if collection.depth and len(action.scope) == len(scope):
                names |= dict(zip(variables(action.operation.path), scope, strict=False))
        fields = {
            find(collection.resource.properties, name): key for name, key in names.items() if name != "id"
        }
        return {name: key for name, key in fields.items() if name}

    def complete(self, record: Record, *, first: bool) -> None:
        """Invent the missing fields once, so that every operation shows the same ones."""
        collection = record.collection
        resource = record.collection.resource
        if collection.key and not collection.single:
            is_list = resource.inside(collection.key).types == {"array"}
            key = [record.key] if is_list and not isinstance(record.key, list) else record.key
            record.fields = dict(put(record.fields, collection.key, key, Draft if record.made_up else dict))
            record.sent.add(str(collection.key[0]))
        if not record.is_object:
            return
        with suppress(Unsatisfiable):  # the operations that show it in another shape can still work
            whole = sample(resource, record.seed, record.drafted(record.fields))
            if isinstance(whole, dict):
                record.fields = dict.fromkeys(resource.properties, BLANK) | record.fields | whole
        if first:
            own = {name: value for name, value in record.fields.items() if name not in record.sent}
            links = self.links.of_resource(collection, (*record.scope, key_text(record.key)), own)
            record.fields |= links
            record.has_links = record.has_links or bool(links)

    def example(self, action: Action | None) -> Json:
        """The resource, or for a list the resources, in an operation's example."""
        if action is None:
            return None
        return pluck(example_of(action.operation), action.shown)

    def _free_key(self, collection: Collection, scope: Scope) -> Json:
        # A client may have seen the examples' keys in a list, and must not be given one as new.
        seen = set() if self.empty else {key_text(key) for key, _ in self._listed_examples(collection)}
        while True:
            serial = self.store.next_serial(collection)
            for key in _keys.new_keys(collection, serial, f"{self._seed}{collection.name}{scope}{serial}"):
                text = key_text(key)
                shared = collection.home and self.store.find(collection.home, (), text)
                if not (text in seen or shared or self.store.find(collection, scope, text)):
                    return key

    def _listed_examples(self, collection: Collection) -> list[tuple[Json, Json]]:
        """The key and the item, for each item of the first list that has an example."""
        for action in collection.all("list"):
            if isinstance(items := self.example(action), list) and items:
                return [(pluck(item, action.key_shown), item) for item in items[:MAX_STARTERS]]
        return []

    def _plan_starters(self, collection: Collection, scope: Scope) -> dict[str, tuple[Json, Json]]:
        """The key and the example of each item that a list starts with, by the key's text."""
        planned: dict[str, tuple[Json, Json]] = {}
        examples = self._listed_examples(collection) or [(None, None)] * STARTERS
        for serial, (shown, example) in enumerate(examples, _FIRST_STARTER):
            key = shown
            if not _keys.is_usable(collection, key) or key_text(key) in planned:
                keys = _keys.new_keys(collection, serial, f"{self._seed}{collection.name}{scope}/{serial}")
                key = next(each for each in keys if key_text(each) not in planned)
            planned[key_text(key)] = key, example
        return planned

    def _make_up(self, collection: Collection, scope: Scope, text: str) -> Record:
        starters = {} if collection.single else self._starters(collection, scope)
        key, example = starters.get(text) or (_keys.typed(collection, text), None)
        read = collection.first("read")
        example = example_for_key(read, text) or example
        if text not in starters:
            example = example or self.example(read) or schema_example(collection.resource)
        record = self.new_record(collection, scope, key, EPOCH)
        record.made_up = True
        record.number = list(starters).index(text) + 1 if text in starters else 0
        if isinstance(example, dict):
            record.fields = dict.fromkeys(collection.resource.properties, BLANK) | example
        else:
            record.timeline = Timeline(EPOCH, "succeeded")
            record.content = ANY if example is None or record.is_object else example
        record.fields |= self.inherited(collection, scope)
        self.complete(record, first=True)
        return record
