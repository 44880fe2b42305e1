"""A resource shown with the resources that it refers to."""

from troth._inference.names import find, plain
from troth._json import Json
from troth._samples import Draft
from troth.inferred._inventory import Inventory
from troth.inferred._records import Record, key_text
from troth.inferred._store import referenced_keys
from troth.serving import Call

_EXPANDERS = ("expand", "include", "embed", "populate")
_DEEPEST = 4


def asked_to_expand(call: Call) -> list[list[str]]:
    """The dotted paths in a parameter such as `expand`, each as its names."""
    inputs = (call.body if isinstance(call.body, dict) else {}) | call.query
    given = inputs.get(find(inputs, *_EXPANDERS) or "", [])
    texts = [each for each in (given if isinstance(given, list) else [given]) if isinstance(each, str)]
    paths = [path.strip().removeprefix("data.") for text in texts for path in text.split(",")]
    return [path.split(".")[:_DEEPEST] for path in paths]


def expanded(inventory: Inventory, record: Record, draft: Draft, paths: list[list[str]]) -> Draft:
    """Put each resource that is referred to in its field, if that was asked for or the field is an object."""
    collection = record.collection.home or record.collection
    for name, target in collection.references.items():
        holder = _object_field(record, name)
        if holder is None:
            continue
        view = collection.resource.properties[holder]
        further = [path[1:] for path in paths if path and plain(path[0]) == plain(holder)]
        is_given = holder not in record.sent or not isinstance(record.fields.get(holder), dict)
        chosen = find(record.sent, name, f"{name}id") and view.types == {"object"} and is_given
        if not (further or chosen):
            continue
        others: list[Json] = []
        for key in referenced_keys(record, name):
            other = inventory.get(target, (), key_text(key))
            if other:
                others.append(
                    expanded(inventory, other, other.draft(), further) if any(further) else other.draft()
                )
        if others:
            draft[holder] = others if view.types == {"array"} else others[0]
    return draft


def _object_field(record: Record, name: str) -> str | None:
    """The field that can hold the whole resource: this one, or `owner` for `owner_id`."""
    properties = (record.collection.home or record.collection).resource.properties
    objects = (own for own in (name, find(properties, plain(name).removesuffix("id"))) if own)
    return next(
        (own for own in objects if properties[own].properties or properties[own].items.properties), None
    )
