"""A schema as it applies to one kind of message, cut out of its document to stand alone.

What OpenAPI adds to JSON Schema is turned into plain keywords here: `readOnly`, `writeOnly`, integer
formats and inherited properties.
"""

from collections import deque
from collections.abc import Iterator
from itertools import combinations
from typing import Literal, NamedTuple, TypeAlias

from troth._json import Json
from troth.spec._loader.grammar import INHERITED, SUBSCHEMAS, members
from troth.spec._schema import pointers, regex
from troth.spec._schema.dialect import Schema, as_any_of
from troth.spec._schema.formats import integer_range
from troth.spec._wire import media

# An `event` is a server-sent one whose `data` has been parsed, so that its `contentSchema` applies.
# A `scalar` is any value but an object or an array, which needs far less of the document.
Role: TypeAlias = Literal["request", "reply", "event", "data", "scalar"] | None

# Under `not`, it refuses every value but null, which gives nothing away.
WRITE_ONLY: Schema = {"$comment": "writeOnly", "type": ["boolean", "number", "string", "array", "object"]}

_EXCUSE: dict[Role, str] = {"request": "readOnly", "reply": "writeOnly"}
_SAME_VALUE = ("allOf", "anyOf", "oneOf", "then", "else", "dependentSchemas")
_IDLE = {"example", "examples", "default", "description", "title", "$defs", "definitions", "contentSchema"}
_FOR_CONTAINERS = SUBSCHEMAS.keys() - {"allOf", "anyOf", "oneOf", "not", "if", "then", "else"}
_NONE: frozenset[str] = frozenset()
_MAX_COMPARED, _DEEPEST_COMPARED = 20, 4


class _Context(NamedTuple):
    """What the message, and the schemas around one, change about it."""

    role: Role
    excused: frozenset[str] = _NONE  # properties that are not required
    inherited: frozenset[str] = _NONE  # properties that `additionalProperties: false` must admit


_Key: TypeAlias = tuple[str, _Context]


def branches(
    document: Json, schema: Json, through: tuple[str, ...] = ("allOf", "anyOf", "oneOf")
) -> Iterator[Schema]:
    """A schema and, nearest first, all that it refers to or lists under the given keywords."""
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


