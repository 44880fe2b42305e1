"""A world's records as plain data: read out, and put in."""

import base64
from dataclasses import dataclass
from urllib.parse import quote, unquote

from troth._errors import TrothError, unknown_name
from troth._inference import Collection
from troth._json import Json, encode_json, shorten
from troth._samples import ANY, BLANK, Unsatisfiable, sample
from troth.inferred import _fields, _jobs, _keys
from troth.inferred._examples import usual_part
from troth.inferred._inventory import Inventory
from troth.inferred._links import STORED_BASE, rebased
from troth.inferred._records import Record, Scope, key_text
from troth.serving import Records, Refusal, Timeline, World
from troth.spec._places import pluck
from troth.spec._routing import VARIABLE

VALUE = "value"  # holds a resource that is no object
FILE = "x-troth-file"  # holds an uploaded file, in Base64


def dump(inventory: Inventory) -> Records:
    records: Records = {}
    for partition in inventory.store.partitions():
        collection = partition.collection
        listed = inventory.listed(collection, partition.scope)
        # One that is in several lists is given once, where it was made.
        own = [each for each in listed if each.collection is collection]
        if own or not listed:
            records[_path(collection, partition.scope)] = [_as_item(inventory, record) for record in own]
    return records


def load(world: World, records: Records, *, replace: bool, adapt: bool) -> Records:
    """See `Mock.load_records`."""
    inventory = world.shared(Inventory)
    store, batches = inventory.store, []
    for path, items in records.items():
        if found := _locate(inventory, path):
            batch = _Batch(world, path, *found, items, adapt)
            batch.check()
            batches.append(batch)
        elif not adapt:
            raise _unknown(inventory, path)
    freed = (
        sum(len(store.partition(each.collection, each.scope).listed) for each in batches) if replace else 0
    )
    try:
        store.check_room(sum(len(batch.items) for batch in batches) - freed)
    except Refusal as full:
        raise TrothError(full.message) from None
    if replace:
        for batch in batches:
            store.forget(batch.collection, batch.scope)
    return {batch.path: batch.store() for batch in batches}


@dataclass
class _Batch:
    """The items that are given for one collection."""

    world: World
    path: str
    collection: Collection
    scope: Scope
    items: list[Json]
    adapt: bool

    def check(self) -> None:
        """Raise TrothError for the first item that the document does not allow."""
        if self.collection.single and len(self.items) > 1 and not self.adapt:
            raise TrothError(f"{self.path} is one resource, so it takes one item and not {len(self.items)}.")
        for index, item in enumerate(self.items):
            if not isinstance(item, dict):
                raise TrothError(f"{self.path}[{index}]: an item must be an object.")
            if not self.adapt and (problem := self._problem(item)):
                raise TrothError(f"{self.path}[{index}].{problem}")

    def store(self) -> list[Json]:
        inventory = self.world.shared(Inventory)
        records = [self._store(inventory, item) for item in self.items]
        partition = inventory.store.open_partition(self.collection, self.scope)
        partition.filled = True
        partition.seeded = partition.seeded or not self.adapt
        return [record.shown() for record in records]

    def _problem(self, item: dict[str, Json]) -> str | None:
        resource, (key_name, key, fields) = self.collection.resource, self._parts(item)
        if key is not None and not _keys.is_usable(self.collection, key):
            return f"{key_name}: no path can name a resource by {_quoted(key)}."
        if FILE in item and _file(item) is None:
            return f"{FILE}: is not Base64."
        if self._is_value:
            if resource.accepts(item.get(VALUE)):
                return None
            return f"{VALUE}: the document does not allow it."
        try:
            fitted = sample(resource, "", fields, lean=True)
        except Unsatisfiable:
            fitted = {}
        for name, value in fields.items():
            if name not in resource.properties and not resource.free_form and not self._is_listed(name):
                return f"{name}: {unknown_name('field', name, resource.properties)}"
            is_shown = name in resource.properties and not resource.properties[name].write_only
            if is_shown and not _holds(fitted, {name: value}):
                return f"{name}: the document does not allow {_quoted(value)} here."
        return None

    def _is_listed(self, name: str) -> bool:
        """Whether a list shows a field that a read does not."""
        parts = ((usual_part(action.operation), action.shown or ()) for action in self.collection.all("list"))
        return any(part and name in part.view.inside((*place, 0)).properties for part, place in parts)

    @property
    def _is_value(self) -> bool:
        types = self.collection.resource.types
        return bool(types) and "object" not in types

    def _parts(self, item: dict[str, Json]) -> tuple[str, Json, dict[str, Json]]:
        """The name of an item's key, the key, and the resource's fields."""
        name = _key_name(self.collection)
        apart = [FILE]
        if self._is_value:
            apart.append(VALUE)
        if self.collection.key:
            key = pluck(item, self.collection.key)
        else:
            key = item.get(name)
            apart.append(name)
        fields = {own: value for own, value in item.items() if own not in apart}
        return name, None if self.collection.single else key, fields

    def _store(self, inventory: Inventory, item: dict[str, Json]) -> Record:
        collection = self.collection
        resource = self.collection.resource
        now = self.world.clock.now()
        _, key, fields = self._parts(item)
        record = inventory.new_record(collection, self.scope, key, now)
        former = inventory.store.find(collection, self.scope, key_text(record.key))
        if former and former.collection is collection and not former.deleted:
            record.number = former.number
        record.sent = set(fields)
        record.content = item.get(VALUE, ANY) if self._is_value else ANY
        if (file := _file(item)) is not None:
            record.content = file
        record.has_links = rebased(fields, STORED_BASE, "") != fields
        # Only what the schema requires is invented, so that a record reads back as it was given.
        record.fields = dict.fromkeys(resource.properties.keys() - resource.required.keys(), BLANK)
        stamps = _fields.stamps(resource, {}, now, new=True)
        record.fields |= {name: stamps[name] for name in stamps if name in resource.required}
        record.fields |= inventory.inherited(collection, self.scope) | fields
        self._set_stage(record)
        inventory.complete(record, first=True)
        inventory.store.keep(record)
        return record

    def _set_stage(self, record: Record) -> None:
        """A given status stays. Only a job that was under way when the document changed goes on."""
        lifecycle = self.collection.lifecycle
        status = pluck(record.fields, lifecycle.place) if lifecycle else None
        if lifecycle is None or status in (None, BLANK):
            record.timeline = Timeline(record.created, "succeeded")
        elif self.adapt and status in (lifecycle.states.get(stage) for stage in _jobs.UNDER_WAY):
            record.timeline = _jobs.run(self.world, record.created, "succeeded")
            later = {str(lifecycle.place[0]), *_jobs.unfinished(self.collection.resource)}
            record.sent -= later
            record.fields = {name: value for name, value in record.fields.items() if name not in later}


