"""Many files into one document, in which every reference names a component of its own kind."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from urllib.parse import quote

from troth._errors import TrothError
from troth._json import Json
from troth.spec._flaws import Place
from troth.spec._loader import limits
from troth.spec._loader.grammar import BROKEN, SECTIONS, SWAGGER_SECTIONS, kind_of, members
from troth.spec._loader.limits import LimitError
from troth.spec._loader.references import DYNAMIC, Bindings, Resolver, Scope
from troth.spec._loader.sources import OutOfReach, Sources
from troth.spec._schema import pointers

_URI = re.compile(r"[/#]|\.(json|ya?ml)$")  # where a component's name may stand too
_SCOPING = frozenset(("$id", "$defs", "$dynamicAnchor", "$recursiveAnchor"))


@dataclass
class _Component:
    """The target of references, which must be given a home and a name."""

    kind: str
    target: Place
    bindings: Bindings  # a generic schema is copied for each way in which it is filled in
    value: Json
    users: list[tuple[dict[str, Json], str]] = field(default_factory=list)  # each object, and its key


def bundle(document: Json, root: str, sources: Sources, *, final: bool) -> Json:
    """A bundled copy. Until it is final, local and broken references stay, for overlays to mend."""
    return _Bundler(document, root, sources, final).run()


class _Bundler:
    def __init__(self, document: Json, root: str, sources: Sources, final: bool) -> None:
        self._document = document
        self._root = root
        self._sources = sources
        self._final = final
        self._origins = sources.origins
        self._entry = sources.entry
        self._resolver = Resolver(document, sources)
        self._homes: dict[str, Place] = (
            {kind: (section,) for kind, section in SWAGGER_SECTIONS.items()}
            if root == "swagger"
            else {kind: ("components", section) for kind, section in SECTIONS.items()}
        )
        self._components: dict[tuple[str, Place, Bindings], _Component] = {}
        self._waiting: deque[_Component] = deque()
        self._inlining: list[Place] = []
        self._copied: set[int] = set()
        self._budget = limits.MAX_REPEATED
        self._schemes_by_uri: list[tuple[dict[str, Json], str, dict[str, Json]]] = []

    def run(self) -> Json:
        bundled = self._copy(self._document, self._root, Scope((self._entry,)), (self._entry,))
        while self._waiting:
            each = self._waiting.popleft()
            each.value = self._copy_target(each.value, each.kind, each.target, each.bindings)
        for kind in self._homes:
            self._settle(bundled, kind)
        for requirement, uri, reference in self._schemes_by_uri:
            requirement[pointers.split(reference["$ref"])[-1]] = requirement.pop(uri)
        return bundled

    def _copy(self, node: Json, kind: str | None, scope: Scope, place: Place) -> Json:
        if kind is None or not isinstance(node, (dict, list)):
            return node
        if id(node) in self._copied:
            self._budget -= len(node) + 1
            if self._budget < 0:
                raise LimitError(f"{place[0]}: references expand to more than {limits.MAX_REPEATED:,} values")
        self._copied.add(id(node))
        pinned = self._origins.of(node)
        place = pinned or place
        copy: Json
        if isinstance(node, list):
            inner = kind if kind == "schema" else kind_of(kind, "0")  # `items` was once a list
            copy = [self._copy(item, inner, scope, (*place, key)) for key, item in members(node)]
        else:
            if kind == "schema" and not _SCOPING.isdisjoint(node):
                scope = self._resolver.enter(node, place, scope)
            copy = dict(node)
            for key, value in node.items():
                if isinstance(value, (dict, list)):
                    copy[key] = self._copy(value, kind_of(kind, key), scope, (*place, key))
            copy = self._follow_references(copy, kind, scope, place)
        if pinned and not self._origins.of(copy):
            self._origins.pin(copy, place)
        return copy

    def _copy_target(self, value: Json, kind: str, target: Place, bindings: Bindings = frozenset()) -> Json:
        copy = self._copy(value, kind, self._resolver.scope_at(target, bindings), target)
        self._origins.pin(copy, self._origins.of(copy, target))
        return copy

    def _follow_references(self, node: dict[str, Json], kind: str, scope: Scope, place: Place) -> Json:
        """Deal with each way in which an object of this kind can refer to another."""
        # In a map, `$ref` may be the name of a property.
        if "$ref" in node and not (" " in kind and isinstance(node["$ref"], dict | bool)):
            if kind not in self._homes:
                return self._inline(node, kind, scope, place)
            if not self._must_wait(node["$ref"], scope):
                with self._or_flaw(node, "$ref", scope, place, mark=True):
                    self._point(node, "$ref", kind, scope, self._resolver.find(node["$ref"], scope.resource))
        if kind == "schema":
            for keyword in DYNAMIC:
                if keyword in node and not self._must_wait(node[keyword], scope):
                    self._make_static(node, keyword, scope, place)
        elif kind == "discriminator":
            self._map_tag(node, "defaultMapping", scope, place)
            if isinstance(node.get("mapping"), dict):
                for tag in list(node["mapping"]):
                    self._map_tag(node["mapping"], tag, scope, (*place, "mapping"))
        elif kind == "requirement" and "securityScheme" in self._homes:
            self._name_schemes(node, scope, place)
        elif kind == "example" and "externalValue" in node and node.keys().isdisjoint(("value", "dataValue")):
            self._read_example(node, scope, place)
        return node

    def _must_wait(self, reference: Json, scope: Scope) -> bool:
        """Whether a reference is left as it is for now, since an overlay may yet change its target."""
        return not self._final and scope.file == self._entry and str(reference).startswith("#")

    @contextmanager
    def _or_flaw(
        self, node: dict[str, Json], key: str, scope: Scope, place: Place, mark: bool = False
    ) -> Iterator[None]:
        """If the reference under `key` cannot be followed, note a flaw and remove it."""
        try:
            yield
        except LimitError:
            raise
        except TrothError as error:
            if not self._final and scope.file == self._entry:
                return
            flaw = (*place, key), f"the reference {node.pop(key)!r} is not followed: {error}"
            if isinstance(error, OutOfReach):
                raise LimitError(f"{self._origins.flaws([flaw])[0]}.") from None
            self._origins.note(*flaw)
            if mark:
                node[BROKEN] = True

    def _inline(self, node: dict[str, Json], kind: str, scope: Scope, place: Place) -> Json:
        """Copy in the target of a reference whose kind has no section of `components`."""
        if self._must_wait(node["$ref"], scope):
            return node
        with self._or_flaw(node, "$ref", scope, place, mark=True):
            target, value = self._resolver.find(node["$ref"], scope.resource)
            if target in self._inlining:
                raise TrothError("it leads back to itself")
            del node["$ref"]
            self._inlining.append(target)
            copy = self._copy_target(value, kind, target)
            self._inlining.pop()
            if isinstance(copy, dict):
                copy.update(node)
            return copy
        return node

    def _make_static(self, schema: dict[str, Json], keyword: str, scope: Scope, place: Place) -> None:
        with self._or_flaw(schema, keyword, scope, place, mark=True):
            found = self._resolver.find_dynamic(keyword, schema[keyword], scope)
            del schema[keyword]
            user = {} if "$ref" in schema else schema
            if user is not schema:
                schema["allOf"] = [*(each for _, each in members(schema.get("allOf"))), user]
            self._point(user, "$ref", "schema", scope, found)

    def _map_tag(self, owner: dict[str, Json], key: str, scope: Scope, place: Place) -> None:
        if isinstance(owner.get(key), str) and _URI.search(owner[key]):
            with self._or_flaw(owner, key, scope, place):
                self._point(owner, key, "schema", scope, self._resolver.find(owner[key], scope.resource))

    def _name_schemes(self, requirement: dict[str, Json], scope: Scope, place: Place) -> None:
        """From OpenAPI 3.2 on, a requirement may give a scheme's URI in place of its name."""
        for uri in filter(_URI.search, requirement):
            if not self._must_wait(uri, scope) and not self._is_scheme_name(uri):
                reference = {uri: uri}
                with self._or_flaw(reference, uri, scope, place):
                    found = self._resolver.find(uri, scope.resource)
                    self._point(reference, "$ref", "securityScheme", scope, found)
                    self._schemes_by_uri.append((requirement, uri, reference))

    def _is_scheme_name(self, name: str) -> bool:
        try:
            pointers.descend(self._document, (*self._homes["securityScheme"], name))
        except LookupError:
            return False
        return True

    def _read_example(self, example: dict[str, Json], scope: Scope, place: Place) -> None:
        """An example judges nothing, so one that is out of reach does not stop the run."""
        reference = str(example["externalValue"])
        try:
            example["value"] = self._sources.read_example(scope.file, reference.partition("#")[0])
        except (TrothError, ValueError) as error:
            if self._final:  # until then, an overlay may mend it
                self._origins.note(
                    (*place, "externalValue"), f"the example {reference!r} is not read: {error}"
                )
        else:
            del example["externalValue"]

    def _point(
        self, user: dict[str, Json], key: str, kind: str, scope: Scope, found: tuple[Place, Json]
    ) -> None:
        """Make `user[key]` refer to a component that holds what was found."""
        target, value = found
        bindings = self._resolver.bindings_for(target, value, scope)
        in_place = target[0] == self._entry and (target[1:-1] == self._homes[kind] or not self._final)
        if in_place and not bindings:
            user[key] = _reference(target[1:])
            return
        if (kind, target, bindings) not in self._components:
            self._components[kind, target, bindings] = _Component(kind, target, bindings, value)
            self._waiting.append(self._components[kind, target, bindings])
        self._components[kind, target, bindings].users.append((user, key))

    def _settle(self, bundled: Json, kind: str) -> None:
        """Name each component of a kind, and point its users at that name."""
        components = [each for each in self._components.values() if each.kind == kind]
        if not components:
            return
        section = bundled
        for key in self._homes[kind]:
            if not isinstance(section.get(key), dict):
                section[key] = {}
            section = section[key]
        # `Pet: {$ref: pet.yaml}` already gives that file a name.
        aliases = {id(value): name for name, value in section.items() if _is_bare_reference(value)}
        inlined = self._origins.of(section)
        for component in components:
            given = (aliases[id(user)] for user, _ in component.users if id(user) in aliases)
            if inlined and component.target[:-1] == inlined and not component.bindings:
                name = component.target[-1]  # it came with its whole section
            else:
                name = next(given, None) or _fresh_name(component.target, section)
                section[name] = component.value
            for user, key in component.users:
                user[key] = _reference((*self._homes[kind], name))


def _is_bare_reference(node: Json) -> bool:
    return isinstance(node, dict) and list(node) == ["$ref"]


def _fresh_name(target: Place, taken: dict[str, Json]) -> str:
    stem = re.sub(r"[^\w.-]", "_", target[-1] if target[1:] else PurePosixPath(target[0]).stem, flags=re.A)
    name, number = stem or "_", 1
    while name in taken:
        number += 1
        name = f"{stem}{number}"
    return name


def _reference(keys: Place) -> str:
    return quote(pointers.join("#", *keys), safe="#/%$")
