"""Many files into one document, in which every reference names a component of its own kind."""

import re
from collections import deque
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from urllib.parse import quote, unquote

from troth._errors import TrothError
from troth._json import Json
from troth.spec._flaws import Place
from troth.spec._loader import limits
from troth.spec._loader.grammar import BROKEN, SECTIONS, SWAGGER_SECTIONS, kind_of, members
from troth.spec._loader.limits import LimitError
from troth.spec._loader.sources import Sources
from troth.spec._schema import pointers


@dataclass
class _Component:
    """The target of references, which must be given a home and a name."""

    value: Json = None
    users: list[tuple[dict[str, Json], str]] = field(default_factory=list)  # each object, and its key


def bundle(document: Json, root: str, sources: Sources, *, final: bool) -> Json:
    """A bundled copy. Until it is final, local and broken references stay, for overlays to mend."""
    return _Bundler(document, root, sources, final).run()


class _Bundler:
    def __init__(self, document: Json, root: str, sources: Sources, final: bool) -> None:
        self._document, self._root, self._sources, self._final = document, root, sources, final
        self._origins, self._entry = sources.origins, sources.entry
        self._homes: dict[str, Place] = (
            {kind: (section,) for kind, section in SWAGGER_SECTIONS.items()}
            if root == "swagger"
            else {kind: ("components", section) for kind, section in SECTIONS.items()}
        )
        self._components: dict[tuple[str, Place], _Component] = {}
        self._waiting: deque[tuple[str, Place, Json]] = deque()
        self._inlining: list[Place] = []
        self._copied: set[int] = set()
        self._budget = limits.MOST_REPEATED
        self._names: dict[str, dict[str, Place]] = {}
        self._addresses: dict[tuple[str, str], str] = {}

    def run(self) -> Json:
        bundled = self._copy(self._document, self._root, (self._entry,), (self._entry,))
        while self._waiting:
            kind, target, value = self._waiting.popleft()
            self._components[kind, target].value = self._copy_target(value, kind, target)
        for kind in self._homes:
            self._settle(bundled, kind)
        return bundled

    def _copy(self, node: Json, kind: str | None, scope: Place, place: Place) -> Json:
        """`scope` is what references are relative to: a file, or a schema in it that has an `$id`."""
        if kind is None or not isinstance(node, (dict, list)):
            return node
        if id(node) in self._copied:
            self._budget -= len(node) + 1
            if self._budget < 0:
                raise LimitError(
                    f"{place[0]}: references expand to more than {limits.MOST_REPEATED:,} values"
                )
        self._copied.add(id(node))
        pinned = self._origins.of(node)
        place = pinned or place
        copy: Json
        if isinstance(node, list):
            inner = kind if kind == "schema" else kind_of(kind, "0")  # `items` was once a list
            copy = [self._copy(item, inner, scope, (*place, key)) for key, item in members(node)]
        else:
            if kind == "schema" and "$id" in node and place[0] == scope[0]:
                scope = place
            copy = {
                key: self._copy(value, kind_of(kind, key), scope, (*place, key))
                for key, value in node.items()
            }
            # In a map, `$ref` may be the name of a property.
            if "$ref" in node and not (" " in kind and isinstance(node["$ref"], dict | bool)):
                copy = self._refer(copy, kind, scope, place)
            elif kind == "discriminator" and isinstance(copy.get("mapping"), dict):
                self._map_tags(copy["mapping"], scope, (*place, "mapping"))
        if pinned and not self._origins.of(copy):
            self._origins.pin(copy, place)
        return copy

    def _copy_target(self, value: Json, kind: str, target: Place) -> Json:
        copy = self._copy(value, kind, self._scope_of(target), target)
        self._origins.pin(copy, self._origins.of(copy, target))
        return copy

    def _scope_of(self, target: Place) -> Place:
        for length in range(len(target) - 1, 1, -1):
            holder = self._value_at(target[:length])
            if isinstance(holder, dict) and isinstance(holder.get("$id"), str):
                return target[:length]
        return target[:1]

    def _refer(self, node: dict[str, Json], kind: str, scope: Place, place: Place) -> Json:
        reference = node["$ref"]
        if not self._final and scope[0] == self._entry and str(reference).startswith("#"):
            return node
        try:
            if kind in self._homes:
                self._point(node, "$ref", kind, scope)
                return node
            target, value = self._find(reference, scope)
            if target in self._inlining:
                raise TrothError("it leads back to itself")
        except TrothError as error:
            if self._gives_up(error, reference, scope, (*place, "$ref")):
                del node["$ref"]
                node[BROKEN] = True
            return node
        del node["$ref"]
        self._inlining.append(target)
        copy = self._copy_target(value, kind, target)
        self._inlining.pop()
        if isinstance(copy, dict):
            copy.update(node)
        return copy

    def _map_tags(self, mapping: dict[str, Json], scope: Place, place: Place) -> None:
        for tag, reference in list(mapping.items()):
            if isinstance(reference, str) and re.search(r"[/#]|\.(json|ya?ml)$", reference):
                try:
                    self._point(mapping, tag, "schema", scope)
                except TrothError as error:
                    if self._gives_up(error, reference, scope, (*place, tag)):
                        del mapping[tag]

    def _gives_up(self, error: TrothError, reference: Json, scope: Place, place: Place) -> bool:
        if isinstance(error, LimitError):
            raise error
        if not self._final and scope[0] == self._entry:
            return False
        self._origins.note(place, f"the reference {reference!r} is not followed: {error}")
        return True

    def _point(self, user: dict[str, Json], key: str, kind: str, scope: Place) -> None:
        target, value = self._find(user[key], scope)
        if target[0] == self._entry and (target[1:-1] == self._homes[kind] or not self._final):
            user[key] = _reference(target[1:])
            return
        if (kind, target) not in self._components:
            self._components[kind, target] = _Component()
            self._waiting.append((kind, target, value))
        self._components[kind, target].users.append((user, key))

    def _find(self, reference: Json, scope: Place) -> tuple[Place, Json]:
        if not isinstance(reference, str):
            raise TrothError("it must be text, and in YAML a # must be quoted")
        address, _, fragment = reference.partition("#")
        try:
            starts = [self._start(address, scope[0])] if address else [scope, scope[:1]]
        except ValueError as error:
            raise TrothError(str(error)) from None
        for start in starts:
            try:
                if fragment and not unquote(fragment).startswith("/"):
                    target = self._named(start[0])[f"#{fragment}"]
                else:
                    target = (*start, *pointers.split(fragment))
                return self._reach(target)
            except (LookupError, ValueError):
                continue
        raise TrothError("there is nothing at that place")

    def _start(self, address: str, file: str) -> Place:
        if named := self._named(file).get(address):
            return named
        if (file, address) not in self._addresses:
            self._addresses[file, address] = self._sources.address(file, address)
        return (self._addresses[file, address],)

    def _named(self, file: str) -> dict[str, Place]:
        """The schemas of a file that have an `$id` or an `$anchor`."""
        if file not in self._names:
            names = self._names[file] = {}
            waiting: list[tuple[Place, Json]] = [((file,), self._value_at((file,)))]
            while waiting:
                place, node = waiting.pop()
                for key, value in members(node):
                    if isinstance(value, (dict, list)):
                        waiting.append(((*place, key), value))
                    elif key in ("$id", "$anchor", "$dynamicAnchor") and isinstance(value, str):
                        names[value.rstrip("#") if key == "$id" else f"#{value}"] = place
        return self._names[file]

    def _value_at(self, place: Place) -> Json:
        file = self._document if place[0] == self._entry else self._sources.read(place[0])
        return pointers.descend(file, place[1:])

    def _reach(self, target: Place) -> tuple[Place, Json]:
        """Go to a place, also by way of a reference to another file, as in `schemas: {$ref: all.yaml}`."""
        place, node = target[:1], self._value_at(target[:1])
        for key in target[1:]:
            if isinstance(node, dict) and key not in node and isinstance(node.get("$ref"), str):
                address, _, fragment = node["$ref"].partition("#")
                start = self._start(address, place[0]) if address else place[:1]
                place = (*start, *pointers.split(fragment))
                node = self._value_at(place)
            place, node = (*place, key), pointers.descend(node, [key])
        return place, node

    def _settle(self, bundled: Json, kind: str) -> None:
        components = [(target, each) for (own, target), each in self._components.items() if own == kind]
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
        for target, component in components:
            given = (aliases[id(user)] for user, _ in component.users if id(user) in aliases)
            if inlined and target[:-1] == inlined:  # it came with its whole section
                name = target[-1]
            else:
                name = next(given, None) or _fresh_name(target, section)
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
