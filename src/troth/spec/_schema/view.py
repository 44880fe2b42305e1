"""A schema seen whole, through its references and combinations."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from troth._json import Json, decode_json_or_none
from troth.spec._loader.grammar import INHERITED
from troth.spec._places import Place
from troth.spec._schema import formats, pointers, roles
from troth.spec._schema.regex import pattern_matches
from troth.spec._wire import media

if TYPE_CHECKING:
    from troth.spec._document import Spec

_JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
_IMPLYING = {
    "object": {"properties", "required", "additionalProperties", "patternProperties", "minProperties"},
    "array": {"items", "prefixItems", "minItems", "contains"},
    "string": {"pattern", "minLength", "maxLength"},
    "number": {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
}
_DESCRIBING = {"object": {"properties", "additionalProperties"}, "array": {"items", "prefixItems"}}
_NOTHING: Json = {"not": {}}
_NUMBER = re.compile(r"(-?)0*(\d+(\.\d+)?([eE][-+]?\d+)?)", re.ASCII)
_LONGEST_NUMBER = 1000


def type_of(value: Json) -> str:
    """The name that JSON Schema has for a value's type."""
    if exact := _JSON_TYPES.get(type(value)):
        return exact
    return next((name for kind, name in _JSON_TYPES.items() if isinstance(value, kind)), "null")


