"""The resources that one world holds."""

from collections import Counter
from dataclasses import dataclass, field
from typing import TypeAlias

from troth._inference import Collection
from troth._json import Json
from troth.inferred._records import Record
from troth.serving import Refusal
from troth.spec._wire.styles import text_of

MOST_RECORDS = 200_000
Scope: TypeAlias = tuple[str, ...]  # the keys of a resource's parents, as text


def key_text(key: Json) -> str:
    """A key as a path spells it, so that 7 and "7" name the same resource."""
    if isinstance(key, list):
        return ",".join(map(key_text, key))
    return "" if key is None else text_of(int(key) if isinstance(key, float) and key.is_integer() else key)


@dataclass
class Shelf:
    """One collection under one parent. A deleted resource stays, so that its key is known to be gone."""

    by_key: dict[str, Record] = field(default_factory=dict)
    stocked: bool = False  # whether it is past the time for making up what it starts with

    def records(self) -> list[Record]:
        return sorted(set(self.by_key.values()), key=lambda record: record.number)


class Store:
    def __init__(self) -> None:
        self.empty = False  # whether nothing is to be made up
        self._shelves: dict[Collection, dict[Scope, Shelf]] = {}
        self._numbers = Counter[Collection]()
        self._size = 0

    def shelf(self, collection: Collection, scope: Scope) -> Shelf:
        shelves = self._shelves.setdefault(collection, {})
        if scope not in shelves:
            self._grow()
            shelves[scope] = Shelf()
        return shelves[scope]

    def find(self, collection: Collection, scope: Scope, key: str) -> Record | None:
        shelf = self._shelves.get(collection, {}).get(scope)
        if record := shelf and shelf.by_key.get(key):
            return record
        shared = self.find(collection.home, (), key) if collection.home else None
        return shared if shared and shared.collection is not collection else None

    def everything(self, collection: Collection | None = None) -> list[Record]:
        """What is not deleted, under any parent, oldest first."""
        found = {
            record: None
            for owner, shelves in self._shelves.items()
            if collection in (None, owner)
            for shelf in shelves.values()
            for record in shelf.records()
        }
        return sorted((record for record in found if not record.deleted), key=lambda record: record.created)

    def next_number(self, collection: Collection) -> int:
        self._numbers[collection.home or collection] += 1
        return self._numbers[collection.home or collection]

    def add(self, record: Record, scope: Scope, key: str) -> None:
        self._grow()
        shelf = self.shelf(record.collection, scope)
        if (former := shelf.by_key.get(key)) and former is not record:
            former.deleted = True
        shelf.by_key[key] = record
        shelf.stocked = shelf.stocked or not record.made_up
        if home := record.collection.home:
            present = self.find(home, (), key)
            if not present or present.deleted or (present.made_up and not record.made_up):
                self.shelf(home, ()).by_key[key] = record

    def delete(self, record: Record, scope: Scope, key: str) -> None:
        """Delete a resource and all that is inside it."""
        record.deleted = True
        inside = (*scope, key)
        for collection, shelves in self._shelves.items():
            if collection.parent is record.collection:
                for own, shelf in shelves.items():
                    for name, child in shelf.by_key.items() if own[: len(inside)] == inside else ():
                        self.delete(child, own, name)

    def _grow(self) -> None:
        if self._size >= MOST_RECORDS:
            raise Refusal(
                507, "mock_full", f"This world holds its limit of {MOST_RECORDS:,} resources. Reset it."
            )
        self._size += 1
