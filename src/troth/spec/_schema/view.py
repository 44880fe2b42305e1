"""A schema seen whole, through its references and combinations."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from troth._json import Json
from troth.spec import Spec
from troth.spec._places import Place
from troth.spec._schema import pointers, roles

_JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
_IMPLYING = {
    "object": {"properties", "required", "additionalProperties", "patternProperties", "minProperties"},
    "array": {"items", "prefixItems", "minItems", "contains"},
    "string": {"pattern", "minLength", "maxLength"},
    "number": {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
}
_NOTHING: Json = {"not": {}}


def type_of(value: Json) -> str:
    return next((name for kind, name in _JSON_TYPES.items() if isinstance(value, kind)), "null")


class Outlines:
    """The outlines of one document. Each is made once, so a recursive schema has a finite number."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self._made: dict[tuple[tuple[int, ...], frozenset[int]], Outline] = {}

    @cached_property
    def text(self) -> Outline:
        return self.of({"type": "string"})

    def at(self, pointer: str | None) -> Outline:
        return self.of(pointers.look_up(self.spec.document, pointer)) if pointer else self.of()

    def of(self, *schemas: Json, settled: frozenset[int] = frozenset()) -> Outline:
        """The outline of what meets all these schemas."""
        kept = {id(each): each or _NOTHING for each in schemas if each is not True and each != {}}
        key = (tuple(kept), settled)  # the outline holds on to the schemas, so their ids stay theirs
        if key not in self._made:
            self._made[key] = Outline(self, tuple(kept.values()), settled)
        return self._made[key]


class Outline:
    def __init__(self, outlines: Outlines, schemas: tuple[Json, ...], settled: frozenset[int]) -> None:
        self.outlines = outlines
        self.schemas = schemas
        self._settled = settled  # the choices that have been made, by the id of their branches
        self._validators: dict[roles.Role, Json] = {}

    def accepts(self, value: Json, role: roles.Role = "reply") -> bool:
        if role not in self._validators:
            schema = {"allOf": [*self.schemas, True]}
            self._validators[role] = self.outlines.spec.schemas.compile(schema, role)
        try:
            return self._validators[role] is None or bool(self._validators[role].is_valid(value))
        except (ValueError, RecursionError):
            return False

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
        return tuple(name for name, keywords in _IMPLYING.items() if keywords & self.keywords)

    @cached_property
    def required(self) -> dict[str, None]:
        return dict.fromkeys(name for names in self.stated("required") for name in names)

    @cached_property
    def own(self) -> dict[str, Outline]:
        """The properties that do not depend on a choice."""
        return {name: self.field(name) for names in self.stated("properties") for name in names}

    @cached_property
    def examples(self) -> list[Json]:
        """Valid or not."""
        listed = [each for some in self.stated("examples") if isinstance(some, list) for each in some]
        return [*listed, *self.stated("example")]

    def field(self, name: str) -> Outline:
        return self.outlines.of(*(schema for part in self.parts for schema in _governing(part, name)))

    @cached_property
    def keys(self) -> Outline:
        """What the name of a further property must be."""
        patterns = [{"pattern": pattern} for each in self.stated("patternProperties") for pattern in each]
        return self.outlines.of({"type": "string"}, *self.stated("propertyNames"), *patterns[:1])

    def item(self, index: int) -> Outline:
        heads = [(part.get("prefixItems", ()), part.get("items", True)) for part in self.parts]
        return self.outlines.of(*(head[index] if index < len(head) else rest for head, rest in heads))

    @cached_property
    def choice(self) -> tuple[str, list[Outline]] | None:
        """The next choice to make: its keyword, and this outline narrowed to each of its branches."""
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
        return self._through("allOf", "anyOf", "oneOf") if self.choice else self.parts

    def first(self, keyword: str) -> Json:
        return next((branch[keyword] for branch in self.branches if keyword in branch), None)

    @cached_property
    def types(self) -> frozenset[str]:
        """Without null. There are none if anything goes."""
        return self.outlines.spec.schemas.shape_of(*self.schemas).types

    @cached_property
    def values(self) -> list[Json]:
        return [v for b in self.branches for v in ([b["const"]] if "const" in b else b.get("enum", ()))]

    @cached_property
    def properties(self) -> dict[str, Outline]:
        owners = [branch["properties"] for branch in self.branches if "properties" in branch]
        names = dict.fromkeys(name for owner in owners for name in owner)
        return {n: self.own.get(n) or self._either([o[n] for o in owners if n in o]) for n in names}

    @cached_property
    def items(self) -> Outline:
        return self._either([branch["items"] for branch in self.branches if "items" in branch])

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The references by which it is known, nearest first."""
        return tuple(branch["$ref"] for branch in self.branches if "$ref" in branch)

    @cached_property
    def free_form(self) -> bool:
        """Whether it is meant to hold properties that it does not name."""
        return self.outlines.spec.schemas.shape_of(*self.schemas).free_form

    @cached_property
    def read_only(self) -> bool:
        return bool(self.first("readOnly"))

    @cached_property
    def write_only(self) -> bool:
        return bool(self.first("writeOnly"))

    def inside(self, place: Place) -> Outline:
        if not place:
            return self
        key = place[0]
        inner = self.items if isinstance(key, int) else self.properties.get(key) or self.field(key)
        return inner.inside(place[1:])

    def _either(self, schemas: list[Json]) -> Outline:
        return self.outlines.of(*([{"anyOf": schemas}] if len(schemas) > 1 else schemas))

    def _through(self, *keywords: str) -> list[dict[str, Json]]:
        return list(roles.branches(self.outlines.spec.document, {"allOf": self.schemas}, keywords))[1:]


def _governing(part: dict[str, Json], name: str) -> Iterator[Json]:
    found = [part["properties"][name]] if name in part.get("properties", ()) else []
    for pattern, schema in part.get("patternProperties", {}).items():
        with suppress(re.error):
            found += [schema] if re.search(pattern, name) else []
    yield from found or [part.get("additionalProperties", True)]
