"""A schema as it applies to one kind of message, cut out of its document to stand alone."""

from collections import deque
from collections.abc import Iterator
from itertools import combinations
from typing import Literal, TypeAlias

from troth._json import Json
from troth.spec._loader.grammar import SUBSCHEMAS, members
from troth.spec._schema import pointers
from troth.spec._schema.dialect import as_any_of
from troth.spec._wire import media

# An `event` is a server-sent one whose `data` has been parsed, so that its `contentSchema` applies.
Role: TypeAlias = Literal["request", "reply", "event", "data"] | None
_Key: TypeAlias = tuple[str, Role, frozenset[str]]

_EXCUSE: dict[Role, str] = {"request": "readOnly", "reply": "writeOnly"}
_SAME_VALUE = ("allOf", "anyOf", "oneOf", "then", "else", "dependentSchemas")
_IDLE = {"example", "examples", "default", "description", "title", "$defs", "definitions", "contentSchema"}
_NONE: frozenset[str] = frozenset()
_MOST_COMPARED, _DEEPEST_COMPARED = 20, 4


def branches(
    document: Json, schema: Json, through: tuple[str, ...] = ("allOf", "anyOf", "oneOf")
) -> Iterator[dict[str, Json]]:
    waiting, seen = deque([schema]), set()
    while waiting:
        node = waiting.popleft()
        if not isinstance(node, dict) or id(node) in seen:
            continue
        seen.add(id(node))
        yield node
        if "$ref" in node:
            waiting.append(pointers.look_up(document, node["$ref"]))
        for keyword in through:
            waiting.extend(node.get(keyword, ()))


class Cutter:
    def __init__(self, document: Json) -> None:
        self._document = document
        self._names: dict[_Key, str] = {}
        self._cut: dict[_Key, tuple[Json, set[_Key]]] = {}

    def standalone(self, schema: Json, role: Role) -> Json:
        needed: set[_Key] = set()
        root = self._copy(schema, role, _NONE, needed)
        definitions = {}
        while needed:
            key = needed.pop()
            if self._names[key] not in definitions:
                definitions[self._names[key]], further = self._definition(key)
                needed |= further
        return {"allOf": [root], "$defs": definitions}

    def _definition(self, key: _Key) -> tuple[Json, set[_Key]]:
        if key not in self._cut:
            reference, role, excused = key
            needed: set[_Key] = set()
            target = pointers.look_up(self._document, reference)
            self._cut[key] = self._copy(target, role, excused, needed), needed
        return self._cut[key]

    def _copy(self, schema: Json, role: Role, excused: frozenset[str], needed: set[_Key]) -> Json:
        """`excused` are the properties that the schemas around this one make optional."""
        if not isinstance(schema, dict):
            return schema
        if role == "data" and "contentSchema" in schema and _holds_json(schema):
            return self._copy(schema["contentSchema"], "reply", _NONE, needed)
        excused |= self._excused(schema, role)
        copy = {}
        for keyword, value in schema.items():
            if keyword in _IDLE or keyword.startswith("x-"):
                continue
            same = keyword in _SAME_VALUE
            inherited = excused if same else _NONE
            if keyword == "$ref":
                key = (value, role, excused)
                needed.add(key)
                value = "#/$defs/" + self._names.setdefault(key, str(len(self._names)))
            elif keyword == "required" and excused:
                value = [name for name in value if name not in excused]
            elif SUBSCHEMAS.get(keyword) == "schema":
                value = self._copy(value, role if same else _inner_role(role, keyword), inherited, needed)
            elif SUBSCHEMAS.get(keyword) == "list schema":
                own = role if same else _inner_role(role, keyword)
                value = [self._copy(each, own, inherited, needed) for each in value]
            elif keyword in SUBSCHEMAS:
                value = {
                    name: self._copy(
                        each, role if same else _inner_role(role, keyword, name), inherited, needed
                    )
                    for name, each in value.items()
                }
            copy[keyword] = value
        if "oneOf" in copy and (self._may_overlap(schema, role, excused) or self._has_twins(schema["oneOf"])):
            as_any_of(copy)
        return copy

    def _excused(self, schema: Json, role: Role) -> frozenset[str]:
        mark = _EXCUSE.get(role)
        if mark is None or ("properties" not in schema and len(schema) == 1 and "allOf" not in schema):
            return _NONE
        return frozenset(
            name
            for part in branches(self._document, schema, ("allOf",))
            for name, own in part.get("properties", {}).items()
            if any(inner.get(mark) for inner in branches(self._document, own))
        )

    def _may_overlap(self, schema: Json, role: Role, excused: frozenset[str]) -> bool:
        """Whether a discriminator tells the alternatives apart, or a property that is now optional."""
        parts = list(branches(self._document, schema))
        required = {name for part in parts for name in part.get("required", ())}
        return any(
            "discriminator" in part or required & (excused | self._excused(part, role)) for part in parts
        )

    def _has_twins(self, alternatives: list[Json]) -> bool:
        """Whether two differ only in their examples and prose, so that no value could be either alone."""
        pairs = combinations(alternatives[:_MOST_COMPARED], 2)
        return any(self._alike(one, other, _DEEPEST_COMPARED) for one, other in pairs)

    def _alike(self, one: Json, other: Json, depth: int) -> bool:
        one, other = self._essence(one), self._essence(other)
        if one == other or not (depth and isinstance(one, dict) and isinstance(other, dict)):
            return bool(one == other)
        if one.keys() != other.keys() or any(one[k] != other[k] for k in one.keys() - SUBSCHEMAS.keys()):
            return False
        for keyword in one.keys() & SUBSCHEMAS.keys():
            single = SUBSCHEMAS[keyword] == "schema"
            ours, theirs = (
                dict(members([each[keyword]] if single else each[keyword])) for each in (one, other)
            )
            if ours.keys() != theirs.keys() or not all(
                self._alike(ours[k], theirs[k], depth - 1) for k in ours
            ):
                return False
        return True

    def _essence(self, schema: Json) -> Json:
        if not isinstance(schema, dict):
            return schema
        kept = {key: value for key, value in schema.items() if key not in _IDLE and not key.startswith("x-")}
        return (
            self._essence(pointers.look_up(self._document, kept["$ref"])) if kept.keys() == {"$ref"} else kept
        )


def _holds_json(schema: Json) -> bool:
    return media.is_json(media.essence(schema.get("contentMediaType", media.JSON)))


def _inner_role(role: Role, keyword: str, name: str = "") -> Role:
    if keyword in ("not", "if"):  # a condition keeps its meaning
        return None
    if role == "event" and name == "data":
        return "data"
    return "reply" if role in ("event", "data") else role
