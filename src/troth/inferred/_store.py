"""The resources that have been written to one world. A read leaves nothing here."""

from bisect import bisect_left, insort
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter

from troth._inference import Collection, Structure
from troth._inference.names import find
from troth._inference.references import owner_field
from troth._json import Json
from troth.inferred._links import STORED_BASE
from troth.inferred._records import Record, Scope, key_text
from troth.serving import Clock, Refusal
from troth.spec._places import pluck

MAX_RECORDS = 200_000
MAX_STARTERS = 100  # made-up items of a list are numbered up to here, and all others after it

number_of = attrgetter("number")


@dataclass(eq=False)
class Partition:
    """One collection under one parent."""

    collection: Collection
    scope: Scope
    listed: list[Record] = field(default_factory=list)  # those not deleted, by their numbers
    by_key: dict[str, Record] = field(default_factory=dict)  # deleted ones too, so that they stay gone
    by_name: dict[str, Record] = field(default_factory=dict)
    filled: bool = False  # whether something was created or seeded here, so that no item is made up
    seeded: bool = False  # whether a test has said what is here, so that no other key exists


class Store:
    def __init__(self, structure: Structure, clock: Clock) -> None:
        self.clock = clock
        self.base_url = STORED_BASE  # the mock's, as the latest request spelled it
        self._partitions: dict[Collection, dict[Scope, Partition]] = {}
        self._nested: dict[Collection, list[Collection]] = {}  # by their home
        for collection in structure.collections:
            if collection.home and collection.depth == 1:
                self._nested.setdefault(collection.home, []).append(collection)
        self._serials = Counter[Collection]()
        self._last_number = MAX_STARTERS
        self._size = 0
        self._deleted = deque[Record]()

    # Reading.

    def partition(self, collection: Collection, scope: Scope) -> Partition:
        """An empty one, which is not kept, if nothing has been written there."""
        return self._partitions.get(collection, {}).get(scope) or Partition(collection, scope)

    def partitions(self, collection: Collection | None = None) -> list[Partition]:
        owners = [collection] if collection else self._partitions
        return [partition for owner in owners for partition in self._partitions.get(owner, {}).values()]

    def find(self, collection: Collection, scope: Scope, key: str) -> Record | None:
        """The resource with a key, deleted or not."""
        if record := self.partition(collection, scope).by_key.get(key):
            return record
        shared = self.find(collection.home, (), key) if collection.home else None
        if shared and shared.collection is not collection:
            return shared
        return None

    def find_by_name(self, collection: Collection, scope: Scope, name: str) -> Record | None:
        record = self.partition(collection, scope).by_name.get(name)
        return record if record and _name_of(record) == name else None

    def everything(self, collection: Collection | None = None) -> list[Record]:
        """What is not deleted, under any parent, oldest first."""
        return sorted(
            {record for partition in self.partitions(collection) for record in partition.listed},
            key=number_of,
        )

    # Writing.

    def next_serial(self, collection: Collection) -> int:
        self._serials[collection.home or collection] += 1
        return self._serials[collection.home or collection]

    def check_room(self, count: int) -> None:
        if self._size + count > MAX_RECORDS:
            raise Refusal(
                507, "mock_full", f"This world holds its limit of {MAX_RECORDS:,} resources. Reset it."
            )

    def open_partition(self, collection: Collection, scope: Scope) -> Partition:
        return self._partitions.setdefault(collection, {}).setdefault(scope, Partition(collection, scope))

    def keep(self, record: Record) -> None:
        """Store a resource that has been written to, in every list that should show it."""
        if record.deleted:
            return
        if not record.partitions:
            self.check_room(1)
            self._size += 1
            if not record.number:
                self._last_number += 1
                record.number = self._last_number
        partitions = list(dict.fromkeys(self._partitions_for(record)))
        for partition in record.partitions:
            if partition not in partitions:
                _unlist(partition, record)
                _unindex(partition, record)
        for partition in partitions:
            self._put(partition, record)
        record.partitions = partitions

    def delete(self, record: Record) -> None:
        """Delete a resource and all that is inside it."""
        if record.deleted:
            return
        self.keep(record)
        self._retire(record)
        home = record.collection.home or record.collection
        for collection in list(self._partitions):
            if collection.parent is record.collection:
                self._delete_inside(collection, (*record.scope, key_text(record.key)))
            elif collection.parent is home:
                self._delete_inside(collection, (key_text(record.key),))

    def forget(self, collection: Collection, scope: Scope) -> None:
        """Empty one list, as if nothing had ever been in it."""
        partition = self.partition(collection, scope)
        for record in {*partition.by_key.values()}:
            for each in record.partitions:
                _unindex(each, record)
        for record in reversed(partition.listed.copy()):
            self._retire(record)

    def _partitions_for(self, record: Record) -> Iterator[Partition]:
        collection = record.collection
        yield self.open_partition(collection, record.scope)
        home = collection.home or collection
        if collection.home:
            present = self.find(home, (), key_text(record.key))
            if present is None or present is record or present.deleted or present.made_up:
                yield self.open_partition(home, ())
        for nested in self._nested.get(home, ()):
            name = owner_field(home, nested.parent) if nested is not collection else None
            if not name:
                continue
            for key in referenced_keys(record, name):
                yield self.open_partition(nested, (key_text(key),))

    def _put(self, partition: Partition, record: Record) -> None:
        key = key_text(record.key)
        former = partition.by_key.get(key)
        if former and former is not record and not former.deleted:
            self._retire(former)
        if partition not in record.partitions:
            insort(partition.listed, record, key=number_of)
        partition.by_key[key] = record
        # A resource that cannot hold the key it was asked for by shows another, and answers to both.
        if shown_key := key_text(pluck(record.fields, record.collection.key)):
            partition.by_key.setdefault(shown_key, record)
        if name := _name_of(record):
            partition.by_name[name] = record
        partition.filled = partition.filled or not record.made_up

    def _delete_inside(self, collection: Collection, inside: Scope) -> None:
        if collection.depth == len(inside):
            partitions = [self.partition(collection, inside)]
        else:
            partitions = [
                partition
                for partition in self.partitions(collection)
                if partition.scope[: len(inside)] == inside
            ]
        for partition in partitions:
            for child in reversed(partition.listed.copy()):
                if child.collection is collection:  # and does not merely refer to the parent
                    self.delete(child)

    def _retire(self, record: Record) -> None:
        record.deleted = True
        self._size -= 1
        for partition in record.partitions:
            _unlist(partition, record)
        self._deleted.append(record)
        if len(self._deleted) > MAX_RECORDS:
            oldest = self._deleted.popleft()
            for partition in oldest.partitions:
                _unindex(partition, oldest)


def referenced_keys(record: Record, name: str) -> list[Json]:
    """The keys that a field refers to. A client may have sent `owner_id` for the object `owner`."""
    target = (record.collection.home or record.collection).references[name]
    value = record.fields.get(find(record.sent, f"{name}id") or name)
    values = value if isinstance(value, list) else [value]
    keys = (pluck(each, target.key) if isinstance(each, dict) else each for each in values)
    return [key for key in keys if type(key) in (str, int)]


def _name_of(record: Record) -> str | None:
    name = record.fields.get(find(record.sent, "slug", "username", "login", "name") or "")
    return name if isinstance(name, str) else None


def _unlist(partition: Partition, record: Record) -> None:
    start = bisect_left(partition.listed, record.number, key=number_of)
    del partition.listed[partition.listed.index(record, start)]


def _unindex(partition: Partition, record: Record) -> None:
    keys = (key_text(record.key), key_text(pluck(record.fields, record.collection.key)))
    for index, names in ((partition.by_key, keys), (partition.by_name, (_name_of(record) or "",))):
        for name in names:
            if index.get(name) is record:
                del index[name]
