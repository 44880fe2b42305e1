"""Where a reference leads: by file and pointer, or by `$self`, `$id`, `$anchor` and `$dynamicAnchor`."""

import posixpath
from collections import ChainMap, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias
from urllib.parse import unquote, urljoin, urlsplit

from troth._errors import TrothError
from troth._json import Json
from troth.spec._flaws import Place
from troth.spec._loader.grammar import members
from troth.spec._loader.limits import LimitError
from troth.spec._loader.sources import Sources
from troth.spec._schema import pointers

Bindings: TypeAlias = frozenset[tuple[str, Place]]  # the outermost schema with each dynamic anchor

DYNAMIC = ("$dynamicRef", "$recursiveRef")
_RECURSIVE = ""  # draft 2019-09 has one dynamic anchor, with no name
_DATA = ("const", "enum", "example")
_NAMED = ("properties", "$defs", "definitions", "schemas")


class Scope(NamedTuple):
    """What a reference means depends on where it stands, and on how that place was reached."""

    resource: Place  # a file, or a schema in it that has an `$id`
    bindings: Bindings = frozenset()

    @property
    def file(self) -> str:
        return self.resource[0]


@dataclass
class _Index:
    """The names that one file gives to its parts."""

    uris: dict[Place, str] = field(default_factory=dict)  # of each resource
    resources: dict[str, Place] = field(default_factory=dict)  # by URI
    anchors: dict[Place, dict[str, Place]] = field(default_factory=lambda: defaultdict(dict))  # by resource
    dynamic: dict[Place, dict[str, Place]] = field(default_factory=lambda: defaultdict(dict))
    addresses: dict[str, None] = field(default_factory=dict)  # that its references name


class Resolver:
    """Follows references. One that leads nowhere raises TrothError with the cause."""

    def __init__(self, document: Json, sources: Sources) -> None:
        self._document = document
        self._sources = sources
        self._indexes: dict[str, _Index] = {}
        self._starts: dict[tuple[Place, str], Place] = {}
        self._generic: dict[Place, bool] = {}
        self._read_all = False

    def find(self, reference: Json, resource: Place) -> tuple[Place, Json]:
        """The place that a reference names, and the value there."""
        if not isinstance(reference, str):
            raise TrothError("it must be text, and in YAML a # must be quoted")
        address, _, fragment = reference.partition("#")
        try:
            # Authors often write `#/components/...` under an `$id` too, and mean the file.
            starts = [self._start(address, resource)] if address else [resource, resource[:1]]
        except ValueError as error:
            raise TrothError(str(error)) from None
        for start in starts:
            with suppress(LookupError, ValueError):
                if fragment and not unquote(fragment).startswith("/"):
                    return self._reach(self._anchor(start, fragment))
                return self._reach((*start, *pointers.split(fragment)))
        raise TrothError("there is nothing at that place")

    def find_dynamic(self, keyword: str, reference: Json, scope: Scope) -> tuple[Place, Json]:
        """The same for a `$dynamicRef` or a `$recursiveRef`."""
        name = _RECURSIVE if keyword == "$recursiveRef" else str(reference).partition("#")[2]
        bound = dict(scope.bindings).get(name)
        if bound and keyword == "$recursiveRef":
            return self._reach(bound)
        target, value = self.find(reference, scope.resource)
        if target == (self._sources.entry,):
            raise TrothError("it leads to the whole document, which is no schema")
        if bound and isinstance(value, dict) and value.get("$dynamicAnchor") == name:
            return self._reach(bound)
        return target, value

    def enter(self, schema: dict[str, Json], place: Place, outer: Scope) -> Scope:
        """The scope inside a schema."""
        if place[0] != outer.file:  # an earlier pass has copied it in, and resolved its references
            return outer
        anchors = dict(_own_dynamic_anchors(schema, place))
        if not _is_resource(schema):
            if not anchors:
                return outer
            return Scope(outer.resource, _bind(outer.bindings, anchors))
        return Scope(place, _bind(outer.bindings, anchors | self._index(place[0]).dynamic[place]))

    def scope_at(self, target: Place, bindings: Bindings = frozenset()) -> Scope:
        """The scope around the target of a reference."""
        resource = self._resource_of(target)
        if resource == (self._sources.entry,):  # it holds unrelated schemas, whose anchors may share names
            return Scope(resource, bindings)
        if _is_resource(self._value_at(target)):  # the one around it is passed over
            return Scope(resource, bindings)
        return Scope(resource, _bind(bindings, self._index(target[0]).dynamic[resource]))

    def bindings_for(self, target: Place, value: Json, scope: Scope) -> Bindings:
        """The bindings that make a target mean something else here than it does by itself."""
        if not scope.bindings or not isinstance(value, dict):
            return frozenset()
        foreign = scope.bindings - self.enter(value, target, self.scope_at(target)).bindings
        if foreign and self._is_generic(target):
            return foreign
        return frozenset()

    def _is_generic(self, target: Place) -> bool:
        if target not in self._generic:
            self._generic[target] = any(key in node for node in self._reachable(target) for key in DYNAMIC)
        return self._generic[target]

    def _reachable(self, target: Place) -> Iterator[dict[str, Json]]:
        waiting = [(target, self._value_at(target))]
        seen = set()
        while waiting:
            place, node = waiting.pop()
            if not isinstance(node, dict | list) or id(node) in seen:
                continue
            seen.add(id(node))
            waiting += [((*place, key), value) for key, value in members(node)]
            if isinstance(node, dict):
                yield node
                with suppress(TrothError):  # copying the schema will report it
                    waiting.append(self.find(node.get("$ref"), self._resource_of((*place, "$ref"))))

    def _resource_of(self, target: Place) -> Place:
        for length in range(len(target) - 1, 1, -1):
            if _is_resource(self._value_at(target[:length])):
                return target[:length]
        return target[:1]

    def _anchor(self, resource: Place, name: str) -> Place:
        anchors = self._index(resource[0]).anchors
        candidates = [anchors[resource], *anchors.values()] if len(resource) == 1 else [anchors[resource]]
        return ChainMap(*candidates)[name]

    def _start(self, address: str, resource: Place) -> Place:
        if (resource, address) not in self._starts:
            self._starts[resource, address] = self._locate(address, resource)
        return self._starts[resource, address]

    def _locate(self, address: str, resource: Place) -> Place:
        file = resource[0]
        uris = self._index(file).uris
        uri = urljoin(uris.get(resource, uris[file,]), address)
        if named := self._named(uri, file):
            return named
        # Files that call themselves by URIs of one site lie beside each other as those URIs do.
        relative = _relative(uri, uris[file,]) if uris[file,] != self._sources.uri_of(file) else None
        try:
            found = self._sources.address(file, relative or address)
            self._sources.read(found)
        except TrothError as error:
            if isinstance(error, LimitError) or not urlsplit(uri).scheme:
                raise
            self._index_all_files()
            if named := self._named(uri, file):
                return named
            raise
        return (found,)

    def _named(self, uri: str, file: str) -> Place | None:
        indexes = (self._index(file), self._index(self._sources.entry))
        found = next((index.resources[uri] for index in indexes if uri in index.resources), None)
        if found or not self._read_all:
            return found
        return next(
            (index.resources[uri] for index in self._indexes.values() if uri in index.resources), None
        )

    def _index_all_files(self) -> None:
        """An `$id` may stand in a file that only a later reference names."""
        waiting = [] if self._read_all else [self._sources.entry]
        self._read_all = True
        seen = set(waiting)
        while waiting:
            file = waiting.pop()
            for address in self._index(file).addresses:
                with suppress(TrothError, ValueError):
                    found = self._sources.address(file, address)
                    if found not in seen:
                        seen.add(found)
                        self._index(found)
                        waiting.append(found)

    def _index(self, file: str) -> _Index:
        if file not in self._indexes:
            self._indexes[file] = _read_index(file, self._value_at((file,)), self._sources.uri_of(file))
        return self._indexes[file]

    def _value_at(self, place: Place) -> Json:
        file = self._document if place[0] == self._sources.entry else self._sources.read(place[0])
        return pointers.descend(file, place[1:])

    def _reach(self, target: Place) -> tuple[Place, Json]:
        """Go to a place, also by way of a reference to another file, as in `schemas: {$ref: all.yaml}`."""
        place, node = target[:1], self._value_at(target[:1])
        for key in target[1:]:
            if isinstance(node, dict) and key not in node and isinstance(node.get("$ref"), str):
                address, _, fragment = node["$ref"].partition("#")
                start = self._start(address, place[:1]) if address else place[:1]
                place = (*start, *pointers.split(fragment))
                node = self._value_at(place)
            place = (*place, key)
            node = pointers.descend(node, [key])
        return place, node