class SchemaViews:
    """The views of one document. Each is made once, so a recursive schema has a finite number."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self._made: dict[tuple[tuple[int, ...], frozenset[int]], SchemaView] = {}
        self._at: dict[str | None, SchemaView] = {}

    @cached_property
    def text(self) -> SchemaView:
        return self.of({"type": "string"})

    def at(self, pointer: str | None) -> SchemaView:
        """The view of the schema at a pointer. With None, anything goes."""
        if pointer not in self._at:
            schemas = [pointers.look_up(self.spec.document, pointer)] if pointer else []
            self._at[pointer] = self.of(*schemas)
        return self._at[pointer]

    def of(self, *schemas: Json, settled: frozenset[int] = frozenset()) -> SchemaView:
        """The view of what meets all these schemas."""
        kept = {id(each): each or _NOTHING for each in schemas if each is not True and each != {}}
        key = (tuple(kept), settled)  # the view holds on to the schemas, so their ids stay theirs
        if key not in self._made:
            self._made[key] = SchemaView(self, tuple(kept.values()), settled)
        return self._made[key]


class SchemaView:
    """What a set of schemas says of a value, worked out once."""

    def __init__(self, outlines: SchemaViews, schemas: tuple[Json, ...], settled: frozenset[int]) -> None:
        self.outlines = outlines
        self.schemas = schemas
        self._whole = {"allOf": [*schemas, True]}
        self._settled = settled  # the choices that have been made, by the id of their branches

    def accepts(self, value: Json, role: roles.Role = "reply") -> bool:
        return self.outlines.spec.schemas.accepts(self, self._whole, value, role)

    # What every value meets.

    @cached_property
    def parts(self) -> list[dict[str, Json]]:
        return self._through("allOf")

    @cached_property
    def keywords(self) -> frozenset[str]:
        return frozenset(keyword for part in self.parts for keyword in part)

    def stated(self, keyword: str) -> list[Json]:
        return [part[keyword] for part in self.parts if keyword in part] if keyword in self.keywords else []

    @cached_property
    def allowed(self) -> tuple[str, ...] | None:
        """The types that a value may have, or None if any."""
        stated = [[each] if isinstance(each, str) else each for each in self.stated("type")]
        lists = [[*each, "integer"] if "number" in each else each for each in stated]
        return tuple(name for name in lists[0] if all(name in each for each in lists)) if lists else None

    @cached_property
    def implied(self) -> tuple[str, ...]:
        """The types that its keywords are about."""
        return tuple(name for name, keywords in _IMPLYING.items() if keywords & self.keywords)

    @cached_property
    def integer_range(self) -> tuple[int, int] | None:
        """The least and the greatest number that a format such as `int32` allows."""
        ranges = [bounds for part in self.parts if (bounds := formats.integer_range(part))]
        if not ranges:
            return None
        return max(low for low, _ in ranges), min(high for _, high in ranges)

    @cached_property
    def required(self) -> dict[str, None]:
        return dict.fromkeys(name for names in self.stated("required") for name in names)

    @cached_property
    def own(self) -> dict[str, SchemaView]:
        """The properties that do not depend on a choice."""
        return {name: self.field(name) for names in self.stated("properties") for name in names}

    @cached_property
    def examples(self) -> list[Json]:
        """Valid or not."""
        listed = [each for some in self.stated("examples") if isinstance(some, list) for each in some]
        return [*listed, *self.stated("example")]

    def field(self, name: str) -> SchemaView:
        """What a property of this name must meet, whichever choices are made."""
        inherited = any(name in names for names in self.stated(INHERITED))
        schemas = (schema for part in self.parts for schema in _governing(part, name, inherited))
        return self.outlines.of(*schemas)

    @cached_property
    def keys(self) -> SchemaView:
        """What the name of a further property must be."""
        patterns = [{"pattern": pattern} for each in self.stated("patternProperties") for pattern in each]
        return self.outlines.of({"type": "string"}, *self.stated("propertyNames"), *patterns[:1])

    def item(self, index: int) -> SchemaView:
        heads = [(part.get("prefixItems", ()), part.get("items", True)) for part in self.parts]
        return self.outlines.of(*(head[index] if index < len(head) else rest for head, rest in heads))

    @cached_property
    def choice(self) -> tuple[str, list[SchemaView]] | None:
        """The next choice to make: its keyword, and this view narrowed to each of its branches."""
        for part in self.parts:
            for keyword in ("oneOf", "anyOf", "if"):
                mark = id(part if keyword == "if" else part.get(keyword))
                if keyword not in part or mark in self._settled:
                    continue
                if keyword == "if":
                    branches = [(part["if"], part.get("then", True)), (part.get("else", True),)]
                else:
                    branches = [(branch,) for branch in part[keyword]]
                settled = self._settled | {mark}
                return keyword, [self.outlines.of(*self.schemas, *each, settled=settled) for each in branches]
        return None

    # What some value may have: enough to guess by.

    @cached_property
    def branches(self) -> list[dict[str, Json]]:
        undecided = any(
            id(each) not in self._settled for keyword in ("oneOf", "anyOf") for each in self.stated(keyword)
        )
        return self._through("allOf", "anyOf", "oneOf") if undecided else self.parts

    def first(self, keyword: str) -> Json:
        return next((branch[keyword] for branch in self.branches if keyword in branch), None)

    @cached_property
    def types(self) -> frozenset[str]:
        """Without null. There are none if anything goes."""
        return frozenset(name for branch in self.branches for name in _types(branch)) - {"null"}

    @cached_property
    def array(self) -> bool:
        return "array" in self.types

    @cached_property
    def object(self) -> bool:
        return "object" in self.types

    @cached_property
    def scalar(self) -> bool:
        return not self.types or bool(self.types - {"array", "object"})

    @cached_property
    def binary(self) -> bool:
        """Whether the value is a file."""
        return any(
            branch.get("format") == "binary"
            or ("contentMediaType" in branch and not branch.keys() & {"contentEncoding", "contentSchema"})
            for branch in self.branches
        )

    @cached_property
    def json_text(self) -> bool:
        """Whether the value is a string that holds JSON."""
        held = (media.essence(branch.get("contentMediaType", "")) for branch in self.branches)
        return self.types == {"string"} and any(map(media.is_json, held))

    @cached_property
    def values(self) -> list[Json]:
        return [value for branch in self.branches for value in _listed(branch)]

    @cached_property
    def properties(self) -> dict[str, SchemaView]:
        names = dict.fromkeys(name for branch in self.branches for name in branch.get("properties", ()))
        return {name: self.own.get(name) or self._in_any_branch(name) for name in names}

    @cached_property
    def others(self) -> SchemaView:
        """The properties that have no name in the schema."""
        return self._either(
            each
            for branch in self.branches
            for each in (*branch.get("patternProperties", {}).values(), branch.get("additionalProperties"))
            if isinstance(each, dict)
        )

    @cached_property
    def items(self) -> SchemaView:
        schemas = [each for branch in self.branches for each in branch.get("prefixItems", ())]
        return self._either([*schemas, *(branch["items"] for branch in self.branches if "items" in branch)])

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The references by which it is known, nearest first."""
        return tuple(branch["$ref"] for branch in self.branches if "$ref" in branch)

    @cached_property
    def free_form(self) -> bool:
        """Whether it is meant to hold properties that it does not name."""
        if any("patternProperties" in branch for branch in self.branches):
            return True
        stated = [each["additionalProperties"] for each in self.branches if "additionalProperties" in each]
        if stated:
            return any(each is not False for each in stated)
        return not any(branch.get("properties") for branch in self.branches)

    @cached_property
    def read_only(self) -> bool:
        return bool(self.first("readOnly"))

    @cached_property
    def write_only(self) -> bool:
        return bool(self.first("writeOnly"))

    @cached_property
    def deprecated(self) -> bool:
        """Whether it is, in every alternative."""
        if any(self.stated("deprecated")):
            return True
        alternatives = [each for listed in self.stated("anyOf") for each in listed]
        return bool(alternatives) and all(
            any(self.outlines.of(each).stated("deprecated")) for each in alternatives
        )

    def inside(self, place: Place) -> SchemaView:
        if not place:
            return self
        key = place[0]
        inner = self.items if isinstance(key, int) else self.properties.get(key) or self.field(key)
        return inner.inside(place[1:])

    # What text means: parameters, headers, form fields and XML carry no types.

    def is_read_only_at(self, place: Place) -> bool:
        """Whether a place is read-only, or lies in something that is."""
        return any(self.inside(place[:depth]).read_only for depth in range(1, len(place) + 1))

    def property(self, name: str) -> SchemaView:
        """The view by which to read a property's text, also if only an alternative gives it a type."""
        return self._typed_properties.get(name) or self.others

    def convert(self, text: str) -> Json:
        """The value that the text spells. Text that spells none stays text, for the schema to refuse."""
        if self.types == {"string"}:
            return text
        value = _spelled(text)
        if isinstance(value, float) and value.is_integer() and self.types == {"integer"}:
            return int(value)
        if "string" in self.types or not self.types:
            return self.choose([text, value] if value is not text else [text])
        return value if self.object or not isinstance(value, dict) else text

    def choose(self, readings: list[Json]) -> Json:
        """The first reading that is valid in a request, or else the first."""
        if len(readings) == 1:
            return readings[0]
        return next((value for value in readings if self.accepts(value, "request")), readings[0])

    @cached_property
    def _typed_properties(self) -> dict[str, SchemaView]:
        return {
            name: own if own.types else self._in_any_branch(name) for name, own in self.properties.items()
        }

    def _in_any_branch(self, name: str) -> SchemaView:
        owners = (branch.get("properties", {}) for branch in self.branches)
        return self._either(owner[name] for owner in owners if name in owner)

    def _either(self, alternatives: Iterable[Json]) -> SchemaView:
        schemas = list(alternatives)
        return self.outlines.of({"anyOf": schemas}) if len(schemas) > 1 else self.outlines.of(*schemas)

    def _through(self, *keywords: str) -> list[dict[str, Json]]:
        return list(roles.branches(self.outlines.spec.document, self._whole, keywords))[1:]


def _governing(part: dict[str, Json], name: str, inherited: bool) -> Iterator[Json]:
    """The schemas that one part has for a property."""
    found = [part["properties"][name]] if name in part.get("properties", ()) else []
    for pattern, schema in part.get("patternProperties", {}).items():
        if pattern_matches(pattern, name):
            found.append(schema)
    additional = part.get("additionalProperties", True)
    if not found and not (inherited and additional is False):
        found.append(additional)
    yield from found


def _listed(schema: dict[str, Json]) -> list[Json]:
    return [schema["const"]] if "const" in schema else list(schema.get("enum", ()))


def _types(schema: dict[str, Json]) -> list[str]:
    if declared := schema.get("type"):
        return [declared] if isinstance(declared, str) else list(declared)
    described = [name for name, keywords in _DESCRIBING.items() if not keywords.isdisjoint(schema)]
    return [*described, *map(type_of, _listed(schema))]


def _spelled(text: str) -> Json:
    if text in ("true", "false"):
        return text == "true"
    value = None
    if number := len(text) <= _LONGEST_NUMBER and _NUMBER.fullmatch(text):
        value = decode_json_or_none(number[1] + number[2])
    elif text.startswith("{"):
        value = decode_json_or_none(text)
    return text if value is None else value
