"""Fields that hold a resource of another collection, or its key."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile

from troth._inference.bodies import same
from troth._inference.model import Collection
from troth._inference.names import singular, words
from troth.spec import Operation
from troth.spec._schema.view import SchemaView

_KEEPING = re.compile(
    r"\b(kept|keeps?|retain|remain|preserv|not (be )?(delet|remov)|orphan|unassign|detach|reassign|moved)",
    re.I,
)
_REFUSING = re.compile(r"\b(not|no|cannot|unless|only|empty|refus\w+|fails?|409|if|when|while)\b", re.I)
_REMOVING = re.compile(r"\b(delet|remov|eras|destroy)", re.I)
_POINTING_BACK = re.compile(r"\b(they|them|these|those|ones|some|all|everything|data)\b", re.I)
_ID_WORDS = ("id", "ids", "uuid", "sid")


def link_references(collections: list[Collection]) -> None:
    """Fill in each collection's `references`."""
    targets = [each for each in collections if each.key and not (each.depth or each.single)]
    by_noun: dict[str, list[Collection]] = defaultdict(list)
    for target in targets:
        by_noun[target.noun].append(target)
    for collection in collections:
        for name, view in collection.resource.properties.items():
            if (name,) == collection.key or view.values:
                continue
            named = [target for noun in _nouns(name) for target in by_noun.get(noun, ())]
            # A field that can be expanded has the other resource's schema as an alternative.
            expandable = [each for each in targets if view.names and _is_among(each.resource, view.names)]
            if not _holds_keys(view):
                named = [each for each in named if same(view, each.resource)]
            if candidates := expandable or named:
                collection.references[name] = max(candidates, key=lambda each: _nearness(each, collection))


def owner_field(home: Collection, parent: Collection | None) -> str | None:
    """The field by which a resource of `home` says which resource of `parent` it belongs to."""
    names = [name for name, target in home.references.items() if target is parent]
    return min(names, key=lambda name: not (parent and parent.noun in _nouns(name)[:1]), default=None)


def may_keep_children(delete: Operation, children: Collection) -> bool:
    """Whether the description of a delete says that something stays, and that may be these."""
    sentences = re.split(r"[.;]\s", prose_of(delete))
    keeping = [each for each in sentences if _KEEPING.search(each)]
    if any(_names(each, children) or _POINTING_BACK.search(each) for each in keeping):
        return True
    # "Its tasks are deleted too. Its exports are kept" leaves no doubt about the tasks.
    removing = (each for each in sentences if _REMOVING.search(each) and not _REFUSING.search(each))
    return bool(keeping) and not any(_names(each, children) for each in removing)


def names_children(delete: Operation, children: Collection) -> bool:
    """Whether it speaks of them, as "Deletes a project and its tasks" does."""
    return _names(prose_of(delete), children)


def cascades(parent: Collection, children: Collection) -> list[str]:
    """The fields by which resources refer to a parent whose delete is said to take them along."""
    delete = parent.first("delete")
    if delete is None or children is parent or not names_children(delete.operation, children):
        return []
    if may_keep_children(delete.operation, children) or _REFUSING.search(prose_of(delete.operation)):
        return []
    field = owner_field(children, parent)
    return [field] if field and field in children.resource.required else []


def _names(text: str, collection: Collection) -> bool:
    return collection.noun in map(singular, words(text))


def prose_of(operation: Operation) -> str:
    """Its summary and its description."""
    return f"{operation.raw.get('summary', '')} {operation.raw.get('description', '')}"


def _holds_keys(view: SchemaView) -> bool:
    keys = view.items if view.types == {"array"} else view
    return bool(keys.types & {"string", "integer"}) and not keys.values


def _nouns(name: str) -> list[str]:
    """What a field may be named after: `billing_account_id` is a billing account, or else an account."""
    parts = words(name)
    if len(parts) < 2 or parts[-1] not in _ID_WORDS:
        return [singular(name)]
    return [singular("".join(parts[start:-1])) for start in range(len(parts) - 1)]


def _is_among(resource: SchemaView, names: Iterable[str]) -> bool:
    return bool(resource.names) and resource.names[0] in names


def _nearness(target: Collection, source: Collection) -> tuple[int, int]:
    shared = takewhile(lambda pair: pair[0] == pair[1], zip(target.route, source.route, strict=False))
    return len(list(shared)), -len(target.route)