def _is_resource(node: Json) -> bool:
    return isinstance(node, dict) and isinstance(node.get("$id"), str) and not node["$id"].startswith("#")


def _bind(bindings: Bindings, anchors: dict[str, Place]) -> Bindings:
    if not anchors:
        return bindings
    return frozenset((anchors | dict(bindings)).items())


def _own_dynamic_anchors(schema: dict[str, Json], place: Place) -> Iterator[tuple[str, Place]]:
    """Those of a schema and of its `$defs`. Authors of generic types leave out the `$id` that binds them."""
    if schema.get("$recursiveAnchor") is True:
        yield _RECURSIVE, place
    if isinstance(schema.get("$dynamicAnchor"), str):
        yield schema["$dynamicAnchor"], place
    for key, inner in members(schema.get("$defs")):
        if isinstance(inner, dict) and isinstance(inner.get("$dynamicAnchor"), str) and "$id" not in inner:
            yield inner["$dynamicAnchor"], (*place, "$defs", key)


def _relative(uri: str, base: str) -> str | None:
    target, start = urlsplit(uri), urlsplit(base)
    if target[:2] != start[:2] or not target.path.startswith("/"):
        return None
    return posixpath.relpath(target.path, posixpath.dirname(start.path) or "/")


def _read_index(file: str, content: Json, found_at: str) -> _Index:
    index = _Index()
    own = content.get("$self") if isinstance(content, dict) else None
    index.uris[file,] = _join(found_at, own) if isinstance(own, str) else found_at
    index.resources[index.uris[file,]] = (file,)
    waiting: list[tuple[Place, Json, Place]] = [((file,), content, (file,))]
    while waiting:
        place, node, resource = waiting.pop()
        if _is_resource(node):
            index.uris[place] = _join(index.uris[resource], node["$id"])
            index.resources[index.uris[place]] = resource = place
        for key, value in members(node):
            if isinstance(value, dict | list):
                if key not in _DATA or place[-1] in _NAMED:
                    waiting.append(((*place, key), value, resource))
            elif isinstance(value, str) and key.startswith("$"):
                _note_name(index, key, value, place, resource)
    return index


def _note_name(index: _Index, keyword: str, value: str, place: Place, resource: Place) -> None:
    if keyword == "$ref" and not value.startswith("#"):
        index.addresses[value.partition("#")[0]] = None
    elif keyword in ("$anchor", "$dynamicAnchor") or (keyword == "$id" and value.startswith("#")):
        index.anchors[resource][value.removeprefix("#")] = place
        if keyword == "$dynamicAnchor":
            index.dynamic[resource][value] = place


def _join(base: str, identifier: str) -> str:
    try:
        return urljoin(base, identifier.partition("#")[0])
    except ValueError:
        return identifier