class SchemaExtractor:
    """Cuts schemas out of one document. Raises ValueError or LookupError for one that is not usable."""

    def __init__(self, document: Json) -> None:
        self._document = document
        self._names: dict[_Key, str] = {}
        self._cut: dict[_Key, tuple[Json, set[_Key]]] = {}
        self.patterns: dict[str, str] = {}  # as the document has each, by its translation

    def standalone(self, schema: Json, role: Role) -> Json:
        needed: set[_Key] = set()
        root = self._copy(schema, _Context(role), needed)
        definitions = {}
        while needed:
            key = needed.pop()
            if self._names[key] not in definitions:
                definitions[self._names[key]], further = self._definition(key)
                needed |= further
        return {"allOf": [root], "$defs": definitions}

    def _definition(self, key: _Key) -> tuple[Json, set[_Key]]:
        if key not in self._cut:
            reference, context = key
            needed: set[_Key] = set()
            target = pointers.look_up(self._document, reference)
            self._cut[key] = self._copy(target, context, needed), needed
        return self._cut[key]

    def _copy(self, schema: Json, outer: _Context, needed: set[_Key]) -> Json:
        if not isinstance(schema, dict):
            return schema
        role = outer.role
        if role == "data" and "contentSchema" in schema and _holds_json(schema):
            return self._copy(schema["contentSchema"], _Context("reply"), needed)
        excused = outer.excused | self._excused(schema, role)
        context = _Context(role, excused, outer.inherited.union(schema.get(INHERITED, ())))
        copy = {
            keyword: self._keyword(keyword, value, context, needed)
            for keyword, value in schema.items()
            if _judges(keyword) and not (role == "scalar" and keyword in _FOR_CONTAINERS)
        }
        if role == "reply":
            self._refuse_write_only(schema, copy)
        if context.inherited and copy.get("additionalProperties") is False:
            copy["properties"] = dict.fromkeys(sorted(context.inherited), True) | copy.get("properties", {})
        if bounds := integer_range(schema):
            copy["allOf"] = [*copy.get("allOf", ()), {"not": _outside(schema["format"], *bounds)}]
        if "oneOf" in copy and (self._may_overlap(schema, context) or self._has_twins(schema["oneOf"])):
            as_any_of(copy)
        return copy

    def _keyword(self, keyword: str, value: Json, context: _Context, needed: set[_Key]) -> Json:
        if keyword == "$ref":
            key = (value, context)
            needed.add(key)
            return "#/$defs/" + self._names.setdefault(key, str(len(self._names)))
        if keyword == "required":
            return [name for name in value if name not in context.excused]
        if keyword == "pattern":
            return self._translate(value)
        if keyword not in SUBSCHEMAS:
            return value
        if SUBSCHEMAS[keyword] == "schema":
            return self._copy(value, _inner(context, keyword), needed)
        if SUBSCHEMAS[keyword] == "list schema":
            return [self._copy(each, _inner(context, keyword), needed) for each in value]
        copies = {key: self._copy(each, _inner(context, keyword, key), needed) for key, each in value.items()}
        if keyword != "patternProperties":
            return copies
        translated: dict[str, Json] = {}
        for pattern, each in copies.items():
            translated.setdefault(self._translate(pattern), {"allOf": []})["allOf"].append(each)
        return translated

    def _translate(self, pattern: Json) -> str:
        translated = regex.for_validator(pattern) if isinstance(pattern, str) else None
        if translated is None:
            raise ValueError("the pattern is not valid")
        self.patterns[translated] = pattern
        return translated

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

    def _refuse_write_only(self, schema: Schema, copy: Schema) -> None:
        for name, own in schema.get("properties", {}).items():
            if self._is_write_only(own):
                copy["properties"][name] = {"allOf": [{"not": WRITE_ONLY}, copy["properties"][name]]}

    def _is_write_only(self, schema: Json, nullable: bool = True) -> bool:
        parts = list(branches(self._document, schema, ("allOf",)))
        if any(part.get("writeOnly") for part in parts):
            return not any(part.get("readOnly") for part in parts)
        alternatives = [each for part in parts for each in (*part.get("anyOf", ()), *part.get("oneOf", ()))]
        real = [each for each in alternatives if each != {"type": "null"}]
        return nullable and len(real) == 1 and self._is_write_only(real[0], nullable=False)

    def _may_overlap(self, schema: Json, context: _Context) -> bool:
        """Whether a discriminator tells the alternatives apart, or a property that is now optional."""
        parts = list(branches(self._document, schema))
        required = {name for part in parts for name in part.get("required", ())}
        return any(
            "discriminator" in part or required & (context.excused | self._excused(part, context.role))
            for part in parts
        )

    def _has_twins(self, alternatives: list[Json]) -> bool:
        """Whether two differ only in their examples and prose, so that no value could be either alone."""
        pairs = combinations([each for each in alternatives[:_MAX_COMPARED] if isinstance(each, dict)], 2)
        return any(self._alike(one, other, _DEEPEST_COMPARED) for one, other in pairs)

    def _alike(self, one: Json, other: Json, depth: int) -> bool:
        one, other = self._essence(one), self._essence(other)
        if one == other or not (depth and isinstance(one, dict) and isinstance(other, dict)):
            return bool(one == other)
        if one.keys() != other.keys() or any(one[k] != other[k] for k in one.keys() - SUBSCHEMAS.keys()):
            return False
        for keyword in one.keys() & SUBSCHEMAS.keys():
            ours = subschemas(one, keyword)
            theirs = subschemas(other, keyword)
            if ours.keys() != theirs.keys():
                return False
            if not all(self._alike(ours[key], theirs[key], depth - 1) for key in ours):
                return False
        return True

    def _essence(self, schema: Json) -> Json:
        if not isinstance(schema, dict):
            return schema
        kept = {keyword: value for keyword, value in schema.items() if _judges(keyword)}
        if kept.keys() == {"$ref"}:
            return self._essence(pointers.look_up(self._document, kept["$ref"]))
        return kept


def subschemas(schema: Schema, keyword: str) -> dict[str, Json]:
    """The schemas under a keyword, whether it holds one, a list or a map."""
    return dict(members([schema[keyword]] if SUBSCHEMAS[keyword] == "schema" else schema[keyword]))


def _judges(keyword: str) -> bool:
    return keyword not in _IDLE and not keyword.startswith("x-")


def _outside(integer_format: str, low: int, high: int) -> Schema:
    return {"$comment": integer_format, "type": "number", "not": {"minimum": low, "maximum": high}}


def _holds_json(schema: Json) -> bool:
    return media.is_json(media.essence(schema.get("contentMediaType", media.JSON)))


def _inner(context: _Context, keyword: str, name: str = "") -> _Context:
    """The context of the schemas under a keyword."""
    role = context.role
    if keyword == "allOf" or role == "scalar":
        return context
    if keyword in _SAME_VALUE:
        return _Context(role, context.excused)
    if keyword in ("not", "if"):  # a condition keeps its meaning
        return _Context(None)
    if role == "event" and name == "data":
        return _Context("data")
    return _Context("reply" if role in ("event", "data") else role)