def _as_item(inventory: Inventory, record: Record) -> Json:
    shown = (
        rebased(record.shown(), inventory.store.base_url, STORED_BASE) if record.has_links else record.shown()
    )
    item = dict(shown) if record.is_object and isinstance(shown, dict) else {VALUE: shown}
    if not (record.collection.key or record.collection.single) and _keys.parameter_name(record.collection):
        item[_key_name(record.collection)] = record.key
    if isinstance(record.content, bytes):
        item[FILE] = base64.b64encode(record.content).decode()
    return item


def _path(collection: Collection, scope: Scope) -> str:
    keys = iter(scope)
    segments = collection.name.split("/")
    return "/".join(quote(next(keys, ""), safe="") if VARIABLE.search(each) else each for each in segments)


def _key_name(collection: Collection) -> str:
    """A resource that does not hold its key is given it under the name of the path's variable."""
    if collection.key:
        return str(collection.key[0])
    return _keys.parameter_name(collection) or "id"


def _locate(inventory: Inventory, path: str) -> tuple[Collection, Scope] | None:
    """The collection that a path such as `/owners/7/pets` names, and its parents' keys."""
    given = [segment for segment in path.split("/") if segment]
    for collection in sorted(inventory.collections, key=lambda collection: collection.depth):
        own = [segment for segment in collection.name.split("/") if segment]
        if len(own) != len(given) or any(map(VARIABLE.search, given)):
            continue
        pairs = list(zip(own, given, strict=True))
        if all(ours == theirs or VARIABLE.search(ours) for ours, theirs in pairs):
            scope = tuple(unquote(theirs) for ours, theirs in pairs if VARIABLE.search(ours))
            if len(scope) == collection.depth:
                return collection, scope
    return None


def _unknown(inventory: Inventory, path: str) -> TrothError:
    if variable := VARIABLE.search(path):
        return TrothError(f"{path}: write the parent's key in place of {variable[0]}.")
    return unknown_name("collection", path, [collection.name for collection in inventory.collections])


def _file(item: dict[str, Json]) -> bytes | None:
    try:
        return base64.b64decode(item[FILE], validate=True)
    except (KeyError, TypeError, ValueError):
        return None


def _holds(shown: Json, given: Json) -> bool:
    """Whether all that was given is shown. Required properties may have been added."""
    if isinstance(given, dict) and isinstance(shown, dict):
        return all(_holds(shown.get(name, BLANK), value) for name, value in given.items())
    if isinstance(given, list) and isinstance(shown, list):
        return len(given) == len(shown) and all(map(_holds, shown, given))
    return bool(shown == given)


def _quoted(value: Json) -> str:
    return shorten(encode_json(value).decode(), 80)
